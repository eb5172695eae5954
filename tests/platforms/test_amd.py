"""hiprtc, and a torch for ROCm. Nothing here needs an AMD GPU."""

import ctypes.util
import struct
from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, INPUT, TOOLCHAIN
from support.fake_machine import compile_library

CODE = '#include "v.h"\ntemplate <class T> __global__ void k(T* out, long n) { *out = V * n; }'
# From LLVM's description of the AMDGPU ELF header.
AMDGPU = 224
MACHINES = {"gfx90a": 0x3F, "gfx1030": 0x36}


def target_of(image):
    header = Path(image).read_bytes()
    assert (header[:4], struct.unpack_from("<H", header, 18)[0]) == (b"\x7fELF", AMDGPU)
    return header[48]


@pytest.fixture(
    params=[pytest.param(5, marks=pytest.mark.standard), pytest.param(6, marks=pytest.mark.full)]
)
def rocm(request, box):
    """The major version: Debian 12's ROCm, or conda-forge's."""
    if request.param == 6:
        box.env["ROCM_PATH"] = resources.conda("rocm-6", "hip-runtime-amd=6")
    elif not ctypes.util.find_library("amdhip64"):
        pytest.skip("needs Debian's libamdhip64-5")
    return request.param


def test_the_soft_link_compiles_a_kernel(box, soft_link, rocm):
    if rocm == 6:
        box.env["LD_PRELOAD"] = box.env["ROCM_PATH"] / "lib/libstdc++.so.6"
    version, library = box.run(soft_link, "hiprtc", "k.co").stdout.split()
    assert int(version) // 10_000_000 == rocm
    assert library.endswith("libhiprtc.so.6" if rocm == 6 else "libamdhip64.so.5")
    assert target_of(box / "k.co") == MACHINES["gfx90a"]


def test_the_file_follows_the_runtime_version(box, soft_link):
    files = [box.run(soft_link, "hiprtc-file", v).stdout for v in (40321331, 50731921, 70051831)]
    assert files == ["libamdhip64.so.4", "libamdhip64.so.5", "libhiprtc.so.7"]


def test_a_kernel_for_a_named_target(box, rocm):
    box.own_cache()
    box.write("my src/k.cu", CODE)
    header = box.write("my src/v.h", "#define V 1")
    kernel = ["kernel", "k<float>", "my src/k.cu"]
    for name, machine in MACHINES.items():
        answer = box.json(*kernel, "--arch", name.upper())
        assert (answer["architecture"], answer["built"]) == (name, True)
        assert (answer["symbol"], answer["parameters"]) == ("_Z1kIfEvPT_l", ["float*", "long"])
        assert target_of(answer["image"]) == machine
    box.env["CUDAOP_ARCHITECTURES"] = "gfx90a"
    assert not box.json(*kernel)["built"]
    header.write_text("#define V missing")
    assert f"{box / 'my src/k.cu'}:2:" in box.cudaop(*kernel, status=COMPILE).text
    assert box.json(*kernel, "-Dmissing=2")["built"]
    unknown = box.cudaop(*kernel, "-Dmissing=2", status=COMPILE, CUDAOP_ARCHITECTURES="gfx999")
    assert "check the name gfx999" in unknown.text
    box.python("""
        kernel = cudaop.kernel('extern "C" __global__ void k() {}', "k")
        raises(cudaop.IncompatibleError, "launches only on NVIDIA's GPUs", kernel, 1, 1)
        """)


def test_without_hiprtc_and_with_bad_targets(machine):
    kernel = ["kernel", "k", machine.write("k.cu", "__global__ void k() {}"), "--arch"]
    text = machine.cudaop(*kernel, "gfx90a", status=TOOLCHAIN).text
    assert "no usable hiprtc" in text
    assert "fix: install ROCm" in text
    assert "one AMD target" in machine.cudaop(*kernel, "gfx90a;9.0", status=INPUT).text
    for target in ("gfx", "gfx90a:fast+", "gfx90a/../x"):
        assert "is not an AMD target" in machine.cudaop(*kernel, target, status=INPUT).text


def test_a_torch_without_cudas_streams_gets_an_error(box):
    """ROCm's torch calls its GPUs cuda, but has no libtorch_cuda.so. This one is also 2.13."""
    dtypes = "float32 float64 float16 bfloat16 int8 uint8 int16 int32 int64 bool uint16 uint32 uint64 complex64 complex128 float8_e4m3fn float8_e5m2"
    unused = "library_init_fragment library_init_impl library_def copy_ delete_tensor_object empty_strided"
    unused += " call_dispatcher grad_mode_is_enabled new_tensor_handle"
    torch = """
    #include <stdint.h>
    static int64_t one = 1;
    void (*kernel)(uint64_t*, uint64_t, uint64_t);
    int freed_boxes;
    uint64_t aoti_torch_abi_version() { return 0x020DULL << 48; }
    int aoti_torch_device_type_cpu() { return 0; }
    int aoti_torch_device_type_cuda() { return 1; }
    int aoti_torch_library_impl(void* l, char* n, void* k) { kernel = k; return 0; }
    int aoti_torch_get_data_ptr(void* t, void** out) { *out = t; return 0; }
    int aoti_torch_get_dim(void* t, int64_t* out) { *out = 1; return 0; }
    int aoti_torch_get_sizes(void* t, int64_t** out) { *out = &one; return 0; }
    int aoti_torch_get_strides(void* t, int64_t** out) { *out = &one; return 0; }
    int aoti_torch_get_dtype(void* t, int* out) { *out = 0; return 0; }
    int aoti_torch_get_device_type(void* t, int* out) { *out = 1; return 0; }
    int aoti_torch_get_device_index(void* t, int* out) { *out = 0; return 0; }
    int aoti_torch_is_defined(void* t, _Bool* out) { *out = 1; return 0; }
    int torch_delete_stable_ivalue(uint64_t* box) { return !++freed_boxes; }
    """
    torch += "".join(f"int aoti_torch_{name}() {{ return 0; }}" for name in unused.split())
    torch += "".join(
        f"int aoti_torch_dtype_{n}() {{ return {i}; }}" for i, n in enumerate(dtypes.split())
    )
    library = compile_library(box / "libtorch_cpu.so", torch)
    op = """
    #include <cudaop/op.hpp>
    void touch(cudaop::Optional<cudaop::In<float>>, cudaop::Stream) { abort(); }
    CUDAOP_OP("demo::touch(x)", touch);
    """
    main = """
    #include <dlfcn.h>
    #include <cstdint>
    #include <cstdio>
    #include <exception>
    extern "C" void (*kernel)(uint64_t*, uint64_t, uint64_t);
    extern "C" int freed_boxes;
    int main(int, char** argv) try {
      dlopen(argv[1], RTLD_NOW);
      float tensor = 0;
      uint64_t box = reinterpret_cast<uint64_t>(&tensor), stack = reinterpret_cast<uint64_t>(&box);
      kernel(&stack, 1, 0);
    } catch (const std::exception& error) {
      std::printf("%s; freed %d", error.what(), freed_boxes);
    }
    """
    box.program(box.write("main.cpp", main), library, "-ldl", f"-Wl,-rpath,{box.folder}")
    text = box.run("./main", box.build("op", box.write("op.cu", op))).text
    assert "demo::touch: the framework cannot use cuda:0 through CUDA; with ROCm" in text
    assert text.endswith("freed 1")
