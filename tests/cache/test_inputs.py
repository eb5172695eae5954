"""A hit is never stale, and what changes nothing is still a hit."""

import ctypes
import os
import shutil

import pytest
from support import resources
from support.box import KERNEL

SOURCE = '#include "a.h"\nint value(void) { return V; }'


def value(box, *arguments, **options):
    return ctypes.CDLL(box.build("op", "op.c", *arguments, **options)).value()


def test_c4_a_deep_header_with_its_old_time_and_size(box):
    box.write("op.c", SOURCE)
    box.write("a.h", '#include "b.h"')
    header = box.write("b.h", "#define V 1")
    assert value(box) == 1
    before = header.stat()
    header.write_text("#define V 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"building op.c: {header} changed" in box.cudaop("build", "op", "op.c", "-v").text
    assert value(box) == 2
    assert "the options or targets changed" in box.cudaop("build", "op", "op.c", "-v", "-DX").text


def test_c8_moved_copied_and_touched(box):
    box.write("one/op.c", SOURCE)
    box.write("one/inc/a.h", "#define V 1")
    value(box, "-I", "inc", cwd=box / "one")
    shutil.copytree(box / "one", box / "two", copy_function=shutil.copy)
    shutil.rmtree(box / "one")
    shutil.move(box / "cache", box / "moved")
    box.env["CUDAOP_CACHE_DIR"] = box / "moved"
    assert value(box, "-I", "inc", "--no-compile", cwd=box / "two") == 1
    box.write("two/inc/a.h", "#define V 2")
    assert value(box, "-I", "inc", cwd=box / "two") == 2


@pytest.mark.parametrize("changed", ["op.c", "a.h"])
def test_c10_changed_while_compiling(box, changed):
    box.write("op.c", '#include "a.h"\nint value(void) { return V + 1; }')
    box.write("a.h", "#define V 1")
    box.write("hook", f"if grep -q 1 {changed}; then sed -i s/1/5/ {changed}; fi")
    assert value(box) == value(box) == 6


@pytest.mark.full
def test_c5_each_toolchain_has_its_entry(box):
    box.write("op.cu", KERNEL)
    box.env["CUDA_HOME"] = resources.conda_toolkit("12.4")
    changes = [
        {},
        {"NVCC_APPEND_FLAGS": "-DX"},
        {"CXX": resources.other_compiler()},
        {"CUDAOP_PYTHON": resources.nvcc_wheels("13.2"), "CUDA_HOME": ""},
    ]
    libraries = [box.build("op", "op.cu", **change) for change in changes]
    assert box.compiles() == len(changes)
    assert [box.build("op", "op.cu", "--no-compile", **change) for change in changes] == libraries


def test_c5_l2_each_torch_build_has_its_entry(machine):
    (machine / "bin/g++").unlink()
    machine.link("bin/g++", shutil.which("g++"))
    machine.write("op.c", "int value;")
    for name in ("torch_cpu", "torch"):
        machine.write(f"site/torch/lib/lib{name}.so", "INPUT(-lm)")

    def is_built(**torch):
        machine.torch(None, **torch)
        return (
            "building op.c" in machine.cudaop("build", "op", "op.c", "--framework=torch", "-v").text
        )

    builds = [{}, {"cxx11": False}, {"version": "2.10.0"}]
    assert [is_built(**torch) for torch in builds + builds] == [True] * 3 + [False] * 3
