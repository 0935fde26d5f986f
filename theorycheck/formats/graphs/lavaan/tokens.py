"""lavaan's text as statements of tokens, with comments dropped and continued lines joined."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, NoReturn

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place

_TOKEN = re.compile(
    r"(?P<gap>[^\S\n]++|\ufeff|[#!].*)|(?P<end>[\n;][\s;]*+)"
    r"""|(?P<string>"[^"\n]*+"|'[^'\n]*+'|“[^“”\n]*+”)"""
    r"|(?P<number>(?:0[xX][\da-fA-F]{1,13}+|(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?)L?(?![\w.]))"
    r"|(?P<name>[\w.\u0300-\u036f]++)"
    r"|(?P<operator>= *+~|~ *+~|~\*~|~RF2?~|<~|~|==|:=|[<>]=?|\|~?)|(?P<sign>\*\*|.)"
)
# What word processors and PDFs make of these signs. Each stays one character, so places stay right.
_PASTED = str.maketrans("∼˜～−–∗×", "~~~--**")
_REMARK = re.compile(r"""[#!].*|"[^"\n]*+"|(?<!\w)'[^'\n]*+'|“[^“”\n]*+”|`[^`\n]*+`""")
_NOT_LAVAAN = re.compile(r"->|<-(?!\s*+[\d.\"'])|[{→←↔]|\s@[-\d.]")
_SEMOPY = re.compile(
    r"""^[^\S\n]*+(?: (?:DEFINE|START|BOUND|CONSTRAINT) \ *+ \( | constraint \ *+ "
    | (?:latent|ordinal|start|bound) \b [^\n~:]*+ :(?!=) | [\w.]++ \ *+ , ) | \bSTART \ *+ \*""",
    re.MULTILINE | re.VERBOSE,
)
_JOINS = frozenset("+-*/^,?")
_R_NAME = re.compile(r"(?:[^\W\d_]|\.(?![\d.]))[\w.\u0300-\u036f]*")
_R_WORD = re.compile(r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(?:_\w+_)?")


class Token(NamedTuple):
    """`kind` is "name", "number", "string", "operator" or "sign".

    A script also has the kinds "brackets" and "call", with tokens `inside`.
    """

    kind: str
    text: str
    place: Place
    inside: Sequence["Token"] = ()


Tokens = list[Token]


def refuse(token: Token, cause: str) -> NoReturn:
    raise TheoryCheckError(f"{token.place}: {cause}")


def is_lavaan(text: str, *, expected: bool = False) -> bool:
    """Whether the text has a formula or is `expected` to, and has nothing that only a graph's text has."""
    if not expected and re.search("[~∼˜～]", text) is None:
        return False
    bare = _REMARK.sub("", text.translate(_PASTED))
    return (expected or "~" in bare) and _NOT_LAVAAN.search(bare) is None


def is_semopy(text: str) -> bool:
    """Whether the text has a command or a form that only semopy reads."""
    return _SEMOPY.search(_REMARK.sub('""', text)) is not None


def statements(text: str) -> Iterator[Tokens]:
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    statement: Tokens = []
    depth, has_ended = 0, False
    for match in _TOKEN.finditer(text.translate(_PASTED)):
        kind = match.lastgroup or ""
        if kind in ("gap", "end"):
            has_ended |= kind == "end"
            continue
        written = match[0].replace(" ", "") if kind == "operator" else match[0]
        if kind == "number":  # R also writes 1L and 0x10.
            written = written.removesuffix("L")
            written = str(int(written, 16)) if "x" in written.lower() else written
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


def is_r_name(name: str) -> bool:
    return bool(_R_NAME.fullmatch(name)) and not _R_WORD.fullmatch(name)


def text_of(tokens: Tokens) -> str:
    return " ".join(token.text for token in tokens)
