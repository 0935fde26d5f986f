"""The notebooks run, and show what is stored in them. `python -m tests.test_notebooks` stores it anew."""

import os
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# A picture's layout depends on the version of Graphviz. Its `alt` text, which lists its edges, does not.
LAYOUT = re.compile(r'base64,[^"]*|max-width:\d+px')
WIDGET = "application/vnd.jupyter.widget-view+json"
EDITOR_ID = re.compile(r' (?:class|id)="theorycheck-[0-9a-f]{32}"')
DECIMAL = re.compile(r"(\d+\.\d+(?:e[-−+]\d+)?|\d+e[-−+]\d+)")


def executed(path):
    notebook = nbformat.read(path, as_version=4)
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, PATH=search_path):
        resources = {"metadata": {"path": folder}}
        client = NotebookClient(
            notebook, timeout=300, record_timing=False, coalesce_streams=True, resources=resources
        )
        client.execute()
    notebook.metadata.language_info = {"name": "python"}
    # Of an editor, only the picture and the verdict can be shown with no kernel.
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if WIDGET in (data := output.get("data", {})):
                cell.outputs.remove(output)
            for kind in data.keys() & {"text/html", "image/svg+xml"}:
                data[kind] = EDITOR_ID.sub("", data[kind])
    return notebook


def shown(notebook):
    """Each output, by its cell and its MIME type or stream."""
    return {
        (number, place, kind): LAYOUT.sub("", text)
        for number, cell in enumerate(notebook.cells)
        for place, output in enumerate(cell.get("outputs", ()))
        for kind, text in (output.get("data") or {output.name: output.text}).items()
    }


def test_the_first_notebook_links_to_every_other():
    first, *others = NOTEBOOKS
    text = "".join(cell.source for cell in nbformat.read(first, as_version=4).cells)
    assert re.findall(r"\]\((\S+\.ipynb)\)", text) == [path.name for path in others] != []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_what_is_stored(path):
    stored, fresh = shown(nbformat.read(path, as_version=4)), shown(executed(path))
    assert fresh.keys() == stored.keys()
    assert not any(kind == "stderr" for _, _, kind in stored)
    for key in stored:
        # An estimate's last digits differ between machines.
        ours, theirs = (DECIMAL.split(outputs[key].replace("−", "-")) for outputs in (fresh, stored))
        assert ours[::2] == theirs[::2], f"cell {key[0]} is stale: run python -m tests.test_notebooks"
        assert list(map(float, ours[1::2])) == pytest.approx(
            list(map(float, theirs[1::2])), rel=0.05, abs=1e-3
        )


if __name__ == "__main__":
    for path in NOTEBOOKS:
        nbformat.write(executed(path), path)
