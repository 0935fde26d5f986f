"""The true variances and covariances of a model's noises, which are generic but for its constraints."""

from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import LimitError
from theorycheck.models.constrained.text import constraint_text, symbols_of
from theorycheck.models.constraints import Parameter, covariance, error_of
from theorycheck.models.model import Model, arcs_of, constraints_of, remembered
from theorycheck.models.names import edge_symbol_name, fresh_name


class TrueParameters(NamedTuple):
    """Expressions in the model's symbols, and in new ones for what the model leaves unsaid.

    `values` has every weight, variance, error variance and covariance. The truth behind `A <-> B` is one
    linear cause, whose weight on the later name is `ratios[covariance(A, B)]` times that on the earlier.
    `meanings` has the parameter that each new symbol stands for.
    """

    values: dict[Parameter, sympy.Expr]
    ratios: dict[Parameter, sympy.Symbol]
    meanings: dict[sympy.Symbol, Parameter]


def _true_parameters(model: Model) -> TrueParameters:
    taken = {symbol.name for symbol in model.symbols}
    values: dict[Parameter, sympy.Expr] = dict(model.edges.items())
    ratios, meanings = {}, {}

    def new_symbol(stem: str, first: str, second: str = "") -> sympy.Symbol:
        taken.add(name := fresh_name(stem + edge_symbol_name(first, second)[1:].removesuffix("_"), taken))
        return sympy.Symbol(name)

    for name in sorted(model.kinds):
        meanings[new_symbol("var", name)] = (name,)
        if model.kinds[name] == "measured":
            meanings[new_symbol("error", name)] = error_of(name)
    for arc, stated in sorted((covariance(*pair), value) for pair, value in arcs_of(model).items()):
        ratios[arc] = new_symbol("ratio", *arc[::2])
        if stated is None:
            meanings[new_symbol("cov", *arc[::2])] = arc
        else:
            values[arc] = stated
    values |= {parameter: symbol for symbol, parameter in meanings.items()}
    reader = WeightReader()
    for equation in (other for other in constraints_of(model).others if other.relation == "=="):
        named = {symbol.name: values[parameter] for symbol, parameter in symbols_of(equation).items()}
        if (left := reader.read(equation.expression, named).as_numer_denom()[0]) == 0:
            continue
        slopes = ((symbol, left.diff(symbol)) for symbol in reversed(meanings) if left.has(symbol))
        symbol, slope = next(((s, slope) for s, slope in slopes if not slope.has(s)), (None, None))
        if symbol is None:
            raise LimitError(f"a constraint that is linear in no variance: {constraint_text(equation)}")
        solution = {symbol.name: reader.read(-left.xreplace({symbol: sympy.S.Zero}) / slope)}
        values = {part: reader.read(v, solution) if v.has(symbol) else v for part, v in values.items()}
        del meanings[symbol]
    return TrueParameters(values, ratios, meanings)


def true_parameters(model: Model) -> TrueParameters:
    """Each equation is solved for a variance or covariance. Raises `LimitError` if one cannot be."""
    return remembered(model, _true_parameters)
