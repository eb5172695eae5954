"""Values for the options of generated lines. Files and folders are those of line.PROJECT."""

import re

# Options that have a role or an effect in the tables, and must be cached all the same.
EVERYDAY = {
    "-I",
    "-isystem",
    "-include",
    "-D",
    "-U",
    "-O",
    "-std",
    "-std=",
    "-f",
    "-Xptxas",
    "-Xcompiler",
}
# Effects that do not keep a compile from being cached.
HARMLESS = {"records_paths", "links_too", "apart"}

# The compiler's own output differs from run to run: it holds times, sizes or addresses.
UNREPEATABLE = re.compile(r"-Q$|-f(time|mem|.*-ipa-mem|proc-stat|lto)-report|-print-stats")


def by_name(values):
    return {name: text.split(" ") for names, text in values.items() for name in names.split()}


# The others take the values that `nvcc --help` allows, or else 1.
NVCC_VALUES = by_name(
    {
        "-o": "out/named.o",
        "-MF": "out/named.d",
        "-MT": "named",
        "-include": "first.h near.h",
        "-I -isystem -L": "other missing inc",
        "-odir -keep-dir -ldir": "out",
        "-l": "m dl",
        "-D": "WARN A=1 B=",
        "-U": "WARN NDEBUG",
        "-ccbin": "g++",
        "-arbin": "ar",
        "-O": "0 2 3",
        "-x": "cu",
        "-std": "c++14 c++17",
        "-ftemplate-depth -maxrregcount": "64 128",
        "-Xcompiler": "-fPIC -Wall -O2 -fvisibility=hidden -fopenmp",
        "-Xlinker": "--as-needed -s",
        "-Xptxas": "-v -O1 --warn-on-spills -dlcm=cg",
        "-Xnvlink": "-w",
        "-t -split-compile -split-compile-extended": "1 2",
        "-time -fdevice-time-trace": "out/times",
        "-arch": "sm_80 compute_86 sm_90a native",
        "-code": "sm_80",
        "-gencode": "arch=compute_80,code=sm_86",
        "-e": "_Z5scalePf",
        "-diag-error -diag-suppress -diag-warn": "177 550",
        "-sanitize -fdevice-sanitize": "memcheck",
        "-Xcudafe": "--display_error_number",
        "-Xcicc": "-O3",
        "-Xfatbin": "-compress-all",
        "-optf": "sample.rsp",
    }
)

# A family's values are the rest of its members' names.
HOST_VALUES = by_name(
    {
        "-o": "out/named.o",
        "-MF": "out/named.d",
        "-MT -MQ": "named a$b",
        "-MJ -aux-info --serialize-diagnostics -fprofile-note= -dumpbase": "out/named.txt",
        "-include -imacros": "first.h near.h",
        "-I -isystem -isystem-after -iquote -idirafter -cxx-isystem -L -B": "other missing inc",
        "-iprefix -iwithprefix -iwithprefixbefore -dumpdir": "out/ other/",
        "--sysroot -isysroot": "/",
        "--gcc-toolchain=": "/usr",
        "-target --target=": "x86_64-linux-gnu aarch64-linux-gnu",
        "-l": "m",
        "-D": "WARN A=1 B= F(x)=x",
        "-U": "WARN __linux__",
        "-x": "c c++ none",
        "-std=": "c11 gnu17 c++17",
        "-stdlib=": "libstdc++",
        "-O": "0 1 2 3 s g fast",
        "-g": "1 3 dwarf-4 gdb column-info",
        "-gsplit-dwarf=": "single split",
        "-f": "PIC no-builtin function-sections stack-protector-all wrapv",
        "-W": "all extra error no-unused pedantic missing-declarations error=unused-variable",
        "-m": "cmodel=small no-red-zone",
        "-print-": "search-dirs",
        "-fdump-": "tree-original rtl-expand",
        "-fembed-": "bitcode",
        "-fsanitize= -fno-sanitize= -fsanitize-recover=": "undefined address",
        "-fvisibility=": "hidden",
        "-ffp-contract=": "off fast",
        "-fcf-protection=": "none",
        "-fopenmp=": "libomp",
        "-fdiagnostics-color=": "always never auto",
        "-fdebug-prefix-map= -ffile-prefix-map= -fmacro-prefix-map= -fprofile-prefix-map=": "/=/new/",
        "-fsanitize-ignorelist= -fsanitize-blacklist= -fsanitize-coverage-allowlist=": "empty",
        "-fsanitize-coverage-ignorelist= -fprofile-list= -specs= -specs --config -T": "./empty",
        "-wrapper": "env",
        "-Wp, -Xpreprocessor": "-DWARN -Iother",
        "-Wa, -Xassembler": "--noexecstack -a=out/listing",
        "-Wl, -Xlinker": "--as-needed",
        "-Xclang": "-fno-pch-timestamp -DWARN",
        "-mllvm": "-inline-threshold=1",
        "--param": "max-inline-insns-single=10",
    }
)
