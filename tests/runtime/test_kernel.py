"""Compiling with NVRTC. Launching is in tests/gpu."""

from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, INCOMPATIBLE, TOOLCHAIN

CODE = "template <class T, int N> struct Pair { T a[N]; };\ntemplate <class T> __global__ void k(T* __restrict__ out, const Pair<T, 2> p, long n) { *out = p.a[0] + V; }"


def test_templates_signatures_and_the_cache(box):
    box.own_cache()
    box.write("k.cu", '\ufeff#include "v.h"\r\n' + CODE)
    header = box.write("v.h", "#include <cuda_fp16.h>\n#define V 1")
    first = box.json("kernel", "k<float>", "k.cu", "--device=8.6")
    assert first["parameters"] == ["float*", "Pair<float, 2>", "long"]
    assert first["symbol"].startswith("_Z1kIfE")
    assert (first["architecture"], first["built"]) == ("80-real", True)
    assert not box.json("kernel", "k<float>", "k.cu", "--device=8.6")["built"]
    assert box.json("kernel", "k<int>", "k.cu", "--device=8.6")["built"]
    header.write_text("#define V 2")
    assert box.json("kernel", "k<float>", "k.cu", "--device=8.6")["built"]
    header.write_text("#define V missing")
    assert (
        'identifier "missing" is undefined'
        in box.cudaop("kernel", "k<float>", "k.cu", status=COMPILE).text
    )


@pytest.mark.parametrize("arch", ["80-real", "80-virtual"])
def test_a_kernel_names_no_other_checkout(box, arch):
    def image(folder, text):
        box.write(f"{folder}/say.h", f"__device__ void say() {{ printf({text}); }}")
        source = box.write(f"{folder}/k.cu", '#include "say.h"\n__global__ void k() { say(); }')
        return box.json("kernel", "k", source, f"--arch={arch}")["image"]

    assert image("one", '"text"') == image("two", '"text"')
    assert image("one", "__FILE__") != image("two", "__FILE__")


def test_a_header_that_a_macro_names_is_never_stale(box):
    box.write("k.cu", '#define H "v.h"\n#include H\n' + CODE)
    box.write("v.h", "#define V 1")
    assert [box.json("kernel", "k<int>", "k.cu")["built"] for _ in range(2)] == [True, True]


@pytest.mark.parametrize(
    "body",
    [
        "*out = __shfl_xor_sync(~0u, expf(*out), 1)",
        "*out = tex1Dfetch<float>(cudaTextureObject_t{1}, 0)",
        "\n#ifdef cudaStreamNonBlocking\n*out = 2\n#endif\n",
    ],
)
def test_the_quick_compile_makes_the_same_code(box, body):
    def image(start):
        box.write("k.cu", f'{start}\nextern "C" __global__ void k(float* out) {{ {body}; }}')
        return Path(box.json("kernel", "k", "k.cu")["image"]).read_bytes()

    assert image("//") == image("#if 1\n#endif")


def test_the_architecture_policy(box, machine):
    machine.env["CUDA_HOME"] = box.probe()["cuda"]["root"]
    version = box.probe()["cuda"]["version"]
    machine.write("k.cu", 'extern "C" __global__ void k() {}')
    machine.gpus(89, driver=f"{version[:2]}.0")
    answer = machine.json("kernel", "k", "k.cu", TORCH_CUDA_ARCH_LIST="8.9")
    assert (answer["architecture"], answer["symbol"], answer["parameters"]) == ("89-real", "k", [])
    assert "a GPU of 8.9 cannot run" in machine.cudaop("kernel", "k", "k.cu", "--arch=7.5").text
    machine.cudaop("kernel", "k", "k.cu", "--arch=7.5", "--device=8.9", status=INCOMPATIBLE)
    future = machine.cudaop("kernel", "k", "k.cu", FAKE_GPUS=190, FAKE_DRIVER=19000).text
    assert f"above the ceiling of NVRTC {version}" in future
    assert "-virtual" in future
    assert (
        "the driver supports only CUDA 11.8"
        in machine.cudaop("kernel", "k", "k.cu", status=TOOLCHAIN, FAKE_DRIVER=11080).text
    )


@pytest.mark.standard
def test_with_nothing_but_torchs_wheels(box):
    box.hide_toolkits(with_compiler=False)
    box.python(
        r"""
        code = '#include <cuda_fp16.h>\n#include <cuda_bf16.h>\nextern "C" __global__ void k(__half* a, __nv_bfloat16 b, float c) { *a = (float)b; }'
        kernel = cudaop.kernel(code, "k")
        assert kernel.parameters == ["__half*", "__nv_bfloat16", "float"]
        raises(cudaop.InputError, "takes 3 arguments, not 1", kernel, 1, 1, None)
        raises(cudaop.InputError, "argument 3 of k", kernel, 1, 1, None, b"12", "text")
        import ctypes
        for no_pointer in (0.0, "", b"", [], (ctypes.c_float * 2)()):
            raises(cudaop.InputError, "argument 1 of k", kernel, 1, 1, no_pointer, b"12", "text")
        for null in (0, ctypes.c_void_p()):
            raises(cudaop.InputError, "argument 3 of k", kernel, 1, 1, null, b"12", "text")
        raises(cudaop.CompileError, "the code has no kernel 'other'", cudaop.kernel, code, "other")
        raises(cudaop.CompileError, "cause: NVRTC has CUDA's headers but not", cudaop.kernel, "#include <vector>", "k")
        """,
        resources.torch_python(resources.NEWEST_TORCH),
    )


@pytest.mark.full
@pytest.mark.parametrize("driver", ["12.4", "13.0"])
def test_the_remedy(machine, driver):
    python = resources.create_venv(machine / "venv")
    machine.gpus(86, driver=driver)
    machine.on_path(python.parent)
    kernel = [
        "kernel",
        "k",
        machine.write("k.cu", "#include <cuda_fp16.h>\n__global__ void k() {}"),
    ]
    machine.run(*machine.cudaop(*kernel, status=TOOLCHAIN).stderr.split("fix: ")[1].split())
    assert machine.json(*kernel)["architecture"] == "86-real"
