"""The characters of the model language: names, arrows, attribute lists and places."""

import re
from typing import NamedTuple, NoReturn

from theorycheck.errors import LimitError, TheoryCheckError, quoted
from theorycheck.models.names import BARE_NAME

_GAP = re.compile(r"(?:[\s;\ufeff]+|#[^\n]*)*+")
_STRAIGHT = re.compile(r'"((?:[^"\\\n]+|\\.)*+)"')
_CURLY = re.compile(r'[“”„]([^“”"\n]*)[“”"]')
_ESCAPE = re.compile(r'\\(["\\])')
_ARROW = re.compile(r"(?:<[-−–]>|<[-−–]|[-−–]>)(?![-<>@])|[→←↔⟶⟵⟷]")
_OTHER_EDGE = re.compile(r"[-<>@−–—=]+")
_ARROWS = str.maketrans(
    {"→": "->", "⟶": "->", "←": "<-", "⟵": "<-", "↔": "<->", "⟷": "<->", "−": "-", "–": "-"}
)
# An unquoted value runs to the next separator, or to the next `key=`.
_BARE_VALUE = re.compile(r'(?:[^\s,;\]\[{}#="]+|[^\S\n]++(?!\w+\s*=))*+')
_BARE_SETTING = re.compile(r"[-\w.,]+")


_COMMAS = re.compile(r"(?:,[\s;]*)++")
_MOST_ATTRIBUTES = 100


class Attribute(NamedTuple):
    key: str
    value: str | None
    offset: int


class Scanner:
    """A cursor over model text that always rests on the start of a token, or on the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = 0
        self.previous_end = 0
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

    def place(self, offset: int) -> str:
        line = self.text.count("\n", 0, offset) + 1
        column = offset - self.text.rfind("\n", 0, offset)
        return f"line {line}, column {column}"

    def refuse(self, cause: str, offset: int | None = None) -> NoReturn:
        raise TheoryCheckError(f"{self.place(self.offset if offset is None else offset)}: {cause}")

    def expected(self, what: str) -> NoReturn:
        found = quoted(self.peek()) if self.peek() else "the end of the text"
        self.refuse(f"expected {what}, found {found}")

    def string(self) -> str | None:
        if match := self._match(_STRAIGHT):
            return _ESCAPE.sub(r"\1", match[1])
        if match := self._match(_CURLY):
            return match[1]
        if self.peek() in ('"', "“", "”", "„"):
            self.refuse("this quote is not closed on its line")
        return None

    def name(self) -> str | None:
        if (text := self.string()) is not None:
            return text
        start = self.offset
        match = self._match(BARE_NAME)
        if match and not match[0].strip("."):
            self.refuse(f"{quoted(match[0])} is not a name", start)
        return match[0] if match else None

    def arrow(self) -> str | None:
        """One of ->, <- and <->, if it comes next. Any other kind of edge is refused."""
        if match := self._match(_ARROW):
            return match[0].translate(_ARROWS)
        other = _OTHER_EDGE.match(self.text, self.offset)
        if other is None:
            return None
        sign = other[0]
        if sign in ("-", "−", "–") and self.previous_end == self.offset:
            self.refuse('a name with a hyphen needs double quotes, as in "self-esteem"')
        if "@" in sign:
            self.refuse(f"{quoted(sign)} is a partly undirected edge of a PAG; the model must be a DAG")
        if not sign.strip("-−–—"):
            self.refuse(f"{quoted(sign)} is an undirected edge; write ->, <- or <->, or quote the whole name")
        self.refuse(f"{quoted(sign)} is not an edge; write ->, <- or <->")

    def setting_value(self) -> str:
        if (text := self.string()) is not None:
            return text
        if match := self._match(_BARE_SETTING):
            return match[0]
        self.expected("a value after '='")

    def attributes(self) -> list[Attribute]:
        """The entries of the `[...]` lists that come next."""
        found: list[Attribute] = []
        while self.peek() == "[":
            opening = self.offset
            self.take("[")
            while not self.take("]"):
                if self.commas():
                    continue
                offset = self.offset
                key = self.name()
                if key is None:
                    self.expected(f"an attribute, or ']' to close the '[' at {self.place(opening)}")
                if len(found) == _MOST_ATTRIBUTES:
                    raise LimitError(
                        f"{self.place(offset)}: a statement takes at most {len(found)} attributes"
                    )
                found.append(Attribute(key, self._attribute_value() if self.take("=") else None, offset))
        return found

    def _attribute_value(self) -> str:
        if (text := self.string()) is not None:
            return text
        match = _BARE_VALUE.match(self.text, self.offset)
        if not match or not match[0].strip():
            self.expected("a value after '='")
        self.move_to(match.end())
        return match[0].strip()
