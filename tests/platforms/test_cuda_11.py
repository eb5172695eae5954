"""Debian 12's CUDA 11.8, which is spread over /usr, in a system of its own."""

import os

import pytest
from support import resources
from support.box import PREFIX, ROOT, made_once

pytestmark = pytest.mark.full
PACKAGES = "nvidia-cuda-toolkit g++ cmake ninja-build meson pkg-config"


@pytest.fixture
def debian(box):
    """Runs a shell script there, in the test's folder."""
    resources.programs("debootstrap", "unshare")
    if os.geteuid() != 0:
        pytest.skip("needs root")

    def run(root, script):
        enter = 'mount -t proc proc "$0/proc" && for d in /dev "$1" "$2"; do mkdir -p "$0$d" && mount --rbind "$d" "$0$d"; done && exec chroot "$0" env -i -C "$1" HOME="$1" PATH="$2/bin:/usr/sbin:/usr/bin" sh -ec "$3"'
        return box.run("unshare", "-m", "sh", "-c", enter, root, box.folder, PREFIX, script)

    def install(root):
        components = "--components=main,contrib,non-free,non-free-firmware"
        box.run("debootstrap", "--variant=minbase", components, "bookworm", root)
        run(
            root,
            f"DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {PACKAGES}",
        )

    root = made_once(resources.FOLDER / "debian-12-cuda", install)
    return lambda script: run(root, script)


def test_every_way_builds_portable_ops(box, debian):
    box.project("add_cuda_op(demo SOURCES rms_norm.cu ARCHITECTURES 9.0 SEPARABLE)")
    box.write("project/rms_norm.cu", (ROOT / "examples/portable/rms_norm.cu").read_text())
    box.write(
        "project/meson.build",
        "project('test', 'cpp', 'cuda')\n"
        "shared_module('demo', 'rms_norm.cu', dependencies: dependency('cudaop-cudart'))",
    )
    box.example("kernels")
    text = debian("""
        cudaop doctor
        cudaop build demo project/rms_norm.cu --arch 9.0 -o tool/libdemo.so
        cmake -S project -B cmake -G Ninja && ninja -C cmake
        cudaop probe --format meson --arch 9.0 > cuda.ini
        meson setup meson project --native-file cuda.ini && ninja -C meson
        mkdir run && cudaop run --arch 9.0 -- nvcc -std=c++17 -arch=sm_90 -shared -Xcompiler -fPIC -I "$(cudaop --cmake-dir)/../../../include" project/rms_norm.cu -o run/libdemo.so
        cudaop build demo kernels/rms_norm.cu --compiler nvrtc --arch 9.0
        """).text
    assert "CUDA 11.8 at /usr" in text
    assert "using g++ 11" in text
    for way in ("tool", "cmake", "meson", "run"):
        assert "90-real" in box.targets(f"{way}/libdemo.so")
        box.python(f"assert cudaop.ops('{box / way}/libdemo.so').rms_norm")
