"""Recovery from a matrix with no noise, and what can be said for certain about the answer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.core import limits
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.verdict import Claim, Status, Verdict
from theorycheck.identify.dispatch import equivalent
from theorycheck.recovery.exact.latents import with_latents
from theorycheck.recovery.exact.solution import CentredModel, solve
from theorycheck.recovery.exact.sparsest import SparsestFound, sparsest
from theorycheck.recovery.exact.support import ancestral_groups, candidates, first_centres, is_ancestral
from theorycheck.recovery.exact.unfaithful import best_of, count_subsets, every_model, sparser_neighbour
from theorycheck.recovery.exact.working import Centres, WorkingMatrix, working_matrix
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.result import Recovery

_ALL = "among all acyclic models with this mixing matrix"
_AOG = "among the models with this mixing matrix in which no total effect cancels"
_MINIMAL = f"{_AOG} and the latents are fewest"
_NOT_ANCESTRAL = (
    "every model with this mixing matrix has a total effect that cancels, against faithfulness (a)"
)
# Quotients of polynomials cost about this many times more than their terms suggest.
_SYMBOLIC_COST = 10


@dataclass(frozen=True)
class Arithmetic:
    """How a system's numbers become weights, and where statements about them apply."""

    value: Callable[[Scalar], object]
    terms: Callable[[Scalar], int]
    scope: str
    is_exact: bool


def aog_choices(system: WorkingMatrix, centres: Centres, most: int) -> Iterator[Centres]:
    options = [candidates(system, group) for group in ancestral_groups(system, centres)]
    limits.enforce(math.prod(map(len, options)), most, "choices of centres for the exhaustive search")
    return (dict(zip(centres, rows, strict=True)) for rows in product(*options))


def _descend(found: SparsestFound, steps: int) -> SparsestFound:
    """With no AOG class to search, alternate swaps inside groups and across them."""
    while (neighbour := sparser_neighbour(found.best)) is not None:
        steps //= 2
        found = sparsest(neighbour.system, neighbour.centres, steps)
        if found.best.size > neighbour.size:
            return SparsestFound(neighbour)
    return SparsestFound(found.best)


class _Findings:
    """Turns what the searches found into a result."""

    def __init__(self, system: WorkingMatrix, arithmetic: Arithmetic, method: str, steps: int) -> None:
        self.arithmetic, self.method, self.steps = arithmetic, method, steps
        self.frame = system.frame
        self.warnings = list(system.notices)

    def report(self, found: SparsestFound, among: str, sparser: CentredModel | None = None) -> Recovery:
        arithmetic, size = self.arithmetic, found.best.size
        model = found.best.model(arithmetic.value)
        other = sparser or found.tie
        rival = None if other is None else other.model(arithmetic.value)

        def verdict(status: Status, reason: str) -> Verdict:
            shown = status == "fails" and rival is not None and arithmetic.is_exact
            witness = equivalent(model, rival, "mixing").witness if shown and rival is not None else None
            assumptions = (Assumption.FAITHFULNESS_A,) if among != _ALL else ()
            return Verdict(status, reason, f"{among}, {arithmetic.scope}", assumptions, witness)

        unfinished = f"the search did not finish within its budget of {self.steps:,} steps"
        if self.method == "aog":
            fewest = unique = verdict("undecided", "the AOG-only baseline compares no choices of centres")
        elif self.frame.is_mixed and among == _ALL:
            reason = "where total effects cancel, a model with fewer latents or edges may exist"
            fewest = unique = verdict("undecided", reason)
            self.warnings.append(reason)
        elif sparser is not None:
            reason = (
                f"a model outside the AOG class, so with a total effect that cancels, has the same mixing "
                f"matrix and {sparser.size:,} edges against {size:,}"
            )
            fewest = unique = verdict("fails", reason)
            self.warnings.append(reason)
        elif not found.is_sparsest:
            fewest = unique = verdict("undecided", unfinished)
            self.warnings.append(f"a sparser model may exist: {unfinished}")
        else:
            fewest = verdict("holds", f"no model has fewer than {size:,} edge{'' if size == 1 else 's'}")
            if found.tie is not None:
                unique = verdict(
                    "fails", "a model outside the DOG class has the same matrix and as few edges"
                )
                self.warnings.append(unique.reason)
            elif found.ties_known:
                unique = verdict("holds", "every sparsest model is in the DOG class")
            else:
                unique = verdict("undecided", unfinished)
        fewest = replace(fewest, claim=Claim("sparsest", model))
        unique = replace(unique, claim=Claim("unique", model))
        return Recovery(model, self.frame.family, self.method, fewest, unique, rival, warnings=self.warnings)


def recover_system(system: WorkingMatrix, arithmetic: Arithmetic, method: str, steps: int) -> Recovery:
    """`method` is "aog", "exhaustive", or the name to report for the fast search."""
    findings = _Findings(system, arithmetic, method, steps)
    centres = first_centres(system)
    has_aog = is_ancestral(system, centres)
    if method in ("aog", "exhaustive"):
        if not has_aog:
            raise TheoryCheckError(
                f"the paper's methods need an AOG, but {_NOT_ANCESTRAL}: use method 'auto'"
            )
        if method == "aog":
            return findings.report(SparsestFound(solve(system, centres)), _AOG)
        return findings.report(best_of(system, aog_choices(system, centres, steps)), _AOG)
    found = sparsest(system, centres, steps)
    terms = (arithmetic.terms(entry) for row in system.rows for entry in row.values())
    subsets = count_subsets(system)
    if not has_aog:
        findings.warnings.append(_NOT_ANCESTRAL)
    if system.frame.is_mixed:
        # Models that cancel can do with fewer latents, so only those that do not are compared.
        return findings.report(found, _MINIMAL) if has_aog else findings.report(_descend(found, steps), _ALL)
    if subsets == 1:
        return findings.report(SparsestFound(found.best, is_sparsest=True, ties_known=True), _ALL)
    if subsets <= steps and subsets * (sum(terms) + len(system.rows)) <= steps:
        overall = best_of(system, every_model(system), found.best)
        if not has_aog or overall.best is found.best or is_ancestral(system, overall.best.centres):
            return findings.report(overall, _ALL)
        return findings.report(found, _ALL, sparser=overall.best)
    if not has_aog:
        return findings.report(_descend(found, steps), _ALL)
    if found.is_sparsest and (neighbour := sparser_neighbour(found.best)) is not None:
        return findings.report(found, _ALL, sparser=neighbour)
    return findings.report(found, _AOG)


def exact_system(frame: Frame, field: Field, rows: list[Vector]) -> WorkingMatrix:
    def precedes(column: Vector) -> list[str]:
        first = next(iter(column.values()))
        return [str(entry / first) for entry in column.values()]

    return with_latents(working_matrix(frame, rows, precedes), field.one)


def recover_exact(frame: Frame, field: Field, rows: list[Vector], method: str, steps: int) -> Recovery:
    scope = "generic in the symbols" if field.symbols else "at these entries"
    factor = _SYMBOLIC_COST if field.symbols else 1
    arithmetic = Arithmetic(field.expression, lambda entry: factor * field.cost(entry), scope, is_exact=True)
    return recover_system(exact_system(frame, field, rows), arithmetic, method, steps)
