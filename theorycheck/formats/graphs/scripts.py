"""The one model in a script of R or Python. Nothing is run, and what could change the model is refused.

The model is a string in lavaan's syntax with the calls that fit it, a string in `dagitty()`, or `dagify()`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.graphs.foreign import finish
from theorycheck.formats.graphs.lavaan import read_lavaan
from theorycheck.formats.graphs.lavaan.options import Options, refuse_options
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, placed, repeated
from theorycheck.models.language.statements import read_statements
from theorycheck.models.marks import Mark
from theorycheck.models.model import Model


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


class Part(NamedTuple):
    """`kind` is "name", "string", "sign", "brackets" or "call". The last two have parts `inside`."""

    kind: str
    text: str
    place: Place
    inside: Sequence["Part"] = ()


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


def read_script(text: str, measured: object, latent: object, options: object) -> Model:
    script = _Script(_PROMPT.sub(" ", text) if text.lstrip().startswith("> ") else text)
    name, source = script.model()
    if source.kind == "string":
        is_python = source.text.startswith(('"""', "'''"))
        calls = script.calls or ([Options(source.place, {"function": "semopy"})] if is_python else [])
        return read_lavaan(_content(source), measured, latent, options, calls)
    refuse_options(options)
    if source.text.endswith("dagify"):
        return finish(_dagified(source), measured, latent)
    arguments = _arguments(source)
    if len(arguments) != 1 or [part.kind for part in arguments[0][1]] != ["string"]:
        _refuse(source, f"{name or 'this graph'} must be written out as the one string in dagitty()")
    return finish(read_statements(_content(arguments[0][1][0]), Assembly()), measured, latent)


def _refuse(part: Part, cause: str) -> NoReturn:
    raise TheoryCheckError(f"{part.place}: {cause}")


def _not_understood(part: Part) -> NoReturn:
    word = f"{part.text}()" if part.kind == "call" else part.text
    _refuse(part, f"{quoted(word)} is not understood here, and no code is run: write the model out in full")


def _statements(text: str) -> Iterator[list[Part]]:
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    levels: list[list[Part]] = [[]]
    for match in _TOKEN.finditer(text + "\n"):
        kind, parts = match.lastgroup or "", levels[-1]
        if kind == "end" and len(levels) == 1 and parts and parts[-1].text not in _CONTINUES:
            yield parts
            levels = [[]]
        if kind in ("gap", "end"):
            continue
        mentions.spend()
        part = Part(kind, match[0].strip("`"), Place(text, match.start()))
        if kind == "unclosed":
            _refuse(part, "this quote is not closed")
        elif kind == "close":
            if len(levels) == 1:
                _refuse(part, f"this {quoted(part.text)} closes nothing")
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
        _refuse(levels[0][-1], "a bracket from here on is never closed")
    yield from filter(None, levels)


def _walk(
    parts: Sequence[Part], around: Part | None = None
) -> Iterator[tuple[Part, Part | None, Part | None]]:
    """Each part that is not a field or an argument's name, with the call around it and the part after it."""
    for before, part, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
        is_keyword = around and after and after.text == "=" and part.kind == "name" and around.text != "{"
        if not is_keyword and not (before and before.text in ("$", "@")):
            yield part, around, after
        yield from _walk(part.inside, part)


def _arguments(call: Part) -> list[tuple[str, list[Part]]]:
    """Each argument's name, if it has one, and its value."""
    pieces: list[list[Part]] = [[]]
    for part in call.inside:
        if part.text == ",":
            pieces.append([])
        else:
            pieces[-1].append(part)
    return [
        (piece[0].text.strip("\"'"), piece[2:]) if len(piece) > 2 and piece[1].text == "=" else ("", piece)
        for piece in filter(None, pieces)
    ]


def _content(string: Part) -> str:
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
        self._models: list[tuple[str, Part]] = []
        # What each name holds now, if it is a model, and the names that were ever assigned.
        self._held: dict[str, Part] = {}
        self._assigned: set[str] = set()
        for statement in _statements(text):
            self._read(statement)

    def model(self) -> tuple[str, Part]:
        if not self._models:
            raise TheoryCheckError("this script has no model: no string of formulas, dagify() or dagitty()")
        if len(self._models) > 1:
            names = listed([f"{name or 'one'} ({part.place})" for name, part in self._models])
            raise TheoryCheckError(f"this script has {len(self._models)} models, so keep one of: {names}")
        return self._models[0]

    def _read(self, parts: list[Part]) -> None:
        target, value = None, parts
        if len(parts) > 2 and parts[-2].text in ("->", "->>"):
            target, value = parts[-1], parts[:-2]
        elif len(parts) > 2 and parts[1].text in _ASSIGNS:
            target, value = parts[0], parts[2:]
        name = target.text if target and target.kind == "name" else ""
        if len(value) == 1 and value[0].kind == "string" and _FORMULA.search(value[0].text):
            if target and not name:
                _not_understood(target)
            self._models.append((name, value[0]))
            self._held[name] = value[0]
            return
        if value and value[0].text == "function" and _FIT.fullmatch(name):
            _not_understood(value[0])
        models, calls = len(self._models), len(self.calls)
        self._examine(parts if name == "" else value, name)
        if name in self._held and len(self.calls) == calls:
            _not_understood(next((part for part in value if part.kind == "call"), parts[0]))
        self._held.pop(name, None)
        self._assigned.add(name)
        if name and len(self._models) > models and self._models[-1][1].kind == "call":
            self._held[name] = self._models[-1][1]

    def _examine(self, parts: list[Part], name: str) -> None:
        """Take the calls of a statement, and refuse any other use of a model."""
        found = list(_walk(parts))
        triples = zip(parts, parts[1:], parts[2:], strict=False)
        piped = {call.place.offset: part for part, sign, call in triples if sign.text in ("%>%", "|>")}
        understood = set()
        for part in (part for part, _, _ in found if part.kind == "call"):
            if _FIT.fullmatch(part.text):
                understood.add(self._fit(part, piped.get(part.place.offset)).place.offset)
            elif _GRAPH.fullmatch(part.text):
                self._models.append((name, part))
                understood |= {each.place.offset for each, _, _ in _walk([part])}
                for other, _, _ in found:
                    is_outside = other.kind == "call" and other.place.offset not in understood
                    if is_outside and not _SHOWS.fullmatch(other.text):
                        _not_understood(other)
            elif _OPAQUE.fullmatch(part.text):
                _not_understood(part)
        is_assignment = any(part.text in _ASSIGNS for part in parts)
        for part, around, after in found:
            held = self._held.get(part.text) if part.kind == "name" else None
            if part.place.offset in understood:
                continue
            if held and held.kind == "call":
                # Much of dagitty reads a graph. Only an assignment, such as latents(g) <- "U", changes one.
                is_target = is_assignment and (around or part) is parts[0] and parts[0].text != "coordinates"
                is_opaque = is_target or bool(after and after.text in _ASSIGNS)
            elif part.kind == "string":
                is_opaque = _FORMULA.search(part.text) is not None
            else:
                is_opaque = bool(held or (part.text == "~" and not around))
            if is_opaque and not (around and _SHOWS.fullmatch(around.text)):
                _not_understood(
                    around if around and around.kind == "call" else parts[0] if held is None else part
                )

    def _fit(self, call: Part, piped: Part | None) -> Part:
        """Take a call that fits a model, and return the part that gives the model."""
        arguments = _arguments(call)
        named = {key: value for key, value in arguments if key}
        positional = [value for key, value in arguments if not key]
        if piped and (piped.text in self._held or piped.kind == "string"):
            positional.insert(0, [piped])
        model = named.pop("model", None) or named.pop("description", None) or (positional or [[call]]).pop(0)
        function = (match := _FIT.fullmatch(call.text)) and match["lavaan"]
        for value in positional[bool(function) and "data" not in named :]:
            _refuse(value[0], f"{quoted(value[0].text)} has no name in this call, and may change the model")
        if len(named) + len(positional) + 1 < len(arguments):
            _refuse(call, "an option of this call is given twice")
        if len(model) == 1 and model[0].kind == "string":
            self._models.append(("", model[0]))
        elif len(model) > 1 or model[0].kind != "name":
            _not_understood(model[len(model) > 1])
        elif model[0].text not in self._held or self._held[model[0].text].kind != "string":
            _refuse(model[0], f"this call fits {quoted(model[0].text)}, which is no string of formulas above")
        written = {key: self._value(value) for key, value in named.items()}
        self.calls.append(Options(call.place, written | {"function": function or "semopy"}))
        return model[0]

    def _value(self, parts: list[Part]) -> object:
        """True, False or None for a literal, and otherwise the text."""
        text = " ".join(part.text for part in parts)
        if text in ("NULL", "None", '""', "''"):
            return None
        return text if text in self._assigned else _TRUTH.get(text, text)


def _dagified(call: Part) -> Assembly:
    """ggdag's `y ~ a + b` is an edge from each, and `y ~~ a + b` a `<->` with each."""
    parts = Assembly()
    arguments = _arguments(call)
    for formula in (value for key, value in arguments if not key):
        tildes = 1 + ("".join(part.text for part in formula[1:3]) == "~~")
        expected = ["name", *["~"] * tildes, *["name", "+"] * len(formula)]
        for part, wanted in zip(formula, expected, strict=False):
            if wanted not in (part.kind, part.text) or part.text in (".", "0", "1"):
                _not_understood(part)
        if len(formula) < 3 or formula[-1].kind != "name":
            _refuse(formula[-1], "expected a formula such as y ~ x + z")
        for part in formula[1 + tildes :: 2]:
            with placed(part.place):
                child, other = parts.add_variable(formula[0].text), parts.add_variable(part.text)
                edge = (child, other) if tildes == 2 else (other, child)
                parts.connect(edge, None, bidirected=tildes == 2, place=part.place)
    for key, value in arguments:
        if key in ("exposure", "outcome", "latent"):
            for string in _strings(value):
                with placed(string.place):
                    parts.mark(parts.known(string.text[1:-1], key), Mark(key))
        elif key in ("labels", "coords"):
            parts.notices.append(
                f"{value[0].place}: the {key} of dagify() only change its picture, and are left out"
            )
        elif key:
            _refuse(value[0], f"dagify() has no argument {quoted(key)}")
    return parts


def _strings(value: list[Part]) -> list[Part]:
    """The strings of `"a"`, `c("a", "b")` or `NULL`."""
    if len(value) == 1 and (value[0].kind, value[0].text) == ("call", "c"):
        value = [part for part in value[0].inside if part.text != ","]
    value = [part for part in value if part.text != "NULL"]
    for part in value:
        if part.kind != "string":
            _not_understood(part)
    return value
