"""Formulas in the entries of W or Sigma, as text and as data."""

from typing import Any

import sympy

from theorycheck.algebra.printing import abbreviated
from theorycheck.models.names import fresh_name, name_text


def _entries(formula: sympy.Expr) -> dict[sympy.Expr, list[str]]:
    found = {entry: [index.name for index in entry.indices] for entry in formula.atoms(sympy.Indexed)}
    return dict(sorted(found.items(), key=lambda item: item[1]))


def formula_text(formula: sympy.Expr) -> str:
    """For people: names as the model language writes them, and a long formula abbreviated."""
    labels = {
        e: sympy.Symbol(f"{e.base}[{', '.join(map(name_text, names))}]")
        for e, names in _entries(formula).items()
    }
    return abbreviated(formula.xreplace(labels))


def formula_data(formula: sympy.Expr | None) -> dict[str, Any] | None:
    """For programs: an `expression` in the syntax of weights, and the labels behind its `entries`."""
    if formula is None:
        return None
    entries = _entries(formula)
    taken = {symbol.name for symbol in formula.atoms(sympy.Symbol)}
    symbols = {
        entry: sympy.Symbol(fresh_name(f"{entry.base}{n}", taken)) for n, entry in enumerate(entries, start=1)
    }
    return {
        "expression": str(sympy.sstr(formula.xreplace(symbols), order="lex")),
        "entries": {symbols[entry].name: names for entry, names in entries.items()},
    }
