"""Every weight of a known graph, against SymPy's own inverse and against itself at other sizes.

Run `python benchmarks/known_graph.py`. Times are CPU seconds; it exits with 1 if a target is missed.
"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
from itertools import combinations, count, islice, permutations
from pathlib import Path

import exact_checker
from exact_checker import timed

import theorycheck as tc

SEEDS = range(5)
REMEDY_GRAPHS = 20
MEGABYTES = 500


def random_model(size, density, seed):
    """Half observed, 30% measured and 20% latent anywhere, with `density` edges a variable."""
    draw, edges = random.Random(seed), set()
    while len(edges) < density * size:
        edges.add(tuple(sorted(draw.sample(range(size), 2))))
    hidden, measured = draw.sample(range(size), size // 2), 3 * size // 10
    return tc.Model(
        sorted(edges), variables=range(size), measured=hidden[:measured], latent=hidden[measured:]
    )


def bows(number):
    edges = [(f"{a}{i}", f"{b}{i}") for i in range(number) for a, b in ("XY", "HX", "HY")]
    return tc.Model(edges, latent=[f"H{i}" for i in range(number)])


def decide(model):
    report = tc.check(model, given="graph")
    assert all(report.weight_identified(*edge).status != "undecided" for edge in model.edges)


def median_time(models):
    return statistics.median(timed(decide, model)[0] for model in models)


def remedy_costs(density):
    """For effects that are not identified in 20 variables: the time of all remedies, and of one check."""
    for seed in count():
        model = random_model(20, density, seed)
        seen = [name for name, kind in model.kinds.items() if kind != "latent"]
        pairs = (p for p in permutations(seen, 2) if tc.effect(model, *p, given="graph").identified is False)
        if (pair := next(pairs, None)) is not None:
            seconds, found = timed(tc.remedies, random_model(20, density, seed), *pair)
            assert found and found.is_complete
            yield seconds, median_time(random_model(20, density, seed) for _ in range(3))


def command_time(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([sys.executable, "-m", "theorycheck", *arguments], check=True, stdout=subprocess.DEVNULL)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def effects_costs():
    """The command `effects` on a complete graph of 20 variables, with the graph known and unknown."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "complete.dag")
        path.write_text("\n".join(f"v{i} -> v{j}" for i, j in combinations(range(20), 2)))
        return command_time("effects", str(path), "--given", "graph"), command_time("effects", str(path))


def main():
    decide(bows(1))
    baseline = statistics.median(exact_checker.baseline(exact_checker.random_model(60, s))[0] for s in SEEDS)
    rows = []
    for density in (1.5, 3):
        small, large = (median_time(random_model(size, density, s) for s in SEEDS) for size in (200, 1000))
        rows.append(
            (f"{density} edges a variable: 200 variables over SymPy's inverse of 60", small, baseline, 1)
        )
        rows.append((f"{density} edges a variable: 1,000 variables over 200", large, small, 15))
    for density in (1.5, 3):
        costs = max(islice(remedy_costs(density), REMEDY_GRAPHS), key=lambda pair: pair[0] / pair[1])
        rows.append(
            (
                f"{density} edges a variable: all remedies in 20 variables over one check, at worst",
                *costs,
                200,
            )
        )
    one, hundred = (median_time(bows(number) for _ in range(21)) for number in (1, 100))
    rows.append(("A hundred bows over one", hundred, one, 200))
    rows.append(("All effects of a complete graph of 20, known over unknown", *effects_costs(), 3))
    for title, ours, theirs, most in rows:
        print(
            f"{title}\n  {ours:.4f} s against {theirs:.4f} s: ratio {ours / theirs:.3g}, want at most {most}"
        )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory {megabytes:.0f} MB; target under {MEGABYTES}")
    return int(megabytes >= MEGABYTES or any(ours > most * theirs for _, ours, theirs, most in rows))


if __name__ == "__main__":
    raise SystemExit(main())
