"""Random models, and the parameters that real lavaan and semopy give them.

`python -m tests.formats.graphs.peers COUNT` compares COUNT models for each call, with `Rscript` on the path
(conda-forge's r-lavaan and r-jsonlite) and semopy installed. With `--store` it writes the sample that the
tests use, so that they need neither.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import networkx
import sympy

import theorycheck as tc
from theorycheck.formats.graphs.lavaan.defaults import Roles, apply_defaults
from theorycheck.formats.graphs.lavaan.equations import SolvedConstraints
from theorycheck.formats.graphs.lavaan.options import call_of, settings_of
from theorycheck.formats.graphs.lavaan.syntax import Syntax
from theorycheck.models.constraints import covariance, placeholder
from theorycheck.models.model import constraints_of

SAMPLE = Path(__file__).with_name("peer_tables.jsonl")
STORED = 12
OTHER_SWITCHES = (
    *("auto.fix.first", "auto.fix.single", "auto.var", "auto.cov.lv.x", "auto.cov.y", "auto.cov.x"),
    *("orthogonal", "orthogonal.x", "orthogonal.y", "std.lv", "fixed.x"),
)
R_PROGRAM = """
suppressMessages(library(lavaan))
for (line in readLines("stdin")) {
  job <- jsonlite::fromJSON(line, simplifyVector = FALSE)
  options <- job$options[names(job$options) != "function"]
  arguments <- c(list(job$text, do.fit = FALSE), options)
  table <- tryCatch(
    suppressWarnings(parTable(do.call(job$options[["function"]], arguments))), error = conditionMessage)
  if (is.data.frame(table)) table <- table[c("lhs", "op", "rhs", "free", "ustart", "label", "plabel")]
  cat(jsonlite::toJSON(table, digits = NA), "\\n")
}
"""


def random_text(rng, function):
    """Factors, phantoms, regressions, variances and covariances, with values, labels and constraints."""
    is_semopy = function == "semopy"
    observed = [f"y{i}" for i in range(rng.randint(3, 8))]
    latents = [f"F{i}" for i in range(rng.randint(0, 3))]
    labels = []

    def term(name, values=("1", "2", "0.5", "0", "-1")):
        kind = rng.random()
        if kind < 0.12:
            return f"{rng.choice(values)}*{name}"
        if kind < 0.24:
            labels.append(rng.choice("pqr"))
            return f"{labels[-1]}*{name}"
        if kind < 0.30 and not is_semopy:
            return f"{rng.choice(['NA', 'NA', 'start(2)', '3L'])}*{name}"
        return name

    lines, edges, loaded = [], set(), set()
    for index, latent in enumerate(latents):
        indicators = rng.sample(observed + latents[:index], rng.choice([1, 1, 2, 3, 3]))
        if rng.random() < 0.12:
            lines.append(f"latent: {latent}" if is_semopy else f"{latent} =~ 0")
            if rng.random() < 0.6:
                edges.add((latent, indicators[0]))
                lines.append(f"{indicators[0]} ~ {term(latent)}")
                continue
        edges |= {(latent, name) for name in indicators}
        loaded.update(indicators)
        lines.append(f"{latent} =~ {' + '.join(map(term, indicators))}")
    names = [name for name in observed + latents if name not in loaded or rng.random() < 0.2]
    rng.shuffle(names)
    for index, child in enumerate(names):
        parents = [p for p in names[:index] if rng.random() < 0.4 and not {(p, child), (child, p)} & edges]
        if parents and rng.random() < 0.7:
            edges |= {(parent, child) for parent in parents}
            lines.append(f"{child} ~ {' + '.join(map(term, parents))}")
    used = sorted({name for edge in edges for name in edge})
    for pair in combinations(used, 2):
        if rng.random() < 0.06:
            first, second = rng.sample(pair, 2)
            lines.append(f"{first} ~~ {term(second)}")
    share = rng.choice([0.9, 1, 1] if function == "lavaan" else [0, 0.2])
    lines += [f"{name} ~~ {term(name, ('1', '2'))}" for name in used if rng.random() < share]
    rng.shuffle(lines)
    if not is_semopy and used:
        if rng.random() < 0.15:
            lines.append(f"{rng.choice(used)} ~ 1")
        if len(set(labels)) > 1 and rng.random() < 0.3:
            lines.append(" == ".join(rng.sample(sorted(set(labels)), 2)))
        elif rng.random() < 0.15:
            lines.append(
                " == ".join(f".p{n}." for n in rng.sample(range(1, 2 + len(edges) + len(used) // 2), 2))
            )
    return "\n".join(lines) if edges else random_text(rng, function)


def jobs(count):
    """`count` models under each function with and without each of two options, and with random others."""
    for function in ("sem", "cfa", "growth", "lavaan"):
        for orthogonal, std_lv, seed in product((False, True), (False, True), range(count)):
            rng = random.Random(f"{function} {orthogonal} {std_lv} {seed}")
            options = {"function": function} | {"orthogonal": orthogonal, "std.lv": std_lv}
            yield {"options": options, "text": random_text(rng, function)}
    for seed in range(4 * count):
        rng = random.Random(seed)
        options = {"function": rng.choice(["sem", "lavaan"])}
        options |= {key: rng.random() < 0.6 for key in OTHER_SWITCHES if rng.random() < 0.4}
        yield {"options": options, "text": random_text(rng, options["function"])}
        options = {"function": "semopy"} | {key: rng.random() < 0.3 for key in ("mimic_lavaan", "cov_diag")}
        yield {"options": options, "text": random_text(rng, "semopy")}


def key(left, operator, right):
    if operator == "~~":
        return "~~".join(sorted((left, right)))
    return f"{left}->{right}" if operator == "=~" else f"{right}->{left}"


def classes(values, ties):
    """Each parameter's number or else, for a free one, the first of those tied to it. None if they clash.

    A path or covariance that is 0 is left out, as if it were not in the model.
    """
    graph = networkx.Graph(ties)
    graph.add_nodes_from(values)
    found = {}
    for tie in networkx.connected_components(graph):
        fixed = {float(values[name]) for name in tie if values.get(name) is not None}
        if len(fixed) > 1:
            return None
        real = sorted(name for name in tie if name in values and "~1" not in name)
        found |= dict.fromkeys(real, min(fixed) if fixed else min(real, default=None))
    is_variance = lambda name: len(set(name.split("~~"))) == 1 and "~~" in name  # noqa: E731
    return {name: value for name, value in sorted(found.items()) if value != 0 or is_variance(name)}


def lavaans(cases):
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    output = subprocess.run(
        ["Rscript", "-e", R_PROGRAM], input=lines, capture_output=True, text=True, check=True
    )
    for line in output.stdout.splitlines():
        table = json.loads(line)
        if isinstance(table[0], str):
            yield "an error in " + table[0].split(":")[0]
            continue
        rows = [row for row in table if row["op"] != "=="]
        names = [f"{r['lhs']}~1" if r["op"] == "~1" else key(r["lhs"], r["op"], r["rhs"]) for r in rows]
        # A covariate's moments are the sample's, with no value of their own: they are as good as free.
        values = {name: None if r["free"] else r.get("ustart") for name, r in zip(names, rows, strict=True)}
        ties = [(name, row["plabel"]) for name, row in zip(names, rows, strict=True)]
        ties += [(name, row["label"]) for name, row in zip(names, rows, strict=True) if row["label"]]
        ties += [(row["lhs"], row["rhs"]) for row in table if row["op"] == "=="]
        yield classes(values, ties)


def semopys(case):
    import semopy

    options = {name: value for name, value in case["options"].items() if name != "function"}
    try:
        model = semopy.Model(case["text"], **options)
    except ValueError:  # It has no place for a covariance between an inner variable and an output.
        return "an error in semopy"
    values, ties = {}, []
    for label, parameter in model.parameters.items():
        for place in parameter.locations:
            rows, columns = next(
                n for m, n in zip(model.matrices, model.names, strict=True) if m is place.matrix
            )
            operator = "~" if place.matrix is model.mx_beta or place.matrix is model.mx_lambda else "~~"
            name = key(rows[place.indices[0]], operator, columns[place.indices[1]])
            values[name] = None if parameter.active else parameter.start
            ties.append((name, label))
    return classes(values, ties)


def in_our_table(case):
    """The parameters before they become a model, which cannot hold every variance of 0."""
    call = call_of(settings_of(case["options"]))
    syntax = Syntax(case["text"], is_semopy=call.function == "semopy")
    order = [*syntax.latents, *Roles(syntax).observed]
    apply_defaults(syntax, call, is_assumed=False)
    equations = SolvedConstraints(syntax, order)
    rows = equations.values.items()
    values = {key(row.left, row.operator, row.right): v for row, v in rows if row.operator != "~1"}
    free = [(name, str(value)) for name, value in values.items() if value.free_symbols]
    return classes({name: None if value.free_symbols else value for name, value in values.items()}, free)


def in_our_model(case):
    """The same from the model, read from a script with its call."""
    function, *switches = case["options"].items()
    if function[1] == "semopy":
        call = f"semopy.Model(m, {', '.join(f'{name}={value}' for name, value in switches)})"
    else:
        call = f"{function[1]}(m, data = d{''.join(f', {n} = {str(v).upper()}' for n, v in switches)})"
    model = tc.parse(f"m = '\n{case['text']}\n'\nfit = {call}")
    assert model == tc.parse(case["text"], lavaan=case["options"])

    def named(part):
        return "->".join(part) if len(part) == 2 else f"{part[0]}~~{part[-1]}"

    values = {named(part): None for part in (*zip(model.kinds), *(covariance(*p) for p in model.bidirected))}
    values |= {named(e): w if e in model.fixed else None for e, w in model.edges.items()}
    ties = [(named(edge), named(min(tie))) for tie in model.tied for edge in tie]
    for other in constraints_of(model).others:
        first, *rest = map(named, other.parameters)
        (value,) = sympy.solve(other.expression, placeholder(0))
        if rest:
            assert value == placeholder(1)
            ties.append((first, rest[0]))
        else:
            values[first] = value
    return classes(values, ties)


def compare(case):
    """What came of a case. Any other outcome than these fails."""
    if isinstance(case["table"], str):
        return case["table"]
    try:
        table = in_our_table(case)
    except tc.TheoryCheckError as error:
        assert case["table"] is None, (case, error)
        assert any(words in str(error) for words in ("different weights", "contradicts", "unknown label")), (
            case
        )
        # lavaan goes on with a warning, and keeps one of two values.
        return "refused: it contradicts itself"
    assert table == case["table"], (case, table)
    try:
        assert in_our_model(case) == case["table"], case
    except tc.TheoryCheckError as error:
        assert any(words in str(error) for words in ("cannot covary", "too small", "below 0", "singular")), (
            case,
            error,
        )
        return "equal tables; the model is refused for a variance or a loop"
    return "equal"


def answered(count):
    cases = list(jobs(count))
    tables = lavaans([case for case in cases if case["options"]["function"] != "semopy"])
    for case in cases:
        yield case | {"table": semopys(case) if case["options"]["function"] == "semopy" else next(tables)}


if __name__ == "__main__":
    if sys.argv[1] == "--store":
        kept = (json.dumps(case, separators=",:") for case in answered(STORED))
        SAMPLE.write_text("\n".join(kept) + "\n")
    else:
        outcomes = Counter(
            (case["options"]["function"], compare(case)) for case in answered(int(sys.argv[1]))
        )
        print(
            *(f"{function}: {count} {outcome}" for (function, outcome), count in sorted(outcomes.items())),
            sep="\n",
        )
