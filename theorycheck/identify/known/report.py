"""The report on a model whose graph is given."""

from typing import TYPE_CHECKING, Any

from theorycheck.core import limits
from theorycheck.core.assumptions import assumption_data
from theorycheck.core.results import Result, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.identify.known.summary import known_summary
from theorycheck.identify.known.verdicts import KnownVerdicts
from theorycheck.models.constraints import Edge

_WITH_THE_GRAPH_UNKNOWN = frozenset(
    [
        "aog",
        "dog",
        "edge_conditions",
        "edge_identified",
        "faithfulness_a",
        "faithfulness_b",
        "faithfulness_b1",
        "faithfulness_b2",
        "minimality",
        "separability",
        "sparsity",
        "structure_identified",
        "transpose",
    ]
)


class KnownReport(KnownVerdicts, Result):
    """The verdicts on `model` for an analyst who assumes `graph`, each worked out when first asked for."""

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownReport, (self.model, self.graph, self._answers.steps, self.because)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in _WITH_THE_GRAPH_UNKNOWN:
                return object.__getattribute__(self, name)
            why = f"here it is taken as known because {self.because}" if self.because else "leave out `given`"
            raise AttributeError(f"a report has .{name} only with the graph unknown: {why}")

    def _edge_data(self, edge: Edge) -> dict[str, Any]:
        verdict = self._weight_verdict(edge)
        if len(self.graph.edges) > limits.EDGES_WITH_WITNESSES:
            verdict = Verdict(verdict.status, verdict.reason, verdict.scope, verdict.assumptions)
        return {
            "parent": edge[0],
            "child": edge[1],
            "count": self._every_weight[edge][1].count,
            "weight": verdict.to_dict(),
        }

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON-ready data; docs/json.md lists its keys."""
        parameters = self.not_by_covariances
        needs_proof = self.only_scale_missing and self.model_identified.status != "holds"
        data = {
            "given": "graph" if self.graph is self.model else str(self.graph),
            "family": self.family,
            "scope": self.scope,
            **assumption_data(self.assumptions),
            "notices": list(self.notices),
            "model": str(self.model),
            "effects": [effect.entry(limits.WEIGHT_TERMS) for effect in self.marked_effects],
            "identified": {
                "model": self.model_identified.to_dict(),
                "edges": list(map(self._edge_data, self.graph.edges)),
                **({"up_to_scale": self._scale_verdict().to_dict()} if needs_proof else {}),
            },
            "only_scale_missing": list(self.only_scale_missing),
            "not_by_covariances": None
            if parameters is None
            else [parameter.to_dict() for parameter in parameters],
        }
        return versioned("known_report", data)

    def __str__(self) -> str:
        return known_summary(self)

    def __repr__(self) -> str:
        return str(self)
