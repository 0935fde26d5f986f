"""Tables that break the assumptions, and codes for missing values."""

import json

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc
from tests.estimate.planted import CHAIN, as_array, draw, warned
from tests.estimate.spoiled import CLEAN, CODE, FEW, SERIAL, SPOILED, TWO, series, warnings_about
from theorycheck.cli.main import main


@pytest.mark.parametrize("kind", SPOILED)
def test_a_spoiled_column_is_named_with_the_cause(kind):
    cause, law = SPOILED[kind]
    (warning,) = [text for text in warnings_about(law, 1000, 1) if cause in text]
    assert "'a'" in warning
    assert "'b'" not in warning


@pytest.mark.parametrize("kind", CLEAN)
def test_a_clean_column_draws_no_warning(kind):
    assert [warnings_about(CLEAN[kind], rows, 2) for rows in (100, 1000, 5000)] == [[], [], []]


def test_a_sorted_table_is_no_series():
    table = pd.DataFrame(draw(CHAIN))
    assert tc.fit(table.sort_values("B"), "ur", latents=0).warnings == []


def test_every_kind_of_fit_warns():
    table = draw(CHAIN) | {"C": series(np.random.default_rng(0), 3000, 0.8)}
    table["B"] = table["B"].round().clip(-2, 2)
    for result in tc.fit(table, graph=CHAIN), tc.fit(table, "ur", latents=0), tc.overcomplete_ica(table):
        assert warned(result, SERIAL)
        assert warned(result, FEW)


def test_a_two_valued_column_that_is_known_to_have_no_cause_is_fine():
    table = draw(CHAIN)
    treated = 1.0 * (np.random.default_rng(1).random(3000) < 0.3)
    table = {"A": treated, "B": table["A"] + treated}
    assert warned(tc.fit(table, "ur", latents=0), TWO)
    assert not warned(tc.fit(table, "ur", latents=0, forbidden=[("B", "A")]), TWO)
    assert not warned(tc.fit(table, graph=tc.parse("A -> B")), TWO)


@pytest.fixture
def coded():
    table = draw(CHAIN)
    table["B"][:300], table["C"][290:310] = -999, 99.9
    return table


@pytest.mark.parametrize("missing", [[-999, 99.9], {"B": -999, "C": [99.9]}, np.float32([-999, 99.9])])
def test_named_codes_drop_their_rows(coded, missing):
    result = tc.fit(coded, "ur", latents=0, missing=missing)
    rest = tc.fit({name: column[310:] for name, column in coded.items()}, "ur", latents=0)
    assert (result.dropped_rows, result.model) == (tuple(range(310)), rest.model)
    assert not warned(result, CODE)


def test_the_estimator_takes_codes_by_position(coded):
    estimator = tc.SEMEstimator(latents=0, missing={1: -999}).fit(as_array(coded))
    assert estimator.result_.dropped_rows == tuple(range(300))
    assert warned(estimator.result_, "99.9 in 10 rows of 'X3'")


@pytest.mark.parametrize("flags", [["--missing=-999,99.9"], ["--missing", "-999", "--missing", "C=99.9"]])
def test_the_command_takes_codes(coded, tmp_path, capsys, flags):
    pd.DataFrame(coded).to_csv(path := tmp_path / "data.csv", index=False)
    assert main(["fit", str(path), "--family", "ur", "--latents", "0", "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["dropped_rows"] == list(range(310))


@pytest.mark.parametrize(
    ("missing", "message"),
    [("skip", "not 'skip'"), (None, "not 'None'"), (True, "not 'True'"), ({"Q": 9}, "unknown column .*'Q'")],
)
def test_bad_codes_are_refused(coded, missing, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(coded, "ur", missing=missing)
