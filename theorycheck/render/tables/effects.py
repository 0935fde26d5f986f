"""Total effects, and the remedies for one."""

from collections.abc import Sequence
from contextlib import suppress

from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.results import Remedies, Remedy
from theorycheck.identify.unknown.effect import ClassEffect
from theorycheck.models.names import name_text
from theorycheck.render.tables.table import Cell, Table, columns_in_use, grounds, joined, sentence, yes_or_no

OR = " \xa0or\xa0 "
_BIAS, _FORMULA, _COVARIANCES = "Bias", "From the mixing matrix", "From covariances alone"
_FEW_VALUES = {"finite": "finitely many values; no formula was found", "infinite": "infinitely many values"}


def question(effect: Effect) -> str:
    """What the analyst is taken to know."""
    if not isinstance(effect, KnownEffect):
        return "with the graph unknown" if isinstance(effect, ClassEffect) else ""
    return "with the graph known" if effect.graph is effect.model else "on the given graph"


def pair_text(effect: Effect) -> str:
    return f"{name_text(effect.cause)} on {name_text(effect.outcome)}"


def _by_covariances(effect: KnownEffect) -> Cell:
    if effect.covariance_formula is not None:
        return [effect.covariance_formula, f", {effect.covariance_method}"]
    return _FEW_VALUES.get(effect.by_covariances or "", f"undecided: {effect.covariance_method}")


def formulas(effect: Effect) -> dict[str, Cell]:
    """What a given graph adds to an effect's values, by label."""
    found: dict[str, Cell] = {}
    if not isinstance(effect, KnownEffect) or effect.count == "none":
        return found
    if effect.graph is not effect.model:
        with suppress(LimitError):
            effect._expanded(limits.SHOWN_TERMS)
            found |= {_BIAS: joined(effect.bias, OR)} if effect.bias else {}
    try:
        found |= {} if effect.formula is None else {_FORMULA: effect.formula}
    except LimitError as error:
        found[_FORMULA] = f"the formula takes {error}"
    return found | {_COVARIANCES: _by_covariances(effect)}


def column_key(effect: Effect) -> list[str]:
    """How the columns in the effect's formula are told apart."""
    with suppress(LimitError):
        if isinstance(effect, KnownEffect):
            return [f"The column {name_text(name)} is {words}." for name, words in effect.columns.items()]
    return []


def _footnote(effect: Effect) -> str:
    doubt = [sentence(effect.verdict.reason)] * (effect.identified is None)
    # The scope of an effect on a given graph says so itself.
    unknown = [sentence(question(effect))] * isinstance(effect, ClassEffect)
    return " ".join([*unknown, grounds(effect.verdict), *doubt])


def effects_table(effects: Sequence[Effect], notices: Sequence[str] = ()) -> Table:
    """A row for each effect. Where they rest on different grounds, each row names its note."""
    footnotes = list(map(_footnote, effects))
    numbers = {text: f"({number})" for number, text in enumerate(dict.fromkeys(footnotes), start=1)}
    if len(numbers) == 1:
        numbers = dict.fromkeys(numbers, "")
    records: list[dict[str, Cell]] = [
        {
            "Effect of": pair_text(effect),
            "Identified": yes_or_no(effect.verdict.status),
            "Value": joined(effect.shown_values, OR),
            **formulas(effect),
            "Note": numbers[footnote],
        }
        for effect, footnote in zip(effects, footnotes, strict=True)
    ]
    keys = ("Effect of", "Identified", "Value", _BIAS, _FORMULA, _COVARIANCES, "Note")
    notes = [f"{number} {text}".lstrip() for text, number in numbers.items()]
    notes += dict.fromkeys(line for effect in effects for line in column_key(effect))
    return Table(*columns_in_use(keys, records), (), notes, notices)


def _remedy_row(number: int, remedy: Remedy) -> list[Cell]:
    return [str(number), remedy._words, _by_covariances(remedy.effect)]


def remedies_table(remedies: Remedies) -> Table:
    return Table(
        ("", "Change", "Then, from covariances alone"),
        [_remedy_row(number, remedy) for number, remedy in enumerate(remedies, start=1)],
        [remedies.summary],
        [grounds(remedies.effect.verdict)],
        remedies.effect.notices,
    )
