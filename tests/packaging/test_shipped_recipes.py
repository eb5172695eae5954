"""A shipped recipe builds the program that was packaged, or packaging refuses."""

import json
import os
import shutil

import pytest
from support.box import FAILS, INPUT

VALUE = "int value(void) { return X; }\n"


def rebuilt_value(box, package="pkg"):
    """The library's value, and that of a build of its recipe once the project is gone."""
    library = box / package / "libop.so"
    original = box.call(library)
    assert str(box.folder) not in library.with_suffix(".so.cudaop.json").read_text()
    library.unlink()
    shutil.rmtree(box / "project")
    return original, box.call(box.cudaop("packaged", "op", package).stdout.strip())


def package(box, *arguments, **options):
    return box.cudaop(
        "build", "op", *arguments, "-o", "../pkg/", "--with-sources", cwd=box / "project", **options
    )


@pytest.mark.parametrize(
    "text, options, env",
    [
        ("", ["-Iinc", "--cxx-option=-include", "--cxx-option=x.h"], {}),
        ("", ["--cxx-option=-imacros", "--cxx-option=inc/x.h"], {}),
        ("#include <x.h>", ["--cxx-option=-Iinc"], {}),
        ('#include "x.h"', ["-Iother", "--cxx-option=-iquote", "--cxx-option=inc"], {}),
        ("#include <x.h>", ["--cxx-option=-idirafter", "--cxx-option={project}/inc"], {}),
        ("#include <x.h>", [], {"CPATH": "inc"}),
        ("%:include <x.h>", ["-Iinc"], {}),
        ("#inc\\\nlude <x\\\n.h>", ["-Iinc"], {}),
        ("#include <../inc/x.h>", ["-Iempty"], {}),
        ('#include "{project}/inc/x.h"', [], {}),
        ("#include HEADER", ["-Iinc", '-DHEADER="x.h"'], {}),
        ("#define S(a) #a\n#define H(a) S(a.h)\n#include H(x)", ["-Iinc"], {}),
        ("#include <x.h>", ["-Inext", "-Iinc"], {}),
        ("", ["-DX=7", "--link-option=-Wl,--version-script=v.map"], {}),
        ("", [], {"CXX": "g++ -DX=7"}),
    ],
)
def test_what_the_tool_ships(box, text, options, env):
    box.write("project/inc/x.h", "#define X 7\n")
    box.write("project/other/x.h", "#define X 1\n")
    box.write("project/next/x.h", "#include_next <x.h>\n")
    box.write("project/v.map", "{ global: value; local: *; };")
    (box / "project/empty").mkdir()
    project = str(box / "project")
    box.write("project/src/a.c", text.replace("{project}", project) + "\n" + VALUE)
    package(box, "src/a.c", *(one.replace("{project}", project) for one in options), **env)
    assert rebuilt_value(box) == (7, 7)


def test_flags_that_a_variable_adds_for_nvcc(box):
    box.write("project/a.cu", 'extern "C" ' + VALUE)
    package(box, "a.cu", NVCC_APPEND_FLAGS="-DX=7")
    assert rebuilt_value(box) == (7, 7)


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("", ["--link-option=-L.", "-lg"], "it also links libg.a"),
        ("", ["--link-option=g.o"], "it also links g.o"),
        ("", ["--link-option=-Wl,--whole-archive,libg.a,--no-whole-archive"], "also links libg.a"),
        ("", ["--cxx-option=-Wp,-include,x.h"], "needs x.h"),
        ('asm(".incbin \\"x.h\\"");', [], "has the assembler read a file"),
        ("#include H", ['-DH="{project}/x.h"'], "by its whole path"),
    ],
)
def test_what_cannot_travel_is_refused_and_the_package_stays(box, text, options, message):
    box.write("project/x.h", "/* */\n")
    box.write("project/g.c", "int g;")
    box.run("sh", "-c", "gcc -fPIC -c g.c && ar rc libg.a g.o", cwd=box / "project")
    box.write("project/a.c", VALUE)
    package(box, "a.c", "-DX=1")
    before = {file: file.read_bytes() for file in (box / "pkg").iterdir()}
    box.write("project/a.c", text + "\n" + VALUE)
    options = [one.replace("{project}", str(box / "project")) for one in options]
    assert message in package(box, "a.c", "-DX=2", *options, status=INPUT).text
    assert {file: file.read_bytes() for file in (box / "pkg").iterdir()} == before


def test_only_what_can_be_included_is_shipped(box):
    box.write(
        "project/a.c",
        "#include <x.h>\n// #include <big.h>\n#if 0\n#include <maybe.h>\n#endif\n" + VALUE,
    )
    box.write("project/first/x.h", "#include <cuda_runtime_api.h>\n#define X 7\n")
    for name in ("x.h", "big.h", "maybe.h"):
        box.write(f"project/second/{name}", "#error\n")
    toolkit = box.probe()["cuda"]["include_dirs"]
    package(
        box, "a.c", "--with-cuda", *(f"-I{one}" for one in ["first", "second", "none", *toolkit])
    )
    manifest = json.loads((box / "pkg/libop.so.cudaop.json").read_text())
    assert sorted(manifest["sources"]) == ["0/a.c", "0/first/x.h", "0/second/maybe.h"]
    assert manifest["recipe"]["include_directories"] == ["0/first", "0/second"]


def test_every_byte_survives_at_little_cost(box):
    comment = bytes(range(11, 256)).replace(b"\r", b"") + b" plain text" * 1000
    box.write("project/a.c").write_bytes(
        b"// " + comment + b'\n#define X "\xe9"[0]\n' + VALUE.encode()
    )
    package(box, "a.c")
    assert (box / "pkg/libop.so.cudaop.json").stat().st_size < 1.2 * len(comment) + 2000
    assert rebuilt_value(box) == (-23, -23)


def test_a_library_without_a_soname_travels_beside_the_op(box):
    box.write("project/core.c", "int core(void) { return 7; }")
    box.run("gcc", "-shared", "-fPIC", "core.c", "-o", "engine.so", cwd=box / "project")
    box.write("project/a.c", "int core(void);\n#define X core()\n" + VALUE)
    assert "needs engine.so, which is not in its package" in package(box, "a.c", "engine.so").text
    shutil.copy(box / "project/engine.so", box / "pkg")
    assert "warning" not in package(box, "a.c", "engine.so").text
    assert "engine.so" in box.dynamic("pkg/libop.so", "NEEDED")
    assert rebuilt_value(box) == (7, 7)


def install(box, **options):
    return box.run("cmake", "--install", "build", "--prefix", ".", **options)


def test_each_source_keeps_its_options_under_cmake(box):
    box.project(
        """
        set(CMAKE_CXX_FLAGS_RELEASE -O1)
        add_cuda_op(op SOURCES a.cpp b.cpp c.c)
        target_compile_definitions(op PRIVATE ALL=1000)
        set_source_files_properties(a.cpp PROPERTIES COMPILE_DEFINITIONS V=2 INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/one)
        set_source_files_properties(b.cpp PROPERTIES COMPILE_OPTIONS "-UALL;-std=c++20" INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/two)
        set_property(TARGET op PROPERTY C_STANDARD 99)
        cudaop_install(TARGETS op DESTINATION pkg WITH_SOURCES)
        """,
        languages="C CXX",
    )
    box.write("project/one/x.h", "#define X 10\n")
    box.write("project/two/x.h", "#define X 300\n")
    box.write(
        "project/a.cpp",
        '#include <x.h>\n#ifdef NDEBUG\n#error\n#endif\nint b();\nextern "C" int c(), value() ;\nint value() { return ALL + V + X + b() + c(); }',
    )
    box.write(
        "project/b.cpp",
        "#include <x.h>\n#if defined V || defined ALL || !__STRICT_ANSI__\n#error\n#endif\nint b() { return X; }",
    )
    box.write("project/c.c", "int c(void) { return __STDC_VERSION__ == 199901 ? 50000 : 0; }")
    box.configure("-DCMAKE_BUILD_TYPE=Release")
    box.make()
    install(box)

    stamp = os.stat(box / "pkg/libop.so")
    box.write("project/two/x.h", "#define X 400\n")
    assert "two/x.h has changed since op was built" in install(box, status=FAILS).text
    assert os.stat(box / "pkg/libop.so") == stamp
    assert rebuilt_value(box) == (51312, 51312)


def test_a_source_of_another_language_is_refused(box):
    box.project(
        "add_cuda_op(op SOURCES a.c)\nset_source_files_properties(a.c PROPERTIES LANGUAGE CXX)\ncudaop_install(TARGETS op WITH_SOURCES)",
        languages="C CXX",
    )
    box.write("project/a.c")
    box.configure()
    box.make()
    assert "a.c is compiled as another language" in install(box, status=FAILS).text
    assert not (box / "lib").exists()


def test_what_changes_between_the_build_and_the_install(box):
    box.project(
        """
        add_cuda_op(op SOURCES a.cpp)
        target_precompile_headers(op PRIVATE <stddef.h>)
        target_link_options(op PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/v.map)
        cudaop_install(TARGETS op DESTINATION pkg WITH_SOURCES)
        """
    )
    box.write("project/a.cpp", '#include "x.h"\nextern "C" ' + VALUE)
    files = {"project/inc/x.h": "#define X 7\n", "project/v.map": "{ global: *; };"}
    for name, text in files.items():
        box.write(name, text)
    box.configure()
    box.make(CPATH=box / "project/inc")
    for name, text in files.items():
        box.write(name, text + "/* new */")
        assert f"{name} has changed since op was built" in install(box, status=FAILS).text
        box.write(name, text)
    shadow = box.write("project/x.h", "#define X 1\n")
    assert "project/x.h has appeared since op was built" in install(box, status=FAILS).text
    shadow.unlink()
    install(box, CPATH=box.write("other/x.h", "#define X 2\n").parent)
    assert rebuilt_value(box) == (7, 7)


def test_the_assembler(box):
    box.write("project/x.s")
    box.write("project/a.c", 'asm(".include \\"x.s\\"");')
    assert "a.c has the assembler read a file" in package(box, "a.c", status=INPUT).text
    box.write("project/a.c", VALUE)
    package(box, "a.c", "-DX=7", "--cxx-option=-save-temps")
    assert rebuilt_value(box) == (7, 7)
