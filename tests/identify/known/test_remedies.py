"""The order of remedies, and their words."""

import theorycheck as tc


def words(remedies):
    return [remedy.description.partition(";")[0] for remedy in remedies]


def test_new_data_come_before_assumptions_and_the_effect_itself_is_no_remedy():
    assert words(tc.remedies(tc.example("bow"), "X", "Y")) == [
        "observe an instrument I that acts on X alone",
        "observe H exactly",
        "observe a proxy P of H alone",
        "observe a variable I that acts on H alone",
        "rule out the edge H -> X (an exclusion restriction)",
        "rule out the edge H -> Y (an exclusion restriction)",
        "know that H -> X and H -> Y have the same weight, and tie them",
    ]


def test_a_direct_effect_that_is_only_a_part_of_the_total_can_be_known():
    remedies = tc.remedies(tc.parse("X -> M -> Y  X -> Y  X <-> Y  X <-> M"), "M", "Y")
    assert (("M", "Y"),) not in [remedy.subjects for remedy in remedies if remedy.kinds == ("fix",)]
    remedies = tc.remedies(tc.parse("X -> M -> Y  X -> Y  X <-> Y"), "X", "Y")
    assert (("X", "Y"),) in [remedy.subjects for remedy in remedies if remedy.kinds == ("fix",)]


def test_setting_the_scales_comes_first_and_ties_last():
    remedies = tc.remedies(tc.parse("{F G} [latent]  F -> {G a b}  G -> {c d}"), "F", "G")
    assert words(remedies)[0] == (
        "fix the weight of F -> a to set the scale of F, and fix the weight of G -> c to set the scale of G"
    )
    has_tie = ["tie" in remedy.kinds for remedy in remedies]
    assert any(has_tie) and has_tie == sorted(has_tie)


def test_a_bidirected_edge_has_no_one_cause_to_observe():
    found = tc.remedies(tc.parse("X -> Y  X <-> Y"), "X", "Y")
    assert [remedy.kinds for remedy in found] == [("instrument",), ("unconfound",)]
    assert not any("H_" in text for text in words(found))


def test_one_linear_cause_is_offered_where_it_would_identify_the_effect():
    model = tc.parse("I -> X -> Y  I <-> Y  X <-> Y")
    found = tc.remedies(model, "X", "Y")
    (remedy,) = (each for each in found if each.kinds == ("one cause",))
    assert remedy.model == tc.rewire_latents(model) and "one hidden cause" in str(found)
    assert tc.verify(found).status == "holds"


def test_a_noise_that_is_not_gaussian_is_a_remedy():
    found = tc.remedies(tc.parse("X [measured, gaussian]  X -> Y"), "X", "Y")
    (remedy,) = (each for each in found if each.kinds == ("non-gaussian",))
    assert remedy.model == tc.parse("X [measured]  X -> Y") and tc.verify(found).status == "holds"
    data = found.to_dict()
    data["remedies"][0]["changes"] = [{"change": "non-gaussian", "variables": ["X"]}]
    assert tc.verify(data).status == "fails"
