"""Each of nvcc's passes has its own entry, and the result is still nvcc's."""

import re

import pytest
from support import resources
from support.box import INPUT

PTXAS = "ptxas -arch=sm_80"
SOURCE = """
#include "a.h"
namespace { __global__ void fill(int* out) { int unused; *out = V; } }
extern "C" int launch(int* out) { fill<<<1, 1>>>(out); return HOST; }
"""


def reused(box, *options):
    """Builds beside plain nvcc, and returns the passes that did not run."""
    command = ["build", "op", "op.cu", "-o", "op.so", "-v", *options]
    made = []
    for env in [{"CUDAOP_NO_CACHE": 1, "CUDAOP_NO_SPLIT": 1}, {}]:
        said = box.cudaop(*command, **env).stderr
        messages = [line for line in said.splitlines() if not line.startswith("cudaop: ")]
        made.append((messages, (box / "op.so").read_bytes()))
    assert made[0] == made[1]
    return sorted(re.findall(r"reusing op.cu \((.*)\)", said))


@pytest.mark.parametrize(
    "toolkit", ["own", pytest.param("conda-12.4", marks=pytest.mark.full), *resources.TOOLKITS[3:]]
)
def test_only_what_a_change_reaches_runs_again(box, toolkit):
    box.own_cache()
    resources.use_toolkit(box, toolkit)
    box.write("op.cu", SOURCE)
    box.write("a.h", "#define V 1\n#define HOST 1")
    assert reused(box) == []
    assert reused(box, "--cuda-option=-Xcompiler=-Wall") == [
        "cicc compute_80",
        "cudafe++",
        PTXAS,
    ]
    assert reused(box, "--cuda-option=-Xptxas=-O1") == ["cicc compute_80", "cudafe++"]
    box.write("a.h", "#define V 1\n#define HOST 2")
    assert reused(box) == [PTXAS]
    box.write("a.h", "#define V 2\n#define HOST 2")
    assert reused(box) == []


@pytest.mark.parametrize("reads_list", [pytest.param(False, marks=pytest.mark.full), True])
def test_an_added_architecture(box, reads_list):
    box.own_cache()
    box.write("op.cu", SOURCE)
    box.write(
        "a.h",
        "#define V 1\n#define HOST 1\n"
        + "constexpr int listed[] = {__CUDA_ARCH_LIST__};" * reads_list,
    )
    box.build("op", "op.cu", "-o", "op.so", "--arch=9.0")
    assert ("cicc compute_90" in reused(box, "--arch=8.0 9.0")) != reads_list


def test_the_setting_for_development(box):
    box.own_cache()
    box.write("op.cu", SOURCE)
    box.write("a.h", "#define V 1\n#define HOST 1")
    launcher = box.write("launcher", '#!/bin/sh\necho "$@" > command\nexec "$@"')
    for level, options in [("0", []), ("max", ["-Ofc", "--split-compile"])]:
        box.build("op", "op.cu", CUDAOP_FAST_COMPILE=level, CUDAOP_LAUNCHER=launcher)
        assert re.findall("-Ofc|--split-compile", (box / "command").read_text()) == options
    said = box.cudaop("build", "op", "op.cu", status=INPUT, CUDAOP_FAST_COMPILE="fastest").text
    assert "use one of" in said


@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_host_and_device_agree_on_a_module_id_that_comes_from_the_process_id(box, toolkit):
    box.own_cache()
    resources.use_toolkit(box, toolkit)
    box.write("op.cu", "namespace { __global__ void k() {} __attribute__((used)) auto p = k; }")
    for option in ("-DFIRST", "-DSECOND"):
        arguments = ["--arch=8.0 9.0", "--cuda-option=--no-compress", "--cuda-option=-g", option]
        library = box.build("op", "op.cu", *arguments, MAX_JOBS=3).read_bytes()
        names = re.findall(rb"_ZN\d+_GLOBAL__N__\w*?1kEv", library)
        assert len(names) > 2
        assert len(set(names)) == 1


@pytest.mark.full
def test_a_file_of_options_in_a_variable_of_nvccs_profile(box):
    box.own_cache()
    box.write("op.cu", SOURCE)
    box.write("a.h", "#define V 1\n#define HOST 1")
    box.env["PTXAS_FLAGS"] = f"-optf {box / 'flags'}"
    for level in "03":
        box.write("flags", f"-O{level}\n")
        assert PTXAS not in reused(box)
