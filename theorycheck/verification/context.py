"""The state of one run of `verify`: where it is, what it has rechecked, and what it could not."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import itemgetter
from typing import Any, TypeVar, cast

from theorycheck.core.arguments import require_choice
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError, printable, quoted
from theorycheck.formats.graphs.language import parse
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, expanded
from theorycheck.verification.arithmetic import ModularPoint, remembered
from theorycheck.verification.classes import ModelFacts
from theorycheck.verification.instances import Instance

# A result or a witness as it was read from JSON, which may have any shape.
Saved = dict[str, Any]
Built = TypeVar("Built")

NO_MODEL = "the result does not say which model it is about"
# A result repeats its own model all through, and a second model over a few claims in a row.
_KEPT = 18
_PLACE_WIDTH = 300
_IDS: dict[str, str] = {each: each.id for each in Assumption}

edge_of = itemgetter("parent", "child")
ends_of = itemgetter("cause", "outcome")


class Rejected(Exception):
    """A claim is false, or its witness does not show it."""


class Unchecked(Exception):
    """A claim can be neither confirmed nor rejected, for the reason given."""


class NewerFormat(Exception):
    """A later release wrote this, so it cannot be judged."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)


def expect_format(data: Saved, supported: int, what: str) -> None:
    version = data.get("format")
    if isinstance(version, int) and version > supported:
        raise NewerFormat(f"{what} has format {version}; this release reads up to {supported}")
    expect(version == supported, "it has no format number")


def listed_in(data: Saved, key: str) -> list[Any]:
    if not isinstance(found := data[key], list):
        raise Rejected(f"its {quoted(key)} is not a list")
    return found


def one_of(data: Saved, key: str, *options: str) -> str:
    require_choice(data[key], options, key)
    return str(data[key])


def expect_listed(data: Saved, key: str, wanted: Iterable[Any]) -> None:
    """`data[key]` lists just what is `wanted`, in any order."""
    expect(sorted(data[key]) == sorted(wanted), f"its {quoted(key)} does not list what it should")


def expect_edges(entries: list[Saved], edges: Iterable[Edge]) -> None:
    expect(sorted(map(edge_of, entries)) == sorted(edges), "they are not the edges of the model")


def assumed(data: Saved) -> set[str]:
    """The ids of what a result rests on. People read its phrases, so they must say the same."""
    ids = [_IDS.get(phrase) for phrase in listed_in(data, "assumptions")]
    expect(data["assumes"] == ids and None not in ids, "its assumptions are not those of its ids")
    return cast(set[str], set(ids))


def check_scope(data: Saved, is_symbolic: bool | None, *, has_undefined: bool = False) -> None:
    """The one place that reads a sentence: a scope has no key for its clauses, so they are compared whole.

    `is_symbolic` is None where the scope may be either.
    """
    clauses = re.split("[,;] ", data["scope"])
    wrong = {True: "at these weights", False: "generic in the symbols", None: None}[is_symbolic]
    expect(wrong not in clauses, "its scope is not that of its model")
    proviso = "among rivals in which setting the cause leaves a system with a solution"
    expect(proviso in clauses or not has_undefined, "the scope omits the rivals that give no value")


def joined(place: str, key: object) -> str:
    """The place of `key`, a name or a position in a list, inside `place`."""
    if isinstance(key, int):
        place += f"[{key}]"
    else:
        place = ".".join(filter(None, (place, str(key)[:_PLACE_WIDTH])))
    return place if len(place) <= _PLACE_WIDTH else f"...{place[-_PLACE_WIDTH:]}"


def read_model(context: "Context", text: str) -> tuple[Model, ModelFacts]:
    """The one place where a stored model is parsed."""
    try:
        model = expanded(parse(text))
    except LimitError as error:
        context.unfinished.append(f"a model cannot be read: {error}")
        raise
    context.met_symbols |= bool(model.symbols)
    is_free = len({weight for weight in model.edges.values() if weight.is_Symbol}) == len(model.edges)
    return model, ModelFacts(Instance.of(model, context.point), is_free=is_free)


class Context:
    """Counts the `witnesses` and other `claims` that are sound, and lists the `unchecked`.

    `unfinished` lists the witnesses and models that are past a limit, which leave the whole undecided.
    """

    def __init__(self, point: ModularPoint) -> None:
        self.point = point
        self.place = ""
        self.witnesses = self.claims = 0
        self.unchecked: list[str] = []
        self.unfinished: list[str] = []
        self.met_symbols = False
        self._built = remembered(lambda build, *arguments: build(self, *arguments), _KEPT)

    def kept(self, build: Callable[..., Built], *arguments: Hashable) -> Built:
        """`build(self, *arguments)`, which is not worked out again for the claims that follow."""
        return cast(Built, self._built(build, *arguments))

    def parsed(self, text: str) -> Model:
        return self.kept(read_model, text)[0]

    def as_typed(self, text: str) -> Instance:
        """The model of `text`, in which latents may have parents."""
        return self.kept(read_model, text)[1].model

    def facts(self, text: str) -> ModelFacts:
        found = self.kept(read_model, text)[1]
        expect(found.model.has_root_latents, "a latent has parents")
        return found

    def model(self, text: str) -> Instance:
        return self.facts(text).model

    def expect_same(self, text: str, wanted: str, complaint: str) -> None:
        """Two texts are to give one model."""
        expect(text == wanted or self.as_typed(text).same_as(self.as_typed(wanted)), complaint)

    def skip(self, key: object, why: str) -> None:
        """List the claim at `key` as unchecked."""
        self.unchecked.append(printable(f"{joined(self.place, key) or '(top)'}: {why}"))

    @contextmanager
    def at(self, *keys: object) -> Iterator[None]:
        """Go inside `keys`, and list that place if it cannot be rechecked.

        Any other error ends the run, and leaves `place` where it arose.
        """
        outer = self.place
        self.place = reduce(joined, keys, outer)
        try:
            yield
        except Unchecked as why:
            self.skip("", str(why))
        except LimitError as error:
            self.skip("", f"rechecking it takes {error}")
        self.place = outer

    @contextmanager
    def claim(self, *keys: object, witnessed: bool = False) -> Iterator[None]:
        """As `at`, around the check of one claim. It counts if that ends, unless its witness has counted."""
        with self.at(*keys):
            yield
            self.claims += not witnessed

    def expect_value(self, data: Saved, key: str, wanted: object) -> None:
        """The claim that `data[key]` is `wanted`."""
        with self.claim(key):
            value = data[key]
            if value != wanted or isinstance(value, bool) != isinstance(wanted, bool):
                raise Rejected(f"it should be {quoted(wanted)}")
