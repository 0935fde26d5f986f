"""A total effect, whether it is identified, and how that reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import sympy

from theorycheck.algebra.printing import abbreviated
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.blocks import (
    Block,
    Cell,
    Math,
    Paragraph,
    Picture,
    Piece,
    Rows,
    Stated,
    Status,
    Table,
    capitalised,
    cell_text,
    headline,
    sentence,
    separated,
    table_of,
)
from theorycheck.core.errors import listed
from theorycheck.core.results import Json, LaidOut, ResultKind, notice_blocks, versioned
from theorycheck.core.verdict import OPEN_ANSWERS, Verdict, note_open
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.question import (
    IDENTIFIED,
    YES_OR_NO,
    Assumed,
    Question,
    grounds,
    in_users_terms,
    pair_text,
)
from theorycheck.models.model import Model, expanded, hidden_causes
from theorycheck.models.names import edge_text, name_text

Values = tuple[sympy.Expr, ...]
# A long value is abbreviated, and so is text.
ShownValues = tuple[sympy.Expr | str, ...]

_SHOWN_VALUES = 20
_SHOWN_CHANGES = 6
_EFFECTS_IN_FULL = 3
# The rival of a larger model is written out only for the JSON and for a picture.
_EDGES_WITH_A_PRINTED_RIVAL = 30
_WITH_A_GRAPH_GIVEN = (
    "formula",
    "columns",
    "bias",
    "by_covariances",
    "covariance_formula",
    "covariance_method",
    "degree",
    "covariance_degree",
    "lost_if_gaussian",
    "order",
    "moment_formula",
    "equation",
)


def formula_text(formula: sympy.Expr) -> str:
    """For people: a long formula abbreviated, and each moment as cov(a, b | z) or cum(a, b, c)."""
    labels = {}
    for entry in formula.atoms(sympy.Indexed):
        labels[entry] = sympy.Symbol(entry_text(entry, name_text))
    return abbreviated(formula.xreplace(labels))


def entry_text(entry: sympy.Indexed, write: Callable[[str], str], style: str = "{}", bar: str = "|") -> str:
    """`write` gives each name, and `style` takes the word cov or cum."""
    names = [write(index.name) for index in entry.indices]
    if entry.base.name == "W":
        return f"W[{', '.join(names)}]"
    word, parts = ("cum", [names]) if entry.base.name == "K" else ("cov", [names[:2], names[2:]])
    return f"{style.format(word)}({f' {bar} '.join(', '.join(part) for part in parts if part)})"


def as_math(value: sympy.Expr | str) -> Piece:
    return value if isinstance(value, str) else Math(value, formula_text(value))


def rival_rows(model: Model, typed: Model, verdict: Callable[[], Verdict]) -> Rows:
    """How the second model of a no differs from `model`, which is `typed` as it was checked."""
    if len(model.edges) > _EDGES_WITH_A_PRINTED_RIVAL:
        return []
    witness: Json = dict(verdict().witness or {})
    if "other" not in witness:
        return []
    other, arcs = parse(witness["other"]), hidden_causes(typed)
    changed = [
        f"{edge_text(*edge)} [{abbreviated(weight)}]"
        for edge, weight in other.edges.items()
        if model.edges.get(edge) != weight and edge[0] not in arcs
    ]
    lost = [name_text(name) for name in model.kinds if name not in other.kinds]
    lost += [edge_text(*edge) for edge in model.edges if edge not in other.edges and edge[0] not in arcs]
    changes = {"with": changed, "without": lost}
    how = ", and ".join(f"{word} {listed(parts, _SHOWN_CHANGES)}" for word, parts in changes.items() if parts)
    return [("the same data come from", f"a second model, {how or 'with other weights behind a <->'}")]


class Effect(LaidOut, ABC):
    """The total effect of `cause` on `outcome` in `model`, as the answer to `question`.

    Whether it is identified is its truth value. That, its values and the witness are each worked out
    when first read. `notices` are the model's. With the graph unknown `model` has its latents as roots, and
    `given_model` is as it was typed.
    """

    kind: ClassVar[ResultKind] = "effect"
    question: Question
    _status: Status

    def __init__(
        self, model: Model, cause: str, outcome: str, grouping: Grouping, status: Status | None = None
    ) -> None:
        """With no `status`, a subclass works it out."""
        if status is not None:
            self._status = status
        self.model, self.given_model, self.notices = model, model, model.notices
        self.cause, self.outcome, self.grouping = cause, outcome, grouping
        if OPEN_ANSWERS.get() is not None and self._status == "undecided":
            note_open(lambda: self.verdict.reason, for_pairs_only=True)

    def __bool__(self) -> bool:
        return bool(self.verdict) if self.identified is None else self.identified

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in _WITH_A_GRAPH_GIVEN or hasattr(type(self), name):
                return object.__getattribute__(self, name)
            raise AttributeError(f'an effect has .{name} only with the graph known: pass given="graph"')

    @property
    def identified(self) -> bool | None:
        """Whether the assumptions leave one value; None when that is undecided."""
        return None if self._status == "undecided" else self._status == "holds"

    @property
    @abstractmethod
    def verdict(self) -> Verdict:
        """The answer with its reason, scope, assumptions and witness."""

    @property
    @abstractmethod
    def values(self) -> Values | None:
        """The distinct values, the model's own first. Too long ones raise `LimitError`."""

    @property
    @abstractmethod
    def shown_values(self) -> ShownValues:
        """The values for display: a long one is abbreviated, and so is text."""

    @abstractmethod
    def _details(self, limit: int) -> Json: ...

    def entry(self, limit: int = limits.EXPANDED_TERMS) -> Json:
        """The JSON for a list of effects that names its model once.

        Parameters
        ----------
        limit : int
            The most terms to expand; past it the values are left out, with the reason.
        """
        verdict = self.verdict.to_dict()
        verdict.pop("claim", None)
        question = {"cause": self.cause, "outcome": self.outcome, "grouping": self.grouping}
        return (
            question | self._details(limit) | {"identified": self.identified} | verdict | {"kind": self.kind}
        )

    def to_dict(self) -> Json:
        """The effect as JSON-ready data."""
        return versioned(self.kind, self.entry() | {"notices": list(self.notices), "model": str(self.model)})

    @property
    def _value_pieces(self) -> list[Piece]:
        shown = self.shown_values
        rest = [f"{len(shown) - _SHOWN_VALUES:,} more values"] if len(shown) > _SHOWN_VALUES else []
        return separated(map(as_math, [*shown[:_SHOWN_VALUES], *rest]), " or ")

    @property
    def value_text(self) -> str:
        """`shown_values` in one phrase."""
        return cell_text(self._value_pieces)

    @property
    def advice(self) -> str:
        """Where to turn if the effect is not identified on the model's own graph, and otherwise nothing."""
        if self.identified is not False or not self.question.is_own_graph:
            return ""
        if self.question.about == "weight":
            return "`theorycheck remedies` lists ways for a total effect"
        return f"`theorycheck remedies`, or tc.remedies(model, {self.cause!r}, {self.outcome!r}), lists ways"

    @property
    def condition(self) -> str:
        """The weakest assumption that gives a yes, in a few words."""
        return ""

    @property
    def assumed(self) -> Assumed:
        """What the printed answer rests on: less than its verdict does, if covariances suffice."""
        return self.question.assumptions

    def _setting(self, in_full: bool) -> str:
        return ", ".join(filter(None, [self.question.setting, self.condition]))

    def _headline(self, in_full: bool) -> Block:
        verdict = f"{capitalised(self.question.subject())} is {IDENTIFIED[self._status]}"
        return headline(self._status, verdict, f" {self._setting(in_full)}: it is ", *self._value_pieces, ".")

    def _rows(self, in_full: bool) -> Rows:
        return []

    @property
    def _scaled_by(self) -> list[str]:
        """The latents whose arbitrary scale is the reason for a no, so that a rival would show nothing."""
        return []

    def _rival_rows(self) -> Rows:
        return rival_rows(expanded(self.model), self.given_model, lambda: self.verdict)

    def statement(self) -> list[Block]:
        """The answer and its plainest formula, for a report that states the assumptions itself."""
        return [self._headline(in_full=False), Table(self._rows(in_full=False))]

    def _cells(self) -> dict[str, Cell]:
        """The cells of this effect in a table of several, by their headings."""
        why = self.verdict.reason if self.identified is None else self.condition
        answer: list[Piece] = [Stated(self._status, YES_OR_NO[self._status]), f", {why}" if why else ""]
        heading = "Effect of" if self.question.about == "effect" else "Direct effect of"
        return {
            heading: pair_text(self.cause, self.outcome),
            "Identified": answer,
            "Value": self._value_pieces,
        }

    def _other_answer(self) -> list[Block]:
        return []

    def blocks(self) -> list[Block]:
        """The answer with what it assumes, and the answer to the other question if that says more."""
        rows = self._rows(in_full=True)
        if self.identified is False and self.question.is_own_graph and not self._scaled_by:
            rows += self._rival_rows()
        rows += [("to identify it", self.advice)] if self.advice else []
        own = [self._headline(in_full=True), Table(rows), grounds(self.assumed, self.model)]
        own.append(Picture(self.model if self._scaled_by else self))
        return in_users_terms([*own, *self._other_answer(), *notice_blocks(self.notices)], self.given_model)

    def __repr__(self) -> str:
        what = self.question.about.capitalize()
        return (
            f"<{what} of {self.cause!r} on {self.outcome!r}: {self.value_text}; identified={self.identified}>"
        )

    def _key(self) -> tuple[object, ...]:
        return self.cause, self.outcome, self.grouping, self.identified, self.model

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Effect) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())


def effects_blocks(effects: Sequence[Effect]) -> list[Block]:
    """A table for each question, with a row for each effect."""
    if len(effects) == 1:
        return effects[0].blocks()
    blocks: list[Block] = []
    for setting in dict.fromkeys(effect.question.setting for effect in effects):
        asked = [effect for effect in effects if effect.question.setting == setting]
        found = sum(effect.identified is True for effect in asked)
        blocks += [
            Paragraph(sentence(f"{setting}, {found:,} of {len(asked):,} effects are identified")),
            table_of([effect._cells() for effect in asked]),
            grounds((each for effect in asked for each in effect.assumed), asked[0].model),
        ]
    blocks += notice_blocks(list(dict.fromkeys(notice for effect in effects for notice in effect.notices)))
    return in_users_terms(blocks, effects[0].given_model)


def marked_blocks(effects: Sequence[Effect]) -> list[Block]:
    """The effects that lead a report: a few in full, and more in a table."""
    if len(effects) > _EFFECTS_IN_FULL:
        title = Paragraph(f"The marked effects, {effects[0].question.setting}:")
        return [title, table_of([effect._cells() for effect in effects])]
    return [block for effect in effects for block in effect.statement()]
