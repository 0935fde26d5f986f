import pytest

import theorycheck as tc


@pytest.fixture
def figure_2():
    """The graph of Figure 2(a), with a symbol on every edge."""
    edges = {"12": "a", "23": "b", "24": "c", "13": "d", "14": "e", "34": "f"}
    return tc.Model({(f"Z{a}", f"Z{b}"): w for (a, b), w in edges.items()}, measured=["Z1", "Z2", "Z3", "Z4"])
