"""Measured variables and latents together, with the graph unknown."""

import json
import pickle
import random
from collections import Counter
from itertools import product

import pytest

import theorycheck as tc
from tests.generators import plain_of
from tests.identify.mixed_comparison import compare
from tests.mixed_reference import classes, random_groups, random_mixed, reweighted, structures
from theorycheck.cli.main import main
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

SPARE = tc.parse("H [latent] Z [measured] H -> Z [beta=p] H -> Y [beta=q] X -> Z [beta=a] X -> Y [beta=b]")
# With Z as the centre, Y needs no edge from I.
DENSER = tc.parse(
    "H [latent] X [measured] Z [measured] H -> X [beta=1] X -> Z [beta=1] I -> X [beta=1] I -> Z [beta=-2] "
    "X -> Y [beta=1] I -> Y [beta=-2] H -> Y [beta=3]"
)


def test_the_worked_model():
    report = tc.check(WORKED)
    assert (report.aog.size, report.dog.size) == (32, 4)
    assert Counter(len(member.edges) for member in report.aog) == {12: 4, 13: 16, 14: 12}
    assert {len(member.edges) for member in report.dog} == {12}


def test_every_structure_of_four_variables():
    draw, found = random.Random(0), list(structures(4))
    assert len(found) == 303
    for plain in found:
        compare(reweighted(plain, draw, special=False), symbolic=draw.random() < 0.2)


def test_random_models_at_special_weights():
    draw = random.Random(1)
    kinds = Counter(compare(reweighted(random_mixed(draw), draw, special=True)) for _ in range(70))
    assert kinds.keys() == {"sparsest", "not sparsest", "not minimal", "unfaithful"}


def test_the_rules_on_masks():
    draw = random.Random(2)
    for _ in range(60):
        plain = reweighted(random_mixed(draw), draw, special=False)
        names = sorted(plain.kinds, key=lambda name, plain=plain: len(plain.ancestors(name)))
        dag = Dag([mask_of(map(names.index, plain.parents(name))) for name in names])
        measured, latents = (mask_of(map(names.index, plain.of_kind(k))) for k in ("measured", "latent"))
        expected = classes(plain)
        is_minimal = len(expected["aog"][0].of_kind("latent")) == latents.bit_count()
        assert is_minimal == (not spare_latents(dag, dag.sinks & measured, latents))
        for level in expected if is_minimal else ():
            assert class_size(dag, measured, latents, level) == len(expected[level])


def test_a_spare_latent_leaves_a_smaller_model_as_the_witness():
    report = tc.check(SPARE)
    smaller = tc.parse(report.minimality.witness["other"])
    assert smaller == tc.parse('Z [measured] X -> Z [beta=a] Z -> Y [beta="q/p"] X -> Y [beta="b - a*q/p"]')
    assert tc.twin(SPARE).model == smaller == report.dog.model and not report.dog.holds_model
    assert [report.effect(*pair).identified for pair in ("XY", "ZY")] == [True, False]
    assert [tc.equivalent(SPARE, smaller, level).status for level in ("mixing", "aog")] == ["holds", "fails"]
    assert "without H" in " ".join(str(report).split()) and "the model itself is not a member" in str(
        report.aog
    )


@pytest.mark.parametrize("name", ["bow", "figure2a"])
def test_a_model_of_one_family_is_minimal(name):
    assert tc.check(tc.example(name)).minimality and tc.verify(tc.check(tc.example(name)).minimality)


def test_where_sparsity_fails_only_the_wider_class_applies():
    report = tc.check(DENSER)
    assert report.sparsity.status == "fails" and tc.verify(report.sparsity)
    assert {len(member.edges) for member in report.dog} == {min(len(m.edges) for m in report.aog)} == {6}
    assert report.model_identified.reason.endswith("because sparsity fails")


def test_members_twins_and_equivalence():
    report = tc.check(WORKED)
    for member in report.aog:
        assert tc.equivalent(WORKED, member, "aog")
        assert bool(tc.equivalent(member, WORKED, "dog")) == (len(member.edges) == 12)
    both = report.aog.member(["l0", "H0"])
    assert tc.equivalent(both, both.subs(), "dog") and tc.noise_scales(WORKED, both)["l0"] == ("H0", 16)
    assert tc.twin(WORKED).model in list(report.dog)
    assert pickle.loads(pickle.dumps(report.dog)).size == 4


def test_a_class_at_special_weights_need_not_be_a_product():
    edges = {"AB": 3, "AC": 3, "BC": 2, "BL": -2, "HB": 1, "HC": 1, "HL": -2}
    model = tc.Model({tuple(edge): w for edge, w in edges.items()}, measured=list("ABCL"), latent=["H"])
    found = tc.equivalence_class(model)
    assert compare(plain_of(model)) == "sparsest" and (found.size, found.group_product) == (4, 6)
    refused = 0
    for centres in product(["B", "C", "L"], ["A", "H"]):
        try:
            assert len(found.member(centres).edges) == len(edges)
        except tc.TheoryCheckError as error:
            refused += "more edges" in str(error)
    assert refused == 2


def test_linked_groups():
    draw = random.Random(4)
    for _ in range(15):
        if (plain := reweighted(random_groups(draw, 3), draw, special=True)).of_kind("latent"):
            compare(plain)


def chain(length, weight):
    """Each u-leaf has a centre and the one before it as parents, so all the groups are linked."""
    edges = [("H", "c0"), ("H", "c1"), ("c0", "l0")]
    for i in range(length):
        edges += [(f"c{i}", f"c{i + 1}"), (f"c{i}", f"l{i + 1}"), (f"c{i + 1}", f"l{i + 1}")]
    return tc.Model({edge: weight() for edge in edges}, measured={c for _, c in edges}, latent=["H"])


def test_numbers_are_counted_without_listing_the_class():
    draw = random.Random(3)
    numeric, generic = (tc.check(chain(60, w)) for w in (lambda: draw.randrange(2, 10**6), lambda: None))
    assert numeric.aog.size == 2**62 and numeric.dog.to_dict() == generic.dog.to_dict()


def test_past_the_budget_the_class_is_undecided_but_a_rival_still_counts():
    report = tc.check(WORKED, budget=3)
    assert report.sparsity.status == report.to_dict()["dog"]["status"] == "undecided"
    assert report.effect("c2", "l2").identified is None and report.model_identified.status == "fails"
    assert tc.verify(report) and "undecided: finding the class takes" in str(report)
    assert tc.twin(WORKED, "dog", budget=3).verdict.status == "undecided"
    with pytest.raises(tc.LimitError):
        report.dog  # noqa: B018


@pytest.mark.parametrize("model", [WORKED, SPARE, DENSER])
@pytest.mark.parametrize("command", ["check", "class", "twin", "effects"])
def test_the_commands(model, command, tmp_path, capsys):
    (path := tmp_path / "model.txt").write_text(str(model))
    assert main([command, str(path)]) == 0 and capsys.readouterr().out
    assert main([command, str(path), "--json"]) == 0
    assert tc.verify(json.loads(capsys.readouterr().out)).status == "holds"
