"""Holds each answer of the package on one case against the brute force, and counts what it compared."""

import itertools
import json
import re
from itertools import permutations

import pytest
import sympy

import theorycheck as tc
from tests.identify.known.cases import generic, graph_at, value_at
from tests.known_reference import INFINITE, Graph, Rivals, direction, is_rescaled, reach

W, SIGMA = sympy.IndexedBase("W"), sympy.IndexedBase("Sigma")
PATTERN = re.compile(r"(?:the only one that is|one of the (\d+) that are) (.*?)(?:; take any .*)?")


def entry(base, row, column):
    return base[sympy.Symbol(row), sympy.Symbol(column)]


def is_acyclic(graph):
    return not any(parent in reach(child, graph.weights) for parent, child in graph.weights)


def verify(result, *, in_full=True):
    checked = tc.verify(json.loads(json.dumps(result.to_dict())))
    # A formula in covariances can be too long for the verifier to expand, even on six variables.
    left = [line for line in checked.unchecked if "too many expanded terms" not in str(line)]
    assert checked.status == "holds" and not (in_full and left), str(checked)


class Comparison:
    def __init__(self, case, draw, tally, given=None):
        self.case, self.draw, self.tally, self.is_own = case, draw, tally, given is None
        self.truth, self.assumed = case.graph, (given or case).graph
        self.model, self.graph = case.model, (given or case).model
        self.rivals, self.pathless = Rivals(self.truth, self.assumed), itertools.count()
        self.report = tc.check(case.model, given=given.model if given else "graph")

    def run(self):
        self.tally["models"] += 1
        for pair in permutations(self.assumed.kinds, 2):
            self.effect(*pair)
        for edge in self.assumed.weights:
            expected = self.rivals.values(Graph.weight, *edge)
            self.verdict(self.report.weight_identified(*edge), expected, Graph.weight, edge)
            self.tally["weights"] += 1
        self.whole_model()
        verify(self.report, in_full=not self.assumed.tied)
        assert str(self.report)
        if not self.is_own:
            self.explanation()

    def rival(self, witness):
        """The rival of a witness, once its weights and noises are seen to give the truth's data."""
        other = tc.parse(witness["other"])
        point = {symbol: generic(self.draw) for symbol in other.symbols} | self.case.point
        rival, assumed = graph_at(other, point), self.assumed
        assert rival.kinds == assumed.kinds and rival.weights.keys() <= assumed.weights.keys()
        assert all(rival.weight(*edge) == assumed.weights[edge] for edge in assumed.fixed)
        assert rival.obeys(assumed.tied) and rival.totals and rival.directions == self.truth.directions
        if "noises" in witness:
            self.noises(witness["noises"], rival, point)
        self.tally["rivals"] += 1
        return rival

    def noises(self, sources, rival, point):
        """Each source is shared out among independent noises, whose columns all have its direction."""
        sides, used = {"model": self.truth, "other": rival}, {"model": [], "other": []}
        for source in sources:
            found = set()
            for side, graph in sides.items():
                assert source[side]
                used[side] += source[side]
                for node, scale in source[side].items():
                    weight = tc.parse(f'a -> b [beta="{scale}"]').edges["a", "b"]
                    found.add(tuple(x / value_at(weight, point) for x in graph.columns[node]))
            assert len(found) == 1
        left = [
            {node: column for node, column in graph.columns.items() if node not in used[side] and any(column)}
            for side, graph in sides.items()
        ]
        assert left[0] == left[1]
        assert all(len(nodes) == len(set(nodes)) for nodes in used.values())

    def verdict(self, verdict, expected, quantity, names):
        if verdict.status == "undecided":
            self.tally["undecided"] += 1
            is_undefined = expected == set() and self.rivals.spaces
            assert not self.rivals.is_exact or is_undefined, f"{names} {expected}: {verdict.reason}"
            return
        is_one = expected is not INFINITE and len(expected) == 1
        if self.rivals.is_exact or is_one:
            assert verdict.status == ("holds" if is_one else "fails"), f"{names}: {expected}"
        elif verdict.status == "holds":
            self.tally["yes past the brute force"] += 1
        witness = verdict.witness
        if witness["format"] == 2:
            # The solver's rival is at its own values of the symbols. The tests with Singular look into those.
            verify(verdict, in_full=False)
        elif witness["kind"] == "rival":
            first = self.truth if self.is_own else self.rival(witness["fitted"])
            rivals = [first, *map(self.rival, [witness, *witness["further"]])]
            values = {quantity(rival, *names) for rival in rivals}
            assert None not in values and len(values) == len(rivals)
            assert expected is INFINITE or values <= expected
            if "family" in witness:
                self.rival(witness["family"])

    def effect(self, cause, outcome):
        if self.is_own and self.truth.effect(cause, outcome) is None:
            with pytest.raises(tc.TheoryCheckError, match="no effect"):
                self.report.effect(cause, outcome)
            return
        effect, expected = (
            self.report.effect(cause, outcome),
            self.rivals.values(Graph.effect, cause, outcome),
        )
        self.tally["effects"] += 1
        self.verdict(effect.verdict, expected, Graph.effect, (cause, outcome))
        # Effects along no path are most of the pairs and all alike, so one in each model is replayed.
        if outcome in reach(cause, self.assumed.weights) or next(self.pathless) == 0:
            verify(effect, in_full=not self.assumed.tied and effect.identified is not None)
            assert str(effect)
        assert effect.identified is {"holds": True, "fails": False}.get(effect.verdict.status)
        if effect.count == "unknown":
            assert effect.identified is None or not self.rivals.is_exact
            return
        try:
            found = effect.values
        except tc.LimitError:
            # The brute force has only fractions. The tests with Singular count such values.
            assert not self.rivals.is_exact
            self.tally["effects whose values are irrational or too long"] += 1
            return
        if found is None:
            assert expected is INFINITE, f"{cause} on {outcome}: {expected}"
            return
        values = [value_at(value, self.case.point) for value in effect.values]
        if self.rivals.is_exact:
            assert expected is not INFINITE and sorted(values) == sorted(expected), f"{cause} on {outcome}"
        assert not self.is_own or values[0] == self.truth.effect(cause, outcome)
        true = self.truth.effect(cause, outcome) if {cause, outcome} <= self.truth.kinds.keys() else None
        biases = effect.bias and [value_at(bias, self.case.point) for bias in effect.bias]
        assert biases is None if true is None else list(biases) == [value - true for value in values]
        self.tally["effects with several values"] += len(values) > 1
        if effect.identified and is_acyclic(self.truth) and is_acyclic(self.assumed):
            self.formula(effect, values[0])
        else:
            assert effect.formula is None
        if self.is_own:
            self.covariance_formula(effect, values[0])

    def formula(self, effect, value):
        truth, point = self.truth, dict(self.case.point)
        for label, column in truth.columns.items():
            scale = generic(self.draw)
            point |= {entry(W, row, label): scale * x for row, x in zip(truth.rows, column, strict=True)}
        assert value_at(effect.formula, point) == value, (
            f"{effect.cause} on {effect.outcome}: {effect.formula}"
        )
        entries = effect.formula.atoms(sympy.Indexed)
        assert {e.indices[1].name for e in entries} <= effect.columns.keys()
        allowed = {s for edge in self.assumed.fixed for s in self.graph.edges[edge].free_symbols}
        symbols = effect.formula.xreplace(dict.fromkeys(entries, sympy.Dummy())).free_symbols
        assert symbols & self.case.point.keys() <= allowed
        if entries:
            self.labels(effect, entries, value)
        for label, words in effect.columns.items():
            count, zeros = PATTERN.fullmatch(words).groups()
            parts = (part.split(" at ") for part in zeros.split(" and "))
            wanted = {row: word == "non-zero" for word, rows in parts for row in rows.split(", ")}
            alike = [
                d
                for d in truth.directions
                if all(bool(d[truth.rows.index(r)]) == x for r, x in wanted.items())
            ]
            assert direction(truth.columns[label]) in alike and len(alike) == int(count or 1), words
        self.tally["formulas"] += bool(entries)

    def labels(self, effect, entries, value):
        """The formula holds on the package's own matrix too, whose columns are fewer."""
        matrix = tc.mixing_matrix(self.model, overall=True)
        point = {e: value_at(matrix[e.indices[0].name, e.indices[1].name], self.case.point) for e in entries}
        assert value_at(effect.formula, self.case.point | point) == value

    def covariance_formula(self, effect, value):
        if effect.covariance_formula is None:
            # Its degree of 1 then has a proof, which `verify` replays.
            assert effect.by_covariances != "one" or "covariance_proof" in effect.entry()
            return
        assert effect.by_covariances == "one"
        variances = {node: generic(self.draw) for node in self.truth.columns}
        point = {entry(SIGMA, *pair): x for pair, x in self.truth.covariances(variances).items()}
        assert value_at(effect.covariance_formula, self.case.point | point) == value, (
            f"{effect.cause} on {effect.outcome}: {effect.covariance_formula}"
        )
        self.tally["covariance formulas"] += bool(effect.covariance_formula.atoms(sympy.Indexed))

    def whole_model(self):
        verdict, rivals, assumed = self.report.model_identified, self.rivals, self.assumed
        if verdict.status == "undecided":
            assert not rivals.is_exact, f"model undecided: {verdict.reason}"
            self.tally["models undecided"] += 1
            return
        if verdict.witness["kind"] == "rival" and verdict.witness["format"] == 2:
            # The solver's rival is at its own values of the symbols.
            verify(verdict, in_full=False)
        elif verdict.witness["kind"] == "rival":
            first = self.truth if self.is_own else self.rival(verdict.witness["fitted"])
            other, latents = self.rival(verdict.witness), verdict.witness["up_to_scale"]
            assert not is_rescaled(first, other, assumed.weights, assumed, latents), "only rescaled"
            assert not rivals.is_exact or assumed.tied or not rivals.agree_up_to_scale(assumed.weights)
        elif rivals.is_exact:
            assert (verdict.status == "holds") == rivals.agree_up_to_scale(assumed.weights), (
                "model_identified"
            )
        if not assumed.tied:
            self.scales(verdict.status == "holds")

    def scales(self, is_identified):
        """A latent beside another can borrow its scale, so there only the package's yes is compared."""
        assumed = self.assumed
        links = [*assumed.fixed, *(edge[::-1] for edge in assumed.fixed)]
        unscaled = {name for name in assumed.kinds if reach(name, links).isdisjoint(assumed.rows)}
        # A latent that never reaches a seen variable has no scale that a fixed weight could settle.
        unscaled = {name for name in unscaled if not reach(name, assumed.weights).isdisjoint(assumed.rows)}
        listed = set(self.report.only_scale_missing)
        assert listed <= unscaled
        for name in unscaled:
            edges = [edge for edge in assumed.weights if name in edge]
            is_alone = all(len(unscaled.intersection(edge)) == 1 for edge in edges)
            if edges and (name in listed or is_alone or is_identified):
                assert (name in listed) == self.rivals.agree_up_to_scale(edges), f"the scale of {name}"

    def explanation(self):
        verdict = tc.explains(self.graph, self.model)
        assert verdict.status == ("holds" if self.rivals.spaces else "fails")
        self.tally["explained" if self.rivals.spaces else "not explained"] += 1
        if self.rivals.spaces:
            self.rival(verdict.witness)
        verify(verdict)
