"""Models that give the same data: `class`, `twin`, `equivalent` and `explains`."""

import argparse
from itertools import islice

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import EquivalenceLevel, Level, choices
from theorycheck.core.witnesses import EquivalenceWitness, ExplanationWitness, of_shape
from theorycheck.identify.dispatch import check, equivalent
from theorycheck.identify.known.comparison import explains
from theorycheck.models.names import name_text
from theorycheck.models.roots import for_unknown_graph, rewire_latents

_LISTED_MEMBERS = 20


def class_command(parser: flags.Parser) -> flags.Run:
    """List the members of a model's equivalence class."""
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
    return _run_class


def _run_class(options: argparse.Namespace) -> int:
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


def twin_command(parser: flags.Parser) -> flags.Run:
    """Print a different model with the same mixing matrix."""
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=choices(Level),
        help="how far to look (default: as far as the model's own faithfulness leaves open)",
    )
    return _run_twin


def _run_twin(options: argparse.Namespace) -> int:
    from theorycheck.identify.unknown.equivalence import twin

    found = twin(loading.load_model(options), options.level)
    printing.print_notices(found.notices)
    printing.print_result(found, options)
    return 0


def equivalent_command(parser: flags.Parser) -> flags.Run:
    """Decide whether two models are equivalent."""
    parser.add_argument("first", metavar="FIRST", help=flags.MODEL_HELP)
    parser.add_argument("second", metavar="SECOND", help="the same")
    flags.add_model_options(parser)
    flags.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=choices(EquivalenceLevel),
        default="dog",
        help="the same mixing matrix, and for dog (the default) or aog the same groups too; "
        "or for distribution, that the two graphs allow the same data",
    )
    flags.add_switch(parser, "--require", "exit with 1 unless they are equivalent")
    return _run_equivalent


def _run_equivalent(options: argparse.Namespace) -> int:
    first, second = loading.load_models([options.first, options.second], options)
    if options.level != "distribution":
        first, second = rewire_latents(first), rewire_latents(second)
    notices = first.notices + second.notices
    printing.print_notices(notices)
    verdict = equivalent(first, second, options.level)
    if options.json:
        printing.print_json_with_notices("comparison", {"level": options.level} | verdict.to_dict(), notices)
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, EquivalenceWitness):
            for column, source in witness["permutation"].items():
                scale = witness["scales"][column]
                print(f"  second[:, {name_text(column)}] = ({scale}) * first[:, {name_text(source)}]")
    return int(options.require and verdict.status != "holds")


def explains_command(parser: flags.Parser) -> flags.Run:
    """Decide whether a graph can give a model's data."""
    parser.add_argument("graph", metavar="GRAPH", help="the assumed graph, given as a model is")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    flags.add_budget_option(parser)
    flags.add_switch(parser, "--require", "exit with 1 unless it can")
    return _run_explains


def _run_explains(options: argparse.Namespace) -> int:
    graph, model = loading.plain_model(options.graph, options), loading.load_model(options)
    printing.print_notices(notices := graph.notices + model.notices)
    verdict = explains(graph, model, budget=options.budget)
    if options.json:
        printing.print_json_with_notices("verdict", verdict.to_dict(), notices)
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, ExplanationWitness):
            print(witness["other"])
    return int(options.require and verdict.status != "holds")
