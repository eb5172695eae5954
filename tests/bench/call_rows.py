"""The rows for the cost of one call."""

import functools

from bench.rows import AXPY, BARE, row


def calls(box, setup, contenders):
    """The time of one call of each, in one process."""
    script = f"""
import statistics, timeit, torch
{setup}

def timed(statement):
    # Fewer launches than the GPU's queue holds, or that would set the pace.
    seconds = timeit.timeit(statement, globals=globals(), number=300)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return seconds / 300

# In turn, since the speed of a launch drifts by more than the difference.
rounds = [[*map(timed, {list(contenders.values())!r})] for _ in range(200)]
print(*map(statistics.median, zip(*rounds)))
"""
    times = functools.lru_cache(
        lambda _: (
            box.python(script, PYTHONPATH=box.env["PYTHONPATH"]).stdout.splitlines()[-1].split()
        )
    )
    return {
        name: lambda run, place=place: float(times(run)[place])
        for place, name in enumerate(contenders)
    }


@row("a GPU", "torch", slow=True)
def portable_call(box):
    """one call of it on 1,024 floats, through `torch.ops`"""
    setup = f'axpy = cudaop.load("demo", "{AXPY}").axpy\nx, y = torch.zeros(2, 1024, device="cuda")'
    return calls(
        box, setup, {"": "axpy(2.0, x, y)", "`y.add_(x, alpha=a)`": "y.add_(x, alpha=2.0)"}
    )


def beside_tvm_ffi(box, ours, theirs, arrays):
    setup = f"import numpy, tvm_ffi.cpp\nours = {ours}.axpy\nx, y = {arrays}\n"
    setup += f"theirs = tvm_ffi.cpp.load_inline('peer', {theirs}, functions='axpy').axpy"
    box.env["TVM_FFI_CACHE_DIR"] = box / "tvm"
    return calls(box, setup, {"": "ours(2.0, x, y)", "tvm-ffi": "theirs(2.0, x, y)"})


TVM_AXPY = "void axpy(float a, tvm::ffi::TensorView x, tvm::ffi::TensorView y)"
TVM_DATA = "auto *from = (float*)x.data_ptr(), *to = (float*)y.data_ptr(); int64_t n = x.numel();"


@row("a GPU", "torch", "tvm_ffi", slow=True)
def function_call(box):
    """the same through `cudaop.ops()`"""
    stream = "(cudaStream_t)TVMFFIEnvGetStream(kDLCUDA, x.device().device_id)"
    launch = f"axpy_kernel<<<(n + 255) / 256, 256, 0, {stream}>>>(a, from, to, n);"
    source = f"{BARE.rsplit(chr(10), 1)[0]}\n{TVM_AXPY} {{ {TVM_DATA} {launch} }}"
    theirs = f"cpp_sources={TVM_AXPY + ';'!r}, cuda_sources={source!r}"
    return beside_tvm_ffi(
        box, f'cudaop.ops("demo", "{AXPY}")', theirs, "torch.zeros(2, 1024, device='cuda')"
    )


def beside_tvm_ffi_on_the_cpu(box, arrays):
    code = (
        "#include <cudaop/op.hpp>\nvoid axpy(float a, cudaop::In<float> x, cudaop::InOut<float> y)"
    )
    code += '{ for (int64_t i = 0; i < x.numel(); ++i) y[i] += a * x[i]; } CUDAOP_OP("cpu::axpy(a, x[...], y[...])", axpy);'
    source = f"{TVM_AXPY} {{ {TVM_DATA} for (int64_t i = 0; i < n; ++i) to[i] += a * from[i]; }}"
    return beside_tvm_ffi(
        box, f"cudaop.ops('cpu', code={{'a.cpp': {code!r}}})", f"cpp_sources={source!r}", arrays
    )


@row("torch", "tvm_ffi", slow=True)
def function_call_on_the_cpu(box):
    """the same on the CPU, on 8 floats"""
    return beside_tvm_ffi_on_the_cpu(box, "torch.zeros(2, 8)")


@row("torch", "tvm_ffi", slow=True)
def function_call_with_numpy(box):
    """the same with NumPy's arrays"""
    return beside_tvm_ffi_on_the_cpu(box, "numpy.zeros((2, 8), 'float32')")


def beside_torchs_norm(box, with_gradients):
    setup = f"""
norm = cudaop.load("demo", "{AXPY.with_name("rms_norm.cu")}").rms_norm
x, weight = (torch.ones(shape, device="cuda", requires_grad={with_gradients}) for shape in ((4, 256), 256))
stock = torch.nn.functional.rms_norm"""
    return calls(
        box, setup, {"": "norm(x, weight)", "`F.rms_norm`": "stock(x, (256,), weight, 1e-6)"}
    )


@row("a GPU", "torch", slow=True)
def norm_call(box):
    """one call of RMSNorm, which has a backward, through `torch.ops`"""
    return beside_torchs_norm(box, False)


@row("a GPU", "torch", slow=True)
def norm_call_with_gradients(box):
    """the same on tensors that require grad"""
    return beside_torchs_norm(box, True)
