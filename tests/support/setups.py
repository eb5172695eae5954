"""Twelve real set-ups. Each arranges a box and says what the right outcome is."""

import dataclasses
import json
import shutil
import sys
from pathlib import Path

from support import resources
from support.box import KERNEL

SOURCE = (
    KERNEL
    + """
#define S(x) #x
#define T(x) S(x)
extern "C" const char* compiler() { return T(__CUDACC_VER_MAJOR__) "." T(__CUDACC_VER_MINOR__); }
extern "C" int headers() { return CUDART_VERSION; }
extern "C" int runtime() { int version = 0; cudaRuntimeGetVersion(&version); return version; }
"""
)


@dataclasses.dataclass
class Outcome:
    toolkit: Path
    version: str
    architectures: str = "80-real"
    targets: tuple = ("80-real",)
    said: str = ""
    folder: str = "project"


def own_toolkit(box):
    """The toolkit that this machine offers unasked, after which all toolkits are hidden."""
    cuda = box.probe()["cuda"]
    box.hide_toolkits()
    del box.env["CUDAARCHS"]
    return Path(cuda["root"]), cuda["version"]


def conda_12(box):
    """A toolkit of another version, with this machine's nvcc first on PATH."""
    box.on_path(own_toolkit(box)[0] / "bin")
    return resources.conda_toolkit("12.4")


def t1(box):
    """one toolkit in the usual place"""
    root, version = own_toolkit(box)
    box.link("root/usr/local/cuda", root)
    return Outcome(root, version)


def t2(box):
    """`CUDA_HOME` is a conda prefix; another nvcc is on `PATH`"""
    box.env["CUDA_HOME"] = conda = conda_12(box)
    return Outcome(conda, "12.4")


def t3(box):
    """an activated conda environment beside a system toolkit"""
    conda = conda_12(box)
    script = 'for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$hook" >/dev/null; done; "$0" -c "import json, os; print(json.dumps(dict(os.environ)))"'
    box.on_path(conda / "bin")
    box.env = json.loads(box.run("bash", "-c", script, sys.executable, CONDA_PREFIX=conda).stdout)
    assert "-ccbin" in box.env["NVCC_PREPEND_FLAGS"]
    return Outcome(conda, "12.4")


def t4(box):
    """`CUDA_HOME` names a deleted folder"""
    root, version = own_toolkit(box)
    box.on_path(root / "bin")
    box.env["CUDA_HOME"] = "/deleted/cuda"
    return Outcome(root, version, said="/deleted/cuda (from CUDA_HOME): does not exist")


def t5(box):
    """only a wrapper script for nvcc on `PATH`"""
    root, version = own_toolkit(box)
    box.write("bin/nvcc", f'#!/bin/sh\nexec "{root}/bin/nvcc" "$@"\n')
    return Outcome(root, version)


def t6(box):
    """only a symbolic link to nvcc on `PATH`"""
    root, version = own_toolkit(box)
    box.link("bin/nvcc", root / "bin/nvcc")
    return Outcome(root, version)


def t7(box):
    """only NVIDIA's CUDA 13 wheels"""
    own_toolkit(box)
    python = resources.nvcc_wheels("13.2")
    box.on_path(python.parent)
    return Outcome(resources.site_packages(python) / "nvidia/cu13", "13.2")


def t8(box):
    """spaces and non-ASCII letters in every path"""
    own_toolkit(box)
    wheels = resources.site_packages(resources.nvcc_wheels("13.2")) / "nvidia/cu13"
    root = Path(shutil.copytree(wheels, box / "tööl kit"))
    box.link(root / "lib64", "lib")
    box.link(root / "lib/libcudart.so", "libcudart.so.13")
    box.on_path(root / "bin")
    return Outcome(root, "13.2", folder="prö ject")


def h1(box):
    """the default g++ is too new; an older one is installed"""
    own_toolkit(box)
    newest = resources.conda("gcc-15", "gxx_linux-64=15", "gxx=15")
    box.on_path(newest / "bin")
    conda = resources.conda_toolkit("12.4")
    box.write("bin/nvcc", f'#!/bin/sh\nexec "{conda}/bin/nvcc" "$@"\n')
    return Outcome(conda, "12.4", said="but nvcc 12.4 accepts g++ 13 at most")


def a1(box):
    """12.0 is asked of nvcc 12.4"""
    outcome = t3(box)
    return Outcome(outcome.toolkit, "12.4", "120", ("90-real", "90-virtual"), "above the ceiling")


def a3(box):
    """7.0 is asked for; nvcc 13 is on `PATH`, 12.4 in the usual place"""
    conda = conda_12(box)
    box.link("root/usr/local/cuda-12.4", conda)
    return Outcome(conda, "12.4", "70-real", ("70-real",), "below the floor")


def a4(box):
    """`native` is asked for, with no GPU"""
    outcome = t3(box)
    return Outcome(
        outcome.toolkit,
        "12.4",
        "native",
        ("70-real", "80-real", "90-real", "90-virtual"),
        "portable list",
    )


TWELVE = [t1, t2, t3, t4, t5, t6, t7, t8, h1, a1, a3, a4]


def check_library(box, library, outcome):
    major, minor = map(int, outcome.version.split("."))
    assert box.call(library, "compiler", "c_char_p") == outcome.version
    assert box.call(library, "headers") == 1000 * major + 10 * minor
    assert box.call(library, "runtime") in (0, 1000 * major + 10 * minor)  # 0 without a driver.
    assert tuple(box.targets(library)) == outcome.targets


def build_with_cmake(box, outcome, body="add_cuda_op(op SOURCES op.cu)"):
    """Returns what was printed, and the library."""
    box.project(body, outcome.folder)
    box.write(f"{outcome.folder}/op.cu", SOURCE)
    build = f"{outcome.folder}/build"
    said = box.configure(
        f"-DCMAKE_CUDA_ARCHITECTURES={outcome.architectures}", source=outcome.folder, build=build
    ).text
    return said + box.make(build=build).text, box / build / "libop.so"
