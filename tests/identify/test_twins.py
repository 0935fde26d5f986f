import pytest
import sympy

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck.identify.unknown.equivalence import noise_scales, twin
from theorycheck.identify.unknown.exceptions import exceptions
from theorycheck.search.catalogue import structures


def data(model, noise):
    """Each seen variable in terms of the noises, which fixes their joint distribution."""
    mixing = tc.mixing_matrix(model, overall=True)
    values = mixing.matrix * sympy.Matrix([noise(column) for column in mixing.columns])
    return {row: sympy.expand(value) for row, value in zip(mixing.rows, values, strict=True)}


def same_data(model, other, scales):
    return data(model, sympy.Symbol) == data(
        other, lambda name: sympy.Symbol(scales[name][0]) * scales[name][1]
    )


@pytest.mark.parametrize("family", ["me", "ur"])
def test_every_model_that_is_not_identified_has_a_twin_that_passes_verify(family):
    levels = set()
    for generic in structures(4, family):
        found = exceptions(generic)
        for model in [generic, *map(found.model_on, found)]:
            result, identified = twin(model), tc.check(model).model_identified.status
            levels.add(result.level)
            if result.model is None:
                assert result.verdict.status == identified != "fails"
            else:
                assert identified != "holds" and result.model != model and tc.verify(result)
                assert result.level == "dog" or violated(model) or not tc.check(model).separability
                assert bool(tc.equivalent(model, result.model, "mixing")) == (result.level is not None)
    assert levels == {None, "dog", "aog", "mixing"}


def test_the_twin_in_the_bow_gives_the_same_data():
    model = tc.parse("H [latent]; H -> X [beta=2]; H -> Y [beta=3]; X -> Y [beta=5]")
    result = twin(model)
    assert result.model.edges["X", "Y"] == 5 + sympy.Rational(3, 2)
    assert same_data(model, result.model, result.noise_scales)
    assert noise_scales(model, result.model) == result.noise_scales
    assert tc.parse(str(result)) == result.model


def test_noise_scales_hold_for_every_member_of_a_class():
    model = tc.parse("A -> B -> C; A -> D; B -> D; A -> E; B -> E; C -> E", measured=list("ABCDE"))
    model = model.subs({symbol: value for value, symbol in enumerate(model.symbols, start=2)})
    members = list(tc.equivalence_class(model, "aog"))
    assert len(members) == 4 and all(same_data(model, other, noise_scales(model, other)) for other in members)


def test_a_level_looks_past_the_assumptions():
    instrument = tc.parse("H [latent]; I -> T -> Y; H -> T; H -> Y")
    assert twin(instrument).model is None and twin(instrument).verdict and twin(instrument, "dog").verdict
    found = twin(instrument, "aog")
    assert found.level == "aog" and violated(found.model) and tc.verify(found)


def test_models_that_are_not_twins_have_no_noise_scales():
    with pytest.raises(tc.TheoryCheckError, match="not known to be twins"):
        noise_scales(tc.parse("X -> Y [beta=1]"), tc.parse("X -> Y [beta=2]"))
