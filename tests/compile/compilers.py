"""The compilers under test, and the options that they and CudaOp list."""

import dataclasses
import functools
import json
import re
import subprocess

from support import resources
from support.box import TOOL, Box

NVCC = ["nvcc", "nvcc-12.4"]
HOSTS = ["gcc", "g++", "clang", "clang++"]


@functools.lru_cache(maxsize=None)
def own_toolchain(shared):
    return Box(shared, shared).probe()


def command(box, compiler):
    """The first words of a command line for one of NVCC or HOSTS."""
    if compiler == "nvcc":
        own = own_toolchain(box.shared)
        return [own["cuda"]["nvcc"], "-ccbin", own["host_compiler"]["path"]]
    if compiler == "nvcc-12.4":
        nvcc = resources.conda_toolkit("12.4") / "bin/nvcc"
        return [str(nvcc), "-ccbin", str(resources.other_compiler())]
    return [compiler]


def table(name):
    answer = subprocess.run([TOOL, "options", name], stdout=subprocess.PIPE, check=True)
    return json.loads(answer.stdout)["options"]


@dataclasses.dataclass
class Listed:
    """An option in `nvcc --help`."""

    names: list
    takes: str
    allowed: list


@functools.lru_cache(maxsize=None)
def nvcc_help(nvcc):
    text = subprocess.run([nvcc, "--help"], stdout=subprocess.PIPE, text=True, check=True).stdout
    options = []
    for paragraph in re.split(r"^(?=-)", text, flags=re.M)[1:]:
        heading, _, description = paragraph.partition("\n")
        long, value, short = re.fullmatch(r"(\S+) *(.*?) *\(?(-[^ )]+)\)? *", heading).groups()
        # The headings of these two leave out their values.
        takes_value = value or long in ("--dependency-output", "--qpp-config")
        allowed = re.search(r"Allowed values for this option:(.*?)\.\n", description, flags=re.S)
        choices = allowed[1] if allowed else value if value.startswith(("{", "[")) else ""
        options.append(
            Listed(
                names=[long, short],
                takes="list" if value.endswith(",...") else "value" if takes_value else "nothing",
                allowed=re.findall(r"[\w+-]+", choices),
            )
        )
    return options
