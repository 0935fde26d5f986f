"""Names of variables, and the names that the package makes up."""

import numbers
import re
import unicodedata
from collections.abc import Callable, Container, Iterable
from functools import lru_cache
from typing import Any

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted

Names = tuple[str, ...]

BARE_NAME = re.compile(r"[\w.]+")
GRAPH_TYPES = frozenset({"dag", "digraph", "graph", "pdag", "cpdag", "mag", "pag", "strict"})

# Before `[`, these set defaults in DOT and dagitty.
DEFAULT_WORDS = ("graph", "node", "edge")

_JOINERS = "\u200c\u200d"  # Invisible, but part of ordinary Persian and Indic spelling.


def clean_name(name: object) -> str:
    """`name` as the name of a variable: a string, or an integer as its digits."""
    # The abstract class is slow to test, so plain types are told apart first.
    if not isinstance(name, (str, bool)) and isinstance(name, (int, numbers.Integral)):
        limits.enforce(int(name).bit_length(), 3 * limits.NAME_LENGTH, "bits in an integer name")
        return str(int(name))
    if not isinstance(name, str):
        raise TheoryCheckError(f"the name {quoted(name)} must be a string or an integer")
    if not name.strip():
        raise TheoryCheckError("the name of a variable cannot be empty")
    if len(name) > limits.NAME_LENGTH:
        limits.enforce(len(name), limits.NAME_LENGTH, f"characters in the name {quoted(name, 20)}")
    if not name.isprintable():
        for char in name:
            if not (char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"):
                raise TheoryCheckError(f"the name {quoted(name)} holds a control character")
    return str(name)


def clean_names(names: object) -> list[str]:
    """Several names; a lone string or integer is one name."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        cleaned = [clean_name(name) for name in names]
        # A set has no order of its own, and the result must be the same in every process.
        return sorted(cleaned) if isinstance(names, set | frozenset) else cleaned
    return [] if names is None else [clean_name(names)]


def continues_name(char: str) -> bool:
    """Whether `char` is an accent, a vowel sign or a joiner, which `BARE_NAME` does not match."""
    return unicodedata.category(char)[0] == "M" or char in _JOINERS


@lru_cache(maxsize=limits.VARIABLES)
def name_text(name: str) -> str:
    """`name` as the model language writes it."""
    if BARE_NAME.fullmatch(name) and name.strip(".") and name.lower() not in GRAPH_TYPES:
        return name
    return string_text(name)


def names_text(names: Iterable[str]) -> str:
    """Several names as the model language writes them, saying how many are left out."""
    return listed(list(map(name_text, names)))


def string_text(text: str) -> str:
    """`text` in double quotes, as the model language and DOT write it."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def edge_text(*names: str) -> str:
    """An edge or a path as the model language writes it."""
    return " -> ".join(map(name_text, names))


def arc_text(*names: str) -> str:
    return " <-> ".join(map(name_text, names))


def fresh_name(stem: str, taken: Container[str]) -> str:
    """`stem`, or the first of stem_2, stem_3, ... that is not taken."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def edge_symbol_name(parent: str, child: str) -> str:
    """The name of the symbol that an edge with no weight gets, unless it is taken."""
    name = f"w_{parent}_{child}"
    if name.isidentifier():
        return name
    return "".join(char if f"_{char}".isidentifier() else "_" for char in name)


def cumulant_namer(names: Iterable[str], symbols: Iterable[Any]) -> Callable[[Iterable[str]], str]:
    """Names the symbol for each joint cumulant of some noises, apart from all others and the `symbols`."""
    owners: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (not name.isalnum(), name)):
        stem = "".join(char for char in name if char.isalnum() and f"_{char}".isidentifier()) or "x"
        while stem in owners:
            stem += "x"
        owners[stem] = name
    stems, taken = {name: stem for stem, name in owners.items()}, {symbol.name for symbol in symbols}
    return lambda noises: fresh_name("_".join(["cum", *sorted(map(stems.__getitem__, noises))]), taken)
