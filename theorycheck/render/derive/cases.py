"""A certificate's case split in words, with each of its reasons worked out again by SymPy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sympy
from sympy.polys.matrices import DomainMatrix

from theorycheck.identify.known.engine.diagram import Diagram
from theorycheck.identify.known.engine.quantities import total_effect
from theorycheck.identify.known.tracing import W
from theorycheck.render.derive.columns import ColumnTerms, node_term, tau
from theorycheck.render.derive.equations import (
    Identity,
    Term,
    applied,
    equal,
    formula,
    listing,
    scalar,
    tidy,
    variable,
)
from theorycheck.render.derive.steps import DerivationStep

# For each node of the assumed graph, the columns that it can still have, by name. None is the zero column.
Options = list[list[str | None]]
Case = Mapping[str, Any]


def _reduced(rows: sympy.Matrix) -> tuple[sympy.Matrix, tuple[int, ...]]:
    reduced, pivots = DomainMatrix.from_Matrix(rows).to_field().rref()
    return reduced.to_Matrix(), pivots


def _rank(vectors: Sequence[Term]) -> int:
    return len(_reduced(sympy.Matrix.hstack(*(v.value for v in vectors)))[1]) if vectors else 0


def _count(term: Term, found: int, claimed: int) -> Identity:
    return equal(
        Term(term.latex, term.text, sympy.Integer(found), term.width), scalar(sympy.Integer(claimed))
    )


class CaseSteps:
    """`columns` are the nodes of the truth whose columns have the distinct directions."""

    def __init__(
        self,
        truth: ColumnTerms,
        columns: Sequence[int],
        graph: Diagram,
        ends: Sequence[str],
        values: Sequence[sympy.Expr],
    ) -> None:
        self._truth, self._graph, self._values = truth, graph, values
        self._ends = [graph.names.index(name) for name in ends]
        self._columns = {truth.graph.names[node]: truth.column(node) for node in columns}

    def _node(self, node: int) -> Term:
        return node_term(self._graph, node)

    def _unit(self, node: int) -> Term:
        return self._truth.unit(self._truth.graph.rows[self._graph.row_of[node]])

    def _named(self, columns: Iterable[str | None]) -> list[Term]:
        return [scalar(sympy.S.Zero) if name is None else self._columns[name] for name in columns]

    def _by_support(self, node: int) -> list[str | None]:
        graph, rows = self._graph, self._truth.rows
        allowed = {row for row in rows if graph.reach[node] >> graph.rows[row] & 1}
        needed = (
            {graph.row_of[graph.sight[node]]} if node in graph.sight and node not in graph.looped else set()
        )
        supports: dict[str | None, set[str]] = {
            name: {row for row, entry in zip(rows, column.value, strict=True) if entry != 0}
            for name, column in self._columns.items()
        }
        supports[None] = set()
        return [name for name, support in supports.items() if needed <= support <= allowed]

    def _left(self, options: Options, node: int) -> Identity:
        """A definition, so that its sides have one value."""
        left, size = listing(self._named(options[node])), sympy.Integer(len(options[node]))
        shown = (
            Term(rf"\{{{left.latex}\}}", f"{{{left.text}}}", size) if size else Term(r"\emptyset", "{}", size)
        )
        return equal(applied("options", [self._node(node)], size), shown)

    def steps(self, proof: Case) -> Iterator[DerivationStep]:
        options = [self._by_support(node) for node in range(self._graph.size)]
        sentence = (
            "A noise's column is zero outside its variable's descendants. Unless the variable is latent or "
            "on a loop, it is not zero at the variable itself. That leaves each these options, up to scale."
        )
        yield DerivationStep("support", sentence, [self._left(options, n) for n in range(len(options))])
        if "splits" in proof:
            yield from (self._reason(step, options) for step in proof["steps"])
            (proof,) = proof["splits"]
        yield from self._case(proof, options, "")

    def _case(
        self, case: Case, options: Options, number: str, lead: Sequence[Term] = ()
    ) -> Iterator[DerivationStep]:
        def labelled(step: DerivationStep) -> DerivationStep:
            nonlocal lead
            if lead:
                step, lead = (
                    step._after(
                        f"Case {number}: give {{owner}} the column {{column}}.", owner=lead[0], column=lead[1]
                    ),
                    (),
                )
                return step
            return step._after(f"Still in case {number}.") if number else step

        yield from (labelled(self._reason(step, options)) for step in case["steps"])
        if "excluded" in case:
            yield labelled(self._reason(case["excluded"], options, is_last=True))
        elif "value" in case:
            yield labelled(self._value(case["value"], options))
        else:
            node = self._graph.names.index(case["split"])
            sentence = "Take the options of {node} in turn."
            yield labelled(
                DerivationStep("cases", sentence, [self._left(options, node)], node=self._node(node))
            )
            for place, inner in enumerate(case["cases"], start=1):
                narrowed = [*options[:node], [inner["column"]], *options[node + 1 :]]
                names = self._node(node), *self._named(narrowed[node])
                yield from self._case(inner, narrowed, f"{number}.{place}".lstrip("."), names)

    def _reason(self, reason: Case, options: Options, *, is_last: bool = False) -> DerivationStep:
        """One reason, which cuts `options` in place or, if it `is_last`, excludes the case."""
        if reason["by"] == "rank":
            return self._unsolvable([*map(self._graph.names.index, reason["equations"])], options)
        if reason["by"] == "counting":
            return self._counting(reason["columns"], options, is_last)
        node = self._graph.names.index(reason["node"])
        if reason["by"] == "span":
            return self._span(node, reason["keeps"], options)
        empty = [_count(applied("count", [applied("options", [self._node(node)])]), len(options[node]), 0)]
        return DerivationStep("support", "No column is left for {node}.", empty, node=self._node(node))

    def _counting(self, columns: Sequence[str], options: Options, is_last: bool) -> DerivationStep:
        takers = [node for node, left in enumerate(options) if not set(left).isdisjoint(columns)]
        wanted, who = listing(self._named(columns)), listing(map(self._node, takers))
        claimed = min(len(takers), len(columns) - 1) if is_last else len(columns)
        identities = [_count(applied("takers", self._named(columns)), len(takers), claimed)]
        sentence = "Each column needs a noise of its own, and " + (
            "only {who} can take {wanted}" if takers else "none can take {wanted}"
        )
        for node in () if is_last else takers:
            if (kept := [name for name in options[node] if name in columns]) != options[node]:
                options[node] = kept
                identities.append(self._left(options, node))
        ending = ", so this is impossible." if is_last else "."
        return DerivationStep("counting", sentence + ending, identities, who=who, wanted=wanted)

    def _span(self, node: int, keeps: Sequence[str | None], options: Options) -> DerivationStep:
        below = dict.fromkeys(name for child in self._graph.children[node] for name in options[child] if name)
        spanning = [self._unit(node)] if node in self._graph.seen else []
        spanning += self._named(below)
        rank, cut = _rank(spanning), self._named(name for name in options[node] if name and name not in keeps)
        identities = [_count(applied("rank", spanning), rank, rank)] if spanning else []
        identities += [_count(applied("rank", [*spanning, v]), _rank([*spanning, v]), rank + 1) for v in cut]
        options[node] = [name for name in options[node] if name in keeps]
        sentence = (
            "By its equation, the column of {node} is a combination of {spanning}, which rules out {cut}"
        )
        return DerivationStep(
            "span",
            sentence + ("." if keeps else ". Nothing is left, so this is impossible."),
            [*identities, self._left(options, node)],
            node=self._node(node),
            spanning=listing(spanning),
            cut=listing(cut),
        )

    def _solution(self, nodes: Sequence[int], options: Options) -> tuple[int, dict[Any, sympy.Expr] | None]:
        """The rank of the equations of `nodes`, and what they make of each unknown if they have a solution.

        A node's unknown is its multiple of a column, and a link's is its weight times that of the child.
        """
        graph, unknowns, sums = self._graph, dict[Any, sympy.Symbol](), []

        def multiples(owner: object, node: int) -> sympy.Matrix:
            total = sympy.zeros(len(self._truth.rows), 1)
            for name in filter(None, options[node]):
                total += unknowns.setdefault((owner, name), sympy.Dummy()) * self._columns[name].value
            return total

        for node in nodes:
            total = -multiples(node, node)
            for link in (graph.links[index] for index in graph.out[node]):
                is_fixed = link.is_fixed
                total += (
                    link.weight * multiples(link.child, link.child)
                    if is_fixed
                    else multiples(link, link.child)
                )
            sums += list(total + self._unit(node).value if node in graph.seen else total)
        symbols = list(unknowns.values())
        constants = sympy.Matrix(sums).xreplace(dict.fromkeys(symbols, sympy.S.Zero))
        slopes = sympy.Matrix(len(sums), len(symbols), lambda i, j: sums[i].diff(symbols[j]))
        reduced, pivots = _reduced(slopes.row_join(constants))
        if len(symbols) in pivots:
            return len(pivots) - 1, None
        rest = reduced * sympy.Matrix([*symbols, 1])
        solved = {symbols[pivot]: tidy(symbols[pivot] - rest[row]) for row, pivot in enumerate(pivots)}
        return len(pivots), {key: solved.get(symbol, symbol) for key, symbol in unknowns.items()}

    def _forced(
        self, nodes: Sequence[int], options: Options, solution: Mapping[Any, sympy.Expr]
    ) -> list[list[Identity]]:
        """The scales and free weights to which the equations of `nodes` leave one value."""
        scales = {n: solution[n, options[n][0]] for n in nodes if len(options[n]) == 1 and options[n][0]}
        found = [applied("scale", [self._node(node)], scale) for node, scale in scales.items()], list[Term]()
        for link in self._graph.links:
            if not link.is_fixed and link.parent in nodes and scales.get(link.child, 0) != 0:
                weight = tidy(solution[link, options[link.child][0]] / scales[link.child])
                found[1].append(applied("weight", [*map(self._node, link[:2])], weight))
        return [[equal(t, scalar(t.value)) for t in terms if not t.value.has(sympy.Dummy)] for terms in found]

    def _unsolvable(self, nodes: Sequence[int], options: Options) -> DerivationStep:
        rank, solution = self._solution(nodes, options)
        identities = [_count(applied("rank", [variable("A")]), rank, rank)]
        sentence = (
            "With the options that are left, the column equation" + "s" * (len(nodes) > 1) + " of {nodes} "
        )
        if solution is None:
            sentence += "would be a linear system {system} in scales and weights. It has no solution"
            identities.append(_count(applied("rank", [variable("A"), variable("y")]), rank + 1, rank + 1))
        else:
            scales, weights = self._forced(nodes, options, solution)
            zero = [each for each in scales if each.sides[0].value == 0]
            identities = zero or [*scales, *weights] or [self._left(options, node) for node in nodes]
            sentence += (
                "would scale a column that is in use by zero"
                if zero
                else "would give these, and no solution that keeps the constraints with I - B invertible"
            )
        system = Term("Ax = y", "Ax = y")
        names = listing(map(self._node, nodes))
        return DerivationStep(
            "rank", sentence + ", so this is impossible.", identities, nodes=names, system=system
        )

    def _value(self, index: int | None, options: Options) -> DerivationStep:
        graph, (cause, outcome) = self._graph, self._ends
        if index is None:
            sentence = "Setting the cause would then leave a loop with no solution, so there is no value."
            return DerivationStep("value", sentence, [self._left(options, cause)])
        value = scalar(self._values[index])
        if cause == outcome or not graph.reach[cause] >> outcome & 1:
            reason = (
                "The outcome is the cause"
                if cause == outcome
                else "No path leads from the cause to the outcome"
            )
            return DerivationStep(
                "value", f"{reason}, in any rival.", [equal(tau(sympy.Integer(cause == outcome)), value)]
            )
        if cause in graph.sight and outcome in graph.sight:
            (column,) = options[cause]
            top, bottom = (
                W[sympy.Symbol(graph.names[end]), sympy.Symbol(column)] for end in (outcome, cause)
            )
            ratio = formula(top / bottom, self._truth.evaluated(top / bottom))
            sentence = (
                "The effect is the ratio of two entries of the cause's column, in which its scale cancels."
            )
            return DerivationStep("value", sentence, [equal(tau(value.value), ratio, value)])
        nodes = total_effect(graph, cause, outcome).solved
        solution = self._solution(nodes, options)[1]
        if solution is None:
            return self._unsolvable(nodes, options)
        scales, weights = self._forced(nodes, options, solution)
        sentence = "The column equations of {nodes} are now linear. Their solutions all give this effect."
        names = listing(map(self._node, nodes))
        return DerivationStep(
            "value", sentence, [*scales, *weights, equal(tau(value.value), value)], nodes=names
        )
