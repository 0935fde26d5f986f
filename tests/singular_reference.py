"""Degrees by brute force over carriers, in Singular. It imports nothing from theorycheck.

A rival is a choice of weights B and noise covariances that obeys the constraints, has I - B invertible, and

1. gives the true covariances of the seen nodes;
2. carries each true direction d on a clique C of the `<->` graph: some x equals d on the seen nodes, and
   (I - B)x is zero outside C;
3. has each node that is on no `<->`, is not Gaussian and has a noise carry a true direction alone, or have a
   zero column.

Each choice of carriers makes those polynomial equations, and the degree of a quantity is the number of its
values over all their solutions. The arithmetic is modulo a prime, with a random number for each symbol.
"""

import math
import os
import random
import select
import subprocess
import time
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations_with_replacement, permutations

import networkx as nx

PRIME = 536_870_909  # The largest for which Singular has greatest common divisors.

PROCEDURES = """
option(noredefine); option(redSB); option(redTail);

proc cofactor(matrix A, int row, int column) {
    for (int j = 1; j <= ncols(A); j++) { A[row, j] = (j == column); }
    return(det(A));
}

// The polynomial in q of least degree that f satisfies modulo the basis G; there must be one.
proc minimal(poly f, ideal G) {
    attrib(G, "isSB", 1);
    list forms; list polynomials; poly form; poly polynomial; number c; int i;
    poly power = reduce(poly(1), G);
    for (int k = 0; 1; k++) {
        form = power; polynomial = q^k; i = 1;
        while (i <= k) {
            if (leadmonom(form) == leadmonom(forms[i])) {
                c = leadcoef(form) / leadcoef(forms[i]);
                form = form - c * forms[i]; polynomial = polynomial - c * polynomials[i]; i = 1;
            } else { i++; }
        }
        if (form == 0) { return(polynomial); }
        forms[k + 1] = form; polynomials[k + 1] = polynomial;
        power = reduce(power * f, G);
    }
}

// A polynomial in q whose roots are the values of top / bottom on G, or 0 for infinitely many.
// The values are finitely many or all but finitely many, so one random number r tells which.
proc values(poly top, poly bottom, ideal G, number r) {
    attrib(G, "isSB", 1);
    bottom = reduce(bottom, G);
    if (deg(bottom) == 0) { poly f = reduce(top / bottom, G); }
    else { G = std(G + ideal(u * bottom - 1)); poly f = reduce(u * top, G); }
    if (deg(f) > 0) { if (dim(std(G + ideal(f - r))) >= 0) { return(poly(0)); } }
    return(minimal(f, G));
}

proc roots(poly f) {
    if (f == 0) { return(-1); }
    return(deg(f) - deg(gcd(f, diff(f, q))));
}
"""


class PastTheLimitError(Exception):
    """Singular took longer than it was given."""


class Singular:
    """One Singular process for many questions, as a context manager. It restarts after a missed deadline."""

    def __init__(self):
        self.process, self.deadline = None, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            with self.process:
                self.process.kill()
            self.process = None

    def __call__(self, code):
        """Run the code, and give the integers that it prints."""
        if not self.process:
            command = ["Singular", "--quiet", "--no-tty", "--no-rc", "--no-shell"]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            code = PROCEDURES + code
        self.process.stdin.write(f'{code}\nprint("done");\n'.encode())
        self.process.stdin.flush()
        printed = b""
        while not printed.endswith(b"done\n"):
            left = self.deadline and max(self.deadline - time.monotonic(), 0)
            if left == 0 or not select.select([self.process.stdout], [], [], left)[0]:
                self.__exit__()
                raise PastTheLimitError
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, f"Singular ended with {printed.decode()}"
            printed += more
        words = printed.split()[:-1]
        assert all(word.lstrip(b"-").isdigit() for word in words), f"{printed.decode()}\nfrom\n{code}"
        return [int(word) for word in words]


def error(variable):
    """The seen child of a measured variable, whose noise is the measurement's error."""
    return f"{variable}*"


@dataclass(frozen=True)
class Graph:
    """What the analyst knows, and the truth. A value is a number, or the name of a symbol."""

    kinds: dict  # variable: "observed", "measured" or "latent"
    weights: dict  # (parent, child): value
    fixed: frozenset = frozenset()  # edges
    tied: tuple = ()  # tuples of edges, which have one value
    bidirected: dict = field(default_factory=dict)  # (a, b): their known covariance, or None
    gaussian: frozenset = frozenset()  # nodes
    variances: dict = field(default_factory=dict)  # node: the known variance of its noise
    equal: tuple = ()  # tuples of nodes whose noises have one unknown variance
    signs: dict = field(default_factory=dict)  # edge: 1 or -1, its known sign, which changes no degree

    @property
    def errors(self):
        return {name: error(name) for name, kind in self.kinds.items() if kind == "measured"}

    @property
    def nodes(self):
        return [*self.kinds, *self.errors.values()]

    @property
    def seen(self):
        return [self.errors.get(name, name) for name, kind in self.kinds.items() if kind != "latent"]

    @property
    def all_gaussian(self):
        return replace(self, gaussian=frozenset(self.nodes))


def residue(number):
    number = Fraction(number)
    return number.numerator * pow(number.denominator, -1, PRIME) % PRIME


def total_effects(nodes, weights):
    """T = (I - B)^-1 as T[outcome][cause], by Gauss and Jordan; None if there is no inverse."""
    rows = [
        [((a == b) - weights.get((b, a), 0)) % PRIME for b in nodes] + [int(a == b) for b in nodes]
        for a in nodes
    ]
    for k in range(len(nodes)):
        pivot = next((i for i in range(k, len(nodes)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        scale = pow(rows[k][k], -1, PRIME)
        top = [x * scale % PRIME for x in rows[k]]
        rows = [[(x - row[k] * y) % PRIME for x, y in zip(row, top, strict=True)] for row in rows]
        rows[k] = top
    return {a: dict(zip(nodes, row[len(nodes) :], strict=True)) for a, row in zip(nodes, rows, strict=True)}


class Truth:
    """The true model, at random values of whatever the graph leaves open."""

    def __init__(self, graph, draw):
        self.graph, self.draw, self.symbols = graph, draw, {}
        self.weights = {edge: self.value(weight) for edge, weight in graph.weights.items()}
        self.weights |= dict.fromkeys(graph.errors.items(), 1)
        self.totals = total_effects(graph.nodes, self.weights)
        self.noises = {(node, node): self.value(graph.variances.get(node)) for node in graph.nodes}
        for first, *others in graph.equal:
            self.noises |= {(node, node): self.noises[first, first] for node in others}
        for (a, b), known in graph.bidirected.items():
            self.noises[a, b] = self.noises[b, a] = self.value(known)

    def value(self, given=None):
        if given is None:
            return self.draw.randrange(1, PRIME)
        return self.symbols.setdefault(given, self.value()) if isinstance(given, str) else residue(given)

    def covariance(self, a, b):
        return sum(self.totals[a][i] * w * self.totals[b][j] for (i, j), w in self.noises.items()) % PRIME

    def directions(self):
        """The distinct columns, with a first entry of 1, by their source: a node, or the ends of a `<->`."""
        graph, found = self.graph, {}
        sources = [(node,) for node in graph.nodes if self.noises[node, node]] + list(graph.bidirected)
        for source in sources:
            shares = {node: self.value() for node in source}
            column = {a: sum(self.totals[a][j] * s for j, s in shares.items()) % PRIME for a in graph.seen}
            if graph.gaussian.isdisjoint(source) and any(column.values()):
                scale = pow(next(x for x in column.values() if x), -1, PRIME)
                direction = {a: x * scale % PRIME for a, x in column.items()}
                if direction not in found.values():
                    found[source] = direction
        return found


class Search:
    """In Singular, A is I - B, G(k) is the basis after k carriers, and the roots of V(i) are the values."""

    def __init__(self, graph, singular, draw):
        self.graph, self.singular, self.truth = graph, singular, Truth(graph, draw)
        self.place = {node: i for i, node in enumerate(graph.nodes, 1)}
        self.hidden = [node for node in graph.nodes if node not in graph.seen]
        self.directions = self.truth.directions()
        arrows = nx.DiGraph(list(self.truth.weights))
        arrows.add_nodes_from(graph.nodes)
        self.reach = {node: {node} | nx.descendants(arrows, node) for node in graph.nodes}

        dependent = nx.Graph(list(graph.bidirected))
        noisy = [node for node in graph.nodes if graph.variances.get(node) != 0]
        assert set(dependent) <= set(noisy), "a node with no noise is on a <->"
        alone = [node for node in noisy if node not in dependent]
        # Demand 3 binds these. The order only saves time.
        self.bound = sorted((n for n in alone if n not in graph.gaussian), key=lambda n: len(self.reach[n]))
        # What a clique carries, any larger one does too.
        self.cliques = [[node] for node in alone if node in graph.gaussian]
        self.cliques += sorted(sorted(clique) for clique in nx.find_cliques(dependent))

        self.weights = {edge: f"b({i})" for i, edge in enumerate(graph.weights) if edge not in graph.fixed}
        for first, *others in graph.tied:
            self.weights |= dict.fromkeys(others, self.weights[first])
        self.quantities = {("weight", *edge): f"{name}, 1" for edge, name in self.weights.items()}
        for x, y in permutations(graph.kinds, 2):
            if self.truth.totals[x][x]:
                i, j = self.place[x], self.place[y]
                self.quantities["effect", x, y] = f"cofactor(A, {i}, {j}), cofactor(A, {i}, {i})"
        self.degrees = dict.fromkeys(self.quantities, 0)
        self.choices = []  # those of all carriers that have a solution, as lists of (clique, source)

    def declare(self):
        graph, truth, place, size = self.graph, self.truth, self.place, len(self.place)
        covariances = {
            (a, b): f"s({place[a]})({place[b]})" if {a, b} & {*self.hidden} else truth.covariance(a, b)
            for a, b in combinations_with_replacement(graph.nodes, 2)
        }
        steps = range(len(self.bound) + (len(self.directions) if self.cliques else 0))
        unknowns = [
            *(f"x({step})({place[node]})" for step in steps for node in self.hidden),
            *(name for name in covariances.values() if isinstance(name, str)),
            *dict.fromkeys(self.weights.values()),
        ]
        lines = [
            "if (defined(R)) { kill R; }",
            f"ring R = {PRIME}, ({', '.join(['u', 'z', *unknowns, 'q'])}), dp;",
            f"matrix A[{size}][{size}]; A = A + 1; matrix S[{size}][{size}];",
        ]
        for (a, b), weight in (truth.weights | self.weights).items():
            lines.append(f"A[{place[b]}, {place[a]}] = -{weight};")
        for (a, b), entry in covariances.items():
            lines.append(f"S[{place[a]}, {place[b]}] = {entry}; S[{place[b]}, {place[a]}] = {entry};")

        # Demand 1: S has the true covariances of the seen nodes, and the noises that it implies are allowed.
        def noise(a, b):
            return f"Omega[{place[a]}, {place[b]}]"

        free = {frozenset(pair) for pair, known in graph.bidirected.items() if known is None}
        free |= {frozenset([node]) for node in graph.nodes if node not in graph.variances}
        equations = [
            f"{noise(*p)} - {truth.noises.get(p, 0)}" for p in covariances if frozenset(p) not in free
        ]
        equations += [f"{noise(a, a)} - {noise(b, b)}" for a, *others in graph.equal for b in others]
        lines.append(f"matrix Omega = A * S * transpose(A); ideal C = {', '.join(['0', *equations])};")
        lines.append("ideal G(0) = std(ideal(z * det(A) - 1)); ideal L; matrix Y;")
        for i, fraction in enumerate(self.quantities.values()):
            lines.append(f"ideal Q({i}) = {fraction}; poly V({i}) = 1;")
        self.singular("\n".join(lines))

    def extend(self, step, clique, direction):
        """Whether there is a solution once the clique carries the direction. None is a zero column."""
        if direction and not all(any(a in self.reach[c] for c in clique) for a, x in direction.items() if x):
            return False
        seen = direction or dict.fromkeys(self.graph.seen, 0)
        vector = ", ".join(str(seen.get(node, f"x({step})({i})")) for node, i in self.place.items())
        equations = [f"Y[{i}, 1]" for node, i in self.place.items() if node not in clique]
        if direction is None:
            equations.append(f"Y[{self.place[clique[0]]}, 1] - 1")
        [dimension] = self.singular(
            f"Y = A * matrix(ideal({vector}), {len(self.place)}, 1);"
            f"ideal G({step + 1}) = std(G({step}) + ideal({', '.join(['0', *equations])}));"
            f"dim(G({step + 1}));"
        )
        return dimension >= 0

    def choose(self, chosen, left):
        """Try every way to go on from the chosen carriers; `left` has the sources that have none yet."""
        step = len(chosen)
        if step < len(self.bound):
            options = [([self.bound[step]], source) for source in [*self.directions, None]]
        elif left:
            options = [(clique, left[0]) for clique in self.cliques]
        else:
            return self.count(chosen)
        for clique, source in options:
            rest, direction = [other for other in left if other != source], self.directions.get(source)
            # A single node carries one direction at most.
            room = max(len(self.bound) - step - 1, 0) + len(self.cliques)
            if (self.graph.bidirected or len(rest) <= room) and self.extend(step, clique, direction):
                self.choose([*chosen, (clique, source)], rest)

    def count(self, chosen):
        if self.singular(f"L = std(G({len(chosen)}) + C); dim(L);") == [-1]:
            return
        self.choices.append(chosen)
        finite = {i: key for i, key in enumerate(self.quantities) if self.degrees[key] != math.inf}
        code = (
            f"V({i}) = V({i}) * values(Q({i})[1], Q({i})[2], L, {self.truth.value()}); roots(V({i}));"
            for i in finite
        )
        for key, roots in zip(finite.values(), self.singular("\n".join(code)), strict=True):
            self.degrees[key] = math.inf if roots < 0 else roots


def searched(graph, singular, seconds=None, seed=0):
    singular.deadline = seconds and time.monotonic() + seconds
    search = Search(graph, singular, random.Random(seed))
    search.declare()
    search.choose([], list(search.directions))
    assert all(search.degrees.values()), "the truth is one of its own rivals"
    return search


def degrees(graph, singular, seconds=None, seed=0):
    """The degree of each free ("weight", parent, child), and each ("effect", cause, outcome) that exists.

    Those from covariances alone are the degrees of `graph.all_gaussian`.
    """
    return searched(graph, singular, seconds, seed).degrees
