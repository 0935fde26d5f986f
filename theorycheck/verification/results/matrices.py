"""What the `mixing` and `dual` commands print."""

from theorycheck.verification.facts.arithmetic import Row
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results.verdicts import NO_MODEL
from theorycheck.verification.witnesses.single import expect_duals, expect_path

_TITLES = {"me": "W^ME", "ur": "W^UR", "mixed": "W"}


def _model_of(data: Saved) -> str:
    if "model" not in data:
        raise Unchecked(NO_MODEL)
    return str(data["model"])


def _columns(data: Saved, ledger: Ledger, rows: set[str], columns: set[str]) -> dict[str, Row]:
    """The non-zero entries of a matrix that should have these labels."""
    expect(sorted(data["rows"]) == sorted(rows), "its rows are not those of the model")
    expect(sorted(data["columns"]) == sorted(columns), "its columns are not those of the model")
    found: dict[str, Row] = {column: {} for column in columns}
    for row, cells in zip(data["rows"], data["matrix"], strict=True):
        for column, cell in zip(data["columns"], cells, strict=True):
            if value := ledger.point.read(cell):
                found[column][row] = value
    return found


def mixing_matrix(data: Saved, ledger: Ledger) -> None:
    with ledger.claim():
        model = ledger.model(_model_of(data))
        is_overall = data["title"] == "overall W" and model.family != "ur"
        expect(
            is_overall or data["title"] == _TITLES[model.family],
            "its title is not that of the model's matrix",
        )
        labels = {name for name in model.columns if is_overall or name in model.kinds}
        for name, entries in _columns(data, ledger, model.kinds.keys() - model.latents, labels).items():
            expect(model.column_sum(entries) == model.columns[name], f"the column {name} is wrong")


def blocks(data: Saved, ledger: Ledger) -> None:
    model = ledger.model(_model_of(data))
    rest = model.kinds.keys() - model.u_leaves - model.latents
    shapes = {"C": (rest, rest), "D": (model.u_leaves, rest)} if model.measured else {"A": (rest, rest)}
    if model.family != "me":
        shapes["B"] = (rest | model.u_leaves, model.latents)
    expect(data.keys() & set("ABCD") == shapes.keys(), "its blocks are not those of the model's family")
    for title, (rows, columns) in shapes.items():
        with ledger.claim(title):
            expect(data[title]["title"] == title, "it is another block")
            for name, entries in _columns(data[title], ledger, rows, columns).items():
                weights = {child: weight for child, weight in model.children[name].items() if child in rows}
                expect(entries == weights, f"the column {name} is wrong")


def entry(data: Saved, ledger: Ledger) -> None:
    """One total effect, path by path."""
    point, paths, ends = ledger.point, data["paths"], (data["column"], data["row"])
    total = sum(point.read(path["product"]) for path in paths) % point.prime
    with ledger.claim("total"):
        expect(total == point.read(data["total"]), "it is not the sum over the paths")
    with ledger.claim("paths"):
        model = ledger.as_typed(_model_of(data))
        expect(model.kinds.keys() >= set(ends), "the model lacks its row or its column")
        distinct = {tuple(path["variables"]) for path in paths}
        expect(len(distinct) == len(paths) == model.count_paths(*ends), "they are not all the paths")
        for path in paths:
            expect_path(ledger, model, path["variables"], ends, path["product"])


def dual(data: Saved, ledger: Ledger) -> None:
    model: Instance = ledger.model(data["model"])
    with ledger.claim("free"):
        expect(sorted(data["free"]) == sorted(model.measured - model.u_leaves), "they are other variables")
    ledger.expect_value(data, "size", 2 ** len(data["free"]))
    with ledger.claim("model"):
        if "dual_of" not in data:
            raise Unchecked("the result does not say which model it is the dual of")
        given = ledger.model(data["dual_of"])
        expect_duals(*((given, model) if given.measured else (model, given)))
        if not given.measured:
            expect(
                all(n in model.measured for n in model.kinds if model.children[n]),
                "a free choice is left out",
            )
