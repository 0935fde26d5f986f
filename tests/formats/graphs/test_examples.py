"""The built-in examples give the answers for which they are known."""

import pytest
import sympy

import theorycheck as tc
from theorycheck.formats.graphs.examples import EXAMPLES

a, b, c, d = sympy.symbols("a b c d")


@pytest.mark.parametrize(
    ("name", "value", "by_covariances"),
    [
        ("Errors in variables", c, "infinite"),
        ("mismeasured confounder", c, "infinite"),
        ("front-door", a * b, "one"),
        ("difference_in_differences", c, "one"),
        ("two factors", c, "one"),
        ("supply and demand", d, "one"),
    ],
)
def test_the_marked_effect_is_identified_with_the_graph_known(name, value, by_covariances):
    (effect,) = tc.check(tc.example(name), given="graph").marked_effects
    assert (effect.identified, effect.values, effect.by_covariances) == (True, (value,), by_covariances)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_reads_back_and_shows_its_report(name):
    model = tc.example(name)
    assert tc.parse(str(model)) == model
    assert not model.notices
    assert "with the graph known" in tc.check(model)._repr_mimebundle_()["text/html"]
