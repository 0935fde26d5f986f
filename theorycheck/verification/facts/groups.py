"""The two groupings, read straight from Definitions 4 and 6."""

from collections import Counter
from collections.abc import Iterable

from theorycheck.verification.facts.instances import Instance


def common_parents(model: Instance, children: Iterable[str]) -> set[str]:
    """The variables that are parents of every one of `children`."""
    fewest, *others = sorted((model.parents[child] for child in children), key=len)
    return {name for name in fewest if all(name in parents for parents in others)}


def centres_of(instance: Instance, level: str) -> dict[str, str]:
    """Each variable's centre in the grouping "aog" or "dog"."""
    return _centres(instance.as_sem_me, level)


def direct_centres(model: Instance) -> dict[str, str]:
    """Each variable's centre by Condition 1 alone, in a model that may have latents too."""
    return _centres(model, "dog")


def _centres(model: Instance, level: str) -> dict[str, str]:
    centres = {name: name for name in model.kinds}
    common: dict[str, set[str]] = {}
    for leaf in model.u_leaves:
        if not model.parents[leaf]:
            continue
        # Only the last parent can come after all the others.
        parent = max(model.parents[leaf], key=model.position.__getitem__)
        others = model.parents[leaf].keys() - {parent}
        if level == "aog":
            joins = all(model.is_ancestor(name, parent) for name in others)
        else:
            if parent not in common:
                common[parent] = common_parents(model, model.children[parent]).intersection(
                    model.parents[parent]
                )
            joins = others <= common[parent]
        if joins:
            centres[leaf] = parent
    return centres


def partition(centres: dict[str, str]) -> set[frozenset[str]]:
    groups: dict[str, set[str]] = {}
    for name, centre in centres.items():
        groups.setdefault(centre, set()).add(name)
    return set(map(frozenset, groups.values()))


def grouping_signature(model: Instance, level: str) -> object:
    """The groups; in a SEM-UR a latent is known by its column, not its name."""
    centres = centres_of(model, level)
    if model.measured:
        return partition(centres)
    return Counter(
        (model.directions[name], None if centre in model.latents else centre)
        for name, centre in centres.items()
    )


def without_latent_names(model: Instance, *, weighted: bool) -> object:
    """The model up to the names and scales of its latents, or unless `weighted`, its graph."""
    edges = {
        edge: w if weighted else None for edge, w in model.weights.items() if edge[0] not in model.latents
    }
    latents = [model.directions[h] if weighted else frozenset(model.children[h]) for h in model.latents]
    return edges, Counter(latents)
