"""The kinds of result, known by their keys. To add one, write its check and list it in `RESULT_KINDS`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

from theorycheck.core.results import ResultKind as Kind
from theorycheck.core.verdict import Status
from theorycheck.verification.known import remedies, results as known
from theorycheck.verification.ledger import Ledger, Saved, Unchecked
from theorycheck.verification.results import classes, estimates, matrices, reports, searches, verdicts
from theorycheck.verification.witnesses.kinds import WITNESS_KINDS, check_witness

# With this many marks a result is still known when it has lost one, and is then rejected for the loss.
_ENOUGH_MARKS = 8
# What is left beside its verdict when a result has lost too many keys to be known.
_BESIDE_A_VERDICT = (
    "model",
    "cause",
    "outcome",
    "values",
    "identified",
    "twin",
    "level",
    "noise_scales",
    "counterexample",
)


Check = Callable[[Saved, Ledger], object]
Test = Callable[[Mapping[Any, Any]], object]


class ResultKind(NamedTuple):
    """A result is known by the keys `marks`, and by `test` where a user's own data could well have them.

    Its check covers those keys and the `extras`.
    """

    check: Check
    marks: frozenset[str]
    extras: frozenset[str]
    test: Test = bool

    def fits(self, data: Mapping[Any, Any], keys: frozenset[str]) -> bool:
        return len(self.marks - keys) <= (len(self.marks) >= _ENOUGH_MARKS) and bool(self.test(data))


def _kind(check: Check, marks: str, extras: str = "", test: Test = bool) -> ResultKind:
    return ResultKind(check, frozenset(marks.split()), frozenset(f"{extras} claim witness".split()), test)


def _has(value: object, key: str) -> bool:
    return isinstance(value, Mapping) and key in value


def _lists_effects(data: Mapping[Any, Any]) -> bool:
    return isinstance(data["effects"], list) and all(_has(entry, "status") for entry in data["effects"])


def _verdict(data: Saved, ledger: Ledger) -> None:
    """A verdict outside any result, which its claim or its witness has to place."""
    for key in _BESIDE_A_VERDICT:
        if key in data:
            ledger.skip(key, "it stands beside a verdict, but in no whole result")
    witness = data.get("witness")
    kind = witness.get("kind") if isinstance(witness, dict) else None
    if estimates.is_sparsity_verdict(data):
        estimates.sparsity_verdict(data, ledger)
    elif kind in known.KINDS and "claim" not in data:
        known.verdict(data, ledger)
    elif "claim" in data:
        verdicts.check_verdict(data, ledger, None, verdicts.claimed_topic(data))
    elif witness is None:
        verdicts.check_status(data, ledger)
        raise Unchecked("the verdict has no witness, and does not say which model it is about")
    elif kind in ("equivalence", "difference"):
        reports.comparison(data, ledger)
    elif kind in ("counterexample", "refutation"):
        searches.search_verdict(data, ledger, kind)
    elif (topic := verdicts.topic_shown_by(data)) is not None:
        verdicts.check_verdict(data, ledger, None, topic)
    else:
        verdicts.check_status(data, ledger)


def _without_model(data: Saved, ledger: Ledger) -> None:
    raise Unchecked(verdicts.NO_MODEL)


_VERDICT = "status reason scope assumptions"
_GROUPS = "groups class_size group_product"

WITNESS = ResultKind(check_witness, frozenset(["kind", "model"]), frozenset(["evidence"]))
# The first kind that fits is taken, so one whose marks hold another's comes before it.
RESULT_KINDS = (
    _kind(
        reports.report,
        "family model transpose separability faithfulness_a faithfulness_b faithfulness_b1 faithfulness_b2 "
        "edge_conditions aog dog identified",
        "effects known minimality sparsity",
    ),
    _kind(known.report, "given family scope model effects identified only_scale_missing not_by_covariances"),
    _kind(remedies.remedies, "cause outcome summary complete unsettled model effect remedies"),
    _kind(remedies.remedy, "changes by_covariances model effect"),
    _kind(estimates.recovery, "family method model edges aog dog sparsest unique rival"),
    _kind(
        estimates.given_fit,
        "family method given order model latents edges noises residuals converged",
        "effects",
    ),
    _kind(
        estimates.given_effect,
        "cause outcome given values identified intervals assuming advice identification",
    ),
    _kind(estimates.fit, "family method model latents edges absent_edges mixing_matrix dog open_effects"),
    _kind(
        estimates.effect, f"cause outcome grouping values identified intervals assuming warnings {_VERDICT}"
    ),
    _kind(reports.effect, f"cause outcome grouping values identified {_VERDICT}"),
    _kind(searches.audited_claim, f"name statement checked refuted counterexample {_VERDICT}"),
    _kind(searches.search, f"counterexample checked met_premise undecided {_VERDICT}", "pair"),
    _kind(reports.twin, f"format twin level noise_scales {_VERDICT}"),
    _kind(classes.class_listing, f"format grouping complete members omitted {_GROUPS}"),
    _kind(reports.comparison, f"format level {_VERDICT}"),
    _kind(searches.audit, "max_nodes structures claims"),
    _kind(searches.census, "variables family total unique_aog unique_dog", "minimal"),
    _kind(searches.exceptions, "model parts exceptions"),
    _kind(reports.effect_listing, "format effects", test=_lists_effects),
    _kind(matrices.mixing_matrix, "format title rows columns matrix"),
    _kind(matrices.blocks, "format C D", "A B", test=lambda data: _has(data["C"], "matrix")),
    _kind(matrices.blocks, "format A B", test=lambda data: _has(data["A"], "matrix")),
    _kind(matrices.entry, "format row column paths total"),
    _kind(matrices.dual, "format model free size"),
    _kind(reports.edge_entry, "parent child edge weight", test=lambda data: _has(data["edge"], "status")),
    _kind(_verdict, _VERDICT),
    _kind(_verdict, "status witness", test=lambda data: data["status"] in get_args(Status)),
    _kind(_without_model, _GROUPS),
    _kind(_without_model, "parent child a b a_count b_count"),
    _kind(_without_model, "part equations unless"),
)
_ANY_MARK = WITNESS.marks.union(*(kind.marks for kind in RESULT_KINDS))


def kind_of(data: Mapping[Any, Any]) -> ResultKind | None:
    """The kind of result or witness that `data` is, if it is one."""
    keys = _ANY_MARK.intersection(data)
    if len(keys) < 2:
        return None
    if (
        keys >= WITNESS.marks
        and data["kind"] not in get_args(Kind)
        and ("format" in keys or str(data["kind"]) in WITNESS_KINDS)
    ):
        return WITNESS
    return next((kind for kind in RESULT_KINDS if kind.fits(data, keys)), None)
