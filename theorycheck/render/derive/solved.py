"""The steps of an answer from the solver: the equations that a proof uses, or a rival in numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy

from theorycheck.core.errors import listed
from theorycheck.identify.known.polynomial.admissible import Solution
from theorycheck.identify.known.polynomial.solved import SolvedSet
from theorycheck.identify.known.polynomial.wording import rival_rows, ruled_out
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.names import name_text
from theorycheck.render.derive.steps import DerivationStep, Steps, Term, bold, equal, matrix, variable

_SHOWN_EQUATIONS = 8


def _equations(proof: Mapping[str, Any], found: SolvedSet) -> Iterator[str]:
    for name in (line["equation"] for line in proof["lines"] if "equation" in line):
        match name:
            case "half-trek", noise, node:
                yield f"the noise of {name_text(noise)} is uncorrelated with {name_text(node)}"
            case "noises", first, second:
                yield f"the noises of {name_text(first)} and {name_text(second)} are uncorrelated"
            case "constraint", number:
                yield constraint_text(found.problem.graph.constraints.others[number])
            case "choice", ["noise", node], _, _:
                yield f"the column of {name_text(node)} is a true direction"
            case "choice", ["source", _], _, _:
                yield "each true direction lies in the span of the columns of a clique"


def proof_steps(found: SolvedSet, proof: Mapping[str, Any]) -> Steps:
    """The trace itself is for `verify` to read."""
    if used := list(dict.fromkeys(_equations(proof, found))):
        sentence = "A rival gives the same covariances"
        if not proof["gaussian"]:
            sentence += (
                ", and carries the direction of each non-Gaussian source on one noise or a clique of them"
            )
        words = listed(used, _SHOWN_EQUATIONS).replace(", ", "; ")
        yield DerivationStep(
            "a rival", f"{sentence}. Of those equations the proof uses these: ", (), f"{words}."
        )
        split = ", in each of its cases" if "split" in proof else ""
        yield DerivationStep(
            "Buchberger", f"The certificate reduces them in {len(proof['lines']):,} lines{split}."
        )
    if reason := ruled_out(found):
        yield DerivationStep("admissibility", "The other solutions ", (), f"{reason}.")


def _covariances(solution: Solution, mark: str) -> Term:
    numbers, rows = solution.numbers, sorted(solution.numbers.graph.rows.items())
    entries = [[solution.expression(numbers.covariances[a, b]) for _, b in rows] for _, a in rows]
    return bold(rf"\Sigma{mark}", sympy.Matrix(entries))._replace(text=f"Sigma{mark}")


def rival_steps(found: SolvedSet) -> Steps:
    """Two sets of parameters with one covariance matrix."""
    first, second = found.rivals_in_full()
    for label, words in rival_rows(found):
        yield DerivationStep("a rival", f"{label.capitalize()} ", (), f"{words}.")
    true, names = _covariances(first, ""), sorted(first.numbers.graph.rows)
    yield DerivationStep(
        "the same data",
        "Both have possible variances and give these covariances. Each true non-Gaussian source can be "
        "carried by the noises of the second, so the data are the same.",
        [equal(true, _covariances(second, "'"), matrix(true.value, names, map(variable, names)))],
    )
