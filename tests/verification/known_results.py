"""Random results on known graphs: latents anywhere, measured variables, marks, constraints and loops."""

import random
from contextlib import suppress
from itertools import combinations, permutations

import theorycheck as tc

NUMBERS = ["1", "-1", "2", "-2"]


def _statements(draw, names, has_loops):
    density, style = draw.choice([0.3, 0.5, 0.8]), draw.choice(["numbers", "numbers", "free", "shared"])
    pool = {"numbers": NUMBERS, "free": [None], "shared": ["a", "-a", "a*b", "1", None]}[style]
    pairs = list(permutations(names, 2) if has_loops else combinations(names, 2))
    weights = {pair: draw.choice(pool) for pair in pairs if draw.random() < density / (1 + has_loops)}
    marks, shuffled, extra = {}, draw.sample(list(weights), len(weights)), []
    while shuffled and draw.random() < 0.4:
        marks[edge := shuffled.pop()] = ", fixed"
        weights[edge] = weights[edge] or draw.choice([*NUMBERS, "k"])
    while len(shuffled) > 1 and draw.random() < 0.25:
        tie = [shuffled.pop() for _ in range(min(len(shuffled), draw.choice([2, 2, 3])))]
        weights |= dict.fromkeys(tie, weights[tie[0]] or f"m{len(marks)}")
        marks |= dict.fromkeys(tie, f", tied=t{len(marks)}")
    if len(shuffled) > 1 and style == "numbers" and draw.random() < 0.2:
        (x, a), (y, b) = ((f"beta({p} -> {c})", int(weights[p, c])) for p, c in shuffled[:2])
        extra.append(draw.choice([f"{x} + {y} == {a + b}", f"{x} * {y} == {a * b}", f"{a} * {x} > 0"]))
    if draw.random() < 0.08 and names:
        extra.append(f"var({draw.choice(names)}) == 1")
    edges = [
        f"{p} -> {c}" + f' [beta="{w}"{marks.get((p, c), "")}]' * bool(w) for (p, c), w in weights.items()
    ]
    return edges + [f'assume="{text}"' for text in extra]


def random_graph(draw, most=6, seen=None):
    """A model, whose seen variables are `seen` if that is given."""
    while True:
        if seen is None:
            choices = draw.choice([["observed"] * 2 + ["latent"], ["observed", "measured", "latent"]])
            kinds = {name: draw.choice(choices) for name in "ABCDEFGHIJ"[: draw.randint(2, most)]}
        else:
            kinds = seen | dict.fromkeys(draw.sample("BCUV", draw.randint(0, 2)), "latent") | seen
        names, has_loops = draw.sample(list(kinds), len(kinds)), draw.random() < 0.3
        lines = [f"{name} [{kind}]" for name, kind in kinds.items()] + _statements(draw, names, has_loops)
        # A loop can be singular.
        with suppress(tc.TheoryCheckError):
            return tc.parse(f"digraph {{ {'; '.join(lines)} }}")


def _another_graph(draw, model):
    if draw.random() < 0.5:
        with suppress(tc.TheoryCheckError):
            return model.add("digraph {{ {} -> {} }}".format(*draw.sample(model.variables, 2)))
    return random_graph(draw, seen={name: kind for name, kind in model.kinds.items() if kind != "latent"})


def _effects(draw, report, count):
    pairs = list(permutations(report.graph.variables, 2))
    for pair in draw.sample(pairs, min(len(pairs), count)):
        try:
            yield report.effect(*pair).to_dict()
        except tc.TheoryCheckError as error:
            # In a loop, setting the cause may leave no solution.
            if "solution" not in str(error):
                raise


def random_results(seed, most=6):
    """Each kind of result on one random model, as (kind, JSON)."""
    draw = random.Random(seed)
    model = random_graph(draw, most)
    report, other = tc.check(model, given="graph"), _another_graph(draw, model)
    yield "report", report.to_dict()
    for effect in (effects := list(_effects(draw, report, 5))):
        yield "effect", effect
    assumed = tc.check(model, given=other)
    yield "report", assumed.to_dict()
    for effect in _effects(draw, assumed, 2):
        yield "effect", effect
    yield "explains", tc.explains(other, model).to_dict()
    yield "equivalent", tc.equivalent(model, other, "distribution").to_dict()
    if len(model.edges) <= most and effects and draw.random() < 0.4:
        effect = min(effects, key=lambda effect: effect["status"])
        yield "remedies", tc.remedies(model, effect["cause"], effect["outcome"], budget=5_000).to_dict()
