"""`theorycheck check`."""

import argparse
import sys

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.cli import flags, loading, printing
from theorycheck.identify.report import check

# What --require can name, and the verdicts of the report that must then hold.
_REQUIREMENTS = {
    "transpose": ("transpose",),
    "separability": ("separability",),
    "faithfulness": ("faithfulness_a", "faithfulness_b"),
    "faithfulness_a": ("faithfulness_a",),
    "faithfulness_b": ("faithfulness_b",),
    "identified": ("model_identified",),
    "structure": ("structure_identified",),
}


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "check", "report what can be identified in a model, and why")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    parser.add_argument(
        "--require",
        type=flags.name_list,
        action="extend",
        default=[],
        metavar="VERDICTS",
        help=f"exit with 1 unless these hold, separated by commas: {', '.join(_REQUIREMENTS)}",
    )
    parser.add_argument("--conditions", action="store_true", help="list Condition 1 or 2 for each edge too")
    parser.add_argument(
        "--budget",
        type=flags.whole_number,
        default=limits.SEARCH_BUDGET,
        metavar="STEPS",
        help="steps for each search before it answers 'undecided' (default %(default)s)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    required = [name.replace("-", "_") for name in options.require]
    for name in required:
        require_choice(name, list(_REQUIREMENTS), "verdict for --require")
    report = check(loading.load_model(options), budget=options.budget)
    if options.json:
        printing.print_json(report.to_dict())
        printing.print_notices(report.notices)
    else:
        print(report)
        if options.conditions and report.edge_conditions:
            print(
                "", "Conditions, edge by edge", *(f"  {entry}" for entry in report.edge_conditions), sep="\n"
            )
    verdicts = {part: getattr(report, part) for name in required for part in _REQUIREMENTS[name]}
    unmet = {part: verdict for part, verdict in verdicts.items() if verdict.status != "holds"}
    for part, verdict in unmet.items():
        print(f"required, but {part} {'is ' * (verdict.status == 'undecided')}{verdict}", file=sys.stderr)
    return 1 if unmet else 0
