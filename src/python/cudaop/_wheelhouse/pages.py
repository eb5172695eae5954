"""The pages of a wheelhouse: an index in pip's format for each variant, and a list for people."""

from __future__ import annotations

from html import escape
from itertools import groupby
from urllib.parse import quote

from .record import Record

_STYLE = """<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #ccc; padding: .4em .8em .4em 0; text-align: left }
pre { background: #f4f4f4; overflow-x: auto; padding: .6em }
</style>
"""
_HOW_TO_USE = """<h1>Wheelhouse</h1>
<p>URL stands for the address of this page. This takes the wheel that fits your machine:</p>
<pre>cudaop install --wheelhouse URL NAME</pre>
<p>For pip or uv, choose the variant below that has your torch, CUDA and GPU (sm90 is compute
capability 9.0).</p>"""


def page(title: str, lines: list[str], head: str = "") -> str:
    start = f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{head}'
    body = "\n".join(lines)
    return f"{start}<title>{escape(title)}</title>\n</head>\n<body>\n{body}\n</body>\n</html>\n"


def link(path: str, text: str, sha256: str = "", requires_python: str = "") -> str:
    fragment = f"#sha256={sha256}" if sha256 else ""
    limit = f' data-requires-python="{escape(requires_python)}"' if requires_python else ""
    return f'<a href="{quote(path)}{fragment}"{limit}>{escape(text)}</a>'


def _section(variant: str, records: list[Record]) -> list[str]:
    pins = " ".join({it.name: f"{it.name}=={it.version}" for it in records}.values())
    lines = [
        f"<h2>{link(variant + '/', variant)}</h2>",
        f"<pre>pip install --extra-index-url URL/{variant} {escape(pins)}</pre>",
        "<table><tr><th>wheel</th><th>size</th><th>for</th><th>origin</th></tr>",
    ]
    for it in records:
        cells = [link(it.path, it.file, it.sha256), f"{it.size / 1e6:.1f}&nbsp;MB"]
        cells += [escape(it.what_for()), escape(it.how_built())]
        lines.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    return [*lines, "</table>"]


def pages_for(records: list[Record]) -> dict[str, str]:
    """The texts by their paths. Each comes after those that it links to."""
    pages: dict[str, str] = {}
    overview = [_HOW_TO_USE]
    ordered = sorted(records, key=lambda it: (it.variant, it.name, it.version, it.file))
    for variant, group in groupby(ordered, lambda it: it.variant):
        in_variant = list(group)
        projects = []
        for name, wheels in groupby(in_variant, lambda it: it.name):
            links = [
                link(it.file, it.file, it.sha256, it.requires_python) + "<br>" for it in wheels
            ]
            pages[f"{variant}/{name}/index.html"] = page(name, links)
            projects.append(link(name + "/", name) + "<br>")
        pages[f"{variant}/index.html"] = page(variant, projects)
        overview += _section(variant, in_variant)
    pages["index.html"] = page("Wheelhouse", overview, _STYLE)
    return pages
