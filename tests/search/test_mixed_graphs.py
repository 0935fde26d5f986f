"""The families "admg" and "dmg"."""

import json
import subprocess
from collections import Counter
from itertools import chain, combinations, islice, permutations

import networkx
import numpy as np
import pytest
import sympy
from hypothesis import find, given, settings

import theorycheck as tc
from tests.programs import needs
from theorycheck import strategies
from theorycheck.cli.main import main
from theorycheck.graphs import enumeration

COUNTS = {"admg": [1, 4, 40, 1567], "dmg": [1, 6, 104, 11592]}
FAMILIES = pytest.mark.parametrize("family", COUNTS)


def subsets(items):
    items = list(items)
    return chain.from_iterable(combinations(items, count) for count in range(len(items) + 1))


def unlabelled(names, edges, arcs):
    return min(
        (
            tuple(sorted((order.index(a), order.index(b)) for a, b in edges)),
            tuple(sorted(tuple(sorted(map(order.index, arc))) for arc in arcs)),
        )
        for order in permutations(names)
    )


def shape(model):
    return unlabelled(model.variables, model.edges, model.bidirected)


@FAMILIES
def test_the_counts(family):
    assert [sum(1 for _ in tc.structures(n, family)) for n in range(1, 5)] == COUNTS[family]


@FAMILIES
def test_against_every_labelled_graph(family):
    every = {
        unlabelled(range(3), edges, arcs)
        for edges in subsets(permutations(range(3), 2))
        if family == "dmg" or networkx.is_directed_acyclic_graph(networkx.DiGraph(edges))
        for arcs in subsets(combinations(range(3), 2))
    }
    models = list(tc.structures(3, family))
    assert sorted(map(shape, models)) == sorted(every)
    sizes = [(len(m.edges) + len(m.bidirected), len(m.bidirected)) for m in models]
    assert sizes == sorted(sizes)
    assert all(tc.parse(str(model)) == model for model in models)


def test_no_two_acyclic_graphs_of_four_variables_are_isomorphic():
    models = list(tc.structures(4, "admg"))
    assert len(set(map(shape, models))) == len(models)
    assert all(model.causal_order == model.variables and not model.loops for model in models)


@needs("nauty-geng", "nauty-directg")
@pytest.mark.parametrize(("has_loops", "flags"), [(True, "-qT"), (False, "-qaT")])
def test_the_graphs_of_five_variables_without_arcs_agree_with_nauty(has_loops, flags):
    graphs = subprocess.run(["nauty-geng", "-q", "5"], capture_output=True, check=True)
    found = subprocess.run(["nauty-directg", flags], input=graphs.stdout, capture_output=True, check=True)
    theirs = Counter(int(line.split()[1]) for line in found.stdout.splitlines())
    shards = (shard for shard in enumeration.mixed_shards(5, has_loops) if shard.edges < 5)
    ours = Counter(s.edges for s in shards for _, arcs in enumeration.mixed_graphs(s, has_loops) if not arcs)
    assert ours == {edges: theirs[edges] for edges in range(5)}


@FAMILIES
def test_the_limits(family):
    assert [len(model.variables) for model in islice(tc.structures(5, family), 3)] == [5] * 3
    with pytest.raises(tc.LimitError, match="the limit is 5 variables"):
        tc.structures(6, family)
    with pytest.raises(tc.LimitError, match="a search of 6 variables is too large"):
        tc.find_counterexample(lambda model: True, family, max_nodes=6)
    for refused in (
        lambda: tc.find_counterexample(lambda model: True, family, max_nodes=3, weights="exceptions"),
        lambda: strategies.faithful_models(family),
        lambda: strategies.unfaithful_models(family),
    ):
        with pytest.raises(tc.TheoryCheckError, match="faithfulness is not defined"):
            refused()


@pytest.mark.parametrize("text", ["A -> B; A <-> B", "A <-> B <-> C", "digraph { A -> B -> A; B <-> C }"])
def test_patterns(text):
    pattern = tc.parse(text)

    def contains(model):
        return any(
            all((name[a], name[b]) in model.edges for a, b in pattern.edges)
            and all(frozenset(map(name.get, arc)) in model.bidirected for arc in pattern.bidirected)
            for order in permutations(model.variables)
            for name in [dict(zip(pattern.variables, order, strict=False))]
        )

    found = list(tc.structures(3, "dmg", containing=pattern))
    assert found and found == list(filter(contains, tc.structures(3, "dmg")))


def test_an_arc_connects():
    assert list(tc.structures(2, "admg", connected=False)) == [tc.parse("X1; X2")]


def is_identified(model, cause, outcome):
    return tc.effect(model, cause, outcome, given="graph").verdict


@pytest.mark.parametrize(
    ("family", "text"), [("admg", "X1 -> X2; X1 <-> X2"), ("dmg", "digraph { X1 -> X2 -> X1 }")]
)
def test_a_counterexample_is_verified(family, text):
    result = tc.find_counterexample(is_identified, family, max_nodes=4)
    assert result.counterexample == tc.parse(text) and result.pair == ("X1", "X2")
    assert tc.verify(result).status == "holds"
    for key, value in (("size", [2, 1]), ("family", "admg" if family == "dmg" else "me")):
        data = result.to_dict()
        data["witness"][key] = value
        assert tc.verify(data).status == "fails"


@FAMILIES
def test_a_random_counterexample_is_shrunk(family):
    result = tc.find_counterexample(is_identified, family, max_nodes=5, samples=50)
    assert result.status == "fails" and result.witness["size"] == [2, 2]


@pytest.mark.parametrize("attribute", ["degree", "covariance_degree", "identified"])
def test_an_undecided_answer_is_no_counterexample(attribute):
    def is_one(model):
        report = tc.check(model, given="graph", budget=1)
        return all(getattr(report.weight(*edge), attribute) is not None for edge in model.edges)

    result = tc.find_counterexample(is_one, "dmg", max_nodes=3)
    assert result.status == "undecided" and result.undecided and result.counterexample is None


def test_workers_and_checkpoints_change_nothing(tmp_path):
    def is_sparse(model):
        return len(model.edges) < 5 or len(model.bidirected) < 2

    plain, path = tc.find_counterexample(is_sparse, "dmg", max_nodes=3), tmp_path / "run.json"
    for workers in (2, 1):
        assert (
            tc.find_counterexample(is_sparse, "dmg", max_nodes=3, workers=workers, checkpoint=path) == plain
        )
    assert json.loads(path.read_text())["totals"][0] > 50


def test_the_command(tmp_path, capsys):
    (claims := tmp_path / "claims.py").write_text("def plain(model): return not model.bidirected")
    assert main(["counterexample", f"{claims}:plain", "--family", "admg", "--max-nodes", "3"]) == 1
    assert tc.parse(capsys.readouterr().out) == tc.parse("X1 <-> X2")


@FAMILIES
def test_random_models_are_stable(family):
    models = [tc.random_model(8, family, extra_sources=3, signed=True, random_state=s) for s in range(20)]
    assert any(model.loops for model in models) == (family == "dmg")
    for model in models:
        assert len(model.bidirected) == 3 and set(model.kinds.values()) == {"observed"}
        weights = np.array([[model.edges.get((a, b), 0) for a in model.variables] for b in model.variables])
        assert abs(np.linalg.eigvals(weights.astype(float))).max() < 1
    assert tc.sample(models[0], 10).values.shape == (10, 8)


@FAMILIES
def test_strategies_shrink(family):
    small = find(strategies.structures(family, max_nodes=4), lambda model: model.bidirected)
    assert small == tc.parse("X1 <-> X2")


@settings(max_examples=20, deadline=None, derandomize=True)
@given(strategies.generic_models("dmg", max_nodes=4))
def test_generic_loops_have_one_solution(model):
    weights = sympy.Matrix([[model.edges.get((a, b), 0) for a in model.variables] for b in model.variables])
    assert (sympy.eye(weights.rows) - weights).det() != 0
