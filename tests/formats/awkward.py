"""Models whose names mean something in LaTeX, HTML, DOT or Markdown."""

from itertools import combinations

from hypothesis import strategies as st

import theorycheck as tc
from theorycheck.models.model import build_model

AWKWARD = [
    *("a_b", "50%", "<b>", '"x"', "$y$", "%1", "#2", "R&amp;D", "{z}", "x^2~", "back\\", r"\N", r"\input{f}"),
    *("node", "dag", "4", "heart rate", "a -> b", "*`|[]", "Größe", "β", "</svg>", "a--b"),
]
WEIGHTS = [None, None, 1, -2, "1/2", "-1/8", "1/3", 0.1, 1e-40, "E", "beta", "-a*b/2", "(a + 1)/(b - λ)^2"]


@st.composite
def awkward_models(draw):
    text = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4)
    names = draw(st.lists(st.sampled_from(AWKWARD) | text, min_size=1, max_size=5, unique=True))
    edges = {pair: draw(st.sampled_from(WEIGHTS)) for pair in combinations(names, 2) if draw(st.booleans())}
    kinds = {name: draw(st.sampled_from(["observed", "measured", "latent"])) for name in names}
    roles = {names[0]: ("exposure", "adjusted")} if draw(st.booleans()) else {}
    return build_model(kinds, tc.Model(edges, variables=names).edges, roles=roles)
