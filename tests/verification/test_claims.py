"""Every true result verifies, and an edit that makes one of its claims false is rejected."""

import copy
import json
import random
from collections import Counter
from pathlib import Path

import pytest

import theorycheck as tc
from tests.generators import build, random_plain
from tests.reference import Plain
from theorycheck.cli.main import main
from theorycheck.core.assumptions import MODEL_CLASSES, Assumption, assumption_data

HERE = Path(__file__).parent
# Saved by an earlier release, whose verdicts have no claim.
SAVED = json.loads((HERE.parent / "samples" / "results-1.json").read_text())
BOW, INSTRUMENT, FIGURE_2A = map(tc.example, ("bow", "instrument", "figure2a"))
A_ALONE = [Assumption.SEPARABILITY, Assumption.FAITHFULNESS_A, Assumption.NON_GAUSSIAN]
EVERYTHING = [*A_ALONE, Assumption.FAITHFULNESS_B]
# With no model or no witness, these hold nothing that can be rechecked.
BARE = (
    "census",
    "no counterexample",
    "identified effect",
    "effects instrument I Y",
    "twin instrument",
    "mixing bow",
    "mixing figure2a --blocks",
    "mixing bow --entry Y H",
)
ASSUMPTIONS = ("separability", "faithfulness_a", "faithfulness_b", "faithfulness_b1", "faithfulness_b2")


def edited(data, place, value):
    """A copy of `data` with `value` at the dotted `place`. An ellipsis deletes it.

    The ids of assumptions are edited with their phrases, so that it is the claim that has to be found false.
    """
    result = holder = copy.deepcopy(data)
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("."))
    for step in steps:
        holder = holder[step]
    if value is ...:
        del holder[last]
    else:
        holder[last] = value(holder[last]) if callable(value) else value
    if last == "assumptions" and "assumes" in holder:
        holder |= assumption_data(map(Assumption, holder[last]))
    return result


def is_rejected(data):
    return tc.verify(data).status == "fails"


def random_models(family, count):
    draw = random.Random(family)
    for _ in range(count):
        plain = random_plain(draw, family)
        if draw.random() < 0.3:
            choices = ["a", "-a", "a*b", "1/a", 1, None, None]
            plain = Plain(plain.kinds, {edge: draw.choice(choices) for edge in plain.weights})
        yield build(plain), draw


def false_versions(verdict, family):
    """The verdict with no witness and each status that it does not have, but "undecided"."""
    bare = {key: value for key, value in verdict.items() if key not in ("witness", "centres")}
    yeses = [[*named, MODEL_CLASSES[family]] for named in (EVERYTHING, A_ALONE)]
    for status in sorted({"holds", "fails"} - {verdict["status"]}):
        for assumptions in yeses if status == "holds" else ([],):
            yield bare | {"status": status, **assumption_data(assumptions)}


def is_caught(data):
    found = tc.verify(data)
    # The one no that a small budget can give in place of a yes is neither confirmed nor rejected.
    return found.status == "fails" or any("merged" in line for line in found.unchecked)


@pytest.mark.parametrize("family", ["me", "ur", "inner", "mixed"])
def test_a_report_is_rechecked_in_full_and_no_status_can_be_changed(family):
    seen = Counter()
    for model, draw in random_models(family, 40):
        report = tc.check(model).to_dict()
        found = tc.verify(report)
        assert (found.status, found.unchecked) == ("holds", ()), model
        places = {key: report[key] for key in draw.sample(ASSUMPTIONS, 2)}
        places |= {f"identified.{key}": report["identified"][key] for key in ("model", "structure")}
        entries = list(enumerate(report["identified"]["edges"]))
        for number, entry in draw.sample(entries, min(len(entries), 2)):
            places |= {f"identified.edges.{number}.{key}": entry[key] for key in ("edge", "weight")}
        for place, verdict in places.items():
            seen[verdict["status"]] += 1
            for false in false_versions(verdict, report["family"]):
                assert is_caught(edited(report, place, false)), (model, place, false)
    assert min(seen[status] for status in ("holds", "fails", "undecided")) > 0


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_status_and_values_of_an_effect_cannot_be_changed(family):
    seen = Counter()
    for model, draw in random_models(family, 150):
        cause, outcome = draw.choice([*model.edges, (model.variables[0], model.variables[-1])])
        effect = tc.effect(model, cause, outcome, draw.choice(["aog", "dog"])).to_dict()
        found, values = tc.verify(effect), effect["values"]
        assert (found.status, found.unchecked) == ("holds", ()), model
        seen[effect["status"], len(values) > 1] += 1
        for false in false_versions(effect, model.family):
            assert is_caught(false | {"identified": false["status"] == "holds"}), (model, false)
        for other in ([*values, "42"], values[:-1], [*values[:-1], "42"], [*values, values[0]], values[::-1]):
            assert other == values or is_rejected(effect | {"values": other}), (model, other)
    assert seen["holds", False] and seen["fails", True]


@pytest.mark.parametrize("family", ["me", "ur"])
def test_twins_and_recoveries_verify_and_their_levels_and_verdicts_cannot_be_changed(family):
    levels = set()
    for model, draw in random_models(family, 60):
        twin = tc.twin(model, draw.choice([None, None, "dog", "aog", "mixing"])).to_dict()
        assert tc.verify(twin).status == ("undecided" if twin["status"] == "undecided" else "holds"), model
        levels.add(twin["level"])
        assert all(
            is_rejected(twin | {"level": level}) for level in {"dog", "aog", "mixing"} - {twin["level"]}
        )
        if tc.check(model).separability:
            recovery = tc.recover(tc.mixing_matrix(model, overall=True), model.family)
            assert tc.verify([recovery, recovery.sparsest, recovery.unique]), model
            if recovery.unique.status == "fails":
                data = edited(recovery.to_dict(), "rival", None)
                for key in ("sparsest", "unique"):
                    data[key] = edited(data[key] | {"witness": None}, "status", "holds")
                assert is_rejected(data), model
    assert levels >= {None, "dog", "aog"}


@pytest.mark.parametrize("path", sorted((HERE / "edited").iterdir()), ids=lambda path: path.stem)
def test_an_edited_claim_beside_intact_witnesses_is_rejected(path):
    assert is_rejected(path)


def test_results_saved_by_an_earlier_release_still_verify():
    for name, result in SAVED.items():
        assert tc.verify(result).status == ("undecided" if name in BARE else "holds"), name
    assert tc.verify(SAVED["recover rival"]["sparsest"]).reason == "1 witness rechecked and sound"
    assert not tc.verify([SAVED[name] for name in ("check figure2a", "inseparable", "rewired")]).unchecked


def printed(command, capsys):
    main([*command.split(), "--json"])
    return json.loads(capsys.readouterr().out)


OTHER_BOW = str(BOW.subs(c=2))
FALSE_CLAIMS = {
    "check figure2a": [
        ("family", "ur"),
        ("scope", "at these weights"),
        ("model", lambda text: text.replace("beta=a", "beta=z")),
        ("dog.class_size", 1),
        ("aog.group_product", 3),
        ("dog.groups", [["Z1"], ["Z2"], ["Z3"], ["Z4"]]),
        ("dog.groups", lambda groups: groups[::-1]),
        ("edge_conditions.0", ...),
        ("edge_conditions.0.a", lambda value: not value),
        ("edge_conditions.1.b_count", lambda count: count + 1),
        ("edge_conditions.0.a_variables", lambda names: ["Z4"] * len(names)),
        ("edge_conditions.0.b_variables", lambda pairs: dict.fromkeys(pairs, "Z4")),
        ("identified.edges.0", ...),
        ("identified.edges.0.child", "Z4"),
        ("identified.model.assumptions", EVERYTHING),
        ("transpose.status", "fails"),
        ("aog", ...),
    ],
    "check instrument": [
        ("identified.model.assumptions", lambda names: [n for n in names if n != Assumption.FAITHFULNESS_B]),
        ("identified.model.assumptions", lambda names: names[1:]),
        ("identified.edges.0.edge.centres", ["H"]),
    ],
    "effects bow": [
        ("effects.0.cause", "H"),
        ("effects.0.outcome", "X"),
        ("effects.0.identified", True),
        ("effects.0.values", ["c", "c + p/q"]),
        ("effects.0.witness.centres", []),
    ],
    "class instrument --grouping aog": [
        ("class_size", 3),
        ("omitted", 1),
        ("grouping", "dog"),
        ("members", lambda members: [members[0]] * 2),
        ("members.1", OTHER_BOW),
        ("complete.assumptions", [Assumption.SEPARABILITY]),
    ],
    "equivalent figure2a figure2b": [("level", "aog"), ("status", "holds"), ("witness", ...)],
    "twin bow": [
        ("twin", OTHER_BOW),
        ("level", "aog"),
        ("noise_scales.X.factor", "1/p"),
        ("noise_scales.X.noise", "X"),
        ("noise_scales.Y", ...),
        ("witness", ...),
    ],
    "twin instrument": [("twin", OTHER_BOW), ("status", "fails")],
    "exceptions instrument": [("parts", ["a"]), ("exceptions.0.equations.0", lambda text: f"{text} + 1")],
    "dual bow": [("size", 3), ("free", [])],
    "mixing bow --entry Y H": [("total", "q")],
}
# Claims that only the keys of later releases can tie.
FALSE_NEW_CLAIMS = {
    "effects instrument I Y": [("effects.0.values", ["1"]), ("model", OTHER_BOW)],
    "check instrument": [
        ("identified.model.claim.about", "structure"),
        ("separability.claim.model", OTHER_BOW),
        ("identified.model.assumptions", lambda names: names[:-1]),
    ],
    "dual bow": [("model", str(tc.dual(BOW.subs(c=2))))],
    "mixing bow": [("matrix.1.0", "q"), ("title", "W^ME"), ("rows", lambda rows: rows[::-1])],
    "mixing figure2a --blocks": [("C.matrix.1.0", "b"), ("D.matrix.0.0", "d")],
    "mixing bow --entry Y H": [("row", "X"), ("paths.0.variables", ["H", "X"])],
}


@pytest.mark.parametrize("command", FALSE_CLAIMS | FALSE_NEW_CLAIMS)
def test_each_claim_that_a_command_prints_is_tied(command, capsys):
    new = printed(command, capsys)
    assert tc.verify(new)
    for place, value in FALSE_CLAIMS.get(command, []):
        assert is_rejected(edited(new, place, value)), place
        assert is_rejected(edited(SAVED[command], place, value)), place
    for place, value in FALSE_NEW_CLAIMS.get(command, []):
        assert is_rejected(edited(new, place, value)), place


REFUTED = next(n for n, claim in enumerate(SAVED["audit"]["claims"]) if claim["status"] == "fails")


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("audit", f"claims.{REFUTED}.name", "Theorem 2"),
        ("audit", f"claims.{REFUTED}.counterexample", OTHER_BOW),
        ("audit", f"claims.{REFUTED}.refuted", 0),
        ("audit", f"claims.{REFUTED}.assumptions", EVERYTHING),
        ("audit", f"claims.{REFUTED}.witness", ...),
        ("audit", "max_nodes", 1),
        ("census", "unique_dog", 1000),
        ("counterexample", "counterexample", OTHER_BOW),
        ("counterexample", "status", "holds"),
        ("no counterexample", "met_premise", 0),
        ("identified effect", "values", ["c", "d"]),
        ("recover rival", "rival", lambda _: SAVED["recover rival"]["model"]),
        ("recover rival", "edges.0.weight", "42"),
        ("recover rival", "family", "ur"),
        ("recover noisy", "dog.class_size", 7),
        ("fit", "edges.0.weight", 42.0),
        ("fit", "edges.0.edge_open", True),
        ("fit", "edges.0.weight_open", False),
        ("fit", "latents", []),
        ("fit", "open_effects", []),
        ("fit", "mixing_matrix.matrix.1.0", 0.123),
        ("fit me", "mixing_matrix.matrix.0.2", 0.5),
        ("mixed", "identified.model.status", "holds"),
        ("mixed", "dog.class_size", 1),
    ],
)
def test_each_claim_of_a_search_or_an_estimate_is_tied(name, place, value):
    assert is_rejected(edited(SAVED[name], place, value))


def test_no_witness_of_a_report_can_take_the_place_of_another():
    report = tc.check(FIGURE_2A).to_dict()
    verdicts = {key: report[key] for key in ("transpose", *ASSUMPTIONS)}
    for number, entry in enumerate(report["identified"]["edges"]):
        verdicts |= {f"identified.edges.{number}.{key}": entry[key] for key in ("edge", "weight")}
    witnessed = [verdict for verdict in verdicts.values() if "witness" in verdict]
    for place, verdict in verdicts.items():
        for donor in witnessed[::2]:
            moved = verdict | {"status": donor["status"], "witness": donor["witness"]}
            assert moved == verdict or is_rejected(edited(report, place, moved)), place


def test_a_twin_that_faithfulness_excludes_does_not_show_a_no():
    report, witness = tc.check(INSTRUMENT).to_dict(), tc.twin(INSTRUMENT, "aog").witness
    assert tc.verify(witness)
    for assumptions in ([], A_ALONE, EVERYTHING):
        change = {"status": "fails", "witness": witness, **assumption_data(assumptions)}
        assert is_rejected(edited(report, "identified.model", report["identified"]["model"] | change))


def test_rewiring_and_marked_effects_are_rechecked():
    text = "{F G} [latent] X [exposure] Y [outcome] F -> G [beta=k] F -> X G -> {Y Z} X -> Y [beta=c]"
    report = tc.check(tc.parse(text)).to_dict()
    assert not tc.verify(report).unchecked
    assert is_rejected(edited(report, "given_model", lambda given: given.replace("beta=k", "beta=2")))
    assert is_rejected(edited(report, "effects.0.values.0", "k"))


def indicators(count, weight=None):
    """A chain of measured variables with a leaf each, whose class has 2^count members."""
    edges = [(f"F{n}", f"F{n + 1}") for n in range(count - 1)] + [(f"F{n}", f"L{n}") for n in range(count)]
    edges += [(f"F{n}", "Y") for n in range(0, count, 3)] + [("X", "Y")]
    return tc.Model(
        dict.fromkeys(edges, weight), measured={name for edge in edges for name in edge} - {"X", "Y"}
    )


@pytest.mark.parametrize("weight", [None, 2])
def test_a_large_report_with_no_witnesses_on_its_edges_is_rechecked_in_full(weight):
    report = tc.check(indicators(60, weight)).to_dict()
    found, edges = tc.verify(report), report["identified"]["edges"]
    assert (found.status, found.unchecked, report["dog"]["class_size"]) == ("holds", (), 2**60)
    assert "witness" not in edges[0]["edge"] and edges[0]["edge"]["centres"]
    assert is_rejected(edited(report, "identified.edges.0.edge.centres", ["L40"]))
    for number, entry in [(0, edges[0]), (len(edges) - 1, edges[-1])]:
        for false in false_versions(entry["weight"], "me"):
            assert is_rejected(edited(report, f"identified.edges.{number}.weight", false))


def test_a_class_past_the_budget_is_unchecked(monkeypatch):
    monkeypatch.setattr("theorycheck.verification.classes._STEPS_PER_EQUATION", 10)
    found = tc.verify(tc.check(indicators(4)).weight_identified("X", "Y"))
    assert found.status == "undecided" and "nothing could be rechecked" in found.reason
    assert len(found.unchecked) == 1 and "too many steps" in found.unchecked[0]


def test_a_verdict_that_a_small_budget_left_undecided_is_unchecked():
    found = tc.verify(tc.check(FIGURE_2A, budget=0))
    assert found and any(line.startswith("faithfulness_b2: it is left undecided") for line in found.unchecked)


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("census", "its counts"),
        ("counterexample", "a function of the user's own"),
        ("audit", "found no counterexample"),
        ("fit", "estimates"),
        ("recover noisy", "the matrix is not in the result"),
        ("exceptions instrument", "the list is complete"),
        ("identified effect", "which model"),
    ],
)
def test_what_cannot_be_rechecked_is_listed_in_the_text_and_the_json(name, what, tmp_path, capsys):
    path = tmp_path / "saved.json"
    path.write_text(json.dumps(SAVED[name]))
    found = tc.verify(path)
    assert isinstance(found, tc.Verdict) and any(what in line for line in found.unchecked)
    assert main(["verify", str(path)]) == int(name in BARE)
    assert any("unchecked: " in line and what in line for line in capsys.readouterr().out.splitlines())
    assert main(["verify", str(path), "--json"]) == int(name in BARE)
    assert json.loads(capsys.readouterr().out)["unchecked"] == list(found.unchecked)


def test_what_is_left_of_a_result_is_not_passed_in_silence():
    effect = {key: value for key, value in SAVED["effect"].items() if key not in ("grouping", "identified")}
    assert is_rejected(effect | {"grouping": "dog"})
    assert any(line.startswith("values:") for line in tc.verify(effect | {"values": ["42"]}).unchecked)
