"""How often `equivalent` decides pairs of graphs with latents and loops.

Run `python benchmarks/distributions.py`; it exits with 1 if the target is missed.
"""

import random
from collections import Counter

from exact_checker import timed

import theorycheck as tc

VARIABLES, LATENTS, PAIRS = 10, 2, 40
TARGET = 19 / 20


def model(edges):
    arrows = " ".join(f"{parent} -> {child}" for parent, child in sorted(edges))
    return tc.parse(f"digraph {{ {' '.join(map(str, range(VARIABLES)))} {arrows} }}", latent=range(LATENTS))


def random_edges(draw, count):
    """Edges that close at least one loop."""
    while True:
        edges = {tuple(draw.sample(range(VARIABLES), 2)) for _ in range(count)}
        if model(edges).loops:
            return edges


def reversed_loop(draw, edges):
    """An equivalent graph: along a cycle, each variable takes over the equation of its successor."""
    loop = {int(name) for name in max(model(edges).loops, key=len)}
    path = [draw.choice(sorted(loop))]
    while path[-1] not in path[:-1]:
        path.append(
            draw.choice(sorted(child for parent, child in edges if parent == path[-1] and child in loop))
        )
    cycle = path[path.index(path[-1]) :]
    before = dict(zip(cycle[1:], cycle, strict=False))
    slots = edges | {(node, node) for node in before}
    return {(p, before.get(c, c)) for p, c in slots if p != before.get(c, c)}


def pairs(seed, count):
    """A graph with an unrelated one, with an equivalent one, and with that one less or plus an edge."""
    draw = random.Random(seed)
    edges = random_edges(draw, count)
    twin = reversed_loop(draw, edges)
    changed = twin ^ {draw.choice(sorted(twin)) if seed % 2 else tuple(draw.sample(range(VARIABLES), 2))}
    return {
        "unrelated": random_edges(draw, count),
        "a loop reversed": twin,
        "and an edge changed": changed,
    }, edges


def main():
    met = True
    for count in (15, 25, 35):
        statuses, seconds = {}, []
        for seed in range(PAIRS):
            others, edges = pairs(seed, count)
            for kind, other in others.items():
                time, verdict = timed(tc.equivalent, model(edges), model(other), "distribution")
                statuses.setdefault(kind, Counter())[verdict.status] += 1
                seconds.append(time)
        print(f"About {count} edges, at most {max(seconds):.2f} s a pair")
        for kind, found in statuses.items():
            print(f"  {kind}: {dict(sorted(found.items()))}")
            met &= 1 - found["undecided"] / PAIRS >= TARGET
        assert not statuses["a loop reversed"]["fails"]
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
