"""The built-in examples."""

import re

from theorycheck.errors import unknown_name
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
}


def example_key(name: str) -> str:
    """The key of an example however it is spelt: "Figure 2(a)" and "fig2a" are "figure2a"."""
    return re.sub(r"^fig(?=\d)", "figure", re.sub(r"[-_ ()]", "", name.lower()))


def example(name: str) -> Model:
    """A built-in model.

    Parameters
    ----------
    name : {"figure2a", "figure2b", "bow", "instrument", "proxy"}
        Letter case, spaces and brackets do not matter, so "Figure 2(a)" works too.

    Examples
    --------
    >>> tc.example("bow")
    tc.parse('H [latent]; H -> X [beta=p]; H -> Y [beta=q]; X -> Y [beta=c]')
    """
    key = example_key(str(name))
    if key not in EXAMPLES:
        raise unknown_name(name, EXAMPLES, "example")
    return parse(EXAMPLES[key][1])
