"""DerivationStep-by-step derivations for one model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError
from theorycheck.identify.unknown.assumptions.separability import separability
from theorycheck.models.duality import require_one_family
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, scope_of
from theorycheck.models.roots import rewire_latents
from theorycheck.render.derive.faithfulness import faithfulness_steps
from theorycheck.render.derive.mixing import mixing_steps, transpose_steps
from theorycheck.render.derive.recovery import recovery_steps
from theorycheck.render.derive.steps import Derivation, DerivationStep
from theorycheck.render.derive.swap import swap_steps
from theorycheck.render.derive.terms import require_small

if TYPE_CHECKING:
    from theorycheck.recovery.result import Recovery

_TITLES = {
    "mixing": "The mixing matrix",
    "transpose": "The transpose correspondence",
    "faithfulness": "A violation of faithfulness",
    "swap": "A centre swap",
    "recovery": "From the mixing matrix to the model",
}


def derive(
    subject: "Model | Recovery", topic: str, *, centres: Iterable[str | int] | None = None
) -> Derivation:
    """The steps of "mixing", "transpose", "faithfulness", "swap" or "recovery", each checked by SymPy.

    `subject` is a model, or a result of `recover`. "swap" goes to the member of the AOG class with
    these `centres`, by default the first that differs. "recovery" goes from the mixing matrix to a
    sparsest model, which for an unfaithful `subject` need not be equivalent to it.
    """
    from theorycheck.recovery.result import Recovery

    require_choice(topic, tuple(_TITLES), "topic")
    if centres is not None and topic != "swap":
        raise TheoryCheckError("centres belong to the topic 'swap'")
    given = subject.model if isinstance(subject, Recovery) else subject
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
        steps = recovery_steps(model, None) if isinstance(subject, Recovery) else _recovered_anew(model)
    if not steps:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    scope = scope_of(model)
    if model is not given:
        scope += ", with its latents rewired to roots (Remark 1)"
    if isinstance(subject, Recovery) and subject.residual is not None:
        scope += ", whose mixing matrix is a fit to the one that was given"
    return Derivation(_TITLES[topic], tuple(steps), scope)


def _recovered_anew(model: Model) -> list[DerivationStep]:
    from theorycheck.recovery.api import recover

    if (separable := separability(model)).status != "holds":
        raise TheoryCheckError(f"there is no recovery to derive without separability: {separable.reason}")
    mixing = mixing_matrix(model)
    if not mixing.entries:
        return []
    recovered = recover(mixing_matrix(model, overall=True), model.family).model
    if len(recovered.edges) == len(model.edges):
        return recovery_steps(model, None)
    require_small(recovered)
    return recovery_steps(recovered, (mixing.rows, mixing.matrix))
