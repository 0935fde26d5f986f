import pytest

from tests.editing.lab import jupyter_lab


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
