"""Exact checks of identifiability in linear causal models (Yang et al., NeurIPS 2022)."""

import importlib
from typing import TYPE_CHECKING

from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.models.canonical import CanonicalForm, canonical_form
from theorycheck.models.duality import Duals, dual, duals
from theorycheck.models.effects import Path, paths, total_effect
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import CycleError, Model
from theorycheck.models.roots import rewire_latents
from theorycheck.results import Bundle, register_view
from theorycheck.verdict import Claim, UndecidedError, Verdict
from theorycheck.witnesses import (
    CancellationWitness,
    CasesWitness,
    ClassMemberWitness,
    CounterexampleWitness,
    DifferenceWitness,
    DistributionsWitness,
    EquivalenceWitness,
    ExplanationWitness,
    InseparableWitness,
    MergerWitness,
    NoExplanationWitness,
    NoiseGroup,
    RefutationWitness,
    ReplicationWitness,
    RivalWeights,
    RivalWitness,
    TransposeWitness,
    TwinWitness,
)

__version__ = "0.1.0"

__all__ = [
    "Audit",
    "AuditedClaim",
    "CancellationWitness",
    "CanonicalForm",
    "CasesWitness",
    "Census",
    "Claim",
    "ClaimError",
    "ClassEffect",
    "ClassMemberWitness",
    "CloseCall",
    "CounterexampleWitness",
    "CycleError",
    "Degeneracy",
    "Derivation",
    "DerivationStep",
    "DifferenceWitness",
    "DistributionsWitness",
    "Drawing",
    "Duals",
    "EdgeCondition",
    "Effect",
    "EffectEstimate",
    "EquivalenceClass",
    "EquivalenceWitness",
    "Exceptions",
    "ExplanationWitness",
    "Fit",
    "FittedEdge",
    "FittedNoise",
    "GivenEdge",
    "GivenEffect",
    "GivenFit",
    "GoodnessOfFit",
    "InseparableWitness",
    "KnownEffect",
    "KnownReport",
    "LabelledMatrix",
    "LimitError",
    "MergerWitness",
    "Model",
    "NoExplanationWitness",
    "NoiseGroup",
    "Path",
    "Recovery",
    "RefutationWitness",
    "Remedies",
    "Remedy",
    "ReplicationWitness",
    "Report",
    "Residual",
    "RivalWeights",
    "RivalWitness",
    "SEMEstimator",
    "Score",
    "SearchResult",
    "Separation",
    "Simulated",
    "TheoryCheckError",
    "TransposeWitness",
    "Twin",
    "TwinWitness",
    "UndecidedError",
    "UnidentifiedParameter",
    "Verdict",
    "Verification",
    "audit",
    "canonical_form",
    "census",
    "check",
    "derive",
    "draw",
    "dual",
    "duals",
    "editor",
    "effect",
    "equivalence_class",
    "equivalent",
    "example",
    "exceptions",
    "explains",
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
    "remedies",
    "rewire_latents",
    "sample",
    "score",
    "structures",
    "total_effect",
    "twin",
    "verify",
    "write",
]

# These are imported on first use, so that a program loads only the layers that it needs.
_LAZY = {
    "Audit": "auditing.results",
    "AuditedClaim": "auditing.results",
    "Census": "search.census",
    "ClaimError": "search.claims",
    "ClassEffect": "identify.unknown.effect",
    "CloseCall": "recovery.result",
    "Degeneracy": "identify.unknown.exceptions",
    "Derivation": "render.derive.steps",
    "DerivationStep": "render.derive.steps",
    "Drawing": "render.draw.drawing",
    "EdgeCondition": "identify.unknown.conditions",
    # Not in `__all__`, since `import *` must work without the notebook extra.
    "Editor": "editing.widget",
    "Effect": "identify.effect",
    "EffectEstimate": "estimate.effects",
    "EquivalenceClass": "identify.unknown.classes",
    "Exceptions": "identify.unknown.exceptions",
    "Fit": "estimate.result",
    "FittedEdge": "estimate.result",
    "FittedNoise": "estimate.given.result",
    "GivenEdge": "estimate.given.result",
    "GivenEffect": "estimate.given.result",
    "GivenFit": "estimate.given.result",
    "GoodnessOfFit": "estimate.matching.inference",
    "KnownEffect": "identify.known.effect",
    "KnownReport": "identify.known.report",
    "Recovery": "recovery.result",
    "Remedies": "identify.known.remedies.results",
    "Remedy": "identify.known.remedies.results",
    "Report": "identify.report",
    "Residual": "estimate.given.misfit",
    "SEMEstimator": "estimate.estimator",
    "Score": "simulate.scores",
    "SearchResult": "search.results",
    "Separation": "estimate.separation",
    "Simulated": "simulate.simulated",
    "Twin": "identify.unknown.twins",
    "UnidentifiedParameter": "identify.known.covariances.answers",
    "Verification": "verification.recheck",
    "audit": "auditing.running",
    "census": "search.census",
    "check": "identify.dispatch",
    "derive": "render.subjects",
    "draw": "render.subjects",
    "editor": "editing.api",
    "effect": "identify.dispatch",
    "equivalence_class": "identify.unknown.classes",
    "equivalent": "identify.dispatch",
    "example": "formats.graphs.examples",
    "exceptions": "identify.unknown.exceptions",
    "explains": "identify.known.comparison",
    "export": "render.export",
    "find_counterexample": "search.counterexamples",
    "fit": "estimate.fitting",
    "from_adjacency": "formats.graphs.adjacency",
    "noise_scales": "identify.unknown.twins",
    "overcomplete_ica": "estimate.separation",
    "parse": "formats.graphs.language",
    "perturbed_matrix": "simulate.perturbation",
    "random_model": "simulate.random_models",
    "read": "formats.graphs.reading",
    "recover": "recovery",
    "remedies": "identify.known.remedies.search",
    "sample": "simulate.samples",
    "score": "simulate.scores",
    "structures": "search.catalogue",
    "twin": "identify.unknown.twins",
    "verify": "verification.recheck",
    "write": "render.export",
}

if TYPE_CHECKING:
    from theorycheck.auditing.results import Audit, AuditedClaim
    from theorycheck.auditing.running import audit
    from theorycheck.editing.api import editor
    from theorycheck.editing.widget import Editor as Editor
    from theorycheck.estimate.effects import EffectEstimate
    from theorycheck.estimate.estimator import SEMEstimator
    from theorycheck.estimate.fitting import fit
    from theorycheck.estimate.given.misfit import Residual
    from theorycheck.estimate.given.result import FittedNoise, GivenEdge, GivenEffect, GivenFit
    from theorycheck.estimate.matching.inference import GoodnessOfFit
    from theorycheck.estimate.result import Fit, FittedEdge
    from theorycheck.estimate.separation import Separation, overcomplete_ica
    from theorycheck.formats.graphs.adjacency import from_adjacency
    from theorycheck.formats.graphs.examples import example
    from theorycheck.formats.graphs.language import parse
    from theorycheck.formats.graphs.reading import read
    from theorycheck.identify.dispatch import check, effect, equivalent
    from theorycheck.identify.effect import Effect
    from theorycheck.identify.known.comparison import explains
    from theorycheck.identify.known.covariances.answers import UnidentifiedParameter
    from theorycheck.identify.known.effect import KnownEffect
    from theorycheck.identify.known.remedies.results import Remedies, Remedy
    from theorycheck.identify.known.remedies.search import remedies
    from theorycheck.identify.known.report import KnownReport
    from theorycheck.identify.report import Report
    from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
    from theorycheck.identify.unknown.conditions import EdgeCondition
    from theorycheck.identify.unknown.effect import ClassEffect
    from theorycheck.identify.unknown.exceptions import Degeneracy, Exceptions, exceptions
    from theorycheck.identify.unknown.twins import Twin, noise_scales, twin
    from theorycheck.recovery import recover
    from theorycheck.recovery.result import CloseCall, Recovery
    from theorycheck.render.derive.steps import Derivation, DerivationStep
    from theorycheck.render.draw.drawing import Drawing
    from theorycheck.render.export import export, write
    from theorycheck.render.subjects import derive, draw
    from theorycheck.search.catalogue import structures
    from theorycheck.search.census import Census, census
    from theorycheck.search.claims import ClaimError
    from theorycheck.search.counterexamples import find_counterexample
    from theorycheck.search.results import SearchResult
    from theorycheck.simulate.perturbation import perturbed_matrix
    from theorycheck.simulate.random_models import random_model
    from theorycheck.simulate.samples import sample
    from theorycheck.simulate.scores import Score, score
    from theorycheck.simulate.simulated import Simulated
    from theorycheck.verification.recheck import Verification, verify
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
        return globals()[name]


def _notebook_view(result: object) -> Bundle:
    from theorycheck.render.notebook import mimebundle

    return mimebundle(result)


register_view(_notebook_view)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
