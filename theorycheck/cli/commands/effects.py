"""`theorycheck effects`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.report import KnownReport
from theorycheck.models.effects import connected_pairs
from theorycheck.models.names import name_text
from theorycheck.results import notice_lines, versioned
from theorycheck.witnesses import ClassMemberWitness, RivalWitness, TwinWitness, of_shape


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "effects", "give total effects, and whether each is identified")
    flags.add_model_arguments(parser)
    parser.add_argument("cause", nargs="?", metavar="CAUSE", help="default: each variable that is not latent")
    parser.add_argument("outcome", nargs="?", metavar="OUTCOME", help="default: each descendant of the cause")
    flags.add_grouping_option(parser)
    flags.add_given_option(parser)
    flags.add_json_flag(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    report = check(loading.load_model(options), given=loading.given(options))
    graph = report.graph if isinstance(report, KnownReport) else report.model
    named = options.outcome is not None
    pairs = [(options.cause, options.outcome)] if named else connected_pairs(graph, options.cause)
    effects = [report.effect(cause, outcome, options.grouping) for cause, outcome in pairs]
    if options.json and options.json is not True and effects:
        printing.print_tables(effects, options.json)
        return 0
    if options.json is True:
        about = {"model": str(effects[0].model if named else report.model), "notices": list(report.notices)}
        printing.print_json(versioned({"effects": [effect.entry() for effect in effects], **about}))
        printing.print_notices(report.notices)
        return 0
    of_cause = f" of {name_text(options.cause)}" if options.cause else ""
    lines = [line for effect in effects for line in effect.lines()]
    print(*lines or [f"There is no descendant{of_cause} to have an effect on."], sep="\n")
    print(*(f"{line}\n" for line in notice_lines(report.notices)), sep="", end="")
    if advice := next((effect.advice for effect in effects if effect.advice), None):
        print(advice)
    witness = effects[0].verdict.witness if named and effects[0].identified is False else None
    if twin := of_shape(witness, TwinWitness) or of_shape(witness, ClassMemberWitness):
        print(f"A second model with the same mixing matrix:\n{twin['other']}")
    elif rival := of_shape(witness, RivalWitness):
        print(f"A second model on this graph that gives the same data:\n{rival['other']}")
    return 0
