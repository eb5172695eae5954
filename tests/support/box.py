"""A folder and an environment in which a test uses the installed CudaOp."""

import contextlib
import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("CUDAOP_TEST_PREFIX", ROOT / "build/prefix")).resolve()
TOOL = PREFIX / "bin/cudaop"
LEVEL = os.environ.get("CUDAOP_TEST_LEVEL", "standard")

# The tool's exit statuses.
SYSTEM, INPUT, TOOLCHAIN, COMPILE, FORBIDDEN, INCOMPATIBLE, CACHE = range(1, 8)
FAILS = "any status but 0"

KERNEL = """
__global__ void fill(int* out) { *out = 1; }
extern "C" void launch(int* out) { fill<<<1, 1>>>(out); }
"""

PRELUDE = """
import cudaop

def raises(kind, text, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error with {text!r}")
"""

SETTINGS = re.compile(
    r"CUDA(?!_HOME$)|NVCC|TORCH_|CONDA_PREFIX|VIRTUAL_ENV|CMAKE_|DISABLE_CUDA|MAX_JOBS|PYTEST|(CC|CXX|LDFLAGS|CXXFLAGS|LIBRARY_PATH)$"
)


@functools.lru_cache(maxsize=None)
def has_gpu():
    """Asks the driver and not CudaOp, whose fault would otherwise skip the tests that show it."""
    question = """
import ctypes
driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
assert driver.cuInit(0) == driver.cuDeviceGetCount(ctypes.byref(count)) == 0 < count.value
"""
    return subprocess.run([sys.executable, "-c", question], capture_output=True).returncode == 0


def made_once(folder, make):
    """Returns `folder` after the first of all test processes to ask has run `make(folder)`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder.parent / f"{folder.name}.done"
    with open(folder.parent / f"{folder.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def link_basic_programs(folder):
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.search(r"nvcc|\+\+|^python|ccache", program.name):
            (folder / program.name).symlink_to(program)
    for name in ("cmake", "ninja"):
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(shutil.which(name))


class Box:
    def __init__(self, folder, shared, gpu=False):
        self.folder = folder
        self.shared = shared
        self.env = {name: value for name, value in os.environ.items() if not SETTINGS.match(name)}
        self.env["CUDAOP_CACHE_DIR"] = str(shared / "cache")
        self.env["CMAKE_PREFIX_PATH"] = str(PREFIX)
        self.env["PATH"] = f"{TOOL.parent}:{self.env['PATH']}"
        # Without bytecode, each import of torch compiles it again.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env["PYTHONPYCACHEPREFIX"] = str(shared / "bytecode")
        if not gpu:
            # The same on every machine, and one architecture is quicker than the portable list.
            self.env.update(CUDA_VISIBLE_DEVICES="", CUDAARCHS="80-real")

    def __truediv__(self, name):
        return self.folder / name

    def own_cache(self):
        self.env["CUDAOP_CACHE_DIR"] = str(self / "cache")
        return self / "cache"

    def cache_for_matrix(self):
        """Other tests must not find the toolkits that `cudaop matrix` downloads."""
        self.env["CUDAOP_CACHE_DIR"] = str(self.shared / "matrix-cache")

    def hide_toolkits(self, with_compiler=True):
        """Leaves no toolkit, Python or driver to be found, and at most the default g++."""
        programs = made_once(self.shared / "programs", link_basic_programs)
        (self / "bin").mkdir(exist_ok=True)
        if with_compiler:
            for name in ("g++", "c++"):
                (self / "bin" / name).symlink_to(shutil.which("g++"))
        for name in ("CUDA_HOME", "LD_LIBRARY_PATH", "PYTHONPATH"):
            self.env.pop(name, None)
        self.env["PATH"] = f"{self / 'bin'}:{TOOL.parent}:{programs}"
        self.env["CUDAOP_SYSTEM_ROOT"] = str(self / "root")

    def hide_compilers(self):
        """The driver stays in sight, but no toolkit or compiler does."""
        self.env.update(PATH=str(PREFIX / "bin"), CUDA_HOME="")
        driver = self.probe()["driver"]["path"]
        self.link("root/usr/lib/libcuda.so.1", driver)
        self.env.update(CUDAOP_SYSTEM_ROOT=self / "root", LD_LIBRARY_PATH=self / "root/usr/lib")
        assert "no usable CUDA toolkit" in self.cudaop("probe", status=3).text
        self.env["LD_LIBRARY_PATH"] = driver.rsplit("/", 1)[0]

    def on_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def write(self, name, text=""):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if path.read_text().startswith("#!"):
            path.chmod(0o755)
        return path

    def link(self, name, target):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
        return path

    def example(self, name):
        return Path(shutil.copytree(ROOT / "examples" / name, self / name))

    def checkout(self):
        """A git repository that holds the working tree as it is."""
        names = self.run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout
        for name in filter(None, names.split("\0")):
            if (ROOT / name).exists():
                (self / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self / "checkout" / name)
        commit = "git init -qb main && git add -A && git -c user.name=tests -c user.email= commit -qm tree"
        self.run("sh", "-c", commit, cwd=self / "checkout")
        return self / "checkout"

    def start(self, *command, cwd=None, **env):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd or self.folder,
            env={name: str(value) for name, value in {**self.env, **env}.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def run(self, *command, status=0, cwd=None, **env):
        """Runs a command and checks its exit status. `.text` is all it printed, on one line."""
        with self.start(*command, cwd=cwd, **env) as process:
            try:
                out, err = process.communicate(timeout=1200)
            finally:
                process.kill()
        result = subprocess.CompletedProcess(command, process.returncode, out, err)
        result.text = " ".join((out + err).split())
        expected = (
            result.returncode != 0 if status is FAILS else status in (None, result.returncode)
        )
        assert expected, f"{command} exited with {result.returncode}:\n{out[-6000:]}\n{err[-6000:]}"
        return result

    def cudaop(self, *arguments, **options):
        return self.run(TOOL, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.cudaop(*arguments, "--format=json", **options).stdout)

    def probe(self, *arguments, **options):
        return self.json("probe", *arguments, **options)

    def build(self, *arguments, **options):
        return Path(self.cudaop("build", *arguments, **options).stdout.rstrip("\n"))

    def program(self, source, *options, output="main"):
        """Compiles a C or C++ program against the installed headers, with no warning."""
        language = ["gcc"] if str(source).endswith(".c") else ["g++", "-std=c++17"]
        compiler = [shutil.which(language[0]), *language[1:], "-Wall", "-Werror"]
        self.run(*compiler, "-I", PREFIX / "include", source, *options, "-o", output)

    def call(self, library, function="value", result="c_int"):
        """What a function without arguments returns, in a new process."""
        script = "import ctypes, sys; f = getattr(ctypes.CDLL(sys.argv[1]), sys.argv[2]); f.restype = getattr(ctypes, sys.argv[3]); r = f(); print(r.decode() if isinstance(r, bytes) else r)"
        out = self.run(sys.executable, "-SI", "-c", script, library, function, result).stdout[:-1]
        return int(out) if result == "c_int" else out

    def python(self, script, python=sys.executable, **options):
        """Runs a script that has `cudaop` imported, and `raises` to check an error and its text."""
        file = self.write("script.py", PRELUDE + textwrap.dedent(script))
        return self.run(python, file, **{"PYTHONPATH": ROOT / "src/python", **options})

    def project(self, body, folder="project", languages="CXX"):
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(test LANGUAGES {languages})\nfind_package(CudaOp REQUIRED)\n"
        return self.write(f"{folder}/CMakeLists.txt", head + textwrap.dedent(body)).parent

    def configure(self, *options, source="project", build="build", generator="Ninja", **rest):
        return self.run(
            "cmake", "-S", source, "-B", build, "-G", generator, "-Werror=dev", *options, **rest
        )

    def make(self, *options, build="build", **rest):
        return self.run("cmake", "--build", build, *options, **rest)

    def dynamic(self, library, tag):
        """The values of NEEDED, RUNPATH and the like."""
        listing = self.run("readelf", "-d", library).stdout
        values = re.findall(rf"\({tag}\).*?\[(.*)\]", listing)
        return [part for value in values for part in value.split(":") if part]

    def targets(self, library):
        """The GPU code in a library, spelled as the probe spells it."""
        return self.json("inspect", library)["architectures"]
