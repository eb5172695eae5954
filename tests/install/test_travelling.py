"""A cache that serves the same toolchain in other folders, and no other toolchain."""

import os
import re
import shutil
import sys
import time

import pytest
from support import resources

pytestmark = pytest.mark.standard

HOST = """
#include <c10/util/Exception.h>
#include <cuda_runtime_api.h>
#include <probe.h>
#include <vector>
extern "C" int value() { return std::vector<int>{PROBE}.at(0); }
extern "C" const char* header() { return where(); }
"""
DEVICE = """
#include <probe.h>
__global__ void fill(int* out) { *out = PROBE; }
extern "C" const char* header_for_nvcc() { return where(); }
"""
PROBE = """
#define PROBE 1
#warning from the probe
inline const char* where() { return __FILE__; }
"""


def copy_or_link(source, place):
    """Libraries are large, and count by what they hold whether or not they are copies."""
    if ".so" in os.path.basename(source) or source.endswith(".a"):
        return os.symlink(source, place)
    return shutil.copy(source, place)


class Machine:
    """torch's headers and nvcc, freshly installed below one folder, with a cache of its own."""

    def __init__(self, box, name):
        self.box, self.home = box, box / name
        box.run(sys.executable, "-m", "venv", "--without-pip", self.home / "env")
        self.python = self.home / "env/bin/python"
        site = resources.site_packages(self.python)
        torch = resources.site_packages(resources.torch_python(resources.NEWEST_TORCH)) / "torch"
        nvidia = resources.site_packages(resources.nvcc_wheels(resources.ITS_CUDA)) / "nvidia"
        shutil.copytree(nvidia, site / "nvidia", copy_function=copy_or_link)
        for part in ("lib", "include/c10", "include/torch/headeronly"):
            shutil.copytree(torch / part, site / "torch" / part, copy_function=copy_or_link)
        for part in ("__init__.py", "version.py"):
            shutil.copy(torch / part, site / "torch")
        self.toolkit, self.headers = site / "nvidia/cu13", site / "torch/include"
        box.write(self.headers / "probe.h", PROBE)
        self.package = box.write(self.home / "package/setup.py").parent
        box.write(self.package / "host.cpp", HOST)
        box.write(self.package / "device.cu", DEVICE)

    def cudaop(self, command, *arguments, **variables):
        variables = {"CUDAOP_CACHE_DIR": self.home / "cache", **variables}
        arguments = [command, "--python", self.python, *arguments]
        return self.box.cudaop(*arguments, cwd=self.package, **variables)

    def take_cache_of(self, other):
        shutil.copytree(other.home / "cache", self.home / "cache", symlinks=True)

    def compile(self, *options, within=(), **variables):
        """As torch's builder does. Returns the number of files that were compiled."""
        script = """
            flags=(-std=c++20 "$@" -I"$CUDA_HOME/include")
            "$CXX" -g -fPIC "${flags[@]}" -MMD -MF host.d -c "$PWD/host.cpp" -o host.o
            nvcc -Xcompiler -fPIC "${flags[@]}" -c "$PWD/device.cu" -o device.o
            nvcc -shared host.o device.o -o op.so
            """
        command = ["--", *within, "bash", "-ec", script, "-", f"-I{self.headers}", *options]
        self.output = self.cudaop("run", *command, **variables).text
        return int(re.search(r"files compiled: (\d+)", self.output)[1])

    def call(self, function="value", result="c_int"):
        return self.box.call(self.package / "op.so", function, result)


@pytest.fixture
def machines(box):
    box.hide_toolkits()
    (box / "bin/gcc").symlink_to("/usr/bin/gcc")
    return Machine(box, "first"), Machine(box, "the/second-machine")


def append(file, text):
    with open(file, "a") as stream:
        stream.write(text)


def test_a_build_under_cudaop_run(box, machines):
    first, second = machines
    assert first.compile() == 2
    second.take_cache_of(first)
    assert second.compile() == 0
    assert second.call() == 1
    assert f"{second.headers}/probe.h:2:2: warning" in second.output
    assert f"{second.headers}/probe.h" in (second.package / "host.d").read_text()
    assert str(first.home) not in second.output
    for name in ("host.o", "device.o", "host.d", "op.so"):
        assert bytes(first.home) not in (second.package / name).read_bytes()
    lines = box.run("readelf", "--debug-dump=rawline", second.package / "host.o").stdout
    folders = re.findall(r"\): (/.*)", lines)
    assert str(second.headers) in map(os.path.normpath, folders)
    assert all(map(os.path.exists, folders))

    # A build may name torch through a link.
    headers, second.headers = (
        second.headers,
        box.link("link", second.headers.parents[1]) / "torch/include",
    )
    assert second.compile() == 0
    assert f"{second.headers}/probe.h" in (second.package / "host.d").read_text()
    second.headers = headers

    # What was hashed once is not read again.
    time.sleep(3)
    assert second.compile() == 0
    strace = ["strace", "-f", "-e", "trace=openat", "-o", box / "opened"]
    assert second.compile(within=strace) == 0
    assert "Exception.h" not in (box / "opened").read_text()

    box.write(second.headers / "probe.h", PROBE.replace("PROBE 1", "PROBE 2"))
    assert (second.compile(), second.call()) == (2, 2)
    append(second.toolkit / "bin/ptxas", "\0")
    assert second.compile() == 1


def test_a_path_that_stands_in_the_object_ties_it(machines):
    first, second = machines
    for machine in machines:
        append(machine.package / "host.cpp", 'extern "C" const char* said() { return SAID; }')
    first.compile(f'-DSAID="{first.headers}"')
    layers = {"CUDAOP_CACHE_LAYERS": first.home / "cache"}
    assert second.compile(f'-DSAID="{second.headers}"', **layers) == 2
    assert second.call("said", "c_char_p") == str(second.headers)

    # This header stays where it is, whichever torch is in use.
    for machine in machines:
        (machine.package / "host.cpp").write_text(
            f'#include "{first.headers}/probe.h"\nextern "C" int value() {{ return PROBE; }}'
        )
    first.compile()
    (first.headers / "probe.h").write_text(PROBE.replace("PROBE 1", "PROBE 3"))
    second.compile(**layers)
    assert second.call() == 3


def test_an_op_is_only_linked_again(machines):
    first, second = machines
    build = ["build", "op", "--framework=torch", "--verbose", "host.cpp", "device.cu"]
    first.cudaop(*build)
    result = second.cudaop(*build, CUDAOP_CACHE_LAYERS=first.home / "cache")
    assert "host.cpp is in the cache" in result.text
    assert "device.cu is in the cache" in result.text
    with open(result.stdout[:-1], "rb") as library:
        assert bytes(first.home) not in library.read()


@pytest.mark.full
def test_downloaded_compilers_count_by_their_contents(machines):
    first, second = machines
    for machine in machines:
        machine.box.cudaop(
            "fetch",
            "--python",
            sys.executable,
            "g++",
            "cuda-13.2",
            CUDAOP_CACHE_DIR=machine.home / "cache",
        )
        shutil.rmtree(machine.toolkit / "bin")
        (machine.box / "bin/g++").unlink(missing_ok=True)
        (machine.box / "bin/c++").unlink(missing_ok=True)
    assert first.compile() == 2
    assert second.compile(CUDAOP_CACHE_LAYERS=first.home / "cache") == 0
