# The public names. `lazy_loader` reads this file, and imports each name when it is first used.
from .auditing.results import Audit as Audit, AuditedClaim as AuditedClaim
from .auditing.running import audit as audit
from .core.blocks import Block as Block
from .core.errors import LimitError as LimitError, TheoryCheckError as TheoryCheckError
from .core.verdict import Claim as Claim, UndecidedError as UndecidedError, Verdict as Verdict
from .core.witnesses import (
    CancellationWitness as CancellationWitness,
    CasesWitness as CasesWitness,
    ClassMemberWitness as ClassMemberWitness,
    CounterexampleWitness as CounterexampleWitness,
    DifferenceWitness as DifferenceWitness,
    DistributionsWitness as DistributionsWitness,
    EquivalenceWitness as EquivalenceWitness,
    ExplanationWitness as ExplanationWitness,
    InseparableWitness as InseparableWitness,
    MergerWitness as MergerWitness,
    NoExplanationWitness as NoExplanationWitness,
    NoiseGroup as NoiseGroup,
    RefutationWitness as RefutationWitness,
    ReplicationWitness as ReplicationWitness,
    RivalWeights as RivalWeights,
    RivalWitness as RivalWitness,
    TransposeWitness as TransposeWitness,
    TwinWitness as TwinWitness,
)
from .editing.api import editor as editor
from .editing.widget import Editor as Editor
from .estimate.effects import EffectEstimate as EffectEstimate, QuantityEstimate as QuantityEstimate
from .estimate.estimator import SEMEstimator as SEMEstimator
from .estimate.fitting import fit as fit
from .estimate.given.misfit import Residual as Residual
from .estimate.given.noises import FittedNoise as FittedNoise
from .estimate.given.result import (
    GivenEdge as GivenEdge,
    GivenEffect as GivenEffect,
    GivenFit as GivenFit,
)
from .estimate.matching.inference import GoodnessOfFit as GoodnessOfFit
from .estimate.result import Fit as Fit, FittedEdge as FittedEdge
from .estimate.separation import Separation as Separation, overcomplete_ica as overcomplete_ica
from .formats.graphs.adjacency import from_adjacency as from_adjacency
from .formats.graphs.examples import example as example
from .formats.graphs.language import parse as parse
from .formats.graphs.reading import read as read
from .identify.dispatch import (
    check as check,
    effect as effect,
    equivalent as equivalent,
    quantity as quantity,
)
from .identify.effect import Effect as Effect
from .identify.known.comparison import explains as explains
from .identify.known.covariances.answers import UnidentifiedParameter as UnidentifiedParameter
from .identify.known.effect import KnownEffect as KnownEffect
from .identify.known.quantity import Quantity as Quantity
from .identify.known.remedies.results import Remedies as Remedies, Remedy as Remedy
from .identify.known.remedies.search import remedies as remedies
from .identify.known.report import KnownReport as KnownReport
from .identify.moments.claims import Identity as Identity, holds as holds, implied as implied
from .identify.moments.implications import (
    Implication as Implication,
    Implications as Implications,
    implications as implications,
)
from .identify.question import Question as Question
from .identify.report import ClassEffect as ClassEffect, Report as Report
from .identify.unknown.classes import (
    EdgeCondition as EdgeCondition,
    EquivalenceClass as EquivalenceClass,
    equivalence_class as equivalence_class,
)
from .identify.unknown.equivalence import Twin as Twin, noise_scales as noise_scales, twin as twin
from .identify.unknown.exceptions import (
    Degeneracy as Degeneracy,
    Exceptions as Exceptions,
    exceptions as exceptions,
)
from .models.canonical import CanonicalForm as CanonicalForm, canonical_form as canonical_form
from .models.duality import Duals as Duals, dual as dual, duals as duals
from .models.effects import Path as Path, paths as paths, total_effect as total_effect
from .models.matrices import LabelledMatrix as LabelledMatrix
from .models.mixing import mixing_matrix as mixing_matrix
from .models.model import CycleError as CycleError, Model as Model
from .models.roots import rewire_latents as rewire_latents
from .recovery import recover as recover
from .recovery.result import CloseCall as CloseCall, Recovery as Recovery
from .render.derive.steps import Derivation as Derivation, DerivationStep as DerivationStep
from .render.draw.drawing import Drawing as Drawing
from .render.export import export as export, write as write
from .render.subjects import derive as derive, draw as draw
from .search.catalogue import structures as structures
from .search.census import Census as Census, census as census
from .search.claims import ClaimError as ClaimError
from .search.counterexamples import find_counterexample as find_counterexample
from .search.results import SearchResult as SearchResult
from .simulate.random_models import random_model as random_model
from .simulate.samples import Simulated as Simulated, perturbed_matrix as perturbed_matrix, sample as sample
from .simulate.scores import Score as Score, score as score
from .verification.recheck import Verification as Verification, verify as verify

__version__: str
