"""cudaop.ops() with NumPy's arrays, or on the GPU with CuPy's."""

import inspect
import sys

import cudaop
import ml_dtypes
import numpy
from common import assert_no_leak, check, device, library, refuses, run_checks

xp = __import__("cupy" if device == "cuda" else "numpy")
ops = cudaop.ops(library)


def random(*shape):
    return xp.asarray(numpy.random.randn(*shape), "float32")


def close(a, b):
    assert type(a) is xp.ndarray and a.dtype == b.dtype and a.shape == b.shape
    xp.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5)


@check
def values():
    x, weight = random(7, 33), random(33)
    # The first call of a kind goes through Python, as does one with numbers of NumPy's.
    for eps in (1e-6, 1e-6, numpy.float32(1e-6)):
        y, rstd = ops.rms_norm(x, eps=eps, weight=weight)
        close(rstd, 1 / xp.sqrt((x * x).mean(-1) + numpy.float32(1e-6)))
        close(y, x * rstd[:, None] * weight)
    close(ops.rms_norm_backward(y, x, weight, rstd)[1], (y * x * rstd[:, None]).sum(0))
    close(ops.affine(x[0, ::-2], None, 3, True), -3 * x[0, ::-2])
    close(ops.square(x.T), x.T * x.T)
    close(ops.square(x + 1j), (x + 1j) ** 2)
    close(ops.nonzero(x > 0), xp.argwhere(x > 0))
    close(ops.products((x, weight), [x, weight])[1], weight * weight)
    close(ops.iota(3, [2], "ab", like=x), xp.asarray([2, 4, 6], "int32"))
    y = x.copy()
    assert ops.add_(x.T, y.T) is None
    close(y, 2 * x)
    draws = [xp.random.seed(seed) or ops.dropout(x) for seed in (1, 1, 2)]
    assert (draws[0] == draws[1]).all() and (draws[0] != draws[2]).any()
    assert str(inspect.signature(ops.rms_norm)) == "(x, weight, eps=1e-06)"
    assert "torch" not in sys.modules


@check
def errors():
    x = random(4, 4)
    refuses("x must be float32 or bfloat16, but is float64", ops.rms_norm, x.astype("d"), x[0])
    refuses("x must be contiguous", ops.rms_norm, x.T, x[0])
    refuses("overlap", ops.add_, x[:3], x[1:])
    refuses("x is missing", ops.rms_norm, None, x[0])
    refuses("weight must be an array of torch, JAX, CuPy or NumPy", ops.rms_norm, x, [1.0])
    refuses("xs must be a list", ops.products, x, x)
    for wrong in (1.5, 2**70, "1"):
        refuses("times must be int", ops.affine, x[0], None, wrong)
    refuses("sizes must be int[]", ops.shaped, x[0], b"\1\2")
    close(ops.affine(x[0], None, numpy.True_, numpy.True_), -x[0])
    refuses("multiple values for argument 'x'", ops.affine, x[0], x=x[0])
    refuses("unexpected keyword argument 'time'", ops.affine, x[0], time=2)
    refuses("missing 1 required positional argument", ops.affine, times=2)
    for wrong in ("1", 1j, numpy.complex64(1j), None):
        refuses("eps must be float", ops.rms_norm, x, x[0], wrong)
    if device == "cuda":
        refuses("x is of cupy, but weight is of numpy", ops.rms_norm, x, x[0].get())
        return
    refuses("byte order", ops.affine, x[0].astype(">f4"))
    refuses("strides", ops.affine, numpy.zeros(3, "f4,u1")["f0"])
    refuses("not aligned", ops.affine, numpy.zeros(9, "u1")[1:].view("f4"))
    refuses("has a mask", ops.affine, numpy.ma.array(x[0]))
    x.flags.writeable = False
    close(ops.affine(x[0]), x[0])
    refuses("y is read-only", ops.add_, x.copy(), x)


@check
def types_that_numpy_lacks():
    if device == "cpu":
        x = numpy.array([[224, -448]], ml_dtypes.bfloat16)
        for q, _ in (ops.quantize(x), ops.quantize(x.astype("f"))):
            assert q.dtype == ml_dtypes.float8_e4m3fn and q.tolist() == x.tolist()


@check
def streams():
    if device == "cuda":
        x, y = xp.ones((2, 9), "float32")
        ops.axpy(0.0, x, y)
        xp.cuda.Device().synchronize()
        with xp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            ops.axpy(2.0, x, y)
            graph = stream.end_capture()
            graph.launch()
            graph.launch()
            assert y.tolist() == [5] * 9


@check
def leaks():
    def calls(count):
        for _ in range(count // 5):
            x = xp.ones(256, "float32")
            ops.affine(x, x)
            ops.shaped(x, [1, 2, 3])
            ops.products([x, x], (x, x))
            ops.iota(2, [1], "text", like=x)
            refuses("13", ops.shaped, x, [13])

    assert_no_leak(calls, lambda: device == "cuda" and xp.get_default_memory_pool().used_bytes())


run_checks()
