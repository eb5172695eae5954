"""Builds with torch's real headers trimmed."""

import json
import re

import pytest
from support import resources
from support.box import COMPILE, KERNEL

pytestmark = pytest.mark.standard

CUDA = """
template <class T> __global__ void scale(T* x) { *x *= FACTOR; }
void launch(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "on ", x.device(), " with ", x.sizes());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "launch", [&] { scale<<<1, 1>>>(x.data_ptr<scalar_t>()); });
}
"""
HOST = """
void launch(torch::Tensor x);
std::vector<int> facts(std::optional<torch::Tensor> x) {
  const auto options = torch::requires_grad();
#ifdef TORCH_VERSION_MAJOR
  const int major = TORCH_VERSION_MAJOR;
#else
  const int major = 0;
#endif
  return {torch::zeros({1}, options).requires_grad(), major, (2 * *x + 1).sum().item<int>(),
          std::numeric_limits<at::Half>::digits};
}
"""
WITH_AUTOGRAD = """
#include <torch/extension.h>
using namespace torch::autograd;
struct Square : Function<Square> {
  static at::Tensor forward(AutogradContext* context, at::Tensor x) {
    context->save_for_backward({x});
    return x * x;
  }
  static variable_list backward(AutogradContext* context, variable_list grads) {
    return {2 * grads[0] * context->get_saved_variables()[0]};
  }
};
TORCH_LIBRARY(trimmed, m) { m.def("square", [](at::Tensor x) { return Square::apply(x); }); }
"""
SMALL = '#include <c10/util/irange.h>\n#include <c10/util/Half.h>\nextern "C" int value() { return VALUE; }\n'


def build(box, *arguments, python=None, **options):
    torch = ["--framework=torch", "--python", python or resources.torch_python()]
    return box.build("op", *torch, *arguments, **options)


def traced(box):
    """The names of the jobs since the last call."""
    events = json.loads((box / "trace.json").read_text())["traceEvents"]
    (box / "trace.json").unlink()
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)
    return [event["name"] for event in events]


@pytest.mark.full
def test_an_inline_kernel_and_an_edit_inside_it(box):
    box.own_cache()
    box.env["CUDAOP_TRACE"] = box / "trace.json"
    script = f"""
        import torch, cudaop.torch
        module = cudaop.torch.load_inline(NAME, {HOST!r}, {CUDA!r}.replace("FACTOR", NUMBER), functions=["launch", "facts"])
        assert (module.__name__, module.facts.__module__) == (NAME, NAME)
        assert module.facts(torch.ones(2)) == [1, 2, 6, 11]
        raises(RuntimeError, "on cpu with [3]", module.launch, torch.ones(3))
        print(module.__file__)
        """

    def ptx_of(name, number):
        text = script.replace("NAME", repr(name)).replace("NUMBER", repr(number))
        library = box.python(text, resources.torch_python(), TORCH_CUDA_ARCH_LIST="8.0+PTX").stdout
        cuobjdump = resources.conda("cuobjdump", "cuda-cuobjdump") / "bin/cuobjdump"
        return box.run(cuobjdump, "--dump-ptx", library.strip()).stdout

    assert "0f40400000" in ptx_of("first", "3")
    assert {"main.cpp (host compiler)", "cuda.cu (host compiler)"} <= set(traced(box))
    assert "0f40A00000" in ptx_of("second", "5")
    assert not [name for name in traced(box) if "host compiler" in name]
    statistics = box.json("cache", "stats")
    assert (statistics["trimmed"], statistics["untrimmed"]) == (4, 0)


def test_what_is_compiled_as_written(box):
    box.own_cache()
    small = box.write("small.cpp", SMALL)
    assert box.call(build(box, small, "-DVALUE=1")) == 1
    assert box.call(build(box, small, "-DVALUE=2", CUDAOP_TRIM=0)) == 2
    assert box.call(build(box, small, "-DVALUE=3", "--cxx-option=-flto")) == 3
    whole = box.write("whole.cpp", SMALL + "template struct c10::integer_range<int>;")
    assert box.call(build(box, whole, "-DVALUE=4")) == 4
    build(box, box.write("plain.cu", KERNEL))
    statistics = box.json("cache", "stats")
    assert statistics["trimmed"] == 1
    assert sorted(statistics["untrimmed_reasons"]) == [
        "it has the option -flto",
        "it instantiates a whole class of torch's or of the standard library's",
    ]
    assert "1: it has the option -flto" in box.cudaop("cache", "stats").text


def test_an_error_is_that_of_the_whole_text(box):
    source = box.write("wrong.cpp", SMALL + "int x = c10::irang(3);")
    command = [
        "build",
        "op",
        "--framework=torch",
        "--python",
        resources.torch_python(),
        source,
        "-DVALUE=1",
    ]
    error = box.cudaop(*command, status=COMPILE).stderr
    assert "did you mean" in error
    assert error == box.cudaop(*command, status=COMPILE, CUDAOP_TRIM=0).stderr


def test_the_hosts_work_is_not_reused_for_another_line_or_option(box):
    box.own_cache()
    for blank_lines, expected in [(0, 3), (2, 5)]:
        text = SMALL.replace("extern", "\n" * blank_lines + "extern")
        assert (
            box.call(build(box, box.write("line.cpp", text), "-DVALUE=__builtin_LINE()"))
            == expected
        )
    for option, expected in [("-fsigned-char", -1), ("-funsigned-char", 255)]:
        library = build(
            box, box.write("sign.cpp", SMALL), "-DVALUE=char(-1)", f"--cxx-option={option}"
        )
        assert box.call(library) == expected


def test_a_kernel_that_only_the_host_instantiates_is_left_to_nvcc(box):
    box.own_cache()
    launch = "template <class T> __global__ void k(T*) {}\n#ifndef __CUDA_ARCH__\nvoid go() { k<int><<<1, 1>>>(0); }\n#endif\n"
    build(box, box.write("host.cu", SMALL + launch), "-DVALUE=1")
    assert box.json("cache", "stats")["untrimmed_reasons"] == {
        "it did not compile with them trimmed": 1
    }


def test_a_trace_never_replaces_another_file(box):
    notes = box.write("notes.txt", "mine")
    result = box.cudaop(
        "build", "op", box.write("op.cpp", "int x;"), CUDAOP_TRACE=notes, CUDAOP_NO_CACHE=1
    )
    assert "is no trace" in result.text
    assert notes.read_text() == "mine"


def functions_of(box, python, source, **env):
    """The C++ symbols that each function in the object refers to, and its external symbols."""
    cache = box / f"cache-{len(env)}"
    options = ["--cxx-option=-ffunction-sections", "--build-type=None", "--python-module"]
    build(box, source, *options, python=python, CUDAOP_CACHE_DIR=cache, **env)
    assert box.json("cache", "stats", CUDAOP_CACHE_DIR=cache)["trimmed"] == (not env)
    (made,) = cache.glob("v1/objects/*/*/*.o")
    parts = box.run("objdump", "-r", made).stdout.split("RELOCATION RECORDS FOR ")
    code = {
        part.partition(":")[0]: sorted(re.findall(r" (_Z\w+)", part))
        for part in parts
        # Within the standard library, g++ folds calls by the order in which it meets functions.
        if re.match(r"\[\.text\._Z(?!N?K?St)", part)
    }
    return code, set(re.findall(r"(\w) (\S+)\n", box.run("nm", "-g", made).stdout))


@pytest.mark.full
@pytest.mark.parametrize("version", ["2.9", "2.11", resources.NEWEST_TORCH])
def test_each_function_calls_what_it_does_in_the_whole_text(box, version):
    bindings = 'PYBIND11_MODULE(op, m) { m.def("facts", facts); }'
    source = box.write("op.cpp", WITH_AUTOGRAD + HOST + bindings)
    python = resources.torch_python(version)
    code, symbols = functions_of(box, python, source)
    whole_code, whole_symbols = functions_of(box, python, source, CUDAOP_TRIM=0)
    assert len(code) > 1000
    assert [name for name in code if code[name] != whole_code.get(name)] == []
    assert {symbol for symbol in symbols - whole_symbols if symbol[0] != "W"} == set()
    assert {symbol for symbol in whole_symbols - symbols if symbol[0] in "TDB"} == set()
