"""The results of Yang et al. (NeurIPS 2022) as executable claims.

Each compares what the library derives from the groupings with what brute force finds in `Case`.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from theorycheck.auditing.cases import Candidate, Case, Group, fractions_of
from theorycheck.auditing.oracle.rivals import block, total_effects
from theorycheck.graphs.dag import bits
from theorycheck.identify.unknown.conditions import edge_conditions
from theorycheck.models.duality import dual
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents


class PaperClaim(NamedTuple):
    """`refute` says what is wrong with a case, if anything.

    `needs` is "aog" for the assumptions of Theorem 2, "dog" for those of Theorem 3, and None for none.
    """

    name: str
    statement: str
    families: tuple[str, ...]
    needs: str | None
    refute: Callable[[Case], str | None]


def _models(count: int) -> str:
    return f"{count} model{'s' * (count != 1)}"


def _transposed(case: Case) -> str | None:
    other = dual(case.model, case.family)
    names = other.causal_order
    parents = {parent for parent, _ in other.edges}
    effects = total_effects(len(names), fractions_of(other, names))
    rows = [name for name in names if other.kinds[name] != "latent"]
    columns = [name for name in names if other.kinds[name] != "measured" or name in parents]
    theirs = {
        (names[column], names[row]): (entry.numerator, entry.denominator)
        for row, entries in block(effects, [*map(names.index, rows)], [*map(names.index, columns)]).items()
        for column, entry in entries.items()
    }
    ours = mixing_matrix(case.model)
    same_labels = set(ours.rows) == set(columns) and set(ours.columns) == set(rows)
    if same_labels and {place: (entry.p, entry.q) for place, entry in ours.entries.items()} == theirs:
        return None
    return "its mixing matrix is not the transpose of its dual's"


def _identified_up_to(grouping: str, case: Case) -> str | None:
    found = case.admissible(grouping)
    if Counter(c.form for c in found) == Counter(map(case.form_of, case.classes[grouping])):
        return None
    return (
        f"its mixing matrix admits {_models(len(found))} under the assumptions, "
        f"which are not the {_models(case.classes[grouping].size)} of its {grouping.upper()} class"
    )


def _order_of_groups(candidate: Candidate) -> set[tuple[Group, Group]]:
    group = candidate.groups["aog"]
    order = {(group[parent], group[child]) for parent, child in candidate.weights}
    for middle in set(group.values()):
        order |= {(a, d) for a, b in order if b == middle for c, d in order if c == middle}
    return {(first, second) for first, second in order if first != second}


def _same_order(case: Case) -> str | None:
    others = (c for c in case.by_definition("aog") if c is not case.truth)
    if all(_order_of_groups(other) == _order_of_groups(case.truth) for other in others):
        return None
    return "another member of its AOG class orders the groups differently"


def _one_for_each_choice(grouping: str, case: Case, parts: frozenset[str] | None = None) -> str | None:
    predicted, kinds = case.classes[grouping], case.model.kinds
    # Known kinds leave no choice in a group whose centre, its first member, is observed exactly.
    options = (g[:1] if case.family == "me" and kinds[g[0]] == "observed" else g for g in predicted.groups)
    found = {
        frozenset(c.carriers.values() if case.family == "me" else _own_columns(c)): c
        for c in case.by_definition(grouping, parts)
    }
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


def _own_columns(candidate: Candidate) -> list[int]:
    return [column for column, carrier in candidate.carriers.items() if carrier in candidate.evidence.matrix]


def _same_edges(case: Case) -> str | None:
    for member in case.by_definition("dog"):
        # A SEM-ME's new centre takes the place of the old; a SEM-UR keeps its names.
        moved = member.carriers if case.family == "me" else {}
        name = moved | {new: old for old, new in moved.items()}
        if {(name.get(a, a), name.get(b, b)) for a, b in member.weights} != case.truth.weights.keys():
            return "another member of its DOG class has different edges across the groups"
    return None


def _sparsest(case: Case) -> str | None:
    inside = case.by_definition("dog")
    outside = [len(c.weights) for c in case.by_definition("aog") if c not in inside]
    most = max(len(member.weights) for member in inside)
    if not outside or min(outside) > most:
        return None
    return f"its DOG class has a member with {most} edges, and its AOG class another with {min(outside)}"


def _class_size(grouping: str, reading: str, case: Case) -> str | None:
    found = len(case.admissible(grouping, kinds_known=reading != "kinds unknown"))
    predicted = (
        case.classes[grouping].size if reading == "corrected" else case.classes[grouping].group_product
    )
    if found == predicted:
        return None
    return f"its groups' sizes multiply to {predicted}, but its mixing matrix admits {_models(found)}"


def _obstacles(grouping: str, view: OrientedModel) -> list[int]:
    """The nu-leaf nodes, or observed variables, that the criterion of Corollary 1 or 2 objects to."""
    if grouping == "dog":
        return [view.vertices(c.parent, c.child)[0] for c in edge_conditions(view) if not c.satisfied]
    of_leaves = {view.dag.ancestors[leaf] for leaf in bits(view.leaves)}
    return [vertex for vertex, above in enumerate(view.dag.ancestors) if above | 1 << vertex in of_leaves]


def _uniqueness(grouping: str, reading: str, case: Case) -> str | None:
    found = len(case.admissible(grouping, kinds_known=reading != "kinds unknown"))
    obstacles = _obstacles(grouping, case.view)
    if reading == "corrected":
        obstacles = [v for v in obstacles if case.model.kinds[case.view.names[v]] == "measured"]
    if (found == 1) == (not obstacles):
        return None
    return f"the criterion {'fails' if obstacles else 'holds'}, but its mixing matrix admits {_models(found)}"


def _one_structure(case: Case) -> str | None:
    latents = case.evidence.latents
    structures = {
        (
            frozenset(edge for edge in c.weights if edge[0] not in latents),
            tuple(sorted(tuple(sorted(b for a, b in c.weights if a == latent)) for latent in latents)),
        )
        for c in case.admissible("dog")
    }
    return None if len(structures) == 1 else f"its mixing matrix admits {len(structures)} structures"


def _stars(case: Case) -> str | None:
    edges = [(a, b) if case.family == "me" else (b, a) for a, b in case.model.edges]
    inner = {parent for parent, _ in edges}
    for grouping, predicted in case.classes.items():
        for group in (group for group in predicted.groups if len(group) > 1):
            induced = {(a, b) for a, b in edges if a in group and b in group}
            centres = inner.intersection(group)
            if len(centres) != 1 or induced != {(c, v) for c in centres for v in group if v != c}:
                return f"the {grouping.upper()} group {{{', '.join(group)}}} is not a star"
    return None


def refute_rewiring(model: Model) -> str | None:
    """Remark 1, for a numeric model whose latents may have parents."""
    rewired, names = rewire_latents(model), model.variables
    if any(rewired.kinds[child] == "latent" for _, child in rewired.edges):
        return "a latent still has a parent after rewiring"
    observed = [variable for variable, name in enumerate(names) if model.kinds[name] == "observed"]
    # An observed row holds the effects of the other observed variables, and of every noise.
    before, after = (total_effects(len(names), fractions_of(m, names)) for m in (model, rewired))
    if all(before[variable] == after[variable] for variable in observed):
        return None
    return "rewiring changes a total effect or the mixing matrix"


def _corollary(number: int, grouping: str, me: str, ur: str, corrected: str) -> list[PaperClaim]:
    name, size = (
        f"Corollary {number}",
        f"the size of the {grouping.upper()} class is the product of the groups' sizes",
    )
    unique = "a SEM-ME is unique if and only if"
    rows = [
        ("(i), SEM-UR", size, _UR, _class_size, "printed"),
        ("(i)", size, _ME, _class_size, "printed"),
        (
            "(i), corrected",
            f"{size}, counting a group with an observed centre as 1",
            _ME,
            _class_size,
            "corrected",
        ),
        ("(i), kinds unknown", f"{size}, if any variable may be measured", _ME, _class_size, "kinds unknown"),
        ("(ii)", f"{unique} {me}", _ME, _uniqueness, "printed"),
        ("(ii), corrected", f"{unique} {corrected}", _ME, _uniqueness, "corrected"),
        (
            "(ii), kinds unknown",
            f"{unique} {me}, if any variable may be measured",
            _ME,
            _uniqueness,
            "kinds unknown",
        ),
        ("(iii)", f"a SEM-UR is unique if and only if {ur}", _UR, _uniqueness, "printed"),
    ]
    return [
        PaperClaim(name + part, statement, families, grouping, partial(refute, grouping, reading))
        for part, statement, families, refute, reading in rows
    ]


_ME, _UR, _BOTH = ("me",), ("ur",), ("me", "ur")

REMARK = "Remark 1"
REMARK_STATEMENT = (
    "rewiring latents to roots keeps the mixing matrix and the effects among observed variables"
)

CLAIMS = (
    PaperClaim(
        "Theorem 1", "the mixing matrices of a model and its dual are transposes", _BOTH, None, _transposed
    ),
    PaperClaim(
        "Theorem 2",
        "a model is identified up to its AOG class",
        _BOTH,
        "aog",
        partial(_identified_up_to, "aog"),
    ),
    PaperClaim(
        "Theorem 3",
        "a model is identified up to its DOG class",
        _BOTH,
        "dog",
        partial(_identified_up_to, "dog"),
    ),
    PaperClaim(
        "Proposition 1", "an AOG class has one causal order among its groups", _BOTH, "aog", _same_order
    ),
    PaperClaim(
        "Proposition 2",
        "an AOG class has one model for each choice of centres",
        _BOTH,
        "aog",
        partial(_one_for_each_choice, "aog"),
    ),
    PaperClaim(
        "Proposition 2, DOG",
        "a DOG class has one model for each choice of centres",
        _BOTH,
        "dog",
        partial(_one_for_each_choice, "dog"),
    ),
    PaperClaim(
        "Proposition 3", "a DOG class has the same edges across its groups", _BOTH, "dog", _same_edges
    ),
    PaperClaim(
        "Proposition 4", "the DOG class is strictly the sparsest in the AOG class", _BOTH, "dog", _sparsest
    ),
    *_corollary(
        1,
        "aog",
        "no u-leaf has the ancestors of a nu-leaf node",
        "no latent has the descendants of an observed variable",
        "no u-leaf has the ancestors of a measured nu-leaf node",
    ),
    *_corollary(
        2,
        "dog",
        "every edge into a u-leaf satisfies Condition 1",
        "every edge out of a latent satisfies Condition 2",
        "every edge from a measured variable into a u-leaf satisfies Condition 1",
    ),
    PaperClaim("Corollary 3", "the structure of a SEM-UR is unique", _UR, "dog", _one_structure),
    *(
        PaperClaim(
            name,
            f"every model with the same mixing matrix and {grouping.upper()}{which} "
            "comes from a choice of centres",
            _BOTH,
            grouping,
            partial(_one_for_each_choice, grouping, parts=frozenset(parts)),
        )
        for name, grouping, which, parts in (
            ("Definition 5, literally", "aog", ", faithful or not,", []),
            ("Definition 7, literally", "dog", ", faithful or not,", []),
            ("Definition 7, with (a)", "dog", " that satisfies (a)", ["a"]),
        )
    ),
    PaperClaim("Star shape", "each group induces a star around its centre", _BOTH, None, _stars),
)
