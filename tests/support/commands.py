"""Comparing the commands that two ways of building one recipe ran."""

import re
import shlex
from pathlib import Path

from support.box import KERNEL

RECIPE_ARGUMENTS = [
    "op",
    "op.cu",
    "bind.cpp",
    "--arch=8.0 9.0+PTX",
    "-I",
    "inc",
    "-DSIZE=3",
    "--cuda-option=--use_fast_math",
    "--cxx-option=-Wall",
    "-lm",
    "--std=20",
    "--build-type=Release",
]


def write_recipe_sources(box):
    box.write("project/inc/size.h", "constexpr int size = SIZE;")
    box.write("project/op.cu", KERNEL)
    box.write("project/bind.cpp", '#include "size.h"\nextern "C" int value() { return size; }')


def kind_of(word):
    """Order matters within a kind, such as the options for one macro. CMake sorts the kinds."""
    return (
        re.match(r"-[DU]\w+|-I|-isystem|-O|-std|-L|-Wl,[-\w]+|-l|/|-W|-f|", word)[0]
        .replace("-U", "-D")
        .replace("/", "-l")
        or word
    )


def options_of(words):
    """The options in one spelling, less those that name temporary files."""
    line = "\n".join(words[1:])
    line = re.sub(
        r"^(-o|-MF|-MT)\n.*$|^.*\.o$|^-Wl,--trace$|^-Wl,--dependency-file.*$", "", line, flags=re.M
    )
    line = re.sub(r"^.*-Wa\\?,--MD=.*$", "", line, flags=re.M)
    line = re.sub(r"^(-isystem|-ccbin|-include)\n", r"\1", line, flags=re.M)
    line = line.replace("-Xlinker\n-rpath=", "-Wl,-rpath,")
    # When it links, CMake repeats the build type's flags, which mean nothing there.
    ignored = r"|-O3|-DNDEBUG|-L.*|.*/libcudadevrt\.a" if "-shared" in words else r"|-x|cu"
    # It also sorts the definitions, from which the last of these is made.
    ignored += r"|-isystem.*|-gencode=.*|--orig_src_path_name=.*"
    options = sorted(
        (word for word in line.split("\n") if not re.fullmatch(ignored, word)), key=kind_of
    )
    return [str(Path(words[0]).resolve()), *options]


def commands_run(result):
    """The two compiles and the link in the output of a verbose build."""
    lines = re.findall(r"^cudaop: ('?/.*)$", result.stdout + result.stderr, flags=re.M)
    assert len(lines) == 3, result.text
    return sum(sorted(options_of(shlex.split(line)) for line in lines), [])
