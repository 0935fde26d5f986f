"""Admissible points and contradictory constraints, against SymPy's own arithmetic and a search of a grid."""

import random
from itertools import product

import pytest
import sympy

import theorycheck as tc
from theorycheck.models.constrained.points import admissible_points
from theorycheck.models.constrained.text import symbols_of
from theorycheck.models.constrained.truth import true_parameters
from theorycheck.models.model import constraints_of

TRIANGLE = "X <-> Y [beta={}, fixed]; Y <-> Z [beta={}, fixed]; X <-> Z [beta={}, fixed]"
UNIT = "var(X) == 1; var(Y) == 1"


def assuming(graph, constraints):
    return tc.parse(graph + (f'\nassume="{constraints}"' if constraints else ""))


def require_admissible(model, point):
    values, ratios, meanings = true_parameters(model)
    assert point.keys() == {*model.symbols, *meanings, *ratios.values()}
    assert all(value.is_Rational and value for value in point.values())
    at = {part: value.xreplace(point) for part, value in values.items()}
    assert all(at[part].is_Rational and at[part] for part in (*model.edges, *ratios))
    assert all(at[arc] * point[ratio] > 0 for arc, ratio in ratios.items())
    for other in constraints_of(model).others:
        value = other.expression.xreplace(point | {s: at[part] for s, part in symbols_of(other).items()})
        assert sympy.Rel(value, 0, other.relation), other
    names = model.variables
    assert sympy.Matrix([[at.get((a, b), -int(a == b)) for a in names] for b in names]).det()
    assert all(at[name, "error", name] >= 0 for name in names if model.kinds[name] == "measured")
    noisy = [name for name in names if values[name,] != 0]
    omega = sympy.Matrix([[at.get((min(a, b), "<->", max(a, b)), 0) for a in noisy] for b in noisy])
    omega += sympy.diag(*(at[name,] for name in noisy))
    assert all(omega[:size, :size].det() > 0 for size in range(1, len(noisy) + 1))


@pytest.mark.parametrize(
    ("graph", "constraints"),
    [
        ("I -> X -> Y; X <-> Y; X [measured]", ""),
        ('digraph { X -> Y [beta=a]; Y -> X [beta="1/(b - 1)"]; Y -> Z [beta="1/(a - 2)"] }', ""),
        ("F -> {X Y}", "var(F) > 100; var(X) < 0.001"),
        ("X -> Y", "beta(X -> Y) > 2; beta(X -> Y) < 2.1"),
        ("X -> Y -> Z", "beta(X -> Y) * beta(Y -> Z) > 50; beta(Y -> Z) < 0"),
        ("X -> Y", "beta(X -> Y)^2 > 100"),
        ("X -> Y", "var(X) > var(Y); var(X) < var(Y) + 0.001; var(X) + var(Y) < 0.1"),
        ("X <-> Y <-> Z <-> X", "var(X) == 0.01; var(Y) == 0.01; var(Z) == 0.01"),
        ("X <-> Y [beta=1000, fixed]; Y <-> Z [beta=-70]", ""),
        ("X <-> Y [beta=0.99, fixed]", "var(X) < 1; var(Y) < 1"),
        ("X <-> Y [beta=rho, fixed]", "var(X) == s; var(Y) == 0.01"),
        ("X <-> Y", f"{UNIT}; beta(X <-> Y) > 0.95"),
        (TRIANGLE.format(0.9, 0.9, "r"), f"{UNIT}; var(Z) == 1"),
        ("X [measured]; X -> Y", "var(X) / (var(X) + error(X)) > 0.99; var(Y) == 0"),
        ("X [measured]; X -> Y", "var(X) + error(X) == 1; var(Y) == 1 - beta(X -> Y)^2"),
        ("X -> Y -> Z", "var(X) * var(Y) == 0; var(Y) == 1"),
    ],
)
def test_every_point_is_admissible(graph, constraints):
    model = assuming(graph, constraints)
    points = list(admissible_points(model))
    assert len(points) >= 10
    for point in points[::4]:
        require_admissible(model, point)


def test_the_first_point_is_plain_and_the_others_vary():
    model = tc.parse("X -> Y [beta=c]")
    points = [{str(symbol): value for symbol, value in point.items()} for point in admissible_points(model)]
    assert points[0] == {"c": 2, "var_X": 3, "var_Y": 4}
    assert {(bool(p["c"] > 0), bool(abs(p["c"]) > 1)) for p in points} == set(
        product((True, False), repeat=2)
    )
    ratios = [p["var_X"] / p["var_Y"] for p in points]
    assert min(ratios) * 10 < 1 < max(ratios) / 10


@pytest.mark.parametrize(
    ("constraints", "forced"),
    [
        ("var(X) + var(Y) == 0", "0 0"),
        ("var(X) <= 0", "0 var_Y"),
        ("var(X) >= var(Y); var(Y) >= var(X)", "var_X var_X"),
    ],
)
def test_what_inequalities_force_is_part_of_the_truth(constraints, forced):
    model = assuming("Z -> X -> Y", constraints)
    assert " ".join(str(true_parameters(model).values[name,]) for name in "XY") == forced
    require_admissible(model, next(admissible_points(model)))


def test_what_is_only_degenerate_or_hard_is_not_refused():
    assert not list(admissible_points(assuming("X <-> Y [beta=1, fixed]", UNIT)))
    for constraints in ("var(X) * var(Y) == 0; var(Y) > 0", "var(X)^2 == 2"):
        model = assuming("X -> Y", constraints)
        with pytest.raises(tc.LimitError, match="no single solution"):
            true_parameters(model)


@pytest.mark.parametrize(
    ("graph", "constraints", "message"),
    [
        (
            "X -> Y",
            "var(X) == 1; var(Y) == 5; var(X) == 2",
            r"hold: var\(X\) == 1 \(line 2.*var\(X\) == 2 \(line 2",
        ),
        ("X -> Y", "var(X) > var(Y); var(Y) > var(X)", "cannot all hold"),
        ("X -> Y", "var(X) >= var(Y); var(Y) > var(X)", "cannot all hold"),
        ("X -> Y", "beta(X -> Y) > 0; beta(X -> Y) < 0", r"beta\(X -> Y\) < 0"),
        ("X -> Y", "beta(X -> Y) >= 1; beta(X -> Y) <= 1", "stand for any numbers"),
        ("X -> Y [beta=2]", "var(X) == beta(X -> Y); var(X) < 1", "the model's weights"),
        ("X -> Y", "var(X) == s; var(X) == t", "stand for any numbers"),
        ("X -> Y", "var(X) == -1", "line 2.*not negative"),
        ("X [measured]", "error(X) == -1", "line 2.*not negative"),
        ("X -> Y", "var(X) + var(Y) == 1; var(X) == 2", "not negative"),
        ("X -> Y", "var(X) / var(Y) > 1; var(Y) == 0", "cannot all hold"),
        ("X <-> Y", "var(X) + var(Y) == 0", "nor 0 at a <->"),
        ("X <-> Y; Z", "var(X) == var(Z); var(Z) == 0", "nor 0 at a <->"),
        ("X <-> Y [beta=2, fixed]", UNIT, r"too small for the covariance of X <-> Y: .*var\(Y\) == 1"),
        ("X <-> Y [beta=1.01]", "var(X) < 1; var(Y) <= 1", "too small"),
        ("X <-> Y", "var(X) == 1; var(Y) == 100; beta(X <-> Y) > 11", "too small"),
        (TRIANGLE.format(0.9, 0.9, -0.9), f"{UNIT}; var(Z) == 1", "too small"),
    ],
)
def test_a_contradiction_is_refused(graph, constraints, message):
    with pytest.raises(tc.TheoryCheckError, match=message) as caught:
        assuming(graph, constraints)
    assert "== 5" not in str(caught.value)


def test_a_change_cannot_bring_a_contradiction():
    model = assuming("X <-> Y [beta=r, fixed]", UNIT)
    with pytest.raises(tc.TheoryCheckError, match="too small"):
        model.subs(r=2)
    with pytest.raises(tc.TheoryCheckError, match="cannot all hold"):
        model.add('assume="var(X) > 3"')


def test_random_linear_constraints_are_refused_or_have_a_point():
    """A point shows that a model is rightly accepted, and a grid can show that one is wrongly refused."""
    refused = 0
    for seed in range(100):
        rng = random.Random(seed)
        rows = [
            (
                [rng.choice((-1, 1)), *rng.choices((-1, 0, 1), k=2)],
                rng.choice(("==", ">", ">=")),
                rng.randint(-2, 2),
            )
            for _ in range(3)
        ]
        text = "; ".join(f"{a}*var(X) + {b}*var(Y) + {c}*var(Z) {sign} {d}" for (a, b, c), sign, d in rows)
        try:
            model = assuming("W -> X -> Y -> Z", text)
        except tc.TheoryCheckError:
            refused += 1
            for doubled in product(range(9), repeat=3):
                gaps = [(sum(map(int.__mul__, row, doubled)) - 2 * d, sign) for row, sign, d in rows]
                assert not all({"==": gap == 0, ">": gap > 0, ">=": gap >= 0}[sign] for gap, sign in gaps), (
                    text
                )
        else:
            require_admissible(model, next(admissible_points(model)))
    assert 20 < refused < 80
