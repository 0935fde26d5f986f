"""The report on a model whose graph is given: its verdicts, their JSON and their layout."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Name, Names, require_choice
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.blocks import Block, Picture, Table, count, headline, table_of
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.results import Json, LaidOut, Recipe, notice_blocks, versioned
from theorycheck.core.verdict import Verdict, note_open
from theorycheck.core.witnesses import NameMap
from theorycheck.identify.effect import marked_blocks
from theorycheck.identify.known.answers import KnownAnswers, ValueSet, how_many
from theorycheck.identify.known.covariances.answers import (
    CovarianceAnswers,
    UnidentifiedParameter,
    covariances_of,
)
from theorycheck.identify.known.effect import (
    KnownEffect,
    degree_data,
    non_gaussian_condition,
    with_covariances_alone,
)
from theorycheck.identify.known.identified_sets import IdentifiedSet
from theorycheck.identify.known.polynomial.graph import EXISTENCE, Estimand
from theorycheck.identify.known.polynomial.solved import SolvedSet, values_text
from theorycheck.identify.known.polynomial.wording import ruled_out
from theorycheck.identify.known.quantity import Quantity
from theorycheck.identify.question import (
    IDENTIFIED,
    Question,
    grounds,
    in_users_terms,
    marked_pairs,
    whole_verdict,
)
from theorycheck.models.constrained.text import term_text
from theorycheck.models.constraints import Edge
from theorycheck.models.expressions import read_about
from theorycheck.models.model import Model, constraints_of, contents_of, hidden_causes, name_of
from theorycheck.models.names import edge_text, names_text

# Enough to count the values of nearly any weight that is on no large loop.
_LEAST_STEPS = 5_000
_SHOWN_PARAMETERS = 6
# In a larger graph, printing does not count the values that covariances leave every weight.
_EDGES_WITH_DEGREES = 200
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


Weights = dict[Edge, ValueSet]


def _is_one(found: SolvedSet) -> bool:
    return found.degree != math.inf and found.status == "holds"


class _UpToScale(NamedTuple):
    """All the weights by one engine, with the latents whose scale or sign is set aside.

    The solver takes for the unit of each the weight on the child in `markers`.
    """

    weights: Weights
    unscaled: list[str]
    markers: NameMap

    @property
    def is_decisive(self) -> bool:
        statuses = {found.status for found in self.weights.values()}
        return "fails" in statuses or "undecided" not in statuses


class KnownReport(LaidOut):
    """The verdicts on `model` for an analyst who assumes `graph`, each worked out when first asked for.

    `question` holds that graph and the assumptions.
    """

    kind = "known_report"

    def __init__(self, model: Model, graph: Model, budget: int, because: str = "") -> None:
        self.model, self.graph, self.family = model, graph, model.family
        self.notices = tuple(dict.fromkeys((*model.notices, *graph.notices)))
        self._answers, self._edges = KnownAnswers(model, graph, budget), graph.edges
        self.assumptions = self._answers.assumptions
        self.question = Question("model", (), graph, self.assumptions, graph is model, because)
        self._linear: dict[tuple[Edge, Names], IdentifiedSet] = {}
        self._spent = 0

    @property
    def scope(self) -> str:
        """Where its verdicts apply."""
        return self._answers.scope if self._answers.has_linear else self._answers.solver_scope

    @property
    def _covariances(self) -> CovarianceAnswers:
        return covariances_of(self.graph)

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
        question = self.question._replace(about="effect", variables=ends)
        return KnownEffect(self._answers, question, grouping, lambda: self.model_identified)

    def weight(self, parent: Name, child: Name) -> KnownEffect:
        """A direct effect over all rivals, with all that a total effect has.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the graph.
        """
        edge = (name_of(self.graph, parent), name_of(self.graph, child))
        if edge not in self._edges:
            raise TheoryCheckError(f"the graph has no edge {edge_text(*edge)}")
        question = self.question._replace(about="weight", variables=edge)
        return KnownEffect(self._answers, question, whole=lambda: self.model_identified)

    def quantity(self, expression: str) -> Quantity:
        """Any function of the parameters over all rivals, as `tc.quantity` gives it.

        Parameters
        ----------
        expression : str
            In the language of expressions, or a name that the graph defines.
        """
        read_about(self.graph, expression)
        return Quantity(self._answers, self.question._replace(about="quantity", expression=expression))

    @cached_property
    def defined(self) -> tuple[Quantity, ...]:
        """The quantities that the graph defines, as with lavaan's `:=`."""
        return tuple(map(self.quantity, contents_of(self.graph).definitions))

    @cached_property
    def marked_effects(self) -> tuple[KnownEffect, ...]:
        """The effect of each marked `exposure` on each marked `outcome`."""
        return tuple(self.effect(*pair) for pair in marked_pairs(self.graph))

    def _by_linear_engine(self, edge: Edge, steps: int, unscaled: Iterable[str] = ()) -> IdentifiedSet:
        answers, key = self._answers, (edge, tuple(name for name in edge if name in unscaled))
        if key not in self._linear or (self._linear[key].count == "unknown" and steps > _LEAST_STEPS):
            self._linear[key] = answers.spread(answers.quantity(Question("weight", edge), key[1]), steps)
        return self._linear[key]

    def _weight(self, edge: Edge, steps: int) -> ValueSet:
        linear = self._by_linear_engine(edge, steps) if self._answers.has_linear else None
        return self._answers.values_of(Question("weight", edge), linear, steps)

    def _in_one_budget(self, edges: Iterable[Edge], answer: Callable[[Edge, int], ValueSet]) -> Weights:
        """Each weight has a small part of the budget, and those left undecided share what the report has."""
        answers = self._answers
        part = min(answers.steps, max(answers.steps // (4 * len(self._edges) + 1), _LEAST_STEPS))
        found = {edge: answer(edge, part) for edge in edges}
        for edge, spread in found.items():
            steps = min(answers.steps, answers.whole_steps - self._spent)
            if spread.status == "undecided" and steps > part:
                before = answers.all_spent
                found[edge] = answer(edge, steps)
                # Its status is worked out when it is read.
                self._spent += bool(found[edge].status) * answers.all_spent - before
        return found

    @cached_property
    def _every_weight(self) -> Weights:
        return self._in_one_budget(self._edges, self._weight)

    def weight_among_all(self, edge: Edge) -> Verdict:
        """The verdict on a weight within the budget that the report has for all of them.

        Parameters
        ----------
        edge : (str, str)
            Its parent and its child.
        """
        return self._answers.verdict_on(Question("weight", edge), self._every_weight[edge])

    def weight_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every rival gives an edge the same weight.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the graph.
        """
        return self.weight(parent, child).verdict

    @cached_property
    def _markers(self) -> NameMap:
        """For each latent whose scale or sign is open, a child on a path to what is seen."""
        kinds, fixed, markers = self.graph.kinds, self.graph.fixed, NameMap()
        parents = Counter(child for _, child in self._edges)
        reached = {name for name, kind in kinds.items() if kind != "latent"}
        while found := [edge for edge in self._edges if edge[1] in reached and edge[0] not in reached]:
            for edge in sorted(found, key=lambda edge: (edge not in fixed, parents[edge[1]])):
                if (
                    edge[0] not in reached
                    and edge not in fixed
                    and self._every_weight[edge].status != "holds"
                ):
                    markers[edge[0]] = edge[1]
                reached.add(edge[0])
        return markers

    def _is_a_scale(self, edge: Names) -> bool:
        """Whether it is the only weight out of a latent whose scale is open."""
        return edge[0] in self._markers and sum(parent == edge[0] for parent, _ in self._edges) == 1

    def _solved_up_to_scale(self) -> _UpToScale:
        markers, edges = self._markers, filterfalse(self._is_a_scale, self._edges)

        def answer(edge: Edge, steps: int) -> ValueSet:
            return self._answers.by_the_solver(Estimand.weight(edge, markers), steps)

        return _UpToScale(self._in_one_budget(edges, answer), list(markers), markers)

    @cached_property
    def _up_to_scale(self) -> _UpToScale:
        """It raises `LimitError` if the linear engine alone applies, and cannot start."""
        answers, constraints = self._answers, constraints_of(self.graph)
        solved = self._solved_up_to_scale() if constraints.others or not answers.has_linear else None
        if solved and (solved.is_decisive or not answers.has_linear):
            return solved
        unscaled = answers.unscaled
        weights = self._in_one_budget(
            self._edges, lambda edge, steps: self._by_linear_engine(edge, steps, unscaled)
        )
        linear = _UpToScale(weights, unscaled, {})
        return linear if linear.is_decisive or not constraints else solved or self._solved_up_to_scale()

    @cached_property
    def only_scale_missing(self) -> Names:
        """The latents of which only the scale is open: one fixed weight would settle all their edges."""
        try:
            weights, unscaled, _ = self._up_to_scale
        except LimitError:
            return ()
        open_ends = {name for edge, found in weights.items() if found.status != "holds" for name in edge}
        return tuple(name for name in unscaled if name not in open_ends)

    @cached_property
    def _only_sign_missing(self) -> Names:
        """The latents of `only_scale_missing` whose scale a fixed variance settles but for its sign."""
        others, markers = constraints_of(self.graph).others, self._up_to_scale.markers
        sized = {
            other.parameters[0] for other in others if len(other.parameters) == 1 and other.relation == "=="
        }
        return tuple(
            name
            for name in self.only_scale_missing
            if (name,) in sized and name in markers and self._every_weight[name, markers[name]].degree == 2
        )

    def _scale_verdict(self) -> Verdict:
        """The proof of `only_scale_missing`, for a model whose own verdict does not hold it."""
        names, (weights, _, markers) = self.only_scale_missing, self._up_to_scale
        parts = {edge: found for edge, found in weights.items() if not set(edge).isdisjoint(names)}
        reason = f"every weight at {names_text(names)} is identified up to scale"
        return self._answers.yes(Question("model", names), parts, reason, markers)

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether all the weights are identified, up to the scales of the latents that have no fixed one."""
        answers, question = self._answers, Question("model")
        if not answers.is_own and (refusal := answers.no_explanation()) is not None:
            return refusal
        try:
            (parts, unscaled, markers), signs = self._up_to_scale, self._only_sign_missing
        except LimitError as error:
            return self._undecided(f"the search for rivals takes {error}")
        scales = [name for name in unscaled if name not in signs]
        left = " and ".join(
            f"the {what} of {names_text(names)}"
            for what, names in (("sign", signs), ("scale", scales))
            if names
        )
        up_to = f", up to {left}" if left else ""
        if failed := [edge for edge, spread in parts.items() if spread.status == "fails"]:
            # A weight that no scale touches is the plainest example.
            edge = min(failed, key=lambda edge: not set(edge).isdisjoint(unscaled))
            reason = f"the weight of {edge_text(*edge)} has {how_many(parts[edge])}"
            if not set(edge).isdisjoint(unscaled):
                reason += up_to
            return answers.no(question, parts[edge], reason, markers)
        for edge, spread in parts.items():
            if spread.status == "undecided":
                return self._undecided(f"for {edge_text(*edge)}, {spread.doubt}")
        if markers and not (parts or answers.is_own or answers.by_the_solver(EXISTENCE).status == "holds"):
            return self._undecided("no rival on the graph was found")
        return answers.yes(question, parts, f"every weight is identified{up_to}", markers)

    def _undecided(self, why: str) -> Verdict:
        return Verdict("undecided", f"the model is not settled: {why}", self.scope, self.assumptions)

    @cached_property
    def _open_parameters(self) -> tuple[UnidentifiedParameter, ...] | None:
        """Those of the generic graph, unless the model's weights are special to the covariances."""
        answers, generic = self._answers, self._covariances.unidentified()
        with suppress(LimitError):
            if generic is not None and answers.is_own and answers.is_singular:
                asked = self._covariances.listed(self.graph)
                found = {
                    each: answers.solved(estimand, gaussian=True).degree for each, estimand in asked.items()
                }
                return tuple(
                    e for e, degree in found.items() if degree == math.inf or (not degree and e in generic)
                )
        return generic

    @property
    def not_by_covariances(self) -> tuple[UnidentifiedParameter, ...] | None:
        """The parameters to which covariances alone leave infinitely many values; None if undecided."""
        if obstacle := self._covariances.obstacle:
            note_open(f"what covariances identify is not settled: {obstacle}")
        return self._open_parameters

    def _edge_data(self, edge: Edge) -> Json:
        verdict = self.weight_among_all(edge)
        if len(self._edges) > limits.EDGES_WITH_WITNESSES:
            verdict = Verdict(verdict.status, verdict.reason, verdict.scope, verdict.assumptions)
        return {
            "parent": edge[0],
            "child": edge[1],
            "count": self._every_weight[edge].count,
            "degree": degree_data(self._every_weight[edge].degree),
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
            **(
                {"defined": [each.entry(limits.WEIGHT_TERMS) for each in self.defined]}
                if self.defined
                else {}
            ),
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
    def _own_answers(self) -> KnownAnswers:
        answers = self._answers
        return answers if answers.is_own else KnownAnswers(self.graph, self.graph, answers.steps)

    def _from_covariances(self, parameter: UnidentifiedParameter, estimand: Estimand) -> Iterator[SolvedSet]:
        """The solver's answer, unless a quicker way shows one value. Open scales are set aside."""
        answers, ends, markers = self._own_answers, parameter.variables, self._markers
        steps = answers.steps // (1 + len(self._edges) // 4)
        if parameter.kind != "weight":
            # With one value for each weight, the covariances are linear in the rest.
            if (
                constraints_of(self.graph).others
                and self.not_by_covariances == ()
                and markers.keys().isdisjoint(ends)
            ):
                yield answers.solved(estimand, steps, gaussian=True)
        elif not markers.keys().isdisjoint(ends):
            if not self._is_a_scale(ends):
                yield answers.solved(Estimand.weight(ends, markers), steps, gaussian=True)
        elif answers.covariance_degree(Question("weight", ends), steps) != 1:
            yield answers.solved(estimand, steps, gaussian=True)

    @cached_property
    def _by_covariances(self) -> list[SolvedSet] | None:
        """For a yes, the solver's answers from covariances, up to the first that is none."""
        if self.model_identified.status != "holds" or self.not_by_covariances is None:
            return None
        found, unscaled = [], self._up_to_scale.unscaled
        loose = (each.variables for each in self.not_by_covariances if each.kind == "weight")
        if len(self._edges) > _EDGES_WITH_DEGREES or any(set(edge).isdisjoint(unscaled) for edge in loose):
            return None
        with suppress(LimitError):
            for parameter, estimand in self._covariances.listed(self.graph).items():
                for answer in self._from_covariances(parameter, estimand):
                    found.append(answer)
                    if not _is_one(answer):
                        return found
            return found
        return None

    @property
    def _covariances_suffice(self) -> bool:
        return self._by_covariances is not None and all(map(_is_one, self._by_covariances))

    @cached_property
    def _as_covariances(self) -> list[str]:
        """The latents of which covariances have one parameter, the covariance of their two children."""
        names, arcs = self._answers.graph.names, hidden_causes(self.graph)
        return [names[node] for node in sorted(self._covariances.parameters.arcs) if names[node] not in arcs]

    def headline(self) -> Block:
        """The verdict on the whole model, under the weakest assumption that gives it."""
        status, reason = self.model_identified.status, self.model_identified.reason
        covariances, verdict = self._covariances, IDENTIFIED[status]
        if status == "fails":
            is_gaussian = len(self.graph.gaussian) == len(self.graph.kinds)
            condition, text = "" if is_gaussian else f"even {non_gaussian_condition(self.graph)}", reason
        elif status == "undecided":
            condition, text = "", reason
        elif not self._covariances_suffice:
            condition, text = non_gaussian_condition(self.graph), reason
        elif self.not_by_covariances:
            condition, text = "from covariances alone", reason
            if self._as_covariances:
                text += f", counting {names_text(self._as_covariances)} only as a covariance"
        else:
            free = count(covariances.free_parameters or 0, "free parameter")
            freedom = f"with {count(covariances.degrees_of_freedom or 0, 'degree')} of freedom"
            if self._as_covariances:
                freedom += f", counting {names_text(self._as_covariances)} only as a covariance"
            if signs := self._only_sign_missing:
                free += f" up to the sign of {names_text(signs)}"
            condition, text = "from covariances alone", f"all {free}, {freedom}"
        setting = ", ".join(filter(None, [self.question.setting, condition]))
        return headline(status, whole_verdict(verdict, self.graph), f" {setting}: {text}.")

    def _weights_text(self) -> str:
        found, unscaled = self._every_weight, list[str]()
        with suppress(LimitError):
            found, unscaled = self._up_to_scale.weights, self._up_to_scale.unscaled
        free = {edge: spread for edge, spread in found.items() if edge not in self.graph.fixed}
        if any(spread.count == "none" for spread in free.values()):
            return ""
        lists = defaultdict(list)
        for edge, spread in free.items():
            if spread.status != "holds":
                lists[how_many(spread) if spread.status == "fails" else "undecided"].append(edge_text(*edge))
        text = f"{sum(spread.status == 'holds' for spread in free.values()):,} of {len(free):,} identified"
        if unscaled:
            text += ", up to the scales of latents"
        open_ = (f"; {word}: {listed(edges, _SHOWN_PARAMETERS)}" for word, edges in lists.items())
        return text + "".join(open_)

    def _ruled_out(self) -> str:
        """For a yes, what excludes the other solutions."""
        sets = self._by_covariances if self._covariances_suffice else self._up_to_scale.weights.values()
        reasons = (
            ruled_out(found)
            for found in sets or ()
            if isinstance(found, SolvedSet) and found.status == "holds"
        )
        return listed(list(dict.fromkeys(filter(None, reasons))), _SHOWN_PARAMETERS)

    def _covariances_text(self) -> str:
        if (parameters := self.not_by_covariances) is None:
            return f"undecided: {self._covariances.obstacle}"
        if not parameters:
            for found in filterfalse(_is_one, self._by_covariances or ()):
                if found.degree:
                    return f"alone leave {term_text(found.estimand.terms[0])} {values_text(found.degree)}"
            return (
                ""
                if self._covariances_suffice
                else "alone leave no parameter a range of values near the truth"
            )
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
        counted = self._as_covariances if holds and self._covariances_suffice else ()
        scales = [name for name in self.only_scale_missing if name not in (*signs, *counted)]
        rows = {
            "free weights": self._weights_text() if details or not holds else "",
            "covariances": self._covariances_text(),
            "the other solutions": self._ruled_out() if holds else "",
            "to set a scale": f"fix one loading for each latent: {names_text(scales)}" if scales else "",
            "scope": self.scope if details else "",
        }
        assumed, effects = self.assumptions, self.marked_effects
        if (
            holds
            and self._covariances_suffice
            and all(effect.by_covariances == "one" for effect in (*effects, *self.defined))
        ):
            assumed = *with_covariances_alone(assumed), Assumption.GENERIC
        table = Table([row for row in rows.items() if row[1]])
        defined = [table_of([each._cells() for each in self.defined])] if self.defined else []
        return [*marked_blocks(effects), self.headline(), table, *defined, grounds(assumed, self.model)]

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


def weight_up_to_scale(edge: Edge, report: KnownReport) -> ValueSet:
    """The values of a weight, setting aside the scale of an end that has no fixed one."""
    answers = report._answers
    if (
        answers.has_linear
        and (found := report._by_linear_engine(edge, answers.steps, answers.unscaled)).degree
    ):
        return found
    return answers.by_the_solver(Estimand.weight(edge, report._markers))
