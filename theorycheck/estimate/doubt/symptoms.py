"""Warnings about a table that breaks the assumptions, whatever graph is fitted to it."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from theorycheck.core.errors import listed, quoted
from theorycheck.estimate.data import Data, standardised
from theorycheck.estimate.doubt.codes import code_text, suspected_codes
from theorycheck.estimate.doubt.series import Serial, serial_columns
from theorycheck.models.bidirected import two_child_roots
from theorycheck.models.model import Model

# What the fit takes from the table: a graph, or on a given one weights from cumulants or from covariances.
Use = Literal["search", "cumulants", "covariances"]

# The longest usual rating scale runs from 0 to 10. Its values repeat, on average at least as often as it
# has values, which those of a short column of rounded measurements do not.
_MOST_RATINGS = 11
_SHOWN_COLUMNS = 25

_TWO_VALUES: dict[Use, str] = {
    "search": "an edge into such a column cannot be linear with independent noise, so edges at it may be "
    "reversed or false. If it has no cause among the others, say so with tiers, or make it a control",
    "cumulants": "an edge into such a column cannot be linear with independent noise, which cumulants beyond "
    "order 2 assume, so the estimates may be biased",
    "covariances": "an edge into such a column is fitted as a linear probability, so its weight is only an "
    "average slope, and the test may reject a true graph",
}
_FEW_VALUES: dict[Use, str] = {
    "search": "so coarse a scale is not linear with independent noise, so edges may be reversed, and edges "
    "and latents false",
    "cumulants": "so coarse a scale is not linear with independent noise, which cumulants beyond order 2 "
    "assume, so the estimates may be biased",
    "covariances": "the steps are taken as equal, and so coarse a scale weakens correlations, so weights may "
    "be too small and the test may reject a true graph",
}
_SERIES: dict[Use, str] = {
    "search": "unrelated series then look related, so edges may be false and the intervals too narrow",
    "cumulants": "the standard errors and the test assume independent rows, and may be far too confident",
    "covariances": "the standard errors and the test assume independent rows, and may be far too confident",
}


def about_table_for(graph: Model, order: int, data: Data) -> list[str]:
    """For a given graph. Covariances alone ask nothing of a column that only has a `<->`."""
    arcs = two_child_roots(graph.kinds, graph.edges) if order == 2 else {}
    caused = {child for parent, child in graph.edges if parent not in arcs}
    roots = [name for name, kind in graph.kinds.items() if kind == "observed" and name not in caused]
    return about_table(data, "covariances" if order == 2 else "cumulants", roots)


def about_table(data: Data, use: Use, roots: Collection[str] = ()) -> list[str]:
    """The `roots` are known to have no cause and no error, so they may take any values."""
    columns = np.hstack([data.raw, data.held])
    coded, levels = {}, {}
    for name, column in zip((*data.names, *data.controls), columns.T, strict=True):
        values, counts = np.unique(column, return_counts=True)
        if places := suspected_codes(values, counts):
            coded[name] = values[places].tolist(), int(counts[places].sum())
        if name in data.names and name not in roots:
            levels[name] = len(values) - len(places)
    warnings = [_about_codes(coded)] if coded else []
    if binary := [quoted(name) for name, count in levels.items() if count == 2]:
        warnings.append(f"{_have(binary)} only two values: {_TWO_VALUES[use]}")
    most = min(_MOST_RATINGS, np.sqrt(len(columns)))
    if coarse := {quoted(name): count for name, count in levels.items() if 2 < count <= most}:
        amount = " to ".join(map(str, sorted({min(coarse.values()), max(coarse.values())})))
        warnings.append(
            f"{_have(list(coarse))} only {amount} distinct values, as ratings do: {_FEW_VALUES[use]}"
        )
    if signs := serial_columns(standardised(data.values)[0], columns):
        where = listed([_sign_text(data.names, sign) for sign in signs], _SHOWN_COLUMNS)
        warnings.append(
            f"successive rows are dependent, as in a time series or in clusters, in {where}: {_SERIES[use]}. "
            "Take differences, or control for time or the cluster; if the rows are only sorted, shuffle them"
        )
    return warnings


def _have(names: Sequence[str]) -> str:
    return f"column {names[0]} has" if len(names) == 1 else f"columns {listed(names, _SHOWN_COLUMNS)} have"


def _about_codes(coded: dict[str, tuple[list[float], int]]) -> str:
    found = [
        f"{' or '.join(map(code_text, codes))} in {rows:,} row{'s' * (rows > 1)} of {quoted(name)}"
        for name, (codes, rows) in coded.items()
    ]
    every = list(dict.fromkeys(code_text(code) for codes, _ in coded.values() for code in codes))
    argument = every[0] if len(every) == 1 else f"[{', '.join(every)}]"
    return (
        f"what looks like a code for a missing value was taken as a number, which distorts every estimate: "
        f"{listed(found, _SHOWN_COLUMNS)}. If it is one, drop those rows with missing={argument}, "
        f"or --missing={','.join(every)}"
    )


def _sign_text(names: Sequence[str], sign: Serial) -> str:
    name = quoted(names[sign.column])
    if not sign.lag:
        return f"{name} (a trend, correlation {sign.correlation:.2f} with the row's number)"
    return f"{name} (autocorrelation {sign.correlation:.2f} at lag {sign.lag})"
