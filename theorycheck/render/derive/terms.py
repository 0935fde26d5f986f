"""One model's variables and matrices as terms for a derivation, in the paper's notation.

The paper is Yang, Ghassami, Nafea, Kiyavash, Zhang and Shpitser (2022), "Causal discovery in linear latent
variable models subject to measurement error".
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy

from theorycheck.core import limits
from theorycheck.core.arguments import Family
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.mixing import mixing_matrix, refuse_long_expansion, u_leaves
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_ME, SEM_UR, orientation_of
from theorycheck.render.derive.steps import (
    Identity,
    Term,
    bold,
    combination,
    equal,
    joined,
    matrix,
    noise,
    tidy,
    variable,
)

# Past these, the matrices no longer fit on a page and SymPy's checks take many seconds.
DERIVED_VARIABLES = 16
DERIVED_TERMS = 600


class Wording(NamedTuple):
    """What the paper calls things in one family. Only words differ here: the algebra is `Orientation`'s.

    `square` and `side` are the letters of the weights among the centres, and between them and the leaves.
    `line` is what a variable has in the mixing matrix, which is non-zero at its `relatives`.
    """

    superscript: str
    square: str
    side: str
    line: str
    relatives: str
    model_source: str
    blocks_source: str
    mixing_source: str
    faithfulness_source: str
    side_sentence: str
    swap_sentence: str


_ME = Wording(
    superscript="ME",
    square="C",
    side="D",
    line="row",
    relatives="ancestors",
    model_source="Equation 1 and Definition 2",
    blocks_source="Equation 2",
    mixing_source=f"Equation {SEM_ME.equation}",
    faithfulness_source="Assumption 2",
    side_sentence="The weights into the u-leaves, {leaves}, give their rows.",
    swap_sentence="The u-leaf {leaf} is in the group of {centre}, so it can become the centre.",
)
_UR = Wording(
    superscript="UR",
    square="A",
    side="B",
    line="column",
    relatives="descendants",
    model_source="Equation 3",
    blocks_source="Equation 4",
    mixing_source=f"Equation {SEM_UR.equation}",
    faithfulness_source="Assumption 3",
    side_sentence="The weights out of the latents, {leaves}, give their columns.",
    swap_sentence="The latent {leaf} is in the group of {centre}, so they can trade noises.",
)
_MIXED = _ME._replace(superscript="", mixing_source=f"Equations {SEM_ME.equation} and {SEM_UR.equation}")

_WORDINGS = {"me": _ME, "ur": _UR, "mixed": _MIXED}


def require_small(model: Model) -> None:
    """A derivation writes out whole matrices, so it is for models that fit on a page."""
    limits.enforce(len(model.kinds), DERIVED_VARIABLES, "variables for a derivation")
    refuse_long_expansion(model, term_budget(DERIVED_TERMS))
    entries = mixing_matrix(model).entries.values()
    terms = sum(1 + len(part.args) for entry in entries for part in entry.atoms(sympy.Add))
    limits.enforce(terms, DERIVED_TERMS, "expanded terms for a derivation")


class ModelTerms:
    """The terms of a model whose latents are roots.

    `centres` are the variables of the square block (C or A), and `leaves` its u-leaves or latents. The
    values of variables come from the exact core's mixing matrix, which SymPy's checks thus also test.
    """

    def __init__(self, model: Model, family: Family | None = None) -> None:
        self.model = model
        self.words = _WORDINGS[family or model.family]
        # A mixed model is laid out as a SEM-ME, with its latents among the centres.
        self.orientation = SEM_ME if model.family == "mixed" else orientation_of(family or model.family)
        self.mixing = mixing_matrix(model)
        self.latents = [name for name in model.causal_order if model.kinds[name] == "latent"]
        self.leaves = u_leaves(model) if self.orientation is SEM_ME else self.latents
        self.centres = [name for name in model.causal_order if name not in self.leaves]
        # No weight can have such a name, so a noise is never confused with one.
        self.noises = {name: noise(name, sympy.Symbol(f"N({name})")) for name in self.mixing.columns}
        self.variables = {name: variable(name, self.noises[name].value) for name in self.latents} | {
            row: variable(row, sympy.Add(*(self.mixing[row, c] * n.value for c, n in self.noises.items())))
            for row in self.mixing.rows
        }

    def block(self, children: Sequence[str], parents: Sequence[str]) -> sympy.Matrix:
        """Direct weights, with a row for each child."""
        edges = self.model.edges
        return sympy.Matrix(len(children), len(parents), lambda i, j: edges.get((parents[j], children[i]), 0))

    def effects(self, rows: Sequence[str], columns: Sequence[str]) -> sympy.Matrix:
        """Total effects, with a row for each outcome."""
        return sympy.Matrix(
            len(rows), len(columns), lambda i, j: total_effect(self.model, columns[j], rows[i])
        )

    def lines(self, names: Sequence[str], support: Sequence[str]) -> sympy.Matrix:
        """A row for each name: its row of W^ME, or its column of W^UR, on `support`."""
        return self.orientation.matrix(self.effects(*self.orientation.edge(names, support)))

    def mixing_term(self, rows: Sequence[str], columns: Sequence[str]) -> Identity:
        """The mixing matrix in a given order: by its name, and written out with its labels."""
        value = self.effects(rows, columns)
        return bold("W", value, self.words.superscript), matrix(value, rows, list(map(noise, columns)))

    def structural(self, name: str) -> Identity:
        return structural_equation(self.model, name, self.variables, self.noises)


def structural_equation(
    model: Model, name: str, variables: Mapping[str, Term], noises: Mapping[str, Term]
) -> Identity:
    """A variable as its parents in `model` times their weights, plus its noise if it has one."""
    parents = [(model.edges[p, name], variables[p]) for p in model.causal_order if (p, name) in model.edges]
    own = [(1, noises[name])] if name in noises else []
    return equal(variables[name], combination([*parents, *own]))


def triangular_inverse(square: sympy.Matrix) -> sympy.Matrix:
    """By SymPy's substitution, so that it checks the exact core instead of repeating it."""
    solve = square.lower_triangular_solve if square.is_lower else square.upper_triangular_solve
    return tidy(solve(sympy.eye(square.rows))) if square.rows else square


def resolvent(block: Term) -> Term:
    """(I - block)^-1 for a triangular block."""
    value = triangular_inverse(sympy.eye(block.value.rows) - block.value)
    return block.within(r"(\mathbf{I} - %s)^{-1}", "(I - %s)^-1", value)


def entry(rows: Term, columns: Term, value: object) -> Term:
    """W[rows, columns] by its name."""
    return joined([rows, columns], ", ", ", ").within(r"\mathbf{W}[%s]", "W[%s]", value)
