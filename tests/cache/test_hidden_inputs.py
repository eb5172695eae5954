"""What a compile or a link reads beside its sources and headers."""

import shutil
import time

import pytest
from support.fake_machine import compile_library

SOURCE = "#include <a.h>\nint value(void) { return V; }"
CALLS = "int other(void); int value(void) { return other(); }"
CLOCK = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <time.h>
    int clock_gettime(clockid_t clock, struct timespec* time) {
      int status = ((int (*)(clockid_t, struct timespec*))dlsym(RTLD_NEXT, "clock_gettime"))(clock, time);
      if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) time->tv_sec += SKEW;
      return status;
    }
    """


def value(box, *arguments, **options):
    return box.call(box.build("op", "op.c", *arguments, **options))


def two_objects(box):
    for number in "12":
        box.run("gcc", "-fPIC", "-c", box.write(f"{number}.c", f"int other() {{return {number};}}"))


@pytest.mark.parametrize("tool", ["as", "ld"])
def test_a_new_or_edited_assembler_or_linker(box, tool):
    box.write("op.c", "int value(void) { return 1; }")
    value(box)
    for mark in ("one", "two"):
        box.write(
            f"bin/{tool}",
            f'#!/bin/sh\n[ "$1" = --help ] || touch {box / mark}\nexec /usr/bin/{tool} "$@"',
        )
        value(box)
        assert (box / mark).exists()


def test_edited_specs(box):
    box.write("op.c", "int value(void) { return V; }")
    for number in (1, 2):
        box.write("own/specs", f"*cpp:\n+ -DV={number}\n\n")
        assert value(box, f"--cxx-option=-specs={box / 'own/specs'}") == number


@pytest.mark.parametrize("directive", ["incbin", "include"])
def test_a_file_that_the_assembler_reads(box, directive):
    box.write(
        "op.c",
        rf"""
        __asm__(".section .rodata\nblob: .{directive} \"{box / "data"}\"\n.text");
        extern const char blob[] __attribute__((visibility("hidden")));
        int value(void) {{ return blob[0] - 48; }}
        """,
    )
    for number in (1, 2):
        box.write("data", str(number) if directive == "incbin" else f".byte {48 + number}\n")
        assert value(box, CUDAOP_LAUNCHER="") == number
        assert not box.json("build", "op", "op.c", CUDAOP_LAUNCHER="")["built"]
    box.write("data", "3" if directive == "incbin" else ".byte 51\n")
    assert value(box) == 3


@pytest.mark.parametrize("name", ["flags", "job@2/flags.rsp"])
def test_files_of_options_within_each_other(box, name):
    box.write("op.c", SOURCE)
    box.write("outer", f"@{name}")
    for number in (1, 2):
        box.write(f"{number}/a.h", f"#define V {number}")
        box.write(name, f"-I{box / 'empty'} -I{box / str(number)}")
        assert value(box, "--cxx-option=@outer") == number
    box.write("empty/a.h", "#define V 3")
    assert value(box, "--cxx-option=@outer") == 3


@pytest.mark.parametrize("option", ["-Tscript", "-Wl,-T,script", "-Wl,--script=script"])
def test_a_linker_script_and_what_it_names(box, option):
    box.write("op.c", CALLS)
    two_objects(box)
    for number in (1, 2):
        box.write(
            "script", f"INPUT({box / f'{number}.o'}) SECTIONS {{ .x : {{}} }} INSERT AFTER .text;"
        )
        assert value(box, f"--link-option={option}") == number
    shutil.copy(box / "1.o", box / "2.o")
    assert value(box, f"--link-option={option}") == 1


def test_a_version_script(box):
    box.write("op.c", "int value(void) { return 1; }")
    for exported, text in [(True, "{ global: value; };"), (False, "{ local: *; };")]:
        box.write("exports", text)
        library = box.build("op", "op.c", "--link-option=-Wl,--version-script=exports")
        assert (" value" in box.run("nm", "-D", library).stdout) == exported


def test_a_member_of_a_thin_archive(box):
    box.write("op.c", CALLS)
    two_objects(box)
    box.run("ar", "rcT", "libthin.a", "1.o")
    options = [f"--link-option=-L{box.folder}", "--link=thin"]
    assert value(box, *options) == 1
    shutil.copy(box / "2.o", box / "1.o")
    assert value(box, *options) == 2


def test_what_native_stands_for(box):
    box.write("op.c", "int value(void) { return\n#ifdef __AVX2__\n2\n#else\n1\n#endif\n; }")
    # The variable stands in for the processor of another node.
    compiler = box.write(
        "node++",
        f"""
        #!/bin/bash
        exec {shutil.which("g++")} "${{@/-march=native/-march=$NODE}}"
        """,
    )
    options = ["--host-compiler", compiler, "--cxx-option=-march=native"]
    assert [value(box, *options, NODE=node) for node in ("haswell", "core2")] == [2, 1]


@pytest.mark.parametrize(
    "change",
    [
        "ln -sfn 2 current",
        "mv 1 3; mv 2 1",
        "ln -sf ../2/a.h 1/a.h",
        "echo '#define V 2' > 1/a.h",
        "mkdir before; cp 2/a.h before",
    ],
)
@pytest.mark.parametrize("skew", [0, 5, -5])
def test_a_change_during_the_compile(box, change, skew):
    box.write("op.c", SOURCE)
    for number in "12":
        box.write(f"{number}/a.h", f"#define V {number}")
    box.link("current", "1")
    box.write("hook", f"cd {box.folder}; : > hook; {change}")
    clock = compile_library(box / "clock.so", CLOCK, f"-DSKEW={skew}") if skew else ""
    options = ["-Ibefore", "-Icurrent"]
    assert value(box, *options, LD_PRELOAD=clock) == value(box, *options) == 2


def test_other_objects_written_meanwhile_beside_the_headers(box):
    box.write("op.c", SOURCE.replace("a.h", "part/a.h"))
    box.write("inc/part/a.h", "#define V 1")
    box.write("out/part/first.o")
    box.write("hook", f": > {box / 'out/part/other.o'}")
    assert value(box, "-Iout", "-Iinc") == value(box, "-Iout", "-Iinc") == 1
    assert box.compiles() == 1


@pytest.mark.parametrize("name", ["a.h", "part/a.h"])
def test_a_header_that_was_asked_for_and_left_during_the_compile(box, name):
    box.write("op.c", f"int value(void) {{ return\n#if __has_include(<{name}>)\n1+\n#endif\n2; }}")
    box.write("hook", f"rm -f {box.write(f'inc/{name}')}")
    assert value(box, "-Iinc") == value(box, "-Iinc") == 2


@pytest.mark.parametrize("place", ["first/a.h", "a.h"])
@pytest.mark.parametrize("before", ["ln -s $PWD/later.h {}", "mkdir {}"])
def test_a_name_that_becomes_a_header(box, place, before):
    box.write("op.c", SOURCE.replace("<a.h>", '"a.h"'))
    box.write("last/a.h", "#define V 1")
    box.run("sh", "-ec", "mkdir first; " + before.format(place))
    assert value(box, "-Ifirst", "-Ilast") == 1
    box.run("sh", "-ec", f"rmdir {place} || true; echo '#define V 2' > {place}")
    assert value(box, "-Ifirst", "-Ilast") == 2


def test_the_clock(box):
    box.write("op.c", "const char* value(void) { return __TIME__; }")

    def built_at():
        return box.call(box.build("op", "op.c"), result="c_char_p")

    first = built_at()
    time.sleep(1)
    assert built_at() != first


def test_a_folder_that_no_prefix_map_can_name(box):
    for folder in ("rate=1", "rate=2"):
        box.write(f"{folder}/op.c", "const char* value(void) { return __FILE__; }")
        library = box.build("op", f"{folder}/op.c")
        assert box.call(library, result="c_char_p") == str(box / folder / "op.c")


@pytest.mark.parametrize("option", ["--cxx-option=-include{}", '-DCONFIG="{}"'])
def test_a_header_named_by_its_whole_path_from_another_checkout(box, option):
    option = option.format(box.write("one/config.h", "#define V 1"))
    box.write("one/op.c", "#ifdef CONFIG\n#include CONFIG\n#endif\nint value(void) { return V; }")
    shutil.copytree(box / "one", box / "two")
    assert box.call(box.build("op", "one/op.c", option)) == 1
    box.write("one/config.h", "#define V 2")
    assert box.call(box.build("op", "two/op.c", option)) == 2


@pytest.mark.parametrize(
    "name, header", [("TEXT(JOIN(for_, GPU).h)", "for_h100.h"), ("TEXT(GPU.table)", "h100.table")]
)
def test_a_header_that_is_asked_for_by_a_computed_name(box, name, header):
    box.write(
        "op.c",
        f"""
        #define QUOTED(x) #x
        #define TEXT(x) QUOTED(x)
        #define PASTED(a, b) a##b
        #define JOIN(a, b) PASTED(a, b)
        int value(void) {{ return
        #if __has_include({name})
        1 +
        #endif
        1; }}
        """,
    )
    assert value(box, "-DGPU=h100") == 1
    box.write(header)
    assert value(box, "-DGPU=h100") == 2


def test_options_that_a_wrapper_adds(box):
    box.env["CXX"] = box.write("site++", f'#!/bin/sh\nexec {shutil.which("g++")} $SITE "$@"')
    box.write("op.c", "struct S { char a; int b; }; int value(void) { return sizeof(struct S); }")
    assert [value(box), value(box, SITE="-fpack-struct"), value(box)] == [8, 5, 8]


@pytest.mark.standard
def test_a_wrapper_that_turns_to_another_compiler(box):
    box.env["CXX"] = box.write("mpicxx", '#!/bin/sh\nexec $WRAPPED "$@"')
    box.write("op.c", "int value(void) { return\n#ifdef __clang__\n1 +\n#endif\n1; }")
    found = [value(box, WRAPPED=shutil.which(name)) for name in ("g++", "clang++")]
    assert found == [1, 2]


def test_a_library_among_the_compile_options(box):
    box.write("op.c", CALLS)
    two_objects(box)
    box.run("ar", "rc", "libtwo.a", "2.o")
    assert value(box, f"--cxx-option=-L{box.folder}", "--cxx-option=-ltwo") == 2


@pytest.mark.parametrize("option", ["-Wl,-rpath,/opt/wanted", "-Xlinker -rpath=/opt/wanted"])
def test_a_linker_option_among_the_compile_options(box, option):
    box.write("op.c", "int value(void) { return 1; }")
    library = box.build("op", "op.c", *(f"--cxx-option={word}" for word in option.split()))
    assert "/opt/wanted" in box.dynamic(library, "RUNPATH")
