"""Models that give the same data: `class`, `twin`, `equivalent` and `explains`."""

from argparse import Namespace
from itertools import islice

from theorycheck.cli.flags import (
    BUDGET,
    GROUPING,
    JSON,
    MODEL,
    MODEL_HELP,
    MODEL_OPTIONS,
    argument,
    command,
    count,
    name_list,
    one_of,
    switch,
)
from theorycheck.cli.loading import load_model, load_models, plain_model
from theorycheck.cli.printing import print_json_with_notices, print_notices, print_result
from theorycheck.core.arguments import EquivalenceLevel, Level, choices
from theorycheck.core.witnesses import EquivalenceWitness, ExplanationWitness, of_shape
from theorycheck.identify.dispatch import check, equivalent
from theorycheck.identify.known.comparison import explains
from theorycheck.models.names import name_text
from theorycheck.models.roots import for_unknown_graph, with_root_latents

_LISTED_MEMBERS = 20


@command(
    MODEL,
    GROUPING,
    JSON,
    one_of(
        count("--limit", "most members to print (default %(default)s)", _LISTED_MEMBERS),
        argument(
            "--centres",
            type=name_list,
            metavar="A,B",
            help="the member with these centres and owned latents",
        ),
    ),
)
def class_command(options: Namespace) -> None:
    """List the members of a model's equivalence class."""
    report = check(for_unknown_graph(load_model(options)))
    print_notices(report.notices)
    found = report.aog if options.grouping == "aog" else report.dog
    is_listing = options.centres is None
    members = islice(found, options.limit) if is_listing else [found.member(options.centres)]
    omitted = max(found.size - options.limit, 0) if is_listing else 0
    complete = report.class_is_complete(options.grouping)
    if options.json:
        head = {"grouping": options.grouping, "model": str(report.model), "complete": complete.to_dict()}
        data = {**head, **found.to_dict(), "members": list(map(str, members)), "omitted": omitted}
        print_json_with_notices("class", data, report.notices)
        return
    print(f"# {options.grouping.upper()} class: {found}\n# {complete.reason} [{complete.scope}]")
    for number, member in enumerate(members, start=1):
        print(f"\n# member {number}\n{member}" if is_listing else member)
    if omitted:
        print(f"\n# {omitted:,} more are not shown; raise --limit, or pick one with --centres")


@command(
    MODEL,
    JSON,
    argument(
        "--level",
        choices=choices(Level),
        help="how far to look (default: as far as the model's own faithfulness leaves open)",
    ),
)
def twin_command(options: Namespace) -> None:
    """Print a different model with the same mixing matrix."""
    from theorycheck.identify.unknown.equivalence import twin

    found = twin(load_model(options), options.level)
    print_notices(found.notices)
    print_result(found, options)


@command(
    argument("first", metavar="FIRST", help=MODEL_HELP),
    argument("second", metavar="SECOND", help="the same"),
    MODEL_OPTIONS,
    JSON,
    argument(
        "--level",
        choices=choices(EquivalenceLevel),
        default="dog",
        help="the same mixing matrix, and for dog (the default) or aog the same groups too; "
        "or for distribution, that the two graphs allow the same data",
    ),
    switch("--require", "exit with 1 unless they are equivalent"),
)
def equivalent_command(options: Namespace) -> bool:
    """Decide whether two models are equivalent."""
    first, second = load_models([options.first, options.second], options)
    if options.level != "distribution":
        first, second = with_root_latents(first), with_root_latents(second)
    notices = first.notices + second.notices
    print_notices(notices)
    verdict = equivalent(first, second, options.level)
    if options.json:
        print_json_with_notices("comparison", {"level": options.level} | verdict.to_dict(), notices)
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, EquivalenceWitness):
            for column, source in witness["permutation"].items():
                scale = witness["scales"][column]
                print(f"  second[:, {name_text(column)}] = ({scale}) * first[:, {name_text(source)}]")
    return bool(options.require and verdict.status != "holds")


@command(
    argument("graph", metavar="GRAPH", help="the assumed graph, given as a model is"),
    MODEL,
    JSON,
    BUDGET,
    switch("--require", "exit with 1 unless it can"),
)
def explains_command(options: Namespace) -> bool:
    """Decide whether a graph can give a model's data."""
    graph, model = plain_model(options.graph, options), load_model(options)
    print_notices(notices := graph.notices + model.notices)
    verdict = explains(graph, model, budget=options.budget)
    if options.json:
        print_json_with_notices("verdict", verdict.to_dict(), notices)
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, ExplanationWitness):
            print(witness["other"])
    return bool(options.require and verdict.status != "holds")
