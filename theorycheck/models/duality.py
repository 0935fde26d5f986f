"""The two maps of Section 3, between SEM-URs and canonical SEM-MEs."""

from collections.abc import Iterator
from itertools import product

from theorycheck.core.arguments import Family, ModelFamily
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import READINGS, Model, build_model, family_of
from theorycheck.models.names import Names
from theorycheck.models.orientation import orientation_of
from theorycheck.models.roots import with_root_latents


class Duals:
    """The models of the other family that correspond to one model, lazily. `size` counts them.

    `free` lists the variables that may be either measured or observed in them.
    """

    def __init__(self, model: Model, family: ModelFamily) -> None:
        self._model = model
        children = {child for _, child in model.edges}
        self._kinds = dict.fromkeys(model.kinds, "observed")
        self.free: Names = ()
        if family == "me":
            self._kinds.update(dict.fromkeys(u_leaves(model), "latent"))
        else:
            self._kinds.update({name: "measured" for name, kind in model.kinds.items() if kind == "latent"})
            self.free = tuple(name for name in model.kinds if name in children)
        self.size: int = 2 ** len(self.free)

    def __iter__(self) -> Iterator[Model]:
        edges = {(child, parent): weight for (parent, child), weight in self._model.edges.items()}
        notices = [notice for notice in self._model.notices if notice in READINGS]
        for choice in product(("measured", "observed"), repeat=len(self.free)):
            yield build_model(self._kinds | dict(zip(self.free, choice, strict=True)), edges, notices)

    def __repr__(self) -> str:
        return f"<{self.size} dual models>"


def duals(model: Model, family: Family | None = None) -> Duals:
    """φ(M), the whole set, for a SEM-UR; for a SEM-ME, the set that holds its one SEM-UR.

    Parameters
    ----------
    model : Model
    family : {"me", "ur"}, optional
        How to read a model whose variables are all observed, and so in both families; "ur" by default.

    Examples
    --------
    >>> found = tc.duals(tc.example("bow"))
    >>> found.size, found.free
    (4, ('X', 'Y'))
    """
    model = with_root_latents(model)
    orientation_of(model.family, "dual")
    return Duals(model, family_of(model, family))


def dual(model: Model, family: Family | None = None) -> Model:
    """The model of the other family; from a SEM-UR, the member of φ(M) with every free choice measured.

    Parameters
    ----------
    model : Model
    family : {"me", "ur"}, optional
        How to read a model whose variables are all observed, and so in both families; "ur" by default.

    Examples
    --------
    >>> tc.dual(tc.parse("H [latent]  H -> X [beta=p]"))
    tc.parse('H [measured]; X [measured]; X -> H [beta=p]')
    """
    return next(iter(duals(model, family)))
