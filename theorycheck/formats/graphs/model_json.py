"""A model as versioned JSON."""

import json
import re
from typing import Any, cast

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import flag
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.formats.graphs.foreign import finish
from theorycheck.models.assembly import Assembly
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.language.places import placed
from theorycheck.models.looks import LOOK_KEYS
from theorycheck.models.marks import EDGE_MARKS, read_marks
from theorycheck.models.model import Model, arcs_of, constraints_of, looks_of
from theorycheck.models.names import clean_name
from theorycheck.models.text import BIDIRECTED_FORMAT, MARKED_FORMAT, require_format, tie_labels


def is_json(text: str) -> bool:
    return re.match(r'\s*\{\s*"[^"\n]*"\s*:', text) is not None


def model_data(model: Model) -> dict[str, Any]:
    """The model as JSON-ready data. Weights are text, which keeps them exact."""
    constraints = constraints_of(model)
    looks = looks_of(model)
    labels = tie_labels(model.edges, constraints)
    data: dict[str, Any] = {
        "format": MARKED_FORMAT if constraints or model.loops or any(looks) else 1,
        "variables": [
            {"name": name, "kind": kind}
            | ({"roles": list(model.roles[name])} if model.roles.get(name) else {})
            | looks.data(name)
            for name, kind in model.kinds.items()
        ],
        "edges": [
            {"parent": parent, "child": child, "weight": weight_text(weight)}
            | ({"fixed": True} if (parent, child) in constraints.fixed else {})
            | ({"tied": labels[parent, child]} if (parent, child) in labels else {})
            for (parent, child), weight in model.edges.items()
        ],
    }
    if arcs := arcs_of(model):
        data["format"] = BIDIRECTED_FORMAT
        data["bidirected"] = [
            {"between": list(pair)} | ({} if value is None else {"covariance": weight_text(value)})
            for pair, value in arcs.items()
        ]
    if model.loops:
        data["feedback"] = True
    if constraints.others:
        data["assume"] = list(map(constraint_text, constraints.others))
    return data


def read_json(text: str, measured: object, latent: object) -> Model:
    data = _load(text)
    if not {"variables", "edges"} <= data.keys():
        raise TheoryCheckError(
            'this JSON is not a model: it needs the keys "format", "variables" and "edges"'
        )
    if isinstance(version := data.get("format"), str):
        raise TheoryCheckError(
            f"this release reads formats 1 to {BIDIRECTED_FORMAT}, not {quoted(version)}: "
            "write it as a whole number, with no quotes"
        )
    require_format(version)
    _fields(data, ("format", "variables", "edges"), ("bidirected", "feedback", "assume"))
    parts = Assembly(feedback=flag(data.get("feedback", False), '"feedback"'))
    variables, edges = _items(data["variables"], "variables"), _items(data["edges"], "edges")
    limits.enforce(len(variables), limits.VARIABLES, "variables")
    limits.enforce(len(edges), limits.EDGES, "edges")
    names: dict[str, None] = {}
    for index, item in enumerate(variables):
        with placed(f"variables[{index}]"):
            names[_add_variable(parts, item)] = None
    for index, item in enumerate(edges):
        with placed(place := f"edges[{index}]"):
            parent, child, weight, *marks = _fields(item, ("parent", "child"), ("weight", *EDGE_MARKS))
            for name in (parent, child):
                if clean_name(name) not in names:
                    raise unknown_name(name, names)
            edge = parts.add_edge(parent, child, weight)
            for key, value in zip(EDGE_MARKS, marks, strict=True):
                if value is not None:
                    parts.knowledge.mark(edge, key, value, place)
    for index, item in enumerate(_items(data.get("bidirected", []), "bidirected")):
        with placed(f"bidirected[{index}]"):
            between, value = _fields(item, ("between",), ("covariance",))
            if len(_items(between, "between")) != 2:
                raise TheoryCheckError('"between" must list two variables')
            pair = (
                parts.known(clean_name(between[0]), "joined"),
                parts.known(clean_name(between[1]), "joined"),
            )
            parts.connect(pair, parts.read_weight(value, pair), bidirected=True)
    for index, item in enumerate(_items(data.get("assume", []), "assume")):
        with placed(place := f"assume[{index}]"):
            parts.assume(item, place)
    return finish(parts, measured, latent)


def _add_variable(parts: Assembly, item: object) -> str:
    marks = {key: read_marks(key, value) for key, value in item.items()} if isinstance(item, dict) else {}
    marking = tuple(key for key, found in marks.items() if found is not None)
    name = parts.add_variable(_fields(item, ("name",), ("kind", "roles", *LOOK_KEYS, *marking))[0])
    for key, value in zip(LOOK_KEYS, map(cast(dict[str, Any], item).get, LOOK_KEYS), strict=True):
        if value is not None and not parts.looks.take(name, key, value):
            raise TheoryCheckError(f'"pos" must be two numbers, not {quoted(value)}')
    for found in marks.values():
        for mark in found or ():
            parts.mark(name, mark)
    return name


def _load(text: str) -> Any:
    try:
        # Decimals stay text, so that no digit is lost to a float.
        return json.loads(text, parse_float=str, parse_int=_integer, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise TheoryCheckError(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
        ) from None
    except RecursionError:
        raise TheoryCheckError("the JSON is nested too deeply") from None


def _integer(text: str) -> int:
    limits.enforce(len(text.lstrip("-")), limits.DIGITS, "digits in a number")
    return int(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise TheoryCheckError(f"the key {quoted(key)} is given twice in one object")
        data[key] = value
    return data


def _items(value: object, key: str) -> list[Any]:
    if not isinstance(value, list):
        raise TheoryCheckError(f'"{key}" must be a list')
    return value


def _fields(item: object, required: tuple[str, ...], optional: tuple[str, ...]) -> list[Any]:
    keys = (*required, *optional)
    for key in item if isinstance(item, dict) else ():
        if key not in keys:
            raise unknown_name(key, keys, "key")
    if not isinstance(item, dict) or not set(required) <= item.keys():
        raise TheoryCheckError(f"expected an object with the keys {', '.join(required)}")
    return [item.get(key) for key in keys]
