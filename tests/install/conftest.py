import re
import sys

import pytest
from support import resources

SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension
    {before}
    op = CUDAExtension("op", {sources!r}, include_dirs=[{include}], extra_compile_args={{"cxx": [], "nvcc": {nvcc}}}, {more})
    setup(name="small", version="1", ext_modules=[op], py_modules=[], cmdclass={{"build_ext": {builder}}})
    """


@pytest.fixture
def torch_box(box):
    """Only torch's wheels and NVIDIA's compiler wheels, with no GPU and no list of architectures."""
    torch, nvcc = resources.torch_python(), resources.nvcc_wheels(resources.ITS_CUDA)
    tools = resources.venv("setuptools", "setuptools>=77,<80")
    box.hide_toolkits()
    (box / "bin/gcc").symlink_to("/usr/bin/gcc")
    del box.env["CUDAARCHS"]
    box.run(sys.executable, "-m", "venv", "--without-pip", "env")
    folders = [resources.site_packages(python) for python in (tools, torch, nvcc)]
    box.write(
        resources.site_packages(box / "env/bin/python") / "more.pth", "\n".join(map(str, folders))
    )
    box.on_path(box / "env/bin")
    return box


@pytest.fixture
def package(box):
    """Writes a package that builds as real ones do. It includes no header of torch's, to be quick."""

    def write(folder, sources, nvcc="[]", before="", more="", builder="BuildExtension"):
        for name, text in sources.items():
            box.write(f"{folder}/{name}", text)
        names = [name for name in sources if not name.endswith(".h")]
        include = "__import__('os').path.abspath('inc')"
        box.write(
            f"{folder}/setup.py",
            SETUP.format(
                sources=names, include=include, nvcc=nvcc, before=before, more=more, builder=builder
            ),
        )
        return box / folder

    return write


@pytest.fixture
def user(box):
    """One who has only Python, g++, torch and NVIDIA's compiler wheels, and a cache of their own."""
    pythons = (
        resources.torch_python(resources.NEWEST_TORCH),
        resources.nvcc_wheels(resources.ITS_CUDA),
        resources.venv("wheel-tools", "build", "wheel"),
    )
    box.hide_toolkits()
    box.own_cache()
    (box / "bin/gcc").symlink_to("/usr/bin/gcc")
    del box.env["CUDAARCHS"]
    box.run(sys.executable, "-m", "venv", "--without-pip", "env")
    box.site = resources.site_packages(box / "env/bin/python")
    # Of the setuptools in these, only torch's is to be seen, which has no pkg_resources.
    for python in pythons[1:]:
        for entry in resources.site_packages(python).iterdir():
            if not re.match("setuptools|pkg_resources|_?distutils|pip", entry.name):
                box.link(f"more/{entry.name}", entry)
    box.write(box.site / "more.pth", f"{resources.site_packages(pythons[0])}\n{box / 'more'}")
    box.on_path(box / "env/bin")
    box.env["TMPDIR"] = box / "tmp"
    (box / "tmp").mkdir()
    return box
