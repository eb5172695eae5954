"""The example and starter projects, built by pip in isolation."""

import zipfile

import pytest
from support import resources
from support.box import INPUT, ROOT

pytestmark = pytest.mark.standard


def build_wheel(box, project):
    box.run(
        resources.build_tools() / "pip",
        "wheel",
        "-q",
        "--no-deps",
        "--find-links",
        resources.cudaop_wheel(box).parent,
        project,
        "-w",
        "dist",
        CMAKE_PREFIX_PATH="",
    )
    [wheel] = (box / "dist").iterdir()
    with zipfile.ZipFile(wheel) as contents:
        contents.extractall(box / "site")
    return wheel


@pytest.mark.full
def test_scikit_build_core(box):
    assert "-py3-none-" in build_wheel(box, box.example("portable")).name
    assert (box / "site/portable_demo/libdemo.so.cudaop.json").exists()
    script = "import torch, portable_demo; print(portable_demo.rms_norm(torch.full((2,), 3.0), torch.ones(2))[0].round().tolist())"
    assert (
        box.run(resources.torch_python(), "-c", script, PYTHONPATH="site").stdout == "[1.0, 1.0]\n"
    )


def test_meson_python_and_auditwheel(box):
    wheel = build_wheel(box, box.example("meson"))
    exclusions = box.cudaop(
        "inspect", "site/plain_axpy/libaxpy.so", "--format=auditwheel"
    ).stdout.split()
    box.on_path(resources.build_tools())
    box.run("auditwheel", "repair", *exclusions, wheel, "-w", "repaired")
    with zipfile.ZipFile(next((box / "repaired").glob("*manylinux*"))) as contents:
        assert [name for name in contents.namelist() if name.endswith(".so") or ".so." in name] == [
            "plain_axpy/libaxpy.so",
            "plain_axpy/libaxpy.so.cudaop.json",
        ]
        contents.extractall(box / "repaired")
    assert box.json("packaged", "axpy", "repaired/plain_axpy")["variant"] == "."


@pytest.mark.full
@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_init(box, system):
    printed = box.cudaop("init", "my-op", f"--build-system={system}").stdout
    assert "already exists" in box.cudaop("init", "my-op", status=INPUT).text
    assert "already has a meaning" in box.cudaop("init", "class", status=INPUT).text
    box.on_path(resources.build_tools())
    box.on_path(resources.torch_python().parent)
    assert "my_op::scale is right" in box.run("sh", "-ec", printed.split("\n", 1)[1]).text
    build_wheel(box, box / "my-op")
    box.run(
        resources.torch_python(),
        "-c",
        "import torch, my_op; assert my_op.scale(torch.ones(1)) == 2",
        PYTHONPATH=f"site:{ROOT / 'src/python'}",
    )
