"""`fit` as a scikit-learn estimator, with the attribute names of the lingam package."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np

from theorycheck.errors import TheoryCheckError, unknown_name
from theorycheck.estimate.data import labels_of
from theorycheck.estimate.fitting import fit
from theorycheck.estimate.result import Fit
from theorycheck.numerics.arrays import Floats


class SEMEstimator:
    """The parameters are those of `fit`. In an array with no column names, an integer is a column's position.

    After `fit`, `adjacency_matrix_[child, parent]` holds the weights among the columns,
    `latent_matrix_[child, latent]` those of the latents, and `result_` the whole `Fit`.
    """

    result_: Fit
    adjacency_matrix_: Floats
    latent_matrix_: Floats
    causal_order_: list[int]
    n_features_in_: int
    feature_names_in_: Any

    def __init__(
        self,
        family: str = "ur",
        *,
        measured: Iterable[str | int] = (),
        latents: int | None = None,
        random_state: int | None = 0,
        method: str = "cumulant",
        forbidden: Iterable[tuple[str | int, str | int]] = (),
        required: Iterable[tuple[str | int, str | int]] = (),
        missing: str = "error",
        trim: bool = True,
        bootstrap: int = 0,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> None:
        self.family = family
        self.measured = measured
        self.latents = latents
        self.random_state = random_state
        self.method = method
        self.forbidden = forbidden
        self.required = required
        self.missing = missing
        self.trim = trim
        self.bootstrap = bootstrap
        self.workers = workers
        self.scheduler = scheduler
        self.progress = progress

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        for name in parameters:
            if name not in known:
                raise unknown_name(name, known, "parameter")
        vars(self).update(parameters)
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        """CumulantEstimate the model from `X`, which has one row per sample. `y` is ignored."""
        parameters = self.get_params()
        if self.random_state is None:
            parameters["random_state"] = 0
        labels = labels_of(X)
        if labels is None:
            parameters |= {
                key: _by_position(parameters[key]) for key in ("measured", "forbidden", "required")
            }
        self.result_ = result = fit(X, **parameters)
        place = {name: index for index, name in enumerate(result.model.variables)}
        size = self.n_features_in_ = len(place) - len(result.latents)
        weights = np.zeros((size, len(place)))
        for (parent, child), weight in result.model.edges.items():
            weights[place[child], place[parent]] = float(weight)
        self.adjacency_matrix_, self.latent_matrix_ = weights[:, :size].copy(), weights[:, size:].copy()
        self.causal_order_ = [place[name] for name in result.model.causal_order if place[name] < size]
        vars(self).pop("feature_names_in_", None)
        if labels is not None:
            self.feature_names_in_ = np.array(list(place)[:size], dtype=object)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name].default))
        return f"{type(self).__name__}({', '.join(changed)})"


def _by_position(value: Any) -> Any:
    """`value` with each position replaced by the name that `fit` gives that column."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        if int(value) < 0:
            raise TheoryCheckError(f"the position of a column counts from 0, and cannot be {value}")
        return f"X{int(value) + 1}"
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_by_position(part) for part in value]
    return value
