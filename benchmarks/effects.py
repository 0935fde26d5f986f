"""Every effect in a dense SEM-UR, against the certifier of Tramontano et al. (ICML 2024).

Run `python -m benchmarks.effects`, with THEORYCHECK_OUTSIDE naming a folder that holds that certifier as
`peers/tramontano/cert_utils.py`. Times are CPU seconds; it exits with 1 if a target is missed.
"""

import random
import time
from itertools import permutations

import networkx

import theorycheck as tc
from tests.identify.known.certifier import load_certifier

VARIABLES, LATENTS, DENSITY = 100, 20, 0.4
TARGET = 20


def random_graph(seed):
    """The latents are the first nodes, as the certifier needs."""
    draw, graph = random.Random(seed), networkx.DiGraph()
    graph.add_nodes_from(range(VARIABLES))
    pairs = ((parent, child) for child in range(LATENTS, VARIABLES) for parent in range(child))
    graph.add_edges_from(pair for pair in pairs if draw.random() < DENSITY)
    return graph


def ours(graph, pairs):
    """From the bare graph: each effect under faithfulness (a) and (b), and under (a) alone."""
    model = tc.Model.from_networkx(graph, latent=range(LATENTS))
    return [
        tuple(tc.effect(model, *pair, grouping).identified for grouping in ("dog", "aog")) for pair in pairs
    ]


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def main():
    certify, graph = load_certifier(), random_graph(0)
    pairs = list(permutations(range(LATENTS, VARIABLES), 2))
    fast, verdicts = timed(ours, graph, pairs)
    slow, expected = timed(lambda: [certify(graph, pair, LATENTS)[:2] for pair in pairs])
    differing = sum(mine != theirs for mine, theirs in zip(verdicts, expected, strict=True))
    refused = [sum(not verdict[place] for verdict in verdicts) for place in (0, 1)]
    print(f"{len(pairs):,} effects; not identified: {refused[0]} by the DOG, {refused[1]} by the AOG")
    print(f"  {differing} verdicts differ from the certifier's")
    print(f"  {fast:.2f} s against {slow:.1f} s: ratio {slow / fast:.0f}, want at least {TARGET}")
    return int(bool(differing) or slow / fast < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
