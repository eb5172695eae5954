"""`cudaop run -- pip install`, on small packages that do what real ones do."""

import re
import shutil

import pytest
from support import resources
from support.box import FAILS, KERNEL

pytestmark = pytest.mark.standard

PIP = ["python", "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
SOURCES = {
    "inc/v.h": "#define V 7",
    "src/k.cu": KERNEL + "#include <v.h>\nint from_cuda() { return V; }",
    "src/op.cpp": """
        #include <cuda_runtime_api.h>
        #include <v.h>
        int from_cuda();
        extern "C" int value() { return V + from_cuda() + !cudaGetErrorName(cudaSuccess); }
        """,
}
LOAD = "import ctypes, importlib.util, torch; file = importlib.util.find_spec('op').origin; print(ctypes.CDLL(file).value(), file)"


def install(box, *arguments, options=(), **rest):
    return box.cudaop("run", *options, "--", *PIP, "--no-build-isolation", *arguments, **rest).text


def installed(box):
    value, file = box.run("python", "-c", LOAD).stdout.rstrip().split(" ", 1)
    return int(value), file


def test_a_package_with_its_own_list_and_builder(torch_box, package):
    box = torch_box
    cache = box.own_cache()
    first = package(
        "a package",
        SOURCES,
        before="import subprocess; assert 'release 13.2,' in subprocess.check_output([CUDA_HOME + '/bin/nvcc', '-V'], text=True)\n"
        "    class Own(BuildExtension): pass",
        nvcc="['-O3', '--threads', '4'] + [w for n in (70, 80, 90) for w in ('-gencode', f'arch=compute_{n},code=sm_{n}')]",
        builder="Own",
    )
    second = shutil.copytree(first, box / "deeper/and longer")
    text = install(box, first)
    assert text.count("dropped 7.0 from the build's own list") == 1
    assert "files compiled: 2, from the cache: 0" in text
    assert box.targets(installed(box)[1]) == ["80-real", "90-real"]

    shutil.rmtree(first)
    assert "files compiled: 0, from the cache: 2" in install(box, "--force-reinstall", second)
    value, file = installed(box)
    assert value == 14
    # A debugger joins these two.
    unit = box.run("readelf", "--debug-dump=info", "--dwarf-depth=1", file).stdout
    name, folder = (re.search(rf"DW_AT_{key} .*: (.*)", unit)[1] for key in ("name", "comp_dir"))
    assert (box / folder / name).resolve() == second / "src/op.cpp"

    box.write(second / "inc/v.h", "#define V 8")
    text = install(box, "--force-reinstall", second, options=["--arch=8.6"])
    assert "narrowed 8.0 9.0 to 8.0" in text
    shutil.rmtree(cache)
    value, file = installed(box)
    assert (value, box.targets(file)) == (16, ["80-real"])
    assert str(cache) not in box.run("readelf", "-d", file).stdout


@pytest.mark.full
def test_editable_with_a_device_link_and_no_list(torch_box, package):
    sources = {
        **SOURCES,
        "src/twice.cu": "__device__ int twice(int x) { return 2 * x; }",
        "src/use.cu": "__device__ int twice(int);\n__global__ void use(int* x) { *x = twice(*x); }",
    }
    more = "dlink=True, runtime_library_dirs=[CUDA_HOME + '/lib64']"
    folder = package("package", sources, nvcc="['-rdc=true']", more=more)
    install(torch_box, "-e", folder, TORCH_CUDA_ARCH_LIST="7.0;8.0")
    value, file = installed(torch_box)
    assert (value, torch_box.targets(file)) == (14, ["80-real"])
    [path] = torch_box.dynamic(file, "R(?:UN)?PATH")[-1:]
    assert path.endswith("nvidia/cu13/lib")
    assert "toolchains" not in torch_box.run("readelf", "-d", file).stdout


@pytest.mark.full
def test_without_ninja(torch_box, package):
    folder = package("package", SOURCES, builder="BuildExtension.with_options(use_ninja=False)")
    assert "files compiled" in install(torch_box, folder)
    value, file = installed(torch_box)
    assert value == 14
    assert torch_box.targets(file)[0] == "75-real"


def test_what_to_type_after_a_failure(torch_box, package):
    folder = package("package", {"k.cu": "#include <nvjpeg.h>"})
    text = install(torch_box, folder, options=["--arch=8.0"], status=1)
    assert "the toolkit lacks nvjpeg.h fix: cudaop fetch nvjpeg-for-13." in text
    torch_box.write(
        folder / "pyproject.toml",
        '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"',
    )
    torch_box.write(folder / "setup.py", "raise ImportError")
    assert (
        "fix: add --no-build-isolation"
        in torch_box.cudaop("run", "--", *PIP, folder, status=FAILS).text
    )


def test_activate_serves_torchs_own_loader(torch_box):
    torch_box.write("k.cu", KERNEL + 'extern "C" int value() { return 3; }')
    torch_box.python(
        """
        import ctypes, os
        from torch.utils.cpp_extension import load
        cudaop.activate(architectures="9.0")
        before = dict(os.environ)
        cudaop.activate(architectures="9.0")
        assert dict(os.environ) == before
        flags = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
        file = load("op", ["k.cu"], extra_cuda_cflags=flags, is_python_module=False, verbose=True)
        assert ctypes.CDLL(file).value() == 3
        """,
        "python",
        TORCH_EXTENSIONS_DIR=torch_box / "extensions",
    )
    assert torch_box.targets(next((torch_box / "extensions").rglob("op.so"))) == ["90-real"]


@pytest.mark.parametrize("library, said", [("libtorch_hip.so", "ROCm"), ("none", "the CPU alone")])
def test_stepping_aside(box, library, said):
    real = resources.site_packages(resources.torch_python()) / "torch"
    for name in ("version.py", "include", "lib/libc10.so"):
        box.link(f"site/torch/{name}", real / name)
    box.write(f"site/torch/lib/{library}")
    result = box.cudaop(
        "run", "--", "sh", "-c", 'echo "[$CUDAOP_VIEW$CXX]"', PYTHONPATH=box / "site"
    )
    assert result.stdout == "[]\n"
    assert f"is built for {said}" in result.text
