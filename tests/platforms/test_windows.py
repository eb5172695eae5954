"""The soft link, built with mingw and run under wine."""

import shutil

import pytest
from support import resources
from support.box import PREFIX, made_once

pytestmark = pytest.mark.standard
MINGW = "x86_64-w64-mingw32-g++-posix"


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture
def run(box, soft_link_source):
    resources.programs(MINGW, "wine")

    def build(folder):
        folder.mkdir()
        warnings = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
        sources = ["-I", PREFIX / "include", soft_link_source]
        box.run(MINGW, "-std=c++17", *warnings, *sources, "-static", "-o", folder / "main.exe")

    program = made_once(box.shared / "soft-link-windows", build) / "main.exe"
    box.env.update(WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=", LC_ALL="C.UTF-8")
    box.env["WINEPREFIX"] = made_once(
        resources.FOLDER / "wine", lambda folder: box.run("wine", "wineboot", WINEPREFIX=folder)
    )
    # One server for all of a test's runs, which ends by itself. Wine's services are started here,
    # where they hold no pipe open that a run would wait for.
    box.run("sh", "-c", "exec >/dev/null 2>&1; wineserver -p5; wine cmd /c exit")
    return lambda *arguments, **options: box.run("wine", program, *arguments, **options)


def dll(box, path, function="toy", result=7):
    source = box.write(
        "dll.c", f"__declspec(dllexport) int {function}(void) {{ return {result}; }}"
    )
    (box / path).parent.mkdir(parents=True, exist_ok=True)
    box.run(MINGW, "-x", "c", "-shared", "-static", source, "-o", path)


@pytest.mark.parametrize(
    "wheel, version, file",
    [
        ("nvidia-cuda-nvrtc-cu11", "11.8", "nvrtc64_112_0.dll"),
        pytest.param("nvidia-cuda-nvrtc-cu12", "12.9", "nvrtc64_120_0.dll", marks=pytest.mark.full),
        pytest.param("nvidia-cuda-nvrtc", "13.0", "nvrtc64_130_0.dll", marks=pytest.mark.full),
    ],
)
def test_nvidias_nvrtc_compiles_a_kernel(box, run, wheel, version, file):
    major, minor = map(int, version.split("."))
    number = 1000 * major + 10 * minor
    text = run("nvrtc", number, status=100).text
    assert f"cannot load nvrtc: {file}: " in text
    assert f"fix: install {file}, or add its folder to PATH" in text
    wheels = resources.foreign_wheels("win_amd64", f"{wheel}=={version}.*")
    box.link("my vënv/Lib/site-packages", wheels)
    ptx = run("nvrtc", number, VIRTUAL_ENV=on_windows(box / "my vënv")).text
    assert f"release {version}" in ptx
    assert ".visible .entry fill(" in ptx


def test_the_current_folder_is_never_searched(box, run):
    dll(box, "toy.dll")
    dll(box, "sub/toy.dll")
    assert "cannot load toy: toy.dll: " in run("toy", "toy.dll", status=100).text
    run("toy", "toy.dll", status=100, WINEPATH=".;sub")
    assert "not an absolute path" in run("toy", "toy.dll", "sub/toy.dll", status=100).text
    run("toy", "toy.dll", status=100, CUDA_PATH=".", VIRTUAL_ENV=".")
    run("toy", "toy.dll", on_windows(box / "sub"), status=7)
    run("toy", "toy.dll", status=7, WINEPATH=on_windows(box / "sub"))
    dll(box, "cuda/bin/x64/toy.dll", result=8)
    run(
        "toy",
        "toy.dll",
        status=8,
        WINEPATH=on_windows(box / "sub"),
        CUDA_PATH=on_windows(box / "cuda"),
    )


def test_what_is_missing_is_said_as_on_linux(box, run):
    dll(box, "bin/toy.dll")
    box.env["WINEPATH"] = on_windows(box / "bin")
    text = run("absent", "toy.dll", status=100).text
    assert "bin/toy.dll has no function absent fix: install a newer toy" in text
    box.write("bin/toy.dll", "not a library")
    assert "bin/toy.dll: Bad EXE format" in run("toy", "toy.dll", status=100).text
    assert "cannot load driver: nvcuda.dll: " in run("driver", status=100).text
    assert "warning: going on without nvml: nvml.dll: " in run("nvml").text
    assert run("cudart").stdout == "0"


def test_the_driver_and_nvml(box, run):
    dll(box, "app/nvcuda.dll", "cuInit", 3)
    dll(box, "app/nvml.dll", "nvmlInit", 4)
    dll(box, "app/cudart64_110.dll", "cudaRuntimeGetVersion", 35)
    program = shutil.copy(box.shared / "soft-link-windows/main.exe", box / "app")
    box.run("wine", program, "driver", status=3)
    box.run("wine", program, "nvml", status=4)
    assert box.run("wine", program, "cudart").stdout == "11000"
