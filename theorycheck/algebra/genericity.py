"""Cheap proofs that weights hide no coincidence."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import sympy

Key = TypeVar("Key", bound=Hashable)


def possibly_related(entries: Mapping[Key, sympy.Expr]) -> list[Key]:
    """The entries left after setting aside, again and again, one with a symbol that no other has.

    Each entry set aside is transcendental over the rest, so it acts as a symbol of its own.
    """
    left = {key: entry.free_symbols for key, entry in entries.items()}
    users: dict[sympy.Symbol, set[Key]] = {}
    for key, symbols in left.items():
        for symbol in symbols:
            users.setdefault(symbol, set()).add(key)
    private = [symbol for symbol, keys in users.items() if len(keys) == 1]
    while private:
        for key in list(users[private.pop()]):
            for symbol in left.pop(key):
                users[symbol].discard(key)
                if len(users[symbol]) == 1:
                    private.append(symbol)
    return list(left)


def has_generic_minors(entries: Mapping[tuple[int, int], sympy.Expr]) -> bool:
    """True only if every minor vanishes just when it would with a symbol of its own at each entry.

    That is so when the possibly related entries, as edges between rows and columns, form a forest:
    a forest has at most one perfect matching, so nothing can cancel.
    """
    leader: dict[tuple[str, int], tuple[str, int]] = {}

    def find(node: tuple[str, int]) -> tuple[str, int]:
        while node in leader:
            leader[node] = leader.get(leader[node], leader[node])
            node = leader[node]
        return node

    for row, column in possibly_related(entries):
        first, second = find(("row", row)), find(("column", column))
        if first == second:
            return False
        leader[first] = second
    return True
