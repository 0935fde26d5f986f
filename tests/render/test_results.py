"""Every public result against every format, `draw` and `derive`."""

import inspect
import json
import re
from functools import cache
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.core.results import LaidOut, Result
from theorycheck.render.export import ExportFormat

FORMATS = get_args(ExportFormat)
BOW, FIGURE, PROXY = map(tc.example, ("bow", "figure2a", "proxy"))
CHAIN = tc.parse("A -> B [beta=0.8]  B -> C [beta=-0.7]")
PICTURE = {"svg", "tikz", "latex"}
MODEL = PICTURE | {"dagitty", "dot", "lavaan"}
TABLE = {"latex", "booktabs", "markdown"}
NAIVE, WIDER = tc.parse("X -> Y"), tc.parse("{H K} [latent]  X -> Y  {H K} -> {X Y}")


def data():
    noise = np.random.default_rng(0).exponential(size=(600, 2))
    return noise @ np.array([[1, 0.8], [0, 1]])


# How to make each result, and the formats that it has beside JSON.
RESULTS = {
    "model": (lambda: BOW, MODEL),
    "mixed model": (lambda: tc.parse("H [latent] Z [measured] H -> Z"), MODEL),
    "duals": (lambda: tc.duals(BOW), PICTURE),
    "drawing": (lambda: tc.draw(BOW), MODEL),
    "two drawings": (lambda: tc.draw(BOW, BOW), PICTURE),
    "derivation": (lambda: tc.derive(BOW, "swap"), {"latex"}),
    "step": (lambda: tc.derive(BOW, "swap").steps[0], set()),
    "matrix": (lambda: tc.mixing_matrix(FIGURE, overall=True), {"latex"}),
    "canonical form": (lambda: tc.canonical_form(FIGURE), MODEL),
    "path": (lambda: next(tc.paths(BOW, "H", "Y")), set()),
    "class": (lambda: tc.equivalence_class(BOW), PICTURE),
    "class of one": (lambda: tc.equivalence_class(PROXY), MODEL),
    "report": (lambda: tc.check(FIGURE), MODEL | TABLE),
    "mixed report": (lambda: tc.check(tc.parse("H [latent] Z [measured] H -> Z")), MODEL | TABLE),
    "condition": (lambda: tc.check(BOW).edge_conditions[0], set()),
    "violation": (lambda: tc.check(FIGURE).faithfulness_b, MODEL),
    "comparison": (lambda: tc.equivalent(FIGURE, tc.example("figure2b")), PICTURE),
    "claim": (lambda: tc.check(BOW).separability.claim, set()),
    "bare verdict": (lambda: tc.Verdict("holds", "it does", "here"), set()),
    "effect": (lambda: tc.effect(BOW, "X", "Y"), PICTURE | TABLE),
    "effects": (lambda: [made("effect"), made("identified effect")], TABLE),
    "identified effect": (lambda: tc.effect(PROXY, "T", "Y", given="graph"), MODEL | TABLE),
    "effect with a rival": (lambda: tc.effect(BOW, "X", "Y", given="graph"), PICTURE | TABLE),
    "effect on a wider graph": (lambda: tc.effect(BOW, "X", "Y", given=WIDER), PICTURE | TABLE),
    "effect with no value": (lambda: tc.effect(BOW, "X", "Y", given=NAIVE), PICTURE | TABLE),
    "known report": (lambda: tc.check(BOW, given="graph"), MODEL | TABLE),
    "undecided report": (lambda: tc.check(BOW, given="graph", budget=1), MODEL | TABLE),
    "report on another graph": (lambda: tc.check(BOW, given=NAIVE), PICTURE | TABLE),
    "open parameter": (lambda: made("known report").not_by_covariances[0], set()),
    "remedies": (lambda: tc.remedies(BOW, "X", "Y"), MODEL | TABLE),
    "no remedy": (lambda: tc.remedies(PROXY, "T", "Y"), MODEL | TABLE),
    "remedy": (lambda: made("remedies")[0], MODEL),
    "explanation": (lambda: tc.explains(WIDER, BOW), PICTURE),
    "no explanation": (lambda: tc.explains(NAIVE, BOW), PICTURE),
    "same distributions": (lambda: tc.equivalent(NAIVE, BOW, "distribution"), PICTURE),
    "false claim": (lambda: tc.holds(BOW, "cov(X, Y) == 0"), MODEL | TABLE),
    "true claim": (lambda: tc.holds(BOW, "effect(X, Y) == beta(X -> Y)"), MODEL | TABLE),
    "implications": (lambda: tc.implications(CHAIN), MODEL | TABLE),
    "implication": (lambda: made("implications")[0], set()),
    "quantity": (lambda: tc.quantity(BOW, "2 * beta(X -> Y)"), PICTURE | TABLE),
    "twin": (lambda: tc.twin(BOW), MODEL),
    "no twin": (lambda: tc.twin(PROXY), set()),
    "exceptions": (lambda: tc.exceptions(BOW), MODEL | TABLE),
    "exception": (lambda: tc.exceptions(BOW)[0], set()),
    "counterexample": (lambda: tc.find_counterexample(lambda m: len(m.edges) < 2, "me", max_nodes=3), MODEL),
    "no counterexample": (lambda: tc.find_counterexample(lambda m: True, "ur", max_nodes=2), set()),
    "verification": (lambda: tc.verify(made("counterexample")), set()),
    "census": (lambda: tc.census(2, "me"), TABLE),
    "audit": (lambda: tc.audit(2), TABLE),
    "audited claim": (lambda: next(iter(tc.audit(2))), set()),
    "recovery": (lambda: tc.recover(tc.mixing_matrix(BOW), "ur"), MODEL),
    "fit": (lambda: tc.fit(data(), "ur"), MODEL | TABLE),
    "estimated effect": (
        lambda: tc.Fit(BOW.subs(c=1, p=2, q=3), "ur", "paper", 9).effect("X", "Y"),
        PICTURE | TABLE,
    ),
    "given fit": (lambda: tc.fit(data(), graph=tc.parse("X1 -> X2")), MODEL | TABLE),
    "given effect": (lambda: made("given fit").effect("X1", "X2"), MODEL | TABLE),
    "estimated quantity": (lambda: made("given fit").quantity("2 * effect(X1, X2)"), set()),
    "estimator": (lambda: tc.SEMEstimator("ur").fit(data()), MODEL),
    "unfitted estimator": (lambda: tc.SEMEstimator("ur"), set()),
    "separation": (lambda: tc.overcomplete_ica(data()), {"latex"}),
    "sample": (lambda: tc.sample(CHAIN, 10), MODEL),
    "score": (lambda: tc.score(CHAIN, CHAIN), set()),
    "array": (data, set()),
    "text": (lambda: "A -> B", set()),
}


@cache
def made(name):
    return RESULTS[name][0]()


def check_content(text, format):
    if format == "json":
        assert isinstance(json.loads(text), dict)
    elif format == "svg":
        assert ElementTree.fromstring(text).find(".//{*}text") is not None
    elif format == "markdown":
        assert "|---|" in text or "no remedy" in text or "has no value" in text
    elif format in ("latex", "tikz", "booktabs") and "no remedy" not in text and "has no value" not in text:
        assert sorted(re.findall(r"\\begin\{(\w+)", text)) == sorted(re.findall(r"\\end\{(\w+)", text)) != []


@pytest.mark.parametrize("name", RESULTS)
def test_each_format_works_or_is_refused_with_those_that_do(name, tmp_path):
    result = made(name)
    expected = RESULTS[name][1] | (
        {"json"} if hasattr(result, "to_dict") or isinstance(result, tc.Model) else set()
    )
    for format in FORMATS:
        path = tmp_path / f"result.{format}"
        if format in expected:
            tc.write(result, path)
            assert path.read_text(encoding="utf-8") == tc.export(result, format)
            check_content(tc.export(result, format), format)
            if format == "json" and not isinstance(result, tc.Model):
                assert json.loads(tc.export(result, format)) == json.loads(json.dumps(result.to_dict()))
            if format in ("dagitty", "dot"):
                assert tc.read(path) == tc.draw(result, weights=True)._models[0]
        else:
            with pytest.raises(tc.TheoryCheckError, match="cannot export") as refusal:
                tc.write(result, path)
            reason = str(refusal.value).split(": ")[1]
            assert set(re.findall("|".join(FORMATS), reason)) == (expected or set(FORMATS))
            assert ("none of" in reason) == (not expected)
            assert not path.exists()


@pytest.mark.parametrize("name", RESULTS)
def test_whatever_holds_a_model_can_be_drawn_and_derived(name):
    if "svg" in RESULTS[name][1]:
        assert tc.draw(made(name), CHAIN)._models[-1] == CHAIN
        assert tc.derive(made(name), "mixing").steps
    else:
        for call in (tc.draw, lambda result: tc.derive(result, "mixing")):
            with pytest.raises(tc.TheoryCheckError, match=r"holds no model|expected a Model"):
                call(made(name))


def test_this_grid_covers_every_public_result():
    public = [value for name in tc.__all__ if isinstance(value := getattr(tc, name), type)]
    results = {kind for kind in public if issubclass(kind, Result) or hasattr(kind, "to_dict")} - {Result}
    assert {kind for kind in results if not inspect.isabstract(kind)} <= {type(made(n)) for n in RESULTS}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_has_the_kind_of_its_json(name):
    result = made(name)
    if isinstance(result, LaidOut) and not isinstance(
        result, tc.Degeneracy | tc.Implication | tc.Verification
    ):
        assert result.kind == result.to_dict()["kind"]


def test_a_result_stands_for_the_model_that_it_found():
    twin, found = made("twin"), made("counterexample")
    assert tc.draw(twin)._models == tc.draw(BOW, twin)._models == (BOW, twin.model)
    assert tc.draw(made("class"), weights=False)._models == tuple(made("class"))
    assert tc.parse(tc.export(found, "dagitty")) == found.counterexample
    assert str(tc.derive(twin, "mixing")) == str(tc.derive(twin.model, "mixing"))


def test_a_fit_keeps_its_doubts_in_a_drawing_and_a_derivation():
    fit = made("fit")
    svg = tc.export(tc.draw(fit, titles=["fitted"]), "svg")
    assert "±" in svg and "fitted" in svg
    assert "estimates" in tc.derive(fit, "mixing").scope
    doubtful = type(fit)(CHAIN, "ur", "cumulant", 9, warnings=["few rows"])
    assert "Notice: few rows" in str(tc.derive(doubtful, "mixing"))


def test_a_class_is_never_cut_short_in_a_drawing():
    pairs = [(f"A{i}", f"B{i}") for i in range(5)]
    found = tc.equivalence_class(tc.Model(pairs, measured=[name for pair in pairs for name in pair]))
    for call in (lambda: tc.draw(found), lambda: tc.draw(found, weights=False)):
        with pytest.raises(tc.LimitError, match="24"):
            call()
