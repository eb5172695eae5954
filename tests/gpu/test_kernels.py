"""Kernel ops, and what cudaop.kernel offers to those who write kernels."""

import sys

import pytest
from support import resources
from support.box import ROOT

pytestmark = pytest.mark.gpu
SCRIPTS = ROOT / "tests/portable/scripts"


def run_kernel_ops(box, library):
    variables = {"PYTHONPATH": ROOT / "src/python", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert (
        "all passed"
        in box.run(sys.executable, SCRIPTS / "kernel_ops.py", library, "cuda", **variables).text
    )


def test_kernel_ops_without_compilers(box):
    box.hide_compilers()
    run_kernel_ops(box, "nvrtc")


def test_kernel_ops_built_by_cmake(box):
    folder = box.example("kernels")
    with open(folder / "CMakeLists.txt", "a") as file:
        file.write(f"target_sources(kernels PRIVATE {SCRIPTS}/launches.cu)")
    box.configure("-DCMAKE_CUDA_ARCHITECTURES=native", source=folder)
    box.make()
    run_kernel_ops(box, box / "build/libkernels.so")


def test_a_cluster_with_a_tensor_map(box):
    script = ROOT / "examples/kernels/swap_tiles.py"
    assert (
        "is right" in box.run(resources.torch_python(), script, PYTHONPATH=ROOT / "src/python").text
    )


def test_streams_and_repeated_launches(box):
    box.python(
        """
        import ctypes, cupy, struct, torch
        put = cudaop.kernel("struct P { float* y; }; __global__ void put(P p, const float* x, short n, bool b, float f) { *p.y += *x + n + b + f; }", "put")
        x, y = torch.zeros(2, 1, device="cuda")
        to_y = struct.pack("Q", y.data_ptr())
        for source in (x, cupy.zeros(1, "f"), x.data_ptr()):
            y.zero_()
            for n in (-1, 2, -3):
                put(1, (1, 1), to_y, source, n, n > 0, n / 2)
            assert y == -2
            for wrong in [(to_y, source, 2**15, True, 1.0), (to_y, source, 1, True, 1e39), (b"1", source, 1, True, 1.0), (to_y, x.half(), 1, True, 1.0), (to_y, x.cpu(), 1, True, 1.0)]:
                raises(cudaop.InputError, "does not fit", put, 1, 1, *wrong)
            raises(cudaop.Error, "invalid", put, 1, 5000, to_y, source, 1, True, 1.0)

        # With no tensor among the arguments, it still follows torch's stream.
        y.zero_()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            put(1, 1, to_y, x.data_ptr(), 1, False, 0.0)
        graph.replay(), graph.replay()
        assert y == 2

        side = torch.cuda.Stream()

        class Foreign:
            __cuda_array_interface__ = dict(shape=(1,), typestr="<f4", data=(x.data_ptr(), False), version=3, stream=side.cuda_stream)

        torch.cuda._sleep(1), x.fill_(0), torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(300_000_000)
            x.fill_(7)
        put(1, 1, to_y, Foreign(), 0, False, 0.0)
        assert y == 9

        head = "#include <cuda_bf16.h>\\n#include <cuda_fp8.h>\\n"
        typed = cudaop.kernel(head + "template <class T> __global__ void k(const T*) {}", "k<{T}>")
        for name, right, wrong in [("__nv_bfloat162", torch.bfloat16, torch.float16), ("__nv_fp8_e4m3", torch.float8_e4m3fn, torch.float8_e5m2), ("float2", torch.complex64, torch.complex128), (torch.int32, torch.int32, torch.complex128)]:
            typed.specialize(T=name)(1, 1, x.repeat(4).to(right))
            raises(cudaop.InputError, "its elements are", typed.specialize(T=name), 1, 1, x.repeat(4).to(wrong))
        """
    )


def test_variables_and_cooperation(box):
    box.python(
        """
        import numpy, torch
        kernel = cudaop.kernel('''#include <cooperative_groups.h>
            namespace ns { __constant__ int steps[2]; }
            __device__ int total;
            __global__ void k(int* y) {
              atomicAdd(&total, ns::steps[blockIdx.x % 2]);
              cooperative_groups::this_grid().sync();
              y[blockIdx.x] = total;
            }''', "k")
        kernel.set_variable("ns::steps", numpy.int32([1, 10]))
        y = torch.zeros(8, dtype=torch.int32, device="cuda")
        kernel(8, 1, y, cooperative=True)
        assert y.tolist() == [44] * 8 and kernel.get_variable("total") == numpy.int32(44).tobytes()
        raises(cudaop.InputError, "has 8 bytes, not 12", kernel.set_variable, "ns::steps", numpy.int32([1, 2, 3]))
        raises(cudaop.InputError, "its elements are float32", kernel.set_variable, "ns::steps", numpy.float32([1, 2]))
        raises(cudaop.InputError, "does not fit total", kernel.set_variable, "total", numpy.float32(1))
        for value in (7, numpy.int64(7), numpy.int32([7]), numpy.int32(7).tobytes()):
            kernel.set_variable("total", 0), kernel.set_variable("total", value)
            assert kernel.get_variable("total") == numpy.int32(7).tobytes()
        raises(cudaop.InputError, "no variable other", kernel.get_variable, "other")
        """,
        resources.torch_python(),
    )


def test_occupancy_is_the_drivers(box):
    box.python(
        """
        import ctypes, torch
        from cudaop._driver import driver
        torch.zeros(1, device="cuda")
        code = "template <int R, int S> __global__ void k(float* y) { __shared__ volatile float s[S]; float r[R]; for (int i = 0; i < R; ++i) r[i] = y[i]; __syncthreads(); s[threadIdx.x] = 1; for (int i = 0; i < R; ++i) y[i] = r[R - 1 - i] * s[i]; }"
        for registers, shared in [(1, 1), (60, 1), (1, 9000), (100, 3000)]:
            kernel = cudaop.kernel(code, f"k<{registers}, {shared}>")
            for threads in (32, 96, 256):
                [usage] = cudaop.inspect(kernel, threads=threads).kernels
                cuda = driver("")
                function = cuda.function(cuda.module(open(kernel.image, "rb").read()), usage["symbol"])
                blocks = cuda.ask(ctypes.c_int, "cuOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, ctypes.c_size_t(0)).value
                most = torch.cuda.get_device_properties(0).max_threads_per_multi_processor
                assert usage["occupancy"] == blocks * threads / most, (usage, blocks)
        """,
        resources.torch_python(),
    )


def test_the_sanitizer_names_the_line(box):
    box.write(
        "bad.cu",
        '#include <cudaop/op.hpp>\n__global__ void k(cudaop::Out<float> y) {\n  y[1LL << 33] = 1;\n}\nCUDAOP_KERNEL_OP("bad::k() -> y[1] <<<1, 1>>>", k);',
    )
    script = "import cudaop, torch; cudaop.load('bad', 'bad.cu', compiler='nvrtc', cuda_options='-lineinfo').k().cpu()"
    result = box.run(
        "compute-sanitizer",
        resources.torch_python(),
        "-c",
        script,
        status=None,
        PYTHONPATH=ROOT / "src/python",
    )
    if "Device not supported" in result.text:
        pytest.skip("needs a GPU that compute-sanitizer supports")
    assert "bad.cu:3" in result.text
