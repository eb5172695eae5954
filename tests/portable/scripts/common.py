"""Each script here runs as: SCRIPT LIBRARY DEVICE [CHECK...], by default with all its checks."""

import ctypes
import gc
import os
import sys
import warnings

import numpy

library, device = sys.argv[1:3]
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function


def run_checks():
    warnings.filterwarnings("error", ".*(autograd kernel|batching rule)")
    for name in sys.argv[3:] or CHECKS:
        # On a few inputs, rounding in float32 alone exceeds the tolerances.
        numpy.random.seed(0)
        if "torch" in sys.modules:
            sys.modules["torch"].default_generator.manual_seed(0)
        CHECKS[name]()
    print("all passed")


def refuses(text, op, *arguments, **options):
    try:
        op(*arguments, **options)
    except (RuntimeError, TypeError, ValueError, UserWarning) as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error with {text!r}")


def assert_no_leak(calls, device_memory=lambda: 0):
    def resident():
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        with open("/proc/self/statm") as status:
            return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    calls(5000)
    before = resident(), device_memory()
    calls(100_000)
    # The smallest thing that could leak takes 32 bytes in 20,000 calls.
    assert resident() - before[0] < 500_000, resident() - before[0]
    assert device_memory() == before[1]
