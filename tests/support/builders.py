"""The compile commands that torch's builder, CMake and Meson write for a project, without running them.

Each function takes a box whose folder holds the sources, and returns the commands by source file
name, each as a working folder and the words.
"""

import json
import shlex
import shutil
from pathlib import Path

from support.box import FAILS

# Takes the place of ninja, to stop a build once its commands are written.
NINJA = """
    #!/bin/sh
    [ "$1" != --version ] || exec {ninja} --version
    {ninja} -t compdb > {listing}
    exit 1
    """

LOAD = """
    from torch.utils.cpp_extension import load
    load("op", {sources!r}, build_directory={build!r}, extra_include_paths=["inc"], **{options!r})
    """

SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension
    op = CUDAExtension("op", {sources!r}, include_dirs=[{include!r}], extra_compile_args={options!r})
    setup(name="op", ext_modules=[op], py_modules=[], cmdclass={{"build_ext": BuildExtension}})
    """


def by_source(commands):
    found = {}
    for folder, command in commands:
        words = shlex.split(command)
        sources = [Path(word).name for word in words if word.endswith((".c", ".cpp", ".cu"))]
        if len(sources) == 1 and "-o" in words:
            found[sources[0]] = (str(folder), words)
    return found


def from_listing(text):
    return by_source((entry["directory"], entry["command"]) for entry in json.loads(text))


def from_ninja(box):
    return from_listing(box.run("ninja", "-C", "build", "-t", "compdb").stdout)


def from_torch(box, python, *arguments, **env):
    listing = box / "commands.json"
    ninja = box.write("stop/ninja", NINJA.format(ninja=shutil.which("ninja"), listing=listing))
    env["PATH"] = f"{ninja.parent}:{box.env['PATH']}"
    result = box.run(python, *arguments, status=FAILS, **env)
    assert listing.exists(), result.stderr
    return from_listing(listing.read_text())


def torch_load(box, python, sources, options, **env):
    (box / "build").mkdir()
    box.write("load.py", LOAD.format(sources=sources, build=str(box / "build"), options=options))
    return from_torch(box, python, "load.py", **env)


def torch_setup(box, python, sources, options, **env):
    box.write("setup.py", SETUP.format(sources=sources, include=str(box / "inc"), options=options))
    return from_torch(box, python, "setup.py", "build_ext", **env)


def cmake(box, program, generator, *options, **env):
    box.run(program, "-S", ".", "-B", "build", "-G", generator, *options, **env)
    if generator == "Ninja":
        return from_ninja(box)
    printed = box.run("make", "-C", "build", "--dry-run").stdout.splitlines()
    return by_source((box / "build", line) for line in printed if " -MD " in line)


def meson(box, program, *options, **env):
    box.run(program, "setup", "build", *options, **env)
    return from_ninja(box)
