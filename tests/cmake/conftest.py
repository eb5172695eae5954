import pytest
from support import resources

SET_UPS = [
    "Ninja",
    "Unix Makefiles",
    pytest.param("newest Ninja Multi-Config", marks=pytest.mark.standard),
    pytest.param("Ninja Multi-Config", marks=pytest.mark.full),
    pytest.param("newest Ninja", marks=pytest.mark.full),
    pytest.param("newest Unix Makefiles", marks=pytest.mark.full),
]


@pytest.fixture(params=SET_UPS)
def generator(request, box):
    """Each generator, under the system's CMake and the newest."""
    if request.param.startswith("newest"):
        box.on_path(resources.build_tools())
    return request.param.replace("newest ", "")
