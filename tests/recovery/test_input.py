import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from theorycheck.cli.main import main
from theorycheck.formats.arrays import MIXING, LabelledArray, RowCells
from theorycheck.recovery import recover

CHAIN = [[1, 0, 0], [2, 1, 0], [6, 3, 1]]
NOISY = [[1, 0.01, -0.02], [2.01, 0.99, 0.01], [5.98, 3.01, 1]]


@pytest.mark.parametrize(
    ("convert", "method"),
    [
        (np.array, "exact"),
        (sympy.Matrix, "exact"),
        (pd.DataFrame, "exact"),
        (lambda rows: pl.DataFrame(rows, orient="row"), "exact"),
        (lambda rows: [[Fraction(x, 3) for x in row] for row in rows], "exact"),
        (lambda rows: [[Decimal(x) / 10 for x in row] for row in rows], "exact"),
        (lambda rows: [[np.int64(x) for x in row] for row in rows], "exact"),
        (lambda rows: [[f"{x}*a/2" for x in row] for row in rows], "exact"),
        (lambda rows: np.array(rows, dtype=object), "exact"),
        (lambda rows: np.array(rows, dtype=float), "noiseless"),
        (lambda rows: sympy.Matrix(rows) * 0.5, "noiseless"),
        (lambda rows: [[f"{x}.0" for x in row] for row in rows], "noiseless"),
    ],
)
def test_kinds_of_matrix(convert, method):
    result = recover(convert(CHAIN), "ur")
    assert (dict(result.model.edges), result.method) == ({("X1", "X2"): 2, ("X2", "X3"): 3}, method)


def test_an_estimate_brings_its_names_and_standard_errors():
    values = np.c_[NOISY, [0, 1.0, 0]]
    errors = np.c_[np.full((3, 3), 0.02), [0, 0.02, 0]]
    estimate = LabelledArray(RowCells(values), list("ABC"), None, MIXING, ("B",), errors)
    wanted = recover(values, "me", names=list("ABC"), measured=["B"], noise=errors)
    result = recover(estimate, "me")
    assert (result.model, result.standard_errors) == (wanted.model, wanted.standard_errors)


def test_a_data_frame_names_its_rows():
    assert recover(pd.DataFrame(CHAIN, index=list("CAB")), "me").model.causal_order == ("C", "A", "B")


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[1, 0], [np.nan, 1]], {"names": ["A", "B"]}, r"row 2 \(B\), column 1: 'nan' is not a finite"),
        (np.array([[1, np.inf], [0, 1]]), {}, r"row 1 \(X1\), column 2: 'inf'"),
        (sympy.Matrix([[1, 0], [sympy.oo, 1]]), {}, "row 2 .* not a finite"),
        (np.ma.masked_equal(CHAIN, 6), {}, "row 3 .* column 1"),
        ([[1, None], [0, 1]], {}, "column 2: 'None' is not a real number"),
        ([[1j]], {}, "not a real number"),
        ([[True]], {}, "not a number"),
        ([["open(1)"]], {}, "not an expression"),
        ([[1e300, 0], [0, 1]], {}, "rescale"),
        ([[1, 0], [1]], {}, "ragged: row 2 has 1"),
        ([1, 2], {}, "one row per variable"),
        (np.zeros((2, 2, 2)), {}, "3 dimensions"),
        ("matrix.csv", {}, "expected a matrix"),
        ([], {}, "empty"),
        ([[1], [2]], {}, "2 x 1 matrix fits no model.*one row per variable"),
        ([[1, 0, 1], [2, 1, 0]], {"family": "me"}, "fits no model.*measured"),
        (CHAIN, {"names": ["A", "B"]}, "2 names for 3 rows"),
        (CHAIN, {"names": list("ABA")}, "'A' is repeated: give each row"),
        (CHAIN, {"names": set("ABC")}, "no order"),
        (pd.DataFrame(CHAIN, index=list("ABC")), {"names": list("ACB")}, "row 2 is labelled 'B'"),
        (CHAIN, {"family": "me", "measured": ["x1"]}, "did you mean 'X1'"),
        (CHAIN, {"measured": ["X1"]}, "SEM-UR has no measured"),
        (CHAIN, {"family": "me", "measured": ["X2", "X3"]}, "no error column for the measured X2"),
        (np.c_[CHAIN, [1.0, 0, 0]], {"family": "me", "measured": ["X1", "X2"]}, "error column .* X2"),
        (np.c_[NOISY, [1.0, 0.01, 0]], {"family": "me", "measured": ["X1", "X2"]}, "error column .* X2"),
        ([[1, 0, 0], [2, 1, 1]], {"family": "me", "measured": ["X2"]}, "several columns"),
        ([[1, 0, 0], [1, 1, 2], [0, 3, 1]], {"family": "me"}, "columns 2, 3 enter X2, X3 together"),
        ([[1, 0, 0], [1, 1, 2], [0, 3, 1]], {}, "none of X2, X3 has a noise of its own"),
        ([[1, 1], [0, 0]], {}, "row of X2 is all zeros"),
        ([[1, 0], [2, 0]], {"family": "me"}, "only zeros in column 2"),
        ([[1, 1], [2, 2], [1, 0]], {"family": "me", "measured": ["X3"]}, "breaks at X1, X2"),
        (np.zeros((2, 2)), {}, "all zeros"),
        (NOISY, {"noise": 0}, "no acyclic model"),
        (NOISY, {"noise": -1}, "noise must be"),
        (NOISY, {"noise": np.ones((2, 3))}, "standard errors.*shape"),
        (NOISY, {"noise": -np.ones((3, 3))}, "row 1, column 1 is negative"),
        ([["a"]], {"noise": 0.1}, "symbolic"),
        (NOISY, {"threshold": 0.1}, "only the methods"),
        (NOISY, {"method": "aog", "noise": 0.1}, "takes a threshold"),
        (CHAIN, {"method": "fast"}, "unknown method"),
        (CHAIN, {"budget": 0}, "budget"),
        (CHAIN, {"family": "both"}, "unknown family"),
        (np.random.default_rng(0).random((201, 201)), {}, "limit is 200"),
    ],
)
def test_bad_input(matrix, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        recover(matrix, **{"family": "ur"} | options)


@settings(max_examples=250)
@given(st.data())
def test_any_small_matrix_gets_a_model_or_a_clear_error(data):
    height, width = data.draw(st.integers(1, 4)), data.draw(st.integers(0, 6))
    entry = st.sampled_from(
        data.draw(st.sampled_from([[0, 0, 1, -1, 2], [0.0, 0.0, 1.0, -0.5, 0.013, 1e-9, 3e7]]))
    )
    matrix = [[data.draw(entry) for _ in range(width)] for _ in range(height)]
    measured = data.draw(st.sets(st.integers(0, height - 1)))
    options = data.draw(
        st.sampled_from([{}, {}, {"noise": 0.1}, {"method": "aog"}, {"method": "exhaustive"}])
    )
    try:
        result = recover(
            matrix, "me" if measured else "ur", names=range(height), measured=measured, **options
        )
    except tc.TheoryCheckError:
        return
    assert tc.parse(str(result)) == result.model
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["format"] == 1


def run(capsys, *arguments):
    code = main(["recover", *map(str, arguments)])
    return code, *capsys.readouterr()


def test_the_command_prints_a_model(tmp_path, capsys):
    (path := tmp_path / "w.csv").write_text(",n1,n2,e\nZ,1,0,1\nY,a/2,1,0\n")
    code, out, err = run(capsys, path, "--family", "me", "--measured", "Z")
    assert (code, err) == (0, "")
    assert tc.parse(out) == tc.parse('Z [measured]; Z -> Y [beta="a/2"]')


def test_the_command_reads_decimals_as_told(tmp_path, capsys):
    (path := tmp_path / "w.csv").write_text("1,0,0\n0.5,1,0\n0.401,0.8,1\n")
    (errors := tmp_path / "se.csv").write_text("0.01,0.01,0.01\n" * 3)
    for options, method, edges in [
        (["--exact"], "exact", 3),
        (["--noise", 0], "noiseless", 3),
        ([], "noisy", 2),
        (["--noise", errors], "noisy", 2),
        (["--method", "aog"], "aog", 2),
    ]:
        data = json.loads(run(capsys, path, "--family", "ur", "--names", "A,B,C", "--json", *options)[1])
        assert (data["method"], len(data["edges"]), data["edges"][0]["parent"]) == (method, edges, "A")


def test_the_command_warns_and_refuses_on_standard_error(tmp_path, capsys):
    np.savetxt(path := tmp_path / "w.txt", np.random.default_rng(0).random((5, 5)))
    code, out, err = run(capsys, path, "--family", "ur")
    assert code == 0 and "residual" in err and "# warning" in out
    path.write_text("1,0\nnan,1\n")
    code, out, err = run(capsys, path, "--family", "ur")
    assert (code, out) == (2, "") and "row 2" in err
