"""Comparing one small compile with the compiler's own."""

from support.box import TOOL

WARNING = "int value(void) { int unused; return 1; }"
GCC = ["gcc", "-c", "op.c", "-o", "op.o"]


def is_hit(said):
    return " is in the cache\n" in said


def agree(box, *command, cwd=None, **env):
    """Checks that a command makes the op.o that the compiler makes. Returns that, and the stderr."""
    output = (cwd or box.folder) / "op.o"
    box.run(*command, cwd=cwd, **env)
    expected = output.read_bytes()
    output.unlink()
    said = box.run(TOOL, "compile", "--verbose", *command, cwd=cwd, **env).stderr
    assert output.read_bytes() == expected, said
    return expected, said


def cached(box, *command, **options):
    """Puts a command's op.o into the cache, and returns it."""
    agree(box, *command, **options)
    made, said = agree(box, *command, **options)
    assert is_hit(said), said
    return made
