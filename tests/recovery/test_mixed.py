import json
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import least_squares

import theorycheck as tc
from tests.recovery.oracle import faithful_graphs, overall, scrambled, weighted
from theorycheck.cli.main import main


def directions(names, matrix):
    """The columns, each scaled to start at 1, as a set of (name, entry) pairs."""
    columns = [
        {name: x for name, x in sorted(zip(names, c, strict=True)) if x} for c in zip(*matrix, strict=True)
    ]
    return {frozenset((name, x / next(iter(c.values()))) for name, x in c.items()) for c in columns}


def latents_of(model):
    return [name for name, kind in model.kinds.items() if kind == "latent"]


def recovered_against_brute_force(model, rng):
    """The recovery of a scrambled matrix, which has that matrix and the fewest latents and edges."""
    names, measured, matrix = overall(model)
    result = tc.recover(scrambled(matrix, rng), "mixed", names=names, measured=measured)
    assert directions(names, matrix) == directions(names, overall(result.model)[2])
    errors = [[name == z for name in names] for z in measured]
    kept = [j for j, column in enumerate(zip(*matrix, strict=True)) if list(map(bool, column)) not in errors]
    pinned = {row for row, name in enumerate(names) if name not in measured}
    fewest, graphs = faithful_graphs([[row[j] for j in kept] for row in matrix], pinned)
    if fewest is None:
        assert result.sparsest.status == "undecided" and "cancels" in result.warnings[0] + result.warnings[1]
        return result
    assert (len(latents_of(result.model)), len(result.model.edges)) == (fewest, min(map(len, graphs)))
    assert result.sparsest.status == "holds"
    return result


def generic_weights(rng):
    return iter(lambda: Fraction(rng.randint(2, 10**6)), None)


def test_every_mixed_structure_of_four_variables():
    rng, structures = random.Random(0), list(tc.structures(4, "mixed"))
    assert len(structures) == 303
    for structure in structures:
        model = weighted(structure, generic_weights(rng))
        result = recovered_against_brute_force(model, rng)
        assert result.unique.status == "holds" and tc.verify(result.to_dict())
        if len(latents_of(result.model)) == len(latents_of(model)):
            assert tc.score(result, model).shd == 0 and tc.equivalent(result.model, model)


def dense_structure(rng):
    """A few centres, with u-leaves and latents that often join their groups."""
    centres, leaves = [f"c{i}" for i in range(rng.randint(2, 3))], [f"l{i}" for i in range(rng.randint(1, 2))]
    latents, chance = [f"H{i}" for i in range(rng.randint(1, 2))], rng.uniform(0.5, 0.9)
    order = [*latents, *centres, *leaves]
    edges = [
        (p, c) for i, p in enumerate(order) for c in order[i + 1 :] if p not in leaves and c not in latents
    ]
    return tc.Model(
        [edge for edge in edges if rng.random() < chance],
        variables=rng.sample(order, len(order)),
        measured=leaves + [name for name in centres if rng.random() < 0.8],
        latent=latents,
    )


@pytest.mark.parametrize("special", [False, True])
def test_dense_models_at_generic_weights_and_at_weights_that_cancel(special, count=80):
    rng, statuses = random.Random(1), set()
    for _ in range(count):
        weights = iter(lambda: rng.choice([-1, 1, 1, 2]), None) if special else generic_weights(rng)
        statuses.add(
            recovered_against_brute_force(weighted(dense_structure(rng), weights), rng).unique.status
        )
    assert statuses >= {"holds", "undecided"} if special else statuses == {"holds"}


WORKED = tc.parse(
    "c0 [measured]; c1 [measured]; c2 [measured]; l0 [measured]; l1 [measured]; l2 [measured]; H0 [latent]; "
    "H1 [latent]; c0 -> c1 [beta=14]; c0 -> c2 [beta=14]; c1 -> c2 [beta=11]; H0 -> c0 [beta=4]; "
    "H0 -> c1 [beta=10]; H1 -> c1 [beta=16]; H1 -> c2 [beta=13]; c0 -> l0 [beta=4]; c0 -> l1 [beta=9]; "
    "c1 -> l1 [beta=18]; c2 -> l2 [beta=7]; H0 -> l2 [beta=5]"
)


def test_the_worked_model_has_its_classes_and_is_verified():
    names, measured, matrix = overall(WORKED)
    for seed in range(4):
        result = tc.recover(scrambled(matrix, random.Random(seed)), "mixed", names=names, measured=measured)
        assert (result.aog.size, result.dog.size, len(result.model.edges)) == (32, 4, 12)
        assert tc.equivalent(result.model, WORKED) and tc.verify(json.loads(json.dumps(result.to_dict())))
    assert tc.parse(str(result)) == result.model and "H1" in result._repr_mimebundle_()["text/html"]


def test_verify_rejects_a_model_that_is_not_the_sparsest():
    saved = tc.recover(tc.mixing_matrix(WORKED, overall=True), "mixed").to_dict()
    denser = max(tc.equivalence_class(tc.parse(saved["model"]), "aog"), key=lambda member: len(member.edges))
    saved["sparsest"]["claim"]["model"] = saved["model"] = str(denser)
    saved["edges"] = [{"parent": p, "child": c, "weight": str(w)} for (p, c), w in denser.edges.items()]
    saved |= {level: tc.equivalence_class(denser, level).to_dict() for level in ("aog", "dog")}
    assert "fewer latents or edges" in tc.verify(saved).reason


@pytest.mark.parametrize("seed", range(6))
def test_random_models_come_back_from_symbols_fractions_and_floats(seed):
    model = tc.random_model(6 + seed, "mixed", signed=True, random_state=seed)
    names, measured, matrix = overall(model)
    exact = tc.recover(scrambled(matrix, random.Random(seed)), "mixed", names=names, measured=measured)
    assert tc.equivalent(exact.model, model) and not exact.warnings
    units = 10 ** np.random.default_rng(seed).uniform(-4, 4, (len(names), 1))
    floats = tc.recover(np.array(matrix, dtype=float) * units, "mixed", names=names, measured=measured)
    assert (floats.method, tc.score(floats, model).shd) == ("noiseless", 0)
    symbolic = weighted(model, [None] * len(model.edges))
    assert tc.equivalent(tc.recover(tc.mixing_matrix(symbolic), "mixed", measured=measured).model, symbolic)


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_papers_families_are_special_cases(family):
    for seed in range(8):
        given = tc.perturbed_matrix(tc.random_model(9, family, random_state=seed), 0.01 * (seed % 2))
        assert tc.score(tc.recover(given, "mixed"), tc.recover(given, family).model).shd == 0


def test_noisy_matrices_give_the_graph_and_the_noise_level():
    models = [tc.random_model(10, "mixed", random_state=seed) for seed in range(500, 506)]
    results = [tc.recover(tc.perturbed_matrix(model, 0.05), "mixed") for model in models]
    assert np.mean([tc.score(*pair).f1 for pair in zip(results, models, strict=True)]) > 0.95
    assert np.mean([result.noise for result in results]) == pytest.approx(0.05, rel=0.2)
    assert all(result.fits and tc.verify(result.to_dict()) for result in results)


@pytest.mark.parametrize("seed", [10022, 10024])
def test_a_start_at_far_too_low_a_level_neither_stalls_nor_breaks_the_search(seed):
    truth = tc.random_model(10, "mixed", random_state=seed)
    given = tc.perturbed_matrix(truth, 0.01, random_state=seed)
    result = tc.recover(given.values, "mixed", names=given.names, measured=given.measured)
    assert tc.score(result, truth).shd == 0


def test_noisy_weights_and_their_errors_match_a_general_optimiser():
    def mixing(p):
        a, b, h1, h2, *scales = p
        effects = np.array([[1, 0, 0], [a, 1, 0], [a * b, b, 1]])
        return effects @ np.column_stack([np.diag(scales), [h1, 0, h2]])

    rng, truth = np.random.default_rng(3), [0.8, -0.6, 0.5, 0.9, 2, -1, 3]
    errors = rng.uniform(0.002, 0.02, (3, 5))
    values = np.column_stack([mixing(truth), [0, 1, 0]]) + errors * rng.standard_normal((3, 5))
    fit = least_squares(lambda p: ((mixing(p) - values[:, :4]) / errors[:, :4]).ravel(), truth, xtol=1e-14)
    spreads = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
    result = tc.recover(values, "mixed", names=list("XYZ"), measured=["Y"], noise=errors)
    for place, edge in enumerate([("X", "Y"), ("Y", "Z"), ("H1", "X"), ("H1", "Z")]):
        assert float(result.model.edges[edge]) == pytest.approx(fit.x[place], rel=1e-4)
        assert result.standard_errors[edge] == pytest.approx(spreads[place], rel=1e-3)


@pytest.mark.parametrize("d", [0, 0.005])
def test_a_latent_that_can_be_a_leafs_noise_is_dropped_even_if_that_adds_edges(d):
    edges = ["AZ", "BZ", "CZ", "AM", "BM", "CM", "MV", "HZ", "HV"]
    weights = dict(zip(map(tuple, edges), [0.5, 0.6, 0.7, 0.9, -0.8, 0.4, 0.7, 0.8, 0.9], strict=True))
    result = tc.recover(tc.perturbed_matrix(tc.Model(weights, measured=["Z"], latent=["H"]), d), "mixed")
    assert (latents_of(result.model), len(result.model.edges)) == ([], 11)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[1, 2, 0], [3, 4, 0], [1, 1, 1]], {"measured": ["X3"]}, "breaks at X1, X2"),
        ([[1, 1, 0], [1, 2, 1]], {"measured": ["X1", "X2"]}, "no error column for the measured X1"),
        ([[1], [2], [3]], {"measured": ["X1"]}, "fits no model"),
        ([[1, 0], [2, 1]], {"method": "exhaustive"}, "do not cover"),
    ],
)
def test_refusals(matrix, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.recover(matrix, "mixed", **options)


def test_the_command(tmp_path, capsys):
    path = tmp_path / "matrix.csv"
    path.write_text("1,0,0,0\n2,1,1,0\n6,3,5,1\n")
    assert main(["recover", str(path), "--family", "mixed", "--measured", "X3", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["family"], tc.parse(found["model"]).kinds["H1"]) == ("mixed", "latent")
