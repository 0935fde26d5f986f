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


def test_the_latent_of_an_arc_goes_by_its_ends():
    found = words(tc.remedies(tc.parse("X -> Y  X <-> Y"), "X", "Y"))
    assert found[2] == "observe a proxy P of the hidden cause of X and Y alone"
    assert [text for text in found if "H_" in text] == ["observe H_X_Y, the hidden cause of X and Y, exactly"]
