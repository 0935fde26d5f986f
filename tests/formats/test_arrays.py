"""Every holder of an array is read alike by every call, and results feed the next call."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sympy

import theorycheck as tc
from theorycheck.estimate.data import read_data

CHAIN = tc.parse("A -> B [beta=0.8]  B -> C [beta=-0.5]")
WITH_ERROR = tc.parse("A -> B [beta=0.8]  B -> C [beta=-0.5]", measured=["B"])


def structured(rows):
    return np.array(list(map(tuple, rows)), dtype=[(f"X{n + 1}", int) for n in range(len(rows[0]))])


HOLDERS = {
    "lists": lambda rows: rows,
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "list of arrays": lambda rows: list(np.array(rows)),
    "list of series": lambda rows: list(map(pd.Series, rows)),
    "array": np.array,
    "objects": lambda rows: np.array(rows, dtype=object),
    "masked": np.ma.masked_array,
    "structured": structured,
    "sparse array": scipy.sparse.coo_array,
    "sparse matrix": scipy.sparse.dok_matrix,
    "dense of sparse": lambda rows: scipy.sparse.csr_matrix(rows).todense(),
    "sympy": sympy.Matrix,
    "pandas": lambda rows: pd.DataFrame(structured(rows)),
    "nullable": lambda rows: pd.DataFrame(structured(rows), dtype="Int64"),
    "polars": lambda rows: pl.DataFrame(structured(rows)),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_call_takes_every_holder(hold):
    chain = tc.parse("X1 -> X2 [beta=2]  X2 -> X3 [beta=3]")
    assert tc.from_adjacency(hold([[0, 2, 0], [0, 0, 3], [0, 0, 0]]), orientation="parent-child") == chain
    found = tc.recover(hold([[1, 0, 0], [2, 1, 0], [6, 3, 1]]), "ur")
    assert (found.model, found.method, found.warnings) == (chain, "exact", [])
    samples = np.random.default_rng(0).integers(100, size=(30, 3)).tolist()
    data = read_data(hold(samples), None, "error")
    assert (data.names, data.values.tolist()) == (("X1", "X2", "X3"), samples)


CALLS = {
    "adjacency": lambda value, **options: tc.from_adjacency(value, orientation="parent-child", **options),
    "recover": lambda value, **options: tc.recover(value, "ur", **options),
    "fit": lambda value, **options: tc.fit(value, "ur", **options),
}
SQUARE = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
NAMED = pd.DataFrame(SQUARE, index=list("abc"), columns=list("abc"))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        ([[0, 1], [0]], {}, "ragged: row 2 has 1"),
        ([1, 2], {}, "row 1 is '1'"),
        (np.zeros((2, 2, 2)), {}, "3 dimensions"),
        (pd.Series([1, 2]), {}, "1 dimension:"),
        (object(), {}, "not object"),
        ("w.csv", {}, "not a file name"),
        (pl.DataFrame({"a": [1]}).lazy(), {}, "collect"),
        ([pd.Series({"a": 0, "b": 1}), pd.Series({"b": 0, "a": 0})], {}, "different indices"),
        (SQUARE, {"names": ["a", "b"]}, "2 names for 3"),
        (SQUARE, {"names": set("abc")}, "no order"),
        (SQUARE, {"names": list("aba")}, "'a' is repeated"),
        (NAMED, {"names": list("acb")}, "2 is labelled 'b', but names calls it 'c'"),
    ],
)
def test_every_call_refuses_in_the_same_words(call, value, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        call(value, **options)


@pytest.mark.parametrize("call", ["adjacency", "recover"])
def test_a_matrix_is_not_guessed_from_a_mapping_or_through_a_mask(call):
    with pytest.raises(tc.TheoryCheckError, match="rows or the columns"):
        CALLS[call]({"a": [0, 1], "b": [0, 0]})
    with pytest.raises(tc.TheoryCheckError, match=r"row '?X?1.*column '?X?2"):
        CALLS[call](np.ma.masked_equal([[0, 7], [0, 0]], 7))


def test_names_replace_the_labels_that_a_library_made_up():
    for frame in (pd.DataFrame(SQUARE), pl.DataFrame(SQUARE, orient="row")):
        assert CALLS["adjacency"](frame, names=list("abc")) == tc.parse("a -> b -> c")
    assert CALLS["adjacency"](pd.DataFrame(SQUARE).iloc[::-1]) == tc.parse("0 -> 1 -> 2")


@pytest.mark.parametrize(("model", "family"), [(CHAIN, "ur"), (WITH_ERROR, "me")])
def test_results_chain(model, family):
    def graph(found):
        return set(found.edges), dict(found.kinds)

    sample = tc.sample(model, 4000, noise="exponential")
    assert np.array_equal(np.asarray(sample), sample.values)
    assert graph(tc.fit(sample, family).model) == graph(model)
    estimator = tc.SEMEstimator(family).fit(sample)
    assert (graph(estimator.result_.model), list(estimator.feature_names_in_)) == (graph(model), list("ABC"))
    for matrix in (tc.overcomplete_ica(sample), tc.perturbed_matrix(model, 0), tc.mixing_matrix(model, True)):
        assert graph(tc.recover(matrix, family).model) == graph(model)


def test_a_result_may_be_renamed_but_not_reordered():
    matrix = tc.perturbed_matrix(WITH_ERROR, 0)
    assert tc.recover(matrix, "me", names=list("xyz")).model.kinds["y"] == "measured"
    with pytest.raises(tc.TheoryCheckError, match="labelled 'A'"):
        tc.recover(matrix, "me", names=list("BAC"))


def test_samples_and_mixing_matrices_are_not_taken_for_each_other():
    with pytest.raises(tc.TheoryCheckError, match="this is a table of samples"):
        tc.recover(tc.sample(CHAIN, 3), "ur")
    for matrix in (tc.perturbed_matrix(CHAIN, 0.1), tc.mixing_matrix(CHAIN)):
        for call in (CALLS["fit"], CALLS["adjacency"]):
            with pytest.raises(tc.TheoryCheckError, match="this is a mixing matrix"):
                call(matrix)


def test_a_name_that_looks_like_an_error_column_marks_nothing():
    model = tc.parse(
        'A -> "error(B)" [beta=2]  B -> "error(B)" [beta=3]  A -> "A)" [beta=5]', measured=["A)"]
    )
    assert tc.recover(tc.mixing_matrix(model, overall=True), "me").model == model
