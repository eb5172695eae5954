"""What a command line leaves behind, in a form in which two runs of the compiler are equal."""

import hashlib
import os
import re
import shutil
import struct
from pathlib import Path

from compile.line import PROJECT
from support import resources

GPU_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
EXECUTABLE = 4
# Coverage notes are stamped with the time, and gcc's LTO sections have random names.
UNREPEATABLE = re.compile(rb"__gcov|\.gnu\.lto_")


def digest(data):
    return hashlib.sha1(data).hexdigest()


def normalised(box, text):
    """Without the names of temporary files, and timings."""
    text = re.sub(r"(/[^\s\"'=]*/)?tmpxft_[0-9a-f]+_[0-9a-f]+(-\d+)?", "TEMPORARY", text)
    text = re.sub(rf"{re.escape(box.env['TMPDIR'])}/[\w-]+", "TEMPORARY", text)
    return re.sub(r"Compile time = [\d.]+ ms", "Compile time", text)


def sections(data):
    """The name, flags and contents of each section of a 64-bit ELF file."""
    start, size, count, names = struct.unpack_from("<Q10xHHH", data, 0x28)
    headers = [struct.unpack_from("<I4xQ8xQQ", data, start + i * size) for i in range(count)]
    for name, flags, offset, length in headers:
        text = data[headers[names][2] + name :].partition(b"\0")[0].decode()
        yield re.sub(r"\.[0-9a-f]{10,16}$", "", text), flags, data[offset : offset + length]


def unpacked(box, path):
    """The PTX, and the instructions of each cubin."""
    program = resources.conda("cuobjdump", "cuda-cuobjdump") / "bin/cuobjdump"
    shutil.rmtree(box / "cubins", ignore_errors=True)
    (box / "cubins").mkdir()
    box.run(program, "--extract-elf", "all", path, cwd=box / "cubins", status=None)
    code = [
        (name, digest(contents))
        for cubin in sorted((box / "cubins").iterdir())
        for name, flags, contents in sections(cubin.read_bytes())
        if flags & EXECUTABLE
    ]
    ptx = normalised(box, box.run(program, "--dump-ptx", path).stdout)
    assert code or ".target" in ptx or "nvvm" in ptx
    return ptx, code


def gpu_code(box, line, path, fatbin):
    # Debug information names temporary files, and is compressed.
    is_debug = re.search(r"\W(-G|--device-debug)\b", repr(line))
    return unpacked(box, path) if is_debug else digest(fatbin)


def symbols_and_code(box, line, path, data):
    found = {"symbols": normalised(box, box.run("nm", path).stdout).splitlines()}
    for name, flags, contents in sections(data):
        if name in GPU_SECTIONS:
            found[name] = gpu_code(box, line, path, contents)
        else:
            found[normalised(box, name)] = digest(contents) if flags & EXECUTABLE else None
    return found


def contents(box, line, path):
    by_nvcc = Path(line.words[0]).name == "nvcc"
    data = path.read_bytes()
    if data.startswith(b"\x7fELF\x02") and (by_nvcc or UNREPEATABLE.search(data)):
        return symbols_and_code(box, line, path, data)
    if path.suffix in (".d", ".su"):
        return data
    if path.suffix in (".ptx", ".s"):
        return UNREPEATABLE.search(data) is None and normalised(box, data.decode(errors="replace"))
    if path.suffix == ".fatbin":
        return gpu_code(box, line, path, data)
    if path.suffix == ".gcno":
        # nvcc's also holds checksums of temporary names.
        return bool(data) if by_nvcc else digest(data[:8] + data[12:])
    holds_timings = path.stem == "times"
    if by_nvcc and b"tmpxft_" in data and not data.startswith(b"\x7fELF") and not holds_timings:
        return normalised(box, data.decode(errors="replace"))
    if data.startswith(b"\x7fELF") or path.suffix in (".o", ".dia", ".ltoir", ".optixir"):
        return digest(data)
    # The rest, such as logs, traces and precompiled headers, differs from run to run.
    return bool(data)


def new_project(box, line):
    """A new copy of the line's project, which is always in the same place."""
    work = box / "work"
    shutil.rmtree(work, ignore_errors=True)
    for name, text in {**PROJECT, **line.files}.items():
        # With -lineinfo, the GPU code holds the times of its sources.
        os.utime(box.write(work / name, text), (1e9, 1e9))
    return work


def outcome(box, line, *launcher):
    """Returns what must be equal, and the lines that CudaOp added when it was verbose."""
    work = new_project(box, line)
    result = box.run(*launcher, *line.words, status=None, cwd=work / line.cwd, **line.env)
    own = r"^cudaop: .*\n" if "--verbose" in launcher else r"(?!)"
    found = {
        "status": result.returncode,
        "stdout": normalised(box, result.stdout),
        "stderr": normalised(box, re.sub(own, "", result.stderr, flags=re.M)),
        "temporary files": sorted(normalised(box, str(path)) for path in (box / "tmp").iterdir()),
    }
    shutil.rmtree(box / "tmp")
    (box / "tmp").mkdir()
    for path in work.rglob("*"):
        name = normalised(box, str(path.relative_to(work)))
        found[f"mode of {name}"] = oct(path.lstat().st_mode)
        if path.is_file():
            found[f"contents of {name}"] = contents(box, line, path)
    return found, "".join(re.findall(own, result.stderr, flags=re.M))
