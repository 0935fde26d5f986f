"""The exceptions of a symbolic model, and exact weights on them or off them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from random import Random
from typing import Literal, overload

import sympy

from theorycheck.algebra.factoring import Parametrisation, Point, WeightConditions
from theorycheck.algebra.printing import polynomial_start
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Whole, choices, require_choice, whole_number
from theorycheck.core.blocks import Block, Cell, Paragraph, Piece, Table
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.results import Json, LaidOut, Recipe, notice_blocks, versioned
from theorycheck.core.witnesses import Part, Parts
from theorycheck.identify.effect import Values, as_math
from theorycheck.identify.question import in_users_terms
from theorycheck.identify.unknown.loci import PARTS, Locus, defined_parts, find_loci
from theorycheck.models.model import Model, build_model, expanded, require_model
from theorycheck.models.orientation import MIXED_REASON
from theorycheck.models.roots import with_root_latents

# A part of faithfulness as a user names it: "b" is both of its halves.
PartName = Literal[Part, "b"]
PartNames = PartName | Iterable[PartName]

# Small weights are tried first because they are easier to read.
_RANGES = (3, 3, 5, 5, 9, 9, 30, 30, 100, 100, 1000, 10_000)
# A point from this range all but surely meets no condition by chance.
_GENERIC_RANGE = 2**40
# A draw fails only where it makes a weight zero or undefined, so a few are enough.
_GENERIC_DRAWS = 3
# The pieces of one exception that are tried for a point off the other exceptions.
_MOST_SOLUTIONS = 50


def parts_named(names: PartNames, role: str) -> Parts:
    """The parts of faithfulness that a user names."""
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in listed:
        require_choice(name, sorted(choices(PartName)), role)
    return frozenset(part for part in PARTS for name in listed if part.startswith(name))


def _parts_text(parts: Iterable[Part], conjunction: str) -> str:
    *others, last = (f"({part})" for part in sorted(parts))
    return f"faithfulness {', '.join(others)} {conjunction} {last}" if others else f"faithfulness {last}"


def _sentence(
    part: Part, equations: Sequence[sympy.Expr | str], unless: Iterable[sympy.Expr | str], reason: str
) -> Cell:
    pieces: list[Piece] = [f"faithfulness ({part}) fails ", "" if equations else "at all weights"]
    for start, sides in (("when ", equations), (", unless ", unless)):
        for place, side in enumerate(sides):
            pieces += [" and " if place else start, as_math(side), " = 0"]
    return [*pieces, f": {reason}"]


@dataclass(frozen=True)
class Degeneracy(LaidOut):
    """One exception: a condition on the weights under which a part of faithfulness fails.

    Attributes
    ----------
    part
        "a", "b1" or "b2".
    equations
        Irreducible polynomials in the model's symbols. The part fails where all of them are zero.
    unless
        If there are any, the points where all of these are zero too are left out.
    reason
        What then happens to the total effects.
    """

    part: Part
    equations: Values
    unless: Values
    reason: str

    def blocks(self) -> list[Block]:
        """The exception in one sentence."""
        return [Paragraph(_sentence(self.part, self.equations, self.unless, self.reason))]

    def to_dict(self) -> Json:
        """The exception as JSON-ready data, with each polynomial in the syntax of weights."""
        return {
            "part": self.part,
            "equations": list(map(weight_text, self.equations)),
            "unless": list(map(weight_text, self.unless)),
            "reason": self.reason,
        }


class Exceptions(LaidOut, Sequence[Degeneracy]):
    """Every way in which non-zero weights can make a model unfaithful: a sequence of `Degeneracy`.

    Attributes
    ----------
    model
        The model that `exceptions` was given.
    notices
        What was noticed in reading it, or changed in making its latents roots.
    """

    kind = "exceptions"

    def __init__(self, model: Model, budget: int) -> None:
        self.model = model
        self._budget = budget
        rooted = with_root_latents(model)
        self.notices = rooted.notices
        self._conditions = WeightConditions(
            [*expanded(model).edges.values(), *rooted.edges.values()], self._fresh_budget()
        )
        self._covered = defined_parts(rooted)
        self._loci = find_loci(rooted, self._conditions)

    def _fresh_budget(self) -> limits.Budget:
        return limits.Budget(self._budget, "steps in the search for exceptions (raise the budget)")

    def __reduce__(self) -> Recipe:
        return Exceptions, (self.model, self._budget)

    @cached_property
    def _listed(self) -> tuple[Degeneracy, ...]:
        convert = self._conditions.expression
        return tuple(
            Degeneracy(
                locus.part,
                tuple(map(convert, locus.equations.values())),
                tuple(map(convert, locus.unless.values())),
                locus.reason,
            )
            for locus in self._loci
        )

    def __len__(self) -> int:
        return len(self._loci)

    @overload
    def __getitem__(self, index: int) -> Degeneracy: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Degeneracy]: ...
    def __getitem__(self, index: int | slice) -> Degeneracy | Sequence[Degeneracy]:
        return self._listed[index]

    def blocks(self) -> list[Block]:
        """A numbered row for each exception. A long equation is abbreviated, and is whole in the JSON."""
        rows = []
        for number, locus in enumerate(self._loci, start=1):
            equations, unless = (
                [polynomial_start(side, self._conditions.expression) for side in sides.values()]
                for sides in (locus.equations, locus.unless)
            )
            rows.append((f"{number}.", _sentence(locus.part, equations, unless, locus.reason)))
        blocks: list[Block] = [Table(rows)]
        if not rows:
            parts = _parts_text(self._covered, "or")
            blocks = [Paragraph(f"no exceptions: no choice of non-zero weights violates {parts}")]
        if self._covered != PARTS:
            blocks.append(Paragraph(f"faithfulness (b) is not examined: {MIXED_REASON}"))
        return in_users_terms([*blocks, *notice_blocks(self.notices)], self.model)

    def __repr__(self) -> str:
        return f"<{len(self)} exceptions>"

    def to_dict(self) -> Json:
        """The exceptions as JSON-ready data. `parts` lists the parts of faithfulness that were examined."""
        listed = [exception.to_dict() for exception in self]
        return versioned(
            "exceptions", {"model": str(self.model), "parts": list(self._covered), "exceptions": listed}
        )

    def _points(self, solution: Parametrisation, random: Random, ranges: Iterable[int]) -> Iterator[Point]:
        return filter(None, (self._conditions.point(solution, random, largest) for largest in ranges))

    def _model_on(self, locus: Locus | None, avoid: Parts, seed: int) -> Model | None:
        """Weights on `locus`, on no locus of the parts `avoid`, and on as few others as possible."""
        random = Random(seed)
        self._conditions.budget = self._fresh_budget()
        solutions = self._conditions.solutions(list(locus.equations.values()) if locus else [])
        best: tuple[int, Point, Parametrisation] | None = None

        def score(point: Point) -> int | None:
            if locus and not locus.contains(point):
                return None
            hit = [other.part for other in self._loci if other.contains(point)]
            return len(hit) if avoid.isdisjoint(hit) else None

        for solution in islice((found for found in solutions if found is not None), _MOST_SOLUTIONS):
            # A very large point lies only on the loci that hold all of this solution.
            point = next(self._points(solution, random, [_GENERIC_RANGE] * _GENERIC_DRAWS), None)
            if point and (hits := score(point)) is not None and (best is None or hits < best[0]):
                best = hits, point, solution
                if hits <= 1:
                    break
        if best is None:
            return None
        fewest, large, solution = best
        small = (point for point in self._points(solution, random, _RANGES) if score(point) == fewest)
        values = self._conditions.values(next(small, large))
        # The two weights behind a <-> matter apart, so it is written as its latent.
        model = expanded(self.model)
        edges = {edge: weight.xreplace(values) for edge, weight in model.edges.items()}
        return build_model(model.kinds, edges, model.notices, model.roles)

    def model_on(self, exception: Degeneracy, *, seed: Whole = 0) -> Model:
        """The model at exact non-zero weights on `exception`, and off the others where that is possible.

        Parameters
        ----------
        exception : Degeneracy
            One of these exceptions.
        seed : int
            Another seed gives other weights.
        """
        if exception not in self._listed:
            raise TheoryCheckError(f"{quoted(exception)} is not one of this model's exceptions")
        locus = self._loci[self._listed.index(exception)]
        found = self._model_on(locus, frozenset(), whole_number(seed, "the seed"))
        if found is None:
            raise TheoryCheckError(f"no non-zero rational weights were found on the exception {exception}")
        return found

    def model_violating(
        self,
        parts: PartNames,
        *,
        satisfying: PartNames = (),
        seed: Whole = 0,
    ) -> Model:
        """The model at exact non-zero weights that violate one of `parts` and satisfy all of `satisfying`.

        Parameters
        ----------
        parts, satisfying : {"a", "b", "b1", "b2"}, or several
            Parts of faithfulness; "b" is both of its halves.
        seed : int
            Another seed gives other weights.
        """
        violated, kept = parts_named(parts, "part to violate"), parts_named(satisfying, "part to satisfy")
        stream = whole_number(seed, "the seed")
        if not violated | kept <= set(self._covered):
            raise TheoryCheckError(f"faithfulness (b) is not defined: {MIXED_REASON}")
        if not violated - kept:
            raise TheoryCheckError("name a part to violate that is not also to be satisfied")
        candidates = [locus for locus in self._loci if locus.part in violated - kept]
        wanted = _parts_text(violated - kept, "or")
        if not candidates:
            raise TheoryCheckError(f"no non-zero weights of this model violate {wanted}")
        for avoid in (frozenset(PARTS) - violated | kept, kept):
            for locus in candidates:
                if (found := self._model_on(locus, avoid, stream)) is not None:
                    return found
        also = f" and satisfy {_parts_text(kept, 'and')}" if kept else ""
        raise TheoryCheckError(f"no non-zero rational weights were found that violate {wanted}{also}")


def models_on_exceptions(model: Model, parts: Parts) -> list[Model]:
    """The model at weights on each exception of `parts`; equal exceptions share theirs."""
    found = Exceptions(model, limits.SEARCH_BUDGET)
    loci = (locus for locus in found._loci if locus.part in parts)
    distinct = {(frozenset(locus.equations), frozenset(locus.unless)): locus for locus in loci}
    return list(filter(None, (found._model_on(locus, frozenset(), 0) for locus in distinct.values())))


def exceptions(model: Model, *, budget: Whole = limits.SEARCH_BUDGET) -> Exceptions:
    """The factored polynomial conditions on the weights under which faithfulness fails.

    Parameters
    ----------
    model : Model
        Its weights may be symbols, numbers or expressions.
    budget : int
        The most steps. Past them a LimitError is raised, so that no list is cut short.

    Returns
    -------
    Exceptions
        Complete for weights that are all non-zero.

    Examples
    --------
    >>> print(tc.exceptions(tc.parse("A -> B [beta=a]; B -> C [beta=b]; A -> C [beta=c]")))
    1. faithfulness (a) fails when a*b + c = 0: the total effect of A on C is zero
    """
    require_model(model)
    return Exceptions(model, whole_number(budget, "the budget", 1))
