"""Verdicts on graphs whose effects are far too long to write out."""

import pickle

import pytest
import sympy

import theorycheck as tc
from theorycheck.algebra.printing import abbreviated

SIZE = 60


def dense(more="", **kinds):
    edges = " ".join(f"V{i} -> V{j}" for j in range(SIZE) for i in range(j))
    return tc.parse(f"{edges} {more}", **kinds)


def test_an_effect_is_decided_and_printed_without_its_value():
    effect = tc.effect(dense(), "V0", "V59")
    assert effect.identified and effect.verdict.status == "holds"
    assert "more than 10^17 paths from V0 to V59" in " ".join(str(effect).split())
    with pytest.raises(tc.LimitError, match="expanded terms"):
        _ = effect.values
    assert effect.to_dict()["values"] is None and "limit" in effect.to_dict()["values_omitted"]
    assert pickle.loads(pickle.dumps(effect)) == effect


@pytest.mark.parametrize("weight", ["", "[beta=w_V1_V2]"], ids=["independent", "shared"])
def test_a_no_needs_no_value_either(weight):
    effect = tc.effect(dense(f"H -> {{V0 V1}} {weight}", latent=["H"]), "V0", "V59")
    assert effect.identified is False and len(effect.shown_values) == 2 and len(str(effect)) < 500
    assert tc.parse(effect.verdict.witness["other"]).edges["V0", "V1"] != sympy.Symbol("w_V0_V1")


def test_a_cancellation_too_long_to_expand_gives_its_chance_of_error():
    # The two ways into V0 cancel, and the nearest pair shows it; S cancels only after the dense part.
    near = tc.check(dense("S -> {A B} [beta=1]  A -> V0 [beta=1]  B -> V0 [beta=-1]")).faithfulness_a
    assert not near and "chance" not in near.scope
    edges = {(f"{s}{i}", f"{s}{j}"): f"a_{i}_{j}" for s in "LR" for j in range(25) for i in range(j)}
    ends = {("S", "L0"): 1, ("S", "R0"): 1, ("L24", "T"): 1, ("R24", "T"): -1}
    far = tc.check(tc.Model(edges | ends)).faithfulness_a
    assert not far and "chance of error" in far.scope and far.witness["path_count"] == 2**24
    assert tc.check(tc.Model(edges | ends | {("R24", "T"): -2})).faithfulness_a


def test_an_effect_that_is_constant_only_at_a_random_point_says_so():
    # Exchanging H and X's noise changes the effect by the paths from H that avoid X, and those cancel.
    edges = {(f"{s}{i}", f"{s}{j}"): f"a_{i}_{j}" for s in "LR" for j in range(25) for i in range(j)}
    ends = {("H", "X"): 1, ("H", "L0"): 1, ("H", "R0"): 1, ("X", "L0"): 1, ("X", "R0"): 2}
    model = tc.Model(edges | ends | {("L24", "T"): 1, ("R24", "T"): -1}, latent=["H"])
    verdict = tc.effect(model, "X", "T", "aog").verdict
    assert verdict.status == "holds" and "chance of error" in verdict.scope


def test_long_mixing_matrices_are_compared_at_a_point():
    model = dense("H -> {V0 V1}", latent=["H"])
    verdict = tc.equivalent(model, tc.twin(model).model, "mixing")
    assert verdict and "chance of error" in verdict.scope and verdict.witness["scales"]["V0"] == "1/w_H_V0"
    assert not tc.equivalent(model, model.subs(w_V30_V31="w_V30_V31 + 1"), "mixing")


def test_a_long_value_is_abbreviated_and_can_still_be_read_whole():
    effect = tc.effect(tc.Model([(i, j) for j in range(10) for i in range(j)]), 0, 9)
    assert (
        len(effect.values[0].args) == 256
        and "... (256 terms)" in " ".join(str(effect).split())
        and len(str(effect)) < 600
    )
    assert abbreviated(sympy.Integer(10) ** 3000 / 3).startswith("about 3.333")
