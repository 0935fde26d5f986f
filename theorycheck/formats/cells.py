"""FORWARDER"""

# ruff: noqa
from theorycheck.formats.arrays import Cells as Cells
from theorycheck.formats.arrays import RowCells as RowCells
from theorycheck.formats.arrays import SparseCells as SparseCells

__all__ = ["Cells", "RowCells", "SparseCells"]
