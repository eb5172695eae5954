"""`cudaop build` with the real compilers."""

import json
import shutil
import sys

import pytest
from support.box import COMPILE, INPUT, KERNEL, TOOL

SHOW = '#define S(...) #__VA_ARGS__\n#define T(...) S(__VA_ARGS__)\nextern "C" const char* text() { return T(V0) "|" T(V1) "|" T(V2) "|" T(V3) "|" T(V4) "|" T(V5); }'


def test_the_tool_needs_only_glibc(box):
    assert {name.split(".")[0].split("-")[0] for name in box.dynamic(TOOL, "NEEDED")} <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "ld",
    }


@pytest.mark.parametrize("folder", ["plain", "a $(touch ran), it's `touch ran` ü"])
def test_text_stays_text(box, folder):
    values = ["$(touch ran)", "a,b", '"x y"', "`touch ran`", "$HOME", r"'\\' & ;"]
    box.write(f"{folder}/inc/show.h", SHOW)
    source = box.write(f"{folder}/op.cu", "\ufeff#include <show.h>\r\n")
    box.env["CUDAOP_CACHE_DIR"] = box / folder / "cache"
    options = [f"-DV{i}={value}" for i, value in enumerate(values[:4])] + [
        f"--cuda-option=-DV{i}={values[i]}" for i in (4, 5)
    ]
    library = box.build("op", source, "-I", box / folder / "inc", *options)
    assert box.call(library, "text", "c_char_p") == "|".join(values)
    assert not list(box.folder.rglob("ran"))


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "name and sources are missing"),
        (["op", "gone.cu"], "gone.cu does not exist"),
        (["op", "op.f90"], "language of"),
        (["a/b", "op.cu"], "cannot be the name of an op"),
        (["op", "op.cu", "--frob"], "--frob"),
        (["op", "op.cu", "-D", "A=\n"], "line break"),
        (["op", "op.cu", "-o", "op.cu"], "would be overwritten"),
        (["op", "op.cu", "--cuda-option=--maxrregcount=$(touch ran)"], "would hand to a shell"),
        (["op", "op.cu", "-I", 'a"b'], "double quote"),
    ],
)
def test_bad_input(box, arguments, message):
    box.write("op.cu", KERNEL)
    text = box.cudaop("build", *arguments, status=INPUT).text
    assert message in text
    assert "fix: " in text
    assert (box / "op.cu").read_text() == KERNEL.lstrip()


def test_the_compilers_output_comes_first(box):
    box.write("op.cu", "__device__ int other();\n__global__ void k(int* x) { *x = other(); }")
    lines = box.cudaop("build", "op", "op.cu", status=COMPILE).stderr.splitlines()
    assert "Unresolved extern function" in lines[-3]
    assert lines[-1].startswith("cause: device code in one file uses another's")


def test_output_and_depfile(box):
    header = box.write("in c/v.h", "#define V 7")
    box.write("op.c", "#include <v.h>\nint value(void) { return V; }")
    box.hide_toolkits()
    assert (
        box.build("op", "op.c", "-I", "in c", "-o", "out/op.so", "--depfile", "op.d")
        == box / "out/op.so"
    )
    assert box.call(box / "out/op.so") == 7
    rule = (box / "op.d").read_text()
    assert rule.startswith("out/op.so:")
    assert str(header).replace(" ", "\\ ") in rule


def test_make_follows_headers_that_come_and_go(box):
    box.write("last/v.h", "#define V 1")
    box.write("src/op.c", '#include "v.h"\nint value(void) { return V; }')
    box.write("first/other.h")
    box.write(
        "Makefile",
        "out/op.so:\n\tcudaop build op src/op.c -Ifirst -Ilast -I. -o $@ --depfile op.d\n"
        "-include op.d\n",
    )
    for file, value in [("last/v.h", 1), ("first/v.h", 2), ("first/w.h", 2), ("src/v.h", 3)]:
        box.write(file, f"#define V {value}")
        box.run("make")
        assert box.call(box / "out/op.so") == value
        box.write(f"made after {file.replace('/', ' ')}")
        box.run("make", "--question")
    (box / "src/v.h").unlink()
    shutil.rmtree(box / "first")
    box.run("make")
    assert box.call(box / "out/op.so") == 1
    box.run("make", "--question")


def test_recipe_files(box):
    box.write("sub/op.c", "int value(void) { return V; }")
    recipe = {"format": 1, "name": "op", "sources": ["op.c"], "definitions": ["V=4"]}

    def build(text, **options):
        return box.cudaop("build", "--recipe", box.write("sub/recipe.json", text), **options)

    assert (
        box.call(
            build("\ufeff" + json.dumps(recipe, indent=1).replace("\n", "\r\n")).stdout.strip()
        )
        == 4
    )
    for text, message in [
        (json.dumps({**recipe, "format": 2}), "has format 2"),
        (json.dumps({**recipe, "surces": []}), "'surces'"),
        (json.dumps({**recipe, "sources": 3}), "wrong form"),
        ("[" * 100000, "nested more than 32"),
        ("{", "not valid JSON"),
    ]:
        assert message in build(text, status=INPUT).text


def test_doctor_tries_the_choice(box):
    assert (
        "compile: ok link: ok load: ok run on the GPU: skipped, no GPU is visible"
        in box.cudaop("doctor").text
    )


def test_cxx_loader_errors(box):
    box.write("bad.c", "int value(void) { return undeclared; }")
    box.write("good.c", "int value(void) { return 5; }")
    box.write(
        "main.cpp",
        """
        #include <csignal>
        #include <cudaop/load.hpp>
        int main(int, char** argv) try {
          std::signal(SIGCHLD, SIG_IGN);
          return cudaop::load({"op", {argv[1]}}).function<int()>(argv[2])();
        } catch (const cudaop::Error& error) {
          std::puts(error.what());
          return 100;
        }
        """,
    )
    box.program("main.cpp", "-ldl")
    box.run("./main", "good.c", "value", status=5)
    assert "has no function 'other'" in box.run("./main", "good.c", "other", status=100).text
    assert "undeclared" in box.run("./main", "bad.c", "value", status=100).text
    assert (
        "cannot run /gone"
        in box.run("./main", "good.c", "value", status=100, CUDAOP_EXECUTABLE="/gone").text
    )


def test_a_python_module_without_a_framework(box):
    box.write(
        "m.c",
        '#include <Python.h>\nstatic PyModuleDef d = {PyModuleDef_HEAD_INIT, "m", "hello"};\nPyMODINIT_FUNC PyInit_m(void) { return PyModuleDef_Init(&d); }',
    )
    box.build("m", "m.c", "--python-module", "--python", sys.executable, "-o", ".")
    assert box.run(sys.executable, "-c", "import m; print(m.__doc__)").text == "hello"


def test_cudart_among_the_cuda_options(box):
    box.write("op.cu", KERNEL)
    library = box.build("op", "op.cu", "--cuda-option=--cudart=shared")
    assert any(name.startswith("libcudart.so") for name in box.dynamic(library, "NEEDED"))
