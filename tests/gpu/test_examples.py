"""The examples give right results on a GPU, built by CMake and built at run time."""

import os
import sys

import pytest
from support import resources
from support.ops import ABI3_MODULE

pytestmark = pytest.mark.gpu


def test_plain(box):
    box.configure(source=box.example("plain"))
    box.make()
    for program in ("ahead_of_time", "at_run_time"):
        assert "100003 values right on the GPU" in box.run(f"build/{program}").text


@pytest.mark.parametrize("way", ["cmake", "run time"])
def test_torch(box, way):
    python = resources.torch_python()
    folder = box.example("torch")
    if way == "cmake":
        box.configure(f"-DPython_EXECUTABLE={python}", "-DCMAKE_BUILD_TYPE=Release", source=folder)
        box.make()
        library = box / "build/libaxpy.so"
    else:
        library = box.build(
            "axpy", "axpy.cpp", "axpy.cu", "--framework=torch", "--python", python, cwd=folder
        )
    assert "axpy is right on cuda" in box.run(python, folder / "check.py", library).text


def test_meson(box):
    box.write("cuda.ini", box.cudaop("probe", "--format=meson").stdout)
    box.run("meson", "setup", "build", box.example("meson"), "--native-file=cuda.ini")
    box.run("ninja", "-C", "build")
    box.python(
        """
        import ctypes, torch
        axpy = ctypes.CDLL("build/libaxpy.so").axpy
        axpy.argtypes = [ctypes.c_float, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_void_p]
        x, y = torch.arange(1000.0, device="cuda"), torch.ones(1000, device="cuda")
        assert not axpy(2, x.data_ptr(), y.data_ptr(), 1000, None)
        assert torch.equal(y, 2 * x + 1)
        """,
        resources.torch_python(),
    )


def test_separable_op_with_a_static_library(box):
    box.project(
        """
        add_library(twice STATIC twice.cu)
        set_target_properties(twice PROPERTIES CUDA_SEPARABLE_COMPILATION ON POSITION_INDEPENDENT_CODE ON)
        add_cuda_op(op SOURCES op.cu SEPARABLE LINK_LIBRARIES twice)
        """
    )
    box.write("project/twice.cu", "__device__ int twice(int x) { return 2 * x; }")
    box.write(
        "project/op.cu",
        """
        __device__ int twice(int);
        __managed__ int x = 21;
        __global__ void k() { x = twice(x); }
        extern "C" int value() { k<<<1, 1>>>(); cudaDeviceSynchronize(); return x; }
        """,
    )
    box.configure()
    box.make()
    assert box.call(box / "build/libop.so") == 42


def test_abi3_module(box):
    """CUDAOP_TEST_OTHER_PYTHON names an interpreter of another version to load it too."""
    box.project("add_cuda_op(op SOURCES op.cu PYTHON_MODULE ABI3 3.9)")
    box.write("project/op.cu", ABI3_MODULE)
    box.configure(f"-DPython_EXECUTABLE={sys.executable}")
    box.make()
    for python in {sys.executable, os.environ.get("CUDAOP_TEST_OTHER_PYTHON", sys.executable)}:
        box.run(python, "-c", "import op; assert op.square(7) == 49", cwd=box / "build")


def test_doctor_runs_a_kernel(box):
    assert "run on the GPU: ok" in box.cudaop("doctor").text
