"""Tables of text that line up in a terminal, where a character may be two cells wide, or none."""

from collections.abc import Sequence

_GAP = "  "


def display_width(text: str) -> int:
    """The number of terminal cells that `text` fills."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def aligned(table: Sequence[Sequence[str]], *, right: bool = False) -> list[str]:
    """One line for each row, with the cells padded to the width of their columns."""
    widths = [max(map(display_width, column)) for column in zip(*table, strict=True)]

    def padded(cell: str, width: int) -> str:
        padding = " " * (width - display_width(cell))
        return padding + cell if right else cell + padding

    return [_GAP.join(map(padded, row, widths)).rstrip() for row in table]
