import sys

import pytest
from support import ops, resources

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("way", ["installed", "alone", "functions"])
@pytest.mark.parametrize(
    "script",
    [
        "torch_calls",
        "torch_aliasing",
        "torch_choices",
        "torch_gradients",
        "torch_examples",
        "torch_oracle",
    ],
)
def test_torch(box, script, way):
    ops.run_portable_script(box, resources.torch_python(), script, "cuda", way=way)


@pytest.mark.parametrize("script", ["array_calls", "jax_calls"])
def test_cupy_and_jax(box, script):
    ops.run_portable_script(
        box, sys.executable, script, "cuda", XLA_PYTHON_CLIENT_PREALLOCATE="false"
    )
