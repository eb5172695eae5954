"""How a tuner compares the outcomes of two choices."""

import pytest
from support import resources

pytestmark = pytest.mark.standard


def test_rounding_passes_and_other_results_do_not(box):
    box.python(
        """
        import math, torch
        from cudaop._comparing import difference

        def differs(got, wanted, tolerance=None):
            return difference({"y": got}, {"y": wanted}, tolerance)

        torch.manual_seed(0)
        for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.complex64):
            terms = torch.randn(1000, 16).to(dtype)
            right, other_order = terms.sum(1), terms[:, :8].sum(1) + terms[:, 8:].sum(1)
            right[0] = other_order[0] = math.inf
            right[1] = other_order[1] = math.nan
            assert not differs(other_order, right), dtype
            for place in range(3):
                for wrong in {-math.inf, 99, math.nan if place != 1 else 0}:
                    (broken := right.clone())[place] = wrong
                    assert "differs in 0.1 %" in differs(broken, right), (dtype, place, wrong)
            assert differs(terms[:, 1:].sum(1)[2:], right[2:]) and "shape" in differs(right[1:], right)

        scores = torch.randn(100)
        for mask in (-1e9, -1e4, 0):
            masked = [one.masked_fill(torch.arange(100) > 9, mask) for one in (0 * scores, scores)]
            assert differs(*masked)
        assert differs(scores.bfloat16(), scores) == "y is bfloat16, not float32"
        assert differs(scores.numpy() + 1, scores.numpy()) and not differs(scores.numpy(), scores.numpy())

        large = torch.tensor([2**60])
        assert differs(large + 1, large) and not differs(large + 1, large, 0.1)
        assert differs(1.1, 1.0) and not differs(1.000001, 1.0) and not differs(large[:0], large[:0])
        assert not differs(*[torch.tensor([math.nan])] * 2, 0)
        assert difference({}, {"y": 1}, None)
        """,
        resources.torch_python(),
    )
