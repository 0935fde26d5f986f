"""Mixing matrices with noise, by the protocol of the paper's Section 5."""

from theorycheck.core.arguments import Whole, non_negative
from theorycheck.models.model import Model
from theorycheck.simulate.simulated import Simulated, of_kind, overall_matrix
from theorycheck.simulate.streams import generator

# The chance that an entry, zero or not, gets noise a second time.
_SECOND_NOISE_CHANCE = 0.2


def perturbed_matrix(model: Model, d: float, *, random_state: Whole = 0) -> Simulated:
    """The paper's Case 1: the overall mixing matrix with noise, and with its columns shuffled.

    Parameters
    ----------
    model : Model
        The truth, with a number for every weight.
    d : float
        N(0, d²) is added to each non-zero entry, and again to any entry with probability 0.2.
    random_state : int
        The same seed gives the same result.

    Returns
    -------
    Simulated
        The matrix, with a row for each name, which `recover` takes as it is.

    Examples
    --------
    >>> truth = tc.random_model(8, "ur", random_state=1)
    >>> tc.score(tc.recover(tc.perturbed_matrix(truth, 0.01), "ur"), truth).f1
    1.0
    """
    level, rng = non_negative(d, "d"), generator("perturbation", random_state)
    matrix = overall_matrix(model)
    matrix = matrix[:, rng.permutation(matrix.shape[1])]
    noise = rng.standard_normal(matrix.shape) * (matrix != 0)
    noise += rng.standard_normal(matrix.shape) * (rng.random(matrix.shape) < _SECOND_NOISE_CHANCE)
    names = of_kind(model, "measured", "observed")
    return Simulated(matrix + level * noise, names, of_kind(model, "measured"), model, is_mixing=True)
