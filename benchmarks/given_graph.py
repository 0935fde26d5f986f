"""Fitting a given graph: coverage, width, the test's size and power, real data, and speed beside semopy.

    python benchmarks/given_graph.py [coverage] [power] [weak] [real] [speed] [--runs N] [--seed N]

"real" takes its data from THEORYCHECK_OUTSIDE. "speed" needs semopy, in this Python or in that of --semopy.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import theorycheck as tc

ROWS, EFFECT = 3000, 0.6
NOISES = {
    "exponential": lambda random, size: random.exponential(size=size) - 1,
    "uniform": lambda random, size: random.uniform(-(3**0.5), 3**0.5, size),
    "Gaussian": lambda random, size: random.normal(size=size),
}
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


def draw(model, noise, seed, rows=ROWS):
    """Rows from the equations themselves, with noises and errors of variance 1."""
    random, names = np.random.default_rng(seed), model.variables
    weights = np.array([[float(model.edges.get((parent, child), 0)) for parent in names] for child in names])
    values = np.linalg.solve(np.eye(len(names)) - weights, NOISES[noise](random, (len(names), rows)))
    return {
        name: column + (NOISES[noise](random, rows) if model.kinds[name] == "measured" else 0)
        for name, column in zip(names, values, strict=True)
        if model.kinds[name] != "latent"
    }


def covers(effect, value=EFFECT):
    return any(low <= value <= high for low, high in effect.intervals)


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
            # Of several values, the trial had the one that is nearest to the truth.
            nearest = [min(effect._estimates, key=lambda e: abs(e.value - EFFECT)) for effect in effects]
            width = np.median([sum(high - low for low, high in each.intervals) for each in nearest])
            hits, tested = (
                list(map(covers, effects)),
                [f.test.p_value < 0.05 for f in fits if f.test.degrees_of_freedom],
            )
            covered += hits
            rejected += tested
            cells = [name, noise, f"{order or 'default'}, {np.mean([fit.order for fit in fits]):.1f}"]
            cells += [f"{rmse([each.value for each in nearest]):.4f}", f"{np.mean(hits):.3f}"]
            cells += [
                f"{width:.3f}" + (f", {width / trial:.2f}" if trial else ""),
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
    cases += [(GRAPHS["(X) -> Y"][0], "Gaussian", ROWS), (FACTORS, "exponential", 100)]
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


SEMOPY = """
import io, json, sys, time, pandas, semopy
text, table, repeats = json.load(sys.stdin)
table, times = pandas.read_csv(io.StringIO(table)), []
for _ in range(repeats):
    start = time.process_time()
    model = semopy.Model(text)
    model.fit(table)
    fitted = time.process_time()
    model.inspect()
    semopy.calc_chi2(model)
    times.append([fitted - start, time.process_time() - start])
print(json.dumps(times))
""".replace("semopy.calc_chi2", "semopy.stats.calc_chi2")


def speed(_, python, repeats=40):
    """Each side starts from the model's text, so nothing is remembered from the run before."""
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
    if "THEORYCHECK_OUTSIDE" in os.environ:
        lavaan = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
        cases["Holzinger and Swineford"] = THREE_FACTORS, lavaan, real_table("holzinger-swineford")
    for name, (text, lavaan, given) in cases.items():
        table, ours = pd.DataFrame(draw(tc.parse(text), "exponential", 0)) if given is None else given, []
        for _ in range(repeats):
            start = time.process_time()
            graph = tc.parse(text)
            tc.fit(table, graph=graph)
            fitted = time.process_time()
            tc.fit(table, graph=graph)
            ours.append([fitted - start, time.process_time() - fitted])
        job = json.dumps([lavaan, table.to_csv(index=False), repeats])
        done = subprocess.run([python, "-c", SEMOPY], input=job, capture_output=True, text=True, check=True)
        (fresh, again), (bare, whole) = (
            1000 * np.median(times, axis=0) for times in (ours, json.loads(done.stdout))
        )
        print(
            f"{name}: {fresh:.1f} ms with errors and test, {again:.1f} on a graph used before; "
            f"semopy {whole:.1f}, or {bare:.1f} for the estimates alone; ratio {fresh / whole:.2f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, power, weak, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument(
        "--seed", type=int, default=100_000, help="the first; those below 1,000 were tuned on"
    )
    parser.add_argument("--only", default="", help="part of a graph's name")
    parser.add_argument("--semopy", default=sys.executable, metavar="PYTHON")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](
            range(options.seed, options.seed + options.runs),
            options.semopy if part == "speed" else options.only,
        )
