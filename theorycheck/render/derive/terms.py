"""One model's variables and matrices as terms for a derivation, in the paper's notation.

The paper is Yang, Ghassami, Nafea, Kiyavash, Zhang and Shpitser (2022), "Causal discovery in linear latent
variable models subject to measurement error".
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sympy

from theorycheck.core import limits
from theorycheck.core.arguments import Family
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.mixing import mixing_matrix, refuse_long_expansion, u_leaves
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_ME, orientation_of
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

Names = Sequence[str]
Terms = Mapping[str, Term]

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
    mixing_source="Equation 5",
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
    mixing_source="Equation 7",
    faithfulness_source="Assumption 3",
    side_sentence="The weights out of the latents, {leaves}, give their columns.",
    swap_sentence="The latent {leaf} is in the group of {centre}, so they can trade noises.",
)
_MIXED = _ME._replace(superscript="", mixing_source="Equations 5 and 7")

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

    `centres` are the variables of the `square` block (C or A), and `leaves` its u-leaves or latents. The
    `side` block (D or B) joins the two, and has the rows and columns `side_labels`. A dual takes both lists
    from the terms that it is `like`. The values of variables come from the exact core's mixing matrix, which
    SymPy's checks thus also test.
    """

    def __init__(self, model: Model, family: Family | None = None, like: "ModelTerms | None" = None) -> None:
        self.model = model
        self.words = _WORDINGS[family or model.family]
        # A mixed model is laid out as a SEM-ME, with its latents among the centres.
        self.orientation = SEM_ME if model.family == "mixed" else orientation_of(family or model.family)
        self.mixing = mixing_matrix(model)
        self.latents = [name for name in model.causal_order if model.kinds[name] == "latent"]
        self.leaves = u_leaves(model) if self.orientation is SEM_ME else self.latents
        self.centres = [name for name in model.causal_order if name not in self.leaves]
        if like:
            self.centres, self.leaves = like.centres, like.leaves
        self.side_labels = self.orientation.edge(self.leaves, self.centres)
        self.square = self._block(self.words.square, self.centres, self.centres)
        self.side = self._block(self.words.side, *self.side_labels)
        # No weight can have such a name, so a noise is never confused with one.
        self.noises = {name: noise(name, sympy.Symbol(f"N({name})")) for name in self.mixing.columns}
        self.variables = {name: variable(name, self.noises[name].value) for name in self.latents} | {
            row: variable(row, sympy.Add(*(self.mixing[row, c] * n.value for c, n in self.noises.items())))
            for row in self.mixing.rows
        }

    def _block(self, letter: str, children: Names, parents: Names) -> Term:
        """Direct weights, with a row for each child."""
        weights = [self.model.edges.get((parent, child), 0) for child in children for parent in parents]
        return bold(letter, sympy.Matrix(len(children), len(parents), weights))

    def effects(self, rows: Names, columns: Names) -> sympy.Matrix:
        """Total effects, with a row for each outcome."""
        effects = [total_effect(self.model, column, row) for row in rows for column in columns]
        return sympy.Matrix(len(rows), len(columns), effects)

    def lines(self, names: Names, support: Names) -> sympy.Matrix:
        """A row for each name: its row of W^ME, or its column of W^UR, on `support`."""
        return self.orientation.matrix(self.effects(*self.orientation.edge(names, support)))

    def mixing_term(self, rows: Names, columns: Names) -> Identity:
        """The mixing matrix in a given order: by its name, and written out with its labels."""
        value = self.effects(rows, columns)
        return [bold("W", value, self.words.superscript), matrix(value, rows, map(noise, columns))]

    @property
    def whole(self) -> Identity:
        """The mixing matrix in its own order."""
        return self.mixing_term(self.mixing.rows, self.mixing.columns)

    def structural(self, name: str) -> Identity:
        return structural_equation(self.model, name, self.variables, self.noises)


def summands(model: Model, name: str, variables: Terms, noises: Terms) -> list[tuple[Any, Term]]:
    """A variable's parents in `model` with their weights, and its noise if it has one."""
    parents = [(model.edges[p, name], variables[p]) for p in model.causal_order if (p, name) in model.edges]
    return [*parents, (1, noises[name])] if name in noises else parents


def structural_equation(model: Model, name: str, variables: Terms, noises: Terms) -> Identity:
    return equal(variables[name], combination(summands(model, name, variables, noises)))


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
