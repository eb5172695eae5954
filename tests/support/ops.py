"""Torch ops that the CPU and the GPU tests share."""

import os
from pathlib import Path

from support.box import ROOT, made_once

STABLE = r"""
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
using torch::stable::Tensor;

#ifdef __CUDACC__
__global__ void twice_kernel(const float* x, float* y) { y[blockIdx.x] = FACTOR * x[blockIdx.x]; }
#endif

Tensor twice(Tensor x) {
  Tensor y = torch::stable::empty_like(x);
  const float* from = static_cast<const float*>(x.data_ptr());
  float* to = static_cast<float*>(y.data_ptr());
#ifdef __CUDACC__
  void* stream = nullptr;
  aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream);
  twice_kernel<<<x.numel(), 1, 0, static_cast<cudaStream_t>(stream)>>>(from, to);
#else
  for (int64_t i = 0; i < x.numel(); ++i) to[i] = FACTOR * from[i];
#endif
  return y;
}

STABLE_TORCH_LIBRARY(stable, m) { m.def("twice(Tensor x) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(stable, CompositeExplicitAutograd, m) { m.impl("twice", TORCH_BOX(&twice)); }
"""

INLINE_DECLARATION = "void axpy(double a, torch::Tensor x, torch::Tensor y);"
INLINE_CUDA = r"""
__global__ void axpy_kernel(float a, const float* x, float* y, long n) {
  const long i = blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
void axpy(double a, at::Tensor x, at::Tensor y) {
  axpy_kernel<<<x.numel() / 256 + 1, 256>>>(a, x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
}
"""

ABI3_MODULE = r"""
#include <Python.h>

__global__ void square(long* x) { *x *= *x; }

static PyObject* on_gpu(PyObject*, PyObject* number) {
  long value = PyLong_AsLong(number), *x = nullptr;
  cudaMalloc(&x, sizeof value);
  cudaMemcpy(x, &value, sizeof value, cudaMemcpyHostToDevice);
  square<<<1, 1>>>(x);
  cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
  return PyLong_FromLong(value);
}

static PyMethodDef methods[] = {{"square", on_gpu, METH_O}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "op", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_op() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "limit", Py_LIMITED_API);
  return module;
}
"""


def portable_library(box):
    """The portable examples and tests in one library, built once in a run with no torch in sight.

    CUDAOP_TEST_PORTABLE names one that was built elsewhere.
    """
    if "CUDAOP_TEST_PORTABLE" in os.environ:
        return Path(os.environ["CUDAOP_TEST_PORTABLE"]).resolve()
    sources = [
        *sorted((ROOT / "examples/portable").glob("*.cu")),
        *sorted((ROOT / "tests/portable").glob("*.cu")),
    ]
    options = ["--arch=9.0", "--package", "--cuda-option=--extended-lambda"]
    options += [
        "--cuda-option=-Xcompiler=-Wall,-Wextra,-Werror",
        "--cuda-option=-Werror=all-warnings",
    ]
    return (
        made_once(
            box.shared / "portable",
            lambda folder: box.build("demo", *sources, *options, "-o", f"{folder}/"),
        )
        / "libdemo.so"
    )


def run_portable_script(box, python, script, device, *checks, way="installed", **options):
    """`way` is "functions" for cudaop.ops(), or "alone" for torch.ops with no CudaOp in reach."""
    command = [python, ROOT / f"tests/portable/scripts/{script}.py", portable_library(box), device]
    path = "" if way == "alone" else ROOT / "src/python"
    assert "all passed" in box.run(*command, *checks, OPS=way, PYTHONPATH=path, **options).text
