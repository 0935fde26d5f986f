"""A model as its user drew it: with each `<->` as an arc, and no made-up symbol."""

from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.assembly import Assembly
from theorycheck.models.model import (
    Model,
    assembled,
    changed,
    contents_of,
    with_positions,
)


class Sketch(Assembly):
    """Parts that a gesture changes in place. A weight, or an arc's covariance, of None is not stated."""

    def __init__(self, model: Model | None, former_names: dict[str, str]) -> None:
        super().__init__(feedback=True)
        old = contents_of(model) if model else self._earlier
        self.kinds |= old.kinds
        self.directed |= old.edges
        self.directed |= dict.fromkeys(edges_with_own_symbol(model) if model else ())
        self.bidirected |= old.arcs
        self.roles |= old.roles
        self.definitions |= old.definitions
        self.looks, self.constraints, self.gaussian = old.looks.kept(old.kinds), old.constraints, old.gaussian
        self.former_names = former_names

    def model(self) -> Model | None:
        if not self.kinds:
            return None
        self.mark_edges(fixed=self.constraints.fixed, tied=self.constraints.tied)
        self.knowledge.others = dict.fromkeys(self.constraints.others)
        self.roles = {name: roles for name, roles in self.roles.items() if roles and name in self.kinds}
        model = assembled(self)
        # Without a loop, `model.add` should go on refusing one.
        return changed(model, feedback=bool(model.loops), gaussian=self.gaussian)


def text_of(model: Model | None) -> str:
    """The model's text without the positions, which the picture shows.

    It is not of format 2, in which a variance that the user went on to type would leave out each `<->`.
    """
    return (
        "" if model is None else str(with_positions(model, {})).replace("{\n  format=2\n", "{\n  format=3\n")
    )
