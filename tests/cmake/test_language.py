"""How ops get CMake's CUDA language, and live beside the project's other packages and targets."""

import re

import pytest
from support import resources, setups
from support.box import FAILS, INPUT, KERNEL

DETECTING_WITHIN = "The CUDA compiler identification is"


def test_from_a_function_in_a_subfolder(box, generator):
    box.project(
        """
        function(make_op name)
          add_cuda_op(${name} SOURCES ${ARGN} SEPARABLE)
        endfunction()
        add_library(twice STATIC twice.cu)
        set_target_properties(twice PROPERTIES CUDA_SEPARABLE_COMPILATION ON POSITION_INDEPENDENT_CODE ON)
        add_subdirectory(sub)
        target_compile_features(op PRIVATE cuda_std_17)
        target_sources(op PRIVATE late.cu)
        add_executable(user user.cpp)
        target_link_libraries(user op)
        """
    )
    box.write(
        "project/sub/CMakeLists.txt",
        "make_op(op op.cu)\ntarget_link_libraries(op PRIVATE twice)\nset_property(TARGET op PROPERTY CUDA_ARCHITECTURES 86-real)",
    )
    box.write("project/twice.cu", "__device__ int twice(int x) { return 2 * x; }")
    box.write(
        "project/sub/op.cu",
        "__device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }",
    )
    box.write("project/late.cu", "int late() { return 5; }")
    box.write("project/user.cpp", "int late();\nint main() { return late(); }")
    box.configure(generator=generator)
    box.make()
    box.run(next((box / "build").rglob("user")), status=5)
    assert box.targets(next((box / "build").rglob("libop.so"))) == ["86-real"]


def test_other_targets_with_cuda_sources(box):
    box.project(
        """
        set(CMAKE_CUDA_HOST_COMPILER "")  # As check_language() leaves it.
        string(APPEND CMAKE_CUDA_FLAGS_RELEASE " -lineinfo")
        add_library(common STATIC k.cu)
        add_library(my::common ALIAS common)
        add_subdirectory(ops)
        add_library(unrelated SHARED k.cu)
        if(SIBLING)
          add_subdirectory(sibling)
        endif()
        """
    )
    box.write("project/k.cu")
    box.write("project/sibling/CMakeLists.txt", "add_library(tool STATIC ../k.cu)")
    box.write(
        "project/ops/CMakeLists.txt",
        """
        add_cuda_op(hopper SOURCES ../k.cu ARCHITECTURES 9.0a LINK_LIBRARIES my::common)
        add_cuda_op(ada SOURCES ../k.cu ARCHITECTURES 8.9 LINK_LIBRARIES my::common)
        """,
    )

    def commands():
        box.configure("-DCMAKE_BUILD_TYPE=Release")
        return [
            box.run("ninja", "-C", "build", "-t", "commands", f"CMakeFiles/{name}.dir/k.cu.o").text
            for name in ("common", "unrelated")
        ]

    first = commands()
    assert first == commands()
    assert [re.findall(r"sm_(\w+)", line) for line in first] == [["90a", "89"], ["80"]]
    assert all("-O3 -DNDEBUG -lineinfo" in line and "-ccbin=/" in line for line in first)
    text = box.configure("-DSIBLING=ON", build="other", status=FAILS).text
    assert "tool would lack CMake's own CMAKE_CUDA_FLAGS_RELEASE" in text


def test_detection_is_remembered_until_something_changes(box):
    box.own_cache()
    box.project("add_cuda_op(op SOURCES op.cu)")
    box.write("project/op.cu")

    def remembered():
        return sum(
            "CMAKE_CUDA_COMPILER_ID" in file.read_text()
            for file in box.folder.glob("cache/v1/facts/*")
        )

    def detected(build, *options, **env):
        before = remembered()
        assert DETECTING_WITHIN not in box.configure(*options, build=build, **env).text
        assert next((box / build).rglob("CMakeCUDACompiler.cmake"))
        return remembered() > before

    assert detected("first")
    assert not detected("first")
    assert not detected("second", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CUDA_STANDARD=20")
    assert detected("third", CUDAFLAGS="-std=c++14")
    file = next((box / "third").rglob("CMakeCUDACompiler.cmake"))
    assert 'STANDARD_COMPUTED_DEFAULT "14"' in file.read_text()


def test_with_a_toolchain_file_cmake_detects_by_itself(box):
    box.project(
        """
        add_cuda_op(op SOURCES op.cu)
        include(CheckSourceCompiles)
        check_source_compiles(CUDA "int main() {}" works)
        """
    )
    box.write("project/op.cu", KERNEL)
    file = box.write("toolchain.cmake", "set(CMAKE_CUDA_FLAGS_INIT -DFROM_THE_FILE)")
    text = box.configure(f"--toolchain={file}").text
    assert DETECTING_WITHIN in text
    assert "works - Success" in text
    assert "-DFROM_THE_FILE" in box.make("--verbose").text
    assert box.targets("build/libop.so") == ["80-real"]


def test_the_projects_launchers_run(box):
    launcher = box.write("launch", '#!/bin/sh\necho "$1" >> "$0.log"\nshift\nexec "$@"')
    box.project(
        f"""
        set(CMAKE_CUDA_COMPILER_LAUNCHER {launcher} cuda)
        set(CMAKE_CXX_LINKER_LAUNCHER {launcher} linker)
        set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK "{launcher} rule")
        add_cuda_op(op SOURCES op.cu host.cpp)
        set_property(TARGET op PROPERTY CXX_COMPILER_LAUNCHER {launcher} cxx)
        """
    )
    box.write("project/op.cu")
    box.write("project/host.cpp")
    box.configure()
    box.make(CUDAOP_NO_CACHE=1)
    assert sorted((box / "launch.log").read_text().split()) == ["cuda", "cxx", "linker", "rule"]


@pytest.mark.standard
def test_two_toolkits_in_one_project_and_a_change_of_mind(box):
    own = box.probe()["cuda"]
    conda = resources.conda_toolkit("12.4")
    box.project(
        f"""
        add_cuda_op(first SOURCES op.cu SEPARABLE)
        set(CUDAOP_CUDA_ROOT {conda})
        add_cuda_op(second SOURCES op.cu SEPARABLE)
        """
    )
    box.write("project/op.cu", setups.SOURCE)

    def versions():
        box.make()
        libraries = [box / f"build/lib{name}.so" for name in ("first", "second")]
        for one in libraries:
            assert box.call(one, "headers") == box.call(one, "runtime")
        return [box.call(one, "compiler", "c_char_p") for one in libraries]

    assert "add_cuda_op(second): toolkit: CUDA 12.4" in box.configure().text
    assert versions() == [own["version"], "12.4"]
    box.configure(f"-DCUDAOP_CUDA_ROOT={conda}")
    assert versions() == ["12.4", "12.4"]
    with open(box / "project/CMakeLists.txt", "a") as lists:
        lists.write("find_package(CUDAToolkit REQUIRED)")
    box.configure()
    assert (
        "--fresh"
        in box.configure("-UCUDAOP_CUDA_ROOT", f"-DCUDAOP_NVCC={own['nvcc']}", status=FAILS).text
    )


@pytest.mark.standard
@pytest.mark.parametrize(
    "way",
    [
        "add_cuda_op(op SOURCES op.cu)",
        pytest.param("cudaop_enable_language()", marks=pytest.mark.full),
    ],
)
def test_find_cuda_toolkit_on_wheels(box, way):
    outcome = setups.t7(box)
    box.project(
        f"""
        {way}
        find_package(CUDAToolkit REQUIRED)
        add_executable(user user.cu)
        set_property(TARGET user PROPERTY CUDA_RUNTIME_LIBRARY Shared)
        add_cuda_op(later SOURCES op.cu)
        """
    )
    box.write("project/op.cu", setups.SOURCE)
    box.write("project/user.cu", setups.SOURCE + "int main() { return runtime() != 13020; }")
    for _ in range(2):
        box.configure(CUDAARCHS="80-real")
    box.make()
    box.run("build/user", LD_LIBRARY_PATH=outcome.toolkit / "lib" if "op.cu" in way else "")
    setups.check_library(box, box / "build/liblater.so", outcome)


@pytest.mark.standard
def test_find_cuda_toolkit_of_a_cmake_that_uses_missing_targets(box):
    cmake = resources.venv("cmake-3.25.0", "cmake==3.25.0").with_name("cmake")
    resources.use_toolkit(box, "wheels-13.2")
    finds = """
        add_subdirectory(sub)
        find_package(CUDAToolkit REQUIRED)
        find_package(CUDAToolkit REQUIRED)
        get_target_property(kind CUDA::nvToolsExt TYPE)
        message(STATUS "nvToolsExt is ${kind}")
        """
    box.project(finds)
    box.write("project/sub/CMakeLists.txt", "find_package(CUDAToolkit REQUIRED)")
    box.write(
        "stock/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(stock CXX)\nfind_package(CUDAToolkit)",
    )

    def configure(source, *words, **options):
        return box.cudaop(
            "run", "--", cmake, "-S", source, "-B", f"{source}/build", *words, **options
        ).text

    assert "CUDA::nvptxcompiler_static" in configure("stock", status=FAILS)
    assert "nvToolsExt is INTERFACE_LIBRARY" in configure("project")
    real = f"-DCUDA_nvToolsExt_LIBRARY={box.write('libnvToolsExt.so')}"
    assert "nvToolsExt is UNKNOWN_LIBRARY" in configure("project", real)


PACKAGES = {
    "CUDAToolkit": "find_package(CUDAToolkit REQUIRED)",
    "Torch": "find_package(Torch REQUIRED)",
    "pybind11": "set(PYBIND11_FINDPYTHON ON)\nfind_package(pybind11 CONFIG REQUIRED)",
    "nanobind": "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
    "find_package(nanobind CONFIG REQUIRED)\nnanobind_build_library(nanobind-static)",
}
MODULES = {
    "CUDAToolkit": ("CUDA::cudart_static", ""),
    "Torch": ("torch", ""),
    "pybind11": (
        "pybind11::module pybind11::lto",
        '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(op, m) { m.attr("x") = 1; }',
    ),
    "nanobind": (
        "nanobind-static",
        '#include <nanobind/nanobind.h>\nNB_MODULE(op, m) { m.attr("x") = 1; }',
    ),
}


@pytest.mark.parametrize("op_first", [False, True])
@pytest.mark.parametrize(
    "package",
    [
        "CUDAToolkit",
        pytest.param("Torch", marks=pytest.mark.standard),
        pytest.param("pybind11", marks=pytest.mark.full),
        pytest.param("nanobind", marks=pytest.mark.full),
    ],
)
def test_beside_another_package(box, package, op_first):
    links, binding = MODULES[package]
    keyword = "PYTHON_MODULE" if binding else "FRAMEWORK torch" * (package == "Torch")
    calls = [
        PACKAGES[package],
        f"add_cuda_op(op SOURCES a.cu b.cu c.cpp ARCHITECTURES 9.0 {keyword})",
    ]
    box.project(
        "\n".join(
            [*(calls[::-1] if op_first else calls), f"target_link_libraries(op PRIVATE {links})"]
        )
    )
    box.write("project/a.cu", KERNEL)
    box.write("project/b.cu", "__global__ void other() {}")
    box.write("project/c.cpp", binding)
    options = ["-Wno-error=dev", "-DCMAKE_BUILD_TYPE=Release"]
    if package != "CUDAToolkit":
        python = (
            resources.venv("bindings", "pybind11", "nanobind")
            if binding
            else resources.torch_python()
        )
        box.on_path(python.parent)
        options.append(f"-DCMAKE_PREFIX_PATH={resources.site_packages(python)}")
    if resources.is_of_wheels(box) and (package == "Torch" or not op_first):
        # These packages look for a toolkit by themselves, and do not know the wheels.
        box.env.update(box.json("env")["variables"])
    box.configure(*options, TORCH_CUDA_ARCH_LIST="8.0")
    box.make()
    [library] = (box / "build").glob("*op*.so")
    assert "90-real" in box.targets(library)
    if binding:
        box.run(python, "-c", "import op; assert op.x == 1", cwd=box / "build")


def test_one_summary_and_each_warning_once(box):
    box.project("foreach(op a b c)\nadd_cuda_op(${op} SOURCES op.cu)\nendforeach()")
    box.write("project/op.cu")
    text = box.configure(CUDA_HOME="/gone", CUDA_PATH=box.probe()["cuda"]["root"], CUDACXX="").text
    assert text.count("toolkit:") == text.count("architectures:") == text.count("/gone") == 1


@pytest.mark.parametrize(
    "command",
    [
        "compile --toolchain t.json --description d.txt -o op.o",
        "launch --toolchain=t.json -- c++ -c op.cpp",
        "launch -- c++ -shared op.o -o libop.so",
        "seal --library=libop.so --toolchain=t.json --description=d.txt",
    ],
)
def test_the_commands_of_an_old_build_folder_name_the_remedy(box, command):
    assert "cmake --fresh" in box.cudaop(*command.split(), status=INPUT).text


@pytest.mark.standard
def test_a_toolkit_that_comes_too_late(box):
    python = resources.nvcc_wheels("13.2")
    box.hide_toolkits()
    box.project(f"add_cuda_op(op SOURCES op.cu)\nset(Python_EXECUTABLE {python})")
    box.write("project/op.cu")
    assert "fix: find Python before it" in box.configure(status=FAILS).text


@pytest.mark.parametrize(
    "variable, value",
    [("CUDAARCHS", "90-real"), ("CUDAOP_ARCHITECTURES", "9.0"), ("TORCH_CUDA_ARCH_LIST", "9.0")],
)
def test_a_choice_from_the_environment_lasts_through_a_reconfigure(box, variable, value):
    del box.env["CUDAARCHS"]
    box.write("project/op.cu", KERNEL)
    project = box.project("add_cuda_op(op SOURCES op.cu)")
    box.configure(**{variable: value})
    (project / "CMakeLists.txt").touch()
    assert "Configuring done" in box.make().text
    assert box.targets("build/libop.so") == ["90-real"]


def test_a_ptx_target_beside_an_op_on_the_default_list(box):
    del box.env["CUDAARCHS"]
    box.write("project/op.cu", KERNEL)
    box.project("""
        add_cuda_op(op SOURCES op.cu)
        add_library(shaders OBJECT op.cu)
        set_property(TARGET shaders PROPERTY CUDA_PTX_COMPILATION ON)
        """)
    box.configure()
    box.make("--target", "shaders")
    assert ".entry" in (box / "build/CMakeFiles/shaders.dir/op.ptx").read_text()
