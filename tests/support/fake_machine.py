"""Machines made of folder trees, scripted compilers and a small driver library."""

import subprocess
import sys
from pathlib import Path

from support.box import Box, made_once

OLD = "50 52 53 60 61 62 70 72 75 80 86 87 89 90"
NEW = "75 80 86 87 88 89 90 90a 100 100a 100f 103 103a 103f 110 110a 120 120a 120f 121"
# The architectures, and the newest gcc.
RELEASES = {
    "11.5": ("35 37 50 52 53 60 61 62 70 72 75 80 86 87", 11),
    "11.8": (f"35 37 {OLD}", 11),
    "12.0": (f"{OLD} 90a", 12),
    "12.3": (f"{OLD} 90a", 12),
    "12.4": (f"{OLD} 90a", 13),
    "12.8": (f"{OLD} 90a 100 100a 101 101a 120 120a", 14),
    "12.9": (f"{OLD} 90a 100 100a 100f 101 103 120 120a 120f 121", 14),
    "13.0": (NEW, 15),
    "13.2": (NEW, 15),
    "14.1": ("90 100 120 130 130a 140 140f", 17),
}

NVCC = r"""
#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
case "$*" in
  --version) echo "Cuda compilation tools, release VERSION, VVERSION.1" ;;
  --help) echo "--std {c++14|c++17|c++20}"; echo "Allowed values for this option: ARCHS." ;;
  --dryrun*) echo "#\$ _HERE_=$here" >&2 ;;
  *-cubin*)
    echo "$2" >>"$TRIALS"
    if [ -f "$2.complaint" ]; then cat "$2.complaint" >&2; exit 1; fi ;;
  *) exit 1 ;;
esac
"""


def compile_library(path, source, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [
        "gcc",
        "-shared",
        "-fPIC",
        "-x",
        "c",
        "-",
        "-x",
        "none",
        "-o",
        path,
        f"-Wl,-soname,{path.name}",
        *options,
    ]
    subprocess.run(command, input=source, text=True, check=True)
    return path


class FakeMachine(Box):
    def __init__(self, folder, shared):
        super().__init__(folder, shared)
        self.hide_toolkits(with_compiler=False)
        self.own_cache()
        del self.env["CUDAARCHS"], self.env["CUDA_VISIBLE_DEVICES"]
        self.env["TRIALS"] = str(self.write("trials"))
        self.compiler("bin/g++", 11)

    def compiler(self, name, version, cpu="x86_64", macro="", complaint=None):
        macros = f"__cplusplus 1,__GNUC__ {version},__GNUC_MINOR__ 1,__{cpu}__ 1,{macro}".split(",")
        if complaint:
            self.write(f"{name}.complaint", complaint)
        return self.write(
            name, "#!/bin/sh\n" + "".join(f"echo '#define {line}'\n" for line in macros)
        )

    def nvcc(self, prefix, version):
        names = ",".join(f"'sm_{name}'" for name in RELEASES[version][0].split())
        self.write(f"{prefix}/bin/nvcc.profile")
        return self.write(
            f"{prefix}/bin/nvcc", NVCC.replace("VERSION", version).replace("ARCHS", names)
        )

    def runtime(self, prefix, version, lib="lib", static=True):
        major, minor = map(int, version.split("."))
        self.write(
            f"{prefix}/include/cuda_runtime_api.h",
            f"#define CUDART_VERSION {1000 * major + 10 * minor}\n",
        )
        if static:
            self.write(f"{prefix}/{lib}/libcudart_static.a")
        return self.write(f"{prefix}/{lib}/libcudart.so.{'11.0' if major == 11 else major}")

    def compiler_headers(self, prefix, version):
        self.write(
            f"{prefix}/include/crt/host_config.h",
            f"#if __GNUC__ > {RELEASES[version][1]}\n#if (__clang_major__ >= 18)\n",
        )
        self.write(f"{prefix}/include/nv/target")

    def toolkit(self, prefix, version, parts="", lib="lib64"):
        """`parts` is the folder below the prefix that has the headers and libraries."""
        self.nvcc(prefix, version)
        self.runtime(f"{prefix}/{parts}", version, lib)
        self.compiler_headers(f"{prefix}/{parts}", version)
        return self / prefix

    def installed(self, version):
        return self.toolkit(f"root/usr/local/cuda-{version}", version)

    def conda(self, prefix, version):
        self.write(f"{prefix}/conda-meta/history")
        return self.toolkit(prefix, version, "targets/x86_64-linux", "lib")

    def interpreter(self):
        """An interpreter that sees only the folder "site"."""
        (self / "site").mkdir(exist_ok=True)
        return self.write(
            "bin/python3",
            f'#!/bin/sh\nPYTHONPATH="{self / "site"}" exec "{sys.executable}" -S "$@"\n',
        )

    def wheels(self, nvcc, runtime=None, nvvm=None):
        self.interpreter()
        self.nvcc("site/nvidia/cu13", nvcc)
        self.compiler_headers("site/nvidia/cu13", nvcc)
        self.runtime("site/nvidia/cu13", runtime or nvcc)
        for package, version in [("cuda_nvcc", nvcc), ("nvvm", nvvm or nvcc)]:
            self.write(f"site/nvidia_{package}-{version}.1.dist-info/METADATA")
        return self / "site/nvidia/cu13"

    def torch(self, cuda, version="2.11.0", cxx11=True):
        """Installs torch with its runtime wheel, and returns that libcudart."""
        self.interpreter()
        self.write(
            "site/torch/version.py", f"__version__ = '{version}'\ncuda: Optional[str] = {cuda!r}\n"
        )
        self.write("site/torch/include/torch/library.h")
        compile_library(
            self / "site/torch/lib/libc10.so", f"int _ZN3c104nameE{'B5cxx11' if cxx11 else ''};"
        )
        if cuda is None:
            return None
        folder = "cu13" if cuda.startswith("13") else "cuda_runtime"
        cudart = compile_library(self.runtime(f"site/nvidia/{folder}", cuda, static=False), "")
        compile_library(
            self / "site/torch/lib/libtorch_cuda.so",
            "",
            "-Wl,--no-as-needed",
            cudart,
            f"-Wl,-rpath,$ORIGIN/../../nvidia/{folder}/lib",
        )
        return cudart

    def fake_library(self, source, name, folder, *options):
        text = (Path(__file__).parent / source).read_text()
        built = made_once(
            self.shared / (source + "".join(options)),
            lambda to: compile_library(to / name, text, *options),
        )
        return self.link(f"root/{folder}/{name}", built / name)

    def gpus(self, *capabilities, driver="13.2", folder="usr/lib", options=()):
        major, minor = map(int, driver.split("."))
        self.env.update(
            FAKE_GPUS=",".join(map(str, capabilities)), FAKE_DRIVER=1000 * major + 10 * minor
        )
        return self.fake_library("fake_driver.c", "libcuda.so.1", folder, *options)

    def refusal(self, *arguments, status=3, **env):
        return self.cudaop("probe", *arguments, status=status, **env).text


def warned(answer, *parts):
    return any(all(str(part) in warning for part in parts) for warning in answer["warnings"])


def reason_against(answer, path):
    return next(item["reason"] for item in answer["rejected"] if item["path"] == str(path))
