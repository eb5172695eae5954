"""A command line does the same plain, through `cudaop compile` cold, and through it warm.

The plain run is traced, and a cached line must account for every file that its tools asked for.

CUDAOP_TEST_SEED draws other generated lines, and another sample for the standard level. Without it,
the full level draws new ones each time, and a failure prints its seed.
"""

import random

import pytest
from compile import captured, compilers, generated, written
from compile.line import Expect
from compile.oracle import Record, tracer, uncovered
from compile.outcome import outcome
from support.box import TOOL

QUIET, VERBOSE = [TOOL, "compile"], [TOOL, "compile", "--verbose"]
HIT = " is in the cache\n"


def compare(box, line):
    print(f"CUDAOP_TEST_SEED={generated.SEED}", line)
    plain, _ = outcome(box, line, *tracer(box))
    if line.expect in (Expect.HIT, Expect.NOT_CACHED, Expect.FAILURE):
        assert (plain["status"] != 0) == (line.expect is Expect.FAILURE), plain["stderr"]

    cold, said = outcome(box, line, *(VERBOSE if line.must_split else QUIET))
    assert cold == plain
    assert ("cudaop: running nvcc's " in said) == line.must_split, said

    warm, said = outcome(box, line, *VERBOSE)
    assert warm == plain
    if plain["status"] != 0:
        assert HIT not in said
    elif line.expect is Expect.NOT_CACHED:
        assert "cudaop: not cached: " in said
    elif line.expect is not Expect.ANYTHING:
        assert HIT in said, said
    if HIT in said:
        assert outcome(box, line, *QUIET)[0] == plain
        assert uncovered(box, line, Record.stored(box, line)) == []


def levels(cases, sample, quick=()):
    """Of the cases that are not quick, `sample` run at the standard level, and all at the full."""
    slow = [case for case in cases if case not in quick]
    standard = random.Random(generated.SEED).sample(slow, sample)
    return [
        *quick,
        *(
            pytest.param(
                *case, marks=pytest.mark.standard if case in standard else pytest.mark.full
            )
            for case in slow
        ),
    ]


def pairs(first, second):
    return [(one, other) for one in first for other in second]


def dealt(names, among):
    """Each name with one of the compilers."""
    return [(random.Random(generated.SEED + name).choice(among), name) for name in names]


QUICK_HOST = pairs(
    ["gcc"], ["warning", "response-file", "coverage", "split-dwarf", "link", "error"]
)
QUICK_NVCC = pairs(["nvcc"], ["warning-split", "ptx", "error"])
STANDARD_BUILDS = ["torch-load", "cmake-make-release-12.4", "meson-debug"]


@pytest.mark.parametrize(
    ("compiler", "name"),
    levels(pairs(compilers.HOSTS, written.HOST), 30, QUICK_HOST)
    + levels(pairs(compilers.NVCC, written.NVCC), 6, QUICK_NVCC),
)
def test_written(box, compiler, name):
    compare(box, written.line(box, compiler, name))


@pytest.mark.parametrize(
    ("build", "source"),
    [
        pytest.param(
            name,
            source,
            marks=pytest.mark.standard if name in STANDARD_BUILDS else pytest.mark.full,
        )
        for name, (sources, _) in captured.BUILDS.items()
        for source in sources
    ],
)
def test_captured(box, build, source):
    compare(box, captured.line(box, build, source))


@pytest.mark.parametrize(
    ("compiler", "option"),
    levels(dealt(generated.ROWS["host"], ["gcc", "g++"]), 15)
    + levels(dealt(generated.ROWS["host"], ["clang", "clang++"]), 15)
    + levels(dealt(generated.ROWS["nvcc"], compilers.NVCC), 6),
)
def test_generated(box, compiler, option):
    compare(box, generated.line(box, compiler, option))
