import io
import sys

import pytest

from theorycheck.cli.main import main


@pytest.fixture
def run(capsys, monkeypatch):
    def run(command, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = main(command.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
