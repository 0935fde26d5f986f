"""Drawings of recovered and fitted models, with how sure each edge is."""

from collections.abc import Iterable
from dataclasses import replace

from theorycheck.estimate.given.result import GivenFit
from theorycheck.estimate.result import Fit
from theorycheck.models.assembly import Edge
from theorycheck.recovery.result import Recovery
from theorycheck.render.draw.drawing import Drawing
from theorycheck.render.draw.scene import Tone, panel_of, text_label
from theorycheck.render.notation import number

# An edge in a smaller share of the resamples is dashed.
RARE = 0.8
# The thickness of an edge that is in no resample, and in all of them.
_THINNEST, _THICKEST = 0.6, 1.8


def confidence_drawing(result: Fit | Recovery, only: Iterable[str] | None = None) -> Drawing:
    """The model with standard errors on its edges, the doubtful ones dashed and the open ones in colour."""
    model, errors = result.model, result.standard_errors
    frequencies: dict[Edge, float] = {}
    tones: dict[Edge, Tone] = {}
    if isinstance(result, Fit):
        frequencies = {(e.parent, e.child): e.frequency for e in result.edges if e.frequency is not None}
        tones = {
            (e.parent, e.child): "marked" if e.edge_open else "second" for e in result.edges if e.weight_open
        }
        doubtful = {edge for edge, share in frequencies.items() if share < RARE}
        disputed = {(e.parent, e.child) for e in result.edges if e.disputed}
        reasons = {
            f"in under {RARE:.0%} of resamples": doubtful,
            "not in a graph that fits about as well": disputed,
        }
        doubtful, doubt = doubtful | disputed, ", or ".join(text for text, edges in reasons.items() if edges)
    elif result.fits:
        doubtful, doubt = {(call.parent, call.child) for call in result.close_calls}, "a close call"
    else:
        doubtful, doubt = set(model.edges), "the model does not fit the matrix"
    is_given = isinstance(result, GivenFit)
    panel = panel_of(model, groups=() if is_given else result.dog.groups, only=only)
    arrows = {}
    for edge, arrow in panel.arrows.items():
        if edge in errors and model.edges[edge].is_Rational:
            arrow = replace(
                arrow, label=text_label(f"{number(float(model.edges[edge]))} ± {number(errors[edge], 2)}")
            )
        thickness = _THINNEST + (_THICKEST - _THINNEST) * frequencies[edge] if edge in frequencies else 1.0
        arrows[edge] = replace(
            arrow, tone=tones.get(edge, "plain"), dashed=edge in doubtful, thickness=thickness
        )
    keys = {
        "Each weight has its standard error.": errors,
        "A thicker edge is in more of the resamples.": frequencies,
        f"Dashed: {doubt}.": doubtful & arrows.keys(),
        "Shaded: a group of the DOG.": panel.groups,
        "Orange: an edge that another member of the class lacks.": "marked" in tones.values(),
        f"Blue: a weight that {'the data leave open' if is_given else 'differs in another member'}.": "second"
        in tones.values(),
    }
    return Drawing([model], [replace(panel, arrows=arrows)], [key for key, used in keys.items() if used])
