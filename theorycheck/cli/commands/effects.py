"""`theorycheck effects`."""

import argparse

from theorycheck import limits
from theorycheck.cli import common
from theorycheck.graphs.dag import bits
from theorycheck.identify.report import check
from theorycheck.models.duality import require_one_family
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.witnesses import MergerWitness, TwinWitness, of_shape


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "effects", "give total effects, and whether each is identified")
    common.add_model_arguments(parser)
    parser.add_argument("cause", nargs="?", metavar="CAUSE", help="default: each variable that is not latent")
    parser.add_argument("outcome", nargs="?", metavar="OUTCOME", help="default: each descendant of the cause")
    common.add_grouping_option(parser)
    common.add_json_flag(parser)
    parser.set_defaults(run=run)


def _pairs(model: Model, cause: str | None) -> list[tuple[str, str]]:
    names = model.causal_order
    causes = (
        [vertex_of(model, cause)] if cause else [v for v, n in enumerate(names) if model.kinds[n] != "latent"]
    )
    wanted = sum(1 << vertex for vertex in causes)
    masks = [ancestors & wanted for ancestors in graph_of(model).ancestors]
    limits.enforce(
        sum(mask.bit_count() for mask in masks), limits.LISTED_EFFECTS, "effects to list; name a cause"
    )
    pairs = sorted((source, target) for target, mask in enumerate(masks) for source in bits(mask))
    return [(names[source], names[target]) for source, target in pairs]


def run(options: argparse.Namespace) -> int:
    report = check(common.load_model(options))
    require_one_family(report.model, "equivalence class to compare effects across")
    common.print_notices(report.notices)
    pairs = [(options.cause, options.outcome)] if options.outcome else _pairs(report.model, options.cause)
    effects = [report.effect(cause, outcome, options.grouping) for cause, outcome in pairs]
    if options.json:
        common.print_json({"format": 1, "effects": [effect.to_dict() for effect in effects]})
        return 0
    of_cause = f" of {name_text(options.cause)}" if options.cause else ""
    print("\n".join(map(str, effects)) or f"There is no descendant{of_cause} to have an effect on.")
    if options.outcome and (
        witness := of_shape(effects[0].verdict.witness, TwinWitness)
        or of_shape(effects[0].verdict.witness, MergerWitness)
    ):
        print(f"A second model with the same mixing matrix:\n{witness['other']}")
    return 0
