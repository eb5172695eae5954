import signal
import sys
import time
from pathlib import Path

from support.box import ROOT
from support.fake_machine import compile_library


def test_import_is_light(box):
    result = box.python(
        "import sys; assert not {'torch', 'jax', 'numpy'} & set(sys.modules); cudaop.torch, cudaop.jax",
        LD_DEBUG="libs",
    )
    assert "find library=" in result.stderr
    assert not any(name in result.stderr for name in ("libcuda", "libnv", "libtorch"))


def test_plain_code_needs_no_toolkit_and_reloads(box):
    box.hide_toolkits()
    box.write("inc/v.h", "inline int count() { static int calls = START; return ++calls; }")
    box.write("op.cpp", '#include <v.h>\nextern "C" int value() { return count(); }')
    box.python(
        """
        from pathlib import Path
        load = lambda start: cudaop.load("op", Path("op.cpp"), include_directories="inc", definitions={"START": start})
        assert load(10).value() == 11
        assert load(10).value() == 12
        assert load(20).value() == 21
        Path("inc/v.h").write_text("inline int count() { return -START; }")
        assert load(20).value() == -20
        assert cudaop.load("text", code={"a.c": '#include "b.h"\\nint value(void) { return B; }', "b.h": "#define B 3"}).value() == 3
        """
    )


def test_cuda_code_is_cached_in_debug_builds_too(box):
    script = """assert cudaop.load("op", code='extern "C" int value() { return __CUDACC__ + 6; }', build_type="Debug").value() == 7"""
    box.python(script)
    box.python(script, CUDAOP_NO_COMPILE=1)


def test_typed_errors(box):
    box.own_cache()
    box.python(
        """
        raises(cudaop.CompileError, "undeclared_name", cudaop.load, "op", code={"a.c": "int f(void) { return undeclared_name; }"})
        raises(cudaop.InputError, "gone.cu does not exist", cudaop.load, "op", "gone.cu")
        raises(cudaop.InputError, "no source", cudaop.load, "op")
        raises(cudaop.InputError, "cannot be the name", cudaop.load, "op", code={"../a.c": ""})
        raises(cudaop.ToolchainError, "/gone", cudaop.load, "op", code="", cuda_root="/gone")
        raises(cudaop.CompileForbiddenError, "compiling is forbidden", cudaop.load, "op", code={"a.c": ""}, no_compile=True)
        raises(TypeError, "sorces", cudaop.load, "op", sorces=[])
        """
    )


def test_errors_have_a_cause_and_a_fix(box):
    box.python(
        """
        import pickle

        def error_of(**options):
            try:
                cudaop.load("op", code={"a.c": "int unique_to_this_test;"}, **options)
            except cudaop.Error as error:
                return pickle.loads(pickle.dumps(error))

        own, tools = error_of(stable_abi=2.10), error_of(no_compile=True)
        assert (own.cause, own.fix) == ("stable_abi=2.1 is a number, in which 2.10 is 2.1", "write it as a string")
        assert "compiling is forbidden" in tools.cause and tools.fix
        for error in (own, tools):
            assert str(error) == f"{error.cause}\\nfix: {error.fix}"
        assert (str(cudaop.Error("lost")), cudaop.Error("lost").fix) == ("lost", "")
        """
    )


def test_progress_then_ctrl_c_stops_the_compiler(box):
    launcher = box.write("slow", f"#!/bin/sh\nsleep 600 &\necho $! > {box / 'pid'}\nwait\n")
    cache = box.own_cache()
    script = "import signal, cudaop; signal.signal(signal.SIGINT, signal.default_int_handler); cudaop.load('op', code={'a.c': ''})"
    with box.start(
        sys.executable, "-c", script, PYTHONPATH=ROOT / "src/python", CUDAOP_LAUNCHER=launcher
    ) as process:
        assert "cudaop: building op: a.c (0 of 2 steps done" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]
    time.sleep(0.2)
    status = Path(f"/proc/{int((box / 'pid').read_text())}/status")
    assert not status.exists() or "zombie" in status.read_text()
    assert not list((cache / "v1/work").iterdir())


def test_h5_the_loaded_libstdcxx_is_too_old(box):
    versions = box.write("versions", "GLIBCXX_3.4.19 { global: *; };")
    old = compile_library(box / "old/libstdc++.so.6", "int x;", f"-Wl,--version-script={versions}")
    box.python(
        f"""
        import ctypes
        ctypes.CDLL("{old}")
        code = {{"a.cpp": "#include <string>\\nstd::string f(const char* text) {{ return text; }}"}}
        for part in ("needs GLIBCXX_3.4.2", "{old}, which ends at GLIBCXX_3.4.19", "fix: update that library"):
            raises(cudaop.IncompatibleError, part, cudaop.load, "op", code=code)
        """
    )


def test_a12_the_caller_never_opens_the_driver(machine):
    machine.installed("13.0")
    machine.gpus(86)
    machine.python(
        """
        import cudaop._tool
        answer = cudaop._tool.ask("probe", cudaop._tool.about_this_process())
        assert answer["devices"] and "libcuda" not in open("/proc/self/maps").read()
        """
    )


def test_the_last_python_counts(box):
    absent = box / "absent/python"
    box.probe("--python-module", "--python", absent, "--python", sys.executable)
    box.python(
        f"""
        options = dict(python_module=True, tool_options="--python={absent}")
        raises(cudaop.Error, "absent/python does not exist", cudaop.build, "op", code={{"op.c": ""}}, **options)
        """
    )


def test_a_shim_is_asked_again_only_if_it_may_choose_otherwise(box):
    calls = box.write("calls")
    shim = box.write("pyenv/shims/python", f'#!/bin/sh\necho >>{calls}\nexec {sys.executable} "$@"')

    def asked(**env):
        calls.write_text("")
        box.probe("--python-module", "--python", shim, **env)
        return calls.read_text() != ""

    assert [asked(), asked()] == [True, False]
    assert asked(PYENV_VERSION="3.12")
    for file in (".python-version", "pyenv/version"):
        box.write(file, "3.12")
        assert asked()


def test_in_a_deleted_working_folder(box):
    box.python("""
        import os
        os.mkdir("gone"), os.chdir("gone"), os.rmdir("../gone")
        code = {"a.c": "int value(void) { return 3; }"}
        raises(cudaop.InputError, "cannot find the working folder", cudaop.load, "op", code=code)
        """)
