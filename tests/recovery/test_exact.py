import itertools
import pickle
import random
from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given, settings, strategies as st

import theorycheck as tc
from tests.recovery.oracle import every_graph, overall, scrambled, weighted
from theorycheck.recovery import recover
from theorycheck.recovery.api import exact_rows, read_frame, read_mixing, read_numbers
from theorycheck.recovery.exact import aog_choices, best_of, exact_system, sparsest
from theorycheck.recovery.support import first_centres, is_ancestral
from theorycheck.recovery.tableau import solve
from theorycheck.search.catalogue import structures
from theorycheck.simulate.random_models import random_model

ROW_5 = "A->B B->C A->D B->D A->E B->E C->E"


def system_of(matrix, family, names, measured):
    array = read_mixing(matrix)
    cells, frame = array.cells.sparse(), read_frame(array, family, names, measured)
    return exact_system(frame, *exact_rows(read_numbers(cells, frame, as_float=False)))


def generic(structure, rng):
    return weighted(structure, (Fraction(rng.randint(1, 10**9), 999_983) for _ in itertools.count()))


def tuned(rng, size, family, density=0.55):
    """A model with small whole weights, which often cancel."""
    names = [f"V{i}" for i in range(size)]
    inner = rng.randint(1, size - 1)
    pairs = [(p, c) for p, c in itertools.combinations(range(size), 2) if p < inner]
    edges = {(names[p], names[c]): rng.choice([-1, 1, 1, 2]) for p, c in pairs if rng.random() < density}
    order = rng.sample(names, size)
    if family == "ur":
        return tc.Model({edge[::-1]: w for edge, w in edges.items()}, variables=order, latent=names[inner:])
    return tc.Model(edges, variables=order, measured=[name for name in names if rng.random() < 0.85])


@settings(max_examples=80)
@given(st.sampled_from(["me", "ur"]), st.integers(3, 12), st.integers(0, 10**6))
def test_a_scrambled_matrix_gives_a_member_of_the_true_dog_class(family, size, seed):
    model = random_model(size, family, extra_sources=size // 3, signed=True, random_state=seed)
    assume(tc.check(model).to_dict()["faithfulness_b"]["status"] == "holds")
    names, measured, matrix = overall(model)
    one, two = (
        recover(scrambled(matrix, random.Random(k)), family, names=names, measured=measured) for k in (1, 2)
    )
    assert one.model == two.model
    assert tc.equivalent(one.model, model, "dog")
    assert len(one.model.edges) == len(model.edges)
    assert one.sparsest and one.unique and not one.warnings
    if family == "me" and measured:
        assert one.model in list(tc.equivalence_class(model))


@pytest.mark.parametrize("family", ["me", "ur"])
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_the_fast_search_matches_exhaustive_search_on_every_structure(family, size):
    rng = random.Random(size)
    for structure in structures(size, family):
        names, measured, matrix = overall(generic(structure, rng))
        if not names:
            continue
        system = system_of(matrix, family, names, measured)
        choices = list(aog_choices(system, first_centres(system), 1000))
        assert best_of(system, choices).best.size == len(structure.edges)
        outcome = sparsest(system, choices[-1], 10**6)
        assert (outcome.best.size, outcome.is_sparsest, outcome.tie) == (len(structure.edges), True, None)


def test_row_5_is_solved_from_every_starting_choice():
    model = generic(tc.parse(ROW_5, measured=list("ABCDE")), random.Random(0))
    names, measured, matrix = overall(model)
    system = system_of(matrix, "me", names, measured)
    starts = list(aog_choices(system, first_centres(system), 100))
    assert sorted(solve(system, start).size for start in starts) == [7, 8, 8, 8]
    assert [sparsest(system, start, 1000).best.size for start in starts] == [7] * 4


@pytest.mark.parametrize("family", ["me", "ur"])
def test_every_claim_is_true_on_unfaithful_matrices(family):
    rng, seen = random.Random(1), set()
    for _ in range(350):
        model = tuned(rng, rng.randint(4, 7), family)
        names, measured, matrix = overall(model)
        if family == "me":
            rows = [row[: len(row) - len(measured)] for row in matrix]
            graphs = every_graph(rows, {i for i, name in enumerate(names) if name not in measured})
        else:
            graphs = every_graph([list(column) for column in zip(*matrix, strict=True)], set())
        sizes = sorted(map(len, graphs.values()))
        result = recover(scrambled(matrix, rng), family, names=names, measured=measured)
        assert tc.equivalent(result.model, model, "mixing")
        assert bool(result.sparsest) == (len(result.model.edges) == sizes[0])
        if result.sparsest and result.unique:
            assert sizes.count(sizes[0]) <= result.dog.size
        elif result.sparsest:
            assert sizes.count(sizes[0]) > result.dog.size and len(result.rival.edges) == sizes[0]
            assert tc.verify(result.unique.witness)
        seen.add(result.unique.status)
    assert seen == {"holds", "fails"}


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_proof_agrees_with_exhaustive_search_on_larger_unfaithful_matrices(family):
    rng, ties = random.Random(2), []
    while len(ties) < 200:
        names, measured, matrix = overall(tuned(rng, rng.randint(7, 13), family, rng.choice([0.3, 0.6])))
        system = system_of(matrix, family, names, measured)
        centres = first_centres(system)
        choices = list(aog_choices(system, centres, 10**4))
        if is_ancestral(system, centres) and len(choices) > 3:
            wanted, outcome = best_of(system, choices), sparsest(system, rng.choice(choices), 10**6)
            assert (outcome.best.size, outcome.is_sparsest) == (wanted.best.size, True)
            assert (outcome.tie is None) == (wanted.tie is None)
            ties.append(outcome.tie is not None)
    assert set(ties) == {True, False}


def test_a_sparser_model_outside_the_aog_class_is_reported():
    matrix = [[1, 0], [0, 1], [1, 1], [2, 2], [3, 3]]
    for budget in (10**6, 60):
        result = recover(matrix, "me", names=list("ABCDE"), measured=list("ABCDE"), budget=budget)
        assert (result.sparsest.status, len(result.model.edges), len(result.rival.edges)) == ("fails", 6, 5)
        assert tc.verify(result.sparsest.witness)


def test_a_claim_about_a_large_matrix_names_its_assumption():
    model = random_model(120, "me", extra_sources=70)
    names, measured, matrix = overall(model)
    result = recover(matrix, "me", names=names, measured=measured)
    assert result.sparsest and result.sparsest.assumptions == ("faithfulness (a)",)
    assert tc.equivalent(result.model, model)


def test_a_large_matrix_with_a_cancelled_total_effect_is_recovered_but_not_certified():
    big = random_model(60, "me")
    edges = {**big.edges, ("X1", "P"): 1, ("P", "Q"): 1, ("Q", "R"): 1, ("P", "R"): -1}
    model = tc.Model(edges, variables=big.variables, measured=overall(big)[1])
    result = recover(tc.mixing_matrix(model, overall=True), "me")
    assert tc.equivalent(result.model, model)
    assert result.sparsest.status == "undecided" and "faithfulness (a)" in result.warnings[0]


def test_past_its_budget_the_search_is_undecided_but_the_matrix_is_right():
    model = generic(tc.parse(ROW_5, measured=list("ABCDE")), random.Random(0))
    result = recover(tc.mixing_matrix(model, overall=True), "me", budget=2)
    assert result.sparsest.status == result.unique.status == "undecided"
    assert tc.equivalent(result.model, model, "mixing")


def test_figure_2_in_symbols_with_symbolic_scales():
    a, b, c, d, s = sympy.symbols("a b c d s")
    matrix = sympy.Matrix([[1, 0, 0], [a, 1, 0], [a * b + d, b, 1], [a * (b + c), b + c, 1]])
    names = ["Z1", "Z2", "Z3", "Z4"]
    full = sympy.Matrix.hstack(sympy.eye(4), matrix * sympy.diag(s, -2, 1 / (a + s)))
    wanted = {("Z1", "Z2"): a, ("Z2", "Z4"): b + c, ("Z4", "Z3"): 1, ("Z2", "Z3"): -c, ("Z1", "Z3"): d}
    for method in ("auto", "exhaustive"):
        assert recover(full, "me", names=names, measured=names, method=method).model.edges == wanted
    baseline = recover(full, "me", names=names, measured=names, method="aog")
    assert (len(baseline.model.edges), baseline.sparsest.status) == (6, "undecided")
    assert baseline.aog.groups == (("Z1",), ("Z2",), ("Z3", "Z4"))


def test_an_observed_variable_is_never_made_a_u_leaf():
    result = recover([[2, 1], [1, 0]], "me", names=["Z", "Y"], measured=["Z"])
    assert (dict(result.model.edges), result.dog.size) == ({("Y", "Z"): 2}, 1)


def test_an_order_is_found_when_a_measured_row_must_wait_for_an_observed_one():
    result = recover([[1, 0], [0, 1], [1, 1]], "me", names=list("ABY"), measured=list("AB"))
    assert {parent for parent, _ in result.model.edges} >= {"Y"} and len(result.model.edges) == 3


def test_the_bow_has_one_of_its_two_effects():
    result = recover([["p", 1, 0], ["c*p + q", "c", 1]], "ur", names=["X", "Y"])
    p, q, c = sympy.symbols("p q c")
    assert result.model.edges["X", "Y"] in (c, c + q / p) and result.dog.size == 2


def test_w_me_as_mixing_matrix_returns_it():
    model = tc.parse(ROW_5, measured=list("BCDE"))
    matrix = tc.mixing_matrix(model)
    assert recover(matrix, "me", measured=list("BCDE")).model == model
    assert recover(tc.mixing_matrix(model, overall=True), "me").model == model
    bare = recover(matrix.matrix, "me", names=matrix.rows, measured=list("BCDE"))
    assert bare.model == model and "W^ME" in bare.warnings[0]
    unmarked = recover(matrix, "me")
    assert unmarked.model.edges == model.edges and "taken as observed" in unmarked.warnings[0]


def test_the_result_prints_as_a_model_and_pickles():
    result = recover([[1, 1, 0], [3, 2, 1]], "ur", names=["H1", "a # b"])
    assert tc.parse(str(result)) == result.model == pickle.loads(pickle.dumps(result)).model
    assert result.model.kinds == {"H1": "observed", "a # b": "observed", "H2": "latent"}
