import operator
from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given, strategies as st

import theorycheck as tc
from theorycheck.algebra.weights import WeightReader, weight_text

POINT = {"a": Fraction(1009, 13), "lambda": Fraction(-7919), "β": Fraction(104729, 7)}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def combine(left, sign, right):
    assume(sign != "/" or right[1])
    return f"({left[0]}) {sign} ({right[0]})", OPERATIONS[sign](left[1], right[1])


expressions = st.recursive(
    st.sampled_from(
        [*POINT.items(), ("2", Fraction(2)), ("0.25", Fraction(1, 4)), ("a^-2", POINT["a"] ** -2)]
    ),
    lambda inner: st.builds(combine, inner, st.sampled_from(list(OPERATIONS)), inner),
    max_leaves=8,
)


@given(expressions)
def test_an_expression_keeps_its_value_and_has_one_form(pair):
    text, value = pair
    weight = WeightReader().read(text)
    assert weight.xreplace({sympy.Symbol(name): sympy.Rational(v) for name, v in POINT.items()}) == value
    assert WeightReader().read(weight_text(weight)) == WeightReader().read(weight) == weight
    assert WeightReader().read(f"({text}) * (z + a) / (a + z)") == weight


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "B", "a1", "a10", "a2", "β", "_x"]), st.integers(-2, 3)), max_size=5
    )
)
def test_the_form_of_a_product_is_sympy_s_own(factors):
    product = sympy.Mul(*(sympy.Symbol(name) ** power for name, power in factors))
    assert WeightReader().read(-3 * product + sympy.Symbol("z")) == -3 * product + sympy.Symbol("z")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", "1/2"),
        ("1-2-3", -4),
        ("8/2/2", 2),
        ("1e-3", "1/1000"),
        ("−.5", "-1/2"),
    ],
)
def test_precedence_and_literals(text, value):
    assert WeightReader().read(text) == Fraction(value)


@pytest.mark.parametrize("name", ["N", "S", "E", "I", "beta", "lambda", "pi", "oo", "nan", "None", "e1"])
def test_every_identifier_is_a_plain_symbol(name):
    assert tc.parse(f'A -> B [beta="{name}*{name}"]').edges["A", "B"] == sympy.Symbol(name) ** 2


@pytest.mark.parametrize(
    "text", ["", "a +", "2a", "a b", "sin(a)", "(a", "a²", "1,5", "a.b", "a^b", "a^0.5", "1..2", "٣"]
)
def test_what_is_no_expression_is_refused(text):
    with pytest.raises(tc.TheoryCheckError, match=r"not an expression|not a whole number"):
        WeightReader().read(text)


def test_text_is_never_executed(tmp_path):
    attack = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    for attempt in (lambda: tc.Model([("A", "B", attack)]), lambda: tc.example("bow").subs(c=attack)):
        with pytest.raises(tc.TheoryCheckError):
            attempt()
    assert not list(tmp_path.iterdir())
