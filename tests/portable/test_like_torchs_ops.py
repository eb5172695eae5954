"""What users do with torch's own ops, and what happens on a torch that nobody has tested."""

import re
import shutil
import textwrap

import pytest
from support import resources
from support.box import ROOT
from support.small_ops import PRELUDE, with_torch

pytestmark = pytest.mark.standard
PACKAGE = ROOT / "src/python/cudaop"
WITHOUT_TORCH = PRELUDE.replace("import torch\n", "").replace("one = torch.ones(1)\n", "")


@pytest.mark.parametrize(
    "call",
    [
        "torch.vmap(torch.func.grad(lambda x: get().f(x).sum()))(torch.ones(2, 1))[1]",
        "torch.compile(lambda x: early.f(x), fullgraph=True, backend='aot_eager')(torch.ones(1))",
        "within(torch.device('meta'), torch.inference_mode(), FlopCounterMode(display=False))",
    ],
)
def test_the_first_call(box, call):
    """Both of an op that was opened before torch was imported, and of one that is opened then."""
    script = f"""
        early = load(with_backward("early::f"), how=cudaop.ops)
        import contextlib, torch
        from torch.utils.flop_counter import FlopCounterMode

        def within(*modes):
            x = torch.ones(1)
            with contextlib.ExitStack() as stack:
                [*map(stack.enter_context, modes)]
                return get().f(x)

        for get in (lambda: early, lambda: load(with_backward("late::f"), how=cudaop.ops)):
            assert {call} == 2
        assert slope(early.f) == 2
        """
    box.python(WITHOUT_TORCH + textwrap.dedent(script), resources.torch_python())


def test_a_tensor_that_has_left_its_vmap(box):
    with_torch(
        box,
        """
        f, kept = load(with_backward("left::f")).f, []
        torch.vmap(lambda x: kept.append(x) or x)(torch.ones(3, 1))
        raises(RuntimeError, "has left its vmap", f, kept[0])
        """,
    )


def test_pickles(box):
    box.write(
        "ops/p.cpp",
        '#include <cudaop/op.hpp>\nvoid f(cudaop::In<float> x, cudaop::Out<float> y) { y[0] = K * x[0]; }\nCUDAOP_OP("p::f(x[1]) -> y[1]", f);',
    )
    with_torch(
        box,
        """
        import copy, os, pickle
        os.chdir("ops")
        model, definitions = torch.nn.Module(), {"K": 2}
        model.ops = cudaop.ops("p", (name for name in ["p.cpp"]), definitions=definitions)
        definitions["K"] = 3
        model.function = cudaop.ops(cudaop.build("p", "p.cpp", definitions=definitions)).f
        model.space = load(op("q::f(x[1]) -> y[1]", 4))
        model.operator, model.overload = model.space.f, model.space.f.default
        model.kernel = cudaop.kernel("__global__ void k(float*) {}", "k")
        for same in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            assert all(getattr(same, name) is getattr(model, name) for name in ("ops", "function", "space", "operator"))
        torch.save(model, "../model.pt")
        """,
    )
    with_torch(
        box,
        """
        model = torch.load("model.pt", weights_only=False)
        functions = model.ops.f, model.function, model.space.f, model.operator, model.overload
        assert [f(one).item() for f in functions] == [2, 3, 4, 4, 4] and model.kernel.parameters == ["float*"]
        """,
    )


def test_a_worker_gets_the_same_build(box):
    with_torch(
        box,
        """
        import pickle, subprocess, sys
        def write(factor):
            open("w.cpp", "w").write(HEAD + op("w::f(x[1]) -> y[1]", factor))
        held = []
        for factor, how in ((2, cudaop.ops), (3, cudaop.ops), (4, cudaop.load)):
            write(factor)
            held.append(how("w", "w.cpp").f)
        write(5)
        open("held", "wb").write(pickle.dumps(held))
        script = "import pickle, torch; print(*(f(torch.ones(1)).item() for f in pickle.load(open('held', 'rb'))))"
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2.0 3.0 4.0\\n"
        """,
    )
    with_torch(
        box, "import pickle\nassert [f(one) for f in pickle.load(open('held', 'rb'))] == [5] * 3"
    )


IS_DISPATCHED = """
def is_dispatched(x):
    with torch.profiler.profile() as profile:
        assert ops.f(x) == 2 * x
    return any(event.name.startswith("short") for event in profile.events())

ops = load(with_backward("short::f"), how=cudaop.ops)
"""


def test_the_shortcut_is_taken(box):
    with_torch(
        box, IS_DISPATCHED + "assert not is_dispatched(one) and is_dispatched(one._neg_view())"
    )


@pytest.mark.parametrize(
    "before",
    [
        "import os; os.environ['CUDAOP_NO_SHORTCUT'] = '1'",
        "import torch; torch._C._dispatch_keys = lambda x: 1 / 0",
        "import torch; torch._C._dispatch_keys = lambda x: torch._C.DispatchKeySet(torch._C.DispatchKey.XLA)",
        "import cudaop._ops.torch_internals as i; i.SHORTCUT_SYMBOLS = ('gone',) + i.SHORTCUT_SYMBOLS[1:]",
    ],
)
def test_without_the_shortcut(box, before):
    script = IS_DISPATCHED + "assert is_dispatched(one) and slope(ops.f) == 2"
    with_torch(box, script, before=before)


def test_a_missing_name_refuses_only_its_feature(box):
    before = """
        import torch
        del torch._C._is_alias_of, torch._C._cuda_getCurrentRawStream, torch._C._functorch.CVmapInterpreterPtr
        del torch.autograd.function._SingleLevelFunction, torch.library.Library._destroy, torch._C.parse_schema
        """
    script = """
        in_place = 'void h(cudaop::InOut<float> x) { x[0] += 1; } CUDAOP_OP("m::h(x[1])", h);'
        ops = load(with_backward("m::f") + in_place)
        assert ops.f(one) == 2 and torch.vmap(ops.f)(torch.ones(3, 1)).sum() == 6 and ops.h(one.clone()) is None
        raises(RuntimeError, "cannot offer autograd on torch", slope, ops.f)
        raises(RuntimeError, "cannot offer an in-place op under vmap", torch.vmap(ops.h), torch.ones(3, 1))
        raises(cudaop.IncompatibleError, "lacks torch.library.Library._destroy", load, with_backward("m::f", 3) + in_place)
        assert ops.f(one) == 2
        """
    with_torch(box, script, before=before)


def test_private_names_are_in_one_module():
    private = r"\b(torch|forward_ad)(\.\w+)*\._[a-zA-Z]|\._(base|version|schema|handle|cdata|destroy)\b|_ZN[K0-9]"
    files = [*PACKAGE.rglob("*.py"), *(ROOT / "src/native").iterdir()]
    files += (ROOT / "src/runtime").rglob("*.hpp")
    assert [file.name for file in files if re.search(private, file.read_text())] == [
        "torch_internals.py"
    ]


@pytest.mark.parametrize("release, serves", [("99, 0, 0", "cudaop._ops"), ("0, 1, 9", "_cudaop_")])
def test_the_newer_of_two_copies_serves(box, release, serves):
    entry = shutil.copytree(PACKAGE, box / "installed/cudaop") / "_ops/torch_entry.py"
    own = re.search(r"RELEASE = \((.*)\)", entry.read_text())[1]
    assert own.replace(", ", ".") == box.cudaop("--version").text
    entry.write_text(entry.read_text().replace(own, release))
    source = "#include <cudaop/op.hpp>\nvoid f(cudaop::Out<float> y) { y[0] = 7; }\n"
    library = box.build("n", box.write("n.cpp", source + 'CUDAOP_OP("n::f() -> y[1]", f);'))
    script = f"""
        import sys, torch
        torch.ops.load_library("{library}")
        assert torch.ops.n.f() == 7
        print(*(name for name in sys.modules if name.endswith(".torch_registry")))
        """
    python = resources.torch_python()
    [module] = box.run(
        python, box.write("main.py", script), PYTHONPATH=box / "installed"
    ).stdout.split()
    assert module.startswith(serves)
