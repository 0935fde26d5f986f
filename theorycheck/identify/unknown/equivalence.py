"""Whether two models have the same mixing matrix, and the same groups (Definitions 5 and 7)."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Level
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Status, Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.identify.unknown.assumptions.decisions import Assumptions
from theorycheck.identify.unknown.classes import EquivalenceClass, group_text
from theorycheck.identify.unknown.swaps import unchanged_columns
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.mixing import Columns, overall_columns
from theorycheck.models.model import Model, scope_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents

Groups = tuple[tuple[str, ...], ...]
Matching = dict[str, tuple[str, Scalar]]

_PLACES = {"model": "first", "other": "second"}


def _scale(column: dict[str, Scalar], source: dict[str, Scalar], field: Field) -> Scalar | None:
    """The factor that turns `source` into `column`, which has the same support, if there is one."""
    if not column:
        return field.one
    rows = sorted(column, key=lambda row: field.term_count(column[row]) + field.term_count(source[row]))
    scale = column[rows[0]] / source[rows[0]]
    return scale if all(column[row] == scale * source[row] for row in rows[1:]) else None


def _match(
    first: Columns, second: Columns, field: Field, tags: tuple[Mapping[str, str], Mapping[str, str]]
) -> Matching:
    """Pair as many columns of `second` as possible with proportional, equally tagged ones of `first`."""
    unused: dict[tuple[frozenset[str], str | None], list[str]] = {}
    for name, column in first.items():
        unused.setdefault((frozenset(column), tags[0].get(name)), []).append(name)
    matching: Matching = {}
    for name, column in second.items():
        candidates = unused.get((frozenset(column), tags[1].get(name)), [])
        for source in sorted(candidates, key=lambda source: source != name):
            if (scale := _scale(column, first[source], field)) is not None:
                matching[name] = (source, scale)
                candidates.remove(source)
                break
    return matching


def _unmatched(first: Columns, second: Columns, matching: Matching) -> tuple[str, str] | None:
    used = {source for source, _ in matching.values()}
    left_over = [("other", name) for name in second if name not in matching]
    left_over += [("model", name) for name in first if name not in used]
    return left_over[0] if left_over else None


class _Comparison:
    def __init__(self, first: Model, second: Model, level: Level, steps: int, *, modular: bool) -> None:
        self.steps, self.is_mixed = steps, "mixed" in (first.family, second.family)
        self.first, self.second, self.level, self.modular = first, second, level, modular
        self.scope = scope_of(first, second) + f", {CHANCE}" * modular

    def verdict(self, status: Status, reason: str, kind: str, **details: Any) -> Verdict:
        witness = make_witness(kind, self.first, level=self.level, **details, other=str(self.second))
        return Verdict(status, reason, self.scope, witness=witness)

    def differs(self, reason: str, **details: Any) -> Verdict:
        return self.verdict("fails", reason, "difference", **details)

    def same(self, permutation: dict[str, str], scales: dict[str, str]) -> Verdict:
        reason = "the mixing matrices are equal up to the order and scale of their columns"
        if self.level != "mixing" and self.is_mixed:
            reason += f", and the two are one model or members of one {self.level.upper()} class"
        elif self.level != "mixing":
            reason += f", and the {self.level.upper()} groups are the same"
        return self.verdict("holds", reason, "equivalence", permutation=permutation, scales=scales)

    def variable_difference(self) -> Verdict | None:
        for name in {**self.first.kinds, **self.second.kinds}:
            kinds = [model.kinds.get(name, "absent") for model in (self.first, self.second)]
            seen = [kind in ("observed", "measured") for kind in kinds]
            if seen[0] != seen[1] or (self.level != "mixing" and seen[0] and kinds[0] != kinds[1]):
                reason = f"{name_text(name)} is {kinds[0]} in the first model and {kinds[1]} in the second"
                return self.differs(reason, differs="variable", variable=name)
        return None

    def group_difference(self, groups: tuple[Groups, Groups], place: str, name: str) -> Verdict:
        group = next(group for group in groups[place == "other"] if name in group)
        reason = (
            f"the mixing matrices agree, but the {self.level.upper()} groups differ: "
            f"{group_text(group)} of the {_PLACES[place]} model is no group of the other"
        )
        lists = [[list(group) for group in grouping] for grouping in groups]
        return self.differs(reason, differs="groups", groups=lists[0], other_groups=lists[1])

    def class_difference(self, level: Grouping) -> Verdict | None:
        """Why two different models with one matrix, of which one is mixed, are not both in its class."""
        for place, model in (("model", self.first), ("other", self.second)):
            decided = Assumptions(model, self.steps, is_mixed=True)
            for name, verdict in decided.needed_for(level).items():
                if name != Assumption.SEPARABILITY and verdict.status == "undecided":
                    return Verdict("undecided", verdict.reason, self.scope)
                if name != Assumption.SEPARABILITY and verdict.status == "fails":
                    outside = f"the {_PLACES[place]} model is outside the {level.upper()} class"
                    reason = f"the mixing matrices agree, but {outside}: {verdict.reason}"
                    return self.differs(reason, differs="class", of=place)
        return None

    def decide(self) -> Verdict:
        models = (self.first, self.second)
        if self.first == self.second:
            return self.same(*unchanged_columns(self.first))
        if (verdict := self.variable_difference()) is not None:
            return verdict
        weights = [*self.first.edges.values(), *self.second.edges.values()]
        field = Residues(weights) if self.modular else Field(weights)
        limit = limits.PROOF_TERMS if field.symbols else limits.EXPANDED_TERMS
        first, second = (overall_columns(model, field, term_budget(limit)) for model in models)
        matching = _match(first, second, field, ({}, {}))
        if lone := _unmatched(first, second, matching):
            reason = (
                f"the column {name_text(lone[1])} of the {_PLACES[lone[0]]} model has no match in the other"
            )
            if self.first.symbols != self.second.symbols and self.first.symbols and self.second.symbols:
                reason += " (symbols with different names are independent)"
            return self.differs(reason, differs="column", column=lone[1], of=lone[0])
        if self.level != "mixing" and self.is_mixed:
            # If each variable owns the same column in both, they differ only in how they write their latents.
            tags = [{name: name for name, kind in m.kinds.items() if kind != "latent"} for m in models]
            is_one = not _unmatched(first, second, _match(first, second, field, (tags[0], tags[1])))
            if not is_one and (verdict := self.class_difference(self.level)) is not None:
                return verdict
        elif self.level != "mixing":
            views = [OrientedModel(model) for model in models]
            one, two = (EquivalenceClass(view, self.level).groups for view in views)
            if views[0].orientation.swaps_noises:
                # Latents have no fixed names, so a group is known by its observed variable.
                matching = _match(
                    first, second, field, (_anchors(self.first, one), _anchors(self.second, two))
                )
                lone = _unmatched(first, second, matching)
            else:
                others = set(map(frozenset, two))
                lone = next((("model", group[0]) for group in one if frozenset(group) not in others), None)
            if lone:
                return self.group_difference((one, two), *lone)
        scales = {
            name: self.exact_scale(source, name, first[source]) if self.modular else field.expression(scale)
            for name, (source, scale) in matching.items()
        }
        permutation = {name: source for name, (source, _) in matching.items()}
        return self.same(permutation, {name: weight_text(scale) for name, scale in scales.items()})

    def exact_scale(self, source: str, column: str, rows: Iterable[str]) -> sympy.Expr:
        """The factor from one column to another that is proportional to it, read off the earliest row."""
        ends = ((self.first, source), (self.second, column))
        row = min(rows, key=lambda row: sum(vertex_of(model, row) for model, _ in ends), default=None)
        if row is None:
            return sympy.S.One
        entries = [total_effect(m, name, row) if name in m.kinds else sympy.S.One for m, name in ends]
        field = Field(entries)
        return field.expression(field.element(entries[1]) / field.element(entries[0]))


def _anchors(model: Model, groups: Groups) -> dict[str, str]:
    return {name: group[-1] for group in groups if model.kinds[group[-1]] != "latent" for name in group}


def same_matrix(a: Model, b: Model, level: Level, steps: int = limits.SEARCH_BUDGET) -> Verdict:
    """Whether two models share their overall mixing matrix and, unless at "mixing", their groups."""
    a, b = rewire_latents(a), rewire_latents(b)
    with suppress(LimitError):
        return _Comparison(a, b, level, steps, modular=False).decide()
    try:
        return _Comparison(a, b, level, steps, modular=True).decide()
    except LimitError as error:
        return Verdict("undecided", f"comparing the mixing matrices takes {error}", scope_of(a, b))
