"""The wheel, in a new environment with no toolkit in sight."""

from pathlib import Path

import pytest
from support import resources
from support.box import KERNEL, TOOL

USE = f"""assert cudaop.load("op", code={KERNEL + 'extern "C" int value() { return CUDART_VERSION; }'!r}).value() == 13000"""


def install_and_use(box, requirement):
    python = resources.create_venv(box / "venv", requirement)
    box.hide_toolkits()
    box.env["PATH"] = box.env["PATH"].replace(f"{TOOL.parent}:", "")
    del box.env["CMAKE_PREFIX_PATH"]
    box.python(USE, python, PYTHONPATH="")
    return python


@pytest.mark.standard
def test_from_the_wheel(box):
    wheel = resources.cudaop_wheel(box)
    assert "-py3-none-" in wheel.name
    tool = install_and_use(box, f"{wheel}[nvcc]").with_name("cudaop")
    assert "from NVIDIA's wheels" in box.run(tool, "probe").text
    assert (Path(box.run(tool, "--cmake-dir").stdout.strip()) / "CudaOpConfig.cmake").exists()
    box.on_path(tool.parent)
    box.run(
        tool.with_name("python"), "-m", "compileall", "-q", resources.site_packages(tool) / "cudaop"
    )
    box.run(tool, "init", "fresh")
    box.configure(source=box.example("plain"))
    box.make()
    assert "values right" in box.run("build/at_run_time").text


@pytest.mark.full
def test_from_a_git_url(box):
    python = install_and_use(box, f"cudaop[nvcc] @ git+file://localhost{box.checkout()}")
    assert "Requires: Required-by" in box.run(python, "-m", "pip", "show", "cudaop").text
