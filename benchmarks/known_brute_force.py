"""Every answer on a known graph, against tests/known_reference.py and an outside certifier.

Run `python -m benchmarks.known_brute_force [PART ...]`. The part "certifier" needs THEORYCHECK_OUTSIDE.
It exits with 1 if anything differs.
"""

import argparse
import time
import traceback
from collections import Counter

from tests.identify.known.runs import RUNS

SIZES = {
    "structures": 2019,
    "random": 2000,
    "ties": 500,
    "another graph": 500,
    "remedies": 200,
    "certifier": 300,
    "covariances": 1500,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {list(SIZES)}; all by default")
    parts, differing = parser.parse_args().parts or SIZES, 0
    if unknown := set(parts) - SIZES.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    for name in parts:
        tally, start = Counter(), time.process_time()
        for seed in range(SIZES[name]):
            try:
                RUNS[name](seed, tally)
            except AssertionError:
                differing += 1
                print(f"{name}, seed {seed}: {traceback.format_exc(limit=-1)}", flush=True)
        counts = ", ".join(f"{number:,} {what}" for what, number in sorted(tally.items()))
        print(f"{name}, {SIZES[name]:,} graphs in {time.process_time() - start:.0f} s: {counts}", flush=True)
    print(f"{differing} differ")
    return int(bool(differing))


if __name__ == "__main__":
    raise SystemExit(main())
