"""FORWARDER"""

# ruff: noqa
from theorycheck.formats.tables.numerals import heading as heading
from theorycheck.formats.tables.numerals import heads_labels as heads_labels

__all__ = ["heading", "heads_labels"]
