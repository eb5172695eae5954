"""One library, with each framework on the CPU."""

import pytest
from support import ops, resources

pytestmark = pytest.mark.standard
TORCH_SCRIPTS = [
    "torch_calls",
    "torch_aliasing",
    "torch_choices",
    "torch_gradients",
    "torch_examples",
    "torch_shards",
    "torch_oracle",
]


@pytest.mark.parametrize("script", TORCH_SCRIPTS)
@pytest.mark.parametrize(
    "version, way",
    [
        ("2.16", "installed"),
        *(
            pytest.param(version, way, marks=pytest.mark.full)
            for version in ("2.9", "2.11", "2.16")
            for way in ("installed", "alone", "functions")
            if (version, way) != ("2.16", "installed")
        ),
    ],
)
def test_torch(box, script, version, way):
    ops.run_portable_script(box, resources.torch_python(version), script, "cpu", way=way)


@pytest.mark.parametrize("way", [pytest.param("alone", marks=pytest.mark.full), "functions"])
def test_the_other_ways_to_torch(box, way):
    python = resources.torch_python()
    checks = ["features", "errors", "element_types", "without_a_tensor", "modes"]
    checks += ["function_modes", "numpys_scalars", "opcheck"] * (way == "functions")
    ops.run_portable_script(box, python, "torch_calls", "cpu", *checks, way=way)
    ops.run_portable_script(box, python, "torch_aliasing", "cpu", "versions", way=way)
    checks = ["transforms", "forward_mode", "missing", "in_place"]
    ops.run_portable_script(box, python, "torch_gradients", "cpu", *checks, way=way)


@pytest.mark.parametrize("script", ["array_calls", "jax_calls", "jax_meshes", "jax_oracle"])
def test_numpy_and_jax(box, script):
    ops.run_portable_script(box, resources.jax_python(), script, "cpu", JAX_PLATFORMS="cpu")


@pytest.mark.full
def test_the_oldest_jax(box):
    ops.run_portable_script(box, resources.jax_python("0.6"), "jax_calls", "cpu")


@pytest.mark.full
def test_too_old_a_torch(box):
    script = f"import torch; torch.ops.load_library('{ops.portable_library(box)}')"
    result = box.run(resources.torch_python("2.8"), "-c", script, status=1)
    assert "this op needs torch 2.9 or later" in result.text
