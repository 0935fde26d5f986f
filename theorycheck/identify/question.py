"""What can be asked of a model."""

from itertools import product
from typing import NamedTuple

from theorycheck.core.witnesses import Aspect
from theorycheck.models.model import Model, with_role
from theorycheck.models.names import edge_text, name_text


class Question(NamedTuple):
    """Whether an aspect of a model is identified. An edge, a weight and an effect name two variables."""

    about: Aspect
    variables: tuple[str, ...] = ()

    def subject(self, *, rewired: bool = False) -> str:
        if self.about == "effect":
            return "the effect of " + " on ".join(map(name_text, self.variables))
        the = "the rewired" if rewired else "the"
        if self.variables:
            return f"{the} {'edge' if self.about == 'edge' else 'weight of'} {edge_text(*self.variables)}"
        return f"{the} {self.about}"


def marked_pairs(model: Model) -> list[tuple[str, str]]:
    """Each variable marked `exposure`, with each other one marked `outcome`."""
    pairs = product(with_role(model, "exposure"), with_role(model, "outcome"))
    return [(cause, outcome) for cause, outcome in pairs if cause != outcome]
