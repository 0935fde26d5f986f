"""The derivation of an effect on a known graph: to its formulas, or to a rival.

It starts from the theorem of Kagan, Linnik and Rao (1973) that independent non-Gaussian noises determine the
columns of a mixing matrix up to order and scale. The case split over those columns is ours. It is worded here
from the verdict's certificate, which `verify` replays.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import sympy

from theorycheck.algebra.elimination import metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.effect import formula_text
from theorycheck.identify.known.diagram import Diagram, diagram_of
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.identified_sets import W
from theorycheck.identify.known.polynomial.solved import SolvedSet
from theorycheck.models.effects import term_budget, total_effect
from theorycheck.models.model import Model, constraints_of, expanded
from theorycheck.models.names import name_text
from theorycheck.render.derive.solved import moment_steps, proof_steps, rival_steps
from theorycheck.render.derive.steps import (
    WIDEST_LINE,
    Derivation,
    DerivationStep,
    Identity,
    Steps,
    Term,
    applied,
    bold,
    combination,
    equal,
    is_zero,
    listing,
    matrix,
    noise,
    primed,
    scalar,
    tidy,
    variable,
    written_out,
)
from theorycheck.render.derive.terms import DERIVED_TERMS, DERIVED_VARIABLES, Terms
from theorycheck.render.notation import subscript_latex, weight_latex

# A part of a witness.
Data = Mapping[str, Any]


# Solving a loop passes through more terms than its solution has.
_WORKING_TERMS = 50 * DERIVED_TERMS
# A longer case split is for `verify` to read, and not for a person.
_MOST_STEPS = 80
_EFFECT = Term(r"\tau", "effect")
# A proof's sentences, by the name that the certificate gives each reason.
_REASONS = {
    "support": "No option is left for {nodes}.",
    "span": "By its equation, the column of {nodes} is a combination of its children's columns and, if it is "
    "seen, its unit vector. That leaves it the options {columns}.",
    "counting": "Each column needs a noise of its own, and just enough noises can take {columns}. So those "
    "have no other option.",
    "rank": "With the options that are left, the column equations of {nodes} have no solution with non-zero "
    "scales that keeps the constraints and leaves I - B invertible.",
    "too few": "Each column needs a noise of its own, and too few noises can take {columns}.",
    "cases": "Take the options of {nodes} in turn: {columns}.",
    "value": "With the options that are left, the column equations give the effect {value}.",
    "no value": "Setting the cause would then leave a loop with no solution, so there is no value.",
}


class ColumnTerms:
    """Any model's equations and mixing matrix, with latents where they are and loops allowed.

    The nodes are the variables, and for each measured one its measurement.

    `total[c, j]` is what the noise of node j adds to node c. The exact core computes it, and SymPy checks
    it in each structural equation.
    """

    def __init__(self, model: Model) -> None:
        limits.enforce(len(model.kinds), DERIVED_VARIABLES, "variables for a derivation")
        self.model = model
        self.graph = graph = diagram_of(model)
        self.nodes = nodes = range(graph.size)
        field = Field(model.symbols)
        meter = metered(field, term_budget(_WORKING_TERMS))
        effects = graph.reduced_form(field, meter, watched=nodes)
        columns = list(map(effects.column, nodes))
        terms = sum(field.term_count(entry) for column in columns for entry in column.values())
        limits.enforce(terms, DERIVED_TERMS, "expanded terms for a derivation")
        self.total = sympy.Matrix(
            [[field.expression(column.get(node, field.zero)) for column in columns] for node in nodes]
        )
        self.noises = {name: self._noise(node) for node, name in enumerate(graph.names)}
        # The effects of each node's noise on what is seen.
        self.columns = [self._column("w", self.total, node) for node in nodes]

    def _noise(self, node: int) -> Term:
        name = self.graph.names[self.graph.variable_at[node]]
        # No weight can have such a name, so a noise is never confused with one.
        symbol = sympy.Symbol(f"N({self.graph.names[node]})")
        if node < self.graph.first_error:
            return noise(name, symbol)
        return _subscript(name).within(r"\varepsilon_{%s}", "error(%s)", symbol)

    def _column(self, letter: str, square: sympy.Matrix, node: int) -> Term:
        value = square[list(self.graph.rows.values()), node]
        return _node_term(self.graph, node, _subscript).within(letter + "_{%s}", letter + "(%s)", value)

    def column_equation(self, node: int) -> Identity:
        parts = [(b, self.columns[child]) for parent, child, b, _ in self.graph.links if parent == node]
        if node in self.graph.seen:
            parts.insert(0, (1, self._column("e", sympy.eye(self.graph.size), node)))
        column = self.columns[node]
        return equal(column, combination(parts) if parts else Term("0", "0", 0 * column.value))

    def values(self, noises: Terms) -> list[Term]:
        """Each node as its sum of `noises`."""
        sums = self.total * sympy.Matrix([each.value for each in noises.values()])
        return [_node_term(self.graph, node)._replace(value=sums[node]) for node in self.nodes]

    def structural(self, nodes: Sequence[Term], noises: Terms) -> Iterator[Identity]:
        for node, own in enumerate(noises.values()):
            parents = [(b, nodes[parent]) for parent, child, b, _ in self.graph.links if child == node]
            yield equal(nodes[node], combination([*parents, (1, own)]))

    def covariance(self, entry: sympy.Indexed) -> Term:
        """`Sigma[a, b]` in the variances of the noises."""
        first, second = (self.total[self.graph.rows[index.name], :] for index in entry.indices)
        variances = (
            applied("var", each, sympy.Symbol(f"var({n})")) for n, each in enumerate(self.noises.values())
        )
        return combination((tidy(a * b), v) for a, b, v in zip(first, second, variances, strict=True))

    def _entry(self, entry: sympy.Indexed) -> sympy.Expr:
        row, column = (index.name for index in entry.indices)
        if entry.base == W:
            return self.total[self.graph.rows[row], self.graph.names.index(column)]
        return self.covariance(entry).value

    def evaluated(self, formula: sympy.Expr) -> sympy.Expr:
        """What a formula in the entries of W or Sigma comes to in this model, in lowest terms."""
        symbols = {entry: sympy.Symbol(f"entry {n}") for n, entry in enumerate(formula.atoms(sympy.Indexed))}
        values = {symbol.name: self._entry(entry) for entry, symbol in symbols.items()}
        plain = formula.xreplace(symbols)
        field = Field([plain, *values.values()])
        given = {name: field.element(value) for name, value in values.items()}
        return field.expression(field.element(plain, given))


def _subscript(name: str) -> Term:
    return Term(subscript_latex(name), name_text(name))


def _node_term(graph: Diagram, node: int, write: Callable[[str], Term] = variable) -> Term:
    """A variable, or its measurement."""
    name = write(graph.names[graph.variable_at[node]])
    return name if node < graph.first_error else name.within(r"\widetilde{%s}", "seen(%s)")


def _formula(expression: sympy.Expr, value: sympy.Expr) -> Term:
    """An expression in the entries of W or Sigma."""
    return Term(weight_latex(expression), formula_text(expression), value)


def _effect_in(model: Model, effect: KnownEffect, mark: str = "") -> Term:
    ends = effect.cause, effect.outcome
    value = (
        model.edges.get(ends, sympy.S.Zero)
        if effect.question.about == "weight"
        else total_effect(model, *ends)
    )
    return primed(_EFFECT, mark, tidy(value))


def effect_derivation(
    effect: KnownEffect, remark: str, warnings: Sequence[str], short: Mapping[str, str]
) -> Derivation:
    # To show any other result does not load the verifier.
    from theorycheck.verification.recheck import verify

    truth, verdict = ColumnTerms(expanded(effect.model)), effect.verdict
    if verdict.witness is None:
        cause = verdict.reason if effect.identified is None else "its witness is too large to write out"
        raise TheoryCheckError(f"there is nothing to derive: {cause}")
    steps = tuple(islice(_steps(effect, truth, verdict.witness), _MOST_STEPS + 1))
    limits.enforce(len(steps), _MOST_STEPS, "steps for a derivation")
    if (checked := verify(effect)).status == "fails":
        raise AssertionError(f"the proof to be derived is false, which is a bug: {checked.reason}")
    subject = effect.question.subject()
    answer = "is identified" if effect.identified else "is not identified"
    graph = "with the graph known" if effect.graph is effect.model else "on the given graph"
    return Derivation(
        f"Why {subject} {'has no value' if effect.count == 'none' else answer}, {graph}",
        steps,
        ", ".join(filter(None, [verdict.scope, remark])),
        tuple(dict.fromkeys((*effect.notices, *effect.graph.notices, *warnings))),
        f"The conclusion assumes {'; '.join(verdict.assumptions)}.",
        short,
    )


def _steps(effect: KnownEffect, truth: ColumnTerms, witness: Data) -> Steps:
    noises = truth.noises
    sentence = "Each variable is the weighted sum of its parents, plus a noise of its own."
    if effect.model.bidirected:
        sentence += (
            " The truth has one hidden cause for each correlation of noises; a rival may have any dependence."
        )
    if "measured" in truth.model.kinds.values():
        sentence += " Of a measured one, only a copy with an error is seen."
    yield DerivationStep("the model", sentence, truth.structural(truth.values(noises), noises))
    if isinstance(effect.found.spread, SolvedSet):
        yield from _solved_steps(effect, effect.found.spread, truth, witness)
        return
    columns = {truth.graph.names[n]: truth.columns[n] for n in sorted(effect.answers.directions.leaders[1:])}
    if not columns:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    sentence = (
        "Solve for what is seen. Each noise has a column of effects, and data show the columns of this "
        "mixing matrix, but not their order or scale. Any weights on the graph that give the same columns "
        "are a rival."
    )
    if len(columns) < len(noises):
        sentence += " Columns that are zero, or a multiple of another, are left out."
    mixing = bold("W", sympy.Matrix.hstack(*(column.value for column in columns.values())))
    written = matrix(mixing.value, truth.graph.rows, columns.values())
    yield DerivationStep("Kagan, Linnik and Rao", sentence, [equal(mixing, written)])
    if witness["kind"] == "rival":
        yield from _two_values(effect, truth, witness)
        return
    if "fitted" in witness:
        yield from _rival_steps(truth, witness["fitted"], "'")
    yield DerivationStep(
        "column equations",
        "Each column is its own variable's unit vector, if that is seen, plus its children's columns times "
        "the weights. A rival obeys such equations too, for the graph that is assumed, with columns that are "
        "multiples of those of {W}.",
        map(truth.column_equation, truth.nodes),
        W=mixing,
    )
    yield from _proof_steps(effect, columns, witness["proof"])
    if effect.values:
        value = _EFFECT._replace(value=effect.values[0])
        yield _formula_step(effect, truth, value)
        yield from list(_covariance_steps(effect, truth, value)) or moment_steps(effect, value)
        yield from _bias_steps(effect, truth, [value])


def _solved_steps(effect: KnownEffect, found: SolvedSet, truth: ColumnTerms, witness: Data) -> Steps:
    if witness["kind"] == "rival":
        yield from rival_steps(found)
    else:
        yield from proof_steps(found, witness.get("proof") or witness["proofs"][0])
    if not effect.identified:
        yield DerivationStep("conclusion", "So ", (), f"{effect.verdict.reason}.")
    elif effect.values:
        value = _EFFECT._replace(value=effect.values[0])
        yield _formula_step(effect, truth, value)
        yield from list(_covariance_steps(effect, truth, value)) or moment_steps(effect, value)
        yield from _bias_steps(effect, truth, [value])


def _proof_steps(effect: KnownEffect, columns: dict[str, Term], proof: Data) -> Steps:
    """The certificate's case split in words. Nothing is worked out again."""
    graph = diagram_of(effect.graph)
    nodes = {name: _node_term(graph, node) for node, name in enumerate(graph.names)}

    options = columns | {None: scalar(0)}

    def steps(case: Data, number: str, **choice: Term) -> Steps:
        opening = f"Case {number}, in which {{owner}} has {{column}}. " if number else ""

        def worded(rule: str, data: Data, ending: str = "", **mentions: Term) -> DerivationStep:
            subjects = [data["node"]] if "node" in data else data.get("equations", ())
            mentions["nodes"] = listing(nodes[name] for name in subjects)
            mentions["columns"] = listing(
                options[name] for name in data.get("keeps", data.get("columns", ()))
            )
            return DerivationStep(
                data.get("by", rule), opening + _REASONS[rule] + ending, (), "", **mentions, **choice
            )

        yield from (worded(reason["by"], reason) for reason in case["steps"])
        if reason := case.get("excluded"):
            yield worded(
                "too few" if reason["by"] == "counting" else reason["by"], reason, " So this is impossible."
            )
        elif "splits" in case:
            yield from steps(case["splits"][0], number)
        elif "split" in case:
            yield worded(
                "cases", {"node": case["split"], "columns": [each["column"] for each in case["cases"]]}
            )
            for place, inner in enumerate(case["cases"], start=1):
                label = f"{number}.{place}".lstrip(".")
                yield from steps(inner, label, owner=nodes[case["split"]], column=options[inner["column"]])
        elif effect.values and case["value"] is not None:
            yield worded("value", {}, value=scalar(effect.values[case["value"]]))
        else:
            yield worded("no value", {})

    yield DerivationStep(
        "support",
        "A noise's column is zero outside its variable's descendants. Unless the variable is latent or on a "
        "loop, it is not zero at the variable itself. The columns that fit, up to scale, are its options.",
    )
    yield from steps(proof, "")


def _formula_step(effect: KnownEffect, truth: ColumnTerms, value: Term) -> DerivationStep:
    sentence = "No other case is left, so every rival gives the effect of {cause} on {outcome} this value."
    ends = {"cause": effect.cause, "outcome": effect.outcome}
    if effect.question.about != "effect":
        sentence, ends = "No other case is left, so every rival gives it this value.", {}
    formulas = []
    if effect.formula is not None and effect.columns:
        formulas.append(_formula(effect.formula, truth.evaluated(effect.formula)))
        sentence += " The formula holds whatever the scales of the columns."
    return DerivationStep(
        "conclusion",
        sentence,
        [equal(value, *formulas, value.value)],
        "".join(f" The column {name_text(name)} is {how}." for name, how in effect.columns.items()),
        **ends,
    )


def _covariance_steps(effect: KnownEffect, truth: ColumnTerms, value: Term) -> Steps:
    if (found := effect.covariance_formula) is None:
        return
    used = sorted(found.atoms(sympy.Indexed), key=str)
    # Partial covariances are far too long to write in the weights.
    if not used or any(len(entry.indices) > 2 for entry in used):
        return
    entries = {entry: truth.covariance(entry) for entry in used}
    try:
        result = truth.evaluated(found)
    except ZeroDivisionError:
        # The formula is the given graph's, and the model can lack an edge that it divides by.
        return
    if constraints_of(effect.graph).others and not is_zero(result - value.value):
        # It uses a known variance, and here every variance is a symbol.
        return
    listed = [equal(_formula(entry, term.value), term) for entry, term in entries.items()]
    if any(len(term.text) > WIDEST_LINE for term in entries.values()):
        listed = []
    yield DerivationStep(
        "covariances",
        "Covariances alone identify it too, ",
        [*listed, equal(value, _formula(found, result), value.value)],
        f"{effect.covariance_method}. So the noises need not be non-Gaussian.",
    )


def _bias_steps(effect: KnownEffect, truth: ColumnTerms, values: Sequence[Term]) -> Steps:
    if effect.graph is not effect.model and effect.bias:
        true = Term(r"\tau_{\text{true}}", "true effect", _effect_in(truth.model, effect).value)
        gaps = (combination([(1, value), (-1, true)]) for value in values)
        yield DerivationStep(
            "bias",
            "Against the model's own effect, the bias is this.",
            [written_out(true), *map(equal, gaps, effect.bias)],
        )


def _two_values(effect: KnownEffect, truth: ColumnTerms, witness: Data) -> Steps:
    rivals = [witness["fitted"], witness] if "fitted" in witness else [witness]
    values = [_effect_in(truth.model, effect)] if len(rivals) == 1 else []
    for weights, mark in zip(rivals, ("'", "''"), strict=False):
        yield from _rival_steps(truth, weights, mark)
        values.append(_effect_in(parse(weights["other"]), effect, mark))
    sentence = "The data are the same, but the effect of {cause} on {outcome} is not."
    if effect.values is None:
        sentence += " Other rivals give it infinitely many values."
    elif len(effect.values) > len(values):
        sentence += f" Other rivals bring the number of values to {len(effect.values):,}."
    claimed = effect.values or [value.value for value in values]
    gap = combination([(1, values[1]), (-1, values[0])])
    yield DerivationStep(
        "conclusion",
        sentence,
        [*map(equal, values, claimed), equal(gap, tidy(gap.value))],
        cause=effect.cause,
        outcome=effect.outcome,
    )
    yield from _bias_steps(effect, truth, values)


def _rival_steps(truth: ColumnTerms, weights: Data, mark: str) -> Steps:
    """The rival's noises in those of the truth, and its equations, which then hold of the truth's data."""
    rival, read = ColumnTerms(parse(weights["other"])), WeightReader().read
    old = truth.noises
    moved = {name for group in weights["noises"] for name in group["model"] | group["other"]}
    new = {
        name: old[name] if name in old and name not in moved else primed(own, mark, sympy.Dummy())
        for name, own in rival.noises.items()
    }
    definitions = []
    for group in weights["noises"]:
        shared = [(read(scale), old[name]) for name, scale in group["model"].items()]
        (first, scale), *rest = ((name, read(scale)) for name, scale in group["other"].items())
        others = [(factor, new[name]) for name, factor in rest]
        remainder = (combination(shared).value - combination(others).value) / scale
        new[first] = new[first]._replace(value=remainder)
        if others:
            definitions.append(equal(combination([(scale, new[first]), *others]), combination(shared)))
        else:
            definitions.append(equal(new[first], combination((tidy(s / scale), n) for s, n in shared)))
    data = truth.values(old)
    nodes = [
        value._replace(value=data[truth.graph.rows[rival.graph.row_of[node]]].value)
        if node in rival.graph.seen
        else primed(value, mark, value.value)
        for node, value in enumerate(rival.values(new))
    ]
    sentence = "Define new noises, which are independent too."
    if any(len(group["other"]) > 1 for group in weights["noises"]):
        sentence += " For that, let each of the k terms on a side be a gamma variable of shape 1/k."
    if definitions:
        yield DerivationStep("a rival", sentence, definitions)
    sentence = "What is seen then obeys these equations as well, which have the graph that is assumed."
    yield DerivationStep("a rival", sentence, rival.structural(nodes, new))
