"""How many compilers run at once, in which order, and what happens when one is killed."""

import os

import pytest
from support.box import COMPILE, TOOL
from support.fake_machine import compile_library

LOGGED = "echo + >> log; sleep 0.3; echo - >> log"


def sources(box, count, name="s"):
    return [box.write(f"{name}{i}.c", f"int {name}{i};").name for i in range(count)]


def most_at_once(box):
    signs = (box / "log").read_text().split()
    (box / "log").unlink()
    return max(signs[:end].count("+") - signs[:end].count("-") for end in range(len(signs)))


def limit_memory(box, mebibytes):
    box.write("root/proc/self/cgroup", "0::/job/step")
    box.write("root/sys/fs/cgroup/job/memory.max", str(mebibytes << 20))


def in_the_assembler(box, script):
    """Runs the script in each compile, with no launcher."""
    del box.env["CUDAOP_LAUNCHER"]
    box.write("bin/as", f'#!/bin/sh\n[ "$1" = --help ] || {{ {script}; }}\nexec /usr/bin/as "$@"')


def test_c9_unknown_jobs_are_taken_to_be_large_and_known_ones_at_their_size(box):
    limit_memory(box, 1500)
    in_the_assembler(box, LOGGED)
    box.build("op", *sources(box, 3), MAX_JOBS=3)
    assert most_at_once(box) == 1
    box.build("op", *sources(box, 3), "-DAGAIN", MAX_JOBS=3)
    assert most_at_once(box) == 3


def test_max_jobs_holds_across_processes(box):
    in_the_assembler(box, LOGGED)
    builders = [box.start(TOOL, "build", "op", *sources(box, 2, name), MAX_JOBS=3) for name in "ab"]
    builders += [box.start(TOOL, "compile", "gcc", "-c", c, MAX_JOBS=3) for c in sources(box, 3)]
    assert [builder.communicate() and builder.returncode for builder in builders] == [0] * 5
    assert most_at_once(box) == 3


def test_the_longest_starts_first(box):
    box.write(
        "hook", 'case "$*" in *s2.c*) echo slow >> log; sleep 1.1;; *) echo quick >> log; esac'
    )
    for run, place in [("-DFIRST", 2), ("-DSECOND", 0)]:
        log = box.write("log")
        box.build("op", *sources(box, 3), run, MAX_JOBS=1)
        assert log.read_text().split().index("slow") == place


def test_c9_a_killed_compiler_runs_again_alone(box):
    box.write(
        "hook",
        """
        case "$*" in *s0.c*)
          [ -e killed ] || { touch killed; kill -9 $$; }
          sleep 0.2; ls running-* > beside 2> /dev/null; exit 0
        esac
        touch running-$$; sleep 0.5; rm running-$$
        """,
    )
    said = box.cudaop("build", "op", *sources(box, 4), MAX_JOBS=3).text
    assert "memory ran out for s0.c; running it again alone" in said
    assert (box / "beside").read_text() == ""
    box.write("hook", "kill -9 $$")
    said = box.cudaop("build", "op", "s0.c", "-DAGAIN", status=COMPILE).text
    assert "most likely for want of memory" in said


def test_a_job_gives_way_before_memory_runs_out(box):
    limit_memory(box, 4096)
    box.write(
        "hog.c",
        """
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(void) { memset(malloc(200 << 20), 1, 200 << 20); return usleep(900000); }
        """,
    )
    box.run("gcc", "-fno-builtin", "hog.c", "-o", "hog")
    # Something else has taken the memory by the time that both run.
    box.write(
        "hook",
        f"""
        touch $$.started
        while [ $(ls *.started | wc -l) -lt 2 ]; do sleep 0.01; done
        echo {4090 << 20} > root/sys/fs/cgroup/job/memory.current
        ./hog || exit
        """,
    )
    said = box.cudaop("build", "op", *sources(box, 2), MAX_JOBS=2).text
    assert said.count("running it again alone") == 1


@pytest.mark.parametrize("pool", ["make", "named pipe"])
def test_the_jobserver(box, pool):
    box.write("hook", LOGGED)
    build = ["cudaop", "build", "op", *sources(box, 6)]
    if pool == "make":
        box.write("Makefile", f"all:\n\t+{' '.join(build)}\n")
        assert "make:" not in box.run("make", "-j3", MAX_JOBS=6).stderr
    else:
        os.mkfifo(box / "pool")
        with open(box / "pool", "r+b", buffering=0) as tokens:
            tokens.write(b"ab")
            box.run(*build, MAX_JOBS=6, MAKEFLAGS=f"-j3 --jobserver-auth=fifo:{box / 'pool'}")
            tokens.write(b".")
            assert sorted(tokens.read(9)) == sorted(b"ab.")
    assert most_at_once(box) == 3


def test_descriptors_that_make_did_not_pass_on(box):
    box.write("hook", LOGGED)
    box.build("op", *sources(box, 3), MAX_JOBS=3, MAKEFLAGS="-j2 --jobserver-auth=3,4")
    assert most_at_once(box) == 3


def test_a_low_limit_of_processes(box):
    box.write("root/proc/self/cgroup", "0::/job")
    box.write("root/sys/fs/cgroup/job/pids.max", "16")
    box.write("hook", LOGGED)
    box.build("op", *sources(box, 4), MAX_JOBS=4)
    assert most_at_once(box) == 2


def test_no_thread_is_to_be_had(box):
    source = "int pthread_create(void* a, void* b, void* c, void* d) { return 11; }"
    refusing = compile_library(box / "refusing.so", source, "-w")
    box.write("value.c", "int value(void) { return 7; }")
    library = box.build("op", "value.c", *sources(box, 3), MAX_JOBS=4, LD_PRELOAD=refusing)
    assert box.call(library) == 7
