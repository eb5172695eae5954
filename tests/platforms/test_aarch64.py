"""Cross builds with a real aarch64 g++ and NVIDIA's aarch64 runtime, run under qemu."""

import json
import shutil

import pytest
from support import resources
from support.box import COMPILE, KERNEL, ROOT, TOOLCHAIN, made_once

pytestmark = pytest.mark.standard
COMPILER = "aarch64-linux-gnu-g++"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
CROSS = [
    "-DCMAKE_SYSTEM_NAME=Linux",
    "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
    f"-DCMAKE_CXX_COMPILER={COMPILER}",
]
OP = KERNEL + 'extern "C" int value() { return cudaGetErrorName(cudaErrorInvalidValue)[0]; }'
MAIN = 'extern "C" int value();\nint main() { return value(); }'


@pytest.fixture
def target(box):
    """Orders a toolkit of wheels with a folder for Arm servers, and returns that folder."""
    resources.programs(COMPILER, QEMU[0])
    wheels = [
        f"nvidia-{name}==13.2.*" for name in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "cuda-cccl")
    ]

    def lay_out(folder):
        native = resources.site_packages(resources.nvcc_wheels("13.2"))
        shutil.copytree(native / "nvidia", folder / "nvidia")
        arm = resources.foreign_wheels("manylinux2014_aarch64", *wheels)
        shutil.copytree(arm / "nvidia/cu13", folder / "nvidia/cu13/targets/sbsa-linux")

    root = made_once(resources.FOLDER / "cross-13.2", lay_out) / "nvidia/cu13"
    box.env["CUDAOP_CUDA_ROOT"] = root
    box.write("project/op.cu", OP)
    box.write("project/main.cpp", MAIN)
    return root / "targets/sbsa-linux"


def check(box, target, library, program, cudart):
    assert "Machine: AArch64" in box.run("readelf", "-h", library).text
    answer = box.json("inspect", library)
    assert (answer["architectures"], answer["cudart"]) == (["80-real"], cudart)
    assert (str(target / "lib") in answer["rpath"]) >= (cudart == "shared")
    # The first letter of the name that cudart gives.
    box.run(*QEMU, program, status=ord("c"))


def test_cmake(box, target):
    box.project("""
        add_cuda_op(fixed SOURCES op.cu)
        add_cuda_op(loose SOURCES op.cu CUDART shared SEPARABLE)
        foreach(op fixed loose)
          add_executable(use_${op} main.cpp)
          target_link_libraries(use_${op} ${op})
        endforeach()
        """)
    box.configure(*CROSS)
    box.make()
    check(box, target, "build/libfixed.so", "build/use_fixed", "static")
    check(box, target, "build/libloose.so", "build/use_loose", "shared")


def test_meson(box, target):
    box.write(
        "project/meson.build",
        """
        project('test', 'cpp', 'cuda')
        assert(host_machine.cpu_family() == 'aarch64')
        static_library('part', 'main.cpp')
        op = shared_library('op', 'op.cu', dependencies: dependency('cudaop-cudart'))
        executable('use', 'main.cpp', link_with: op)
        """,
    )
    probe = box.cudaop("probe", "--format=meson", "--target=aarch64")
    assert probe.stderr == ""
    box.write("cuda.ini", probe.stdout)
    box.run(resources.build_tools() / "meson", "setup", "build", "project", "--cross-file=cuda.ini")
    box.run("ninja", "-C", "build")
    check(box, target, "build/libop.so", "build/use", "static")


def test_what_is_for_another_machine_is_named(box, target):
    assert "no folder for jetson" in box.cudaop("probe", "--target=jetson", status=TOOLCHAIN).text
    box.write("a.c", "int a;")
    box.run("gcc", "-shared", "a.c", "-o", "libnative.so")
    for link in (["libnative.so"], ["--link-option=-L.", "-lnative"]):
        text = box.cudaop("build", "op", "a.c", "--target=aarch64", *link, status=COMPILE).text
        assert "cause: a library or object is for another processor" in text


@pytest.mark.full
def test_cudaop_itself(box, target):
    boost = ".".join(
        box.run("dpkg-query", "-Wf=${Version}", "libboost-filesystem-dev").stdout.split(".")[:2]
    )
    root = resources.foreign_debian_packages(
        "arm64",
        *(f"lib{name}{boost}-dev" for name in ("boost", "boost-filesystem")),
        "libgtest-dev",
        "libgmock-dev",
        "libzstd-dev",
        "liblz4-dev",
    )
    box.configure(
        *CROSS,
        f"-DCMAKE_PREFIX_PATH={root}/usr",
        "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON",
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O0",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
        "-DCUDAOP_BUILD_TESTS=ON",
        source=ROOT,
    )
    box.make()
    box.run(*QEMU, "build/tests/unit_tests")
    answer = json.loads(
        box.run(*QEMU, "build/bin/cudaop", "probe", "--format=json", CXX=COMPILER).stdout
    )
    assert answer["host_compiler"]["path"].endswith(COMPILER)
    assert answer["cuda"]["root"] == str(target.parents[1])
