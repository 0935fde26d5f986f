"""Exact recovery from 100 to 1,000 variables, against exhaustive search over 2^16 choices of centres.

Run: python benchmarks/recovery_exact.py. Exits with 1 if a target is missed.
"""

import math
import random
import resource
import sys
import time
from fractions import Fraction

import theorycheck as tc
from theorycheck.recovery import recover

SIZES = (100, 200, 400, 700, 1000)
# Parents come from this many preceding variables, which makes long paths and a dense matrix.
WINDOW = 30
# A mixed model may take this many times as long as a SEM-ME of its size.
MIXED_RATIO = 3


def grouped_model(centres, leaves, family, seed):
    """A sparse model in which each of `leaves` u-leaves or latents joins a different ancestral group."""
    rng = random.Random(seed)
    parents = {v: rng.sample(range(max(0, v - WINDOW), v), min(v, rng.randint(1, 3))) for v in range(centres)}
    for leaf, centre in enumerate(rng.sample(range(centres), leaves), centres):
        near = sorted({*parents[centre], *(far for parent in parents[centre] for far in parents[parent])})
        parents[leaf] = [centre, *rng.sample(near, min(len(near), rng.randint(0, 2)))]
    names = [f"V{number}" for number in rng.sample(range(len(parents)), len(parents))]
    edges = {
        (names[parent], names[child]): Fraction(rng.choice([-1, 1]) * rng.randint(500, 1000), 1000)
        for child in parents
        for parent in parents[child]
    }
    if family == "me":
        return tc.Model(edges, variables=names, measured=names)
    return tc.Model({edge[::-1]: w for edge, w in edges.items()}, variables=names, latent=names[centres:])


def mixed_model(centres, leaves, latents, seed):
    """A `grouped_model` with latents too, each of which joins the ancestral group of one of the centres."""
    rng, base = random.Random(seed), grouped_model(centres, leaves, "me", seed)
    graph, edges = base.to_networkx(), dict(base.edges)
    inner = [name for name in base.variables if graph[name]]
    hidden = [f"H{number}" for number in range(latents)]
    for latent, centre in zip(hidden, rng.sample(inner, latents), strict=True):
        near = sorted({*graph[centre], *(far for child in graph[centre] for far in graph[child])})
        for child in [centre, *rng.sample(near, min(len(near), rng.randint(1, 2)))]:
            edges[latent, child] = Fraction(rng.choice([-1, 1]) * rng.randint(500, 1000), 1000)
    return tc.Model(edges, variables=[*base.variables, *hidden], measured=base.variables, latent=hidden)


def timed(model, family, method):
    """CPU seconds and the result, for nested lists with rows and columns shuffled and columns rescaled."""
    rng, matrix = random.Random(0), tc.mixing_matrix(model, overall=True)
    names = rng.sample(matrix.rows, len(matrix.rows))
    scales = {
        column: rng.choice([-3, -1, 2, 5]) for column in rng.sample(matrix.columns, len(matrix.columns))
    }
    entries = {place: Fraction(entry.p, entry.q) for place, entry in matrix.entries.items()}
    rows = [[entries.get((name, column), 0) * scale for column, scale in scales.items()] for name in names]
    start = time.process_time()
    result = recover(rows, family, names=names, measured=() if family == "ur" else names, method=method)
    seconds = time.process_time() - start
    is_right = bool(tc.equivalent(result.model, model)) and result.sparsest.status == "holds"
    return seconds, result, is_right


def main():
    baseline, result, met = timed(grouped_model(16, 16, "me", 0), "me", "exhaustive")
    print(f"exhaustive search, 32 variables, {result.aog.size:,} choices: {baseline:.1f} s\n")
    print("| family | variables | edges | choices | CPU seconds | against exhaustive | true class, proved |")
    print("|---|---|---|---|---|---|---|")
    for family in ("me", "ur"):
        for size in SIZES:
            leaves = size * 35 // 100
            seconds, result, is_right = timed(
                grouped_model(size - leaves, leaves, family, size), family, "auto"
            )
            bits, edges = math.log2(result.aog.size), len(result.model.edges)
            cells = [
                family,
                f"{size:,}",
                f"{edges:,}",
                f"2^{bits:.0f}",
                f"{seconds:.2f}",
                f"{seconds / baseline:.3f}",
            ]
            print(f"| {' | '.join(cells)} | {'yes' if is_right else 'NO'} |", flush=True)
            met &= is_right and seconds < baseline and (size < 1000 or bits > 300)
    print("\n| 200 variables | SEM-ME, CPU seconds | mixed, CPU seconds | ratio | true class, proved |")
    print("|---|---|---|---|---|")
    for seed in range(3):
        plain = timed(grouped_model(130, 70, "me", seed), "me", "auto")[0]
        seconds, _, is_right = timed(mixed_model(130, 35, 35, seed), "mixed", "auto")
        proved = "yes" if is_right else "NO"
        print(f"| seed {seed} | {plain:.2f} | {seconds:.2f} | {seconds / plain:.2f} | {proved} |")
        met &= is_right and seconds < MIXED_RATIO * plain
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\npeak memory of the whole run: {peak:.0f} MB")
    return 0 if met and peak < 2000 else 1


if __name__ == "__main__":
    sys.exit(main())
