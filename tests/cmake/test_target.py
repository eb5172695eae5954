"""An op behaves as an ordinary target."""

import json
import shlex
import shutil
import sys

import pytest
from support.box import FAILS, KERNEL
from support.ops import ABI3_MODULE


def built(box, name, build="build"):
    [path] = (box / build).rglob(name)
    return path


def times(box):
    return {
        path: path.stat().st_mtime_ns
        for path in (box / "build").rglob("*")
        if path.suffix in (".o", ".so")
    }


def test_a_variable_set_for_one_build_does_not_outlast_it(box, generator):
    # A hit from another test's project would also depend on that project's source.
    box.own_cache()
    box.project("add_cuda_op(op SOURCES op.cu)")
    box.write("project/op.cu", KERNEL + 'extern "C" int value() { return V; }')
    box.env["NVCC_PREPEND_FLAGS"] = "-ccbin=g++ -DV=1"
    box.configure(generator=generator)
    box.make(NVCC_PREPEND_FLAGS="-DV=2")
    assert box.call(built(box, "*op.so")) == 2
    box.make()
    assert box.call(built(box, "*op.so")) == 1
    box.make()
    before = times(box)
    box.make()
    assert times(box) == before


def test_usage_requirements_sources_and_rebuilds(box, generator):
    box.project(
        """
        add_library(base INTERFACE)
        target_include_directories(base INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/inc>")
        target_compile_definitions(base INTERFACE $<$<CONFIG:Debug>:CONFIGURED=10> $<$<CONFIG:Release>:CONFIGURED=20>
          $<$<COMPILE_LANGUAGE:CUDA>:ONLY_CUDA> $<$<COMPILE_LANGUAGE:CXX>:ONLY_CXX>)
        target_compile_features(base INTERFACE cxx_std_20)
        add_subdirectory(sub)
        add_custom_command(OUTPUT made.cu made.h DEPENDS made.in
          COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/made.in made.cu
          COMMAND ${CMAKE_COMMAND} -E touch made.h)
        add_cuda_op(op SOURCES a/same.cu made.cu made.h bind.cpp INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
        target_sources(op PRIVATE b/same.cu)
        target_link_libraries(op PRIVATE base inner)
        """
    )
    box.write("project/sub/CMakeLists.txt", "add_cuda_op(inner SOURCES inner.cpp)")
    box.write("project/sub/inner.cpp", "int inner() { return 10000; }")
    box.write("project/inc/outer.h", '#include "deep.h"')
    box.write("project/inc/deep.h", "#define DEEP 1")
    box.write(
        "project/a/same.cu",
        """
        #include "made.h"
        #include "outer.h"
        #if !defined(ONLY_CUDA) || defined(ONLY_CXX) || defined(NDEBUG) || __cplusplus < 202002L
        #error wrong options
        #endif
        int a() { return DEEP + CONFIGURED; }
        """,
    )
    box.write("project/b/same.cu", "int b() { return 100; }")
    box.write("project/made.in", "int made() { return 1000; }")
    box.write(
        "project/bind.cpp",
        'int a(), b(), made(), inner();\nextern "C" int value() { return a() + b() + made() + inner(); }',
    )
    options = [] if "Multi" in generator else ["-DCMAKE_BUILD_TYPE=Debug"]
    assert "CudaOp: toolkit: CUDA" in box.configure(*options, generator=generator).text
    box.make("--config", "Debug")
    assert box.call(built(box, "libop.so")) == 11111

    before = times(box)
    box.configure(generator=generator)
    box.make("--config", "Debug")
    assert times(box) == before

    box.write("project/inc/deep.h", "#define DEEP 2")
    box.make("--config", "Debug")
    assert box.call(built(box, "libop.so")) == 11112
    assert len([path for path, time in times(box).items() if time != before[path]]) == 2


def test_a_new_header_counts(box, generator):
    box.write("project/far/detail/v.h", "#define V 1")
    (box / "project/near/detail").mkdir(parents=True)
    box.write(
        "project/src/op.cpp",
        """
        #include <detail/v.h>
        #if __has_include("more.h")
        #include "more.h"
        #endif
        extern "C" int value() { return V; }
        """,
    )
    box.project(
        "add_cuda_op(op SOURCES src/op.cpp)\ntarget_include_directories(op PRIVATE near far)"
    )
    box.configure(generator=generator)
    box.make()
    before = times(box)
    box.make()
    assert times(box) == before
    for value, header in enumerate(["near/detail/v.h", "src/more.h"], 2):
        box.write(f"project/{header}", f"#undef V\n#define V {value}")
        box.make()
        assert box.call(built(box, "libop.so")) == value


def test_a_new_header_in_the_build_folder_counts(box, generator):
    box.write("project/far/v.h", "#define V 1")
    box.write("project/far/w.h", "#define W 0")
    box.write("project/far/u.h", "#define U 0")
    includes = "".join(f"#include <{name}.h>\n" for name in "uvw")
    box.write("project/op.cpp", includes + 'extern "C" int value() { return U + V + W; }')
    box.project(
        """
        add_cuda_op(op SOURCES op.cpp INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR} far)
        if(VALUE)
          file(CONFIGURE OUTPUT v.h CONTENT "#define V @VALUE@")
        endif()
        include(more.cmake)
        """
    )
    box.write("project/more.cmake", "")
    for value in (0, 2):
        box.configure(f"-DVALUE={value}", generator=generator)
        box.make()
        assert box.call(built(box, "libop.so")) == (value or 1)
    box.write("project/more.cmake", 'file(GENERATE OUTPUT w.h CONTENT "#define W 10")')
    box.make()
    assert box.call(built(box, "libop.so")) == 12
    box.write("build/u.h", "#define U 100")
    box.configure(generator=generator)
    box.make()
    assert box.call(built(box, "libop.so")) == 112
    before = times(box)
    box.make()
    assert times(box) == before


def test_text_stays_text(box, generator):
    box.project(
        r"""
        add_cuda_op(op SOURCES "odd, it's.cu" host.cpp INCLUDE_DIRECTORIES "in c,lu'de"
          DEFINITIONS [[A=$(touch ran)]] B=a,b [[C="x y"]] [[D=`touch ran`]] [[E=$HOME]] [[F="1;2"]] [[G=#&|]])
        """,
        folder="prö ject",
    )
    box.write(
        "prö ject/in c,lu'de/text.h",
        '#define S(...) #__VA_ARGS__ "/"\n#define T(...) S(__VA_ARGS__)\n#define ALL T(A) T(B) T(C) T(D) T(E) T(F) T(G)',
    )
    box.write(
        "prö ject/odd, it's.cu",
        '\ufeff#include "text.h"\r\nextern "C" const char* cuda() { return ALL; }\r\n',
    )
    box.write(
        "prö ject/host.cpp", '#include "text.h"\nextern "C" const char* host() { return ALL; }'
    )
    box.configure(source="prö ject", build="bü ild", generator=generator)
    box.make(build="bü ild")
    for function in ("cuda", "host"):
        assert (
            box.call(built(box, "libop.so", "bü ild"), function, "c_char_p")
            == '$(touch ran)/a,b/"x y"/`touch ran`/$HOME/"1;2"/#&|/'
        )
    assert not list(box.folder.rglob("ran"))
    # Before 1.12, Ninja cannot read an apostrophe in a depfile, and builds such a file every time.
    assert "Ninja" in generator or "Building" not in box.make(build="bü ild").text


def test_keywords(box):
    box.project(
        """
        add_cuda_op(op SOURCES a.cu b.cu c.cpp SEPARABLE ARCHITECTURES 8.0 CUDART shared
          CUDA_OPTIONS --extended-lambda -DFOR_CUDA=1 CXX_OPTIONS -DFOR_CXX=2 LINK_LIBRARIES m)
        add_cuda_op(mixed SOURCES kernel.cu hopper.cu ARCHITECTURES 80)
        set_source_files_properties(hopper.cu PROPERTIES CUDAOP_ARCHITECTURES 9.0a)
        """
    )
    box.write(
        "project/a.cu",
        "__device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }\nint a() { [] __device__() {}; return FOR_CUDA; }",
    )
    box.write("project/b.cu", "__device__ int twice(int x) { return 2 * x; }")
    box.write(
        "project/c.cpp",
        '#include <cuda_runtime_api.h>\nint a();\nextern "C" int value() { return 10 * a() + FOR_CXX; }',
    )
    box.write("project/kernel.cu", KERNEL)
    box.write(
        "project/hopper.cu", '__global__ void h() { asm volatile("wgmma.fence.sync.aligned;"); }'
    )
    box.configure()
    box.make()
    assert box.call(box / "build/libop.so") == 12
    assert any(
        name.startswith("libcudart.so.") for name in box.dynamic(box / "build/libop.so", "NEEDED")
    )
    assert box.targets(box / "build/libop.so") == ["80-real"]
    groups = box.json("inspect", "build/libmixed.so")["fatbins"]
    assert [group["architectures"] for group in groups] == [["80-real", "80-virtual"], ["90a-real"]]


def test_options_keep_their_repeated_words(box):
    box.project(
        r"""
        add_cuda_op(op SOURCES op.cu DEFINITIONS ${nothing} CXX_OPTIONS ${nothing} CUDA_OPTIONS
          -Xcompiler -DA=1 -Xcompiler -DB=20 "SHELL:-D C=300" $<$<CONFIG:Debug>:-bad> [[-DD=sizeof("x y")]])
        """
    )
    box.write("project/op.cu", 'extern "C" int value() { return A + B + C + 1000 * D; }')
    box.configure()
    box.make()
    assert box.call(box / "build/libop.so") == 4321


def test_supported_architectures(box):
    box.project(
        """
        add_cuda_op(op SOURCES op.cu hopper.cu ARCHITECTURES ${wanted})
        set_source_files_properties(hopper.cu PROPERTIES CUDAOP_SUPPORTED_ARCHITECTURES 9.0a)
        """
    )
    box.write(
        "project/op.cu",
        KERNEL + '#ifdef CUDAOP_LEFT_OUT_hopper\nextern "C" int value() { return 0; }\n#endif',
    )
    box.write(
        "project/hopper.cu",
        '__global__ void h() { asm volatile("wgmma.fence.sync.aligned;"); }\nextern "C" int value() { return 9; }',
    )
    for wanted, value, targets in [
        ("8.0", 0, ["80-real"]),
        ("8.0;9.0", 9, ["80-real", "90-real", "90a-real"]),
    ]:
        assert ("leaving out hopper.cu" in box.configure(f"-Dwanted={wanted}").text) == (value == 0)
        box.make()
        assert box.call(box / "build/libop.so") == value
        assert box.targets("build/libop.so") == targets


def test_abi3(box):
    box.project("add_cuda_op(op SOURCES op.cu PYTHON_MODULE ABI3 3.9)")
    box.write("project/op.cu", ABI3_MODULE)
    box.configure(f"-DPython_EXECUTABLE={sys.executable}")
    box.make()
    assert (box / "build/op.abi3.so").exists()
    box.run(sys.executable, "-c", "import op; assert op.limit == 0x03090000", cwd=box / "build")


def test_coverage_and_inherited_lto(box):
    box.project(
        """
        add_cuda_op(covered SOURCES a.cu c.cpp)
        target_compile_options(covered PRIVATE --coverage)
        target_link_options(covered PRIVATE --coverage)
        add_cuda_op(joined SOURCES a.cu b.cu c.cpp)
        target_compile_options(joined PRIVATE -flto -fno-fat-lto-objects)
        target_link_options(joined PRIVATE -flto)
        """
    )
    box.write("project/a.cu", KERNEL)
    box.write("project/b.cu", "__global__ void b() {}")
    box.write("project/c.cpp", 'extern "C" int value() { return 7; }')
    box.configure()
    box.make()
    assert box.call(box / "build/libcovered.so") == box.call(box / "build/libjoined.so") == 7
    assert len(list((box / "build/CMakeFiles/covered.dir").glob("*.gc[nd][oa]"))) == 4
    needed = box.run("ninja", "-C", "build", "-t", "commands", "CMakeFiles/joined.dir/c.cpp.o")
    assert len(needed.stdout.splitlines()) == 1


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("SOURCES op.cu FRAMWORK torch", "unknown keyword 'FRAMWORK'"),
        ("op.cu", "unknown keyword 'op.cu'"),
        ("SOURCES op.cu FRAMEWORK", "FRAMEWORK has no value"),
        ("SOURCES op.cu ABI3 3.9", "Python module"),
        ('SOURCES op.cu CUDART ""', "CUDART has no value"),
        ("CUDA_OPTIONAL", "SOURCES is missing"),
        ("SOURCES gone.cu", "Cannot find source file"),
        ("SOURCES op.cu FRAMEWORK tf", "cannot be 'tf'"),
        ("SOURCES op.cu ARCHITECTURES 8.x", "'8.x' in ARCHITECTURES"),
    ],
)
def test_bad_calls(box, arguments, message):
    box.project(f"add_cuda_op(op {arguments})")
    box.write("project/op.cu")
    assert message in box.configure(status=FAILS).text


def test_install_and_export(box):
    box.project(
        """
        add_cuda_op(op SOURCES op.cu)
        install(TARGETS op EXPORT ops)
        install(EXPORT ops FILE OpsConfig.cmake NAMESPACE Ops:: DESTINATION lib/cmake/Ops)
        """
    )
    box.write("project/op.cu", KERNEL + "int answer() { return 42; }")
    box.configure()
    box.make()
    box.run("cmake", "--install", "build", "--prefix", box / "installed")
    shutil.rmtree(box / "build")
    box.write(
        "user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\nfind_package(Ops REQUIRED)\nadd_executable(user user.cpp)\ntarget_link_libraries(user Ops::op)",
    )
    box.write("user/user.cpp", "int answer();\nint main() { return answer(); }")
    box.configure(source="user", CMAKE_PREFIX_PATH=box / "installed")
    box.make()
    box.run("build/user", status=42)


def test_optional_op_without_cuda(box):
    box.project("add_cuda_op(op SOURCES both.cu kernel.cu CUDA_OPTIONAL)")
    box.write("project/both.cu", 'extern "C" int value() { return 10 + CUDAOP_WITH_CUDA; }')
    box.write("project/kernel.cu", KERNEL)
    for switch, value in [("ON", 10), ("OFF", 11)]:
        box.configure(f"-DDISABLE_CUDA={switch}")
        box.make()
        assert box.call(box / "build/libop.so") == value


def test_l6_a_forgotten_library_fails_the_link(box):
    box.project("add_cuda_op(op SOURCES op.cpp)")
    box.write("project/op.cpp", "int absent();\nint value() { return absent(); }")
    box.configure()
    text = box.make(status=FAILS).text
    assert "absent()" in text
    assert "cause: a source or a library was forgotten" in text


def test_cuda_sources_reach_compile_commands(box):
    box.project("add_cuda_op(op SOURCES op.cu DEFINITIONS SIZE=3 INCLUDE_DIRECTORIES inc)")
    source = box.write("project/op.cu", KERNEL)
    box.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    [entry] = json.loads((box / "build/compile_commands.json").read_text())
    assert entry["file"] == str(source)
    for option in ("-DSIZE=3", f"-I{box / 'project/inc'}", "-xcuda", "editor/prelude.h"):
        assert option in entry["command"]
    assert "clangd" not in box.make().text


def test_an_editors_entry_has_the_preprocessors_options(box):
    box.write("project/op.cu", KERNEL)
    forced = box.write("project/forced.h")
    box.project(f"""
        set(CMAKE_CUDA_FLAGS "--use_fast_math '-DFLAGS=a b' -Xptxas -v")
        add_cuda_op(op SOURCES op.cu CUDA_OPTIONS -DTARGET=1,2 --threads 2 -include {forced})
        set_property(SOURCE op.cu PROPERTY COMPILE_OPTIONS -DSOURCE -Xptxas=-O1,-v -UOTHER)
        """)
    box.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=Release")
    [entry] = json.loads((box / "build/compile_commands.json").read_text())
    words = set(shlex.split(entry["command"]))
    assert {"-DFLAGS=a b", "-DTARGET=1,2", "-DSOURCE", "-UOTHER", "-DNDEBUG"} <= words
    assert f"-include {forced}" in entry["command"]
    assert not words & {"--use_fast_math", "-Xptxas", "-v", "--threads", "2", "-Xptxas=-O1,-v"}
