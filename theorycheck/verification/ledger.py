"""The record of one run of `verify`: where it is, what it has rechecked, and what it could not."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar, cast

from theorycheck.core.errors import LimitError, printable, quoted
from theorycheck.formats.graphs.language import parse
from theorycheck.models.model import Model
from theorycheck.verification.facts.arithmetic import Point
from theorycheck.verification.facts.dossier import Dossier
from theorycheck.verification.facts.instances import Instance

# A result or a witness as it was read from JSON, which may have any shape.
Saved = dict[str, Any]
Built = TypeVar("Built")

# A result repeats its own model all through, and a second model over a few claims in a row.
_KEPT_MODELS = 6
_PLACE_WIDTH = 300


class Rejected(Exception):
    """A claim is false, or its witness does not show it."""

    place: str | None = None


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


def joined(place: str, key: object) -> str:
    """The place of `key`, a name or a position in a list, inside `place`."""
    if key == "":
        return place
    step = f"[{key}]" if isinstance(key, int) else f"{'.' * bool(place)}{str(key)[:_PLACE_WIDTH]}"
    place += step
    return place if len(place) <= _PLACE_WIDTH else f"...{place[-_PLACE_WIDTH:]}"


class Ledger:
    """Counts the `witnesses` and other `claims` that are sound, and lists the `unchecked`.

    `unfinished` lists the witnesses and models that are past a limit, which leave the whole undecided.
    """

    def __init__(self, point: Point) -> None:
        self.point = point
        self.place = ""
        self.witnesses = self.claims = 0
        self.unchecked: list[str] = []
        self.unfinished: list[str] = []
        self.met_symbols = False
        self._opened = lru_cache(_KEPT_MODELS)(self._open)
        self._built = lru_cache(2 * _KEPT_MODELS)(lambda build, *arguments: build(self, *arguments))

    def kept(self, build: Callable[..., Built], *arguments: Hashable) -> Built:
        """`build(self, *arguments)`, which is not worked out again for the claims that follow."""
        return cast(Built, self._built(build, *arguments))

    def _read(self, text: str) -> tuple[Model, Dossier]:
        if isinstance(found := self._opened(text), LimitError):
            raise LimitError(str(found))
        return found

    def _open(self, text: str) -> tuple[Model, Dossier] | LimitError:
        try:
            model = parse(text)
        except LimitError as error:
            self.unfinished.append(f"a model cannot be read: {error}")
            return error
        self.met_symbols |= bool(model.symbols)
        weights = model.edges.values()
        is_free = all(weight.is_Symbol for weight in weights) and len(set(weights)) == len(weights)
        return model, Dossier(Instance.of(model, self.point), is_free=is_free)

    def parsed(self, text: str) -> Model:
        return self._read(text)[0]

    def as_typed(self, text: str) -> Instance:
        """The model of `text`, in which latents may have parents."""
        return self._read(text)[1].model

    def dossier(self, text: str) -> Dossier:
        found = self._read(text)[1]
        expect(found.model.has_root_latents, "a latent has parents")
        return found

    def model(self, text: str) -> Instance:
        return self.dossier(text).model

    def expect_same(self, text: str, wanted: str, complaint: str) -> None:
        """Two texts are to give one model."""
        expect(text == wanted or self.as_typed(text).same_as(self.as_typed(wanted)), complaint)

    def skip(self, key: object, why: str) -> None:
        """List the claim at `key` as unchecked."""
        self.unchecked.append(printable(f"{joined(self.place, key) or '(top)'}: {why}"))

    @contextmanager
    def at(self, *keys: object) -> Iterator[None]:
        """Go inside `keys`, and blame on that place what goes wrong or cannot be rechecked there."""
        outer = self.place
        for key in keys:
            self.place = joined(self.place, key)
        try:
            try:
                yield
            except Unchecked as why:
                self.skip("", str(why))
            except LimitError as error:
                self.skip("", f"rechecking it takes {error}")
            except KeyError as error:
                raise Rejected(f"it lacks or misnames {quoted(error.args[0])}") from None
            except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
                raise Rejected(f"it is malformed: {error}") from None
        except Rejected as rejection:
            if rejection.place is None:
                rejection.place = self.place
            raise
        finally:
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
