"""Formulas and implications on graphs with planted noises, and the speed of `holds` and `implications`.

Run `python -m benchmarks.formulas [--graphs N]`. Times are CPU seconds; a missed target exits with 1.
"""

import argparse
import random
import signal
import statistics
from collections import Counter
from itertools import combinations

import sympy

import theorycheck as tc
from benchmarks.degrees import timed
from tests.identify.moments.planted import trial

SYMPY_SECONDS = 30


def median_time(function, text):
    return statistics.median(timed(function, tc.parse(text))[0] for _ in range(5))


def sparse_dag(size):
    draw = random.Random(0)
    return "; ".join(f"X{a} -> X{b}" for b in range(1, size) for a in draw.sample(range(b), min(b, 2)))


def in_sympy(model):
    """A coefficient of the last variable's regression on its two parents, less that weight."""
    names, weights = list(model.causal_order), model.edges
    total = sympy.eye(len(names))
    for row, name in enumerate(names):
        for parent in (parent for parent, child in weights if child == name):
            total[row, :] += weights[parent, name] * total[names.index(parent), :]
    covariances = total * sympy.diag(*sympy.symbols(f"v:{len(names)}")) * total.T
    (a, y), (b, _) = ((names.index(p), names.index(c)) for p, c in weights if c == "X49")
    top = covariances[a, y] * covariances[b, b] - covariances[a, b] * covariances[b, y]
    bottom = covariances[a, a] * covariances[b, b] - covariances[a, b] ** 2
    return sympy.simplify(top / bottom - weights[names[a], "X49"])


def holds_ratio():
    text = sparse_dag(50)
    a, b = (parent for parent, child in tc.parse(text).edges if child == "X49")
    claim = f"beta({a} -> X49) == cov({a}, X49 | {b})/cov({a}, {a} | {b})"
    ours = median_time(lambda model: bool(tc.holds(model, claim)), text)
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, SYMPY_SECONDS)
    try:
        theirs = timed(in_sympy, tc.parse(text))[0]
    except KeyboardInterrupt:
        theirs = SYMPY_SECONDS
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"holds: {ours:.4f} s, SymPy {theirs:.1f} s (at most {SYMPY_SECONDS}): {theirs / ours:.0f} times")
    return theirs / ours


def implications_ratio(name, text):
    check = median_time(lambda model: str(tc.check(model, given="graph")), text)
    ours, found = median_time(tc.implications, text), tc.implications(tc.parse(text))
    print(
        f"{name}: {len(found)} implications, {found.missing} missing, {ours:.3f} s: {ours / check:.1f} checks"
    )
    return ours / check if found.is_complete else float("inf")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=500)
    graphs = parser.parse_args().graphs
    factors = [f"F{n} [latent]; F{n} -> {{ {' '.join(f'x{n}{k}' for k in range(5))} }}" for n in range(5)]
    factors += [f"F{a} <-> F{b}" for a, b in combinations(range(5), 2)]
    ratios = [
        implications_ratio("five factors", "; ".join(factors)),
        implications_ratio("a DAG of 50", sparse_dag(50)),
    ]
    is_met = max(ratios) <= 20 and holds_ratio() >= 100
    counts = sum(map(trial, range(graphs)), Counter())
    print(*(f"{number:6} {what}" for what, number in counts.most_common()), sep="\n")
    return not (
        is_met and counts["formulas"] >= 0.98 * counts["degree 1"] and counts["complete"] >= 0.95 * graphs
    )


if __name__ == "__main__":
    raise SystemExit(main())
