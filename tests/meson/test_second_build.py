"""A second build with the native file follows each edit and each changed choice, or stops."""

import pytest
from support import resources
from support.box import FAILS, KERNEL, ROOT

pytestmark = pytest.mark.standard


def write_native_file(box, arch):
    box.write("cuda.ini", box.cudaop("probe", "--format=meson", f"--arch={arch}").stdout)


@pytest.fixture
def built(box, meson):
    box.write("v.in", "#define V 1")
    box.write("op.cu", KERNEL + '#include "v.h"\nextern "C" int value() { return V; }')
    box.write(
        "meson.build",
        """
        project('test', 'cpp', 'cuda')
        header = custom_target(input: 'v.in', output: 'v.h', command: ['cp', '@INPUT@', '@OUTPUT@'])
        shared_module('op', 'op.cu', header, dependencies: dependency('cudaop-cudart'))
        """,
    )
    write_native_file(box, "80-real")
    meson("setup", "build", "--native-file=cuda.ini")
    box.run("ninja", "-C", "build")
    return box / "build/libop.so"


def test_a_generated_header(box, built):
    box.write("v.in", "#define V 2")
    box.run("ninja", "-C", "build")
    assert box.call(built) == 2
    assert "no work to do" in box.run("ninja", "-C", "build").text


def test_a_variable_set_for_one_build_does_not_outlast_it(box, built):
    box.write("v.in", "#ifndef V\n#define V 1\n#endif")
    box.run("ninja", "-C", "build", NVCC_APPEND_FLAGS="-DV=2")
    assert box.call(built) == 2
    box.run("ninja", "-C", "build")
    assert box.call(built) == 1
    assert "no work to do" in box.run("ninja", "-C", "build").text


def test_a_native_file_for_another_gpu(box, meson, built):
    write_native_file(box, "90-real")
    assert "--wipe" in box.run("ninja", "-C", "build", status=FAILS).text
    meson("setup", "--wipe", "build")
    box.run("ninja", "-C", "build")
    assert box.targets(built) == ["90-real"]


def test_meson_python_with_a_kept_build_folder(box):
    box.on_path(resources.build_tools())
    box.write(
        "pyproject.toml",
        """
        [build-system]
        requires = ["meson-python", "cudaop"]
        build-backend = "cudaop.mesonpy"
        [project]
        name = "small"
        version = "1"
        """,
    )
    box.write(
        "meson.build",
        """
        project('small', 'cpp')
        folder = import('python').find_installation(pure: false).get_install_dir()
        shared_module('op', 'op.cpp', install: true, install_dir: folder)
        """,
    )
    script = "import cudaop.mesonpy; cudaop.mesonpy.build_wheel('.', {'build-dir': 'kept'})"
    for number in (1, 2):
        box.write("op.cpp", f'extern "C" int value() {{ return {number}; }}')
        box.run("python", "-c", script, PYTHONPATH=ROOT / "src/python")
        assert box.call("kept/libop.so") == number


@pytest.mark.standard
def test_an_op_in_a_project_of_an_older_standard(box):
    box.on_path(resources.build_tools())
    box.write(
        "meson.build",
        """
        project('old', 'cpp', 'cuda', default_options: ['cpp_std=c++14'])
        shared_module('op', 'a.cu', 'b.cpp', dependencies: dependency('cudaop-cudart'))
        """,
    )
    box.write("a.cu", "#include <cudaop/op.hpp>\n")
    box.write("b.cpp", '#include <cudaop/op.hpp>\nextern "C" int value() { return __cplusplus; }')
    box.write("cuda.ini", box.cudaop("probe", "--format=meson").stdout)
    box.run("meson", "setup", "build", "--native-file=cuda.ini")
    box.run("meson", "compile", "-C", "build")
    assert box.call(box / "build/libop.so") == 201703
