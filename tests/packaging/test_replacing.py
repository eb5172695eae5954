"""Writing a package where one is, and loading it again."""

import os
import stat
import threading

import pytest
from support.box import INCOMPATIBLE, INPUT, SYSTEM


def build(box, value, *options, name="op", **rest):
    box.write("a.c", f"int value(void) {{ return {value}; }}")
    return box.cudaop("build", name, "a.c", *options, **rest)


@pytest.mark.parametrize(
    "option, status",
    [
        ("--export=my-pkg", INPUT),
        ("--site-packages=/usr", INPUT),
        ("--export=Folder", SYSTEM),
        ("--depfile=a.c/deps", SYSTEM),
    ],
)
def test_a_failure_leaves_the_package_as_it_was(box, option, status):
    build(box, 1, "-o", "pkg/", "--package")
    (box / "pkg/FolderConfig.cmake").mkdir()
    names = sorted(os.listdir(box / "pkg"))
    build(box, 2, "-o", "pkg/", "--package", option, status=status)
    assert sorted(os.listdir(box / "pkg")) == names
    assert box.call(box.cudaop("packaged", "op", "pkg").stdout.strip()) == 1


def test_ops_share_a_cmake_package(box):
    for name in ("one", "two", "one"):
        build(box, 1, "-o", "pkg/", "--export=P", name=name)
    text = (box / "pkg/PConfig.cmake").read_text()
    assert [text.count(f"add_library(P::{name} ") for name in ("one", "two")] == [1, 1]


@pytest.mark.parametrize("options", [["-o", "pipe"], ["-o", "libop.so", "--depfile", "pipe"]])
def test_a_pipe_or_device_is_written_to_and_stays(box, options):
    os.mkfifo(box / "pipe")
    received = []
    reader = threading.Thread(
        target=lambda: received.append((box / "pipe").read_bytes()), daemon=True
    )
    reader.start()
    build(box, 1, *options)
    assert stat.S_ISFIFO(os.stat(box / "pipe").st_mode)
    reader.join()
    assert received[0].startswith((b"\x7fELF", b"libop.so:"))


def test_old_sources_do_not_stand_in_for_a_new_library(box):
    build(box, 1, "-o", "pkg/", "--with-sources")
    build(box, 2, "-o", "pkg/")
    assert (
        "its sources may be older" in box.cudaop("packaged", "op", "pkg", status=INCOMPATIBLE).text
    )


def test_loading_again_gives_the_new_code(box):
    for value in (1, 2):
        build(box, value, "-o", f"pkg{value}/", "--package")
    box.python(
        """
        import os
        assert cudaop.load_packaged("op", "pkg1").value() == 1
        os.system("cp -r pkg1 one; cp -r pkg2 two; mv pkg2/* pkg1")
        assert cudaop.load_packaged("op", "pkg1").value() == 2
        """
    )
    box.write(
        "main.cpp",
        """
        #include <cudaop/load.hpp>
        int value() { return cudaop::load_packaged("op", "one").function<int()>("value")(); }
        int main() { const int first = value(); return std::system("mv two/* one") + 10 * first + value(); }
        """,
    )
    box.program("main.cpp", "-ldl")
    box.run("./main", status=12)
