import copy
import json
from pathlib import Path

import pytest

import theorycheck as tc

SAMPLE = Path(__file__).parents[1] / "samples" / "witnesses_format_1.json"
FIGURE_2A, FIGURE_2B, BOW = map(tc.example, ("figure2a", "figure2b", "bow"))
VERDICTS = {
    "transpose": tc.check(BOW).transpose,
    "inseparable": tc.check(tc.parse("{G H} [latent] G -> {X Y} [beta=a] H -> {X Y} [beta=b]")).separability,
    "cancellation": tc.check(tc.parse("A -> B -> C [beta=a]  A -> C [beta=-a*a]")).faithfulness_a,
    "replication": tc.check(FIGURE_2A).faithfulness_b,
    "equivalence": tc.equivalent(FIGURE_2A, FIGURE_2B, "aog"),
    "groups": tc.equivalent(FIGURE_2A, FIGURE_2B, "dog"),
    "column": tc.equivalent(BOW, BOW.subs(q=1)),
    "variable": tc.equivalent(BOW, tc.example("proxy")),
    "twin": tc.effect(BOW, "X", "Y").verdict,
    "merger": tc.check(tc.parse("{e H} [latent] e -> Y  H -> {X Y}")).model_identified,
}


@pytest.mark.parametrize("name", VERDICTS)
def test_a_true_witness_is_accepted_in_every_form(name, tmp_path):
    verdict = VERDICTS[name]
    (tmp_path / "saved.json").write_text(json.dumps(verdict.to_dict()))
    for form in (verdict, verdict.witness, json.dumps(verdict.witness), tmp_path / "saved.json"):
        assert tc.verify(form).status == "holds"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("transpose", {"row_permutation": [0, 1, 2]}),
        ("transpose", {"column_permutation": [0, 0]}),
        ("transpose", {"dual": str(tc.dual(BOW.subs(c=2)))}),
        ("inseparable", {"ratio": "a/b"}),
        ("inseparable", {"proportional_to": "X"}),
        ("inseparable", {"proportional_to": "H", "ratio": "1"}),
        ("inseparable", {"proportional_to": None, "ratio": "0"}),
        ("cancellation", {"outcome": "B"}),
        ("cancellation", {"cause": "C", "outcome": "A", "paths": [], "products": [], "path_count": 0}),
        ("cancellation", {"paths": [["A", "C"]], "products": ["-a^2"]}),
        ("cancellation", {"products": ["1", "-1"]}),
        ("cancellation", {"model": "A -> B -> C [beta=a]  A -> C [beta=-a]"}),
        ("replication", {"coefficients": {"Z2": "b + c + 1/10^40"}}),
        ("replication", {"replicated_by": ["Z1"]}),
        ("replication", {"variable": "Z3"}),
        ("replication", {"clause": "b1"}),
        # True sums, but the first is generic and the second uses a variable that is no possible parent.
        ("replication", {"replicated_by": ["Z1", "Z2"], "coefficients": {"Z1": "0", "Z2": "b + c"}}),
        ("replication", {"replicated_by": ["Z4"], "coefficients": {"Z4": "1"}}),
        ("equivalence", {"level": "dog"}),
        ("equivalence", {"other": str(FIGURE_2B.subs(d=1))}),
        ("equivalence", {"permutation": {}, "scales": {}}),
        ("groups", {"level": "aog"}),
        ("column", {"column": "Y"}),
        ("variable", {"variable": "H"}),
        ("twin", {"scales": {"H": "1", "X": "1", "Y": "1"}}),
        ("twin", {"variables": ["Y", "X"]}),
        ("twin", {"differs": "structure", "variables": []}),
        ("twin", {"centres": ["Y"]}),
        ("twin", {"kind": "proof"}),
        ("merger", {"latent": "H", "other": "e [latent] e -> Y  X"}),
        ("merger", {"differs": "edge", "variables": ["H", "X"]}),
    ],
)
def test_a_tampered_witness_is_rejected(name, change):
    assert tc.verify(VERDICTS[name].witness | change).status == "fails"


@pytest.mark.parametrize("name", VERDICTS)
def test_a_witness_with_a_missing_or_mangled_part_is_rejected(name):
    for key in VERDICTS[name].witness.keys() - {"centres"}:
        for junk in (..., [[]], 0.5):
            data = VERDICTS[name].to_dict()
            data["witness"][key] = junk
            if junk is ...:
                del data["witness"][key]
            assert tc.verify(data).status == "fails", (key, junk)


def test_a_report_is_rejected_at_the_place_that_was_changed():
    report = tc.check(FIGURE_2A).to_dict()
    for change in (
        {"status": "holds"},
        {"witness": report["faithfulness_b"]["witness"] | {"variable": "Z1"}},
    ):
        tampered = copy.deepcopy(report)
        tampered["faithfulness_b"].update(change)
        verdict = tc.verify(tampered)
        assert not verdict and "faithfulness_b.witness" in verdict.reason


@pytest.mark.parametrize(
    ("subject", "message"),
    [({}, "no witness"), ("{oops", "not JSON"), (VERDICTS["twin"].witness | {"format": 2}, "format 2")],
)
def test_what_is_no_witness_is_an_error(subject, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.verify(subject)


def test_saved_witnesses_of_format_1_still_verify():
    assert tc.verify(SAMPLE).reason == "10 witnesses rechecked and sound"
