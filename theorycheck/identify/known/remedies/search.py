"""Remedies for an effect that is not identified: each change is tried on the engine, and then pairs of them.

The search is ours. A rival in hand rules most ties and known weights out before any search.
"""

from collections.abc import Iterator
from itertools import starmap

from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.core.arguments import Name, Names, Whole, whole_number
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import note_open
from theorycheck.identify.known.answers import KnownAnswers
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.changes import Change, Changes, Doubts, Tie
from theorycheck.identify.known.remedies.results import Remedies, Remedy
from theorycheck.identify.known.rivals import total_effect
from theorycheck.identify.question import Question
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, name_of, require_model

# Trying a model is charged at this many steps for each of its variables and edges.
_STEPS_PER_PART = 4
# A tie of unequal weights changes the truth, and so its rivals. Up to so many edges, each one is tried.
_EDGES_FOR_EVERY_TIE = 12
_RIVALS_RETRIED = 4


def _doubts(effect: KnownEffect, *, every_tie: bool = False) -> Doubts:
    """A test of whether knowing some weights, or that they are equal, might exclude every rival in hand."""
    if effect.found.linear is None:
        return lambda edges: every_tie or len({effect.model.edges[edge] for edge in edges}) == 1
    graph, weights = effect.answers.graph, effect.model.edges
    effect.answers.unmetered()
    rivals = [rival.weight_readings() for rival in effect.found.linear.rivals]
    rescalable = {name for node, name in enumerate(graph.names) if graph.is_rescalable(node)}
    rescalable -= {effect.cause, effect.outcome}

    def survives(rival: dict[Edge, Scalar], edges: Tie) -> bool:
        """Whether the rival obeys what is known of `edges`, as it is or with one latent rescaled."""
        if all(rival[edge] == rivals[0][edge] for edge in edges):
            return True
        ends = [name for edge in edges for name in edge if name in rescalable]
        return len(edges) <= 2 and 1 in map(ends.count, ends) and all(map(rival.get, edges))

    def doubted(edges: Tie) -> bool:
        if every_tie and weights[edges[0]] != weights[edges[-1]]:
            return True
        return not any(survives(rival, edges) for rival in rivals[1:])

    return doubted


def _effect_on(answers: KnownAnswers, ends: Names) -> KnownEffect:
    return KnownEffect(answers, Question("effect", ends, answers.assumed, answers.assumptions))


class _Trials:
    """`found` has each set of changes that identifies the effect, with the effect after them."""

    def __init__(self, effect: KnownEffect, steps: int) -> None:
        self._effect, self._steps = effect, steps
        self._budget = limits.Budget(steps, "steps")
        self.found: list[tuple[tuple[Change, ...], KnownEffect]] = []
        self.unsettled = 0

    def _changes(self, model: Model, doubted: Doubts) -> Iterator[Change]:
        return Changes(model, self._effect.cause, self._effect.outcome).single(doubted)

    def _leaves_a_rival(self, answers: KnownAnswers) -> bool:
        """Most changes are ties, and many fail for a rival in hand, which is much quicker to see."""
        effect = self._effect
        if effect.found.linear is None or answers.graph.names != effect.answers.graph.names:
            return False
        quantity = total_effect(answers.graph, *effect.found.linear.quantity.ends)
        return any(
            answers.keeps_apart(quantity, rival) for rival in effect.found.linear.rivals[1:_RIVALS_RETRIED]
        )

    def _tried(self, *changes: Change) -> KnownEffect | None:
        """The effect after `changes`, if it took a search to find that it is still not identified."""
        effect, before = self._effect, self._effect.model
        self._budget.spend(_STEPS_PER_PART * (len(before.kinds) + len(before.edges)))
        try:
            model = changes[-1].apply()
            answers = KnownAnswers(model, model, self._steps)
            if changes[-1].kind == "tie" and self._leaves_a_rival(answers):
                return None
            after = _effect_on(answers, effect.question.variables)
            is_identified = after.identified
        except LimitError:
            self.unsettled += 1
            return None
        except TheoryCheckError:
            # The change makes a loop singular, so there is no such model.
            return None
        self._budget.spend(answers.all_spent - answers.spent)
        if is_identified:
            self.found.append((changes, after))
            return None
        if is_identified is None:
            self.unsettled += 1
        return after

    def run(self) -> None:
        effect, model, seen = self._effect, self._effect.model, set()
        for change in self._changes(
            effect.model, _doubts(effect, every_tie=len(model.edges) <= _EDGES_FOR_EVERY_TIE)
        ):
            self._tried(change)
        enough = {changes[0][:2] for changes, _ in self.found}
        # Knowing the direct effect, or that two unrelated weights are equal, is no way to design a study.
        if any(kind != "tie" for kind, _ in enough - {("fix", (effect.cause, effect.outcome))}):
            return
        # Knowledge that excludes only some of the rivals can be half of a remedy.
        for first in self._changes(effect.model, lambda edges: len(edges) == 1):
            if first[:2] in enough:
                continue
            unsettled = self.unsettled
            halfway, self.unsettled = self._tried(first), unsettled
            for second in () if halfway is None else self._changes(halfway.model, _doubts(halfway)):
                # Both changes are to the model as it was given, not to a variable that the first one added.
                pair, is_own = frozenset([first[:2], second[:2]]), model.kinds.keys() >= set(second.subject)
                if is_own and second[:2] not in enough and pair not in seen:
                    seen.add(pair)
                    self._tried(first, second)


def remedies(model: Model, cause: Name, outcome: Name, *, budget: Whole = limits.SEARCH_BUDGET) -> Remedies:
    """Each single change that identifies an effect with the graph known, and if need be each pair.

    A change observes a variable exactly, adds an observed parent or child of one, rules out an edge that is
    on no path from the cause to the outcome, or fixes or ties weights. The engine confirms each remedy.
    Pairs are tried if no single change works but a tie, or fixing the direct effect. To know the effect
    itself is no remedy. Setting a latent's scale comes first, then new data, and last new assumptions.

    Parameters
    ----------
    model : Model
    cause, outcome : str or int
        Variables of the model.
    budget : int
        The steps for the whole search, and for each model that it tries.

    Examples
    --------
    >>> first = tc.remedies(tc.example("bow"), "X", "Y")[0]
    >>> first.description
    'observe an instrument I that acts on X alone; covariances then suffice, with the instrument I'
    >>> tc.effect(first.model, "X", "Y", given="graph").identified
    True
    """
    require_model(model)
    steps = whole_number(budget, "the budget")
    effect = _effect_on(KnownAnswers(model, model, steps), (name_of(model, cause), name_of(model, outcome)))
    if effect.identified:
        return Remedies(effect)
    trials, is_complete = _Trials(effect, steps), True
    try:
        trials.run()
    except LimitError:
        is_complete = False
        note_open("the budget ran out before every remedy was tried")
    # A pair is as welcome as its less welcome half.
    found = sorted(trials.found, key=lambda each: sorted((c.preference for c in each[0]), reverse=True))
    return Remedies(effect, tuple(starmap(Remedy, found)), trials.unsettled, is_complete)
