"""A command line to compare, and the project in which it runs."""

import dataclasses
import enum

COMMON = """
#include "near.h"
#include <far.h>
#include <vendor.h>
#ifdef BREAK
#error broken on purpose
#endif
int value(int x) {
#ifdef WARN
  int unused;
#endif
  return x > NEAR ? FAR : VENDOR;
}
"""

CUDA = """
#ifdef __CUDA_ARCH__
#include "device only.h"
#endif
#if __CUDA_ARCH__ == 900 && defined(BREAK_90)
int broken = ;
#endif
__global__ void scale(float* x) { x[threadIdx.x] = x[0] * x[1] + FAR / sqrtf(x[2]); }
namespace { __global__ void hidden(int* out) { *out = NEAR; } }
void launch(int* out) { hidden<<<1, 1>>>(out); }
#ifdef BREAK_PTXAS
__global__ void bad() { asm("nonsense;"); }
#endif
"""

PROJECT = {
    "op.c": COMMON,
    "op.cpp": COMMON + "template <class T> T twice(T x) { return x + x; }\nint two = twice(1);\n",
    "op.cu": COMMON + CUDA,
    "separable.cu": "__device__ int other();\n__global__ void call(int* out) { *out = other(); }\n",
    "bind.cpp": '#include "op.cpp"\n',
    "main.c": "int main(void) { return 0; }\n",
    "with space/ö.c": '#include "../near.h"\nint near = NEAR;\n',
    "with space/ö.cu": '#include "../near.h"\n__global__ void near(int* out) { *out = NEAR; }\n',
    "near.h": "#define NEAR 1\n",
    "device only.h": "#define DEVICE 1\n",
    "first.h": "#define FIRST 1\n",
    "inc/far.h": "#define FAR 2\n",
    "sys/vendor.h": "#define VENDOR 3\n",
    "other/far.h": "#define FAR 20\n",
    "other/vendor.h": "#define VENDOR 30\n",
    "out/keep": "",
}

SPLIT = {"MAX_JOBS": "64"}
UNSPLIT = {"CUDAOP_NO_SPLIT": "1"}


class Expect(enum.Enum):
    HIT = "succeeds, and is in the cache the second time"
    NOT_CACHED = "succeeds, and says that it is not cached"
    FAILURE = "fails"
    HIT_OR_FAILURE = "is in the cache the second time, if it succeeds"
    ANYTHING = "only has to do what the compiler does"


@dataclasses.dataclass
class Line:
    words: list
    expect: Expect
    env: dict = dataclasses.field(default_factory=dict)
    # In addition to PROJECT.
    files: dict = dataclasses.field(default_factory=dict)
    cwd: str = "."
    must_split: bool = False
