"""A signal ends the compiler, and then CudaOp in the same way."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from compile import compilers
from compile.line import SPLIT
from compile.small import GCC, WARNING, agree, is_hit
from support.box import KERNEL, TOOL

pytestmark = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])

# gcc finds this on PATH. While the file "hold" exists, it names its gcc and waits.
ASSEMBLER = """
    #!/bin/sh
    case " $* " in *" -o "*)
      while [ -e {folder}/hold ]; do echo $PPID > {folder}/pid.new; mv {folder}/pid.new {folder}/pid; sleep 0.05; done
      [ ! -e {folder}/pid ] || exit 1
    esac
    exec {real} "$@"
    """


def soon(condition):
    end = time.monotonic() + 60
    while not condition() and time.monotonic() < end:
        time.sleep(0.01)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@contextlib.contextmanager
def held_in_the_assembler(box, *command, **env):
    """Gives `cudaop compile`, in a process group of its own, and the id of the gcc that it waits for."""
    box.on_path(
        box.write("bin/as", ASSEMBLER.format(folder=box.folder, real=shutil.which("as"))).parent
    )
    hold = box.write("hold")
    with subprocess.Popen(
        [TOOL, "compile", *command],
        cwd=box.folder,
        env={**box.env, **env},
        start_new_session=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert soon(lambda: (box / "pid").exists() or process.poll() is not None)
            yield process, int((box / "pid").read_text())
        finally:
            hold.unlink()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def left_behind(box):
    return [
        *box.folder.glob("tmp/*"),
        *box.folder.glob("cache/*/work/*"),
        *box.folder.glob("*op.o*"),
    ]


@pytest.mark.parametrize("options", [[], ["-save-temps"]], ids=["cached", "untouched"])
def test_a_signal_to_cudaop_alone(box, number, options):
    box.write("op.c", WARNING)
    with held_in_the_assembler(box, *GCC, *options) as (process, gcc):
        process.send_signal(number)
        assert process.wait(60) == -number
        assert soon(lambda: has_ended(gcc))
        assert left_behind(box) == []


def test_a_signal_to_the_compiler_alone(box, number):
    box.write("op.c", WARNING)
    with held_in_the_assembler(box, *GCC) as (process, gcc):
        os.kill(gcc, number)
        assert process.wait(60) == -number
        assert left_behind(box) == []
    (box / "pid").unlink()
    assert not is_hit(agree(box, *GCC)[1])


@pytest.mark.standard
def test_a_signal_to_the_group_of_a_split_compile(box, number):
    box.write("op.cu", KERNEL)
    command = [*compilers.command(box, "nvcc"), "-c", "op.cu"]
    with held_in_the_assembler(box, *command, **SPLIT) as (process, gcc):
        os.killpg(process.pid, number)
        assert process.wait(60) == -number
        assert soon(lambda: has_ended(gcc))
        assert left_behind(box) == []
