"""Which check a witness on a known graph goes to, and the witness that two graphs allow the same data."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations, permutations

from theorycheck.core.witnesses import SOLVER_FORMAT, WITNESS_FORMAT
from theorycheck.models.names import name_text
from theorycheck.verification.context import Context, Saved, expect, expect_format, listed_in
from theorycheck.verification.known import solutions, witnesses
from theorycheck.verification.known.mixed import MixedNetwork
from theorycheck.verification.known.settings import Network, network_of

# For each kind, the check of the linear engine's witness and that of the solver's.
ON_A_GRAPH: dict[str, tuple[Callable[[Saved, Context], object], ...]] = {
    "cases": (witnesses.cases, solutions.cases),
    "rival": (witnesses.rival, solutions.rival),
    "explanation": (witnesses.explanation, solutions.explanation),
    "no_explanation": (witnesses.no_explanation, solutions.no_explanation),
}


def on_a_graph(witness: Saved, context: Context) -> object:
    is_solved = witness.get("format") != WITNESS_FORMAT
    expect_format(witness, SOLVER_FORMAT if is_solved else WITNESS_FORMAT, "the witness")
    return ON_A_GRAPH[witness["kind"]][is_solved](witness, context)


def _is_generic(graph: Network) -> bool:
    """Whether each free weight, or tie, that no other constraint binds has a symbol of its own."""
    edges, bound = graph.model.edges, {*graph.fixed, *(p for c in graph.others for p in c.parameters)}
    uses = Counter(symbol for weight in edges.values() for symbol in weight.free_symbols)
    tie_of = {edge: tie for tie in graph.ties for edge in tie}
    ties = {tie_of.get(edge, frozenset([edge])) for edge in edges}
    return all(uses[edges[min(tie)]] == len(tie) for tie in ties if bound.isdisjoint(tie))


def _without_causes(text: str, witness: Saved, context: Context) -> str:
    """The model less the latent roots that neither graph has, each of which must lie on a clique of `<->`."""
    found = context.kept(MixedNetwork, text)
    model = found.model
    for kinds in (context.parsed(witness[key]).kinds for key in ("model", "other")):
        extra = [name for name in model.kinds if name not in kinds]
        pairs = [set(pair) for name in extra for pair in combinations(found.children[name], 2)]
        are_roots = all(model.kinds[name] == "latent" and not found.parents[name] for name in extra)
        are_allowed = all(pair in model.bidirected and found.gaussian.isdisjoint(pair) for pair in pairs)
        if pairs and are_roots and are_allowed and not found.others:
            return str(model.remove("; ".join(map(name_text, extra))))
    return text


def distributions(witness: Saved, context: Context) -> None:
    graphs = [network_of(context, witness[key]) for key in ("model", "other")]
    parts = listed_in(witness, "parts")
    holds = parts[0]["kind"] == "explanation"
    kinds = ["explanation"] * 2 if holds else ["no_explanation"]
    expect([part["kind"] for part in parts] == kinds, "its parts are not two explanations, or one obstacle")
    orders = list(permutations(graph.content for graph in graphs))
    for number, part in enumerate(parts):
        # A no may be for data with more causes behind a <-> than one.
        texts = part["model"] if holds else _without_causes(part["model"], witness, context), part["graph"]
        pair = tuple(network_of(context, text).content for text in texts)
        expect(pair == orders[number] or (not holds and pair in orders), "a part is about other graphs")
        on_a_graph(part, context)
    if holds:
        expect(all(map(_is_generic, graphs)), "its weights are not generic")
        if any(len(part) == 2 for graph in graphs for c in graph.others for part in c.parameters):
            context.skip("", "the weights that a constraint binds are taken only at the values given")
