import collections
import re
import time

import pytest
from support import resources
from support.box import INCOMPATIBLE, INPUT, KERNEL, TOOL


def cuobjdump_counts(box, library, toolkit=None):
    """How many fatbins hold each target. The listing does not tell a family's target from the plain one."""
    if toolkit == "conda-12.0":
        # The cuobjdump of CUDA 13 calls its sm_90a code invalid.
        prefix = resources.conda("cuobjdump-12.1", "cuda-version=12.1", "cuda-cuobjdump")
    else:
        prefix = resources.conda("cuobjdump", "cuda-cuobjdump")
    listing = box.run(prefix / "bin/cuobjdump", "--list-elf", "--list-ptx", library).stdout
    found = re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listing, flags=re.M)
    return collections.Counter(
        f"{arch}-{'real' if kind == 'cubin' else 'virtual'}" for arch, kind in found
    )


def our_counts(answer):
    return collections.Counter(
        name.replace("f-", "-")
        for group in answer["fatbins"]
        for name in group["architectures"] * group["count"]
    )


@pytest.mark.standard
@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_agrees_with_cuobjdump(box, toolkit):
    resources.use_toolkit(box, toolkit)
    has_families = tuple(map(int, box.probe()["cuda"]["version"].split("."))) >= (12, 9)
    asked = ["75-virtual", "80-real", "90a-real", "90a-virtual"] + [
        "100f-real",
        "120f-virtual",
    ] * has_families
    library = box.build(
        "op",
        box.write("a.cu", KERNEL),
        box.write("b.cu", "__global__ void b() {}"),
        "--arch",
        ";".join(asked),
        "--source-arch=b.cu=8.6",
    )
    answer = box.json("inspect", library)
    assert set(answer["architectures"]) == {*asked, "86-real"}
    assert our_counts(answer) == cuobjdump_counts(box, library, toolkit)
    assert {group["ptx_needs_driver"] for group in answer["fatbins"]} == {
        None,
        box.probe()["cuda"]["version"],
    }


@pytest.mark.full
def test_libtorch_cuda(box):
    library = (
        resources.site_packages(resources.torch_python(resources.NEWEST_TORCH))
        / "torch/lib/libtorch_cuda.so"
    )
    answer = box.json("inspect", library)
    assert our_counts(answer) == cuobjdump_counts(box, library)
    assert answer["cudart"] == "shared"
    start = time.monotonic()
    box.run(
        "sh",
        "-c",
        'ulimit -v 100000; exec "$0" inspect "$1" --device 9.0',
        TOOL,
        library,
        status=None,
    )
    assert time.monotonic() - start < 1
    assert (
        "targets:"
        in box.run("sh", "-c", 'ulimit -v 100000; exec "$0" inspect "$1"', TOOL, library).text
    )


def test_verdicts(box):
    box.write("a.cu", KERNEL)
    library = box.build("op", "a.cu", "--arch=8.0 compute_86")
    answer = box.json("inspect", library)
    assert answer["gencode"] == [
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_86,code=compute_86",
    ]
    assert answer["cudart"] == "static"
    assert "by machine code" in box.cudaop("inspect", library, "--device=8.9").text
    assert "by PTX" in box.cudaop("inspect", library, "--device=12.0").text
    assert (
        "(7.5) as it was built for 8.0 8.6(PTX only)"
        in box.cudaop("inspect", library, "--device=7.5", status=INCOMPATIBLE).text
    )
    mixed = box.build(
        "op",
        "a.cu",
        box.write("b.cu", "__global__ void b() {}"),
        "--arch=8.0+PTX",
        "--source-arch=b.cu=9.0a",
    )
    box.cudaop("inspect", mixed, "--device=9.0")
    assert (
        "1 of its 2 CUDA files have their own architectures, such as 9.0a"
        in box.cudaop("inspect", mixed, "--device=8.0", status=INCOMPATIBLE).text
    )


@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_the_empty_device_link_of_nvcc_does_not_count(box, toolkit):
    resources.use_toolkit(box, toolkit)

    def nvcc(*words):
        box.cudaop("run", "--framework=none", "--", "nvcc", "-Xcompiler=-fPIC", *words)

    def fatbins(*words):
        nvcc("-shared", *words, "-o", "op.so")
        return [
            (one["architectures"], one["count"]) for one in box.json("inspect", "op.so")["fatbins"]
        ]

    with_ptx = [(["80-real", "80-virtual"], 1)]
    nvcc("-arch=sm_80", "-c", box.write("a.cu", KERNEL))
    for options in ([], ["-arch=sm_80"], ["-G", "-arch=sm_90", "-Xfatbin=-compress-all"]):
        assert fatbins("a.o", *options) == with_ptx
        assert "by PTX" in box.cudaop("inspect", "op.so", "--device=12.0").text
    assert fatbins(box.write("host.cpp", "int f;")) == []
    assert fatbins("-gencode=arch=compute_80,code=sm_80", box.write("empty.cu")) == [
        (["80-real"], 1)
    ]
    assert fatbins("-rdc=true", "-arch=sm_80", "a.cu") == with_ptx


def test_bad_files(box):
    whole = box.build("op", box.write("a.cu", KERNEL)).read_bytes()
    magic = whole.index(bytes.fromhex("50ed55ba01001000"))
    for contents, message in [
        (b"text", "is not an ELF file"),
        (whole[: len(whole) // 2], "truncated or corrupt"),
        (whole[: magic + 8] + b"\xff" * 8 + whole[magic + 16 :], "a fatbin has a damaged header"),
    ]:
        (box / "bad.so").write_bytes(contents)
        assert message in box.cudaop("inspect", "bad.so", status=INPUT).text
    assert "cannot read" in box.cudaop("inspect", ".", status=INPUT).text
