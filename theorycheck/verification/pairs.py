"""Witnesses about two models: that they are equivalent, that they are not, or that they are twins."""

from collections import Counter
from collections.abc import Hashable

from theorycheck.formats.graphs.language import parse
from theorycheck.verification.arithmetic import Instance, Point, Row, Saved, expect


def _both(witness: Saved, point: Point) -> tuple[Instance, Instance]:
    return Instance.of(parse(witness["model"]), point), Instance.of(parse(witness["other"]), point)


def _seen_kinds(model: Instance) -> dict[str, str]:
    return {name: kind for name, kind in model.kinds.items() if kind != "latent"}


def direction(column: Row) -> Hashable:
    first = column[min(column)] if column else 1
    return frozenset((row, entry / first) for row, entry in column.items())


def centres_of(instance: Instance, level: str) -> dict[str, str]:
    """Each variable's centre, read straight from Definitions 4 and 6."""
    model = instance.as_sem_me()
    centres = {name: name for name in model.kinds}
    for leaf in model.u_leaves:
        for parent in model.parents[leaf]:
            others = model.parents[leaf] - {parent}
            if level == "aog":
                joins = others <= model.ancestors(parent)
            else:
                joins = all(others <= model.parents[name] for name in (parent, *model.children[parent]))
            if joins:
                centres[leaf] = parent
    return centres


def _partition(centres: dict[str, str]) -> set[frozenset[str]]:
    groups: dict[str, set[str]] = {}
    for name, centre in centres.items():
        groups.setdefault(centre, set()).add(name)
    return set(map(frozenset, groups.values()))


def grouping_signature(model: Instance, level: str) -> object:
    """The groups; in a SEM-UR a latent is known by its column, not its name."""
    centres = centres_of(model, level)
    if model.measured:
        return _partition(centres)
    return Counter(
        (direction(model.columns[name]), None if centre in model.latents else centre)
        for name, centre in centres.items()
    )


def _same_mixing(witness: Saved, first: Instance, second: Instance, point: Point) -> None:
    permutation, scales = witness["permutation"], witness["scales"]
    expect(_seen_kinds(first).keys() == _seen_kinds(second).keys(), "the matrices have different rows")
    expect(sorted(permutation) == sorted(scales) == sorted(second.columns), "some columns are not listed")
    expect(sorted(permutation.values()) == sorted(first.columns), "the columns are not paired one to one")
    for column, source in permutation.items():
        scale = point.read(scales[column])
        scaled = {row: scale * entry for row, entry in first.columns[source].items()}
        expect(
            scale and second.columns[column] == scaled,
            f"the column {column} is not that multiple of {source}",
        )


def _level(witness: Saved) -> str:
    expect(witness["level"] in ("mixing", "aog", "dog"), "the level is unknown")
    return str(witness["level"])


def equivalence(witness: Saved, point: Point) -> None:
    first, second = _both(witness, point)
    _same_mixing(witness, first, second, point)
    if (level := _level(witness)) != "mixing":
        expect(_seen_kinds(first) == _seen_kinds(second), "the kinds of the variables differ")
        expect(grouping_signature(first, level) == grouping_signature(second, level), "the groups differ")


def difference(witness: Saved, point: Point) -> None:
    first, second = _both(witness, point)
    level = _level(witness)
    if witness["differs"] == "variable":
        kinds = [_seen_kinds(model).get(witness["variable"]) for model in (first, second)]
        expect(kinds[0] != kinds[1] and (level != "mixing" or None in kinds), "the variable is alike in both")
    elif witness["differs"] == "column":
        holder, rival = {"model": (first, second), "other": (second, first)}[witness["of"]]
        sought = direction(holder.columns[witness["column"]])
        here, there = (
            list(map(direction, model.columns.values())).count(sought) for model in (holder, rival)
        )
        expect(here > there, "the column has a match in the other model")
    else:
        expect(witness["differs"] == "groups" and level != "mixing", "what differs is unknown")
        for key, model in (("groups", first), ("other_groups", second)):
            expect(
                set(map(frozenset, witness[key])) == _partition(centres_of(model, level)), f"{key} are wrong"
            )
        expect(
            grouping_signature(first, level) != grouping_signature(second, level), "the groups are the same"
        )


def without_latent_names(model: Instance, *, weighted: bool) -> object:
    edges = {
        edge: w if weighted else None for edge, w in model.weights.items() if edge[0] not in model.latents
    }
    latents = [
        direction(model.columns[h]) if weighted else frozenset(model.children[h]) for h in model.latents
    ]
    return edges, Counter(latents)


def twin(witness: Saved, point: Point) -> None:
    first, second = _both(witness, point)
    expect(first.kinds == second.kinds, "the two models differ in their variables or kinds")
    _same_mixing(witness, first, second, point)
    if "centres" in witness:
        moved = {name for name, source in witness["permutation"].items() if name != source}
        expect(set(witness["centres"]) == moved & (first.u_leaves | first.latents), "the centres are wrong")
    about, pair = witness["differs"], tuple(witness["variables"])
    if about in ("model", "structure") and not pair:
        values = [without_latent_names(model, weighted=about == "model") for model in (first, second)]
    elif about == "effect":
        cause, outcome = pair
        values = [model.effects[outcome].get(cause) for model in (first, second)]
    else:
        expect(about in ("edge", "weight"), "what differs is unknown")
        expect(pair in first.weights, "the model has no such edge")
        values = [m.weights.get(pair) if about == "weight" else pair in m.weights for m in (first, second)]
    expect(values[0] != values[1], f"the {about} is the same in both models")


def merger(witness: Saved, point: Point) -> None:
    first, second = _both(witness, point)
    latent, pair = witness["latent"], tuple(witness["variables"])
    expect(latent in first.latents, "what is dropped is no latent")
    kinds = {name: kind for name, kind in first.kinds.items() if name != latent}
    weights = {edge: weight for edge, weight in first.weights.items() if edge[0] != latent}
    expect((second.kinds, second.weights) == (kinds, weights), "the other model is not this one without it")
    directions = [{direction(c) for c in model.columns.values() if c} for model in (first, second)]
    expect(directions[0] == directions[1], "the latent has a column of its own")
    if witness["differs"] == "edge":
        expect(pair in first.weights and pair not in second.weights, "the edge is not one that is lost")
    else:
        expect(witness["differs"] in ("model", "structure") and not pair, "what differs is unknown")
