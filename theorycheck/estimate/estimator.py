"""`fit` as a scikit-learn estimator, with the attribute names of the lingam package."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from theorycheck.core.arguments import Codes, FitMethod, Missing, ModelFamily, Name, Whole, is_whole
from theorycheck.core.errors import TheoryCheckError, unknown_name
from theorycheck.estimate.fitting import fit
from theorycheck.formats.arrays import SAMPLES, read_array


@dataclass(eq=False, repr=False)
class SEMEstimator:
    """`fit` in scikit-learn's style. In an array with no column names, an integer is a column's position.

    Parameters
    ----------
    family : {"ur", "me", "mixed"}
        Unobserved roots, measurement error, or both.
    measured, latents, forbidden, required, tiers
        What is known of the model, as for `fit`.
    method, missing, trim
        How the table is treated, as for `fit`.
    bootstrap, workers, scheduler, progress
        The resamples and where they run, as for `fit`.
    random_state : int, optional
        The seed. None is 0.

    Attributes
    ----------
    adjacency_matrix_, latent_matrix_ : ndarray
        The weights [child, parent] among the columns, and [child, latent].
    causal_order_ : list of int
        The columns' positions, causes first.
    n_features_in_, feature_names_in_
        The number of columns, and their names if the table has any.
    result_ : Fit
        The whole result.

    Examples
    --------
    >>> data = tc.sample(tc.parse("A -> B [beta=0.8]"), 3000)
    >>> tc.SEMEstimator("ur", latents=0).fit(data).adjacency_matrix_.round(1).tolist()
    [[0.0, 0.0], [0.8, 0.0]]
    """

    family: ModelFamily = "ur"
    _: KW_ONLY
    measured: Iterable[Name] = ()
    latents: Whole | None = None
    random_state: Whole | None = 0
    method: FitMethod = "cumulant"
    forbidden: Iterable[tuple[Name, Name]] = ()
    required: Iterable[tuple[Name, Name]] = ()
    tiers: Iterable[Iterable[Name]] = ()
    missing: Missing | Codes = "error"
    trim: bool = True
    bootstrap: Whole = 0
    workers: Whole | None = None
    scheduler: str | None = None
    progress: bool = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name.

        Parameters
        ----------
        deep : bool
            Ignored, as there are no nested estimators.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Change arguments of the constructor, and return the estimator.

        Parameters
        ----------
        **parameters
            The new values, by name.
        """
        known = self.get_params()
        for name in parameters:
            if name not in known:
                raise unknown_name(name, known, "parameter")
        vars(self).update(parameters)
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        """Estimate the model, and return the estimator.

        Parameters
        ----------
        X : table
            One row per sample, in any form that `tc.fit` takes.
        y : None
            Ignored.
        """
        parameters = self.get_params()
        if self.random_state is None:
            parameters["random_state"] = 0
        labels = read_array(X, SAMPLES).column_labels
        if labels is None:
            parameters |= {
                key: _by_position(parameters[key]) for key in ("measured", "forbidden", "required", "tiers")
            }
            if isinstance(self.missing, Mapping):
                parameters["missing"] = {_by_position(key): codes for key, codes in self.missing.items()}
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
    if is_whole(value):
        if int(value) < 0:
            raise TheoryCheckError(f"the position of a column counts from 0, and cannot be {value}")
        return f"X{int(value) + 1}"
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_by_position(part) for part in value]
    return value
