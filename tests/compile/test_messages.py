"""The compiler's colours, and what CudaOp itself says."""

import contextlib
import os
import pty
import subprocess

import pytest
from compile import compilers
from compile.line import SPLIT
from compile.small import GCC, WARNING, is_hit
from support.box import FAILS, KERNEL, TOOL

COLOUR = "\x1b["


def on_terminal(box, *command, **env):
    reader, terminal = pty.openpty()
    env = {name: str(value) for name, value in {**box.env, **env}.items()}
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen(command, cwd=box.folder, env=env, **streams) as process:
        os.close(terminal)
        shown = b""
        # Reading fails once the other end is closed.
        with contextlib.suppress(OSError):
            while more := os.read(reader, 4096):
                shown += more
    os.close(reader)
    return process.returncode, shown.decode().replace("\r\n", "\n")


def in_pipe(box, *command, **env):
    result = box.run(*command, status=None, **env)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    "order", [(on_terminal, in_pipe), (in_pipe, on_terminal)], ids=["terminal-first", "pipe-first"]
)
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.standard)])
def test_colours_only_on_a_terminal(box, compiler, order):
    box.write("op.c", WARNING)
    command = [compiler, "-Wall", "-c", "op.c"]
    for run in order:
        plain = run(box, *command)
        assert (COLOUR in plain[1]) == (run is on_terminal)
        assert [run(box, TOOL, "compile", *command) for _ in range(2)] == [plain, plain]
        assert is_hit(run(box, TOOL, "compile", "--verbose", *command)[1])


@pytest.mark.parametrize(
    ("options", "env"),
    [
        ([], {"TERM": "dumb"}),
        ([], {"GCC_COLORS": ""}),
        ([], {"GCC_COLORS": "warning=01;32"}),
        (["-fno-diagnostics-color"], {}),
        (["-Werror"], {}),
    ],
    ids=str,
)
def test_what_else_decides_the_colours(box, options, env):
    box.write("op.c", WARNING)
    usual = on_terminal(box, TOOL, "compile", *GCC, "-Wall")
    plain = on_terminal(box, *GCC, "-Wall", *options, **env)
    assert plain != usual
    for _ in range(2):
        assert on_terminal(box, TOOL, "compile", *GCC, "-Wall", *options, **env) == plain


@pytest.mark.standard
def test_the_colours_of_a_split_compile(box):
    box.write("op.cu", f'#pragma message("from the host compiler")\n{WARNING}\n{KERNEL}')
    command = [*compilers.command(box, "nvcc"), "-c", "op.cu"]
    for run in (on_terminal, in_pipe):
        plain = run(box, *command)
        assert (COLOUR in plain[1]) == (run is on_terminal)
        assert [run(box, TOOL, "compile", *command, **SPLIT) for _ in range(2)] == [plain, plain]


def test_verbose_says_why(box):
    box.write("src/op.c", '#include "a.h"')
    header = box.write("src/a.h")

    def said(*options):
        result = box.cudaop("compile", "--verbose", "gcc", "-c", "src/op.c", *options)
        assert result.stdout == ""
        assert all(line.startswith("cudaop: ") for line in result.stderr.splitlines())
        return result.stderr

    assert "cudaop: building op.c: " in said()
    assert "cudaop: op.c is in the cache\n" in said()
    header.write_text("int value;")
    assert any("building op.c: " in line and "a.h" in line for line in said().splitlines())
    assert any(
        "not cached: " in line and "-save-temps" in line
        for line in said("-save-temps").splitlines()
    )


def test_verbose_from_the_environment_but_not_from_the_compilers_options(box):
    box.write("op.c", WARNING)
    assert box.cudaop("compile", *GCC).text == ""
    assert is_hit(box.cudaop("compile", *GCC, CUDAOP_VERBOSE=1).stderr)
    assert "cudaop: " not in box.cudaop("compile", *GCC, "--verbose").stderr
    assert box.cudaop("compile", "gcc", "--help").stdout == box.run("gcc", "--help").stdout


@pytest.mark.parametrize("compiler", ["no-such-gcc", "./missing/nvcc"])
def test_a_missing_compiler(box, compiler):
    box.write("op.c", WARNING)
    result = box.cudaop("compile", compiler, "-c", "op.c", status=FAILS)
    assert result.returncode > 0
    assert compiler.lstrip("./") in result.stderr
    assert not (box / "op.o").exists()


def test_an_unknown_program_gets_the_input_and_gives_the_status(box):
    box.write("compiler", '#!/bin/sh\ncat\necho "$#: $*" >&2\nexit 42')
    result = box.run("sh", "-c", "echo in | cudaop compile ./compiler -c '' 'a b'", status=42)
    assert (result.stdout, result.stderr) == ("in\n", "3: -c  a b\n")


@pytest.mark.parametrize("text", ["Cannot fork here", "Killed signal terminated program cc1"])
def test_the_users_text_is_not_taken_for_a_kill(box, text):
    command = ["gcc", "-c", box.write("a.c", f'#error "{text}"\n')]
    assert box.cudaop("compile", *command, status=1).stderr == box.run(*command, status=1).stderr
