"""The report on a model whose graph is given: its verdicts, their JSON and their layout."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Name, Names, require_choice
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.blocks import Block, Picture, Table, count, headline, sentence
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.results import Json, LaidOut, Recipe, notice_blocks, versioned
from theorycheck.core.verdict import Verdict, note_open
from theorycheck.identify.effect import marked_blocks
from theorycheck.identify.known.covariances.answers import UnidentifiedParameter, covariances_of
from theorycheck.identify.known.effect import (
    KnownEffect,
    how_many,
    non_gaussian_condition,
    verdict_on,
    with_covariances_alone,
)
from theorycheck.identify.known.identified_sets import Certifier, GraphAnswers, IdentifiedSet
from theorycheck.identify.known.rivals import Weight
from theorycheck.identify.question import (
    IDENTIFIED,
    Question,
    grounds,
    in_users_terms,
    marked_pairs,
    whole_verdict,
)
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, expanded, hidden_causes, name_of
from theorycheck.models.names import edge_text, names_text

# Enough to count the values of nearly any weight that is on no large loop.
_LEAST_STEPS = 5_000
_SHOWN_PARAMETERS = 6
# In a larger graph, printing does not look for a formula for every weight.
_EDGES_WITH_FORMULAS = 200
_WITH_THE_GRAPH_UNKNOWN = {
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
}


Weights = dict[Edge, IdentifiedSet]


class KnownReport(LaidOut):
    """The verdicts on `model` for an analyst who assumes `graph`, each worked out when first asked for.

    `question` holds that graph and the assumptions.
    """

    kind = "known_report"

    def __init__(self, model: Model, graph: Model, budget: int, because: str = "") -> None:
        self.model, self.graph, self.family = model, graph, model.family
        self.notices = tuple(dict.fromkeys((*model.notices, *graph.notices)))
        self._answers, self._edges = GraphAnswers(model, graph, budget), expanded(graph).edges
        self.scope, self.assumptions = self._answers.scope, self._answers.assumptions
        self.question = Question("model", (), graph, self.assumptions, graph is model, because)
        self._weights: dict[Hashable, IdentifiedSet] = {}
        self._spare_steps = self._answers.whole_steps
        self._arcs, self._covariances = hidden_causes(graph), covariances_of(graph)

    def __reduce__(self) -> Recipe:
        return KnownReport, (self.model, self.graph, self._answers.steps, self.question.because)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in _WITH_THE_GRAPH_UNKNOWN:
                return object.__getattribute__(self, name)
            because = self.question.because
            why = f"here it is taken as known because {because}" if because else "leave out `given`"
            raise AttributeError(f"a report has .{name} only with the graph unknown: {why}")

    def effect(self, cause: Name, outcome: Name, grouping: Grouping = "dog") -> KnownEffect:
        """A total effect over all rivals, as `tc.effect` gives it.

        Parameters
        ----------
        cause, outcome : str or int
            Variables of the graph; either may be latent.
        grouping : {"dog", "aog"}
            It changes nothing, as a known graph needs no faithfulness.
        """
        require_choice(grouping, Grouping, "grouping")
        ends = name_of(self.graph, cause), name_of(self.graph, outcome)
        return KnownEffect(
            self._answers, *ends, grouping, self.question.because, lambda: self.model_identified
        )

    @cached_property
    def marked_effects(self) -> tuple[KnownEffect, ...]:
        """The effect of each marked `exposure` on each marked `outcome`."""
        return tuple(self.effect(*pair) for pair in marked_pairs(self.graph))

    def _weight(self, edge: Edge, *, up_to_scale: bool = False, steps: int | None = None) -> IdentifiedSet:
        answers = self._answers
        unscaled = tuple(name for name in edge if up_to_scale and name in answers.unscaled)
        if (edge, unscaled) in self._weights:
            return self._weights[edge, unscaled]
        found = answers.spread(Weight(answers.graph, answers.graph.link_of[edge], unscaled), steps)
        if steps is None or found.count != "unknown":
            self._weights[edge, unscaled] = found
        return found

    def _in_one_budget(self, edges: Iterable[Edge], *, up_to_scale: bool) -> Weights:
        """Each weight has a small part of the budget, and those left undecided share what the report has."""
        answers = self._answers
        part = min(answers.steps, max(answers.steps // (4 * len(self._edges) + 1), _LEAST_STEPS))
        found = {edge: self._weight(edge, up_to_scale=up_to_scale, steps=part) for edge in edges}
        for edge, spread in found.items():
            if spread.status == "undecided" and (steps := min(answers.steps, self._spare_steps)) > part:
                before = answers.spent
                found[edge] = self._weight(edge, up_to_scale=up_to_scale, steps=steps)
                self._spare_steps -= answers.spent - before
        return found

    @cached_property
    def _every_weight(self) -> Weights:
        return self._in_one_budget(self._edges, up_to_scale=False)

    def weight_among_all(self, edge: Edge) -> Verdict:
        """The verdict on a weight within the budget that the report has for all of them.

        Parameters
        ----------
        edge : tuple of str
            An edge of the graph, in which each `<->` is a latent root.
        """
        return verdict_on(self._answers, Question("weight", edge), self._every_weight[edge])

    def weight_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every rival gives an edge the same weight.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the graph.
        """
        edge = (name_of(self.graph, parent), name_of(self.graph, child))
        if edge not in self.graph.edges:
            raise TheoryCheckError(f"the graph has no edge {edge_text(*edge)}")
        return verdict_on(self._answers, Question("weight", edge), self._weight(edge))

    def _is_unscaled(self, edge: Edge) -> bool:
        return not set(edge).isdisjoint(self._answers.unscaled)

    @cached_property
    def _up_to_scale(self) -> Weights:
        touched = filter(self._is_unscaled, self._edges)
        return self._every_weight | self._in_one_budget(touched, up_to_scale=True)

    @cached_property
    def only_scale_missing(self) -> Names:
        """The latents of which only the scale is open: one fixed weight would settle all their edges."""
        try:
            open_ends = {
                name for edge, s in self._up_to_scale.items() if s.status != "holds" for name in edge
            }
            return tuple(name for name in self._answers.unscaled if name not in open_ends)
        except LimitError:
            return ()

    @cached_property
    def _only_sign_missing(self) -> Names:
        """The latents of `only_scale_missing` whose scale a fixed variance settles but for its sign.

        With every weight known up to scale the covariances are linear in the variances, so one that they
        leave finitely many values has just one.
        """
        if not self._answers.graph.constraints.others or any(
            spread.status != "holds" for spread in self._up_to_scale.values()
        ):
            return ()
        if (open_parameters := self.not_by_covariances) is None:
            return ()
        parameters, names = self._covariances.parameters, self._answers.graph.names
        loose = {name for part in open_parameters if part.kind == "weight" for name in part.variables}
        variances = parameters.variance_of.items()
        sized = {names[node] for node, index in variances if parameters.expression(index).is_positive}
        return tuple(name for name in self.only_scale_missing if name in sized - loose)

    def _scale_verdict(self) -> Verdict:
        """The proof of `only_scale_missing`, for a model whose own verdict does not hold it."""
        names = self.only_scale_missing
        parts = [found for edge, found in self._up_to_scale.items() if not set(edge).isdisjoint(names)]
        reason = f"every weight at {names_text(names)} is identified up to scale"
        return self._answers.verdict("holds", reason, lambda c: c.identified(Question("model", names), parts))

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether all the weights are identified, up to the scales of the latents that have no fixed one."""
        answers, question = self._answers, Question("model")
        try:
            parts, signs, unscaled = self._up_to_scale, self._only_sign_missing, answers.unscaled
            if answers.search().base is None:
                reason = "no weights on the given graph give the model's data"
                return answers.verdict("fails", reason, Certifier.no_explanation)
        except LimitError as error:
            return answers.undecided(f"the model is not settled: the search for rivals takes {error}")
        scales = [name for name in unscaled if name not in signs and name not in self._arcs]
        left = " and ".join(
            f"the {what} of {names_text(names)}"
            for what, names in (("sign", signs), ("scale", scales))
            if names
        )
        up_to = f", up to {left}" if left else ""
        if failed := [edge for edge, spread in parts.items() if spread.status == "fails"]:
            # A weight that the user wrote, and that no scale touches, is the plainest example.
            edge = min(failed, key=lambda edge: (edge[0] in self._arcs, self._is_unscaled(edge)))
            reason = f"the weight of {edge_text(*edge)} has {how_many(parts[edge])}"
            if self._is_unscaled(edge):
                reason += up_to
            return answers.verdict("fails", reason, lambda c: c.not_identified(question, parts[edge]))
        for edge, spread in parts.items():
            if spread.status == "undecided":
                return answers.undecided(f"the model is not settled: for {edge_text(*edge)}, {spread.doubt}")
        reason = f"every weight is identified{up_to}"
        return answers.verdict("holds", reason, lambda c: c.identified(question, list(parts.values())))

    @property
    def not_by_covariances(self) -> tuple[UnidentifiedParameter, ...] | None:
        """The parameters to which covariances alone leave infinitely many values; None if undecided."""
        if obstacle := self._covariances.obstacle:
            note_open(f"what covariances identify is not settled: {obstacle}")
        return self._covariances.unidentified()

    def _edge_data(self, edge: Edge) -> Json:
        verdict = self.weight_among_all(edge)
        if len(self._edges) > limits.EDGES_WITH_WITNESSES:
            verdict = Verdict(verdict.status, verdict.reason, verdict.scope, verdict.assumptions)
        return {
            "parent": edge[0],
            "child": edge[1],
            "count": self._every_weight[edge].count,
            "weight": verdict.to_dict(),
        }

    def to_dict(self) -> Json:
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
                "edges": list(map(self._edge_data, self._edges)),
                **({"up_to_scale": self._scale_verdict().to_dict()} if needs_proof else {}),
            },
            "only_scale_missing": list(self.only_scale_missing),
            "not_by_covariances": None
            if parameters is None
            else [parameter.to_dict() for parameter in parameters],
        }
        return versioned("known_report", data)

    @cached_property
    def _has_formulas(self) -> bool:
        """Whether covariances alone give every parameter one value.

        That is known only where each weight has a formula. The covariances are then linear in the variances,
        so that finitely many values are one, unless a constraint is not linear.
        """
        if self.not_by_covariances != () or len(self._edges) > _EDGES_WITH_FORMULAS:
            return False
        constraints = (other.expression for other in self._answers.graph.constraints.others)
        if any(each.diff(symbol).free_symbols for each in constraints for symbol in each.free_symbols):
            return False
        edges = (edge for edge in self._edges if edge[0] not in self._as_covariances)
        return all(self._covariances.weight(*edge).count == "one" for edge in edges)

    @cached_property
    def _as_covariances(self) -> list[str]:
        """The latents of which covariances have one parameter, the covariance of their two children."""
        return [self._answers.graph.names[node] for node in sorted(self._covariances.parameters.arcs)]

    def headline(self) -> Block:
        """The verdict on the whole model, under the weakest assumption that gives it."""
        status, reason = self.model_identified.status, self.model_identified.reason
        covariances, verdict = self._covariances, IDENTIFIED[status]
        if status != "holds":
            condition, text = "even with non-Gaussian noises" if status == "fails" else "", reason
        elif self.not_by_covariances != ():
            condition, text = non_gaussian_condition(self.graph), reason
        else:
            free = count(covariances.free_parameters or 0, "free parameter")
            freedom = f"with {count(covariances.degrees_of_freedom or 0, 'degree')} of freedom"
            if written := [name for name in self._as_covariances if name not in self._arcs]:
                freedom += f", counting {names_text(written)} only as a covariance"
            condition, text = "from covariances alone", f"all {free}, {freedom}"
            if not self._has_formulas:
                verdict, text = "locally identified", f"finitely many values for {free}, {freedom}. "
                text += sentence(f"{non_gaussian_condition(self.graph)}, {reason}")[:-1]
        setting = ", ".join(filter(None, [self.question.setting, condition]))
        return headline(status, whole_verdict(verdict, self.graph), f" {setting}: {text}.")

    def _weights_text(self) -> str:
        found = self._every_weight
        with suppress(LimitError):
            found = self._up_to_scale
        free = {e: s for e, s in found.items() if e not in self.graph.fixed and e[0] not in self._arcs}
        if any(spread.count == "none" for spread in free.values()):
            return ""
        lists = defaultdict(list)
        for edge, spread in free.items():
            if spread.status != "holds":
                lists[how_many(spread) if spread.status == "fails" else "undecided"].append(edge_text(*edge))
        held = sum(spread.status == "holds" for spread in free.values())
        text = f"{held:,} of {len(free):,} identified with non-Gaussian noises"
        if any(found[edge] is not self._every_weight[edge] for edge in free):
            text += ", up to the scales of latents"
        open_ = (f"; {word}: {listed(edges, _SHOWN_PARAMETERS)}" for word, edges in lists.items())
        return text + "".join(open_)

    def _covariances_text(self) -> str:
        if (parameters := self.not_by_covariances) is None:
            return f"undecided: {self._covariances.obstacle}"
        if not parameters:
            return "" if self.model_identified.status == "holds" else "leave finitely many values"
        weights = [edge_text(*each.variables) for each in parameters if each.kind == "weight"]
        others = [str(each) for each in parameters if each.kind != "weight"]
        text = f"alone do not identify {listed(weights or others, _SHOWN_PARAMETERS)}"
        if weights and others:
            text += f", nor {len(others):,} of the variances and covariances"
        lack = -(self._covariances.degrees_of_freedom or 0)
        return f"{text}: the model has {count(lack, 'free parameter')} too many" if lack > 0 else text

    def section(self, details: bool = False) -> list[Block]:
        """The marked effects and the whole model, with what they assume.

        Parameters
        ----------
        details : bool
            Whether to add what holds and needs no action.
        """
        signs = self._only_sign_missing if self.only_scale_missing else ()
        holds = self.model_identified.status == "holds"
        # The headline then counts these only as covariances, which need no scale.
        counted = self._as_covariances if holds and self.not_by_covariances == () else ()
        scales = [name for name in self.only_scale_missing if name not in (*signs, *counted, *self._arcs)]
        rows = {
            "free weights": self._weights_text() if details or not holds else "",
            "covariances": self._covariances_text(),
            "to set a scale": f"fix one loading for each latent: {names_text(scales)}" if scales else "",
            "scope": self.scope if details else "",
        }
        assumed, effects = self.assumptions, self.marked_effects
        if holds and self._has_formulas and all(effect.by_covariances == "one" for effect in effects):
            assumed = *with_covariances_alone(assumed), Assumption.GENERIC
        table = Table([row for row in rows.items() if row[1]])
        return [*marked_blocks(effects), self.headline(), table, grounds(assumed, self.model)]

    def blocks(self, details: bool = False) -> list[Block]:
        """The layout that the terminal, the notebook, LaTeX and Markdown share.

        Parameters
        ----------
        details : bool
            Whether to add what holds and needs no action.
        """
        blocks = [
            *self.section(details),
            *self.question.why_known(),
            *notice_blocks(self.notices),
            Picture(self),
        ]
        return in_users_terms(blocks, self.graph)

    def __repr__(self) -> str:
        return str(self)


def weight_up_to_scale(edge: Edge, report: KnownReport) -> IdentifiedSet:
    """The values of a weight, setting aside the scale of an end that has no fixed one."""
    return report._weight(edge, up_to_scale=True)
