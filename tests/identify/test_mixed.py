"""Measured variables and latents together, with the graph unknown."""

import random
from collections import Counter

import theorycheck as tc
from tests.identify.mixed_comparison import compare
from tests.mixed_reference import classes, random_mixed, reweighted, structures
from theorycheck.graphs.dag import Dag, mask_of
from theorycheck.graphs.groupings import class_size, spare_latents

WORKED = tc.Model(
    {
        ("c0", "c1"): 14, ("c0", "c2"): 14, ("c1", "c2"): 11, ("H0", "c0"): 4, ("H0", "c1"): 10,
        ("H1", "c1"): 16, ("H1", "c2"): 13, ("c0", "l0"): 4, ("c0", "l1"): 9, ("c1", "l1"): 18,
        ("c2", "l2"): 7, ("H0", "l2"): 5,
    },
    measured=["c0", "c1", "c2", "l0", "l1", "l2"],
    latent=["H0", "H1"],
)  # fmt: skip


def test_the_worked_model():
    report = tc.check(WORKED)
    assert (report.aog.size, report.dog.size) == (32, 4)
    assert Counter(len(member.edges) for member in report.aog) == {12: 4, 13: 16, 14: 12}
    assert {len(member.edges) for member in report.dog} == {12}


def test_every_structure_of_four_variables():
    draw, found = random.Random(0), list(structures(4))
    assert len(found) == 303
    for plain in found:
        compare(reweighted(plain, draw, special=False), symbolic=True)


def test_random_models_at_special_weights():
    draw = random.Random(1)
    kinds = Counter(compare(reweighted(random_mixed(draw), draw, special=True)) for _ in range(100))
    assert kinds.keys() == {"sparsest", "not sparsest", "not minimal", "unfaithful"}


def test_the_rules_on_masks():
    draw = random.Random(2)
    for _ in range(150):
        plain = reweighted(random_mixed(draw), draw, special=False)
        names = sorted(plain.kinds, key=lambda name, plain=plain: len(plain.ancestors(name)))
        dag = Dag([mask_of(map(names.index, plain.parents(name))) for name in names])
        measured, latents = (mask_of(map(names.index, plain.of_kind(k))) for k in ("measured", "latent"))
        expected = classes(plain)
        is_minimal = len(expected["aog"][0].of_kind("latent")) == latents.bit_count()
        assert is_minimal == (not spare_latents(dag, dag.sinks & measured, latents))
        for level in expected if is_minimal else ():
            assert class_size(dag, measured, latents, level) == len(expected[level])
