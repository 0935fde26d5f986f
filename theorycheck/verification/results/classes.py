"""Groups, class sizes, the members of a class, and Conditions 1 and 2."""

import math
from itertools import chain

from theorycheck.verification.facts.groups import common_parents, partition
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results.verdicts import NO_MODEL, Topic, check_verdict

_LISTED_VARIABLES = 25


def check_groups(data: Saved, ledger: Ledger, model: str, level: str) -> None:
    """The keys `groups`, `class_size` and `group_product`."""
    dossier = ledger.dossier(model)
    if dossier.model.family == "mixed":
        for key in ("groups", "class_size", "group_product"):
            ledger.expect_value(data, key, None)
        ledger.expect_value(data, "status", "undecided")
        return
    members = dossier.members(level)
    groups = partition(members.centres)
    with ledger.claim("groups"):
        place = {name: number for number, name in enumerate(chain(*data["groups"]))}
        listed = set(map(frozenset, data["groups"]))
        expect(listed == groups and sum(map(len, data["groups"])) == len(place), "they are not the model's")
        expect(all(place[a] < place[b] for a, b in dossier.model.weights), "they are not in causal order")
    ledger.expect_value(data, "class_size", members.size)
    ledger.expect_value(data, "group_product", math.prod(map(len, groups)))


def _expect_listed(entry: Saved, clause: str, count: int) -> None:
    expect(entry[clause] is bool(count) and entry[f"{clause}_count"] == count, f"clause ({clause}) is wrong")
    listed = entry[f"{clause}_variables"]
    expect(len(listed) == len(set(listed)) == min(count, _LISTED_VARIABLES), "its variables are miscounted")


def check_conditions(entries: list[Saved], ledger: Ledger, text: str) -> None:
    instance = ledger.model(text)
    if instance.family == "mixed":
        expect(entries == [], "the conditions do not apply to a model of both families")
        return
    model = instance.as_sem_me
    ends = ("parent", "child") if model is instance else ("child", "parent")
    edges = [(entry[ends[0]], entry[ends[1]]) for entry in entries]
    wanted = sorted((parent, leaf) for leaf in model.u_leaves for parent in model.parents[leaf])
    expect(sorted(edges) == wanted, "they are not one for each edge that the conditions apply to")
    children = {parent: frozenset(model.children[parent]) for parent in {parent for parent, _ in edges}}
    shared = {family: len(common_parents(model, family)) for family in set(children.values())}
    for number, ((parent, leaf), entry) in enumerate(zip(edges, entries, strict=True)):
        with ledger.claim(number):
            parents = model.parents[leaf]
            _expect_listed(entry, "a", len(parents) - 1 - len(parents.keys() & model.parents[parent].keys()))
            _expect_listed(entry, "b", len(parents) - shared[children[parent]])
            for name in entry["a_variables"]:
                satisfies = name in parents and name != parent and name not in model.parents[parent]
                expect(satisfies, f"{name} does not satisfy clause (a)")
            for name, sibling in entry["b_variables"].items():
                satisfies = name in parents and sibling in model.children[parent]
                expect(
                    satisfies and name not in model.parents[sibling], f"{name} does not satisfy clause (b)"
                )


def class_listing(data: Saved, ledger: Ledger) -> None:
    """What `theorycheck class` prints."""
    listed, level = data["members"], data["grouping"]
    # One member that was picked by its centres comes with none omitted. Otherwise the model is the first.
    is_picked = (len(listed), data["omitted"]) == (1, 0) and data["class_size"] != 1
    if not is_picked:
        ledger.expect_value(data, "omitted", data["class_size"] - len(listed))
    if "model" not in data and (is_picked or not listed):
        raise Unchecked(NO_MODEL)
    model = data["model"] if "model" in data else listed[0]
    with ledger.at("complete"):
        check_verdict(data["complete"], ledger, model, Topic("class", level=level))
    check_groups(data, ledger, model, level)
    dossier, seen = ledger.dossier(model), set()
    for number, text in enumerate(listed):
        with ledger.claim("members", number):
            member = ledger.model(text)
            expect(dossier.members(level).has(member), "it is not a member of the class")
            # Swapping an inseparable latent may change no direction, and only a sign.
            identity = frozenset((member.weights if dossier.invisible else member.directions).items())
            expect(identity not in seen, "it is listed twice")
            seen.add(identity)
