"""`theorycheck check`."""

import argparse
import sys
from contextlib import suppress
from itertools import product
from typing import Any

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import require_choice
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.known.summary import brief_summary, known_summary
from theorycheck.identify.report import Report
from theorycheck.identify.summary import summary

_SCREEN_LINES = 30
_MORE = "`--given graph` gives this part in full, with the formulas for a marked effect."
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


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "check", "report what can be identified in a model, and why")
    flags.add_model_arguments(parser)
    flags.add_given_option(parser)
    flags.add_json_flag(parser, tables=True)
    parser.add_argument(
        "--require",
        type=flags.name_list,
        action="extend",
        default=[],
        metavar="VERDICTS",
        help=f"exit with 1 unless these hold, separated by commas: {', '.join(_REQUIREMENTS)}",
    )
    parser.add_argument("--conditions", action="store_true", help="list Condition 1 or 2 for each edge too")
    flags.add_budget_option(parser)
    parser.set_defaults(run=run)


def _on_one_screen(report: Report) -> tuple[str, str]:
    """The answers to both questions, each in full if there is room."""
    unknown = str(report)
    try:
        full, brief = known_summary(report.known, notices=False), brief_summary(report.known)
    except LimitError as error:
        return unknown, f"UNDECIDED with the graph known: {error}."
    layouts = product([unknown, summary(report, brief=True)], [full, f"{brief}\n{_MORE}"])
    fitting = (parts for parts in layouts if "\n\n".join(parts).count("\n") < _SCREEN_LINES)
    return next(fitting, None) or (summary(report, brief=True), brief)


def _text(report: Report | KnownReport, conditions: bool) -> str:
    if isinstance(report, KnownReport):
        return str(report)
    unknown, known = _on_one_screen(report)
    listing = "\n  ".join(["Conditions, edge by edge", *map(str, report.edge_conditions)])
    return "\n\n".join([unknown, *[listing] * bool(conditions and report.edge_conditions), known])


def _data(report: Report | KnownReport) -> dict[str, Any]:
    data = report.to_dict()
    if isinstance(report, Report) and data["known"] is None:
        with suppress(LimitError):
            data["known"] = report.known.to_dict()
    return data


def run(options: argparse.Namespace) -> int:
    required = [name.replace("-", "_") for name in options.require]
    for name in required:
        require_choice(name, list(_REQUIREMENTS), "verdict for --require")
    if options.conditions and options.table:
        raise TheoryCheckError("--conditions has no table: leave out --table, or use --json")
    report = check(loading.load_model(options), given=loading.given(options), budget=options.budget)
    if isinstance(report, KnownReport) and (options.conditions or set(required) - {"identified"}):
        raise TheoryCheckError(
            f"{report.because or 'the graph is given'}, so --require can name only 'identified', "
            "and --conditions does not apply"
        )
    if options.json:
        printing.print_json(_data(report))
        printing.print_notices(report.notices)
    elif options.table:
        printing.print_tables(report, options.table)
    else:
        print(_text(report, options.conditions))
    verdicts = {part: getattr(report, part) for name in required for part in _REQUIREMENTS[name]}
    unmet = {part: verdict for part, verdict in verdicts.items() if verdict.status != "holds"}
    for part, verdict in unmet.items():
        print(f"required, but {part} {'is ' * (verdict.status == 'undecided')}{verdict}", file=sys.stderr)
    return 1 if unmet else 0
