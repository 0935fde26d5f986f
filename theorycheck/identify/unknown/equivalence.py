"""Models with one mixing matrix: whether two given ones have it, and a twin for one.

Two models give the same distributions, with suitable noises, when their overall mixing matrices are equal up
to the order and scale of the columns. For independent non-Gaussian noises and separable models the converse
holds too (Kagan, Linnik and Rao 1973; Eriksson and Koivunen 2004). Yang et al. (2022) call two such models
equivalent when they also have the same groups (Definitions 5 and 7).
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Level, Names, Whole, require_choice, whole_number
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, Result, notice_lines, versioned
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.core.witnesses import EquivalenceWitness, NameMap, Witness, make_witness, of_shape
from theorycheck.graphs.dag import bits, reached_beyond
from theorycheck.graphs.groupings import last_parents
from theorycheck.identify.question import Assumed, Question
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.answers import Answers
from theorycheck.identify.unknown.classes import equivalence_class, group_text
from theorycheck.identify.unknown.latents import without_latents
from theorycheck.identify.unknown.members import forward_view, latents_of
from theorycheck.identify.unknown.swaps import Choice, ColumnMap, ratio
from theorycheck.identify.unknown.theory import Assumptions
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.mixing import Columns, overall_columns, u_leaves
from theorycheck.models.model import Model, scope_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import with_root_latents

NoiseScales = Mapping[str, tuple[str, sympy.Expr]]

_PLACES = {"model": "first", "other": "second"}
_LEVELS: dict[Level, str] = {
    "dog": "it is in the same DOG class",
    "aog": "it is in the same AOG class, and only {} can tell the two apart",
    "mixing": "it is outside the AOG class, and only faithfulness can tell the two apart",
}


def _scale(column: dict[str, Scalar], source: dict[str, Scalar], field: Field) -> Scalar | None:
    """The factor that turns `source` into `column`, which has the same support, if there is one."""
    if not column:
        return field.one
    rows = sorted(column, key=lambda row: field.term_count(column[row]) + field.term_count(source[row]))
    scale = column[rows[0]] / source[rows[0]]
    return scale if all(column[row] == scale * source[row] for row in rows[1:]) else None


class _Matching:
    """Pairs as many columns of `second` as possible with proportional, equally tagged ones of `first`.

    `pairs` has the column and the factor for each. `lone` is a column that is left over, after its side.
    """

    def __init__(self, first: Columns, second: Columns, field: Field, *tags: NameMap) -> None:
        first_tags, second_tags = tags or ({}, {})
        unused: dict[Hashable, list[str]] = {}
        for name, column in first.items():
            unused.setdefault((frozenset(column), first_tags.get(name)), []).append(name)
        self.pairs: dict[str, tuple[str, Scalar]] = {}
        for name, column in second.items():
            candidates = unused.get((frozenset(column), second_tags.get(name)), [])
            for source in sorted(candidates, key=lambda source: source != name):
                if (scale := _scale(column, first[source], field)) is not None:
                    self.pairs[name] = (source, scale)
                    candidates.remove(source)
                    break
        left_over = [("other", name) for name in second if name not in self.pairs]
        left_over += [("model", name) for names in unused.values() for name in names]
        self.lone = left_over[0] if left_over else None


def _exact_scale(a: Model, source: str, b: Model, column: str, rows: Iterable[str]) -> sympy.Expr:
    """The factor from a column of `a` to one of `b` that is proportional to it, read off the earliest row."""
    row = min(rows, key=lambda row: vertex_of(a, row) + vertex_of(b, row), default=None)
    if row is None:
        return sympy.S.One
    ends = ((b, column), (a, source))
    return ratio(*(total_effect(m, name, row) if name in m.kinds else sympy.S.One for m, name in ends))


def _compare(a: Model, b: Model, level: Level, steps: int, *, modular: bool) -> Verdict:
    """With `modular`, the matrices are compared at a random point."""
    scope = f"{scope_of(a, b)}, {CHANCE}" if modular else scope_of(a, b)
    is_mixed, models = "mixed" in (a.family, b.family), {"model": a, "other": b}

    def differs(reason: str, **details: Any) -> Verdict:
        witness = make_witness("difference", a, level=level, **details, other=str(b))
        return Verdict("fails", reason, scope, witness=witness)

    def same(columns: ColumnMap) -> Verdict:
        reason = "the mixing matrices are equal up to the order and scale of their columns"
        if level != "mixing":
            reason += (
                f", and the two are one model or members of one {level.upper()} class"
                if is_mixed
                else f", and the {level.upper()} groups are the same"
            )
        witness = make_witness("equivalence", a, level=level, **columns._asdict(), other=str(b))
        return Verdict("holds", reason, scope, witness=witness)

    def outside_class(grouping: Grouping) -> Verdict | None:
        """Why two different models with one matrix, of which one is mixed, are not both in its class."""
        for place, model in models.items():
            _separability, *needed = Assumptions(model, steps, is_mixed=True).needed_for(grouping).values()
            for verdict in needed:
                if verdict.status == "undecided":
                    return Verdict("undecided", verdict.reason, scope)
                if verdict.status == "fails":
                    outside = f"the {_PLACES[place]} model is outside the {level.upper()} class"
                    reason = f"the mixing matrices agree, but {outside}: {verdict.reason}"
                    return differs(reason, differs="class", of=place)
        return None

    if a == b:
        return same(swaps.unchanged_columns(a))
    for name in {**a.kinds, **b.kinds}:
        one, two = a.kinds.get(name, "absent"), b.kinds.get(name, "absent")
        seen = {one, two} & {"observed", "measured"}
        if one != two and (len(seen) == 1 or (seen and level != "mixing")):
            reason = f"{name_text(name)} is {one} in the first model and {two} in the second"
            return differs(reason, differs="variable", variable=name)
    weights = [*a.edges.values(), *b.edges.values()]
    field = Residues(weights) if modular else Field(weights)
    limit = limits.PROOF_TERMS if field.symbols else limits.EXPANDED_TERMS
    first, second = (overall_columns(model, field, term_budget(limit)) for model in (a, b))
    matching = _Matching(first, second, field)
    if matching.lone:
        place, name = matching.lone
        reason = f"the column {name_text(name)} of the {_PLACES[place]} model has no match in the other"
        if a.symbols != b.symbols and a.symbols and b.symbols:
            reason += " (symbols with different names are independent)"
        return differs(reason, differs="column", column=name, of=place)
    if level != "mixing" and is_mixed:
        # If each variable owns the same column in both, they differ only in how they write their latents.
        owners = ({name: name for name, kind in m.kinds.items() if kind != "latent"} for m in (a, b))
        if _Matching(first, second, field, *owners).lone and (verdict := outside_class(level)) is not None:
            return verdict
    elif level != "mixing":
        groups = {place: equivalence_class(m, level).groups for place, m in models.items()}
        if a.family == "ur":
            # Latents have no fixed names, so a group is known by its observed variable and its columns.
            matching = _Matching(first, second, field, *map(_observed_in_group, (a, b), groups.values()))
            lone = matching.lone
        else:
            others = set(map(frozenset, groups["other"]))
            lone = next((("model", g[0]) for g in groups["model"] if frozenset(g) not in others), None)
        if lone:
            place, name = lone
            group = group_text(next(group for group in groups[place] if name in group))
            reason = (
                f"the mixing matrices agree, but the {level.upper()} groups differ: "
                f"{group} of the {_PLACES[place]} model is no group of the other"
            )
            ours, theirs = (list(map(list, found)) for found in groups.values())
            return differs(reason, differs="groups", groups=ours, other_groups=theirs)
    permutation, scales = {}, {}
    for name, (source, scale) in matching.pairs.items():
        exact = _exact_scale(a, source, b, name, first[source]) if modular else field.expression(scale)
        permutation[name], scales[name] = source, weight_text(exact)
    return same(ColumnMap(permutation, scales))


def _observed_in_group(model: Model, groups: Iterable[Names]) -> NameMap:
    return {name: group[-1] for group in groups if model.kinds[group[-1]] != "latent" for name in group}


def same_matrix(a: Model, b: Model, level: Level, steps: int = limits.SEARCH_BUDGET) -> Verdict:
    """Whether two models share their overall mixing matrix and, unless at "mixing", their groups."""
    a, b = with_root_latents(a), with_root_latents(b)
    with suppress(LimitError):
        return _compare(a, b, level, steps, modular=False)
    try:
        return _compare(a, b, level, steps, modular=True)
    except LimitError as error:
        return Verdict("undecided", f"comparing the mixing matrices takes {error}", scope_of(a, b))


def _reciprocals(permutation: NameMap, scales: NameMap) -> NoiseScales:
    return {
        column: (source, ratio(sympy.S.One, WeightReader().read(scales[column])))
        for column, source in permutation.items()
    }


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
    notices: Names = ()

    @property
    def witness(self) -> Witness | None:
        """The witness of `verdict`."""
        return self.verdict.witness

    def to_dict(self) -> Json:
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


def _acyclic_swaps(view: OrientedModel) -> Iterator[Choice]:
    """Each single swap, in a group or not, that closes no cycle and gives a different model."""
    dag = view.dag
    for leaf in bits(view.leaves):
        yield from ({centre: leaf} for centre in bits(last_parents(dag, leaf) & view.movable))
    for latent in bits(latents_of(view)):
        if (children := dag.children[latent]).bit_count() > 1:
            # A u-leaf has no noise to exchange.
            first_children = children & ~reached_beyond(children, dag.descendants) & ~view.leaves
            yield from ({~child: latent} for child in sorted(bits(first_children), reverse=True))


def _twin_at(answers: Answers, asked: Level) -> Twin | None:
    model = answers.model
    claim, same = Claim("no_twin", model, level=asked), "a different model has the same mixing matrix"
    view, level, where = forward_view(model), asked, _LEVELS[asked]
    choices: Iterable[object]
    if asked == "mixing":
        choices = _acyclic_swaps(view)
    elif not answers.has_members:
        return None
    elif answers.holds_model(asked):
        choices = [answers.varies(Question("model"), asked)]
    elif answers.holds_model("aog"):
        choices = [answers.classes.sparsest.first]
        level, where = "aog", "it is in the DOG class, with fewer edges"
    else:
        other = answers.members(asked).view.model
        reason = f"{same}: it is in the {asked.upper()} class, as this is not"
        verdict = Verdict("fails", reason, answers.scope, (), answers.member_witness(other, "model"), claim)
        return Twin(verdict, other, notices=model.notices)
    for choice in choices:
        # A variable that gets a noise must not become a u-leaf.
        if isinstance(choice, dict) and len(u_leaves(other := swaps.member(view, choice))) == len(
            u_leaves(model)
        ):
            columns = swaps.column_map(view, choice)
            witness = make_witness(
                "twin", model, differs="model", variables=[], **columns._asdict(), other=str(other)
            )
            narrowing = Assumption.SPARSITY if answers.is_mixed else Assumption.FAITHFULNESS_B
            verdict = Verdict(
                "fails", f"{same}: {where.format(narrowing)}", answers.scope, (), witness, claim
            )
            return Twin(verdict, other, level, _reciprocals(*columns), model.notices)
    return None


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
    answers = Answers(model, whole_number(budget, "the budget"))
    rooted = answers.model

    def no_twin(status: Status, reason: str, assumptions: Assumed = ()) -> Twin:
        claim = Claim("no_twin", rooted, level=level) if status == "holds" else None
        return Twin(Verdict(status, reason, answers.scope, assumptions, claim=claim), notices=rooted.notices)

    for reach in _LEVELS:
        try:
            if found := _twin_at(answers, reach):
                return found
        except LimitError as error:
            if not answers.is_mixed:
                raise
            if level == reach or (level is None and answers.minimality.status != "fails"):
                return no_twin("undecided", f"finding the class takes {error}")
            continue
        if reach == level != "mixing":
            return no_twin("holds", f"there is no twin in the {reach.upper()} class")
        if level is None:
            # Look further only if the model itself breaks an assumption that would exclude a twin there.
            excluding = [answers.separability, answers.narrowing[1]] if reach == "dog" else []
            if all(verdict.status != "fails" for verdict in (answers.a, *excluding)):
                break
    if level is not None:
        return no_twin("undecided", "no exchange of two noises gives a twin")
    finding = answers.find(Question("model"), "dog")
    identified = answers.verdict(Question("model"))
    if finding.dropped is not None:
        # What is left is an inseparable latent, which has the same data as the model without it.
        return Twin(identified, without_latents(rooted, {finding.dropped}), notices=rooted.notices)
    if identified.status == "holds":
        reason = f"there is no twin that meets the assumptions: {identified.reason}"
        return no_twin("holds", reason, identified.assumptions)
    return no_twin("undecided", f"no exchange of two noises gives a twin, and {identified.reason}")
