import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import theorycheck as tc

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def outside():
    """The folder of graphs and data that others made, which the project does not ship."""
    path = os.environ.get("THEORYCHECK_OUTSIDE")
    if not path:
        pytest.skip("THEORYCHECK_OUTSIDE does not name the folder of third-party graphs and data")
    return Path(path)


@pytest.fixture
def figure_2():
    """The graph of Figure 2(a), with a symbol on every edge."""
    edges = {"12": "a", "23": "b", "24": "c", "13": "d", "14": "e", "34": "f"}
    return tc.Model({(f"Z{a}", f"Z{b}"): w for (a, b), w in edges.items()}, measured=["Z1", "Z2", "Z3", "Z4"])
