import ctypes
import os
import time


def age(box, days):
    then = time.time() - days * 86400
    for entry in (box / "cache/v1").glob("*/*/*"):
        os.utime(entry, (then, then))


def names(box):
    return sorted(entry["name"] for entry in box.json("cache", "list")["entries"])


def build(box, name, **env):
    return box.build(name, box.write(f"{name}.c", f"char {name}[100000] = {{1}};"), **env)


def test_unused_entries_go_but_never_one_in_use(box):
    ctypes.CDLL(build(box, "loaded"))
    build(box, "old")
    build(box, "used")
    age(box, 59)
    box.cudaop("cache", "prune")
    assert len(names(box)) == 6
    age(box, 61)
    build(box, "used")
    box.cudaop("cache", "prune")
    assert names(box) == ["libloaded.so", "libused.so", "used.c"]


def test_building_keeps_the_size_limit(box):
    for name in "abcdef":
        build(box, name, CUDAOP_CACHE_SIZE="500K")
        age(box, 1)
    assert box.json("cache", "list")["bytes"] <= 500 * 1024
    assert "libf.so" in names(box)


def test_clear_touches_only_what_cudaop_wrote(box):
    build(box, "op")
    foreign = [
        box.write(f"cache/{name}", "mine")
        for name in (
            "notes.txt",
            "v1/objects/mine/file",
            "v1/work/mine",
            "v1/sources/mine",
            "v2/file",
        )
    ]
    assert box.json("cache", "clear")["removed"] == 2
    assert names(box) == []
    assert all(file.exists() for file in foreign)
