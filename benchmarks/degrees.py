"""The solver's degrees: its speed against Singular and on factor models, its reach, and published counts.

Run `python -m benchmarks.degrees [PART ...]`. The part "singular" needs Singular and THEORYCHECK_OUTSIDE,
and "counts" needs nauty. Times are CPU seconds; it exits with 1 if a degree differs or a target is missed.
"""

import argparse
import os
import random
import statistics
import time
from collections import Counter
from itertools import combinations, permutations, product
from pathlib import Path

import networkx as nx

import theorycheck as tc
from tests.identify.known.mixed_graphs import COUNTS, MixedGraph, census, covariance_degrees, published
from tests.singular_reference import PRIME, Graph, Singular, Truth

ROUNDS, REPETITIONS = 7, 10
RANDOM_GRAPHS = 50


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def equations(graph, draw):
    """Singular's ideal I: with M = (I - B)S, the zero entries of M and of M(I - B)', at a random truth."""
    nodes, arrows = range(graph.size), graph.arrows
    assert nx.is_directed_acyclic_graph(arrows)
    weights = {edge: f"b({i})" for i, edge in enumerate(graph.edges)}
    kinds = dict.fromkeys(nodes, "observed")
    truth = Truth(Graph(kinds, weights, bidirected=dict.fromkeys(graph.bidirected)), draw)
    entries = ", ".join(str(truth.covariance(a, b)) for a, b in product(nodes, repeat=2))
    zeros = ["0"]
    for a in nodes:
        joined = graph.neighbours(a)
        half_treks = joined.union(*(nx.descendants(arrows, node) for node in joined))
        zeros += [f"M[{a + 1}, {b + 1}]" for b in nodes if b not in half_treks]
        zeros += [f"Omega[{a + 1}, {b + 1}]" for b in range(a) if b not in joined]
    return (
        f"matrix S[{graph.size}][{graph.size}] = {entries}; matrix A[{graph.size}][{graph.size}]; A = A + 1;"
        + "".join(f"A[{b + 1}, {a + 1}] = -{name};" for (a, b), name in weights.items())
        + "matrix M = A * S; matrix Omega = M * transpose(A);"
        + f"ideal I = simplify(ideal({', '.join(zeros)}), 2); ideal J;"
    )


def singular_time(graphs):
    """What the Gröbner bases take by Singular's own clock: without the loop around them, and with it."""
    draw = random.Random(0)
    with Singular() as singular:
        singular('option(noredSB); system("--ticks-per-sec", 1000); int start; int g; int r;')
        for g, graph in enumerate(graphs):
            ring = f"ring R({g}) = {PRIME}, (b(0..{max(len(graph.edges) - 1, 0)})), dp;"
            assert singular(f"{ring} {equations(graph, draw)} dim(std(I)) >= 0;") == [1]

        def milliseconds(statement):
            each = f"for (g = 0; g < {len(graphs)}; g++) {{ setring R(g); {statement}; }}"
            return singular(
                f"start = timer; for (r = 0; r < {REPETITIONS}; r++) {{ {each} }} timer - start;"
            )[0]

        rounds = [(milliseconds("J = std(I)"), milliseconds("J = I")) for _ in range(ROUNDS)]
    alone, in_all = [whole - loop for whole, loop in rounds], [whole for whole, _ in rounds]
    return [statistics.median(times) / 1000 / REPETITIONS for times in (alone, in_all)]


def against_singular():
    path = Path(os.environ["THEORYCHECK_OUTSIDE"], "graphs", "mixed_10_nodes.json")
    graphs, expected = zip(*published(path), strict=True)
    baseline, with_loop = singular_time(graphs)
    print(
        f"Singular's bases for {len(graphs):,} graphs: {baseline:.3f} s, {with_loop:.3f} s with its loop",
        flush=True,
    )
    covariance_degrees(MixedGraph(3, [(0, 1), (1, 2)], [(1, 2)]))  # The lazy imports are not timed.
    parsing, models = timed(list, (tc.parse(graph.text) for graph in graphs))
    seconds, found = timed(list, map(covariance_degrees, graphs, models))
    differing = [graph for graph, ours, theirs in zip(graphs, found, expected, strict=True) if ours != theirs]
    print(f"All degrees from covariances: {seconds:.2f} s, ratio {seconds / baseline:.1f}, want at most 20")
    print(f"  over Singular's time with its loop: ratio {seconds / with_loop:.1f}")
    print(f"  with parsing: {parsing + seconds:.2f} s, ratio {(parsing + seconds) / baseline:.1f}")
    print(f"  {len(differing)} graphs differ", *(graph.text for graph in differing), sep="\n  ")
    return not differing and seconds <= 20 * baseline


def factor_time(factors, indicators, scale, name):
    """The time of all loadings' degrees. Each model has its own `name`, so that no cache can serve it."""
    latents = [f"{name}{i}" for i in range(factors)]
    loadings = [(latent, f"{latent}_{j}") for latent in latents for j in range(indicators)]
    fixed = loadings[::indicators] if scale == "loadings" else []
    lines = [f"{latent} [latent]" for latent in latents] + [
        f"{a} <-> {b}" for a, b in combinations(latents, 2)
    ]
    lines += [f"{a} -> {b}" + (" [beta=1, fixed]" if (a, b) in fixed else "") for a, b in loadings]
    lines += [] if fixed else [f'assume="var({latent}) == 1"' for latent in latents]

    def solve(model):
        report = tc.check(model, given="graph")
        return {report.weight(*edge).covariance_degree for edge in loadings if edge not in fixed}

    seconds, found = timed(solve, tc.parse("\n".join(lines)))
    assert found == {1 if fixed else 2}, found
    return seconds


def factor_models():
    ratios = []
    for scale in ("loadings", "variances"):
        small, large = (
            statistics.median(factor_time(*size, scale, name) for name in "ABCDEFG")
            for size in ((3, 3), (8, 6))
        )
        ratios.append(large / small)
        print(f"8 factors of 6 indicators over 3 of 3, scaled by {scale}")
        print(f"  {large:.4f} s against {small:.4f} s: ratio {ratios[-1]:.1f}, want at most 30", flush=True)
    return max(ratios) <= 30


def random_model(density, latents_are_roots, seed):
    """15 variables, of which 3 are latent, with 4 `<->` and each noise Gaussian with probability 0.3."""
    draw, names = random.Random(seed), [f"v{i}" for i in range(15)]
    latents = names[:3] if latents_are_roots else draw.sample(names, 3)
    pairs = list(combinations(names, 2))
    allowed = [(a, b) for a, b in pairs if not (latents_are_roots and b in latents)]
    lines = [*names, *(f"{name} [latent]" for name in latents)]
    lines += [f"{a} -> {b}" for a, b in draw.sample(allowed, round(density * len(names)))]
    lines += [f"{a} <-> {b}" for a, b in draw.sample(pairs, 4)]
    lines += [f"{name} [gaussian]" for name in names if draw.random() < 0.3]
    return tc.parse("\n".join(lines))


def count_decided(model, tallies):
    report, arrows = tc.check(model, given="graph"), nx.DiGraph(list(model.edges))
    arrows.add_nodes_from(model.variables)
    for pair in permutations(model.variables, 2):
        effect = report.effect(*pair)
        counts = {"effects": 1, "verdict": effect.identified is not None, "degree": effect.degree is not None}
        tallies["of all ordered pairs"].update(counts)
        if nx.has_path(arrows, *pair) and all(model.kinds[name] != "latent" for name in pair):
            tallies["along a path, with no latent end"].update(counts)


def decided():
    shares = []
    for density, are_roots in product((1.5, 2), (True, False)):
        tallies = {"along a path, with no latent end": Counter(), "of all ordered pairs": Counter()}
        models = (random_model(density, are_roots, seed) for seed in range(RANDOM_GRAPHS))
        times = [timed(count_decided, model, tallies)[0] for model in models]
        print(
            f"{density} edges a variable, latents {'as roots' if are_roots else 'anywhere'}: a median of "
            f"{statistics.median(times):.2f} s, and {max(times):.1f} s for seed {times.index(max(times))}"
        )
        for which, tally in tallies.items():
            verdict, degree = (tally[what] / tally["effects"] for what in ("verdict", "degree"))
            shares += [verdict, degree]
            print(
                f"  {tally['effects']:,} effects {which}: {verdict:.1%} have a verdict "
                f"and {degree:.1%} a degree, want at least 98%",
                flush=True,
            )
    return min(shares) >= 0.98


def counts():
    agree = True
    for (size, is_acyclic), expected in COUNTS.items():
        seconds, found = timed(census, size, is_acyclic)
        agree &= found == expected
        print(f"{found.total():,} {'acyclic' if is_acyclic else 'cyclic'} on {size} nodes, {seconds:.0f} s")
        print(f"  {dict(found)}, {'as published' if found == expected else f'want {expected}'}", flush=True)
    return agree


PARTS = {"singular": against_singular, "factors": factor_models, "decided": decided, "counts": counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {list(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    missed = [name for name in parts if not PARTS[name]()]
    print(f"Missed: {', '.join(missed)}" if missed else "Every target is met")
    return int(bool(missed))


if __name__ == "__main__":
    raise SystemExit(main())
