"""Ops that a warm-up run built, loaded where there is no toolchain."""

import shutil
import sys

import pytest
from support.box import FORBIDDEN, INPUT, KERNEL, ROOT, TOOL, TOOLCHAIN

PROGRAM = """
import os, cudaop
os.chdir(os.path.dirname(os.path.abspath(__file__)))
files = cudaop.load("files", ["src/op.cu"], include_directories=["first", "second"])
inline = [cudaop.load("inline", code={"a.c": f"int value(void) {{ return {n}; }}"}) for n in (1, 2)]
print(files.value(), *(one.value() for one in inline))
"""


def test_a_program_moves_to_a_machine_without_compilers(box):
    box.write("app/main.py", PROGRAM)
    box.write("app/src/op.cu", KERNEL + '#include <v.h>\nextern "C" int value() { return V; }')
    box.write("app/second/v.h", "#define V 7\n")
    box.env["PYTHONPATH"] = ROOT / "src/python"
    recorded = box.cudaop("bundle", "ops", "--", sys.executable, "app/main.py")
    assert "sm_80" in recorded.text or "8.0" in recorded.text

    box.hide_toolkits(with_compiler=False)
    box.own_cache()
    shutil.move(box / "app", box / "moved")
    box.env.update(
        PYTHONPATH=ROOT / "src/python", CUDAOP_BUNDLE=shutil.move(box / "ops", box / "there")
    )
    assert box.run(sys.executable, "moved/main.py").stdout == recorded.stdout == "7 1 2\n"
    box.write("moved/second/v.h", "#define V 8\n")
    text = box.run(sys.executable, "moved/main.py", status=1).text
    assert "moved/second/v.h has changed since it was recorded" in text
    assert "fix: record the bundle again" in text


def test_a_build_for_development_serves_only_those_who_ask_for_one(box):
    box.write("k.cu", KERNEL)
    box.cudaop("bundle", "ops", "--", TOOL, "build", "op", "k.cu", CUDAOP_FAST_COMPILE="1")
    box.own_cache()
    box.env.update(CUDAOP_BUNDLE=box / "ops", CUDAOP_NO_COMPILE="1")
    assert box / "ops" in box.build("op", "k.cu", CUDAOP_FAST_COMPILE="1").parents
    assert "other options" in box.cudaop("build", "op", "k.cu", status=FORBIDDEN).text


@pytest.mark.parametrize(
    "file, option, reason",
    [
        ("a.c", None, "a.c has changed"),
        ("second/pasted.h", None, "pasted.h has changed"),
        ("first/v.h", None, "first/v.h has appeared"),
        ("optional.h", None, "optional.h has appeared"),
        ("libg.a", None, "libg.a has changed"),
        ("v.map", None, "v.map has changed"),
        (None, "-DOTHER", "recorded with other options"),
    ],
)
def test_a_change_is_never_served_old_code(box, file, option, reason):
    box.write(
        "a.c",
        '#include <v.h>\n#define S(a) #a\n#define H(a) S(a.h)\n#include H(pasted)\n#if __has_include("optional.h")\n#endif\nint f;',
    )
    box.write("second/v.h")
    box.write("second/pasted.h")
    box.write("v.map", "{ global: *; };")
    box.run("ar", "rc", "libg.a")
    build = ["build", "op", "a.c", "-Ifirst", "-Isecond", "--link-option=-L.", "-lg"]
    build.append("--link-option=-Wl,--version-script=v.map")
    box.cudaop(*build, CUDAOP_RECORD_BUNDLE="ops")
    box.own_cache()
    box.env.update(CUDAOP_BUNDLE="ops", CUDAOP_NO_COMPILE="1")
    assert box.cudaop(*build).stdout.startswith(str(box / "ops"))
    if file:
        box.write(file, "/* new */")
    assert reason in box.cudaop(*build, *filter(None, [option]), status=FORBIDDEN).text


def test_each_recording_names_its_own_difference(box):
    box.write("v.h")
    for text in ("int second;", ""):
        box.write("a.c", '#include "v.h"\n' + text)
        box.cudaop("build", "op", "a.c", CUDAOP_RECORD_BUNDLE="ops")
    box.write("v.h", "int v;")
    box.env.update(CUDAOP_BUNDLE="ops", CUDAOP_NO_COMPILE="1")
    text = box.cudaop("build", "op", "a.c", status=FORBIDDEN).text
    assert "v.h has changed" in text
    assert "a.c has changed" in text


def test_the_summary_marks_builds_of_earlier_sources(box):
    def record(architecture):
        command = ["bundle", "ops", "--", TOOL, "build", "op", "op.cu"]
        lines = box.cudaop(*command, CUDAOP_ARCHITECTURES=architecture).stderr.splitlines()
        return sorted(line.rpartition(", ")[2] for line in lines if "op: op: " in line)

    box.write("op.cu", KERNEL)
    record("8.0")
    assert record("9.0") == ["8.0", "9.0"]
    box.write("op.cu", KERNEL + "int edited;")
    assert record("9.0") == [
        "8.0 (of earlier sources only)",
        "9.0",
        "9.0 (of earlier sources only)",
    ]
    box.write("op.cu", KERNEL)
    assert record("9.0") == ["8.0", "9.0", "9.0 (of earlier sources only)"]


@pytest.mark.parametrize(
    "command, name",
    [
        (["build", "fast", ROOT / "examples/kernels/axpy.cu", "--compiler=nvrtc"], "fast"),
        (["kernel", "fill", "op.cu"], "fill"),
    ],
)
def test_what_nvrtc_compiles_is_said_to_be_left_out(box, command, name):
    box.write("op.cu", "__global__ void fill(int* out) { *out = 1; }")
    assert "bundle" not in box.cudaop(*command).stderr
    text = box.cudaop("bundle", "ops", "--", TOOL, *command, status=INPUT).text
    assert f"the bundle leaves out {name}," in text


def test_a_miss_is_built_where_that_is_possible(box):
    box.write("a.c", "int value(void) { return 3; }")
    (box / "ops").mkdir()
    result = box.cudaop("build", "op", "a.c", CUDAOP_BUNDLE="ops")
    assert "cannot serve op: it was never recorded" in result.text
    assert box.call(result.stdout.strip()) == 3
    assert "loaded no op" in box.cudaop("bundle", "ops", "--", "true", status=INPUT).text
    box.cudaop("bundle", "ops", "--", "sh", "-c", "exit 9", status=9)


def test_a_build_for_another_gpu_is_refused(box, machine):
    source = box.write("op.cu", KERNEL)
    box.build("op", source, CUDAOP_RECORD_BUNDLE="ops")
    machine.gpus(75, driver="19.0")
    text = machine.cudaop("build", "op", source, status=TOOLCHAIN, CUDAOP_BUNDLE=box / "ops").text
    assert "none of its builds fits" in text
    assert "does not run on the GPU Fake 0 (7.5)" in text


def test_what_variables_add(box):
    box.write("a.c", "#include <v.h>\nint value(void) { return V; }")
    for folder, value in (("one", 1), ("same", 1), ("two", 2)):
        box.write(f"{folder}/v.h", f"#define V {value}\n")
    box.build("op", "a.c", CUDAOP_RECORD_BUNDLE="ops", CPATH="one")
    box.own_cache()
    box.env.update(CUDAOP_BUNDLE="ops", CUDAOP_NO_COMPILE="1")
    assert box.call(box.build("op", "a.c", CPATH="same", CXX="g++")) == 1
    # Nothing is downloaded for a hit.
    assert box.call(box.build("op", "a.c", "--glibc=2.28", PATH="")) == 1
    for env, reason in [
        ({"CPATH": "two"}, "two/v.h has appeared"),
        ({"CXX": "g++ -DW"}, "options"),
    ]:
        assert reason in box.cudaop("build", "op", "a.c", status=FORBIDDEN, **env).text


def test_a_bundle_of_release_0_1(box):
    folder = ROOT / "tests/fixtures/bundle-1"
    box.env.update(CUDAOP_BUNDLE=folder / "bundle", CUDAOP_NO_COMPILE=1)
    for options in ([], ["--build-type=Release"]):
        library = box.build("answer", folder / "answer.cpp", *options)
        assert folder in library.parents and box.call(library) == 42


def test_a_bundle_tells_the_default_build_from_release(box):
    box.write(
        "a.c", "#ifdef NDEBUG\n#define V 0\n#else\n#define V 1\n#endif\nint value() { return V; }"
    )
    for options in (["--build-type=Release"], []):
        box.build("a", "a.c", *options, CUDAOP_RECORD_BUNDLE="ops")
    box.own_cache()
    box.env.update(CUDAOP_BUNDLE="ops", CUDAOP_NO_COMPILE=1)
    assert box.call(box.build("a", "a.c")) == 1
    assert box.call(box.build("a", "a.c", "--build-type=Release")) == 0


@pytest.mark.parametrize(
    "option",
    ["--link={}/libv.a", "--link-option=-lv", "--link-option=-Wl,{}/libv.a", "-DEMBEDDED"],
)
def test_a_changed_archive_or_embedded_file(box, option):
    box.write(
        "src/op.c",
        r"""
        #ifdef EMBEDDED
        __asm__(".section .rodata\nblob: .incbin \"lib/v.txt\"\n.text");
        extern const char blob[] __attribute__((visibility("hidden")));
        int value(void) { return blob[0] - '0'; }
        #else
        int other(void);
        int value(void) { return other(); }
        #endif
        """,
    )

    def set_to(number):
        box.write("lib/v.txt", str(number))
        box.run("gcc", "-fPIC", "-c", box.write("v.c", f"int other(void) {{ return {number}; }}"))
        box.run("ar", "rc", "lib/libv.a", "v.o")

    box.env["LIBRARY_PATH"] = box / "lib"
    op = ["op", "src/op.c", option.format(box / "lib")]
    set_to(1)
    box.cudaop("bundle", "ops", "--", TOOL, "build", *op)
    box.own_cache()
    box.env.update(CUDAOP_BUNDLE=box / "ops", CUDAOP_NO_COMPILE=1)
    assert box.call(box.build(*op)) == 1
    set_to(2)
    box.cudaop("build", *op, status=FORBIDDEN)
