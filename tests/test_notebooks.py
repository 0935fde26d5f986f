"""The notebooks run, and are committed with their outputs."""

import os
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def shown(notebook):
    """For each code cell, the kinds of its outputs: their MIME types, or the name of their stream."""
    return [
        sorted({kind for output in cell.outputs for kind in output.get("data") or [output.get("name")]})
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


def test_there_are_six():
    assert len(NOTEBOOKS) == 6


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_what_is_stored(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    stored = shown(notebook)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert shown(notebook) == stored
    assert not any("stderr" in kinds for kinds in stored)
