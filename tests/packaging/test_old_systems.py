"""Ops for systems with glibc 2.28."""

import re
from pathlib import Path

import pytest
from support.box import INPUT, KERNEL

# Each of these needs a newer glibc or libstdc++ when Debian 12's g++ builds it.
MODERN = r"""
#include <condition_variable>
#include <filesystem>
#include <future>
#include <sstream>
extern "C" int value() {
  std::stringstream text;
  std::mutex mutex;
  std::condition_variable condition;
  std::unique_lock<std::mutex> lock(mutex);
  condition.wait_for(lock, std::chrono::milliseconds(1));
  try {
    std::async([] { return std::filesystem::file_size("/no/such/file"); }).get();
  } catch (const std::exception&) {
    text << 4 << 2;
  }
  return std::stoi(text.str());
}
"""


def newest(box, library, prefix):
    listing = box.run("readelf", "--version-info", library).stdout
    found = re.findall(rf"Name: {prefix}_([\d.]+)", listing)
    return max(found, key=lambda version: [int(part) for part in version.split(".")])


def test_inspect_names_the_oldest_system(box):
    library = box.build("op", box.write("op.cpp", MODERN))
    answer = box.json("inspect", library)
    for key in ("glibc", "glibcxx", "cxxabi"):
        assert answer[key] == newest(box, library, key.upper())
    assert f"oldest: glibc {answer['glibc']}, libstdc++" in box.cudaop("inspect", library).text
    assert "use 2.28" in box.cudaop("build", "op", "op.cpp", "--glibc=2.5", status=INPUT).text


@pytest.mark.standard
def test_an_op_runs_on_the_old_loader(box):
    box.write("op.cpp", MODERN)
    box.write("kernel.cu", KERNEL)
    library = box.build("op", "op.cpp", "kernel.cu", "--glibc=2.28", "--package", "-o", "pkg/")
    assert int(newest(box, library, "GLIBC").split(".")[1]) <= 28
    assert int(newest(box, library, "GLIBCXX").split(".")[2]) <= 24
    assert box.call(library) == 42

    box.write("main.c", "int value(void);\nint main(void) { return value(); }")
    box.build("main", "main.c", library, "--executable", "--glibc=2.28", "-o", "main")
    root = Path(box.probe("--glibc=2.28")["host_compiler"]["path"]).parents[1]
    [loader] = root.glob("*/sysroot/lib64/ld-linux*.so.*")
    box.run(loader, "--library-path", f"{loader.parent}:{root}/runtime/lib", "./main", status=42)
