"""`theorycheck effects`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core.results import notice_lines, versioned
from theorycheck.core.witnesses import ClassMemberWitness, RivalWitness, TwinWitness, of_shape
from theorycheck.identify.dispatch import check
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import NoEffect
from theorycheck.identify.known.report import KnownReport
from theorycheck.models.effects import connected_pairs
from theorycheck.models.names import name_text


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "effects", "give total effects, and whether each is identified")
    flags.add_model_arguments(parser)
    parser.add_argument("cause", nargs="?", metavar="CAUSE", help="default: each variable that is not latent")
    parser.add_argument("outcome", nargs="?", metavar="OUTCOME", help="default: each descendant of the cause")
    flags.add_grouping_option(parser)
    flags.add_given_option(parser)
    flags.add_json_flag(parser, tables=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    report = check(loading.load_model(options), given=loading.given(options))
    graph = report.graph if isinstance(report, KnownReport) else report.model
    named = options.outcome is not None
    pairs = [(options.cause, options.outcome)] if named else list(connected_pairs(graph, options.cause))
    effects: list[Effect] = []
    notices = list(report.notices)
    for cause, outcome in pairs:
        try:
            effects.append(report.effect(cause, outcome, options.grouping))
        except NoEffect as error:
            if named:
                raise
            notices.append(str(error))
    if options.table and effects:
        printing.print_tables(effects, options.table)
        printing.print_notices(notices[len(report.notices) :])
        return 0
    if options.json:
        about = {"model": str(effects[0].model if named else report.model), "notices": notices}
        printing.print_json(
            versioned("effects", {"effects": [effect.entry() for effect in effects], **about})
        )
        printing.print_notices(notices)
        return 0
    of_cause = f" of {name_text(options.cause)}" if options.cause else ""
    lines = [line for effect in effects for line in effect.lines()]
    if lines or not pairs:
        print(*lines or [f"There is no descendant{of_cause} to have an effect on."], sep="\n")
    print(*(f"{line}\n" for line in notice_lines(notices)), sep="", end="")
    if advice := next((effect.advice for effect in effects if effect.advice), None):
        print(advice)
    witness = effects[0].verdict.witness if named and effects[0].identified is False else None
    if twin := of_shape(witness, TwinWitness) or of_shape(witness, ClassMemberWitness):
        print(f"A second model with the same mixing matrix:\n{twin['other']}")
    elif rival := of_shape(witness, RivalWitness):
        print(f"A second model on this graph that gives the same data:\n{rival['other']}")
    return 0
