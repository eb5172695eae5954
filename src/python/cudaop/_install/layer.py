"""The environment that a package is built in: the user's, with its build requirements on top."""

from __future__ import annotations

import os
import site
import sys
import venv
from pathlib import Path
from typing import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .._commands.pip import ELSEWHERE, pip
from .._commands.programs import say
from .._errors import InputError
from .installed import version_of


def keep_torch(folder: Path) -> list[str]:
    """The options with which pip leaves the installed torch as it is, and installs none."""
    file = folder / "torch.txt"
    file.write_text(f"torch==={version_of('torch') or '0'}\n")
    return [f"--constraint={file}"]


def torch_is_missing() -> InputError:
    return InputError(
        f"the package needs torch, which {sys.executable} does not have",
        "install the torch that you want first, as in: pip install torch",
    )


def _users_folders() -> list[str]:
    return [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()


class Layer:
    """A virtual environment that also sees this one's packages. It lasts through a build's tries."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder / "bin" / "python"
        self._given = folder / "given.txt"
        if not self._given.exists():
            self._create()

    def _create(self) -> None:
        venv.EnvBuilder(symlinks=True).create(self.folder)
        [packages] = self.folder.glob("lib/*/site-packages")
        (packages / "cudaop").symlink_to(Path(__file__).parents[1])
        lines = [f"import site; site.addsitedir({folder!a})" for folder in _users_folders()]
        (packages / "cudaop.pth").write_text("\n".join([*lines, "import cudaop._install.in_build"]))
        self._given.touch()

    def variables(self) -> dict[str, str]:
        """They lead to the layer's programs, and to the environment's programs and CMake packages."""
        folders = os.get_exec_path()
        behind_the_view = int("CUDAOP_VIEW" in os.environ)
        folders[behind_the_view:behind_the_view] = [
            str(self.python.parent),
            os.path.dirname(sys.executable),
        ]
        prefixes = filter(None, [os.environ.get("CMAKE_PREFIX_PATH"), *_users_folders()])
        return {"PATH": os.pathsep.join(folders), "CMAKE_PREFIX_PATH": os.pathsep.join(prefixes)}

    def provide(
        self, requirements: Iterable[str], doing: str = "get what the package's build requires"
    ) -> None:
        """Those that the user's environment satisfies cost no download."""
        given = set(self._given.read_text(encoding="utf-8").splitlines())
        new = set(requirements) - given
        if wanted := sorted(filter(_is_for_the_layer, new)):
            pip(
                doing,
                *("--python", self.python, "install", "--no-compile", "--prefer-binary"),
                *(*keep_torch(self.folder), "--", *wanted),
                variables={**ELSEWHERE, "PIP_TARGET": "", "PIP_PREFIX": "", "PIP_NO_CACHE_DIR": ""},
            )
        self._given.write_text("\n".join(given | new), encoding="utf-8")


def _is_for_the_layer(text: str) -> bool:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise InputError(
            f"the package's build requires {text!r}, which is not a requirement",
            "correct its pyproject.toml or setup_requires",
        ) from None
    if requirement.marker and not requirement.marker.evaluate():
        return False
    name = canonicalize_name(requirement.name)
    if name == "torch":
        installed = version_of("torch")
        if not installed:
            raise torch_is_missing()
        if not requirement.specifier.contains(installed, prereleases=True):
            say(f"the build asks for {requirement}, and gets your torch {installed}")
    return name not in ("torch", "cudaop")
