"""Kernel ops without a GPU: everything but the launch."""

import time
from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, INPUT, ROOT

EXAMPLES = ROOT / "examples/kernels"
SOURCES = [
    EXAMPLES / "axpy.cu",
    EXAMPLES / "rms_norm.cu",
    ROOT / "tests/portable/scripts/launches.cu",
]
DESCRIBE = """
import torch
ops = cudaop.load("kernels", {sources}, architectures="9.0", compiler={compiler!r})
print(*(getattr(ops, name).default._schema for name in ("axpy", "rms_norm", "mixed", "together")))
x, weight = torch.ones(3, 8, device="meta", requires_grad=True), torch.ones(8, device="meta")
y, rstd = torch.compile(ops.rms_norm, fullgraph=True, backend="aot_eager")(x, weight)
assert torch.autograd.grad(y.sum(), x)[0].shape == (3, 8) and rstd.shape == (3,)
raises(RuntimeError, "weight must have the shape [n], which is [8]", ops.rms_norm, x, weight[:5])
raises(RuntimeError, "for which it has no function", ops.axpy, 1.0, torch.ones(1), torch.ones(1))
print(sorted(kernel["name"].count("<") for kernel in cudaop.inspect(ops).kernels))
"""


@pytest.mark.standard
def test_nvrtc_and_nvcc_make_the_same_ops(box):
    def describe(compiler):
        script = DESCRIBE.format(sources=[*map(str, SOURCES)], compiler=compiler)
        return box.python(script, resources.torch_python()).stdout

    with_nvcc = describe("nvcc")
    assert "kernels::axpy(float a, Tensor x, Tensor(a2!) y) -> ()" in with_nvcc
    box.hide_toolkits(with_compiler=False)
    assert describe(None) == with_nvcc


CHOSEN = """
#include <cudaop/op.hpp>
template <int size> __global__ void k(cudaop::In<float>, bool, cudaop::Zeroed<cudaop::Out<float>>) {}
CUDAOP_KERNEL_OP("a::k(x[..., n], on) -> y[...] <<<2 * sm_count, " CUDAOP_TEXT(THREADS) ">>>", KERNELS);
CUDAOP_BATCHED("a::k");
"""


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_conditions_and_names_in_the_launch(box, compiler):
    box.python(
        f"""
        def load(kernels):
            code = {CHOSEN!r}.replace("KERNELS", kernels)
            return cudaop.ops("a", code=code, compiler={compiler!r}, definitions=dict(THREADS=64))

        assert load('CUDAOP_WHEN("n == 1 && on", k<1>), CUDAOP_WHEN("n%2==0", k<2>), k<3>').k
        raises(cudaop.InputError, "'n==' cannot be read", load, 'CUDAOP_WHEN("on", k<1>), CUDAOP_WHEN("n ==", k<2>)')
        raises(cudaop.InputError, "put the first into a CUDAOP_WHEN", load, 'k<1>, CUDAOP_WHEN("on", k<2>)')
        """
    )


def test_mistakes(box):
    box.python(
        r"""
        def load(launch, parameter="int", macro="CUDAOP_KERNEL_OP", **options):
            code = f'#include <cudaop/op.hpp>\n__global__ void k({parameter}) {{}}\n{macro}("a::k(n) {launch}", k); CUDAOP_NO_GRADIENT("a::k");'
            return cudaop.ops("a", code=code, compiler="nvrtc", **options)

        assert load("<<<dim3(n, 2), max(n, 1), 0, cluster=dim3(1, 2), cooperative>>>").k
        for launch, message in [("", "has <<<grid, block>>>"), ("<<<1>>>", "needs a grid and a block"), ("<<<m, 1>>>", "in the shape of the grid"), ("<<<1, 1, 0, 0>>>", "cannot be read at '0'")]:
            raises(cudaop.InputError, message, load, launch)
        raises(cudaop.CompileError, "the kernel of an op takes In", load, "<<<1, 1>>>", "float*")
        raises(cudaop.CompileError, "a.cu(2): error", load, "<<<1, 1>>>", "unknown")
        raises(cudaop.CompileError, "CUDAOP_OP needs nvcc", load, "", macro="CUDAOP_OP")
        raises(cudaop.InputError, "it needs a link", load, "<<<1, 1>>>", link_libraries="m")
        """
    )
    assert (
        "only into the cache"
        in box.cudaop("build", "a", SOURCES[0], "--compiler=nvrtc", "-o", "a.so", status=INPUT).text
    )


def test_the_hopper_example_compiles(box):
    answer = box.json(
        "kernel", "swap_tiles", EXAMPLES / "swap_tiles.cu", "--device=9.0", CUDAARCHS=""
    )
    assert answer["parameters"] == ["cudaop::TensorMap", "float*"]
    assert "cp.async.bulk.tensor" in box.cudaop("inspect", answer["image"], "--format=ptx").text


@pytest.mark.parametrize(
    "options",
    [
        ["-I", "inc"],
        ["-I=inc"],
        ["--include-path=inc"],
        ["-Iinc", "--pre-include", "k.h"],
        ["-include=inc/k.h"],
    ],
)
def test_each_spelling_of_an_include_is_followed(box, options):
    is_forced = any("k.h" in option for option in options)
    box.write(
        "k.cu", '#include "k.h"\n' * (not is_forced) + "__global__ void k(int* y) { *y = K; }"
    )
    for value in (1111, 2222):
        box.write("inc/k.h", f"#define K {value}\n")
        image = box.json(
            "kernel", "k", "k.cu", "--arch=compute_80", *(f"--option={one}" for one in options)
        )["image"]
        assert str(value).encode() in Path(image).read_bytes()


def test_specialising(box):
    box.python(
        """
        family = cudaop.kernel("template <class T, bool B> __global__ void k(T* y) { *y = B ? N : 0; }", "k<{T}, {B}>", definitions={"N": 1111})
        raises(cudaop.InputError, "call specialize(T=...)", family, 1, 1, None)
        kernel = family.specialize(T="int64", B=True)
        assert kernel is family.specialize(T="int64", B=True) and kernel.parameters == ["long*"]
        assert "registers  stack and spills" in str(cudaop.inspect(kernel))
        assert "1111" in cudaop.inspect(kernel).ptx() and "2222" in cudaop.inspect(kernel.specialize(N=2222)).ptx()
        """
    )


@pytest.mark.standard
def test_heavy_headers_are_compiled_once(box):
    def build(value, **variables):
        box.write(
            "k.cu",
            f"// A sum.\n#include <cub/block/block_reduce.cuh>\n#include <v.h>\n\n__global__ void k(int* y) {{ *y = cub::BlockReduce<int, 32>().Sum(V + {value}); }}",
        )
        start = time.monotonic()
        answer = box.json("kernel", "k", "k.cu", "-Iinc", "--arch=compute_80", *wheels, **variables)
        return Path(answer["image"]).read_bytes(), time.monotonic() - start

    # torch's NVRTC, whose wheels have no CUB.
    wheels = ["--python", resources.torch_python()]
    box.own_cache()
    box.write("inc/v.h", "#define V 1000\n")
    build(1)
    (image, quick), (stock, slow) = (
        build(2),
        build(2, CUDAOP_NO_PCH=1, CUDAOP_CACHE_DIR=box / "other"),
    )
    assert b"1002" in image and b"1002" in stock
    # The best of several, since other tests run meanwhile.
    assert min(quick, *(build(value)[1] for value in (3, 4, 5))) < slow / 2
    box.write("inc/v.h", "#define V 3000\n")
    assert b"3002" in build(2)[0]
    box.write("k.cu", (box / "k.cu").read_text() + "\nwrong;")
    assert (
        "k.cu(6): error"
        in box.cudaop(
            "kernel", "k", "k.cu", "-Iinc", "--arch=compute_80", *wheels, status=COMPILE
        ).text
    )


@pytest.mark.parametrize("directive", ["%:include", "#inc\\\nlude"])
def test_odd_directives_are_followed(box, directive):
    box.write("k.cu", directive + ' "v.h"\n__global__ void k() {}')
    for value in (1, 2):
        box.write("v.h", f"// {value}")
        assert box.json("kernel", "k", "k.cu")["built"]


def test_only_the_wanted_kernel_is_compiled(box):
    def kernels(*options, head=""):
        chosen = 'CUDAOP_WHEN("on", k<1>), CUDAOP_WHEN("n > 1", k<2>), k<3>'
        source = box.write("a.cu", head + CHOSEN.replace("KERNELS", chosen))
        answer = box.json("build", "a", source, "--compiler=nvrtc", "-DTHREADS=1", *options)
        [module] = answer["modules"]
        [op] = [op for op in module["ops"] if op["kernels"]]
        compiled = [not name.isdigit() for name in op["kernels"]]
        names = [one["name"] for one in box.json("inspect", module["image"])["kernels"]]
        assert sum("k<" in name for name in names) == sum(compiled)
        return op["kernels"], compiled, answer["hash"]

    names, compiled, first_hash = kernels("--device=8.0", "--instance=0")
    assert compiled == [False, False, True]
    assert kernels("--device=8.0", f"--instance={names[1]}")[1:] == (
        [False, True, True],
        first_hash,
    )
    assert kernels("--device=8.0", "--instance=0", head="// Edited.")[2] != first_hash
    assert all(kernels("--instance=0")[1])
    box.write("v.h")
    assert all(kernels("--device=8.0", "--instance=0", head='#define V "v.h"\n#include V')[1])
    assert all(
        kernels(
            "--device=8.0",
            "--instance=0",
            head="__device__ int shared; __global__ void other() { ++shared; }",
        )[1]
    )


@pytest.mark.parametrize(
    "parameter, message",
    [
        ("Tiled<In<float>, Tile<300>>", "each from 1 to 256"),
        ("Tiled<In<float>, Tile<8>, 16>", "the swizzle is"),
        ("Strided<Tiled<In<float>, Tile<8>>>", "Tiled goes around all else"),
    ],
)
def test_wrong_tiles(box, parameter, message):
    code = f'#include <cudaop/op.hpp>\nusing namespace cudaop;\n__global__ void k({parameter}) {{}}\nCUDAOP_KERNEL_OP("a::k(x) <<<1, 1>>>", k);'
    arguments = ["build", "a", box.write("a.cu", code), "--compiler=nvrtc"]
    assert message in box.cudaop(*arguments, status=COMPILE).text


def test_the_matrix_product_keeps_its_wgmma_asynchronous(box):
    result = box.cudaop(
        "build",
        "m",
        EXAMPLES / "matmul.cu",
        "--compiler=nvrtc",
        "--cuda-option=-Xptxas=-v",
        CUDAARCHS="90",
    )
    assert "serialized" not in result.text and result.text.count(" 0 bytes spill stores") == 2


def test_a_later_compile_has_the_text_that_was_loaded(box):
    box.write("v.h", "#define V 1000")
    box.write(
        "k.cu",
        """
        #include <cudaop/op.hpp>
        #include "v.h"
        template <int N> __global__ void k(bool, cudaop::Out<int> y) { y[0] = V + 1110 + N; }
        CUDAOP_KERNEL_OP("late::k(on) -> y[] <<<1, 1>>>", CUDAOP_WHEN("on", k<1>), k<2>);
        """,
    )
    box.python(
        """
        import pathlib, pickle
        ops = cudaop.ops("late", "k.cu", compiler="nvrtc", tool_options="--device=8.0")
        assert b"1110 + N" not in pickle.dumps(ops)
        source = pathlib.Path("k.cu")
        source.write_text(source.read_text().replace("1110", "2220"))
        assert "2111" in cudaop.inspect(ops).ptx()
        pathlib.Path("v.h").write_text("#define V 2000")
        raises(cudaop.ReloadError, "has changed since it was loaded", cudaop.inspect, ops)
        """
    )
