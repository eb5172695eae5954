import pytest
from support import resources


@pytest.fixture
def meson(box, request):
    """Runs the newest Meson, or the version that the test names."""
    version = getattr(request, "param", None)
    folder = (
        resources.venv(f"meson-{version}", f"meson=={version}.*").parent
        if version
        else resources.build_tools()
    )
    return lambda *arguments, **options: box.run(folder / "meson", *arguments, **options)
