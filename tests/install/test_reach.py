"""What builds with the stock tools builds under `cudaop run`, with the same meaning."""

import shutil
from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, FAILS, KERNEL

RUN = ["run", "--framework=none"]
BUILD = ["sh", "-c", "cmake -Wno-dev -B build -G Ninja && cmake --build build"]


def project(box, languages, body):
    box.write("k.cu", KERNEL)
    head = f"cmake_minimum_required(VERSION 3.25)\nproject(test {languages})\n"
    box.write("CMakeLists.txt", head + body)


def test_the_view_has_the_toolkits_other_files(box):
    real = Path(box.probe()["cuda"]["nvcc"]).resolve().parents[1]
    for part in [*real.glob("bin/*"), *real.glob("[ilnt]*")]:
        box.link(Path("kit") / part.relative_to(real), part)
    (box / "kit/bin/nvcc").unlink()
    shutil.copy(real / "bin/nvcc", box / "kit/bin")
    names = ["version.json", "extras/CUPTI/include/cupti.h", "bin/cuda-gdb-own"]
    for name in names:
        box.write(f"kit/{name}", name)
    script = f'cd "$CUDA_HOME" && cat {" ".join(names)}'
    assert box.cudaop(*RUN, "--cuda-root=kit", "--", "sh", "-c", script).stdout == "".join(names)


def test_cmakes_old_find_module(box):
    old, new = (f"-gencode arch=compute_{n},code=sm_{n}" for n in (30, 80))
    body = f"find_package(CUDA REQUIRED)\ncuda_add_library(op SHARED k.cu OPTIONS {old} {new})"
    project(box, "CXX", body)
    box.cudaop(*RUN, "--", *BUILD)
    assert box.targets("build/libop.so") == ["80-real"]


def test_cmakes_native_with_no_gpu(box):
    body = "add_library(op SHARED k.cu)\nset_property(TARGET op PROPERTY CUDA_ARCHITECTURES native)"
    project(box, "CUDA", body)
    box.cudaop(*RUN, "--arch=86-real", "--", *BUILD)
    assert box.targets("build/libop.so") == ["86-real"]


def test_an_op_counts_as_cuda(box):
    project(box, "CXX", "find_package(CudaOp REQUIRED)\nadd_cuda_op(op SOURCES k.cu)")
    assert "warning" not in box.cudaop(*RUN, "--", *BUILD).text


def test_a_prefix_map_of_a_folder_above_the_package(box):
    folder = box.write("repository/python/setup.py").parent
    box.write(folder / "a.c", "const char* value(void) { return __FILE__; }")
    command = ["gcc", "-g", f"-ffile-prefix-map={folder.parent}=/src", "-c", folder / "a.c"]
    box.run(*command, cwd=folder)
    stock = (folder / "a.o").read_bytes()
    box.cudaop(*RUN, "--", *command, cwd=folder)
    assert (folder / "a.o").read_bytes() == stock


def test_every_front_gives_the_same_fix(box):
    box.write("k.cu", "#include <curand_absent.h>")
    results = [
        box.cudaop(*RUN, "--", "nvcc", "-c", "k.cu", status=FAILS),
        box.cudaop("build", "op", "k.cu", status=COMPILE),
    ]
    [fix] = {result.stderr.rpartition("fix:")[2].splitlines()[0] for result in results}
    assert "curand" in fix


@pytest.mark.standard
def test_torch_accepts_the_architectures_that_it_is_handed(torch_box):
    lists = [
        torch_box.json("env", f"--arch={arch}")["variables"]["TORCH_CUDA_ARCH_LIST"]
        for arch in ("all", "all-major", "12.0f", "9.0a 8.0+PTX")
    ]
    script = """if True:
        import os, sys
        from torch.utils.cpp_extension import _get_cuda_arch_flags
        for os.environ["TORCH_CUDA_ARCH_LIST"] in sys.argv[1:]:
            print(len(_get_cuda_arch_flags()))
        """
    counts = torch_box.run("python", "-c", script, *lists).stdout.split()
    assert [int(count) > 0 for count in counts] == [True] * len(lists)


@pytest.mark.full
def test_a_warning_option_that_nvcc_has_taken_over(box):
    nvcc = resources.site_packages(resources.nvcc_wheels("13.5")) / "nvidia/cu13/bin/nvcc"
    box.write("k.cu", "__global__ void k(int* x, long long y) { *x = y; }")
    options = ["-Wconversion", "-Werror=conversion"]
    box.run(nvcc, "-c", "k.cu", *options, status=FAILS)
    given = [f"--cuda-option={option}" for option in options]
    assert "k.cu" in box.cudaop("build", "op", "k.cu", "--nvcc", nvcc, *given, status=COMPILE).text
