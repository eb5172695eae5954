import pytest


@pytest.fixture
def box(box):
    """A cache of its own, and a launcher that counts compiles and then runs the file "hook"."""
    box.hide_toolkits()
    box.own_cache()
    counter, hook = box.write("compiles"), box.write("hook")
    box.env["CUDAOP_LAUNCHER"] = box.write(
        "launcher", f'#!/bin/sh\necho >> {counter}\n"$@" || exit\n. {hook}\n'
    )
    box.compiles = lambda: len(counter.read_text())
    return box
