"""What an editor and help() know of ops that are built at run time."""

import json

import pytest
from support import resources
from support.box import INPUT, ROOT
from support.small_ops import with_torch


def assert_clangd_reads(box, source):
    """Its trial of each refactoring fails on good code too, so only the messages count."""
    resources.programs("clangd")
    result = box.run("clangd", f"--check={source}", "--check-lines=1", status=None)
    assert "All checks completed, 0 errors" in result.text, result.stderr


@pytest.mark.standard
@pytest.mark.parametrize("name", ["kernels/matmul.cu", "portable/rms_norm.cu"])
def test_clangd(box, name):
    source = box.write("op.cu", "#include <size.h>\n" + (ROOT / "examples" / name).read_text())
    box.write("inc/size.h", "static_assert(SIZE == 3);")
    options = ["-Iinc", "-DSIZE=3", "--dry-run", "--compile-commands=compile_commands.json"]
    box.cudaop("build", "op", source, *options)
    assert_clangd_reads(box, source)


def test_other_entries_stay(box):
    file = box.write("commands.json", '\ufeff[{"file": "other.cpp", "command": "c++"}]')
    box.write("a.cpp", "wrong")
    box.python(
        """
        for size in (1, 2):
            raises(cudaop.CompileError, "wrong", cudaop.build, "a", "a.cpp", definitions={"SIZE": size}, compile_commands="commands.json")
        """
    )
    other, own = json.loads(file.read_text())
    assert other["file"] == "other.cpp" and "SIZE=2" in own["arguments"]
    result = box.cudaop("build", "a", "a.cpp", "--compile-commands=a.cpp", status=INPUT)
    assert "fix: name another file" in result.text and (box / "a.cpp").read_text() == "wrong"


@pytest.mark.parametrize("text", ['{"file": "a.cpp"}', "[1]", '[{"name": "a.cpp"}]'])
def test_other_json_is_not_replaced(box, text):
    file, source = box.write("settings.json", text), box.write("a.cpp", "int x;")
    result = box.cudaop("build", "a", source, f"--compile-commands={file}", status=INPUT)
    assert "is no list of compile commands" in result.text and file.read_text() == text


@pytest.mark.standard
def test_help_shows_signatures(box):
    with_torch(
        box,
        """
        import inspect, pydoc
        ops = load('void f(cudaop::In<float>, int, cudaop::Out<float>) {} CUDAOP_OP("h::f(x[..., n], k=2) -> y[n]", f);', how=cudaop.ops)
        assert str(inspect.signature(ops.f)) == "(x, k=2)" and "f" in dir(ops)
        for one in (ops, ops.f):
            assert "h::f(x: Tensor[..., n], k: int = 2) -> y: Tensor[n]" in pydoc.render_doc(one)
        for function in (cudaop.load, cudaop.ops, cudaop.build):
            assert inspect.signature(function).parameters["separable"].default is False
            assert "Relocatable device code" in pydoc.render_doc(function)
        """,
    )


@pytest.mark.standard
def test_edits_do_not_use_up_the_recompiles(box):
    with_torch(
        box,
        """
        torch._dynamo.config.recompile_limit = 2
        fast = torch.compile(lambda x: ops.f(x), fullgraph=True, backend="eager")
        for factor in range(4):
            ops = load(op("edited::f(x[1]) -> y[1]", factor), how=cudaop.ops)
            assert fast(one) == factor
        """,
    )
