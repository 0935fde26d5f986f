"""Mixing matrices and brute-force recovery in plain fractions, sharing no code with the package's."""

from fractions import Fraction
from graphlib import TopologicalSorter
from itertools import combinations, permutations

from theorycheck import Model


def weighted(structure, weights):
    """`structure` with the next of `weights` on each edge."""
    kinds = {kind: [v for v, k in structure.kinds.items() if k == kind] for kind in ("measured", "latent")}
    return Model(dict(zip(structure.edges, weights, strict=False)), variables=structure.variables, **kinds)


def overall(model):
    """The row names, the measured variables, and the matrix of Equation 6 or 7."""
    kinds, parents = model.kinds, {v: [p for p, c in model.edges if c == v] for v in model.variables}
    measured = [v for v in kinds if kinds[v] == "measured"]
    noises = [v for v in kinds if v not in measured or any(p == v for p, _ in model.edges)]
    rows = {}
    for v in TopologicalSorter(parents).static_order():
        terms = [(Fraction(str(model.edges[p, v])), rows[p]) for p in parents[v]]
        rows[v] = [Fraction(n == v) + sum(w * row[j] for w, row in terms) for j, n in enumerate(noises)]
    names = [v for v in kinds if kinds[v] != "latent"]
    return names, measured, [rows[v] + [Fraction(z == v) for z in measured] for v in names]


def scrambled(matrix, rng):
    """The columns in another order, scale and sign."""
    order = rng.sample(range(len(matrix[0])), len(matrix[0]))
    scales = [Fraction(rng.choice([-1, 1]) * rng.randint(1, 9), rng.randint(1, 9)) for _ in order]
    return [[row[j] * scale for j, scale in zip(order, scales, strict=True)] for row in matrix]


def _edges_given(rows, centres, columns):
    """The edges of the model in which centres[i] owns columns[i], in that causal order."""
    edges = set()
    for v, row in enumerate(rows):
        left = list(row)
        for centre, column in reversed(list(zip(centres, columns, strict=True))):
            if centre == v:
                left[column] = 0
            elif left[column]:
                factor = left[column] / rows[centre][column]
                left = [x - factor * y for x, y in zip(left, rows[centre], strict=True)]
                edges.add((centre, v))
    return edges


def every_graph(rows, pinned):
    """The edges of every acyclic SEM-ME whose W^ME is `rows`, by its set of centres."""
    width, found = len(rows[0]) if rows else 0, {}
    for subset in combinations(range(len(rows)), width):
        if not pinned <= set(subset):
            continue
        for centres in permutations(subset):
            columns = []
            for centre in centres:
                new = [j for j in range(width) if rows[centre][j] and j not in columns]
                if len(new) != 1:
                    break
                columns += new
            else:
                found[subset] = _edges_given(rows, centres, columns)
                break
    return found


def _owners(rows, done=()):
    """Every set of (centre, own column) in which no centre's noise reaches an earlier centre."""
    yield done
    for centre, row in enumerate(rows):
        for column, entry in enumerate(row):
            if entry and all(centre != c and not rows[c][column] for c, _ in done):
                yield from _owners(rows, (*done, (centre, column)))


def faithful_graphs(rows, pinned):
    """The edges of each mixed model with this matrix, no effect that cancels, and the fewest latents."""
    height, width, found = len(rows), len(rows[0]), {}
    for owners in {frozenset(owners): owners for owners in _owners(rows)}.values():
        if not pinned <= {centre for centre, _ in owners}:
            continue
        latents = [(height + j, j) for j in range(width) if all(j != column for _, column in owners)]
        whole = [*rows, *([Fraction(i == j) for i in range(width)] for j in range(width))]
        centres, columns = zip(*latents, *owners, strict=True) if width else ((), ())
        edges = {edge for edge in _edges_given(whole, centres, columns) if edge[1] < height}
        reach = {centre: {centre} for centre in centres}
        for centre in reversed(centres):
            reach[centre].update(*(reach.get(c, {c}) for p, c in edges if p == centre))
        if all(whole[v][j] for centre, j in zip(centres, columns, strict=True) for v in reach[centre]):
            found.setdefault(len(latents), []).append(edges)
    return (min(found), found[min(found)]) if found else (None, [])
