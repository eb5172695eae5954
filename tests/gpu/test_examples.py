"""The examples give right results on a GPU, built by CMake and built at run time."""

import pytest
from support import resources

pytestmark = pytest.mark.gpu


def test_plain(box):
    box.configure(source=box.example("plain"))
    box.make()
    for program in ("ahead_of_time", "at_run_time"):
        assert "100003 values right on the GPU" in box.run(f"build/{program}").text


@pytest.mark.parametrize("way", ["cmake", "run time"])
def test_torch(box, way):
    python = resources.torch_python()
    folder = box.example("torch")
    if way == "cmake":
        box.configure(f"-DPython_EXECUTABLE={python}", "-DCMAKE_BUILD_TYPE=Release", source=folder)
        box.make()
        library = box / "build/libaxpy.so"
    else:
        library = box.build(
            "axpy", "axpy.cpp", "axpy.cu", "--framework=torch", "--python", python, cwd=folder
        )
    assert "axpy is right on cuda" in box.run(python, folder / "check.py", library).text


def test_doctor_runs_a_kernel(box):
    assert "run on the GPU: ok" in box.cudaop("doctor").text
