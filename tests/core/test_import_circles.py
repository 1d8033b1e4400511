"""No module imports itself by way of others.

Imports inside functions and under TYPE_CHECKING count too.
"""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("memoryhub", cache_dir=None)
    importers = {
        module: graph.find_modules_that_directly_import(module)
        for module in graph.modules
    }
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        _, circle = error.args
        pytest.fail(" imports ".join(circle))
