import pytest

pytest.register_assert_rewrite("compile.outcome", "compile.small")


@pytest.fixture
def box(box):
    """A cache and a temporary folder of its own, and gcc's and nvcc's defaults for colours."""
    box.own_cache()
    (box / "tmp").mkdir()
    box.env.update(TMPDIR=str(box / "tmp"), TERM="xterm")
    for name in ("GCC_COLORS", "NO_COLOR", "SOURCE_DATE_EPOCH"):
        box.env.pop(name, None)
    return box
