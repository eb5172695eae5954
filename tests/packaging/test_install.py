import json
import shutil
import tarfile

import pytest
from support import resources
from support.box import FAILS, KERNEL, PREFIX, ROOT

# No external definition and an unnamed namespace: both make nvcc invent names.
PRIVATE = "namespace { __global__ void k(int* p) { *p = 1; }\nstruct Use { void (*kernel)(int*) = k; Use() {} } use; }"


def holds_no_path(box, folder):
    # Not ROOT itself, which may be as short as /src.
    paths = [
        box.folder,
        box.shared,
        ROOT / "src",
        ROOT / "build",
        PREFIX,
        box.probe()["cuda"]["root"],
    ]
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    assert not [
        (file, path) for file in files for path in paths if str(path).encode() in file.read_bytes()
    ]


def write_sources(box, folder):
    box.write(f"{folder}/inc/v.h", '#include "../common/deep.h"')
    (box.write(f"{folder}/common/deep.h")).write_bytes(b"// \xe9\r\n#define DEEP 30\r\n")
    box.write(
        f"{folder}/src/op.cu",
        KERNEL
        + '#include <v.h>\nconst char* file() { return __FILE__; }\nint host();\nextern "C" int value() { return DEEP + FOR_CUDA + host(); }',
    )
    box.write(f"{folder}/src/private.cu", PRIVATE)
    box.write(
        f"{folder}/src/host.cpp", "#ifdef FOR_CUDA\n#error\n#endif\nint host() { return FOR_CXX; }"
    )


def install_with_cmake(box, folder):
    write_sources(box, folder)
    box.project(
        """
        add_cuda_op(op SOURCES src/op.cu src/private.cu src/host.cpp INCLUDE_DIRECTORIES inc CUDART shared CXX_OPTIONS -DFOR_CXX=2)
        target_compile_definitions(op PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:FOR_CUDA=10>)
        cudaop_install(TARGETS op DESTINATION pkg VARIANT one WITH_SOURCES)
        """,
        folder,
    )
    box.configure("-DCMAKE_BUILD_TYPE=Release", source=folder, build=f"{folder}/build")
    box.make(build=f"{folder}/build")
    for _ in range(2):
        box.run(
            "cmake",
            "--install",
            f"{folder}/build",
            "--prefix",
            "/prefix",
            DESTDIR=box / folder / "staged",
        )
    assert "libop.so.cudaop.json" in (box / folder / "build/install_manifest.txt").read_text()
    return box / folder / "staged/prefix/pkg"


def install_with_the_tool(box, folder):
    write_sources(box, folder)
    options = [
        "-Iinc",
        "--cudart=shared",
        "--cxx-option=-DFOR_CXX=2",
        "--cuda-option=-DFOR_CUDA=10",
        "--with-sources",
        "--site-packages=../..",
    ]
    box.build(
        "op",
        "src/op.cu",
        "src/private.cu",
        "src/host.cpp",
        *options,
        "-o",
        "pkg/one/",
        cwd=box / folder,
    )
    return box / folder / "pkg"


@pytest.mark.parametrize(
    "install", [pytest.param(install_with_cmake, marks=pytest.mark.full), install_with_the_tool]
)
@pytest.mark.parametrize(
    "toolkit", [resources.TOOLKITS[0], pytest.param("conda-12.4", marks=pytest.mark.full)]
)
def test_a_package_is_reproducible_relocatable_and_whole(box, install, toolkit):
    resources.use_toolkit(box, toolkit)
    box.env["CUDAOP_NO_CACHE"] = "1"
    first = install(box, "here")
    box.env["CUDAOP_NO_SPLIT"] = "1"
    second = install(box, "some/where else")
    for name in ("libop.so", "libop.so.cudaop.json"):
        assert (first / "one" / name).read_bytes() == (second / "one" / name).read_bytes()
    holds_no_path(box, first)

    major = box.probe()["cuda"]["version"][:2]
    wheel = "cuda_runtime" if major == "12" else f"cu{major}"
    library = first / "one/libop.so"
    assert box.dynamic(library, "RUNPATH") + box.dynamic(library, "RPATH") == [
        "$ORIGIN",
        f"$ORIGIN/../../nvidia/{wheel}/lib",
    ]
    assert (
        box.cudaop("inspect", library, "--format=auditwheel").text
        == f"--exclude libcuda.so.1 --exclude libcudart.so.{major}"
    )
    manifest = json.loads((first / "one/libop.so.cudaop.json").read_text())
    assert (manifest["format"], manifest["architectures"], manifest["toolchain"]["cudart"]) == (
        2,
        ["80-real"],
        "shared",
    )

    package = shutil.move(first, box / "package")
    shutil.rmtree(box / "here")
    (package / "one/libop.so").write_text("damaged")
    box.python("assert cudaop.load_packaged('op', 'package').value() == 42")


def test_sources_cannot_stand_in_for_a_static_library(box):
    box.project(
        "add_library(helper STATIC a.cpp)\nadd_cuda_op(op SOURCES a.cpp LINK_LIBRARIES helper)\ncudaop_install(TARGETS op WITH_SOURCES)"
    )
    box.write("project/a.cpp")
    box.configure()
    box.make()
    assert (
        "since it also links libhelper.a"
        in box.run("cmake", "--install", "build", "--prefix", "x", status=FAILS).text
    )


@pytest.mark.parametrize(
    "call, message",
    [
        ("TARGETS other", "'other' is not an op"),
        ("TARGET op", "unknown keyword 'TARGET'"),
        ("TARGETS op VARIANT", "VARIANT has no value"),
    ],
)
def test_bad_calls(box, call, message):
    box.project(f"add_cuda_op(op SOURCES a.cpp)\ncudaop_install({call})")
    box.write("project/a.cpp")
    assert message in box.configure(status=FAILS).text


def consume(box, package, source, **env):
    box.hide_toolkits()
    box.write(
        "user/CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\nfind_package({package} REQUIRED)\nadd_executable(user user.cpp)\ntarget_link_libraries(user {package}::axpy)",
    )
    box.write(
        "user/user.cpp",
        source + "\nint main() { float x = 2, y = 1; axpy(3, &x, &y, 1); return y; }",
    )
    box.configure(source="user", build="user/build", **env)
    box.make(build="user/build")
    box.run("user/build/user", status=7)


def test_cpack_archive_serves_a_consumer_without_cuda(box):
    box.configure("-DCMAKE_BUILD_TYPE=Release", source=box.example("plain"))
    box.make("--target", "package")
    [archive] = (box / "build").glob("*.tar.gz")
    with tarfile.open(archive) as contents:
        contents.extractall(box / "unpacked")
    [prefix] = (box / "unpacked").iterdir()
    assert (prefix / "lib/libaxpy.so.cudaop.json").exists()
    holds_no_path(box, prefix)
    shutil.rmtree(box / "build")
    consume(box, "Axpy", "#include <axpy.h>", CMAKE_PREFIX_PATH=prefix)


def test_the_tools_cmake_package(box):
    box.build("axpy", ROOT / "examples/plain/axpy.cu", "-o", "Ops/", "--export=Ops")
    consume(
        box,
        "Ops",
        'extern "C" const char* axpy(float, const float*, float*, long);',
        CMAKE_PREFIX_PATH=box.folder,
    )
