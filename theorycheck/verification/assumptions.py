"""Witnesses about one model: Theorem 1, and the failure of an assumption."""

import math
from fractions import Fraction
from itertools import pairwise

from theorycheck.formats.graphs.language import parse
from theorycheck.verification.arithmetic import Instance, Point, Row, Saved, expect, rank

_LISTED_PATHS = 100


def transpose(witness: Saved, point: Point) -> None:
    model, dual = (Instance.of(parse(witness[key]), point) for key in ("model", "dual"))
    me, ur = (model, dual) if model.measured else (dual, model)
    expect(not me.latents and not ur.measured, "the two models are not a SEM-ME and a SEM-UR")
    expect(me.kinds.keys() == ur.kinds.keys(), "the two models have different variables")
    expect(me.u_leaves == ur.latents, "the u-leaves are not the latents")
    expect({edge[::-1]: w for edge, w in me.weights.items()} == ur.weights, "the edges are not reversed")
    expect(witness["method"] in ("entries", "blocks"), "the method is unknown")
    everything, inner = sorted(me.kinds), sorted(me.kinds.keys() - me.u_leaves)
    labels = {"me_rows": everything, "me_columns": inner, "ur_rows": inner, "ur_columns": everything}
    for key, names in labels.items():
        expect(sorted(witness[key]) == names, f"{key} are not the labels of that matrix")
    for key, names in (("row_permutation", everything), ("column_permutation", inner)):
        expect(sorted(witness[key]) == list(range(len(names))), f"{key} is not a permutation")
    across = {
        name: witness["ur_columns"][i]
        for name, i in zip(witness["me_rows"], witness["row_permutation"], strict=True)
    }
    down = {
        name: witness["ur_rows"][i]
        for name, i in zip(witness["me_columns"], witness["column_permutation"], strict=True)
    }
    for name in everything:
        row = {down[column]: entry for column, entry in me.effects[name].items() if column in down}
        expect(row == ur.columns[across[name]], f"the row of {name} is not the column that it is paired with")


def inseparable(witness: Saved, point: Point) -> None:
    columns = Instance.of(parse(witness["model"]), point).columns
    column, other, ratio = witness["column"], witness["proportional_to"], point.read(witness["ratio"])
    if other is None:
        expect(not columns[column] and not ratio, "the column is not zero")
    else:
        expect(column != other, "a column is compared with itself")
        scaled = {row: ratio * entry for row, entry in columns[other].items()}
        expect(columns[column] == scaled, "the columns are not in that ratio")


def cancellation(witness: Saved, point: Point) -> None:
    model = Instance.of(parse(witness["model"]), point)
    cause, outcome, paths = witness["cause"], witness["outcome"], witness["paths"]
    expect(cause in model.ancestors(outcome), "the outcome is no descendant of the cause")
    expect(cause not in model.effects[outcome], "the total effect is not zero")
    count = Instance(model.kinds, dict.fromkeys(model.weights, Fraction(1))).effects[outcome][cause]
    expect(witness["path_count"] == count, "the number of paths is wrong")
    expect(
        len({tuple(path) for path in paths}) == len(paths) == min(count, _LISTED_PATHS), "paths are missing"
    )
    for path, product in zip(paths, witness["products"], strict=True):
        expect((path[0], path[-1]) == (cause, outcome), "a path has other ends")
        expect(all(edge in model.weights for edge in pairwise(path)), "a path is not in the graph")
        weights = (model.weights[edge] for edge in pairwise(path))
        expect(math.prod(weights) == point.read(product), "the product along a path is wrong")


def replication(witness: Saved, point: Point) -> None:
    model = Instance.of(parse(witness["model"]), point).as_sem_me()
    variable, members = witness["variable"], witness["replicated_by"]
    noises, owner, most = model.ancestors(variable), variable, len(model.parents[variable])
    if witness["clause"] == "b2":
        owner = witness["apart_from"]
        expect(
            variable in model.u_leaves and owner in model.parents[variable],
            "(b2) does not apply to these two",
        )
        noises -= {owner}
        most = len(model.parents[variable] | model.parents[owner]) - 1
    else:
        expect(witness["clause"] == "b1" and "apart_from" not in witness, "the clause is not b1 or b2")
    before = model.ancestors(owner)
    possible = before | {leaf for leaf in model.u_leaves - {owner} if model.parents[leaf] <= before}
    expect(set(members) <= possible, "the set holds a variable that is no possible parent")
    expect(len(members) <= most, "the set is too large")
    expect(sorted(members) == sorted(witness["coefficients"]), "the coefficients are not those of the set")

    def rows(instance: Instance) -> list[Row]:
        full = (instance.effects[name] for name in (*members, variable))
        return [{noise: entry for noise, entry in row.items() if noise in noises} for row in full]

    *sources, target = rows(model)
    coefficients = [point.read(witness["coefficients"][name]) for name in members]
    for noise in noises:
        total = sum(c * row.get(noise, 0) for c, row in zip(coefficients, sources, strict=True))
        expect(total == target.get(noise, 0), "the coefficients do not replicate the variable")
    generic = rows(Instance(model.kinds, {edge: point.draw(repr(edge)) for edge in model.weights}))
    expect(rank(generic) > rank(generic[:-1]), "the set replicates the variable at generic weights too")
