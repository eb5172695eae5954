"""Holds the files that the tools really ask for, as strace shows them, against a cache entry."""

import dataclasses
import os
import re
from pathlib import Path

from support import resources

# What no record lists, and why it need not.
EXCUSED = {
    "the kernel's own, which describe the process": r"/(proc|sys|dev)/.*",
    "libraries of the tools, which change only with a new release of them": (
        r"/etc/ld\.so\..*|.*\.so(\.\d+)*|.*/glibc-hwcaps/.*|.*/(tls|haswell|avx512_1|x86_64)"
    ),
    "texts and dates of messages, whose locale is stored with them": (
        r"/usr/(share|lib)/locale.*|.*/gconv/.*|/etc/localtime|.*terminfo.*"
    ),
    "helpers and their settings, which the key holds as the compiler names them": (
        r".*/([\w.]+-)*((conda\.)?specs|cc1|cc1plus|as|ld|objcopy|collect2|lto-wrapper)|.*/(clang|x86_64|aarch64)[^/]*\.cfg"
    ),
    "folders in which gcc would look for those helpers": r".*/\.",
    "parts of the toolkit, which the key holds": r".*/(nvcc\.profile|libdevice\.10\.bc)",
    "the lists that come with clang's sanitizers": r".*/clang/[\d.]+/share/\w+_ignorelist\.txt",
    "a part of every gcc installation, of which clang asks only whether it exists": (
        r".*/crtfastmath\.o"
    ),
    "a precompiled header for nvcc's own temporary file": r".*\.cudafe1\.cpp\.gch",
    "a compiler's bare name, which is tried as a path before PATH": r".*/work/(clang|g)(\+\+|cc)?",
    "the toolkit's headers for the code that nvcc generates, which come with nvcc": (
        r".*/(include|out)/(crt/(host_runtime|func_macro|storage_class)|fatbinary_section|math_constants)\.h"
    ),
    "how clang finds gcc and the system, which shows in the folders that the key holds": (
        r".*/crtbegin\.o|/etc/([\w-]*(release|version)|env\.d/gcc.*)|/opt/(rocm|rh).*|.*/\.hipVersion"
        r"|/(usr|lib)/(.*/)?(lib(x?32|64)?|gcc(-cross)?|\w+(-\w+)*-(linux|gnu)[\w-]*|c\+\+/\d+)"
        r"|/(include|lib(x?32|64)?)(/[\w-]+-linux-gnu|/gcc(-cross)?)?|.*/clang/[\d.]+/lib/linux/\w+"
    ),
}
# clang looks for a toolkit, by PATH among other ways, though it uses none for C and C++.
CLANGS_TOOLKIT = r".*/(bin/ptxas|include/cuda\.h|version\.txt)"
CALL = re.compile(r'^\d+ +(\w+)\((?:(?:AT_FDCWD|\d+)<([^>]*)>, )?"((?:[^"\\]|\\.)+)"(.*)$', re.M)
ASKING = re.compile(r"open(at)?|.*stat.*|.*access.*")


def tracer(box):
    resources.programs("strace")
    # With -z and -Z, the calls of parallel processes come out as whole lines.
    calls = ["-e", "trace=%file", "-e", "status=successful,failed", "-e", "signal=none"]
    return ["strace", "-f", "-qq", "-y", "--seccomp-bpf", *calls, "-o", box / "trace"]


def unescaped(text):
    return os.fsdecode(text.encode().decode("unicode_escape").encode("latin-1"))


def asked_for(box, folder):
    """The files that were read or looked for, less the programs and what the tools wrote."""
    asked, own = set(), set()
    for call, base, name, rest in CALL.findall((box / "trace").read_text()):
        path = os.path.join(unescaped(base) or folder, unescaped(name))
        if not ASKING.fullmatch(call) or re.search("O_WRONLY|O_RDWR|X_OK", rest):
            renamed = re.findall(r'"(.+)"', rest) if call.startswith("rename") else []
            own.update(os.path.realpath(folder / unescaped(target)) for target in renamed)
            if call != "readlink":
                own.add(os.path.realpath(path))
        elif call.startswith("open") or "ENOENT" in rest:
            asked.add(path)
    programs = {os.path.basename(path) for path in own if os.access(path, os.X_OK)}
    return {
        path
        for path in asked
        if os.path.realpath(path) not in own and os.path.basename(path) not in programs
    }


@dataclasses.dataclass
class Record:
    """An entry's inputs by their kind, with every path as a real one."""

    files: set
    tested: set
    folders: set
    names: set

    @classmethod
    def stored(cls, box, line):
        [file] = (box / "cache/v1/objects").glob("*/*/record")
        rows = [row.split("\t") for row in file.read_text().splitlines()]

        def paths(kind):
            places = (row[3].removeprefix(":") for row in rows if row[0] == kind)
            return {os.path.realpath(box / "work" / line.cwd / place) for place in places}

        names = {row[1] for row in rows if row[0] == "name"}
        return cls(paths("file"), paths("exists"), paths("folder"), names)

    def covers(self, path):
        real = os.path.realpath(path)
        if os.path.isfile(real):
            return real in self.files
        if real in self.tested or real in self.folders:
            return True
        # Nothing was found, and the record must know where to look again.
        parts = Path(path).parts
        return any(
            os.path.realpath(os.path.join(*parts[:cut])) in self.folders
            and "/".join(parts[cut:]) in self.names
            for cut in range(1, len(parts))
        )


def uncovered(box, line, record):
    folder = box / "work" / line.cwd
    # The key holds the texts of these.
    options = {str(folder / name) for name in line.files if name.endswith(".rsp")}
    excused = list(EXCUSED.values())
    if any("clang" in word for word in line.words):
        excused.append(CLANGS_TOOLKIT)
    return sorted(
        path
        for path in asked_for(box, folder) - options
        if not record.covers(path)
        and not os.path.isdir(path)
        and not path.startswith(box.env["TMPDIR"])
        and not re.fullmatch("|".join(excused), "/" + path.lstrip("/"))
    )
