"""Verifies every kind of result on many random known graphs, and lists any that is not accepted.

Run `python -m benchmarks.replay [FIRST_SEED] [MODELS] [MOST_VARIABLES]`; it exits with 1 if there is one.
"""

import sys
import time
from collections import Counter

import theorycheck as tc
from tests.verification.known_results import random_results


def main(first=0, models=1_000, most=6):
    kinds, unchecked, refused, checking, start = Counter(), Counter(), 0, 0.0, time.process_time()
    for seed in range(first, first + models):
        for kind, data in random_results(seed, most):
            before = time.process_time()
            found = tc.verify(data)
            checking += time.process_time() - before
            kinds[kind] += 1
            unchecked.update({line.partition(": ")[2] for line in found.unchecked})
            # An undecided comparison has no witness, and so nothing to recheck.
            is_empty = kind in ("explains", "equivalent") and data["status"] == "undecided"
            if found.status != ("undecided" if is_empty else "holds"):
                refused += 1
                print(f"seed {seed}, {kind}: {found.reason}", flush=True)
    ratio = checking / (time.process_time() - start - checking)
    print(f"{kinds.total():,} results {dict(kinds)}; {refused} not accepted")
    print(f"verifying took {ratio:.2f} times as long as making them")
    for why, number in unchecked.most_common():
        print(f"  in {number:,}, unchecked: {why}")
    return int(refused > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
