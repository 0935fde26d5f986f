"""The algebra of one model: `mixing`, `dual` and `exceptions`."""

import argparse
from itertools import islice

from theorycheck.algebra.weights import weight_text
from theorycheck.cli import flags, loading, printing
from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.models.canonical import canonical_form
from theorycheck.models.duality import duals
from theorycheck.models.effects import paths, total_effect
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.roots import rewire_latents


def mixing_command(parser: flags.Parser) -> flags.Run:
    """Print the mixing matrix, W^ME or W^UR."""
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--overall", action="store_true", help="add the measurement errors (Equation 6)")
    choice.add_argument("--blocks", action="store_true", help="print C and D, or A and B, instead")
    choice.add_argument("--entry", nargs=2, metavar=("ROW", "COLUMN"), help="print one entry, path by path")
    return _run_mixing


def _print_entry(model: Model, row: str, column: str, as_json: bool) -> None:
    found = list(islice(paths(model, column, row), limits.WEIGHT_TERMS + 1))
    if len(found) > limits.WEIGHT_TERMS:
        raise LimitError(f"too many paths to list: the limit is {limits.WEIGHT_TERMS:,}; tc.paths is lazy")
    total = weight_text(total_effect(model, column, row))
    if as_json:
        listing = [
            {"variables": list(path.variables), "product": weight_text(path.product)} for path in found
        ]
        data = {"row": row, "column": column, "paths": listing, "total": total, "model": str(model)}
        printing.print_json_with_notices("entry", data, model.notices)
    else:
        lines = (f"{edge_text(*path.variables)}: {weight_text(path.product)}" for path in found)
        print(*lines, f"total: {total}", sep="\n")


def _run_mixing(options: argparse.Namespace) -> int:
    given = loading.load_model(options)
    model = given if options.entry or given.loops else rewire_latents(given)
    printing.print_notices(model.notices)
    if options.entry:
        _print_entry(model, options.entry[0], options.entry[1], options.json)
    elif options.blocks:
        form = canonical_form(model)
        if options.json:
            blocks = {name: block.to_dict() for name, block in form.blocks.items()}
            printing.print_json_with_notices("blocks", blocks | {"model": str(model)}, model.notices)
        else:
            print(form, *(block.to_text() for block in form.blocks.values()), sep="\n\n")
    elif options.json:
        data = mixing_matrix(model, options.overall).to_dict() | {"model": str(model)}
        printing.print_json_with_notices("matrix", data, model.notices)
    else:
        print(mixing_matrix(model, options.overall).to_text())
    return 0


def dual_command(parser: flags.Parser) -> flags.Run:
    """Print the corresponding model of the other family."""
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    return _run_dual


def _run_dual(options: argparse.Namespace) -> int:
    model = rewire_latents(loading.load_model(options))
    printing.print_notices(model.notices)
    found = duals(model)
    first = next(iter(found))
    if options.json:
        data = {"model": str(first), "free": list(found.free), "size": found.size, "dual_of": str(model)}
        printing.print_json_with_notices("dual", data, model.notices)
        return 0
    if found.free:
        print(f"# Each of these may be observed instead of measured: {', '.join(map(name_text, found.free))}")
    print(first)
    return 0


def exceptions_command(parser: flags.Parser) -> flags.Run:
    """List the conditions on the weights under which faithfulness fails."""
    flags.add_model_arguments(parser)
    flags.add_table_flags(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--on", type=flags.whole_number, metavar="K", help="print the model at weights on exception K"
    )
    choice.add_argument(
        "--violate",
        type=flags.name_list,
        metavar="PARTS",
        help="print the model at weights that violate one of these: a, b1, b2, or b for both",
    )
    parser.add_argument(
        "--satisfy", type=flags.name_list, default=[], metavar="PARTS", help="and that satisfy all of these"
    )
    flags.add_count(parser, "--seed", "another seed, other weights", 0)
    flags.add_budget_option(parser)
    return _run_exceptions


def _run_exceptions(options: argparse.Namespace) -> int:
    from theorycheck.identify.unknown.exceptions import exceptions

    if options.satisfy and options.violate is None:
        raise TheoryCheckError("--satisfy needs --violate")
    if options.table and (options.on, options.violate) != (None, None):
        raise TheoryCheckError("--on and --violate print a model, which has no table")
    model = loading.load_model(options)
    found = exceptions(model, budget=options.budget)
    printing.print_notices(found.notices)
    if options.violate is not None:
        tuned = found.model_violating(options.violate, satisfying=options.satisfy, seed=options.seed)
    elif options.on is None:
        printing.print_result(found, options, notices=list(found.notices))
        return 0
    elif 1 <= options.on <= len(found):
        tuned = found.model_on(found[options.on - 1], seed=options.seed)
    else:
        raise TheoryCheckError(
            f"there is no exception {options.on}: the model has {len(found)}, counted from 1"
        )
    if options.json:
        printing.print_json_with_notices("model", {"model": str(tuned)}, found.notices)
    else:
        print(tuned)
    return 0
