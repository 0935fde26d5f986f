"""What an expression comes to in a model, and whether a claimed identity holds.

An identity is tested at one random point modulo a prime (Schwartz 1980; Zippel 1979), so nothing is expanded
unless it is asked for.
"""

import re
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import sympy

from theorycheck.algebra.fields import Field, RationalFunction, Scalar
from theorycheck.algebra.printing import abbreviated
from theorycheck.algebra.residues import Residues
from theorycheck.algebra.roots import UNKNOWN
from theorycheck.algebra.signs import Signs
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.assumptions import Assumption, assumes
from theorycheck.core.blocks import Block, Note, Rows, Status, Table, as_text, headline, sentence, separated
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.results import Json, Recipe, notice_blocks, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.identify.effect import as_math
from theorycheck.identify.known.effect import moment_assumptions
from theorycheck.identify.known.polynomial.graph import MixedGraph, Truth
from theorycheck.identify.moments.cumulants import Cumulants, cumulant_symbol, free_cumulants
from theorycheck.models.constrained.points import admissible_points
from theorycheck.models.expressions import read_about, read_claim
from theorycheck.models.model import Model
from theorycheck.models.terms import Expression, Moment, Undefined

_MEANINGS = {
    "var": "a var_ is the variance of a noise",
    "error": "an error_ is the variance of a measurement's error",
    "cov": "a cov_ is the covariance at a <->",
    "cum": "a cum_ is a joint cumulant of noises",
}
_SHOWN_VALUES = 16
_STEPS = 20 * limits.SEARCH_BUDGET
# For a formula that is only printed.
_PRINTED_STEPS = 100_000


def _budget(steps: int = _STEPS) -> limits.Budget:
    return limits.Budget(steps, "operations on terms")


def at_random(graph: MixedGraph, *expressions: Expression) -> Cumulants:
    """The model at a random point, where each of the expressions must be defined."""
    parts = (part for each in expressions for part in (each.value, *(d for d, _, _ in each.divisors)))
    numbers = [*graph.true.values.values(), *(n for part in parts for n in part.atoms(sympy.Rational))]
    found = Cumulants(Truth(graph, Residues(filter(None, numbers)), _budget()))
    for expression in expressions:
        for symbol, term in expression.terms.items():
            try:
                found.term(term)
            except ZeroDivisionError:
                why = (
                    "the variables given are collinear"
                    if isinstance(term, Moment)
                    else "setting the cause leaves a loop with no solution"
                )
                raise expression.refusal(expression.places[symbol], why, Undefined) from None
        for divisor, text, place in expression.divisors:
            if not found.value(expression, divisor):
                raise expression.refusal(
                    place, f"it divides by {text}, which is zero on the whole model", Undefined
                )
    return found


def in_symbols(graph: MixedGraph, steps: int, *expressions: Expression) -> Cumulants:
    budget, (_, ratios, meanings) = _budget(steps), graph.true
    orders = {len(t.names) for each in expressions for t in each.terms.values() if isinstance(t, Moment)} - {
        2
    }
    cumulants = (
        cumulant_symbol(graph, key) for order in orders for key in free_cumulants(graph, order, budget.spend)
    )
    field = Field([*graph.model.symbols, *meanings, *ratios.values(), *cumulants, UNKNOWN])
    return Cumulants(Truth(graph, field, budget))


def implied(model: Model, expression: str) -> sympy.Expr:
    """The value of an expression in the model's symbols and the moments of its noises.

    Those are named `var_X`, `error_X`, `cov_X_Y` for a `<->`, and `cum_X_X_X`. A value that is too long to
    expand raises `LimitError`.

    Parameters
    ----------
    model : Model
        The model.
    expression : str
        In the model's symbols and the terms `beta`, `effect`, `var`, `error`, `cov` and `cum`.

    Examples
    --------
    >>> tc.implied(tc.parse("X -> Y [beta=c]"), "cov(Y, Y)")
    c**2*var_X + var_Y
    """
    (read,), graph = read_about(model, expression), MixedGraph(model)
    at_random(graph, read)
    symbolic = in_symbols(graph, _STEPS, read)
    return symbolic.field.expression(symbolic.value(read))


def _symbol_notes(blocks: list[Block], model: Model) -> list[Block]:
    text, own = as_text(blocks), {symbol.name for symbol in model.symbols}
    used = dict.fromkeys(
        match[1] for match in re.finditer(r"\b(var|error|cov|cum)_\w+", text) if match[0] not in own
    )
    return [Note(sentence("; ".join(map(_MEANINGS.__getitem__, used))))] if used else []


class Identity(Verdict):
    """The verdict on `left == right` in a `model`. After a no, `at` has numbers at which the sides differ.

    A `bias` or `exceptions` that are too long to expand raise `LimitError`.
    """

    kind = "holds"  # type: ignore[assignment]
    model: Model
    at: dict[str, sympy.Expr]
    _sides: tuple[Expression, Expression]
    _graph: MixedGraph

    def __init__(self, model: Model, claim: str) -> None:
        (left, right), graph = read_claim(model, claim), MixedGraph(model)
        vars(self).update(model=model, at={}, _sides=(left, right), _graph=graph)
        terms = (term for side in self._sides for term in side.terms.values() if isinstance(term, Moment))
        point, order = at_random(graph, left, right), max((len(term.names) for term in terms), default=2)
        assumed = moment_assumptions(model, order) + (Assumption.MARKED_GAUSSIAN,) * bool(
            order > 2 and graph.gaussian
        )
        status: Status = "holds" if point.value(left) == point.value(right) else "fails"
        details: Json = {"claim": claim}
        if status == "holds":
            texts = dict.fromkeys(
                text for side in self._sides for d, text, _ in side.divisors if d.free_symbols
            )
            where = (
                f" wherever {' and '.join(texts)} {'are' if len(texts) > 1 else 'is'} not zero"
                if texts
                else ""
            )
            reason, scope = (
                f"the two sides are equal{where}",
                "for all values of the parameters, with a chance of error below 10^-18",
            )
        else:
            reason, scope = "the two sides differ", "at all but exceptional values of the parameters"
            if sides := self._counterexample():
                reason += f", as they can be {' and '.join(map(abbreviated, sides))}"
                details |= {
                    "at": {name: weight_text(value) for name, value in self.at.items()},
                    "sides": list(map(weight_text, sides)),
                }
        witness = make_witness("identity" if status == "holds" else "non_identity", model, **details)
        super().__init__(status, reason, scope, assumed, witness)

    def __reduce__(self) -> Recipe:
        return Identity, (self.model, self._sides[0].text)

    def _counterexample(self) -> list[sympy.Expr]:
        """The two sides at small numbers. The cumulants are so small that noises can have them."""
        field, graph = Field(), self._graph
        with suppress(LimitError):
            for point in admissible_points(self.model):
                at = {symbol.name: field.element(value) for symbol, value in point.items()}
                truth, numerators = Truth(graph, field, _budget(), at), count(1)
                least: Any = min([field.one, *filter(None, map(truth.values.get, graph.variances))])  # type: ignore[type-var]

                def draw(symbol: sympy.Symbol) -> Scalar:
                    return at.setdefault(symbol.name, least**3 * field.rational(1, 4 + next(numerators)))  # noqa: B023

                cumulants = Cumulants(truth, draw)
                with suppress(ZeroDivisionError):
                    left, right = map(cumulants.value, self._sides)
                    if left != right and all(
                        cumulants.value(s, d) for s in self._sides for d, _, _ in s.divisors
                    ):
                        unused = {symbol.name for symbol in graph.true.ratios.values()}
                        self.at.update(
                            {name: field.expression(at[name]) for name in sorted(at.keys() - unused)}
                        )
                        return [field.expression(left), field.expression(right)]
        return []

    def _bias(self, steps: int) -> sympy.Expr:
        symbolic, (left, right) = in_symbols(self._graph, steps, *self._sides), self._sides
        # The side with the moments is the estimator.
        difference = symbolic.value(left) - symbolic.value(right)
        return sympy.factor(
            symbolic.field.expression(-difference if right.has_moments > left.has_moments else difference)
        )

    @cached_property
    def bias(self) -> sympy.Expr:
        """The side with the moments less the other, or else the left less the right."""
        return sympy.S.Zero if self.status == "holds" else self._bias(_STEPS)

    def _exceptions(self, steps: int) -> tuple[sympy.Expr, ...]:
        symbolic = in_symbols(self._graph, steps, *self._sides)
        assert isinstance(symbolic.numbers, Truth)
        signs, found = Signs(symbolic.numbers.positives()), dict[sympy.Expr, None]()
        for value in (
            symbolic.value(side, divisor) for side in self._sides for divisor, _, _ in side.divisors
        ):
            assert isinstance(value, RationalFunction)
            for factor, _ in value.numerator.factor()[1]:
                if not signs.is_never_zero(factor):
                    found[symbolic.field.expression(RationalFunction(factor, factor**0))] = None
        return tuple(found)

    @cached_property
    def exceptions(self) -> tuple[sympy.Expr, ...]:
        """The polynomials in the model's symbols at whose zeros a denominator vanishes."""
        return self._exceptions(_STEPS)

    def blocks(self) -> list[Block]:
        """The answer, with where it is undefined, or with the bias and numbers that show it."""
        rows: Rows = []
        with suppress(LimitError):
            if self.status == "fails":
                rows.append(("bias", as_math(self._bias(_PRINTED_STEPS))))
            elif zeros := self._exceptions(_PRINTED_STEPS):
                rows.append(
                    (
                        "a denominator vanishes",
                        ["where ", *separated(map(as_math, zeros), " = 0, or "), " = 0"],
                    )
                )
        if self.at:
            rows.append(
                (
                    "for instance at",
                    listed([f"{name} = {abbreviated(x)}" for name, x in self.at.items()], _SHOWN_VALUES),
                )
            )
        verdict = f"The claim {'holds' if self.status == 'holds' else 'is false'}"
        blocks = [
            headline(self.status, verdict, f": {self.reason}."),
            Table([("claim", self._sides[0].text), *rows]),
        ]
        return [
            *blocks,
            *_symbol_notes(blocks, self.model),
            Note(assumes(self.assumptions)),
            *notice_blocks(self.model.notices),
        ]

    def __str__(self) -> str:
        return as_text(self.blocks())

    def to_dict(self) -> Json:
        """The verdict as JSON-ready data, with the bias unless it is long."""
        bias = None
        with suppress(LimitError):
            bias = weight_text(self._bias(_PRINTED_STEPS)) if self.status == "fails" else "0"
        return versioned("holds", super().to_dict() | {"bias": bias, "notices": list(self.model.notices)})


def holds(model: Model, claim: str) -> Identity:
    """Whether an identity holds at all values of a model's parameters.

    A no has numbers at which the sides differ, and their `.bias`. A yes has its `.exceptions`.

    Parameters
    ----------
    model : Model
        The model.
    claim : str
        Two expressions with `==` between them.

    Examples
    --------
    >>> tc.holds(tc.example("instrument"), "effect(T, Y) == cov(I, Y)/cov(I, T)").status
    'holds'
    >>> tc.holds(tc.example("bow"), "effect(X, Y) == cov(X, Y)/cov(X, X)").bias
    p*q*var_H/(p**2*var_H + var_X)
    """
    return Identity(model, claim)
