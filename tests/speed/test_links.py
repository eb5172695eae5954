"""Every link is a job of the budget, whoever wrote its command."""

import pytest
from support import resources

NAMES = ("a", "b", "c")
# Stands where the compiler looks for its linker, and notes how many are running.
LINKER = """
#!/bin/sh
case "$*" in *libslow*) ;; *) exec /usr/bin/ld "$@" ;; esac
folder=$(dirname "$0")
touch "$folder/running/$$"
sleep 1
ls "$folder/running" | wc -l >> "$folder/counts"
/usr/bin/ld "$@"
status=$?
rm "$folder/running/$$"
exit $status
"""


def links_at_once(box, *build):
    """The most that ran together with MAX_JOBS=1, and with 3."""
    counts = box / "linker/counts"
    most = []
    for jobs in ("1", "3"):
        for library in box.folder.rglob("libslow*.so"):
            library.unlink()
        counts.write_text("")
        box.run(*build, MAX_JOBS=jobs)
        seen = [int(count) for count in counts.read_text().split()]
        assert len(seen) == len(NAMES)
        most.append(max(seen))
    return most


@pytest.fixture
def slow(box):
    """The option with which a link takes a second."""
    box.write("linker/ld", LINKER)
    (box / "linker/running").mkdir()
    box.write("project/op.cpp", "int value() { return 1; }")
    # A budget of its own, apart from that of the other tests.
    box.link("root", "/")
    box.env["CUDAOP_SYSTEM_ROOT"] = box / "root"
    return f"-B{box / 'linker'}"


def test_under_cudaop_run(box, slow):
    rules = "".join(f"libslow{n}.so: op.o\n\t$(CXX) {slow} -shared op.o -o $@\n" for n in NAMES)
    targets = " ".join(f"libslow{name}.so" for name in NAMES)
    box.write("project/Makefile", f"all: {targets}\n{rules}")
    alone, together = links_at_once(box, "cudaop", "run", "--", "make", "-j3", "-C", "project")
    assert alone == 1 < together


def test_a_compile_of_several_sources_is_a_job_too(box, slow):
    box.write("project/more.cpp")
    rule = "libslow{0}.so:\n\tmkdir -p {0} && cd {0} && $(CXX) {1} -c ../op.cpp ../more.cpp\n"
    box.write("linker/as", LINKER.replace("/ld", "/as").replace("*libslow*", "*op.o*"))
    rules = "".join(rule.format(name, slow) for name in NAMES)
    box.write("project/Makefile", f"all: libslowa.so libslowb.so libslowc.so\n{rules}")
    alone, together = links_at_once(box, "cudaop", "run", "--", "make", "-j3", "-C", "project")
    assert alone == 1 < together


def test_under_cmake(box, slow):
    ops = "".join(f"add_cuda_op(slow{name} SOURCES op.cpp)\n" for name in NAMES)
    box.project(f"add_link_options({slow})\n{ops}")
    box.configure()
    alone, together = links_at_once(box, "ninja", "-j3", "-C", "build")
    assert alone == 1 < together


@pytest.mark.standard
def test_under_meson(box, slow):
    box.on_path(resources.build_tools())
    box.write(
        "project/meson.build",
        f"""
        project('test', 'cpp', 'cuda')
        cudart = dependency('cudaop-cudart')
        shared_library('slowa', 'op.cpp', link_args: '{slow}', dependencies: cudart)
        shared_library('slowb', 'op.cpp', link_args: '{slow}')
        shared_library('slowc', 'op.cpp', 'gpu.cu', link_args: '-Xcompiler={slow}', dependencies: cudart)
        """,
    )
    box.write("project/gpu.cu")
    box.write("cuda.ini", box.cudaop("probe", "--format=meson").stdout)
    box.run("meson", "setup", "build", "project", "--native-file=cuda.ini")
    alone, together = links_at_once(box, "ninja", "-j3", "-C", "build")
    assert alone == 1 < together
