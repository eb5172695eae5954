"""Opening libraries: again, beside each other, in threads, and those of earlier releases."""

import pytest
from support import resources
from support.box import ROOT
from support.small_ops import with_torch

pytestmark = pytest.mark.standard
OLD = ROOT / "tests/fixtures/op-table-1"


def test_edit_and_load_again(box):
    with_torch(
        box,
        """
        assert load(op("edit::f(x[1]) -> y[1]"), framework="none").cudaop_op_table(2) != 0
        assert [load(op("edit::f(x[1]) -> y[1]", k)).f(one).item() for k in (2, 3, 2)] == [2, 3, 2]
        raises(cudaop.ReloadError, "already defined in another form", load, op("edit::f(input[1]) -> y[1]"))
        assert torch.ops.edit.f(one) == 2
        pending = torch.ops.edit.f(torch.ones(1, requires_grad=True))
        load(op("edit::f(x[1]) -> y[1]", 3))
        raises(RuntimeError, "replaced since this forward pass", pending.backward)
        raises(cudaop.InputError, "torch refuses", load, op("bad::d(x=?) -> y[1]"))
        raises(cudaop.InputError, "no earlier argument gives the size at 'm'", load, op("bad::d(x[n]) -> y[m]"))

        # A mistake leaves nothing defined.
        raises(cudaop.ReloadError, "another form", load, op("late::f(x) -> y[1]") + op("late::f(z) -> y[1]"))
        first = op("late::f(x[1]) -> y[1]")
        for rest, message in [
            (op("late::g(grad_y) -> gard_x[1]") + 'CUDAOP_BACKWARD("late::f", "late::g");', "what is gard_x?"),
            (op("late::g(y) -> grad_x[1]") + 'CUDAOP_BACKWARD("late::f", "late::g");', "takes no gradient"),
            ('CUDAOP_NO_GRADIENT("late::typo");', "late::typo is no op"),
            ('CUDAOP_NO_GRADIENT("late::f", "x", "z");', '"z" of late::f: it has no such tensor'),
            (op("late::g(grad_y) -> grad_x[1]") + 'CUDAOP_BACKWARD("late::f", "late::g"); CUDAOP_NO_GRADIENT("late::f", "y");', "its backward passes one"),
        ]:
            raises(cudaop.InputError, message, load, first + rest)
        assert not hasattr(torch.ops.late, "f")
        """,
    )


def test_two_builds_of_one_source(box):
    result = with_torch(
        box,
        """
        bodies = {k: op("two::f(x[1]) -> y[1]", k) + op("two::g(grad_y[1]) -> grad_x[1]", k) + 'CUDAOP_BACKWARD("two::f", "two::g");' for k in (2, 3)}
        raises(OSError, "libother.so", lambda: (load(bodies[2], "k2"), torch.ops.load_library(load(bodies[3], "other", cudaop.build))))
        for builds in ({k: load(bodies[k], f"k{k}") for k in bodies}, {k: load(bodies[k], how=cudaop.ops) for k in bodies}):
            for k, ops in builds.items():
                assert ops.f(one) == slope(ops.f) == k
        assert torch.ops.two.f(one) == 2
        assert load(op("two::f(other) -> y[1]", 5), how=cudaop.ops).f(other=one) == 5
        raises(cudaop.InputError, "no library of portable ops", cudaop.ops, "plain", code={"a.c": "int a;"})
        """,
    )
    assert "those of k3 are in torch.ops.two_k3" in result.text


def test_in_a_thread_beside_other_loads(box):
    with_torch(
        box,
        """
        import ctypes, faulthandler, sys, threading
        path = load(op("thread::f(x[1]) -> y[1]"), how=cudaop.build)
        seen = []

        def work():
            sys.setprofile(profiler := lambda *event: None)
            torch.ops.load_library(path)
            seen.extend([torch.ops.thread.f(one).item(), sys.getprofile() is profiler])

        faulthandler.dump_traceback_later(60, exit=True)
        thread = threading.Thread(target=work)
        thread.start()
        while thread.is_alive():
            ctypes.CDLL("libm.so.6")
        assert seen == [2, True]
        """,
    )


def test_a_fork_during_a_load(box):
    box.python(
        """
        import faulthandler, os, sys, threading, time
        plain = {"b.c": "int f(void) { return 2; }"}
        portable = {"a.cpp": '#include <cudaop/op.hpp>\\nvoid k(cudaop::InOut<float>) {}\\nCUDAOP_OP("a::k(y)", k);'}
        cudaop.build("b", code=plain)
        thread = threading.Thread(target=lambda: cudaop.load("a", code=portable))
        thread.start()
        while "torch" not in sys.modules and thread.is_alive():
            time.sleep(0.01)
        if not (child := os.fork()):
            faulthandler.dump_traceback_later(60, exit=True)
            raises(cudaop.Error, "forked while another thread", cudaop.load, "a", code=portable)
            os._exit(cudaop.load("b", code=plain).f())
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
        """,
        resources.torch_python(),
    )


def test_libraries_of_table_version_1(box):
    box.write("empty.c")
    with_torch(
        box,
        f"""
        old = cudaop.load("old", ["empty.c", "{OLD}/old.o"])
        assert old.scale(one, [5]) == 5 and slope(old.scale) == 3
        assert load(op("new::f(x[1]) -> y[1]")).f(one) == 2
        raises(cudaop.IncompatibleError, "only version 1", cudaop.ops, "old", ["empty.c", "{OLD}/old.o"])
        raises(cudaop.InputError, "torch refuses", cudaop.load, "broken", ["empty.c", "{OLD}/broken.o"])
        raises(cudaop.ReloadError, "another form", load, op("old::scale(x[1]) -> y[1]"))
        """,
    )


@pytest.mark.parametrize("first", ["import cudaop", ""])
def test_libraries_of_release_0_1(box, first):
    """Its frozen copy only warned of a missing gradient, so this shows whose code serves."""
    library = box.build("old2", box.write("empty.c"), ROOT / "tests/fixtures/op-table-2/old.o")
    script = f"""
        {first}
        import torch
        torch.ops.load_library("{library}")
        old, x = torch.ops.old2, torch.ones(1, requires_grad=True)
        assert torch.autograd.grad(old.triple(x) + old.meant(x), x)[0] == 3 and old.seven(device="cpu") == 7
        import cudaop
        functions = cudaop.ops("{library}")
        assert torch.autograd.grad(functions.triple(x), x)[0] == 3
        (old.bare(x) + x).backward()
        """
    python, file = resources.torch_python(), box.write("main.py", script)
    result = box.run(python, file, status=1, PYTHONPATH=ROOT / "src/python")
    assert "RuntimeError: old2::bare has no backward" in result.text
