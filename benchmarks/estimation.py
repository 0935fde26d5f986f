"""How well and how fast `tc.fit` finds graphs, beside lingam's estimators and the paper's pipeline.

    python benchmarks/estimation.py [PART ...] [--graphs 20]

It needs the lingam package. The real-data parts need THEORYCHECK_OUTSIDE. It exits 1 if a target is missed.
"""

from estimation_methods import (  # isort: skip
    centres_by,
    direct_lingam,
    ica_lingam,
    markdown,
    paper_matrix,
    simulated,
    timed,
)

import argparse
import os
import resource
import sys
from itertools import product
from pathlib import Path

import numpy as np

import theorycheck as tc
from theorycheck.formats.tables.samples import read_table

# The estimator's constants were tuned on seeds below 1,000.
FIRST_SEED = 500_000
COLOURS = ("red", "green", "blue")
SENSORS = ("current", "ir_1", "ir_2", "ir_3")
RIVALS = ["ICA-LiNGAM", "DirectLiNGAM", "paper"]
missed_targets = []


def target(name, value, holds):
    print(f"{'met' if holds else 'MISSED'}: {name}: {value}")
    if not holds:
        missed_targets.append(name)


def seeds_of(cell, graphs):
    """Each cell has graphs of its own."""
    return range(FIRST_SEED + 1_000 * cell, FIRST_SEED + 1_000 * cell + graphs)


def fitted(table, family, **options):
    return tc.fit(table.values, family, names=table.names, measured=table.measured, **options)


def extra_sources(model):
    """The latents of a SEM-UR, or the measured non-leaves of a SEM-ME."""
    return sum(model.kinds[parent] != "observed" for parent in {parent for parent, _ in model.edges})


def coverage(result, truth):
    """For each identified true weight between columns, whether its interval covers it. A miss does not."""
    intervals = {(edge.parent, edge.child): edge.interval for edge in result.edges}
    members = list(tc.equivalence_class(truth))
    covered = []
    for edge, weight in truth.edges.items():
        if truth.kinds[edge[0]] != "latent" and all(member.edges.get(edge) == weight for member in members):
            covered.append(edge in intervals and intervals[edge][0] <= float(weight) <= intervals[edge][1])
    return covered


def run_cell(columns, family, hard, seeds):
    runs, covered = [], []
    for seed in seeds:
        table, extra = simulated(columns, family, seed, hard=hard)
        result, seconds = timed(fitted, table, family)
        rivals = [
            ica_lingam(table.values, table.names),
            direct_lingam(table.values, table.names),
            centres_by("exhaustive", paper_matrix(table, family, extra), family, table),
        ]
        f1 = [tc.score(graph, table.model).f1 for graph in (result.model, *rivals)]
        runs.append([*f1, extra_sources(result.model) == extra, seconds, result.test.p_value < 0.05])
        covered += coverage(result, table.model)
    return np.mean(runs, axis=0), covered


def cell_row(columns, family, hard, means, covered):
    scores = [f"{f1:.3f}" for f1 in means[:4]]
    shares = [f"{means[4]:.0%}", f"{np.mean(covered):.1%}", f"{means[5]:.1f}"]
    return ["hard" if hard else "authors'", family.upper(), columns, *scores, *shares]


CELL_HEADER = ["protocol", "family", "columns", "F1", *RIVALS, "count right", "coverage", "CPU s"]


def accuracy(graphs):
    cells = list(product((False, True), ("me", "ur"), (6, 8, 12)))
    results = [
        run_cell(columns, family, hard, seeds_of(number, graphs))
        for number, (hard, family, columns) in enumerate(cells)
    ]
    pairs = list(zip(cells, results, strict=True))
    print(markdown(CELL_HEADER, [cell_row(*cell[::-1], *result) for cell, result in pairs]))
    for is_hard, least in ((False, 0.95), (True, 0.93)):
        protocol = "hard" if is_hard else "authors'"
        worst = min(means[0] for cell, (means, _) in pairs if cell[0] == is_hard)
        target(f"F1 >= {least} in every {protocol} cell", f"{worst:.3f}", worst >= least)
        right = np.mean([means[4] for cell, (means, _) in pairs if cell[:2] == (is_hard, "ur")])
        target(f"number of latents right in 90% of {protocol} SEM-UR runs", f"{right:.1%}", right >= 0.9)
    covered = np.concatenate([covered for _, covered in results])
    target("coverage of 90-98%", f"{covered.mean():.1%} of {len(covered)}", 0.9 <= covered.mean() <= 0.98)
    print(f"the test of fit rejects at 5% in {np.mean([means[6] for means, _ in results]):.1%} of runs\n")


def counting(graphs):
    """The number of latents where it is hardest to get, on three times as many graphs."""
    rows = []
    for number, (hard, columns) in enumerate(product((False, True), (6, 8)), 12):
        runs = []
        for seed in seeds_of(number, 3 * graphs):
            table, extra = simulated(columns, "ur", seed, hard=hard)
            result = fitted(table, "ur")
            surplus = len(result.latents) - extra
            runs.append([tc.score(result.model, table.model).f1, surplus == 0, surplus < 0, surplus > 0])
        f1, *shares = np.mean(runs, axis=0)
        rows.append(["hard" if hard else "authors'", columns, f"{f1:.3f}", *(f"{x:.0%}" for x in shares)])
    print(markdown(["protocol", "columns", "F1", "count right", "too few", "too many"], rows))


def mixed(graphs):
    """Eight columns, with latents and measurement error together. The number of latents is not given."""
    rows = []
    for number, (hard, extra) in enumerate(product((False, True), (3, 5)), 50):
        runs, latents = [], extra * 2 // 5
        for seed in seeds_of(number, graphs):
            model = tc.random_model(8 + latents, "mixed", extra_sources=extra, signed=hard, random_state=seed)
            options = {"noise": "mixed", "unequal_variances": True, "random_units": True} if hard else {}
            table = tc.sample(model, random_state=seed, **options)
            result, seconds = timed(fitted, table, "mixed")
            runs.append([tc.score(result, table).f1, len(result.latents) == latents, seconds])
        (f1, right, seconds), protocol = np.mean(runs, axis=0), "hard" if hard else "authors'"
        rows.append([protocol, latents, extra - latents, f"{f1:.3f}", f"{right:.0%}", f"{seconds:.1f}"])
        target(f"mixed, {protocol}, {extra} extra sources: F1 >= 0.90", f"{f1:.3f}", f1 >= 0.9)
    print(markdown(["protocol", "latents", "measured non-leaves", "F1", "count right", "CPU s"], rows))


def speed(graphs):
    rows = []
    for number, family in enumerate(("me", "ur"), 20):
        times = []
        for seed in seeds_of(number, graphs):
            table, extra = simulated(8, family, seed)
            longer, _ = simulated(8, family, seed, per_source=5_000)
            latents = extra if family == "ur" else None
            ours = [timed(fitted, data, family, latents=latents)[1] for data in (table, longer)]
            times.append([*ours, timed(direct_lingam, table.values, table.names)[1]])
        ours, longer, direct = np.mean(times, axis=0)
        worst = max(run[0] / run[2] for run in times)
        rows.append(
            [family.upper(), *(f"{x:.2f}" for x in (ours, direct, ours / direct, worst, longer / ours))]
        )
        target(f"{family}: at most 10 times DirectLiNGAM", f"{ours / direct:.1f}", ours <= 10 * direct)
        target(f"{family}: 10 times the rows, at most 10 times", f"{longer / ours:.1f}", longer <= 10 * ours)
    print(markdown(["family", "CPU s", "DirectLiNGAM", "ratio", "worst ratio", "10 times the rows"], rows))


def size(graphs):
    rows = []
    for number, family in enumerate(("me", "ur"), 30):
        means, covered = run_cell(20, family, False, seeds_of(number, graphs))
        rows.append(cell_row(20, family, False, means, covered))
        target(f"{family}: F1 >= 0.90 at 20 columns", f"{means[0]:.3f}", means[0] >= 0.9)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    target("the whole process stays under 2 GB", f"{peak:.2f} GB", peak < 2)
    print(markdown(CELL_HEADER, rows))


def _with_dependent_noise(model, rows, seed):
    """Samples in which each noise's standard deviation is exp(0.3 z) for the standardised signal z."""
    random, values = np.random.default_rng(seed), {}
    for name in model.causal_order:
        terms = [float(weight) * values[edge[0]] for edge, weight in model.edges.items() if edge[1] == name]
        signal = sum(terms, np.zeros(rows))
        spread = np.exp(0.3 * np.clip(signal / signal.std(), -3, 3)) if terms else 1
        values[name] = signal + spread * random.uniform(-0.5, 0.5, rows)
    parents = {parent for parent, _ in model.edges}
    blurred = {name for name in parents if model.kinds[name] == "measured"}
    shown = [name for name in model.variables if model.kinds[name] != "latent"]
    return np.column_stack(
        [values[name] + (name in blurred) * random.uniform(-0.5, 0.5, rows) for name in shown]
    )


def _with_outliers(values, seed):
    random, spoiled = np.random.default_rng(seed), values.copy()
    count = len(values) // 100
    spoiled[:count] += 10 * values.std(axis=0) * random.normal(size=(count, values.shape[1]))
    return spoiled


def robustness(graphs):
    spoilers = {
        "1% outlying rows": lambda table, seed: _with_outliers(table.values, seed),
        "300 rows": lambda table, seed: table.values[:300],
        "noise follows the signal": lambda table, seed: _with_dependent_noise(
            table.model, len(table.values), seed
        ),
    }
    rows = []
    for number, (fault, family) in enumerate(product(spoilers, ("me", "ur")), 40):
        scores = []
        for seed in seeds_of(number, graphs):
            table, _ = simulated(6, family, seed)
            values = spoilers[fault](table, seed)
            ours = tc.fit(values, family, names=table.names, measured=table.measured)
            found = [ours.model, ica_lingam(values, table.names), direct_lingam(values, table.names)]
            scores.append([*(tc.score(graph, table.model).f1 for graph in found), bool(ours.warnings)])
        *f1, warned = np.mean(scores, axis=0)
        rows.append([fault, family.upper(), *(f"{value:.2f}" for value in f1), f"{warned:.0%}"])
    print(markdown(["data", "family", "F1", *RIVALS[:2], "warned"], rows))


def _errors(edges, truth, names):
    """Missed and false edges among the columns."""
    among = {edge for edge in edges if set(edge) <= set(names)}
    return len(truth - among), len(among - truth)


def tunnel(graphs):
    path = Path(os.environ["THEORYCHECK_OUTSIDE"], "data/light_tunnel/uniform_reference.20cols.csv")
    rows = []
    for change, colour in product(("hidden", "blurred"), COLOURS):
        names = [name for name in (*COLOURS, *SENSORS) if name != colour or change == "blurred"]
        values = read_table(path, columns=names).values.copy()
        family, options, chosen = "ur", {"latents": 1}, ""
        if change == "blurred":
            column = values[:, names.index(colour)]
            column += np.random.default_rng(FIRST_SEED).laplace(scale=column.std() / 2, size=len(column))
            family, options = "me", {"measured": [colour]}
        else:
            free = tc.fit(values, family, names=names)
        truth = {edge for edge in product(COLOURS, SENSORS) if edge[0] in names}
        found = [tc.fit(values, family, names=names, **options).model.edges]
        found += [ica_lingam(values, names), direct_lingam(values, names)]
        found.append(tc.fit(values, family, names=names, method="paper", **options).model.edges)
        counts = [_errors(edges, truth, names) for edges in found]
        if change == "hidden":
            chosen = "{} ({} / {})".format(len(free.latents), *_errors(free.model.edges, truth, names))
        rows.append([f"{colour} {change}", *("{} / {}".format(*count) for count in counts), chosen])
        target(f"{colour} {change}: at most 1 missed and 1 false", counts[0], max(counts[0]) <= 1)
    print(markdown(["missed / false", "ours", *RIVALS, "latents chosen"], rows))


def sachs(graphs):
    outside = Path(os.environ["THEORYCHECK_OUTSIDE"])
    table = read_table(outside / "data/sachs/sachs.2005.continuous.txt")
    truth = tc.read(outside / "graphs/tetrad/sachs.txt")
    result, seconds = timed(tc.fit, table.values, "ur", names=table.names)
    found = {
        "ours": [edge for edge in result.model.edges if edge[0] not in result.latents],
        "ICA-LiNGAM": ica_lingam(table.values, table.names),
        "DirectLiNGAM": direct_lingam(table.values, table.names),
    }
    paper = tc.fit(table.values, "ur", names=table.names, latents=len(result.latents), method="paper")
    found["paper"] = [edge for edge in paper.model.edges if edge[0] not in paper.latents]
    rows = []
    for method, edges in found.items():
        score = tc.score(edges, truth)
        rows.append([method, len(edges), len(edges) - len(score.extra), score.shd, f"{score.f1:.2f}"])
    print(markdown(["method", "edges", f"right, of {len(truth.edges)}", "SHD", "F1"], rows))
    print(f"{len(result.latents)} latents, {seconds:.0f} s of CPU", *result.warnings, sep="\nwarning: ")


def main():
    parts = {
        part.__name__: part for part in (accuracy, counting, mixed, speed, size, robustness, tunnel, sachs)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--graphs", type=int, default=20, help="graphs in each cell")
    arguments = parser.parse_args()
    chosen = arguments.parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown part {min(unknown)}")
    if {"tunnel", "sachs"} & set(chosen) and "THEORYCHECK_OUTSIDE" not in os.environ:
        parser.error("the parts tunnel and sachs need THEORYCHECK_OUTSIDE")
    # The first call of each estimator pays for imports.
    table, _ = simulated(4, "ur", 0)
    fitted(table, "ur", latents=0)
    direct_lingam(table.values, table.names)
    for name in chosen:
        print(f"## {name}\n", flush=True)
        parts[name](arguments.graphs)
        sys.stdout.flush()
    return int(bool(missed_targets))


if __name__ == "__main__":
    sys.exit(main())
