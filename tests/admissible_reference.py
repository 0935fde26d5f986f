"""Looks for admissible rivals by least squares from random starts. It imports nothing from theorycheck.

A rival is admissible if it is real, its noises' covariances are positive semidefinite, and it has the known
signs. To find one refutes a yes; to find none proves nothing.
"""

import numpy as np
from scipy.optimize import least_squares

LARGEST = 30  # Far out, the equations can hold in the limit where no rival exists.


class Point:
    """A real model on the graph. `value(key)` gives what the analyst does not know, and `known` the rest."""

    def __init__(self, graph, value, known):
        self.place = place = {node: i for i, node in enumerate(graph.nodes)}
        first = {member: group[0] for group in (*graph.tied, *graph.equal) for member in group}
        self.weights, self.noises = np.zeros((2, len(place), len(place)))
        for (a, b), weight in graph.weights.items():
            edge = first.get((a, b), (a, b))
            is_known = edge in graph.fixed
            self.weights[place[b], place[a]] = known(weight) if is_known else value(("weight", *edge))
        for a, b in graph.errors.items():
            self.weights[place[b], place[a]] = 1
        given = {(node, node): graph.variances.get(node) for node in place} | graph.bidirected
        for (a, b), entry in given.items():
            key = ("variance", first.get(a, a)) if a == b else ("covariance", a, b)
            entry = value(key) if entry is None else known(entry)
            self.noises[place[a], place[b]] = self.noises[place[b], place[a]] = entry
        self.totals = np.linalg.inv(np.eye(len(place)) - self.weights)
        self.mixing = self.totals[[place[node] for node in graph.seen]]
        self.covariances = self.mixing @ self.noises @ self.mixing.T
        self.signed = np.array([sign * self["weight", *edge] for edge, sign in graph.signs.items()])

    def __getitem__(self, quantity):
        kind, a, b = quantity[0], self.place[quantity[1]], self.place[quantity[2]]
        return self.weights[b, a] if kind == "weight" else self.totals[b, a] / self.totals[a, a]

    def combination(self, shares):
        return sum(share * self.mixing[:, self.place[node]] for node, share in shares.items())


def random_truth(graph, draw):
    """An admissible truth away from the boundary, and the function that gives its symbols' values."""
    symbols, variances = {}, set(graph.variances.values())

    def known(given):
        if not isinstance(given, str):
            return float(given)
        sign = 1 if given in variances else draw.choice((1, -1))
        return symbols.setdefault(given, sign * 2 ** draw.uniform(-2, 1.5))

    def value(key):
        variances.update([str(key)] if key[0] == "variance" else [])
        return known(graph.weights[key[1:]] if key[0] == "weight" else str(key))

    noisy = [i for i, node in enumerate(graph.nodes) if graph.variances.get(node) != 0]
    while True:
        symbols.clear()
        truth = Point(graph, value, known)
        is_inside = np.linalg.eigvalsh(truth.noises[np.ix_(noisy, noisy)])[0] > 0.05
        if is_inside and (truth.signed > 0).all():
            return truth, value, known


def attempt(graph, carriers, draw):
    """A random truth, and an admissible rival with these carriers if one is found from a random start."""
    truth, true_value, known = random_truth(graph, draw)
    directions = {
        source: truth.combination({node: draw.uniform(0.5, 2) for node in source})
        for source in dict.fromkeys(source for _, source in carriers if source)
    }

    def residuals(value):
        rival = Point(graph, value, known)
        parts = [(rival.covariances - truth.covariances).ravel() / abs(truth.covariances).max()]
        for step, (clique, source) in enumerate(carriers):
            shares = {node: value(("share", step, node)) if source else 1 for node in clique}
            direction = directions[source] / abs(directions[source]).max() if source else 0
            parts.append(rival.combination(shares) - direction)
        parts += [np.minimum(np.linalg.eigvalsh(rival.noises), 0), np.minimum(rival.signed - 0.01, 0)]
        return np.concatenate(parts)

    start = {}

    def starting_value(key):
        # Rivals often share much with the truth.
        is_kept = key[0] != "share" and draw.random() < 0.4
        fresh = draw.uniform(0.2, 3) if key[0] == "variance" else draw.gauss(0, 1.5)
        return start.setdefault(key, true_value(key) + draw.gauss(0, 0.01) if is_kept else fresh)

    def values(vector):
        return dict(zip(start, vector, strict=True)).get

    residuals(starting_value)
    tolerances = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-15)
    try:
        fit = least_squares(lambda x: residuals(values(x)), list(start.values()), max_nfev=60, **tolerances)
        rival = Point(graph, values(fit.x), known)
    except np.linalg.LinAlgError:
        return truth, None
    is_found = abs(fit.fun).max() < 1e-12 and max(abs(fit.x).max(), abs(rival.totals).max()) < LARGEST
    return truth, rival if is_found else None


def refuted(graph, choices, quantities, draw, attempts):
    """For those of the quantities on which an admissible rival is found to differ: the two values."""
    found = {}
    for _ in range(attempts):
        if len(found) == len(quantities):
            break
        truth, rival = attempt(graph, draw.choice(choices), draw)
        for key in quantities if rival else ():
            cause = rival.place[key[1]]
            if abs(rival.totals[cause, cause]) > 0.01 and abs(rival[key] - truth[key]) > 0.01:
                found[key] = (float(truth[key]), float(rival[key]))
    return found
