"""A second model with the same mixing matrix, and the noise scales that give it the same distribution."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Level, Whole, require_choice, whole_number
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Result, notice_lines, versioned
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.core.witnesses import EquivalenceWitness, MergerWitness, Witness, make_witness, of_shape
from theorycheck.graphs.dag import bits
from theorycheck.graphs.groupings import last_parents
from theorycheck.identify.question import Question
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.answers import Finding
from theorycheck.identify.unknown.assumptions.separability import without_latents
from theorycheck.identify.unknown.equivalence import same_matrix
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.swaps import ColumnMap
from theorycheck.identify.unknown.verdicts import Verdicts
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.models.orientation import SEM_UR
from theorycheck.models.oriented import OrientedModel

NoiseScales = Mapping[str, tuple[str, sympy.Expr]]

_LEVELS: dict[Level, str] = {
    "dog": "it is in the same DOG class",
    "aog": "it is in the same AOG class, and only {} can tell the two apart",
    "mixing": "it is outside the AOG class, and only faithfulness can tell the two apart",
}


def _reciprocals(permutation: Mapping[str, str], scales: Mapping[str, str]) -> NoiseScales:
    result = {}
    for column, source in permutation.items():
        scale = WeightReader().read(scales[column])
        numbers = Field([scale])
        result[column] = source, numbers.expression(numbers.one / numbers.element(scale))
    return result


def noise_scales(model: Model, other: Model) -> NoiseScales:
    """For each noise of `other`, the noise of `model` and the factor on it that make the data the same.

    Noises are named as the columns of the overall mixing matrix.

    Parameters
    ----------
    model, other : Model
        Two models that share that matrix.

    Examples
    --------
    >>> bow = tc.example("bow")
    >>> tc.noise_scales(bow, tc.twin(bow).model)["X"]
    ('H', p)
    """
    verdict = same_matrix(model, other, "mixing")
    if (witness := of_shape(verdict.witness, EquivalenceWitness)) is None:
        raise TheoryCheckError(f"the two models are not known to be twins: {verdict.reason}")
    return _reciprocals(witness["permutation"], witness["scales"])


@dataclass(frozen=True)
class Twin(Result):
    """`model` is the twin, or None; `verdict` is about the claim that there is no twin.

    `level` is the closest kind of equivalence of the two, and `noise_scales` is as that function gives it.
    A twin that only merges an inseparable latent into another noise has neither, nor has one that
    stands for a mixed model that is not minimal or not faithful.
    """

    verdict: Verdict
    model: Model | None = None
    level: Level | None = None
    noise_scales: NoiseScales = field(default_factory=dict, hash=False)
    notices: tuple[str, ...] = ()

    @property
    def witness(self) -> Witness | None:
        """The witness of `verdict`."""
        return self.verdict.witness

    def to_dict(self) -> dict[str, Any]:
        """The twin as JSON-ready data."""
        scales = {c: {"noise": n, "factor": weight_text(f)} for c, (n, f) in self.noise_scales.items()}
        twin = None if self.model is None else str(self.model)
        data = {"twin": twin, "level": self.level, "noise_scales": scales, "notices": list(self.notices)}
        return versioned("twin_search", self.verdict.to_dict() | data)

    def __str__(self) -> str:
        """The twin in the model language, with the rest as comments; or why there is none."""
        lines = [self.verdict.explanation, *notice_lines(self.notices)]
        if self.model is None:
            return "\n".join(lines)
        if self.noise_scales:
            lines.append("the data are the same with these noises N', and the others as they were:")
        lines += [
            f"  N'({name_text(column)}) = ({weight_text(factor)}) * N({name_text(source)})"
            for column, (source, factor) in self.noise_scales.items()
            if (source, factor) != (column, 1)
        ]
        return "".join(f"# {line}\n" for line in lines) + str(self.model)


def _exchanges(view: OrientedModel, level: Level) -> Iterator[tuple[int, int]]:
    """Each centre, with a leaf that can take its place and give a different model at `level`."""
    for leaf in view.in_causal_order(view.leaves):
        if level == "mixing":
            centres = last_parents(view.dag, leaf)
        else:
            centres = 1 << view.centres[level][leaf] if leaf in view.centres[level] else 0
        if swaps.swapping(view).changes_model(view, leaf):
            yield from ((centre, leaf) for centre in bits(centres & view.movable))


def _twin_of(report: Verdicts, other: Model, columns: ColumnMap, level: Level, asked: Level) -> Twin:
    details = {"differs": "model", "variables": [], **columns._asdict()}
    witness = make_witness("twin", report.model, **details, other=str(other))
    narrowing = Assumption.SPARSITY if report._assumptions.is_mixed else Assumption.FAITHFULNESS_B
    where = _LEVELS[level].format(narrowing) if level == asked else "it is in the DOG class, with fewer edges"
    reason = f"a different model has the same mixing matrix: {where}"
    verdict = Verdict("fails", reason, report.scope, (), witness, Claim("no_twin", report.model, level=asked))
    return Twin(verdict, other, level, _reciprocals(*columns), report.notices)


def _in_mixed_class(report: Verdicts, level: Grouping) -> Twin | None:
    answers, theory = report._answers, report._assumptions.mixed
    if (placed := theory.placed(level)) is None:
        return None
    if theory.holds_model(level):
        if not isinstance(choice := answers.varies(Question("model"), level), dict):
            return None
        return _twin_of(report, *answers.second_model(Finding("fails", "", choice=choice)), level, level)
    other = placed.members.view.model
    if theory.is_in_aog:
        return _twin_of(
            report, other, exchanges.column_map(report._assumptions.view, theory.sparser), "aog", level
        )
    reason = (
        f"a different model has the same mixing matrix: it is in the {level.upper()} class, as this is not"
    )
    claim = Claim("no_twin", report.model, level=level)
    return Twin(
        Verdict("fails", reason, report.scope, (), theory.witness(other, "model"), claim),
        other,
        notices=report.notices,
    )


def _twin_at(report: Verdicts, level: Level) -> Twin | None:
    views, leaves = [report._assumptions.view], u_leaves(report.model)
    if report._assumptions.is_mixed:
        if level != "mixing":
            return _in_mixed_class(report, level)
        views.append(OrientedModel(report.model, orientation=SEM_UR))
    for view in views:
        for centre, leaf in _exchanges(view, level):
            # A u-leaf has no noise to exchange, and a variable that gets one must not become a u-leaf.
            other = None if view.names[centre] in leaves else swaps.member(view, {centre: leaf})
            if other is not None and len(u_leaves(other)) == len(leaves):
                return _twin_of(report, other, swaps.column_map(view, {centre: leaf}), level, level)
    return None


def _is_left_open(report: Verdicts, beyond: Level) -> bool:
    """Whether the model itself breaks the assumption that would exclude a twin outside that class."""
    needed = [report.separability, report._assumptions.narrowing[1]] if beyond == "dog" else []
    return any(verdict.status == "fails" for verdict in (report.faithfulness_a, *needed))


def twin(model: Model, level: Level | None = None, *, budget: Whole = limits.SEARCH_BUDGET) -> Twin:
    """A different model on the same variables with the same mixing matrix, as close to `model` as possible.

    Parameters
    ----------
    model : Model
    level : {"dog", "aog", "mixing"}, optional
        How far to look. By default, as far as the model's own faithfulness leaves open: in the DOG class,
        then in the AOG class if an assumption fails, then beyond if faithfulness (a) fails.
    budget : int
        The steps that deciding faithfulness may take.

    Examples
    --------
    >>> found = tc.twin(tc.example("bow"))
    >>> found.level, found.model.edges["X", "Y"]
    ('dog', c + q/p)
    """
    if level is not None:
        require_choice(level, Level, "level")
    report = Verdicts(model, whole_number(budget, "the budget"))
    scope, notices = report.scope, report.notices
    claim = Claim("no_twin", report.model, level=level)
    for reach in _LEVELS:
        try:
            if (found := _twin_at(report, reach)) is not None:
                return found
        except LimitError as error:
            if not report._assumptions.is_mixed:
                raise
            if level in (reach, None) and (level or report.minimality.status != "fails"):
                return Twin(Verdict("undecided", f"finding the class takes {error}", scope), notices=notices)
            continue
        if reach == level and reach != "mixing":
            reason = f"there is no twin in the {reach.upper()} class"
            return Twin(Verdict("holds", reason, scope, claim=claim), notices=notices)
        if level is None and not _is_left_open(report, beyond=reach):
            break
    identified = report.model_identified
    if (merger := of_shape(identified.witness, MergerWitness)) and level is None:
        # What is left is an inseparable latent, which has the same data as the model without it.
        return Twin(identified, without_latents(report.model, {merger["latent"]}), notices=notices)
    if identified.status == "holds" and level is None:
        reason = f"there is no twin that meets the assumptions: {identified.reason}"
        return Twin(Verdict("holds", reason, scope, identified.assumptions, claim=claim), notices=notices)
    reason = "no exchange of two noises gives a twin" + f", and {identified.reason}" * (level is None)
    return Twin(Verdict("undecided", reason, scope), notices=notices)
