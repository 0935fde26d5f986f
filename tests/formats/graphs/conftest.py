import pytest

import theorycheck as tc


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "graph"

    def read_text(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return tc.read(path, **options)

    return read_text
