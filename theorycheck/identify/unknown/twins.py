"""A second model with the same mixing matrix, and the noise scales that give it the same distribution."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy

from theorycheck import limits
from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError
from theorycheck.formats.graphs.language import parse
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.identify.report import Report, check
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.equivalence import equivalent
from theorycheck.models.duality import require_one_family
from theorycheck.models.model import Model, require_model, scope_of
from theorycheck.models.names import name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents
from theorycheck.results import Result
from theorycheck.verdict import Verdict
from theorycheck.witnesses import EquivalenceWitness, MergerWitness, Witness, make_witness, of_shape

NoiseScales = Mapping[str, tuple[str, sympy.Expr]]

_LEVELS = {
    "dog": "it is in the same DOG class",
    "aog": "it is in the same AOG class, and only faithfulness (b) can tell the two apart",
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

    Noises are named as the columns of the overall mixing matrix. The two models must share that matrix.
    """
    verdict = equivalent(model, other, "mixing")
    if (witness := of_shape(verdict.witness, EquivalenceWitness)) is None:
        raise TheoryCheckError(f"the two models are not known to be twins: {verdict.reason}")
    return _reciprocals(witness["permutation"], witness["scales"])


@dataclass(frozen=True)
class Twin(Result):
    """`model` is the twin, or None; `verdict` is about the claim that there is no twin.

    `level` is the closest kind of equivalence of the two, and `noise_scales` is as that function gives it.
    A twin that only merges an inseparable latent into another noise has neither.
    """

    verdict: Verdict
    model: Model | None = None
    level: str | None = None
    noise_scales: NoiseScales = field(default_factory=dict, hash=False)

    @property
    def witness(self) -> Witness | None:
        return self.verdict.witness

    def to_dict(self) -> dict[str, Any]:
        """The twin as JSON-ready data."""
        scales = {c: {"noise": n, "factor": weight_text(f)} for c, (n, f) in self.noise_scales.items()}
        twin = None if self.model is None else str(self.model)
        return {
            "format": 1,
            **self.verdict.to_dict(),
            "twin": twin,
            "level": self.level,
            "noise_scales": scales,
        }

    def __str__(self) -> str:
        """The twin in the model language, with the rest as comments; or why there is none."""
        if self.model is None:
            return f"{self.verdict.reason} [{self.verdict.scope}]"
        lines = [f"{self.verdict.reason} [{self.verdict.scope}]"]
        if self.noise_scales:
            lines.append("the data are the same with these noises N', and the others as they were:")
        lines += [
            f"  N'({name_text(column)}) = ({weight_text(factor)}) * N({name_text(source)})"
            for column, (source, factor) in self.noise_scales.items()
            if (source, factor) != (column, 1)
        ]
        return "".join(f"# {line}\n" for line in lines) + str(self.model)


def _exchanges(view: OrientedModel, level: str) -> Iterator[tuple[int, int]]:
    """Each centre, with a leaf that can take its place and give a different model at `level`."""
    dag = view.dag
    for leaf in view.in_causal_order(view.leaves):
        # Exchanging a latent that has one child changes only the latent's scale.
        if view.orientation.swaps_noises and len(view.weights[leaf]) < 2:
            continue
        if level != "mixing":
            centres = [view.centres[level][leaf]] if leaf in view.centres[level] else []
        else:
            # Taking the place of an ancestor of another parent would close a cycle.
            above = mask_of(vertex for p in bits(dag.parents[leaf]) for vertex in bits(dag.ancestors[p]))
            centres = list(bits(dag.parents[leaf] & ~above))
        for centre in centres:
            if view.orientation.swaps_noises or view.model.kinds[view.names[centre]] == "measured":
                yield centre, leaf


def _twin_at(view: OrientedModel, level: str) -> Twin | None:
    if (exchange := next(_exchanges(view, level), None)) is None:
        return None
    choice = dict([exchange])
    other = swaps.member(view, choice)
    permutation, scales = swaps.column_map(view, choice)
    details = {"differs": "model", "variables": [], "permutation": permutation, "scales": scales}
    witness = make_witness("twin", view.model, **details, other=str(other))
    reason = f"a different model has the same mixing matrix: {_LEVELS[level]}"
    verdict = Verdict("fails", reason, scope_of(view.model), witness=witness)
    return Twin(verdict, other, level, _reciprocals(permutation, scales))


def _is_left_open(report: Report, beyond: str) -> bool:
    """Whether the model itself breaks the assumption that would exclude a twin outside that class."""
    needed = [report.separability, report.faithfulness_b] if beyond == "dog" else []
    return any(verdict.status == "fails" for verdict in (report.faithfulness_a, *needed))


def twin(model: Model, level: str | None = None, *, budget: int = limits.SEARCH_BUDGET) -> Twin:
    """A different model on the same variables with the same mixing matrix, as close to `model` as possible.

    By default it looks as far as the model's own faithfulness leaves open: in the DOG class, then in the
    AOG class if an assumption fails, then beyond if (a) fails. A `level` ("dog", "aog", "mixing")
    sets how far.
    """
    require_model(model)
    if level is not None:
        require_choice(level, tuple(_LEVELS), "level")
    model = rewire_latents(model)
    require_one_family(model, "twin")
    view, report = OrientedModel(model), check(model, budget=budget)
    for reach in _LEVELS:
        if (found := _twin_at(view, reach)) is not None:
            return found
        if reach == level and reach != "mixing":
            reason = f"there is no twin in the {reach.upper()} class"
            return Twin(Verdict("holds", reason, scope_of(model)))
        if level is None and not _is_left_open(report, beyond=reach):
            break
    identified = report.model_identified
    if (merger := of_shape(identified.witness, MergerWitness)) and level is None:
        # What is left is an inseparable latent, which has the same data as the model without it.
        return Twin(identified, parse(merger["other"]))
    if identified.status == "holds" and level is None:
        reason = f"there is no twin that meets the assumptions: {identified.reason}"
        return Twin(Verdict("holds", reason, identified.scope, identified.assumptions))
    reason = "no exchange of two noises gives a twin" + f", and {identified.reason}" * (level is None)
    return Twin(Verdict("undecided", reason, scope_of(model)))
