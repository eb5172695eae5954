import re

import pytest
from support import resources
from support.box import ROOT

pytestmark = pytest.mark.standard

ONE_CUDART = """
import sys, torch
cudarts = lambda: {line.split()[-1] for line in open("/proc/self/maps") if "libcudart" in line}
before = cudarts()
torch.ops.load_library(sys.argv[1])
assert len(before) == 1 and cudarts() == before
print(*before)
"""


@pytest.mark.full
def test_the_example_needs_torchs_own_cudart(box):
    python = resources.torch_python()
    project = box.example("torch")
    with open(project / "CMakeLists.txt", "a") as lists:
        lists.write('message(STATUS "[${CudaOp_FRAMEWORK_VERSION} ${CudaOp_VARIANT}]")')
    text = box.configure(f"-DPython_EXECUTABLE={python}", source=project).text
    assert re.search(r"\[(2\.\d+)\.\d+ torch\1-cu\d+\.\d+-\w+\]", text)
    box.make()
    library = box / "build/libaxpy.so"
    assert "axpy is right on cpu" in box.run(python, ROOT / "examples/torch/check.py", library).text
    torchs = box.run(python, "-c", ONE_CUDART, library).stdout.strip()
    folder, name = torchs.rsplit("/", 1)
    needed = box.dynamic(library, "NEEDED")
    assert [item for item in needed if "cudart" in item] == [name]
    assert "libtorch_python.so" not in needed
    assert [item for item in box.dynamic(library, "RUNPATH") if not item.endswith("torch/lib")] == [
        folder
    ]
