"""Numbers that stand for a missing value: those that the user names, and those that a column gives away."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.core.numerics import Flags, Floats, Indices
from theorycheck.models.names import clean_name

# What code books use: 9, 99, 999.9, 97, 998, 77, 888, their negatives, and -1 to -9.
_CUSTOMARY = re.compile(r"-?(9+(\.9+)?|9+[5-8]|77+|88+|666+)|-[1-9]|-9+0+")
# A code book has at most so many codes at one end of a scale.
_MOST_CODES = 5
# The chance below which a pile of equal values is no accident: at a customary code, and elsewhere.
_CUSTOMARY_CHANCE, _OTHER_CHANCE = 1e-4, 1e-7
# A pile is this many times as high as those beside it.
_PILE = 3
# A scale with fewer values may have any gaps, as the doses of an experiment do.
_MANY_VALUES = 12
# A code beyond this size is taken on a single row, if it lies further out than the rest spreads.
_LONG_CODE = 90
# A code matches to the precision of a 32-bit float, in which it may have been stored.
_SAME = 1e-7


def coded_cells(missing: object, names: Sequence[str], values: Floats) -> Flags:
    """The cells that hold a code which `missing` names: a number, a list, or either by column."""
    by_column = missing if isinstance(missing, Mapping) else dict.fromkeys(names, missing)
    coded = np.zeros(values.shape, dtype=bool)
    for key, codes in by_column.items():
        if (name := clean_name(key)) not in names:
            raise unknown_name(name, names, "column with a code for missing values")
        column = values[:, names.index(name)]
        for code in codes if isinstance(codes, Iterable) and not isinstance(codes, str | bytes) else [codes]:
            number = _code(code)
            coded[:, names.index(name)] |= (column == number) | (
                not number.is_integer() and np.abs(column - number) <= _SAME * abs(number)
            )
    return coded


def _code(code: object) -> float:
    try:
        if isinstance(code, Real | str) and not isinstance(code, bool) and math.isfinite(float(code)):
            return float(code)
    except (ValueError, OverflowError):
        pass
    raise TheoryCheckError(
        f"the way to treat missing values must be 'error', 'drop' or their numeric codes, not {quoted(code)}"
    )


def code_text(code: float) -> str:
    return f"{code + 0.0:.15g}"


def suspected_codes(values: Floats, counts: Indices) -> list[int]:
    """The places of likely codes among a column's distinct `values`, which rise and occur `counts` times."""
    kept = np.arange(len(values))
    for _ in range(2):
        kept = kept[: len(kept) - _codes_at_end(values[kept], counts[kept])][::-1]
    for place in kept[np.argsort(-counts[kept], kind="stable")[:_MOST_CODES]]:
        if len(kept) >= _MANY_VALUES and _is_customary(values[place]):
            # Inside the range, a code has to tower over every ordinary value but a floor or ceiling.
            others = [p for p in kept[1:-1][np.argsort(-counts[kept[1:-1]])[: _MOST_CODES + 1]] if values[p]]
            highest = max((counts[p] for p in others if not _is_customary(values[p])), default=math.inf)
            if _towers(counts[place], highest):
                kept = kept[kept != place]
    return np.setdiff1d(np.arange(len(values)), kept).tolist()  # type: ignore[no-any-return]


def _is_customary(value: float) -> bool:
    return _CUSTOMARY.fullmatch(f"{value:.7g}" if value % 1 else code_text(value)) is not None


def _towers(count: float, beside: float) -> bool:
    """Whether `count` exceeds `_PILE` times `beside` by more than Poisson counts would."""
    return bool(math.sqrt(count) - math.sqrt(_PILE * beside) > 1)


def _codes_at_end(values: Floats, counts: Indices) -> int:
    """How many of the last `values` stand apart from the rest."""
    found = 0
    for taken in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        rest, block, rows = (
            values[:-taken],
            values[-taken:][: taken - found],
            counts[-taken:][: taken - found],
        )
        is_customary = all(map(_is_customary, block))
        if not is_customary and (len(block) > 1 or len(rest) < _MANY_VALUES):
            break
        with np.errstate(over="ignore"):
            gap, step = abs(block[0] - rest[-1]), np.abs(np.diff(rest)).min()
            is_far = gap > abs(rest[-1] - rest[0])
        # In a falling tail, each further row is at most this likely to land on the same few values.
        log_chance = (rows.sum() - len(block)) * min(0.0, math.log(len(block) * step) - math.log(gap))
        beside = counts[:-taken][-_PILE:].max()
        if is_customary:
            is_only_negative = block.max() < 0 <= rest.min() and len(rest) >= _MANY_VALUES
            is_code = (
                log_chance < math.log(_CUSTOMARY_CHANCE)
                or (is_far and np.abs(block).min() > _LONG_CODE)
                or (is_only_negative and (gap > _MANY_VALUES * step or _towers(rows.max(), beside)))
            )
        else:
            is_code = log_chance < math.log(_OTHER_CHANCE) and gap > _PILE * step and _towers(rows[0], beside)
            # A floor or a ceiling is a pile too, but the rest comes close to it.
            is_code = (
                is_code
                and gap > abs(rest[-1] - rest[-_MANY_VALUES])
                and gap > abs(rest[-1] - np.median(rest)) / _PILE
            )
        found = taken if is_code else found
    return found
