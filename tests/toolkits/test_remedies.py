"""Each remedy that names a download is run as printed, and must mend the fault."""

import os
import re
import shutil
import sys

import pytest
from support import resources, setups
from support.box import FAILS, TOOLCHAIN


def follow_remedy(box, *options):
    """Runs the printed fix, then builds in the same shell. Returns the error and the nvcc used."""
    box.own_cache()
    box.write("op.cu", setups.SOURCE)
    error = box.cudaop("probe", *options, status=TOOLCHAIN).stderr
    fix = re.search("^fix: (.*)$", error, flags=re.M).group(1)
    box.env["CUDAOP_PYTHON"] = shutil.which("python3", path=box.env["PATH"]) or sys.executable
    if "conda" in fix:
        # The home folder changes, but the package manager keeps its settings and downloads.
        box.write(
            "bin/conda",
            f'#!/bin/sh\nHOME="{os.environ["HOME"]}" exec "{resources.conda_program()}" "$@" -q\n',
        )
        box.env["HOME"] = box.folder
    script = f'set -e\n{fix}\ncudaop build op op.cu -o op.so "$@"'
    box.run("bash", "-c", script, "bash", *(options or ["--arch=8.0"]))
    return error, box.call(box / "op.so", "compiler", "c_char_p")


def environment_with(box, *packages):
    setups.own_toolkit(box)
    python = resources.create_venv(box / "venv", *packages)
    box.on_path(python.parent)


@pytest.mark.full
def test_t22_nothing_installed(box):
    environment_with(box)
    assert follow_remedy(box)[1] == "13.0"


@pytest.mark.full
def test_t12_cuda_12_wheels(box):
    environment_with(box, "nvidia-cuda-nvcc-cu12==12.4.*", "nvidia-cuda-runtime-cu12==12.4.*")
    error, version = follow_remedy(box)
    assert "CUDA 12 wheels hold no compiler" in error
    assert version == "12.4"


@pytest.mark.full
def test_t13_nvcc_newer_than_its_headers(box):
    environment_with(
        box,
        "nvidia-cuda-runtime==13.0.*",
        *(f"nvidia-{name}==13.2.*" for name in resources.NVCC_WHEELS[:3]),
    )
    error, version = follow_remedy(box)
    assert "its nvcc is 13.2, but its runtime headers are 13.0" in error
    assert version == "13.0"


@pytest.mark.full
def test_t14_nvvm_newer_than_nvcc(box):
    environment_with(
        box,
        "nvidia-cuda-nvcc==13.0.*",
        "nvidia-cuda-runtime==13.0.*",
        "nvidia-cuda-crt==13.0.*",
        "nvidia-nvvm==13.2.*",
    )
    error, version = follow_remedy(box)
    assert "nvidia-nvvm 13.2" in error
    assert version == "13.0"


@pytest.mark.full
def test_the_newest_wheels_with_a_part_missing(box):
    environment_with(box, "nvidia-cuda-nvcc==13.5.*")
    shutil.rmtree(resources.site_packages(box / "venv/bin/python") / "nvidia/cu13/include/crt")
    box.run("pip", "uninstall", "-y", "nvidia-cuda-crt")
    assert follow_remedy(box)[1] == "13.5"


@pytest.mark.full
def test_a3_an_old_gpu(box):
    setups.t7(box)
    assert follow_remedy(box, "--arch=7.0")[1] == "12.9"


@pytest.mark.full
def test_h1_only_a_newer_gcc(box):
    box.hide_toolkits(with_compiler=False)
    box.on_path(resources.conda("gcc-15", "gxx_linux-64=15", "gxx=15") / "bin")
    box.env["CUDA_HOME"] = resources.conda(
        "conda-12.4-bare", "cuda-version=12.4", "cuda-nvcc-impl", "cuda-cudart-dev"
    )
    error, version = follow_remedy(box)
    assert "accepts g++ 13 at most" in error
    assert version == "12.4"


@pytest.mark.full
def test_a_conda_toolkit_without_headers(box):
    setups.own_toolkit(box)
    box.env["CONDA_PREFIX"] = resources.create_conda(
        box / "env", "cuda-version=12.4", "cuda-nvcc-tools"
    )
    assert follow_remedy(box)[1] == "12.4"


@pytest.mark.full
def test_h5_an_old_libstdcxx(box):
    prefix = resources.create_conda(box / "env", "libstdcxx-ng=11")
    box.write(
        "op.cpp",
        """
        #include <condition_variable>
        void wait(std::condition_variable& c, std::unique_lock<std::mutex>& lock) { c.wait(lock); }
        extern "C" int value() { return 7; }
        """,
    )
    script = f"""
        import ctypes
        ctypes.CDLL("{prefix}/lib/libstdc++.so.6")
        print(cudaop.load("op", ["op.cpp"]).value())
        """
    error = box.python(script, status=FAILS).stderr
    fix = re.search(r"\((conda install .*?)\)", error).group(1)
    box.run(resources.conda_program(), *fix.split()[1:], "-qy", "-p", prefix)
    assert box.python(script).stdout == "7\n"
