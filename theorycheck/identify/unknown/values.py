"""The values of a total effect across a class, kept as path sums until someone reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.printing import abbreviated, count_text, is_short
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.models.effects import effects_on, term_budget
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.vanishing import path_sums


class Value(NamedTuple):
    """The effect of `source` on the outcome, `times` one weight and `over` another. No source means zero."""

    source: str | None
    times: sympy.Expr = sympy.S.One
    over: sympy.Expr = sympy.S.One


class EffectValues:
    """Works out values of effects on one outcome."""

    def __init__(self, model: Model, outcome: str) -> None:
        self._sums, self._model, self._outcome = path_sums(model), model, outcome

    def _path_count(self, source: str) -> int:
        ends = (vertex_of(self._model, name) for name in (source, self._outcome))
        return graph_of(self._model).count_paths(*ends)

    def _evaluated(
        self, values: Sequence[Value], limit: int, field: Field | None
    ) -> tuple[Field, list[Scalar]]:
        model = self._model
        sources = list(dict.fromkeys(value.source for value in values if value.source is not None))
        factors = [factor for value in values for factor in (value.times, value.over)]
        causes = [vertex_of(model, source) for source in sources]
        field, sums = effects_on(
            model, causes, vertex_of(model, self._outcome), term_budget(limit), factors, field
        )
        totals: dict[str | None, Scalar] = {None: field.zero, **dict(zip(sources, sums, strict=True))}
        return field, [totals[v.source] * field.element(v.times) / field.element(v.over) for v in values]

    def expanded(self, values: Sequence[Value], limit: int = limits.EXPANDED_TERMS) -> tuple[sympy.Expr, ...]:
        """The distinct ones of `values`, as expressions. Past `limit` terms it raises `LimitError`."""
        if not self._sums.can_cancel:
            counts = (self._path_count(value.source) for value in values if value.source is not None)
            limits.enforce(max(counts, default=0), limit, "expanded terms")
        field, scalars = self._evaluated(values, limit, None)
        return tuple(dict.fromkeys(map(field.expression, scalars)))

    def shown(self, values: Sequence[Value]) -> tuple[sympy.Expr | str, ...]:
        """The distinct ones of `values`: a short one as an expression, and a long one in words."""
        try:
            expanded = self.expanded(values, limits.SHOWN_TERMS)
        except LimitError:
            _, residues = self._evaluated(values, limits.EXPANDED_TERMS, self._sums.residues)
            firsts = (index for index, residue in enumerate(residues) if residues.index(residue) == index)
            return tuple(self._described(values[i]) if residues[i] else sympy.S.Zero for i in firsts)
        return tuple(value if is_short(value) else abbreviated(value) for value in expanded)

    def _described(self, value: Value) -> str:
        source = str(value.source)
        number = count_text(self._path_count(source))
        text = f"the sum over {number} paths from {name_text(source)} to {name_text(self._outcome)}"
        for word, factor in (("times", value.times), ("divided by", value.over)):
            text = text if factor == 1 else f"({text}) {word} {abbreviated(factor)}"
        return text
