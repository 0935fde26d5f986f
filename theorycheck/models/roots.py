"""Rewiring latents that have parents into roots (Remark 1)."""

from theorycheck.algebra.elimination import Vectors, combination
from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.graphs.dag import bits
from theorycheck.models.constraints import UNCONSTRAINED
from theorycheck.models.language.places import placed
from theorycheck.models.model import (
    ARCS_AS_CAUSES,
    GAUSSIAN_SET_ASIDE,
    MARKS_SET_ASIDE,
    Model,
    changed,
    contents_of,
    expanded,
    graph_of,
)
from theorycheck.models.names import edge_text, names_text


def for_unknown_graph(model: Model) -> Model:
    """The model as the paper's theory takes it: acyclic, with latents for `<->`, and nothing else assumed."""
    explicit, written = expanded(model), contents_of(model)
    graph_of(explicit)
    stated = {
        MARKS_SET_ASIDE: written.constraints,
        GAUSSIAN_SET_ASIDE: written.gaussian,
        ARCS_AS_CAUSES: written.arcs,
    }
    if not (notices := [notice for notice, part in stated.items() if part]):
        return model
    return changed(explicit, notices=(*model.notices, *notices), constraints=UNCONSTRAINED, gaussian=())


def with_root_latents(model: Model) -> Model:
    """The model for an unknown graph, in which every latent is a root too."""
    return rewire_latents(for_unknown_graph(model))


def rewire_latents(model: Model) -> Model:
    """The model with every latent a root, the same mixing matrix and the same effects among the rest.

    Each directed path whose inner variables are all latent becomes one edge, weighted by its product.
    Each `X <-> Y` becomes a latent root H_X_Y. Marks and constraints keep their meaning, but those on an
    edge that is rewired are set free, with a notice. A model may have loops if no latent has a parent.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> tc.rewire_latents(tc.parse("L [latent]  X -> L [beta=a]  L -> Y [beta=b]")).edges["X", "Y"]
    a*b
    """
    model = expanded(model)
    if not (with_parents := {child for _, child in model.edges if model.kinds[child] == "latent"}):
        return model
    dag, names = graph_of(model), model.causal_order
    rewired = with_parents | {child for parent, child in model.edges if parent in with_parents}
    field = Field(weight for (_, child), weight in model.edges.items() if child in rewired)
    budget = limits.Budget(limits.EXPANDED_TERMS, "expanded terms while rewiring latents to roots")
    edges = {edge: weight for edge, weight in model.edges.items() if edge[1] not in rewired}
    inner: Vectors = {}
    reader, notices = WeightReader(), []
    for vertex, name in enumerate(names):
        if name not in rewired:
            continue
        direct = {p: field.element(model.edges[names[p], name]) for p in bits(dag.parents[vertex])}
        terms = [(field.one, direct), *((direct[p], inner[p]) for p in direct if p in inner)]
        equation = combination(terms, field, budget)
        if name in with_parents:
            inner[vertex] = equation
        for parent in sorted({source for _, sources in terms for source in sources}):
            text = edge_text(names[parent], name)
            if parent not in equation:
                notices.append(f"the paths {text} through latents cancel, leaving no edge")
            elif name not in with_parents:
                with placed(f"rewiring latents to roots, the weight of {text}"):
                    edges[names[parent], name] = reader.canonical(field, equation[parent])
    moved = names_text(names[vertex] for vertex in inner)
    notice = f"latents with parents were rewired to roots (Remark 1), with products as weights: {moved}"
    stated = contents_of(model).constraints
    kept = stated.kept(model.kinds, (edge for edge, _ in edges.items() & model.edges.items()), ())
    if kept != stated:
        notices.append("what was fixed, tied or constrained of the rewired edges was set free")
    return changed(model, edges=edges, notices=(*model.notices, notice, *notices), constraints=kept)
