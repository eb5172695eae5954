"""After any change, the cache gives what the compiler gives. CUDAOP_TEST_STEPS makes it longer."""

import ctypes
import os
import random
import shutil
import time

import pytest
from support.box import TOOL, Box

HEADERS = ["a.h", "b.h", "sub/c.h", "d.h"]
FOLDERS = ["src", "first", "second", "system", "src/sub", "v0", "v1", "listed"]
INCLUDES = [
    '#include "N"',
    "#include <N>",
    '#undef H\n#define H "N"\n#include H',
    "#if __has_include(<opt/N>)\n+ 1000\n#endif",
]
C_SOURCE = r"""
__asm__(".section .rodata\n.hidden blob, tool\nblob: .incbin \"blob\"\ntool: .byte TOOL\n.text");
extern const char blob[] __attribute__((visibility("hidden")));
extern const char tool[] __attribute__((visibility("hidden")));
int archived(void);
int value(void) { return blob[0] * 7 + tool[0] * 31 + archived() * 101 + NESTED * 13 + FORCED
SUM
; }
"""
CUDA_SOURCE = """
__global__ void fill(int* out) { *out = NESTED * 13 + FORCED
#ifdef __CUDA_ARCH__
SUM
#endif
; }
extern "C" int value(int* out) { fill<<<1, 1>>>(out); return HOST; }
"""


@pytest.fixture
def box(tmp_path, shared):
    """With the machine's toolkit, and no launcher."""
    box = Box(tmp_path, shared)
    box.own_cache()
    return box


class Project:
    """Every file, option and variable of one small build, with the ways to change them."""

    def __init__(self, box, seed, source):
        self.box, self.dice, self.source = box, random.Random(seed), source
        self.options, self.env = [], {}
        box.on_path(box / "tools")
        for index, name in enumerate(HEADERS):
            box.write(f"system/{name}", self.header(index))
        for number in range(3):
            box.write(f"{number}.c", f"int archived(void) {{ return {number}; }}")
            box.run("gcc", "-c", "-fPIC", f"{number}.c")
            box.run("ar", "rc", f"{number}.a", f"{number}.o")
            box.write(f"v{number}/other.h")
        box.write("far/libv.a").write_bytes((box / "0.a").read_bytes())
        box.write("outer.rsp", "@inner.rsp")
        box.write("forced.h", "#define FORCED 0")
        box.write("inner.rsp", "-DNESTED=0")
        box.write("blob", "0")
        self.relink("current", "v0")
        for change in (self.edit_source, self.change_options, self.assembler):
            change()

    def number(self):
        return self.dice.randrange(3)

    def header(self, index):
        later = [name for name in HEADERS[index + 1 :] if self.dice.random() < 0.6]
        lines = [self.dice.choice(INCLUDES).replace("N", name) for name in later]
        return "\n".join([f"+ {self.dice.randrange(10)} * OPTION", *lines, ""])

    def place(self):
        index = self.dice.randrange(len(HEADERS))
        folder = self.box / self.dice.choice(FOLDERS) / self.dice.choice(["", "", "", "opt"])
        return index, folder / HEADERS[index]

    def relink(self, name, target):
        (self.box / name).unlink(missing_ok=True)
        self.box.link(name, target)

    def edit_source(self):
        text = CUDA_SOURCE if self.source.endswith(".cu") else C_SOURCE
        text = text.replace("SUM", f'{self.header(-1)}#include "a.h"')
        self.box.write(self.source, text.replace("HOST", str(self.number())))

    def edit_header(self):
        index, path = self.place()
        times = path.stat() if path.exists() else None
        if path.is_symlink():
            path.unlink()
        self.box.write(path, self.header(index))
        if times and self.dice.random() < 0.5:
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    def remove_header(self):
        present = [self.box / folder / name for folder in FOLDERS for name in HEADERS]
        present += self.box.folder.glob("*/opt/*.h")
        present = [path for path in present if path.exists() and "system" not in path.parts[-3:]]
        if present:
            self.dice.choice(sorted(present)).unlink()

    def link_header(self):
        index, path = self.place()
        target = self.box / f"linked/{self.number()}-{index}.h"
        if not target.exists() or self.dice.random() < 0.3:
            self.box.write(target, self.header(index))
        self.relink(path, target)

    def link_folder(self):
        self.relink("current", f"v{self.dice.randrange(2)}")

    def swap_folders(self):
        for name in ("first", "second"):
            (self.box / name).mkdir(exist_ok=True)
        for old, new in [("first", "third"), ("second", "first"), ("third", "second")]:
            (self.box / old).rename(self.box / new)

    def change_options(self):
        folders = self.dice.sample(["-Ifirst", "-Isecond", "-Icurrent"], self.dice.randrange(4))
        self.options = [f"-DOPTION={self.dice.randrange(1, 3)}", *folders]

    def change_variables(self):
        names = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"]
        self.env = {name: "listed" for name in self.dice.sample(names, self.number())}

    def edit_named_file(self):
        name, start = self.dice.choice(
            [("inner.rsp", "-DNESTED="), ("forced.h", "#define FORCED "), ("blob", "")]
        )
        self.box.write(name, f"{start}{self.number()}")

    def change_archive(self):
        archive = self.box.write(self.dice.choice(["near/libv.a", "far/libv.a"]))
        shutil.copy2(self.box / f"{self.number()}.a", archive)
        if archive.parent.name == "near" and self.dice.random() < 0.4:
            archive.unlink()

    def assembler(self):
        """Also the place from which a change is made while a compiler runs."""
        self.box.write(
            "tools/as",
            f"""
            #!/bin/sh
            /usr/bin/as --defsym TOOL={self.number()} "$@" || exit
            if [ "$1" != --help ] && [ -p pause ]; then read -r _ < pause; fi
            """,
        )

    def linker(self):
        folder = self.box.write(f"of-linker{self.number()}/libv.a").parent
        shutil.copy(self.box / f"{folder.name[-1]}.a", folder / "libv.a")
        self.box.write("tools/ld", f'#!/bin/sh\nexec /usr/bin/ld -L{folder} "$@"')
        if self.dice.random() < 0.7:
            (self.box / "tools/ld").unlink()

    def change_a_file(self):
        changes = [self.edit_source, self.link_header, self.link_folder, self.swap_folders]
        changes += [self.edit_header] * 4 + [self.remove_header, self.edit_named_file] * 2
        self.dice.choice([*changes, self.change_archive])()

    def change_anything(self):
        others = [self.change_options, self.change_variables, self.assembler, self.linker, list]
        self.dice.choice([self.change_a_file] * 7 + others)()

    def change_during(self, *command):
        """Changes a file after the compiler has read it, and before it ends."""
        pause = self.box / "pause"
        os.mkfifo(pause)
        with self.box.start(*command, **self.env) as process:
            while process.poll() is None:
                try:
                    end = os.open(pause, os.O_WRONLY | os.O_NONBLOCK)
                except OSError:
                    time.sleep(0.002)
                    continue
                pause.unlink()
                self.change_a_file()
                os.write(end, b"\n")
                os.close(end)
                break
            process.communicate()
        pause.unlink(missing_ok=True)


def steps(usual):
    return range(int(os.environ.get("CUDAOP_TEST_STEPS", usual)))


def test_c_through_the_launcher_and_as_an_op(box):
    project = Project(box, int(os.environ.get("CUDAOP_TEST_SEED", 1)), "src/op.c")
    for step in steps(70):
        project.change_anything()
        shared = [*project.options, "-isystem", "current", "-isystem", "system"]
        gcc = ["gcc", "-fPIC", *shared, "@outer.rsp", "-include", "forced.h", "-c", "src/op.c"]
        op = [TOOL, "build", "op", "src/op.c", *project.options]
        op += ["--system-include=current", "--system-include=system", "--cxx-option=@outer.rsp"]
        op += ["--cxx-option=-include", "--cxx-option=forced.h"]
        op += ["--link-option=-Lnear", "--link-option=-Lfar", "--link=v"]
        if project.dice.random() < 0.2:
            project.change_during(*project.dice.choice([[TOOL, "compile", *gcc], op]))

        box.run(*gcc, "-o", "clean.o", **project.env)
        box.cudaop("compile", *gcc, **project.env)
        assert (box / "op.o").read_bytes() == (box / "clean.o").read_bytes(), step
        box.run("gcc", "-shared", "clean.o", "-Lnear", "-Lfar", "-lv", "-o", f"clean{step}.so")
        library = box.run(*op, **project.env).stdout.strip()
        assert ctypes.CDLL(library).value() == ctypes.CDLL(box / f"clean{step}.so").value(), step
    counts = box.json("cache", "stats")
    assert counts["hits"] > counts["misses"] / 3 > counts["uncached"]


@pytest.mark.full
def test_cuda_and_its_passes(box):
    project = Project(box, int(os.environ.get("CUDAOP_TEST_SEED", 1)), "src/op.cu")
    for step in steps(40):
        project.change_anything()
        op = [TOOL, "build", "op", "src/op.cu", *project.options, "-o", "op.so"]
        op += ["--system-include=current", "--system-include=system"]
        op += [f"--cuda-option={word}" for word in ("-Xcompiler=@outer.rsp", "-include=forced.h")]
        op += project.dice.choice([[], [], ["--arch=8.0 9.0"], ["--cuda-option=-maxrregcount=16"]])
        if project.dice.random() < 0.2:
            project.change_during(*op)
        box.run(*op, **project.env)
        cached = (box / "op.so").read_bytes()
        box.run(*op, **project.env, CUDAOP_NO_CACHE=1, CUDAOP_NO_SPLIT=1)
        assert cached == (box / "op.so").read_bytes(), step
    assert box.json("cache", "stats")["pass_hits"] > 0
