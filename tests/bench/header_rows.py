"""What torch's headers cost, beside torch's own builder."""

import functools
import os
import sys

from bench.rows import in_python, row

KERNEL = """
#include <torch/extension.h>
__global__ void FUNCTION_kernel(const float* x, float* y, long n) {
  const long i = blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] = x[i] + NUMBER;
}
torch::Tensor FUNCTION(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "FUNCTION needs a CUDA tensor");
  auto y = torch::empty_like(x);
  FUNCTION_kernel<<<x.numel() / 256 + 1, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
  return y;
}
"""
BINDING = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("FUNCTION", FUNCTION); }'
SETUP = """
import glob
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
op = CUDAExtension("many", sorted(glob.glob("*.c*")))
setup(name="many", version="1", ext_modules=[op], cmdclass={"build_ext": BuildExtension})
"""


def source(name, number, binding=""):
    return (KERNEL + binding).replace("FUNCTION", name).replace("NUMBER", str(number))


def call(module, name, number, binds_itself=False):
    if binds_itself:
        arguments = f"'', {source(name, number, BINDING)!r}"
    else:
        declaration = f"torch::Tensor {name}(torch::Tensor x);"
        arguments = f"{declaration!r}, {source(name, number)!r}, functions=[{name!r}]"
    return f"from {module} import load_inline\nload_inline({name!r}, {arguments})"


def beside_torchs_builder(box, kernel_of, warm=True):
    """`kernel_of(run)` gives the arguments of `call`. Run -1 comes first, and is not timed."""
    box.env.update(TORCH_EXTENSIONS_DIR=box / "extensions")

    def timed(module, run):
        cache = box / f"cache{0 if warm else run}"
        return in_python(box, call(module, *kernel_of(run)), CUDAOP_CACHE_DIR=cache)

    if warm:
        timed("cudaop.torch", -1)
    return {
        "": functools.partial(timed, "cudaop.torch"),
        "`load_inline`": functools.partial(timed, "torch.utils.cpp_extension"),
    }


@row("torch", slow=True)
def inline_new(box):
    """a new `load_inline` kernel, once the headers have been seen"""
    return beside_torchs_builder(box, lambda run: (f"shift{run + 1}", run))


@row("torch", slow=True)
def inline_bound(box):
    """the same with its `PYBIND11_MODULE` in the CUDA source"""
    return beside_torchs_builder(box, lambda run: (f"shift{run + 1}", run, True))


@row("torch", slow=True)
def inline_edit(box):
    """an edit inside the kernel"""
    # torch's builder compiles main.cpp in the first run only, but that is never the longer job.
    return beside_torchs_builder(box, lambda run: ("shift", run + 2))


@row("torch", slow=True)
def inline_first(box):
    """the very first kernel, from an empty cache"""
    return beside_torchs_builder(box, lambda run: (f"shift{run}", run), warm=False)


@row("torch", "build", slow=True)
def package_first(box):
    """processor time of a first install of a package with ten torch files"""
    names = [f"shift{i}" for i in range(9)]

    def used(folder, *command):
        for number, name in enumerate(names):
            box.write(f"{folder}/{name}.cu", source(name, number))
        declarations = "".join(f"torch::Tensor {name}(torch::Tensor);\n" for name in names)
        definitions = "".join(f'm.def("{name}", {name});' for name in names)
        module = f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {definitions} }}"
        box.write(f"{folder}/bind.cpp", f"#include <torch/extension.h>\n{declarations}{module}")
        box.write(f"{folder}/setup.py", SETUP)
        before = os.times()
        target = ["--no-deps", "--target", box / f"{folder}-target", box / folder]
        box.run(*command, *target, CUDAOP_CACHE_DIR=box / f"{folder}-cache")
        return sum(os.times()[2:4]) - sum(before[2:4])

    ours = ["cudaop", "install", "--python", sys.executable]
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation"]
    return {
        "": lambda run: used(f"ours{run}", *ours),
        "`pip install`": lambda run: used(f"stock{run}", *pip),
    }
