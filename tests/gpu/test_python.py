import pytest
from support import ops, resources
from support.box import ROOT

pytestmark = pytest.mark.gpu


def test_torch_op(box):
    box.python(
        f"""
        import torch
        ops = cudaop.load("axpy", ["{ROOT}/examples/torch/axpy.cpp", "{ROOT}/examples/torch/axpy.cu"], framework="torch")
        x, y = torch.randn(2, 100003, device="cuda")
        torch.testing.assert_close(ops.axpy(2.5, x, y), 2.5 * x + y)
        """,
        resources.torch_python(),
    )


def test_pybind_module_through_load_inline(box):
    box.python(
        f"""
        import torch
        from cudaop.torch import load_inline
        module = load_inline("inline_axpy", {ops.INLINE_DECLARATION!r}, {ops.INLINE_CUDA!r}, functions=["axpy"])
        x, y = torch.randn(2, 100003, device="cuda")
        expected = 2.5 * x + y
        module.axpy(2.5, x, y)
        torch.testing.assert_close(y, expected)
        """,
        resources.torch_python(),
    )


def test_stable_abi_op(box):
    box.python(
        f"""
        import torch
        ops = cudaop.load("stable", code={ops.STABLE!r}, framework="torch", stable_abi="2.10", definitions=["FACTOR=2"])
        x = torch.randn(1001, device="cuda")
        torch.testing.assert_close(ops.twice(x), 2 * x)
        """,
        resources.torch_python(),
    )


@pytest.mark.parametrize("way", ["cmake", "run time"])
def test_jax_op(box, way):
    python = resources.jax_python()
    folder = box.example("jax")
    if way == "cmake":
        box.configure(f"-DPython_EXECUTABLE={python}", source=folder)
        box.make()
    library = ["build/libaxpy.so"] if way == "cmake" else []
    result = box.run(
        python,
        folder / "check.py",
        *library,
        PYTHONPATH=ROOT / "src/python",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
    assert "axpy is right on gpu" in result.text


def test_a12_cuda_works_in_a_forked_child(box):
    box.python(
        f"""
        import ctypes, os
        library = cudaop.load("axpy", "{ROOT}/examples/plain/axpy.cu")
        library.axpy.restype = ctypes.c_char_p
        if os.fork() == 0:
            x, y = ctypes.c_float(2), ctypes.c_float(1)
            where = library.axpy(ctypes.c_float(3), ctypes.byref(x), ctypes.byref(y), ctypes.c_long(1))
            os._exit(0 if (where, y.value) == (b"GPU", 7) else 1)
        assert os.wait()[1] == 0
        """
    )


def test_a_bundle_runs_without_compilers(box):
    script = f"""
        import torch
        x, y = torch.ones(2, 9, device="cuda")
        cudaop.load("demo", "{ROOT}/examples/portable/axpy.cu").axpy(2.0, x, y)
        assert y.eq(3).all()
        """
    box.python(script, resources.torch_python(), CUDAOP_RECORD_BUNDLE="ops")
    box.own_cache()
    box.python(script, resources.torch_python(), CUDAOP_BUNDLE="ops", CUDAOP_NO_COMPILE="1")
