"""The results of Yang et al. (NeurIPS 2022), and our rules for mixed models, with what each assumes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from theorycheck.auditing import checks
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.witnesses import Part

_ME, _UR, _BOTH, _MIXED = ("me",), ("ur",), ("me", "ur"), ("mixed",)
# What a claim is about, by its families. Remark 1 has none, as its latents have parents.
MODELS: dict[tuple[str, ...], str] = {
    _ME: "SEM-MEs",
    _UR: "SEM-URs",
    _BOTH: "SEM-MEs and SEM-URs",
    _MIXED: "mixed models",
    (): "general latent-variable models",
}

# What Theorem 2 and Theorem 3 assume.
_AOG = (Assumption.NON_GAUSSIAN, Assumption.SEPARABILITY, Assumption.FAITHFULNESS_A)
_DOG = (*_AOG, Assumption.FAITHFULNESS_B1, Assumption.FAITHFULNESS_B2)
_NEEDS = {"aog": _AOG, "dog": _DOG}
_MINIMAL = (*_AOG, Assumption.MINIMALITY)
_GENERIC = (*_MINIMAL, Assumption.GENERIC)


class AuditRule(NamedTuple):
    """A claim about the models of some `families` that meet its `needs`.

    `refute` says what is wrong with a case, if anything.
    """

    name: str
    text: str
    families: tuple[str, ...]
    needs: tuple[Assumption, ...]
    refute: Callable[[Any], str | None]


def _corollary(number: int, grouping: Grouping, me: str, ur: str, corrected: str) -> list[AuditRule]:
    def part(label: str, text: str, families: tuple[str, ...], reading: checks.Reading) -> AuditRule:
        check = partial(
            checks.class_size if label.startswith("(i)") else checks.uniqueness, grouping, reading
        )
        return AuditRule(f"Corollary {number}{label}", text, families, _NEEDS[grouping], check)

    size = f"the size of the {grouping.upper()} class is the product of the groups' sizes"
    counted, unknown = "counting a group with an observed centre as 1", "if any variable may be measured"
    unique = "a SEM-ME is unique if and only if"
    return [
        part("(i), SEM-UR", size, _UR, "printed"),
        part("(i)", size, _ME, "printed"),
        part("(i), corrected", f"{size}, {counted}", _ME, "corrected"),
        part("(i), kinds unknown", f"{size}, {unknown}", _ME, "kinds unknown"),
        part("(ii)", f"{unique} {me}", _ME, "printed"),
        part("(ii), corrected", f"{unique} {corrected}", _ME, "corrected"),
        part("(ii), kinds unknown", f"{unique} {me}, {unknown}", _ME, "kinds unknown"),
        part("(iii)", f"a SEM-UR is unique if and only if {ur}", _UR, "printed"),
    ]


def _definition(name: str, grouping: Grouping, which: str, *parts: Part) -> AuditRule:
    """A reading of Definition 5 or 7, in which the members of a class need satisfy only `parts`."""
    members = f"every model with the same mixing matrix and {grouping.upper()}{which}"
    check = partial(checks.one_for_each_choice, grouping, parts=frozenset(parts))
    return AuditRule(name, f"{members} comes from a choice of centres", _BOTH, _NEEDS[grouping], check)


CLAIMS = (
    AuditRule(
        "Theorem 1",
        "the mixing matrices of a model and its dual are transposes",
        _BOTH,
        (),
        checks.transposed,
    ),
    AuditRule(
        "Theorem 2",
        "a model is identified up to its AOG class",
        _BOTH,
        _AOG,
        partial(checks.identified_up_to, "aog"),
    ),
    AuditRule(
        "Theorem 3",
        "a model is identified up to its DOG class",
        _BOTH,
        _DOG,
        partial(checks.identified_up_to, "dog"),
    ),
    AuditRule(
        "Proposition 1", "an AOG class has one causal order among its groups", _BOTH, _AOG, checks.same_order
    ),
    AuditRule(
        "Proposition 2",
        "an AOG class has one model for each choice of centres",
        _BOTH,
        _AOG,
        partial(checks.one_for_each_choice, "aog"),
    ),
    AuditRule(
        "Proposition 2, DOG",
        "a DOG class has one model for each choice of centres",
        _BOTH,
        _DOG,
        partial(checks.one_for_each_choice, "dog"),
    ),
    AuditRule(
        "Proposition 3", "a DOG class has the same edges across its groups", _BOTH, _DOG, checks.same_edges
    ),
    AuditRule(
        "Proposition 4",
        "the DOG class is strictly the sparsest in the AOG class",
        _BOTH,
        _DOG,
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
    AuditRule("Corollary 3", "the structure of a SEM-UR is unique", _UR, _DOG, checks.one_structure),
    _definition("Definition 5, literally", "aog", ", faithful or not,"),
    _definition("Definition 7, literally", "dog", ", faithful or not,"),
    _definition("Definition 7, with (a)", "dog", " that satisfies faithfulness (a)", "a"),
    AuditRule("Star shape", "each group induces a star around its centre", _BOTH, (), checks.stars),
    AuditRule(
        "Remark 1",
        "rewiring latents to roots keeps the mixing matrix and the effects among observed variables",
        (),
        (),
        checks.rewiring,
    ),
)

_SIZE_RULE = (
    "the class has one model for each choice of a centre and its noise in each group: the product of "
    "(1 + u-leaves)(1 + latents), without the u-leaves of an observed centre"
)

MIXED_RULES = (
    AuditRule(
        "Mixed minimality",
        "a model is not minimal if and only if a latent has a u-leaf child whose ancestors are ancestors of "
        "each of its other children",
        _MIXED,
        _AOG,
        checks.minimality,
    ),
    AuditRule(
        "Mixed AOG groups",
        "a centre's group has each u-leaf child whose other parents are all its ancestors, "
        "and each latent parent whose other children are all its descendants",
        _MIXED,
        _MINIMAL,
        partial(checks.mixed_groups, "aog"),
    ),
    AuditRule("Mixed AOG class", _SIZE_RULE, _MIXED, _MINIMAL, partial(checks.identified_up_to, "aog")),
    AuditRule(
        "Mixed DOG groups",
        "the DOG group keeps those of the AOG group that fail Condition 1 or Condition 2",
        _MIXED,
        _GENERIC,
        partial(checks.mixed_groups, "dog"),
    ),
    AuditRule("Mixed DOG class", _SIZE_RULE, _MIXED, _GENERIC, partial(checks.identified_up_to, "dog")),
)
