"""Which function and which build a call runs: variants, edits, and compiled code."""

import pytest
from support.small_ops import with_torch

pytestmark = pytest.mark.standard
OLDER = pytest.param("2.11", marks=pytest.mark.full)


def test_functions_that_no_call_can_tell_apart(box):
    box.python(
        """
        head = '''#include <cudaop/op.hpp>
        using namespace cudaop;
        template <class X, class N, class Y, int = 0> void f(X, N, Out<Y>) {}
        '''
        def load(other, result="y"):
            return cudaop.ops("a", code={"a.cpp": head + f'CUDAOP_OP("a::f(x, n) -> {result}[1]", f<In<float>, int, float>, {other});'})

        for other in ("In<float>, int, float, 1", "In<float>, long, float", "Strided<In<float>>, int, float", "In<float>, int, Half"):
            raises(cudaop.InputError, "functions 1 and 2 take tensors of the same types", load, f"f<{other}>")
        assert load("f<In<double>, int, float>").f and load("f<In<float>, int, Half>", "grad_x").f
        """
    )


def test_a_variant_replaces_nothing(box):
    result = with_torch(
        box,
        """
        body = 'CUDAOP_OP("v::f(x[1]) -> y[1]", mul<SIZE>);'
        variants = {k: load(body, definitions={"SIZE": k}) for k in (2, 3, 4)}
        variants[5] = load(body, cxx_options="-DSIZE=5")
        variants[6] = load(body, environment={"CXX": "g++ -DSIZE=6"})
        variants[7] = load(body, definitions={"SIZE": 7}, how=cudaop.ops)
        assert {k: ops.f(one).item() for k, ops in variants.items()} == {k: k for k in variants}
        assert variants[2] is torch.ops.v

        # An edit replaces its own variant, and cudaop.ops() none.
        assert load(body.replace("<SIZE", "<-SIZE"), definitions={"SIZE": 3}) is variants[3]
        assert load(body.replace("<SIZE", "<-SIZE"), definitions={"SIZE": 2}, how=cudaop.ops).f(one) == -2
        assert [variants[k].f(one).item() for k in (2, 3, 4)] == [2, -3, 4]

        # These return no namespace, so they refuse.
        raises(OSError, "libop.so", torch.ops.load_library, load(body, definitions={"SIZE": 8}, how=cudaop.build))
        assert torch.ops.v.f(one) == 2

        # Names that nobody has asked for are given up.
        load(op("loose::f(x[1]) -> y[1]"), how=cudaop.ops)
        assert load(op("loose::f(x[1]) -> y[1]", 3), build_type="Debug") is torch.ops.loose and torch.ops.loose.f(one) == 3
        """,
    )
    assert "holds the ops of another library or variant" in result.text


def test_an_edit_leaves_no_old_code(box):
    with_torch(
        box,
        """
        first = with_backward("r::f") + op("r::kept(x[1]) -> y[1]")
        pending = load(first).f(torch.ones(1, requires_grad=True))
        ops = load(op("r::g(x[1]) -> y[1]", 3) + op("r::kept(x[1]) -> y[1]", 3))
        raises(RuntimeError, "an edit has removed r::f", ops.f, one)
        raises(RuntimeError, "replaced since this forward pass", pending.backward)
        assert ops.g(one) == ops.kept(one) == 3
        assert load(first).f(one) == slope(ops.f) == 2

        from cudaop.torch import load_inline
        for k in (2, 3):
            table = f"template <class T> void t(cudaop::In<T> x, cudaop::Out<T> y) {{ static const T c[] = {{0, {k}}}; y[0] = c[int(x[0])]; }}"
            load_inline("inline", HEAD + table + 'CUDAOP_OP("inl::f(x) -> y[1]", t<float>);', is_python_module=False, no_implicit_headers=True)
            assert torch.ops.inl.f(one) == k
        """,
    )


@pytest.mark.parametrize("version", [None, OLDER])
def test_compiled_code_follows_an_edit(box, version):
    script = """
        import threading, torch._inductor.config
        torch._inductor.config.cpp.vec_isa_ok = False  # It only saves trial compiles.

        def build(backward):
            backwards = op("c::g3(grad_y[1]) -> grad_x[1]", 3) + op("c::g4(grad_y[1]) -> grad_x[1]", 4)
            body = op("c::f(x[1]) -> y[1]", backward) + backwards + f'CUDAOP_BACKWARD("c::f", "c::g{backward}");'
            thread = threading.Thread(target=load, args=[body])
            thread.start(), thread.join()

        load(op("first::f(x[1]) -> y[1]"))
        fast, pending = torch.compile(lambda x: torch.ops.c.f(x), fullgraph=True), []
        own = torch.compile(lambda x: functions.f(x), fullgraph=True)
        for backward in ORDER:
            build(backward)
            torch.compiler.config.cache_key_tag = "the user's"
            for y in pending:
                raises(RuntimeError, "replaced since this forward pass", y.backward, one)
            assert slope(fast) == fast(one) == backward
            pending.append(fast(torch.ones(1, requires_grad=True)))
        assert torch.compiler.config.cache_key_tag.startswith("the user's")
        for factor in ORDER:
            functions = load(with_backward("own::f", factor), how=cudaop.ops)
            assert slope(own) == factor
        """
    # The second process finds torch's caches on disk.
    for order in ("[3, 4]", "[4]"):
        caches = {"TORCHINDUCTOR_CACHE_DIR": box / "inductor", "TORCHINDUCTOR_COMPILE_THREADS": 1}
        with_torch(box, script.replace("ORDER", order), version, **caches)
