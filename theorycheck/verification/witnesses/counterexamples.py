"""What a search says of its counterexample to a user's claim: its family, its size and its pair."""

from theorycheck.verification.ledger import Ledger, Saved, expect

_ALL_KINDS = {"observed", "measured", "latent"}
# The kinds that a model of each family must have, and those that it may.
_KINDS_IN_FAMILY: dict[str, tuple[set[str], set[str]]] = {
    "me": (set(), {"measured", "observed"}),
    "me-all": (set(), {"measured"}),
    "ur": (set(), {"latent", "observed"}),
    "mixed": ({"measured", "latent"}, _ALL_KINDS),
    "any": (set(), _ALL_KINDS),
}


def expect_described(witness: Saved, ledger: Ledger) -> None:
    text, family = witness["model"], witness["family"]
    model = ledger.as_typed(text) if family == "any" else ledger.model(text)
    needed, allowed = _KINDS_IN_FAMILY[family]
    expect(needed <= set(model.kinds.values()) <= allowed, "the model is not in that family")
    expect([len(model.kinds), len(model.weights)] == witness["size"], "the model is not of that size")
    if "pair" in witness:
        pair, roles = witness["pair"], ledger.parsed(text).roles
        is_marked = isinstance(pair, list) and list(map(roles.get, pair)) == [("exposure",), ("outcome",)]
        expect(is_marked, "the pair is not the exposure and the outcome that the model marks")
        expect(model.latents.isdisjoint(pair), "the pair holds a latent")
