"""Real torch and JAX, on the CPU."""

import pytest
from support import ops, resources
from support.box import INCOMPATIBLE, ROOT

pytestmark = pytest.mark.standard


def test_stable_abi_on_both_paths(box):
    python = resources.torch_python()
    box.write("project/op.cpp", ops.STABLE)
    box.python(
        """
        import torch
        load = lambda factor: cudaop.load("op", "project/op.cpp", framework="torch", stable_abi="2.10", definitions={"FACTOR": factor})
        assert load(2) is load(2) is torch.ops.stable
        raises(cudaop.ReloadError, "torch cannot replace operators", load, 3)
        assert load(2).twice(torch.ones(2)).tolist() == [2, 2]
        """,
        python,
    )
    box.project(
        "add_cuda_op(op SOURCES op.cpp FRAMEWORK torch STABLE_ABI 2.10 DEFINITIONS FACTOR=4)"
    )
    box.configure(f"-DPython_EXECUTABLE={python}")
    box.make()
    assert [
        name for name in box.dynamic("build/libop.so", "NEEDED") if "torch" in name or "c10" in name
    ] == ["libtorch_cpu.so"]
    box.python(
        "import torch; torch.ops.load_library('build/libop.so'); assert torch.ops.stable.twice(torch.ones(1)) == 4",
        python,
    )


def test_cpp_extensions_arguments(box):
    del box.env["CUDAOP_CACHE_DIR"]
    box.python(
        """
        import os, subprocess

        def load(number):
            return cudaop.torch.load_inline(
                "m", ["#include <pybind11/pybind11.h>", "int value() { return FIRST + SECOND; }"], functions={"value": 'the "value"'},
                extra_cflags=[f"-DFIRST={number} -DSECOND='(1 + 1)'"], no_implicit_headers=True, with_pytorch_error_handling=False)

        first, second = load(1), load(2)
        assert (first.value(), second.value()) == (3, 4)
        assert 'the "value"' in first.value.__doc__
        assert first.__file__.startswith(os.environ["TORCH_EXTENSIONS_DIR"])

        open("main.cpp", "w").write("int main() { return 9; }")
        program = cudaop.torch.load("program", "main.cpp", is_python_module=False, is_standalone=True)
        assert subprocess.call([program]) == 9
        assert cudaop.torch.load("library", ["main.cpp"], is_python_module=False, build_directory="here").startswith(os.path.abspath("here"))
        """,
        resources.torch_python(),
        TORCH_EXTENSIONS_DIR=box / "extensions",
    )


def test_the_users_own_nvcc_options_win(box):
    other = resources.other_compiler()
    result = box.python(
        f"""
        flags = ["-gencode arch=compute_86,code=sm_86", "-std=c++20", "-ccbin {other}"]
        load = lambda name, flags: cudaop.torch.load_inline(name, "", "__global__ void k() {{}}", extra_cuda_cflags=flags,
            no_implicit_headers=True, is_python_module=False, verbose=True, build_directory=".")
        print(load("own", flags), load("hinted", []))
        """,
        resources.torch_python(),
        TORCH_CUDA_ARCH_LIST="8.9",
    )
    assert [box.targets(library) for library in result.stdout.split()] == [["86-real"], ["89-real"]]
    command = next(line for line in result.stderr.splitlines() if "sm_86" in line)
    assert (command.count("-ccbin"), command.count("-std=")) == (1, 1)
    assert f"-ccbin {other} " in command
    assert "-std=c++20" in command


def test_jax_on_both_paths_and_l3(box):
    python = resources.jax_python()
    folder = box.example("jax")
    box.env.update(PYTHONPATH=ROOT / "src/python", JAX_PLATFORMS="cpu")
    assert "axpy is right on cpu" in box.run(python, folder / "check.py").text
    box.configure(f"-DPython_EXECUTABLE={python}", source=folder)
    box.make()
    assert "axpy is right on cpu" in box.run(python, folder / "check.py", "build/libaxpy.so").text

    box.write("old/jaxlib/version.py", '_version = "0.4.31"')
    box.write("old/jaxlib/include/xla/ffi/api/ffi.h")
    box.write(
        "old/jaxlib/include/xla/ffi/api/c_api.h",
        "#define XLA_FFI_API_MAJOR 0\n#define XLA_FFI_API_MINOR 0\n",
    )
    text = box.cudaop(
        "check", "build/libaxpy.so", "--framework=jax", "--python-path=old", status=INCOMPATIBLE
    ).text
    assert "was built with XLA's FFI 0." in text
    assert "but jaxlib 0.4.31 has FFI 0.0" in text

    old = ["--framework=jax", "--python-path", box / "old"]
    for minor, status in [(0, INCOMPATIBLE), (1, 0)]:
        box.write(
            "old/jaxlib/include/xla/ffi/api/c_api.h",
            f"#define XLA_FFI_API_MAJOR 0\n#define XLA_FFI_API_MINOR {minor}\n",
        )
        box.build("old", box.write("old.c", "int old;"), *old, "-o", "old.so")
        check = box.cudaop("check", "old.so", old[0], "--python", python, status=status)
        assert ("accepts none before 0.1" in check.text) == (minor == 0)
