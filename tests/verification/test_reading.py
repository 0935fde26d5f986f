import json

import pytest

import theorycheck as tc
from theorycheck.cli.main import main

TRUE = tc.effect(tc.example("bow"), "X", "Y").to_dict()
OTHER = tc.effect(tc.example("instrument"), "T", "Y").to_dict()


@pytest.mark.parametrize(
    ("wrap", "place"),
    [
        (lambda result: {"runs": [1, {"mine": result}]}, "runs[1].mine"),
        (lambda result: {"kind": "study", "model": "bow", "result": result}, "result"),
        (lambda result: {"format": 1, "A": OTHER, "B": result}, "B"),
        (lambda result: {"format": 1, "effects": [OTHER, result]}, "effects[1]"),
        (lambda result: {"format": "mine", "effects": {"first": result}}, "effects.first"),
        (lambda result: {"status": "done", "witness": "Ann", "result": result}, "result"),
        (lambda result: OTHER | {"compare": result}, "compare"),
    ],
)
def test_a_result_is_found_in_a_users_own_json(wrap, place):
    assert tc.verify(json.dumps(wrap(TRUE))).status == "holds"
    assert f"at {place}.values is rejected" in tc.verify(wrap(TRUE | {"values": ["c"]})).reason


def test_results_may_be_given_as_objects_in_a_list():
    report = tc.check(tc.example("bow"))
    assert tc.verify([report.transpose, {"again": report.transpose}]).reason.startswith("2 witnesses")


@pytest.mark.parametrize("unit", ["{},", "[[]],", '{"a":1},', "0,"])
def test_json_whose_values_would_not_fit_in_memory_is_refused(unit, tmp_path, capsys):
    path = tmp_path / "large.json"
    path.write_text("[" + unit * (28_000_000 // len(unit)) + "0]")
    assert main(["verify", str(path)]) == 2
    assert "too many values" in capsys.readouterr().err


def test_data_that_holds_itself_is_refused():
    circle = []
    circle.append(circle)
    with pytest.raises(tc.LimitError, match="nesting"):
        tc.verify(circle)


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ('{"status": "holds", ' + json.dumps(TRUE)[1:], "'status' is given twice"),
        ("[" * 100_000, "not JSON"),
        ({"runs": [TRUE | {"format": 2}]}, r"at runs\[0\], the result has format 2"),
        ({"format": 1, "model": TRUE["model"]}, "no witness or result"),
    ],
    ids=["repeated key", "deep", "newer", "only a model"],
)
def test_what_cannot_be_judged_is_an_error(subject, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.verify(subject)


def test_a_model_past_a_limit_leaves_the_result_undecided():
    assert tc.verify(OTHER | {"model": 'T -> Y [beta="a^5000"]'}).status == "undecided"
