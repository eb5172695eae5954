"""A hit is never stale, and what changes nothing is still a hit."""

import ctypes
import os
import random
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


@pytest.mark.standard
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


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.standard)])
def test_random_edits_find_no_stale_hit(box, seed):
    dice = random.Random(seed)
    names = ["a.h", "b.h", "sub/c.h", "d.h"]
    folders = ["src", "first", "second", "system", "src/sub"]

    def text(index):
        later = [name for name in names[index + 1 :] if dice.random() < 0.6]
        forms = [
            '#include "N"',
            "#include <N>",
            '#undef H\n#define H "N"\n#include H',
            "#if __has_include(<opt/N>)\n+ 1000\n#endif",
        ]
        return "\n".join(
            [
                f"+ {dice.randrange(10)} * OPTION",
                *(dice.choice(forms).replace("N", name) for name in later),
                "",
            ]
        )

    for index, name in enumerate(names):
        box.write(f"system/{name}", text(index))
    options = ["-DOPTION=1"]
    for step in range(150):
        index = dice.randrange(len(names))
        path = box / dice.choice(folders) / dice.choice(["", "", "", "opt"]) / names[index]
        action = dice.random() if step else 0
        if action < 0.08:
            box.write("src/op.c", f'int value(void) {{ return 0\n{text(-1)}#include "a.h"\n; }}')
        elif action < 0.16:
            options = [
                f"-DOPTION={dice.randrange(1, 3)}",
                *dice.sample(["-Ifirst", "-Isecond"], dice.randrange(3)),
            ]
        elif action < 0.45 and path.exists() and path != box / "system" / names[index]:
            path.unlink()
        elif action < 0.9:
            box.write(path, text(index))
        box.run(
            "gcc", "-shared", "src/op.c", *options, "-isystem", "system", "-o", f"clean{step}.so"
        )
        cached = box.build("op", "src/op.c", *options, "--system-include=system")
        assert ctypes.CDLL(cached).value() == ctypes.CDLL(box / f"clean{step}.so").value(), step
    assert 20 < box.compiles() < 130
