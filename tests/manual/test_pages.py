"""The docs name every setting and keyword, and their links lead somewhere."""

import re

import pytest
from support import resources
from support.box import ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
TEXT = "".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")


def test_every_setting_and_keyword_is_documented():
    names = re.findall(r'\{"([\w-]+)", Role::', (ROOT / "src/model/settings.cpp").read_text())
    for command in ("add_cuda_op", "cudaop_install"):
        names += re.findall(
            r"\b[A-Z][A-Z_]{4,}\b", (ROOT / f"cmake/{command}.cmake").read_text().split("]]")[0]
        )
    names += re.findall(
        r"^    (\w+): .* = ", (ROOT / "src/python/cudaop/_load.py").read_text(), flags=re.M
    )
    assert len(names) > 80
    assert [name for name in names if not re.search(rf"(?<![\w-]){name}\b", TEXT)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            assert not anchor or anchor in anchors(target), (page, anchor)


def test_pages_that_the_code_names_exist():
    files = [
        f for name in ("src", "tool", "cmake") for f in (ROOT / name).rglob("*") if f.is_file()
    ]
    named = {name for f in files for name in re.findall(rb"docs/[\w-]+\.md", f.read_bytes())}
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
