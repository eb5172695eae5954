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
    ],
)
def test_targets(box, given, order, built, said):
    box.write("k.cu", KERNEL)
    floor = box.probe("--arch=all")["architectures"][0].split("-")[0]
    text = box.cudaop("run", f"--arch={order}", "--", "nvcc", "-c", "k.cu", *given).text
    assert set(box.targets("k.o")) == set(built.format(floor=floor).split())
    assert said in text
    assert said or text.count("cudaop:") == 2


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
@pytest.mark.parametrize("arrange", [setups.t7, setups.t2])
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
