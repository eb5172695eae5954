"""Command lines for what builders and chance would not reach."""

import shlex

from compile import compilers
from compile.line import SPLIT, UNSPLIT, Expect, Line

HIT, NOT_CACHED, FAILURE = Expect.HIT, Expect.NOT_CACHED, Expect.FAILURE
TWO_TARGETS = "-gencode=arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]"

RESPONSE_FILES = {
    "host.rsp": "-DWARN '-DTEXT=\"a b\"'\n-Wall @inner.rsp",
    "inner.rsp": "-MD -MF out/from\\ file.d -o out/op.o",
    "nvcc.rsp": '-DWARN -I"with space"\n-MD -MF out/op.d -o out/op.o',
}

# SOURCE is op.c or op.cpp.
HOST = {
    "object": (HIT, "-c SOURCE"),
    "warning": (HIT, "-Wall -DWARN -O2 -g -c SOURCE -o out/op.o"),
    "forced-colour": (HIT, "-Wall -DWARN -fdiagnostics-color=always -c SOURCE"),
    "assembly": (HIT, "-S SOURCE"),
    "fast-math": (HIT, "-Ofast -c SOURCE"),
    "depfile": (HIT, "-MD -c SOURCE"),
    "depfile-beside-output": (HIT, "-MMD -MP -c SOURCE -o out/name.with.dots.o"),
    "depfile-targets": (HIT, "-MD -MT 'a b' -MQ 'c$d' -MFout/deps.d -c SOURCE -oout/op.o"),
    "depfile-by-wp": (Expect.ANYTHING, "-Wp,-MMD,out/deps.d -c SOURCE"),
    "odd-names": (HIT, "-MD -c 'with space/ö.c' -o 'with space/ö#$.o'"),
    "response-file": (HIT, "@host.rsp -c SOURCE"),
    "language": (HIT, "-x c++ -c op.c -include first.h -MD"),
    "coverage": (HIT, "--coverage -c SOURCE -o out/op.o"),
    "split-dwarf": (HIT, "-g -gsplit-dwarf -c SOURCE -o out/op.o"),
    "stack-usage": (HIT, "-fstack-usage -c SOURCE -o out/other.o"),
    "lto": (HIT, "-flto -O2 -c SOURCE"),
    "link": (NOT_CACHED, "main.c -o main"),
    "preprocess": (NOT_CACHED, "-E SOURCE"),
    "only-depfile": (NOT_CACHED, "-M SOURCE"),
    "two-sources": (NOT_CACHED, "-c SOURCE main.c"),
    "stdin": (NOT_CACHED, "-x c -c - -o empty.o"),
    "to-stdout": (NOT_CACHED, "-S SOURCE -o -"),
    "save-temps": (NOT_CACHED, "-save-temps -c SOURCE"),
    "precompile": (NOT_CACHED, "-x c-header near.h -o out/near.h.gch"),
    "version": (NOT_CACHED, "--version"),
    "error": (FAILURE, "-DBREAK -MD -c SOURCE"),
    "warning-as-error": (FAILURE, "-Wall -Werror -DWARN -MMD -c SOURCE"),
    "missing-source": (FAILURE, "-c missing.c"),
    "missing-header": (FAILURE, "-include missing.h -MD -c SOURCE"),
    "missing-response-file": (FAILURE, "@missing.rsp -c SOURCE"),
    "missing-depfile-folder": (FAILURE, "-MD -MF missing/op.d -c SOURCE"),
    "missing-value": (FAILURE, "-c SOURCE -o"),
    "unknown-option": (FAILURE, "--no-such-option -c SOURCE"),
}

# Each of these runs split and unsplit.
PASSES = {
    "warning": (HIT, "-DWARN -MD -c op.cu -o out/op.o"),
    "ptxas-verbose": (HIT, "-Xptxas -v,-O3 -Xcompiler -Wall,-fPIC -DWARN -c op.cu"),
    "separable": (HIT, "-dc -MD -MP -MF out/deps.d -MT target op.cu"),
    "debug": (HIT, "-g -G -c op.cu"),
    "error-in-one-target": (FAILURE, "-DBREAK_90 -DWARN -MD -c op.cu"),
    "error-in-ptxas": (FAILURE, "-DBREAK_PTXAS -c op.cu"),
}

CUDA = {
    "ptx": (HIT, "-ptx -lineinfo -MD op.cu"),
    "cubin": (HIT, "-cubin --resource-usage -arch=sm_80 op.cu"),
    "output-folder": (NOT_CACHED, "-ptx op.cu -odir out"),
    "own-headers-only": (HIT, f"{TWO_TARGETS} -dc -MMD -MP -MT target op.cu"),
    "fatbin": (HIT, f"-fatbin {TWO_TARGETS} op.cu -o out/op.fatbin"),
    "threads": (HIT, f"--threads 2 {TWO_TARGETS} -DWARN -c op.cu"),
    "options-file": (HIT, "--options-file nvcc.rsp -c op.cu"),
    "comma-lists": (HIT, r"-DA=1,WARN -DLIST=a\\,b -I=other,inc -c op.cu"),
    "odd-names": (HIT, "-MD -c 'with space/ö.cu' -o 'with space/ö.o'"),
    "host-source": (HIT, "-MD -Xcompiler=-Wall -DWARN -c op.cpp"),
    "language": (HIT, "-x cu -c op.cpp"),
    "coverage": (Expect.ANYTHING, "-Xcompiler --coverage -c op.cu -o out/op.o"),
    "split-dwarf": (Expect.ANYTHING, "-g -Xcompiler -gsplit-dwarf -c op.cu -o out/op.o"),
    "keep": (NOT_CACHED, "--keep --keep-dir out -c op.cu"),
    "preprocess": (NOT_CACHED, "-E op.cu -o out/op.ii"),
    "only-depfile": (NOT_CACHED, "-M op.cu"),
    "two-sources": (NOT_CACHED, "-ptx op.cu separable.cu"),
    "link": (NOT_CACHED, "-cudart none -cudadevrt none -nodlink main.c -o main"),
    "dollar": (NOT_CACHED, "'-DNAME=$TERM' -ptx op.cu"),
    "backquotes": (NOT_CACHED, "'-DNAME=`pwd`' -ptx op.cu"),
    "error": (FAILURE, "-DBREAK -MD -c op.cu"),
    "error-with-threads": (FAILURE, f"-t2 {TWO_TARGETS} -DBREAK_90 -c op.cu"),
    "warning-as-error": (FAILURE, "-Werror all-warnings -DWARN -c op.cu"),
    "needs-separable": (FAILURE, "-c separable.cu"),
    "missing-source": (FAILURE, "-c missing.cu"),
    "unknown-option": (FAILURE, "--no-such-option -c op.cu"),
    "unknown-target": (FAILURE, "-arch=sm_1 -c op.cu"),
}

NVCC = {
    **CUDA,
    **{
        f"{name}-{how}": (expect, f"{TWO_TARGETS} {text}")
        for name, (expect, text) in PASSES.items()
        for how in ("split", "unsplit")
    },
}


def line(box, compiler, name):
    expect, text = (NVCC if compiler in compilers.NVCC else HOST)[name]
    text = text.replace("SOURCE", "op.cpp" if compiler.endswith("++") else "op.c")
    return Line(
        [*compilers.command(box, compiler), "-Iinc", "-isystem", "sys", *shlex.split(text)],
        expect,
        env=UNSPLIT if name.endswith("-unsplit") else SPLIT,
        files=RESPONSE_FILES,
        must_split=name.endswith("-split"),
    )
