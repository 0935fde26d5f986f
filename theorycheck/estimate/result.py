"""What `fit` returns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product, starmap
from typing import Any, ClassVar

from theorycheck.core.arguments import Name
from theorycheck.core.assumptions import MODEL_CLASSES
from theorycheck.core.blocks import (
    Block,
    Cell,
    Note,
    Paragraph,
    Picture,
    as_comments,
    count,
    estimate_text,
    table_of,
)
from theorycheck.core.errors import listed
from theorycheck.core.results import ResultKind, attributes, notice_blocks
from theorycheck.core.witnesses import Aspect
from theorycheck.estimate.doubt.narrowing import Background, NarrowedClass
from theorycheck.estimate.effects import (
    EffectEstimate,
    Estimate,
    Interval,
    Ruling,
    confidence_set,
    holds,
    intervals_text,
    wald_estimate,
)
from theorycheck.estimate.evidence import Evidence
from theorycheck.estimate.given.precision import LEVEL
from theorycheck.estimate.matching.inference import GoodnessOfFit
from theorycheck.estimate.settings import latent_names
from theorycheck.identify.dispatch import check
from theorycheck.identify.effect import Effect
from theorycheck.identify.question import Question
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import total_effect
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, changed
from theorycheck.models.names import edge_text, name_text
from theorycheck.recovery.inferred import InferredModel
from theorycheck.simulate.scores import score

# An edge that the model lacks is printed if this share of the resamples has it.
NOTABLE_SHARE = 0.1
_SHOWN_OUTCOMES = 30
_SHOWN_ALTERNATIVES = 3
# The edges that another graph lacks, and those that it adds.
Change = tuple[list[Edge], list[Edge]]


def _edge_data(edges: Iterable[Edge]) -> list[dict[str, str]]:
    return [{"parent": parent, "child": child} for parent, child in edges]


@dataclass(frozen=True)
class FittedEdge:
    """An edge's weight in the data's units, with its 95% interval given the graph.

    `edge_open` says that another member of the DOG class lacks the edge, and `weight_open` that one lacks it
    or weighs it differently. `frequency` is the share of bootstrap fits that have it. `disputed` says that
    one of the fit's `alternatives` lacks it.
    """

    parent: str
    child: str
    weight: float
    standard_error: float | None
    interval: Interval | None
    edge_open: bool
    weight_open: bool
    frequency: float | None
    disputed: bool = False

    def _cells(self) -> dict[str, Cell]:
        return {
            "Edge": edge_text(self.parent, self.child),
            "Weight": estimate_text(self.weight),
            "Standard error": estimate_text(self.standard_error, 2),
            "95% interval": intervals_text([self.interval] if self.interval else []),
            "Resamples": "" if self.frequency is None else f"{self.frequency:.0%}",
            "Open": "edge" if self.edge_open else "weight" if self.weight_open else "",
            "Disputed": "yes" if self.disputed else "",
        }

    def __str__(self) -> str:
        return "  ".join(f"{label.lower()} {cell}" for label, cell in self._cells().items() if cell)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(InferredModel):
    """A model estimated from data, its DOG class, and how far to trust them.

    `rows` counts the rows used. `dropped_rows` (missing values) and `outlying_rows` give the positions of the
    others, from 0. `dependent_noise` says that the fit allowed for noises that are not independent.
    The `controls` are the columns that were partialled out of the others. The `alternatives` are the fits
    of other graphs, outside the class, that the data do not tell apart from this one.
    """

    kind: ClassVar[ResultKind] = "fit"
    rows: int
    dropped_rows: tuple[int, ...] = ()
    outlying_rows: tuple[int, ...] = ()
    test: GoodnessOfFit | None = None
    dependent_noise: bool = False
    frequencies: Mapping[Edge, float] | None = None
    controls: tuple[str, ...] = ()
    _evidence: Evidence | None = None
    alternatives: tuple["Fit", ...] = ()
    _background: Background = Background()  # noqa: RUF009

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the estimates rest on, and the family that was searched."""
        return *super().assumptions, MODEL_CLASSES[self.family]

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The models that fit exactly as well with as few edges, and obey the background knowledge."""
        return self._background.narrowed(equivalence_class(self.model, "dog"))

    @cached_property
    def _changes(self) -> list[Change]:
        """The edges that the nearest member of each alternative's class lacks, and those that it adds.

        Latents that the model does not have are numbered on from its own.
        """
        changes = []
        for other in self.alternatives:
            change, kinds = score(self.model, other.model), self.model.kinds
            new = dict.fromkeys(parent for parent, _ in change.missed if parent not in kinds)
            names = latent_names(self._columns, len(self.latents) + len(new))[len(self.latents) :]
            renamed = dict(zip(new, names, strict=True))
            changes.append((list(change.extra), [(renamed.get(a, a), b) for a, b in change.missed]))
        return changes

    @property
    def _columns(self) -> list[str]:
        return [name for name in self.model.variables if name not in self.latents]

    @property
    def _disputed(self) -> list[Edge]:
        """The edges on which the graphs disagree, those between columns first."""
        edges = dict.fromkeys(chain(*chain(*self._changes)))
        return sorted(edges, key=lambda edge: edge[0] not in self._columns)

    def _alternative_text(self, other: "Fit", change: Change) -> str:
        lacks, adds = (starmap(edge_text, edges) for edges in change)
        exact = (name_text(n) for n in self._columns if other.model.kinds[n] != self.model.kinds[n])
        parts = {"without": lacks, "with": adds, "with no error in": exact}
        said = [f"{words} {text}" for words, each in parts.items() if (text := ", ".join(each))]
        if other.dependent_noise > self.dependent_noise:
            said.append("with noise that depends on the signal")
        return f"A graph that fits about as well: {'; '.join(said) or 'the same graph with other weights'}."

    @property
    def latents(self) -> tuple[str, ...]:
        """The latents' names. Each has variance 1, and its sign is a convention."""
        return tuple(name for name, kind in self.model.kinds.items() if kind == "latent")

    @cached_property
    def mixing_matrix(self) -> LabelledMatrix:
        """The overall mixing matrix of the model."""
        return mixing_matrix(self.model, overall=True)

    @cached_property
    def edges(self) -> tuple[FittedEdge, ...]:
        """Each edge of the model, with how well it is known."""
        return tuple(self._fitted(edge, float(weight)) for edge, weight in self.model.edges.items())

    @cached_property
    def open_effects(self) -> tuple[Edge, ...]:
        """The pairs (cause, outcome) of columns whose total effect differs within the DOG class."""
        grouped = {name for group in self.dog.groups if len(group) > 1 for name in group}
        pairs = product(self._columns, self._columns)
        return tuple(pair for pair in pairs if pair[0] in grouped and self._varies("effect", pair))

    def effect(self, cause: Name, outcome: Name) -> EffectEstimate:
        """The estimates of a total effect across the class, and a 95% set that spans the alternatives too.

        Parameters
        ----------
        cause, outcome : str or int
            The names of two variables of the model.
        """
        exact = self._report.effect(cause, outcome)
        ends, estimates = (exact.cause, exact.outcome), self._estimates(exact)
        others: list[Estimate] = []
        # A latent of one graph is not that of another, whatever its name.
        if self._evidence and set(ends).isdisjoint(self.latents):
            for other in self.alternatives:
                others += other._estimates(other._report.effect(*ends))
            for fit in (self, *self.alternatives):
                others += self._evidence.by_instruments(fit.model, *ends)
            is_rejected = self.dependent_noise or (self.test and self.test.p_value < LEVEL)
            if is_rejected and estimates[0].intervals == ((0, 0),) and self._background.may_lead(*ends):
                # A model that the data reject shows no direction.
                others.append(self._evidence.regression(*ends))
        ruling: Ruling = None
        if len(estimates) < len(exact.values or ()):
            is_whole = (
                self._report.answers.narrowing[1].status == self._report.faithfulness_a.status == "holds"
            )
            reason = f"the background knowledge leaves {count(len(estimates), 'value')} in the DOG class"
            ruling = "fails" if len(estimates) > 1 else "holds" if is_whole else "undecided", reason
        inside = confidence_set([*estimates, *others])
        warnings = [
            f"if {change}, these data also fit an effect of {value:.2g}"
            for change, value in self._beyond_the_family(*ends)
            if not holds(inside, value)
        ]
        graph = "the fitted graph or one of its alternatives" if self.alternatives else "the fitted graph"
        assuming = f"that {graph} is right, and {', '.join(self.assumptions)}"
        return EffectEstimate(exact, estimates, warnings + self.warnings, assuming, others, ruling)

    def _estimates(self, exact: Effect) -> list[Estimate]:
        """One for each value of the effect that the background knowledge leaves."""
        ends, values = (exact.cause, exact.outcome), exact.values or ()
        if self._evidence is None or not set(ends).isdisjoint(self.latents):
            # A latent has no units, so no multiple of its effect can be ruled out.
            return [wald_estimate(float(value), None) for value in values]
        members: dict[object, Model] = {}
        for member in chain([self.model], self.dog if len(values) > 1 else ()):
            members.setdefault(total_effect(member, *ends), member)
            if len(members) == len(values):
                break
        return [
            self._evidence.effect(member, *ends, self._background.forbidden) for member in members.values()
        ]

    def _beyond_the_family(self, cause: str, outcome: str) -> Iterator[tuple[str, float]]:
        """The effect in models that give the same distribution with no fine tuning, in any family.

        A latent can take the place of a measured variable's noise, and that of its error. So it is with the
        cause, if each of its parents is one of each of its children.
        """
        kinds, edges = self.model.kinds, self.model.edges
        children = [child for parent, child in edges if parent == cause]
        above = ((parent, below) for parent, child in edges if child == cause for below in children)
        if (
            kinds[cause] == "measured"
            and children
            and cause != outcome
            and all(edge in edges for edge in above)
        ):
            yield "a hidden cause is possible", 0
        if kinds[cause] == "observed" and not children and self.latents and outcome not in self.latents:
            blurred = check(changed(self.model, kinds={**kinds, cause: "measured"}))
            for value in blurred.effect(cause, outcome).values or ():
                yield f"{name_text(cause)} is measured with error", float(value)

    @cached_property
    def _report(self) -> Report:
        return check(self.model)

    def _varies(self, about: Aspect, pair: Edge) -> bool:
        """Whether it differs within the DOG class, or the search for a difference passed its budget."""
        if any(self._background) and isinstance(self.dog, NarrowedClass) and self.dog.holds_model:
            return self.dog.varies(about, pair)
        answers, question = self._report.answers, Question(about, pair)
        if self.model.family == "mixed" and not self._report.minimality:
            # A forbidden edge can keep a spare latent, and the model is then outside its own class.
            return answers.find(question).status != "holds"
        return answers.varies(question, "dog") is not None

    def _fitted(self, edge: Edge, weight: float) -> FittedEdge:
        error = self.standard_errors.get(edge)
        # A latent that can trade places with a noise changes its variance, and so all its weights.
        rescaled = edge[0] in self.latents and (edge[0],) not in self.dog.groups
        return FittedEdge(
            *edge,
            weight,
            error,
            None if error is None else wald_estimate(weight, error).intervals[0],
            edge_open=self._varies("edge", edge),
            weight_open=rescaled or self._varies("weight", edge),
            frequency=None if self.frequencies is None else self.frequencies.get(edge, 0.0),
            disputed=any(edge in lacks for lacks, _ in self._changes),
        )

    def _absent_edges(self) -> dict[Edge, float]:
        return {
            edge: share for edge, share in (self.frequencies or {}).items() if edge not in self.model.edges
        }

    def _shared_details(self) -> dict[str, Any]:
        """The JSON that is the same whether the graph was given or not."""
        shared = attributes(
            self,
            "latents",
            "rows",
            "dropped_rows",
            "outlying_rows",
            "controls",
            "test",
            "dependent_noise",
            "edges",
        )
        return shared | {
            "open_effects": [{"cause": cause, "outcome": outcome} for cause, outcome in self.open_effects]
        }

    def _details(self) -> dict[str, Any]:
        mixing = self.mixing_matrix
        return self._shared_details() | {
            "absent_edges": [
                {"parent": parent, "child": child, "frequency": share}
                for (parent, child), share in self._absent_edges().items()
            ],
            "alternatives": [
                {
                    "model": str(other.model),
                    "dependent_noise": other.dependent_noise,
                    "lacks": _edge_data(lacks),
                    "adds": _edge_data(adds),
                }
                for other, (lacks, adds) in zip(self.alternatives, self._changes, strict=True)
            ],
            "mixing_matrix": attributes(mixing, "rows", "columns")
            | {"matrix": [[float(mixing[row, column]) for column in mixing.columns] for row in mixing.rows]},
        }

    def _findings(self) -> list[Block]:
        records = [edge._cells() for edge in self.edges]
        records += [
            {"Edge": edge_text(*edge), "Weight": "absent", "Resamples": f"{share:.0%}"}
            for edge, share in self._absent_edges().items()
            if share >= NOTABLE_SHARE
        ]
        table, notes = table_of(records), [f"Test of fit: {self.test}."] if self.test else []
        notes.append(f"DOG class: {self.dog}.")
        if "Open" in table.heading:
            notes.append("What is open differs in another model that fits as well.")
        outcomes: dict[str, list[str]] = {}
        for cause, outcome in self.open_effects:
            outcomes.setdefault(name_text(cause), []).append(name_text(outcome))
        notes += [
            f"Open effects: of {c} on {listed(names, _SHOWN_OUTCOMES)}." for c, names in outcomes.items()
        ]
        notes += map(self._alternative_text, self.alternatives, self._changes)
        return [table, *map(Note, notes)]

    def blocks(self) -> list[Block]:
        """What was found, with each reason to doubt it first, and the other graphs that fit last."""
        others = self.alternatives[:_SHOWN_ALTERNATIVES]
        return [*super().blocks(), *(Picture(other, "A graph that fits about as well") for other in others)]

    def _headline(self) -> str:
        return f"{self._title} fitted to {self._sample}, method: {self.method}"

    @property
    def _sample(self) -> str:
        controls = listed([name_text(name) for name in self.controls], _SHOWN_OUTCOMES)
        return f"{self.rows:,} rows" + f" with {controls} partialled out" * bool(controls)

    def __str__(self) -> str:
        """The estimates and the test as comments, and then the model in the model language."""
        lead = map(Paragraph, [self._headline(), *(f"warning: {warning}" for warning in self.warnings)])
        grounds = [Paragraph(f"assuming {', '.join(self.assumptions)}"), *notice_blocks(self.model.notices)]
        return f"{as_comments([*lead, *self._findings(), *grounds])}\n{self.model}"

    def __repr__(self) -> str:
        return f"<Fit of a {self._title}: {self._size}, {len(self.warnings)} warnings>"
