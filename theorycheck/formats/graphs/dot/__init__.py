"""Graphviz's DOT language, in and out. `beta` holds a weight and `kind` a variable's kind."""

from theorycheck.formats.graphs.dot.reading import read_dot
from theorycheck.formats.graphs.dot.tokens import is_dot
from theorycheck.formats.graphs.dot.writing import dot_text

__all__ = ["dot_text", "is_dot", "read_dot"]
