"""With the graph unknown: how often an effect's intervals cover it, and how often a fit warns.

    python benchmarks/doubt.py [readings] [widths] [coverage] [pairs] [symptoms] [speed] [--runs N] [--seed N]

"pairs" takes its data from THEORYCHECK_OUTSIDE, and "speed" another checkout as --against.
It exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from given_graph import BOW, EFFECT, draw

import theorycheck as tc

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.estimate.planted import growing_noise, pure_confounding, weak_edge
from tests.estimate.spoiled import CLEAN, SPOILED, warnings_about

CHAIN = "Z -> X [beta=0.8]  X -> Y [beta=0.6]"
INSTRUMENT = f"{BOW}  Z -> X [beta=0.8]"
MISMEASURED = f"{INSTRUMENT}  X [measured]"
# The graph, its rows, the family that is fitted, and whether coverage has a target.
CELLS = {
    "bow": (BOW, 5000, "ur", True),
    "chain, confounder and error in X, as mixed": (MISMEASURED, 2000, "mixed", True),
    "the same, as ur": (MISMEASURED, 2000, "ur", True),
    "the same, as me": (MISMEASURED, 2000, "me", False),
    "chain and confounder": (INSTRUMENT, 3000, "ur", False),
    "clean chain": (CHAIN, 5000, "ur", False),
}
missed = []


def target(name, holds):
    if not holds:
        missed.append(name)


def covers(intervals, value=EFFECT):
    return any(low <= value <= high for low, high in intervals)


def length(intervals):
    return sum(high - low for low, high in intervals)


def growing_beside_an_instrument(random):
    z, x, w = random.gamma(4, 0.5, (3, 5000)) - 2
    x = x + 0.7 * z
    y = 0.5 * x + random.normal(size=5000) * np.exp(0.1 * x / x.std())
    return {"Z": z, "X": x, "Y": y, "W": 0.6 * y + w}


def proportional_noise(random):
    x = random.lognormal(0, 0.4, 3000)
    return {"X": x, "Y": -0.7 * x + random.laplace(size=3000) * 0.3 * np.sqrt(x)}


def two_regimes(random):
    """The noise is a third larger where the signal of two causes is positive."""
    x, w = random.beta(2, 5, 4000) * 6, random.uniform(-2, 2, 4000)
    signal = 0.4 * (x - x.mean()) + 0.5 * w
    return {"X": x, "W": w, "Y": signal + random.gumbel(-np.euler_gamma, size=4000) * (1 + (signal > 0) / 3)}


def one_cause_of_three(random):
    h, x, y, w = random.chisquare(3, (4, 3000))
    return {"X": 1.2 * h + x, "Y": -0.6 * h + y, "W": 0.9 * h + w}


def a_seen_and_a_hidden_cause(random):
    z, h, x, y = random.uniform(-1, 1, (4, 6000))
    return {"Z": z, "X": 0.6 * z + h + 0.7 * x, "Y": -0.5 * z + 0.9 * h + y}


def weak_first_step(random):
    x, m, w, y = random.laplace(size=(4, 800))
    m = m + 0.1 * x
    return {"X": x, "M": m, "W": w, "Y": 0.9 * m + 0.5 * w + y}


def weak_beside_a_path(random):
    z, x, m, y = random.uniform(-1, 1, (4, 1500))
    x = x + 0.6 * z
    m = m + 0.7 * x
    return {"Z": z, "X": x, "M": m, "Y": 0.6 * m - 0.07 * x + y}


def weak_marker(random, loadings=(0.03, 0.8, 0.7, 0.6), rows=500, law="normal"):
    factor, *errors = getattr(random, law)(size=(len(loadings) + 1, rows))
    return {
        name: loading * factor + error
        for name, loading, error in zip("abcde", loadings, errors, strict=False)
    }


def weak_marker_of_a_cause(random):
    f, a, b, c, y = random.uniform(-2, 2, (5, 400))
    return {"a": 0.06 * f + a, "b": f + b, "c": -0.8 * f + c, "Y": 0.5 * f + y}


def one_factor(children):
    return {"graph": tc.parse(f"X [latent]  X -> a [beta=1, fixed]  X -> {{{children}}}")}


UR, ME, MIXED = {"family": "ur"}, {"family": "me", "measured": ["X"]}, {"family": "mixed", "measured": ["X"]}
GIVEN = {"graph": tc.parse("X [measured]  X -> Y")}
# The rows, the options of the fit, the outcome, and the effect of X on it. The cells whose names end in a
# number were written after the rules were settled.
READINGS = {
    "growing noise, as ur": (growing_noise, UR, "Y", 0.5),
    "growing noise, as me": (growing_noise, ME, "Y", 0.5),
    "growing noise, on the given graph": (growing_noise, GIVEN, "Y", 0.5),
    "growing noise, with an instrument": (growing_beside_an_instrument, UR, "Y", 0.5),
    "growing noise 1": (proportional_noise, UR, "Y", -0.7),
    "growing noise 2": (two_regimes, ME, "Y", 0.4),
    "confounding, as mixed": (pure_confounding, MIXED, "Y", 0),
    "confounding 1": (one_cause_of_three, MIXED, "Y", 0),
    "confounding 2": (a_seen_and_a_hidden_cause, MIXED, "Y", 0),
    "weak edge, of six columns": (weak_edge, UR, "Y", 0.08),
    "weak edge 1": (weak_first_step, UR, "Y", 0.09),
    "weak edge 2": (weak_beside_a_path, UR, "Y", 0.35),
    "weak marker, of four": (weak_marker, one_factor("b c d"), "b", 0.8 / 0.03),
    "weak marker 1": (
        lambda random: weak_marker(random, (-0.05, 0.9, 0.5, 1.1, 0.7), 300, "exponential"),
        one_factor("b c d e"),
        "c",
        -10,
    ),
    "weak marker 2": (weak_marker_of_a_cause, one_factor("b c Y"), "Y", 0.5 / 0.06),
}


def readings(seeds, only):
    print("| data | runs | covered | bounded | median width |")
    for name, (law, options, outcome, truth) in READINGS.items():
        if only in name:
            sets = [
                tc.fit(law(np.random.default_rng(seed)), **options).effect("X", outcome).intervals
                for seed in seeds
            ]
            covered, lengths = np.mean([covers(each, truth) for each in sets]), list(map(length, sets))
            bounded = np.isfinite(lengths).mean()
            print(
                f"| {name} | {len(seeds)} | {covered:.1%} | {bounded:.0%} | {np.median(lengths):.2f} |",
                flush=True,
            )
            target(f"{name}: 90% covered", covered >= 0.9)
            target(f"{name}: bounded", bounded == 1 or "growing" not in name)


def widths(seeds, only):
    """The search's set with a valid instrument, against two-stage least squares on the true graph."""
    model = tc.parse(INSTRUMENT)
    for noise in "exponential", "uniform":
        tables = [draw(model, noise, seed, 5000) for seed in seeds]
        found, given = (
            np.median([length(tc.fit(table, **options).effect("X", "Y").intervals) for table in tables])
            for options in (UR, {"graph": model})
        )
        print(
            f"instrument, {noise}: median width {found:.3f}, {found / given:.2f} times {given:.3f}",
            flush=True,
        )
        target(f"instrument, {noise}: at most 1.5 times", found <= 1.5 * given)


SEARCHES = """
import sys, time, theorycheck as tc
tc.fit(tc.sample(tc.parse("A -> B [beta=1]"), 500), "ur")
for family in "me", "ur":
    start = time.process_time()
    for seed in map(int, sys.argv[1:]):
        model = tc.random_model(6 + 2 * (seed % 3), family, extra_sources=1 + seed % 2, random_state=seed)
        tc.fit(tc.sample(model, random_state=seed), family)
    print(time.process_time() - start)
"""


def speed(seeds, only):
    """CPU time of searches on 6 to 10 variables, over that of the checkout in --against."""
    command = [sys.executable, "-c", SEARCHES, *map(str, seeds)]
    ours, theirs = (
        np.array(
            subprocess.check_output(command, cwd=tree, env=os.environ | {"PYTHONPATH": "."}).split(),
            dtype=float,
        )
        for tree in (Path(__file__).parents[1], options.against)
    )
    print("me: {:.2f} times, ur: {:.2f} times".format(*ours / theirs))
    target("a search at most 1.5 times as long", (ours <= 1.5 * theirs).all())


def coverage(seeds, only):
    print("| graph | noise | covered | by the best graph alone | median width | warned |")
    for name, (text, rows, family, has_target) in CELLS.items():
        model = tc.parse(text)
        measured = [] if family == "ur" else ["X"]
        for noise in ("uniform", "exponential") if only in name else ():
            runs = []
            for seed in seeds:
                result = tc.fit(draw(model, noise, seed, rows), family, measured=measured)
                effect = result.effect("X", "Y")
                own = zip(map(float, effect.values), effect.standard_errors, strict=True)
                alone = covers((value - 1.96 * error, value + 1.96 * error) for value, error in own)
                runs.append(
                    [covers(effect.intervals), alone, bool(result.warnings), length(effect.intervals)]
                )
            (covered, alone, warned), width = np.mean(runs, axis=0)[:3], np.transpose(runs)[3]
            print(
                f"| {name} | {noise} | {covered:.0%} | {alone:.0%} | {np.median(width):.2f} | {warned:.0%} |",
                flush=True,
            )
            target(f"{name}, {noise}: 90% covered", covered >= 0.9 or not has_target)
            if name == "clean chain":
                target(f"clean chain, {noise}: a median width of at most 0.1", np.median(width) <= 0.1)


def pairs(seeds, only):
    halves = sorted(Path(os.environ["THEORYCHECK_OUTSIDE"], "data/real").glob("tuebingen_pairs*.csv"))
    table = pd.concat(map(pd.read_csv, halves))
    counts, zeros = Counter(), 0
    for _, rows in table.groupby("pair"):
        result = tc.fit(rows[["cause", "effect"]].sample(frac=1, random_state=0), "ur")
        edges = result.model.edges
        found = (
            "right"
            if ("cause", "effect") in edges
            else "reversed"
            if ("effect", "cause") in edges
            else "no edge"
        )
        counts[found, bool(result.warnings)] += 1
        zeros += result.effect("cause", "effect").intervals == ((0, 0),)
    for found in ("right", "reversed", "no edge"):
        print(f"{found}: {counts[found, False]} with no warning, {counts[found, True]} with one")
    print(f"{zeros} of {counts.total()} give the known effect the set [0, 0]")
    target("at most 3 pairs reversed with no warning", counts["reversed", False] <= 3)
    target("at most 5 pairs with the set [0, 0]", zeros <= 5)


def symptoms(seeds, only):
    for rows in (200, 1000, 5000):
        alarms = [bool(warnings_about(law, rows, seed)) for law in CLEAN.values() for seed in seeds]
        caught = [
            any(cause in warning for warning in warnings_about(law, rows, seed))
            for cause, law in SPOILED.values()
            for seed in seeds
        ]
        print(
            f"{rows} rows: {np.mean(caught):.1%} of spoiled columns warn, and {np.mean(alarms):.1%} of clean"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (readings, widths, coverage, pairs, symptoms, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument(
        "--seed", type=int, default=200_000, help="the first; those below 1,000 were tuned on"
    )
    parser.add_argument("--only", default="", help="part of a graph's name")
    parser.add_argument("--against", default=".", help="the checkout whose speed is the baseline")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](range(options.seed, options.seed + options.runs), options.only)
    sys.exit("\n".join(f"MISSED: {name}" for name in missed) or 0)
