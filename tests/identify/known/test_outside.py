"""Against the verdicts of other people's programs."""

import json
import math
import random
from collections import Counter
from itertools import combinations

import theorycheck as tc
from tests.identify.known.comparison import verify
from tests.identify.known.runs import RUNS
from theorycheck.core import limits
from theorycheck.identify.known.answers import KnownAnswers
from theorycheck.identify.known.polynomial.graph import Estimand


def test_the_certifier_of_tramontano_et_al_agrees(outside):
    tally = Counter()
    for seed in range(40):
        RUNS["certifier"](seed, tally)
    assert tally["identified"] and tally["not identified"]


def test_the_classes_of_dai_et_al_agree(outside):
    pairs = json.loads((outside / "graphs" / "equivalent_pairs.json").read_text())

    def model(pair, side):
        latents = (f"{name} [latent]" for name in pair[side]["latent"])
        return tc.parse(f"digraph {{ {'; '.join([*pair['observed'], *latents, *pair[side]['edges']])} }}")

    for pair in pairs:
        verdict = tc.equivalent(model(pair, "a"), model(pair, "b"), "distribution")
        assert verdict.status == ("holds" if pair["equivalent"] else "fails"), pair
        verify(verdict)
    assert {pair["equivalent"] for pair in pairs} == {True, False}


def test_the_finite_to_one_verdicts_in_lfhtc_agree():
    """NilsSturma/lfhtc has six variables with one latent parent, and no failure below five edges."""

    def is_finite(edges):
        model = tc.Model([*edges, *(("H", child) for child in range(6))], latent=["H"])
        unidentified = tc.check(model, given="graph").not_by_covariances
        return all("H" in parameter.variables for parameter in unidentified)

    draw, pairs = random.Random(0), list(combinations(range(6), 2))
    assert all(is_finite(draw.sample(pairs, draw.randint(2, 4))) for _ in range(60))
    assert is_finite([(0, 1), (0, 3), (0, 4), (0, 5), (1, 2)])
    assert not is_finite([(0, child) for child in range(1, 6)])
    assert not is_finite([(0, 1), *((1, child) for child in range(2, 6))])


def test_each_parameter_of_the_lavaan_models_has_a_degree_that_agrees_with_the_rank(outside):
    folder, read = outside / "graphs" / "lavaan_more", 0
    ranks = {case["file"]: case for case in json.loads((folder / "expected_ranks.json").read_text())}
    for path in sorted(folder.glob("*.lav")):
        if path.name in ("018-model.lav", "214-mymodel.lav"):
            continue
        answers = KnownAnswers(model := tc.read(path), model, limits.SEARCH_BUDGET)
        found = [
            answers.solved(Estimand((part,)), gaussian=True) for part in answers.problem.graph.parameters
        ]
        degrees, read = {each.degree for each in found}, read + 1
        assert None not in degrees, path.name
        if case := ranks.get(path.name):
            assert (math.inf in degrees) == (case["rank"] < case["parameters"]), case
            assert found[0].setting.tangent[1].dimension == case["parameters"] - case["rank"], case
    assert read == 26
