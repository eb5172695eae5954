"""Command lines that torch's builder, CMake and Meson write for the project, captured once a run."""

import functools
import json
from pathlib import Path

from compile import compilers
from compile.line import PROJECT, SPLIT, Expect, Line
from support import builders, resources
from support.box import Box, made_once

CMAKE = """
    cmake_minimum_required(VERSION 3.25)
    project(op C CXX CUDA)
    add_library(op SHARED op.c op.cpp op.cu)
    target_include_directories(op PRIVATE inc "with space")
    target_include_directories(op SYSTEM PRIVATE sys)
    target_compile_definitions(op PRIVATE WARN [[TEXT="a b"]])
    target_compile_features(op PRIVATE cxx_std_17 cuda_std_17)
    target_compile_options(op PRIVATE -Wall $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math -lineinfo>)
    set_target_properties(op PROPERTIES CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "80-real;90")
    add_library(separable STATIC separable.cu)
    set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 80)
    """

MESON = """
    project('op', 'c', 'cpp', 'cuda', default_options: ['warning_level=2', 'cpp_std=c++17'])
    folders = [include_directories('inc'), include_directories('sys', is_system: true)]
    shared_library('op', 'op.c', 'op.cpp', 'op.cu', include_directories: folders,
      c_args: '-DWARN', cuda_args: ['-DWARN', '-gencode', 'arch=compute_80,code=sm_80'])
    """


def environment(box, nvcc, host):
    program, _, bindir = compilers.command(box, nvcc)
    cxx = bindir if host == "gcc" else "clang++"
    root = Path(program).parents[1]
    return {
        "CC": cxx.replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc"),
        "CXX": cxx,
        "CUDACXX": program,
        "CUDAHOSTCXX": bindir,
        "CUDA_HOME": root,
        "CUDA_PATH": root,
        # NVIDIA's wheels keep their libraries where nvcc does not look.
        "LIBRARY_PATH": root / "lib",
        "TORCH_CUDA_ARCH_LIST": "8.0 9.0+PTX",
    }


def torch_load(box, nvcc):
    flags = [f"-isystem {box / 'sys'}", "-DWARN"]
    options = {"extra_cflags": ["-Wall", *flags], "extra_cuda_cflags": ["-O2", *flags]}
    env = {**environment(box, nvcc, "gcc"), "TORCH_NO_COMPILER_WRAPPER": "1"}
    return builders.torch_load(box, resources.torch_python(), ["op.cpp", "op.cu"], options, **env)


def torch_setup(box):
    python = resources.torch_python()
    flags = ["-isystem", str(box / "sys"), '-DTEXT="a b"']
    options = {"cxx": flags, "nvcc": [*flags[:2], "--threads", "2", "-U__CUDA_NO_HALF_OPERATORS__"]}
    env = {**environment(box, "nvcc", "gcc"), "TORCH_NO_COMPILER_WRAPPER": "1"}
    # Unlike `load`, this refuses a toolkit whose major version is not torch's.
    env["CUDA_HOME"] = box.probe("--framework=torch", "--python", python)["cuda"]["root"]
    return builders.torch_setup(box, python, ["bind.cpp", "op.cu"], options, **env)


def cmake(box, generator, kind, nvcc, host):
    box.write("CMakeLists.txt", CMAKE)
    env = environment(box, nvcc, host)
    return builders.cmake(
        box, resources.build_tools() / "cmake", generator, f"-DCMAKE_BUILD_TYPE={kind}", **env
    )


def meson(box, kind, nvcc, host):
    box.write("meson.build", MESON)
    env = environment(box, nvcc, host)
    box.write("native.ini", f"[binaries]\ncuda = '{env['CUDACXX']}'")
    options = [f"--buildtype={kind}", f"-Dcuda_ccbindir={env['CUDAHOSTCXX']}"]
    return builders.meson(
        box, resources.build_tools() / "meson", "--native-file=native.ini", *options, **env
    )


def build(function, sources, *arguments):
    return sources.split(), lambda box: function(box, *arguments)


by_cmake = functools.partial(build, cmake, "op.c op.cpp op.cu separable.cu")
by_meson = functools.partial(build, meson, "op.c op.cpp op.cu")

# The sources of each, and how to get their commands.
BUILDS = {
    "torch-load": build(torch_load, "op.cpp op.cu", "nvcc"),
    "torch-load-12.4": build(torch_load, "op.cpp op.cu", "nvcc-12.4"),
    "torch-setup": build(torch_setup, "bind.cpp op.cu"),
    "cmake-ninja-release": by_cmake("Ninja", "Release", "nvcc", "gcc"),
    "cmake-ninja-debug-12.4": by_cmake("Ninja", "Debug", "nvcc-12.4", "clang"),
    "cmake-make-debug": by_cmake("Unix Makefiles", "Debug", "nvcc", "clang"),
    "cmake-make-release-12.4": by_cmake("Unix Makefiles", "Release", "nvcc-12.4", "gcc"),
    "meson-debug": by_meson("debug", "nvcc", "gcc"),
    "meson-release-12.4": by_meson("release", "nvcc-12.4", "clang"),
}


def capture(name, shared, folder):
    box = Box(folder, shared)
    for file, text in PROJECT.items():
        box.write(file, text)
    commands = BUILDS[name][1](box)
    # Of what the builder made, the commands need the folders and the response files.
    files = {f"{path}/keep": "" for path in folder.glob("build/**/")}
    files.update({str(path): path.read_text() for path in folder.glob("build/**/*.rsp")})
    for cwd, words in commands.values():
        files[str(Path(cwd, words[words.index("-o") + 1]).with_name("keep"))] = ""
    box.write("captured.json", json.dumps({"commands": commands, "files": files}))


def line(box, name, source):
    folder = made_once(box.shared / name, functools.partial(capture, name, box.shared))
    text = (folder / "captured.json").read_text()
    found = json.loads(text.replace(str(folder), str(box / "work")))
    cwd, words = found["commands"][source]
    return Line(words, Expect.HIT, env=SPLIT, files=found["files"], cwd=cwd)
