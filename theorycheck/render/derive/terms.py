"""One model's variables and matrices as terms for a derivation."""

from collections.abc import Mapping, Sequence

import sympy

from theorycheck import limits
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.mixing import mixing_matrix, refuse_long_expansion, u_leaves
from theorycheck.models.model import Model
from theorycheck.render.derive.equations import (
    Identity,
    Term,
    bold,
    combination,
    equal,
    matrix,
    noise,
    tidy,
    variable,
)

DERIVED_VARIABLES = 16
DERIVED_TERMS = 600


def require_small(model: Model) -> None:
    """A derivation writes out whole matrices, so it is for models that fit on a page."""
    limits.enforce(len(model.kinds), DERIVED_VARIABLES, "variables for a derivation")
    refuse_long_expansion(model, term_budget(DERIVED_TERMS))
    entries = mixing_matrix(model).entries.values()
    terms = sum(1 + len(part.args) for entry in entries for part in entry.atoms(sympy.Add))
    limits.enforce(terms, DERIVED_TERMS, "expanded terms for a derivation")


class System:
    """A model whose latents are roots.

    `core` are the variables of the square block (C or A), and `outer` its u-leaves or latents. The
    values of variables come from the exact core's mixing matrix, which SymPy's checks thus also test.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_ur = model.family == "ur"
        self.mixing = mixing_matrix(model)
        self.leaves = u_leaves(model)
        latents = tuple(name for name in model.causal_order if model.kinds[name] == "latent")
        self.outer = latents if self.is_ur else self.leaves
        self.core = tuple(name for name in model.causal_order if name not in self.outer)
        # No weight can have such a name, so a noise is never confused with one.
        self.noises = {name: noise(name, sympy.Symbol(f"N({name})")) for name in self.mixing.columns}
        self.variables = {name: variable(name, self.noises[name].value) for name in latents} | {
            row: variable(row, sympy.Add(*(self.mixing[row, c] * n.value for c, n in self.noises.items())))
            for row in self.mixing.rows
        }
        self.superscript = {"me": "ME", "ur": "UR", "mixed": ""}[model.family]
        self.equation = {"me": "Equation 5", "ur": "Equation 7", "mixed": "Equations 5 and 7"}[model.family]

    def block(self, children: Sequence[str], parents: Sequence[str]) -> sympy.Matrix:
        """Direct weights, with a row for each child."""
        edges = self.model.edges
        return sympy.Matrix(len(children), len(parents), lambda i, j: edges.get((parents[j], children[i]), 0))

    def effects(self, rows: Sequence[str], columns: Sequence[str]) -> sympy.Matrix:
        """Total effects, with a row for each outcome."""
        return sympy.Matrix(
            len(rows), len(columns), lambda i, j: total_effect(self.model, columns[j], rows[i])
        )

    def mixing_term(self, rows: Sequence[str], columns: Sequence[str]) -> tuple[Term, Term]:
        """The mixing matrix in a given order: by its name, and written out with its labels."""
        value = sympy.Matrix(len(rows), len(columns), lambda i, j: self.mixing[rows[i], columns[j]])
        return bold("W", value, self.superscript), matrix(
            value, [*map(variable, rows)], [*map(noise, columns)]
        )

    def structural(self, name: str) -> Identity:
        return structural_equation(self.model, name, self.variables, self.noises)


def structural_equation(
    model: Model, name: str, variables: Mapping[str, Term], noises: Mapping[str, Term]
) -> Identity:
    """A variable as its parents in `model` times their weights, plus its noise if it has one."""
    parents = [(model.edges[p, name], variables[p]) for p in model.causal_order if (p, name) in model.edges]
    own = [(1, noises[name])] if name in noises else []
    return equal(variables[name], combination([*parents, *own]))


def resolvent(block: Term) -> Term:
    """(I - block)^-1 for a triangular block, by SymPy's substitution."""
    identity = sympy.eye(block.value.rows)
    system = identity - block.value
    solve = system.lower_triangular_solve if system.is_lower else system.upper_triangular_solve
    value = tidy(solve(identity)) if identity.rows else identity
    return Term(rf"(\mathbf{{I}} - {block.latex})^{{-1}}", f"(I - {block.text})^-1", value, 8)


def entry(row: str, columns: Term, value: object, *, flipped: bool = False) -> Term:
    """W[row, columns] by its name; W[columns, row] if flipped."""
    labels = [variable(row), columns]
    first, second = labels[::-1] if flipped else labels
    return Term(rf"\mathbf{{W}}[{first.latex}, {second.latex}]", f"W[{first.text}, {second.text}]", value, 8)
