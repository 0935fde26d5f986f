"""Effects that were estimated from data."""

from theorycheck.estimate.effects import EffectEstimate, Interval
from theorycheck.models.names import name_text
from theorycheck.render.notation import number
from theorycheck.render.tables.table import Answer, Cell, Table, sentence


def _warnings(warnings: list[str]) -> list[Cell]:
    return [[Answer("fails", "Warning"), f": {text}"] for text in warnings]


def _set_text(intervals: tuple[Interval, ...]) -> str:
    return ", or ".join(" to ".join(map(number, interval)) for interval in intervals)


def estimate_table(effect: EffectEstimate) -> Table:
    pair = f"{name_text(effect.cause)} on {name_text(effect.outcome)}"
    notes = [sentence(remark) for remark in (*effect._remarks(), effect.advice) if remark]
    row = [pair, effect.value_text, _set_text(effect.intervals)]
    return Table(
        ["Effect", "Estimate", "95% confidence set"], [row], _warnings(effect.warnings), notes, effect.notices
    )
