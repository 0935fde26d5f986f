"""Step-by-step derivations for one model."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from theorycheck.core.arguments import Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.dispatch import Given, effect
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.unknown.latents import separability
from theorycheck.models.duality import require_one_family
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, expanded, scope_of
from theorycheck.models.names import fresh_name
from theorycheck.models.orientation import orientation_of
from theorycheck.models.roots import rewire_latents
from theorycheck.render.derive.classes import recovery_steps, swap_steps
from theorycheck.render.derive.effect import effect_derivation
from theorycheck.render.derive.mixing import faithfulness_steps, mixing_steps, transpose_steps
from theorycheck.render.derive.steps import Derivation, DerivationStep, Term, joined, listing, variable
from theorycheck.render.derive.terms import require_small
from theorycheck.render.notation import naming

Topic = Literal["mixing", "transpose", "faithfulness", "swap", "recovery", "effect"]

_TITLES: dict[Topic, str] = {
    "mixing": "The mixing matrix",
    "transpose": "The transpose correspondence",
    "faithfulness": "A violation of faithfulness",
    "swap": "A centre swap",
    "recovery": "From the mixing matrix to the model",
}
# In characters: a longer name is shortened in subscripts.
_LONGEST_SUBSCRIPT = 6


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


@contextmanager
def _naming(*models: Model) -> Iterator[Term | None]:
    """Within this, a long name in a subscript is its initials, or a word's first letters. Yields the key."""
    short = {name: name for model in models for name in model.causal_order}
    key = []
    for name in short:
        if len(name) > _LONGEST_SUBSCRIPT:
            initials = "".join(re.findall(r"(?<![^\W_])[^\W_]|\d", name))[:_LONGEST_SUBSCRIPT]
            short[name] = fresh_name(initials if len(initials) > 1 else name[:3], short.values())
            key.append(joined(map(variable, (short[name], name)), " = ", ""))
    with naming((edge for model in models for edge in model.edges), short):
        yield listing(key) if key else None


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
    with _naming(expanded(model), expanded(found.graph)) as key:
        return replace(effect_derivation(found, origin.remark, origin.warnings), _key=key)


def derivation_of(given: Model, topic: Topic, centres: Iterable[Name] | None, origin: Origin) -> Derivation:
    model, given = rewire_latents(given), expanded(given)
    require_small(model)
    if topic in ("transpose", "swap", "recovery"):
        require_one_family(model, f"{topic} to derive")
    with _naming(given) as key:
        if topic == "swap":
            steps = swap_steps(model, centres)
        elif topic == "recovery":
            steps = recovery_steps(model) if origin.is_recovered else _recovered_anew(model)
        else:
            steps = {
                "mixing": mixing_steps,
                "faithfulness": faithfulness_steps,
                "transpose": transpose_steps,
            }[topic](model)
    if not steps:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    rewired = "with its latents rewired to roots (Remark 1)" if model.edges != given.edges else ""
    scope = ", ".join(filter(None, [scope_of(model), rewired, origin.remark]))
    return Derivation(_TITLES[topic], tuple(steps), scope, (*model.notices, *origin.warnings), _key=key)


def _recovered_anew(model: Model) -> list[DerivationStep]:
    from theorycheck.recovery.api import recover

    if (separable := separability(model)).status != "holds":
        raise TheoryCheckError(f"there is no recovery to derive without separability: {separable.reason}")
    if not mixing_matrix(model).entries:
        return []
    recovered = recover(mixing_matrix(model, overall=True), orientation_of(model.family).family).model
    if len(recovered.edges) == len(model.edges):
        return recovery_steps(model)
    require_small(recovered)
    return recovery_steps(recovered, model)
