"""A second build under `cudaop run` follows each edit and each changed choice, or stops."""

import shutil
import subprocess

import pytest
from support import resources
from support.box import FAILS, KERNEL, TOOLCHAIN

RUN = ["run", "--framework=none"]


@pytest.mark.parametrize("options", ["-MMD -MT 'a.o a.d'", "-MD -MP -MQ $@", "-MMD"])
def test_depfiles_are_the_compilers(box, options):
    box.write("pyproject.toml")
    box.write("inc/v.h", "#define V 1")
    box.write("a.c", "#include <v.h>\n#include <stddef.h>\nint value(void) { return V; }")
    command = f"$(CC) {options} -I$(CURDIR)/inc -MF a.d -c $< -o $@"
    box.write("Makefile", f"a.o: $(CURDIR)/a.c\n\t{command}\n")
    box.run("make", "CC=gcc")
    stock = (box / "a.d").read_text().replace("\\\n", "").split()
    for _ in ("compiled", "from the cache"):
        box.cudaop(*RUN, "--", "make", "-B")
        assert (box / "a.d").read_text().replace("\\\n", "").split() == stock


@pytest.mark.standard
def test_a_generated_header_under_meson(box):
    box.on_path(resources.build_tools())
    box.write("pyproject.toml")
    box.write("a.c", '#include "v.h"\nint value(void) { return V; }')
    box.write("vendor/keep")
    box.write(
        "meson.build",
        f"""
        project('test', 'c')
        header = custom_target(input: 'v.in', output: 'v.h', command: ['cp', '@INPUT@', '@OUTPUT@'])
        shared_module('op', 'a.c', header, c_args: '-I{box / "vendor"}')
        """,
    )
    for number, command in [(1, "meson setup build && ninja -C build"), (2, "ninja -C build")]:
        box.write("v.in", f"#define V {number}")
        box.cudaop(*RUN, "--", "sh", "-c", command)
        assert box.call("build/libop.so") == number


@pytest.mark.parametrize("first", [["--arch=80-real"], []])
def test_a_cmake_folder_that_was_configured_for_another_gpu(box, first):
    del box.env["CUDAARCHS"]
    box.write("k.cu", KERNEL)
    box.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(test CUDA)\nadd_library(op SHARED k.cu)",
    )
    script = "cmake -B build -G Ninja && cmake --build build"
    for options in (first, ["--arch=90-real"]):
        box.cudaop(*RUN, *options, "--", "sh", "-c", script)
    assert box.targets("build/libop.so") == ["90-real"]


def test_a_custom_command_under_ninja(box):
    box.write("source/k.cu", KERNEL)
    box.write(
        "build/build.ninja",
        "rule nvcc\n  command = nvcc -c $in -o $out\n  restat = 1\nbuild k.o: nvcc ../source/k.cu\n",
    )
    for arch in (80, 90):
        box.cudaop(*RUN, f"--arch={arch}-real", "--", "ninja", cwd=box / "build")
        assert box.targets("build/k.o") == [f"{arch}-real"]
    assert "no work" in box.cudaop(*RUN, "--arch=90-real", "--", "ninja", cwd=box / "build").text


def test_an_op_that_was_configured_for_another_gpu(box):
    box.write("project/k.cu", KERNEL)
    box.project("add_cuda_op(op SOURCES k.cu)")
    box.own_cache()
    for arch, script in [(80, "cmake -S project -B build -G Ninja &&"), (90, "")]:
        command = ["sh", "-c", f"{script} cmake --build build"]
        assert "fixed path" not in box.cudaop(*RUN, f"--arch={arch}-real", "--", *command).text
        assert box.targets("build/libop.so") == [f"{arch}-real"]


@pytest.mark.parametrize(
    "target, recipe",
    [
        ("k.o", "nvcc -c k.cu"),
        ("k.o", "nvcc -c k.cu empty.cu"),
        ("k.o", "nvcc -c k.cu -o new.o && mv new.o k.o"),
        ("k.so", "nvcc -shared -Xcompiler=-fPIC k.cu -o k.so && strip k.so"),
        ("k.so", "cudaop build op k.cu -o k.so"),
        ("k.o", "mkdir -p o && nvcc -c k.cu -odir o && cp o/k.o k.o"),
        ("o/k.o", "mkdir -p o && nvcc -c k.cu empty.cu -odir o"),
        ("k.o", "nvcc -c k.cu -o new.o && cp new.o k.o && rm new.o"),
        ("k.a", "rm -f k.a && nvcc -lib k.cu -o k.a"),
    ],
)
def test_a_makefile_without_depfiles(box, target, recipe):
    box.write("k.cu", KERNEL)
    box.write("empty.cu")
    box.write("Makefile", f"{target}: k.cu\n\t{recipe}\n")
    for arch in (80, 90):
        box.cudaop(*RUN, f"--arch={arch}-real", "--", "make")
        if target == "k.a":
            (box / "k.o").write_bytes(subprocess.check_output(["ar", "p", box / target]))
        assert box.targets(target.replace(".a", ".o")) == [f"{arch}-real"]


@pytest.mark.parametrize(
    "recipe", ["nvcc -MD -MF k.d -c k.cu -o made", "cudaop build op k.cu -o made --depfile k.d"]
)
def test_the_setting_for_development_does_not_outlast_itself(box, recipe):
    box.write("k.cu", KERNEL)
    box.write("Makefile", f"made: k.cu\n\t{recipe}\n-include k.d\n")
    shell = box.cudaop("env", "--framework=none").stdout
    for setting in ("1", ""):
        box.run("sh", "-ec", shell + f"CUDAOP_FAST_COMPILE={setting} make")
        assert (b"-split-compile" in (box / "made").read_bytes()) == bool(setting)


def test_options_that_come_with_a_named_nvcc_are_not_dropped(box):
    nvcc = box.probe()["cuda"]["nvcc"]
    plain = box.write("plain/nvcc", f'#!/bin/sh\nexec {nvcc} -ccbin g++ "$@"')
    adding = box.write("adding/nvcc", f'#!/bin/sh\nexec {nvcc} $SITE "$@"')
    assert box.probe(CUDACXX=plain)["cuda"]["nvcc"] == nvcc
    for order in (adding, f"{nvcc} -DV=7"):
        result = box.cudaop("probe", status=TOOLCHAIN, CUDACXX=order, SITE="-DV=7")
        assert "NVCC_PREPEND_FLAGS" in result.text


def test_nor_are_those_of_a_script_on_the_path(box):
    nvcc = box.probe()["cuda"]["nvcc"]
    box.hide_toolkits()
    box.write("bin/nvcc", f'#!/bin/sh\nexec {nvcc} $SITE "$@"')
    assert box.probe()["cuda"]["nvcc"] == nvcc
    assert "NVCC_PREPEND_FLAGS" in box.cudaop("probe", status=TOOLCHAIN, SITE="-DV=7").text
    assert box.probe(SITE="-DV=7", CUDAOP_NVCC=nvcc)["cuda"]["nvcc"] == nvcc


def test_a_built_folder_that_was_copied_to_where_the_cache_is_another(box):
    box.write("one/k.cu", KERNEL)
    box.write("one/Makefile", "out/k.o: k.cu\n\tmkdir -p out && nvcc -c k.cu -o $@\n")
    box.cudaop(*RUN, "--arch=80-real", "--", "make", cwd=box / "one")
    shutil.copytree(box / "one", box / "two")
    box.own_cache()
    box.cudaop(*RUN, "--arch=90-real", "--", "make", "-C", "two")
    assert box.targets("two/out/k.o") == ["90-real"]
    box.cudaop(*RUN, "--", "make", "-C", "two")
    assert box.targets("two/out/k.o") != ["90-real"]
    assert [file.name for file in (box / "one/out").iterdir()] == ["k.o"]


@pytest.mark.standard
def test_an_edited_header_under_setuptools_without_ninja(box):
    python = resources.venv("setuptools", "setuptools>=77,<80")
    box.write("a.c", '#include "v.h"\nint value(void) { return V; }')
    box.write("setup.py", "from setuptools import *\nsetup(ext_modules=[Extension('op', ['a.c'])])")
    for number in (1, 2):
        box.write("v.h", f"#define V {number}")
        box.cudaop(*RUN, "--", python, "setup.py", "build_ext", "--inplace")
        assert box.call(next(box.folder.glob("op.*.so"))) == number


@pytest.mark.standard
def test_a_meson_folder_that_was_configured_for_another_gpu(box):
    box.on_path(resources.build_tools())
    box.write("k.cu", KERNEL)
    box.write("meson.build", "project('test', 'cpp', 'cuda')\nshared_module('op', 'k.cu')")
    script = "cudaop probe --format meson >cuda.ini && meson setup build --native-file cuda.ini"
    box.cudaop(*RUN, "--arch=80-real", "--", "sh", "-c", f"{script} && ninja -C build")
    assert box.targets("build/libop.so") == ["80-real"]
    result = box.cudaop(*RUN, "--arch=90-real", "--", "ninja", "-C", "build", status=FAILS)
    assert "meson setup --wipe" in result.stderr.splitlines()[-1]


def test_two_shells_with_different_choices(box):
    box.write("k.cu", KERNEL)
    box.write("Makefile", "k.o: k.cu\n\tnvcc -MD -MF k.d -c k.cu\n-include k.d\n")
    shells = {arch: box.cudaop("env", f"--arch={arch}-real").stdout for arch in (80, 90)}
    for arch in (80, 90, 80):
        box.run("sh", "-ec", shells[arch] + "make")
        assert box.targets("k.o") == [f"{arch}-real"]


def test_a_view_that_has_lost_links_is_made_again(box):
    cache = box.own_cache()
    command = [*RUN, "--", "sh", "-c", 'test -e "$CUDA_HOME/include/cuda_runtime_api.h"']
    box.cudaop(*command)
    lost = box.run("find", cache, "-type", "l", "-name", "cuda_runtime_api.h", "-print", "-delete")
    assert lost.stdout
    box.cudaop(*command)


def test_a_failure_of_an_nvcc_with_a_fixed_path(box):
    box.write("k.cu", KERNEL)
    box.write("Makefile", f"k.o: k.cu\n\t{box.probe()['cuda']['nvcc']} -arch=$(SM) -c k.cu\n")
    assert "none of them was CUDA" not in box.cudaop(*RUN, "--", "make", "SM=sm_80").text
    assert "fix:" in box.cudaop(*RUN, "--", "make", "-B", "SM=sm_30", status=FAILS).text


@pytest.mark.parametrize(
    "folders, hits", [(["one", "two"], 0), (["pip-install-1/op", "pip-install-2/op"], 1)]
)
def test_a_line_table_names_no_other_checkout(box, folders, hits):
    box.own_cache()
    for folder in folders:
        box.write(f"{folder}/setup.py")
        command = ["nvcc", "-lineinfo", "-c", box.write(f"{folder}/k.cu", KERNEL)]
        said = box.cudaop(*RUN, "--", *command, cwd=box / folder, TMPDIR=box.folder).text
    assert f"from the cache: {hits}" in said
