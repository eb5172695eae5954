"""The reference is complete and current. .ci/site checks the links."""

import re
import sys

import pytest
from support import resources
from support.box import ROOT


def test_the_generated_pages_are_current(box):
    assert not box.run(sys.executable, ROOT / "docs/tools/reference.py", "--check").text


@pytest.mark.parametrize("command", ["add_cuda_op", "cudaop_install"])
def test_every_cmake_keyword_is_explained(command):
    text, code = (ROOT / f"cmake/{command}.cmake").read_text().split("]=]")
    keywords = set(re.findall(r"\b[A-Z][A-Z_3]{3,}\b", code.split("cmake_parse_arguments")[0]))
    assert len(keywords) > 4
    assert [name for name in keywords - {"SOURCES", "APPEND"} if f"`{name}" not in text] == []


def test_every_build_option_is_explained(box):
    box.python(
        """
        from cudaop._options import BuildOptions
        assert [name for name in BuildOptions.__annotations__ if f"{name}: " not in BuildOptions.__doc__] == []
        """
    )


def test_pages_that_the_code_names_exist():
    files = [
        f for name in ("src", "tool", "cmake") for f in (ROOT / name).rglob("*") if f.is_file()
    ]
    named = {name for f in files for name in re.findall(rb"docs/[\w/-]+\.md", f.read_bytes())}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []


@pytest.mark.standard
def test_actionlint_accepts_the_workflows(box):
    [workflow] = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/guides/sharing.md").read_text(), re.S
    )
    actionlint = resources.conda("actionlint", "actionlint") / "bin/actionlint"
    files = [box.write("wheels.yml", workflow), ROOT / ".github/workflows/ci.yml"]
    assert not box.run(actionlint, *files).text
