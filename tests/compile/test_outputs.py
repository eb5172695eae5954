"""A hit writes its files as the compiler would."""

import os

import pytest
from compile.small import GCC, WARNING, cached, is_hit
from support.box import TOOL


@pytest.mark.parametrize("gone", ["objects", "depfiles"])
def test_a_missing_folder_fails_when_warm_too(box, gone):
    box.write("op.c", WARNING)
    command = ["gcc", "-c", "op.c", "-o", "objects/op.o", "-MD", "-MF", "depfiles/op.d"]
    for folder in ("objects", "depfiles"):
        (box / folder).mkdir()
    box.cudaop("compile", *command)
    assert is_hit(box.cudaop("compile", "--verbose", *command).stderr)
    (box / gone).rename(box / "elsewhere")
    plain = box.run(*command, status=1)
    assert f"{gone}/op." in plain.stderr
    assert box.cudaop("compile", *command, status=1).stderr == plain.stderr
    assert not (box / gone).exists()


def test_a_device_as_the_output(box):
    box.write("op.c", WARNING)
    cached(box, *GCC, "-Wall")
    # Through a link, so that a fault would replace the link and not the device.
    output = box.link("null", os.devnull)
    command = ["gcc", "-c", "op.c", "-o", output, "-Wall"]
    for _ in range(2):
        said = box.cudaop("compile", "--verbose", *command).stderr
        assert "cudaop: not cached: " in said
        assert box.run(*command).stderr in said
        assert output.is_char_device()


@pytest.mark.parametrize("link", [os.symlink, os.link], ids=["symbolic", "hard"])
@pytest.mark.parametrize("kind", ["-c", "-S"])
def test_a_link_as_the_output(box, link, kind):
    box.write("op.c", WARNING)
    target, output = box / "target", box / "op.o"

    def result(*launcher):
        output.unlink(missing_ok=True)
        link(box.write("target", "earlier"), output)
        box.run(*launcher, "gcc", kind, "op.c", "-o", "op.o")
        return output.is_symlink(), output.read_bytes(), target.read_bytes()

    assert result(TOOL, "compile") == result()
    output.unlink()
    cached(box, "gcc", kind, "op.c", "-o", "op.o")
    assert result(TOOL, "compile") == result()


def test_the_output_is_new_and_follows_the_umask(box):
    box.write("op.c", WARNING)
    cached(box, *GCC)
    for file in (box / "cache").rglob("*"):
        os.utime(file, (file.stat().st_mtime - 100,) * 2)
    (box / "op.o").unlink()
    start = box.write("start").stat().st_mtime_ns
    command = ["sh", "-c", 'umask 027; exec "$@"', "sh", TOOL, "compile", "--verbose", *GCC]
    assert is_hit(box.run(*command).stderr)
    assert (box / "op.o").stat().st_mtime_ns >= start
    assert (box / "op.o").stat().st_mode & 0o777 == 0o640


def test_editing_the_output_does_not_edit_the_cache(box):
    box.write("op.c", WARNING)
    before = cached(box, *GCC)
    with open(box / "op.o", "r+b") as output:
        output.write(b"edited")
    assert cached(box, *GCC) == before


def test_coverage_notes_fit_their_object(box):
    box.write("op.c", "int main(void) { return 0; }")
    box.cudaop("compile", *GCC, "--coverage")
    for name in ("op.o", "op.gcno"):
        (box / name).unlink()
    assert is_hit(box.cudaop("compile", "--verbose", *GCC, "--coverage").stderr)
    box.run("gcc", "--coverage", "op.o", "-o", "main")
    box.run(box / "main")
    assert "Lines executed:100.00%" in box.run("gcov", "op.c").stdout
