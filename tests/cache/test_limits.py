import ctypes
import fcntl
import os
import time

import pytest
from support.fake_machine import compile_library


def age(box, days):
    then = time.time() - days * 86400
    for entry in [*(box / "cache/v1").glob("*/*/*"), *(box / "cache/v1").glob("sources/*")]:
        os.utime(entry, (then, then))


def names(box):
    return sorted(entry["name"] for entry in box.json("cache", "list")["entries"])


def build(box, name, **env):
    return box.build(name, box.write(f"{name}.c", f"char {name}[100000] = {{1}};"), **env)


def test_unused_entries_go_but_never_one_in_use(box):
    ctypes.CDLL(build(box, "loaded"))
    build(box, "old")
    build(box, "used")
    age(box, 59)
    box.cudaop("cache", "prune")
    assert len(names(box)) == 6
    age(box, 61)
    build(box, "used")
    box.cudaop("cache", "prune")
    assert names(box) == ["libloaded.so", "libused.so", "used.c"]


def test_building_keeps_the_size_limit(box):
    for name in "abcdef":
        build(box, name, CUDAOP_CACHE_SIZE="500K")
        age(box, 1)
    assert box.json("cache", "list")["bytes"] <= 500 * 1024
    assert "libf.so" in names(box)


def test_clear_touches_only_what_cudaop_wrote(box):
    build(box, "op")
    foreign = [
        box.write(f"cache/{name}", "mine")
        for name in (
            "notes.txt",
            "v1/objects/mine/file",
            "v1/work/mine",
            "v1/sources/mine",
            "v2/file",
        )
    ]
    assert box.json("cache", "clear")["removed"] == 2
    assert names(box) == []
    assert all(file.exists() for file in foreign)


@pytest.mark.parametrize(
    "removal", ["cudaop cache clear", 'touch -c -d "-11 min" "$CUDAOP_CACHE_DIR"/v1/objects/*/*']
)
def test_objects_stay_until_they_are_linked(box, removal):
    box.write("hook", f"{removal} > /dev/null")
    sources = [box.write(f"{name}.c", f"char {name}[100000] = {{1}};") for name in "abc"]
    library = ctypes.CDLL(box.build("op", *sources, CUDAOP_CACHE_SIZE="150K", MAX_JOBS=1))
    assert [ctypes.c_char.in_dll(library, name).value for name in "abc"] == [b"\1"] * 3


def test_stored_sources_count(box):
    for number in range(4):
        box.write("text", "// x\n" * 100_000 + f"int v{number};")
        box.build("op", "--inline", "op.c=text")
    assert box.json("cache", "list")["bytes"] > 2_000_000
    age(box, 1)
    box.cudaop("cache", "prune", CUDAOP_CACHE_SIZE="1M")
    files = [path for path in (box / "cache").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 1_200_000


def test_a_lock_over_nfs_needs_a_descriptor_for_writing(box):
    source = """
        #define _GNU_SOURCE
        #include <errno.h>
        #include <fcntl.h>
        #include <sys/file.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int flock(int file, int how) {
          if ((how & LOCK_EX) && (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY) return errno = EBADF, -1;
          return syscall(SYS_flock, file, how);
        }
        """
    with open(build(box, "op"), "rb") as loaded_elsewhere:
        fcntl.flock(loaded_elsewhere, fcntl.LOCK_SH)
        box.cudaop("cache", "clear", LD_PRELOAD=compile_library(box / "nfs.so", source))
    assert names(box) == ["libop.so"]
