"""Full disks, other users, killed builds and large inputs."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support.box import CACHE, INPUT, PREFIX, TOOL

SOURCE = 'extern "C" int value() { return 1; }'
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def on_a_small_disk(box, limits, script):
    """Runs a script that has the cache on a file system of its own."""
    (box / "disk").mkdir()
    script = f"mount -t tmpfs -o {limits} none disk\n{script}"
    return box.run("unshare", "-rm", "sh", "-ec", script, CUDAOP_CACHE_DIR=box / "disk/cache")


@pytest.mark.parametrize("command", ["cache clear", "cache prune"])
def test_room_is_made_on_a_full_disk(box, command):
    box.write("op.cpp", SOURCE)
    script = f"""
        cudaop compile g++ -c op.cpp
        find disk -name record | wc -l
        find disk -exec touch -d 2001-01-01 {{}} +
        i=0; while mkdir disk/$i 2>/dev/null; do i=$((i + 1)); done
        cudaop {command} >&2
        find disk -name record | wc -l
        """
    assert on_a_small_disk(box, "size=4m,nr_inodes=200", script).stdout.split() == ["1", "0"]


def test_a_full_cache_costs_a_build_only_time(box):
    box.write("project/op.cpp", SOURCE)
    box.project("add_cuda_op(op SOURCES op.cpp)")
    script = """
        cmake -S project -B build -G Ninja
        cat /dev/zero >disk/rest || true
        cmake --build build
        cudaop build op project/op.cpp -o copy.so
        """
    on_a_small_disk(box, "size=2m", script)
    assert box.call("build/libop.so") == box.call("./copy.so") == 1


def test_the_umask_opens_nothing_to_others(box):
    box.write("op.cpp", SOURCE)
    box.run("sh", "-ec", "umask 000; cudaop build op op.cpp; cudaop compile g++ -c op.cpp")
    assert box.run("find", "cache", "!", "-type", "l", "-perm", "/022").stdout == ""
    assert (box / "op.o").stat().st_mode & 0o777 == 0o666


def test_a_library_that_others_may_write_is_not_loaded(box):
    box.write("op.cpp", SOURCE)
    library = box.build("op", "op.cpp")
    library.chmod(0o777)
    assert box.build("op", "op.cpp").stat().st_mode & 0o022 == 0


@needs_root
def test_a_group_shares_a_cache_as_the_manual_says(box):
    # Other users cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copytree(PREFIX, folder / "prefix")
        (folder / "cache").mkdir()
        os.chown(folder / "cache", 0, 42000)
        (folder / "cache").chmod(0o775)
        (folder / "op.cpp").write_text(SOURCE)
        box.env = {"PATH": "/usr/bin:/bin", "CUDAOP_CACHE_DIR": folder / "cache"}

        def build(user, option, **rest):
            switch = ["setpriv", f"--reuid={user}", f"--regid={user}", "--groups=42000"]
            command = f"umask 002; prefix/bin/cudaop build op op.cpp {option} --format=json"
            return box.run(*switch, "sh", "-c", command, cwd=folder, **rest).text

        assert "CUDAOP_CACHE_SHARED" in build(41001, "-DA", status=CACHE)
        box.env["CUDAOP_CACHE_SHARED"] = 1
        turns = [(41001, "-DA"), (41002, "-DA"), (41002, "-DB"), (41001, "-DB")]
        assert ['"built": true' in build(*turn) for turn in turns] == [True, False, True, False]


def test_no_compiler_outlives_a_killed_build(box):
    # The compiler waits at the pipe, and has it open for as long as it lives.
    os.mkfifo(box / "never.h")
    box.write("op.cpp", '#include "never.h"')
    environment = {name: str(value) for name, value in box.env.items()}
    command = [TOOL, "build", "op", "op.cpp"]
    build = subprocess.Popen(command, cwd=box.folder, env=environment, start_new_session=True)
    with build, open(box / "never.h", "wb", buffering=0) as pipe:
        os.killpg(build.pid, signal.SIGKILL)
        with pytest.raises(BrokenPipeError):
            for _ in range(300):
                pipe.write(b"\n")
                time.sleep(0.1)


def test_a_hit_grows_in_step_with_the_include_folders(box):
    box.write("op.cpp", SOURCE)
    del box.env["CUDAOP_LAUNCHER"]

    def processor_time(folders):
        before = os.times()
        box.cudaop("build", "op", "op.cpp", *(f"-I{folder}" for folder in folders))
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    folders = [box.write(f"{number}/keep").parent for number in range(1000)]
    few, many = (
        sum([processor_time(folders[:count]) for _ in range(11)][1:]) for count in (100, 1000)
    )
    assert many < 15 * few


def test_a_wide_recipe_is_refused_within_a_gigabyte(box):
    values = "[]," * 13_000_000
    (box / "recipe.json").write_text(f'{{"format": 1, "name": "op", "definitions": [{values}[]]}}')
    script = "ulimit -v 1000000; exec cudaop build --recipe recipe.json"
    assert "recipe.json" in box.run("sh", "-c", script, status=INPUT).text
