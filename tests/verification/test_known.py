"""Every true result on a known graph verifies, and a forged certificate or an edited claim is rejected."""

import copy
import json
import random
from collections import Counter
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import pytest

import theorycheck as tc
from tests.verification.known_results import random_graph, random_results
from tests.verification.test_claims import edited, is_rejected, printed

SAMPLE = json.loads((Path(__file__).parents[1] / "samples" / "known-results-1.json").read_text())
BOW = "H [latent]; X -> Y [beta=c]; H -> X [beta=p]; H -> Y [beta=q]"
NUMERIC_BOW = "H [latent]; X -> Y [beta=1]; H -> X [beta=2]; H -> Y [beta=-4]"
EXPECTED_GAPS = (
    "no family of rivals",
    "undecided",
    "has no witness",
    "no remedy is missing",
    "no witness shows them",
    "constraint",
)


def effect_on(text, cause="X", outcome="Y"):
    return tc.effect(tc.parse(text), cause, outcome, given="graph").to_dict()


def test_random_results_of_every_kind_are_accepted():
    kinds = Counter()
    for seed in range(40):
        for kind, data in random_results(seed, 5):
            found = tc.verify(data)
            is_empty = kind in ("explains", "equivalent") and data["status"] == "undecided"
            assert found.status == ("undecided" if is_empty else "holds"), (seed, kind, found.reason)
            assert all(any(gap in line for gap in EXPECTED_GAPS) for line in found.unchecked), (seed, found)
            kinds.update([kind, data.get("count"), data.get("witness", {}).get("kind")])
    witnesses = {"cases", "rival", "explanation", "no_explanation", "distributions"}
    assert kinds.keys() >= {"report", "remedies", "none", "one", "finite", "infinite", *witnesses}


def test_the_stored_results_still_verify_in_full():
    for name, result in SAMPLE.items():
        found = tc.verify(result)
        assert (found.status, len(found.unchecked)) == ("holds", int(name == "remedies")), name


@pytest.mark.parametrize(
    "command",
    [
        "check instrument --given graph",
        "effects bow --given graph",
        "explains bow bow",
        "equivalent figure2a figure2b --level distribution",
    ],
)
def test_what_a_command_prints_is_rechecked_in_full(command, capsys):
    data = printed(command, capsys)
    found = tc.verify(data)
    assert (found.status, found.unchecked) == ("holds", ())
    assert "level" not in data or is_rejected(data | {"level": "dog"})


def random_effects(count):
    draw = random.Random(count)
    for _ in range(count):
        model = random_graph(draw, 5)
        for pair in permutations(model.variables, 2):
            with suppress(tc.TheoryCheckError):
                yield tc.effect(model, *pair, given="graph"), draw


def rewritten(case, change):
    """The case split with `change` applied to each case that gives a further value. None drops the case."""
    if "cases" in case:
        return case | {"cases": [new for old in case["cases"] if (new := rewritten(old, change))]}
    return change({k: v for k, v in case.items() if k != "value"}) if case.get("value") else case


def test_no_forged_case_split_turns_a_no_into_a_yes():
    forged = 0
    for effect, draw in random_effects(120):
        if effect.count != "finite":
            continue
        witness, names = effect.verdict.witness, list(effect.model.variables)
        yes = {key: witness[key] for key in ("format", "model", "about", "variables", "up_to_scale")}
        reasons = [
            {"by": "support", "node": effect.cause},
            {"by": "span", "node": draw.choice(names), "keeps": []},
            {"by": "counting", "columns": draw.sample(names, draw.randint(1, len(names)))},
            {"by": "rank", "equations": names},
        ]
        changes = [lambda _: None, lambda case: case | {"value": 0}, lambda case: case | {"value": None}]
        changes += [lambda case, reason=reason: case | {"excluded": reason} for reason in reasons]
        for change in changes:
            splits = [rewritten(split, change) for split in witness["proof"]["splits"]]
            assert is_rejected(yes | {"kind": "cases", "proof": witness["proof"] | {"splits": splits}})
            forged += 1
    assert forged > 50


def test_a_proof_does_not_carry_over_to_a_model_in_which_the_effect_is_open():
    moved = 0
    for effect, draw in random_effects(60):
        model, ends = effect.model, (effect.cause, effect.outcome)
        if effect.identified and draw.random() < 0.5:
            unmarked = tc.Model(
                model.edges,
                variables=model.variables,
                feedback=True,
                **{
                    kind: [n for n in model.kinds if model.kinds[n] == kind]
                    for kind in ("latent", "measured")
                },
            )
            confounded = model.add("{} <-> {}".format(*ends))
            for other in (unmarked, confounded):
                if tc.effect(other, *ends, given="graph").identified is False:
                    assert is_rejected(effect.verdict.witness | {"model": str(other)}), other
                    moved += 1
    assert moved > 20


@pytest.mark.parametrize(
    ("knowledge", "complaint"),
    [
        ("X -> Y [fixed]", "fixed weight"),
        ("X -> Y [tied]; A -> B [tied]", "tie"),
        ('assume="beta(X -> Y) * beta(A -> B) == 1"', "constraint"),
        ('assume="beta(X -> Y) > 0"', "constraint"),
    ],
)
def test_a_rival_must_obey_the_graph(knowledge, complaint):
    model = tc.parse(f"{NUMERIC_BOW}; A -> B [beta=1]")
    witness = tc.effect(model, "X", "Y", given="graph").verdict.witness
    assert tc.verify(witness)
    assert complaint in tc.verify(witness | {"model": str(model.add(knowledge))}).reason


def test_a_rival_must_keep_a_fixed_variance():
    loadings = "F [latent]; F -> A [beta=1]; F -> B [beta=2]; F -> C [beta=3]"
    scaled = f'{loadings}; assume="var(F) == 1"'
    flipped, stretched = (effect_on(text, "F", "A")["witness"] for text in (scaled, loadings))
    assert not tc.verify(flipped).unchecked and tc.verify(flipped)
    assert "constraint" in tc.verify(stretched | {"model": flipped["model"]}).reason


def test_a_rescaled_latent_is_no_rival_to_the_model():
    model = tc.example("instrument")
    witness = tc.check(model, given="graph").weight_identified("H", "Y").witness
    whole = {key: value for key, value in witness.items() if key not in ("further", "family")}
    for unscaled in ([], ["H"]):
        assert is_rejected(whole | {"about": "model", "variables": [], "up_to_scale": unscaled})


def doubled(formula):
    return f"2*({formula})"


FALSE_CLAIMS = {
    "identified": [
        ("model", lambda text: text.replace("I -> X", "I -> X; I -> Y")),
        ("given", str(tc.parse("I -> X -> Y"))),
        ("cause", "I"),
        ("outcome", "X"),
        ("status", "fails"),
        ("identified", False),
        ("count", "finite"),
        ("values", ["p"]),
        ("values", None),
        ("scope", "with the graph known, at these weights"),
        ("assumptions", lambda names: names[:-1]),
        ("assumptions", lambda names: names[::2]),
        ("witness", ...),
        ("witness.about", "weight"),
        ("witness.proof.splits", []),
        ("witness.proof.steps", [{"by": "span", "node": "X", "keeps": []}]),
        ("witness.proof.steps", [{"by": "counting", "columns": ["H"]}]),
        ("formula", None),
        ("formula.expression", doubled),
        ("formula.expression", "c"),
        ("formula.entries.W1", ["X", "X"]),
        ("formula", {"expression": "W1", "entries": {"W1": ["Y", "X"]}}),
        ("columns", {}),
        ("by_covariances", "infinite"),
        ("covariance_formula.expression", doubled),
        ("covariance_formula.entries", lambda entries: {k: ["X", pair[1]] for k, pair in entries.items()}),
    ],
    "finite": [
        ("count", "infinite"),
        ("count", "unknown"),
        ("values", lambda values: values[:1]),
        ("values", lambda values: values[::-1]),
        ("values", lambda values: [*values, "42"]),
        ("by_covariances", "finite"),
        ("formula", {"expression": "1", "entries": {}}),
        ("witness.proof", ...),
        ("witness.other", str(tc.parse(BOW))),
        ("witness.other", lambda text: text.replace("}", "Y -> Z }")),
        ("witness.noises", []),
        ("witness.noises.0.other", {}),
        ("witness.noises.0.other", lambda side: {name: doubled(x) for name, x in side.items()}),
        ("witness.noises", lambda groups: groups + groups[:1]),
        ("witness.proof.splits.0.cases", lambda cases: cases[:1]),
        ("witness.proof.splits.0.cases.1.value", 0),
        ("witness.proof.splits.0.cases.1.value", -1),
    ],
    "infinite": [
        ("count", "finite"),
        ("values", ["p"]),
        ("witness.family.symbol", "p"),
        ("witness.family.other", SAMPLE["infinite"]["witness"]["other"]),
    ],
    "loop": [("values.1", "b"), ("by_covariances", "finite")],
    "bias": [
        ("given", "graph"),
        ("bias", ["0", "p/q"]),
        ("bias", None),
        ("witness.fitted", ...),
        ("witness.graph", ...),
        ("witness.fitted.other", lambda text: text.replace("X -> Y", "Y -> X")),
    ],
    "report": [
        ("family", "me"),
        ("given", str(tc.parse(BOW))),
        ("model", lambda text: text.replace(", fixed", "")),
        ("identified.model.status", "holds"),
        ("identified.model.witness.up_to_scale", []),
        ("identified.model", SAMPLE["report"]["identified"]["up_to_scale"]),
        ("identified.edges.0", ...),
        ("identified.edges.0.count", "one"),
        ("identified.edges.0.weight", SAMPLE["report"]["identified"]["edges"][1]["weight"]),
        ("identified.edges.0.weight.witness", ...),
        ("identified.up_to_scale", ...),
        ("only_scale_missing", lambda names: [*names, "H"]),
        ("only_scale_missing", []),
        ("not_by_covariances", lambda parameters: parameters[1:]),
        ("not_by_covariances.0.kind", "variance"),
        ("effects.0.values.0", "p"),
    ],
    "both questions": [
        ("known", SAMPLE["report"]),
        ("known.only_scale_missing", []),
        ("known.identified.model.witness.proof.splits", lambda splits: splits[1:]),
        ("known.identified.model.witness.up_to_scale", []),
    ],
    "explains": [("status", "fails"), ("witness.graph", str(tc.parse("A -> B -> C")))],
    "does not explain": [("status", "holds"), ("witness.graph", str(tc.parse("A -> {B C}; B -> C")))],
    "equivalent": [
        ("status", "fails"),
        ("witness.parts", lambda parts: parts[:1]),
        ("witness.parts", lambda parts: parts[:1] * 2),
        ("witness.other", str(tc.parse("Y -> X"))),
    ],
    "not equivalent": [("status", "holds"), ("witness.other", SAMPLE["not equivalent"]["witness"]["model"])],
    "remedies": [
        ("cause", "H"),
        ("model", str(tc.parse(NUMERIC_BOW))),
        ("remedies.0.model", str(tc.parse(BOW))),
        ("remedies.0.changes.0.change", "indicator"),
        ("remedies.0.changes.0.variables", ["Y"]),
        ("remedies.0.changes", lambda changes: [*changes, {"change": "observe", "variables": ["H"]}]),
        ("remedies.0.by_covariances", "infinite"),
        ("remedies.0.effect", SAMPLE["remedies"]["effect"]),
        *((f"remedies.{n}.changes", SAMPLE["remedies"]["remedies"][n - 1]["changes"]) for n in range(1, 8)),
    ],
}


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_each_claim_is_tied(name):
    for place, value in FALSE_CLAIMS[name]:
        assert is_rejected(edited(SAMPLE[name], place, value)), (place, value)


def test_graphs_that_agree_only_at_special_weights_are_not_shown_equivalent():
    texts = [str(tc.parse(text)) for text in ("X -> Y [beta=2]", "X -> Y [beta=2, fixed]")]
    parts = [tc.explains(*map(tc.parse, pair)).witness for pair in (texts[::-1], texts)]
    witness = {"format": 1, "kind": "distributions", "model": texts[0], "other": texts[1], "parts": parts}
    assert "not generic" in tc.verify(witness).reason


@pytest.mark.parametrize("name", [name for name in SAMPLE if "witness" in SAMPLE[name]])
def test_a_damaged_witness_is_rejected(name):
    witness = SAMPLE[name]["witness"]
    for key in witness.keys() - {"format"}:
        for junk in (None, 7, "Q", {"Q": 1}, ["Q"]):
            assert is_rejected(edited(SAMPLE[name], f"witness.{key}", junk)), (key, junk)


def test_what_no_witness_shows_is_unchecked(monkeypatch):
    found = tc.verify(tc.check(tc.parse(BOW), given="graph", budget=1).effect("X", "Y"))
    assert found and "(top): it is left undecided" in found.unchecked
    monkeypatch.setattr("theorycheck.core.limits.EDGES_WITH_WITNESSES", 2)
    report = tc.check(tc.parse(f"I -> X; {BOW}"), given="graph").to_dict()
    (line,) = tc.verify(report).unchecked
    assert line.startswith("identified.edges: 2 of them have no witness")
    # The proof for the whole model covers the edges that no open scale touches.
    entry = edited(report["identified"]["edges"][0], "weight.status", "fails") | {"count": "finite"}
    assert is_rejected(edited(report, "identified.edges.0", entry))


def test_a_proof_past_a_limit_is_undecided(monkeypatch):
    deep = copy.deepcopy(SAMPLE["finite"]["witness"])
    (split,) = deep["proof"]["splits"]
    for _ in range(200):
        split["cases"][0] |= {"split": "X", "cases": [split["cases"][0].copy()]}
    assert "nested cases" in tc.verify(deep).reason and tc.verify(deep).status == "undecided"
    monkeypatch.setattr("theorycheck.verification.known.settings.STEPS", 1_000)
    long = edited(SAMPLE["identified"], "witness.proof.steps", [{"by": "rank", "equations": ["X"]}] * 1_000)
    assert tc.verify(SAMPLE["identified"]) and tc.verify(long).status == "undecided"
    wide = edited(SAMPLE["identified"]["witness"], "model", str(tc.Model([(0, n) for n in range(1, 3_001)])))
    assert "variables for a known graph" in tc.verify(wide).reason


def ratio(top, bottom, column):
    formula = {"expression": "W2/W1", "entries": {"W1": [bottom, column], "W2": [top, column]}}
    return {"formula": formula, "columns": {column: ""}}


@pytest.mark.parametrize(
    "text",
    [
        "I -> X [beta=2]; X -> Y [beta=2]",
        "I -> X [beta=a]; X -> Y [beta=a]",
        "I -> X [beta=2]; X -> Y [beta=2]; Y -> Z [beta=1, fixed]",
        "I -> X [beta=2]; X -> Y [beta=2]; Y -> Z [beta=1]; X -> Z [beta=-2]",
    ],
)
def test_a_formula_that_is_right_only_because_two_weights_coincide_is_rejected(text):
    effect = effect_on(text)
    assert not tc.verify(effect | ratio("Y", "X", "I")).unchecked
    assert "formula is rejected" in tc.verify(effect | ratio("X", "I", "I")).reason
    constant = {"formula": {"expression": effect["values"][0], "entries": {}}, "columns": {}}
    assert is_rejected(effect | constant)


def test_a_formula_that_needs_two_paths_to_have_one_weight_is_not_passed():
    effect = effect_on("X -> M [beta=2]; M -> Y [beta=3]; X -> Y [beta=6]")
    entries = {"W1": ["X", "X"], "W2": ["M", "X"], "W3": ["M", "M"], "W4": ["Y", "M"]}
    twice_one_path = {"expression": "2*W2*W4/(W1*W3)", "entries": entries}
    assert tc.verify(effect)
    assert is_rejected(effect | {"formula": twice_one_path, "columns": {"X": "", "M": ""}})


def test_a_formula_may_rest_on_paths_that_cancel():
    text = "E [latent]; E -> A [beta=1]; E -> D [beta=1, fixed]; A -> D [beta=-1]; A -> B [beta=2]"
    for ends in ("EA", "ED"):
        found = tc.verify(effect_on(text, *ends))
        assert (found.status, found.unchecked) == ("holds", ())


def test_a_scope_must_say_that_some_rivals_give_no_value():
    for effect, _ in random_effects(200):
        if "setting the cause" in (data := effect.to_dict())["scope"] and "proof" in data.get("witness", {}):
            assert tc.verify(data)
            assert is_rejected(data | {"scope": data["scope"].partition(", among rivals")[0]})
            return
    pytest.fail("no such effect was drawn")
