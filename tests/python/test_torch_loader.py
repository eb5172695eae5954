"""cudaop.torch beside torch.utils.cpp_extension, which shows what is right."""

import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest
from support import resources
from support.box import TOOL

pytestmark = pytest.mark.standard

OURS, STOCK = "cudaop.torch", "torch.utils.cpp_extension"
OLDEST, NEWEST = "2.8", "2.16"
VERSIONS = [None, *(pytest.param(one, marks=pytest.mark.full) for one in (OLDEST, "2.11"))]

HEAD = """
import ctypes, importlib, json, os, subprocess, sys
from pathlib import Path

loader = importlib.import_module(os.environ["LOADER"])
seen = {}
os.mkdir("out")

def source(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name

def library(name, *sources, **options):
    return ctypes.CDLL(loader.load(name, list(sources), is_python_module=False, **options))

def error_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Exception as error:
        return error
"""

# A module without pybind11, which takes seconds to compile.
PLAIN_MODULE = """
#include <Python.h>
#define JOINED(a, b) a##b
#define INIT(name) JOINED(PyInit_, name)
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "m", nullptr, -1};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", VALUE);
  return module;
}
"""


def run(box, loader, script, version=None, **env):
    """What a script puts into `seen`, in a folder of its own, and all that it prints."""
    folder = box / loader
    folder.mkdir()
    result = box.python(
        HEAD + textwrap.dedent(script) + "\nPath('seen').write_text(json.dumps(seen))",
        resources.torch_python(version),
        cwd=folder,
        LOADER=loader,
        TORCH_EXTENSIONS_DIR=folder / "extensions",
        **{"TORCH_CUDA_ARCH_LIST": "8.0", **env},
    )
    return json.loads((folder / "seen").read_text()), result.text


def both(box, script, version=None, **env):
    seen = run(box, OURS, script, version, **env)[0]
    assert seen == run(box, STOCK, script, version, **env)[0]
    return seen


def has_installed_toolkit(box):
    return Path(box.env.get("CUDA_HOME", "/usr/local/cuda"), "lib64/libcudart.so").exists()


def with_cuda(box, script, **env):
    """As `both`, where torch can use the toolkit: it needs the installer's layout."""
    if has_installed_toolkit(box):
        return both(box, script, **env)
    return run(box, OURS, script, **env)[0]


@pytest.mark.parametrize("version", VERSIONS)
def test_arguments(box, version):
    script = """
        import inspect
        from torch.utils import cpp_extension
        for name in ("load", "load_inline"):
            seen[name] = [[(p.name, p.kind, repr(p.default)) for p in inspect.signature(getattr(module, name)).parameters.values()]
                          for module in (loader, cpp_extension)]
        """
    for ours, theirs in run(box, OURS, script, version)[0].values():
        assert ours[: len(theirs)] == theirs
        assert (
            version or resources.torch_python() != resources.torch_python(NEWEST) or ours == theirs
        )


def test_flags_and_the_build_directory(box):
    seen = both(
        box,
        r"""
        source("out/near.h", "#define NEAR 1")
        source("out/relative/r.h", "#define RELATIVE 2")
        source("given/g.h", "#define GIVEN 3")
        source("home/h.h", "#define AT_HOME 4")
        os.environ["HOME"] = os.path.abspath("home")
        subprocess.run(["cc", "-fPIC", "-c", source("extra.c", "int extra = 5;"), "-o", "out/extra.obj"], check=True)
        code = '''
            #include "near.h"
            #include <r.h>
            #include <g.h>
            #include <h.h>
            extern "C" int extra;
            extern "C" int number() { return NEAR + RELATIVE + GIVEN + AT_HOME + extra + SUM; }
            extern "C" const char* text() { return A "|" B "|" C; }'''
        flags = [" -Irelative -I", "~ ", "-DSUM='(10 + 10)'", r'-DA=\"a\ b\"', r'"-DB=\"\$$b\""', "-DC='\"$$c#\"'", "-DUNUSED=a*b"]
        path = loader.load_inline("a", code, extra_cflags=flags, extra_ldflags=["*.obj"], extra_include_paths=[" given "],
                                  build_directory="out", is_python_module=False, no_implicit_headers=True)
        built = ctypes.CDLL(path)
        built.text.restype = ctypes.c_char_p
        seen["library"] = os.path.relpath(path), built.number(), built.text().decode()
        seen["is global"] = hasattr(ctypes.CDLL(None), "number")

        for status in (8, 9):
            path = loader.load("program", source("p.cpp", "int main() { return %d; }" % status),
                               build_directory="out", is_python_module=False, is_standalone=True)
            seen[status] = os.path.relpath(path), subprocess.call([path])

        options = dict(build_directory="out")
        seen["errors"] = [
            isinstance(error_of(loader.load, "gone", "gone.cpp", **options), FileNotFoundError),
            isinstance(error_of(loader.load, "bad", source("bad.cpp", "?"), **options), RuntimeError),
            isinstance(error_of(loader.load, "empty", source("empty.cpp", ""), **options), ImportError),
            isinstance(error_of(loader.load, "two", "p.cpp", is_standalone=True, **options), ValueError),
        ]
        """,
    )
    assert seen == {
        "library": ["out/a.so", 35, "a b|$b|$c#"],
        "is global": False,
        "8": ["out/program", 8],
        "9": ["out/program_v1", 9],
        "errors": [True] * 4,
    }


@pytest.mark.full
@pytest.mark.parametrize("version", VERSIONS)
def test_module_names(box, version):
    script = """
        import pickle
        code = '''
            #include <pybind11/pybind11.h>
            namespace { struct Point {}; }
            PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
              pybind11::class_<Point>(m, "Point", pybind11::module_local());
              m.def("value", [] { return %d; });
            }'''
        modules = [loader.load("shapes", source("m.cpp", code % value), build_directory="out") for value in (1, 2, 2)]
        seen["names"] = [[m.__name__, m.__spec__.name, m.Point.__module__, m.value.__module__] for m in modules]
        seen["files"] = [os.path.relpath(m.__file__) for m in modules]
        seen["values"] = [m.value() for m in modules]
        seen["imported"] = [name for name in sys.modules if "shapes" in name]
        sys.path.append("out")
        seen["pickles"] = pickle.loads(pickle.dumps(modules[0].Point)) is modules[0].Point
        seen["later"] = subprocess.check_output([sys.executable, "-c", "import torch, shapes; print(shapes.value())"], cwd="out", text=True)
        """
    # pybind11 is slow to compile, so only the full level asks torch too.
    seen = both(box, script, version) if version else run(box, OURS, script)[0]
    assert seen["names"] == [["shapes"] * 4, ["shapes_v1"] * 4, ["shapes_v1"] * 4]
    assert seen["files"] == ["out/shapes.so", "out/shapes_v1.so", "out/shapes_v1.so"]
    assert (seen["values"], seen["pickles"], seen["later"]) == ([1, 2, 2], True, "1\n")


@pytest.mark.full
def test_each_version_has_its_own_operators(box):
    seen = both(
        box,
        """
        import torch
        code = '''
            #include <torch/csrc/stable/library.h>
            #define LIBRARY(name) STABLE_TORCH_LIBRARY(name, m)
            LIBRARY(TORCH_EXTENSION_NAME) { m.def("f%d() -> ()"); }'''
        for number in (1, 2, 2):
            path = loader.load("space", source("op.cpp", code % number), build_directory="out", is_python_module=False)
            torch.ops.load_library(path)  # A second copy of the file would end the process.
        seen["defined"] = [hasattr(space, name) for space in (torch.ops.space, torch.ops.space_v1) for name in ("f1", "f2")]
        seen["path"] = os.path.relpath(path)
        """,
    )
    assert seen == {"defined": [True, False, False, True], "path": "out/space_v1.so"}


def test_what_torch_cannot_do(box):
    script = f"""
        import types, warnings
        source("m.cpp", "#include <v.h>" + {PLAIN_MODULE!r})

        def load(value, name="m", folder="out"):
            source("here/v.h", f"#define VALUE {{value}}")
            return loader.load(name, "m.cpp", extra_cflags=["-Ihere"], build_directory=folder)

        package = sys.modules["m"] = types.ModuleType("m")
        seen["header"] = [(m.__name__, m.value) for m in map(load, (1, 2, 1))]
        assert sys.modules["m"] is package

        # What was imported from the same place is not mistaken for the new build.
        subprocess.run(["c++", "-shared", "-xc++", os.devnull, "-o", "out/taken.so"], check=True)
        ctypes.CDLL(os.path.abspath("out/taken.so"))
        assert load(3, "taken").value == 3 and b"PyInit_taken" in Path("out/taken.so").read_bytes()

        os.makedirs("new/blocked.so/inside")
        with warnings.catch_warnings(record=True) as said:
            assert load(4, "blocked", "new").value == 4
        assert "cannot write" in str(said[0].message)
        assert sorted(os.listdir("new")) == ["blocked.so", "cudaop"]
        raises(cudaop.InputError, "quote them", library, "a", "m.cpp", extra_cflags=["-DX='"])
        """
    assert run(box, OURS, script)[0] == {"header": [["m", 1], ["m_v1", 2], ["m", 1]]}


def test_a_cached_load_starts_only_the_tool_and_writes_no_copy(box):
    python = resources.torch_python()
    box.write("m.cpp", PLAIN_MODULE)
    box.write("hook/sitecustomize.py", f"open({str(box / 'pythons')!r}, 'a').write('.')")
    script = f"""
        import os
        os.environ["PYTHONPATH"] = {str(box / "hook")!r}
        assert cudaop.torch.load("m", "m.cpp", extra_cflags=["-DVALUE=1"], build_directory="out").value == 1
        """
    box.python(script, python)
    copy, pythons = (box / "out/m.so").stat(), (box / "pythons").read_text()
    box.python(
        script, python, CUDAOP_NO_COMPILE=1, CUDAOP_EXECUTABLE=os.path.relpath(TOOL, box.folder)
    )
    assert (box / "pythons").read_text() == pythons
    assert (box / "out/m.so").stat().st_ino == copy.st_ino


@pytest.mark.full
def test_conda_forges_torch(box):
    python = resources.conda("conda-torch", "pytorch-cpu") / "bin/python"
    script = """
        import torch
        code = "at::Tensor twice(at::Tensor x) { return 2 * x; }"
        assert cudaop.torch.load_inline("m", code, functions="twice").twice(torch.ones(1)).item() == 2
        """
    box.python(script, python)


def test_nvcc_flags_and_libraries(box):
    seen = with_cuda(
        box,
        r"""
        source("out/near.h", "#define NEAR 100")
        code = '#include "near.h"\nextern "C" int f() { int v[] = {LIST}; return NEAR + v[0] * 10 + v[1]; }'
        seen["comma"] = ctypes.CDLL(loader.load_inline("comma", "", code, extra_cuda_cflags=[r"-DLIST=3\\,4"],
            build_directory="out", is_python_module=False, no_implicit_headers=True)).f()

        # -nostdlib keeps ld from finding the toolkit's libraries by itself.
        for name, symbol in [("cublas", "cublasCreate_v2"), ("curand", "curandCreateGenerator")]:
            code = 'extern "C" int %s(); extern "C" bool f() { void* volatile p = (void*)%s; return p; }' % (symbol, symbol)
            seen[name] = library(name, source(name + ".cpp", code), with_cuda=True, extra_ldflags=["-Wl,-nostdlib", "-l" + name]).f() & 1
        """,
    )
    assert seen == {"comma": 134, "cublas": 1, "curand": 1}


def test_the_driver_links_and_rdc_makes_the_op_separable(box):
    script = """
        code = '__global__ void c() {} __global__ void p() { c<<<1, 1>>>(); } extern "C" int f() { p<<<1, 1>>>(); return 7; }'
        seen["rdc"] = library("rdc", source("a.cu", code), extra_cuda_cflags=["-rdc=true"], extra_ldflags=["-lcudadevrt"]).f()
        code = 'extern "C" int cuInit(int); int f() { return cuInit(0); }'
        error = error_of(library, "driver", source("d.cpp", code), with_cuda=True, extra_ldflags=["-Wl,-nostdlib", "-lcuda"])
        # Without a driver it links, but cannot load.
        seen["links"] = error is None or isinstance(error, cudaop.IncompatibleError)
        """
    seen = run(box, OURS, script)[0]
    assert seen["rdc"] == 7
    assert seen["links"] or not has_installed_toolkit(box)  # NVIDIA's wheels have no stub.


def test_threads_hide_no_message(box):
    script = """
        flags = ["--threads", "2", "--ptxas-options=-v"]
        error = error_of(library, "bad", source("bad.cu", "__global__ void k(int* p) { *p = no_such_name; }"), extra_cuda_cflags=flags)
        assert '"no_such_name" is undefined' in str(error), error
        library("good", source("good.cu", "__global__ void k(int* p) { int never_used; *p = 1; }"), extra_cuda_cflags=flags, verbose=True)
        """
    box.own_cache()
    del box.env["CUDAARCHS"]
    # The passes are split only with jobs to spare.
    printed = run(box, OURS, script, TORCH_CUDA_ARCH_LIST="8.0 9.0", MAX_JOBS=4)[1]
    assert '"never_used"' in printed
    assert "registers" in printed


def test_the_dialect_and_the_statics_of_inline_functions(box):
    seen = both(
        box,
        """
        code = '#include <type_traits>\\ninline int& shared() { static int x; return x; }\\nextern "C" int f() { int linux = 0; return %s; }'
        results = ["shared() = 42 + std::is_integral<__int128>::value", "shared()"]
        seen["values"] = [library(name, source(name + ".cpp", code % result)).f() for name, result in zip("ab", results)]
        """,
    )
    assert seen == {"values": [42, 42]}


def test_cc_is_nvccs_and_cxx_compiles_the_rest(box):
    for name, mark in [("gcc", 1), ("g++", 2)]:
        box.write(f"{mark}/{name}", f'#!/bin/sh\nexec {shutil.which(name)} -DMARK={mark} "$@"\n')
    seen = with_cuda(
        box,
        """
        built = library("marks", source("a.cu", 'extern "C" int cuda() { return MARK; }'), source("b.cpp", 'extern "C" int cxx() { return MARK; }'))
        seen.update(cuda=built.cuda(), cxx=built.cxx())
        """,
        CC=box / "1/gcc",
        CXX=box / "2/g++",
    )
    assert seen == {"cuda": 1, "cxx": 2}
    for variable in ("NVCC_CCBIN", "CUDAHOSTCXX"):
        options = ["--like-torch", "--dry-run", "op", "cudaop.torch/a.cu", "cudaop.torch/b.cpp"]
        answer = box.json("build", *options, CXX=box / "2/g++", **{variable: box / "1/gcc"})
        cuda, cxx, link = answer["commands"]
        assert cuda[cuda.index("-ccbin") + 1] == str(box / "1/gcc")
        assert cxx[0] == link[0] == str(box / "2/g++")


@pytest.mark.full
def test_a_module_shares_torchs_pybind_types(box):
    seen = both(
        box,
        """
        import torch
        code = "at::Tensor twice(at::Tensor x) { return 2 * x; } bool is_cpu(c10::DispatchKey key) { return key == c10::DispatchKey::CPU; }"
        module = loader.load_inline("abi", code, functions=["twice", "is_cpu"])
        seen.update(tensor=module.twice(torch.ones(1)).item(), bound=module.is_cpu(torch._C.DispatchKey.CPU))
        """,
        OLDEST,
    )
    assert seen == {"tensor": 2, "bound": True}


@pytest.mark.full
def test_bindings_of_the_newest_torch(box):
    seen = both(
        box,
        r"""
        code = '''
            #include <pybind11/pybind11.h>
            int value() { return 1; }
            #define mod_gil_not_used() mod_gil_not_used((setenv("TAGGED", "", 1), true))'''
        module = loader.load_inline("free", code, functions={"value": r'one\n\"two\"'}, gil_not_used=True,
                                    no_implicit_headers=True, with_pytorch_error_handling=False)
        seen.update(doc=module.value.__doc__.splitlines()[-2:], tagged=ctypes.CDLL(None).getenv(b"TAGGED") != 0)
        """,
        NEWEST,
    )
    assert seen == {"doc": ["one", '"two"'], "tagged": True}
