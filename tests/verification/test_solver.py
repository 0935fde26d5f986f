"""Edited certificates of the polynomial solver are rejected."""

import copy

import pytest

import theorycheck as tc
from tests.identify.known.test_assumptions import BOW, ERROR, FACTOR, LOOP, PROXY, TRIANGLE, effect, graph

YESES = [
    f"{BOW}  H [gaussian]",
    f'{BOW}  assume="var(X) == var(Y)"',
    f"{PROXY}  H [gaussian]",
    "I -> X -> Y  I <-> X  I <-> Y",
    f'{ERROR}  assume="error(X) == var(Y)"',
    f'{LOOP}  assume="var(X) == var(Y)"',
    f'{FACTOR}  assume="beta(X -> b) > 0"',
]
NOES = [f"{BOW}  Y [gaussian]", f"{BOW}  X [gaussian]", "I -> X -> Y  I <-> Y  X <-> Y", TRIANGLE, FACTOR]


def is_rejected(data):
    return tc.verify(data).status == "fails"


def changed(data, edit):
    data = copy.deepcopy(data)
    edit(data)
    return data


@pytest.mark.parametrize("text", YESES + NOES)
def test_no_status_count_or_degree_can_be_changed(text):
    data = effect(text).to_dict()
    holds = data["status"] == "holds"
    flipped = {
        "status": "fails" if holds else "holds",
        "identified": not holds,
        "count": "finite" if holds else "one",
    }
    assert not is_rejected(data) and is_rejected(data | flipped)
    for key in ("degree", "covariance_degree"):
        for degree in {0, 1, 2, 3, "infinite"} - {data[key]}:
            assert is_rejected(data | {key: degree}), (key, degree)
    assert is_rejected(data | {key: data[key][:-1] for key in ("assumptions", "assumes")})


@pytest.mark.parametrize("text", YESES)
def test_a_proof_needs_each_of_its_steps(text):
    witness = effect(text).verdict.witness
    (proof,) = witness["proofs"]
    for number, line in enumerate(proof["lines"]):
        edited = changed(witness, lambda w: w["proofs"][0]["lines"][number].update(modulo=[]))  # noqa: B023
        # A remainder that is left for later may do no harm, but a line of another origin must.
        assert is_rejected(edited) or tc.verify(edited).status == "holds"
        other = {"equation": ["half-trek", "X", "Y"], "modulo": line["modulo"]}
        assert is_rejected(changed(witness, lambda w: w["proofs"][0]["lines"].__setitem__(number, other)))  # noqa: B023
    assert is_rejected(changed(witness, lambda w: w["proofs"][0]["lines"].pop()))
    assert is_rejected(witness | {"proofs": []})
    if "cases" in proof:
        assert is_rejected(changed(witness, lambda w: w["proofs"][0]["cases"].pop()))


@pytest.mark.parametrize(
    ("text", "weaker"),
    [
        (f"{BOW}  H [gaussian]", BOW),
        (f"{BOW}  H [gaussian]", f"{BOW}  {{H X}} [gaussian]"),
        (f'{BOW}  assume="var(X) == var(Y)"', f'{BOW}  assume="var(X) > var(Y)"'),
        ("I -> X -> Y  X <-> Y", "I -> X -> Y  X <-> Y  I <-> Y"),
        ("I -> X -> Y  I <-> X  I <-> Y", "I -> X -> Y  I <-> X  I <-> Y  X [gaussian]  I [gaussian]"),
        (f'{FACTOR}  assume="beta(X -> b) > 0"', f'{FACTOR}  assume="beta(X -> b) > -100"'),
        (PROXY, f"{PROXY}  {{H X}} [gaussian]"),
        ("I -> X -> Y  H [latent]  H -> {X Y}", 'I -> X -> Y  H [latent]  H -> {X Y}  assume="var(I) == 0"'),
    ],
)
def test_a_proof_does_not_carry_over_to_a_model_that_is_not_identified(text, weaker):
    assert effect(text).identified and not effect(weaker).identified
    assert is_rejected(effect(text).verdict.witness | {"model": str(graph(weaker))})


def test_the_linear_engine_s_proof_does_not_stand_for_any_dependence():
    model = tc.parse("I -> X -> Y  I <-> Y  X <-> Y")
    data = tc.effect(tc.rewire_latents(model), "X", "Y", given="graph").verdict.to_dict()
    claimed = {key: tc.effect(model, "X", "Y").verdict.to_dict()[key] for key in ("assumptions", "assumes")}
    assert is_rejected(data | claimed | {"witness": data["witness"] | {"model": str(model)}})


def test_a_bound_has_to_be_negative():
    witness = effect(f'{ERROR}  assume="error(X) == var(Y)"').verdict.witness
    for value in ("var_X", "-w_X_Y*var_X", "-1"):
        assert is_rejected(changed(witness, lambda w: w["proofs"][0]["bounds"][0].update(value=value)))  # noqa: B023


@pytest.mark.parametrize("text", NOES)
def test_no_number_of_a_rival_can_be_changed(text):
    witness = effect(text).verdict.witness
    for name, value in witness["variances"].items():
        assert is_rejected(witness | {"variances": witness["variances"] | {name: f"{value} + 1"}})
    for symbol in graph(text).symbols:
        assert is_rejected(witness | {"at": witness["at"] | {symbol.name: "101"}})
    true = graph(text).subs({symbol: witness["at"][symbol.name] for symbol in graph(text).symbols})
    assert is_rejected(witness | {"other": str(true)})


def test_a_rival_has_to_carry_the_true_directions_and_be_admissible():
    gaussian = effect(f"{PROXY}  {{H X Y W}} [gaussian]").verdict.witness
    assert not is_rejected(gaussian) and is_rejected(gaussian | {"model": str(graph(PROXY))})
    signed = str(graph(f'{FACTOR}  assume="beta(X -> b) > 0"'))
    assert is_rejected(effect(FACTOR).verdict.witness | {"model": signed})
    # The second root for equal variances: it has the true covariances, and a negative variance.
    negative = {
        **effect(ERROR).verdict.witness,
        "at": {"w_X_Y": "2", "var_X": "1", "error_X": "1", "var_Y": "1"},
        "other": "X [measured]  X -> Y [beta=-0.5]",
        "variances": {"var(X)": "-4", "error(X)": "6", "var(Y)": "6"},
    }
    assert "impossible" in tc.verify(negative).reason


def test_the_sets_that_lose_an_effect_are_rechecked():
    data = effect(PROXY).to_dict()
    assert tc.verify(data).unchecked == ()
    for sets in ([["X"]], [["H", "X"], ["W"]], []):
        assert is_rejected(data | {"lost_if_gaussian": sets})
