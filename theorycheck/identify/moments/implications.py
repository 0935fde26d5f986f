"""The testable implications of a graph: independent polynomials in the seen moments that are zero on it.

Those with names come first: vanishing covariances, partial covariances (the local Markov property), tetrads
(Spearman 1928) and other minors (Sullivant, Talaska and Draisma 2010). Interpolation finds the rest. One is
kept if its gradient is independent of those kept. Near a generic point the list then describes the model
exactly when its length is the number of moments less the model's dimension.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import combinations, combinations_with_replacement
from math import comb
from typing import cast, overload

import sympy

from theorycheck.algebra.elimination import Basis, Vector, add_multiple, extend
from theorycheck.algebra.residues import Residues
from theorycheck.core import limits
from theorycheck.core.arguments import Whole, whole_number
from theorycheck.core.assumptions import assumes, assumption_data
from theorycheck.core.blocks import Block, Cell, Note, Paragraph, Table, count
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, LaidOut, notice_blocks, versioned
from theorycheck.graphs.dag import Vertices
from theorycheck.identify.effect import as_math
from theorycheck.identify.known.effect import formula_data, moment_assumptions
from theorycheck.identify.moments.cumulants import entry_of
from theorycheck.identify.moments.formulas import ORDERS, FormulaFinder
from theorycheck.identify.moments.relations import Relation, Relations
from theorycheck.models.model import Model, require_model
from theorycheck.models.names import Names, name_text
from theorycheck.models.terms import Moment

# A larger determinant is not expanded: the expansion has a term for each permutation.
_EXPANDED_SIZE = 7
_LARGEST_MINOR = 4
_STEPS_PER_MINOR = 10


def _all(names: Sequence[str]) -> str:
    return ", ".join(map(name_text, names))


def _determinant(rows: Names, columns: Names) -> sympy.Expr:
    def entry(row: str, column: str) -> sympy.Expr:
        return entry_of(Moment(tuple(sorted((row, column)))))

    @cache
    def minor(left: Names) -> sympy.Expr:
        parts = (
            (-1) ** n * entry(rows[-len(left)], name) * minor(left[:n] + left[n + 1 :])
            for n, name in enumerate(left)
        )
        return sympy.Add(*parts) if left else sympy.S.One

    if len(rows) > _EXPANDED_SIZE:
        return sympy.Determinant(sympy.ImmutableMatrix([[entry(a, b) for b in columns] for a in rows]))
    return minor(columns)


class Implication(LaidOut):
    """A polynomial in the moments that is zero on the model. A minor has its `rows` and `columns`."""

    def __init__(self, rows: Names = (), columns: Names = (), polynomial: sympy.Expr | None = None) -> None:
        self.rows, self.columns, self._polynomial = rows, columns, polynomial

    @cached_property
    def expression(self) -> sympy.Expr:
        """In `Sigma[a, b]` and `K[a, b, c, ...]`. A minor of over 7 rows is a `sympy.Determinant`."""
        return _determinant(self.rows, self.columns) if self.rows else self._polynomial

    @property
    def _partial(self) -> Moment | None:
        is_partial = self.rows and self.rows[1:] == self.columns[1:]
        return Moment((self.rows[0], self.columns[0]), self.rows[1:]) if is_partial else None

    @property
    def description(self) -> str:
        """What kind of constraint it is, and on which variables."""
        rows, columns = (_all(sorted(names)) for names in (self.rows, self.columns))
        if partial := self._partial:
            given = f" given {_all(partial.given)}" if partial.given else ""
            pair = " and ".join(map(name_text, partial.names))
            return f"a vanishing {'partial ' if given else ''}correlation of {pair}{given}"
        if len(self.rows) == 2:
            return f"a tetrad of {rows} against {columns}"
        if self.rows:
            return f"a rank below {len(self.rows)} for {rows} against {columns}"
        names = sorted(
            {index.name for entry in self.expression.atoms(sympy.Indexed) for index in entry.indices}
        )
        terms = len(sympy.Add.make_args(self.expression))
        kind = (
            "a vanishing cumulant" if self.expression.is_symbol else f"a polynomial of {count(terms, 'term')}"
        )
        return f"{kind} in {_all(names)}"

    def _cells(self) -> list[Cell]:
        if self._partial:
            word = "partial correlation" if self._partial.given else "correlation"
            return [word, [as_math(entry_of(self._partial)), " = 0"]]
        if len(self.rows) > 2:
            return ["rank", self.description]
        return ["tetrad" if self.rows else "polynomial", [as_math(self.expression), " = 0"]]

    def blocks(self) -> list[Block]:
        """The layout that the terminal, the notebook, LaTeX and Markdown share."""
        return [Table([self._cells()])]

    def to_dict(self) -> Json:
        """The implication as JSON-ready data."""
        minor = {"rows": list(self.rows), "columns": list(self.columns)}
        return {"description": self.description} | (
            minor if self.rows else {"polynomial": formula_data(self.expression)}
        )

    def __repr__(self) -> str:
        return f"<Implication: {self.description}>"


class _Search:
    """`kept` has independent implications, of which `wanted` make a complete list, if that is known."""

    def __init__(self, model: Model, order: int, steps: int) -> None:
        finder = FormulaFinder(model)
        self._graph, self._point, self._order = finder.graph, finder.generic, order
        limits.enforce(comb(len(self._graph.seen) + order - 1, order), limits.EXPANDED_TERMS, "moments")
        self._field, self._budget = cast(Residues, self._point.field), limits.Budget(steps, "steps")
        self._seen = sorted(self._graph.seen, key=self._graph.variable_at.__getitem__)
        self._place = {node: place for place, node in enumerate(self._seen)}
        self._basis: Basis = {}
        self.kept: list[Implication] = []
        self.wanted: int | None = None
        with suppress(LimitError):
            self._point.numbers.budget.limit = 8 * steps + limits.SEARCH_BUDGET
            if tangent := finder.tangent(order):
                self.wanted = (
                    sum(comb(len(self._seen) + k - 1, k) for k in range(2, order + 1)) - tangent.rank
                )

    def _key(self, *nodes: int) -> int:
        """Later variables have greater keys, so that the gradients of named implications are triangular."""
        size, key = len(self._seen) + 1, 0
        for place in sorted(map(self._place.__getitem__, nodes), reverse=True):
            key = key * size + place + 1
        return key

    def _is_new(self, gradient: Vector) -> bool:
        return bool(extend(self._basis, gradient, lambda _, vector: self._budget.spend(1 + len(vector) // 4)))

    def _minor(self, rows: Vertices, columns: Vertices) -> bool:
        """Keep it if it vanishes and is new. Its gradient is the product of its two null vectors."""
        covariances = self._point.numbers.covariances
        matrix = [[covariances[row, column] for column in columns] for row in rows]
        self._budget.spend(len(rows) ** 2 // 2)
        if len(rows) == 2 and matrix[0][0] * matrix[1][1] != matrix[0][1] * matrix[1][0]:
            return False
        self._budget.spend(_STEPS_PER_MINOR)
        if len(left := self._field.relations(matrix)) != 1:
            return False
        (right,), gradient = self._field.relations(list(map(list, zip(*matrix, strict=True)))), Vector()
        for row, factor in zip(rows, left[0], strict=True):
            add_multiple(
                gradient,
                factor,
                {self._key(row, column): x for column, x in zip(columns, right, strict=True) if x and factor},
            )
        if is_new := self._is_new(gradient):
            self.kept.append(
                Implication(*(tuple(map(self._graph.row_of.__getitem__, side)) for side in (rows, columns)))
            )
        return is_new

    def _candidates(
        self, size: int, first: int, second: int, is_first_pass: bool
    ) -> Iterator[tuple[Vertices, Vertices]]:
        """The further rows and columns of a minor around a pair. With no `size`, separating sets."""
        graph, others = self._graph, [node for node in self._seen if node not in (first, second)]
        if not size and second not in graph.children[first] and second not in graph.siblings[first]:
            # The parents of the later variable come first, since those give the whole Markov property.
            parents = (tuple(n for n in others if n in graph.parents[end]) for end in (second, first))
            ancestors = tuple(
                n for n in others if graph.reach[n] >> first & 1 or graph.reach[n] >> second & 1
            )
            yield from ((given, given) for given in dict.fromkeys((*parents, (), ancestors)))

        def near(node: int) -> Iterator[Vertices]:
            """With earlier variables alone, a minor solves for the pair. Siblings come first."""
            parents = set(graph.parents[graph.variable_at[node]])
            rest = (each for each in others if self._place[each] < self._place[node] or not is_first_pass)
            return combinations(
                sorted(rest, key=lambda n: parents.isdisjoint(graph.parents[graph.variable_at[n]])), size
            )

        yield from ((rows, columns) for rows in near(first) for columns in near(second)) if size else ()

    def _polynomial(self, relations: Relations, relation: Relation) -> None:
        field, nodes = (
            self._field,
            [[self._graph.rows[name] for name in each.names] for each in relations.moments],
        )
        total, gradient = field.zero, Vector()
        for monomial, fraction in relation.items():
            self._budget.spend(len(monomial))
            value = field.rational(fraction.numerator, fraction.denominator)
            for number in monomial:
                value *= self._point.joint(*nodes[number])
            total += value
            for number in monomial:
                add_multiple(
                    gradient,
                    value / self._point.joint(*nodes[number]),
                    {self._key(*nodes[number]): field.one},
                )
        if not total and self._is_new(gradient):
            self.kept.append(Implication(polynomial=relations.written(relation).primitive()[1]))

    def _steps(self) -> Iterator[object]:
        graph, seen, share = self._graph, self._seen, self._budget.limit // 4
        pairs = [(first, second) for place, second in enumerate(seen) for first in seen[:place]]
        for size in range(_LARGEST_MINOR):
            self._budget.limit = self._budget.spent + share
            passes, before = 0, 0
            with suppress(LimitError):
                while passes < 2 or before < len(self.kept):
                    passes, before = passes + 1, len(self.kept)
                    for first, second in pairs:
                        # An entry that is a pivot has been solved for, so it is tried last.
                        if passes > 1 or self._key(first, second) not in self._basis:
                            yield any(
                                self._minor((first, *rows), (second, *columns))
                                for rows, columns in self._candidates(size, first, second, passes == 1)
                            )
        self._budget.limit = self._budget.spent + share
        for nodes in (
            key for k in range(3, self._order + 1) for key in combinations_with_replacement(seen, k)
        ):
            self._budget.spend(1)
            if not self._point.joint(*nodes) and self._is_new({self._key(*nodes): self._field.one}):
                self.kept.append(
                    Implication(
                        polynomial=entry_of(Moment(tuple(sorted(map(graph.row_of.__getitem__, nodes)))))
                    )
                )
        yield None
        self._budget.limit = self._budget.spent + 4 * share
        relations = Relations(graph, [graph.row_of[node] for node in seen], self._order, 4 * share)
        for degree in relations.multidegrees():
            relations.standard(degree)
            while relations.found:
                self._polynomial(relations, relations.found.pop(0))
                yield None

    def run(self) -> None:
        with suppress(LimitError):
            steps = self._steps()
            while len(self.kept) != self.wanted and next(steps, self) is not self:
                pass


class Implications(LaidOut, Sequence[Implication]):
    """Independent constraints that a `model` puts on the moments up to `order`.

    `missing` is how many more a complete list has, or None if the model's dimension is not known.
    """

    kind = "implications"

    def __init__(self, model: Model, order: int, steps: int) -> None:
        self.model, self.order = model, order
        self._found: list[Implication] = []
        self.missing: int | None = None
        self._obstacle = "its parameters are too many, or obey constraints that are not linear"
        try:
            search = _Search(model, order, steps)
        except LimitError as error:
            self._obstacle = f"it has {error}"
            return
        search.run()
        self._found = search.kept
        self.missing = None if search.wanted is None else search.wanted - len(self._found)

    def __len__(self) -> int:
        return len(self._found)

    @overload
    def __getitem__(self, index: int) -> Implication: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Implication]: ...
    def __getitem__(self, index: int | slice) -> Implication | Sequence[Implication]:
        return self._found[index]

    @property
    def is_complete(self) -> bool:
        """Whether, near a generic point of the model, all moments that meet them come from it."""
        return self.missing == 0

    def blocks(self) -> list[Block]:
        """The layout that the terminal, the notebook, LaTeX and Markdown share."""
        moments = "covariances" if self.order == 2 else f"cumulants up to order {self.order}"
        found = f"{count(len(self), 'independent constraint')} on the {moments}"
        if self.is_complete:
            summary = f"The graph implies {found}. Near a generic point it implies no other equation."
        else:
            more = (
                f"there may be more, as {self._obstacle}"
                if self.missing is None
                else f"{self.missing:,} more were not found within the budget"
            )
            summary = f"The graph implies at least {found}, and the list is incomplete: {more}."
        table = Table([each._cells() for each in self], ("Constraint", "Equation") if self else ())
        assumed = Note(assumes(moment_assumptions(self.model, self.order)))
        return [Paragraph(summary), table, assumed, *notice_blocks(self.model.notices)]

    def to_dict(self) -> Json:
        """The list as JSON-ready data."""
        data = {"order": self.order, "complete": self.is_complete, "missing": self.missing}
        about = {"model": str(self.model), "notices": list(self.model.notices)}
        assumed = assumption_data(moment_assumptions(self.model, self.order))
        return versioned(
            self.kind, data | about | assumed | {"implications": [each.to_dict() for each in self]}
        )

    def __repr__(self) -> str:
        return str(self)


def implications(model: Model, order: Whole = 2, *, budget: Whole = limits.SEARCH_BUDGET) -> Implications:
    """Independent equations that the graph implies for the seen moments, whatever its free weights.

    Parameters
    ----------
    model : Model
        Its graph, with all that is assumed of it.
    order : {2, 3, 4}
        The highest order of the moments: 2 for covariances alone.
    budget : int
        The most steps for the search. Past it the list is incomplete.

    Examples
    --------
    >>> [each.description for each in tc.implications(tc.parse("X -> M -> Y"))]
    ['a vanishing partial correlation of X and Y given M']
    """
    require_model(model)
    if whole_number(order, "the order") not in ORDERS:
        raise TheoryCheckError(f"the order is 2, 3 or 4, not {order}")
    return Implications(model, int(order), whole_number(budget, "the budget"))
