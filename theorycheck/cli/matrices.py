"""The algebra of one model: `mixing`, `dual` and `exceptions`."""

from argparse import Namespace
from itertools import islice

from theorycheck.algebra.weights import weight_text
from theorycheck.cli.flags import (
    BUDGET,
    JSON,
    JSON_OR_TABLE,
    MODEL,
    argument,
    command,
    count,
    name_list,
    one_of,
    switch,
    whole_number,
)
from theorycheck.cli.loading import load_model
from theorycheck.cli.printing import print_json_with_notices, print_notices, print_result
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.results import Json, ResultKind
from theorycheck.models.canonical import canonical_form
from theorycheck.models.duality import duals
from theorycheck.models.effects import paths, total_effect
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.roots import with_root_latents


def _print_json(kind: ResultKind, data: Json, model: Model) -> None:
    print_json_with_notices(kind, data | {"model": str(model)}, model.notices)


def _print_entry(model: Model, options: Namespace) -> None:
    row, column = options.entry
    found = list(islice(paths(model, column, row), limits.WEIGHT_TERMS + 1))
    limits.enforce(len(found), limits.WEIGHT_TERMS, "paths to list; tc.paths is lazy")
    total = weight_text(total_effect(model, column, row))
    if options.json:
        listing = [{"variables": path.variables, "product": weight_text(path.product)} for path in found]
        _print_json("entry", {"row": row, "column": column, "paths": listing, "total": total}, model)
    else:
        lines = (f"{edge_text(*path.variables)}: {weight_text(path.product)}" for path in found)
        print(*lines, f"total: {total}", sep="\n")


@command(
    MODEL,
    JSON,
    one_of(
        switch("--overall", "add the measurement errors (Equation 6)"),
        switch("--blocks", "print C and D, or A and B, instead"),
        argument("--entry", nargs=2, metavar=("ROW", "COLUMN"), help="print one entry, path by path"),
    ),
)
def mixing_command(options: Namespace) -> None:
    """Print the mixing matrix, W^ME or W^UR."""
    given = load_model(options)
    model = given if options.entry or given.loops else with_root_latents(given)
    print_notices(model.notices)
    if options.entry:
        _print_entry(model, options)
    elif options.blocks:
        form = canonical_form(model)
        if options.json:
            _print_json("blocks", {name: block.to_dict() for name, block in form.blocks.items()}, model)
        else:
            print(form, *(block.to_text() for block in form.blocks.values()), sep="\n\n")
    elif options.json:
        _print_json("matrix", mixing_matrix(model, options.overall).to_dict(), model)
    else:
        print(mixing_matrix(model, options.overall).to_text())


@command(MODEL, JSON)
def dual_command(options: Namespace) -> None:
    """Print the corresponding model of the other family."""
    model = with_root_latents(load_model(options))
    print_notices(model.notices)
    found = duals(model)
    first = next(iter(found))
    if options.json:
        data = {"model": str(first), "free": found.free, "size": found.size, "dual_of": str(model)}
        print_json_with_notices("dual", data, model.notices)
        return
    if found.free:
        print(f"# Each of these may be observed instead of measured: {', '.join(map(name_text, found.free))}")
    print(first)


@command(
    MODEL,
    JSON_OR_TABLE,
    one_of(
        argument("--on", type=whole_number, metavar="K", help="print the model at weights on exception K"),
        argument(
            "--violate",
            type=name_list,
            metavar="PARTS",
            help="print the model at weights that violate one of these: a, b1, b2, or b for both",
        ),
    ),
    argument("--satisfy", type=name_list, default=[], metavar="PARTS", help="and that satisfy all of these"),
    count("--seed", "another seed, other weights", 0),
    BUDGET,
)
def exceptions_command(options: Namespace) -> None:
    """List the conditions on the weights under which faithfulness fails."""
    from theorycheck.identify.unknown.exceptions import exceptions

    if options.satisfy and options.violate is None:
        raise TheoryCheckError("--satisfy needs --violate")
    if options.table and (options.on, options.violate) != (None, None):
        raise TheoryCheckError("--on and --violate print a model, which has no table")
    model = load_model(options)
    found = exceptions(model, budget=options.budget)
    print_notices(found.notices)
    if options.violate is not None:
        tuned = found.model_violating(options.violate, satisfying=options.satisfy, seed=options.seed)
    elif options.on is None:
        print_result(found, options, notices=found.notices)
        return
    elif 1 <= options.on <= len(found):
        tuned = found.model_on(found[options.on - 1], seed=options.seed)
    else:
        raise TheoryCheckError(
            f"there is no exception {options.on}: the model has {len(found)}, counted from 1"
        )
    if options.json:
        print_json_with_notices("model", {"model": str(tuned)}, found.notices)
    else:
        print(tuned)
