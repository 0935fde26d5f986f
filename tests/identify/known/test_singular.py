"""The brute force in Singular gives the known degrees, and the package gives those of the brute force."""

import random
from collections import Counter
from math import inf

import pytest

from tests.admissible_reference import refuted
from tests.identify.known.assumed import compare
from tests.identify.known.mixed_graphs import meets_path_criterion, random_acyclic
from tests.programs import needs
from tests.singular_reference import Graph, PastTheLimitError, Singular, degrees, searched

pytestmark = needs("Singular")


@pytest.fixture(scope="module")
def singular():
    with Singular() as process:
        yield process


def drawn(edges, bidirected="", gaussian="", measured="", weights=None, **known):
    """`XY` is X -> Y. F, G and H are latent, and `X*` is the error of X."""
    names = sorted(set(edges) - {" "})
    return Graph(
        {
            name: "latent" if name in "FGH" else "measured" if name in measured else "observed"
            for name in names
        },
        {tuple(edge): edge for edge in edges.split()} | (weights or {}),
        bidirected=dict.fromkeys(map(tuple, bidirected.split())) | known.pop("covariances", {}),
        gaussian=frozenset(gaussian.split()),
        **known,
    )


BOW, PROXY = "XY HX HY", "XY HX HY HW"
# The graph, and the degree of the effect of X on Y under its assumptions and from covariances.
WORKED = [
    (drawn(BOW), 2, inf),
    (drawn(BOW, gaussian="H"), 1, inf),
    (drawn(BOW, gaussian="X"), inf, inf),
    (drawn(BOW, gaussian="Y"), 2, inf),
    (drawn(BOW, equal=(("X", "Y"),)), 1, inf),
    (drawn(PROXY, gaussian="X Y W"), 1, inf),
    (drawn(PROXY, gaussian="H"), 1, inf),
    (drawn(PROXY, gaussian="H X"), inf, inf),
    (drawn("XY", "XY"), inf, inf),
    (drawn("IX XY", "XY"), 1, 1),
    (drawn("IX XY", "IY XY"), inf, inf),
    (drawn("IX XY GI GY HX HY"), 1, inf),
    (drawn("IX XY", "IX IY"), 1, inf),
    (drawn("XY", measured="X", gaussian="X* Y"), 1, inf),
    (drawn("XY", measured="X", gaussian="X"), inf, inf),
    (drawn("XY", measured="X", gaussian="X X* Y", variances={"X*": "s"}), 1, 1),
    (drawn("XY", measured="X", gaussian="X X* Y", equal=(("X*", "Y"),)), 2, 2),
    (drawn("XY YX"), 2, inf),
    (drawn("XY YX", gaussian="X"), 1, inf),
    (drawn("XY YX", equal=(("X", "Y"),)), 1, 2),
    # The rest are worked by hand: no error, a known covariance, a fixed weight, and a tie.
    (drawn("XY", measured="X", variances={"X*": 0}), 1, 1),
    (drawn("XY", covariances={("X", "Y"): "rho"}), 1, 1),
    (drawn(BOW, weights={("H", "X"): 1, ("H", "Y"): 1}, fixed={("H", "X"), ("H", "Y")}), 1, inf),
    (drawn("IY XY", "XY", weights={("I", "Y"): "XY"}, tied=((("I", "Y"), ("X", "Y")),)), 1, 1),
    # The instrument's two paths to X cancel, so it says nothing.
    (drawn("IM MX IX XY", "XY MY", weights={("I", "M"): 1, ("M", "X"): 1, ("I", "X"): -1}), inf, inf),
]


@pytest.mark.parametrize(("graph", "degree", "covariance_degree"), WORKED)
def test_the_brute_force_gives_the_worked_effects(singular, graph, degree, covariance_degree):
    found = [degrees(assumed, singular)["effect", "X", "Y"] for assumed in (graph, graph.all_gaussian)]
    assert found == [degree, covariance_degree]


@pytest.mark.parametrize("graph", [drawn("XY YZ ZX"), drawn("Fa Fb Fc", variances={"F": 1})])
def test_the_brute_force_gives_the_worked_weights(singular, graph):
    found = degrees(graph.all_gaussian, singular)
    assert [found["weight", *edge] for edge in graph.weights] == [2, 2, 2]


@pytest.mark.parametrize(
    ("graph", "edge", "has_rival"),
    [
        (drawn(BOW), "XY", True),
        (drawn("XY", measured="X", gaussian="X X* Y", equal=(("X*", "Y"),)), "XY", False),
        (drawn("Fa Fb Fc", variances={"F": 1}), "Fb", True),
        (drawn("Fa Fb Fc", variances={"F": 1}, signs={("F", "a"): 1}), "Fb", False),
    ],
)
def test_least_squares_finds_only_the_admissible_rivals(singular, graph, edge, has_rival):
    search, key = searched(graph, singular), ("weight", *edge)
    assert search.degrees[key] == 2
    assert bool(refuted(graph, search.choices, [key], random.Random(0), 15)) == has_rival


def test_the_brute_force_agrees_with_the_path_criterion(singular):
    for seed in range(20):
        mixed = random_acyclic(random.Random(seed), 4)
        weights = {edge: str(edge) for edge in mixed.edges}
        kinds = dict.fromkeys(range(mixed.size), "observed")
        found = degrees(Graph(kinds, weights, bidirected=dict.fromkeys(mixed.bidirected)), singular)
        for edge in mixed.edges:
            assert (found["weight", *edge] == 1) == meets_path_criterion(mixed, *edge), mixed.text


def test_the_brute_force_goes_on_after_a_missed_deadline(singular):
    with pytest.raises(PastTheLimitError):
        degrees(drawn(BOW), singular, seconds=-1)
    assert degrees(drawn(BOW), singular)["effect", "X", "Y"] == 2


def test_random_graphs_have_the_degrees_of_the_brute_force(singular):
    tally = Counter()
    for seed in range(40):
        outcome = compare(seed, singular)
        assert not outcome.disagreements and not outcome.unverified, (seed, outcome)
        tally += outcome.tally
    for attribute in ("degree", "covariance_degree"):
        decided = [tally[f"{attribute} {size}"] for size in ("1", "finite", "infinite")]
        assert all(decided) and tally[f"{attribute} undecided"] <= 0.02 * sum(decided), tally
