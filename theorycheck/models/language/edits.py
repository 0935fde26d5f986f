"""A model's parts with statements of the model language added or removed, or with values for symbols."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NoReturn

import sympy

from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.errors import TheoryCheckError, unknown_name
from theorycheck.models.assembly import Assembly, selection_notice
from theorycheck.models.constrained.knowledge import require_sound
from theorycheck.models.constrained.text import constraint_text, fixed_arcs, on_present, parameter_text
from theorycheck.models.constraints import Arcs, Constraints, Edge, covariance, parameters_in
from theorycheck.models.contents import Contents
from theorycheck.models.language.places import placed
from theorycheck.models.language.statements import model_source, read_statements
from theorycheck.models.names import arc_text, edge_text, name_text


def with_added(old: Contents, text: str) -> tuple[Contents, Assembly]:
    parts = Assembly()
    parts.start_from(old)
    new = read_statements(model_source(text), parts).finish()
    return new._replace(notices=tuple(dict.fromkeys((*_still_true(old, new), *new.notices)))), parts


def with_values(old: Contents, values: dict[str, sympy.Expr]) -> Contents:
    reader, notices = WeightReader(), list(old.notices)

    def at_values(weights: Arcs, text: Callable[..., str]) -> dict[Edge, Any]:
        new = {}
        for ends, weight in weights.items():
            with placed(f"the weight of {text(*ends)} at these values"):
                new[ends] = None if weight is None else reader.read(weight, values)
            if new[ends] == 0:
                notices.append(f"{text(*ends)} has weight {weight_text(weight)} = 0, so it is no edge")
        return {ends: weight for ends, weight in new.items() if weight != 0}

    edges, arcs = at_values(old.edges, edge_text), at_values(old.arcs, arc_text)
    fixed, tied, _ = old.constraints.kept(old.kinds, edges, arcs)
    others, present = [], parameters_in(old.kinds, edges, arcs)
    for other in old.constraints.others:
        with placed(f"{constraint_text(other)} at these values" if other.symbols else None):
            others.append(
                on_present(other._replace(expression=reader.read(other.expression, values)), present)
            )
    constraints = Constraints.of(fixed, tied, filter(None, others))
    return require_sound(
        old._replace(edges=edges, arcs=arcs, notices=tuple(notices), constraints=constraints)
    )


def with_removed(old: Contents, text: str) -> Contents:
    said = read_statements(model_source(text), Assembly())
    directed, bidirected = said.directed, said.bidirected
    for name in chain(said.lone, (name for name, _ in said.holds), *directed, *bidirected):
        if name not in old.kinds:
            raise unknown_name(name, old.kinds)
    kinds, roles = dict(old.kinds), dict(old.roles)
    for (name, word), holds in said.holds.items():
        if holds and word in roles.get(name, ()):
            roles[name] = tuple(role for role in roles[name] if role != word)
        elif holds and word == kinds[name] != "observed":
            kinds[name] = "observed"
        elif not holds or (name, word) not in old.gaussian:
            _refuse(f"the mark {'' if holds else 'not '}{word} on {name_text(name)}")
    gone, arcs = set(said.lone), dict(old.arcs)
    for pair in bidirected:
        if pair not in arcs and (pair := pair[::-1]) not in arcs:
            _refuse(arc_text(*pair[::-1]))
        if covariance(*pair) not in said.knowledge.fixed:
            del arcs[pair]
    for edge, weight in directed.items():
        if edge not in old.edges or weight not in (None, old.edges[edge]):
            _refuse(edge_text(*edge) + (" with that weight" if edge in old.edges else ""))
    cut = directed.keys() - said.knowledge.fixed - said.knowledge.tied.keys()
    kinds = {name: kind for name, kind in kinds.items() if name not in gone}
    roles = {name: words for name, words in roles.items() if words and name not in gone}
    edges = {edge: w for edge, w in old.edges.items() if edge not in cut and gone.isdisjoint(edge)}
    arcs = {pair: value for pair, value in arcs.items() if gone.isdisjoint(pair)}
    unmarked = _unmarked(old, said)
    constraints, gaussian = unmarked.kept(kinds, edges, arcs), old.gaussian.difference(said.holds)
    for name in said.definitions.keys() - old.definitions.keys():
        _refuse(f"a definition of {name}")
    defined = {name: each for name, each in old.definitions.items() if name not in said.definitions}
    new = old._replace(
        definitions=defined,
        kinds=kinds,
        edges=edges,
        roles=roles,
        arcs=arcs,
        constraints=constraints,
        gaussian=gaussian,
    )
    kept = {*constraints.others, *fixed_arcs(old.arcs, unmarked.others).values()}
    notices = _still_true(old, new) + [
        f"the constraint {constraint_text(other)} went with what was removed"
        for other in unmarked.others
        if other not in kept
    ]
    return require_sound(new._replace(notices=(*notices, *said.doubts.notices({}, old.kinds))))


def _unmarked(old: Contents, said: Assembly) -> Constraints:
    constraints = old.constraints
    fixed, tied, others = said.knowledge.fixed, said.knowledge.tied, said.knowledge.others
    known = {covariance(*pair): other for pair, other in fixed_arcs(old.arcs, constraints.others).items()}
    for word, named, marked in (
        ("fixed", fixed, {*constraints.fixed, *known}),
        ("tied", tied, set().union(*constraints.tied)),
    ):
        for part in named:
            if part not in marked:
                _refuse(f"the mark {word} on {parameter_text(part)}")
    for other in others:
        if other not in constraints.others:
            _refuse(f"the constraint {constraint_text(other)}")
    return Constraints.of(
        constraints.fixed.difference(fixed),
        (tie.difference(tied) for tie in constraints.tied),
        set(constraints.others).difference(others, map(known.get, fixed)),
    )


def _still_true(old: Contents, new: Contents) -> list[str]:
    """The notices, but for those on a zero weight or a selection node that is no more."""
    starts = [f"{edge_text(*edge)} has weight " for edge in new.edges if edge not in old.edges]
    starts += [f"{arc_text(*sorted(pair))} has weight " for pair in new.arcs]
    starts += [selection_notice(name) for name in old.roles if "selected" not in new.roles.get(name, ())]
    return [text for text in old.notices if not text.startswith(tuple(starts))]


def _refuse(what: str) -> NoReturn:
    raise TheoryCheckError(f"cannot remove {what}: the model does not have it")
