import itertools
import random

import pytest

from theorycheck.core.errors import TheoryCheckError
from theorycheck.models.model import Model
from theorycheck.simulate.scores import score


def test_counts_by_hand():
    truth = Model([("A", "B"), ("B", "C"), ("C", "D")])
    result = score([("A", "B"), ("C", "B"), ("A", "D"), ("A", "C")], truth)
    assert (result.shd, result.precision) == (4, 0.25)
    assert (result.shd_per_edge, result.recall, result.f1) == pytest.approx((4 / 3, 1 / 3, 2 / 7))
    assert result.missed == (("B", "C"), ("C", "D"))
    assert result.extra == (("A", "C"), ("A", "D"), ("C", "B"))


def test_empty_graphs():
    assert score([], Model(variables="A")).f1 == 1
    assert score([], Model([("A", "B")])).f1 == 0


def test_only_a_measured_centre_can_be_swapped():
    assert score([("B", "A")], Model([("A", "B")], measured=["A", "B"])).f1 == 1
    assert score([("B", "A")], Model([("A", "B")], measured=["B"])).f1 == 0


def test_a_swap_outside_the_dog_class_is_not_forgiven():
    truth = Model([("A", "B"), ("B", "C"), ("A", "D"), ("B", "D")], measured=list("ABCD"))
    # C joins the group of B, but D does not: C is not a child of A.
    assert score([("A", "C"), ("C", "B"), ("A", "D"), ("C", "D")], truth).f1 == 1
    assert score([("A", "D"), ("D", "C"), ("A", "B"), ("D", "B")], truth).f1 < 1


def test_the_closest_member_is_the_best_of_all_members():
    rng = random.Random(0)
    for _ in range(60):
        spine = [(f"c{i}", f"c{j}") for i, j in itertools.combinations(range(4), 2) if rng.random() < 0.7]
        edges = spine + [(f"c{i}", f"{leaf}{i}") for i in range(4) for leaf in "ab"]
        names = sorted({name for edge in edges for name in edge})
        found = {pair for pair in itertools.permutations(names, 2) if rng.random() < 0.3}
        best = 0
        for centres in itertools.product("abc", repeat=4):
            swap = {f"c{i}": f"{x}{i}" for i, x in enumerate(centres)}
            swap |= {new: old for old, new in swap.items()}
            best = max(best, len(found & {(swap.get(p, p), swap.get(c, c)) for p, c in edges}))
        assert score(found, Model(edges, measured=names)).recall == best / len(edges)


def test_latents_are_matched_whatever_their_names():
    truth = Model([("G", "A"), ("G", "B"), ("H", "B"), ("H", "C")], latent=["G", "H"])
    swapped = Model([("H", "A"), ("H", "B"), ("G", "B"), ("G", "C")], latent=["G", "H"])
    assert score(swapped, truth).shd == 0
    half = score(Model([("H", "A"), ("H", "B")], latent=["H"]), truth)
    assert (half.precision, half.recall, half.shd) == (1, 0.5, 2)
    assert score(truth, Model([("H", "A"), ("H", "B")], variables="C", latent=["H"])).precision == 0.5


def test_a_mixed_model_is_scored_up_to_its_centres():
    def model(centre, leaf, latent):
        edges = [(latent, centre), (latent, "Y"), (centre, leaf)]
        return Model(edges, measured=[centre, leaf], latent=[latent])

    assert score(model("B", "A", "G"), model("A", "B", "H")).shd == 0


def test_latents_with_parents_are_matched_as_well_as_any_renaming_does():
    rng, latents = random.Random(0), "FGHK"
    for _ in range(25):
        pairs = list(itertools.combinations("FAGHKB", 2))
        truth, found = ({("F", "G"), *(e for e in pairs if rng.random() < 0.4)} for _ in range(2))
        renamings = (dict(zip(latents, order, strict=True)) for order in itertools.permutations(latents))
        best = max(len(found & {(to.get(p, p), to.get(c, c)) for p, c in truth}) for to in renamings)
        models = (Model(edges, variables=list("FAGHKB"), latent=list(latents)) for edges in (found, truth))
        assert score(*models).recall == best / len(truth)


def test_a_reversed_edge_breaks_a_tie_between_matchings_of_latents():
    truth = Model([("A", "G"), ("G", "B"), ("H", "B")], latent=["G", "H"])
    estimate = Model([("K", "A"), ("K", "B"), ("C", "L"), ("L", "B")], latent=["L", "K"])
    assert score(estimate, truth.add("C")).shd == 2


def test_an_estimate_with_latent_roots_is_scored_against_the_rewired_truth():
    truth = Model([("X", "L"), ("L", "Y"), ("L", "Z")], latent=["L"])
    assert score(Model([("X", "Y"), ("X", "Z"), ("H", "Y"), ("H", "Z")], latent=["H"]), truth).shd == 0


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        ([("A", "b")], "did you mean 'B'"),
        ("A -> B", "pairs"),
        ([("A", "B", "C")], "pair"),
        (Model([("A", "B")], latent=["A"]), "latent in the estimate"),
    ],
)
def test_bad_estimates(estimate, message):
    with pytest.raises(TheoryCheckError, match=message):
        score(estimate, Model([("A", "B")]))
