"""Three conjectures about effects with the graph known, as claims for a search."""

import theorycheck as tc

CONJECTURES = {
    "each effect has finitely many values": lambda effect: effect.values is not None,
    "without latents each effect is identified": lambda effect: (
        "latent" in effect.model.kinds.values() or effect.identified
    ),
    "what covariances narrow to finitely many values, the mixing matrix identifies": lambda effect: (
        effect.identified or effect.by_covariances == "infinite"
    ),
}


def broken(names, model, cause, outcome):
    effect = tc.effect(model, cause, outcome, given="graph")
    return [name for name in names if not CONJECTURES[name](effect)]


def all_hold(names, model, cause, outcome):
    return not broken(names, model, cause, outcome)
