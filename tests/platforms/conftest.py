from pathlib import Path

import pytest
from support.box import made_once


@pytest.fixture
def soft_link_source():
    return Path(__file__).with_name("soft_link.cpp")


@pytest.fixture
def soft_link(box, soft_link_source):
    """That program, built for this machine."""

    def build(folder):
        folder.mkdir()
        box.program(soft_link_source, "-ldl", output=folder / "main")

    return made_once(box.shared / "soft-link", build) / "main"
