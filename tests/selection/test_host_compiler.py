from support.fake_machine import reason_against, warned

GLIBC_CLASH = 'mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi"'


def test_h1_default_too_new(machine):
    machine.installed("12.4")
    default = machine.compiler("bin/g++", 14)
    text = machine.refusal()
    assert "it is g++ 14.1.0, but nvcc 12.4 accepts g++ 13 at most" in text
    assert "fix: cudaop fetch g++" in text
    machine.compiler("bin/g++-12", 12)
    newest = machine.compiler("bin/g++-13", 13)
    answer = machine.probe()
    assert answer["host_compiler"] == {"path": str(newest), "version": "13.1.0"}
    assert warned(answer, default, "13 at most")


def test_h2_failed_trial_is_reported_and_remembered(machine):
    machine.installed("12.4")
    default = machine.compiler(
        "bin/g++", 11, complaint="std_function.h(435): error: parameter packs not expanded"
    )
    older = machine.compiler("bin/g++-10", 10)
    for _ in range(2):
        answer = machine.probe()
        assert answer["host_compiler"]["path"] == str(older)
        assert "parameter packs not expanded" in reason_against(answer, default)
    assert (machine / "trials").read_text().split() == [str(default), str(older)]


def test_h2_next_toolkit_when_no_compiler_fits(machine):
    machine.compiler("bin/g++", 15)
    machine.installed("13.0")
    answer = machine.probe(CUDA_HOME=machine.toolkit("old", "12.4"))
    assert answer["cuda"]["version"] == "13.0"
    assert warned(answer, "CUDA_HOME", "no host compiler fits")


def test_h3_glibc_clash(machine):
    machine.installed("12.8")
    machine.compiler("bin/g++", 14, complaint=GLIBC_CLASH)
    machine.compiler("bin/g++-13", 13, complaint=GLIBC_CLASH)
    text = machine.refusal()
    assert "glibc 2." in text
    assert "clashes with the math header of CUDA 12.8; another gcc will not help" in text
    assert len((machine / "trials").read_text().split()) == 1


def test_h4_vendor_compilers(machine):
    machine.installed("13.0")
    machine.torch("13.0")
    vendor = machine.compiler("vendor/CC", 12, macro="__cray__ 1")
    answer = machine.probe("--framework=torch", CC=vendor, CXX=vendor)
    assert answer["host_compiler"]["path"] == str(machine / "bin/g++")
    assert warned(answer, vendor, "CXX", "vendor")


def test_hints_and_orders(machine):
    machine.installed("13.0")
    other = machine.compiler("bin/g++-13", 13)
    assert machine.probe(CXX="ccache g++-13 -m64")["host_compiler"]["path"] == str(other)
    assert warned(machine.probe(CXX="g++-99"), "g++-99", "does not exist")
    assert "CUDAHOSTCXX=g++-99 does not exist" in machine.refusal(CUDAHOSTCXX="g++-99")
    assert "--host-compiler g++ conflicts with CUDAHOSTCXX=g++-13" in machine.refusal(
        "--host-compiler=g++", CUDAHOSTCXX="g++-13"
    )
