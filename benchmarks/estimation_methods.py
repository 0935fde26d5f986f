"""The estimators that the benchmarks compare, and the simulated tables that they share.

Importing this first holds BLAS to one thread, so that CPU times are comparable.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import time
import warnings

import lingam
import numpy as np

import theorycheck as tc
from theorycheck.estimate.ica.rica import pruned_mixing
from theorycheck.estimate.preparation import table_arithmetic


def simulated(columns, family, seed, *, hard=False, per_source=500):
    """A table with one or two more sources than columns, by turns, and that number."""
    extra = 1 + seed % 2
    variables = columns + extra * (family == "ur")
    model = tc.random_model(variables, family, extra_sources=extra, signed=hard, random_state=seed)
    table = tc.sample(
        model,
        per_source * (columns + extra),
        noise="mixed" if hard else "uniform",
        unequal_variances=hard,
        random_units=hard,
        random_state=seed,
    )
    return table, extra


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def _lingam_edges(estimator, values, names):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        weights = estimator.fit(values).adjacency_matrix_
    return [(names[parent], names[child]) for child, parent in np.argwhere(weights)]


def direct_lingam(values, names):
    return _lingam_edges(lingam.DirectLiNGAM(), values, names)


def ica_lingam(values, names):
    return _lingam_edges(lingam.ICALiNGAM(random_state=0), values, names)


def paper_matrix(table, family, extra):
    """The matrix of `tc.fit(method="paper")`, told the true number of sources as in the paper."""
    with table_arithmetic():
        return pruned_mixing(table.values, len(table.names) + extra, family, 0)


def centres_by(method, matrix, family, table):
    """The paper's DOG search ("exhaustive") or its AOG baseline ("aog"). A refusal counts as no edges."""
    try:
        return tc.recover(matrix, family, names=table.names, measured=table.measured, method=method).model
    except tc.TheoryCheckError:
        return []


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"
