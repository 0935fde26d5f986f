"""Whether one graph can give another model's data, and whether two graphs allow the same data."""

from itertools import islice, permutations

from theorycheck.algebra.residues import CHANCE
from theorycheck.core import limits
from theorycheck.core.arguments import Whole, whole_number
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import DeferredVerdict, Verdict
from theorycheck.core.witnesses import Witness, make_witness
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.answers import KnownAnswers
from theorycheck.identify.known.cases import CaseTree
from theorycheck.identify.known.identified_sets import Certifier
from theorycheck.identify.known.polynomial.graph import EXISTENCE
from theorycheck.identify.known.polynomial.problem import SOLVER_CHANCE
from theorycheck.identify.known.polynomial.wording import ruled_out
from theorycheck.identify.known.rivals import Rival
from theorycheck.identify.question import Question
from theorycheck.models.assembly import name_missing_weights
from theorycheck.models.constraints import StatedWeights
from theorycheck.models.generic import with_generic_weights
from theorycheck.models.model import Model, arcs_of, changed, constraints_of, contents_of, require_model
from theorycheck.models.names import fresh_name, name_text, names_text

_EXPLAINS = "some weights on the graph give the model's data"
_EACH_EXPLAINS: tuple[Status, str] = "holds", "each graph can give the other's data"


def _obstacle(answers: KnownAnswers, proof: CaseTree, model: str, graph: str) -> str:
    """Why every case is excluded, in words."""
    nodes = list(map(name_text, answers.graph.names))
    if (reason := proof.excluded) is None:
        return f"whichever column {nodes[proof.split or 0]} is given, {graph}'s equations have no solution"
    if reason.by == "counting":
        columns = names_text(map(answers.directions.name, bits(reason.directions)))
        if reason.directions.bit_count() == 1:
            return f"none of its noises can have the column that {columns} has in {model}"
        return f"too few of its noises can have the columns that {columns} have in {model}"
    node = nodes[reason.node]
    if reason.by == "support":
        return f"{model} has no column that is non-zero at {node} and zero off its descendants in {graph}"
    return f"no choice of {model}'s columns solves the equation of the column of {node}"


def _by_linear_engine(answers: KnownAnswers, model: str, graph: str) -> Verdict | None:
    if (outer := answers.search()).base is None:
        reason = (
            f"no weights on {graph} give {model}'s data: {_obstacle(answers, outer.opening, model, graph)}"
        )
        return answers.verdict("fails", reason, Certifier.no_explanation)
    searches = map(answers.search, answers.pinnings())
    rival = next((Rival(found.solver, found.base) for found in searches if found.base), None)
    return None if rival is None else answers.verdict("holds", _EXPLAINS, lambda c: c.explanation(rival))


def _by_the_solver(answers: KnownAnswers, model: str, graph: str) -> Verdict | str:
    """A yes needs parameters that are admissible whatever the truth's are. Otherwise it may give a doubt."""
    found = answers.solved(EXISTENCE)
    is_same = _structure(answers.model) == _structure(answers.assumed)
    if solution := found.own_solution() if is_same else found.always_admissible():
        return answers.solver_verdict("holds", _EXPLAINS, "explanation", solution.to_dict)
    if found.count == "none":
        why = f"its solutions {ruled_out(found)}" if found.degree else "its equations have no solution"
        return answers.no(Question("model"), found, f"no weights on {graph} give {model}'s data: {why}", {})
    if found.status == "holds":
        return f"it can for some values of {model}'s parameters, but was not shown to for all"
    return found.doubt


def _structure(model: Model) -> tuple[object, ...]:
    """All that an analyst who assumes its graph knows."""
    fixed = {edge: model.edges[edge] for edge in model.fixed}
    contents = contents_of(model)
    return model.kinds, model.edges.keys(), model.bidirected, fixed, contents.constraints, contents.gaussian


def _explains(answers: KnownAnswers, model: str = "the model", graph: str = "the graph") -> Verdict:
    try:
        found: Verdict | str | None = _by_linear_engine(answers, model, graph) if answers.has_linear else None
        if found is None:
            found = _by_the_solver(answers, model, graph)
    except LimitError as error:
        found = f"the search takes {error}"
    if isinstance(found, Verdict):
        return found
    reason = f"whether {graph} can give {model}'s data is not settled: {found}"
    return Verdict("undecided", reason, answers.scope, answers.assumptions)


def explains(graph: Model, model: Model, *, budget: Whole = limits.SEARCH_BUDGET) -> Verdict:
    """Whether some weights on `graph` give the distribution of `model`.

    The witness of a yes has those weights, as the model `other`; that of a no excludes every case.

    Parameters
    ----------
    graph : Model
        Only its fixed and tied weights count. It must have the same seen variables as `model`.
    model : Model
        The truth, at its own weights.
    budget : int
        The steps that the search may take before it answers "undecided".

    Examples
    --------
    >>> chain, collider = tc.parse("A -> B -> C"), tc.parse("A -> B <- C")
    >>> tc.explains(tc.parse("A -> B -> C  A -> C"), chain).status, tc.explains(collider, chain).status
    ('holds', 'fails')
    """
    require_model(graph)
    require_model(model)
    return _explains(KnownAnswers(model, graph, whole_number(budget, "the budget")))


def _with_more_causes(model: Model, graph: Model) -> Model | None:
    """A `<->` allows any number of causes. This gives each clique more than `graph` has noises."""
    if not model.bidirected or constraints_of(model).others or _structure(model) == _structure(graph):
        return None
    import networkx

    kinds, edges = dict(model.kinds), StatedWeights(model.edges)
    arcs = networkx.Graph([pair for pair in arcs_of(model) if model.gaussian.isdisjoint(pair)])
    for clique in sorted(map(sorted, islice(networkx.find_cliques(arcs), limits.CLIQUES))):
        for _ in range(1 + len(graph.kinds)):
            kinds[cause := fresh_name("cause", kinds)] = "latent"
            edges |= dict.fromkeys((cause, name) for name in clique)
    return changed(model, kinds=kinds, edges=name_missing_weights(edges, graph.edges.values()))


def same_distributions(a: Model, b: Model, steps: int) -> Verdict:
    """Whether each graph explains the other at generic weights."""
    first, second = (with_generic_weights(graph, {*a.symbols, *b.symbols}) for graph in (a, b))
    parts: list[Verdict] = []
    for (model, name), (graph, other) in permutations([(first, "first"), (second, "second")]):
        parts.append(_explains(KnownAnswers(model, graph, steps), f"the {name}", f"the {other} graph"))
        if parts[-1].status != "fails" and (richer := _with_more_causes(model, graph)):
            answers = KnownAnswers(richer, graph, steps)
            refusal = answers.no_explanation(
                f"the {other} graph lacks the dependence that a <-> of the {name} allows"
            )
            parts[-1] = parts[-1] if refusal is None else refusal
        if parts[-1].status == "fails":
            del parts[:-1]
            break
    doubts = ((part.status, part.reason) for part in parts if part.status != "holds")
    status, reason = next(doubts, _EACH_EXPLAINS)

    def witness() -> Witness:
        if any(part.witness is None for part in parts):
            raise LimitError("too many terms to write the weights out")
        return make_witness("distributions", first, other=str(second), parts=[p.witness for p in parts])

    has_arcs = a.bidirected or b.bidirected
    is_bound = any(model.bidirected and constraints_of(model).others for model in (a, b))
    causes = ", for data in which each <-> is one linear cause" if is_bound else ""
    chance = SOLVER_CHANCE if any(SOLVER_CHANCE in part.scope for part in parts) else CHANCE
    noises = (
        Assumption.UNLESS_MARKED
        if contents_of(a).gaussian | contents_of(b).gaussian
        else Assumption.NON_GAUSSIAN
    )
    assumed = (noises, Assumption.ANY_DEPENDENCE) if has_arcs else (noises,)
    scope = f"at generic weights on each graph{causes}, {chance}"
    return DeferredVerdict(status, reason, scope, assumed, None if status == "undecided" else witness)
