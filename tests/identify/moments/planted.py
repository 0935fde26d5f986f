"""Random graphs with planted weights and discrete noises, and their exact moments from the definitions."""

import random
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import factorial, prod

import networkx as nx
import sympy
from sympy.utilities.iterables import multiset_partitions

import theorycheck as tc


def random_graph(seed):
    draw = random.Random(seed)
    seen = list("ABCDEF"[: draw.randint(2, 6)])
    latents = list("UV"[: draw.choice([0, 0, 1, 1, 2])])
    lines = [f"{name} [latent]" for name in latents]
    lines += [f"{name} [measured]" if draw.random() < 0.12 else name for name in seen]
    lines += [f"{a} -> {b}" for a, b in combinations(seen, 2) if draw.random() < 0.4]
    lines += [f"{a} <-> {b}" for a, b in combinations(seen, 2) if draw.random() < 0.15]
    lines += [f"{u} -> {a}" for u in latents for a in draw.sample(seen, draw.randint(2, len(seen)))]
    lines += [f"{name} [gaussian]" for name in (*latents, *seen) if draw.random() < 0.1]
    return tc.parse("\n".join(lines))


def _joint_cumulant(outcomes, names):
    """Of a distribution with these (probability, values) pairs, by the sum over partitions."""

    def moment(block):
        return sum(chance * prod(values[names[k]] for k in block) for chance, values in outcomes)

    partitions = multiset_partitions(list(range(len(names))))
    return sum((-1) ** (len(p) - 1) * factorial(len(p) - 1) * prod(map(moment, p)) for p in partitions)


class Planted:
    """The noises are a sum of independent parts, whose cumulants add up.

    Each `<->` has two common causes. One acts through a square, and the other in products with those of the
    neighbouring `<->`. A noise that is marked Gaussian is so only `as_marked`, since the class allows others.
    """

    def __init__(self, model, seed, as_marked=False):
        self.draw, names = random.Random(seed), list(model.kinds)
        self.weights = {edge: self.number() for edge in model.edges}
        graph = sympy.Matrix(len(names), len(names), lambda i, j: self.weights.get((names[j], names[i]), 0))
        total = (sympy.eye(len(names)) - graph).inv()
        self.effects = {
            (a, b): Fraction(str(total[j, i])) for (i, a), (j, b) in product(enumerate(names), repeat=2)
        }
        parts = [[(chance, {name: x}) for chance, x in self.cause(4)] for name in names]
        arcs = nx.Graph(sorted(map(sorted, model.bidirected)))
        for a, b in arcs.edges:
            first, second = self.number(), self.number()
            parts.append(
                [(chance, {a: x + first * x * x, b: x * second + x**3}) for chance, x in self.cause(4)]
            )
        parts += [self.products(arcs.subgraph(nodes)) for nodes in nx.connected_components(arcs)]
        self.parts = self.mixed(parts, model, ())
        higher = self.mixed(parts, model, model.gaussian) if as_marked else list(self.parts)
        for name in names:
            if model.kinds[name] == "measured":
                error = [(chance, Counter({name: x})) for chance, x in self.cause(4)]
                self.parts.append(error)
                higher.append(error)
        self.cumulant = cache(
            lambda *of: sum(_joint_cumulant(part, of) for part in (higher if of[2:] else self.parts))
        )

    def number(self):
        return self.draw.choice([-1, 1]) * self.draw.randint(2, 999)

    def cause(self, size):
        chances = self.draw.sample(range(1, 30), size)
        return [(Fraction(chance, sum(chances)), self.number()) for chance in chances]

    def products(self, arcs):
        edges, outcomes = sorted(arcs.edges), []
        shifts = {(edge, end): self.number() for edge in edges for end in edge}
        for drawn in product(*(self.cause(2) for _ in edges)):
            factors = [(edge, x) for edge, (_, x) in zip(edges, drawn, strict=True)]
            noises = {n: prod(x + shifts[edge, n] for edge, x in factors if n in edge) for n in arcs}
            outcomes.append((prod(chance for chance, _ in drawn), noises))
        return outcomes

    def mixed(self, parts, model, left_out):
        """A Gaussian noise is left out of the cumulants above order 2."""

        def seen(noises):
            kept = [(source, x) for source, x in noises.items() if source not in left_out]
            return {name: sum(self.effects[source, name] * x for source, x in kept) for name in model.kinds}

        return [[(chance, seen(noises)) for chance, noises in part] for part in parts]

    def value(self, expression, moment=None):
        """That of an expression in Sigma and K, and in which q is still open."""
        moment = moment or self.cumulant
        entries = expression.atoms(sympy.Indexed)
        return expression.xreplace({e: sympy.Rational(moment(*map(str, e.indices))) for e in entries})

    def off_the_model(self, expression):
        return self.value(expression, cache(lambda *_: self.number()))


def trial(seed):
    """Counts for one graph. It asserts that each formula and implication is right."""
    model, counts = random_graph(seed), Counter()
    planted, report = Planted(model, seed), tc.check(model, given="graph")
    pairs = [
        pair for pair, x in planted.effects.items() if x and pair[0] != pair[1] and pair not in model.edges
    ]
    asked = [(report.weight(*edge), weight) for edge, weight in planted.weights.items()]
    asked += [(report.effect(*pair), planted.effects[pair]) for pair in pairs]
    for answer, true in asked:
        if answer.degree == 1:
            counts["degree 1"] += 1
            if answer.moment_formula is None:
                counts[f"no formula for {answer.question.subject()} in {model!r}"] += 1
            else:
                counts[f"formulas of order {answer.order}"] += 1
                counts["formulas"] += 1
                counts["formulas that need the marked noises to be Gaussian"] += answer.needs_gaussian
                truth = Planted(model, seed, as_marked=True) if answer.needs_gaussian else planted
                assert truth.value(answer.moment_formula) == sympy.Rational(true), (seed, answer)
    found = tc.implications(model)
    counts["complete" if found.is_complete else f"incomplete for {model!r}"] += 1
    for each in found:
        assert planted.value(each.expression) == 0 != planted.off_the_model(each.expression), (seed, each)
    counts["implications"] += len(found)
    return counts
