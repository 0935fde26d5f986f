"""Trying each change on the engine, and then pairs of them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.core.arguments import Name, Whole, whole_number
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import note_open
from theorycheck.identify.known.answers import GraphAnswers
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.engine.quantities import total_effect
from theorycheck.identify.known.remedies.changes import Change, single_changes
from theorycheck.identify.known.remedies.results import Remedies, Remedy
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, name_of, require_model

# Trying a model is charged at this many steps for each of its variables and edges.
_STEPS_PER_PART = 4
# A tie of unequal weights changes the truth, and so its rivals. Up to so many edges, each one is tried.
_EDGES_FOR_EVERY_TIE = 12
_RIVALS_RETRIED = 4


def _changes_for(effect: KnownEffect, *, every_tie: bool = False) -> Iterator[Change]:
    answers, model = effect._answers, effect.model
    answers.unmetered()
    rivals = [rival.weight_readings() for rival in effect._spread.rivals]
    graph = answers.graph
    unbound = (node for node in range(graph.size) if graph.block_of[node].members == (node,))
    rescalable = {
        graph.names[n] for n in unbound if n not in graph.sight and not graph.block_of[n].restrictions
    }
    rescalable -= {effect.cause, effect.outcome}

    def survives(rival: dict[Edge, Scalar], edges: tuple[Edge, ...]) -> bool:
        """Whether the rival obeys what is known of `edges`, as it is or with one latent rescaled."""
        if all(rival[edge] == rivals[0][edge] for edge in edges):
            return True
        ends = Counter(name for edge in edges for name in edge)
        is_loose = len(edges) <= 2 and any(ends[name] == 1 for name in ends.keys() & rescalable)
        return is_loose and all(rival[edge] for edge in edges)

    def doubted(edges: tuple[Edge, ...]) -> bool:
        if every_tie and model.edges[edges[0]] != model.edges[edges[-1]]:
            return True
        return not any(survives(rival, edges) for rival in rivals[1:])

    return single_changes(model, effect.cause, effect.outcome, doubted)


class _Trials:
    def __init__(self, effect: KnownEffect, steps: int) -> None:
        self._effect, self._steps = effect, steps
        self._budget = limits.Budget(steps, "steps")
        self.found: list[Remedy] = []
        self.unsettled = 0

    def _leaves_a_rival(self, answers: GraphAnswers) -> bool:
        """Most changes are ties, and many fail for a rival in hand, which is much quicker to see."""
        effect = self._effect
        if answers.graph.names != effect._answers.graph.names:
            return False
        quantity = total_effect(answers.graph, *effect._ends)
        return any(answers.keeps_apart(quantity, rival) for rival in effect._spread.rivals[1:_RIVALS_RETRIED])

    def tried(self, *changes: Change) -> KnownEffect | None:
        """The effect after `changes`, if it took a search to find that it is still not identified."""
        effect = self._effect
        self._budget.spend(_STEPS_PER_PART * (len(effect.model.kinds) + len(effect.model.edges)))
        try:
            model = changes[-1].apply()
            answers = GraphAnswers(model, model, self._steps)
            if changes[-1].kind == "tie" and self._leaves_a_rival(answers):
                return None
            after = KnownEffect(answers, effect.cause, effect.outcome)
        except LimitError:
            self.unsettled += 1
            return None
        except TheoryCheckError:
            # The change makes a loop singular, so there is no such model.
            return None
        self.unsettled += after.identified is None
        if after.identified:
            self.found.append(Remedy(changes, after))
        return None if after.identified else after

    def pairs(self) -> None:
        effect, seen = self._effect, set()
        enough = {(remedy.kinds[0], remedy.subjects[0]) for remedy in self.found}
        # Knowledge that excludes only some of the rivals can be half of a remedy.
        for first in single_changes(
            effect.model, effect.cause, effect.outcome, lambda edges: len(edges) == 1
        ):
            if first[:2] in enough:
                continue
            unsettled = self.unsettled
            halfway, self.unsettled = self.tried(first), unsettled
            for second in _changes_for(halfway) if halfway is not None else ():
                # Both changes are to the model as it was given, not to a variable that the first one added.
                is_own = all(name in effect.model.kinds for name in second.subject)
                if (
                    is_own
                    and second[:2] not in enough
                    and (pair := frozenset([first[:2], second[:2]])) not in seen
                ):
                    seen.add(pair)
                    self.tried(first, second)


def remedies(model: Model, cause: Name, outcome: Name, *, budget: Whole = limits.SEARCH_BUDGET) -> Remedies:
    """Each single change that identifies an effect with the graph known, and if need be each pair.

    A change observes a variable exactly, adds an observed parent or child of one, rules out an edge that is
    on no path from the cause to the outcome, or fixes or ties weights. The engine confirms each remedy.
    Pairs are tried if no single change works but a tie, or fixing the effect itself.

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
    effect = KnownEffect(GraphAnswers(model, model, steps), name_of(model, cause), name_of(model, outcome))
    if effect.identified:
        return Remedies(effect)
    trials, is_complete = _Trials(effect, steps), False
    with suppress(LimitError):
        for change in _changes_for(effect, every_tie=len(model.edges) <= _EDGES_FOR_EVERY_TIE):
            trials.tried(change)
        # Knowing the effect itself, or that two unrelated weights are equal, is no way to design a study.
        itself = ((effect.cause, effect.outcome),)
        if all(r.kinds == ("tie",) or (r.kinds, r.subjects) == (("fix",), itself) for r in trials.found):
            trials.pairs()
        is_complete = True
    if not is_complete:
        note_open("the budget ran out before every remedy was tried")
    return Remedies(effect, tuple(trials.found), trials.unsettled, is_complete)
