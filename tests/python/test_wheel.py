"""What a release holds, in a new environment with no toolkit in sight."""

import re
from pathlib import Path

import pytest
from support import resources
from support.box import FAILS, KERNEL, ROOT, TOOL

USE = f"""assert cudaop.load("op", code={KERNEL + 'extern "C" int value() { return CUDART_VERSION; }'!r}).value() >= 13000"""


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
    assert "-py3-none-manylinux_2_28_" in wheel.name
    tool = install_and_use(box, f"{wheel}[nvcc]").with_name("cudaop")
    assert "from NVIDIA's wheels" in box.run(tool, "probe").text
    assert (Path(box.run(tool, "--cmake-dir").stdout.strip()) / "CudaOpConfig.cmake").exists()
    box.on_path(tool.parent)
    box.run(
        tool.with_name("python"), "-m", "compileall", "-q", resources.site_packages(tool) / "cudaop"
    )
    box.run(tool, "init", "fresh")
    box.python(
        "from cudaop._native import native_module; assert native_module()",
        tool.with_name("python"),
        PYTHONPATH="",
    )
    box.configure(source=box.example("plain"))
    box.make()
    assert "values right" in box.run("build/at_run_time").text


@pytest.mark.standard
def test_the_archive_needs_only_an_old_glibc(box):
    [archive] = resources.release(box).glob("*-linux-*.tar.gz")
    box.run("tar", "-xf", archive)
    [prefix] = box.folder.glob("cudaop-*")
    tool = prefix.rename(box / "any where") / "bin/cudaop"
    versions = re.findall(r"Name: (\S+)", box.run("readelf", "--version-info", tool).stdout)
    assert versions
    assert all(name.startswith("GLIBC_2.") and int(name.split(".")[1]) <= 28 for name in versions)
    for file in (tool, tool.parents[1] / "lib/cudaop/_native.abi3.so"):
        assert not box.dynamic(file, "RUNPATH") + box.dynamic(file, "RPATH")
    box.write("a.c", "#include <cudaop/op_table_2.h>\nint value(void) { return 4; }")
    assert box.call(box.run(tool, "build", "op", "a.c").stdout.strip()) == 4
    assert "names no release" in box.run(tool, "matrix", status=FAILS).text
    assert "complete" in box.run(tool, "completion", "bash").text


def test_a_build_without_its_dependencies_names_the_command(box):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("Boost", "CLI11")]
    text = box.configure(*hidden, source=ROOT, status=FAILS).text
    assert "without: Boost::filesystem, CLI11::CLI11 fix: apt install libboost" in text


@pytest.mark.full
def test_from_a_git_url(box):
    python = install_and_use(box, f"cudaop[nvcc] @ git+file://localhost{box.checkout()}")
    assert (
        "Requires: build, wheel Required-by" in box.run(python, "-m", "pip", "show", "cudaop").text
    )
