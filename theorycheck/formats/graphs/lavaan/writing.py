"""A model in lavaan's syntax, written so that the defaults of `sem()` add nothing to it."""

import re
from collections.abc import Iterator
from itertools import combinations

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.graphs.lavaan.defaults import Roles
from theorycheck.formats.graphs.lavaan.syntax import Syntax
from theorycheck.formats.graphs.lavaan.tokens import is_r_name
from theorycheck.models import provenance
from theorycheck.models.constrained.knowledge import by_parameter
from theorycheck.models.constrained.text import constraint_text, definition_text, parameter_text
from theorycheck.models.constraints import Parameter, covariance, error_of, placeholder
from theorycheck.models.model import Model, arcs_of, constraints_of, contents_of
from theorycheck.models.names import edge_text, fresh_name
from theorycheck.models.text import decimal_text, own_symbol_edges

# Before a `*`, lavaan takes the first for a number, and semopy the second for a starting value.
_NO_LABELS = ("pi", "START")


def lavaan_text(model: Model) -> str:
    """The graph with its marks and constraints. A comment says what lavaan cannot hold."""
    writer = _Writer(model)
    formulas = list(writer.formulas())
    lines = [*writer.remarks(), *formulas, *_zero_covariances(Syntax("\n".join(formulas)))]
    for other in writer.others:
        # lavaan has only < and >, and its optimiser takes them to allow equality.
        text = constraint_text(other, [writer.labels[part] for part in other.parameters])
        lines.append(re.sub("([<>])=", r"\1", text).replace("**", "^"))
    for name, each in contents_of(model).definitions.items():
        lines.append(
            definition_text(name, each, [writer.labels[part] for part in each.parameters]).replace("**", "^")
        )
    return "\n".join(lines) + "\n"


def _number(value: sympy.Expr) -> str:
    text = decimal_text(value)
    return f"({text})" if "/" in text else text


class _Writer:
    def __init__(self, model: Model) -> None:
        self.model = model
        for name in model.kinds:
            if not is_r_name(name):
                raise TheoryCheckError(
                    f"lavaan cannot hold the name {quoted(name)}: a name is letters, digits, _ and ., "
                    "starts with a letter, and is no word of R's"
                )
        self.weights = by_parameter(model.edges, arcs_of(model))
        self.own = own_symbol_edges(model.edges)
        self.taken = {*model.kinds, *_NO_LABELS, *contents_of(model).definitions}
        self.node = {n: self.fresh(f"{n}_true") if k == "measured" else n for n, k in model.kinds.items()}
        self.values: dict[Parameter, sympy.Expr] = {edge: model.edges[edge] for edge in model.fixed}
        self.others = []
        for other in constraints_of(model).others:
            if other.symbols:
                raise TheoryCheckError(
                    f"lavaan knows only numbers, and {constraint_text(other)} has a symbol: "
                    "give it a value first"
                )
            (part, *more), value = other.parameters, placeholder(0) - other.expression
            is_value = not more and len(part) != 2 and other.relation == "==" and value.is_Rational
            if not is_value or self.values.setdefault(part, value) != value:
                self.others.append(other)
        self.labels = self._labels()

    def fresh(self, stem: str) -> str:
        self.taken.add(name := fresh_name(stem, self.taken))
        return name

    def _labels(self) -> dict[Parameter, str]:
        """A repeated label is a tie, so a symbol that untied edges share names only the first of them."""
        bound = dict.fromkeys(
            part
            for other in (*self.others, *contents_of(self.model).definitions.values())
            for part in other.parameters
        )
        tie_of = {edge: tie for tie in self.model.tied for edge in tie}
        labels = {}
        for edge, weight in self.model.edges.items():
            is_named = weight.is_Symbol and is_r_name(weight.name)
            if edge not in labels and (
                edge in tie_of or edge in bound or (is_named and edge not in self.own)
            ):
                label = self.fresh(weight.name if is_named else "b")
                labels.update(dict.fromkeys(tie_of.get(edge, [edge]), label))
        return labels | {part: self.fresh("v") for part in bound if len(part) != 2}

    def term(self, parameter: Parameter, name: str, *, is_default_fixed: bool = False) -> str:
        """One modifier to a mention, as every version of lavaan reads it."""
        weight = self.weights.get(parameter)
        modifiers = [self.labels[parameter]] if parameter in self.labels else []
        if (value := self.values.get(parameter)) is not None:
            if not value.is_Rational:
                raise TheoryCheckError(
                    f"lavaan fixes a weight only at a number, and {edge_text(*parameter)} is fixed at "
                    f"{quoted(weight_text(value))}: give its symbols values first"
                )
            modifiers.append(_number(value))
        else:
            if is_default_fixed:
                modifiers.append("NA")
            if weight is not None and weight.is_Rational:
                modifiers.append(f"start({_number(weight)})")
        return " + ".join(f"{modifier}*{name}" for modifier in modifiers) or name

    def formulas(self) -> Iterator[str]:
        node = self.node
        loadings: dict[str, list[str]] = {
            name: [] for name, kind in self.model.kinds.items() if kind == "latent"
        }
        regressions: dict[str, list[str]] = {}
        for edge in self.model.edges:
            parent, child = edge
            if parent in loadings:
                loadings[parent].append(self.term(edge, node[child], is_default_fixed=not loadings[parent]))
            else:
                regressions.setdefault(child, []).append(self.term(edge, node[parent]))
        for name, terms in loadings.items():
            yield f"{name} =~ {' + '.join(terms) or 0}"
        for name, true in node.items():
            if true != name:
                yield from (
                    f"{true} =~ 1*{name}",
                    f"{name} ~~ {self.term(error_of(name), name, is_default_fixed=True)}",
                )
        for name, terms in regressions.items():
            yield f"{node[name]} ~ {' + '.join(terms)}"
        for first, second in arcs_of(self.model):
            yield f"{node[first]} ~~ {self.term(covariance(first, second), node[second])}"
        single = {child for parent, child in self.model.edges if len(loadings.get(parent, ())) == 1}
        joined = {name for edge in (*self.model.edges, *arcs_of(self.model)) for name in edge}
        for name, true in node.items():
            term = self.term((name,), true, is_default_fixed=name in single)
            if term != true or name not in joined:
                yield f"{true} ~~ {term}"

    def remarks(self) -> Iterator[str]:
        yield from (f"# {remark}" for remark in provenance.remarks(self.model.notices))
        if measured := [f"{true} of {name}" for name, true in self.node.items() if true != name]:
            yield f"# A measured variable is a latent true value with one indicator: {listed(measured)}."
        lost = [
            part
            for part, weight in self.weights.items()
            if part not in self.own
            and part not in self.values
            and str(weight) not in ("None", self.labels.get(part))
        ]
        if lost:
            names = listed(list(map(parameter_text, lost)))
            yield f"# lavaan holds no true value for a free weight, only a start, so these are lost: {names}."
        if marks := [f"{name} [{word}]" for name, word in sorted(contents_of(self.model).gaussian)]:
            yield f"# lavaan has no marks for a Gaussian noise, so these are lost: {listed(marks)}."
        if any(self.model.roles.values()):
            yield "# lavaan has no marks for exposure, outcome, adjusted or selected, so they are lost."
        if self.model.positions or self.model.labels:
            yield "# lavaan has no positions or labels for a drawing, so they are lost."


def _zero_covariances(syntax: Syntax) -> Iterator[str]:
    """Rule out each covariance that `sem()` would add."""
    count = limits.Budget(limits.EDGES // 2, "covariances to rule out for lavaan")
    roles = Roles(syntax)
    for group in (roles.exogenous_latents, roles.final_outcomes, roles.given_covariates):
        zeros: dict[str, list[str]] = {}
        for first, second in combinations(group, 2):
            count.spend()
            if syntax.lacks(first, second):
                zeros.setdefault(first, []).append(f"0*{second}")
        yield from (f"{name} ~~ {' + '.join(terms)}" for name, terms in zeros.items())
