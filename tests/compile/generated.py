"""A command line for each row of the option tables, among other options drawn by chance."""

import os
import random
import re
import shlex
import uuid

from compile import compilers
from compile.line import PROJECT, SPLIT, UNSPLIT, Expect, Line
from compile.samples import EVERYDAY, HARMLESS, HOST_VALUES, NVCC_VALUES, UNREPEATABLE
from support.box import LEVEL

# Each full run draws new lines. Its workers must agree on them, and they share its id.
# The other random tests read the same variable as a decimal number.
FRESH_SEED = str(int(os.environ.get("PYTEST_XDIST_TESTRUNUID", uuid.uuid4().hex)[:8], 16))
SEED = os.environ.get("CUDAOP_TEST_SEED", FRESH_SEED if LEVEL == "full" else "1")


def rows(table):
    """By their first names."""
    return {
        row["names"][0]: row
        for row in compilers.table(table)
        if not any(UNREPEATABLE.match(name) for name in row["names"])
    }


ROWS = {"nvcc": rows("nvcc"), "host": rows("host")}


def is_ordinary(row):
    is_plain = row["role"] == "plain" and HARMLESS.issuperset(row["effects"])
    return is_plain or not EVERYDAY.isdisjoint(row["names"])


def nvcc_words(dice, row, nvcc):
    name = dice.choice(row["names"])
    if row["takes"] == "nothing":
        return [name]
    listed = [option for option in compilers.nvcc_help(nvcc) if name in option.names]
    values = next((NVCC_VALUES[key] for key in row["names"] if key in NVCC_VALUES), None)
    values = values or (listed and listed[0].allowed) or ["1"]
    count = dice.randint(1, min(2, len(values))) if row["takes"] == "list" else 1
    value = ",".join(dice.sample(values, count))
    joined = [[name + value]] * bool(re.fullmatch("-[IDULlOt]", name))
    return dice.choice([[name, value], [f"{name}={value}"], *joined])


def host_words(dice, row):
    name = dice.choice(row["names"])
    values = next((HOST_VALUES[key] for key in row["names"] if key in HOST_VALUES), None)
    is_whole = row["takes"] == "joined" and not name.endswith("=")
    value = dice.choice(values or ["" if is_whole else "1"])
    spellings = {
        "nothing": [[name]],
        "joined": [[name + value]],
        "next": [[name, value]],
        "joined_or_next": [[name + value], [name, value]],
    }
    return dice.choice(spellings.get(row["takes"], [[name, value], [f"{name}={value}"]]))


def accepts(box, command, words):
    """Whether the compiler takes these options, as far as can be told in a few milliseconds."""
    for name, text in PROJECT.items():
        box.write(f"trial/{name}", text)
    trial = ["--dryrun", "-c", "op.cu"] if len(command) > 1 else ["-fsyntax-only", "main.c"]
    return box.run(*command, *words, *trial, status=None, cwd=box / "trial").returncode == 0


def line(box, compiler, name):
    dice = random.Random(f"{SEED} {compiler} {name}")
    command = compilers.command(box, compiler)
    is_nvcc = compiler in compilers.NVCC
    table = ROWS["nvcc" if is_nvcc else "host"]

    def spell(row):
        return nvcc_words(dice, row, command[0]) if is_nvcc else host_words(dice, row)

    groups = [spell(table[name])]
    for row in dice.sample([row for row in table.values() if is_ordinary(row)], 4):
        words = spell(row)
        if accepts(box, command, sum(groups, []) + words):
            groups.append(words)
    dice.shuffle(groups)

    source = "op.cu" if is_nvcc else "op.cpp" if compiler.endswith("++") else "op.c"
    depfile = dice.choice(["", "-MD", "-MMD -MP", "-MD -MF out/deps.d -MT target"])
    output = dice.choice(["", "-o out/op.o"])
    rest = f"-Iinc -isystem sys {dice.choice(['', '-DWARN'])} {depfile} {output} -c {source}"
    words, in_file, in_variable = [], [], []
    for group in groups:
        dice.choice([words, words, in_file, in_variable if is_nvcc else words]).extend(group)
    if in_file:
        spellings = ["--options-file more.rsp", "-optf=more.rsp"] if is_nvcc else ["@more.rsp"]
        words += dice.choice(spellings).split()
    variable = dice.choice(["NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"])
    return Line(
        [*command, *words, *rest.split()],
        Expect.HIT_OR_FAILURE if is_ordinary(table[name]) else Expect.ANYTHING,
        env={**dice.choice([SPLIT, UNSPLIT]), variable: " ".join(in_variable)},
        files={"more.rsp": shlex.join(in_file), "sample.rsp": "-DFROM_FILE", "empty": ""},
    )
