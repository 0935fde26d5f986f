"""`theorycheck fit`."""

import json

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc
from tests.estimate.planted import BLURRED, draw
from theorycheck.cli.main import main


@pytest.fixture
def path(tmp_path):
    columns = draw(BLURRED)
    columns["A"][2] = np.nan
    pd.DataFrame(columns).assign(site="north").to_csv(tmp_path / "data.csv", index=False)
    return str(tmp_path / "data.csv")


USUAL = ["--family", "me", "--measured", "B", "--columns", "A,B,C,D"]


def test_the_output_is_a_model_and_warnings_go_to_standard_error(path, capsys):
    assert main(["fit", path, *USUAL, "--missing", "drop"]) == 0
    output = capsys.readouterr()
    assert tc.parse(output.out).kinds == BLURRED.kinds
    assert set(tc.parse(output.out).edges) == set(BLURRED.edges)
    assert output.err == "warning: dropped 1 of 3,000 rows, which had a missing or infinite value\n"


def test_json_with_knowledge_and_resamples(path, capsys):
    more = ["--missing", "drop", "--require", "C,D", "--forbid", "A,C", "--bootstrap", "2", "--workers", "1"]
    assert main(["fit", path, *USUAL, *more, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    frequencies = {(edge["parent"], edge["child"]): edge["frequency"] for edge in data["edges"]}
    assert frequencies == dict.fromkeys([*BLURRED.edges, ("C", "D")], 1)
    assert (data["format"], data["dropped_rows"]) == (1, [2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            USUAL,
            "'A' has 1 missing value, on line 4. Correct the data, or drop such rows with --missing drop",
        ),
        (["--family", "ur"], "site"),
        (["--family", "me", "--columns", "B,C", "--measured", "Z"], "unknown measured column 'Z'"),
    ],
)
def test_bad_input_exits_2_with_one_message(path, capsys, arguments, message):
    assert main(["fit", path, *arguments]) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert output.out == ""


def test_a_graph_is_fitted_to_the_columns_that_it_uses(path, tmp_path, capsys):
    graph = tmp_path / "graph.dag"
    graph.write_text("B -> C")
    assert main(["fit", path, "--graph", str(graph), "--controls", "D", "--json"]) == 0
    output = capsys.readouterr()
    saved = json.loads(output.out)
    assert (saved["order"], saved["controls"], saved["rows"]) == (2, ["D"], 3000)
    assert "notice: the graph does not use the columns 'A', 'site'" in output.err
    assert tc.verify(saved).status == "holds"


@pytest.mark.parametrize(
    "table, options, message",
    [
        (None, ["--graph", "bow"], "unknown column 'X'"),
        (None, ["--graph", "bow", "--family", "ur"], "not both"),
        (None, [], "either --family"),
        (",X,Y,Z\nX,2,1,0\nY,1,2,1\nZ,0,1,2\n", ["--graph", "bow"], "covariance matrix"),
    ],
)
def test_a_graph_that_cannot_be_fitted_is_refused_with_the_cause(
    path, tmp_path, capsys, table, options, message
):
    if table:
        (tmp_path / "data.csv").write_text(table)
    assert main(["fit", path, *options]) == 2
    assert message in capsys.readouterr().err
