"""Small models with weights in {±1, ±2}, so that cancellations are common."""

from fractions import Fraction
from itertools import combinations

from hypothesis import strategies as st

import theorycheck as tc
from tests.reference import Plain


def build(plain):
    return tc.Model(
        plain.weights,
        variables=plain.kinds,
        measured=plain.of_kind("measured"),
        latent=plain.of_kind("latent"),
    )


def plain_of(model):
    return Plain(dict(model.kinds), {edge: Fraction(int(w.p), int(w.q)) for edge, w in model.edges.items()})


def random_plain(draw, family, most=6):
    """`draw` is a `random.Random`. The families "inner" and "mixed" let latents have parents."""
    names = draw.sample("ABCDEFGHIJ", max(draw.randint(1, most), draw.randint(1, most)))
    density = draw.choice([0.4, 0.7, 0.9])
    # Several leaves with many parents are what makes groups and fine tuning.
    leaves = set(names[len(names) - draw.randint(0, len(names) // 2) :])
    pairs = [pair for pair in combinations(names, 2) if pair[0] not in leaves and draw.random() < density]
    if family == "me":
        kinds = {name: "measured" if draw.random() < 0.85 else "observed" for name in names}
    elif family == "ur":
        kinds = {name: "latent" if name in leaves else "observed" for name in names}
        pairs = [pair[::-1] for pair in pairs]
    else:
        choices = ["observed", "latent", "measured" if family == "mixed" else "observed"]
        kinds = {name: draw.choice(choices) for name in names}
    weights = {pair: Fraction(draw.choice([1, -1, 1, -1, 2, -2])) for pair in pairs}
    return Plain(dict(sorted(kinds.items())), weights)


def plain_models(*families, most=6):
    return st.builds(
        random_plain,
        st.randoms(use_true_random=True),
        st.sampled_from(families or ("me", "ur")),
        st.just(most),
    )
