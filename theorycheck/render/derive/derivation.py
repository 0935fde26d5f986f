"""Step-by-step derivations for one model."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from theorycheck.core.arguments import Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.dispatch import Given, effect
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.unknown.assumptions.separability import separability
from theorycheck.models.duality import require_one_family
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, scope_of
from theorycheck.models.orientation import orientation_of
from theorycheck.models.roots import rewire_latents
from theorycheck.render.derive.effect import effect_derivation
from theorycheck.render.derive.faithfulness import faithfulness_steps
from theorycheck.render.derive.mixing import mixing_steps, transpose_steps
from theorycheck.render.derive.recovery import recovery_steps
from theorycheck.render.derive.steps import Derivation, DerivationStep
from theorycheck.render.derive.swap import swap_steps
from theorycheck.render.derive.terms import require_small

Topic = Literal["mixing", "transpose", "faithfulness", "swap", "recovery", "effect"]

_TITLES: dict[Topic, str] = {
    "mixing": "The mixing matrix",
    "transpose": "The transpose correspondence",
    "faithfulness": "A violation of faithfulness",
    "swap": "A centre swap",
    "recovery": "From the mixing matrix to the model",
}


class Origin(NamedTuple):
    """What a derivation should say of a model that was worked out from a matrix or from data.

    One that `is_recovered` is the end of its own recovery, even if another model is sparser. A result
    about an effect knows the model as it was `typed`, the `graph` that is assumed, and the effect's `ends`.
    """

    remark: str = ""
    warnings: tuple[str, ...] = ()
    is_recovered: bool = False
    typed: Model | None = None
    graph: Model | None = None
    ends: tuple[str, str] | None = None
    is_estimate: bool = False


def effect_of(
    model: Model, cause: Name | None, outcome: Name | None, given: Given | None, origin: Origin
) -> Derivation:
    model = origin.typed or model
    if cause is None or outcome is None:
        pairs = [origin.ends] if origin.ends else marked_pairs(model)
        if len(pairs) != 1 or (cause, outcome) != (None, None):
            raise TheoryCheckError("the topic 'effect' needs both cause= and outcome=")
        cause, outcome = pairs[0]
    found = effect(model, cause, outcome, given=(origin.graph or "graph") if given is None else given)
    return effect_derivation(found, origin.remark, origin.warnings)


def derivation_of(given: Model, topic: Topic, centres: Iterable[Name] | None, origin: Origin) -> Derivation:
    model = rewire_latents(given)
    require_small(model)
    if topic in ("transpose", "swap", "recovery"):
        require_one_family(model, f"{topic} to derive")
    if topic == "mixing":
        steps = mixing_steps(model)
    elif topic == "faithfulness":
        steps = faithfulness_steps(model)
    elif topic == "transpose":
        steps = transpose_steps(model)
    elif topic == "swap":
        steps = swap_steps(model, centres)
    else:
        steps = recovery_steps(model, None) if origin.is_recovered else _recovered_anew(model)
    if not steps:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    rewired = "with its latents rewired to roots (Remark 1)" * (model.edges != given.edges)
    scope = ", ".join(filter(None, [scope_of(model), rewired, origin.remark]))
    return Derivation(_TITLES[topic], tuple(steps), scope, (*model.notices, *origin.warnings))


def _recovered_anew(model: Model) -> list[DerivationStep]:
    from theorycheck.recovery.api import recover

    if (separable := separability(model)).status != "holds":
        raise TheoryCheckError(f"there is no recovery to derive without separability: {separable.reason}")
    mixing = mixing_matrix(model)
    if not mixing.entries:
        return []
    recovered = recover(mixing_matrix(model, overall=True), orientation_of(model.family).family).model
    if len(recovered.edges) == len(model.edges):
        return recovery_steps(model, None)
    require_small(recovered)
    return recovery_steps(recovered, (mixing.rows, mixing.matrix))
