"""A hit is never stale."""

import os
import shutil
import time

import pytest
from compile import compilers
from compile.small import GCC, agree, cached, is_hit
from support.box import KERNEL

SOURCE = '#include "a.h"\nint value(void) { return V; }'


def differs(box, before, *command, **options):
    return agree(box, *command, **options)[0] != before


@pytest.mark.parametrize("depfile", [[], ["-MD"], ["-MMD"]], ids=str)
@pytest.mark.parametrize("search", ["-I", "-isystem"])
def test_a_header_edited_with_its_old_time_and_size(box, search, depfile):
    box.write("op.c", SOURCE)
    header = box.write("inc/a.h", "#define V 1")
    command = [*GCC, search, "inc", *depfile]
    before, times = cached(box, *command), header.stat()
    header.write_text("#define V 2")
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert differs(box, before, *command)


def test_a_system_header_that_only_the_device_sees(box):
    box.write("op.cu", f"#ifdef __CUDA_ARCH__\n#include <a.h>\n#endif\n{KERNEL}")
    header = box.write("sys/a.h")
    command = [*compilers.command(box, "nvcc"), "-isystem", "sys", "-MMD", "-ptx", "op.cu"]
    box.cudaop("compile", *command)
    assert is_hit(box.cudaop("compile", "--verbose", *command).stderr)
    header.write_text("__global__ void added() {}\n")
    box.cudaop("compile", *command)
    assert "added" in (box / "op.ptx").read_text()


@pytest.mark.parametrize("folder", [".", "first", "not_there_yet"])
def test_a_new_header_that_shadows_another(box, folder):
    box.write("op.c", SOURCE)
    box.write("first/other.h")
    box.write("last/a.h", "#define V 1")
    command = [*GCC, "-Ifirst", "-Inot_there_yet", "-Ilast"]
    before = cached(box, *command)
    box.write(f"{folder}/a.h", "#define V 2")
    assert differs(box, before, *command)


@pytest.mark.parametrize("directive", ["%:include", "#inc\\\nlude"])
def test_a_header_that_shadows_one_of_an_oddly_written_directive(box, directive):
    box.write("op.c", SOURCE.replace("#include", directive))
    box.write("last/a.h", "#define V 1")
    before = cached(box, *GCC, "-Ilast")
    box.write("a.h", "#define V 2")
    assert differs(box, before, *GCC, "-Ilast")


@pytest.mark.parametrize(
    ("link", "target", "name"),
    [("lib", "{}", "lib/a.h"), ("a.h", "{}/a.h", "a.h"), ("", "{}", "a.h")],
    ids=["folder", "header", "searched folder"],
)
@pytest.mark.parametrize("named_by", ["-isystem", "C_INCLUDE_PATH"])
def test_a_link_to_a_system_header_that_leads_elsewhere(box, link, target, name, named_by):
    box.write("op.c", SOURCE.replace('"a.h"', f"<{name}>"))
    for value in "12":
        box.write(f"{value}/a.h", f"#define V {value}")
    # gcc lists the real path if that is shorter. The second link is as update-alternatives makes.
    folder = box / "long name of the searched folder"
    box.link(folder / link, box / "alternative")
    alternative = box.link("alternative", box / target.format(1))
    command, env = (
        ([*GCC, named_by, folder], {}) if named_by[0] == "-" else (GCC, {named_by: folder})
    )
    before = cached(box, *command, **env)
    alternative.unlink()
    alternative.symlink_to(box / target.format(2))
    assert differs(box, before, *command, **env)


@pytest.mark.parametrize(
    ("definition", "test"),
    [
        ("HAS(x) __has_include(x)", "HAS(<new.h>)"),
        ("HAS(x) __has_include(x)", 'HAS( "new.h" )'),
        ("FOUND \\\n  __has_include(NAME)\n#define NAME <new.h>", "FOUND"),
        ('NAME "new.h"', "__has_include(NAME)"),
        ("UNUSED", "__has_include(GIVEN)"),
    ],
)
def test_a_header_that_a_macro_asks_for(box, definition, test):
    box.write("macros/a.h", f"#define {definition}\n")
    box.write("op.c", f'#include "macros/a.h"\n#if {test}\nint found;\n#endif\n')
    command = [*GCC, "-Iinc", *["-DGIVEN=<new.h>"] * ("GIVEN" in test)]
    without = cached(box, *command)
    header = box.write("new.h" if '"new' in definition + test else "inc/new.h")
    assert differs(box, without, *command)
    box.own_cache().rename(box / "earlier")
    found = cached(box, *command)
    header.unlink()
    assert differs(box, found, *command)


@pytest.mark.parametrize("copy", [shutil.copy2, os.symlink])
@pytest.mark.parametrize("name", ['"second/a.h"', "<a.h>"])
def test_a_header_that_pragma_once_left_out(box, copy, name):
    box.write("op.c", f'#include "first/a.h"\n#include {name}\n')
    (box / "second").mkdir()
    copy(box.write("first/a.h", "#pragma once\nint first = 1;"), box / "second/a.h")
    before = cached(box, *GCC, "-Isecond")
    (box / "second/a.h").unlink()
    box.write("second/a.h", "int second = 2;")
    assert differs(box, before, *GCC, "-Isecond")


def test_a_folder_of_the_compilers_own_that_appears(box):
    box.write("op.c", SOURCE)
    box.write("root/usr/include/a.h", "#define V 1")
    command = [*GCC, f"--sysroot={box / 'root'}"]
    before = cached(box, *command)
    box.write("root/usr/local/include/a.h", "#define V 2")
    assert differs(box, before, *command)


def test_a_folder_whose_absence_is_an_error(box):
    box.write("op.c", "int value;")
    (box / "inc").mkdir()
    command = [*GCC, "-Iinc", "-Werror=missing-include-dirs"]
    cached(box, *command)
    (box / "inc").rmdir()
    assert box.cudaop("compile", *command, status=1).stderr == box.run(*command, status=1).stderr


def test_an_edited_response_file(box):
    box.write("op.c", "int value = V;")
    box.write("outer", "@inner")
    box.write("inner", "-DV=1")
    before = cached(box, *GCC, "@outer")
    box.write("inner", "-DV=2")
    assert differs(box, before, *GCC, "@outer")


@pytest.mark.parametrize("precompiled", ["a.h.gch", "a.h.gch/one"])
def test_a_precompiled_header_that_appears_and_changes(box, precompiled):
    box.write("op.c", SOURCE)
    box.write("a.h", "#define V 1")
    before = cached(box, *GCC)
    (box / precompiled).parent.mkdir(exist_ok=True)
    for value in (2, 3):
        box.run("gcc", box.write("other.h", f"#define V {value}"), "-o", precompiled)
        after, _ = agree(box, *GCC)
        assert after != before
        before = after


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_search_folders_from_the_environment(box, variable):
    box.write("op.c", SOURCE)
    box.write("one/a.h", "#define V 1")
    box.write("two/a.h", "#define V 2")
    before = cached(box, *GCC, **{variable: "one"})
    after, _ = agree(box, *GCC, **{variable: "two"})
    assert after != before
    box.write("two/a.h", "#define V 3")
    assert differs(box, after, *GCC, **{variable: "two"})


def test_debug_information_names_the_working_folder(box):
    box.write("one/op.c", "int value;")
    before = cached(box, *GCC, "-g", cwd=box / "one")
    shutil.copytree(box / "one", box / "two")
    assert differs(box, before, *GCC, "-g", cwd=box / "two")


def test_the_same_source_under_another_name(box):
    box.write("op.c", "const char* name = __FILE__;")
    before = cached(box, *GCC)
    assert differs(box, before, "gcc", "-c", "./op.c", "-o", "op.o")


def test_the_depfile_names_the_output_of_this_run(box):
    box.write("op.c", "int value;")
    for name in ("one", "two"):
        box.cudaop("compile", "gcc", "-MD", "-c", "op.c", "-o", f"{name}.o")
        assert (box / f"{name}.d").read_text().startswith(f"{name}.o: op.c")


@pytest.mark.parametrize("macro", ["__TIME__", "__DATE__"])
@pytest.mark.parametrize("place", ["header", "option"])
def test_the_time_of_the_compile(box, macro, place):
    box.write("op.c", '#include "a.h"\nconst char* made = V;')
    box.write("a.h", f"#define V {macro}" if place == "header" else "")
    command = GCC + [f"-DV={macro}"] * (place == "option")
    # gcc takes the time from this variable.
    for _ in range(2):
        before, said = agree(box, *command, SOURCE_DATE_EPOCH=0)
        assert "cudaop: not cached: " in said
    assert differs(box, before, *command, SOURCE_DATE_EPOCH=100_000)


def test_the_time_of_the_source(box):
    source = box.write("op.c", "const char* edited = __TIMESTAMP__;")
    before, _ = agree(box, *GCC)
    os.utime(source, (time.time() - 100,) * 2)
    assert differs(box, before, *GCC)


def test_a_file_that_the_assembler_includes(box):
    box.write("op.c", r'__asm__(".incbin \"data\"");')
    box.write("data", "1111")
    before = cached(box, *GCC)
    box.write("data", "2222")
    assert differs(box, before, *GCC)


def test_an_edited_wrapper_script(box):
    box.write("op.c", "int value = V;")
    box.write("bin/gcc", f'#!/bin/sh\nexec {shutil.which("gcc")} $(cat flags) "$@"')
    box.on_path(box / "bin")
    box.write("flags", "-DV=1")
    before, said = agree(box, *GCC)
    assert "cudaop: not cached: " in said
    box.write("flags", "-DV=2")
    assert differs(box, before, *GCC)


def test_a_precompiled_header_whose_name_comes_from_a_macro(box):
    box.write("a.c", "#include HEADER\nint value(void) { return V; }")
    command = ["gcc", "-c", "a.c", '-DHEADER="first.h"']
    for number in (1, 2):
        box.run("gcc", "-x", "c-header", box.write("first.h", f"#define V {number}"))
        box.run(*command, "-o", "stock.o")
        box.cudaop("compile", *command)
        assert (box / "a.o").read_bytes() == (box / "stock.o").read_bytes()


@pytest.mark.parametrize("is_whole", [True, False])
def test_line_tables_in_a_second_build_folder(box, is_whole):
    source = box.write("k.cu", "__global__ void k(int* out) { *out = 1; }")
    command = ["nvcc", "-lineinfo", "-arch=sm_80", "-cubin", source if is_whole else "../k.cu"]
    for folder in (box / "one", box / "two"):
        folder.mkdir()
        said = box.cudaop("compile", "-v", *command, cwd=folder).stderr
        box.run(*command, "-o", "stock.cubin", cwd=folder)
        assert (folder / "k.cubin").read_bytes() == (folder / "stock.cubin").read_bytes()
    assert ("is in the cache" in said) == is_whole
