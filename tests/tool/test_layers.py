"""A folder of src/ includes only the layers that its CMake target links."""

import re

from support.box import ROOT

SOURCES = ROOT / "src"
IMPURE = re.compile(r'#include "base/(files|process|context|environment)\.hpp"|\bgetenv\b')


def layers():
    """For each layer, itself and those below it."""
    below = {}
    listed = (SOURCES / "CMakeLists.txt").read_text()
    for name, links in re.findall(r"^cudaop_layer\((\w+)(.*)\)", listed, flags=re.M):
        below[name] = {name}.union(*(below[link] for link in re.findall(r"cudaop_(\w+)", links)))
    return below


def upward_includes(layer, text):
    folders = re.findall(r'^\s*#\s*include\s*["<]([^/">]+)/', text, flags=re.M)
    return set(folders) & ({*layers(), ".."} - layers().get(layer, set()))


def test_the_check_sees_an_include_that_goes_up_or_sideways():
    text = (
        '#include "base/text.hpp"\n#include "select/select.hpp"\n# include <run/jobs.hpp>\n'
        '#include "../cache/key.hpp"\n#include <sys/stat.h>'
    )
    assert upward_includes("plan", text) == {"select", "run", ".."}


def test_no_include_goes_up_a_layer():
    files = [file for file in SOURCES.rglob("*") if file.suffix in (".cpp", ".hpp", ".h")]
    folders = {file: file.relative_to(SOURCES).parts[0] for file in files}
    assert set(folders.values()) - {"native", "runtime", "starter"} == set(layers())
    found = {file: upward_includes(layer, file.read_text()) for file, layer in folders.items()}
    assert {file: upward for file, upward in found.items() if upward} == {}


def test_select_and_plan_are_pure():
    files = [*SOURCES.glob("select/*"), *SOURCES.glob("plan/*")]
    assert files
    assert [file for file in files if IMPURE.search(file.read_text())] == []
