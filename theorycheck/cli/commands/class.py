"""`theorycheck class`."""

import argparse
from itertools import islice

from theorycheck.cli import flags, loading, printing
from theorycheck.identify.dispatch import check
from theorycheck.models.roots import for_unknown_graph

_LISTED_MEMBERS = 20


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "class", "list the members of a model's equivalence class")
    flags.add_model_arguments(parser)
    flags.add_grouping_option(parser)
    flags.add_json_flag(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--limit",
        type=flags.whole_number,
        default=_LISTED_MEMBERS,
        metavar="N",
        help="most members to print (default %(default)s)",
    )
    choice.add_argument(
        "--centres",
        type=flags.name_list,
        metavar="A,B",
        help="the member with these centres and owned latents",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    report = check(for_unknown_graph(loading.load_model(options)))
    printing.print_notices(report.notices)
    found = report.aog if options.grouping == "aog" else report.dog
    members = islice(found, options.limit) if options.centres is None else [found.member(options.centres)]
    omitted = max(found.size - options.limit, 0) if options.centres is None else 0
    complete = report.class_is_complete(options.grouping)
    if options.json:
        listing = {"members": [str(member) for member in members], "omitted": omitted}
        head = {"grouping": options.grouping, "model": str(report.model), "complete": complete.to_dict()}
        printing.print_json_with_notices("class", head | found.to_dict() | listing, report.notices)
        return 0
    print(f"# {options.grouping.upper()} class: {found}\n# {complete.reason} [{complete.scope}]")
    for number, member in enumerate(members, start=1):
        print(f"\n# member {number}\n{member}" if options.centres is None else member)
    if omitted:
        print(f"\n# {omitted:,} more are not shown; raise --limit, or pick one with --centres")
    return 0
