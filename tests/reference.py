"""The theory by brute force from its definitions, on plain dicts of fractions.

It imports nothing from the package. A model is a pair (kinds, weights).
"""

import random
from fractions import Fraction
from itertools import combinations, pairwise, permutations
from math import prod
from typing import NamedTuple


class Plain(NamedTuple):
    kinds: dict
    weights: dict

    def of_kind(self, *kinds):
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def parents(self, name):
        return {parent for parent, child in self.weights if child == name}

    def children(self, name):
        return {child for parent, child in self.weights if parent == name}

    def ancestors(self, name):
        return self.parents(name).union(*(self.ancestors(parent) for parent in self.parents(name)))

    def descendants(self, name):
        return {other for other in self.kinds if name in self.ancestors(other)}

    def u_leaves(self):
        return [name for name in self.of_kind("measured") if not self.children(name)]

    def paths(self, cause, outcome):
        if cause == outcome:
            return [(cause,)]
        return [(cause, *rest) for child in self.children(cause) for rest in self.paths(child, outcome)]

    def effect(self, cause, outcome):
        steps = (pairwise(path) for path in self.paths(cause, outcome))
        return sum((prod(self.weights[edge] for edge in path) for path in steps), Fraction(0))

    def columns(self):
        """W^ME or W^UR as {noise: {row: entry}}."""
        rows = self.of_kind("observed", "measured")
        noises = [name for name in self.kinds if name not in self.u_leaves()]
        return {noise: {row: self.effect(noise, row) for row in rows} for noise in noises}

    def overall_columns(self):
        rows = self.of_kind("observed", "measured")
        errors = [{row: Fraction(row == name) for row in rows} for name in self.of_kind("measured")]
        return [*self.columns().values(), *errors]

    def as_sem_me(self):
        if self.of_kind("measured"):
            return self
        kinds = {name: "measured" if kind == "latent" else "observed" for name, kind in self.kinds.items()}
        return Plain(kinds, {edge[::-1]: weight for edge, weight in self.weights.items()})


def reduced(matrix):
    """The non-zero rows of the reduced row echelon form."""
    rows, done = [list(row) for row in matrix], []
    for column in range(len(rows[0]) if rows else 0):
        pivot = next((row for row in rows if row[column]), None)
        if pivot is not None:
            rows.remove(pivot)
            pivot = [entry / pivot[column] for entry in pivot]
            rows, done = (
                [[x - r[column] * y for x, y in zip(r, pivot, strict=True)] for r in part]
                for part in (rows, done)
            )
            done.append(pivot)
    return done


def direction(column):
    entries = sorted((row, entry) for row, entry in column.items() if entry)
    return tuple((row, entry / entries[0][1]) for row, entry in entries)


def same_mixing(first, second):
    rows = [sorted(model.of_kind("observed", "measured")) for model in (first, second)]
    columns = [sorted(map(direction, model.overall_columns())) for model in (first, second)]
    return rows[0] == rows[1] and columns[0] == columns[1]


def separable(model):
    directions = [direction(column) for column in model.overall_columns()]
    return () not in directions and len(set(directions)) == len(directions)


def faithful_a(model):
    return all(model.effect(cause, name) for name in model.kinds for cause in model.ancestors(name))


def fine_tuned_sets(given):
    """Every (clause, variable, set) that violates faithfulness (b)."""
    model = given.as_sem_me()
    draw = random.Random(0)
    generic = Plain(model.kinds, {edge: Fraction(draw.randrange(1, 10**12)) for edge in model.weights})
    tables = [{(c, o): m.effect(c, o) for c in m.kinds for o in m.kinds} for m in (model, generic)]

    def replicates(table, members, variable, noises):
        rows = [[table[noise, name] for noise in noises] for name in (*members, variable)]
        return len(reduced(rows)) == len(reduced(rows[:-1]))

    def search(clause, variable, owner, most):
        before = model.ancestors(owner)
        possible = before | {
            leaf for leaf in model.u_leaves() if leaf != owner and model.parents(leaf) <= before
        }
        noises = sorted(model.ancestors(variable) - {owner})
        return {
            (clause, variable, frozenset(members))
            for size in range(most + 1)
            for members in combinations(sorted(possible), size)
            if replicates(tables[0], members, variable, noises)
            and not replicates(tables[1], members, variable, noises)
        }

    found = set()
    for name in model.kinds:
        found |= search("b1", name, name, len(model.parents(name)))
        for parent in model.parents(name) if name in model.u_leaves() else ():
            found |= search("b2", name, parent, len(model.parents(name) | model.parents(parent)) - 1)
    return found


def conditions(model):
    """{edge: (variables for clause (a), pairs for clause (b))}, each condition from its own wording."""
    found = {}
    for leaf in model.u_leaves():
        for parent in model.parents(leaf):
            first = model.parents(leaf) - {parent} - model.parents(parent)
            siblings = model.children(parent) - {leaf}
            found[parent, leaf] = (
                first,
                {(j, k) for k in siblings for j in model.parents(leaf) - model.parents(k)},
            )
    for latent in model.of_kind("latent"):
        for child in model.children(latent):
            first = model.children(latent) - {child} - model.children(child)
            others = model.parents(child) - {latent}
            found[latent, child] = (
                first,
                {(j, k) for k in others for j in model.children(latent) - model.children(k)},
            )
    return found


def groups(model, grouping):
    members = {name: {name} for name in model.kinds}
    for (parent, child), clauses in conditions(model).items():
        if model.kinds[parent] == "latent":
            centre, joiner = child, parent
            ancestral = model.children(parent) - {child} <= model.descendants(child)
        else:
            centre, joiner = parent, child
            ancestral = model.parents(child) - {parent} <= model.ancestors(parent)
        if ancestral if grouping == "aog" else not any(clauses):
            members[centre] |= members.pop(joiner)
    return {frozenset(group) for group in members.values()}


def _is_acyclic(model):
    left = set(model.kinds)
    while roots := {name for name in left if not model.parents(name) & left}:
        left -= roots
    return not left


def _inverse(matrix):
    size = len(matrix)
    rows = reduced([[*row, *(Fraction(i == j) for j in range(size))] for i, row in enumerate(matrix)])
    return [row[size:] for row in rows] if all(rows[i][i] == 1 for i in range(size)) else None


def rivals(model):
    """Every acyclic model on the same names and kinds with the same mixing matrix that satisfies (a).

    It tries each way to give variables their own columns, and solves Equation 5 or 7 for the weights.
    """
    columns = model.columns()
    is_me = bool(model.of_kind("measured"))
    seen = model.of_kind("observed", "measured")
    if is_me:
        owners = (dict(zip(rows, columns, strict=True)) for rows in permutations(seen, len(columns)))
    else:
        owners = (dict(zip(seen, noises, strict=True)) for noises in permutations(columns, len(seen)))
    for own in owners:
        if not all(columns[noise][name] for name, noise in own.items()):
            continue
        scaled = {
            name: {r: e / columns[noise][name] for r, e in columns[noise].items()}
            for name, noise in own.items()
        }
        inverse = _inverse([[scaled[name][row] for name in own] for row in own])
        if inverse is None or any(inverse[i][i] != 1 for i in range(len(own))):
            continue
        undo = {(row, name): inverse[i][j] for i, row in enumerate(own) for j, name in enumerate(own)}
        weights = {(parent, child): -entry for (child, parent), entry in undo.items() if parent != child}
        for leaf in (name for name in seen if name not in own):
            weights |= {(p, leaf): sum(scaled[name][leaf] * undo[name, p] for name in own) for p in own}
        if not is_me:
            # A latent that gave its column away takes over the column of the variable that got it.
            taker = {noise: name for name, noise in own.items()}
            for latent in model.of_kind("latent"):
                source = latent
                while source in taker:
                    source = taker[source]
                weights |= {(latent, c): sum(undo[c, r] * columns[source][r] for r in own) for c in own}
        rival = Plain(model.kinds, {edge: weight for edge, weight in weights.items() if weight})
        if _is_acyclic(rival) and faithful_a(rival) and same_mixing(rival, model):
            yield rival


def up_to_latent_scale(model):
    """The weights, with each latent's scaled to start with 1."""
    among_seen = frozenset(item for item in model.weights.items() if model.kinds[item[0][0]] != "latent")
    out_of = (
        {child: model.weights[h, child] for child in model.children(h)} for h in model.of_kind("latent")
    )
    return among_seen, tuple(sorted(map(direction, out_of)))


def structure(model):
    return up_to_latent_scale(Plain(model.kinds, dict.fromkeys(model.weights, Fraction(1))))
