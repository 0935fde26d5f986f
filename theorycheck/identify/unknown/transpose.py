"""Theorem 1: the mixing matrices of corresponding models are transposes of one another."""

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import combination
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.models.canonical import canonical_form
from theorycheck.models.duality import dual
from theorycheck.models.effects import term_budget
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.mixing import refuse_long_expansion
from theorycheck.models.model import Model, scope_of
from theorycheck.models.orientation import orientation_of

Rows = dict[str, dict[str, Scalar]]
Blocks = dict[str, LabelledMatrix]


def _rows(block: LabelledMatrix, field: Field) -> Rows:
    rows: Rows = {row: {} for row in block.rows}
    for (row, column), weight in block.entries.items():
        rows[row][column] = field.element(weight)
    return rows


def _times(row: dict[str, Scalar], matrix: Rows, field: Field, budget: Budget) -> dict[str, Scalar]:
    return combination(((weight, matrix[name]) for name, weight in row.items()), field, budget)


def _inverse(block: LabelledMatrix, field: Field, budget: Budget) -> Rows:
    """(I - block)^-1 by forward substitution; the block is strictly lower triangular."""
    inverse: Rows = {}
    for name, row in _rows(block, field).items():
        inverse[name] = _times(row, inverse, field, budget) | {name: field.one}
    return inverse


def _entries_agree(model: Model, me: Blocks, ur: Blocks) -> bool:
    # Past this the two equations are compared block by block, which is as exact and far cheaper.
    budget = term_budget(limits.PROOF_TERMS)
    refuse_long_expansion(model, budget)
    field = Field(model.edges.values())
    inverse = _inverse(me["C"], field, budget)
    equation_5 = inverse | {
        leaf: _times(row, inverse, field, budget) for leaf, row in _rows(me["D"], field).items()
    }
    latent_block = _rows(ur["B"], field)
    equation_7 = {
        name: _times(row, latent_block, field, budget) | row
        for name, row in _inverse(ur["A"], field, budget).items()
    }
    left = {(row, column): entry for row, entries in equation_5.items() for column, entry in entries.items()}
    right = {(column, row): entry for row, entries in equation_7.items() for column, entry in entries.items()}
    return left == right


def _blocks_agree(me: Blocks, ur: Blocks) -> bool:
    return all(
        me[first].entries == {(column, row): weight for (row, column), weight in ur[second].entries.items()}
        for first, second in ("CA", "DB")
    )


def transpose(model: Model) -> Verdict:
    """Compare Equation 5 on one of `model` and its dual with Equation 7 on the other."""
    other = dual(model)
    me_model, ur_model = orientation_of(model.family).edge(model, other)
    me, ur = canonical_form(me_model, "me").blocks, canonical_form(ur_model).blocks
    try:
        method, agree = "entries", _entries_agree(model, me, ur)
        how = "entry by entry"
    except LimitError:
        method, agree = "blocks", _blocks_agree(me, ur)
        how = "since A = C^T and B = D^T (the entries are too long to expand)"
    if not agree:
        return Verdict("fails", "W^ME is not the transpose of W^UR", scope_of(model))
    # Rows and columns are in the order that `mixing_matrix` gives them.
    ur_rows = {name: index for index, name in enumerate(ur["A"].rows)}
    ur_columns = {name: index for index, name in enumerate(ur_model.causal_order)}
    witness = make_witness(
        "transpose",
        model,
        dual=str(other),
        method=method,
        me_rows=list(me_model.causal_order),
        me_columns=list(me["C"].columns),
        ur_rows=list(ur_rows),
        ur_columns=list(ur_columns),
        row_permutation=[ur_columns[name] for name in me_model.causal_order],
        column_permutation=[ur_rows[name] for name in me["C"].columns],
    )
    return Verdict(
        "holds",
        f"W^ME is the transpose of W^UR, {how}",
        scope_of(model),
        witness=witness,
        claim=Claim("transpose", model),
    )
