"""Minimality and the classes of a mixed model, by trying every model that has its mixing matrix.

Like `reference`, it imports nothing from the package, and it uses no rule about groups.
"""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product

from tests.reference import Plain, direction, faithful_a


def structural_columns(model):
    """The columns of the overall matrix, less those that are a measured variable's error."""
    errors = {((name, 1),) for name in model.of_kind("measured")}
    return [column for column in model.overall_columns() if direction(column) not in errors]


def _owners(centres, columns, places):
    """Each centre with its own column, in causal order, if these columns can be made triangular."""
    own, places = {}, set(places)
    while places:
        reaching = {name: [p for p in places if columns[p][name]] for name in centres if name not in own}
        if (name := next((name for name, found in reaching.items() if len(found) == 1), None)) is None:
            return None
        own[name] = reaching[name][0]
        places.remove(own[name])
    return own


def _solved(model, columns, own):
    seen = {name: kind for name, kind in model.kinds.items() if kind != "latent"}
    latents = {place: f"latent {place}" for place in range(len(columns)) if place not in own.values()}
    weights = {}
    for child in seen:
        rest = [column[child] for column in columns]
        for parent, place in reversed(own.items()):
            if parent != child and (weight := rest[place] / columns[place][parent]):
                weights[parent, child] = weight
                rest = [entry - weight * column[parent] for entry, column in zip(rest, columns, strict=True)]
            if parent == child:
                rest[place] = 0
        weights |= {(latent, child): rest[place] for place, latent in latents.items() if rest[place]}
    return Plain(seen | dict.fromkeys(latents.values(), "latent"), weights)


def classes(model):
    """The faithful models with the matrix and the fewest latents, and those of them with the fewest edges."""
    columns, measured = structural_columns(model), model.of_kind("measured")
    wanted = Counter(map(direction, columns))
    for count in range(len(measured), -1, -1):
        found = []
        for chosen in combinations(measured, count):
            centres = [*model.of_kind("observed"), *chosen]
            for places in combinations(range(len(columns)), len(centres)):
                if (own := _owners(centres, columns, places)) is not None:
                    other = _solved(model, columns, own)
                    assert Counter(map(direction, structural_columns(other))) == wanted
                    found += [other] * faithful_a(other)
        if found:
            fewest = min(len(other.weights) for other in found)
            return {"aog": found, "dog": [other for other in found if len(other.weights) == fewest]}
    return {"aog": [], "dog": []}


def merged(model):
    """The model without each latent whose column is zero, or proportional to one that is kept."""
    columns, latents = model.columns(), model.of_kind("latent")
    taken = {(), *(((name, 1),) for name in model.of_kind("measured"))}
    taken |= {direction(column) for name, column in columns.items() if name not in latents}
    kept = {direction(columns[name]): name for name in reversed(latents)}
    dropped = set(latents) - {name for way, name in kept.items() if way not in taken}
    kinds = {name: kind for name, kind in model.kinds.items() if name not in dropped}
    return Plain(kinds, {edge: weight for edge, weight in model.weights.items() if edge[0] in kinds})


def identity(model, weighted=True):
    """The model up to the names and scales of its latents, or unless `weighted`, its graph."""
    latents = model.of_kind("latent")
    edges = frozenset((edge, w * weighted) for edge, w in model.weights.items() if edge[0] not in latents)
    columns = ({c: model.weights[h, c] if weighted else 1 for c in model.children(h)} for h in latents)
    return edges, frozenset(Counter(map(direction, columns)).items())


def structures(size):
    """Each DAG with a measured variable and a latent, whose latents are roots, up to isomorphism."""
    pairs, seen = list(combinations(range(size), 2)), set()
    for kinds, present in product(
        product(("observed", "measured", "latent"), repeat=size), product((0, 1), repeat=len(pairs))
    ):
        edges = [pair for pair, kept in zip(pairs, present, strict=True) if kept]
        if {"measured", "latent"} <= set(kinds) and all(kinds[child] != "latent" for _, child in edges):
            forms = (
                (tuple(sorted(zip(p, kinds, strict=True))), tuple(sorted((p[a], p[b]) for a, b in edges)))
                for p in permutations(range(size))
            )
            if (form := min(forms)) not in seen:
                seen.add(form)
                yield Plain(
                    {f"V{v}": k for v, k in enumerate(kinds)}, {(f"V{a}", f"V{b}"): 1 for a, b in edges}
                )


def reweighted(model, draw, special):
    """With weights from a few small numbers, which often cancel, or else from very many."""
    numbers = (1, -1, 1, -1, 2, -2, 3) if special else range(2, 10**9)
    return Plain(model.kinds, {edge: Fraction(draw.choice(numbers)) for edge in model.weights})


def random_groups(draw, centres):
    """A minimal graph in which most centres have a u-leaf and a latent, and the groups are linked."""
    names = [f"c{i}" for i in range(centres)]
    kinds = {name: "measured" if draw.random() < 0.85 else "observed" for name in names}
    core = Plain(kinds, {pair: 1 for pair in combinations(names, 2) if draw.random() < 0.6})
    kinds, edges = dict(kinds), list(core.weights)
    for name in names:
        for leaf in (f"l{name}", f"m{name}")[: draw.choice([0, 1, 1, 1, 2])]:
            kinds[leaf] = "measured"
            edges += [
                (p, leaf) for p in sorted({name} | core.ancestors(name)) if p == name or draw.random() < 0.4
            ]
    for name in names:
        below = sorted(Plain(kinds, dict.fromkeys(edges)).descendants(name))
        if below and draw.random() < 0.6:
            kinds[f"H{name}"] = "latent"
            edges += [
                (f"H{name}", c) for c in (name, *draw.sample(below, min(len(below), draw.randint(1, 3))))
            ]
    return Plain(kinds, dict.fromkeys(edges, 1))


def random_mixed(draw, most=7):
    """A graph with many groups: latents on several centres, and u-leaves on a centre and its ancestors."""
    size = max(draw.randint(3, most), draw.randint(3, most))
    names = draw.sample("ABCDEFGHIJKLMN", size)
    latents = draw.randint(1, min(3, size - 2))
    kinds = {name: "measured" if draw.random() < 0.8 else "observed" for name in names}
    kinds |= dict.fromkeys(names[:latents], "latent") | {names[-1]: "measured"}
    leaves, density = names[size - draw.randint(1, 1 + (size - latents) // 2) :], draw.choice([0.4, 0.6, 0.8])
    pairs = (pair for pair in combinations(names, 2) if pair[0] not in leaves and kinds[pair[1]] != "latent")
    return Plain(dict(sorted(kinds.items())), {pair: 1 for pair in pairs if draw.random() < density})
