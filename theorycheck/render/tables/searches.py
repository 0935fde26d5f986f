"""A model's exceptions, the census and the audit."""

from collections.abc import Sequence

import sympy

from theorycheck.auditing.results import Audit, AuditedClaim
from theorycheck.identify.text import count
from theorycheck.identify.unknown.exceptions import Degeneracy, Exceptions
from theorycheck.render.tables.table import Cell, Code, Piece, Table, grounds, outcome, sentence
from theorycheck.search.census import Census, subtotals
from theorycheck.search.families import FAMILIES, family_text


def _zeros(sides: Sequence[sympy.Expr]) -> list[Piece]:
    return [piece for side in sides for piece in (" and ", side, "\xa0=\xa00")][1:]


def _exception_row(number: int, exception: Degeneracy) -> list[Cell]:
    unless: list[Piece] = [", unless ", *_zeros(exception.unless)] if exception.unless else []
    when = [*(_zeros(exception.equations) or ["always"]), *unless]
    return [str(number), f"faithfulness\xa0({exception.part})", when, exception.reason]


def exceptions_table(exceptions: Exceptions) -> Table:
    rows = [_exception_row(number, exception) for number, exception in enumerate(exceptions, start=1)]
    if not rows:
        return Table((), (), list(map(sentence, str(exceptions).splitlines())), notices=exceptions.notices)
    partial = ["Faithfulness (b) is not examined for a mixed model."] * (exceptions.model.family == "mixed")
    return Table(("", "Fails", "When", "Why"), rows, notes=partial, notices=exceptions.notices)


def census_table(census: Census) -> Table:
    counts = {"All": census.total} | {key[0].upper() + key[1:]: n for key, n in subtotals(census).items()}
    size = count(census.variables, "variable")
    notes = [
        "A unique one is alone in its class by the ancestral (AOG) or direct (DOG) ordered grouping, and so "
        f"identified under that faithfulness, assuming {' and '.join(census.to_dict()['assumptions'])}."
    ]
    if FAMILIES[census.family].has_latents:
        notes.append("The counts include structures that are not separable.")
    return Table(
        ("Structures", "Number", "Share"),
        [(label, f"{number:,}", f"{number / (census.total or 1):.1%}") for label, number in counts.items()],
        [f"Structures of {size} in {family_text(census.family)}, up to isomorphism."],
        notes,
    )


def _claim_row(claim: AuditedClaim, note: int) -> list[Cell]:
    example: list[Piece] = (
        [] if claim.counterexample is None else [". Counterexample:", Code(repr(claim.counterexample))]
    )
    verdict = outcome(claim.verdict.status)
    return [claim.name, verdict, f"{claim.checked:,}", [claim.statement, *example], f"({note})"]


def audit_table(audit: Audit) -> Table:
    notes = list(dict.fromkeys(grounds(claim.verdict) for claim in audit))
    return Table(
        ("Claim", "Verdict", "Models", "Statement", "Note"),
        [_claim_row(claim, notes.index(grounds(claim.verdict)) + 1) for claim in audit],
        [f"All {audit.structures:,} structures of up to {count(audit.max_nodes, 'variable')}."],
        [f"({number}) {text}" for number, text in enumerate(notes, start=1)],
    )
