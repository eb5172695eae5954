"""cudaop.autotune and its timer."""

import pytest

pytestmark = pytest.mark.gpu
TUNED = """
import json, math, torch

def write(version):
    open("f.cu", "w").write(f'''#include <cudaop/op.hpp>
        __global__ void k(cudaop::In<float> x, cudaop::Out<float> y) {{ if (x.numel() != BEST) __nanosleep(500000); y[0] = {version}; y[1] = BEST; }}
        CUDAOP_KERNEL_OP("tuned::f(x[n]) -> y[2] <<<1, 1>>>", k);''')

def tuned(how=cudaop.ops, sizes=(4, 64)):
    return cudaop.autotune(lambda BEST: how("tuned", "f.cu", definitions={"BEST": BEST}, compiler="nvrtc").f, {"BEST": sizes}, file="tuned.json", tolerance=math.inf)

small, large = torch.ones(4, device="cuda"), torch.ones(64, device="cuda")
"""


@pytest.mark.parametrize("how", ["cudaop.ops", "cudaop.load"])
def test_a_tuned_function_runs_one_version(box, how):
    script = f"""
write(1)
assert tuned({how})(small).tolist() == [1, 4]
f = tuned({how})
f(small)
write(2)
cudaop.load("tuned", "f.cu", definitions={{"BEST": 4}}, compiler="nvrtc")
assert [f(x).tolist() for x in (small, large)] == [[1, 4], [1, 64]]
assert tuned({how})(small).tolist() == [2, 4] and tuned({how}, (64, 8))(large).tolist() == [2, 64]
assert len(json.load(open("tuned.json"))) == 8
"""
    box.python(TUNED + script)


def test_tuning_text_that_is_filled_in(box):
    box.python(
        """
        import torch
        code = '''#include <cudaop/op.hpp>
            __global__ void k(cudaop::In<float> x, cudaop::InOut<float> parts) {
              float sum = 0;
              for (int i = 0; i < CHUNK; ++i) sum += x[blockIdx.x * CHUNK + i];
              parts[blockIdx.x] = sum;
            }
            CUDAOP_KERNEL_OP("t::parts_(x[n], parts[m]) <<<m, 1>>>", k);'''

        def build(CHUNK):
            ops = cudaop.load("t", code=code.replace("CHUNK", str(CHUNK)), compiler="nvrtc")
            return lambda x: ops.parts_(x, parts := x.new_empty(x.numel() // CHUNK)) or parts.sum()

        assert cudaop.autotune(build, {"CHUNK": [64, 1]})(torch.ones(1 << 22, device="cuda")) == 1 << 22
        """
    )


def test_trials_leave_the_arrays_in_a_closure_as_they_were(box):
    box.python(
        """
        import cupy, torch
        add = cudaop.kernel("__global__ void add(const float* x, float* total) { atomicAdd(total, *x); }", "add")
        for x, state in ((xp.ones(1, **options), {"total": xp.zeros(1, **options)}) for xp, options in ((torch, {"device": "cuda"}), (cupy, {"dtype": "f"}))):
            cudaop.autotune(lambda N: lambda x: add(1, 1, x, state["total"]), {"N": [1, 2]})(x)
            assert state["total"].item() == 1
        """
    )


def test_tuning(box):
    box.python(
        """
        import cupy, torch
        slow = cudaop.kernel('''template <int WAIT> __global__ void add(float* y, long step) {
              for (const long start = clock64(); clock64() - start < WAIT;) {}
              y[step * threadIdx.x] += 1;
            }''', "add<{WAIT}>")
        ran = []

        def build(WAIT, THREADS):
            return lambda y, step: ran.append(WAIT) or slow.specialize(WAIT=WAIT)(1, THREADS, y, step)

        choices = {"WAIT": [2_000_000, 0, 1_000_000], "THREADS": [2, 5000]}
        for y in (torch.zeros(6, device="cuda"), cupy.zeros(6, "f")):
            add = cudaop.autotune(build, choices, file="tuned.json")
            add(y[1::2], 2), add(y[1::2], 2)
            assert y.tolist() == [0, 2, 0, 2, 0, 0] and list(add.choices.values()) == [{"WAIT": 0, "THREADS": 2}]
        ran.clear()
        cudaop.autotune(build, choices, file="tuned.json")(y[1::2], 2)
        assert ran == [0]

        add, y = cudaop.autotune(build, choices), torch.zeros(2, device="cuda")
        raises(cudaop.InputError, "cannot copy what an address points to", add, y.data_ptr(), 1)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            add(y, 1)
        graph.replay()
        assert y.tolist() == [1, 1] and not add.choices
        """
    )


DOUBLING = """
import cupy, pytest, torch, warnings

# It does the first 1 / PART of the work, up to MOST elements, and waits for the longer the more that is.
CODE = '''#include <cudaop/op.hpp>
    __global__ void twice(cudaop::Strided<cudaop::In<float>> x, cudaop::Out<float> y) {
      for (int i = threadIdx.x; i < x.numel() / PART && i < MOST; i += 32) y[i] = 2 * x[i * x.stride(0)];
      for (const long start = clock64(); clock64() - start < (x.stride(0) == FAVOURITE ? 0 : 200000) + MOST * 100 / PART;) {}
    }
    CUDAOP_KERNEL_OP("tuned::twice(x[n]) -> y[n] <<<1, 32>>>", twice);
    CUDAOP_KERNEL_OP("tuned::back(grad_y[n]) -> grad_x[n] <<<1, 32>>>", twice);
    CUDAOP_BACKWARD("tuned::twice", "tuned::back");'''

def build(PART=1, MOST=10000, FAVOURITE=1):
    return cudaop.ops("tuned", code=CODE, definitions=locals(), compiler="nvrtc").twice

def winners(tuned):
    return [value for choice in tuned.choices.values() for value in choice.values()]

x = torch.randn(1000, device="cuda")
"""


def test_a_choice_that_does_less_work_is_refused(box):
    script = """
for array in (x, cupy.asarray(x)):
    stale = [2 * array for _ in range(9)]
    del stale
    tuned = cudaop.autotune(build, {"PART": [1, 8]})
    with pytest.warns(match="result 1 differs in 87.5 %"):
        assert (tuned(array) == 2 * array).all()
    assert winners(tuned) == [1] and "* PART=1" in str(tuned) and "refused" in str(tuned)

warnings.simplefilter("ignore")
tuned = cudaop.autotune(build, {"PART": [8, 1]}, reference=lambda x: 2 * x)
assert tuned(x).equal(2 * x)
raises(cudaop.InputError, "no choice works", cudaop.autotune(build, {"PART": [1]}, reference=torch.sin), x)

fill = cudaop.kernel("__global__ void k(float* y) { y[blockIdx.x] = 1; __nanosleep(1000 * gridDim.x); }", "k")
y = torch.zeros(64, device="cuda")
for make, given in [(lambda N: lambda y: fill(N, 1, y), [y]), (lambda N: lambda: fill(N, 1, y), [])]:
    y.zero_()
    cudaop.autotune(make, {"N": [64, 8]})(*given)
    assert y.all()
"""
    box.python(DOUBLING + script)


def test_a_winner_is_checked_again_for_other_sizes(box):
    script = """
for _ in range(2):
    tuned = cudaop.autotune(build, {"MOST": [10000, 600]}, file="tuned.json")
    assert tuned(x[:600]).equal(2 * x[:600]) and winners(tuned) == [600]
    with pytest.warns(match="refused"):
        assert tuned(x).equal(2 * x)
"""
    box.python(DOUBLING + script)


def test_other_strides_are_tuned_again(box):
    script = """
tuned = cudaop.autotune(build, {"FAVOURITE": [1, 2]})
tuned(x[:500]), tuned(x[::2])
assert winners(tuned) == [1, 2]
"""
    box.python(DOUBLING + script)


def test_under_torch_compile(box):
    script = """
for options in ({"dynamic": True}, {"mode": "reduce-overhead"}):
    tuned = cudaop.autotune(build, {"FAVOURITE": [2, 1]})
    fast = torch.compile(lambda x: tuned(x.sin()).cos(), fullgraph=True, **options)
    for size in (1000, 100, 1000, 1000):
        y = fast(start := x[:size].clone().requires_grad_())
        wanted = (2 * start.sin()).cos()
        torch.testing.assert_close(*((one, *torch.autograd.grad(one.sum(), start)) for one in (y, wanted)))
    assert winners(tuned) == [1, 1]

tuned = cudaop.autotune(lambda **macros: (lambda op: lambda x: op(x) + 1)(build(**macros)), {"FAVOURITE": [2, 1]})
assert torch.compile(lambda x: tuned(x) - 1)(x).allclose(2 * x, atol=1e-6) and winners(tuned) == [1]
"""
    box.python(DOUBLING + script)


def test_the_timer_agrees_with_tritons(box):
    box.python(
        """
        import torch, triton.testing
        x = torch.ones(1 << 26, device="cuda")
        theirs = triton.testing.do_bench(x.sin, return_mode="min") / 1e3
        assert 0.7 < min(cudaop.gpu_time(torch.sin, x, runs=1) for _ in range(50)) / theirs < 1.3
        """
    )
