"""Exact checks of identifiability in linear causal models (Yang et al., NeurIPS 2022)."""

import importlib
from typing import TYPE_CHECKING

from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.formats.examples import example
from theorycheck.formats.language import parse
from theorycheck.formats.reading import read
from theorycheck.identify.classes import equivalence_class
from theorycheck.identify.equivalence import equivalent
from theorycheck.identify.report import Report, check, effect
from theorycheck.models.canonical import canonical_form
from theorycheck.models.duality import dual, duals
from theorycheck.models.effects import paths, total_effect
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.roots import rewire_latents
from theorycheck.verdict import Verdict

__version__ = "0.1.0"

__all__ = [
    "ClaimError",
    "LimitError",
    "Model",
    "Report",
    "SEMEstimator",
    "TheoryCheckError",
    "Verdict",
    "audit",
    "canonical_form",
    "census",
    "check",
    "derive",
    "draw",
    "dual",
    "duals",
    "effect",
    "equivalence_class",
    "equivalent",
    "example",
    "exceptions",
    "export",
    "find_counterexample",
    "fit",
    "from_adjacency",
    "mixing_matrix",
    "noise_scales",
    "overcomplete_ica",
    "parse",
    "paths",
    "perturbed_matrix",
    "random_model",
    "read",
    "recover",
    "rewire_latents",
    "sample",
    "score",
    "structures",
    "total_effect",
    "twin",
    "verify",
    "write",
]

# These are imported on first use, so that checking a graph loads no numeric or drawing code.
_LAZY = {
    "ClaimError": "search.claims",
    "SEMEstimator": "estimate.estimator",
    "audit": "search.auditing",
    "census": "search.counting",
    "derive": "render.derivation",
    "draw": "render.drawing",
    "exceptions": "search.tuning",
    "export": "render.export",
    "find_counterexample": "search.counterexamples",
    "fit": "estimate.fitting",
    "from_adjacency": "formats.adjacency",
    "noise_scales": "search.twins",
    "overcomplete_ica": "estimate.ica",
    "perturbed_matrix": "estimate.simulate",
    "random_model": "estimate.simulate",
    "recover": "recovery",
    "sample": "estimate.simulate",
    "score": "estimate.score",
    "structures": "search.catalogue",
    "twin": "search.twins",
    "verify": "verification.recheck",
    "write": "render.export",
}

if TYPE_CHECKING:
    from theorycheck.estimate.estimator import SEMEstimator
    from theorycheck.estimate.fitting import fit
    from theorycheck.estimate.ica import overcomplete_ica
    from theorycheck.estimate.score import score
    from theorycheck.estimate.simulate import perturbed_matrix, random_model, sample
    from theorycheck.formats.adjacency import from_adjacency
    from theorycheck.recovery import recover
    from theorycheck.render.derivation import derive
    from theorycheck.render.drawing import draw
    from theorycheck.render.export import export, write
    from theorycheck.search.auditing import audit
    from theorycheck.search.catalogue import structures
    from theorycheck.search.claims import ClaimError
    from theorycheck.search.counterexamples import find_counterexample
    from theorycheck.search.counting import census
    from theorycheck.search.tuning import exceptions
    from theorycheck.search.twins import noise_scales, twin
    from theorycheck.verification.recheck import verify
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
