"""Cheap proofs that weights hide no coincidence, and residues that prove a value non-zero."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping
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


def _residue(expression: sympy.Expr, prime: int) -> int:
    if expression.is_Rational:
        return int(expression.p) * pow(int(expression.q), -1, prime) % prime
    if expression.is_Symbol:
        return int.from_bytes(hashlib.sha256(f"{prime} {expression.name}".encode()).digest()) % prime
    if expression.is_Pow:
        return pow(_residue(expression.base, prime), int(expression.exp), prime)
    result = 0 if expression.is_Add else 1
    for part in expression.args:
        result = (
            result + _residue(part, prime) if expression.is_Add else result * _residue(part, prime)
        ) % prime
    return result


def residues(weights: Iterable[sympy.Expr], below: int) -> tuple[int, list[int]]:
    """A prime under `below`, and the weights' non-zero values modulo it at a fixed point.

    A polynomial in the weights whose residue is not zero is not zero. The converse can fail.
    """
    expressions = list(weights)
    prime = below
    while True:
        prime = int(sympy.prevprime(prime))
        try:
            values = [_residue(weight, prime) for weight in expressions]
        except ValueError:  # The prime divides a denominator.
            continue
        if all(values):
            return prime, values
