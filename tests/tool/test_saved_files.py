"""Sources as Windows and its editors name and save them."""

import pytest
from support import resources
from support.box import COMPILE, FAILS, INPUT, KERNEL

SOURCES = {
    "OP.CU": KERNEL
    + '#include "V.CUH"\nint part();\nextern "C" int value() { return V + part(); }',
    "PART.CC": "int part() { return 2; }",
    "V.CUH": "#define V 40",
}


def write_sources(box):
    for name, text in SOURCES.items():
        box.write(f"project/{name}", text)


def check(box, library):
    assert (box.call(library), box.targets(library)) == (42, ["80-real"])


def test_endings_in_capitals(box):
    write_sources(box)
    check(box, box.build("op", *SOURCES, cwd=box / "project"))
    box.project(f"add_cuda_op(op SOURCES {' '.join(SOURCES)})")
    box.configure()
    box.make()
    check(box, "build/libop.so")
    # The launcher is the compiler, which does not know the ending.
    nvcc = [box.probe()["cuda"]["nvcc"], "-c", "project/OP.CU"]
    assert box.cudaop("compile", *nvcc, status=FAILS).text == box.run(*nvcc, status=FAILS).text


@pytest.mark.standard
def test_an_ending_in_capitals_under_meson(box):
    write_sources(box)
    box.write("project/part.cpp", SOURCES["PART.CC"])
    box.write(
        "project/meson.build",
        "project('test', 'cpp', 'cuda')\n"
        "shared_module('op', 'OP.CU', 'part.cpp', dependencies: dependency('cudaop-cudart'))",
    )
    box.write("cuda.ini", box.cudaop("probe", "--format=meson").stdout)
    box.run(
        resources.build_tools() / "meson", "setup", "build", "project", "--native-file=cuda.ini"
    )
    box.run("ninja", "-C", "build")
    check(box, "build/libop.so")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(box, encoding):
    box.write("plain.c", "int value(void) { return 1; }")
    for name, text, command in [
        ("op.cu", KERNEL, ["build", "op", "op.cu"]),
        ("op.cu", KERNEL, ["kernel", "fill", "op.cu"]),
        ("op.json", '{"format": 1}', ["build", "--recipe=op.json"]),
        ("flags", "-DV=1", ["build", "op", "plain.c", "--cxx-option=@flags"]),
    ]:
        (box / name).write_text(text, encoding=encoding)
        said = box.cudaop(*command, status=INPUT).text
        assert name in said
        assert "is saved as UTF-16" in said


@pytest.mark.parametrize(
    "command, source", [("build", "op.cu"), ("build", "op.cpp"), ("kernel", "op.cu")]
)
def test_a_header_in_utf16_is_named(box, command, source):
    (box / "v.h").write_text("#pragma once\r\nint v;\r\n", encoding="utf-16")
    box.write(source, '#include "v.h"\n')
    assert "v.h is saved as UTF-16" in box.cudaop(command, "op", source, status=COMPILE).text
