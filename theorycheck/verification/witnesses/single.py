"""Witnesses about one model: Theorem 1, and the failure of an assumption."""

from itertools import pairwise

from theorycheck.verification.facts.faithfulness import Imitation
from theorycheck.verification.facts.instances import Instance, fresh_budget
from theorycheck.verification.ledger import Ledger, Saved, expect

_LISTED_PATHS = 100


def expect_duals(me: Instance, ur: Instance) -> None:
    expect(not me.latents and not ur.measured, "the two models are not a SEM-ME and a SEM-UR")
    expect(me.kinds.keys() == ur.kinds.keys(), "the two models have different variables")
    expect(me.u_leaves == ur.latents, "the u-leaves are not the latents")
    expect({edge[::-1]: w for edge, w in me.weights.items()} == ur.weights, "the edges are not reversed")


def expect_path(
    ledger: Ledger, model: Instance, path: list[str], ends: tuple[str, str], product: str
) -> None:
    expect((path[0], path[-1]) == ends, "a path has other ends")
    expect(all(edge in model.weights for edge in pairwise(path)), "a path is not in the graph")
    weight = ledger.point.product(model.weights[edge] for edge in pairwise(path))
    expect(weight == ledger.point.read(product), "the product along a path is wrong")


def transpose(witness: Saved, ledger: Ledger) -> None:
    model, dual = ledger.model(witness["model"]), ledger.model(witness["dual"])
    me, ur = (model, dual) if model.measured else (dual, model)
    expect_duals(me, ur)
    expect(witness["method"] in ("entries", "blocks"), "the method is unknown")
    everything, inner = sorted(me.kinds), sorted(me.kinds.keys() - me.u_leaves)
    labels = {"me_rows": everything, "me_columns": inner, "ur_rows": inner, "ur_columns": everything}
    for key, names in labels.items():
        expect(sorted(witness[key]) == names, f"{key} are not the labels of that matrix")
    for key, names in (("row_permutation", everything), ("column_permutation", inner)):
        expect(sorted(witness[key]) == list(range(len(names))), f"{key} is not a permutation")
    # Each row of W^ME is combined as `Instance.columns` combines the columns of W^UR.
    down = zip(witness["me_columns"], witness["column_permutation"], strict=True)
    rows = me.forwards({name: ur.column_sum({witness["ur_rows"][i]: 1}) for name, i in down})
    for name, i in zip(witness["me_rows"], witness["row_permutation"], strict=True):
        column = ur.columns[witness["ur_columns"][i]]
        expect(rows.get(name, 0) == column, f"the row of {name} is not the column that it is paired with")


def inseparable(witness: Saved, ledger: Ledger) -> None:
    columns, point = ledger.model(witness["model"]).columns, ledger.point
    column, other, ratio = witness["column"], witness["proportional_to"], point.read(witness["ratio"])
    if other is None:
        expect(not columns[column] and not ratio, "the column is not zero")
    else:
        expect(column != other, "a column is compared with itself")
        expect(columns[column] == point.product([ratio, columns[other]]), "the columns are not in that ratio")


def cancellation(witness: Saved, ledger: Ledger) -> None:
    dossier = ledger.dossier(witness["model"])
    model, cause, outcome, paths = dossier.model, witness["cause"], witness["outcome"], witness["paths"]
    expect(model.is_ancestor(cause, outcome), "the outcome is no descendant of the cause")
    expect(outcome not in model.effects_of(cause), "the total effect is not zero")
    count = model.count_paths(cause, outcome)
    expect(witness["path_count"] == count, "the number of paths is wrong")
    expect(
        len({tuple(path) for path in paths}) == len(paths) == min(count, _LISTED_PATHS), "paths are missing"
    )
    for path, product in zip(paths, witness["products"], strict=True):
        expect_path(ledger, model, path, (cause, outcome), product)
    dossier.record_failure("a")


def replication(witness: Saved, ledger: Ledger) -> None:
    dossier, point, budget = ledger.dossier(witness["model"]), ledger.point, fresh_budget()
    model, variable, members = dossier.model.as_sem_me, witness["variable"], witness["replicated_by"]
    if witness["clause"] == "b2":
        problem = Imitation(model, variable, witness["apart_from"])
        applies = variable in model.u_leaves and problem.owner in model.parents[variable]
        expect(applies, "(b2) does not apply to these two")
    else:
        expect(witness["clause"] == "b1" and "apart_from" not in witness, "the clause is not b1 or b2")
        problem = Imitation(model, variable, variable)
    expect(set(members) <= problem.possible_parents(), "the set holds a variable that is no possible parent")
    expect(len(members) <= problem.most, "the set is too large")
    expect(sorted(members) == sorted(witness["coefficients"]), "the coefficients are not those of the set")
    rest = problem.target(model, budget)
    for name in members:
        rest = point.minus(rest, point.read(witness["coefficients"][name]), model.row(name, budget))
    expect(not rest, "the coefficients do not replicate the variable")
    expect(not problem.is_generic(members, budget), "the set replicates the variable at generic weights too")
    dossier.record_failure(witness["clause"])
