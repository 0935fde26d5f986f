"""The report on a model whose graph is unknown."""

from functools import cached_property
from typing import Any

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Name, require_choice
from theorycheck.core.assumptions import MODEL_CLASSES, Assumption, assumption_data
from theorycheck.core.results import Result, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.question import Question
from theorycheck.identify.summary import summary
from theorycheck.identify.unknown.verdicts import Verdicts
from theorycheck.models.model import name_of


class Report(Verdicts, Result):
    """The verdicts on one model when its graph is unknown. Each is worked out when it is first asked for.

    `model` is the model as checked, with its latents as roots; `rewired` says whether that changed it.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self.given_model, self._assumptions.steps)

    @cached_property
    def known(self) -> KnownReport:
        """The report on the model as typed, for an analyst who knows its graph."""
        return KnownReport(self.given_model, self.given_model, self._assumptions.steps)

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
        cause, outcome = name_of(self.model, cause), name_of(self.model, outcome)
        if self.model.kinds[outcome] == "latent":
            return KnownEffect(self.known._answers, cause, outcome, grouping, "the outcome is latent")
        return self._class_effect(cause, outcome, grouping)

    def _edge_data(self, question: Question) -> dict[str, Any]:
        finding, answers = self._finding(question), self._answers
        small = len(self.model.edges) <= limits.EDGES_WITH_WITNESSES
        data = (answers.verdict if small else answers.in_words)(question, finding).to_dict()
        return data if finding.choice is None else data | {"centres": answers.centres(finding.choice)}

    def _class_data(self, grouping: Grouping) -> dict[str, Any]:
        found = self._class(grouping)
        nothing = {"groups": None, "class_size": None, "group_product": None}
        return found.to_dict() | (nothing if isinstance(found, Verdict) else {})

    def to_dict(self) -> dict[str, Any]:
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
        is_mixed = self._assumptions.is_mixed
        data = {
            "family": self.family,
            "scope": self.scope,
            **assumption_data([MODEL_CLASSES[self.family], Assumption.NON_GAUSSIAN]),
            "notices": list(self.notices),
            "model": str(self.model),
            **({"given_model": str(self.given_model)} if self.rewired else {}),
            "effects": [effect.entry(limits.WEIGHT_TERMS) for effect in self.marked_effects],
            "transpose": self.transpose.to_dict(),
            "separability": self.separability.to_dict(),
            "faithfulness_a": self.faithfulness_a.to_dict(),
            "faithfulness_b": self.faithfulness_b.to_dict(),
            "faithfulness_b1": self.faithfulness_b1.to_dict(),
            "faithfulness_b2": self.faithfulness_b2.to_dict(),
            **{name: getattr(self, name).to_dict() for name in ("minimality", "sparsity") * is_mixed},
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

    def __str__(self) -> str:
        return summary(self)

    def __repr__(self) -> str:
        return str(self)
