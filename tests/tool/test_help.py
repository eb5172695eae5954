"""What the tool says of its own commands."""

import re
import shlex

import pytest
from support import resources
from support.box import INPUT


def test_each_command_has_a_task_and_an_example_with_its_own_options(box):
    overview = box.cudaop("--help").stdout
    assert "Subcommands:" not in overview
    names = re.findall(r"^  ([a-z]+)  ", overview, re.M)
    assert names == re.findall(
        r"^### cudaop (\w+)", box.cudaop("reference", "commands").stdout, re.M
    )
    assert len(names) > 15
    for name in names:
        text, example = box.cudaop(name, "--help").stdout.split("Example:")
        words = shlex.split(example.split(" -- ")[0])
        assert words[:2] == ["cudaop", name]
        unknown = [word for word in words if word.startswith("--") and word not in text]
        assert unknown == []


@pytest.mark.parametrize(
    "words, meant",
    [
        ("isntall x", "install"),
        ("device", "devices"),
        ("--verison", "--version"),
        ("install --wheelhuose=x y", "--wheelhouse"),
        ("probe --architectures 9.0", "--arch"),
        ("frobnicate", None),
        ("devices --zzzzzz", None),
    ],
)
def test_a_misspelling_gets_a_suggestion(box, words, meant):
    text = box.cudaop(*words.split(), status=INPUT).text
    assert re.findall(r"did you mean (\S+)\?", text) == [meant] * bool(meant)


COMPLETIONS = {
    "ins": "install inspect",
    "install --wheel": "--wheelhouse",
    "probe --format ": "text json cmake meson",
    "cache p": "prune",
    "install --wheelhouse ": "",
    "run -- make --": "",
}


def test_completion_for_bash(box):
    script = """
        source <(cudaop completion bash)
        COMP_WORDS=(cudaop "$@") COMP_CWORD=$#
        _cudaop && echo "${COMPREPLY[*]}"
        """
    for typed, offered in COMPLETIONS.items():
        assert box.run("bash", "-ec", script, "-", *typed.split(" ")).text == offered


@pytest.mark.full
def test_completion_for_zsh(box):
    script = """
        zmodload zsh/zpty
        zpty shell $0 -f -i
        zpty -w shell 'autoload compinit; compinit -D -u; source <(cudaop completion zsh)'
        zpty -w shell $'cudaop compl\\t z\\t| head -1'
        zpty -r shell output '*after compinit*'
        """
    zsh = resources.conda("zsh", "zsh") / "bin/zsh"
    assert box.run("timeout", "30", zsh, "-ec", script, zsh, status=None).returncode == 0
