"""A model's parts with statements of the model language added or removed."""

from collections.abc import Mapping
from typing import NamedTuple, NoReturn

import sympy

from theorycheck.core.errors import TheoryCheckError, unknown_name
from theorycheck.models.assembly import Assembly, selection_notice
from theorycheck.models.constrained.residuals import arcs_of
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.constraints import Constraints, Edge
from theorycheck.models.language.statements import model_source, read_statements
from theorycheck.models.looks import Looks
from theorycheck.models.names import edge_text, name_text


class Contents(NamedTuple):
    """All that a model is built from."""

    kinds: Mapping[str, str]
    edges: Mapping[Edge, sympy.Expr]
    notices: tuple[str, ...]
    roles: Mapping[str, tuple[str, ...]]
    constraints: Constraints
    feedback: bool
    looks: Looks


def with_added(old: Contents, text: str) -> Assembly:
    parts = Assembly(feedback=old.feedback)
    parts.start_from(old.kinds, old.edges, old.roles, old.constraints)
    parts.looks = old.looks.kept(old.kinds)
    read_statements(model_source(text), parts)
    kinds, edges = parts.kinds(), parts.edges()
    parts.notices = list(dict.fromkeys((*_still_true(old, kinds, edges, parts.roles), *parts.notices)))
    return parts


def with_removed(old: Contents, text: str) -> Contents:
    said = read_statements(model_source(text), Assembly())
    marks, directed, bidirected = said.stated()
    for name in (*said.lone, *(name for name, _ in marks), *(n for e in (*directed, *bidirected) for n in e)):
        if name not in old.kinds:
            raise unknown_name(name, old.kinds)
    kinds, roles = dict(old.kinds), dict(old.roles)
    for (name, word), holds in marks.items():
        if holds and word in roles.get(name, ()):
            roles[name] = tuple(role for role in roles[name] if role != word)
        elif holds and word == kinds[name] != "observed":
            kinds[name] = "observed"
        else:
            _refuse(f"the mark {'' if holds else 'not '}{word} on {name_text(name)}")
    gone, arcs = set(said.lone), arcs_of(old.kinds, old.edges)
    for pair in bidirected:
        between = [arc for arc, children in arcs.items() if set(children) == set(pair)]
        gone.update(between or _refuse(" <-> ".join(map(name_text, pair))))
    for edge, weight in directed.items():
        if edge not in old.edges or weight not in (None, old.edges[edge]):
            _refuse(edge_text(*edge) + (" with that weight" if edge in old.edges else ""))
    cut = directed.keys() - said.knowledge.fixed.keys() - said.knowledge.tied.keys()
    kinds = {name: kind for name, kind in kinds.items() if name not in gone}
    roles = {name: words for name, words in roles.items() if words and name not in gone}
    edges = {edge: w for edge, w in old.edges.items() if edge not in cut and gone.isdisjoint(edge)}
    unmarked = _unmarked(old.constraints, said)
    constraints = unmarked.kept(lambda part: part in edges if len(part) == 2 else part[0] in kinds)
    notices = _still_true(old, kinds, edges, roles) + [
        f"the constraint {constraint_text(other)} went with what was removed"
        for other in unmarked.others
        if other not in constraints.others
    ]
    return Contents(
        kinds,
        edges,
        (*notices, *said.doubts.notices({}, old.kinds)),
        roles,
        constraints,
        old.feedback,
        old.looks,
    )


def _unmarked(constraints: Constraints, said: Assembly) -> Constraints:
    fixed, tied, others = said.knowledge.fixed, said.knowledge.tied, said.knowledge.others
    for word, named, marked in (
        ("fixed", fixed, constraints.fixed),
        ("tied", tied, set().union(*constraints.tied)),
    ):
        for edge in named:
            if edge not in marked:
                _refuse(f"the mark {word} on {edge_text(*edge)}")
    for other in others:
        if other not in constraints.others:
            _refuse(f"the constraint {constraint_text(other)}")
    return Constraints.of(
        constraints.fixed.difference(fixed),
        (tie.difference(tied) for tie in constraints.tied),
        set(constraints.others).difference(others),
    )


def _still_true(
    old: Contents,
    kinds: Mapping[str, str],
    edges: Mapping[Edge, sympy.Expr],
    roles: Mapping[str, tuple[str, ...]],
) -> list[str]:
    """The notices, but for those on a zero weight, a covariance or a selection node that is no more."""
    starts = [f"{edge_text(*edge)} has weight " for edge in edges if edge not in old.edges]
    starts += [selection_notice(name) for name in old.roles if "selected" not in roles.get(name, ())]
    ends = tuple(f"weights out of {name_text(name)}" for name in old.kinds if name not in kinds)
    return [text for text in old.notices if not (text.startswith(tuple(starts)) or text.endswith(ends))]


def _refuse(what: str) -> NoReturn:
    raise TheoryCheckError(f"cannot remove {what}: the model does not have it")
