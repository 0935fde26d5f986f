"""What an editor shows for the public API is complete, and its examples run."""

import dataclasses
import doctest
import inspect
import re
import typing
from functools import cached_property

import pytest

import theorycheck as tc
from theorycheck import strategies

PUBLIC = {name: getattr(tc, name) for name in [*tc.__all__, "Editor"]}
PUBLIC |= {f"strategies.{name}": getattr(strategies, name) for name in strategies.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
FUNCTIONS |= {name: PUBLIC[name] for name in ("Model", "SEMEstimator")}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
OPTIONS = {"family", "grouping", "level", "method", "format", "topic", "orientation", "missing"}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("theorycheck")


def members(kind):
    """The public methods and properties of a class, as plain functions."""
    for name, member in inspect.getmembers_static(kind):
        function = member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
        function = getattr(function, "__func__", function)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, function


CALLS = FUNCTIONS | {
    f"{n}.{name}": function for n, kind in CLASSES.items() for name, function in members(kind)
}


def hints(value):
    return typing.get_type_hints(value, localns=CLASSES)


def parts(annotation):
    yield annotation
    for argument in typing.get_args(annotation):
        yield from parts(argument)


@pytest.mark.parametrize("name", CALLS)
def test_every_parameter_is_documented(name):
    text = inspect.getdoc(CALLS[name]) or ""
    section = text.partition("Parameters\n----------\n")[2]
    entries = re.findall(r"^[\w*, ]+?(?= :|$)", section, re.MULTILINE)
    documented = {
        word for entry in entries if not entry.startswith(" ") for word in re.findall(r"\w+", entry)
    }
    assert text and set(inspect.signature(CALLS[name]).parameters) - {"self", "cls"} <= documented


@pytest.mark.parametrize(
    "name", [name for name in CALLS if name in FUNCTIONS or ">>>" in str(CALLS[name].__doc__)]
)
def test_every_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(CALLS[name].__doc__, {"tc": tc}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed


def test_every_class_that_a_call_gives_is_exported():
    annotations = [hints(call).get("return") for call in CALLS.values() if inspect.isfunction(call)]
    for kind in filter(dataclasses.is_dataclass, CLASSES.values()):
        annotations += [hint for field, hint in hints(kind).items() if not field.startswith("_")]
    given = {part for hint in annotations for part in parts(hint) if inspect.isclass(part) and is_ours(part)}
    assert tc.Effect in given and given - set(CLASSES.values()) == set()


def test_options_are_literal_types():
    options = {
        (name, parameter): hint
        for name, call in CALLS.items()
        for parameter, hint in hints(call.__init__ if inspect.isclass(call) else call).items()
        if parameter in OPTIONS
    }
    bare = [key for key, hint in options.items() if str in parts(hint)]
    assert ("effect", "grouping") in options and bare == []
