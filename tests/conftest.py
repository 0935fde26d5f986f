import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
