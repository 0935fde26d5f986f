"""The paper's Case 1: mean edge F1 from a perturbed mixing matrix, with the noise level d not given.

Run: python benchmarks/recovery_noisy.py [--graphs 50]. Exits with 1 if a target is missed.
"""

import argparse
import sys
import time
from statistics import fmean, stdev

from theorycheck.recovery import recover
from theorycheck.simulate.random_models import random_model
from theorycheck.simulate.samples import perturbed_matrix
from theorycheck.simulate.scores import score

TARGETS = {0: 1, 0.01: 0.98, 0.05: 0.95, 0.1: 0.90}
# The method was tuned on lower seeds.
FIRST_SEED = 10_000
METHODS = ("auto", "exhaustive", "aog")


def cell(family, size, d, graphs):
    """Each method's F1 on each graph, the default's estimates of d, and its mean CPU seconds."""
    # The paper's methods cover only its own two families.
    methods = METHODS[:1] if family == "mixed" else METHODS
    scores, levels, seconds = {method: [] for method in methods}, [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + graphs):
        truth = random_model(size, family, random_state=seed)
        given = perturbed_matrix(truth, d, random_state=seed)
        for method in methods:
            start = time.process_time()
            result = recover(given.values, family, names=given.names, measured=given.measured, method=method)
            if method == "auto":
                seconds += time.process_time() - start
                levels.append(result.noise)
            scores[method].append(score(result.model, truth).f1)
    return scores, levels, seconds / graphs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=50, help="graphs in each cell")
    graphs, met = parser.parse_args().graphs, True
    print("| d | family | variables | default | target | exhaustive | aog | estimate of d | CPU seconds |")
    print("|---|---|---|---|---|---|---|---|---|")
    for d, target in TARGETS.items():
        for family in ("me", "ur", "mixed"):
            for size in (10, 20):
                scores, levels, seconds = cell(family, size, d, graphs)
                ours = fmean(scores["auto"])
                paper, baseline = (f"{fmean(scores[m]):.2f}" if m in scores else "" for m in METHODS[1:])
                error = stdev(scores["auto"]) / graphs**0.5
                print(
                    f"| {d} | {family} | {size} | {ours:.3f} ± {error:.3f} | {target} | {paper} "
                    f"| {baseline} | {fmean(levels):.3f} | {seconds:.2f} |",
                    flush=True,
                )
                met &= ours >= target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
