"""Draws docs/pictures. It needs matplotlib.

With --record, it first builds examples/torch twice for the timeline. That needs `cudaop` and torch.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1]
OURS, THEIRS, PALE = "#2b6cb0", "#a0aec0", "#ebf2fa"
# For the start of a row in performance.md: what the chart calls it, and its peer.
HEADLINES = {
    "first build and load of the portable axpy": ("Build a new op", "load_inline"),
    "first result of the matrix product": ("Run a new TMA and wgmma kernel", "Triton"),
    "a new one, once the headers": ("Build existing load_inline code", "load_inline"),
    "processor time of a first install": ("Install a package (processor time)", "pip"),
    "fresh configure of a torch op": ("Configure a torch op in CMake", "find_package(Torch)"),
    "load of a cached torch op": ("Load a cached torch op", "load_inline"),
}
TRACES = {
    "stock": (
        "Plain nvcc, with torch's headers whole",
        {"CUDAOP_NO_SPLIT": "1", "CUDAOP_TRIM": "0"},
    ),
    "cudaop": ("CudaOp", {}),
}


def save(figure: Any, name: str) -> None:
    figure.savefig(DOCS / f"pictures/{name}.svg", bbox_inches="tight", metadata={"Date": None})


def headlines() -> None:
    figure, axes = plt.subplots(figsize=(7, 3.8))
    rows = (DOCS / "reference/performance.md").read_text().splitlines()
    for place, (start, (_, peer)) in enumerate(HEADLINES.items()):
        row = next(row for row in rows if row.startswith(f"| {start}"))
        times = re.findall(r"\| ([\d.]+) (m?s) (?=\|)", row)
        ours, theirs = (float(number) / (1000 if unit == "ms" else 1) for number, unit in times)
        for offset, share, colour, name, time in [
            (-0.2, ours / theirs, OURS, "CudaOp", times[0]),
            (0.2, 1, THEIRS, peer, times[1]),
        ]:
            axes.barh(place + offset, share, 0.36, color=colour)
            axes.text(
                share + 0.01, place + offset, f"{' '.join(time)}  {name}", va="center", size=9
            )
    axes.set_yticks(range(len(HEADLINES)), [label for label, _ in HEADLINES.values()])
    axes.set(xticks=[], xlim=(0, 1.4), xlabel="Each pair has its own scale. Shorter is better.")
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    save(figure, "headlines")


def record() -> None:
    sources = sorted((DOCS.parent / "examples/torch").glob("axpy.c*"))
    for name, (_, variables) in TRACES.items():
        with tempfile.TemporaryDirectory() as folder:
            own = {"CUDAOP_CACHE_DIR": folder, "CUDAOP_TRACE": f"{folder}/trace", **variables}
            options = ["--framework=torch", f"--python={sys.executable}", "--arch=8.0 9.0"]
            command = ["cudaop", "build", "axpy", *map(str, sources), *options]
            subprocess.run(command, env={**os.environ, **own}, check=True)
            trace = json.loads(Path(own["CUDAOP_TRACE"]).read_text())
        events = trace["traceEvents"] if isinstance(trace, dict) else trace
        kept = [
            {key: one[key] for key in ("name", "ph", "ts", "dur")} for one in events if "dur" in one
        ]
        text = json.dumps({"cores": len(os.sched_getaffinity(0)), "traceEvents": kept}, indent=1)
        (DOCS / f"tools/trace-{name}.json").write_text(text + "\n")


def timeline() -> None:
    traces = [json.loads((DOCS / f"tools/trace-{name}.json").read_text()) for name in TRACES]
    jobs = [sorted(trace["traceEvents"], key=lambda one: one["ts"]) for trace in traces]
    heights = [len(own) + 1 for own in jobs]
    figure, panels = plt.subplots(
        2, figsize=(8, 1.2 + 0.2 * sum(heights)), sharex=True, height_ratios=heights
    )
    for axes, own, (title, _), colour in zip(panels, jobs, TRACES.values(), (THEIRS, OURS)):
        starts = [(job["ts"] - own[0]["ts"]) / 1e6 for job in own]
        lengths = [job["dur"] / 1e6 for job in own]
        axes.barh(range(len(own)), lengths, 0.7, starts, color=colour)
        axes.set_yticks(range(len(own)), [job["name"] for job in own], size=8)
        axes.set_title(f"{title}: {max(map(sum, zip(starts, lengths))):.1f} s", loc="left", size=10)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    panels[1].set_xlabel(
        f"seconds, for examples/torch and two architectures on {traces[0]['cores']} cores"
    )
    figure.tight_layout()
    save(figure, "timeline")


def architecture() -> None:
    figure, axes = plt.subplots(figsize=(9, 4.4))
    axes.set(xlim=(0, 10), ylim=(-0.5, 4.5))
    axes.axis("off")
    places = {
        "cudaop compile, run, install\nCMake, Meson": (1.9, 4),
        "load(), ops(), kernel()\ncudaop build": (8.1, 4),
        "discover, select": (5, 4),
        "Command line": (1.9, 3),
        "Toolchain": (5, 3),
        "Recipe": (8.1, 3),
        "edits": (1.9, 2),
        "plan": (8.1, 2),
        "Step, Policy": (5, 1.1),
        "engine:  look up  →  run as jobs  →  check  →  record inputs  →  store": (5, 0),
    }
    values = ("Command line", "Toolchain", "Recipe", "Step, Policy")
    boxes = []
    for text, place in places.items():
        fill, ink = ("white", "black") if text in values else (PALE, "black")
        fill, ink = (OURS, "white") if text.startswith("engine") else (fill, ink)
        frame = {"boxstyle": "round,pad=0.6", "fc": fill, "ec": OURS}
        boxes.append(axes.text(*place, text, ha="center", va="center", color=ink, bbox=frame))
    figure.canvas.draw()
    for start, end in [
        (0, 3),
        (2, 4),
        (1, 5),
        (3, 6),
        (4, 6),
        (4, 7),
        (5, 7),
        (6, 8),
        (7, 8),
        (8, 9),
    ]:
        ends = {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": "#4a5568", **ends}
        axes.annotate("", boxes[end].get_position(), boxes[start].get_position(), arrowprops=arrow)
    save(figure, "architecture")


plt.rcParams.update({"svg.hashsalt": "cudaop", "svg.fonttype": "none"})
if "--record" in sys.argv:
    record()
for draw in (architecture, timeline, headlines):
    draw()
