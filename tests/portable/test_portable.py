import pytest
from support import ops, resources
from support.box import COMPILE, ROOT

CHECKS = ROOT / "tests/portable/checks.py"
VERSIONS = [
    pytest.param("2.11", marks=pytest.mark.standard),
    pytest.param("2.9", marks=pytest.mark.full),
    pytest.param("2.16", marks=pytest.mark.full),
]
SCALE = """
#include <cudaop/op.hpp>
void scale(cudaop::In<float> x, cudaop::Out<float> y) { y[0] = FACTOR * x[0]; }
CUDAOP_OP(SIGNATURE, scale);
"""


def test_it_links_no_framework(box):
    needed = box.dynamic(ops.portable_library(box), "NEEDED")
    assert not [
        name for name in needed if any(part in name for part in ("torch", "c10", "cuda", "python"))
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_one_binary_on_each_torch(box, version):
    python, library = resources.torch_python(version), ops.portable_library(box)
    assert (
        "all passed"
        in box.run(
            python,
            CHECKS,
            library,
            "cpu",
            "features",
            "errors",
            "accuracy",
            "opcheck",
            "compiled",
            "leaks",
        ).text
    )
    assert "all passed" in box.run(python, CHECKS, library, "cpu", "in_thread", "accuracy").text


@pytest.mark.full
def test_too_old_a_torch(box):
    assert (
        "this op needs torch 2.9 or later"
        in box.run(
            resources.torch_python("2.8"), CHECKS, ops.portable_library(box), "cpu", status=1
        ).text
    )


@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[2]])
def test_our_declarations_are_torchs(box, version):
    source = """
    #include <torch/csrc/stable/c/shim.h>
    #include <cudaop/op.hpp>
    #define SAME(name, ...) static_assert(std::is_same_v<decltype(name), __VA_ARGS__>, #name);
    CUDAOP_DETAIL_TORCH_FUNCTIONS(SAME)
    CUDAOP_DETAIL_TORCH_OPTIONAL_FUNCTIONS(SAME)
    """
    source += "".join(
        f"SAME(aoti_torch_dtype_{name}, int32_t())\n"
        for name in [
            "float32",
            "float64",
            "float16",
            "bfloat16",
            "int8",
            "uint8",
            "int16",
            "int32",
            "int64",
            "bool",
        ]
    )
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
def test_load_edit_and_load_again(box):
    box.python(
        f"""
        def load(factor, signature="edit::scale(x[1]) -> y[1]", **options):
            return cudaop.load("op", code={{"op.cpp": {SCALE!r}}}, definitions={{"FACTOR": factor, "SIGNATURE": f'"{{signature}}"'}}, **options)

        assert load(2, framework="none").cudaop_op_table(1) != 0
        ops = load(2)
        import torch
        assert [load(factor).scale(torch.ones(1)).item() for factor in (2, 3, 2)] == [2, 3, 2]
        raises(cudaop.ReloadError, "already defined in another form", load, 4, "edit::scale(input[1]) -> y[1]")
        assert ops.scale(torch.ones(1)) == 2
        for signature, message in [("bad::a(x, z) -> y[1]", "names 2 arguments and 1 results"), ("bad::b(x) -> y", "needs a shape"),
                                   ("c(x)", "must start with namespace::name("), ("bad::d(x=?) -> y[1]", "torch refuses")]:
            raises(cudaop.InputError, message, load, 1, signature)

        twice = {SCALE!r} + 'CUDAOP_OP("twice::scale(other[1]) -> y[1]", scale);'
        raises(cudaop.ReloadError, "already defined in another form", cudaop.load, "op", code={{"op.cpp": twice}},
               definitions=["FACTOR=2", 'SIGNATURE="twice::scale(x[1]) -> y[1]"'])
        assert not hasattr(torch.ops.twice, "scale")

        # A mistake in the backward leaves nothing defined.
        pair = {SCALE!r} + 'CUDAOP_OP("late::back(GRADIENT[1]) -> grad_x[1]", scale);CUDAOP_BACKWARD("late::scale", "late::back");'
        load = lambda name: cudaop.load("op", code={{"op.cpp": pair.replace("GRADIENT", name)}}, definitions=["FACTOR=2", 'SIGNATURE="late::scale(x[1]) -> y[1]"'])
        raises(cudaop.InputError, "what is grad?", load, "grad")
        x = torch.ones(1, requires_grad=True)
        y = load("grad_y").scale(x)
        raises(RuntimeError, "has no second derivative", torch.autograd.grad, y, x, create_graph=True)
        assert torch.autograd.grad(y, x)[0] == 2
        """,
        resources.torch_python(),
    )


def test_the_c_table(box):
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
            std::string text = "a::f(x[..., n], k=2, s=[1]) -> y[..., (n + k) / 2 * 1, s]";
            for (int edits = i % 4; edits > 0; --edits) text.replace(dice() % text.size(), dice() % 3, dice() % 2, "[](),.=-/nk0 "[dice() % 13]);
            cudaop::detail::Op op;
            const auto overload = cudaop::detail::overload_of(f);
            cudaop::detail::describe(op, text.c_str(), &overload, 1);
            cudaop::detail::all_ops() = &op;
            const int64_t sizes[] = {3, 2, 1};
            const cudaop_value values[] = {{{nullptr, 0, -1, 2, sizes}}, {{}, 0, 2}, {{}, 0, 1, sizes + 2}, {{nullptr, 0, -1, 3, sizes}}};
            called += cudaop_op_table(1)->call(0, values, 4, nullptr) == nullptr;
          }
          return called < 7500 || called > 20000;
        }
        """,
    )
    box.program(
        "fuzz.cpp", "-fsanitize=address,undefined", "-fno-sanitize-recover", "-ldl", output="fuzz"
    )
    box.run("./fuzz", ASAN_OPTIONS="detect_leaks=0")
