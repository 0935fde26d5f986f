"""Groups, class sizes, the members of a class, and Conditions 1 and 2."""

import math
from itertools import chain

from theorycheck.verification.facts.groups import common_parents, partition
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results.verdicts import NO_MODEL, Topic, check_verdict, is_not_covered

_LISTED_VARIABLES = 25


def check_groups(data: Saved, ledger: Ledger, model: str, level: str) -> None:
    """The keys `groups`, `class_size` and `group_product`."""
    dossier = ledger.dossier(model)
    if dossier.is_mixed and data["groups"] is None:
        for key in ("groups", "class_size", "group_product"):
            ledger.expect_value(data, key, None)
        ledger.expect_value(data, "status", "undecided")
        if not is_not_covered(data):
            ledger.skip("status", "the class is left undecided")
        return
    members = dossier.members(level)
    if dossier.is_mixed and not members.size:
        for key, wanted in (("groups", []), ("class_size", 0), ("group_product", 0), ("first_member", None)):
            ledger.expect_value(data, key, wanted)
        return
    if dossier.is_mixed:
        with ledger.claim("first_member"):
            expect(
                ("first_member" in data) != members.holds_model,
                "it is given just when the model is no member",
            )
            dossier = ledger.dossier(data.get("first_member", model))
            expect(members.has(dossier.model), "it is not a member of the class")
        members = dossier.mixed_members(level)
    groups = partition(members.centres)
    with ledger.claim("groups"):
        place = {name: number for number, name in enumerate(chain(*data["groups"]))}
        listed = set(map(frozenset, data["groups"]))
        expect(listed == groups and sum(map(len, data["groups"])) == len(place), "they are not the model's")
        expect(all(place[a] < place[b] for a, b in dossier.model.weights), "they are not in causal order")
    ledger.expect_value(data, "class_size", members.size)
    sides = ((len(group), len(group & dossier.model.latents)) for group in groups)
    choices = (max((size - latents) * (1 + latents), 1) for size, latents in sides)
    ledger.expect_value(data, "group_product", math.prod(choices))


def _expect_listed(entry: Saved, clause: str, count: int) -> None:
    expect(entry[clause] is bool(count) and entry[f"{clause}_count"] == count, f"clause ({clause}) is wrong")
    listed = entry[f"{clause}_variables"]
    expect(len(listed) == len(set(listed)) == min(count, _LISTED_VARIABLES), "its variables are miscounted")


def check_conditions(entries: list[Saved], ledger: Ledger, text: str) -> None:
    instance = ledger.model(text)
    if instance.family != "mixed":
        _check_condition(dict(enumerate(entries)), ledger, instance.as_sem_me, instance)
        return
    expect(all(entry["condition"] in (1, 2) for entry in entries), "a condition is unknown")
    for condition, model in ((1, instance), (2, instance.transposed)):
        own = {number: entry for number, entry in enumerate(entries) if entry["condition"] == condition}
        _check_condition(own, ledger, model, instance)


def _check_condition(entries: dict[int, Saved], ledger: Ledger, model: Instance, given: Instance) -> None:
    """Condition 1 in `model`, which is `given` or its transpose."""
    ends = ("parent", "child") if model is given else ("child", "parent")
    edges = [(entry[ends[0]], entry[ends[1]]) for entry in entries.values()]
    wanted = sorted((parent, leaf) for leaf in model.u_leaves for parent in model.parents[leaf])
    expect(sorted(edges) == wanted, "they are not one for each edge that the conditions apply to")
    children = {parent: frozenset(model.children[parent]) for parent in {parent for parent, _ in edges}}
    shared = {family: len(common_parents(model, family)) for family in set(children.values())}
    for (parent, leaf), (number, entry) in zip(edges, entries.items(), strict=True):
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
