"""What each gesture on the picture does to a sketch."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sympy

from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.editing.picture import Subject, stated_variance
from theorycheck.editing.sketch import Sketch
from theorycheck.models.constrained.text import (
    constraint_text,
    fixed_arcs,
    known_value,
    read_constraints,
    term_text,
)
from theorycheck.models.constraints import Constraint, Constraints, Edge, covariance, ends_of, error_of
from theorycheck.models.names import clean_name, edge_text, name_text
from theorycheck.render.draw.geometry import UNIT

Gesture = Mapping[str, Any]


def _name(sketch: Sketch, gesture: Gesture) -> str:
    name = str(gesture["name"])
    if name not in sketch.kinds and (name := sketch.former_names.get(name, name)) not in sketch.kinds:
        raise unknown_name(name, sketch.kinds)
    return name


def _new_name(sketch: Sketch, text: str) -> str:
    if (name := clean_name(text)) in sketch.kinds:
        raise TheoryCheckError(f"there is already a variable {quoted(name)}")
    return name


def _ends(sketch: Sketch, gesture: Gesture) -> Edge:
    first, second = (_name(sketch, {"name": name}) for name in gesture["ends"])
    return first, second


def _edge(sketch: Sketch, gesture: Gesture) -> Edge:
    if (edge := _ends(sketch, gesture)) not in sketch.directed:
        raise TheoryCheckError(f"there is no edge {edge_text(*edge)}")
    return edge


def _tie_of(sketch: Sketch, edge: Edge) -> frozenset[Edge]:
    return next((tie for tie in sketch.constraints.tied if edge in tie), frozenset([edge]))


def _put(sketch: Sketch, name: str, x: float, y: float) -> None:
    sketch.looks.positions[name] = (x / UNIT, y / UNIT)


def _rekey(sketch: Sketch, new: Callable[[Any], Any], *tables: Any) -> None:
    """Change the parameters of the constraints and the keys of some dictionaries, which keep their order."""
    sketch.constraints = sketch.constraints.mapped(new)
    for name, each in sketch.definitions.items():
        sketch.definitions[name] = each._replace(parameters=tuple(map(new, each.parameters)))
    for table in tables:
        table.update([(new(key), table.pop(key)) for key in list(table)])


def add(sketch: Sketch, gesture: Gesture) -> str:
    name = _new_name(sketch, gesture["name"])
    sketch.kinds[name] = "observed"
    if gesture["at"] or len(sketch.kinds) == 1:
        _put(sketch, name, *(gesture["at"] or (0, 0)))
    return name


def rename(sketch: Sketch, gesture: Gesture) -> str:
    old, text = _name(sketch, gesture), gesture["text"].strip()
    new = old if text == old else _new_name(sketch, text)

    def renamed(key: Any) -> Any:
        """A name, or a parameter, under the new name."""
        if isinstance(key, str):
            return new if key == old else key
        ends = tuple(map(renamed, ends_of(key)))
        return ends if len(key) < 3 else (min(ends), key[1], max(ends))

    names = sketch.former_names | {name: name for name in sketch.kinds}
    sketch.former_names = {former: renamed(name) for former, name in names.items()}
    _rekey(sketch, renamed, sketch.kinds, sketch.directed, sketch.bidirected, sketch.roles, *sketch.looks)
    sketch.gaussian = frozenset((renamed(name), word) for name, word in sketch.gaussian)
    return new


def move(sketch: Sketch, gesture: Gesture) -> str:
    _put(sketch, name := _name(sketch, gesture), *gesture["at"])
    return name


def nudge(sketch: Sketch, gesture: Gesture) -> str:
    (x, y), (right, down) = sketch.looks.positions[name := _name(sketch, gesture)], gesture["by"]
    _put(sketch, name, x * UNIT + right, y * UNIT + down)
    return name


def label(sketch: Sketch, gesture: Gesture) -> str:
    sketch.looks.take(name := _name(sketch, gesture), "math", gesture["text"])
    return name


def kind(sketch: Sketch, gesture: Gesture) -> None:
    sketch.kinds[_name(sketch, gesture)] = gesture["kind"]


def role(sketch: Sketch, gesture: Gesture) -> None:
    """One variable, or none, takes the role from any that had it, and gives up the other role."""
    sketch.roles = {
        name: tuple(r for r in roles if r != gesture["role"]) for name, roles in sketch.roles.items()
    }
    if gesture["name"] is not None:
        name = _name(sketch, gesture)
        others = (role for role in sketch.roles.get(name, ()) if role not in ("exposure", "outcome"))
        sketch.roles[name] = (*others, gesture["role"])


def connect(sketch: Sketch, gesture: Gesture) -> Subject:
    ends, is_arc = _ends(sketch, gesture), gesture["type"] != "edge"
    sketch.connect(ends, None, bidirected=is_arc)
    return frozenset(ends) if is_arc else ends


def delete(sketch: Sketch, gesture: Gesture) -> None:
    known = fixed_arcs(sketch.bidirected, sketch.constraints.others).values()
    if gesture["type"] == "arc":
        sketch.bidirected.pop(ends := _ends(sketch, gesture), None)
        sketch.bidirected.pop(ends[::-1], None)
    elif gesture["type"] == "edge":
        del sketch.directed[_edge(sketch, gesture)]
    else:
        del sketch.kinds[name := _name(sketch, gesture)]
        for table in (sketch.directed, sketch.bidirected):
            for pair in [pair for pair in table if name in pair]:
                del table[pair]
    kept = sketch.constraints.kept(sketch.kinds, sketch.directed, sketch.bidirected)
    for other in sketch.constraints.others:
        if other not in (*kept.others, *known):
            raise TheoryCheckError(f"first remove the constraint {constraint_text(other)} from the text")
    sketch.constraints = kept


def reverse(sketch: Sketch, gesture: Gesture) -> Edge:
    parent, child = old = _edge(sketch, gesture)
    if (new := (child, parent)) in sketch.directed:
        raise TheoryCheckError(f"there is already an edge from {name_text(child)} to {name_text(parent)}")
    _rekey(sketch, lambda key: new if key == old else key, sketch.directed)
    return new


def weigh(sketch: Sketch, gesture: Gesture) -> None:
    """Tied edges take the weight together."""
    edge = _edge(sketch, gesture)
    weight = sketch.read_weight(gesture["text"].strip() or None, edge)
    sketch.directed.update(dict.fromkeys(_tie_of(sketch, edge), weight))


def fix(sketch: Sketch, gesture: Gesture) -> None:
    """An edge with no weight is fixed at 1, as a loading usually is."""
    edge, fixed = _edge(sketch, gesture), sketch.constraints.fixed
    if gesture["on"] and sketch.directed[edge] is None:
        sketch.directed[edge] = sympy.Integer(1)
    sketch.constraints = sketch.constraints._replace(
        fixed=fixed | {edge} if gesture["on"] else fixed - {edge}
    )


def tie(sketch: Sketch, gesture: Gesture) -> None:
    """The edge leaves its tie, and joins that of the other edge with that one's weight."""
    edge, (fixed, tied, others) = _edge(sketch, gesture), sketch.constraints
    ties = [each - {edge} for each in tied]
    if gesture["to"] is not None:
        other = _edge(sketch, {"ends": gesture["to"]})
        ties = [*(each for each in ties if other not in each), _tie_of(sketch, other) | {edge}]
        if sketch.directed[other] is not None:
            sketch.directed[edge] = sketch.directed[other]
    elif isinstance(sketch.directed[edge], sympy.Symbol) and edge not in fixed:
        # A shared symbol would still say that the two weights are equal in truth.
        sketch.directed[edge] = None
    sketch.constraints = Constraints.of(fixed, ties, others)


def gaussian(sketch: Sketch, gesture: Gesture) -> None:
    mark = {(_name(sketch, gesture), gesture["mark"])}
    sketch.gaussian = sketch.gaussian | mark if gesture["on"] else sketch.gaussian - mark


def _restate(sketch: Sketch, old: Constraint | None, new: Iterable[Constraint]) -> None:
    fixed, tied, others = sketch.constraints
    sketch.constraints = Constraints.of(fixed, tied, set(others).difference([old]).union(new))


def assume(sketch: Sketch, gesture: Gesture) -> None:
    _restate(sketch, None, read_constraints(gesture["text"]) if gesture["text"].strip() else ())


def variance(sketch: Sketch, gesture: Gesture) -> None:
    """That of a noise or an error is known to equal the text, or with no text is free."""
    name, text = _name(sketch, gesture), gesture["text"].strip()
    part = error_of(name) if gesture["of"] == "error" else (name,)
    new = read_constraints(f"{term_text(part)} == {text}") if text else ()
    _restate(sketch, stated_variance(sketch.constraints, part)[0], new)


def covary(sketch: Sketch, gesture: Gesture) -> None:
    """The covariance of an arc is known to equal the text, or with no text is free."""
    sketch.connect(ends := _ends(sketch, gesture), None, bidirected=True)
    pair = ends[::-1] if ends[::-1] in sketch.bidirected else ends
    old = fixed_arcs(sketch.bidirected, sketch.constraints.others).get(pair)
    sketch.bidirected[pair] = value = sketch.read_weight(gesture["text"].strip() or None, pair)
    _restate(sketch, old, [] if value is None else [known_value(covariance(*pair), value)])


# Each returns what is then selected, if that changes: a variable, an edge or an arc.
GESTURES: dict[str, Callable[[Sketch, Gesture], Subject | None]] = {
    gesture.__name__: gesture
    for gesture in (
        add,
        rename,
        move,
        nudge,
        label,
        kind,
        role,
        connect,
        delete,
        reverse,
        weigh,
        fix,
        tie,
        gaussian,
        assume,
        variance,
        covary,
    )
}
