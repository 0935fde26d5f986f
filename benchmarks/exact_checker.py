"""The exact checker against SymPy's own inverse, and against itself at ten times the size.

Run `python benchmarks/exact_checker.py`. Times are CPU seconds; it exits with 1 if a target is missed.
"""

import json
import random
import resource
import statistics
import time

import sympy
from sympy.core.cache import clear_cache

import theorycheck as tc

SEEDS = (0, 1, 2)


def random_model(size, seed, family="me"):
    """`size` variables and 1.5 times as many edges, each with a symbol of its own."""
    draw = random.Random(seed)
    edges = set()
    while len(edges) < size * 3 // 2:
        edges.add(tuple(sorted(draw.sample(range(size), 2))))
    model = tc.Model(sorted(edges), variables=range(size), measured=range(size))
    return model if family == "me" else tc.dual(model)


def timed(function, *arguments):
    clear_cache()
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def baseline(model):
    size = len(model.variables)
    weights = sympy.zeros(size, size)
    for (parent, child), weight in model.edges.items():
        weights[int(child), int(parent)] = weight
    return timed(lambda: (sympy.eye(size) - weights).inv().expand())


def mixing_speedup(seed):
    model = random_model(80, seed)
    slow, expected = baseline(model)
    fast, matrix = timed(lambda: tc.mixing_matrix(model).matrix)
    labels = tc.mixing_matrix(model)
    assert matrix == expected.extract(list(map(int, labels.rows)), list(map(int, labels.columns)))
    print(f"  seed {seed}: {fast:.3f} s against {slow:.2f} s")
    return slow / fast


def check_share(seed):
    slow, _ = baseline(random_model(60, seed))
    times = []
    for family in ("me", "ur"):
        seconds, report = timed(lambda model: tc.check(model).to_dict(), random_model(200, seed, family))
        assert '"undecided"' not in json.dumps(report)
        times.append(seconds)
    print(f"  seed {seed}: SEM-ME {times[0]:.3f} s, SEM-UR {times[1]:.3f} s, against {slow:.2f} s")
    return max(times) / slow


def grouping_growth(seed):
    def sizes(model):
        return [
            (found.groups, found.size) for found in (tc.equivalence_class(model, g) for g in ("aog", "dog"))
        ]

    small, large = (min(timed(sizes, random_model(size, seed))[0] for _ in range(5)) for size in (200, 2000))
    print(f"  seed {seed}: {large:.4f} s against {small:.4f} s")
    return large / small


def main():
    tc.check(tc.example("bow")).to_dict()
    met = []
    for title, measure, target, is_met in (
        (
            "Groupings and class sizes, 2,000 variables over 200",
            grouping_growth,
            "at most 30",
            lambda r: r <= 30,
        ),
        (
            "Mixing matrix of 80 variables, SymPy's time over ours",
            mixing_speedup,
            "at least 30",
            lambda r: r >= 30,
        ),
        ("A whole check of 200 variables over SymPy's matrix of 60", check_share, "under 1", lambda r: r < 1),
    ):
        print(title)
        ratios = [measure(seed) for seed in SEEDS]
        met.append(all(map(is_met, ratios)))
        print(
            f"  ratio {statistics.median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g}), want {target}"
        )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory {megabytes:.0f} MB; target under 1,024")
    return int(not all(met) or megabytes >= 1024)


if __name__ == "__main__":
    raise SystemExit(main())
