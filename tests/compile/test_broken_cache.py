"""A cache that does not work never fails a compile."""

import shutil

import pytest
from compile.small import GCC, WARNING, agree, cached, is_hit
from support.box import TOOL
from support.fake_machine import compile_library

# Writing to any file below $CUDAOP_CACHE_DIR fails.
FULL_DISK = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    long readlink(const char*, char*, size_t);
    static int is_full(int file) {
      char link[64], path[4096] = "";
      snprintf(link, sizeof link, "/proc/self/fd/%d", file);
      readlink(link, path, sizeof path - 1);
      return strstr(path, getenv("CUDAOP_CACHE_DIR")) == path;
    }
    #define FAIL(name, target) long name(long a, long b, long c, long d, long e, long f) { \
      if (is_full(target)) return errno = ENOSPC, -1; \
      return ((long (*)(long, long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); }
    FAIL(write, a) FAIL(writev, a) FAIL(pwrite, a) FAIL(pwrite64, a)
    FAIL(sendfile, a) FAIL(sendfile64, a) FAIL(copy_file_range, c)
    """

DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "removed": lambda file: file.unlink(),
    "a folder": lambda file: (file.unlink(), file.mkdir()),
}


def same_as_gcc(box, *before, **env):
    """Checks a quiet compile that has a warning and a depfile."""
    results = []
    for launcher in ([], [TOOL, "compile"]):
        result = box.run(*before, *launcher, *GCC, "-Wall", "-MD", **env)
        files = [box / "op.o", box / "op.d"]
        results.append([result.stdout, result.stderr, *(file.read_bytes() for file in files)])
        for file in files:
            file.unlink()
    assert results[1] == results[0]


def test_a_folder_that_cannot_be_made(box):
    box.write("op.c", WARNING)
    box.env["CUDAOP_CACHE_DIR"] = box.write("file") / "cache"
    same_as_gcc(box)
    assert "cudaop: not cached: " in agree(box, *GCC)[1]


def test_no_home_and_no_folder_named(box):
    box.write("op.c", WARNING)
    del box.env["CUDAOP_CACHE_DIR"]
    same_as_gcc(box, HOME=box.write("file"), XDG_CACHE_HOME="")


def test_a_folder_that_others_can_write_is_not_trusted(box):
    box.write("op.c", WARNING)
    cached(box, *GCC)
    (box / "cache").chmod(0o777)
    same_as_gcc(box)
    assert "cudaop: not cached: " in agree(box, *GCC)[1]


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_damaged(box, damage):
    box.write("op.c", WARNING)
    cached(box, *GCC, "-Wall", "-MD")
    whole = shutil.copytree(box / "cache", box / "whole")
    files = [path.relative_to(whole) for path in whole.rglob("*") if path.is_file()]
    assert files
    for file in files:
        print(file)
        shutil.rmtree(box / "cache")
        shutil.copytree(whole, box / "cache")
        DAMAGE[damage](box / "cache" / file)
        same_as_gcc(box)
        same_as_gcc(box)


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "used"])
def test_a_full_disk(box, is_new):
    if not is_new:
        box.write("op.c", "int earlier;")
        cached(box, *GCC)
    box.write("op.c", WARNING)
    same_as_gcc(box, LD_PRELOAD=compile_library(box / "full.so", FULL_DISK, "-ldl"))
    assert not is_hit(agree(box, *GCC, "-Wall", "-MD")[1])
    cached(box, *GCC, "-Wall", "-MD")


def test_a_limit_on_file_sizes_that_only_the_stored_messages_pass(box):
    box.write("op.c", "#warning a message\n" * 500)
    for _ in range(2):
        same_as_gcc(box, "sh", "-c", 'ulimit -f 16; exec "$@"', "sh")
