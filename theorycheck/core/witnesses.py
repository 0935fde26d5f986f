"""The shapes of witnesses. Models and weights in them are text in the model language."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict, TypeVar, cast, get_args

from theorycheck.core.arguments import Family, Level, SearchFamily
from theorycheck.core.results import Json

WITNESS_FORMAT = 1
# The polynomial solver writes the kinds "cases", "rival", "explanation" and "no_explanation" in this one.
SOLVER_FORMAT = 2

Aspect = Literal["model", "structure", "edge", "weight", "effect", "quantity"]
Part = Literal["a", "b1", "b2"]
Parts = frozenset[Part]
# For each of some variables or columns, a name or a weight as text.
NameMap = dict[str, str]


class _AboutModel(TypedDict):
    format: int
    model: str


class _AboutTwo(_AboutModel):
    other: str


class _SameColumns(_AboutTwo):
    permutation: NameMap
    scales: NameMap


class _Differing(_AboutTwo):
    differs: Aspect
    variables: list[str]


class TransposeWitness(_AboutModel):
    """W^ME[i, j] is W^UR[column_permutation[j], row_permutation[i]], for `model` and its `dual`."""

    kind: Literal["transpose"]
    dual: str
    method: Literal["entries", "blocks"]
    me_rows: list[str]
    me_columns: list[str]
    ur_rows: list[str]
    ur_columns: list[str]
    row_permutation: list[int]
    column_permutation: list[int]


class InseparableWitness(_AboutModel):
    """`column` is `ratio` times the column `proportional_to`, or is zero if that is None."""

    kind: Literal["inseparable"]
    column: str
    proportional_to: str | None
    ratio: str


class CancellationWitness(_AboutModel):
    """The paths from `cause` to `outcome` add up to zero. The first 100 are listed."""

    kind: Literal["cancellation"]
    cause: str
    outcome: str
    path_count: int
    paths: list[list[str]]
    products: list[str]


class ReplicationWitness(_AboutModel):
    """`replicated_by` replicates `variable` by fine tuning."""

    kind: Literal["replication"]
    clause: Literal["b1", "b2"]
    variable: str
    replicated_by: list[str]
    coefficients: NameMap
    apart_from: NotRequired[str]


class EquivalenceWitness(_SameColumns):
    """Column c of `other` is scales[c] times column permutation[c] of `model`."""

    kind: Literal["equivalence"]
    level: Level


class DifferenceWitness(_AboutTwo):
    """`other` is not equivalent to `model` at `level`. `differs` says which further keys show it."""

    kind: Literal["difference"]
    level: Level
    differs: Literal["variable", "column", "groups", "class"]
    variable: NotRequired[str]
    column: NotRequired[str]
    of: NotRequired[Literal["model", "other"]]
    groups: NotRequired[list[list[str]]]
    other_groups: NotRequired[list[list[str]]]


class TwinWitness(_SameColumns, _Differing):
    """`other` has the mixing matrix of `model`, and differs from it in the way named."""

    kind: Literal["twin"]
    centres: NotRequired[list[str]]


class MergerWitness(_Differing):
    """`other` lacks `latent`, and has the same columns once proportional ones are merged."""

    kind: Literal["merger"]
    latent: str


class ClassMemberWitness(_AboutTwo):
    """`other` is faithful, and has the mixing matrix of `model` but for columns that merge with errors.

    It has fewer "latents" or fewer "edges", or differs in the aspect named.
    """

    kind: Literal["class_member"]
    differs: Literal[Aspect, "latents", "edges"]
    variables: list[str]


class RefutationWitness(_AboutModel):
    """The paper's `claim` is false of `model`, which meets the parts of faithfulness in `assuming`."""

    kind: Literal["refutation"]
    claim: str
    family: Family
    assuming: list[Part]


class CounterexampleWitness(_AboutModel):
    """A user's claim is false of `model`. `evidence` is the witness that the claim itself gave.

    `pair` is the cause and the outcome, for a claim that takes them.
    """

    kind: Literal["counterexample"]
    pair: NotRequired[list[str]]
    family: SearchFamily
    size: list[int]
    evidence: "Witness | None"


class NoiseGroup(TypedDict):
    """Columns of two models that are these multiples of one direction.

    The data are the same if each noise is a gamma variable of shape 1/k over its multiple, where its side
    of the group has k columns. A noise that is in no group is the same in both models.
    """

    model: NameMap
    other: NameMap


class RivalWeights(TypedDict):
    """Weights on the assumed graph, as the model `other`, and the noises that give the same data."""

    other: str
    noises: list[NoiseGroup]


class _OnGraph(_AboutModel):
    # The assumed graph, unless it is the model's own.
    graph: NotRequired[str]


class _AboutQuantity(_OnGraph):
    about: Aspect
    variables: list[str]
    up_to_scale: list[str]
    # On another graph, the weights whose value stands in for the model's own.
    fitted: NotRequired[RivalWeights]


class CasesWitness(_AboutQuantity):
    """Every rival on the graph gives the same value: `proof` is the case split that shows it."""

    kind: Literal["cases"]
    proof: Json


class RivalWitness(_AboutQuantity, RivalWeights):
    """The rival `other` gives a second value, and those in `further` the rest.

    `proof` shows that there are no more, or `family` that there are infinitely many.
    """

    kind: Literal["rival"]
    further: NotRequired[list[RivalWeights]]
    proof: NotRequired[Json]
    family: NotRequired[NameMap]


class ExplanationWitness(_OnGraph, RivalWeights):
    """The weights `other` on `graph` give the data of `model`."""

    kind: Literal["explanation"]


class NoExplanationWitness(_OnGraph):
    """No weights on `graph` give the data of `model`: `proof` excludes every case."""

    kind: Literal["no_explanation"]
    proof: Json


class DistributionsWitness(_AboutTwo):
    """Two graphs at generic weights, with each explaining the other in `parts`, or one failing to."""

    kind: Literal["distributions"]
    parts: list[ExplanationWitness | NoExplanationWitness]


Witness: TypeAlias = (
    TransposeWitness
    | InseparableWitness
    | CancellationWitness
    | ReplicationWitness
    | EquivalenceWitness
    | DifferenceWitness
    | TwinWitness
    | MergerWitness
    | ClassMemberWitness
    | RefutationWitness
    | CounterexampleWitness
    | CasesWitness
    | RivalWitness
    | ExplanationWitness
    | NoExplanationWitness
    | DistributionsWitness
)
Shape = TypeVar("Shape", bound=_AboutModel)


def of_shape(witness: Witness | None, shape: type[Shape]) -> Shape | None:
    """`witness`, typed as `shape`, if it is of that kind."""
    (kind,) = get_args(shape.__annotations__["kind"])
    return cast(Shape, witness) if witness is not None and witness["kind"] == kind else None


def make_witness(kind: str, model: object, **details: Any) -> Witness:
    """A witness of the given kind about `model`, which it carries as text."""
    return cast(Witness, {"format": WITNESS_FORMAT, "kind": kind, **details, "model": str(model)})
