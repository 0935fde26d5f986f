"""Identification under the model's own assumptions: worked degrees, verdicts, comparisons and limits."""

import json
import math
import pickle
from itertools import combinations, permutations, product

import networkx as nx
import pytest
import sympy

import theorycheck as tc

INF = math.inf
BOW = "H [latent]  X -> Y [beta=c]  H -> X [beta=p]  H -> Y [beta=q]"
PROXY = f"{BOW}  H -> W"
ERROR = "X [measured, gaussian, gaussian_error]  Y [gaussian]  X -> Y"
LOOP = "X -> Y  Y -> X"
FACTOR = 'X [latent]  X -> {Y b c}  {X Y b c} [gaussian]  assume="var(X) == 1"'
TRIANGLE = "X -> Y -> Z -> X  {X Y Z} [gaussian]"
# The degree of the effect of X on Y, that from covariances, and whether it is identified.
WORKED = {
    BOW: (2, INF, False),
    f"{BOW}  H [gaussian]": (1, INF, True),
    f"{BOW}  X [gaussian]": (INF, INF, False),
    f"{BOW}  Y [gaussian]": (2, INF, False),
    f'{BOW}  assume="var(X) == var(Y)"': (1, INF, True),
    f"{PROXY}  {{X Y W}} [gaussian]": (1, INF, True),
    f"{PROXY}  H [gaussian]": (1, INF, True),
    f"{PROXY}  {{H X}} [gaussian]": (INF, INF, False),
    "X -> Y  X <-> Y": (INF, INF, False),
    "I -> X -> Y  X <-> Y": (1, 1, True),
    "I -> X -> Y  I <-> Y  X <-> Y": (INF, INF, False),
    "I -> X -> Y  {H K} [latent]  H -> {I Y}  K -> {X Y}": (1, INF, True),
    "I -> X -> Y  I <-> X  I <-> Y": (1, INF, True),
    "X [measured, gaussian_error]  Y [gaussian]  X -> Y": (1, INF, True),
    "X [measured, gaussian]  X -> Y": (INF, INF, False),
    f'{ERROR}  assume="error(X) == s"': (1, 1, True),
    f'{ERROR}  assume="error(X) == var(Y)"': (2, 2, True),
    LOOP: (2, INF, False),
    f"{LOOP}  X [gaussian]": (1, INF, True),
    f'{LOOP}  assume="var(X) == var(Y)"': (1, 2, True),
    TRIANGLE: (2, 2, False),
    FACTOR: (2, 2, False),
    f'{FACTOR}  assume="beta(X -> b) > 0"': (2, 2, True),
    f'{FACTOR}  assume="beta(X -> b) > 1/10"': (2, 2, True),
    "X -> Y  X <-> Y [beta=rho, fixed]": (1, 1, True),
    'X -> Y [beta=-1]  Y -> X [beta=2]  assume="beta(X -> Y) < 0"': (2, INF, True),
}
CHANGE_SCORE = "\n".join(
    [
        *(f"t{n} =~ 1*read{n}\nread{n} ~~ err*read{n}" for n in range(1, 5)),
        *(
            f"t{n} ~ 1*t{n - 1}\nch{n} =~ 1*t{n}\nch{n} ~ prop*t{n - 1}\nt{n} ~~ 0*t{n}\nch{n} ~~ 0*ch{n}"
            for n in range(2, 5)
        ),
        "slope =~ 1*ch2 + 1*ch3 + 1*ch4\nslope ~~ t1",
    ]
)
SIMPLEX = "\n".join([*(f"F{n} =~ 1*y{n}\ny{n} ~~ e*y{n}" for n in (1, 2, 3)), "F2 ~ F1\nF3 ~ F2"])
STANDARDISED = "\n".join(f"F{n} =~ NA*a{n} + b{n} + c{n}\nF{n} ~~ 1*F{n}" for n in (1, 2, 3))
SECOND_ORDER = "\n".join(
    [*(f"{f} =~ {f}1 + {f}2 + {f}3" for f in "MAR"), "top =~ M + A + R", "M ~~ A + R", "A ~~ R"]
)


def graph(text):
    return tc.parse(f"digraph {{ {text} }}")


def effect(text, **options):
    return tc.check(graph(text), **{"given": "graph"} | options).effect("X", "Y")


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("text", WORKED)
def test_the_worked_values(text):
    found = effect(text)
    assert (found.degree, found.covariance_degree, found.identified) == WORKED[text]
    assert found.by_covariances == {1: "one", INF: "infinite"}.get(found.covariance_degree, "finite")
    for result in (
        found,
        tc.check(found.model, given="graph"),
        tc.check(found.model, given="graph").weight("X", "Y"),
    ):
        assert tc.verify(json.loads(json.dumps(result.to_dict(), allow_nan=False))).status == "holds"
        assert "H_" not in str(result) and result._repr_mimebundle_()["text/html"]
    assert pickle.loads(pickle.dumps(found)).degree == found.degree
    assert ("not identified" in tc.derive(found, "effect").title) is not found.identified


@pytest.mark.parametrize("text", [TRIANGLE, FACTOR])
def test_every_weight_has_two_values(text):
    report = tc.check(graph(text))
    assert {report.weight(*edge).degree for edge in report.model.edges} == {2}


@pytest.mark.parametrize(
    ("text", "sets"),
    [
        ("X [measured]  X -> Y", [{"X"}]),
        (PROXY, [{"H", "X"}]),
        ("C [measured]  C -> {X Y}  X -> Y", [{"C", "X"}]),
        ("I -> X -> Y  X <-> Y", []),
        (f'{ERROR}  assume="error(X) == var(Y)"', []),
    ],
)
def test_the_noises_whose_being_gaussian_loses_the_effect(text, sets):
    assert list(effect(text).lost_if_gaussian) == sets
    assert effect(text).to_dict()["lost_if_gaussian"] == list(map(sorted, sets))


def test_the_first_line_names_the_weakest_assumption():
    def first(text):
        return words(effect(text)).split(": it is")[0]

    assert first("X [measured]  X -> Y").endswith("if X's noise is not Gaussian")
    assert first(PROXY).endswith("if H's noise or X's noise is not Gaussian")
    assert first("I -> X -> Y  X <-> Y").endswith("from covariances alone")
    assert effect(BOW).lost_if_gaussian is None
    unscaled = words(tc.check(graph("F [latent]  F -> {a b c}"), given="graph"))
    assert "from covariances alone: every weight is identified, up to the scale of F" in unscaled


def test_a_yes_of_several_values_says_what_rules_the_others_out():
    assert "negative variance" in effect(f'{ERROR}  assume="error(X) == var(Y)"').verdict.reason
    found = effect(f'{FACTOR}  assume="beta(X -> b) > 0"')
    assert "beta(X -> b) > 0" in words(found) and found.values == (sympy.Symbol("w_X_Y"),)


def test_a_rival_that_needs_some_range_is_shown_at_a_point_in_it():
    found = effect(f'{BOW}  assume="beta(H -> X) > 0; beta(H -> Y) < 0"')
    assert found.identified and tc.verify(found)  # The rival's weight of H -> Y is -q/p times that of H -> X.
    found = effect('X -> Y [beta=a]  Y -> X [beta=b]  assume="beta(X -> Y) < 0"')
    at = {name: sympy.Rational(value) for name, value in found.verdict.witness["at"].items()}
    assert found.identified is False and at["a"] < 0 and at["b"] < 0


def test_a_rival_has_the_model_s_covariances():
    def covariances(model, variances):
        names = list(model.variables)
        weights = sympy.Matrix([[model.edges.get((p, c), 0) for p in names] for c in names])
        total = (sympy.eye(len(names)) - weights).inv()
        return total * sympy.diag(*map(variances, names)) * total.T

    witness = effect(TRIANGLE).verdict.witness
    model = graph(TRIANGLE)
    true = covariances(
        model.subs({s: witness["at"][s.name] for s in model.symbols}),
        lambda name: sympy.Rational(witness["at"][f"var_{name}"]),
    )
    other = covariances(
        tc.parse(witness["other"]), lambda n: sympy.Rational(witness["variances"][f"var({n})"])
    )
    assert true == other and all(sympy.Rational(value) > 0 for value in witness["variances"].values())


def test_a_rival_may_be_irrational():
    text = "X -> {Y c d}  Y -> {b d}  b -> c  X <-> {Y b d}  Y <-> c  {X Y b c d} [gaussian]"
    found = effect(text)
    assert (found.degree, found.identified) == (3, False) and "root" in found.verdict.witness
    assert "about" in words(found) and tc.verify(found).status == "holds"
    with pytest.raises(tc.LimitError):
        _ = found.values


def test_the_values_are_in_the_model_s_symbols():
    c, p, q = sympy.symbols("c p q")
    assert effect(f"{BOW}  Y [gaussian]").values == (c, c + q / p)


def test_covariances_are_counted_at_the_given_weights():
    text = "{H K} [latent]  {I J} -> {X Z} [beta=1]  X -> Y [beta=2]  Z -> Y [beta=3]"
    report = tc.check(graph(f"{text}  H -> {{X Y}} [beta=1]  K -> {{Z Y}} [beta=1]"), given="graph")
    assert report.effect("X", "Y").covariance_degree == INF
    assert {("X", "Y"), ("Z", "Y")} <= {each.variables for each in report.not_by_covariances}
    assert tc.verify(report).status == "holds"


def test_what_the_known_graph_does_not_identify_the_unknown_one_does_not():
    model = tc.parse("I -> X -> Y  I <-> Y  X <-> Y")
    assert tc.effect(tc.rewire_latents(model), "X", "Y").identified is True
    report = tc.check(model)
    assert report.effect("X", "Y").identified is False
    assert report.weight_identified("X", "Y").status == report.model_identified.status == "fails"
    assert words(report).startswith("Not identified") and tc.verify(report).status == "holds"


def test_every_yes_with_the_graph_unknown_on_three_nodes_stands_with_it_known():
    pairs, yeses = list(combinations("ABC", 2)), 0
    for arrows in product(("", "->", "<->", "both"), repeat=3):
        parts = (
            f"{a} {k} {b}"
            for (a, b), arrow in zip(pairs, arrows, strict=True)
            for k in ("->", "<->")
            if arrow in (k, "both")
        )
        report = tc.check(tc.parse("A B C; " + "; ".join(parts)))
        for pair in pairs:
            yeses += report.effect(*pair).identified
            assert report.effect(*pair).identified <= report.known.effect(*pair).identified
    assert yeses > 64


def test_lavaan_models_with_zero_variances_and_signs():
    assert "from covariances alone: all 5 free parameters" in words(tc.check(tc.parse(CHANGE_SCORE)))
    signed = tc.check(tc.parse("F =~ NA*a + l*b + c\nF ~~ 1*F\nl > 0"))
    assert signed.model_identified.reason == "every weight is identified" and signed.only_scale_missing == ()
    second = tc.check(tc.parse(SECOND_ORDER))
    assert second.model_identified.status == "fails" and second.weight("top", "A").covariance_degree == INF
    assert tc.verify([signed, second, tc.check(tc.parse(CHANGE_SCORE))]).status == "holds"


@pytest.mark.parametrize("text", [SIMPLEX, STANDARDISED, CHANGE_SCORE])
def test_a_constrained_model_explains_itself(text):
    verdict = tc.explains(tc.parse(text), tc.parse(text))
    assert verdict.status == tc.verify(verdict).status == "holds"


@pytest.mark.parametrize(
    ("assumed", "true", "status"),
    [
        ("X -> Y  X <-> Y", f"{BOW}  K [latent]  K -> {{X Y}}", "holds"),
        (BOW, f"{BOW}  K [latent]  K -> {{X Y}}", "fails"),
        (BOW, "X -> Y  X <-> Y", "holds"),
        ("Y -> X  {X Y} [gaussian]", "X -> Y  {X Y} [gaussian]", "holds"),
        ("Y -> X  {X Y} [gaussian]", "X -> Y  Y [gaussian]", "fails"),
        ("X -> Y", "X -> Y  {X Y} [gaussian]", "fails"),
        ('X -> Y  assume="var(X) == var(Y)"', "X -> Y", "fails"),
        ("X -> Y", 'X -> Y  assume="var(X) == var(Y)"', "holds"),
        ('X -> Y  assume="beta(X -> Y) > 0"', "X -> Y [beta=-1]", "fails"),
        ('X -> Y  assume="beta(X -> Y) > 0"', "X -> Y [beta=2]", "holds"),
        ('X -> Y  assume="beta(X -> Y) > 0"', "X -> Y [beta=a]", "undecided"),
        (
            "F [latent]  F -> {a b c}  {F a b c} [gaussian]",
            "a <-> {b c}  b <-> c  {a b c} [gaussian]",
            "undecided",
        ),
    ],
)
def test_an_explanation_honours_the_assumptions(assumed, true, status):
    verdict = tc.explains(graph(assumed), graph(true))
    assert verdict.status == status and (status == "undecided" or tc.verify(verdict).status == "holds")


def test_equivalence_by_covariances_is_markov_equivalence():
    def pattern(dag):
        colliders = {(frozenset((a, c)), b) for a, b, c in nx.dag.v_structures(dag)}
        return set(map(frozenset, dag.edges)), colliders

    edges = list(permutations("ABC", 2))
    dags = [nx.DiGraph(chosen) for size in (2, 3) for chosen in combinations(edges, size)]
    dags = list(filter(nx.is_directed_acyclic_graph, dags))
    for first, second in product(dags[:7], dags[::2]):
        models = (
            tc.Model(list(dag.edges), variables=list("ABC"), gaussian=list("ABC")) for dag in (first, second)
        )
        verdict = tc.equivalent(*models, "distribution")
        assert bool(verdict) is (pattern(first) == pattern(second)) and tc.verify(verdict).status == "holds"


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("X -> Y  X <-> Y", BOW, "fails"),
        ("X -> Y  X <-> Y", "Y -> X  X <-> Y", "holds"),
        ("X <-> Y", "X -> Y", "fails"),
    ],
)
def test_a_bidirected_edge_allows_more_than_one_cause_does(first, second, status):
    verdict = tc.equivalent(graph(first), graph(second), "distribution")
    assert verdict.status == status and tc.verify(verdict).status == "holds"


@pytest.mark.parametrize(
    ("assumed", "count"),
    [
        ("I -> X -> Y  X <-> Y", "one"),
        ("I -> {X Y}  X -> Y  X <-> Y", "infinite"),
        ("I -> X -> Y  Y [gaussian]", "none"),
    ],
)
def test_an_effect_on_another_graph(assumed, count):
    report = tc.check(graph(f"{BOW}  I -> X"), given=graph(assumed))
    found = report.effect("X", "Y")
    assert found.count == count and found.bias == {"one": (0,), "infinite": None, "none": ()}[count]
    assert tc.verify([found, report]).status == "holds" and str(found) and str(report)


def test_past_the_budget_the_answer_is_undecided_and_says_why():
    found = effect(TRIANGLE, budget=10)
    assert (found.degree, found.identified, found.count) == (None, None, "unknown")
    assert found.covariance_degree is found.by_covariances is None
    assert "the limit is 10" in found.verdict.reason


def test_a_graph_past_the_solver_s_size_is_undecided_unless_a_rank_decides_it():
    chain = " ".join(f"V{n} -> V{n + 1}" for n in range(310))
    report = tc.check(tc.parse(f"{chain}  V0 <-> V1"), given="graph")
    assert report.effect("V0", "V1").degree == INF
    assert "the limit is 300" in report.effect("V2", "V3").verdict.reason


def test_traits_by_methods():
    traits = [f"{t} =~ " + " + ".join(t + m for m in "uvw") for t in "ABC"]
    methods = [f"{m} =~ " + " + ".join(t + m for t in "ABC") for m in "uvw"]
    report = tc.check(
        tc.parse("\n".join([*traits, *methods, *(f"{t} ~~ 0*{m}" for t in "ABC" for m in "uvw")]))
    )
    assert "from covariances alone: all 33 free parameters" in words(report) and tc.verify(report)
