"""Exact checks of identifiability in linear causal models (Yang et al., NeurIPS 2022)."""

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
from theorycheck.verification.recheck import verify

__version__ = "0.1.0"

__all__ = [
    "LimitError",
    "Model",
    "Report",
    "TheoryCheckError",
    "Verdict",
    "canonical_form",
    "check",
    "dual",
    "duals",
    "effect",
    "equivalence_class",
    "equivalent",
    "example",
    "mixing_matrix",
    "parse",
    "paths",
    "read",
    "rewire_latents",
    "total_effect",
    "verify",
]
