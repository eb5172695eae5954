"""An op's options reach every step that needs them, and what they write is kept."""

import pytest
from support import resources
from support.box import COMPILE, KERNEL

OPTIMISED = """
    extern "C" int value() {
    #ifdef __OPTIMIZE__
      return 1;
    #endif
      return 0;
    }
    """
TWICE = "__device__ float twice(float x) { return 2 * x; }"
CALLS_TWICE = """
    __device__ float twice(float);
    __global__ void scale(float* x) { *x = twice(*x); }
    extern "C" void launch(float* x) { scale<<<1, 1>>>(x); }
    extern "C" int value() { return 7; }
    """
THREADS = """
    extern "C" int value() {
      int count = 0;
    #pragma omp parallel num_threads(3) reduction(+ : count)
      count += 1;
      return count;
    }
    """


def cuda_options(*words):
    return [f"--cuda-option={word}" for word in words]


@pytest.mark.parametrize(("words", "optimised"), [(["-Xptxas", "-O3"], 1), (["-O", "0"], 0)])
def test_a_value_is_not_taken_for_an_option(box, words, optimised):
    library = box.build("op", box.write("op.cu", OPTIMISED), *cuda_options(*words))
    assert box.call(library) == optimised


@pytest.mark.parametrize(
    "word", ["Killed", "out of memory", "No space left on device", "unsupported GNU version"]
)
def test_the_sources_text_does_not_decide_the_cause(box, word):
    box.write("op.cpp", f'const char* text = "{word}" + oops;\n#error {word}')
    said = box.cudaop("build", "op", "op.cpp", status=COMPILE).stderr
    assert "oops" in said
    assert "cause:" not in said


@pytest.mark.parametrize(
    ("source", "option"),
    [("op.cpp", "--cxx-option=-fopenmp"), ("op.cu", "--cuda-option=-Xcompiler=-Wall,-fopenmp")],
)
def test_openmp_is_linked(box, source, option):
    assert box.call(box.build("op", box.write(source, THREADS), option)) == 3


def test_coverage_leaves_notes_and_counts_where_gcov_finds_them(box):
    box.write("op.cpp", 'extern "C" int value() {\n  return 7;\n}')
    options = ["--cxx-option=--coverage", "--build-type=None", "--build-directory=out"]
    for _ in range(2):
        box.run("rm", "-rf", "out")
        assert box.call(box.build("op", "op.cpp", *options)) == 7
        (notes,) = (box / "out").rglob("*.gcno")
        assert "Lines executed:100.00% of 2" in box.run("gcov", notes).stdout


def test_keep_leaves_the_ptx_every_time(box):
    box.write("op.cu", KERNEL)
    for _ in range(2):
        box.run("rm", "-rf", "op.build")
        said = box.cudaop("build", "op", "op.cu", *cuda_options("--keep")).stderr
        assert "op.build" in said
        assert ".entry _Z4fillPi" in next((box / "op.build").rglob("*.ptx")).read_text()


@pytest.mark.standard
@pytest.mark.parametrize("flag", ["-fsanitize=address", "-flto"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_program_runs_an_op_of_its_own_kind(box, compiler, flag):
    box.write("op.cpp", 'extern "C" int first(int* p) { return *p; }')
    box.write("main.cpp", 'extern "C" int first(int*); int main() { int x = 0; return first(&x); }')
    library = box.build("op", "op.cpp", f"--cxx-option={flag}", CXX=compiler)
    assert ("__asan_report_load4" in box.run("nm", library).stdout) == ("sanitize" in flag)
    box.run(compiler, flag, "main.cpp", library, f"-Wl,-rpath,{library.parent}", "-o", "main")
    box.run(box / "main", ASAN_OPTIONS="detect_leaks=0")


@pytest.mark.standard
@pytest.mark.parametrize(
    "words", [["-dlto"], ["-rdc=true", "-gencode=arch=compute_80,code=lto_80"]]
)
def test_device_lto_inlines_across_files(box, words):
    resources.use_toolkit(box, "conda-12.4")
    sources = [box.write("op.cu", CALLS_TWICE), box.write("twice.cu", TWICE)]
    library = box.build("op", *sources, *cuda_options(*words))
    assert box.call(library) == 7
    assert "80-real" in box.targets(library)
    tools = resources.conda("cuobjdump", "cuda-cuobjdump") / "bin"
    code = box.run(tools / "cuobjdump", "--dump-sass", library, PATH=tools).stdout
    assert "FADD" in code
    assert "CALL" not in code


def test_namesakes_of_one_text_link_in_a_separable_op(box):
    for folder in "ab":
        box.write(f"{folder}/op.cu", '#include "own.h"')
        box.write(
            f"{folder}/own.h",
            f"static __device__ int x; static __global__ void k() {{ x = 1; }}\n"
            f'extern "C" int {folder}() {{ k<<<1, 1>>>(); return {ord(folder)}; }}',
        )
    library = box.build("op", "a/op.cu", "b/op.cu", *cuda_options("-rdc", "true"))
    assert [box.call(library, name) for name in "ab"] == [ord("a"), ord("b")]


def test_a_separable_op_keeps_a_file_with_its_own_architectures(box):
    sources = [box.write("op.cu", KERNEL), box.write("hopper.cu", "__global__ void hopper() {}")]
    options = ["--arch=8.0", "--source-arch=hopper.cu=9.0a", "--separable"]
    result = box.cudaop("build", "op", *sources, *options)
    assert "hopper.cu has other architectures than the op" in result.text
    assert "nvlink" not in result.text
    assert box.targets(result.stdout.strip()) == ["80-real", "90a-real"]


def test_an_ops_own_gencode_beats_an_order(box):
    own = cuda_options("-gencode=arch=compute_86,code=sm_86")
    result = box.cudaop("build", "op", box.write("op.cu", KERNEL), "--arch=9.0", *own)
    assert "--arch" in result.stderr
    assert "is ignored, since the op's CUDA options name architectures" in result.text
    assert box.targets(result.stdout.strip()) == ["86-real"]


def test_nvccs_variables_do_not_replace_a_list_of_architectures(box):
    box.write("op.cu", KERNEL)
    hinted = box.build("op", "op.cu", CUDAARCHS="90-real", NVCC_APPEND_FLAGS="-arch=sm_80")
    assert {"80-real", "90-real"} <= set(box.targets(hinted))
    result = box.cudaop("build", "op", "op.cu", "--arch=9.0", NVCC_APPEND_FLAGS="-arch=sm_80")
    assert "NVCC_APPEND_FLAGS" in result.stderr
    assert {"80-real", "90-real"} <= set(box.targets(result.stdout.strip()))


def test_as_many_include_folders_as_nvcc_takes(box):
    folders = [box / ("long" * 25) / str(number) for number in range(500)]
    box.write(folders[-1] / "last.h", "#define LAST 7")
    box.write("op.cu", '#include <last.h>\nextern "C" int value() { return LAST; }')
    assert box.call(box.build("op", "op.cu", *(f"-I{folder}" for folder in folders))) == 7


def test_an_edited_file_of_options_counts(box):
    box.write("op.cu", 'extern "C" int value() { return VALUE; }')
    for value in (1, 2):
        box.write("flags", f"-DVALUE={value}\r\n")
        library = box.build("op", "op.cu", *cuda_options("--options-file", "flags"))
        assert box.call(library) == value


def test_a_file_that_an_option_writes_is_no_input(box):
    box.write("op.cpp", 'extern "C" int value() { return 7; }')
    for _ in range(2):
        result = box.cudaop("build", "op", "op.cpp", "--cxx-option=-fopt-info-all=report")
        assert "will be built every time: an option writes" in result.stderr
        assert box.call(result.stdout.strip()) == 7
        assert "Inlined" in (box / "report").read_text()
