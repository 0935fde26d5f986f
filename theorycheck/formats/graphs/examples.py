"""The built-in examples."""

import re

from theorycheck.core.errors import unknown_name
from theorycheck.formats.graphs.language import parse
from theorycheck.models.model import Model

# Name, then what it shows and its text. Figure 2 follows from the matrix printed in the paper.
EXAMPLES = {
    "figure2a": (
        "Figure 2(a) of the paper: faithfulness (a) holds and (b) fails",
        """{Z1 Z2 Z3 Z4} [measured]
        Z1 -> Z2 [beta=a]  Z1 -> Z3 [beta=d]  Z2 -> Z3 [beta=b]
        Z1 -> Z4 [beta=-d]  Z2 -> Z4 [beta=c]  Z3 -> Z4 [beta=1]""",
    ),
    "figure2b": (
        "Figure 2(b) of the paper: faithful, with the mixing matrix of Figure 2(a)",
        """{Z1 Z2 Z3 Z4} [measured]
        Z1 -> Z2 [beta=a]  Z2 -> Z4 [beta=b+c]
        Z1 -> Z3 [beta=d]  Z2 -> Z3 [beta=-c]  Z4 -> Z3 [beta=1]""",
    ),
    "bow": (
        "a hidden common cause of X and Y: the effect of X on Y has two values",
        "H [latent]  H -> X [beta=p]  H -> Y [beta=q]  X -> Y [beta=c]",
    ),
    "instrument": (
        "the bow with an instrument I: the effect of T on Y needs faithfulness (b)",
        "H [latent]  I -> T [beta=a]  H -> T [beta=p]  H -> Y [beta=q]  T -> Y [beta=c]",
    ),
    "proxy": (
        "the bow with a proxy W of the hidden cause: faithfulness (a) is enough",
        "H [latent]  H -> W [beta=r]  H -> T [beta=p]  H -> Y [beta=q]  T -> Y [beta=c]",
    ),
    "errors_in_variables": (
        "a cause that is measured with error: regression is biased, but the effect is identified",
        "X [measured, exposure]  Y [outcome]  X -> Y [beta=c]",
    ),
    "mismeasured_confounder": (
        "a confounder C that is measured with error, so that adjusting for it falls short",
        "C [measured]  X [exposure]  Y [outcome]  C -> X [beta=p]  C -> Y [beta=q]  X -> Y [beta=c]",
    ),
    "front_door": (
        "X and Y are confounded, but the whole effect passes through M",
        """H [latent]  X [exposure]  Y [outcome]
        H -> X [beta=p]  H -> Y [beta=q]  X -> M [beta=a]  M -> Y [beta=b]""",
    ),
    "difference_in_differences": (
        "the confounder acts equally on the outcome before (P) and after (Y) the treatment X",
        """H [latent]  X [exposure]  Y [outcome]
        H -> X [beta=p]  X -> Y [beta=c]  H -> P [beta=1, fixed]  H -> Y [beta=1, fixed]""",
    ),
    "two_factors": (
        "the effect of one factor on another, each with three indicators and a fixed loading",
        """F [latent, exposure]  G [latent, outcome]  F -> G [beta=c]
        F -> X1 [beta=1, fixed]  F -> X2 [beta=a_2]  F -> X3 [beta=a_3]
        G -> Y1 [beta=1, fixed]  G -> Y2 [beta=b_2]  G -> Y3 [beta=b_3]""",
    ),
    "supply_and_demand": (
        "price and quantity cause each other; cost shifts supply, and income demand",
        """digraph {
        price [exposure]  quantity [outcome]
        cost -> price [beta=a]  quantity -> price [beta=s]
        income -> quantity [beta=b]  price -> quantity [beta=d]
        }""",
    ),
}


def example_key(name: str) -> str:
    """The key of an example however it is spelt: "Figure 2(a)" and "fig2a" are "figure2a"."""
    letters = re.sub(r"^fig(?=\d)", "figure", re.sub(r"[-_ ()]", "", name.lower()))
    return next((key for key in EXAMPLES if key.replace("_", "") == letters), letters)


def example(name: str) -> Model:
    """A built-in model.

    Parameters
    ----------
    name : str
        "figure2a", "figure2b", "bow", "instrument", "proxy", "errors_in_variables", "mismeasured_confounder",
        "front_door", "difference_in_differences", "two_factors" or "supply_and_demand". Letter case, spaces,
        hyphens and brackets do not matter, so "Figure 2(a)" and "front door" work too.

    Examples
    --------
    >>> tc.example("bow")
    tc.parse('H [latent]; H -> X [beta=p]; H -> Y [beta=q]; X -> Y [beta=c]')
    """
    key = example_key(str(name))
    if key not in EXAMPLES:
        raise unknown_name(name, EXAMPLES, "example")
    return parse(EXAMPLES[key][1])
