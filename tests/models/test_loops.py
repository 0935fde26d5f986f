import inspect
from itertools import permutations
from random import Random

import pytest
import sympy

import theorycheck as tc
from theorycheck.cli.main import main

LOOP = "digraph { I -> X [beta=2]  X -> Y [beta=3]  Y -> X [beta=0.1] }"
MARKED = "H [latent]  H -> X [beta=1, fixed]  H -> Y [beta=2]  X -> Y [beta=3]"
NEED_NO_LOOP = """canonical_form dual duals equivalence_class equivalent exceptions noise_scales paths
    twin"""


def inverse(names, edges):
    return sympy.Matrix([[int(p == c) - edges.get((p, c), 0) for p in names] for c in names]).inv()


@pytest.mark.parametrize("seed", range(25))
def test_effects_are_those_of_cutting_the_edges_into_the_cause(seed):
    draw, names = Random(seed), list("abcde")
    weights = [sympy.Rational(n, 7) for n in (-2, -1, 1)] + [sympy.Symbol("p")] * (seed < 3)
    edges = {pair: draw.choice(weights) for pair in permutations(names, 2) if draw.random() < 0.3}
    model = tc.Model(edges, variables=names, latent="c", feedback=True)
    matrix, total = tc.mixing_matrix(model), inverse(names, edges)
    for column, cause in enumerate(names):
        cut = inverse(names, {edge: weight for edge, weight in edges.items() if edge[1] != cause})
        for row, outcome in enumerate(names):
            assert sympy.cancel(tc.total_effect(model, cause, outcome) - cut[row, column]) == 0
            assert outcome == "c" or sympy.cancel(matrix[outcome, cause] - total[row, column]) == 0


def test_setting_a_cause_can_leave_a_singular_loop():
    model = tc.parse("digraph { a -> b -> a [beta=1]  x -> a -> x [beta=2] }")
    with pytest.raises(tc.TheoryCheckError, match="setting x leaves a loop"):
        tc.total_effect(model, "x", "a")


def test_every_call_takes_a_loop_or_says_that_it_cannot():
    model, refused = tc.parse(LOOP), set()
    values = dict.fromkeys(("model", "a", "b", "graph", "truth", "other", "estimate"), model) | {
        "cause": "X",
        "outcome": "Y",
    }
    for name in tc.__all__:
        if inspect.isfunction(call := getattr(tc, name)):
            needed = [p.name for p in inspect.signature(call).parameters.values() if p.default is p.empty]
            try:
                if needed and values.keys() >= set(needed):
                    call(*map(values.get, needed))
            except tc.CycleError as error:
                assert "needs an acyclic model, and X, Y lie on a loop" in str(error)
                refused.add(name)
    assert refused == set(NEED_NO_LOOP.split())
    for topic in ("mixing", "faithfulness", "transpose", "swap", "recovery"):
        with pytest.raises(tc.CycleError, match="needs an acyclic model"):
            tc.derive(model, topic)


UNKNOWN_GRAPH = ["class", "dual", "equivalent @", "exceptions", "twin", "mixing --blocks"]
ANY_GRAPH = ["check", "check --json", "convert", "draw", "effects", "explains @", "mixing", "remedies X Y"]


@pytest.mark.parametrize("text", [LOOP, MARKED])
@pytest.mark.parametrize("command", UNKNOWN_GRAPH + ANY_GRAPH)
def test_every_command_takes_loops_and_marks_or_says_that_it_does_not(tmp_path, capsys, text, command):
    (path := tmp_path / "model.txt").write_text(text)
    name, *rest = command.replace("@", str(path)).split()
    status, message = main([name, str(path), *rest]), capsys.readouterr().err
    if command in ANY_GRAPH:
        assert status == 0
    elif text == LOOP:
        assert status == 2 and "needs an acyclic model" in message
    else:
        assert status == 0 and "were set free" in message


def test_an_answer_for_an_unknown_graph_says_that_it_ignores_marks():
    model = tc.parse(MARKED)
    for verdict in (tc.twin(model).verdict, tc.equivalent(model, model)):
        assert "ignoring what is fixed" in verdict.scope and "rewired" not in verdict.scope
        assert tc.verify(verdict)
    for result in (tc.dual(model), tc.exceptions(model), tc.equivalence_class(model).model):
        assert "were set free" in result.notices[-1]
