"""Step-by-step derivations for one model."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

from theorycheck.core.arguments import Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.dispatch import Given, effect
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.unknown.latents import separability
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, expanded, scope_of
from theorycheck.models.orientation import orientation_of
from theorycheck.models.roots import with_root_latents
from theorycheck.render.derive.classes import recovery_steps, swap_steps
from theorycheck.render.derive.effect import effect_derivation
from theorycheck.render.derive.mixing import faithfulness_steps, mixing_steps, transpose_steps
from theorycheck.render.derive.steps import Derivation, Steps
from theorycheck.render.derive.terms import require_small
from theorycheck.render.notation import naming, short_names

Topic = Literal["mixing", "transpose", "faithfulness", "swap", "recovery", "effect"]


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
    # The result itself, if it is about a weight or another quantity.
    answer: Any = None


def effect_of(
    model: Model, cause: Name | None, outcome: Name | None, given: Given | None, origin: Origin
) -> Derivation:
    model = origin.typed or model
    answer = origin.answer if (cause, outcome, given) == (None, None, None) else None
    if cause is None or outcome is None:
        pairs = [origin.ends] if origin.ends else marked_pairs(model)
        if len(pairs) != 1 or (cause, outcome) != (None, None):
            raise TheoryCheckError("the topic 'effect' needs both cause= and outcome=")
        cause, outcome = pairs[0]
    given = (origin.graph or "graph") if given is None else given
    found = effect(model, cause, outcome, given=given) if answer is None else answer
    model, graph = expanded(model), expanded(found.graph)
    short = short_names(model.causal_order + graph.causal_order)
    with naming([*model.edges, *graph.edges], short):
        return effect_derivation(found, origin.remark, origin.warnings, short)


def derivation_of(given: Model, topic: Topic, centres: Iterable[Name] | None, origin: Origin) -> Derivation:
    model, given = with_root_latents(given), expanded(given)
    require_small(model)
    if topic in ("transpose", "swap", "recovery"):
        orientation_of(model.family, f"{topic} to derive")
    topics: dict[Topic, tuple[str, Callable[[Model], Steps]]] = {
        "mixing": ("The mixing matrix", mixing_steps),
        "transpose": ("The transpose correspondence", transpose_steps),
        "faithfulness": ("A violation of faithfulness", faithfulness_steps),
        "swap": ("A centre swap", partial(swap_steps, centres=centres)),
        "recovery": (
            "From the mixing matrix to the model",
            recovery_steps if origin.is_recovered else _recovered_anew,
        ),
    }
    title, steps_of = topics[topic]
    short = short_names(given.causal_order)
    with naming(given.edges, short):
        steps = tuple(steps_of(model))
    if not steps:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    rewired = "with its latents rewired to roots (Remark 1)" if model.edges != given.edges else ""
    scope = ", ".join(filter(None, [scope_of(model), rewired, origin.remark]))
    return Derivation(title, steps, scope, model.notices + origin.warnings, _short=short)


def _recovered_anew(model: Model) -> Steps:
    from theorycheck.recovery.api import recover

    if (separable := separability(model)).status != "holds":
        raise TheoryCheckError(f"there is no recovery to derive without separability: {separable.reason}")
    if not mixing_matrix(model).entries:
        return iter(())
    recovered = recover(mixing_matrix(model, overall=True), orientation_of(model.family).family).model
    if len(recovered.edges) == len(model.edges):
        return recovery_steps(model)
    require_small(recovered)
    return recovery_steps(recovered, model)
