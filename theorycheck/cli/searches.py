"""Long runs, and the recheck of what they save: `census`, `counterexample`, `audit` and `verify`."""

import json
from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from theorycheck.cli.flags import (
    JSON,
    JSON_OR_TABLE,
    LAVAAN,
    LONG_RUN,
    argument,
    command,
    count,
    family,
    names,
    run_options,
    whole_number,
)
from theorycheck.cli.printing import print_result
from theorycheck.core.arguments import CensusFamily, SearchFamily, SearchWeights, choices
from theorycheck.core.results import versioned

# With fewer variables, starting the workers takes longer than the search. Larger families get there sooner.
_WORTH_WORKERS, _SOONER = 6, {"any": 5, "admg": 4, "dmg": 4}


@command(count("n", "the number of variables"), family(CensusFamily), LONG_RUN, JSON_OR_TABLE)
def census_command(options: Namespace) -> None:
    """Count the structures of one size, and the identifiable ones."""
    from theorycheck.search.census import census

    print_result(census(options.n, options.family, **run_options(options)), options)


@command(
    argument(
        "claim",
        metavar="FILE.py:FUNCTION",
        help="a function of (model) or of (model, cause, outcome); the file is run",
    ),
    family(SearchFamily),
    argument("--max-nodes", type=whole_number, required=True, metavar="N", help="the most variables"),
    count("--min-nodes", "the fewest variables", 1),
    argument("--premise", metavar="FILE.py:FUNCTION", help="test only the models that meet this"),
    argument(
        "--weights",
        choices=choices(SearchWeights),
        default="generic",
        help="exceptions also tries exact weights at which faithfulness fails",
    ),
    LAVAAN,
    count("--latents", "only structures with this many latents"),
    argument(
        "--connected", action=BooleanOptionalAction, help="only structures that are, or are not, connected"
    ),
    argument(
        "--separable", action=BooleanOptionalAction, help="only structures that are, or are not, separable"
    ),
    argument(
        "--containing", metavar="MODEL", help="only graphs that contain this one: a file, - or an example"
    ),
    count("--samples", "draw this many random structures instead"),
    count("--seed", "for --samples (default: 0)", 0),
    LONG_RUN,
    JSON,
)
def counterexample_command(options: Namespace) -> bool:
    """Test a claim on every small structure; exit with 1 if it is refuted or nothing was tested."""
    from theorycheck.cli.loading import plain_model
    from theorycheck.search.claims import FileClaim
    from theorycheck.search.counterexamples import find_counterexample

    if options.workers is None and options.max_nodes < _SOONER.get(options.family, _WORTH_WORKERS):
        options.workers = 1
    passed = ("max_nodes", "min_nodes", "weights", "latents", "connected", "separable", "samples", "seed")
    result = find_counterexample(
        options.claim if "==" in options.claim else FileClaim(options.claim),
        options.family,
        premise=None if options.premise is None else FileClaim(options.premise),
        containing=None if options.containing is None else plain_model(options.containing, options),
        **{name: getattr(options, name) for name in passed},
        **run_options(options),
    )
    print_result(result, options)
    return result.status == "fails" or not result.met_premise


@command(
    count("--max-nodes", "the most variables (default: 4)", 4),
    argument("--family", choices=["mixed"], help="check the rules for mixed models instead"),
    names("--without", "do not assume these parts of faithfulness: a, b1, b2, or b for both", "PARTS"),
    LONG_RUN,
    JSON_OR_TABLE,
)
def audit_command(options: Namespace) -> bool:
    """Check the paper's results on every small structure; exit with 1 if one is refuted."""
    from theorycheck.auditing.running import audit

    result = audit(options.max_nodes, family=options.family, without=options.without, **run_options(options))
    print_result(result, options)
    return any(claim.refuted for claim in result)


@command(
    argument("file", metavar="FILE", help="what a command printed with --json, or - for standard input"), JSON
)
def verify_command(options: Namespace) -> bool:
    """Recheck every claim in saved JSON; exit with 1 if one is false."""
    from theorycheck.verification.recheck import verify

    verdict = verify("-" if options.file == "-" else Path(options.file))
    print(json.dumps(versioned("verification", verdict.to_dict()), indent=2) if options.json else verdict)
    return verdict.status != "holds"
