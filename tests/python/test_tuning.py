"""The tuner's parts that need no GPU. The races are in tests/gpu."""

import json

import pytest
from support import resources


def test_the_version_follows_the_code(box):
    box.write("v.h", "#define V 1\n")
    box.python(
        """
        from cudaop._candidates import build_all
        def write(value):
            open("v.h", "w").write(f"#define V {value}\\n")
        def library(N):
            return cudaop.load("a", code={"a.c": '#include "v.h"\\nint value() { return N * V; }'}, definitions={"N": N}, include_directories=".").value
        def around(kernel):
            return lambda N: lambda: kernel(N, 1)
        def kernel():
            return cudaop.kernel('#include "v.h"\\n__global__ void k() { static_assert(V); }', "k", include_directories=".")
        choices = [{"N": 1}, {"N": 10}]
        def versions():
            return [build_all(build, choices).version for build in (library, around(kernel()), lambda N: N, lambda N: -N)]

        before = versions()
        assert versions() == before and len(set(before)) == 4
        write(2)
        assert [a == b for a, b in zip(before, versions())] == [False, False, True, True]

        # An edit comes between two builds.
        def interrupted(N):
            function = library(N)
            write(3)
            return function
        assert [function() for function in build_all(interrupted, choices).functions.values()] == [3, 30]
        """
    )


def test_tuners_share_a_file(box):
    earlier = {"NVIDIA H200 ((torch.float32, 0, 3),)": "{'THREADS': 128}"}
    box.write("real.json", "\ufeff" + json.dumps(earlier) + "\r\n")
    box.link("tuned.json", "real.json")
    box.python(
        """
        import os, threading
        from cudaop._tuning_file import add_choices
        child = os.fork()
        threads = [threading.Thread(target=lambda t=t: [add_choices("tuned.json", {f"{child} {t} {i}": ""}) for i in range(25)]) for t in range(2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        child and os.waitpid(child, 0)
        raises(cudaop.Error, "cannot write", add_choices, "gone/tuned.json", {})
        """
    )
    stored = json.loads((box / "real.json").read_text())
    assert len(stored) == 101 and stored.items() > earlier.items()


@pytest.mark.standard
def test_trials_get_copies_of_arrays_wherever_they_are(box):
    box.python(
        """
        import collections, dataclasses, numpy, threading, torch
        from cudaop._trial_inputs import copied

        @dataclasses.dataclass
        class State:
            tensor: torch.Tensor
            lock: object

        x, n = torch.zeros(4, requires_grad=True) * 1, numpy.zeros(1)
        pair, state, array = copied([collections.namedtuple("Pair", "a b")(x, x[1:]), State(x, threading.Lock()), n])
        pair.b.add_(1), state.tensor.add_(1), array.fill(1)
        assert pair.a.tolist() == [1, 2, 2, 2] and not x.any() and not n.any()
        """,
        resources.torch_python(),
    )
