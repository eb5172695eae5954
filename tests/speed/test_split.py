"""Running nvcc's passes side by side gives exactly what nvcc gives."""

import pytest
from support import resources
from support.box import COMPILE, KERNEL

SOURCE = (
    KERNEL
    + """
#include "both.h"
#ifdef __CUDA_ARCH__
#include "device only.h"
#endif
namespace { __global__ void private_kernel() { int unused; } }
void use() { private_kernel<<<1, 1>>>(); }
"""
)


def build(box, split, *options, status=0):
    env = {"MAX_JOBS": 64, "CUDAOP_NO_CACHE": 1, "CUDAOP_NO_SPLIT": int(not split)}
    result = box.cudaop(
        "build",
        "op",
        "op.cu",
        "--arch=8.0 9.0+PTX",
        "-o",
        "op.so",
        "--depfile=op.d",
        "-v",
        *options,
        status=status,
        **env,
    )
    assert ("passes on 3 cores" in result.text) == split
    assert "runs as it is" not in result.text
    messages = [line for line in result.stderr.splitlines() if not line.startswith("cudaop: ")]
    return messages, status or (box / "op.d").read_text(), status or (box / "op.so").read_bytes()


@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_same_library_messages_and_dependencies(box, toolkit):
    resources.use_toolkit(box, toolkit)
    box.write("op.cu", SOURCE)
    box.write("both.h", '#pragma message("from the host compiler")')
    header = box.write("device only.h")
    options = ["--separable"] * (toolkit != "own")
    messages, depfile, library = build(box, True, *options)
    assert any("never referenced" in line for line in messages)
    assert "device\\ only.h" in depfile
    assert build(box, False, *options) == (messages, depfile, library)

    header.write_text("#if __CUDA_ARCH__ == 900\nint broken = ;\n#endif")
    assert build(box, True, status=COMPILE) == build(box, False, status=COMPILE)


def test_one_job_means_plain_nvcc(box):
    assert (
        "passes on"
        not in box.cudaop(
            "build",
            "op",
            box.write("op.cu", KERNEL),
            "-o",
            "op.so",
            "-v",
            MAX_JOBS=1,
            CUDAOP_NO_CACHE=1,
        ).text
    )
