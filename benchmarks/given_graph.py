"""Fitting a given graph: coverage, width, the test's size and power, real data, and speed beside semopy.

    python benchmarks/given_graph.py [coverage] [power] [weak] [graphs] [real] [speed] [--runs N] [--seed N]

"real" takes its data from THEORYCHECK_OUTSIDE. "speed" needs semopy.
"""

import argparse
import os
import time
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd

import theorycheck as tc

ROWS, EFFECT = 3000, 0.6
NOISES = {
    "exponential": lambda random, size: random.exponential(size=size) - 1,
    "uniform": lambda random, size: random.uniform(-(3**0.5), 3**0.5, size),
    "Laplace": lambda random, size: random.laplace(size=size) / 2**0.5,
    "bimodal": lambda random, size: 0.92 * random.choice([-1, 1], size) + 0.39 * random.normal(size=size),
    "lognormal": lambda random, size: (random.lognormal(0, 0.5, size) - 1.133) / 0.604,
    "t, 30 degrees": lambda random, size: random.standard_t(30, size),
    "Gaussian": lambda random, size: random.normal(size=size),
}
SHAPED = list(NOISES)[:5]
BOW = "H [latent]  X -> Y [beta=0.6]  H -> X [beta=0.8]  H -> Y [beta=0.8]"
MISMEASURED = f"{BOW}  X [measured]  I -> X [beta=0.9]"
FACTORS = """{X Y} [latent]  X -> Y [beta=0.6]  X -> a [beta=1, fixed]  X -> b [beta=0.8]
             Y -> c [beta=1, fixed]  Y -> d [beta=0.9]"""
FEEDBACK = "digraph { X -> Y [beta=0.6]  Y -> X [beta=-0.7]  I -> X [beta=0.9] }"
# Each graph, with the median widths of a fit that started at the truth and weighed by the sample's own
# covariance: with exponential noise at orders 3 and 4, and with uniform noise at order 4.
GRAPHS = {
    "(X) -> Y": ("X [measured]  X -> Y [beta=0.6]", (0.29, 0.21, 0.26)),
    "instrument, (X)": (MISMEASURED, (0.10, 0.09, 0.11)),
    "mismeasured confounder": (
        "C [measured]  X -> Y [beta=0.6]  C -> X [beta=0.8]  C -> Y [beta=0.8]",
        (0.10, 0.08, 0.10),
    ),
    "two factors": (FACTORS, (0.14, 0.13, 0.13)),
    "bow": (BOW, (None, 0.32, 0.30)),
    "feedback": (FEEDBACK, (None, None, None)),
}
CELLS = [("exponential", 3), ("exponential", 4), ("uniform", 4), ("exponential", None), ("uniform", None)]
THREE_FACTORS = """{visual textual speed} [latent]
    visual -> x1 [beta=1, fixed]  visual -> {x2 x3}  textual -> x4 [beta=1, fixed]  textual -> {x5 x6}
    speed -> x7 [beta=1, fixed]  speed -> {x8 x9}  visual <-> textual  visual <-> speed  textual <-> speed"""


def total_effects(model):
    names = model.variables
    weights = np.array([[float(model.edges.get((parent, child), 0)) for parent in names] for child in names])
    return np.linalg.inv(np.eye(len(names)) - weights)


def draw(model, noise, seed, rows=ROWS):
    """Rows from the equations, with noises and errors of variance 1. With no `noise` each has its own law."""
    random, names = np.random.default_rng(seed), model.variables

    def source():
        return NOISES[noise or random.choice(SHAPED)](random, rows)

    values = total_effects(model) @ np.array([source() for _ in names])
    return {
        name: column + (source() if model.kinds[name] == "measured" else 0)
        for name, column in zip(names, values, strict=True)
        if model.kinds[name] != "latent"
    }


def covers(effect, value=EFFECT):
    return any(low <= value <= high for low, high in effect.intervals)


def width(effect):
    """The length of the set. The trial had only the true one of several values, so then of its part."""
    parts = effect.intervals
    if len(effect.values) > 1:
        parts = [min(parts, key=lambda part: max(part[0] - EFFECT, EFFECT - part[1]))]
    return sum(high - low for low, high in parts)


def rmse(values):
    return float(np.sqrt(np.mean((np.array(values) - EFFECT) ** 2)))


def coverage(seeds, only):
    print("graph | noise | order, used | RMSE | coverage | width, over the trial's | rejected | warned | ms")
    covered, rejected = [], []
    for name, (text, widths) in GRAPHS.items():
        model = tc.parse(text)
        for (noise, order), trial in zip(CELLS, [*widths, None, None], strict=True):
            if (name, order) == ("bow", 3) or (name == "bow" and order is None) or only not in name:
                continue
            start, tables = time.process_time(), [draw(model, noise, seed) for seed in seeds]
            fits = [tc.fit(table, graph=model, order=order) for table in tables]
            effects = [fit.effect("X", "Y") for fit in fits]
            spent = (time.process_time() - start) / len(seeds)
            nearest = [min(map(float, effect.values), key=lambda v: abs(v - EFFECT)) for effect in effects]
            median = np.median(list(map(width, effects)))
            hits, tested = (
                list(map(covers, effects)),
                [f.test.p_value < 0.05 for f in fits if f.test.degrees_of_freedom],
            )
            covered += hits
            rejected += tested
            cells = [name, noise, f"{order or 'default'}, {np.mean([fit.order for fit in fits]):.1f}"]
            cells += [f"{rmse(nearest):.4f}", f"{np.mean(hits):.3f}"]
            cells += [
                f"{median:.3f}" + (f", {median / trial:.2f}" if trial else ""),
                f"{np.mean(tested):.3f}" if tested else "-",
            ]
            print(
                *cells,
                f"{np.mean([bool(fit.warnings) for fit in fits]):.2f}",
                f"{1000 * spent:.0f}",
                sep=" | ",
                flush=True,
            )
            if text == MISMEASURED and order == 4:
                two_stage = [np.cov(t["I"], t["Y"])[0, 1] / np.cov(t["I"], t["X"])[0, 1] for t in tables]
                print(f"  two-stage least squares | {noise} | | {rmse(two_stage):.4f}")
    print(f"pooled: coverage {np.mean(covered):.3f} of {len(covered)}, rejected {np.mean(rejected):.3f}")


def power(seeds, _):
    valid = f"{BOW}  I -> X [beta=0.9]  J -> X [beta=0.8]"
    graph = tc.parse(valid)
    for name, truth in {
        "both valid": graph,
        "J -> Y of 0.3": tc.parse(f"{valid}  J -> Y [beta=0.3]"),
    }.items():
        for noise in ("exponential", "uniform"):
            share = np.mean(
                [tc.fit(draw(truth, noise, seed), graph=graph).test.p_value < 0.05 for seed in seeds]
            )
            print(f"two instruments, {name}, {noise}: rejected in {share:.3f}", flush=True)


def weak(seeds, _):
    cases = [(f"{BOW}  I -> X [beta={b}]", "uniform", ROWS) for b in (0.001, 0.03, 0.08, 0.12)]
    cases += [(GRAPHS["(X) -> Y"][0], noise, ROWS) for noise in ("Gaussian", "t, 30 degrees", "Laplace")]
    cases += [(FACTORS, "exponential", 100)]
    for text, noise, rows in cases:
        model = tc.parse(text)
        fits = [tc.fit(draw(model, noise, seed, rows), graph=model) for seed in seeds]
        effects = [fit.effect("X", "Y") for fit in fits]
        warned = np.mean([any("is weak" in warning for warning in effect.warnings) for effect in effects])
        unbounded = np.mean([not np.isfinite(effect.intervals).all() for effect in effects])
        covered = np.mean(list(map(covers, effects)))
        print(f"{' '.join(text.split())}, {noise}, {rows} rows")
        print(
            f"  coverage {covered:.3f}, warned {warned:.2f}, unbounded {unbounded:.2f}",
            flush=True,
        )


def graphs(seeds, _):
    """A random graph of 4 to 8 variables for each seed, and every effect between columns that has a path."""
    hits, rejected, lacking = {}, [], 0
    for seed in seeds:
        model = tc.random_model(4 + seed % 5, "any", signed=True, random_state=seed)
        table, total = draw(model, None, seed), total_effects(model)
        try:
            fit = tc.fit(table, graph=model)
        except tc.TheoryCheckError as error:
            print(f"  seed {seed}: {str(error)[:100]}")
            continue
        rejected += [fit.test.p_value < 0.05] * bool(fit.test.degrees_of_freedom)
        for cause, outcome in permutations(table, 2):
            if abs(truth := total[model.variables.index(outcome), model.variables.index(cause)]) > 1e-9:
                effect = fit.effect(cause, outcome)
                lacking += effect.values is None
                if effect.values is not None:
                    is_weak = any("is weak" in warning for warning in effect.warnings)
                    hits.setdefault((fit.order, is_weak), []).append(covers(effect, truth))
    for (order, is_weak), each in sorted(hits.items()):
        print(f"order {order}{', warned as weak' * is_weak}: coverage {np.mean(each):.3f} of {len(each)}")
    print(f"{lacking} effects have no number; rejected {np.mean(rejected):.3f} of {len(rejected)}")


def real_table(name):
    return pd.read_csv(Path(os.environ["THEORYCHECK_OUTSIDE"]) / "data" / "real" / f"{name}.csv")


def real(*_):
    graph, controls = (
        tc.parse("nearc4 -> educ -> lwage  educ <-> lwage"),
        ["exper", "expersq", "black", "south", "smsa"],
    )
    print(tc.fit(real_table("card1995"), graph=graph, controls=controls))
    fit = tc.fit(real_table("holzinger-swineford"), graph=tc.parse(THREE_FACTORS))
    print(fit)
    lavaan = real_table("holzinger-swineford.lavaan").itertuples()
    gap = max(
        abs(float(fit.model.edges[row.parent, row.child]) - row.weight) / row.standard_error for row in lavaan
    )
    print(f"the loadings are within {gap:.4f} of lavaan's standard errors from its own")


def race(table, text, lavaan):
    """CPU times of each stage, on a graph that is new to both sides. The last is that of a second fit."""
    import semopy

    marks = [time.process_time()]
    other = semopy.Model(lavaan)
    other.fit(table)
    marks.append(time.process_time())
    _ = other.inspect(), semopy.stats.calc_chi2(other)
    marks.append(time.process_time())
    fit = tc.fit(table, graph=(graph := tc.parse(text)))
    marks.append(time.process_time())
    _ = fit.standard_errors, fit.test
    marks.append(time.process_time())
    _ = fit.warnings
    marks.append(time.process_time())
    tc.fit(table, graph=graph)
    return np.diff([*marks, time.process_time()])


def speed(seeds, _):
    print(
        "graph | semopy, ms | ours over it | on a new graph | with errors and test on both sides | warnings"
    )
    wide = "\n".join(
        f"F{k} [latent]  F{k} -> v{k}0 [beta=1, fixed]  "
        + " ".join(f"F{k} -> v{k}{i} [beta=0.8]" for i in range(1, 5))
        + (f"  F{k - 1} -> F{k} [beta=0.6]" if k else "")
        for k in range(5)
    )
    wide_lavaan = "\n".join(
        f"F{k} =~ " + " + ".join(f"v{k}{i}" for i in range(5)) + (f"\nF{k} ~ F{k - 1}" if k else "")
        for k in range(5)
    )
    instrument = f"{BOW}  I -> X [beta=0.9]"
    cases = {
        "instrument": (instrument, "X ~ I\nY ~ X\nX ~~ Y", None),
        "two factors": (FACTORS, "X =~ a + b\nY =~ c + d\nY ~ X", None),
        "five factors, 25 columns": (wide, wide_lavaan, None),
    }
    names = [f"x{number}" for number in range(30)]
    slopes = "  ".join(f"{name} -> y [beta=0.3]" for name in names)
    arcs = "  ".join(f"{a} <-> {b}" for a, b in combinations(names, 2))
    common = f"F [latent]  F -> {{{' '.join(names)}}} [beta=0.5]"
    for kind, truth in ("correlated", f"{slopes}  {common}"), ("independent", slopes):
        table = pd.DataFrame(draw(tc.parse(truth), "exponential", 0, 1000))
        cases[f"30 {kind} predictors"] = f"{slopes}  {arcs}", f"y ~ {' + '.join(names)}", table
    if "THEORYCHECK_OUTSIDE" in os.environ:
        lavaan = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
        cases["Holzinger and Swineford"] = THREE_FACTORS, lavaan, real_table("holzinger-swineford")
    for name, (text, lavaan, given) in cases.items():
        table = pd.DataFrame(draw(tc.parse(text), "exponential", 0)) if given is None else given
        bare, rest, new, errors, warnings, again = np.median(
            [race(table, text, lavaan) for _ in seeds[:60]], axis=0
        )
        whole = bare + rest
        ratios = again / bare, new / bare, (new + errors) / whole, (new + errors + warnings) / whole
        print(name, f"{1000 * bare:.1f}", *(f"{ratio:.2f}" for ratio in ratios), sep=" | ")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, power, weak, graphs, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "--seed", type=int, default=100_000, help="the first; those below 1,000 were tuned on"
    )
    parser.add_argument("--only", default="", help="part of a graph's name")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](range(options.seed, options.seed + options.runs), options.only)
