"""The simulation study of the paper's Figure 4, as a plot and a table.

    python benchmarks/figure4.py [--graphs 20] [--output benchmarks/figure4.svg]

Case 1 recovers a graph from a noisy mixing matrix and Case 2 from samples. It needs the lingam package.
"""

from estimation_methods import centres_by, ica_lingam, markdown, paper_matrix, simulated  # isort: skip

import argparse
from collections import defaultdict
from itertools import product

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import theorycheck as tc

FIRST_SEED = 700_000
FAMILIES = ("me", "ur")
# The paper's main text gives neither its sizes nor its values of d.
CASES = {"Case 1, d = 0.01": (6, 10, 15, 20), "Case 1, d = 0.05": (6, 10, 15, 20), "Case 2": (4, 6, 8, 10)}
NOISE = {"Case 1, d = 0.01": 0.01, "Case 1, d = 0.05": 0.05}
STYLES = {
    "default": ("#0072b2", "o"),
    "DOG": ("#d55e00", "s"),
    "AOG": ("#009e73", "^"),
    "ICA-LiNGAM": ("#777777", "v"),
}


def estimates(case, family, size, seed):
    """The true model and each method's graph."""
    if case in NOISE:
        table = tc.perturbed_matrix(
            tc.random_model(size, family, random_state=seed), NOISE[case], random_state=seed
        )
        matrix = table.values
        found = {"default": centres_by("auto", matrix, family, table)}
    else:
        table, extra = simulated(size, family, seed)
        matrix = paper_matrix(table, family, extra)
        found = {
            "default": tc.fit(table.values, family, names=table.names, measured=table.measured).model,
            "ICA-LiNGAM": ica_lingam(table.values, table.names),
        }
    found |= {
        "DOG": centres_by("exhaustive", matrix, family, table),
        "AOG": centres_by("aog", matrix, family, table),
    }
    return table.model, found


def study(graphs):
    """scores[case, family][method][size] lists (SHD per edge, F1) for each graph."""
    scores = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for case, family in product(CASES, FAMILIES):
        for size, graph in product(CASES[case], range(graphs)):
            truth, found = estimates(case, family, size, FIRST_SEED + 1_000 * size + graph)
            for method, estimate in found.items():
                score = tc.score(estimate, truth)
                scores[case, family][method][size].append((score.shd_per_edge, score.f1))
    return scores


def mean_and_error(runs):
    return np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1) / np.sqrt(len(runs))


def plot(scores, path):
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "figure4", "font.size": 9})
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    for case, row in zip(CASES, figure.subplots(len(CASES), 4), strict=True):
        for (family, metric), axes in zip(product(FAMILIES, range(2)), row, strict=True):
            for method, (colour, marker) in STYLES.items():
                if method in scores[case, family]:
                    points = np.array(
                        [mean_and_error(runs) for runs in scores[case, family][method].values()]
                    )
                    means, errors = points[:, :, metric].T
                    axes.errorbar(
                        CASES[case], means, errors, color=colour, marker=marker, capsize=2, label=method
                    )
            axes.set(title=f"{case}, SEM-{family.upper()}", ylabel=("SHD per edge", "F1")[metric])
            axes.set(xticks=CASES[case], xlabel="variables" if case in NOISE else "columns")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(STYLES))
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


def print_table(scores):
    rows = []
    for (case, family), methods in scores.items():
        for size in CASES[case]:
            summaries = {method: mean_and_error(runs[size]) for method, runs in methods.items()}
            cells = [
                ", ".join(f"{mean:.2f} ± {error:.2f}" for mean, error in zip(*summaries[method], strict=True))
                if method in summaries
                else ""
                for method in STYLES
            ]
            rows.append([case, family.upper(), size, *cells])
    print("Each cell is SHD per edge, then F1, each with its standard error.\n")
    print(markdown(["case", "family", "size", *STYLES], rows))


def print_ordering(scores):
    """Paired differences in F1 over all sizes. The paper has DOG above AOG, and AOG above ICA-LiNGAM."""
    pairs = [("DOG", "AOG"), ("AOG", "ICA-LiNGAM"), ("DOG", "ICA-LiNGAM"), ("default", "DOG")]
    rows = []
    for (case, family), methods in scores.items():
        f1 = {method: np.concatenate(list(runs.values()))[:, 1] for method, runs in methods.items()}
        cells = []
        for better, worse in pairs:
            if better in f1 and worse in f1:
                gain, error = mean_and_error(f1[better] - f1[worse])
                verdict = "holds" if gain > 2 * error else "reversed" if gain < -2 * error else "unclear"
                cells.append(f"{gain:+.3f} ± {error:.3f}, {verdict}")
            else:
                cells.append("")
        rows.append([case, family.upper(), *cells])
    print(markdown(["case", "family", *(f"{better} over {worse}" for better, worse in pairs)], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=20, help="graphs for each point, at least 2")
    parser.add_argument("--output", default="figure4.svg", help="the picture, as .svg, .png or .pdf")
    arguments = parser.parse_args()
    if arguments.graphs < 2:
        parser.error("error bars need at least 2 graphs")
    scores = study(arguments.graphs)
    print_table(scores)
    print_ordering(scores)
    plot(scores, arguments.output)


if __name__ == "__main__":
    main()
