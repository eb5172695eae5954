"""`cudaop matrix`, with no toolkit but those that it fetches."""

import re
import signal
import sys
import zipfile

import pytest
from support import resources
from support.box import COMPILE, INPUT, KERNEL, ROOT, TOOL
from support.packages import nvcc_package

TORCH_PROJECT = """
    [build-system]
    requires = ["scikit-build-core", "cudaop", "torch"]
    build-backend = "scikit_build_core.build"
    [project]
    name = "demo"
    version = "1"
    [tool.scikit-build]
    wheel.py-api = "py3"
    [tool.cudaop.matrix]
    torch = ["2.9", "2.11"]
    cuda = ["12.8", "13.0"]
    architectures = "8.0"
    """


@pytest.mark.parametrize(
    "table, message",
    [
        ("[tool.other]", "names no release of torch or CUDA"),
        ("[tool.cudaop.matrix", "cannot read"),
        ("[tool.cudaop.matrix]\ntorch = '2.11'\npython = '3'", "python in the matrix cannot be"),
        (
            "\ufeff[tool.cudaop.matrix]\r\ncuda = ['13.0']\r\ntorch = [2.10]",
            "cannot be 2.1 fix: write each version in quotes",
        ),
        ("[tool.cudaop.matrix]\ncudas = []", "no key 'cudas'"),
        (
            "[tool.cudaop.matrix]\ncuda = '13.0'\nexclude = [{torch = '2.8'}]",
            "no part of the matrix",
        ),
        ("build-system.requires = ['Torch>=2']\n[tool.cudaop.matrix]\ncuda = '13.0'", "names none"),
    ],
)
def test_bad_tables(box, table, message):
    box.write("pyproject.toml", table)
    assert message in box.cudaop("matrix", "--python", sys.executable, status=INPUT).text


def matrix_command(box):
    box.hide_toolkits()
    box.cache_for_matrix()
    return TOOL, "matrix", "demo", "--python", sys.executable


def unpack(box):
    [wheel] = (box / "dist").iterdir()
    assert re.search(r"-(py3-none|cp3\d+-abi3)-manylinux_2_28_x86_64\.whl$", wheel.name)
    with zipfile.ZipFile(wheel) as contents:
        contents.extractall(box / "site")
    return sorted(file.parent.name for file in box.folder.glob("site/demo/*/*.so"))


def starter(box, table, *options):
    box.cudaop("init", "demo", *options)
    file = box / "demo/pyproject.toml"
    file.write_text(file.read_text().split("\ncuda = ")[0] + "\n" + table)


@pytest.mark.full
@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_a_portable_op_is_built_once_for_each_cuda_major(box, system):
    starter(
        box,
        'torch = ["2.9", "2.11"]\ncuda = ["12.4", "13.0", "13.2"]\narchitectures = "8.0"\n',
        f"--build-system={system}",
    )
    python = resources.torch_python()
    text = box.run(*matrix_command(box)).text
    assert "CUDA 13.2: served by an earlier build" in text
    assert "downloading torch" not in text
    assert unpack(box) == ["cu12.4-x86_64", "cu13.0-x86_64"]
    script = "import torch, demo; assert demo.scale(torch.ones(1)) == 2"
    box.run(python, "-c", script, PYTHONPATH=f"site:{ROOT / 'src/python'}")


@pytest.mark.full
def test_failures_are_listed_and_an_interruption_loses_nothing(box):
    starter(box, 'cuda = ["12.4", "13.0"]\narchitectures = "8.0"\n')
    source = box / "demo/demo.cu"
    source.write_text(
        source.read_text() + "#if __CUDACC_VER_MAJOR__ == 12\n#error too old\n#endif\n"
    )
    command = matrix_command(box)
    with box.start(*command) as process:
        next(line for line in process.stderr if "building" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    text = box.run(*command, status=COMPILE).text
    assert "CUDA 13.0: cu13.0-x86_64/libdemo.so" in text
    assert "1 of 2 builds failed, so there is no wheel CUDA 12.4:" in text
    assert "too old" in text
    assert not (box / "dist").exists()


@pytest.mark.full
def test_each_torch_loads_its_own_variant(box):
    box.example("torch").rename(box / "demo")
    with open(box / "demo/CMakeLists.txt", "a") as file:
        file.write("cudaop_install(TARGETS axpy DESTINATION demo)\n")
    box.write("demo/pyproject.toml", TORCH_PROJECT)
    box.write(
        "demo/src/demo/__init__.py",
        'import cudaop\nops = cudaop.load_packaged("axpy", __path__[0])',
    )
    pythons = [resources.torch_python(version) for version in ("2.9", "2.11")]
    box.run(*matrix_command(box))
    assert unpack(box) == ["torch2.11-cu13.0-x86_64", "torch2.9-cu12.8-x86_64"]
    metadata = next(box.folder.glob("site/*/METADATA")).read_text()
    assert "Requires-Dist: torch>=2.9,<2.12,!=2.10.*" in metadata
    script = "import demo, torch; assert demo.ops.axpy(2, torch.ones(1), torch.ones(1)) == 3"
    for python in pythons:
        box.run(python, "-c", script, PYTHONPATH=f"site:{ROOT / 'src/python'}")


@pytest.mark.full
def test_any_package_for_two_pythons(box):
    nvcc_package(box, "demo", KERNEL)
    here = "{}.{}".format(*sys.version_info)
    other = "3.13" if here != "3.13" else "3.12"
    options = ["--cuda=12.8", f"--python={here},{other}", "--arch=8.0", "-o", "house"]
    text = box.run(*matrix_command(box), *options).text
    assert text.count("imported demo in a clean environment") == 2
    tags = sorted(wheel.name.split("-", 3)[3] for wheel in box.folder.glob("house/cu12.8*/*/*.whl"))
    pythons = sorted(version.replace(".", "") for version in (here, other))
    assert tags == [f"cp{python}-manylinux_2_28_x86_64.whl" for python in pythons]


@pytest.mark.full
def test_a_setup_py_for_two_torch_releases(box):
    box.example("setuptools").rename(box / "demo")
    box.run(*matrix_command(box), "--torch=2.9,2.11", "--arch=9.0", "-o", "house")
    script = "import torch, square; assert square.square(torch.tensor([3.0])) == 9"
    for version in ("2.9", "2.11"):
        python = resources.torch_python(version)
        [index] = box.folder.glob(f"house/torch{version}-*")
        pip = [python, "-m", "pip", "install", "--no-deps", "--target", version]
        box.run(*pip, "--index-url", index.as_uri(), "square")
        box.run(python, "-c", script, PYTHONPATH=version)
