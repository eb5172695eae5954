import os

import pytest

pytest.register_assert_rewrite("support")

from support.box import LEVEL, Box, has_gpu  # noqa: E402
from support.fake_machine import FakeMachine  # noqa: E402

LEVELS = ["quick", "standard", "full"]
NO_GPU = "needs a GPU"

# A hard link from a new environment would change the status time of headers that other tests are
# compiling, whose results would then not be cached.
os.environ.update(CONDA_ALWAYS_COPY="true", MAMBA_ALWAYS_COPY="true")


def pytest_collection_modifyitems(config, items):
    higher = LEVELS[LEVELS.index(LEVEL) + 1 :]
    left_out = [item for item in items if any(item.get_closest_marker(name) for name in higher)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
    for item in items:
        if item.get_closest_marker("gpu") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason=NO_GPU))


def pytest_sessionfinish(session, exitstatus):
    # Some suites have no test that is quick.
    if LEVEL == "quick" and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and NO_GPU not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"In CI, only the want of a GPU may skip a test: {report.longrepr}"


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that all workers of this run share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture
def box(tmp_path, shared, request):
    return Box(tmp_path, shared, gpu=bool(request.node.get_closest_marker("gpu")))


@pytest.fixture
def machine(tmp_path, shared):
    return FakeMachine(tmp_path, shared)
