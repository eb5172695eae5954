"""ccache, sccache and read-only caches."""

import json
import socket
import time

import pytest
from support import resources
from support.box import KERNEL


def checkout(box, name):
    box.project("add_cuda_op(op SOURCES op.cu host.cpp INCLUDE_DIRECTORIES inc)", name)
    box.write(f"{name}/inc/v.h", "#define V 4")
    box.write(
        f"{name}/op.cu",
        KERNEL + "#include <v.h>\nint host();\n" + 'extern "C" int value() { return V + host(); }',
    )
    box.write(f"{name}/host.cpp", "#include <v.h>\nint host() { return V; }")
    box.env["CUDAOP_CACHE_DIR"] = box / name / "cache"


def build_through(box, launcher, name, way):
    checkout(box, name)
    if way == "cmake":
        box.configure(
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}",
            f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}",
            source=name,
            build=f"{name}/build",
        )
        box.make(build=f"{name}/build")
        library = box / name / "build/libop.so"
    elif way == "as Meson calls it":
        library = box.write(f"{name}/build/libop.so", "")
        arguments = ["op", "../op.cu", "../host.cpp", "-I../inc", "-o", library.name]
        box.cudaop("build", *arguments, cwd=library.parent, CUDAOP_LAUNCHER=launcher)
    else:
        library = box.build(
            "op", "op.cu", "host.cpp", "-Iinc", cwd=box / name, CUDAOP_LAUNCHER=launcher
        )
    assert box.call(library) == 8


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port):
    for _ in range(200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise AssertionError(f"nothing listens on port {port}")


@pytest.mark.standard
@pytest.mark.parametrize(
    "way", [pytest.param("cmake", marks=pytest.mark.full), "as Meson calls it", "run time"]
)
def test_ccache(box, way):
    box.env["CCACHE_DIR"] = box / "ccache"
    for name in ("one", "two"):
        build_through(box, "ccache", name, way)
    counts = dict(
        line.split("\t") for line in box.run("ccache", "--print-stats").stdout.splitlines()
    )
    assert (
        int(counts["cache_miss"])
        == int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
        == 2
    )


@pytest.mark.standard
@pytest.mark.parametrize("way", [pytest.param("cmake", marks=pytest.mark.full), "run time"])
def test_sccache_with_redis(box, way):
    sccache = resources.conda("sccache", "sccache") / "bin/sccache"
    redis_server = resources.conda("redis", "redis-server") / "bin/redis-server"
    port = free_port()
    statistics = []
    with box.start(redis_server, "--bind", "127.0.0.1", "--port", port, "--save", "") as redis:
        try:
            wait_for(port)
            for name in ("one", "two"):
                box.env.update(
                    SCCACHE_REDIS_ENDPOINT=f"redis://127.0.0.1:{port}",
                    SCCACHE_SERVER_PORT=free_port(),
                    SCCACHE_DIR=box / name / "sccache",
                    SCCACHE_IDLE_TIMEOUT=120,
                )
                box.run(sccache, "--start-server")
                try:
                    build_through(box, sccache, name, way)
                    statistics.append(
                        json.loads(box.run(sccache, "--show-stats", "--stats-format=json").stdout)
                    )
                finally:
                    box.run(sccache, "--stop-server")
        finally:
            redis.terminate()
    first, second = (one["stats"] for one in statistics)
    assert "redis" in statistics[1]["cache_location"]
    # sccache takes an nvcc command apart, and counts each pass by itself.
    assert {"C/C++", "CUDA", "PTX", "CUBIN"} <= set(first["cache_misses"]["counts"])
    assert second["cache_hits"]["counts"] == first["cache_misses"]["counts"]
    assert (second["cache_misses"]["counts"], second["requests_not_cacheable"]) == ({}, 0)


def test_a_new_build_folder_compiles_nothing(box):
    checkout(box, "project")
    for build, compiles in [("first", True), ("second", False)]:
        box.configure(build=build)
        assert ("cudaop: building" in box.make(build=build, CUDAOP_VERBOSE=1).text) == compiles


def test_read_only_layers(box):
    checkout(box, "project")
    build = ["build", "op", "op.cu", "host.cpp", "-Iinc"]
    box.cudaop(*build, cwd=box / "project")
    layer = box.env["CUDAOP_CACHE_LAYERS"] = box / "project/cache"
    before = {path: path.stat().st_mtime_ns for path in layer.rglob("*")}
    own = box.own_cache()
    assert box.json(*build, "--no-compile", cwd=box / "project")["library"].startswith(str(layer))
    box.write("project/host.cpp", "int host() { return 1; }")
    result = box.cudaop(*build, "-v", cwd=box / "project")
    assert "op.cu is in the cache" in result.text
    assert result.stdout.startswith(str(own))
    box.cudaop("cache", "clear")
    assert {path: path.stat().st_mtime_ns for path in layer.rglob("*")} == before
