"""The model syntax of lavaan and semopy."""

from theorycheck.formats.graphs.lavaan.reading import read_lavaan
from theorycheck.formats.graphs.lavaan.tokens import is_lavaan
from theorycheck.formats.graphs.lavaan.writing import lavaan_text

__all__ = ["is_lavaan", "lavaan_text", "read_lavaan"]
