"""What `build` does about the visible GPUs, with a real toolkit and a stand-in for the driver."""

import pytest
from support.box import INCOMPATIBLE, KERNEL


@pytest.fixture
def machine(machine, box):
    machine.env.update(
        CUDA_HOME=box.probe()["cuda"]["root"], CXX=box.probe()["host_compiler"]["path"]
    )
    machine.write("op.cu", KERNEL)
    return machine


def test_c6_one_cache_and_different_gpus(machine):
    machine.gpus(80)
    libraries = [machine.build("op", "op.cu", FAKE_GPUS=gpus) for gpus in ("80", "90", "80,80")]
    assert [machine.targets(library)[0] for library in libraries] == [
        "80-real",
        "90-real",
        "80-real",
    ]
    assert libraries[0] == libraries[2]


def test_a8_refused_before_the_first_launch(machine):
    machine.gpus(103)
    text = machine.cudaop("build", "op", "op.cu", "--arch=8.0 9.0a 10.0a", status=INCOMPATIBLE).text
    assert "does not run on the GPU Fake 0 (10.3) as it was built for 8.0 9.0a 10.0a" in text
    assert (
        "warning: libop.so does not run on the GPU Fake 1"
        in machine.cudaop("build", "op", "op.cu", "--arch=8.0 9.0a 10.0a", FAKE_GPUS="86,103").text
    )


def test_a9_ptx_newer_than_the_driver(machine):
    machine.build("op", "op.cu", "--arch=compute_80", "-o", "op.so")
    machine.gpus(90, driver="11.8")
    assert (
        "whose PTX needs a driver for CUDA 1"
        in machine.cudaop("check", "op.so", status=INCOMPATIBLE).text
    )
