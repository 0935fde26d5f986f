"""How each claim is put to the test. A check says what is wrong with a case, or gives None.

Each compares what the library derives from the groupings with what the oracle finds by brute force.
"""

from collections import Counter
from itertools import product
from typing import Literal

from theorycheck.auditing.cases import Case, Group, fractions_of, groups_of
from theorycheck.auditing.oracle import Candidate, mixing_block, normal_form, total_effects
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import count
from theorycheck.core.witnesses import Parts
from theorycheck.graphs.dag import bits
from theorycheck.identify.dispatch import check
from theorycheck.identify.unknown.classes import edge_conditions
from theorycheck.models.duality import dual
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import with_root_latents

# What is wrong with a case, if anything.
Objection = str | None
# Corollaries 1 and 2 as they stand, with only measured centres giving way, or with no kinds known.
Reading = Literal["printed", "corrected", "kinds unknown"]


def _models(number: int) -> str:
    return count(number, "model")


def transposed(case: Case) -> Objection:
    other = dual(case.model, case.orientation.family)
    names, parents = other.causal_order, {parent for parent, _ in other.edges}
    kinds = ["observed" if other.kinds[n] == "measured" and n in parents else other.kinds[n] for n in names]
    matrix, columns = mixing_block(kinds, fractions_of(other, names))
    theirs = {(names[c], names[row]): entry for row in matrix for c, entry in matrix[row].items()}
    ours = mixing_matrix(case.model)
    labels = [{names[variable] for variable in side} for side in (columns, matrix)]
    if [set(ours.rows), set(ours.columns)] == labels and ours.entries == theirs:
        return None
    return "its mixing matrix is not the transpose of its dual's"


def identified_up_to(grouping: Grouping, case: Case) -> Objection:
    found, predicted = case.admissible(grouping), case.classes[grouping]
    forms = Counter(map(case.form_of, predicted))
    if predicted.size == len(found) and forms == Counter(c.form for c in found):
        return None
    return (
        f"its mixing matrix admits {_models(len(found))} under the assumptions, "
        f"which are not the {_models(predicted.size)} of its {grouping.upper()} class"
    )


def _order_of_groups(candidate: Candidate) -> set[tuple[Group, Group]]:
    group = groups_of(candidate)["aog"]
    order = {(group[parent], group[child]) for parent, child in candidate.weights}
    for middle in set(group.values()):
        order |= {(a, d) for a, b in order if b == middle for c, d in order if c == middle}
    return {(first, second) for first, second in order if first != second}


def same_order(case: Case) -> Objection:
    others = (c for c in case.by_definition("aog") if c is not case.truth)
    if all(_order_of_groups(other) == _order_of_groups(case.truth) for other in others):
        return None
    return "another member of its AOG class orders the groups differently"


def one_for_each_choice(grouping: Grouping, case: Case, parts: Parts | None = None) -> Objection:
    predicted, kinds = case.classes[grouping], case.model.kinds
    # A SEM-ME's group starts with its centre, and known kinds may leave no other choice.
    options = (g if case.orientation.can_give_way(kinds[g[0]]) else g[:1] for g in predicted.groups)
    found = {candidate.centres: candidate for candidate in case.by_definition(grouping, parts)}
    choices = list(product(*(group for group in options if len(group) > 1)))
    if len(found) != len(choices):
        return f"its class has {_models(len(found))}, but the choices of centres give {len(choices)}"
    for choice in choices:
        chosen = {case.model.variables.index(name) for name in choice}
        matches = [candidate.form for centres, candidate in found.items() if chosen <= centres]
        if matches != [case.form_of(predicted.member(choice))]:
            return (
                f"the centres {{{', '.join(choice)}}} give {_models(len(matches))}, or not the one predicted"
            )
    return None


def same_edges(case: Case) -> Objection:
    for member in case.by_definition("dog"):
        # A SEM-ME's new centre takes the place of the old; a SEM-UR keeps its names.
        moved = {} if case.orientation.swaps_noises else member.carriers
        name = moved | {new: old for old, new in moved.items()}
        if {(name.get(a, a), name.get(b, b)) for a, b in member.weights} != case.truth.weights.keys():
            return "another member of its DOG class has different edges across the groups"
    return None


def sparsest(case: Case) -> Objection:
    inside = case.by_definition("dog")
    outside = [len(c.weights) for c in case.by_definition("aog") if c not in inside]
    most = max(len(member.weights) for member in inside)
    if not outside or min(outside) > most:
        return None
    return f"its DOG class has a member with {most} edges, and its AOG class another with {min(outside)}"


def class_size(grouping: Grouping, reading: Reading, case: Case) -> Objection:
    found = len(case.admissible(grouping, kinds_known=reading != "kinds unknown"))
    predicted = (
        case.classes[grouping].size if reading == "corrected" else case.classes[grouping].group_product
    )
    if found == predicted:
        return None
    return f"its groups' sizes multiply to {predicted}, but its mixing matrix admits {_models(found)}"


def _obstacles(grouping: Grouping, view: OrientedModel) -> list[int]:
    """The nu-leaf nodes, or observed variables, that the criterion of Corollary 1 or 2 objects to."""
    if grouping == "dog":
        return [view.vertices(c.parent, c.child)[0] for c in edge_conditions(view) if not c.satisfied]
    of_leaves = {view.dag.ancestors[leaf] for leaf in bits(view.leaves)}
    return [vertex for vertex, above in enumerate(view.dag.ancestors) if above | 1 << vertex in of_leaves]


def uniqueness(grouping: Grouping, reading: Reading, case: Case) -> Objection:
    found = len(case.admissible(grouping, kinds_known=reading != "kinds unknown"))
    obstacles = _obstacles(grouping, case.decided.view)
    if reading == "corrected":
        obstacles = [v for v in obstacles if case.decided.view.movable >> v & 1]
    if (found == 1) == (not obstacles):
        return None
    predicted = "not unique" if obstacles else "unique"
    return f"the criterion says that it is {predicted}, but its mixing matrix admits {_models(found)}"


def one_structure(case: Case) -> Objection:
    structures = {
        normal_form(dict.fromkeys(c.weights, 1), case.evidence.latents) for c in case.admissible("dog")
    }
    return None if len(structures) == 1 else f"its mixing matrix admits {len(structures)} structures"


def stars(case: Case) -> Objection:
    edges = [case.orientation.edge(*edge) for edge in case.model.edges]
    inner = {parent for parent, _ in edges}
    for grouping, predicted in case.classes.items():
        for group in (group for group in predicted.groups if len(group) > 1):
            induced = {(a, b) for a, b in edges if a in group and b in group}
            centres = inner.intersection(group)
            if len(centres) != 1 or induced != {(c, v) for c in centres for v in group if v != c}:
                return f"the {grouping.upper()} group {{{', '.join(group)}}} is not a star"
    return None


def with_inner_latents(model: Model) -> Model | None:
    """A model's graph with its measured variables latent instead, if one of those has a parent."""
    if not any(model.kinds[child] == "measured" for _, child in model.edges):
        return None
    kinds = {name: "latent" if kind == "measured" else kind for name, kind in model.kinds.items()}
    return build_model(kinds, model.edges)


def rewiring(model: Model) -> Objection:
    """Remark 1, for a numeric model whose latents may have parents."""
    rewired, names = with_root_latents(model), model.variables
    if any(rewired.kinds[child] == "latent" for _, child in rewired.edges):
        return "a latent still has a parent after rewiring"
    observed = [variable for variable, name in enumerate(names) if model.kinds[name] == "observed"]
    # An observed row holds the effects of the other observed variables, and of every noise.
    before, after = (total_effects(len(names), fractions_of(m, names)) for m in (model, rewired))
    if all(before[variable] == after[variable] for variable in observed):
        return None
    return "rewiring changes a total effect or the mixing matrix"


def minimality(case: Case) -> Objection:
    said, is_minimal = check(case.model).minimality.status, Assumption.MINIMALITY not in case.broken
    if said == ("holds" if is_minimal else "fails"):
        return None
    return f"minimality {said}, but {'no' if is_minimal else 'a'} faithful model has fewer latents"


def mixed_groups(grouping: Grouping, case: Case) -> Objection:
    groups = case.classes[grouping].groups
    predicted = {frozenset(map(case.model.variables.index, group)) for group in groups if len(group) > 1}
    if predicted == case.evidence.groups(grouping):
        return None
    return f"its {grouping.upper()} groups are not the sets of variables that trade noises"
