"""Real toolkits, frameworks and tools, installed on first use and kept in build/resources."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.box import ROOT, made_once

FOLDER = Path(os.environ.get("CUDAOP_TEST_RESOURCES", ROOT / "build/resources")).resolve()
CONDA_VERSIONS = ["12.0", "12.4", "12.8", "12.9", "13.2"]
NEWEST_TORCH, ITS_CUDA = "2.16", "13.2"
NVCC_WHEELS = ["cuda-nvcc", "nvvm", "cuda-crt", "cuda-runtime"]


def conda_program():
    found = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    return found or pytest.skip("needs micromamba, mamba or conda on PATH")


def create_conda(folder, *packages):
    subprocess.run(
        [conda_program(), "create", "-q", "-y", "-p", folder, "-c", "conda-forge", *packages],
        check=True,
    )
    return folder


def conda(name, *packages):
    return made_once(FOLDER / name, lambda folder: create_conda(folder, *packages))


def conda_toolkit(version):
    return conda(f"conda-{version}", f"cuda-version={version}", "cuda-nvcc", "cuda-cudart-dev")


def other_compiler():
    """A g++ 12 that is not the system's."""
    return next(conda_toolkit("12.4").glob("bin/*-linux-gnu-g++"))


def create_venv(folder, *packages):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    if packages:
        subprocess.run([folder / "bin/pip", "install", "-q", "--no-compile", *packages], check=True)
    return folder / "bin/python"


def venv(name, *packages):
    """The interpreter of an environment with these packages."""
    return made_once(FOLDER / name, lambda folder: create_venv(folder, *packages)) / "bin/python"


def site_packages(python):
    return next(python.parents[1].glob("lib/python3*/site-packages"))


def nvcc_wheels(version):
    return venv(
        f"wheels-{version}",
        "nvidia-cuda-cccl" + f"=={version}.*" * (version in ("13.0", "13.2")),
        *(f"nvidia-{name}=={version}.*" for name in NVCC_WHEELS),
    )


def torch_python(version=None):
    """An interpreter with a CUDA build of torch: this one if it has it."""
    if version is None and importlib.util.find_spec("torch"):
        return Path(sys.executable)
    version = version or NEWEST_TORCH
    return venv(f"torch-{version}", f"torch=={version}.*", "numpy")


def jax_python(version=None):
    if version:
        return venv(f"jax-{version}", f"jax=={version}.*")
    return Path(sys.executable) if importlib.util.find_spec("jax") else venv("jax", "jax")


def build_tools():
    """A folder with the newest CMake and Meson, and the tools that make wheels."""
    packages = ["cmake", "meson", "scikit-build-core", "meson-python", "auditwheel", "patchelf"]
    return venv("build-tools", *packages).parent


def without_optimiser(box):
    """Variables with which CudaOp itself builds in half the time."""
    return {
        "CMAKE_CXX_COMPILER_LAUNCHER": str(box.write("unoptimised", '#!/bin/sh\nexec "$@" -O0'))
    }


def release(box):
    """The folder that .ci/release fills from this working tree, once in a run."""

    def build(folder):
        conda_program()
        subprocess.run(
            [ROOT / ".ci/release", folder], check=True, env={**os.environ, **without_optimiser(box)}
        )

    return made_once(box.shared / "release", build)


def cudaop_wheel(box):
    return next(release(box).glob("*.whl"))


TOOLKITS = [
    "own",
    *(pytest.param(name, marks=pytest.mark.standard) for name in ("conda-12.4", "wheels-13.2")),
    *(
        pytest.param(name, marks=pytest.mark.full)
        for name in ("conda-12.0", "conda-12.8", "conda-12.9", "conda-13.2", "wheels-13.5")
    ),
]


def use_toolkit(box, name):
    """Orders one of TOOLKITS; "own" is whichever this machine offers."""
    kind, _, version = name.partition("-")
    if kind == "conda":
        box.env["CUDAOP_CUDA_ROOT"] = conda_toolkit(version)
    elif kind == "wheels":
        box.env["CUDAOP_CUDA_ROOT"] = site_packages(nvcc_wheels(version)) / "nvidia/cu13"


def is_of_wheels(box):
    return Path(box.probe()["cuda"]["root"]).parent.name == "nvidia"


def use_installers_layout(box):
    """Where this machine has only wheels, gives the box a copy that stock tools can use."""

    def lay_out(folder):
        shutil.copytree(box.probe()["cuda"]["root"], folder)
        (folder / "lib").rename(folder / "lib64")
        (folder / "lib64/libcudart.so").symlink_to("libcudart.so.13")

    if is_of_wheels(box):
        box.env["CUDA_HOME"] = made_once(box.shared / "installed-toolkit", lay_out)


def programs(*names):
    for name in names:
        if not shutil.which(name):
            pytest.skip(f"needs {name} on PATH")


def foreign_wheels(platform, *packages):
    """A site-packages folder of another platform."""

    def install(folder):
        options = [
            "-q",
            "--no-deps",
            "--only-binary=:all:",
            f"--platform={platform}",
            "--target",
            folder,
        ]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)

    return made_once(FOLDER / f"{platform}-{packages[0].strip('.*').replace('==', '-')}", install)


def foreign_debian_packages(architecture, *patterns):
    """A folder into which those of another processor are unpacked."""

    def unpack(folder):
        (folder / "lists/partial").mkdir(parents=True)
        apt = [
            "apt-get",
            "-qq",
            f"-oDir::State::Lists={folder}/lists",
            "-oDir::State::status=/dev/null",
        ]
        apt += [f"-oAPT::{name}={architecture}" for name in ("Architecture", "Architectures")]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", *patterns], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder], check=True)

    programs("apt-get")
    return made_once(FOLDER / f"debian-{architecture}", unpack)
