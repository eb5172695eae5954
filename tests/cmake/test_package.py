"""find_package(CudaOp), the ways in, and cudaop_enable_language()."""

import platform
import shutil

import pytest
from support import resources
from support.box import FAILS, KERNEL, PREFIX, ROOT, TOOL

VARIABLES = "CUDA_FOUND CUDA_ROOT CUDA_VERSION NVCC HOST_COMPILER MAX_COMPUTE_CAPABILITY ARCHITECTURES CUDART_LINK_FLAG VARIANT"
REPORT = f'foreach(name {VARIABLES})\nfile(WRITE ${{CMAKE_BINARY_DIR}}/${{name}} "${{CudaOp_${{name}}}}")\nendforeach()\n'


def test_variables_and_targets_follow_the_probe(box):
    box.project(
        REPORT + "add_executable(user user.cpp)\ntarget_link_libraries(user CudaOp::cudart)"
    )
    box.write(
        "project/user.cpp",
        "#include <cuda_runtime_api.h>\nint main() { return !cudaGetErrorName(cudaSuccess); }",
    )
    box.configure()
    answer = box.probe("--project-compiler=c++")
    cuda = answer["cuda"]
    expected = [
        "TRUE",
        cuda["root"],
        cuda["version"],
        cuda["nvcc"],
        answer["host_compiler"]["path"],
        cuda["max_compute_capability"],
        "80-real",
        ";".join(cuda["cudart_link_flags"]),
        f"cu{cuda['version']}-{platform.machine()}",
    ]
    assert [(box / "build" / name).read_text() for name in VARIABLES.split()] == expected
    box.make()
    box.run("build/user")


def test_probes_again_when_something_changes(machine):
    machine.project(REPORT, languages="NONE")
    old = machine.installed("12.4")
    machine.installed("12.8")
    machine.installed("13.0")

    def version():
        return (machine / "build/CUDA_VERSION").read_text()

    machine.configure(f"-DCUDAToolkit_ROOT={old}")
    assert version() == "12.4"
    machine.configure("-UCUDAToolkit_ROOT")
    assert version() == "13.0"
    shutil.rmtree(machine / "root/usr/local/cuda-13.0")
    machine.make()
    assert version() == "12.8"
    assert "does not exist" in machine.configure("-DCUDAToolkit_ROOT=/gone", status=FAILS).text


def test_no_toolkit_fails_only_the_op_that_needs_it(box):
    box.hide_toolkits()
    box.project(REPORT)
    box.configure()
    assert (box / "build/CUDA_FOUND").read_text() == "FALSE"
    box.project("add_cuda_op(op SOURCES op.cu)")
    box.write("project/op.cu")
    assert "add_cuda_op(op): no usable CUDA toolkit" in box.configure(status=FAILS).text


def test_the_project_is_left_alone(box):
    box.write(
        "project/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(test CXX)
        cmake_policy(GET CMP0077 policy)
        get_cmake_property(before VARIABLES)
        find_package(CudaOp REQUIRED)
        add_cuda_op(op SOURCES op.cu)
        get_cmake_property(after VARIABLES)
        list(REMOVE_ITEM after before ${before})
        list(FILTER after EXCLUDE REGEX "^(CudaOp_|CUDAOP_LANGUAGE_)|^_?CMAKE_.*CUDA")
        get_directory_property(options COMPILE_OPTIONS)
        message(STATUS "new: [${after}${options}]")
        """,
    )
    box.write("project/op.cu")
    assert "new: []" in box.configure().stdout


def run_plain_example(box, way_in="", *options, **env):
    project = box.example("plain")
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("find_package(", way_in + "\nfind_package("))
    box.env["PATH"] = box.env["PATH"].replace(f"{TOOL.parent}:", "")
    del box.env["CMAKE_PREFIX_PATH"]
    box.configure(*options, source=project, **env)
    box.make()
    for program in ("ahead_of_time", "at_run_time"):
        assert "100003 values right on the CPU" in box.run(f"build/{program}").text


def test_way_in_moved_prefix(box):
    moved = shutil.copytree(PREFIX, box / "moved prefix")
    run_plain_example(box, "", f"-DCMAKE_PREFIX_PATH={moved}")
    assert f"{moved}/bin/cudaop" in (box / "build/build.ninja").read_text()


@pytest.mark.full
def test_way_in_fetch_content(box):
    repository = box.checkout()
    box.env.update(resources.without_optimiser(box))
    run_plain_example(
        box,
        f"include(FetchContent)\nFetchContent_Declare(CudaOp GIT_REPOSITORY file://{repository} GIT_TAG main)\nFetchContent_MakeAvailable(CudaOp)",
    )
    assert "building the cudaop tool" not in box.configure(source="plain").text


@pytest.mark.parametrize("prebuilt", [True, pytest.param(False, marks=pytest.mark.full)])
def test_way_in_add_subdirectory(box, prebuilt):
    run_plain_example(
        box, f'add_subdirectory("{ROOT}" cudaop)', CUDAOP_EXECUTABLE=TOOL if prebuilt else ""
    )


@pytest.mark.standard
def test_enable_language(box):
    box.project(
        "cudaop_enable_language()\nadd_library(stock SHARED op.cu)\nadd_cuda_op(ours SOURCES op.cu)"
    )
    box.write("project/op.cu", KERNEL)
    del box.env["CUDAARCHS"]
    for _ in range(2):
        box.configure(TORCH_CUDA_ARCH_LIST="8.6")
    box.make()
    assert box.targets("build/libstock.so") == box.targets("build/libours.so") == ["86-real"]
