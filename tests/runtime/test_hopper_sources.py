"""A source that uses Hopper's own instructions is built for 9.0a."""

import pytest
from support.box import KERNEL

WGMMA = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }\n'
GUARDED = WGMMA.replace("{ ", "{\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n").replace(" }", "\n#endif\n}")


@pytest.mark.parametrize(
    "header, preferred, targets",
    [
        (WGMMA, "90", ["90a-real"]),
        (GUARDED, "80-real;90", ["80-real", "90-virtual", "90a-real"]),
        (GUARDED, "80-real", ["80-real"]),
        ('// Unlike "wgmma.fence".\n/* No wgmma. */', "90", ["90-real", "90-virtual"]),
    ],
)
def test_with_nvcc(box, header, preferred, targets):
    box.write("inc/k.h", header)
    source = box.write("k.cu", "#include <k.h>\n" + KERNEL)
    assert box.targets(box.build("k", source, "-Iinc", CUDAARCHS=preferred)) == targets


def test_with_nvrtc(box):
    box.write("k.h", GUARDED)
    source = box.write("k.cu", '#define NAME "k.h"\n#include NAME\n')
    assert (
        box.json("kernel", "k", source, "--device=9.0", CUDAARCHS="")["architecture"] == "90a-real"
    )


def test_an_order_is_obeyed_with_a_warning(box):
    source = box.write("k.cu", GUARDED)
    result = box.cudaop("build", "k", source, "--arch=9.0")
    assert box.targets(result.stdout.strip()) == ["90-real"]
    for text in (result.text, box.cudaop("kernel", "k", source, "--arch=9.0").text):
        assert "k.cu has code for 9.0a, which this build for 9.0 skips" in text


def test_cmake_follows_an_edit(box):
    box.project("add_cuda_op(op SOURCES k.cu)")
    box.write("project/k.cu", KERNEL)
    box.configure(CUDAARCHS="90-real")
    for text, target in [(KERNEL, "90-real"), (WGMMA, "90a-real")]:
        box.write("project/k.cu", text)
        box.make()
        assert box.targets(box / "build/libop.so") == [target]
