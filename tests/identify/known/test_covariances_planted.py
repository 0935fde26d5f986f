"""Identification from covariances on random models, against SymPy's own matrices."""

import random
from collections import Counter
from itertools import combinations_with_replacement, permutations

import pytest
import sympy
from sympy.polys.matrices import DomainMatrix

import theorycheck as tc
from theorycheck.identify.known.covariances.answers import covariances_of
from theorycheck.models.constraints import Constraints
from theorycheck.models.model import build_model


def random_model(seed, most):
    draw = random.Random(seed)
    while True:
        names = [f"v{i}" for i in range(draw.randint(3, most))]
        kinds = {name: draw.choice(["observed"] * 4 + ["measured", "latent"]) for name in names}
        back = draw.choice([0, 0, 0.12])
        edges = {
            (a, b): sympy.Integer(draw.choice([-2, -1, 1, 2]))
            for a, b in permutations(names, 2)
            if draw.random() < (2.4 / len(names) if a < b else back)
        }
        fixed = [edge for edge in edges if draw.random() < (0.3 if kinds[edge[0]] == "latent" else 0.08)]
        tied = [draw.sample(sorted(edges), 2)] if len(edges) > 1 and draw.random() < 0.3 else []
        for first, second in tied:
            edges[first] = edges[second]
        try:
            return build_model(kinds, edges, constraints=Constraints.of(fixed, tied, ()), feedback=True)
        except tc.TheoryCheckError:
            continue


def other_weights(model, value):
    """Weights that keep the marks, with `value()` for each free one."""
    weights = {edge: weight if edge in model.fixed else value() for edge, weight in model.edges.items()}
    for tie in model.tied:
        weights.update(dict.fromkeys(tie, weights[min(tie & model.fixed or tie)]))
    return weights


def moments(model, weights, value):
    """The total effects, and the seen covariances with `value()` for each variance."""
    names = model.variables
    b = sympy.Matrix([[weights.get((parent, child), 0) for parent in names] for child in names])
    total = DomainMatrix.from_Matrix(sympy.eye(len(names)) - b).to_field().inv().to_Matrix()
    sigma = total * sympy.diag(*(value() for _ in names)) * total.T
    sigma += sympy.diag(*(value() if model.kinds[name] == "measured" else 0 for name in names))
    seen = [i for i, name in enumerate(names) if model.kinds[name] != "latent"]
    entry = sympy.IndexedBase("Sigma")
    return total, {
        entry[sympy.Symbol(names[i]), sympy.Symbol(names[j])]: sigma[i, j]
        for i, j in combinations_with_replacement(seen, 2)
    }


def value_of_steps(steps, sigma):
    """Each partial covariance is a Schur complement."""
    plain = {frozenset(entry.indices): value for entry, value in sigma.items()}

    def partial(a, b, *given):
        if not given:
            return plain[frozenset([a, b])]
        z, *rest = given
        return partial(a, b, *rest) - partial(a, z, *rest) * partial(z, b, *rest) / partial(z, z, *rest)

    values = {}
    for name, formula in steps:
        entries = {entry: partial(*entry.indices) for entry in formula.atoms(sympy.Indexed)}
        assert len(entries) <= 16
        values[sympy.Symbol(name)] = formula.xreplace(entries | values)
    return values.get(sympy.Symbol("effect"))


def planted_counts(seeds, most=7):
    counts = Counter()
    for seed in seeds:
        model, draw = random_model(seed, most), random.Random(seed)
        answers, names = covariances_of(model), model.variables

        def value(draw=draw):
            return sympy.Integer(draw.randint(2, 10**6))

        for weights in (model.edges, other_weights(model, value)):
            total, sigma = moments(model, weights, value)
            asked = [(answers.weight(*edge), weights[edge]) for edge in weights]
            for i, j in permutations(range(len(names)), 2):
                answer = answers.effect(names[i], names[j])
                asked.append((answer, total[j, i] / total[i, i] if total[j, i] else 0))
                counts[answer.count] += answer.formula != 0
            for answer, truth in asked:
                assert (answer.count == "one") == (answer.formula is not None)
                assert answer.formula is None or answer.formula.xreplace(sigma) == truth, (seed, answer)
                assert value_of_steps(answer.steps, sigma) == (None if answer.formula is None else truth)
    return counts


def test_each_formula_gives_the_planted_value():
    counts = planted_counts(range(250))
    assert counts["one"] > 5 * counts["finite"] and counts["infinite"] > 100


@pytest.mark.parametrize("seed", range(40))
def test_the_count_is_the_rank_of_the_jacobian(seed):
    model, draw, point = random_model(seed, 4), random.Random(seed), {}

    def value():
        point[symbol := sympy.Dummy()] = sympy.Integer(draw.randint(2, 10**6))
        return symbol

    weights = other_weights(model, value)
    total, sigma = moments(model, weights, value)

    def rank(*quantities):
        rows = [[entry.diff(symbol).xreplace(point) for symbol in point] for entry in quantities]
        return DomainMatrix.from_Matrix(sympy.Matrix([*jacobian, *rows])).to_field().rank()

    jacobian = [[entry.diff(symbol).xreplace(point) for symbol in point] for entry in sigma.values()]
    answers, names, least = covariances_of(model), model.variables, rank()
    for edge, weight in weights.items():
        assert (answers.weight(*edge).count == "infinite") == (rank(weight) > least)
    for i, j in permutations(range(len(names)), 2):
        count = "infinite" if rank(total[j, i] / total[i, i]) > least else "finite"
        assert answers.effect(names[i], names[j]).count.replace("one", "finite") == count
