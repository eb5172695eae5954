"""Real toolkits build real libraries."""

import pytest
from support import resources, setups
from support.box import COMPILE, TOOLCHAIN
from support.setups import SOURCE, Outcome, build_with_cmake, check_library

pytestmark = pytest.mark.standard

CONDA = [
    pytest.param(version, marks=[] if version == "12.4" else pytest.mark.full)
    for version in resources.CONDA_VERSIONS
]
DAILY = [setups.t2, setups.t6, setups.t7, setups.t8, setups.h1, setups.a3]


@pytest.mark.parametrize(
    "arrange",
    [pytest.param(one, marks=[] if one in DAILY else pytest.mark.full) for one in setups.TWELVE],
)
def test_twelve_set_ups(box, arrange):
    outcome = arrange(box)
    said, library = build_with_cmake(box, outcome)
    assert f"CUDA {outcome.version} at {outcome.toolkit}" in said
    assert outcome.said in said
    assert "incompatible redefinition" not in said
    check_library(box, library, outcome)


@pytest.mark.parametrize("version", CONDA)
def test_each_conda_toolkit(box, version):
    root = resources.conda_toolkit(version)
    box.env["CUDA_HOME"] = root
    box.write("op.cu", SOURCE + '#ifdef V\nextern "C" const char* text() { return V; }\n#endif')
    ceiling = {"12.0": "9.0", "12.4": "9.0", "12.8": "12.0"}.get(version, "12.1")
    assert box.probe()["cuda"]["max_compute_capability"] == ceiling
    for cudart in ("static", "shared"):
        library = box.build("op", "op.cu", f"--cudart={cudart}", "--separable", '-DV="$(x), `y`"')
        check_library(box, library, Outcome(root, version))
        assert box.call(library, "text", "c_char_p") == "$(x), `y`"
        assert (f"libcudart.so.{version[:2]}" in box.dynamic(library, "NEEDED")) == (
            cudart == "shared"
        )


def test_t3_one_ccbin(box):
    setups.t3(box)
    command = box.json("build", "op", box.write("op.cu"), "--dry-run")["commands"][0]
    assert [command[i + 1] for i, word in enumerate(command) if word.startswith("-ccbin")] == [
        box.env["CXX"]
    ]


@pytest.mark.parametrize("cudart", ["static", "shared"])
def test_t7_nothing_is_written_into_the_wheels(box, cudart):
    outcome = setups.t7(box)
    before = {path: path.stat().st_mtime_ns for path in outcome.toolkit.rglob("*")}
    library = box.build(
        "op", box.write("op.cu", SOURCE), "--arch=8.0", f"--cudart={cudart}", "--separable"
    )
    check_library(box, library, outcome)
    assert {path: path.stat().st_mtime_ns for path in outcome.toolkit.rglob("*")} == before


def test_t7_enable_language(box):
    outcome = setups.t7(box)
    check_library(
        box,
        build_with_cmake(box, outcome, "cudaop_enable_language()\nadd_library(op SHARED op.cu)")[1],
        outcome,
    )


def test_t9_ordered_root_throughout(box):
    box.env["CUDAToolkit_ROOT"] = root = setups.conda_12(box)
    body = """
        cudaop_enable_language()
        find_package(CUDAToolkit REQUIRED)
        if(NOT CUDAToolkit_VERSION MATCHES "^12.4")
          message(FATAL_ERROR "found ${CUDAToolkit_VERSION}")
        endif()
        add_library(stock SHARED op.cu)
        add_cuda_op(op SOURCES op.cu)
        """
    outcome = Outcome(root, "12.4")
    library = build_with_cmake(box, outcome, body)[1]
    for name in ("libop.so", "libstock.so"):
        check_library(box, library.with_name(name), outcome)


def test_an_enabled_language_is_an_order(box):
    root = resources.conda_toolkit("12.4")
    box.project("add_cuda_op(op SOURCES op.cu)", languages="CXX CUDA")
    box.write("project/op.cu", SOURCE)
    box.configure(f"-DCMAKE_CUDA_COMPILER={root}/bin/nvcc")
    box.make()
    check_library(box, box / "build/libop.so", Outcome(root, "12.4"))


@pytest.mark.full
def test_t15_torchs_runtime_with_a_separate_toolkit(box):
    setups.own_toolkit(box)
    python = resources.torch_python("2.11")
    toolkit = resources.site_packages(resources.nvcc_wheels("13.2")) / "nvidia/cu13"
    options = ["--framework=torch", "--python", python, "--arch=8.0"]
    assert (
        "(from torch's runtime): has no nvcc"
        in box.cudaop("probe", *options, status=TOOLCHAIN).text
    )
    library = box.build("op", box.write("op.cu", SOURCE), *options, CUDA_HOME=toolkit)
    assert box.call(library, "headers") == 13020
    assert f"{resources.site_packages(python)}/nvidia/cu13/lib/libcudart.so.13" in box.run(
        "ldd", library
    ).text.replace("/torch/lib/../..", "")


def test_a3_the_floor_without_an_older_toolkit(box):
    setups.t7(box)
    assert (
        "below the floor of nvcc 13.2, which is 7.5"
        in box.cudaop("probe", "--arch=7.0", status=TOOLCHAIN).text
    )


def test_a6_cuda_13_renames_10_1(box):
    setups.t7(box)
    result = box.cudaop("build", "op", box.write("op.cu", SOURCE), "--arch=10.1")
    assert "is called 11.0" in result.text
    assert box.targets(result.stdout.strip()) == ["110-real"]


@pytest.mark.full
def test_a6_cuda_12_8_renames_11_0(box):
    result = box.cudaop(
        "build",
        "op",
        box.write("op.cu", SOURCE),
        "--arch=11.0",
        CUDA_HOME=resources.conda_toolkit("12.8"),
    )
    assert "is called 10.1" in result.text
    assert box.targets(result.stdout.strip()) == ["101-real"]


def test_l5_template_kernel_in_another_file(box):
    setups.t7(box)
    box.write(
        "a.cu",
        "template <class T> __global__ void k(T*);\nvoid launch() { k<int><<<1, 1>>>(nullptr); }",
    )
    box.write(
        "b.cu",
        "template <class T> __global__ void k(T*) {}\ntemplate __global__ void k<int>(int*);",
    )
    build = ["build", "op", "a.cu", "b.cu", "--arch=8.0"]
    assert (
        "-static-global-template-stub=false"
        in box.cudaop(*build, status=COMPILE).stderr.splitlines()[-1]
    )
    box.cudaop(*build, "--cuda-option=-static-global-template-stub=false")
