import itertools
import random

import pytest

from theorycheck.errors import TheoryCheckError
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
