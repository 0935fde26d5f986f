"""With the graph unknown: how often an effect's intervals cover it, and how often a fit warns.

    python benchmarks/doubt.py [coverage] [pairs] [symptoms] [--runs N] [--seed N]

"pairs" takes its data from THEORYCHECK_OUTSIDE. It exits 1 if a target is missed.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from given_graph import BOW, EFFECT, draw

import theorycheck as tc

sys.path.insert(0, str(Path(__file__).parents[1]))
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


def covers(intervals):
    return any(low <= EFFECT <= high for low, high in intervals)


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
                width = sum(high - low for low, high in effect.intervals)
                span = effect.intervals[-1][1] - effect.intervals[0][0]
                runs.append([covers(effect.intervals), alone, bool(result.warnings), width, span])
            (covered, alone, warned), (width, span) = np.mean(runs, axis=0)[:3], np.transpose(runs)[3:]
            print(
                f"| {name} | {noise} | {covered:.0%} | {alone:.0%} | {np.median(width):.2f} | {warned:.0%} |",
                flush=True,
            )
            target(f"{name}, {noise}: 90% covered", covered >= 0.9 or not has_target)
            if (name, noise) == ("clean chain", "exponential"):
                print(
                    f"there the widest set spans {span.max():.3f}, and {np.mean(span > 0.15):.0%} over 0.15"
                )
                target("clean chain: no wider than 0.15", span.max() <= 0.15)
                target("clean chain: at most 15% warn", warned <= 0.15)


def pairs(seeds, only):
    table = pd.read_csv(Path(os.environ["THEORYCHECK_OUTSIDE"], "data/real/tuebingen_pairs.csv"))
    counts = Counter()
    for _, rows in table.groupby("pair"):
        result = tc.fit(rows[["cause", "effect"]], "ur")
        edges = result.model.edges
        found = (
            "right"
            if ("cause", "effect") in edges
            else "reversed"
            if ("effect", "cause") in edges
            else "no edge"
        )
        counts[found, bool(result.warnings)] += 1
    for found in ("right", "reversed", "no edge"):
        print(f"{found}: {counts[found, False]} with no warning, {counts[found, True]} with one")
    target("at most 2 pairs reversed with no warning", counts["reversed", False] <= 2)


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
    parts = {part.__name__: part for part in (coverage, pairs, symptoms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument(
        "--seed", type=int, default=200_000, help="the first; those below 1,000 were tuned on"
    )
    parser.add_argument("--only", default="", help="part of a graph's name")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](range(options.seed, options.seed + options.runs), options.only)
    sys.exit("\n".join(f"MISSED: {name}" for name in missed) or 0)
