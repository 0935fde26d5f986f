"""The warnings that a fit can draw, in plain words."""

from collections.abc import Collection, Sequence

from theorycheck.core.arguments import ModelFamily
from theorycheck.core.errors import listed, quoted
from theorycheck.estimate.data import Data
from theorycheck.estimate.doubt.symptoms import about_table
from theorycheck.estimate.matching.inference import GoodnessOfFit, gaussian_columns
from theorycheck.estimate.preparation import StandardTable
from theorycheck.models.constraints import Edge
from theorycheck.models.names import edge_text

# Fourth cumulants from fewer rows are too rough to trust.
_ROWS_PER_SOURCE = 150
# The test of fit draws a warning below this p-value.
BAD_FIT = 0.001
_LEFT_OUT_BY = {
    "me": "a latent cause, or error in a column not marked as measured",
    "ur": "more latents, or measurement error",
    "mixed": "more latents, or error in a column not marked as measured",
}

DEPENDENT = (
    "the noises are not independent: their size depends on the signal, or a response is not linear. "
    "The fit allows for that, but weak edges and the number of latents are less certain"
)
NOT_TESTED = (
    "the model is not tested: it has no degrees of freedom left, so it would fit whether it is right or not"
)
NOT_THE_BEST = "this is not the best graph, but one that fits about as well"
_SHOWN_EDGES = 12


def about_rows(data: Data, used: int) -> list[str]:
    kept, warnings = len(data.kept), []
    if dropped := data.given - kept:
        warnings.append(f"dropped {dropped:,} of {data.given:,} rows, which had a missing or infinite value")
    if used < kept:
        warnings.append(
            f"left out {kept - used:,} of {data.given:,} rows as outliers, far from all the others"
        )
    return warnings


def about_length(rows: int, sources: int, what: str) -> list[str]:
    if rows >= (least := _ROWS_PER_SOURCE * sources):
        return []
    return [f"too few rows to trust {what}: {rows:,} for {sources} noises, which need {least:,} or more"]


def about_sample(data: Data, prepared: StandardTable, sources: int, roots: Collection[str] = ()) -> list[str]:
    """Whether the table meets the assumptions, and is long and non-Gaussian enough to show directions."""
    rows, size = prepared.scores.shape
    warnings = (
        about_rows(data, rows) + about_table(data, "search", roots) + about_length(rows, sources, "the graph")
    )
    gaussian = sorted(gaussian_columns(prepared.scores), key=prepared.order.item)
    names = listed([quoted(prepared.names[column]) for column in gaussian], size)
    if len(gaussian) == size:
        warnings.append(
            f"the data look Gaussian in every column ({names}): the directions of the edges, and any "
            "latents or errors, cannot be told from such data. Do not rely on the graph"
        )
    elif len(gaussian) > 1:
        warnings.append(f"the noises of {names} look Gaussian: edges among these may point the wrong way")
    return warnings


def about_fit(test: GoodnessOfFit, family: ModelFamily, dependent: bool) -> list[str]:
    misfit = (
        f"the model fits badly ({test}). The data may have {_LEFT_OUT_BY[family]}, "
        "or relations that are not linear, feedback or pooled conditions"
    )
    applies = {misfit: test.p_value < BAD_FIT, NOT_TESTED: not test.degrees_of_freedom, DEPENDENT: dependent}
    return list(filter(applies.get, applies))


def about_alternatives(count: int, disputed: Sequence[Edge]) -> str:
    others = "1 other graph fits" if count == 1 else f"{count} other graphs fit"
    edges = listed([edge_text(*edge) for edge in disputed], _SHOWN_EDGES)
    doubt = (
        f"the data do not settle the graph: {others} about as well, and they disagree on {edges}"
        if disputed
        else "the data do not settle the weights: these edges fit about as well with quite different ones"
    )
    return f"{doubt}. An edge's interval holds for this fit alone, and an effect's intervals span them all"


def about_minimality(asked: int | None, latents: int) -> list[str]:
    if asked is None or asked == latents:
        return []
    return [
        f"the model has {latents} of the {asked} latents that were asked for: it gives the same distribution "
        "with each of the others as a measured variable's own noise"
    ]


def about_search(unsupported: Sequence[str], cut_short: bool) -> list[str]:
    warnings = [
        f"the data show no sign of the latent {quoted(name)}, which is there only because it was asked for: "
        "do not rely on its edges"
        for name in unsupported
    ]
    if cut_short:
        warnings.append("the search used up its budget, so another graph may score better than this one")
    return warnings
