"""NVRTC kernels, GPU queries and the check before the first launch."""

import concurrent.futures

import pytest
from support import resources
from support.box import ROOT

pytestmark = pytest.mark.gpu

AXPY = """
#include <cuda_fp16.h>
template <class T> __global__ void axpy(float a, const T* x, T* y, long n) {
  const long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * (float)x[i] + (float)y[i];
}
struct Pair { int a, b; };
extern "C" __global__ void sum(Pair p, int* out) { extern __shared__ int s[]; s[20000] = p.a + p.b; *out = s[20000]; }
"""
LAUNCH = """
__global__ void k(int* p) { *p = 1; }
extern "C" int launch() { int* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); const int e = cudaGetLastError(); return e ? e : cudaDeviceSynchronize(); }
"""


def test_nvrtc_on_torch_tensors_without_nvcc(box):
    box.hide_compilers()
    box.python(
        f"""
        import struct, torch
        for name, dtype in [("float", torch.float32), ("__half", torch.float16)]:
            axpy = cudaop.kernel({AXPY!r}, f"axpy<{{name}}>")
            x, y = torch.randn(2, 100003, device="cuda", dtype=dtype)
            expected = (2 * x.float() + y.float()).to(dtype)
            axpy(391, 256, 2, x, y, x.numel())
            torch.testing.assert_close(y, expected)
        torch.cuda.synchronize()
        side = torch.cuda.Stream()
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            x.fill_(1), y.zero_()
            axpy((391, 1), 256, 1, x, y, x.numel())
        axpy(391, 256, 2.0, x.data_ptr(), y.data_ptr(), x.numel(), stream=side)
        side.synchronize()
        assert y.eq(3).all()
        raises(cudaop.InputError, "its elements are float32", axpy, 1, 1, 1.0, x.float(), y, 1)
        raises(cudaop.InputError, "the tensor is on cpu", axpy, 1, 1, 1.0, x.cpu(), y, 1)
        raises(cudaop.Error, "invalid", axpy, 1, 5000, 1.0, x, y, 1)

        add, out = cudaop.kernel({AXPY!r}, "sum"), torch.zeros(1, dtype=torch.int32, device="cuda")
        add(1, 1, struct.pack("ii", 3, 4), out, shared_memory=90000)
        assert out == 7
        raises(cudaop.InputError, "it has 4 bytes, not 8", add, 1, 1, b"1234", out)
        """,
        resources.torch_python(),
    )


def test_nvrtc_on_cupy_arrays(box):
    pytest.importorskip("cupy")
    box.python(
        f"""
        import cupy
        x, y = cupy.ones(10, "float32"), cupy.ones(10, "float32")
        cudaop.kernel({AXPY!r}, "axpy<float>")(1, 32, 2, x, y, 10)
        assert y.tolist() == [3] * 10
        """
    )


def test_nvrtc_from_cxx(box):
    box.write(
        "main.cpp",
        f"""
        #include <cuda_runtime_api.h>
        #include <cudaop/kernel.hpp>
        int main() {{
          const cudaop::Kernel axpy = cudaop::kernel(R"({AXPY})", "axpy<float>");
          float value = 2, *x = nullptr;
          cudaMalloc(reinterpret_cast<void**>(&x), 4);
          cudaMemcpy(x, &value, 4, cudaMemcpyHostToDevice);
          axpy({{1, 32}}, 3.0F, x, x, 1L);
          try {{ axpy({{1, 32}}, 3.0, x, x, 1L); }} catch (const cudaop::Error& error) {{ std::puts(error.what()); }}
          try {{ axpy({{1, 32}}, 3, x, x, 1L); }} catch (const cudaop::Error& error) {{ std::puts(error.what()); }}
          try {{ axpy({{1, 32}}, x); }} catch (const cudaop::Error& error) {{ std::puts(error.what()); }}
          cudaMemcpy(&value, x, 4, cudaMemcpyDeviceToHost);
          return static_cast<int>(value);
        }}
        """,
    )
    text = box.run(box.build("main", "main.cpp", "--with-cuda", "--executable"), status=8).text
    assert "argument 1 of axpy<float> has 8 bytes, but the parameter has 4" in text
    assert "argument 1 of axpy<float> is of another type" in text
    assert "takes 4 arguments, not 1" in text


def test_devices_agree_with_nvidia_smi(box):
    device = box.json("devices")["devices"][0]
    fields = "name,compute_cap,driver_version,memory.total,temperature.gpu"
    listed = box.run(
        "nvidia-smi", "-i", device["uuid"], f"--query-gpu={fields}", "--format=csv,noheader,nounits"
    ).text.split(", ")
    assert listed[:4] == [
        device["name"],
        device["compute_capability"],
        device["driver_version"],
        str(device["memory"] >> 20),
    ]
    assert abs(int(listed[4]) - device["temperature_celsius"]) < 8
    assert device["power_watts"] > 1 and device["clock_mhz"] > 100


def test_inspects_verdict_is_what_a_launch_does(box):
    lists = [
        "7.5",
        "8.0",
        "8.0+PTX",
        "compute_75",
        "8.6 8.9",
        "8.9+PTX",
        "9.0",
        "9.0a",
        "compute_90a",
        "compute_90",
        "10.0",
        "10.0+PTX",
        "compute_100f",
        "12.0+PTX",
        "8.0 9.0a 10.0a",
        "8.7+PTX",
    ]
    cases = [[f"--arch={targets}"] for targets in lists] + [
        [f"--arch={targets}", "--separable"] for targets in ("8.0", "8.0+PTX", "9.0")
    ]
    box.write("op.cu", LAUNCH)

    def verdicts(number):
        library = box.build("op", "op.cu", *cases[number], "-o", f"{number}.so")
        return box.json("inspect", library)["devices"][0]["runs"], box.call(library, "launch") == 0

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        said, seen = zip(*pool.map(verdicts, range(len(cases))))
    assert list(zip(cases, said)) == list(zip(cases, seen))
    assert set(seen) == {True, False}


def skip_on_ampere(box):
    if float(box.probe()["devices"][0]["compute_capability"]) < 9:
        pytest.skip("needs a GPU newer than 8.x")


def test_a8_refused_or_run_by_ptx(box):
    skip_on_ampere(box)
    box.python(
        f"""
        raises(cudaop.IncompatibleError, "as it was built for 8.0", cudaop.load, "op", code={LAUNCH!r}, architectures="8.0")
        assert cudaop.load("op", code={LAUNCH!r}, architectures="8.0+PTX").launch() == 0
        """
    )


def test_a_package_for_8_0_falls_back_to_its_recipe(box):
    skip_on_ampere(box)
    box.build(
        "demo", ROOT / "examples/portable/axpy.cu", "--arch=8.0", "--with-sources", "-o", "pkg/"
    )
    script = """
        import torch
        x, y = torch.randn(2, 1000, device="cuda")
        expected = 2 * x + y
        cudaop.load_packaged("demo", "pkg").axpy(2, x, y)
        torch.testing.assert_close(y, expected)
        """
    assert (
        "using a build of its shipped recipe" in box.python(script, resources.torch_python()).text
    )


def test_the_c_table_on_device_memory(box):
    library = box.build("demo", ROOT / "examples/portable/axpy.cu")
    source = f"""
    #include <cudaop/op_table_2.h>
    #include <dlfcn.h>
    extern "C" int value() {{
      float host = 2, *x = nullptr;
      cudaMalloc(&x, 4);
      cudaMemcpy(x, &host, 4, cudaMemcpyHostToDevice);
      const cudaop_dl_tensor tensor{{x, {{CUDAOP_DL_CUDA, 0}}, 0, {{2, 32, 1}}}};
      const cudaop_argument values[] = {{{{nullptr, 0, 3.0}}, {{&tensor, 1}}, {{&tensor, 1}}}};
      const cudaop_caller caller{{}};
      auto* table = reinterpret_cast<cudaop_op_table_function*>(dlsym(dlopen("{library}", RTLD_NOW), "cudaop_op_table"))(2);
      if (table->call(table->op(0), values, 3, &caller)) return -1;
      cudaMemcpy(&host, x, 4, cudaMemcpyDeviceToHost);
      return host;
    }}
    """
    assert box.call(box.build("user", box.write("user.cu", source))) == 8
