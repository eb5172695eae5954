"""Each row sets up a box, and returns what to time by name: CudaOp first, then its peers."""

import functools
import os
import shutil
import sys
import time

from support import builders, ops
from support.box import KERNEL, ROOT, TOOL

ROWS = {}
AXPY = ROOT / "examples/portable/axpy.cu"
TORCH_SOURCE = f'#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n{ops.INLINE_CUDA}\nTORCH_LIBRARY(bench, m) {{ m.def("axpy", axpy); }}\n'
BARE = (
    AXPY.read_text().split("\n\n")[1]
    + '\nextern "C" void axpy(float a, const float* x, float* y, long n) { axpy_kernel<<<n / 256 + 1, 256>>>(a, x, y, n); }'
)


def row(*needs, slow=False):
    def add(function):
        function.needs, function.slow = needs, slow
        ROWS[function.__name__] = function
        return function

    return add


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def in_python(box, timed, before="import torch", after="", **env):
    """The time of some statements in a new process."""
    script = f"import time\n{before}\nstart = time.perf_counter()\n{timed}\nseconds = time.perf_counter() - start\n{after}\nprint(seconds)"
    return float(box.run(sys.executable, box.write("timed.py", script), **env).stdout.split()[-1])


def empty_cache(box):
    """Drops what was built, but not what is known of the toolchain."""
    for shelf in ("objects", "libraries", "passes"):
        shutil.rmtree(box / "cache/v1" / shelf, ignore_errors=True)


def projects(box, count=1, torch=False):
    """Writes the folders "ours<count>" and "stock<count>"."""
    for i in range(count):
        box.write(f"op{i}.cu", KERNEL)
    ours = "".join(
        f"add_cuda_op(op{i} SOURCES ../op{i}.cu {'FRAMEWORK torch' * torch})\n"
        for i in range(count)
    )
    box.project(ours, f"ours{count}")
    package, library = ("Torch", "torch") if torch else ("CUDAToolkit", "CUDA::cudart_static")
    stock = "".join(
        f"add_library(op{i} SHARED ../op{i}.cu)\ntarget_link_libraries(op{i} {library})\n"
        for i in range(count)
    )
    box.write(
        f"stock{count}/CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.25)\nproject(stock CXX CUDA)\nfind_package({package} REQUIRED)\n{stock}",
    )


def configure(box, project, *options, **env):
    shutil.rmtree(box / project / "build", ignore_errors=True)
    return seconds(
        box.run,
        "cmake",
        "-S",
        project,
        "-B",
        f"{project}/build",
        "-G",
        "Ninja",
        "-DCMAKE_BUILD_TYPE=Release",
        *options,
        **env,
    )


@row()
def configure_seen(box):
    """fresh configure of one op, toolchain seen before"""
    projects(box)
    configure(box, "ours1")
    return {
        "": lambda _: configure(box, "ours1"),
        "CUDA language + `FindCUDAToolkit`": lambda _: configure(box, "stock1"),
    }


@row()
def configure_unseen(box):
    """the same, toolchain never seen"""
    projects(box)
    return {
        "": lambda run: configure(box, "ours1", CUDAOP_CACHE_DIR=box / f"cache{run}"),
        "the same": lambda _: configure(box, "stock1"),
    }


@row("torch")
def configure_torch(box):
    """fresh configure of a torch op, toolchain seen before"""
    projects(box, torch=True)
    python = f"-DPython_EXECUTABLE={sys.executable}"
    prefix = box.run(
        sys.executable, "-c", "import torch; print(torch.utils.cmake_prefix_path)"
    ).stdout.strip()
    configure(box, "ours1", python)
    return {
        "": lambda _: configure(box, "ours1", python),
        "CUDA language + `find_package(Torch)`": lambda _: configure(
            box, "stock1", CMAKE_PREFIX_PATH=prefix
        ),
    }


@row()
def configure_100(box):
    """configure with 100 ops"""
    projects(box, 10)
    projects(box, 100)
    configure(box, "ours10")
    return {
        "": lambda _: configure(box, "ours100"),
        "the same project with 10": lambda _: configure(box, "ours10"),
    }


def inline_call(module):
    return f"from {module} import load_inline\nload_inline('m', {ops.INLINE_DECLARATION!r}, {ops.INLINE_CUDA!r}, functions=['axpy'])"


@row("torch")
def cached_load(box):
    """load of a cached torch op in a new process, the import included"""
    box.env["TORCH_EXTENSIONS_DIR"] = box / "extensions"
    contenders = {
        "": lambda _: in_python(box, inline_call("cudaop.torch")),
        "`load_inline`, cached": lambda _: in_python(box, inline_call("torch.utils.cpp_extension")),
    }
    for timed in contenders.values():
        timed(0)
    return contenders


def first_build(box, architectures):
    box.env["TORCH_CUDA_ARCH_LIST"] = architectures
    box.write("op.cu", TORCH_SOURCE)
    box.cudaop("probe", "--framework=torch", "--python", sys.executable)
    call = "from {} import load\nload('bench', ['op.cu'], is_python_module=False)"

    def ours(_):
        empty_cache(box)
        return in_python(box, call.format("cudaop.torch"))

    return {
        "": ours,
        "`cpp_extension.load`": lambda run: in_python(
            box,
            call.format("torch.utils.cpp_extension"),
            TORCH_EXTENSIONS_DIR=box / f"extensions{run}",
        ),
    }


@row("torch", slow=True)
def first_build_1(box):
    """first build of a torch `.cu`, one architecture"""
    return first_build(box, "9.0")


@row("torch", slow=True)
def first_build_4(box):
    """the same, four architectures"""
    return first_build(box, "8.0 8.6 8.9 9.0")


def torch_command(box):
    """The folder and the words with which torch's builder compiles a `.cu`."""
    box.write("op.cu", TORCH_SOURCE)
    # ccache does not store the result of a source that has only just been written.
    os.utime(box / "op.cu", (time.time() - 60,) * 2)
    root = box.probe("--framework=torch", "--python", sys.executable)["cuda"]["root"]
    options = {"is_python_module": False}
    return builders.torch_load(box, sys.executable, ["op.cu"], options, CUDA_HOME=root)["op.cu"]


@row("torch")
def compile_hit(box):
    """`cudaop compile` of a torch `.cu`, on a hit"""
    folder, command = torch_command(box)
    ccache = os.environ.get("CUDAOP_TEST_CCACHE", "ccache")
    box.env.update(CCACHE_DIR=box / "ccache", CCACHE_STATSLOG=box / "ccache.log")
    # Its server ends by itself.
    box.env.update(
        SCCACHE_DIR=box / "sccache",
        SCCACHE_SERVER_UDS=box / "sccache.socket",
        SCCACHE_IDLE_TIMEOUT=20,
    )
    for launcher in [[TOOL, "compile"], [ccache]] * 2 + [["sccache"]] * 2:
        box.run(*launcher, *command, cwd=folder)
    assert "direct_cache_hit" in box.env.pop("CCACHE_STATSLOG").read_text()
    assert "is in the cache" in box.cudaop("compile", "--verbose", *command, cwd=folder).text
    assert "Cache hits (CUDA) 1" in box.run("sccache", "--show-stats").text
    return {
        "": lambda _: seconds(box.cudaop, "compile", *command, cwd=folder),
        "ccache": lambda _: seconds(box.run, ccache, *command, cwd=folder),
        "sccache": lambda _: seconds(box.run, "sccache", *command, cwd=folder),
    }


@row("torch", slow=True)
def compile_miss(box):
    """the same on a miss, on one core"""
    folder, command = torch_command(box)
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]

    def timed(*launcher, **env):
        return seconds(box.run, *one_core, *launcher, *command, cwd=folder, MAX_JOBS=1, **env)

    return {
        "": lambda run: timed(TOOL, "compile", CUDAOP_CACHE_DIR=box / f"cache{run}"),
        "plain nvcc": lambda _: timed(),
    }


@row("torch", slow=True)
def compile_4(box):
    """the same on a miss, four architectures"""
    box.env["TORCH_CUDA_ARCH_LIST"] = "8.0 8.6 8.9 9.0"
    folder, command = torch_command(box)

    def ours(_):
        empty_cache(box)
        return seconds(box.cudaop, "compile", *command, cwd=folder)

    return {"": ours, "plain nvcc": lambda _: seconds(box.run, *command, cwd=folder)}


@row("torch", slow=True)
def host_option(box):
    """processor time of that with another `-Xcompiler` warning option"""
    box.env["TORCH_CUDA_ARCH_LIST"] = "8.0 8.6 8.9 9.0"
    folder, command = torch_command(box)

    def used(*options):
        before = os.times()
        box.cudaop("compile", *command, *options, cwd=folder)
        return sum(os.times()[2:4]) - sum(before[2:4])

    @functools.lru_cache
    def both(_):
        empty_cache(box)
        return used(), used("-Xcompiler=-Wshadow")

    return {"": lambda run: both(run)[1], "the first build": lambda run: both(run)[0]}


@row("torch", slow=True)
def warm_rebuild(box):
    """configure and build of a torch op in a new folder, cache warm"""
    box.example("torch")

    def build(cold):
        if cold:
            empty_cache(box)
        return configure(box, "torch", f"-DPython_EXECUTABLE={sys.executable}") + seconds(
            box.make, build="torch/build"
        )

    build(True)
    return {"": lambda _: build(False), "the first build": lambda _: build(True)}


@row()
def nothing_to_do(box):
    """a build with nothing to do, 100 ops"""
    projects(box, 100)
    for project in ("ours100", "stock100"):
        configure(box, project)
        box.make(build=f"{project}/build")
    return {
        name: lambda _, project=project: seconds(box.make, build=f"{project}/build")
        for name, project in [("", "ours100"), ("stock CMake targets", "stock100")]
    }


def nvrtc(box, cached):
    before = "import cupy\nx = cupy.cuda.alloc(4).ptr\nimport numpy\ncode = 'extern \"C\" __global__ void k(int* out) { *out = NUMBER; }'"
    ours = "import cudaop\ncudaop.kernel(code, 'k')(1, 1, x)"
    theirs = "cupy.RawKernel(code, 'k')((1,), (1,), (numpy.uint64(x),))"
    box.env.update(CUPY_CACHE_DIR=box / "cupy", CUDA_CACHE_PATH=box / "driver")

    def timed(call, run):
        # NVRTC keeps a cache of its own, so the two never get the same code.
        number = 2 * (0 if cached else run + 1) + (call is ours)
        return in_python(
            box, call + "\ncupy.cuda.Device().synchronize()", before.replace("NUMBER", str(number))
        )

    timed(ours, -1), timed(theirs, -1)
    return {"": lambda run: timed(ours, run), "CuPy's `RawKernel`": lambda run: timed(theirs, run)}


@row("a GPU", "cupy")
def nvrtc_first(box):
    """NVRTC kernel, first compile and launch"""
    return nvrtc(box, False)


@row("a GPU", "cupy")
def nvrtc_cached(box):
    """the same, cached"""
    return nvrtc(box, True)


@row()
def large_cache(box):
    """`cudaop build` on a hit, with 10,000 entries in the cache"""
    build = ["build", "op", box.write("op.cu", KERNEL)]
    for name in ("small", "large"):
        box.cudaop(*build, CUDAOP_CACHE_DIR=box / name)
    for number in range(10_000):
        box.write(
            f"large/v1/{('objects', 'libraries')[number % 2]}/{number:032x}/1-{number:016x}/record",
            "entry",
        )
    box.run(
        "sh", "-c", 'ulimit -d 30000; exec "$@"', "sh", TOOL, *build, CUDAOP_CACHE_DIR=box / "large"
    )
    return {
        name: lambda _, cache=cache: seconds(box.cudaop, *build, CUDAOP_CACHE_DIR=box / cache)
        for name, cache in [("", "large"), ("a cache of one op", "small")]
    }


@row("torch", slow=True)
def portable_build(box):
    """first build and load of the portable axpy"""
    box.write("bare.cu", BARE)
    nvcc = box.probe()["cuda"]["nvcc"]
    stable = f"load_inline('m', '', {ops.STABLE!r}, is_python_module=False, no_implicit_headers=True, extra_cuda_cflags=['-DUSE_CUDA', '-DFACTOR=2'])"

    def ours(run):
        return in_python(
            box,
            f"import cudaop\ncudaop.load('demo', {str(AXPY)!r})",
            CUDAOP_CACHE_DIR=box / f"cache{run}",
        )

    def peer(call):
        return lambda run: in_python(
            box, call, TORCH_EXTENSIONS_DIR=box / f"extensions{len(call)}-{run}"
        )

    return {
        "": ours,
        "`load_inline`, defaults": peer(inline_call("torch.utils.cpp_extension")),
        "`load_inline`, stable headers": peer(
            f"from torch.utils.cpp_extension import load_inline\n{stable}"
        ),
        "bare nvcc and link": lambda _: seconds(
            box.run,
            nvcc,
            "-O3",
            "-gencode=arch=compute_90,code=sm_90",
            "-shared",
            "-Xcompiler=-fPIC",
            "bare.cu",
            "-o",
            "bare.so",
        ),
    }
