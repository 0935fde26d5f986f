"""Long runs, and the recheck of what they save: `census`, `counterexample`, `audit` and `verify`."""

import json
from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from theorycheck.cli.flags import Parser, run_options, whole_number
from theorycheck.cli.printing import print_result
from theorycheck.core.arguments import CensusFamily, SearchFamily, SearchWeights, choices
from theorycheck.core.results import versioned

# With fewer variables, starting the workers takes longer than the search. "any" gets there one sooner.
_WORTH_WORKERS = 6


def census_arguments(parser: Parser) -> None:
    parser.add_count("n", "the number of variables")
    parser.add_family_option(CensusFamily)
    parser.add_run_options()
    parser.add_table_flags()


def run_census(options: Namespace) -> None:
    """Count the structures of one size, and the identifiable ones."""
    from theorycheck.search.census import census

    print_result(census(options.n, options.family, **run_options(options)), options)


def counterexample_arguments(parser: Parser) -> None:
    parser.add_argument(
        "claim",
        metavar="FILE.py:FUNCTION",
        help="a function of (model) or of (model, cause, outcome); the file is run",
    )
    parser.add_family_option(SearchFamily)
    parser.add_argument(
        "--max-nodes", type=whole_number, required=True, metavar="N", help="the most variables"
    )
    parser.add_count("--min-nodes", "the fewest variables", 1)
    parser.add_argument("--premise", metavar="FILE.py:FUNCTION", help="test only the models that meet this")
    parser.add_argument(
        "--weights",
        choices=choices(SearchWeights),
        default="generic",
        help="exceptions also tries exact weights at which faithfulness fails",
    )
    parser.add_lavaan_option()
    parser.add_count("--latents", "only structures with this many latents")
    for name in ("connected", "separable"):
        parser.add_argument(
            f"--{name}",
            action=BooleanOptionalAction,
            help=f"only structures that are, or are not, {name}",
        )
    parser.add_argument(
        "--containing", metavar="MODEL", help="only graphs that contain this one: a file, - or an example"
    )
    parser.add_count("--samples", "draw this many random structures instead")
    parser.add_count("--seed", "for --samples (default: 0)", 0)
    parser.add_run_options()
    parser.add_json_flag()


def run_counterexample(options: Namespace) -> bool:
    """Test a claim on every small structure; exit with 1 if it is refuted or nothing was tested."""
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
        **run_options(options),
    )
    print_result(result, options)
    return result.status == "fails" or not result.met_premise


def audit_arguments(parser: Parser) -> None:
    parser.add_count("--max-nodes", "the most variables (default: 4)", 4)
    parser.add_argument("--family", choices=["mixed"], help="check the rules for mixed models instead")
    parser.add_names(
        "--without", "do not assume these parts of faithfulness: a, b1, b2, or b for both", "PARTS"
    )
    parser.add_run_options()
    parser.add_table_flags()


def run_audit(options: Namespace) -> bool:
    """Check the paper's results on every small structure; exit with 1 if one is refuted."""
    from theorycheck.auditing.running import audit

    result = audit(options.max_nodes, family=options.family, without=options.without, **run_options(options))
    print_result(result, options)
    return any(claim.refuted for claim in result)


def verify_arguments(parser: Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="what a command printed with --json, or - for standard input"
    )
    parser.add_json_flag()


def run_verify(options: Namespace) -> bool:
    """Recheck every claim in saved JSON; exit with 1 if one is false."""
    from theorycheck.verification.recheck import verify

    verdict = verify("-" if options.file == "-" else Path(options.file))
    print(json.dumps(versioned("verification", verdict.to_dict()), indent=2) if options.json else verdict)
    return verdict.status != "holds"
