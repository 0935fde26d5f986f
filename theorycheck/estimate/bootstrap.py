"""How often each edge comes back when the rows are resampled."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.numerics import Floats
from theorycheck.core.parallel import run_jobs
from theorycheck.estimate.cumulant_method import named_model, search_graph
from theorycheck.estimate.data import require_variation
from theorycheck.estimate.paper_method import run_pipeline
from theorycheck.estimate.preparation import prepare, table_arithmetic
from theorycheck.estimate.settings import Settings
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model
from theorycheck.simulate.scores import score

MOST_RESAMPLES = 10_000


@dataclass(frozen=True)
class Refit:
    """One whole fit to one resample. `paper_sources` selects the paper's pipeline."""

    names: tuple[str, ...]
    values: Floats
    settings: Settings
    model: Model
    seed: int
    # Resampling doubles the misfit, which would pass for dependence; so the first fit's finding stands.
    dependent: bool
    paper_sources: int | None

    def __call__(self, number: int) -> list[Edge] | None:
        """The resample's edges, in the member of its class and with the latents nearest to `model`."""
        rows = np.random.default_rng([self.seed, number]).integers(len(self.values), size=len(self.values))
        try:
            with table_arithmetic():
                require_variation(self.names, self.values[rows])
                difference = score(self.model, self._fit(self.values[rows]))
        except TheoryCheckError:
            return None
        others = [edge for edge in difference.missed if edge[0] in self.model.kinds]
        return [edge for edge in self.model.edges if edge not in difference.extra] + others

    def _fit(self, values: Floats) -> Model:
        if self.paper_sources is not None:
            return run_pipeline(self.names, values, self.settings, self.paper_sources, self.seed).model
        prepared = prepare(self.names, values)
        _, selected = search_graph(prepared, self.settings, self.seed, self.dependent)
        return named_model(prepared, self.settings, selected.best)


def edge_frequencies(
    refit: Refit, resamples: int, workers: int | None, scheduler: str | None, progress: bool
) -> tuple[dict[Edge, float], list[str]]:
    """The share of resamples with each edge, and a warning if some could not be fitted."""
    label = "resampling" if progress else False
    fits = list(run_jobs(refit, range(resamples), workers=workers, scheduler=scheduler, progress=label))
    counts = Counter(edge for edges in fits for edge in edges or ())
    edges = sorted({*refit.model.edges, *counts}, key=lambda edge: (-counts[edge], edge))
    failed = fits.count(None)
    warning = (
        f"{failed} of {resamples} resamples had too little variation to fit, and count as having no edge"
    )
    return {edge: counts[edge] / resamples for edge in edges}, [warning] * bool(failed)
