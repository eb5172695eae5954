"""An op gets the commands of a stock target, but for the additions that docs/reference/build-systems.md lists.

Only the full level runs the stock commands too.
"""

import collections
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import resources
from support.box import LEVEL, PREFIX, ROOT
from support.stock_cases import CASES

pytestmark = pytest.mark.standard

HEADS = {
    "stock": "project(test CXX CUDA)\nmacro(op)\nadd_library(${name} SHARED ${ARGN})\n"
    "set_property(TARGET ${name} PROPERTY LINKER_LANGUAGE CXX)\nendmacro()",
    "ours": "project(test CXX)\nfind_package(CudaOp REQUIRED)\n"
    "macro(op)\nadd_cuda_op(${name} SOURCES ${ARGN})\nendmacro()",
}
SOURCES = {
    "a.cu": "__global__ void a() {}",
    "b.cu": "__global__ void b() {}",
    "c.cpp": "int c() { return 0; }",
}

# How docs/reference/build-systems.md names each addition, and the words that it comes to.
ADDITIONS = {
    "-DCUDAOP_WITH_CUDA": r"-DCUDAOP_WITH_CUDA=[01]",
    "-isystem": r"-isystem({toolkit}|{own})\S*",
    "-include cudaop/detail/compiling/unit.h": r"-include\S*/unit\.h",
    "-fno-gnu-unique": r"-fno-gnu-unique",
    "-ffile-prefix-map": r"-ffile-prefix-map=\S*",
    "--orig_src_path_name": r"--orig_src_path_name=\w+",
    "--no-undefined": r"-Wl,--no-undefined",
}
# An op names cudart in its own way, so only its kind is compared.
RUNTIME = r"(-L|-Wl,-rpath,)?{toolkit}\S*|-l:?(lib)?(cudart|cudadevrt|rt$|dl$|pthread$)\S*"
# What names a file that the command itself makes.
TEMPORARY = (
    r"-o\S*|-M[DFT]\S*|-Wl,--dependency-file\S*|-Wa,--MD=\S*"
    r"|.*(tmpxft_|made-object|_dlink\.|cmake_device_link\.).*"
)


def build(box, way):
    lines = [
        f"cmake_minimum_required(VERSION 3.25)\n{HEADS[way]}\nset(inc ${{CMAKE_SOURCE_DIR}}/inc)"
    ]
    for name, text in CASES.items():
        lines.append(f"set(name {name})\nadd_subdirectory({name})")
        box.write(f"project/{name}/CMakeLists.txt", text.replace("@", name))
        for file, code in SOURCES.items():
            box.write(f"project/{name}/{file}", code)
    box.write("project/inc/unused.h")
    box.write("project/CMakeLists.txt", "\n".join(lines))
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CUDA_ARCHITECTURES=80-real"]
    box.run("cmake", "-S", "project", "-B", way, "-G", "Ninja", *options)
    log = ""
    if way == "ours" or LEVEL == "full":
        log = box.run("ninja", "-C", way, CUDAOP_VERBOSE=1, CUDAOP_NO_CACHE=1).stdout
    # What the tool ran for an op, and what Ninja runs by itself.
    written = box.run("ninja", "-C", way, "-t", "commands").stdout.splitlines()
    commands = re.findall(r"^cudaop: ('?/.*)$", log, flags=re.M)
    commands += [part for line in written if "/cudaop" not in line for part in line.split("&&")]
    return [words for words in map(shlex.split, commands) if "-o" in words]


def step_of(words):
    """The case, and the source that a command compiles or the file that it links."""
    path = Path(words[words.index("-c" if "-c" in words else "-o") + 1])
    folders = [re.sub(r"(dep)?\.dir$", "", part) for part in path.parts]
    return next(name for name in reversed(folders) if name in CASES), path.name


def passes_of(box, way, words):
    """nvcc's own account of what it does, in which every spelling of an option comes to the same."""
    if Path(words[0]).name != "nvcc":
        return [words]
    words = [word for word in words if word != "--objdir-as-tempdir"]
    words[words.index("-o") + 1] = "made-object.o"
    text = box.run(*words, "--dryrun", cwd=box / way).stderr
    lines = re.findall(r"^#\$ (?!\w+=|rm |--)(.*)$", text, flags=re.M)
    return [shlex.split(line) for line in lines]


def comparable(box, way, words, ignored):
    line = "\n".join(words[1:]).replace(f"{box / way}/", "")
    line = re.sub(r"^(-[DUIo]|-isystem|-include|-M[FT])\n", r"\1", line, flags=re.M)
    kept = [word for word in line.split("\n") if not re.fullmatch(ignored, word)]
    # Order matters among the options of one kind.
    return sorted(kept, key=lambda word: re.match(r"-[DU]|-I|-isystem|-O|-std|", word)[0] or word)


@pytest.mark.parametrize("newest", [False, pytest.param(True, marks=pytest.mark.full)])
def test_commands_agree_with_add_library(box, newest):
    if newest:
        box.on_path(resources.build_tools())
    resources.use_installers_layout(box)
    cuda = box.probe()["cuda"]
    box.env.update(CUDACXX=cuda["nvcc"], CUDAHOSTCXX=shutil.which("c++"))
    places = {"toolkit": re.escape(cuda["root"]), "own": re.escape(str(PREFIX))}
    ignored = "|".join([*ADDITIONS.values(), RUNTIME, TEMPORARY]).format(**places)
    steps = {way: collections.defaultdict(list) for way in HEADS}
    for way, found in steps.items():
        for command in build(box, way):
            for words in passes_of(box, way, command):
                found[step_of(command)].append(comparable(box, way, words, ignored))
            if "-shared" in command and "-dlink" not in command:
                shared = any(re.match(r"-lcudart$|-l:libcudart\.so", word) for word in command)
                found[step_of(command)].append([f"shared cudart: {shared}"])

    assert len(CASES) >= 40
    assert {name for name, step in steps["stock"] if step.endswith(".so")} == set(CASES)
    assert set(steps["ours"]) == set(steps["stock"])
    differences = {
        " ".join(step): [
            sorted(set(one) ^ set(other)) or [one, other]
            for one, other in zip(steps["ours"][step], passes)
            if one != other
        ]
        for step, passes in steps["stock"].items()
        if steps["ours"][step] != passes
    }
    assert not differences, json.dumps(differences)


def test_the_manual_lists_the_additions():
    manual = (ROOT / "docs/reference/build-systems.md").read_text()
    assert [name for name in ADDITIONS if name not in manual] == []
