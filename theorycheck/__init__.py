"""Exact checks of identifiability in linear causal models (Yang et al., NeurIPS 2022)."""

from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.formats.examples import example
from theorycheck.formats.language import parse
from theorycheck.formats.reading import read
from theorycheck.models.canonical import canonical_form
from theorycheck.models.duality import dual, duals
from theorycheck.models.effects import paths, total_effect
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.roots import rewire_latents
from theorycheck.verdict import Verdict
from theorycheck.identify.classes import equivalence_class
from theorycheck.identify.equivalence import equivalent
from theorycheck.identify.report import Report, check, effect
