"""`theorycheck explains`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core.witnesses import ExplanationWitness, of_shape
from theorycheck.identify.known.comparison import explains


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "explains", "decide whether a graph can give a model's data")
    parser.add_argument("graph", metavar="GRAPH", help="the assumed graph, given as a model is")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    flags.add_budget_option(parser)
    parser.add_argument("--require", action="store_true", help="exit with 1 unless it can")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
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
