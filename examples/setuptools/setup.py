"""A torch extension as most are written. It knows nothing of CudaOp."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

# CUDA 13 refuses the first of these.
gencode = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (70, 75, 80, 90)]
gencode.append("-gencode=arch=compute_90,code=compute_90")

setup(
    name="square",
    version="1.0",
    packages=["square"],
    ext_modules=[
        CUDAExtension(
            "square._ops",
            ["csrc/ops.cpp", "csrc/kernel.cu"],
            extra_compile_args={"cxx": [], "nvcc": gencode},
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
