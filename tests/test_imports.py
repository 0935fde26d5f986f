"""The package has no import circle, not even one hidden in a function or kept for type checkers."""

import grimp
import networkx


def test_no_modules_import_one_another():
    found = grimp.build_graph("theorycheck", cache_dir=None)
    # The top module only gathers the public names.
    modules = sorted(found.modules - {"theorycheck"})
    graph = networkx.DiGraph(
        (m, other) for m in modules for other in found.find_modules_directly_imported_by(m)
    )
    assert len(graph) > 100
    assert [part for part in networkx.strongly_connected_components(graph) if len(part) > 1] == []
