"""Graphs of three sizes for the editor to draw."""

import theorycheck as tc

SMALL = 'X [exposure]  Y [outcome]  M [measured, math="M*"]  X -> Y [beta=c]  X -> M  X <-> Y'
MEDIUM = """income [measured, exposure]  health [outcome]  wellbeing [latent]  ability [latent]
    lottery -> income [beta=0.25]  income -> health [beta=c]  income -> wellbeing -> health
    wellbeing -> mood [beta=1, fixed]  wellbeing -> {sleep appetite} [beta=p, tied]
    ability -> {income schooling health}  schooling -> income  age -> {schooling health}  sleep <-> health"""


def random_text(size, seed=1):
    """A graph with every kind of variable, and an exposure that leads to an outcome."""
    drawn = tc.random_model(size, "any", random_state=seed)
    kinds = {
        kind: [name for name in drawn.kinds if drawn.kinds[name] == kind] for kind in ("measured", "latent")
    }
    model = tc.Model(list(drawn.edges), variables=drawn.variables, **kinds)
    edges = [edge for edge in model.edges if not set(edge) & set(kinds["latent"])]
    cause, outcome = edges[len(edges) // 2]
    return str(model.add(f"{cause} [exposure]  {outcome} [outcome]  {cause} <-> {outcome}"))
