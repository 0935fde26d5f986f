"""What an expression comes to in a model, and whether a claimed identity holds.

An identity is tested at one random point modulo a prime (Schwartz 1980; Zippel 1979), so nothing is expanded
unless it is asked for.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from random import Random
from typing import Any, cast

import sympy

from theorycheck.algebra.fields import Field, RationalFunction, Scalar
from theorycheck.algebra.printing import abbreviated
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.roots import UNKNOWN
from theorycheck.algebra.signs import Signs
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.assumptions import Assumption, assumes
from theorycheck.core.blocks import Block, Note, Rows, Table, as_text, headline, sentence, separated
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.results import Json, Recipe, notice_blocks, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.identify.effect import as_math
from theorycheck.identify.known.effect import moment_assumptions
from theorycheck.identify.known.polynomial.graph import MixedGraph, Truth
from theorycheck.identify.moments.cumulants import Cumulants, cumulant_symbols
from theorycheck.models.constrained.points import admissible_points
from theorycheck.models.constrained.region import Point
from theorycheck.models.expressions import read_about, read_claim
from theorycheck.models.model import Model, contents_of
from theorycheck.models.terms import Expression, Moment, Undefined

_MEANINGS = {
    "var": "a var_ is the variance of a noise",
    "error": "an error_ is the variance of a measurement's error",
    "cov": "a cov_ is the covariance at a <->",
    "cum": "a cum_ is a joint cumulant of noises",
}
_SHOWN_VALUES, _SMALL_POINTS = 16, 8
_STEPS = 8 * limits.SEARCH_BUDGET
# For a formula that is only printed.
_PRINTED_STEPS = 100_000
# SymPy writes and factors a term in about the time of so many steps.
_STEPS_PER_TERM = 1_000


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
    cumulants = (each for order in orders for each in cumulant_symbols(graph, order, budget.spend).values())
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


def _sign(number: Any) -> int:
    return int(number > 0) - int(number < 0)


def _small_cumulant(truth: Truth, at: dict[str, Any], draw: Random, symbol: sympy.Symbol) -> Scalar:
    variances: list[Any] = [truth.field.one, *filter(None, map(truth.values.get, truth.graph.variances))]
    scale = min(variances) ** symbol.name.count("_")
    return cast(Scalar, at.setdefault(symbol.name, scale * truth.field.rational(draw.randint(1, 3), 10)))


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

    def __init__(self, model: Model, claim: str) -> None:
        vars(self).update(model=model, at={}, _sides=(sides := read_claim(model, claim)))
        terms = (term for side in sides for term in side.terms.values() if isinstance(term, Moment))
        order = max((len(term.names) for term in terms), default=2)
        marked = [Assumption.MARKED_GAUSSIAN] if order > 2 and contents_of(model).gaussian else []
        assumed = *moment_assumptions(model, order), *marked
        try:
            left, right = map(at_random(self._graph, *sides).value, sides)
        except LimitError as error:
            super().__init__("undecided", f"working out its sides takes {error}", "this model", assumed)
            return
        if left == right:
            texts = dict.fromkeys(text for side in sides for x, text, _ in side.divisors if x.free_symbols)
            where = f" wherever {' and '.join(texts)} {'are' if len(texts) > 1 else 'is'} not zero"
            reason, scope = (
                f"the two sides are equal{where if texts else ''}",
                f"for all parameters, {CHANCE}",
            )
            super().__init__("holds", reason, scope, assumed, make_witness("identity", model, claim=claim))
            return
        reason, details = "the two sides differ", {}
        if values := self._counterexample():
            reason += f", as they can be {' and '.join(map(abbreviated, values))}"
            at = {name: weight_text(value) for name, value in self.at.items()}
            details = {"at": at, "sides": list(map(weight_text, values))}
        witness = make_witness("non_identity", model, claim=claim, **details)
        super().__init__("fails", reason, "for all but exceptional parameters", assumed, witness)

    @cached_property
    def _graph(self) -> MixedGraph:
        return MixedGraph(self.model)

    def __reduce__(self) -> Recipe:
        return Identity, (self.model, self._sides[0].text)

    def _points(self) -> Iterator[Point]:
        """Whole numbers up to 3 come first, with covariances that are small beside them."""
        (values, ratios, meanings), draw = self._graph.true, Random(0)
        small = {values[arc] for arc in ratios}
        for _ in range(_SMALL_POINTS):
            symbols = (*self.model.symbols, *meanings)
            yield {
                s: sympy.Rational(draw.randint(1, 3), 4 * len(ratios) if s in small else 1) for s in symbols
            }
        yield from admissible_points(self.model)

    def _counterexample(self) -> list[sympy.Expr]:
        """The two sides at small numbers, at which the noises are nearly Gaussian."""
        field, graph, budget = Field(), self._graph, _budget()
        unused = {symbol.name for symbol in graph.true.ratios.values()}
        with suppress(LimitError):
            for attempt, point in enumerate(self._points()):
                at = {symbol.name: field.element(value) for symbol, value in point.items()}
                with suppress(ZeroDivisionError):
                    truth = Truth(graph, field, budget, at)
                    cumulants = Cumulants(truth, partial(_small_cumulant, truth, at, Random(attempt)))
                    left, right = map(cumulants.value, self._sides)
                    parts = [
                        *map(truth.values.get, graph.model.edges),
                        *(cumulants.value(s, d) for s in self._sides for d, _, _ in s.divisors),
                    ]
                    if (
                        left != right
                        and all(parts)
                        and (not graph.looped or truth.columns)
                        and truth.is_admissible(_sign)
                    ):
                        self.at.update(
                            {name: field.expression(at[name]) for name in sorted(at.keys() - unused)}
                        )
                        return [field.expression(left), field.expression(right)]
        return []

    def _bias(self, steps: int) -> sympy.Expr:
        symbolic, (left, right) = in_symbols(self._graph, steps, *self._sides), self._sides
        # The side with the moments is the estimator.
        difference = symbolic.value(left) - symbolic.value(right)
        limits.enforce(symbolic.field.term_count(difference), steps // _STEPS_PER_TERM, "terms in the bias")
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
            elif self.status == "holds" and (zeros := self._exceptions(_PRINTED_STEPS)):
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
        verdict = "The claim " + {"holds": "holds", "fails": "is false"}.get(self.status, "is undecided")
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
            if self.status != "undecided":
                bias = "0" if self else weight_text(self._bias(_PRINTED_STEPS))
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
