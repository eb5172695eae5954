"""The environment of `cudaop run` and `cudaop env`, under builds that are not Python's."""

import signal

import pytest
from support import resources, setups
from support.box import INPUT, KERNEL, TOOL

MAIN = setups.SOURCE + "int main() { return runtime() != headers(); }"


def gencode(*numbers):
    return [f"-gencode=arch=compute_{n},code=sm_{n}" for n in numbers]


def test_status_streams_and_signals(box):
    result = box.cudaop("run", "--", "sh", "-c", "echo out; exit 9", status=9)
    assert result.stdout == "out\n"
    assert "files compiled: 0" in result.stderr
    assert "cannot run absent" in box.cudaop("run", "--", "absent", status=127).text
    assert "no command" in box.cudaop("run", status=INPUT).text
    script = 'trap "echo caught; exit 5" TERM; echo ready; while :; do sleep 0.05; done'
    with box.start(TOOL, "run", "--", "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert (process.stdout.readline(), process.wait()) == ("caught\n", 5)


def test_a_build_that_leaves_out_its_kernels(box):
    box.write("host.cpp")
    assert "none of them was CUDA" in box.cudaop("run", "--", "g++", "-c", "host.cpp").text


def test_the_view_is_stable_and_outlives_the_cache(box):
    box.own_cache()
    processes = [box.start(TOOL, "env") for _ in range(8)]
    [script] = {process.communicate()[0] for process in processes}
    box.cudaop("cache", "clear")
    assert box.run("sh", "-ec", f"{script}nvcc --version >&2; cudaop env").stdout == script
    views = {box.json("env", *arch)["variables"]["CUDA_HOME"] for arch in ([], ["--arch=9.0"])}
    assert len(views) == 1


@pytest.mark.parametrize(
    "given, order, built, said",
    [
        (gencode(80, 90), "", "80-real 90-real", ""),
        (gencode(35, 80), "", "80-real", "dropped 3.5"),
        (["-arch=sm_35", *gencode(86)], "", "86-real {floor}-virtual", "takes the place"),
        (gencode(35), "", "80-real", "in place of 3.5"),
        (gencode(80, 86, 90), "8.9", "86-real", "narrowed 8.0 8.6 9.0 to 8.6"),
        (["-arch=sm_80"], "9.0", "80-virtual", "narrowed"),
        (gencode("90a"), "8.0", "90a-real", "which a GPU of 8.0 cannot run"),
        (gencode(80, 90), "native", "80-real 90-real", "narrows nothing"),
        ([], "8.6", "86-real", ""),
        (["-arch=sm_35", "-arch=sm_80"], "", "80-real 80-virtual", "redefinition"),
        (["--options-file", "flags"], "", "80-real 90-real", "dropped 3.5"),
        (["-optf=flags"], "9.0", "90-real", "narrowed 8.0 9.0 to 9.0"),
    ],
)
def test_targets(box, given, order, built, said):
    box.write("k.cu", KERNEL)
    box.write("flags", " ".join(["-O2", *gencode(35, 80, 90)]))
    floor = box.probe("--arch=all")["architectures"][0].split("-")[0]
    text = box.cudaop("run", f"--arch={order}", "--", "nvcc", "-c", "k.cu", *given).text
    assert set(box.targets("k.o")) == set(built.format(floor=floor).split())
    assert said in text
    assert said or text.count("cudaop:") == 2


def test_files_of_one_target_keep_it(box):
    box.write("k.cu", KERNEL)
    for job in (["-cubin", "-arch=sm_80"], ["-ptx", "-arch=sm_80"], ["-ptx"]):
        box.cudaop("run", "--arch=8.6;9.0", "--", "nvcc", *job, "k.cu", "-o", "ours")
        box.run(box.probe()["cuda"]["nvcc"], *job, "k.cu", "-o", "stock")
        assert (box / "ours").read_bytes() == (box / "stock").read_bytes()
    box.cudaop("run", "--", "nvcc", "-ptx", "-arch=sm_35", "k.cu")
    assert ".target sm_" in (box / "k.ptx").read_text()


@pytest.mark.parametrize("builder", ["ninja", "make"])
def test_other_architectures_in_the_same_folder(box, builder):
    box.own_cache()
    box.write("k.cu", KERNEL)
    command = " ".join(["nvcc -c k.cu -o k.o -MD -MF k.d", *gencode(80, 90)])
    box.write("Makefile", f"k.o: k.cu\n\t{command}\n-include k.d\n")
    box.write(
        "build.ninja", f"rule r\n command = {command}\n depfile = k.d\n deps = gcc\nbuild k.o: r\n"
    )
    for order, built in [("8.0", "80-real"), ("9.0", "90-real"), ("", "80-real 90-real")]:
        box.cudaop("run", f"--arch={order}", "--", builder)
        assert box.targets("k.o") == built.split()
    assert "files compiled: 0, from the cache: 0" in box.cudaop("run", "--", builder).text
    # Another value is in use elsewhere, from before this build until after it.
    box.cudaop("run", "--arch=8.0", "--", "sh", "-c", f"cudaop env --arch=9.0; {builder}")
    box.cudaop("run", "--arch=9.0", "--", builder, CUDAOP_FAST_COMPILE=1)
    assert box.targets("k.o") == ["90-real"]
    assert b"-split-compile" in (box / "k.o").read_bytes()
    box.cudaop("run", "--arch=9.0", "--", builder)
    assert b"-split-compile" not in (box / "k.o").read_bytes()


@pytest.mark.standard
@pytest.mark.parametrize("launcher", ["ccache", "sccache"])
def test_a_cache_in_front_of_the_view_serves_no_other_architectures(box, launcher):
    box.write("k.cu", KERNEL)
    box.on_path(resources.conda("sccache", "sccache") / "bin")
    # sccache's server ends by itself.
    box.env.update(SCCACHE_SERVER_UDS=box / "socket", SCCACHE_IDLE_TIMEOUT=10)
    box.env.update(CCACHE_DIR=box / "theirs", SCCACHE_DIR=box / "theirs")
    command = [launcher, "nvcc", "-c", "k.cu", "-o", "k.o", *gencode(80, 90)]
    for order, built in [("8.0", "80-real"), ("9.0", "90-real"), ("", "80-real 90-real")]:
        box.cudaop("run", f"--arch={order}", "--", *command)
        assert box.targets("k.o") == built.split()


@pytest.mark.standard
def test_ccache_still_serves_behind_the_view(box):
    box.write("a.c", "int a;")
    box.env.update(CUDAOP_LAUNCHER="ccache", CCACHE_DIR=box / "theirs", CCACHE_STATSLOG=box / "log")
    for cache in ("one", "two"):
        box.cudaop("run", "--", "gcc", "-c", "a.c", CUDAOP_CACHE_DIR=box / cache)
    assert "_cache_hit" in (box / "log").read_text()


def test_narrowing_holds_inside_and_is_kept_from_the_caches_of_installers(box):
    inner = box.cudaop("run", "--arch=9.0", "--", "sh", "-c", "cudaop run -- env").stdout
    assert {"CUDAOP_VIEW_TARGETS=only 90-real", "PIP_NO_CACHE_DIR=1"} <= set(inner.splitlines())
    assert "PIP_NO_CACHE_DIR" not in box.json("env")["variables"]


def test_a_cache_folder_that_no_path_variable_can_name(box):
    box.write("k.cu", KERNEL)
    text = box.cudaop("run", "--", "nvcc", "-c", "k.cu", CUDAOP_CACHE_DIR=box / "a:b").text
    assert "files compiled: 1" in text


def test_an_install_that_compiles_nothing(box):
    pip = box.write("tools/pip", "#!/bin/sh")
    assert "a prebuilt wheel was used" in box.cudaop("run", "--", pip, "install", ".").text


def test_make_draws_on_one_budget_and_hears_each_note_once(box):
    real = box.probe()["host_compiler"]["path"]
    # nvcc's own passes run it too. It fails if it finds itself running twice.
    compiler = box.write(
        "alone/g++",
        f"""
        #!/bin/sh
        case "$*" in *k?.c*|*_k?.*) ;; *) exec {real} "$@" ;; esac
        mkdir {box / "busy"} || exit 1
        {real} "$@"; status=$?
        rmdir {box / "busy"}; exit $status
        """,
    )
    for name in "123":
        box.write(f"k{name}.cu", f"__global__ void k{name}() {{}}")
    box.write("k4.cpp")
    flags = " ".join(gencode(35, 80))
    box.write(
        "Makefile",
        f"all: k1.o k2.o k3.o k4.o\n%.o: %.cu\n\tnvcc -ccbin $(CXX) --threads 4 {flags} -c $<\n",
    )
    script = f'eval "$(cudaop env --host-compiler {compiler})"; setsid -w make -j4'
    assert box.run("sh", "-ec", script, MAX_JOBS=1).text.count("dropped 3.5") == 1


@pytest.mark.standard
@pytest.mark.parametrize("arrange", [pytest.param(setups.t7, marks=pytest.mark.full), setups.t2])
def test_cmake_meson_and_nvcc_without_a_system_toolkit(box, arrange):
    outcome = arrange(box)
    (box / "bin/gcc").symlink_to("/usr/bin/gcc")
    cache = box.own_cache()
    box.write("project/main.cu", MAIN)
    box.write(
        "project/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(test CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(main main.cu)
        set_target_properties(main PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
        target_link_libraries(main CUDA::cudart)
        install(TARGETS main)
        find_package(CudaOp REQUIRED)
        add_cuda_op(op SOURCES main.cu)
        """,
    )
    box.write("project/meson.build", "project('test', 'cuda')\nexecutable('main', 'main.cu')")
    script = (
        "cmake -S project -B build -G Ninja; ninja -C build; cmake --install build --prefix .\n"
    )
    script += "nvcc --cudart shared project/main.cu -o bare\n"
    if arrange is setups.t7:
        script += f"{resources.build_tools()}/meson setup meson project; ninja -C meson; meson/main"
    box.cudaop("run", "--arch=8.0", "--", "sh", "-ec", script)
    cache.rename(box / "gone")
    for program in ("build/main", "bin/main", "./bare"):
        # CMake takes the run path out of what it installs.
        box.run(program, LD_LIBRARY_PATH=outcome.toolkit / "lib" if program == "bin/main" else "")
        assert str(cache) not in box.run("readelf", "-d", program).stdout
    setups.check_library(box, box / "build/libop.so", outcome)
