"""The words and signs of DOT, refusing those that Graphviz would silently read as something else."""

import re
from collections import Counter
from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.assembly import unoriented_edge
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, placed, repeated

_GAP = r"[\s\ufeff]*+" + repeated(r"(?://[^\n]*+|#[^\n]*+|/\*(?s:.*?)\*/)[\s\ufeff]*+")
_STRING = '"' + repeated(r'[^"\\]++|\\(?s:.)') + '"'
_MORE_STRINGS = repeated(rf"\s*+\+\s*+{_STRING}")
# Graphviz takes all that is not ASCII for letters, even pasted spaces, arrows, dashes and quotes.
_LETTERS = r"[^\s\0-\-/:-@\[-^`{-\x7f\ufeff\u2190-\u21ff\u2794-\u27ff\u2900-\u297f−–—“”„‘]++"
_TOKEN = re.compile(
    rf"{_GAP}(?:(?P<string>{_STRING}{_MORE_STRINGS})"
    rf"|(?P<word>-?[\d.]++[eE][-+]\d+|(?:-(?=[\d.]))?{_LETTERS})"
    rf"|(?P<port>:\s*+(?:{_STRING}|{_LETTERS}|<\w+>))"
    r"|(?P<sign><->|->|--|/\*|;[\s;]*|\S|\Z))"
)
_START = re.compile(
    rf"{_GAP}(?:strict(?!{_LETTERS}){_GAP})?(?:di)?graph(?!{_LETTERS}){_GAP}(?:(?:{_STRING}|-?{_LETTERS}){_GAP})?\{{",
    re.IGNORECASE,
)
_OWN_FORMAT = re.compile(r"\Adigraph \{\n *format=\d+\n")
_TEXTS = re.compile(rf"{_STRING}|#.*")
# What DOT lacks: more arrows and quotes, a bare mark on an edge or a group, and a bare expression.
_OWN_SYNTAX = re.compile(
    r"<-|[→←↔⟶⟵⟷“‘`]|\s'|[\[,\s](?:fixed|tied) *+(?:\]|,[^\[\]\n]{0,99}\])|\} *+\[(?:latent|measured)\]"
    r'|\bbeta *+= *+(?![<"]|(?:-?[\d.]++[eE][-+]\d++|-[\d.]++|[\w.]++)\s*+[\w,;\]"])'
)
_GRAPHVIZ_SYNTAX = re.compile(
    r"//|/\*|\b(?:strict|subgraph)\b|\b(?:node|edge) *+\[|= *+<"
    r"|\b(?:dir|arrow\w++|label|weight|shape|style|color|rank\w*+) *+="
)
_ANGLE = re.compile("[<>]")
_KEYWORDS = frozenset({"strict", "graph", "digraph", "subgraph", "node", "edge"})
_SIGNS = frozenset({"->", "--", "{", "}", "[", "]", "=", ",", ";", ""})
_SLIPS = {
    "<->": "DOT has no '<->': write X -> Y [dir=both] for a hidden common cause",
    "<": "this '<' is never closed; DOT has no '<-', so write the cause first",
    "-": 'a name with a hyphen needs double quotes, as in "self-esteem" and "IL-6"',
    '"': "this quote is never closed",
    "/*": "this comment is never closed",
}
# Graphviz takes about two seconds for this many subgraphs.
_MOST_SUBGRAPHS = 50_000
# An attribute is two words, so an edge with a weight and its label is six.
_MOST_WORDS = MOST_MENTIONS + 3 * limits.EDGES
_MOST = {"->": (limits.EDGES, "edges"), "{": (_MOST_SUBGRAPHS, "subgraphs"), "id": (_MOST_WORDS, "words")}


class Token(NamedTuple):
    """`kind` is "id", "port", a keyword, a sign, or "" at the end."""

    kind: str
    text: str
    start: int
    end: int


def is_dot(text: str) -> bool:
    """Whether the text is a graph of Graphviz's, and no `digraph { }` of the model language."""
    if _START.match(text) is None or _OWN_FORMAT.search(text):
        return False
    return not _OWN_SYNTAX.search(_TEXTS.sub('""', text)) or bool(_GRAPHVIZ_SYNTAX.search(text))


def dot_tokens(text: str) -> list[Token]:
    tokens = [_token(text, 0)]
    counts: Counter[str] = Counter()
    while (last := tokens[-1]).kind:
        tokens.append(token := _token(text, last.end))
        counts[token.kind] += 1
        limits.enforce(counts[token.kind], *_MOST.get(token.kind, (MOST_MENTIONS, MENTIONS)))
        if token.start == last.end and last.kind == "id" and token.kind == "id" and text[token.start] == "-":
            raise TheoryCheckError(f"{Place(text, token.start)}: {_SLIPS['-']}")
    if counts["--"]:
        at = next(index for index, token in enumerate(tokens) if token.kind == "--")
        ends = (tokens[at::-1], tokens[at:])
        first, second = (next((token.text for token in side if token.kind == "id"), "") for side in ends)
        with placed(Place(text, tokens[at].start)):
            raise unoriented_edge(first, second)
    return tokens


def _token(text: str, offset: int) -> Token:
    match = _TOKEN.match(text, offset)
    assert match is not None and match.lastgroup is not None  # The last branch matches anything.
    group = match.lastgroup
    written, (start, end) = match[group], match.span(group)
    if group == "word":
        return Token(written.lower() if written.lower() in _KEYWORDS else "id", written, start, end)
    if group == "string":
        joined = "".join(piece[1:-1] for piece in re.findall(_STRING, written))
        return Token("id", re.sub(r'\\(["\\])|\\\n', r"\1", joined), start, end)
    if group == "port":
        return Token("port", written[1:].strip(), start, end)
    if (sign := ";" if written.startswith(";") else written) in _SIGNS:
        return Token(sign, sign, start, end)
    if written == "<" and not text.startswith("<-", start):
        depth = 0
        for angle in _ANGLE.finditer(text, start):
            depth += 1 if angle[0] == "<" else -1
            if not depth:
                return Token("id", text[end : angle.start()], start, angle.end())
    cause = _SLIPS.get(written, f"{quoted(written)} is no part of DOT, unless it is in double quotes")
    raise TheoryCheckError(f"{Place(text, start)}: {cause}")
