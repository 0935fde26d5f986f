"""The characters of the model language: names, arrows, attribute lists and places."""

import re
from itertools import islice
from typing import NamedTuple, NoReturn

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, repeated
from theorycheck.models.marks import BARE
from theorycheck.models.names import BARE_NAME, continues_name

_GAP = re.compile(r"[\s;\ufeff]*+" + repeated(r"#[^\n]*+[\s;\ufeff]*+"))
_ESCAPED = repeated(r'[^"\\\n]++|\\.')
# A single quote that touches a word is a prime or an apostrophe: X' -> Y' holds no string.
_SINGLY_QUOTED = repeated(r"[^'‘’\n]++|(?<=\w)['’](?=\w)")
_STRING = re.compile(
    rf'"(?P<escaped>{_ESCAPED})"'
    r'|[“”„]([^“”"\n]*+)[“”"]'
    rf"|(?<![\w.'’])['‘’]({_SINGLY_QUOTED})['’]"
    r"|`([^`\n]*+)`"
)
_QUOTES = frozenset("\"“”„'‘’`")
_ESCAPE = re.compile(r'\\(["\\])')
_ARROW = re.compile(r"(?:<[-−–]>|<[-−–]|[-−–]>)(?![-<>@])|[→←↔⟶⟵⟷]")
_OTHER_EDGE = re.compile(r"[-<>@−–—=]+")
_ARROWS = str.maketrans(
    {"→": "->", "⟶": "->", "←": "<-", "⟵": "<-", "↔": "<->", "⟷": "<->", "−": "-", "–": "-"}
)
# An unquoted value goes on past a space only beside an operator, so `eps=2 latent` is two attributes.
_PIECE = r'[^\s,;\]\[{}#="]++'
_OPERATORS = r"-+*/^−–·×⋅"
_BARE_VALUE = re.compile(
    _PIECE + repeated(rf"(?:(?<=[{_OPERATORS}(])[^\S\n]++|[^\S\n]++(?=[{_OPERATORS})])){_PIECE}")
)
_BARE_SETTING = re.compile(r"[-\w.,]+")
_COMMAS = re.compile(r",[\s;,]*")
# A comment, a value, or else a mention: a name, a brace, an empty list, or a quote that is never closed.
_MENTION = re.compile(
    rf"#[^\n]*|=\s*+(?:\"{_ESCAPED}\"|{_BARE_VALUE.pattern})?"
    rf"|(?P<mention>{_STRING.pattern}|[\w.][^\s\0-\-/:-@\[-^`{{-~→←↔⟶⟵⟷−–]*|\{{|\[\s*+\]|[\"“„‘'`].*)"
)
_MOST_ATTRIBUTES = 100


class Attribute(NamedTuple):
    key: str
    value: object
    offset: int


def refuse_long_text(text: str) -> None:
    """Count the mentions that are written out, which is many times as fast as reading them."""
    if len(text) > MOST_MENTIONS:
        mentions = (match for match in _MENTION.finditer(text) if match.lastgroup)
        limits.enforce(sum(1 for _ in islice(mentions, MOST_MENTIONS + 1)), MOST_MENTIONS, MENTIONS)


class Scanner:
    """A cursor over model text that always rests on the start of a token, or on the end.

    `blamed` is the offset of what is being worked on, which is the place of any error.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = self.previous_end = self.blamed = 0
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        self.previous_end = offset
        gap = _GAP.match(self.text, offset)
        self.offset = gap.end() if gap else offset

    def peek(self) -> str:
        return self.text[self.offset : self.offset + 1]

    def take(self, char: str) -> bool:
        found = self.peek() == char
        if found:
            self.move_to(self.offset + 1)
        return found

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.offset)
        if match:
            self.move_to(match.end())
        return match

    def commas(self) -> bool:
        return self._match(_COMMAS) is not None

    def place(self, offset: int) -> Place:
        return Place(self.text, offset)

    @property
    def here(self) -> Place:
        """The place of what is being worked on."""
        return self.place(self.blamed)

    def refuse(self, cause: object, offset: int | None = None) -> NoReturn:
        self.blamed = self.offset if offset is None else offset
        raise cause if isinstance(cause, TheoryCheckError) else TheoryCheckError(cause)

    def expected(self, what: str) -> NoReturn:
        found = quoted(self.peek()) if self.peek() else "the end of the text"
        self.refuse(f"expected {what}, found {found}")

    def is_quoted(self, offset: int) -> bool:
        return self.text[offset] in _QUOTES

    def string(self) -> str | None:
        if self.peek() not in _QUOTES:
            return None
        match = self._match(_STRING)
        if match is None and self.previous_end == self.offset > 0 and self.peek() in "'’":
            self.refuse("""a name with a prime or an apostrophe needs double quotes, as in "X'\"""")
        if match is None:
            self.refuse("this quote is not closed on its line")
        return _ESCAPE.sub(r"\1", match["escaped"]) if match.lastgroup else match[match.lastindex or 0]

    def name(self) -> str | None:
        text, start = self.text, self.offset
        match = BARE_NAME.match(text, start)
        if match is None:
            return self.string()
        end = match.end()
        while end < len(text) and not text[end].isascii() and continues_name(text[end]):
            more = BARE_NAME.match(text, end + 1)
            end = more.end() if more else end + 1
        if not text[start:end].strip("."):
            self.refuse(f"{quoted(match[0])} is not a name")
        self.move_to(end)
        return text[start:end]

    def arrow(self) -> str | None:
        """The sign of an edge, if one comes next: ->, <- or <->, or "--" or "@" for one with no direction."""
        if match := self._match(_ARROW):
            return match[0].translate(_ARROWS)
        other = _OTHER_EDGE.match(self.text, self.offset)
        if other is None:
            return None
        sign = other[0]
        if sign in ("-", "−", "–") and self.previous_end == self.offset:
            self.refuse('a name with a hyphen needs double quotes, as in "self-esteem"')
        has_circle = "-" in sign and "@" in sign
        if sign.strip("-−–—") and not has_circle:
            self.refuse(f"{quoted(sign)} is not an edge; write ->, <- or <->")
        self.move_to(other.end())
        return "@" if has_circle else "--"

    def value(self, bare: re.Pattern[str] = _BARE_SETTING) -> str:
        if (text := self.string()) is not None:
            return text
        if match := self._match(bare):
            return match[0]
        self.expected("a value after '='")

    def attributes(self) -> list[Attribute]:
        """The entries of the `[...]` lists that come next."""
        found = []
        while self.peek() == "[":
            opening = self.offset
            self.take("[")
            while not self.take("]"):
                if self.commas():
                    continue
                self.blamed = offset = self.offset
                key = self.name()
                if key is None:
                    self.expected(f"an attribute, or ']' to close the '[' at {self.place(opening)}")
                found.append(Attribute(key, self.value(_BARE_VALUE) if self.take("=") else BARE, offset))
                limits.enforce(len(found), _MOST_ATTRIBUTES, "attributes in one statement")
        return found
