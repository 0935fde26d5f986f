"""Holds everything said of a mixed model against the brute force. The long run is in benchmarks/."""

import random
from collections import Counter
from fractions import Fraction
from itertools import permutations

import theorycheck as tc
from tests import reference
from tests.generators import build, plain_of
from tests.mixed_reference import classes, identity, merged
from tests.recovery.oracle import overall, scrambled


def with_symbols(plain):
    """The graph with a symbol on each edge, and the values that give `plain`."""
    symbols = {edge: "w_{}_{}".format(*edge) for edge in plain.weights}
    return build(plain._replace(weights=symbols)), {symbols[edge]: w for edge, w in plain.weights.items()}


def recovered(plain):
    """The model that comes back from the overall matrix, with its columns shuffled and rescaled."""
    names, measured, matrix = overall(build(plain))
    matrix = scrambled(matrix, random.Random(len(plain.weights)))
    return plain_of(tc.recover(matrix, "mixed", names=names, measured=measured).model)


def compare(plain, symbolic=False):
    """Asserts that the two agree, and says which kind of model it was."""
    model, point = with_symbols(plain) if symbolic else (build(plain), {})
    report, expected = tc.check(model), classes(plain)

    def at_point(member):
        return plain_of(member.subs({symbol.name: point[symbol.name] for symbol in member.symbols}))

    latents = len(plain.of_kind("latent"))
    is_minimal = all(len(other.of_kind("latent")) >= latents for other in expected["aog"])
    assert bool(report.minimality) == is_minimal
    if not is_minimal:
        assert identity(at_point(tc.parse(report.minimality.witness["other"]))) in map(
            identity, expected["aog"]
        )
        assert report.model_identified.status == "fails"
    members = {level: list(map(at_point, getattr(report, level))) for level in expected}
    for level, found in members.items():
        assert Counter(map(identity, found)) == Counter(map(identity, expected[level]))
        assert getattr(report, level).size == len(found)
    holds = {level: identity(plain) in map(identity, expected[level]) for level in expected}
    assert report.sparsity.status == ("holds" if holds["dog"] else "fails" if holds["aog"] else "undecided")
    is_separable, separable = reference.separable(plain), merged(plain)
    after_merging = expected if is_separable else classes(separable)
    if holds["aog"]:
        assert identity(recovered(plain)) in map(identity, expected["dog"])

    def judge(status, value, level="dog", among=expected):
        """A yes needs the class to agree, and where the assumptions hold nothing is undecided."""
        agrees = {name: all(value(other) == value(plain) for other in among[name]) for name in among}
        if holds["aog"] and is_separable:
            assert status == ("holds" if agrees[level if holds["dog"] else "aog"] else "fails")
        elif reference.faithful_a(plain) and is_separable:
            assert status == ("holds" if agrees[level] else "fails")
        elif status == "holds":
            assert not is_separable and reference.faithful_a(separable)
            assert among is not expected or all(
                value(other) == value(plain) for other in after_merging[level]
            )
        elif is_separable:
            assert (status == "undecided") == agrees["aog"]

    for cause, outcome in permutations(plain.of_kind("observed", "measured"), 2):
        for level in expected:
            effect = report.effect(cause, outcome, level)
            values = [Fraction(str(value.subs(point))) for value in effect.values]
            assert values[0] == plain.effect(cause, outcome)
            assert sorted(values) == sorted(
                {other.effect(cause, outcome) for other in (plain, *expected[level])}
            )
            assert not effect.identified or len(values) == 1
            judge(effect.verdict.status, lambda other, pair=(cause, outcome): other.effect(*pair), level)
    judge(report.model_identified.status, identity)
    judge(report.structure_identified.status, lambda other: identity(other, weighted=False))
    for edge in plain.weights:
        # An edge out of a latent goes by the names that the listed members give their latents.
        judge(report.edge_identified(*edge).status, lambda other, e=edge: e in other.weights, among=members)
        if plain.kinds[edge[0]] != "latent":
            judge(report.weight_identified(*edge).status, lambda other, e=edge: other.weights.get(e))
    if not reference.faithful_a(plain):
        return "unfaithful"
    return "sparsest" if holds["dog"] else "not sparsest" if holds["aog"] else "not minimal"
