"""Writes the pages of docs/reference that come from the code. With --check, only compares them.

It needs a built `cudaop` on PATH.
"""

from __future__ import annotations

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "src/python"))

import cudaop  # noqa: E402
from cudaop._autotune import Tuned  # noqa: E402
from cudaop._inspect import Inspection  # noqa: E402
from cudaop._options import BuildOptions  # noqa: E402

NOTICE = "\n<!-- Made by docs/tools/reference.py. Change the code, and run that again. -->\n"
CMAKE_FILES = {
    "find_package": "CudaOpConfig",
    **{name: name for name in ("add_cuda_op", "cudaop_enable_language", "cudaop_install")},
}


def cmake_page() -> str:
    """Each command's file opens with its text, in a bracket comment."""
    page = "# CMake commands\n"
    for title, name in CMAKE_FILES.items():
        source = (ROOT / f"cmake/{name}.cmake").read_text()
        page += f"\n## {title}\n\n{source.split('#[=[', 1)[1].split(']=]')[0].strip()}\n"
    return page


def as_markdown(docstring: str) -> str:
    """Lines such as "file: Its meaning." become a list."""
    return re.sub(r"^([a-z_0-9]+): ", r"- `\1`: ", inspect.cleandoc(docstring), flags=re.M)


def declaration(name: str, function: Any) -> str:
    signature = inspect.signature(function, follow_wrapped=False)
    items = [str(one) for one in signature.parameters.values() if one.name != "self"]
    kinds = [one.kind for one in signature.parameters.values() if one.name != "self"]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        items.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    listed = ", ".join(items)
    if len(name + listed) > 80:
        listed = "\n" + "".join(f"    {item},\n" for item in items)
    parts = f"({listed}) -> {signature.return_annotation}".replace("'", "")
    return f"```python\n{name}{parts}\n```\n"


def function_section(name: str, function: Any) -> str:
    text = function.__doc__.replace(
        BuildOptions.__doc__, "It takes [these options](#build-options)."
    )
    return f"\n## {name}\n\n{declaration(name, function)}\n{as_markdown(text)}\n"


def class_section(kind: Any) -> str:
    section = f"\n## cudaop.{kind.__name__} objects\n\n{as_markdown(kind.__doc__)}\n"
    if hasattr(kind, "_fields"):
        return section + f"\nIts fields are `{'`, `'.join(kind._fields)}`.\n"
    for name, member in vars(kind).items():
        if (name == "__call__" or not name.startswith("_")) and getattr(member, "__doc__", None):
            head = f"`{name}`\n" if isinstance(member, property) else declaration(name, member)
            section += f"\n{head}\n{as_markdown(member.__doc__)}\n"
    return section


def python_page() -> str:
    public = {f"cudaop.{name}": getattr(cudaop, name) for name in cudaop.__all__}
    public["cudaop.jax.register"] = cudaop.jax.register
    public.update(
        {f"cudaop.torch.{name}": getattr(cudaop.torch, name) for name in ("load", "load_inline")}
    )
    page = (
        "# Python functions\n\n`Word` is a string or a path, and `Words` is one of those, several or "
        "None. The errors are listed with [the exit statuses](troubleshooting.md#exit-statuses).\n"
    )
    page += "".join(function_section(*one) for one in public.items() if inspect.isfunction(one[1]))
    page += f"\n## Build options\n\n{as_markdown(BuildOptions.__doc__ or '')}\n"
    return page + "".join(map(class_section, (cudaop.Kernel, Tuned, Inspection, cudaop.Device)))


def main() -> int:
    pages = {"cmake": cmake_page(), "python": python_page()}
    for name in ("commands", "variables"):
        pages[name] = subprocess.check_output(["cudaop", "reference", name], text=True)
    outdated = []
    for name, text in pages.items():
        file = ROOT / f"docs/reference/{name}.md"
        if "--check" not in sys.argv:
            file.write_text(text + NOTICE)
        elif file.read_text() != text + NOTICE:
            outdated.append(file.name)
    if outdated:
        print(
            f"{', '.join(outdated)}: out of date\nfix: run docs/tools/reference.py", file=sys.stderr
        )
    return bool(outdated)


sys.exit(main())
