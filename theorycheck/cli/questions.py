"""What is identified: `check`, `effects` and `remedies`."""

import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial
from typing import Any, cast

from theorycheck.cli.flags import (
    BUDGET,
    GIVEN,
    GROUPING,
    JSON_OR_TABLE,
    MODEL,
    argument,
    command,
    names,
    switch,
)
from theorycheck.cli.loading import given_graph, load_model
from theorycheck.cli.printing import (
    print_blocks,
    print_json,
    print_json_with_notices,
    print_notices,
    print_result,
)
from theorycheck.core.arguments import require_choice
from theorycheck.core.blocks import Paragraph, Table
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import notice_blocks
from theorycheck.identify.dispatch import check
from theorycheck.identify.effect import Effect, effects_blocks
from theorycheck.identify.known.effect import NoEffect
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.question import in_users_terms, marked_pairs
from theorycheck.identify.report import Report
from theorycheck.models.effects import connected_pairs
from theorycheck.models.names import name_text

# What --require can name, and the verdicts of the report that must then hold.
_REQUIREMENTS = {
    "transpose": ("transpose",),
    "separability": ("separability",),
    "faithfulness": ("faithfulness_a", "faithfulness_b"),
    "faithfulness_a": ("faithfulness_a",),
    "faithfulness_b": ("faithfulness_b",),
    "minimality": ("minimality",),
    "sparsity": ("sparsity",),
    "identified": ("model_identified",),
    "structure": ("structure_identified",),
}


def _data(report: Report | KnownReport) -> dict[str, Any]:
    data = report.to_dict()
    if isinstance(report, Report) and data["known"] is None:
        with suppress(LimitError):
            data["known"] = report.known.to_dict()
    return data


@command(
    MODEL,
    GIVEN,
    JSON_OR_TABLE,
    names(
        "--require",
        f"exit with 1 unless these hold, separated by commas: {', '.join(_REQUIREMENTS)}",
        "VERDICTS",
    ),
    switch("--details", "add what holds, the classes and the scope"),
    switch("--conditions", "list Condition 1 or 2 for each edge too"),
    BUDGET,
)
def check_command(options: Namespace) -> bool:
    """Report what can be identified in a model, and why."""
    required = [name.replace("-", "_") for name in options.require]
    for name in required:
        require_choice(name, _REQUIREMENTS, "verdict for --require")
    if options.conditions and options.table:
        raise TheoryCheckError("--conditions has no table: leave out --table, or use --json")
    report = check(load_model(options), given=given_graph(options), budget=options.budget)
    if isinstance(report, KnownReport) and (options.conditions or set(required) - {"identified"}):
        raise TheoryCheckError(
            f"{report.question.because or 'the graph is given'}, so --require can name only 'identified', "
            "and --conditions does not apply"
        )
    if options.json:
        print_json(_data(report))
        print_notices(report.notices)
    else:
        print_blocks(report.blocks(options.details), options, report)
        if options.conditions and isinstance(report, Report):
            listing = Table(
                [[str(condition)] for condition in report.edge_conditions], ["Conditions, edge by edge"]
            )
            print_blocks(in_users_terms([listing], report.model), options)
    verdicts = {part: getattr(report, part) for name in required for part in _REQUIREMENTS[name]}
    unmet = {part: verdict for part, verdict in verdicts.items() if verdict.status != "holds"}
    for part, verdict in unmet.items():
        print(
            f"required, but {part} {'is ' if verdict.status == 'undecided' else ''}{verdict}", file=sys.stderr
        )
    return bool(unmet)


@command(
    MODEL,
    argument("cause", nargs="?", metavar="CAUSE", help="default: each variable that is not latent"),
    argument("outcome", nargs="?", metavar="OUTCOME", help="default: each descendant of the cause"),
    GROUPING,
    GIVEN,
    switch("--direct", "the weights of edges in place of total effects, with the graph given"),
    JSON_OR_TABLE,
)
def effects_command(options: Namespace) -> None:
    """Give total effects, and whether each is identified."""
    report = check(load_model(options), given=given_graph(options) or ("graph" if options.direct else None))
    graph = report.question.graph or report.model
    named = options.outcome is not None
    pairs = [(options.cause, options.outcome)] if named else list(connected_pairs(graph, options.cause))
    if options.direct and not named:
        pairs = [edge for edge in graph.edges if options.cause in (None, edge[0])]
    effects: list[Effect] = []
    notices = list(report.notices)
    for cause, outcome in pairs:
        try:
            ask = (
                cast(KnownReport, report).weight
                if options.direct
                else partial(report.effect, grouping=options.grouping)
            )
            effects.append(ask(cause, outcome))
        except NoEffect as error:
            if named:
                raise
            notices.append(str(error))
    if options.json:
        model = str(effects[0].model if named else report.model)
        data = {
            "effects": [
                effect.to_dict() if named and options.given else effect.entry() for effect in effects
            ],
            "model": model,
        }
        if isinstance(report, Report) and report.given_model.bidirected:
            data["given_model"] = str(report.given_model)
        print_json_with_notices("effects", data, notices)
        print_notices(notices)
    elif effects:
        further = [notice for notice in notices if notice not in effects[0].notices]
        print_blocks([*effects_blocks(effects), *notice_blocks(further)], options, report)
    else:
        of_cause = f" of {name_text(options.cause)}" if options.cause else ""
        nothing = [] if pairs else [Paragraph(f"There is no descendant{of_cause} to have an effect on.")]
        print_blocks([*nothing, *notice_blocks(notices)], options)


@command(
    MODEL,
    argument("cause", nargs="?", metavar="CAUSE", help="default: the variable marked exposure"),
    argument("outcome", nargs="?", metavar="OUTCOME", help="default: the variable marked outcome"),
    JSON_OR_TABLE,
    BUDGET,
)
def remedies_command(options: Namespace) -> None:
    """List the changes that would identify an effect."""
    from theorycheck.identify.known.remedies.search import remedies

    model = load_model(options)
    pairs = marked_pairs(model) if options.cause is None else [(options.cause, options.outcome)]
    if len(pairs) != 1 or pairs[0][1] is None:
        raise TheoryCheckError("name a cause and an outcome, or mark one [exposure] and one [outcome]")
    print_result(remedies(model, *pairs[0], budget=options.budget), options)
