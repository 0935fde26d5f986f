"""Sparse linear equations modulo a prime."""

import heapq
from collections.abc import Iterable, Iterator, Mapping

from theorycheck.core.limits import Budget

# A linear form. Its unknowns have keys from 0 up, and its constant parts negative ones.
Form = dict[int, int]
CONSTANT = -1


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (last := mask.bit_length() - 1)
        mask ^= 1 << last


def combination(prime: int, terms: Iterable[tuple[int, Form]]) -> Form:
    """The sum of each factor times its form."""
    total: Form = {}
    for factor, form in terms:
        for key, entry in form.items():
            total[key] = total.get(key, 0) + factor * entry
    return {key: residue for key, entry in total.items() if (residue := entry % prime)}


def normalised(prime: int, form: Form) -> tuple[int, Form]:
    """The entry at the greatest key, and the form divided by it. That of an empty form is 0."""
    lead = form[max(form)] if form else 0
    return lead, form if lead in (0, 1) else combination(prime, [(pow(lead, -1, prime), form)])


class System:
    """Forms that are zero, each solved for its greatest key."""

    def __init__(self, prime: int, budget: Budget) -> None:
        self._prime, self._budget = prime, budget
        self._solved: dict[int, Form] = {}

    def reduced(self, form: Form) -> Form:
        """`form` in the keys that are left free, which is empty if it is a combination of the equations."""
        total, solved, prime = dict(form), self._solved, self._prime
        self._budget.spend(1 + len(total))
        waiting = sorted(-key for key in total if key in solved)
        while waiting:
            first = -heapq.heappop(waiting)
            if factor := total.pop(first) % prime:
                self._budget.spend(1 + len(solved[first]))
                for key, entry in solved[first].items():
                    if key in total:
                        total[key] += factor * entry
                    else:
                        total[key] = factor * entry
                        if key in solved:
                            heapq.heappush(waiting, -key)
        return {key: residue for key, entry in total.items() if (residue := entry % prime)}

    def add(self, form: Form) -> int | None:
        """Returns the key that it is solved for, or None if it says nothing new."""
        if not (rest := self.reduced(form)):
            return None
        key = max(rest)
        factor = -pow(rest.pop(key), -1, self._prime)
        self._solved[key] = combination(self._prime, [(factor, rest)])
        return key


def propagated(
    out: Mapping[str, Mapping[str, int]], sources: Mapping[str, int], prime: int, budget: Budget
) -> dict[str, Form] | None:
    """Solves w_j = e_j + sum of out[j][c] w_c, where e_j is 1 at the negative key `sources[j]`, if any.

    Returns None if I - B is singular. It is quickest with children before their parents in `out`.
    """
    key_of, system = {node: key for key, node in enumerate(out)}, System(prime, budget)
    for node, weights in out.items():
        equation = {key_of[child]: weight for child, weight in weights.items()} | {key_of[node]: -1}
        key = system.add(equation | ({sources[node]: 1} if node in sources else {}))
        if key is None or key < 0:
            return None
    return {node: system.reduced({key: 1}) for node, key in key_of.items()}
