"""The environment of `cudaop run`, for this process."""

from __future__ import annotations

import os
import sys

from . import _tool
from ._tool import Word, Words


def activate(
    *,
    architectures: Words = None,
    cuda_root: Word | None = None,
    nvcc: Word | None = None,
    host_compiler: Word | None = None,
    framework: str | None = None,
) -> None:
    """Has every build that this process starts use CudaOp's toolchain and cache.

    Call it first in a setup.py or a script. `architectures` narrows a build's own list.
    """
    options = _tool.options(
        arch=" ".join(_tool.words(architectures)) or None,
        cuda_root=cuda_root,
        nvcc=nvcc,
        host_compiler=host_compiler,
        framework=framework,
    )
    variables = _tool.ask("env", [*options, *_tool.about_this_process()])["variables"]
    os.environ.update(variables)
    # torch's builder reads the variable when it is imported.
    builder = sys.modules.get("torch.utils.cpp_extension")
    if builder and variables:
        vars(builder)["CUDA_HOME"] = variables["CUDA_HOME"]
