import pytest
from support import ops, resources
from support.box import ROOT

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    "check", ["features", "errors", "accuracy", "opcheck", "compiled", "streams", "leaks"]
)
def test_portable_ops(box, check):
    assert (
        "all passed"
        in box.run(
            resources.torch_python(),
            ROOT / "tests/portable/checks.py",
            ops.portable_library(box),
            "cuda",
            check,
        ).text
    )
