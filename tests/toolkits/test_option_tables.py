import collections

import pytest
from compile import compilers
from support import resources


@pytest.mark.parametrize("toolkit", resources.TOOLKITS)
def test_the_table_has_every_option_that_nvcc_lists(box, toolkit):
    resources.use_toolkit(box, toolkit)
    options = compilers.nvcc_help(box.probe()["cuda"]["nvcc"])
    assert len(options) > 100
    table = {name: row for row in compilers.table("nvcc") for name in row["names"]}
    listed = {name: option.takes for option in options for name in option.names}
    assert [name for name in listed if name not in table] == []
    assert {name: table[name]["takes"] for name in listed} == listed
    assert [o.names for o in options if table[o.names[0]] is not table[o.names[1]]] == []


@pytest.mark.parametrize("table", ["nvcc", "host", "linker", "nvrtc"])
def test_no_spelling_has_two_rows(table):
    rows = compilers.table(table)
    counts = collections.Counter((name, row["takes"]) for row in rows for name in row["names"])
    assert set(counts.values()) == {1}, counts.most_common(5)
