"""Signs that hold for all but exceptional values of a model's symbols, by its inequalities and variances.

A product's sign is that of its factors of odd multiplicity. A sum has a sign that all its terms share.
"""

from typing import Any

import sympy

from theorycheck.models.constrained.truth import true_parameters
from theorycheck.verification.context import Context
from theorycheck.verification.known.mixed import Element, MixedNetwork, TrueData, evaluated


class TrueSigns:
    """`truth` is the model in the field of its symbols."""

    def __init__(self, network: MixedNetwork) -> None:
        _, ratios, meanings = true_parameters(network.model)
        self._field = sympy.QQ.frac_field(*network.model.symbols, *ratios.values(), *meanings, sympy.Dummy())
        self.truth = TrueData(network, self._field, self._field.from_sympy)
        # Sets of factors whose product has a known sign, by one member that no later set has.
        self._known: list[tuple[Any, set[Any], int]] = []
        for fact in sorted((each.numer * each.denom for each in self.truth.positives() if each), key=len):
            self._learn(fact)
            if len(candidates := [term for term in self._terms(fact) if self._sign(term) != -1]) == 1:
                self._learn(candidates[0])

    @staticmethod
    def _terms(polynomial: Any) -> list[Any]:
        return [polynomial.ring.term_new(*term) for term in polynomial.terms()]

    def _unexplained(self, polynomial: Any) -> tuple[set[Any], int]:
        number, factors = polynomial.factor_list()
        left, sign = set(), 1 if number > 0 else -1
        for factor in (factor for factor, multiplicity in factors if multiplicity % 2):
            shared, *others = set(map(self._sign, self._terms(factor))) if len(factor) > 1 else [None]
            if shared and not others:
                sign *= shared
            else:
                left.add(factor)
        for member, product, known in self._known:
            if member in left:
                left, sign = left ^ product, sign * known
        return left, sign

    def _learn(self, positive: Any) -> None:
        left, sign = self._unexplained(positive)
        if left:
            self._known.append((max(left, key=str), left, sign))

    def _sign(self, polynomial: Any) -> int | None:
        left, sign = self._unexplained(polynomial)
        return None if left else sign

    def of_element(self, element: Element) -> int | None:
        return self._sign(element.numer * element.denom) if element else 0

    def sign(self, expression: sympy.Expr) -> int | None:
        return self.of_element(evaluated(expression, self.truth.atom))


def signs_of(context: Context, model: str) -> TrueSigns:
    return TrueSigns(context.kept(MixedNetwork, model))
