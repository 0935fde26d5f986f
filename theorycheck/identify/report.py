"""The report on a model whose graph is unknown, and its effects: their JSON and their layout."""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import cast

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Name, require_choice
from theorycheck.core.assumptions import assumption_data
from theorycheck.core.blocks import (
    Block,
    Cell,
    Paragraph,
    Picture,
    Rows,
    Stated,
    Table,
    count,
    headline,
    sentence,
)
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.results import Json, LaidOut, Recipe, notice_blocks, versioned
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.core.witnesses import Aspect
from theorycheck.identify.effect import Effect, ShownValues, Values, marked_blocks, rival_rows
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.question import (
    IDENTIFIED,
    Assumed,
    Question,
    grounds,
    in_users_terms,
    marked_pairs,
    whole_verdict,
)
from theorycheck.identify.unknown.answers import Answers
from theorycheck.identify.unknown.classes import GROUPINGS, EdgeCondition, EquivalenceClass, edge_conditions
from theorycheck.identify.unknown.theory import transpose
from theorycheck.identify.unknown.variation import EffectValues, Value
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, hidden_causes, name_of
from theorycheck.models.names import edge_text
from theorycheck.models.orientation import SEM_UR, family_title
from theorycheck.models.oriented import OrientedModel

_CHECKED = (
    "transpose",
    "separability",
    "faithfulness_a",
    "faithfulness_b",
    "faithfulness_b1",
    "faithfulness_b2",
)
_SHOWN_EDGES = 4
# In a larger graph, printing an effect does not also ask the question with the graph known.
_EDGES_WITH_BOTH_ANSWERS = 100


_ONE_CAUSE = "a yes with the graph unknown would need each <-> to be one linear cause"


def _edges(edges: list[Edge]) -> str:
    return listed([edge_text(*edge) for edge in edges], _SHOWN_EDGES)


class ClassEffect(Effect):
    """A total effect when the graph is unknown: its values across the class of `grouping`."""

    def __init__(self, report: "Report", ends: tuple[str, str], grouping: Grouping) -> None:
        self._report, self._answers = report, report.answers
        self.question = report.question._replace(about="effect", variables=ends)
        self._finding = report.answers.find(self.question, grouping)
        super().__init__(report.model, *ends, grouping, self._finding.status)
        self.given_model = report.given_model

    @cached_property
    def verdict(self) -> Verdict:
        """The answer with its reason, scope and assumptions, and after a no the second model."""
        return self._answers.verdict(self.question, self.grouping)

    def _across(self, grouping: Grouping) -> list[Value]:
        return self._answers.across(grouping).effect_values(self.cause, self.outcome)

    @property
    def _sums(self) -> EffectValues:
        return EffectValues(self.model, self.outcome)

    @property
    def _with_rivals(self) -> list[Value]:
        """The values across the class, and then across a wider one if a no came from there."""
        wider = self._status == "fails" and self._finding.level not in (None, self.grouping)
        return self._across(self.grouping) + (self._across("aog") if wider else [])

    @cached_property
    def values(self) -> Values:
        """The distinct values across the class, the model's own first. Too long ones raise `LimitError`."""
        return self._sums.expanded(self._across(self.grouping))

    @cached_property
    def rival_values(self) -> Values:
        """The further values in the AOG class, where a failed assumption keeps them from being excluded."""
        values = self._with_rivals
        return (
            () if values == self._across(self.grouping) else self._sums.expanded(values)[len(self.values) :]
        )

    @cached_property
    def shown_values(self) -> ShownValues:
        """`values` and `rival_values` for display: a long one is abbreviated, and so is text."""
        try:
            shown = self._sums.shown(self._with_rivals)
        except LimitError:
            shown = (*self._sums.shown([Value(self.cause)]), "perhaps other values")
        return shown if self._finding.rescaled is None else (shown[0], "any non-zero multiple of that")

    def _details(self, limit: int) -> Json:
        try:
            if limit < limits.EXPANDED_TERMS:
                self._sums.expanded(self._with_rivals, limit)
            return {key: list(map(weight_text, getattr(self, key))) for key in ("values", "rival_values")}
        except LimitError as error:
            return {"values": None, "rival_values": None, "values_omitted": str(error)}

    @property
    def condition(self) -> str:
        """The weakest assumption that gives a yes, in a few words."""
        return self._finding.basis

    @property
    def assumed(self) -> Assumed:
        """All that the printed answer rests on."""
        return self.question.assumptions + (self._finding.assumptions if self.identified else ())

    @property
    def _scaled_by(self) -> list[str]:
        return [self._finding.rescaled] if self._finding.rescaled else []

    def _rows(self, in_full: bool) -> Rows:
        finding = self._finding
        is_plain = self.identified or (finding.choice is not None and finding.level == self.grouping)
        return [] if is_plain else [("why", finding.grounds)]

    @cached_property
    def _known(self) -> KnownEffect | None:
        if len(self.model.edges) <= _EDGES_WITH_BOTH_ANSWERS:
            with suppress(TheoryCheckError):
                return self._report.known.effect(self.cause, self.outcome)
        return None

    @property
    def _is_the_same_no(self) -> bool:
        known = self._known
        if known is None or not (known.identified is self.identified is False):
            return False
        return set(known.shown_values) == set(self.shown_values)

    def _setting(self, in_full: bool) -> str:
        if self.identified:
            return f"{self.question.setting}, {self._finding.grounds}"
        return "even with the graph known" if in_full and self._is_the_same_no else self.question.setting

    def _other_answer(self) -> list[Block]:
        known = self._known
        if known is None or self._is_the_same_no:
            return []
        if self.identified and known.identified:
            return known.covariance_blocks()
        return [Paragraph(), *known.statement(), grounds(known.assumed, known.model)]

    def _cells(self) -> dict[str, Cell]:
        cells = super()._cells()
        if not self.identified and self._known is not None and self._known.identified:
            cells["With the graph known"] = Stated("holds", f"yes, {self._known.condition}")
        return cells


class Report(LaidOut):
    """The verdicts on one model when its graph is unknown. Each is worked out when it is first asked for.

    `model` is the model as checked, with its latents as roots, and `given_model` the model as typed.
    `rewired` says whether the two differ. `question` holds the class of models, and `answers` works
    the verdicts out.
    """

    kind = "report"

    def __init__(self, model: Model, budget: int) -> None:
        self.answers = answers = Answers(model, budget)
        self.given_model, self.model, self.rewired = model, answers.model, answers.rewired
        self.family, self.notices, self.scope = self.model.family, self.model.notices, answers.scope
        self.question = Question("model", assumptions=answers.granted)

    def __reduce__(self) -> Recipe:
        return Report, (self.given_model, self.answers.steps)

    @cached_property
    def transpose(self) -> Verdict:
        """Theorem 1, for the model and its dual."""
        return transpose(self.model)

    @property
    def separability(self) -> Verdict:
        """Assumption 1: the mixing matrix has no zero column and no two proportional ones."""
        return self.answers.separability

    @property
    def faithfulness_a(self) -> Verdict:
        """No total effect on a descendant is zero."""
        return self.answers.a

    @property
    def faithfulness_b(self) -> Verdict:
        """Both of (b1) and (b2)."""
        return self.answers.b

    @property
    def faithfulness_b1(self) -> Verdict:
        """No variable is replicated by fine tuning."""
        return self.answers.b1

    @property
    def faithfulness_b2(self) -> Verdict:
        """No u-leaf or latent is replicated by fine tuning, apart from one of its neighbours."""
        return self.answers.b2

    @property
    def minimality(self) -> Verdict:
        """No faithful model with fewer latents has the mixing matrix. A SEM-ME or SEM-UR always passes."""
        return self.answers.minimality

    @property
    def sparsity(self) -> Verdict:
        """No member of the AOG class has fewer edges. In a mixed model it takes the place of (b)."""
        return self.answers.sparsity

    @cached_property
    def edge_conditions(self) -> tuple[EdgeCondition, ...]:
        """Condition 1 for each edge into a u-leaf, and Condition 2 for each edge out of a latent."""
        found = edge_conditions(self.answers.view)
        if self.answers.is_mixed:
            found += edge_conditions(OrientedModel(self.model, orientation=SEM_UR))
        return found

    @cached_property
    def aog(self) -> EquivalenceClass:
        """The class of the ancestral ordered grouping."""
        return EquivalenceClass(self.answers, "aog")

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The class of the direct ordered grouping."""
        return EquivalenceClass(self.answers, "dog")

    def _class(self, grouping: Grouping) -> EquivalenceClass | Verdict:
        """A class, or why it is undecided."""
        try:
            return self.aog if grouping == "aog" else self.dog
        except LimitError as error:
            return Verdict("undecided", f"finding the class takes {error}", self.scope)

    def class_is_complete(self, grouping: Grouping = "dog") -> Verdict:
        """Whether the data single out a class.

        Parameters
        ----------
        grouping : {"dog", "aog"}
            The class, and with it the theorem: 3 for "dog", and 2 for "aog".
        """
        require_choice(grouping, Grouping, "grouping")
        theorem = "Theorem 2" if grouping == "aog" else "Theorem 3"
        if self.answers.is_mixed:
            theorem = "its definition"
        if unmet := self.answers.unmet(grouping):
            reason = f"{unmet}, so {theorem} does not say that the data single out this class"
            return Verdict("undecided", reason, self.scope)
        needed = (*self.answers.needed_for(grouping), *self.question.assumptions)
        reason = f"the data single out this class by {theorem}, assuming {', '.join(needed)}"
        return Verdict("holds", reason, self.scope, needed, claim=Claim("class", self.model, level=grouping))

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether graph and weights are determined, up to the names and scales of latents."""
        return self._verdict(Question("model"))

    def _verdict(self, question: Question) -> Verdict:
        known = self._overruling(question)
        return self.answers.verdict(question) if known is None else known

    def _overruling(self, question: Question) -> Verdict | None:
        """The answer with the graph known, where a yes without it needs each `<->` to be one linear cause."""
        given, edge = self.given_model, cast(Edge, question.variables)
        if not given.bidirected or question.about not in ("model", "weight"):
            return None
        if self.answers.find(question, "dog").status != "holds" or (
            edge and given.edges.get(edge) != self.model.edges[edge]
        ):
            return None
        known = self._for_any_dependence
        verdict = known.weight_among_all(edge) if edge else known.model_identified
        return None if verdict.status == "holds" else verdict

    @cached_property
    def _for_any_dependence(self) -> KnownReport:
        return KnownReport(self.given_model, self.given_model, self.answers.steps, _ONE_CAUSE)

    @cached_property
    def structure_identified(self) -> Verdict:
        """Whether the graph is determined, up to the names of latents."""
        return self.answers.verdict(Question("structure"))

    def edge_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every model that the assumptions allow has an edge.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the model.
        """
        return self.answers.verdict(Question("edge", self._edge(parent, child)))

    def weight_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every model that the assumptions allow gives an edge the same weight.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the model.
        """
        return self._verdict(Question("weight", self._edge(parent, child)))

    def _edge(self, parent: Name, child: Name) -> Edge:
        edge = (name_of(self.model, parent), name_of(self.model, child))
        if edge not in self.model.edges:
            rewired = " once its latents are rewired to roots" if edge in self.given_model.edges else ""
            raise TheoryCheckError(f"the model has no edge {edge_text(*edge)}{rewired}")
        return edge

    @cached_property
    def known(self) -> KnownReport:
        """The report on the model as typed, for an analyst who knows its graph."""
        return KnownReport(self.given_model, self.given_model, self.answers.steps)

    def effect(self, cause: Name, outcome: Name, grouping: Grouping = "dog") -> Effect:
        """A total effect across a class, as `tc.effect` gives it.

        Parameters
        ----------
        cause, outcome : str or int
            Variables of the model. For a latent outcome the graph is taken as known.
        grouping : {"dog", "aog"}
            "dog" assumes faithfulness (a) and (b), and "aog" assumes (a) alone.
        """
        require_choice(grouping, Grouping, "grouping")
        cause, outcome = name_of(self.given_model, cause), name_of(self.given_model, outcome)
        if self.model.kinds[outcome] == "latent":
            return self._for_latent_outcomes.effect(cause, outcome, grouping)
        effect = ClassEffect(self, (cause, outcome), grouping)
        if self.given_model.bidirected and effect.identified:
            known = self._for_any_dependence.effect(cause, outcome, grouping)
            return effect if known.identified else known
        return effect

    @cached_property
    def _for_latent_outcomes(self) -> KnownReport:
        return KnownReport(self.given_model, self.given_model, self.answers.steps, "the outcome is latent")

    @cached_property
    def marked_effects(self) -> tuple[Effect, ...]:
        """The effect of each marked `exposure` on each marked `outcome`, where the theory covers it."""
        pairs = marked_pairs(self.model)
        return tuple(self.effect(*pair) for pair in pairs if self.model.kinds[pair[1]] != "latent")

    def _edge_data(self, question: Question) -> Json:
        answers, is_small = self.answers, len(self.model.edges) <= limits.EDGES_WITH_WITNESSES
        if (known := self._overruling(question)) is not None:
            return (
                known if is_small else Verdict(known.status, known.reason, known.scope, known.assumptions)
            ).to_dict()
        finding = answers.find(question, "dog")
        data = (answers.verdict(question) if is_small else answers.in_words(question, finding)).to_dict()
        return data if finding.choice is None else data | {"centres": answers.centres(finding.choice)}

    def _class_data(self, grouping: Grouping) -> Json:
        found = self._class(grouping)
        nothing = {"groups": None, "class_size": None, "group_product": None}
        return found.to_dict() | (nothing if isinstance(found, Verdict) else {})

    def to_dict(self) -> Json:
        """The report as JSON-ready data; docs/json.md lists its keys."""
        edges = [
            {
                "parent": edge[0],
                "child": edge[1],
                "edge": self._edge_data(Question("edge", edge)),
                "weight": self._edge_data(Question("weight", edge)),
            }
            for edge in self.model.edges
        ]
        own_rules = ("minimality", "sparsity") if self.family == "mixed" else ()
        data = {
            "family": self.family,
            "scope": self.scope,
            **assumption_data(self.question.assumptions),
            "notices": list(self.notices),
            "model": str(self.model),
            **({"given_model": str(self.given_model)} if self.rewired or self.given_model.bidirected else {}),
            "effects": [effect.entry(limits.WEIGHT_TERMS) for effect in self.marked_effects],
            **{name: getattr(self, name).to_dict() for name in (*_CHECKED, *own_rules)},
            "edge_conditions": [condition.to_dict() for condition in self.edge_conditions],
            "aog": self._class_data("aog"),
            "dog": self._class_data("dog"),
            "identified": {
                "model": self.model_identified.to_dict(),
                "structure": self.structure_identified.to_dict(),
                "edges": edges,
            },
        }
        small = len(self.given_model.edges) <= limits.EDGES_WITH_WITNESSES >= len(self.model.kinds)
        return versioned("report", data | {"known": self.known.to_dict() if small else None})

    def headline(self) -> Block:
        """The verdict on the whole model, under the weakest assumption that gives it."""
        finding = self.answers.find(Question("model"), "dog")
        if (known := self._overruling(Question("model"))) is not None:
            verdict = whole_verdict(IDENTIFIED[known.status], self.model)
            return headline(
                known.status,
                verdict,
                f" {self.question.setting}: {known.reason}, even with it known. {sentence(_ONE_CAUSE)}",
            )
        verdict, text = whole_verdict(IDENTIFIED[finding.status], self.model), f": {finding.grounds}"
        if finding.status == "holds":
            text = f", {finding.grounds}: the graph and every weight"
            if "latent" in self.model.kinds.values():
                text += ", up to the names and scales of hidden causes"
        elif finding.choice is not None:
            text = ": another model gives the same data"
        if self.rewired:
            given = self.given_model
            lost = _edges([edge for edge in given.edges if given.kinds[edge[1]] == "latent"])
            verdict = f"The rewired model is {IDENTIFIED[finding.status]}"
            text += (
                f". The paper's class has only latent roots, and says nothing of {lost}: "
                f"the model's {count(len(given.edges), 'edge')} are {len(self.model.edges):,} after rewiring"
            )
        return headline(finding.status, verdict, f" {self.question.setting}{text}.")

    def _edges_text(self, about: Aspect, edges: list[Edge]) -> str:
        findings = {edge: self.answers.find(Question(about, edge), "dog") for edge in edges}
        known = {edge: self._overruling(Question(about, edge)) for edge in edges}
        statuses = {edge: (findings[edge] if each is None else each).status for edge, each in known.items()}
        bases = Counter(
            found.basis for edge, found in findings.items() if statuses[edge] == "holds" and found.basis
        )
        parts = [f"{bases.total():,} of {len(edges):,} identified"]
        for basis, number in bases.items():
            if len(bases) == 1:
                parts[0] += f" {basis}"
            else:
                parts.append(f"{number:,} {basis}")
        for status, word in (("fails", "not"), ("undecided", "undecided")):
            if others := [edge for edge in edges if statuses[edge] == status]:
                parts.append(f"{word}: {_edges(others)}")
        return "; ".join(parts)

    def _open_rows(self) -> Rows:
        """What is identified of a model that is not, and the classes that hold its rivals."""
        structure, arcs = self.answers.find(Question("structure"), "dog"), hidden_causes(self.given_model)
        edges = [edge for edge in self.model.edges if edge[0] not in arcs]
        scaled = [edge for edge in edges if self.model.kinds[edge[0]] != "latent"]
        under = f" {structure.basis}" if structure.basis else ""
        rows: Rows = [
            ("the graph", [Stated(structure.status, IDENTIFIED[structure.status]), under]),
            ("edges", self._edges_text("edge", edges)),
            (
                "weights" if scaled == edges else "weights not out of a latent",
                self._edges_text("weight", scaled),
            ),
        ]
        aog, dog = (
            f"undecided: {each.reason}" if isinstance(each, Verdict) else str(each)
            for each in map(self._class, GROUPINGS)
        )
        name, narrowing = self.answers.narrowing
        if narrowing.status == "fails":
            dog = f"does not apply, as {name} fails"
        return rows + (
            [("AOG and DOG class", aog)] if aog == dog else [("AOG class", aog), ("DOG class", dog)]
        )

    def _detail_rows(self) -> Rows:
        kinds = Counter(self.model.kinds.values())
        variables = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())
        rows: Rows = []
        for condition, group in groupby(self.edge_conditions, lambda entry: entry.condition):
            entries = list(group)
            violating = [(entry.parent, entry.child) for entry in entries if not entry.satisfied]
            text = f"met by {len(entries) - len(violating):,} of its {count(len(entries), 'edge')}"
            rows.append(
                (f"Condition {condition}", f"{text}; not by {_edges(violating)}" if violating else text)
            )
        size = f"{family_title(self.family)}: {variables}; {count(len(self.model.edges), 'edge')}"
        return [*rows, ("scope", f"{size}; {self.scope}")]

    def _section(self, details: bool) -> list[Block]:
        finding = self.answers.find(Question("model"), "dog")
        # The headline names a latent that is dropped.
        is_plain = finding.dropped or finding.status == "holds"
        rows = [] if is_plain else rival_rows(self.model, self.given_model, lambda: self.model_identified)
        if details or self.model_identified.status != "holds":
            rows += self._open_rows()
        checked = self.answers.needed_for("dog")
        if details and self.family != "mixed":
            checked["Theorem 1"] = self.transpose
        for name, verdict in checked.items():
            if details or verdict.status != "holds":
                rows.append((name, [Stated(verdict.status, verdict.status), f": {verdict.reason}"]))
        if details:
            rows += self._detail_rows()
        effects = self.marked_effects
        assumed = [*self.question.assumptions, *(each for effect in effects for each in effect.assumed)]
        if finding.status == "holds":
            assumed += finding.assumptions
        return [
            *marked_blocks(effects),
            self.headline(),
            Table(rows),
            grounds(assumed, self.model),
            Picture(self),
        ]

    def blocks(self, details: bool = False) -> list[Block]:
        """The answers with the graph unknown and known. The second comes first if only it is about the model.

        Parameters
        ----------
        details : bool
            Whether to add what holds and needs no action.
        """
        try:
            known = self.known.section(details)
        except LimitError as error:
            known = [headline("undecided", "Undecided", f" with the graph known: {error}.")]
        unknown = self._section(details)
        first, second = (known, unknown) if self.rewired else (unknown, known)
        return in_users_terms([*first, Paragraph(), *second, *notice_blocks(self.notices)], self.given_model)

    def __repr__(self) -> str:
        return str(self)
