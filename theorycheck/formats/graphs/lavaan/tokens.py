"""lavaan's text as statements of tokens, with comments dropped and continued lines joined."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, NoReturn

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, repeated

_NAME = r"[\w.\u0300-\u036f]++"
_TOKEN = re.compile(
    r"(?P<gap>[^\S\n]++|\ufeff|[#!].*)|(?P<end>[\n;][\s;]*+)"
    r"""|(?P<string>"[^"\n]*+"|'[^'\n]*+'|“[^“”\n]*+”)"""
    rf"|(?P<number>(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?(?![\w.]))|(?P<name>{_NAME})"
    r"|(?P<operator>= *+~|~ *+~|~\*~|~RF2?~|<~|~|==|:=|[<>]=?|\|~?)|(?P<sign>\*\*|.)"
)
# What word processors and PDFs make of these signs. Each stays one character, so places stay right.
_PASTED = str.maketrans(dict.fromkeys("∼˜～", "~") | dict.fromkeys("−–", "-") | dict.fromkeys("∗×", "*"))
_PREAMBLE = repeated(r"\s++|#.*+")
# A model as R or Python holds it: the assignment of one string, after any comments.
_ASSIGNED = re.compile(
    rf"""\A{_PREAMBLE}(?P<open>(?:{_NAME}\s*+(?:<-|=)\s*+)?(?P<quote>"{{3}}|'{{3}}|["']))"""
    r"(?s:.*)(?P<close>(?P=quote))[\s;]*+\Z"
)
_REMARK = re.compile(r"""[#!].*|"[^"\n]*+"|(?<!\w)'[^'\n]*+'|“[^“”\n]*+”|`[^`\n]*+`""")
_NOT_LAVAAN = re.compile(r"->|<-(?!\s*+[\d.\"'])|[{→←↔]|\s@[-\d.]")
_JOINS = frozenset("+-*/^,?")


class Token(NamedTuple):
    """`kind` is "name", "number", "string", "operator" or "sign"."""

    kind: str
    text: str
    place: Place


Tokens = list[Token]


def refuse(token: Token, cause: str) -> NoReturn:
    raise TheoryCheckError(f"{token.place}: {cause}")


def _unwrapped(text: str) -> str:
    text = text.translate(_PASTED)
    match = _ASSIGNED.match(text)
    if match is None or match["quote"] in re.sub(r"#.*", "", text[match.end("open") : match.start("close")]):
        return text
    if match["open"] == match["quote"] and len(match["quote"]) == 1 and "\n" not in text.strip():
        return text  # One quoted name of the model language.
    head = re.sub(r"[^\n]", " ", text[: match.end("open")])
    return head + text[len(head) : match.start("close")]


def is_lavaan(text: str, *, expected: bool = False) -> bool:
    """Whether the text has a formula or is `expected` to, and has nothing that only a graph's text has."""
    if not expected and re.search("[~∼˜～]", text) is None:
        return False
    bare = _REMARK.sub("", _unwrapped(text))
    return (expected or "~" in bare) and _NOT_LAVAAN.search(bare) is None


def statements(text: str) -> Iterator[Tokens]:
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    statement: Tokens = []
    depth, has_ended = 0, False
    for match in _TOKEN.finditer(_unwrapped(text)):
        kind = match.lastgroup or ""
        if kind in ("gap", "end"):
            has_ended |= kind == "end"
            continue
        written = match[0].replace(" ", "") if kind == "operator" else match[0]
        token = Token(kind, written, Place(text, match.start()))
        if has_ended and statement and not depth and not (_joins(token) or _joins(statement[-1])):
            yield statement
            statement = []
        mentions.spend()
        statement.append(token)
        depth, has_ended = depth + (written == "(") - (written == ")"), False
        if depth < 0:
            refuse(token, "this ')' closes nothing")
    if depth:
        refuse(next(token for token in statement if token.text == "("), "a '(' from here on is never closed")
    if statement:
        yield statement


def _joins(token: Token) -> bool:
    return token.kind == "operator" or token.text in _JOINS


def split(tokens: Tokens, signs: Collection[str], around: Token) -> list[Tokens]:
    """The parts between those `signs` that are outside brackets. `around` is blamed for an empty whole."""
    parts: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if depth or token.text not in signs:
            parts[-1].append(token)
        elif not parts[-1]:
            refuse(token, f"something is missing before this {quoted(token.text)}")
        else:
            parts.append([])
            around = token
    if not parts[-1]:
        refuse(around, f"something is missing beside this {quoted(around.text)}")
    return parts


def text_of(tokens: Tokens) -> str:
    return " ".join(token.text for token in tokens)
