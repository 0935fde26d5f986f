"""Each fault in a table or an argument is named, with its place."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import theorycheck as tc
from tests.estimate.planted import CHAIN, as_array, draw, warned

GOOD = draw(CHAIN, 600)
ARRAY = as_array(GOOD)


def with_cell(value, row=4):
    return GOOD | {"B": [*GOOD["B"][:row].tolist(), value, *GOOD["B"][row + 1 :].tolist()]}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (GOOD | {"K": np.full(600, 0.1)}, "'K' is constant"),
        (GOOD | {"K": np.zeros(600)}, "'K' is constant"),
        (GOOD | {"y": 10 * GOOD["B"]}, r"'y' is a linear function of 'B' \("),
        (GOOD | {"y": (10 * GOOD["B"] + 5).astype(np.float32)}, r"'y' is a linear function of 'B' \("),
        (GOOD | {"sum": GOOD["A"] - GOOD["C"]}, r"'sum' is a linear function of 'A', 'C' \("),
        (with_cell(np.nan), "'B' has 1 missing value, in row 5.*missing=\"drop\""),
        (with_cell(None), "'B' has 1 missing value, in row 5"),
        (with_cell(-np.inf), "'B' has 1 infinite value, in row 5"),
        (GOOD | {"site": ["north", "south"] * 300}, "'site' holds text, such as 'north'"),
        (GOOD | {"code": ["1", "2"] * 300}, "'code' holds text"),
        (GOOD | {"day": [datetime.datetime(2020, 1, 1)] * 600}, "'day' (holds dates|has '2020)"),
        ({name: [1.0, 2, 4, 3] for name in "abcdef"}, "too few rows: 4 rows for 6 columns"),
        ({f"c{number}": GOOD["A"] for number in range(26)}, "has 26 and the limit is 25"),
        ({"A": GOOD["A"]}, "at least 2 columns"),
    ],
)
def test_a_bad_column_is_named(frame, columns, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(frame(columns), "ur")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame(ARRAY, columns=["A", "B", "A"]), "'A' is repeated"),
        (pd.DataFrame(GOOD).assign(kind=pd.Categorical([1, 2] * 300)), "'kind' holds text or categories"),
        (pd.DataFrame(with_cell(None), dtype="Float64"), "'B' has 1 missing value"),
        (pl.DataFrame(GOOD).lazy(), "collect"),
        (np.column_stack([ARRAY, ["a"] * 600]), "^column 'X4' holds text, such as 'a'"),
        (np.ma.masked_greater(ARRAY, 1.7), "'X1' has .* missing values"),
        (ARRAY + 1j, "not a real number"),
        (ARRAY.T, "transposed"),
        (ARRAY[:, 0], "two-dimensional"),
        (ARRAY[:0], "too few rows: 0"),
        ([[1, 2], [3]], "row 2 has 1 values"),
        ([], "two-dimensional"),
        (None, "not NoneType"),
        ("data.csv", "not a file name"),
        (GOOD | {"short": [1, 2]}, "differ in length"),
        (GOOD | {"one": 1}, "'one' is '1', not a list"),
        ({"A": GOOD["A"] * 1e-200, "B": GOOD["B"] * 1e200}, "units of 'A' and 'B' are too far apart"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(table, "ur")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "both"}, "unknown family"),
        ({"family": "me", "measured": ["b"]}, "unknown measured column 'b': did you mean 'B'"),
        ({"measured": ["B"]}, "SEM-UR has no measured"),
        ({"family": "me", "latents": 1}, "SEM-ME has no latents"),
        ({"latents": -1}, "latents must be a whole number"),
        ({"latents": 1.5}, "latents must be a whole number"),
        ({"latents": 3}, "limit for 3 columns is 2"),
        ({"names": ["A", "B"]}, "2 names for 3 columns"),
        ({"names": ["x", "y", "z"]}, "differs from the table's own"),
        ({"random_state": "a"}, "random_state"),
        ({"method": "rica"}, "unknown method"),
        ({"missing": True}, "missing values"),
        ({"trim": "no"}, "trim must be True or False"),
        ({"bootstrap": 10**6}, "too many bootstrap"),
        ({"workers": 0}, "workers"),
        ({"forbidden": ("A", "B")}, "pairs"),
        ({"forbidden": [("A", "Q")]}, "forbidden edge 'Q'"),
        ({"required": [("A", "B"), ("B", "A")]}, "required edges form a cycle"),
        ({"required": [("A", "A")]}, "is a cycle"),
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "both required and forbidden"),
        ({"required": [("A", "B")], "method": "paper"}, "cannot forbid or require"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(GOOD, **{"family": "ur"} | options)


def test_dropping_rows_is_reported():
    values = ARRAY.copy()
    values[3, 0], values[7, 2] = np.nan, np.inf
    result = tc.fit(values, "ur", missing="drop")
    assert (result.dropped_rows, result.rows) == ((3, 7), 598)
    assert warned(result, "dropped 2 of 600 rows")
    assert result.model == tc.fit(np.delete(values, [3, 7], axis=0), "ur").model
    with pytest.raises(tc.TheoryCheckError, match="every value is missing or infinite in 'E'"):
        tc.fit(GOOD | {"E": [None] * 600}, "ur", missing="drop")


def test_the_table_is_not_changed():
    values = ARRAY.copy()
    tc.fit(values, "ur")
    assert np.array_equal(values, ARRAY)


AWKWARD = {
    "binary": lambda random: random.integers(2, size=(300, 3)),
    "cauchy": lambda random: random.standard_cauchy((300, 3)).cumsum(axis=1),
    "one spike": lambda random: np.column_stack([np.arange(300) == 5, random.random((300, 2))]),
    "fewest rows": lambda random: random.random((20, 3)),
    "huge": lambda random: ARRAY * 1e307,
    "tiny": lambda random: ARRAY * 1e-305,
    "nearly collinear": lambda random: ARRAY[:, :1] + 1e-3 * random.random((600, 3)),
    "grid": lambda random: np.indices((5, 5, 5)).reshape(3, -1).T,
    "square": lambda random: np.column_stack([ARRAY[:, 0], ARRAY[:, 0] ** 2]),
}


@pytest.mark.parametrize(("family", "measured"), [("ur", []), ("me", ["X1", "X2"])])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_tables_give_finite_results_and_no_solver_warning(kind, family, measured):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = tc.fit(AWKWARD[kind](np.random.default_rng(0)), family, measured=measured)
    assert np.isfinite([result.test.p_value, *(end for edge in result.edges for end in edge.interval)]).all()
