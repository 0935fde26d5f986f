"""What the paper calls things in each family. Only words differ here: the algebra is `Orientation`'s."""

from dataclasses import dataclass, replace

from theorycheck.models.orientation import SEM_ME, SEM_UR


@dataclass(frozen=True)
class Wording:
    """`square` and `side` are the letters of the weights among the centres, and between them and the leaves.

    `line` is what a variable has in the mixing matrix, which is non-zero at its `relatives`.
    """

    superscript: str
    square: str
    side: str
    line: str
    relatives: str
    model_source: str
    blocks_source: str
    mixing_source: str
    faithfulness_source: str
    side_sentence: str
    swap_sentence: str


_ME = Wording(
    superscript="ME",
    square="C",
    side="D",
    line="row",
    relatives="ancestors",
    model_source="Equation 1 and Definition 2",
    blocks_source="Equation 2",
    mixing_source=f"Equation {SEM_ME.equation}",
    faithfulness_source="Assumption 2",
    side_sentence="The weights into the u-leaves, {leaves}, give their rows.",
    swap_sentence="The u-leaf {leaf} is in the group of {centre}, so it can become the centre.",
)
_UR = Wording(
    superscript="UR",
    square="A",
    side="B",
    line="column",
    relatives="descendants",
    model_source="Equation 3",
    blocks_source="Equation 4",
    mixing_source=f"Equation {SEM_UR.equation}",
    faithfulness_source="Assumption 3",
    side_sentence="The weights out of the latents, {leaves}, give their columns.",
    swap_sentence="The latent {leaf} is in the group of {centre}, so they can trade noises.",
)
_MIXED = replace(_ME, superscript="", mixing_source=f"Equations {SEM_ME.equation} and {SEM_UR.equation}")

WORDINGS = {"me": _ME, "ur": _UR, "mixed": _MIXED}
