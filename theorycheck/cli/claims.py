"""Expressions about a model: `holds`, `implied`, `quantity` and `implications`."""

from argparse import Namespace

from theorycheck.algebra.weights import weight_text
from theorycheck.cli.flags import BUDGET, GIVEN, JSON, JSON_OR_TABLE, MODEL, argument, command, count
from theorycheck.cli.loading import given_graph, load_model
from theorycheck.cli.printing import print_json_with_notices, print_notices, print_result
from theorycheck.identify.dispatch import quantity
from theorycheck.identify.moments.claims import holds, implied
from theorycheck.identify.moments.implications import implications

_EXPRESSION = argument("expression", metavar="EXPRESSION", help="such as 'beta(X -> M)*effect(M, Y)'")


@command(
    MODEL,
    argument("claim", metavar="CLAIM", help="such as 'effect(X, Y) == cov(X, Y)/cov(X, X)'"),
    JSON_OR_TABLE,
)
def holds_command(options: Namespace) -> bool:
    """Decide a claimed identity; exit with 1 unless it holds."""
    print_result(verdict := holds(load_model(options), options.claim), options)
    return verdict.status != "holds"


@command(MODEL, _EXPRESSION, JSON)
def implied_command(options: Namespace) -> None:
    """Write an expression in the model's symbols."""
    model = load_model(options)
    value = weight_text(implied(model, options.expression))
    if options.json:
        data = {"expression": options.expression, "value": value, "model": str(model)}
        print_json_with_notices("implied", data, model.notices)
    else:
        print(value)
    print_notices(model.notices)


@command(MODEL, _EXPRESSION, GIVEN, JSON_OR_TABLE, BUDGET)
def quantity_command(options: Namespace) -> None:
    """Say whether a function of the parameters is identified, and give its formula."""
    model, given = load_model(options), given_graph(options) or "graph"
    print_result(quantity(model, options.expression, given=given, budget=options.budget), options)


@command(MODEL, count("--order", "the highest order of the moments (default: 2)", 2), JSON_OR_TABLE, BUDGET)
def implications_command(options: Namespace) -> None:
    """List the constraints by which a graph can be tested."""
    print_result(implications(load_model(options), options.order, budget=options.budget), options)
