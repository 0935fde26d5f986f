"""The results of Yang et al. (NeurIPS 2022), each with its assumptions and its check."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from theorycheck.auditing import checks
from theorycheck.auditing.cases import Case
from theorycheck.core.arguments import Family, Grouping
from theorycheck.core.witnesses import Part

_ME: tuple[Family, ...] = ("me",)
_UR: tuple[Family, ...] = ("ur",)
_BOTH = _ME + _UR
_Check = Callable[[Grouping, checks.Reading, Case], str | None]


class PaperClaim(NamedTuple):
    """`refute` says what is wrong with a case, if anything.

    `needs` is "aog" for the assumptions of Theorem 2, "dog" for those of Theorem 3, and None for none.
    """

    name: str
    statement: str
    families: tuple[Family, ...]
    needs: Grouping | None
    refute: Callable[[Case], str | None]


def _corollary(number: int, grouping: Grouping, me: str, ur: str, corrected: str) -> list[PaperClaim]:
    def part(
        label: str, statement: str, families: tuple[Family, ...], check: _Check, reading: checks.Reading
    ) -> PaperClaim:
        name = f"Corollary {number}{label}"
        return PaperClaim(name, statement, families, grouping, partial(check, grouping, reading))

    size = f"the size of the {grouping.upper()} class is the product of the groups' sizes"
    counted, unknown = "counting a group with an observed centre as 1", "if any variable may be measured"
    unique = "a SEM-ME is unique if and only if"
    return [
        part("(i), SEM-UR", size, _UR, checks.class_size, "printed"),
        part("(i)", size, _ME, checks.class_size, "printed"),
        part("(i), corrected", f"{size}, {counted}", _ME, checks.class_size, "corrected"),
        part("(i), kinds unknown", f"{size}, {unknown}", _ME, checks.class_size, "kinds unknown"),
        part("(ii)", f"{unique} {me}", _ME, checks.uniqueness, "printed"),
        part("(ii), corrected", f"{unique} {corrected}", _ME, checks.uniqueness, "corrected"),
        part("(ii), kinds unknown", f"{unique} {me}, {unknown}", _ME, checks.uniqueness, "kinds unknown"),
        part("(iii)", f"a SEM-UR is unique if and only if {ur}", _UR, checks.uniqueness, "printed"),
    ]


def _definition(name: str, grouping: Grouping, which: str, *parts: Part) -> PaperClaim:
    """A reading of Definition 5 or 7, in which the members of a class need satisfy only `parts`."""
    members = f"every model with the same mixing matrix and {grouping.upper()}{which}"
    check = partial(checks.one_for_each_choice, grouping, parts=frozenset(parts))
    return PaperClaim(name, f"{members} comes from a choice of centres", _BOTH, grouping, check)


REMARK = "Remark 1"
REMARK_STATEMENT = (
    "rewiring latents to roots keeps the mixing matrix and the effects among observed variables"
)

CLAIMS = (
    PaperClaim(
        "Theorem 1",
        "the mixing matrices of a model and its dual are transposes",
        _BOTH,
        None,
        checks.transposed,
    ),
    PaperClaim(
        "Theorem 2",
        "a model is identified up to its AOG class",
        _BOTH,
        "aog",
        partial(checks.identified_up_to, "aog"),
    ),
    PaperClaim(
        "Theorem 3",
        "a model is identified up to its DOG class",
        _BOTH,
        "dog",
        partial(checks.identified_up_to, "dog"),
    ),
    PaperClaim(
        "Proposition 1", "an AOG class has one causal order among its groups", _BOTH, "aog", checks.same_order
    ),
    PaperClaim(
        "Proposition 2",
        "an AOG class has one model for each choice of centres",
        _BOTH,
        "aog",
        partial(checks.one_for_each_choice, "aog"),
    ),
    PaperClaim(
        "Proposition 2, DOG",
        "a DOG class has one model for each choice of centres",
        _BOTH,
        "dog",
        partial(checks.one_for_each_choice, "dog"),
    ),
    PaperClaim(
        "Proposition 3", "a DOG class has the same edges across its groups", _BOTH, "dog", checks.same_edges
    ),
    PaperClaim(
        "Proposition 4",
        "the DOG class is strictly the sparsest in the AOG class",
        _BOTH,
        "dog",
        checks.sparsest,
    ),
    *_corollary(
        1,
        "aog",
        "no u-leaf has the ancestors of a nu-leaf node",
        "no latent has the descendants of an observed variable",
        "no u-leaf has the ancestors of a measured nu-leaf node",
    ),
    *_corollary(
        2,
        "dog",
        "every edge into a u-leaf satisfies Condition 1",
        "every edge out of a latent satisfies Condition 2",
        "every edge from a measured variable into a u-leaf satisfies Condition 1",
    ),
    PaperClaim("Corollary 3", "the structure of a SEM-UR is unique", _UR, "dog", checks.one_structure),
    _definition("Definition 5, literally", "aog", ", faithful or not,"),
    _definition("Definition 7, literally", "dog", ", faithful or not,"),
    _definition("Definition 7, with (a)", "dog", " that satisfies faithfulness (a)", "a"),
    PaperClaim("Star shape", "each group induces a star around its centre", _BOTH, None, checks.stars),
)
