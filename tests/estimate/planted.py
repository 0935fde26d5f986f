"""Small models with known weights, sampled from their equations without the package's simulator."""

import numpy as np

import theorycheck as tc

INSTRUMENT = tc.parse(
    "H [latent]; I -> T [beta=0.8]; T -> Y [beta=0.6]; H -> T [beta=0.9]; H -> Y [beta=0.7]"
)
BOW = tc.parse("H [latent]; X -> Y [beta=-0.6]; H -> X [beta=1]; H -> Y [beta=1.5]")
BLURRED = tc.parse("B [measured]; A -> B [beta=0.9]; B -> C [beta=0.7]; B -> D [beta=-0.8]")
CHAIN = tc.parse("A -> B [beta=0.8]; B -> C [beta=-0.7]")

LAWS = {
    "uniform": lambda random, rows: random.uniform(-(3**0.5), 3**0.5, rows),
    "laplace": lambda random, rows: random.laplace(0, 0.5**0.5, rows),
    "exponential": lambda random, rows: random.exponential(1, rows) - 1,
    "gaussian": lambda random, rows: random.normal(size=rows),
}


def draw(model, rows=3000, law="uniform", seed=0, spread=lambda signal: 1):
    """Columns by name. Every noise has variance 1, times the square of `spread` if it has a parent."""
    random, values = np.random.default_rng(seed), {}
    for name in model.causal_order:
        terms = [float(weight) * values[edge[0]] for edge, weight in model.edges.items() if edge[1] == name]
        noise = LAWS[law](random, rows)
        values[name] = sum(terms) + noise * spread(sum(terms)) if terms else noise
    for name in model.variables:
        if model.kinds[name] == "measured" and any(parent == name for parent, _ in model.edges):
            values[name] = values[name] + 0.7 * LAWS[law](random, rows)
    return {name: values[name] for name in model.variables if model.kinds[name] != "latent"}


def as_array(columns):
    return np.column_stack(list(columns.values()))


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def covers(estimate, value):
    return any(low <= value <= high for low, high in estimate.intervals)


def growing_noise(random):
    """An effect of 0.5, whose noise grows by a tenth for each standard deviation of the cause."""
    x = random.gamma(4, 0.5, 5000)
    return {"X": x, "Y": 0.5 * (x - 2) + random.normal(size=5000) * np.exp(0.1 * (x - 2))}


def pure_confounding(random):
    h, x, y = random.exponential(size=(3, 5000))
    return {"X": 0.8 * h + x, "Y": 0.8 * h + y}


def weak_edge(random):
    """An effect of 0.08, among six columns."""
    a, x, b, c, y, d = random.exponential(size=(6, 1000))
    x, c = x + 0.7 * a, c + 0.7 * b
    y = y + 0.08 * x + 0.6 * c
    return {"A": a, "X": x, "B": b, "C": c, "Y": y, "D": d + 0.7 * y}
