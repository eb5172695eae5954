"""Many builders, killed builders, and file systems that misbehave."""

import contextlib
import ctypes
import os
import random
import time

import pytest
from support.box import CACHE, FAILS, TOOL
from support.fake_machine import compile_library

SOURCE = "int value(void) { return V; }"


def build_at_once(box, count, **env):
    processes = [box.start(TOOL, "build", "op", "op.c", "-DV=7", **env) for _ in range(count)]
    outputs = [process.communicate(timeout=300) for process in processes]
    assert [process.returncode for process in processes] == [0] * count, outputs
    assert {ctypes.CDLL(out.strip()).value() for out, _ in outputs} == {7}
    return "".join(err for _, err in outputs)


def test_64_processes_compile_once(box):
    box.write("op.c", SOURCE)
    box.write("hook", "sleep 2.5")
    assert "waiting for process" in build_at_once(box, 64)
    assert box.compiles() == 1


def test_c2_64_processes_without_locks(box):
    box.write("op.c", SOURCE)
    box.write("hook", "sleep 1")
    build_at_once(box, 64, CUDAOP_NO_LOCKS=1)
    assert box.compiles() > 1


def test_c2_c3_no_locks_and_listings_that_lag(box):
    box.write("op.c", SOURCE)
    lagging = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <errno.h>
        #include <string.h>
        int flock(int file, int how) { errno = ENOSYS; return -1; }
        void* opendir(const char* path) {
          if (strstr(path, "/v1/objects/") || strstr(path, "/v1/libraries/")) return errno = ENOENT, NULL;
          return ((void* (*)(const char*))dlsym(RTLD_NEXT, "opendir"))(path);
        }
        """
    build_at_once(box, 4, LD_PRELOAD=compile_library(box / "lagging.so", lagging, "-ldl"))
    assert box.compiles() == 4


def test_c1_a_compiler_that_outlives_its_builder(box):
    box.write("op.c", SOURCE)
    box.write("hook", "sleep 60 & echo $! > pid; wait")
    with box.start(TOOL, "build", "op", "op.c", "-DV=7") as builder:
        while not (box / "pid").exists() or not (box / "pid").read_text():
            time.sleep(0.01)
        builder.kill()
    box.write("hook")
    start = time.monotonic()
    build_at_once(box, 1)
    assert time.monotonic() - start < 20
    with contextlib.suppress(ProcessLookupError):
        os.kill(int((box / "pid").read_text()), 9)


@pytest.mark.full
def test_killed_at_200_random_moments(box):
    dice = random.Random(4)
    box.write("op.c", SOURCE)
    duration = 0.2
    killed = 0
    for number in range(1000):
        with box.start(TOOL, "build", "op", "op.c", f"-DV={number}") as builder:
            time.sleep(dice.uniform(0, duration))
            builder.kill()
        killed += builder.returncode == -9
        start = time.monotonic()
        answer = box.json("build", "op", "op.c", f"-DV={number}")
        if answer["built"]:
            duration = max(0.9 * duration, min(time.monotonic() - start, 0.3))
        assert ctypes.CDLL(answer["library"]).value() == number
        # The folder of a killed build lasts as long as its compiler, which on a busy machine is a while.
        assert len(list((box / "cache/v1/work").iterdir())) <= 20
        if killed == 200:
            break
    assert killed == 200
    box.cudaop("cache", "prune")
    assert not [*(box / "cache/v1/work").iterdir(), *(box / "cache/v1/locks").iterdir()]


@pytest.mark.parametrize(
    "damaged", ["libraries/*/*/libop.so", "libraries/*/*/record", "objects/*/*/object.o"]
)
def test_c7_an_entry_cut_short(box, damaged):
    box.write("op.c", SOURCE)
    box.build("op", "op.c", "-DV=7")
    [file] = (box / "cache/v1").glob(damaged)
    os.truncate(file, file.stat().st_size // 2)
    assert box.json("build", "op", "op.c", "-DV=7")["built"]
    assert box.call(box.build("op", "op.c", "-DV=7", "--no-compile")) == 7


def test_c7_no_room_to_write(box):
    box.write("op.c", "char big[1 << 20] = {1};" + SOURCE)
    limited = box.run("sh", "-c", "ulimit -f 100; exec cudaop build op op.c -DV=7", status=FAILS)
    assert "cause: a file grew past" in limited.text
    assert box.call(box.build("op", "op.c", "-DV=7")) == 7


def test_a_umask_that_lets_the_group_write(box):
    box.write("op.c", SOURCE)
    groups = {100} if os.geteuid() == 0 else set(os.getgroups()) - {os.geteuid()}
    os.chown(box.folder, -1, min(groups) if groups else pytest.skip("needs a shared group"))
    box.folder.chmod(0o2700)
    command = "umask 002; exec cudaop build op op.c -DV=7 --format=json"
    assert ['"built": true' in box.run("sh", "-c", command).text for _ in "12"] == [True, False]
    assert (box / "cache/v1").stat().st_mode & 0o022 == 0


def test_c11_writable_by_others(box):
    box.write("op.c", SOURCE)
    box.build("op", "op.c", "-DV=7")
    (box / "cache").chmod(0o777)
    text = box.cudaop("build", "op", "op.c", "-DV=7", status=CACHE).text
    assert "is writable by other users" in text
    assert "CUDAOP_CACHE_DIR" in text
    assert not box.json("build", "op", "op.c", "-DV=7", CUDAOP_CACHE_SHARED=1)["built"]


def test_c11_noexec_mount(box):
    source = "#include <sys/statvfs.h>\nint statvfs(const char* path, struct statvfs* mount) { mount->f_flag = 8; return 0; }"
    text = box.cudaop(
        "build",
        "op",
        box.write("op.c"),
        status=CACHE,
        LD_PRELOAD=compile_library(box / "noexec.so", source),
    ).text
    assert "is on a noexec mount" in text
    assert "set CUDAOP_CACHE_DIR" in text
