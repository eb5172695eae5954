"""A second build under `cudaop run` follows each edit and each changed choice, or stops."""

import pytest
from support import resources
from support.box import FAILS, KERNEL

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


def test_a_cmake_folder_that_was_configured_for_another_gpu(box):
    box.write("k.cu", KERNEL)
    box.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(test CUDA)\nadd_library(op SHARED k.cu)",
    )
    for arch in (80, 90):
        script = "cmake -B build -G Ninja && cmake --build build"
        box.cudaop(*RUN, f"--arch={arch}-real", "--", "sh", "-c", script)
        assert box.targets("build/libop.so") == [f"{arch}-real"]


def test_a_makefile_without_depfiles(box):
    box.write("k.cu", KERNEL)
    box.write("Makefile", "k.o: k.cu\n\tnvcc -c k.cu\n")
    for arch in (80, 90):
        box.cudaop(*RUN, f"--arch={arch}-real", "--", "make")
        assert box.targets("k.o") == [f"{arch}-real"]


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
