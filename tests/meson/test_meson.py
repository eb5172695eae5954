import shutil

import pytest
from support import ops, resources, setups
from support.box import KERNEL, TOOL
from support.commands import RECIPE_ARGUMENTS, commands_run, write_recipe_sources

pytestmark = pytest.mark.standard
both_versions = pytest.mark.parametrize("meson", ["1.0", None], indirect=True)


def op_target(arguments, inputs="'op.cu'", extra=""):
    return f"""
        cudaop = find_program('cudaop')
        op = custom_target(input: [{inputs}], output: 'libop.so', depfile: 'op.d', build_by_default: true, {extra}
          command: [cudaop, 'build', 'op', '@INPUT@', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@',
                    '--build-type', get_option('buildtype'), {arguments}])
        """


def test_a_custom_target_notices_a_new_header(box, meson):
    folders = "'-I', meson.current_source_dir() / 'near', '-I', meson.current_source_dir() / 'far'"
    box.write("project/meson.build", "project('test')\n" + op_target(folders, "'op.c'"))
    box.write("project/op.c", '#include "v.h"\nint value() { return V; }')
    box.write("project/near/other.h")
    meson("setup", "build", "project")
    for value, folder in enumerate(["far", "near", "."]):
        box.write(f"project/{folder}/v.h", f"#define V {value}")
        box.run("ninja", "-C", "build")
        assert box.call("build/libop.so") == value
        assert "no work to do" in box.run("ninja", "-C", "build").text


@both_versions
def test_libraries_in_and_programs_out(box, meson):
    box.write(
        "project/meson.build",
        "project('test', 'cpp')\nfixed = static_library('fixed', 'fixed.cpp', pic: true)\nloose = shared_library('loose', 'loose.cpp', install: true)\n"
        + op_target("'--package'", "'op.cu', fixed, loose", "install: true, install_dir: 'lib',")
        + "executable('user', 'user.cpp', link_with: op, install: true, install_rpath: '$ORIGIN/../lib')",
    )
    box.write("project/fixed.cpp", "int fixed() { return 10; }")
    box.write("project/loose.cpp", "int loose() { return 20; }")
    box.write("project/v.h", "#define V 1")
    box.write(
        "project/op.cu",
        KERNEL
        + '#include "v.h"\n#ifdef NDEBUG\n#error not a debug build\n#endif\nint fixed(), loose();\nint value() { return V + fixed() + loose(); }',
    )
    box.write("project/user.cpp", "int value();\nint main() { return value(); }")
    meson("setup", "build", "project", "--prefix", box / "installed", "--libdir=lib")
    box.run("ninja", "-C", "build")
    box.run("build/user", status=31)
    assert "no work to do" in box.run("ninja", "-C", "build").text
    box.write("project/v.h", "#define V 2")
    meson("install", "-C", "build")
    shutil.rmtree(box / "build")
    box.run("installed/bin/user", status=32)


def test_same_as_the_runtime_path(box, meson):
    write_recipe_sources(box)
    arguments = [
        str(box / "project/inc") if word == "inc" else word for word in RECIPE_ARGUMENTS[3:]
    ]
    box.write(
        "project/meson.build",
        "project('test')\n" + op_target(repr(arguments), "'op.cu', 'bind.cpp'"),
    )
    meson("setup", "build", "project", "--buildtype=release")
    box.env["CUDAOP_VERBOSE"] = "1"
    ahead = box.run("ninja", "-C", "build", CUDAOP_NO_CACHE=1)
    box.own_cache()
    runtime = box.cudaop("build", *RECIPE_ARGUMENTS, cwd=box / "project")
    assert commands_run(ahead) == commands_run(runtime)
    assert (
        box.targets("build/libop.so")
        == box.targets(runtime.stdout.strip())
        == ["80-real", "90-real", "90-virtual"]
    )


@pytest.mark.full
@pytest.mark.parametrize("arrange", setups.TWELVE)
def test_twelve_set_ups(box, meson, arrange):
    outcome = arrange(box)
    box.write(
        f"{outcome.folder}/meson.build",
        "project('test')\n" + op_target(f"'--arch', '{outcome.architectures}'"),
    )
    box.write(f"{outcome.folder}/op.cu", setups.SOURCE)
    meson("setup", f"{outcome.folder}/build", outcome.folder, "--buildtype=release")
    assert outcome.said in box.run("ninja", "-C", f"{outcome.folder}/build", CUDAOP_VERBOSE=1).text
    setups.check_library(box, box / outcome.folder / "build/libop.so", outcome)


@pytest.mark.parametrize(
    "meson, arrange",
    [
        ("1.0", setups.t2),
        (None, setups.t7),
        pytest.param("1.0", setups.t7, marks=pytest.mark.full),
        pytest.param(None, setups.t2, marks=pytest.mark.full),
        pytest.param(None, setups.h1, marks=pytest.mark.full),
    ],
    indirect=["meson"],
)
def test_native_file_for_mesons_own_cuda(box, meson, arrange):
    outcome = arrange(box)
    box.write("cuda.ini", box.cudaop("probe", "--format=meson", "--arch=8.0").stdout)
    box.write(
        "project/meson.build",
        """
        project('test', 'cpp', 'cuda')
        run_command(find_program('ptxas'), '--version', check: true)
        shared_library('plain', 'op.cu')
        shared_module('op', 'op.cu', 'host.cpp', cuda_args: '-rdc=true',
          dependencies: [dependency('cudaop-cudart'), dependency('mine')])
        """,
    )
    box.write("project/op.cu", setups.SOURCE)
    box.write("project/host.cpp", "#include <cuda_runtime_api.h>\nstatic_assert(CUDAOP_WITH_CUDA);")
    box.env["PKG_CONFIG_PATH"] = box.write(
        "pc/mine.pc", "Name: mine\nDescription:\nVersion: 1\n"
    ).parent
    meson("setup", "build", "project", "--native-file=cuda.ini", "--buildtype=release")
    box.run("ninja", "-C", "build")
    box.run("ninja", "-C", "build", "-t", "clean")
    assert "op.cu is in the cache" in box.run("ninja", "-C", "build", CUDAOP_VERBOSE=1).text
    for name in ("plain", "op"):
        setups.check_library(box, box / f"build/lib{name}.so", outcome)


@pytest.mark.full
def test_torch_as_a_dependency(box, meson):
    python = resources.torch_python()
    box.write("cuda.ini", box.cudaop("probe", "--format=meson", "--python", python).stdout)
    box.write(
        "project/meson.build",
        "project('test', 'cpp', 'cuda')\n"
        "shared_module('op', 'op.cu', cuda_args: ['-DFACTOR=2', '-rdc=true', '-arch=sm_86'], dependencies: dependency('cudaop-torch'))",
    )
    box.write("project/op.cu", ops.STABLE.replace("#ifdef __CUDACC__\n  void*", "#if 0\n  void*"))
    meson("setup", "build", "project", "--native-file=cuda.ini")
    box.run("ninja", "-C", "build")
    assert "86-real" in box.targets("build/libop.so")
    assert any("libcudart" in name for name in box.dynamic("build/libop.so", "NEEDED"))
    script = "import torch; torch.ops.load_library('build/libop.so'); print(torch.ops.stable.twice(torch.ones(1)).item())"
    assert box.run(python, "-c", script).stdout == "2.0\n"


@pytest.mark.parametrize(
    "meson, prebuilt",
    [("1.0", True), (None, True), pytest.param(None, False, marks=pytest.mark.full)],
    indirect=["meson"],
)
def test_as_a_subproject(box, meson, prebuilt):
    box.write(
        "project/subprojects/cudaop.wrap",
        f"[wrap-git]\nurl = file://{box.checkout()}\nrevision = main\n[provide]\nprogram_names = cudaop\n",
    )
    box.write("project/meson.build", "project('test')\n" + op_target(""))
    box.write("project/op.cu", 'extern "C" int value() { return 3; }')
    box.env["PATH"] = box.env["PATH"].replace(f"{TOOL.parent}:", "")
    meson("setup", "build", "project", CUDAOP_EXECUTABLE=TOOL if prebuilt else "")
    box.run("ninja", "-C", "build")
    assert box.call(box / "build/libop.so") == 3
