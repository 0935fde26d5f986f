"""`theorycheck mixing`."""

import argparse
from itertools import islice

from theorycheck.algebra.weights import weight_text
from theorycheck.cli import flags, loading, printing
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.models.canonical import canonical_form
from theorycheck.models.effects import paths, total_effect
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text
from theorycheck.models.roots import rewire_latents


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "mixing", "print the mixing matrix, W^ME or W^UR")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--overall", action="store_true", help="add the measurement errors (Equation 6)")
    choice.add_argument("--blocks", action="store_true", help="print C and D, or A and B, instead")
    choice.add_argument("--entry", nargs=2, metavar=("ROW", "COLUMN"), help="print one entry, path by path")
    parser.set_defaults(run=run)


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


def run(options: argparse.Namespace) -> int:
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
