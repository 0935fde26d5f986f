"""A model as versioned JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import flag
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.core.results import Json
from theorycheck.models.assembly import Assembly
from theorycheck.models.constrained.text import assumed_texts
from theorycheck.models.language.places import placed
from theorycheck.models.looks import LOOK_KEYS
from theorycheck.models.marks import EDGE_MARKS, read_marks
from theorycheck.models.model import Model, contents_of
from theorycheck.models.text import BIDIRECTED_FORMAT, MARKED_FORMAT, edge_marks, format_of, require_format


def is_json(text: str) -> bool:
    return re.match(r'\s*\{\s*"[^"\n]*"\s*:', text) is not None


def model_data(model: Model) -> Json:
    """The model as JSON-ready data. Weights are text, which keeps them exact."""
    contents = contents_of(model)
    constraints, looks = contents.constraints, contents.looks
    data = {
        "format": max(format_of(contents, loops=bool(model.loops)), MARKED_FORMAT if any(looks) else 1),
        "variables": [
            {"name": name, "kind": kind}
            | dict.fromkeys(contents.gaussian_marks(name), True)
            | ({"roles": list(model.roles[name])} if model.roles.get(name) else {})
            | looks.data(name)
            for name, kind in model.kinds.items()
        ],
        "edges": [
            {"parent": edge[0], "child": edge[1], "weight": weight_text(model.edges[edge]), **marks}
            for edge, marks in edge_marks(contents).items()
        ],
    }
    if contents.arcs:
        data["format"] = BIDIRECTED_FORMAT
        data["bidirected"] = [
            {"between": list(pair)} | ({} if value is None else {"covariance": weight_text(value)})
            for pair, value in contents.arcs.items()
        ]
    if model.loops:
        data["feedback"] = True
    if assumed := assumed_texts(constraints.others, contents.definitions):
        data["assume"] = assumed
    return data


def read_json(text: str) -> Assembly:
    data = _load(text)
    if not {"variables", "edges"} <= data.keys():
        raise TheoryCheckError(
            'this JSON is not a model: it needs the keys "format", "variables" and "edges"'
        )
    # A number in quotes is no format.
    require_format(repr(data.get("format")))
    _fields(data, ("format", "variables", "edges"), ("bidirected", "feedback", "assume"))
    parts = Assembly(feedback=flag(data.get("feedback", False), '"feedback"'))
    limits.enforce(len(_items(data, "edges")), limits.EDGES, "edges")
    readers = {
        "variables": _add_variable,
        "edges": _add_edge,
        "bidirected": _add_arc,
        "assume": Assembly.assume,
    }
    for key, add in readers.items():
        for index, item in enumerate(_items(data, key)):
            with placed(place := f"{key}[{index}]"):
                add(parts, item, place)
    return parts


def _add_variable(parts: Assembly, item: Any, place: str) -> None:
    marking = (
        [key for key in item if read_marks(key, item[key]) is not None] if isinstance(item, dict) else []
    )
    name = parts.add_variable(_fields(item, ("name",), ("kind", "roles", *LOOK_KEYS, *marking))[0])
    for key in LOOK_KEYS:
        if item.get(key) is not None and not parts.looks.take(name, key, item[key]):
            raise TheoryCheckError(f'"pos" must be two numbers, not {quoted(item[key])}')
    for key in marking:
        parts.describe(name, key, item[key], place)


def _add_edge(parts: Assembly, item: Any, place: str) -> None:
    parent, child, weight, *_ = _fields(item, ("parent", "child"), ("weight", *EDGE_MARKS))
    edge = parts.add_edge(parts.known(parent), parts.known(child), weight)
    for key in EDGE_MARKS:
        if item.get(key) is not None:
            parts.knowledge.mark(edge, key, item[key], place)


def _add_arc(parts: Assembly, item: Any, place: str) -> None:
    between, value = _fields(item, ("between",), ("covariance",))
    if len(_items(item, "between")) != 2:
        raise TheoryCheckError('"between" must list two variables')
    first, second = map(parts.known, between)
    parts.add_edge(first, second, value, bidirected=True)


def _load(text: str) -> Any:
    try:
        # Decimals stay text, so that no digit is lost to a float.
        return json.loads(text, parse_float=str, parse_int=_integer, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise TheoryCheckError(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
        ) from None
    except RecursionError:
        raise TheoryCheckError("the JSON is nested too deeply") from None


def _integer(text: str) -> int:
    limits.enforce(len(text.lstrip("-")), limits.DIGITS, "digits in a number")
    return int(text)


def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    data = {}
    for key, value in pairs:
        if key in data:
            raise TheoryCheckError(f"the key {quoted(key)} is given twice in one object")
        data[key] = value
    return data


def _items(data: Any, key: str) -> list[Any]:
    if not isinstance(value := data.get(key, []), list):
        raise TheoryCheckError(f'"{key}" must be a list')
    return value


def _fields(item: object, required: Sequence[str], optional: Sequence[str]) -> list[Any]:
    keys = (*required, *optional)
    if isinstance(item, dict):
        for key in item:
            if key not in keys:
                raise unknown_name(key, keys, "key")
        if set(required) <= item.keys():
            return list(map(item.get, keys))
    raise TheoryCheckError(f"expected an object with the keys {', '.join(required)}")
