"""Our lists of inputs are complete, by the evidence of what the tools ask the system for."""

import dataclasses

import pytest
from compile.line import Expect, Line
from compile.oracle import Record, tracer, uncovered
from compile.outcome import outcome
from support import resources
from support.box import KERNEL, TOOL
from support.fake_machine import compile_library

# Allocating here would hang tools whose allocator reads variables.
LOGGING_GETENV = r"""
    #include <fcntl.h>
    #include <string.h>
    #include <sys/uio.h>
    #include <unistd.h>
    extern char** environ;
    char* getenv(const char* name) {
      size_t length = strlen(name);
      struct iovec line[] = {{(void*)name, length}, {"\n", 1}};
      int log = open(LOG, O_WRONLY | O_APPEND | O_CREAT, 0600);
      if (writev(log, line, 2) < 0) _exit(1);
      close(log);
      for (char** one = environ; one && *one; ++one)
        if (!strncmp(*one, name, length) && (*one)[length] == '=') return *one + length + 1;
      return 0;
    }
    """

# The variables that a hit need not depend on, and why.
EXCUSED = {
    "they place temporary files": "TMPDIR TMP TEMP TEMPDIR",
    "the key holds the programs that are found through them": "PATH LD_LIBRARY_PATH",
    "the key holds the working folder where an output names it": "PWD",
    "nvcc and its profile set them, whatever they were": (
        "_HERE_ _SPACE_ _TARGET_DIR_ _TARGET_SIZE_ _NVVM_BRANCH_ TOP CICC_PATH NVVMIR_LIBRARY_DIR"
    ),
    "only a link uses them": "LIBRARY_PATH LPATH",
    "they shape messages, which are stored with their style": (
        "TERM NOCOLOR GCC_EXTRA_DIAGNOSTIC_OUTPUT EDG_SUPPRESS_ASSERTION_LINE_NUMBER"
    ),
    "they change how a tool works, not what it writes": (
        "MAKEFLAGS MALLOC_CONF LIBNVVM_DISABLE_CONCURRENT_API OPENSSL_ia32cap"
    ),
    "LLVM reads them for other systems, or to no purpose": (
        "AS_SECURE_LOG_FILE LLVM_IGNORED_ENV_VAR bar"
    ),
}


@pytest.mark.parametrize("kind", [field.name for field in dataclasses.fields(Record)])
def test_the_oracle_misses_each_kind_of_input(box, kind):
    files = {"a.c": '#include "part/a.h"', "part/a.h": '#include "far.h"\n#include <stddef.h>'}
    line = Line(["gcc", "-Iinc", "-c", "a.c"], Expect.HIT, files=files)
    outcome(box, line, *tracer(box))
    outcome(box, line, TOOL, "compile")
    record = Record.stored(box, line)
    assert uncovered(box, line, record) == []
    assert uncovered(box, line, dataclasses.replace(record, **{kind: set()})) != []


@pytest.mark.parametrize("toolkit", ["own", pytest.param("conda-12.4", marks=pytest.mark.full)])
def test_every_variable_that_nvccs_parts_read(box, toolkit):
    resources.use_toolkit(box, toolkit)
    box.write("op.cu", KERNEL)
    logger = compile_library(box / "getenv.so", LOGGING_GETENV, f'-DLOG="{box / "read"}"')
    command = [box.probe()["cuda"]["nvcc"], "-ccbin=g++", "-arch=sm_80", "-c", "op.cu"]
    box.run(*command, LD_PRELOAD=logger)
    read = set((box / "read").read_text().split())
    assert {"PTXAS_FLAGS", "CPATH", "EDG_BASE"} <= read

    def is_a_hit(**variables):
        said = box.cudaop("compile", "-v", *command, status=None, **variables).stderr
        return "is in the cache" in said

    assert [is_a_hit(), is_a_hit()] == [False, True]
    # A miss need not wait for the compiler.
    box.env["CUDAOP_LAUNCHER"] = "false"
    assert is_a_hit()
    excused = " ".join(EXCUSED.values()).split()
    assert [name for name in read - set(excused) if is_a_hit(**{name: "-DOTHER"})] == []
