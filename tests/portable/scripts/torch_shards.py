"""Batched ops on the DTensors of four processes, beside the same formula on whole tensors."""

import itertools
import os
import tempfile
import traceback

import torch
from common import check, refuses, run_checks
from with_torch import close, test

RANKS = 4


def on_one_rank():
    # Only now, since the ops must also meet a module that is imported after them.
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh
    from torch.distributed.tensor.debug import CommDebugMode

    mesh = init_device_mesh("cpu", (2, 2))
    whole = [Replicate()] * 2
    x, w = torch.randn(5, 4, 6, requires_grad=True), torch.randn(6, requires_grad=True)
    expected = x * w, *torch.autograd.grad((x * w).sin().sum(), (x, w))

    def step(x, w):
        y = test.weigh(x, w)
        return y, *torch.autograd.grad(y, (x, w), y.detach().cos())

    def spread(tensor, placements):
        return distribute_tensor(tensor.detach(), mesh, placements).requires_grad_()

    for placements in itertools.product([Replicate(), *map(Shard, range(3))], repeat=2):
        inputs = spread(x, placements), spread(w, whole)
        with CommDebugMode() as traffic:
            results = step(*inputs)
        close([one.full_tensor() for one in results], list(expected))
        if Shard(2) not in placements:
            assert results[0].placements == placements and traffic.get_total_counts() == 0

    rows = [Shard(0), Shard(1)]
    fast = torch.compile(lambda x, w: test.weigh(x, w), fullgraph=True, backend="aot_eager")
    y = fast(*(inputs := (spread(x, rows), spread(w, [Shard(0), Replicate()]))))
    results = y, *torch.autograd.grad(y, inputs, y.detach().cos())
    close([one.full_tensor() for one in results], list(expected))

    with torch.no_grad():
        test.add_rows_(changed := spread(x.clone(), rows), spread(x, whole))
        close(changed.full_tensor(), 2 * x)
        refuses("must have the shape", test.add_rows_, spread(x, whole), spread(x[:4], rows))
    refuses("on one mesh", test.weigh, spread(x, rows), w)


@check
def shards():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(RANKS):
            if os.fork() == 0:
                try:
                    torch.distributed.init_process_group(
                        "gloo", f"file://{folder}/store", rank=rank, world_size=RANKS
                    )
                    on_one_rank()
                    torch.distributed.barrier()
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)
        assert [os.wait()[1] for _ in range(RANKS)] == [0] * RANKS


run_checks()
