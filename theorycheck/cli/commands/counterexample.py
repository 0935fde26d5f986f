"""`theorycheck counterexample`."""

import argparse

from theorycheck.cli import flags, printing, searching
from theorycheck.core.arguments import SearchFamily, SearchWeights, choices

# With fewer variables, starting the workers takes longer than the search. "any" gets there one sooner.
_WORTH_WORKERS = 6


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands,
        "counterexample",
        "test a claim on every small structure; exit with 1 if it is refuted or nothing was tested",
    )
    number = flags.whole_number
    parser.add_argument(
        "claim",
        metavar="FILE.py:FUNCTION",
        help="a function of (model) or of (model, cause, outcome); the file is run",
    )
    searching.add_family_option(parser, SearchFamily)
    parser.add_argument("--max-nodes", type=number, required=True, metavar="N", help="the most variables")
    parser.add_argument("--min-nodes", type=number, default=1, metavar="N", help="the fewest variables")
    parser.add_argument("--premise", metavar="FILE.py:FUNCTION", help="test only the models that meet this")
    parser.add_argument(
        "--weights",
        choices=choices(SearchWeights),
        default="generic",
        help="exceptions also tries exact weights at which faithfulness fails",
    )
    flags.add_lavaan_option(parser)
    parser.add_argument("--latents", type=number, metavar="N", help="only structures with this many latents")
    for name in ("connected", "separable"):
        parser.add_argument(
            f"--{name}",
            action=argparse.BooleanOptionalAction,
            help=f"only structures that are, or are not, {name}",
        )
    parser.add_argument(
        "--containing", metavar="MODEL", help="only graphs that contain this one: a file, - or an example"
    )
    parser.add_argument(
        "--samples", type=number, metavar="N", help="draw this many random structures instead"
    )
    parser.add_argument("--seed", type=number, default=0, metavar="N", help="for --samples (default: 0)")
    searching.add_run_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.cli.loading import plain_model
    from theorycheck.search.claims import FileClaim
    from theorycheck.search.counterexamples import find_counterexample

    if options.workers is None and options.max_nodes < _WORTH_WORKERS - (options.family == "any"):
        options.workers = 1
    passed = ("max_nodes", "min_nodes", "weights", "latents", "connected", "separable", "samples", "seed")
    result = find_counterexample(
        FileClaim(options.claim),
        options.family,
        premise=None if options.premise is None else FileClaim(options.premise),
        containing=None if options.containing is None else plain_model(options.containing, options),
        **{name: getattr(options, name) for name in passed},
        **searching.run_options(options),
    )
    printing.print_result(result, options.json)
    return int(result.status == "fails" or not result.met_premise)
