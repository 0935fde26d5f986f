"""A `<->` is part of the model, and answers as the latent that it stands for."""

import pickle
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc

SAMPLES = Path(__file__).parents[1] / "samples"
WHOLE = 'format=3 I -> X [beta=2, fixed]  X -> Y  X <-> Y  I <-> Y [beta=0.5]  assume="var(Y) == 3"'
PAIRS = list(combinations("ABCD", 2))


@settings(max_examples=25)
@given(
    st.sets(st.sampled_from(PAIRS)), st.sets(st.sampled_from(PAIRS), min_size=1, max_size=2), st.booleans()
)
def test_every_answer_is_that_of_the_latent(edges, arcs, is_measured):
    start = f"A; B; {'C [measured]' if is_measured else 'C'}; D; " + " ".join(
        f"{a} -> {b}" for a, b in sorted(edges)
    )
    short = tc.parse(start + "".join(f" {a} <-> {b}" for a, b in sorted(arcs)))
    long = tc.parse(start + "".join(f"; L{a}{b} [latent]; L{a}{b} -> {{{a} {b}}}" for a, b in sorted(arcs)))
    assert short.variables == tuple("ABCD") and short.bidirected == set(map(frozenset, arcs))
    for known in (None, "graph"):
        first, second = tc.check(short, given=known), tc.check(long, given=known)
        assert first.model_identified.status == second.model_identified.status
        for pair in permutations("ABCD", 2):
            assert first.effect(*pair).identified == second.effect(*pair).identified
        assert "H_" not in str(first) and tc.verify(first).status == "holds"


@pytest.mark.parametrize("suffix", ["txt", "dot", "json"])
def test_a_stored_model_of_format_3_opens(suffix):
    assert tc.read(SAMPLES / f"model-3.{suffix}") == tc.parse(WHOLE)


@pytest.mark.parametrize("text", [WHOLE, "X -> Y  X <-> Y", "digraph { X -> Y -> X  X <-> Y [beta=r] }"])
def test_every_way_out_leads_back(tmp_path, text):
    model = tc.parse(text)
    for form in ("dot", "json", "dagitty")[: 2 if model.loops else 3]:
        (tmp_path / "model").write_text(tc.export(model, form))
        assert tc.read(tmp_path / "model") == model
    assert tc.parse(str(model)) == eval(repr(model)) == pickle.loads(pickle.dumps(model)) == model  # noqa: S307
    assert tc.Model.from_networkx(model.to_networkx()) == model
    assert model.add("Z").remove("Z") == model


def test_only_in_format_2_does_a_variance_leave_out_what_an_arc_adds():
    constraint = 'assume="var(Y) == 1"'
    own = tc.parse(f"H_X_Y [latent]  X -> Y  H_X_Y -> {{X Y}}  {constraint}")
    assert tc.parse(f"format=2 X -> Y  X <-> Y  {constraint}") == own
    whole = tc.parse("Y ~ X\nX ~~ Y\nY ~~ 1*Y")
    assert tc.parse("X -> Y  X <-> Y").add(constraint) == whole
    for version in ("", "format=3"):
        assert tc.parse(f"{version} X -> Y  X <-> Y  {constraint}") == whole


def test_a_remedy_keeps_the_arcs_that_it_leaves_alone():
    found = tc.remedies(tc.parse("X -> Y  X <-> Y"), "X", "Y")
    assert found[0].model == tc.parse("I -> X -> Y  X <-> Y")
    assert found[1].model == tc.parse("X -> Y")
    assert tc.verify(found).status == "holds"


def test_a_simulation_draws_the_weights_of_a_hidden_cause():
    data = tc.sample(tc.parse("X <-> Y [beta=0.6]"), 200_000)
    assert np.cov(data.values.T)[0, 1] * 12 == pytest.approx(0.6, abs=0.03)
    assert "each <-> was simulated as one latent cause" in data.model.notices[-1]
    with pytest.raises(tc.TheoryCheckError, match="needs numbers"):
        tc.sample(tc.parse("X <-> Y [beta=r]"))
