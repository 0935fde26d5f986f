"""Every degree on random graphs under all kinds of assumptions, against tests/singular_reference.py.

Run `python -m benchmarks.singular_brute_force [START STOP]`, which needs Singular. With no range it goes on
until 1,000 graphs are compared in full. It exits with 1 if anything differs, fails to verify or raises.
"""

import argparse
import os
import traceback
from collections import Counter
from itertools import count

from tests.identify.known.assumed import compare, random_graph, text
from tests.singular_reference import Singular

GRAPHS = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="the first seed, and one past the last")
    parser.add_argument(
        "--seconds", type=float, default=5, help="Singular's limit for one question on a graph"
    )
    parser.add_argument("--undecided", action="store_true", help="also print graphs with an undecided answer")
    arguments = parser.parse_args()
    tally, failing, past = Counter(), [], []
    with Singular() as singular:
        for seed in range(*arguments.seeds) if arguments.seeds else count():
            tally["graphs"] += 1
            try:
                outcome = compare(seed, singular, arguments.seconds)
            except Exception:
                faults, counts = [traceback.format_exc(limit=-3)], Counter({"graphs that raise": 1})
            else:
                faults, counts = outcome.disagreements + outcome.unverified, outcome.tally
                past += [seed] if outcome.is_past_the_limit else []
            tally += counts
            failing += [seed] if faults else []
            undecided = [
                f"{n} {what}" for what, n in counts.items() if arguments.undecided and "undecided" in what
            ]
            if faults or undecided:
                print(f"seed {seed}: {text(random_graph(seed))}", *faults, *undecided, sep="\n  ", flush=True)
            if (
                not arguments.seeds
                and tally["graphs compared in full"] + tally["graphs that raise"] == GRAPHS
            ):
                break
    for what, number in sorted(tally.items()):
        print(f"{number:7,} {what}")
    times = os.times()
    print(f"CPU: {times.user:.0f} s in Python and {times.children_user:.0f} s in Singular")
    print(f"Seeds past Singular's limit: {past}\nSeeds that fail: {failing}")
    return int(bool(failing))


if __name__ == "__main__":
    raise SystemExit(main())
