"""The C interfaces: a library's own table, and those that CudaOp declares for itself."""

import pytest
from support import ops, resources
from support.box import COMPILE, PREFIX, ROOT


def test_it_links_no_framework(box):
    needed = box.dynamic(ops.portable_library(box), "NEEDED")
    assert not [
        name for name in needed if any(part in name for part in ("torch", "c10", "cuda", "python"))
    ]


def test_plain_nvcc_compiles_the_gpu_side(box):
    options = ["-std=c++17", "-arch=sm_90", "-I", PREFIX / "include", "-c", "-o", "op.o"]
    box.run(box.probe()["cuda"]["nvcc"], *options, ROOT / "examples/portable/rms_norm.cu")
    assert b"forward_kernel" in (box / "op.o").read_bytes()


@pytest.mark.standard
@pytest.mark.parametrize("version", ["2.16", pytest.param("2.11", marks=pytest.mark.full)])
def test_our_declarations_are_torchs(box, version):
    source = """
    #include <torch/csrc/stable/c/shim.h>
    #include <cudaop/op.hpp>
    #define SAME(name, ...) static_assert(std::is_same_v<decltype(name), __VA_ARGS__>, #name);
    CUDAOP_DETAIL_TORCH_FUNCTIONS(SAME)
    CUDAOP_DETAIL_TORCH_OPTIONAL_FUNCTIONS(SAME)
    """
    source += "CUDAOP_DETAIL_TORCH_LATER_FUNCTIONS(SAME)" * (version == "2.16")
    source += """
    #include <ATen/dlpack.h>
    #define PLACE(field) static_assert(offsetof(DLTensor, field) == offsetof(cudaop_dl_tensor, field));
    PLACE(device.device_id) PLACE(ndim) PLACE(dtype.bits) PLACE(dtype.lanes) PLACE(strides) PLACE(byte_offset)
    static_assert(int{CUDAOP_DL_CPU} == kDLCPU && int{CUDAOP_DL_CUDA} == kDLCUDA);
    """
    options = ["--framework=torch", "--python", resources.torch_python(version), "-DUSE_CUDA"]
    box.build("op", box.write("same.cpp", source), *options)
    assert (
        "aoti_torch_get_dim"
        in box.cudaop(
            "build",
            "op",
            box.write("other.cpp", source + "SAME(aoti_torch_get_dim, int32_t())"),
            *options,
            status=COMPILE,
        ).text
    )


@pytest.mark.standard
def test_our_declarations_are_xlas(box):
    fields = {
        "Frame CallFrame": "api context=ctx arguments=args results=rets attributes=attrs",
        "Api Api": "version=api_version create_error=XLA_FFI_Error_Create destroy_error=XLA_FFI_Error_Destroy "
        "get_stream=XLA_FFI_Stream_Get allocate=XLA_FFI_DeviceMemory_Allocate "
        "release=XLA_FFI_DeviceMemory_Free get_device=XLA_FFI_DeviceOrdinal_Get",
        "Buffer Buffer": "element=dtype data rank sizes=dims",
        "Buffers Args": "count=size items=args",
        "Attributes Attrs": "items=attrs",
        "Array Array": "count=size data",
        "Allocation DeviceMemory_Allocate_Args": "bytes=size alignment data",
        "Release DeviceMemory_Free_Args": "bytes=size data",
        "ErrorRequest Error_Create_Args": "message code=errc",
        "MetadataExtension Metadata_Extension": "metadata",
        "Metadata Metadata": "version=api_version traits",
    }
    lines = [f'#include "{ROOT}/src/native/xla_api.hpp"', "#include <xla/ffi/api/c_api.h>"]
    lines.append("using namespace cudaop::native::xla;")
    for structs, names in fields.items():
        ours, theirs = structs.split()
        for name in names.split():
            own, other = name.split("=")[0], name.split("=")[-1]
            lines.append(
                f"static_assert(offsetof({ours}, {own}) == offsetof(XLA_FFI_{theirs}, {other}));"
            )
    elements = "F32 F64 F16 BF16 S8 U8 S16 S32 S64 PRED U16 U32 U64 C64 C128 F8E4M3FN F8E5M2"
    for index, name in enumerate(elements.split()):
        lines.append(f"static_assert(element_numbers[{index}] == XLA_FFI_DataType_{name});")
    include = resources.site_packages(resources.jax_python()) / "jaxlib/include"
    box.program(
        box.write("same.cpp", "\n".join(lines)), "-isystem", include, "-fpermissive", "-w", "-c"
    )


def test_version_1_of_the_table(box):
    box.program(ROOT / "examples/portable/call_from_c.c", "-ldl")
    lines = box.run("./main", ops.portable_library(box)).stdout.splitlines()
    assert "demo::axpy(float a, Tensor x, Tensor(a2!) y) -> ()" in lines
    assert lines[-1] == "rms_norm: 0.848528 2.262742"


def test_any_signature_is_read_or_refused(box):
    box.write(
        "fuzz.cpp",
        r"""
        #include <cudaop/op.hpp>
        #include <random>
        #include <string>
        void f(cudaop::In<float>, int, cudaop::Ints, cudaop::Out<float>) {}
        int main() {
          std::mt19937 dice(1);
          int called = 0;
          for (int i = 0; i < 30000; ++i) {
            std::string text = "a::f(x[..., n], k=2, s=[1]) -> y[..., (n + k) / 2 * 1 + 0 * numel(x), s]";
            for (int edits = i % 4; edits > 0; --edits) text.replace(dice() % text.size(), dice() % 3, dice() % 2, "[](),.=-/nk0 ?'x"[dice() % 16]);
            cudaop::detail::Op op;
            const auto overload = cudaop::detail::overload_of(f);
            cudaop::detail::describe(op, text.c_str(), &overload, 1);
            cudaop::detail::all_ops = &op;
            const int64_t sizes[] = {3, 2, 1};
            const cudaop_dl_tensor x{nullptr, {CUDAOP_DL_CPU}, 2, {2, 32, 1}, sizes}, y{nullptr, {CUDAOP_DL_CPU}, 3, {2, 32, 1}, sizes};
            const cudaop_argument values[] = {{&x, 1}, {nullptr, 2}, {sizes + 2, 1}, {&y, 1}};
            const cudaop_caller caller{};
            called += op.problem == nullptr && cudaop_op_table(2)->call(&op, values, 4, &caller) == nullptr;
          }
          return called < 7500 || called > 20000;
        }
        """,
    )
    box.program(
        "fuzz.cpp", "-fsanitize=address,undefined", "-fno-sanitize-recover", "-ldl", output="fuzz"
    )
    box.run("./fuzz", ASAN_OPTIONS="detect_leaks=0")


def test_results_that_the_caller_allocates(box):
    box.program(
        box.write(
            "main.c",
            r"""
            #include <cudaop/op_table_2.h>
            #include <dlfcn.h>
            #include <stdio.h>
            #include <string.h>
            static int64_t found[4];
            static int allocate(void* user, int32_t parameter, struct cudaop_dl_tensor* tensor) {
              tensor->data = found;
              return printf("%d: %ld %ld\n", parameter, tensor->shape[0], tensor->shape[1]) < 0;
            }
            int main(int argc, char** argv) {
              cudaop_op_table_function* get = dlsym(dlopen(argv[1], RTLD_NOW), "cudaop_op_table");
              const struct cudaop_table_2* table = get(2);
              size_t index = 0;
              while (strcmp(table->op(index)->name, "demo::nonzero") != 0) ++index;
              float x[] = {9, 0, 5, 0, 7};
              const int64_t size = 4;
              const struct cudaop_dl_tensor tensor = {x, {CUDAOP_DL_CPU}, 1, {2, 32, 1}, &size, NULL, sizeof *x};
              const struct cudaop_argument value = {&tensor, 1};
              const struct cudaop_caller caller = {.allocate = allocate};
              puts(table->call(table->op(index), &value, 1, NULL));
              if (table->call(table->op(index), &value, 1, &caller) == NULL) printf("%ld %ld", found[0], found[1]);
              return get(1) != NULL || get(3) != NULL;
            }
            """,
        ),
        "-ldl",
    )
    assert box.run("./main", ops.portable_library(box)).stdout.splitlines() == [
        "demo::nonzero: it needs index, but has no allocator",
        "1: 2 1",
        "1 3",
    ]


def test_mistakes_in_signatures(box):
    mistakes = {
        "f(x, k, s) -> y[1]": "must start with namespace::name(",
        "a::f(x, k) -> y[1]": "names 2 arguments and 1 results",
        "a::f(x, k, s) -> y": "needs a shape",
        "a::f(x, x, s) -> y[1]": "has a name twice",
        "a::f(x[n + 1], k, s) -> y[1]": "no earlier argument gives the size at 'n+1'",
        "a::f(x[n], k, s) -> y[...]": "no argument gives the '...' of y",
        "a::f(x, k, s) -> y[numel(k)]": "names no tensor argument",
        "a::f(x, k, s) -> y[?]": "if it is a DynamicOut",
        "a::f(x, k, s) -> y[s + 1]": "cannot be read at '+1'",
        "a::f(x, k, s) -> y[" + "(" * 99 + "1" + ")" * 99 + "]": "cannot be read",
    }
    source = "#include <cudaop/op.hpp>\nvoid f(cudaop::In<float>, int, cudaop::Ints, cudaop::Out<float>) {}\n"
    source += "".join(f'CUDAOP_OP("{signature}", f);\n' for signature in mistakes)
    source += "int main() { for (size_t i = 0; cudaop_op_table(2)->op(i); ++i) puts(cudaop_op_table(2)->op(i)->problem); }"
    box.program(box.write("main.cpp", source), "-ldl")
    lines = box.run("./main").stdout.splitlines()
    assert len(lines) == len(mistakes)
    for line, message in zip(lines, mistakes.values()):
        assert message in line


@pytest.mark.standard
def test_libtorch_without_its_python(box):
    libtorch = resources.site_packages(resources.torch_python()) / "torch/lib/libtorch_cpu.so"
    box.python(
        f"""
        from ctypes import *
        torch = CDLL("{libtorch}")
        CDLL("{ops.portable_library(box)}")
        x, data = c_void_p(), POINTER(c_float)()
        one = byref(c_int64(1))
        float32, cpu = torch.aoti_torch_dtype_float32(), torch.aoti_torch_device_type_cpu()
        assert torch.aoti_torch_empty_strided(c_int64(1), one, one, float32, cpu, 0, byref(x)) == 0
        torch.aoti_torch_get_data_ptr(x, byref(data))
        data[0] = 3
        assert torch.aoti_torch_call_dispatcher(b"test::square", b"", byref(x)) == 0
        torch.aoti_torch_get_data_ptr(x, byref(data))
        assert data[0] == 9

        # Nothing has told autograd of the ops, so a gradient could not pass.
        def call(name, *values):
            stack = (c_void_p * 4)(None, *values)
            torch.aoti_torch_new_tensor_handle(x, stack)
            return torch.aoti_torch_call_dispatcher(name, b"", stack)

        assert call(b"test::waves") == 0
        assert call(b"aten::requires_grad_", 1) == 0
        assert call(b"test::square") == 0 and call(b"test::waves") != 0
        torch.aoti_torch_grad_mode_set_enabled(False)
        assert call(b"test::waves") == 0
        """
    )
