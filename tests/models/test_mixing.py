"""Mixing matrices, blocks, rewiring and the duality, against the paper's equations written out."""

from itertools import product

import pytest
import sympy
from hypothesis import given, settings

import theorycheck as tc
from tests.generators import build, plain_models, plain_of
from tests.reference import Plain


def symbolic(plain):
    return build(Plain(plain.kinds, dict.fromkeys(plain.weights)))


def inverse(block):
    return (sympy.eye(len(block.rows)) - block.matrix).inv() if block.rows else sympy.zeros(0, 0)


def arranged(found, rows, columns):
    return sympy.Matrix(len(rows), len(columns), lambda i, j: found[rows[i], columns[j]])


@given(plain_models("me", "ur"))
def test_entries_are_sums_over_paths(plain):
    model = build(plain)
    found, expected = tc.mixing_matrix(model), plain.columns()
    assert sorted(found.columns) == sorted(expected)
    assert sorted(found.rows) == sorted(plain.of_kind("observed", "measured"))
    for (i, row), (j, column) in product(enumerate(found.rows), enumerate(found.columns)):
        paths = list(tc.paths(model, column, row))
        assert sorted(path.variables for path in paths) == sorted(plain.paths(column, row))
        assert found.matrix[i, j] == expected[column][row] == sum(path.product for path in paths)
        assert tc.total_effect(model, column, row) == expected[column][row]


@settings(max_examples=25)
@given(plain_models("me", most=5))
def test_equations_5_and_6(plain):
    model = symbolic(plain)
    form = tc.canonical_form(model, "me")
    c, d = form.blocks["C"], form.blocks["D"]
    assert sorted(form.u_leaves) == sorted(d.rows) == sorted(plain.u_leaves())
    expected = (d.matrix * inverse(c)).col_join(inverse(c)).expand()
    assert arranged(tc.mixing_matrix(model), d.rows + c.rows, c.columns) == expected
    overall, measured = tc.mixing_matrix(model, overall=True), plain.of_kind("measured")
    assert arranged(overall, d.rows + c.rows, c.columns) == expected
    errors = [f"error({name})" for name in measured]
    assert arranged(overall, measured, errors) == sympy.eye(len(measured))
    assert len(overall.entries) == len(expected.values()) + len(measured)


@settings(max_examples=25)
@given(plain_models("ur", most=5))
def test_equation_7(plain):
    model = symbolic(plain)
    a, b = tc.canonical_form(model).blocks.values()
    assert {edge[::-1]: weight for edge, weight in (a.entries | b.entries).items()} == model.edges
    expected = (inverse(a) * b.matrix).row_join(inverse(a)).expand()
    assert arranged(tc.mixing_matrix(model), a.rows, b.columns + a.columns) == expected


@given(plain_models("inner", "mixed"))
def test_rewiring_keeps_every_effect_on_what_is_seen(plain):
    rewired = plain_of(tc.rewire_latents(build(plain)))
    assert rewired.kinds == plain.kinds and not any(map(rewired.parents, plain.of_kind("latent")))
    for cause, outcome in product(plain.kinds, plain.of_kind("observed", "measured")):
        assert rewired.effect(cause, outcome) == plain.effect(cause, outcome)


@settings(max_examples=50)
@given(plain_models("ur", most=5))
def test_phi_is_the_whole_set_and_each_member_maps_back(plain):
    model = build(plain)
    duals = tc.duals(model)
    free = [name for name in plain.of_kind("observed") if plain.parents(name)]
    assert len(set(duals)) == duals.size == 2 ** len(free)
    assert all(tc.dual(model).kinds[name] == "measured" for name in free)
    columns = plain.columns()
    for dual in duals:
        assert tc.dual(dual, "me") == model
        assert plain_of(dual).columns() == {
            row: {column: columns[column][row] for column in columns} for row in plain.of_kind("observed")
        }


def test_a_mixed_model_has_a_matrix_but_no_dual():
    model = tc.parse("H [latent] Z [measured] H -> Z -> Y")
    assert tc.mixing_matrix(model, overall=True).columns == ("H", "Z", "Y", "error(Z)")
    with pytest.raises(tc.TheoryCheckError, match="both measured and latent"):
        tc.dual(model)


def test_an_error_column_never_takes_a_variable_s_name():
    model = tc.parse('Z [measured] Z -> "error(Z)"')
    assert tc.mixing_matrix(model, overall=True).columns == ("Z", "error(Z)", "error(Z)_2")
    assert tc.verify(tc.equivalent(model, model))


def test_the_canonical_form_moves_a_u_leaf_s_noise_into_its_measurement():
    lines = str(tc.canonical_form(tc.parse("Y -> Z [beta=a]", measured="Z"))).split("\n")
    assert lines == ["Y = N(Y)", "Z = (a)*Y", "U(Z) = Z + N(Z) + error(Z)"]


def test_only_a_mixed_model_has_the_mixed_canonical_form():
    mixed = tc.parse("H [latent]  Z [measured]  H -> {Z Y}  Z -> Y")
    assert set(tc.canonical_form(mixed, "mixed").blocks) == {"B", "C", "D"}
    with pytest.raises(tc.TheoryCheckError, match="of the family 'ur', not 'mixed'"):
        tc.canonical_form(tc.parse("X -> Y"), "mixed")
