"""FORWARDER"""

# ruff: noqa
from theorycheck.algebra.elimination import Vector as Vector
from theorycheck.algebra.elimination import add_multiple as add_multiple
from theorycheck.algebra.elimination import combination as combination
from theorycheck.algebra.elimination import plus_multiple as plus_multiple
from theorycheck.algebra.elimination import sum_of_products as sum_of_products

__all__ = ["Vector", "add_multiple", "combination", "plus_multiple", "sum_of_products"]
