"""The checker's results with the graph unknown: reports, classes, effects, twins, comparisons, matrices."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, product

from theorycheck.verification.context import (
    NO_MODEL,
    Context,
    Saved,
    Unchecked,
    assumed,
    check_scope,
    edge_of,
    ends_of,
    expect,
    expect_edges,
    expect_listed,
    listed_in,
)
from theorycheck.verification.definitions import common_parents, partition
from theorycheck.verification.instances import Instance
from theorycheck.verification.known import results as known_results
from theorycheck.verification.verdicts import Topic, check_verdict, claimed_topic, witness_of
from theorycheck.verification.witnesses import check_status, expect_duals, expect_paths

_LISTED_VARIABLES = 25
_TITLES = {"me": "W^ME", "ur": "W^UR", "mixed": "W"}

# The clauses of (b) come first, so that a witness against one is known when the whole is rechecked.
_VERDICTS = (
    "transpose",
    "separability",
    "faithfulness_a",
    "faithfulness_b1",
    "faithfulness_b2",
    "faithfulness_b",
)


def _model_of(data: Saved) -> str:
    if data.get("model") is None:
        raise Unchecked(NO_MODEL)
    return str(data["model"])


def check_groups(data: Saved, context: Context, model: str, level: str) -> None:
    """The keys `groups`, `class_size` and `group_product`."""
    facts = context.facts(model)
    stated = [data["groups"], data["class_size"], data["group_product"]]
    if facts.is_mixed and data["groups"] is None:
        expect((stated, data["status"]) == ([None] * 3, "undecided"), "it sizes a class that it leaves open")
        context.skip("status", "the class is left undecided")
        return
    members = facts.members(level)
    if not members.size:
        with context.claim():
            expect((stated, data["first_member"]) == ([[], 0, 0], None), "the class is empty")
        return
    if facts.is_mixed:
        with context.claim("first_member"):
            is_given = "first_member" in data
            expect(is_given != members.holds_model, "it is given just when the model is no member")
            facts = context.facts(data.get("first_member", model))
            expect(members.has(facts.model), "it is not a member of the class")
        members = facts.mixed_members(level)
    groups = partition(members.centres)
    with context.claim("groups"):
        place = {name: number for number, name in enumerate(chain(*data["groups"]))}
        listed = set(map(frozenset, data["groups"]))
        expect(listed == groups and sum(map(len, data["groups"])) == len(place), "they are not the model's")
        expect(all(place[a] < place[b] for a, b in facts.model.weights), "they are not in causal order")
    context.expect_value(data, "class_size", members.size)
    sides = ((len(group), len(group & facts.model.latents)) for group in groups)
    choices = (max((size - latents) * (1 + latents), 1) for size, latents in sides)
    context.expect_value(data, "group_product", math.prod(choices))


def check_groupings(data: Saved, context: Context) -> None:
    for level in ("aog", "dog"):
        with context.at(level):
            check_groups(data[level], context, data["model"], level)


def _expect_clause(entry: Saved, clause: str, count: int) -> None:
    expect(entry[clause] is bool(count) and entry[f"{clause}_count"] == count, f"clause ({clause}) is wrong")
    listed = entry[f"{clause}_variables"]
    expect(len(listed) == len(set(listed)) == min(count, _LISTED_VARIABLES), "its variables are miscounted")


def _check_conditions(entries: list[Saved], context: Context, given: Instance) -> None:
    """Condition 1 on each edge into a u-leaf, and Condition 2, which is Condition 1 in the transpose."""
    sides, common = {1: given, 2: given.transposed}, cache(common_parents)

    def oriented(entry: Saved) -> tuple[int, str, str]:
        condition = entry["condition"] if given.family == "mixed" else 1 if given.measured else 2
        parent, child = edge_of(entry)
        return (1, parent, child) if condition == 1 else (condition, child, parent)

    wanted = (
        (n, parent, leaf)
        for n, side in sides.items()
        for leaf in side.u_leaves
        for parent in side.parents[leaf]
    )
    expect(sorted(map(oriented, entries)) == sorted(wanted), "they are not the edges of those conditions")
    for number, entry in enumerate(entries):
        with context.claim(number):
            condition, parent, leaf = oriented(entry)
            model = sides[condition]
            parents, siblings = model.parents[leaf].keys(), frozenset(model.children[parent])
            apart = parents - model.parents[parent].keys() - {parent}
            _expect_clause(entry, "a", len(apart))
            _expect_clause(entry, "b", len(parents) - len(common(model, siblings)))
            expect(apart.issuperset(entry["a_variables"]), "a variable does not satisfy clause (a)")
            for name, sibling in entry["b_variables"].items():
                is_missing = name in parents and sibling in siblings and name not in model.parents[sibling]
                expect(is_missing, f"{name} does not satisfy clause (b)")


def class_listing(data: Saved, context: Context) -> None:
    """What `theorycheck class` prints."""
    text, listed, level = _model_of(data), data["members"], data["grouping"]
    # One member that was picked by its centres comes with none omitted.
    if (len(listed), data["omitted"]) != (1, 0):
        context.expect_value(data, "omitted", data["class_size"] - len(listed))
    with context.at("complete"):
        check_verdict(data["complete"], context, text, Topic("class", level=level))
    check_groups(data, context, text, level)
    facts, seen = context.facts(text), set()
    for number, member in enumerate(listed):
        with context.claim("members", number):
            model = context.model(member)
            expect(facts.members(level).has(model), "it is not a member of the class")
            # Swapping an inseparable latent may change no direction, and only a sign.
            identity = (
                frozenset(model.weights.items())
                if facts.inseparable
                else frozenset(
                    model.directions[name] if name in model.latents else (name, model.directions.get(name))
                    for name in model.kinds
                )
            )
            expect(identity not in seen, "it is listed twice")
            seen.add(identity)


def _values(data: Saved, context: Context, model: str | None) -> None:
    if data["values"] is None:
        expect(data["values_omitted"], "they are left out for no reason")
        return
    with context.claim():
        values = listed_in(data, "values")
        expect(data["status"] != "holds" or len(values) == 1, "an identified effect has one value")
        if model is None:
            raise Unchecked("the result does not say which model they are of")
        members = context.facts(model).members(data["grouping"])
        own, *others = members.effects(*ends_of(data))
        first, *rest = map(context.point.read, values)
        expect((first, sorted(rest)) == (own, sorted(others)), "they are not the values across the class")


def effect(data: Saved, context: Context, model: str | None = None) -> None:
    if model is None:
        model = data.get("model", witness_of(data).get("model"))
    if "given" in data:
        known_results.effect(data, context, model)
        return
    if model is not None:
        context.expect_same(data.get("model", model), model, "it is about another model")
    check_verdict(data, context, model, Topic("effect", ends_of(data), data["grouping"]))
    known_results.check_summary(data, context)
    with context.at("values"):
        _values(data, context, model)


def effect_listing(data: Saved, context: Context) -> None:
    """What `theorycheck effects` prints."""
    for number, entry in enumerate(data["effects"]):
        with context.at("effects", number):
            effect(
                entry, context, data.get("given_model", data["model"]) if "given" in entry else data["model"]
            )


def report(data: Saved, context: Context) -> None:
    text: str = data["model"]
    model, identified = context.model(text), data["identified"]
    as_typed = data.get("given_model", text)
    context.expect_value(data, "family", model.family)
    check_scope(data, bool(context.parsed(text).symbols))
    if "given_model" in data:
        with context.claim("given_model"):
            expect(context.as_typed(as_typed).rewired().same_as(model), "rewiring it gives another model")
    for key in (*_VERDICTS, "minimality", "sparsity") if model.family == "mixed" else _VERDICTS:
        with context.at(key):
            check_verdict(data[key], context, text, Topic(key))
    with context.at("edge_conditions"):
        if data["edge_conditions"] is None:
            raise Unchecked("they are left out")
        _check_conditions(data["edge_conditions"], context, model)
    check_groupings(data, context)

    def check_identified(verdict: Saved, topic: Topic) -> None:
        """A yes that needs each `<->` to be one cause gives way to the answer with the graph known."""
        if (
            "own_graph" in assumed(verdict)
            and verdict["status"] != "holds"
            and topic.about in ("model", "weight")
        ):
            known_results.check_answer(
                verdict, context, known_results.Given(as_typed, None), topic.about, *topic.variables
            )
        else:
            check_verdict(verdict, context, text, topic)

    for about in ("model", "structure"):
        with context.at("identified", about):
            check_identified(identified[about], Topic(about, level="dog"))
    with context.at("identified", "edges"):
        expect_edges(identified["edges"], model.weights)
        for (number, entry), about in product(enumerate(identified["edges"]), ("edge", "weight")):
            with context.at(number, about):
                check_identified(entry[about], Topic(about, edge_of(entry), "dog"))
    for number, entry in enumerate(data.get("effects", ())):
        with context.at("effects", number):
            effect(entry, context, as_typed if "given" in entry else text)
    if data.get("known") is not None:
        with context.at("known"):
            known_results.report(data["known"], context, as_typed)


def twin_search(data: Saved, context: Context) -> None:
    witness, scales = witness_of(data), data["noise_scales"]
    if not witness:
        is_empty = (data["twin"], data["level"], scales) == (None, None, {})
        expect(is_empty and data["status"] != "fails", "no witness shows its twin")
        if data["status"] == "undecided":
            raise Unchecked("it is left undecided")
    topic = claimed_topic(data)
    expect(topic.about == "no_twin" or topic == ("model", (), "dog"), "its claim is about something else")
    check_verdict(data, context, None, topic)
    if not witness:
        return
    with context.claim("twin"):
        context.expect_same(data["twin"], witness["other"], "it is not the second model of the witness")
    level = None
    if witness["kind"] == "twin":
        facts, other = context.facts(witness["model"]), context.model(witness["other"])
        levels = (name for name in ("dog", "aog") if all(map(facts.members(name).has, (other, facts.model))))
        level = next(levels, "mixing")
    context.expect_value(data, "level", level)
    with context.claim("noise_scales"):
        point, noises = context.point, {column: entry["noise"] for column, entry in scales.items()}
        expect(noises == witness.get("permutation", {}), "they pair other noises than the witness does")
        for column, entry in scales.items():
            undone = point.product(map(point.read, (entry["factor"], witness["scales"][column])))
            expect(undone == 1, f"the factor on {column} does not give the same data")


def comparison(data: Saved, context: Context) -> None:
    """The verdict of `equivalent`, whose witness is all that names the two models."""
    check_status(data, context)
    witness = witness_of(data)
    if data["status"] == "undecided":
        raise Unchecked("it is undecided, and does not say which models it is about")
    if data.get("level") == "distribution" and not witness and data.get("witness_omitted"):
        raise Unchecked("its witness was too large to write out")
    if witness.get("kind") == "distributions":
        level, is_symbolic = "distribution", True
        expect({"non_gaussian", "unless_marked"} & assumed(data), "it omits an assumption that it needs")
    else:
        expect(witness.get("kind") in ("equivalence", "difference"), "no witness shows it")
        level = witness["level"]
        is_symbolic = any(context.parsed(witness[key]).symbols for key in ("model", "other"))
    expect(data.get("level", level) == level, "its level is not that of its witness")
    check_scope(data, is_symbolic)


def columns_of(data: Saved, rows: Iterable[str], columns: Iterable[str]) -> Iterator[tuple[str, Saved]]:
    """Each column of a matrix that should have these labels, with its cells by row."""
    expect_listed(data, "rows", rows)
    expect_listed(data, "columns", columns)
    for column, *cells in zip(data["columns"], *data["matrix"], strict=True):
        yield column, dict(zip(data["rows"], cells, strict=True))


def mixing_matrix(data: Saved, context: Context) -> None:
    with context.claim():
        model = context.model(_model_of(data))
        is_overall = data["title"] == "overall W" and model.family != "ur"
        expect(
            is_overall or data["title"] == _TITLES[model.family],
            "its title is not that of the model's matrix",
        )
        labels = {name for name in model.columns if is_overall or name in model.kinds}
        for name, cells in columns_of(data, model.seen, labels):
            entries = {row: context.point.read(cell) for row, cell in cells.items()}
            expect(
                context.point.mixture(entries, "column") == model.columns[name], f"the column {name} is wrong"
            )


def blocks(data: Saved, context: Context) -> None:
    model = context.model(_model_of(data))
    rest = model.seen.keys() - model.u_leaves
    shapes = {"C": (rest, rest), "D": (model.u_leaves, rest)} if model.measured else {"A": (rest, rest)}
    if model.family != "me":
        shapes["B"] = (rest | model.u_leaves, model.latents)
    expect(data.keys() & set("ABCD") == shapes.keys(), "its blocks are not those of the model's family")
    for title, (rows, columns) in shapes.items():
        with context.claim(title):
            expect(data[title]["title"] == title, "it is another block")
            for name, cells in columns_of(data[title], rows, columns):
                is_right = all(
                    context.point.read(cell) == model.children[name].get(row, 0)
                    for row, cell in cells.items()
                )
                expect(is_right, f"the column {name} is wrong")


def entry(data: Saved, context: Context) -> None:
    """One total effect, path by path."""
    point, ends = context.point, (data["column"], data["row"])
    listed = [(path["variables"], path["product"]) for path in data["paths"]]
    with context.at("total"):
        total = sum(point.read(product) for _, product in listed) % point.prime
        expect(total == point.read(data["total"]), "it is not the sum over the paths")
    with context.claim("paths"):
        model = context.as_typed(_model_of(data))
        expect(model.kinds.keys() >= set(ends), "the model lacks its row or its column")
        expect_paths(model, ends, listed, model.count_paths(*ends))


def dual(data: Saved, context: Context) -> None:
    model = context.model(data["model"])
    with context.claim("free"):
        expect_listed(data, "free", model.measured - model.u_leaves)
    context.expect_value(data, "size", 2 ** len(data["free"]))
    with context.claim("model"):
        if "dual_of" not in data:
            raise Unchecked("the result does not say which model it is the dual of")
        given = context.model(data["dual_of"])
        expect_duals(given, model)
        is_widest = all(name in model.measured for name, _ in model.weights)
        expect(given.measured or is_widest, "a free choice is left out")
