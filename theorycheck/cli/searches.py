"""Long runs, and the recheck of what they save: `census`, `counterexample`, `audit` and `verify`."""

import argparse
import json
from pathlib import Path

from theorycheck.cli import flags, printing
from theorycheck.core.arguments import CensusFamily, SearchFamily, SearchWeights, choices
from theorycheck.core.results import versioned

# With fewer variables, starting the workers takes longer than the search. "any" gets there one sooner.
_WORTH_WORKERS = 6


def census_command(parser: flags.Parser) -> flags.Run:
    """Count the structures of one size, and the identifiable ones."""
    flags.add_count(parser, "n", "the number of variables")
    flags.add_family_option(parser, CensusFamily)
    flags.add_run_options(parser)
    flags.add_table_flags(parser)
    return _run_census


def _run_census(options: argparse.Namespace) -> int:
    from theorycheck.search.census import census

    printing.print_result(census(options.n, options.family, **flags.run_options(options)), options)
    return 0


def counterexample_command(parser: flags.Parser) -> flags.Run:
    """Test a claim on every small structure; exit with 1 if it is refuted or nothing was tested."""
    parser.add_argument(
        "claim",
        metavar="FILE.py:FUNCTION",
        help="a function of (model) or of (model, cause, outcome); the file is run",
    )
    flags.add_family_option(parser, SearchFamily)
    parser.add_argument(
        "--max-nodes", type=flags.whole_number, required=True, metavar="N", help="the most variables"
    )
    flags.add_count(parser, "--min-nodes", "the fewest variables", 1)
    parser.add_argument("--premise", metavar="FILE.py:FUNCTION", help="test only the models that meet this")
    parser.add_argument(
        "--weights",
        choices=choices(SearchWeights),
        default="generic",
        help="exceptions also tries exact weights at which faithfulness fails",
    )
    flags.add_lavaan_option(parser)
    flags.add_count(parser, "--latents", "only structures with this many latents")
    for name in ("connected", "separable"):
        parser.add_argument(
            f"--{name}",
            action=argparse.BooleanOptionalAction,
            help=f"only structures that are, or are not, {name}",
        )
    parser.add_argument(
        "--containing", metavar="MODEL", help="only graphs that contain this one: a file, - or an example"
    )
    flags.add_count(parser, "--samples", "draw this many random structures instead")
    flags.add_count(parser, "--seed", "for --samples (default: 0)", 0)
    flags.add_run_options(parser)
    flags.add_json_flag(parser)
    return _run_counterexample


def _run_counterexample(options: argparse.Namespace) -> int:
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
        **flags.run_options(options),
    )
    printing.print_result(result, options)
    return int(result.status == "fails" or not result.met_premise)


def audit_command(parser: flags.Parser) -> flags.Run:
    """Check the paper's results on every small structure; exit with 1 if one is refuted."""
    flags.add_count(parser, "--max-nodes", "the most variables (default: 4)", 4)
    parser.add_argument("--family", choices=["mixed"], help="check the rules for mixed models instead")
    flags.add_names(
        parser, "--without", "do not assume these parts of faithfulness: a, b1, b2, or b for both", "PARTS"
    )
    flags.add_run_options(parser)
    flags.add_table_flags(parser)
    return _run_audit


def _run_audit(options: argparse.Namespace) -> int:
    from theorycheck.auditing.running import audit

    result = audit(
        options.max_nodes, family=options.family, without=options.without, **flags.run_options(options)
    )
    printing.print_result(result, options)
    return int(any(claim.refuted for claim in result))


def verify_command(parser: flags.Parser) -> flags.Run:
    """Recheck every claim in saved JSON; exit with 1 if one is false."""
    parser.add_argument(
        "file", metavar="FILE", help="what a command printed with --json, or - for standard input"
    )
    flags.add_json_flag(parser)
    return _run_verify


def _run_verify(options: argparse.Namespace) -> int:
    from theorycheck.verification.recheck import verify

    verdict = verify("-" if options.file == "-" else Path(options.file))
    print(json.dumps(versioned("verification", verdict.to_dict()), indent=2) if options.json else verdict)
    return int(verdict.status != "holds")
