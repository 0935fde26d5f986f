"""The steps of an answer from the solver: the equations that a proof uses, or a rival in numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.core.errors import listed
from theorycheck.identify.effect import formula_text
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.polynomial.admissible import Solution
from theorycheck.identify.known.polynomial.solved import SolvedSet
from theorycheck.identify.known.polynomial.wording import rival_rows, ruled_out
from theorycheck.identify.moments.claims import implied
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.names import name_text
from theorycheck.render.derive.steps import (
    DerivationStep,
    Steps,
    Term,
    bold,
    equal,
    matrix,
    variable,
    written_out,
)
from theorycheck.render.notation import weight_latex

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


def moment_steps(effect: KnownEffect, value: Term) -> Steps:
    """The moments in a formula, in the model's symbols, and the formula at those."""
    formula = effect.moment_formula
    if (
        formula is None
        or not formula.has(sympy.Indexed)
        or not effect.answers.is_own
        or not is_short(formula)
    ):
        return
    moments = {
        entry: implied(effect.model, formula_text(entry))
        for entry in sorted(formula.atoms(sympy.Indexed), key=str)
    }

    marked = " and the marked noises are Gaussian" if effect.needs_gaussian else ""

    def term(part: sympy.Expr) -> Term:
        return Term(weight_latex(part), formula_text(part), part.xreplace(moments))

    yield DerivationStep(
        "multilinearity",
        "A cumulant is linear in each variable, and independent noises have no joint one. Here var, error, "
        "cov and cum with subscripts are the moments of the noises and errors.",
        [written_out(term(entry)) for entry in moments],
    )
    yield DerivationStep(
        "a formula",
        f"Substituting these gives it from moments up to order {effect.order}, "
        f"wherever the denominator is not zero{marked}.",
        [equal(value, term(formula), value.value)],
    )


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
