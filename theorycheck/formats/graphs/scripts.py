"""The one model in a script of R or Python. Nothing is run, and what could change the model is refused.

The model is a string in lavaan's syntax with the calls that fit it, a string in `dagitty()`, or `dagify()`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, groupby
from typing import NoReturn

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.graphs.lavaan import read_lavaan
from theorycheck.formats.graphs.lavaan.options import Options, refuse_options
from theorycheck.formats.graphs.lavaan.tokens import Token, Tokens, refuse, text_of
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, placed, repeated
from theorycheck.models.language.statements import read_statements
from theorycheck.models.marks import Mark


def _string(opening: str, closing: str) -> str:
    """A quote between two letters is an apostrophe, as in a comment inside the string."""
    return opening + repeated(rf"[^{closing}\\]++|\\(?s:.)|(?<=\w)[{closing}](?=\w)") + f"[{closing}]"


_STRINGS = (
    r'"{3}(?s:.*?)"{3}',
    r"'{3}(?s:.*?)'{3}",
    _string('"', '"'),
    _string(r"(?<!\w)'", "'"),
    _string("[“”„]", '“”"'),
    _string(r"(?<!\w)[‘’]", "‘’'"),
)
_TEXTS = rf"""(?P<string>{"|".join(_STRINGS)})|(?P<unclosed>(?:["“”„]|(?<!\w)['‘’])(?s:.*))"""
_TEXT_OR_COMMENT = re.compile(rf"[#!].*|{_TEXTS}")
_TOKEN = re.compile(
    rf"(?P<gap>[^\S\n]++|\ufeff|#.*)|(?P<end>[\n;])|{_TEXTS}"
    r"|(?P<name>[\w.\u0300-\u036f]++(?::::?[\w.]++)?|`[^`\n]*+`)"
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<sign><<?-|->>?|%[^%\s]*+%|\|>|[=!<>]=|.)"
)
_TILDE = "[~∼˜～]"
_FORMULA = re.compile(rf"\w\s*+=?\s*+{_TILDE}")
_FIT = re.compile(r"(?:lavaan::)?(?P<lavaan>sem|cfa|growth|lavaan)|(?:\w+\.)?Model")
_GRAPH = re.compile(r"(?:ggdag::|dagitty::)?(?:dagify|(?:as\.)?dagitty)")
# In a text whose strings are "" or, with a formula in them, "~".
_SIGN_OF_A_CALL = re.compile(
    r"(?<![\w.])(?:sem|cfa|growth|lavaan|dagify|dagitty|library|require) *+\(|<-\s*+[\w.:]++\("
)
_SIGN_OF_A_STRING = re.compile(r'(?<!assume)(?:<-|=)\s*+(?:[\w.]++\(|[rf]?"~")')
_PROMPT = re.compile(r"^[>+](?= |$)", re.MULTILINE)
_ESCAPES = {"n": "\n", "t": " ", "\n": "", '"': '"', "'": "'", "\\": "\\"}
_TRUTH = dict.fromkeys(("TRUE", "T", "True", "1"), True) | dict.fromkeys(("FALSE", "F", "False", "0"), False)
_ASSIGNS = ("<-", "<<-", "=", "%<>%")
_CONTINUES = (*_ASSIGNS, "%>%", "|>", "+", "~", ",")
# These can run other code, or refit a model with changes.
_OPAQUE = re.compile(r"(?:\w+::)?(?:source|eval|exec|assign|do\.call|update)")
# These take a model and leave it as it is.
_SHOWS = re.compile(
    r"(?:\w+::)?(?:cat|print|writeLines|message|simulateData|plot|tidy_dagitty|aes|(?:gg|geom_|theme).*)"
)


# Stands before the first part of a statement, after the last, and around them all.
_NOTHING = Token("", "", Place("", -1))


def is_script(text: str) -> bool:
    """Whether the text calls a function of R's, or holds formulas in a string that is no variable's name."""
    if not re.search(rf"{_TILDE}|\(", text):
        return False
    bare = _TEXT_OR_COMMENT.sub(
        lambda m: "" if not m.lastgroup else '"~"' if _FORMULA.search(m[0]) else '""', text
    )
    if _SIGN_OF_A_CALL.search(bare):
        return True
    if bare.strip(" \t\n;\ufeff") == '"~"':
        return not re.fullmatch(r'"[^"\n]*"', text.strip())  # That is how one name is written.
    is_graph = re.search(r"[→←↔]|->|\A\s*+\w*+\s*+\{|\w\s*+\[\w++\s*+[=,\]]", bare) is not None
    if is_graph:
        return re.search(rf"^\s*+'[^']*{_TILDE}[^']*+'\s*+->\s*+[\w.]++\s*+\Z", text) is not None
    return '"~"' in bare and _SIGN_OF_A_STRING.search(bare) is not None


def read_script(text: str, options: object) -> Assembly:
    script = _Script(_PROMPT.sub(" ", text) if text.lstrip().startswith("> ") else text)
    if not script.models:
        raise TheoryCheckError("this script has no model: no string of formulas, dagify() or dagitty()")
    (name, source), *others = script.models
    if others:
        names = listed([f"{name or 'one'} ({part.place})" for name, part in script.models])
        raise TheoryCheckError(f"this script has {len(script.models)} models, so keep one of: {names}")
    if source.kind == "string":
        is_python = source.text.startswith(('"""', "'''"))
        calls = script.calls or ([Options(source.place, {"function": "semopy"})] if is_python else [])
        return read_lavaan(_content(source), options, calls)
    refuse_options(options)
    if source.text.endswith("dagify"):
        return _dagified(source)
    values = [part for _, value in _arguments(source) for part in value]
    if [part.kind for part in values] != ["string"]:
        refuse(source, f"{name or 'this graph'} must be written out as the one string in dagitty()")
    return read_statements(_content(values[0]), Assembly())


def _not_understood(part: Token) -> NoReturn:
    word = f"{part.text}()" if part.kind == "call" else part.text
    refuse(part, f"{quoted(word)} is not understood here, and no code is run: write the model out in full")


def _statements(text: str) -> Iterator[Tokens]:
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    levels: list[Tokens] = [[]]
    for match in _TOKEN.finditer(text + "\n"):
        kind, parts = match.lastgroup or "", levels[-1]
        if kind == "end" and len(levels) == 1 and parts and parts[-1].text not in _CONTINUES:
            yield parts
            levels = [[]]
        if kind in ("gap", "end"):
            continue
        mentions.spend()
        part = Token(kind, match[0].strip("`"), Place(text, match.start()))
        if kind == "unclosed":
            refuse(part, "this quote is not closed")
        elif kind == "close":
            if len(levels) == 1:
                refuse(part, f"this {quoted(part.text)} closes nothing")
            levels.pop()
        elif kind == "open":
            limits.enforce(len(levels), limits.NESTING, "levels of nested brackets")
            levels.append([])
            is_call = part.text == "(" and parts and parts[-1].kind == "name"
            head = parts.pop()._replace(kind="call") if is_call else part._replace(kind="brackets")
            parts.append(head._replace(inside=levels[-1]))
        else:
            parts.append(part)
    if len(levels) > 1:
        refuse(levels[0][-1], "a bracket from here on is never closed")
    yield from filter(None, levels)


def _walk(parts: Sequence[Token], around: Token = _NOTHING) -> Iterator[tuple[Token, Token, Token]]:
    """Each part that is not a field or an argument's name, with the call around it and the part after it."""
    for before, part, after in zip([_NOTHING, *parts], parts, [*parts[1:], _NOTHING], strict=False):
        is_keyword = around.kind and after.text == "=" and part.kind == "name" and around.text != "{"
        if not is_keyword and before.text not in ("$", "@"):
            yield part, around, after
        yield from _walk(part.inside, part)


def _arguments(call: Token) -> list[tuple[str, Tokens]]:
    """Each argument's name, if it has one, and its value."""
    pieces = [
        list(run) for is_comma, run in groupby(call.inside, lambda part: part.text == ",") if not is_comma
    ]
    return [
        (piece[0].text.strip("\"'"), piece[2:]) if len(piece) > 2 and piece[1].text == "=" else ("", piece)
        for piece in pieces
    ]


def _content(string: Token) -> str:
    """What a string holds, after blanks that keep each line and column where the script has it."""
    width = 3 if string.text.startswith(('"""', "'''")) else 1
    blanks = re.sub(r"[^\n]", " ", string.place.text[: string.place.offset + width])
    return blanks + re.sub(
        r"(?s)\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), string.text[width:-width]
    )


class _Script:
    """Finds the models of a script, and the calls that fit one."""

    def __init__(self, text: str) -> None:
        self.calls: list[Options] = []
        self.models: list[tuple[str, Token]] = []
        # What each name holds now, if it is a model, and the names that were ever assigned.
        self._held: dict[str, Token] = {}
        self._assigned: set[str] = set()
        for statement in _statements(text):
            self._read(statement)

    def _read(self, parts: Tokens) -> None:
        target, value = _NOTHING, parts
        if len(parts) > 2 and parts[-2].text in ("->", "->>"):
            target, value = parts[-1], parts[:-2]
        elif len(parts) > 2 and parts[1].text in _ASSIGNS:
            target, value = parts[0], parts[2:]
        name = target.text if target.kind == "name" else ""
        if len(value) == 1 and value[0].kind == "string" and _FORMULA.search(value[0].text):
            if target.kind and not name:
                _not_understood(target)
            self.models.append((name, value[0]))
            self._held[name] = value[0]
            return
        if value[0].text == "function" and _FIT.fullmatch(name):
            _not_understood(value[0])
        models, calls = len(self.models), len(self.calls)
        self._examine(value if name else parts, name)
        if name in self._held and len(self.calls) == calls:
            _not_understood(next((part for part in value if part.kind == "call"), parts[0]))
        self._held.pop(name, None)
        self._assigned.add(name)
        if name and len(self.models) > models and self.models[-1][1].kind == "call":
            self._held[name] = self.models[-1][1]

    def _examine(self, parts: Tokens, name: str) -> None:
        """Take the calls of a statement, and refuse any other use of a model."""
        found = list(_walk(parts))
        calls = [part for part, _, _ in found if part.kind == "call"]
        triples = zip(parts, parts[1:], parts[2:], strict=False)
        piped = {call.place: part for part, sign, call in triples if sign.text in ("%>%", "|>")}
        understood = set()
        for call in calls:
            if _FIT.fullmatch(call.text):
                understood.add(self._fit(call, piped.get(call.place, _NOTHING)).place)
            elif _GRAPH.fullmatch(call.text):
                self.models.append((name, call))
                understood |= {part.place for part, _, _ in _walk([call])}
                for other in calls:
                    if other.place not in understood and not _SHOWS.fullmatch(other.text):
                        _not_understood(other)
            elif _OPAQUE.fullmatch(call.text):
                _not_understood(call)
        first = parts[0]
        is_assignment = first.text != "coordinates" and any(part.text in _ASSIGNS for part in parts)
        for part, around, after in found:
            if part.place in understood or _SHOWS.fullmatch(around.text):
                continue
            held = self._held.get(part.text) if part.kind == "name" else None
            if held and held.kind == "call":
                # Much of dagitty reads a graph. Only an assignment, such as latents(g) <- "U", changes one.
                is_opaque = (is_assignment and first in (around, part)) or after.text in _ASSIGNS
            elif part.kind == "string":
                is_opaque = bool(_FORMULA.search(part.text))
            else:
                is_opaque = bool(held) or (part.text == "~" and not around.kind)
            if is_opaque:
                _not_understood(around if around.kind == "call" else part if held else first)

    def _fit(self, call: Token, piped: Token) -> Token:
        """Take a call that fits a model, and return the part that gives the model."""
        arguments = _arguments(call)
        named = {key: value for key, value in arguments if key}
        positional = [value for key, value in arguments if not key]
        if piped.kind == "string" or (piped.kind and piped.text in self._held):
            positional.insert(0, [piped])
        model, *rest = (
            named.pop("model", None) or named.pop("description", None) or (positional or [[call]]).pop(0)
        )
        function = (match := _FIT.fullmatch(call.text)) and match["lavaan"]
        for value in positional[bool(function) and "data" not in named :]:
            refuse(value[0], f"{quoted(value[0].text)} has no name in this call, and may change the model")
        if len(named) + len(positional) + 1 < len(arguments):
            refuse(call, "an option of this call is given twice")
        if rest or model.kind not in ("string", "name"):
            _not_understood(rest[0] if rest else model)
        if model.kind == "string":
            self.models.append(("", model))
        elif self._held.get(model.text, _NOTHING).kind != "string":
            refuse(model, f"this call fits {quoted(model.text)}, which is no string of formulas above")
        written = {key: self._value(value) for key, value in named.items()}
        self.calls.append(Options(call.place, written | {"function": function or "semopy"}))
        return model

    def _value(self, parts: Tokens) -> object:
        """True, False or None for a literal, and otherwise the text."""
        text = text_of(parts)
        if text in ("NULL", "None", '""', "''"):
            return None
        return text if text in self._assigned else _TRUTH.get(text, text)


def _dagified(call: Token) -> Assembly:
    """ggdag's `y ~ a + b` is an edge from each, and `y ~~ a + b` a `<->` with each."""
    parts = Assembly()
    arguments = _arguments(call)
    for formula in (value for key, value in arguments if not key):
        is_arc = text_of(formula[1:3]) == "~ ~"
        head = ["name", "~", "~"] if is_arc else ["name", "~"]
        for part, wanted in zip(formula, chain(head, cycle(["name", "+"])), strict=False):
            if wanted not in (part.kind, part.text) or part.text in (".", "0", "1"):
                _not_understood(part)
        if len(formula) < 3 or formula[-1].kind != "name":
            refuse(formula[-1], "expected a formula such as y ~ x + z")
        for part in formula[len(head) :: 2]:
            with placed(part.place):
                pair = parts.add_variable(formula[0].text), parts.add_variable(part.text)
                parts.connect(pair if is_arc else pair[::-1], None, bidirected=is_arc, place=part.place)
    for key, value in arguments:
        if key in ("exposure", "outcome", "latent"):
            for string in _strings(value):
                with placed(string.place):
                    parts.mark(parts.known(string.text[1:-1], f"{key} variable"), Mark(key))
        elif key in ("labels", "coords"):
            parts.notices.append(
                f"{value[0].place}: the {key} of dagify() only change its picture, and are left out"
            )
        elif key:
            refuse(value[0], f"dagify() has no argument {quoted(key)}")
    return parts


def _strings(value: Tokens) -> Tokens:
    """The strings of `"a"`, `c("a", "b")` or `NULL`."""
    if text_of(value) == "c" and value[0].kind == "call":
        value = [part for part in value[0].inside if part.text != ","]
    value = [part for part in value if part.text != "NULL"]
    for part in value:
        if part.kind != "string":
            _not_understood(part)
    return value
