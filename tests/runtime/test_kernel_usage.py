"""Registers, spills and shared memory, against ptxas -v."""

import re

import pytest
from support import resources

SOURCE = """
template <int N> __device__ void work(float* y) {
  float values[N];
  for (int i = 0; i < N; ++i) values[i] = y[i * threadIdx.x];
  __syncthreads();
  for (int i = 0; i < N; ++i) y[i] = values[N - 1 - i] * values[i / 2];
}
__global__ void plain(float* y) { work<20>(y); }
__global__ void __launch_bounds__(1024, 2) spills(float* y) { work<90>(y); }
template <class T> __global__ void long_name(T* y) { __shared__ T s[9]; s[threadIdx.x] = *y; __syncthreads(); *y = s[5]; }
struct NAME { int a; };
template __global__ void long_name(NAME*);
extern "C" __global__ void shares(float* y) {
  __shared__ float tile[777];
  tile[threadIdx.x] = *y;
  __syncthreads();
  *y = tile[5];
}
""".replace("NAME", "a" * 300)


@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_figures_are_those_of_ptxas(box, toolkit):
    resources.use_toolkit(box, toolkit)
    options = [
        "--arch=8.0 9.0+PTX",
        "--cuda-option=-Xptxas=-v",
        "--cuda-option=-Xfatbin=-compress-all",
    ]
    log = box.cudaop("build", "op", box.write("op.cu", SOURCE), *options, "-o", "op.so").stderr
    pattern = r"function '(\w+)' for 'sm_(\d)0'.*?(\d+) bytes stack frame, (\d+) bytes spill.*?Used (\d+) registers([^\n]*)"
    expected = {}
    for symbol, major, stack, spills, registers, rest in re.findall(pattern, log, flags=re.S):
        assert (int(spills) > 0) == ("spills" in symbol)
        shared = re.search(r"(\d+) bytes smem", rest)
        expected[symbol, f"{major}.0"] = int(registers), int(stack), int(shared[1]) if shared else 0
    kernels = box.json("inspect", "op.so")["kernels"]
    assert len(expected) == 8
    assert expected == {
        (one["symbol"], one["architecture"]): (
            one["registers"],
            one["stack_bytes"],
            one["shared_bytes"],
        )
        for one in kernels
    }
    assert "100% x1024 spills(float*)" in box.cudaop("inspect", "op.so").text
    assert ".entry shares(" in box.cudaop("inspect", "op.so", "--format=ptx").text


@pytest.mark.standard
def test_sass(box):
    box.on_path(resources.conda("nvdisasm", "cuda-nvdisasm") / "bin")
    box.python(
        f"""assert "BAR.SYNC" in cudaop.inspect(cudaop.kernel({SOURCE!r}, "plain")).sass()"""
    )
