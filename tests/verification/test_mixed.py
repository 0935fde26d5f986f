"""What is said of a mixed model verifies, and no edit of it does."""

import random

import pytest

import theorycheck as tc
from tests.generators import build
from tests.identify.test_mixed import DENSER, SPARE, WORKED
from tests.mixed_reference import random_mixed, reweighted
from tests.verification.test_claims import A_ALONE, edited, is_caught, is_rejected
from theorycheck.core.assumptions import Assumption, assumption_data

NEEDED = [*A_ALONE, Assumption.MINIMALITY, Assumption.MIXED]


def opposites(verdict):
    bare = {key: value for key, value in verdict.items() if key not in ("witness", "centres")}
    if verdict["status"] != "fails":
        yield bare | {"status": "fails", **assumption_data([])}
    if verdict["status"] != "holds":
        for more in ([], [Assumption.SPARSITY]):
            yield bare | {"status": "holds", **assumption_data(NEEDED + more)}


def test_random_results_verify_and_their_opposites_do_not():
    draw = random.Random(0)
    for _ in range(25):
        plain = reweighted(random_mixed(draw, 6), draw, special=True)
        report = tc.check(model := build(plain))
        effect = report.effect(*draw.sample(plain.of_kind("observed", "measured"), 2)).to_dict()
        for result in (effect, tc.twin(model), report.minimality, report.sparsity, report.model_identified):
            assert tc.verify(result).status == "holds", model
        for verdict in (report.minimality, report.sparsity, report.structure_identified):
            assert all(map(is_caught, opposites(verdict.to_dict()))), model
        assert all(
            is_caught(false | {"identified": false["status"] == "holds"}) for false in opposites(effect)
        )
        assert is_rejected(effect | {"values": [*effect["values"], "42"]})


@pytest.mark.parametrize(
    ("model", "place", "value"),
    [
        (WORKED, "dog.class_size", 32),
        (WORKED, "aog.class_size", 4),
        (WORKED, "aog.group_product", 18),
        (WORKED, "dog.groups", lambda _: tc.check(WORKED).aog.to_dict()["groups"]),
        (WORKED, "minimality", ...),
        (WORKED, "edge_conditions", []),
        (WORKED, "edge_conditions.0.condition", 2),
        (WORKED, "identified.model.witness.centres", ["l2"]),
        (SPARE, "minimality.witness.other", str(SPARE)),
        (SPARE, "minimality.witness.other", lambda text: text.replace("q/p", "p/q")),
        (SPARE, "aog.first_member", str(SPARE)),
        (SPARE, "dog.first_member", ...),
        (DENSER, "sparsity.witness.other", str(DENSER)),
        (DENSER, "dog.first_member", str(DENSER)),
    ],
)
def test_an_edited_report_is_rejected(model, place, value):
    report = tc.check(model).to_dict() | {"known": None}
    assert tc.verify(report).unchecked == ()
    assert is_rejected(edited(report, place, value))


def test_the_level_of_a_comparison_cannot_be_changed():
    denser = tc.check(WORKED).aog.member(["l2"])
    for level, other in (("aog", "dog"), ("dog", "aog")):
        verdict = tc.equivalent(WORKED, denser, level).to_dict()
        assert tc.verify(verdict) and is_rejected(edited(verdict, "witness.level", other))
