"""Mixed models with the graph unknown: against brute force, and in time against a SEM-ME.

Run `python -m benchmarks.mixed_checker [MODELS]`. Times are CPU seconds; it exits with 1 if it is too slow,
and stops at the first disagreement.
"""

import json
import random
import sys
from collections import Counter

import theorycheck as tc
from benchmarks.exact_checker import timed
from tests.identify.mixed_comparison import compare
from tests.mixed_reference import random_groups, random_mixed, reweighted, structures

SEEDS, SIZE, MOST_RATIO = range(5), 200, 3


def agreement(count):
    draw = random.Random(0)
    linked = (random_groups(draw, 3) for _ in range(count // 10))
    for title, graphs in {
        "structures of 4 variables": list(structures(4)),
        "random graphs of up to 7": [random_mixed(draw) for _ in range(count)],
        "graphs of three linked groups": [g for g in linked if g.of_kind("latent") and g.of_kind("measured")],
    }.items():
        for special in (False, True):
            found = Counter(compare(reweighted(g, draw, special), symbolic=not special) for g in graphs)
            print(f"{len(graphs):,} {title}, {'small weights' if special else 'symbols'}: {dict(found)}")


def variants(model):
    """The model with symbols and with its numbers, and with every variable but the latents measured."""
    latent = [name for name, kind in model.kinds.items() if kind == "latent"]
    measured = {
        "as drawn": [name for name, kind in model.kinds.items() if kind == "measured"],
        "all measured": [name for name in model.kinds if name not in latent],
    }
    return {
        f"{weights}, {kinds}": tc.Model(edges, variables=model.kinds, measured=names, latent=latent)
        for weights, edges in (("symbols", list(model.edges)), ("numbers", model.edges))
        for kinds, names in measured.items()
    }


def speed():
    totals, undecided, not_minimal = Counter(), Counter(), Counter()
    for seed in SEEDS:
        for family in ("me", "mixed"):
            for title, model in variants(tc.random_model(SIZE, family, random_state=seed)).items():
                seconds, report = timed(lambda model=model: tc.check(model).to_dict())
                totals[title, family] += seconds
                asked = json.dumps([report[key] for key in ("aog", "dog", "identified")])
                undecided[title, family] += '"undecided"' in asked
                not_minimal[title] += family == "mixed" and report["minimality"]["status"] == "fails"
    ratios = {title: totals[title, "mixed"] / totals[title, "me"] for title in not_minimal}
    for title, ratio in ratios.items():
        print(
            f"{title}: {totals[title, 'mixed'] / len(SEEDS):.3f} s, {ratio:.2f} times a SEM-ME; of "
            f"{len(SEEDS)}, {not_minimal[title]} not minimal and {undecided[title, 'mixed']} partly undecided"
        )
    return max(ratios.values())


if __name__ == "__main__":
    tc.check(tc.example("bow")).to_dict()
    is_slow = speed() > MOST_RATIO
    if count := int(sys.argv[1]) if sys.argv[1:] else 2_000:
        agreement(count)
    raise SystemExit(int(is_slow))
