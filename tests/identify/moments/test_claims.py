"""Expressions: what they come to, claimed identities, and any quantity."""

import json
import math
import pickle
from itertools import combinations_with_replacement

import pytest
import sympy

import theorycheck as tc
from tests.identify.moments.planted import Planted
from theorycheck.cli.main import main
from theorycheck.editing.gestures import rename
from theorycheck.editing.sketch import Sketch

BOW, INSTRUMENT = tc.example("bow"), tc.example("instrument")
MEDIATION = tc.parse("X -> M [beta=a]; M -> Y [beta=b]; X -> Y [beta=c]; M <-> Y")
LAVAAN = "m ~ a*x\ny ~ b*m + c*x\nindirect := a*b\nshare := indirect/(indirect + c)\n"
REGRESSION = "effect(X, Y) == cov(X, Y)/cov(X, X)"


def test_implied_moments_are_those_of_planted_noises():
    model = tc.parse("X -> Y -> Z; X -> Z; Y <-> Z; X <-> Y")
    planted = Planted(model, 1)
    bare = Planted(model, 1)
    weights = sympy.Matrix(3, 3, lambda i, j: planted.weights.get(("XYZ"[j], "XYZ"[i]), 0))
    for part in bare.parts:
        for _, values in part:
            values.update(
                zip("XYZ", (sympy.eye(3) - weights) * sympy.Matrix([values[n] for n in "XYZ"]), strict=True)
            )
    at = {model.edges[edge]: weight for edge, weight in planted.weights.items()}
    for names in (key for k in (2, 3) for key in combinations_with_replacement("XYZ", k)):
        stem = "cum" if len(names) > 2 else "var" if names[0] == names[1] else "cov"
        at[sympy.Symbol("_".join([stem, *names[: 1 if stem == "var" else 3]]))] = bare.cumulant(*names)
    assert at[sympy.Symbol("cum_X_Y_Z")] != 0 == at[sympy.Symbol("cum_X_X_Z")]
    for names in ("XZ", "YZZ", "XYZ"):
        assert tc.implied(model, f"cum({', '.join(names)})").subs(at) == planted.cumulant(*names)


def test_a_measured_variable_has_the_moments_of_its_measurement():
    model = tc.parse("X [measured]; X -> Y [beta=c]")
    assert str(tc.implied(model, "cov(X, X)")) == "error_X + var_X"
    assert str(tc.implied(model, "cum(X, X, X)")) == "cum_X_X_X + cum_errorX_errorX_errorX"
    assert tc.holds(model, "cov(Y, Y | X) == var(Y) + c^2*var(X)*error(X)/(var(X) + error(X))")


def test_a_no_has_numbers_and_a_bias():
    verdict = tc.holds(BOW, REGRESSION)
    c, p, q, var_h, var_x = sympy.symbols("c p q var_H var_X")
    assert verdict.status == "fails" and verdict.bias == p * q * var_h / (p**2 * var_h + var_x)
    left, right = map(sympy.Rational, verdict.witness["sides"])
    assert (left, right - left) == (c.subs(verdict.at), verdict.bias.subs(verdict.at))


def test_a_yes_says_where_it_has_no_value():
    verdict = tc.holds(INSTRUMENT, "effect(T, Y) == cov(I, Y)/cov(I, T)")
    assert verdict and verdict.exceptions == (sympy.Symbol("a"),) and "where a = 0" in str(verdict)
    assert tc.holds(tc.parse("X -> Y"), REGRESSION).exceptions == ()
    assert tc.holds(BOW, "c == c*(p - q)/(p - q)").exceptions == (sympy.sympify("p - q"),)
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_a_formula_for_one_linear_cause_fails_at_an_arc():
    claim = "cum(X, Z, Z)*cum(X, X, X, Z) == cum(X, X, Z)*cum(X, X, Z, Z)"
    assert tc.holds(tc.parse("H [latent]; H -> {X Z}"), claim)
    assert not tc.holds(tc.parse("X <-> Z"), claim)


def test_constraints_and_marks_count():
    assert tc.holds(
        tc.parse('X -> Y [beta=c]; assume="var(X) == var(Y)"'), "cov(Y, Y) == cov(X, X)*(1 + c^2)"
    )
    verdict = tc.holds(tc.parse("X [gaussian]; X -> Y"), "cum(X, X, Y) == 0")
    assert verdict and "marked_gaussian" in verdict.to_dict()["assumes"]


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("cov(X, Q) == 1", "character 1: unknown variable 'Q'"),
        ("1 == c + cov(H, X)", "character 10: H is latent"),
        ("c == d", "character 6: unknown symbol 'd'"),
        (
            "c == 1/effect(Y, X)",
            r"character 8: it divides by effect\(Y, X\), which is zero on the whole model",
        ),
        ("c == effect(Y, X)^-1*effect(Y, X)", "character 6: it divides by"),
        ("c == 2 c", "found 'c' at character 8"),
        ("beta(Y -> X) == 0", r"the model has no beta\(Y -> X\)"),
        ("cov(X) == 1", r"write cov\(X, Y\)"),
        ("__import__('os') == 1", "there is no function"),
        ("c > 0", "write expression == expression"),
        ("c == c == c", "write expression == expression"),
        ("cov(X, Y | X, X) == cum(X, X, X, X, X, X, X, X, X)", "too many variables in a cumulant"),
    ],
)
def test_bad_claims(claim, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.holds(BOW, claim)


def test_edited_verdicts_are_rejected():
    no, yes = tc.holds(BOW, REGRESSION).to_dict(), tc.holds(BOW, "c == effect(X, Y)").to_dict()
    assert tc.verify([no, yes]).status == "holds"
    for edited in (
        no | {"bias": "p*q"},
        no | {"status": "holds"},
        no | {"witness": no["witness"] | {"sides": ["2", "3"]}},
        no | {"witness": no["witness"] | {"at": no["witness"]["at"] | {"var_Y": "-1"}}},
        yes | {"witness": yes["witness"] | {"claim": REGRESSION}},
    ):
        assert tc.verify(edited).status == "fails"


@pytest.mark.parametrize(
    ("model", "expression", "degree"),
    [
        (MEDIATION, "a*b", math.inf),
        (MEDIATION, "a*b + c", 1),
        (MEDIATION, "var(M)/cov(M, M)", 1),
        (MEDIATION, "var(Y) - beta(M <-> Y)^2/var(M)", 1),
        (BOW, "c", 2),
        (BOW, "2*c + q/p", 1),
        (tc.parse('F [latent]; F -> {A B C}; assume="var(F) == 1"'), "beta(F -> A)", 2),
        (tc.parse('F [latent]; F -> {A B C}; assume="var(F) == 1"'), "beta(F -> A)^2", 1),
    ],
)
def test_quantities(model, expression, degree):
    found = tc.quantity(model, expression)
    assert (found.degree, found.identified) == (degree, degree == 1)
    assert (found.moment_formula is not None) == (degree == 1) and expression in str(found)
    assert sympy.cancel(found.true_value() - tc.implied(model, expression)) == 0
    assert tc.verify(saved := found.to_dict()).status == "holds"
    assert tc.verify(saved | {"expression": f"{expression} + 1"}).status == "fails"
    assert pickle.loads(pickle.dumps(found)) == found
    assert tc.derive(found, "effect").steps


def test_defined_names_are_reported_and_survive_every_format(tmp_path):
    model = tc.parse(LAVAAN)
    assert "indirect" in str(tc.check(model)) and tc.verify(tc.check(model)).status == "holds"
    copies = [
        tc.Model.from_networkx(model.to_networkx()),
        pickle.loads(pickle.dumps(model)),
        model.add("z -> x"),
    ]
    for suffix in ("dag", "json", "dot", "lav"):
        tc.write(model, tmp_path / f"model.{suffix}")
        copies.append(tc.read(tmp_path / f"model.{suffix}"))
    for copy in copies:
        assert tc.holds(copy, "share == beta(x -> m)*beta(m -> y)/effect(x, y)") and tc.quantity(
            copy, "share"
        )
    assert "the definition of share went with its parameter" in model.remove("x -> y").notices
    assert "the definition of root is left out" in tc.parse(LAVAAN + "root := sqrt(a)").notices[-1]


def test_a_claim_for_a_search():
    result = tc.find_counterexample(
        "effect(X, Y)*cov(X, X) == cov(X, Y)", "admg", max_nodes=3, premise=lambda m, a, b: (a, b) in m.edges
    )
    assert len(result.counterexample.kinds) == 2 and result.counterexample.bidirected
    assert tc.verify(result).status == "holds"


def test_commands(capsys):
    assert main(["holds", "bow", REGRESSION]) == 1 and "bias" in capsys.readouterr().out
    assert main(["implied", "bow", "effect(H, Y)"]) == 0 and capsys.readouterr().out == "c*p + q\n"
    for words in (
        ["holds", "bow", "c == c"],
        ["quantity", "bow", "2*c + q/p"],
        ["implications", "proxy", "--order", "3"],
    ):
        assert main([*words, "--json"]) == 0
        assert tc.verify(json.loads(capsys.readouterr().out)).status == "holds"


def test_past_the_budget_a_claim_is_undecided():
    verdict = tc.holds(tc.parse('X -> Y; assume="var(X)^2 + var(X) == 3"'), "cov(X, X) == 1")
    assert verdict.status == tc.verify(verdict).status == "undecided" and "undecided" in str(verdict)


def test_the_editor_keeps_definitions_through_a_rename():
    sketch = Sketch(tc.parse(LAVAAN), {})
    rename(sketch, {"name": "m", "text": "k"})
    assert tc.holds(sketch.model(), "indirect == beta(x -> k)*beta(k -> y)")
