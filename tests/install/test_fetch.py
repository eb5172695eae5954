"""`cudaop fetch`, from a small mirror on this machine, and from conda-forge."""

import hashlib
import http.server
import io
import json
import platform
import random
import shutil
import sys
import tarfile
import threading

import pytest
from support import setups
from support.box import INPUT, TOOL, TOOLCHAIN, made_once

pytestmark = pytest.mark.standard
SUBDIR = "linux-64" if platform.machine() == "x86_64" else "linux-aarch64"
INDEX = {
    "name": "ninja",
    "version": "1",
    "build": "0",
    "build_number": 0,
    "depends": [],
    "subdir": SUBDIR,
}


def conda_package(said):
    files = {
        "bin/ninja": f"#!/bin/sh\necho {said}\n".encode(),
        "info/files": b"bin/ninja\n",
        "info/index.json": json.dumps(INDEX).encode(),
        "info/padding": random.Random(1).randbytes(100_000),
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:bz2") as archive:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(contents), 0o755
            archive.addfile(entry, io.BytesIO(contents))
    return data.getvalue()


class Mirror(http.server.BaseHTTPRequestHandler):
    """It also serves as a proxy for itself. `server.go_on` holds back half of the package."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path.endswith("/repodata.json"):
            packages = {"ninja-1-0.tar.bz2": self.server.record} if SUBDIR in self.path else {}
            data = json.dumps({"packages": packages}).encode()
        elif self.path.endswith(".tar.bz2"):
            data = self.server.package
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data[:50_000])
        if len(data) > 50_000:
            self.server.half_sent.set()
            self.server.go_on.wait(60)
            self.wfile.write(data[50_000:])

    def do_HEAD(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(box):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.package = conda_package("mirrored")
    digest = hashlib.sha256(server.package).hexdigest()
    server.record = {**INDEX, "sha256": digest, "size": len(server.package)}
    server.asked, server.half_sent, server.go_on = [], threading.Event(), threading.Event()
    server.go_on.set()
    server.address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    box.env.update(CUDAOP_CONDA_MIRROR=f"{server.address}/forge", CUDAOP_PYTHON=sys.executable)

    first = made_once(
        box.shared / "fetched", lambda it: box.cudaop("fetch", "ninja", CUDAOP_CACHE_DIR=it)
    )
    [downloader] = first.glob("downloads/py-rattler*/")
    box.own_cache().mkdir(mode=0o700)
    shutil.copytree(downloader, box / "cache/downloads" / downloader.name)
    server.asked.clear()
    server.half_sent.clear()
    yield server
    server.go_on.set()
    server.shutdown()


def ninja_says(box):
    return box.run(box / "cache/downloads/ninja/programs/ninja").text


def test_two_at_once_download_once_and_the_cache_shows_it(box, mirror):
    both = [box.start(TOOL, "fetch", "ninja") for _ in range(2)]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert said.count("downloading Ninja (under 1 MB)") == 1
    assert sum(path.endswith(".tar.bz2") for path in mirror.asked) == 1
    assert ninja_says(box) == "mirrored"

    box.cudaop("cache", "clear")
    assert "ninja" in [one["name"] for one in box.json("cache", "list")["downloads"]]
    assert box.json("cache", "clear", "--downloads")["bytes"] > 0
    assert box.json("cache", "list")["downloads"] == []


def test_a_changed_package_is_refused(box, mirror):
    mirror.package = conda_package("changed")
    text = box.cudaop("fetch", "ninja", status=TOOLCHAIN).text
    assert "cannot download Ninja" in text
    assert "hash" in text.lower()
    assert not (box / "cache/downloads/ninja/bin/ninja").exists()


def test_after_an_interruption(box, mirror):
    mirror.go_on.clear()
    process = box.start(TOOL, "fetch", "ninja")
    assert mirror.half_sent.wait(60)
    process.terminate()
    process.communicate(timeout=30)
    assert not (box / "cache/downloads/ninja/.complete").exists()
    mirror.go_on.set()
    box.cudaop("fetch", "ninja")
    assert ninja_says(box) == "mirrored"


def test_through_a_proxy(box, mirror):
    box.cudaop("fetch", "ninja", http_proxy=mirror.address, no_proxy="", NO_PROXY="")
    assert mirror.asked
    assert all(path.startswith("http://") for path in mirror.asked)


def test_an_unknown_part(box):
    assert "nothing that can be downloaded" in box.cudaop("fetch", "nvcc", status=INPUT).text
    assert "cannot be downloaded" in box.cudaop("fetch", "cuda-11.8", status=INPUT).text


@pytest.mark.full
def test_every_way_of_building_finds_what_was_fetched(box):
    box.hide_toolkits(with_compiler=False)
    box.own_cache()
    box.run(sys.executable, "-m", "venv", "env")
    box.on_path(box / "env/bin")
    assert "fix: cudaop fetch" in box.cudaop("probe", status=TOOLCHAIN).text
    assert "ready: CUDA 13" in box.cudaop("fetch").text
    assert "downloading" not in box.cudaop("fetch").text

    box.write("project/op.cu", setups.SOURCE)
    box.python("assert cudaop.load('op', ['project/op.cu']).headers() >= 13000", "python")
    box.project("add_cuda_op(op SOURCES op.cu)")
    box.cudaop("run", "--", "sh", "-c", "cmake -S project -B build -G Ninja && cmake --build build")
    assert box.call(next((box / "build").glob("*op.so")), "headers") >= 13000
