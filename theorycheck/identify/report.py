"""Everything that the theory says about one model."""

from functools import cached_property
from typing import Any

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.identify.summary import summary
from theorycheck.identify.unknown.answers import Answers, Effect, Finding, Question
from theorycheck.identify.unknown.assumptions.decisions import Assumptions
from theorycheck.identify.unknown.classes import GROUPINGS, EquivalenceClass
from theorycheck.identify.unknown.conditions import EdgeCondition, edge_conditions
from theorycheck.identify.unknown.transpose import transpose
from theorycheck.models.duality import require_one_family
from theorycheck.models.model import Model, scope_of, vertex_of
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.roots import rewire_latents
from theorycheck.results import Result
from theorycheck.verdict import Verdict

REPORT_FORMAT = 1
# Past this size a second model for every edge would make the JSON quadratic; `centres` rebuilds it.
_EDGES_WITH_WITNESSES = 100


class Report(Result):
    """The verdicts on one model. Each is worked out when it is first asked for.

    `model` is the model as checked, with its latents as roots; `rewired` says whether that changed it.
    """

    def __init__(self, model: Model, budget: int) -> None:
        self._given = model
        self.model = rewire_latents(model)
        self.family = self.model.family
        self.notices = self.model.notices
        self.rewired = self.model is not model
        self.scope = scope_of(self.model) + ", with latents rewired to roots" * self.rewired
        self._assumptions = Assumptions(self.model, budget)
        self._answers = Answers(self._assumptions, self.scope)

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self._given, self._assumptions.steps)

    @cached_property
    def transpose(self) -> Verdict:
        """Theorem 1, for the model and its dual."""
        not_covered = self._assumptions.not_covered
        return transpose(self.model) if not_covered is None else not_covered

    @property
    def separability(self) -> Verdict:
        return self._assumptions.separability

    @property
    def faithfulness_a(self) -> Verdict:
        return self._assumptions.a

    @property
    def faithfulness_b(self) -> Verdict:
        """Both of (b1) and (b2)."""
        return self._assumptions.b

    @property
    def faithfulness_b1(self) -> Verdict:
        return self._assumptions.b1

    @property
    def faithfulness_b2(self) -> Verdict:
        return self._assumptions.b2

    @cached_property
    def edge_conditions(self) -> tuple[EdgeCondition, ...]:
        """Condition 1 for each edge into a u-leaf, or Condition 2 for each edge out of a latent."""
        return () if self.family == "mixed" else edge_conditions(self._assumptions.view)

    def _class(self, grouping: str) -> EquivalenceClass:
        require_one_family(self.model, "equivalence class")
        return EquivalenceClass(self._assumptions.view, grouping)

    @cached_property
    def aog(self) -> EquivalenceClass:
        return self._class("aog")

    @cached_property
    def dog(self) -> EquivalenceClass:
        return self._class("dog")

    def class_is_complete(self, grouping: str = "dog") -> Verdict:
        """Whether Theorem 2 ("aog") or 3 ("dog") applies, so that data identify the class."""
        require_choice(grouping, GROUPINGS, "grouping")
        theorem = "Theorem 2" if grouping == "aog" else "Theorem 3"
        if unmet := self._assumptions.unmet(grouping):
            reason = f"{unmet}, so {theorem} does not say that the data single out this class"
            return Verdict("undecided", reason, self.scope)
        needed = tuple(self._assumptions.needed_for(grouping))
        reason = f"the data single out this class by {theorem}, assuming {', '.join(needed)}"
        return Verdict("holds", reason, self.scope, needed)

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether graph and weights are determined, up to the names and scales of latents."""
        return self._answers.verdict(Question("model"))

    @cached_property
    def structure_identified(self) -> Verdict:
        """Whether the graph is determined, up to the names of latents."""
        return self._answers.verdict(Question("structure"))

    def edge_identified(self, parent: str | int, child: str | int) -> Verdict:
        """Whether every model that the assumptions allow has this edge."""
        return self._answers.verdict(Question("edge", self._edge(parent, child)))

    def weight_identified(self, parent: str | int, child: str | int) -> Verdict:
        """Whether every model that the assumptions allow gives this edge the same weight."""
        return self._answers.verdict(Question("weight", self._edge(parent, child)))

    def _name(self, name: str | int) -> str:
        return self.model.causal_order[vertex_of(self.model, name)]

    def _edge(self, parent: str | int, child: str | int) -> tuple[str, str]:
        edge = (self._name(parent), self._name(child))
        if edge not in self.model.edges:
            rewired = " once its latents are rewired to roots" if edge in self._given.edges else ""
            raise TheoryCheckError(f"the model has no edge {edge_text(*edge)}{rewired}")
        return edge

    def effect(self, cause: str | int, outcome: str | int, grouping: str = "dog") -> Effect:
        """The total effect of `cause` on `outcome` across the class."""
        require_choice(grouping, GROUPINGS, "grouping")
        require_one_family(self.model, "equivalence class to compare effects across")
        pair = (self._name(cause), self._name(outcome))
        if self.model.kinds[pair[1]] == "latent" and any(edge[1] == pair[1] for edge in self._given.edges):
            raise TheoryCheckError(
                f"the outcome {name_text(pair[1])} is latent: the mixing matrix holds no effect on it"
            )
        values = tuple(self._answers.effect_values(grouping, *pair))
        return Effect(*pair, grouping, values, self._answers.verdict(Question("effect", pair), grouping))

    @cached_property
    def _edge_findings(self) -> dict[Question, Finding]:
        questions = (Question(about, edge) for edge in self.model.edges for about in ("edge", "weight"))
        return {question: self._answers.find(question) for question in questions}

    def _edge_data(self, question: Question) -> dict[str, Any]:
        finding = self._edge_findings[question]
        small = len(self.model.edges) <= _EDGES_WITH_WITNESSES
        data = (self._answers.with_witness(question, finding) if small else finding.verdict).to_dict()
        return data if finding.choice is None else data | {"centres": self._answers.centres(finding.choice)}

    def _class_data(self, grouping: str) -> dict[str, Any]:
        if (not_covered := self._assumptions.not_covered) is not None:
            return not_covered.to_dict() | {"groups": None, "class_size": None, "group_product": None}
        return (self.aog if grouping == "aog" else self.dog).to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON-ready data; docs/json.md lists its keys."""
        edges = [
            {"parent": edge[0], "child": edge[1]}
            | {key: self._edge_data(Question(key, edge)) for key in ("edge", "weight")}
            for edge in self.model.edges
        ]
        return {
            "format": REPORT_FORMAT,
            "family": self.family,
            "scope": self.scope,
            "notices": list(self.notices),
            "model": str(self.model),
            "transpose": self.transpose.to_dict(),
            "separability": self.separability.to_dict(),
            "faithfulness_a": self.faithfulness_a.to_dict(),
            "faithfulness_b": self.faithfulness_b.to_dict(),
            "faithfulness_b1": self.faithfulness_b1.to_dict(),
            "faithfulness_b2": self.faithfulness_b2.to_dict(),
            "edge_conditions": [condition.to_dict() for condition in self.edge_conditions],
            "aog": self._class_data("aog"),
            "dog": self._class_data("dog"),
            "identified": {
                "model": self.model_identified.to_dict(),
                "structure": self.structure_identified.to_dict(),
                "edges": edges,
            },
        }

    def __str__(self) -> str:
        return summary(self, {question: found.verdict for question, found in self._edge_findings.items()})

    def __repr__(self) -> str:
        return str(self)


def check(model: Model, *, budget: int = limits.SEARCH_BUDGET) -> Report:
    """Check `model` exactly. A search that needs more than `budget` steps answers "undecided"."""
    if isinstance(budget, bool) or not isinstance(budget, int) or budget < 0:
        raise TheoryCheckError(f"the budget must be a whole number of steps, not {quoted(budget)}")
    return Report(model, budget)


def effect(model: Model, cause: str | int, outcome: str | int, grouping: str = "dog") -> Effect:
    """The values of a total effect across the class, and whether the effect is identified."""
    return check(model).effect(cause, outcome, grouping)
