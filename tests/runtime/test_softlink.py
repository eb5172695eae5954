import re
import sys

import pytest
from support.box import KERNEL, made_once
from support.fake_machine import compile_library

PROGRAM = r"""
#include <cudaop/softlink.hpp>
#include <thread>
extern "C" int toy_where();
int main(int, char** argv) try {
  const std::string what = argv[1];
  static const cudaop::SoftLibrary toy({"toy", {"libtoy.so.2", "libtoy.so.1"}, "toy_", what == "optional"});
  static const cudaop::SoftLibrary plain({"toy", {"libtoy.so.1"}});
  const cudaop::SoftFunction<int()> where(toy, "where_v2", "where");
  const cudaop::SoftFunction<int()> absent(toy, "absent");
  if (what == "unused") return 0;
  if (what == "macro") return CUDAOP_SOFT(plain, toy_where)();
  if (what == "absent") return absent();
  std::vector<std::thread> threads;
  for (int i = 0; what == "optional" && i < 8; ++i) threads.emplace_back([&] { if (where) where(); });
  for (auto& thread : threads) thread.join();
  return what == "optional" && !where ? 0 : where();
} catch (const cudaop::Error& error) {
  std::puts(error.what());
  return 100;
}
"""


def program(box, *options):
    def build(folder):
        folder.mkdir()
        box.program(
            box.write("main.cpp", PROGRAM), "-ldl", "-pthread", *options, output=folder / "main"
        )

    return made_once(box / "own" if options else box.shared / "softlink", build) / "main"


def toy(box, folder, number):
    return compile_library(
        box / folder / "libtoy.so.1", f"int toy_where(void) {{ return {number}; }}"
    )


def test_absence(box):
    main = program(box)
    box.run(main, "unused")
    assert (
        "cannot load toy: libtoy.so.2: cannot open shared object file"
        in box.run(main, "call", status=100).text
    )
    assert box.run(main, "optional").text.count("warning: going on without toy") == 1
    box.env["LD_LIBRARY_PATH"] = toy(box, "lib", 1).parent
    box.run(main, "macro", status=1)
    assert "libtoy.so.1 has no function toy_absent" in box.run(main, "absent", status=100).text
    box.write("lib/libtoy.so.1", "not a library")
    assert "too short" in box.run(main, "macro", status=100).text


def test_search_order(box):
    main = program(box, f"-Wl,-rpath,{box / 'toolkit'}")
    places = [
        toy(box, folder, i + 1)
        for i, folder in enumerate(
            ["loaded", "venv/lib/python3.9/site-packages/nvidia/toy/lib", "toolkit", "loader"]
        )
    ]
    box.env.update(VIRTUAL_ENV=box / "venv", LD_LIBRARY_PATH=box / "loader")
    box.run(main, "call", status=1, LD_PRELOAD=places[0])
    for number in (2, 3, 4):
        box.run(main, "call", status=number)
        places[number - 1].unlink()


def test_a_pinned_library_is_loaded_from_there_alone(box):
    pinned = toy(box, "pinned", 7)
    box.env["LD_LIBRARY_PATH"] = toy(box, "loader", 1).parent
    box.project("add_executable(main main.cpp)\ntarget_link_libraries(main CudaOp::runtime)")
    box.write("project/main.cpp", PROGRAM)
    box.configure(f"-DCUDAOP_PINNED=toy={pinned};driver=/run/none")
    box.make()
    box.run("build/main", "call", status=7)
    pinned.unlink()
    assert f"cannot load toy: {pinned}" in box.run("build/main", "call", status=100).text


def opened_by(box, library):
    log = box.run(
        sys.executable,
        "-SI",
        "-c",
        f"import ctypes; ctypes.CDLL({str(library)!r})",
        LD_DEBUG="libs",
    ).stderr
    assert str(library) in log
    return set(re.findall(r"\blib(?:cu|nv)[\w-]*\.so", log))


def test_a_default_op_opens_no_cuda_library(box):
    source = """
    #include <cudaop/softlink.hpp>
    extern "C" int built() { return cudaop::built_runtime_version(); }
    extern "C" int installed() { return cudaop::installed_runtime_version(); }
    extern "C" int nvrtc() {
      int major = 0, minor = 0;
      cudaop::SoftFunction<int(int*, int*)>(cudaop::nvrtc(), "Version")(&major, &minor);
      return 1000 * major + 10 * minor;
    }
    """
    library = box.build("op", box.write("op.cu", KERNEL + source))
    assert opened_by(box, library) == set()
    major, minor = map(int, box.probe()["cuda"]["version"].split("."))
    assert (
        box.call(library, "built")
        == box.call(library, "nvrtc")
        == box.call(library, "installed")
        == 1000 * major + 10 * minor
    )


def test_the_programs_own_wheels_come_before_the_active_environments(box):
    source = """
    #include <cudaop/softlink.hpp>
    int main() { std::printf("%d", cudaop::installed_runtime_version()); }
    """
    (box / "own/bin").mkdir(parents=True)
    box.program(box.write("main.cpp", source), "-ldl", output="own/bin/main")
    for environment, version in [("active", "13090"), ("own", "13080")]:
        compile_library(
            box / environment / "lib/python3.9/site-packages/nvidia/cu13/lib/libcudart.so.13",
            f"int cudaRuntimeGetVersion(int* v) {{ *v = {version}; return 0; }}",
        )
        assert box.run(box / "own/bin/main", VIRTUAL_ENV=box / "active").stdout == version


def test_a_pinned_driver_is_loaded_before_cudart_looks(box):
    compile_library(box / "driver/libcuda.so.1", "int toy;")
    library = box.build("op", box.write("op.cu", KERNEL), CUDAOP_PINNED=f"driver={box / 'driver'}")
    box.python(
        f"import ctypes, os; ctypes.CDLL({str(library)!r}); ctypes.CDLL('libcuda.so.1', mode=os.RTLD_NOLOAD)"
    )


@pytest.mark.parametrize("value", ["driver", "nvrtc=relative"])
def test_a_bad_pin(box, value):
    assert (
        "in CUDAOP_PINNED is no location" in box.cudaop("probe", status=2, CUDAOP_PINNED=value).text
    )
