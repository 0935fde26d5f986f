"""Three conjectures about effects with the graph known, on every DAG with variables of any kind.

    python -m benchmarks.conjectures 5               # every structure of up to 5 variables
    python -m benchmarks.conjectures 6 --sample 500  # how long 6 would take

One pass tests all that still stand: a refuted one is printed and dropped, and the search goes on from that
size. The exit code is 1 unless all three hold.
"""

import argparse
import sys
import time
from functools import partial
from random import Random

import theorycheck as tc
from tests.identify.known.conjectures import CONJECTURES, all_hold, broken


def search(size, **options):
    standing, least = list(CONJECTURES), 1
    while standing:
        claim = partial(all_hold, standing)
        result = tc.find_counterexample(claim, "any", min_nodes=least, max_nodes=size, **options)
        if result.counterexample is None:
            print(*standing, result, sep="\n")
            return result.status == "holds" and len(standing) == len(CONJECTURES)
        effect = tc.effect(result.counterexample, *result.pair, given="graph")
        for name in broken(standing, result.counterexample, *result.pair):
            standing.remove(name)
            print(f"refuted: {name}")
        print(result, effect, f"rechecked: {tc.verify(effect)}", sep="\n", flush=True)
        least = len(result.counterexample.kinds)
    return False


def estimate(size, count):
    """Time a uniform sample of the structures, drawn in one pass over them."""
    random, sample, total = Random(0), [], 0
    for total, model in enumerate(tc.structures(size, "any"), 1):
        if total <= count:
            sample.append(model)
        elif (place := random.randrange(total)) < count:
            sample[place] = model
    start = time.process_time()
    for model in sample:
        seen = [name for name, kind in model.kinds.items() if kind != "latent"]
        for pair in ((cause, outcome) for cause in seen for outcome in seen if cause != outcome):
            for name in broken(CONJECTURES, model, *pair):
                print(f"refuted: {name}, by {pair} in {model!r}")
    each = (time.process_time() - start) / len(sample)
    print(f"{total:,} structures at {each * 1000:.1f} ms each: {total * each / 3600:.1f} hours of CPU")
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("size", type=int)
    parser.add_argument("--sample", type=int, help="only estimate the time, from this many structures")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    is_met = estimate(given.size, given.sample) if given.sample else search(given.size, workers=given.workers)
    print(f"{time.process_time():.0f} s of CPU in this process")
    sys.exit(0 if is_met else 1)
