"""The algorithm of examples/kernels/matmul.cu in Triton: persistent, with TMA loads and grouped tiles."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

BLOCKS = torch.cuda.get_device_properties(0).multi_processor_count


@triton.jit
def kernel(a, b, c, m, n, k, WIDTH: tl.constexpr, GROUP: tl.constexpr, BLOCKS: tl.constexpr):
    tiles_down, tiles_across = tl.cdiv(m, 128), tl.cdiv(n, WIDTH)
    for tile in range(tl.program_id(0), tiles_down * tiles_across, BLOCKS):
        first = tile // (GROUP * tiles_across) * GROUP
        rows_in_group = min(GROUP, tiles_down - first)
        within = tile % (GROUP * tiles_across)
        top, left = (first + within % rows_in_group) * 128, within // rows_in_group * WIDTH
        sums = tl.zeros((128, WIDTH), tl.float32)
        for at in range(0, k, 64):
            sums = tl.dot(a.load([top, at]), b.load([left, at]).T, sums)
        rows, columns = top + tl.arange(0, 128)[:, None], left + tl.arange(0, WIDTH)[None, :]
        tl.store(c + rows * n + columns, sums.to(tl.bfloat16), (rows < m) & (columns < n))


def matmul(a, b):
    (m, k), n = a.shape, len(b)
    width = 256 if m * n >= 128 * 256 * BLOCKS else 128
    c = a.new_empty(m, n)
    tiled = TensorDescriptor.from_tensor(a, [128, 64]), TensorDescriptor.from_tensor(b, [width, 64])
    kernel[(BLOCKS,)](*tiled, c, m, n, k, width, 8, BLOCKS, num_warps=8, num_stages=4)
    return c
