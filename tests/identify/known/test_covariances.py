"""Identification from covariances, on the textbook's graphs."""

import pytest
import sympy

import theorycheck as tc
from theorycheck.core import limits
from theorycheck.identify.known.covariances.answers import covariances_of
from theorycheck.models.constraints import Constraint, Constraints, placeholder
from theorycheck.models.model import build_model

BOW = "X>Y H>X H>Y"
FACTORS = "F>G F>a! F>b F>c G>d! G>e G>f"
MEDIATOR = "X>M M>Y X>Y H>M H>Y"
x0, x1, x2 = map(placeholder, range(3))


def graph(text, measured="", latent="HFGK", tied=(), others=()):
    """Edges as `parent>child`, then `=weight` or, for a weight fixed at 1 or as given, `!`."""
    kinds, edges, fixed = {}, {}, []
    for word in text.split():
        pair, _, weight = word.rstrip("!").partition("=")
        edge = tuple(pair.split(">"))
        edges[edge] = sympy.sympify(weight or (1 if word[-1] == "!" else f"b_{edge[0]}_{edge[1]}"))
        fixed += [edge] * (word[-1] == "!")
        for name in edge:
            kinds[name] = "measured" if name in measured else "latent" if name[0] in latent else "observed"
    return build_model(kinds, edges, constraints=Constraints.of(fixed, tied, others), feedback=True)


def ask(text, cause="X", outcome="Y", **marks):
    return covariances_of(graph(text, **marks)).effect(cause, outcome)


def stated(answer):
    return answer.count, answer.formula


def s(first, second, *given):
    return sympy.IndexedBase("Sigma")[tuple(map(sympy.Symbol, [*sorted([first, second]), *given]))]


def variance(name, value=1):
    return Constraint(((name,),), x0 - value)


@pytest.mark.parametrize(
    ("text", "marks", "pair", "count"),
    [
        (BOW, {}, "XY", "infinite"),
        (f"{BOW} I>X", {}, "XY", "one"),
        (f"{BOW} I>X I>Y", {}, "XY", "infinite"),
        (f"{BOW} I>X", {"latent": "HI"}, "XY", "infinite"),
        (f"{BOW} H>W", {}, "XY", "infinite"),
        (f"{BOW} H>P P>Y", {}, "XY", "infinite"),
        ("X>Y H>X H>Y! H>P!", {}, "XY", "one"),
        ("X>Y", {"measured": "X"}, "XY", "infinite"),
        ("X>Y", {"measured": "XY"}, "XY", "infinite"),
        (BOW, {"measured": "X"}, "XY", "infinite"),
        (f"{BOW} I>X", {"measured": "X"}, "XY", "one"),
        ("X>Y C>X C>Y", {"measured": "C"}, "XY", "infinite"),
        (MEDIATOR, {"measured": "M"}, "XY", "one"),
        (MEDIATOR, {"measured": "M"}, "MY", "infinite"),
        (MEDIATOR, {"measured": "M"}, "XM", "one"),
        ("X>F F>Y", {}, "XY", "one"),
        ("X>F F>Y", {}, "XF", "infinite"),
        (FACTORS, {}, "FG", "one"),
        (FACTORS.replace("!", ""), {}, "FG", "infinite"),
        ("F>G F>a! F>b G>d! G>e H>F H>G", {}, "FG", "infinite"),
        ("X>Y Y>X", {}, "XY", "infinite"),
        ("X>Y Y>X I>X", {}, "XY", "one"),
        ("X>Y Y>X I>X J>Y H>X H>Y", {}, "XY", "one"),
    ],
)
def test_worked_values(text, marks, pair, count):
    answers = covariances_of(graph(text, **marks))
    answer = answers.effect(*pair)
    assert answer.count == count
    assert (answer.formula is not None) == (count == "one")


def partial(instrument, cause, outcome, given):
    top, bottom = (
        s(instrument, name) * s(given, given) - s(instrument, given) * s(given, name)
        for name in (outcome, cause)
    )
    return top / bottom


RATIO = s("I", "Y") / s("I", "X")


@pytest.mark.parametrize(
    ("text", "measured", "formula", "method"),
    [
        ("X>Y", "", s("X", "Y") / s("X", "X"), "by regression"),
        ("X>Y Z>X Z>Y A>X B>Y", "", partial("X", "X", "Y", "Z"), "by adjusting for Z"),
        ("X>Y Z>X A>Z B>Z A>Y B>Y", "", partial("X", "X", "Y", "Z"), "by adjusting for Z"),
        (f"{BOW} I>X", "", RATIO, "with the instrument I"),
        (f"{BOW} I>X W>I W>Y", "", partial("I", "X", "Y", "W"), "with the instrument I, given W"),
        (f"{BOW} I>X", "X", RATIO, "with the instrument I, and X replaced by its measurement"),
        ("X>Y Y>X I>X J>Y H>X H>Y", "", RATIO, "with the instrument I"),
        (
            "X>M M>Y H>X H>Y",
            "",
            s("X", "M") / s("X", "X") * partial("M", "M", "Y", "X"),
            "by the front door through M",
        ),
        (
            "X>Y H>X H>Y! H>P!",
            "",
            (s("X", "Y") - s("X", "P")) / s("X", "X"),
            "by regression, and H measured by its fixed indicator P",
        ),
        (
            f"{BOW} H>W H>Z",
            "",
            (s("X", "Y") * s("W", "Z") - s("X", "W") * s("Y", "Z"))
            / (s("X", "X") * s("W", "Z") - s("X", "W") * s("X", "Z")),
            "with the instruments X, Z, and H measured by its indicator W",
        ),
    ],
)
def test_formulas_are_the_textbooks(text, measured, formula, method):
    answer = ask(text, measured=measured)
    assert sympy.cancel(answer.formula - formula) == 0
    assert answer.formula.count(sympy.Indexed) <= formula.count(sympy.Indexed)
    assert answer.method == method


def test_a_front_door_names_its_mediators_and_controls():
    answer = ask("X>M X>N M>Y N>Y H>X H>Y C>X C>M C>Y")
    assert answer.method == "by the front door through M, N, adjusting for C"


def test_a_weight_constrained_to_zero_sets_no_unit():
    answer = ask("X>F F>a F>b F>Y H>X H>Y F>c", others=[Constraint((("F", "a"),), x0)])
    assert answer.count == "one" and "indicator a" not in answer.method


def test_two_factors():
    answer = ask(FACTORS, "F", "G")
    assert answer.formula == s("b", "d") / s("a", "b")
    assert answer.method == (
        "with the instrument b, and F measured by its fixed indicator a, "
        "and G measured by its fixed indicator d"
    )


def test_a_fixed_symbol_is_known_and_a_shared_one_is_not():
    assert ask(FACTORS.replace("a!", "a=k!"), "F", "G").formula == sympy.Symbol("k") * s("b", "d") / s(
        "a", "b"
    )
    text = "X>Y H>X H>Y=p H>P=p"
    assert ask(text).count == "infinite"
    assert ask(text, tied=[[("H", "Y"), ("H", "P")]]).formula == (s("X", "Y") - s("X", "P")) / s("X", "X")


def test_a_tie_carries_a_formula():
    model = graph("X>Y=p H>X H>Y A>B=p", tied=[[("X", "Y"), ("A", "B")]])
    assert covariances_of(model).weight("X", "Y").formula == s("A", "B") / s("A", "A")


def test_an_instrument_that_cancels_is_not_used():
    text = f"{BOW} I>X=1 I>K=1 K>X=-1"
    assert stated(ask(text)) == ("finite", None)
    assert ask(f"{text} J>X").formula == s("J", "Y") / s("J", "X")


def test_a_known_error_variance_corrects_the_regression():
    answer = ask("F>a! F>Y", "F", others=[variance("a", sympy.Rational(1, 3))])
    assert answer.formula == s("a", "Y") / (s("a", "a") - sympy.Rational(1, 3))


def test_a_fixed_variance_leaves_the_sign_open():
    answers = covariances_of(graph("F>a F>b F>c", others=[variance("F")]))
    assert stated(answers.weight("F", "a")) == ("finite", None)
    assert (answers.unidentified(), answers.free_parameters, answers.degrees_of_freedom) == ((), 6, 0)


def test_other_constraints():
    edges = (("X", "Y"), ("A", "B"), ("B", "C"))
    text = "X>Y=6 H>X H>Y A>B=2 B>C=3"
    assert ask(text, others=[Constraint(edges, x0 - x1 * x2)]).count in ("one", "finite")
    assert ask(text, others=[Constraint(edges, x0 - x1, ">")]).count == "infinite"
    assert ask(text, others=[Constraint(edges[:2], x0 - 3 * x1)]).formula == 3 * s("A", "B") / s("A", "A")
    # Only the second factor vanishes at these weights, and it says nothing of X -> Y.
    assert ask(text, others=[Constraint(edges, (x0 - 1) * (3 * x1 - 2 * x2))]).count == "infinite"
    answers = covariances_of(graph(text, others=[Constraint(edges[:2], x0**2 + x1**2 - 40)]))
    assert answers.effect("X", "Y").count is answers.unidentified() is None
    assert "the constraint on A -> B, X -> Y" in answers.effect("X", "Y").method


def test_holzinger_and_swineford():
    loadings = " ".join(f"{f}>x{3 * i + j}{'!' * (j == 0)}" for i, f in enumerate("FGK") for j in range(3))
    answers = covariances_of(graph(f"{loadings} H1>F H1>G H2>F H2>K H3>G H3>K"))
    assert (answers.unidentified(), answers.free_parameters, answers.degrees_of_freedom) == ((), 21, 24)
    assert answers.weight("G", "x4").count == "one"
    assert answers.weight("H1", "F").count == answers.effect("H1", "x0").count == "infinite"


def test_unidentified_parameters():
    found = covariances_of(graph(BOW)).unidentified()
    assert list(map(str, found)) == ["the weight of X -> Y", "the variance of Y", "the covariance of X <-> Y"]
    found = covariances_of(graph("I>X X>Y", measured="Y")).unidentified()
    assert [parameter.to_dict() for parameter in found] == [
        {"kind": "variance", "variables": ["Y"]},
        {"kind": "error variance", "variables": ["Y"]},
    ]


def test_trivial_and_bad_questions():
    answers = covariances_of(graph(BOW))
    assert stated(answers.effect("Y", "X")) == ("one", 0)
    assert ask("F>G", "F", "G").count == "infinite"
    assert stated(ask("F>G=2! G>K=3!", "F", "K")) == ("one", 6)
    assert stated(ask("X>Y=-1! X>M! M>Y! H>X H>Y")) == ("one", 0)
    with pytest.raises(tc.TheoryCheckError, match="no edge Y -> X"):
        answers.weight("Y", "X")
    with pytest.raises(tc.TheoryCheckError, match="unknown variable"):
        answers.effect("X", "Z")


def test_a_formula_too_long_to_write_is_in_partial_covariances_or_not_claimed():
    confounders = [f"Z{i}" for i in range(12)]
    text = " ".join(["X>Y", *(f"{z}>X {z}>Y" for z in confounders)])
    assert ask(text).method == f"by adjusting for {', '.join(confounders)}"
    dense = " ".join(f"{a}>{b}" for i, a in enumerate(confounders) for b in confounders[i + 1 :])
    answer = ask(f"{text} {dense}")
    assert answer.count == "one" and answer.steps == (("effect", answer.formula),)
    assert answer.formula == s("X", "Y", *confounders) / s("X", "X", *confounders)
    # Twelve endogenous regressors leave no control to partial out.
    confounded = " ".join(f"H>{z} I{z}>{z}" for z in [*confounders, "X"])
    mixed = " ".join(f"I{a}>{b}" for a in [*confounders, "X"] for b in [*confounders, "X"])
    assert stated(ask(f"{text} {confounded} {mixed} H>Y", "Z0")) == ("finite", None)


@pytest.mark.parametrize("predictors", [6, 7, 30])
def test_a_multiple_regression_is_one_partial_regression(predictors):
    names = [f"x{i}" for i in range(predictors)]
    answer = covariances_of(tc.parse(f"y ~ {' + '.join(names)}")).effect("x0", "y")
    ((name, formula),) = answer.steps
    top, bottom = (entry.indices for entry in formula.as_numer_denom())
    assert (answer.count, name) == ("one", "effect")
    assert list(map(str, [*top[:2], *bottom[:2]])) == ["x0", "y", "x0", "x0"]
    assert set(map(str, top[2:])) == set(map(str, bottom[2:])) == set(names[1:])
    assert "formula" not in vars(answer)


def test_a_front_door_comes_in_named_steps():
    b1, b2, b3 = sympy.symbols("b1:4")
    first, second = s("M", "X") / s("X", "X"), s("M", "Y", "X") / s("M", "M", "X")
    *named, last = ask("X>M M>Y H>X H>Y").steps
    assert {formula for _, formula in named} == {first, second} and last == ("effect", b1 * b2)
    assert ask("X>M M>Y=b1 H>X H>Y").steps[-1] == ("effect", b2 * b3)
    assert ask(BOW).steps == () and ask(BOW, "Y", "X").steps == (("effect", 0),)


def test_past_the_limit_there_is_no_answer():
    answers = covariances_of(
        graph(" ".join(f"v{i}>v{i + 1}=2" for i in range(limits.COVARIANCE_PARAMETERS // 2)))
    )
    assert answers.effect("v0", "v1").count is answers.unidentified() is answers.free_parameters is None
    assert "the limit is 1,500" in answers.weight("v0", "v1").method
    assert stated(answers.effect("v1", "v0")) == ("one", 0)


@pytest.mark.parametrize("known", ["2", "s"])
def test_a_known_error_corrects_the_slope_for_attenuation(known):
    model = tc.parse(f'X [measured]  X -> Y  assume="error(X) == {known}"')
    sigma, x, y = sympy.IndexedBase("Sigma"), *sympy.symbols("X Y")
    formula = covariances_of(model).effect("X", "Y").formula
    assert sympy.cancel(formula - sigma[x, y] / (sigma[x, x] - sympy.S(known))) == 0
