"""Clean columns of many kinds, and ways to spoil them, for the tests and the benchmark of the warnings."""

import numpy as np

from theorycheck.estimate.data import read_data
from theorycheck.estimate.doubt.symptoms import about_table

CLEAN = {
    "uniform": lambda r, n: r.uniform(-1, 1, n),
    "skewed": lambda r, n: r.exponential(size=n) - 1,
    "log-normal": lambda r, n: r.lognormal(0, 1.5, n),
    "heavy tails": lambda r, n: r.standard_t(2, n),
    "heavy tails, to one decimal": lambda r, n: r.standard_t(2, n).round(1),
    "heavy tails, whole": lambda r, n: (10 * r.standard_t(1.5, n)).round(),
    "skewed, to one decimal": lambda r, n: (r.exponential(size=n) - 1).round(1),
    "heights": lambda r, n: r.normal(170, 9, n).round(),
    "ages": lambda r, n: r.integers(18, 100, n).astype(float),
    "temperatures": lambda r, n: r.normal(8, 6, n).round(),
    "prices": lambda r, n: r.lognormal(4, 1, n).round(),
    "counts": lambda r, n: r.negative_binomial(2, 0.1, n).astype(float),
    "two clusters": lambda r, n: (r.normal(size=n) + 12 * (r.random(n) < 0.3)).round(1),
    "a floor": lambda r, n: np.maximum(r.normal(1, 1, n), 0),
}


def coded(column, codes, share, random):
    spoiled, count = column.copy(), max(1, round(share * len(column)))
    spoiled[random.choice(len(column), count, replace=False)] = random.choice(codes, count)
    return spoiled


def series(random, rows, memory, lag=1):
    values = random.uniform(-1, 1, rows)
    for row in range(lag, rows):
        values[row] += memory * values[row - lag]
    return values


def rating(random, rows, steps):
    return np.clip((random.normal(0.5, 0.25, rows) * steps).round(), 1, steps)


CODE, TWO, FEW, SERIAL = "code for a missing value", "only two values", "as ratings do", "rows are dependent"
SPOILED = {
    "-999 in a fifth": (CODE, lambda r, n: coded(r.normal(30, 8, n).round(2), [-999], 0.2, r)),
    "9999 once": (CODE, lambda r, n: coded(r.normal(170, 9, n).round(), [9999], 0, r)),
    "99 among ages": (CODE, lambda r, n: coded(r.integers(18, 86, n) * 1.0, [99], 0.03, r)),
    "-1 among prices": (CODE, lambda r, n: coded(r.lognormal(4, 1, n).round(2), [-1], 0.03, r)),
    "-1 among counts": (CODE, lambda r, n: coded(r.poisson(12, n) * 1.0, [-1], 0.05, r)),
    "-1 within the range": (CODE, lambda r, n: coded(r.normal(size=n).round(3), [-1], 0.1, r)),
    "999 within the range": (CODE, lambda r, n: coded(r.lognormal(7, 1, n).round(), [999], 0.1, r)),
    "97, 98 and 99": (CODE, lambda r, n: coded(r.integers(0, 41, n) * 1.0, [97, 98, 99], 0.05, r)),
    "9 among ratings": (CODE, lambda r, n: coded(rating(r, n, 5), [9], 0.05, r)),
    "0 among weights": (CODE, lambda r, n: coded(r.normal(75, 10, n).round(1), [0], 0.05, r)),
    "a code of its own": (CODE, lambda r, n: coded(r.normal(size=n), [-12345], 0.02, r)),
    "two values": (TWO, lambda r, n: 1.0 + (r.random(n) < 0.3)),
    "5 steps": (FEW, lambda r, n: rating(r, n, 5)),
    "7 steps, standardised": (FEW, lambda r, n: rating(r, n, 7) / 1.7 - 2),
    "10 steps": (FEW, lambda r, n: rating(r, n, 10)),
    "autoregression of 0.4": (SERIAL, lambda r, n: series(r, n, 0.4)),
    "alternation": (SERIAL, lambda r, n: series(r, n, -0.5)),
    "a random walk": (SERIAL, lambda r, n: series(r, n, 1)),
    "a season": (SERIAL, lambda r, n: series(r, n, 0.6, 12)),
    "a trend": (SERIAL, lambda r, n: r.uniform(-1, 1, n) + np.linspace(0, 1, n)),
    "clusters of 10": (SERIAL, lambda r, n: r.normal(size=n) + np.repeat(r.normal(size=n), 10)[:n]),
}


def warnings_about(law, rows, seed):
    """What a search would say of a column that `law` draws, named "a", beside a clean one."""
    random = np.random.default_rng(seed)
    table = {"a": law(random, rows), "b": random.uniform(size=rows)}
    return about_table(read_data(table, None, "error"), "search")
