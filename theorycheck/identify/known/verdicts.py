"""Everything that is decided about one model when its graph is given."""

from collections.abc import Iterable
from functools import cached_property

from theorycheck.core.arguments import Grouping, Name, require_choice
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.verdict import Verdict, note_open
from theorycheck.identify.known.answers import GraphAnswers, Spread
from theorycheck.identify.known.covariances.answers import UnidentifiedParameter, covariances_of
from theorycheck.identify.known.covariances.parameters import Parameters
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.engine.quantities import Weight
from theorycheck.identify.known.wording import deferred, how_many, verdict_on
from theorycheck.identify.question import Question, marked_pairs
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, name_of
from theorycheck.models.names import edge_text, name_text

# Enough to count the values of nearly any weight that is on no large loop.
_LEAST_STEPS = 5_000


class KnownVerdicts:
    """`graph` is what the analyst assumes, and `because` why it is taken as known if nobody said so."""

    def __init__(self, model: Model, graph: Model, budget: int, because: str = "") -> None:
        self.model, self.graph, self.because = model, graph, because
        self.family = model.family
        self.notices = tuple(dict.fromkeys((*model.notices, *graph.notices)))
        self._answers = GraphAnswers(model, graph, budget)
        self.scope, self.assumptions = self._answers.scope, self._answers.assumptions
        self._weights: dict[tuple[Edge, bool], tuple[Weight, Spread]] = {}
        self._spare_steps = self._answers.whole_steps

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
        return KnownEffect(
            self._answers, name_of(self.graph, cause), name_of(self.graph, outcome), grouping, self.because
        )

    @cached_property
    def marked_effects(self) -> tuple[KnownEffect, ...]:
        """The effect of each marked `exposure` on each marked `outcome`."""
        return tuple(self.effect(*pair) for pair in marked_pairs(self.graph))

    def _weight(
        self, edge: Edge, *, up_to_scale: bool = False, steps: int | None = None
    ) -> tuple[Weight, Spread]:
        answers = self._answers
        index = answers.graph.link_of[edge]
        ends = answers.graph.links[index][:2]
        up_to_scale = up_to_scale and not answers.unscaled.isdisjoint(ends)
        if (edge, up_to_scale) in self._weights:
            return self._weights[edge, up_to_scale]
        quantity = Weight(answers.graph, index, answers.unscaled if up_to_scale else frozenset())
        found = quantity, answers.spread(quantity, ends, steps)
        if steps is None or found[1].count != "unknown":
            self._weights[edge, up_to_scale] = found
        return found

    def _in_one_budget(
        self, edges: Iterable[Edge], *, up_to_scale: bool
    ) -> dict[Edge, tuple[Weight, Spread]]:
        """Each weight has a small part of the budget, and those left undecided share what the report has."""
        answers = self._answers
        part = min(answers.steps, max(answers.steps // (4 * len(self.graph.edges) + 1), _LEAST_STEPS))
        found = {edge: self._weight(edge, up_to_scale=up_to_scale, steps=part) for edge in edges}
        for edge, (_, spread) in found.items():
            if spread.status == "undecided" and (steps := min(answers.steps, self._spare_steps)) > part:
                before = answers.spent
                found[edge] = self._weight(edge, up_to_scale=up_to_scale, steps=steps)
                self._spare_steps -= answers.spent - before
        return found

    @cached_property
    def _every_weight(self) -> dict[Edge, tuple[Weight, Spread]]:
        return self._in_one_budget(self.graph.edges, up_to_scale=False)

    def _weight_verdict(self, edge: Edge) -> Verdict:
        """The verdict that the report gives among all the others."""
        return verdict_on(self._answers, Question("weight", edge), *self._every_weight[edge])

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
        return verdict_on(self._answers, Question("weight", edge), *self._weight(edge))

    @cached_property
    def _up_to_scale(self) -> dict[Edge, tuple[Weight, Spread]]:
        unscaled = set(self._unscaled_names())
        touched = (edge for edge in self.graph.edges if not unscaled.isdisjoint(edge))
        return self._every_weight | self._in_one_budget(touched, up_to_scale=True)

    def _unscaled_names(self) -> list[str]:
        return [self._answers.graph.names[node] for node in sorted(self._answers.unscaled)]

    @cached_property
    def only_scale_missing(self) -> tuple[str, ...]:
        """The latents of which only the scale is open: one fixed weight would settle all their edges."""
        try:
            open_ends = {
                name for edge, (_, s) in self._up_to_scale.items() if s.status != "holds" for name in edge
            }
            return tuple(name for name in self._unscaled_names() if name not in open_ends)
        except LimitError:
            return ()

    @cached_property
    def _only_sign_missing(self) -> tuple[str, ...]:
        """The latents of `only_scale_missing` whose scale a fixed variance settles but for its sign.

        With every weight known up to scale the covariances are linear in the variances, so one that they
        leave finitely many values has just one.
        """
        if not self._answers.graph.constraints.others or any(
            spread.status != "holds" for _, spread in self._up_to_scale.values()
        ):
            return ()
        if (open_parameters := self.not_by_covariances) is None:
            return ()
        parameters = Parameters(self._answers.graph)
        loose = {name for part in open_parameters if part.kind == "weight" for name in part.variables}
        sized = {
            self._answers.graph.names[node]
            for node in self._answers.unscaled & parameters.variance_of.keys()
            if parameters.expression(parameters.variance_of[node]).is_positive
        }
        return tuple(name for name in self.only_scale_missing if name in sized - loose)

    def _scale_verdict(self) -> Verdict:
        """The proof of `only_scale_missing`, for a model whose own verdict does not hold it."""
        names = self.only_scale_missing
        parts = [
            (edge, *found) for edge, found in self._up_to_scale.items() if not set(edge).isdisjoint(names)
        ]
        reason = f"every weight at {listed([name_text(name) for name in names])} is identified up to scale"
        return deferred(
            self._answers, "holds", reason, lambda c: c.identified(Question("model", names), parts)
        )

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether all the weights are identified, up to the scales of the latents that have no fixed one."""
        answers, question = self._answers, Question("model")
        try:
            parts = [(edge, *found) for edge, found in self._up_to_scale.items()]
            signs = self._only_sign_missing
            scales = [name for name in self._unscaled_names() if name not in signs]
            if answers.search().base is None:
                reason = "no weights on the given graph give the model's data"
                return deferred(answers, "fails", reason, lambda certifier: certifier.no_explanation())
        except LimitError as error:
            reason = f"the model is not settled: the search for rivals takes {error}"
            return Verdict("undecided", reason, self.scope, self.assumptions)
        left = " and ".join(
            f"the {what} of {listed(list(map(name_text, names)))}"
            for what, names in (("sign", signs), ("scale", scales))
            if names
        )
        up_to = f", up to {left}" if left else ""
        if failed := [part for part in parts if part[2].status == "fails"]:
            # A weight that no scale touches is the plainest example.
            unscaled_names = set(self._unscaled_names())
            edge, quantity, spread = min(failed, key=lambda part: not unscaled_names.isdisjoint(part[0]))
            up_to *= not unscaled_names.isdisjoint(edge)
            reason = f"the weight of {edge_text(*edge)} has {how_many(spread)}{up_to}"
            return deferred(answers, "fails", reason, lambda c: c.not_identified(question, quantity, spread))
        for edge, _, spread in parts:
            if spread.status == "undecided":
                reason = f"the model is not settled: for {edge_text(*edge)}, {spread.doubt}"
                return Verdict("undecided", reason, self.scope, self.assumptions)
        return deferred(
            answers, "holds", f"every weight is identified{up_to}", lambda c: c.identified(question, parts)
        )

    @property
    def not_by_covariances(self) -> tuple[UnidentifiedParameter, ...] | None:
        """The parameters to which covariances alone leave infinitely many values; None if undecided."""
        covariances = covariances_of(self.graph)
        if covariances.obstacle:
            note_open(f"what covariances identify is not settled: {covariances.obstacle}")
        return covariances.unidentified()
