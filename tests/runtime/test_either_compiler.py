"""One file means the same to nvcc and to NVRTC, and NVRTC's options work or are refused."""

import re
from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, INPUT, PREFIX

HEADERS = PREFIX / "include/cudaop"
COMPILERS = ["nvcc", "nvrtc"]


def ptx_of(box, compiler, source, *options):
    options = ["--arch=8.0+PTX", f"--compiler={compiler}", *options]
    return box.cudaop("inspect", "--format=ptx", box.build("k", source, *options)).stdout


def kernel_op(box, body, start=""):
    code = (
        f"{start}#include <cudaop/op.hpp>\n__global__ void k(cudaop::Out<double> y) {{ {body} }}\n"
    )
    return box.write("k.cu", code + 'CUDAOP_KERNEL_OP("k::k() -> y[1] <<<1, 1>>>", k);')


@pytest.mark.parametrize("compiler", COMPILERS)
def test_assert_is_live_unless_a_build_type_is_named(box, compiler):
    source = kernel_op(
        box, "assert(y[0] > 0);", "#ifndef __CUDACC_RTC__\n#include <assert.h>\n#endif\n"
    )
    assert "__assertfail" in ptx_of(box, compiler, source)
    assert "__assertfail" not in ptx_of(box, compiler, source, "--build-type=Release")


def test_only_the_runtime_path_keeps_asserts(box):
    box.write("a.c")
    box.write("plain.json", '{"format": 1, "name": "a", "sources": ["a.c"]}')
    box.write(
        "named.json", '{"format": 1, "name": "a", "sources": ["a.c"], "build_type": "Release"}'
    )
    for arguments, is_live in [
        (["a", "a.c"], True),
        (["--recipe=plain.json"], True),
        (["a", "a.c", "-o", "liba.so"], False),
        (["--recipe=named.json"], False),
    ]:
        commands = box.cudaop("build", *arguments, "--dry-run").text
        assert "-O3" in commands and ("-DNDEBUG" not in commands) == is_live


def test_the_constants_are_those_of_the_c_library(box):
    names = re.findall(r"#define (\w+) ", (HEADERS / "detail/ops/nvrtc_constants.hpp").read_text())
    assert {"INFINITY", "NAN", "M_PI", "INT_MAX", "INT64_MIN", "FLT_MAX"} < set(names)
    # What is stored shows each one's value, size and sign.
    stores = "".join(
        f"{{ constexpr auto c = {name}; y[{3 * i}] = c != c ? -7.0 : c; y[{3 * i + 1}] = sizeof c; y[{3 * i + 2}] = c * 0 - 1 > 0; }}"
        for i, name in enumerate(names)
    )
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "limits", "stdint", "float"))
    source = kernel_op(
        box,
        f"volatile double* const p = y.data(); {stores.replace('y[', 'p[')}",
        f"#ifndef __CUDACC_RTC__\n{headers}#endif\n",
    )
    by_nvcc, by_nvrtc = (
        re.findall(r"(?:mov|st)\.[\w.]+\s+[^,]+, (-?\d\w*);", ptx_of(box, one, source))
        for one in COMPILERS
    )
    assert len(by_nvcc) > len(names) / 2 and by_nvrtc == by_nvcc


def test_a_kernel_may_define_the_constants_itself(box):
    code = "#include <cuda/std/climits>\n#include <cuda/std/cmath>\n#define M_PI 3\n"
    box.write(
        "k.cu",
        code
        + "__global__ void k() { static_assert(M_PI + M_E == 5 && INT_MAX > 0 && INFINITY > 0); }",
    )
    assert "warning" not in box.cudaop("kernel", "k", "k.cu", "-DM_E=2").text


@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_macro_breaks_the_headers(box, compiler):
    """Each name that they use is a macro here, but those that the file itself needs."""
    text = (HEADERS / "detail/ops/hide_macros.h").read_text()
    names = set(re.findall(r"#undef (\w+)", text))
    assert {"T", "size", "count", "detail"} < names
    # The language's own words, and those that CUDA's macros expand to.
    needed = "In Out void float static auto char true static_assert sizeof nullptr const struct enum extern template typename global device host"
    names -= set(needed.split())
    macros = "".join(f"#undef {name}\n#define {name} 1 +\n" for name in sorted(names))
    checks = "".join(
        f"#if ({name} 1) != 2\n#error {name} was not brought back\n#endif\n"
        for name in sorted(names)
    )
    ops = """
        __global__ void my_kernel(cudaop::In<float>, cudaop::Out<float>) {}
        CUDAOP_KERNEL_OP("m::f(x) -> y[1] <<<1, 1>>>", my_kernel);
        CUDAOP_KERNEL_OP("m::g(grad_y) -> grad_x[1] <<<1, 1>>>", my_kernel);
        CUDAOP_BACKWARD("m::f", "m::g");
        CUDAOP_NO_GRADIENT("m::g", "grad_y");
        """
    source = box.write("m.cu", f"{macros}#include <cudaop/op.hpp>\n{checks}{ops}")
    box.build("m", source, f"--compiler={compiler}", "-DLayout=1", "-Dseen_by_kernels")


def test_definitions_reach_a_kernel_past_the_headers(box):
    box.write("first.h", "#define stride 300\n")
    source = kernel_op(
        box, "y[0] = T(dim + stride + count + TWICE(500));\n#ifdef GONE\n#error\n#endif\n"
    )
    options = [
        "-DT=int",
        "-Ddim=20",
        "-Dcount",
        "-DTWICE(x)=2*x",
        "-DGONE",
        "--cuda-option=-UGONE",
        "--cuda-option=--pre-include=first.h",
    ]
    assert "4653524634887520256" in ptx_of(box, "nvrtc", source, *options)  # 1321.0
    kernel_op(box, "\nwrong;")
    assert (
        "k.cu(3): error"
        in box.cudaop("build", "k", source, "--compiler=nvrtc", *options, status=COMPILE).text
    )


def test_the_systems_macros_are_all_there_afterwards(box):
    def macros(header):
        box.write("a.cpp", f"#include <cudaop/{header}>")
        lines = box.run("g++", "-std=c++17", "-dM", "-E", "-I", PREFIX / "include", "a.cpp").stdout
        return {line for line in lines.splitlines() if "CUDAOP_" not in line}

    assert macros("op.hpp") == macros("detail/ops/host.hpp")


@pytest.mark.parametrize(
    "option",
    [
        "-Xptxas=--options-file=limit",
        "--ptxas-options=-O3 -optf limit",
        "-Xptxas=-o,out.cubin",
        "--pch",
        "--use-pch=a.pch",
        "--create-pch=a.pch",
        "--time=time.csv",
        "--fdevice-time-trace=trace",
        "-dlto",
        "--optix-ir",
        "--fdevice-syntax-only",
        "-Xptxas=-c",
    ],
)
def test_options_that_are_refused(box, option):
    box.write("k.cu", "__global__ void k() {}")
    assert (
        "fix: leave it out"
        in box.cudaop("kernel", "k", "k.cu", f"--option={option}", status=INPUT).text
    )
    assert [file.name for file in box.folder.iterdir()] == ["k.cu"]


def test_an_unknown_option_is_never_cached(box):
    box.own_cache()
    box.write("k.cu", "__global__ void k() {}")
    for options, is_cached in [
        (["-Xnvvm=-opt=0"], False),
        (["-Xptxas", "-O1", "-ftz=true", "--use_fast_math"], True),
    ]:
        arguments = ["kernel", "k", "k.cu", *(f"--option={one}" for one in options)]
        assert [box.json(*arguments)["built"] for _ in range(2)] == [True, not is_cached]


@pytest.mark.parametrize("option", ["-rdc=true", "-dc", "-ewp"])
def test_code_is_never_left_unlinked(box, option):
    def image(*options):
        return Path(box.json("kernel", "k", "k.cu", *options)["image"]).read_bytes()

    box.write("k.cu", "__global__ void k(int* x) { *x = 1; }")
    assert image(f"--option={option}") == image()
    for code in (
        "__global__ void c() {}\n__global__ void k() { c<<<1, 1>>>(); }",
        "__device__ void f();\n__global__ void k() { f(); }",
    ):
        box.write("k.cu", code)
        assert (
            "cause: the code needs a device link"
            in box.cudaop("kernel", "k", "k.cu", f"--option={option}", status=COMPILE).text
        )


@pytest.mark.parametrize("compiler", COMPILERS)
def test_wgmma_names_its_architecture(box, compiler):
    source = kernel_op(box, 'asm volatile("wgmma.fence.sync.aligned;");')
    arguments = ["build", "k", source, f"--compiler={compiler}"]
    assert "build it for 9.0a" in box.cudaop(*arguments, "--arch=9.0", status=COMPILE).text
    box.cudaop(*arguments, "--arch=9.0a")


def test_a_kernel_that_is_only_ptx(box):
    box.python(
        """
        seen = cudaop.inspect(cudaop.kernel("__global__ void k(float* y) { *y = 1; }", "k", architectures="compute_90"))
        assert ".entry" in seen.ptx() and seen.kernels == []
        raises(cudaop.InputError, "holds no machine code", seen.sass)
        """
    )


def test_specialisations_are_of_one_version(box):
    box.write("inc/v.h", "#define V 1\n")
    box.python(
        """
        family = cudaop.kernel('#include "v.h"\\ntemplate <int N> __global__ void k(int* y) { *y = N + V; }', "k<{N}>", include_directories="inc")
        first = family.specialize(N=1)
        assert family.specialize(N=2) is not first
        open("inc/v.h", "w").write("#define V 2\\n")
        assert family.specialize(N=1) is first
        raises(cudaop.ReloadError, "a header has changed", family.specialize, N=3)
        """
    )


@pytest.mark.standard
def test_numpys_scalars_as_definitions(box):
    box.python(
        """
        import enum, numpy
        code = {"a.c": "#include <math.h>\\nint value() { return V; }"}
        build = lambda value: cudaop.build("a", code=code, definitions={"V": value})
        for theirs, own in [(numpy.True_, True), (numpy.array(False), False), (numpy.float32(0.1), float(numpy.float32(0.1))), (numpy.uint8(3), 3), (enum.IntEnum("E", "a").a, 1)]:
            assert build(theirs) == build(own)
        for wrong in (b"1", numpy.ones(2)):
            raises(cudaop.InputError, "cannot be a macro's value", build, wrong)
        family = cudaop.kernel("template <bool B> __global__ void k(float* y) { *y = V; }", "k<{B}>")
        assert family.specialize(B=numpy.True_, V=numpy.int64(2)) is family.specialize(B=True, V=2)
        assert family.specialize(B=True, V=0.0) is not family.specialize(B=True, V=-0.0)
        assert "-8388608" in cudaop.inspect(family.specialize(B=True, V=-numpy.inf)).ptx()
        """,
        resources.jax_python(),
    )


@pytest.mark.standard
def test_arguments_are_never_read_as_another_type(box):
    box.python(
        """
        import ctypes, ml_dtypes, numpy, struct
        from cudaop._kernel_arguments import pack

        class Array:
            def __init__(self, typestr, is_read_only=False):
                self.__cuda_array_interface__ = dict(typestr=typestr, data=(256, is_read_only))

        for value, kind, expected in [
            (numpy.True_, "int", struct.pack("i", 1)),
            (numpy.False_, "bool", b"\\0"),
            (numpy.int64(2), "float", struct.pack("f", 2)),
            (numpy.float16(1.5), "__nv_bfloat16", ml_dtypes.bfloat16(1.5).tobytes()),
            (ml_dtypes.bfloat16(1.5), "cudaop::Half", numpy.float16(1.5).tobytes()),
            (numpy.complex64(1j), "float2", struct.pack("ff", 0, 1)),
            (ml_dtypes.float8_e5m2(2), "__nv_fp8_e5m2", b"\\x40"),
            (numpy.ones((), "i4,f4")[()], "Pair", struct.pack("if", 1, 1)),
            (Array("<f4", True), "float const*", struct.pack("Q", 256)),
        ]:
            assert pack(value, kind) == expected, (value, kind)
        for number in numpy.random.default_rng(1).normal(size=1000).astype("f"):
            assert pack(number, "__nv_bfloat16") == ml_dtypes.bfloat16(number).tobytes()
        for value, kind in [
            (b"\\0", "bool"), ("False", "bool"), (b"1234", "int"), (numpy.float64(1), "float2"), (numpy.float32(1), "Mode"),
            (ctypes.c_float(1), "Mode"), (numpy.int32([1, 2]), "float2"), (numpy.uint8(1), "__nv_fp8_e4m3"), (True, "float*"),
            (Array("|u1"), "__nv_fp8_e4m3*"), (Array("|u1"), "signed char*"), (Array("<f4", True), "float*"),
        ]:
            raises((TypeError, struct.error), "", pack, value, kind)
        """,
        resources.jax_python(),
    )


def test_cxx_arguments_are_never_read_as_another_type(box):
    source = """
        #include <cudaop/detail/loading/argument_types.hpp>
        using namespace cudaop::detail;
        template <class T> bool misread(const char* name) { return would_be_misread(number_type_of<T>(), number_type_named(name)); }
        int main() {
          const bool refused = misread<int>("float") && misread<double>("long") && misread<const double*>("float const*") &&
                               misread<int*>("float*") && misread<double>("float*") && misread<short>("__half");
          const bool any_other = misread<float>("float") || misread<int>("unsigned int") || misread<float*>("float const*") ||
                                 misread<void*>("float*") || misread<unsigned long>("float*") || misread<float*>("float4*") ||
                                 misread<unsigned short*>("__half*") || misread<char*>("int*");
          return !refused || any_other;
        }
        """
    box.program(box.write("main.cpp", source))
    box.run("./main")
