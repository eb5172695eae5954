"""The README and the examples that open the manual's pages, run as they are written."""

import re
import shlex
import sys

import pytest
from support import resources
from support.box import LEVEL, ROOT, TOOL, made_once

pytestmark = pytest.mark.standard
BLOCK = re.compile(
    r"(?:`(?P<file>[\w.]+)`:\n\n)?^```(?P<kind>\w*)\n(?P<text>.*?)^```$", re.M | re.S
)


def script_and_output(page):
    """The page's blocks as one shell script, and the lines that it says will be printed."""
    script, output = "", []
    for block in BLOCK.finditer(page):
        text = block["text"]
        if block["file"]:
            script += f"printf %s {shlex.quote(text)} > {block['file']}\n"
        elif block["kind"] == "text":
            output += text.splitlines()
        else:
            script += {"sh": text, "python": f"python -c {shlex.quote(text)}\n"}[block["kind"]]
    assert script
    return script, output


def replaced(script, command, other):
    script, count = re.subn(rf"^{re.escape(command)} +#.*", lambda _: other, script, flags=re.M)
    assert count == 1, command
    return script


def without_the_long_waits(box, script):
    """Takes CudaOp's wheel and the large downloads from the other tests."""
    pythons = resources.torch_python(), resources.nvcc_wheels(resources.ITS_CUDA)
    folders = box.write("more.pth", "\n".join(str(resources.site_packages(p)) for p in pythons))
    wheel, folders = map(shlex.quote, map(str, (resources.cudaop_wheel(box), folders)))
    ready = f"mkdir dist; cp {wheel} dist; cp {folders} .venv/lib/python3*/site-packages"
    return replaced(replaced(script, "examples/run", ""), "pip wheel . -w dist", ready)


def link_python(folder):
    folder.mkdir()
    (folder / "python3").symlink_to(sys.executable)


@pytest.fixture
def clone(box):
    """A clone in which the README was followed, on a machine with no toolkit and no CudaOp."""
    script, _ = script_and_output((ROOT / "README.md").read_text())
    script = replaced(script, "tests/run", "").replace("cudaop install flash-attn\n", "")
    if LEVEL != "full":
        script = without_the_long_waits(box, script)
    box.hide_toolkits()
    # The clone's environment links to this, and outlasts the first test that uses it.
    box.on_path(made_once(box.shared / "python", link_python))
    box.env["PATH"] = box.env["PATH"].replace(f"{TOOL.parent}:", "")
    del box.env["CMAKE_PREFIX_PATH"]

    def follow(folder):
        box.checkout().rename(folder)
        (folder / "log").write_text(box.run("bash", "-ec", script, cwd=folder).text)

    return made_once(box.shared / "clone", follow)


def test_the_readme(box, clone):
    assert re.search(r"toolkit: CUDA [\d.]+ at \S+/nvidia/cu13", (clone / "log").read_text())
    assert (clone / "axpy.cu").read_text() == (ROOT / "examples/portable/axpy.cu").read_text()


@pytest.mark.parametrize(
    "name",
    [
        *("install", "sharing", "write-an-op", "fast-kernels", "cmake", "meson", "cluster"),
        pytest.param("packaging", marks=pytest.mark.full),
    ],
)
def test_an_opening_example(box, clone, name):
    script, output = script_and_output(
        (ROOT / f"docs/guides/{name}.md").read_text().split("\n## ")[0]
    )
    activate = f". {shlex.quote(str(clone))}/.venv/bin/activate\n"
    # The page on installing puts the same package into the clone's environment.
    script = script.replace("--wheelhouse wheelhouse", "--wheelhouse wheelhouse --target site")
    if name == "packaging":
        box.cache_for_matrix()
    box.link("examples", clone / "examples")
    result = box.run("bash", "-ec", activate + script)
    assert output
    for line in output:
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert re.search(f"^{pattern}$", result.stdout + result.stderr, re.M), line
    # Only the job script's run counts, since recording prints the same.
    assert name != "cluster" or result.stdout.count(output[0]) == 2
