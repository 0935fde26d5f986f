"""A model as DOT."""

from collections.abc import Iterable, Mapping

from theorycheck.algebra.weights import weight_text
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.assembly import Edge
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model, constraints_of, looks_of
from theorycheck.models.names import fresh_name, string_text
from theorycheck.models.provenance import remarks
from theorycheck.models.text import MARKED_FORMAT, tie_labels

# A reader of format 1 passes over unknown attributes, `format` and `fixed` too, but refuses an unknown role.
GUARD_ROLE = f"needs_format_{MARKED_FORMAT}"
_LOOKS = {
    "observed": "shape=box",
    "measured": "shape=ellipse",
    "u-leaf": "shape=ellipse, peripheries=2",
    "latent": "shape=hexagon, style=dashed",
}


def dot_text(
    model: Model, groups: Iterable[Iterable[str]] = (), *, labels: bool = True, words: Mapping[Edge, str] = {}
) -> str:
    """DOT that Graphviz draws and `read_dot` reads back, with a box around each of `groups`.

    `words` stand on their edges, after the weight if that is shown.
    """
    constraints, looks = constraints_of(model), looks_of(model)
    leaves = set(u_leaves(model))
    # Graphviz keeps ids that start with a percent sign for itself.
    ids = {
        name: string_text(fresh_name(f"{place}:{name}", model.kinds) if name[0] == "%" else name)
        for place, name in enumerate(model.kinds)
    }
    lines = [r'node [label="\N"];']
    if constraints or model.loops:
        lines.append(f"graph [format={MARKED_FORMAT}];")
    if constraints.others:
        lines.append(f"graph [assume={string_text('; '.join(map(constraint_text, constraints.others)))}];")
    lines += [f"graph [comment={string_text(remark)}];" for remark in remarks(model.notices)]
    for name, kind in model.kinds.items():
        attributes = [f"kind={kind}", _LOOKS["u-leaf" if name in leaves else kind]]
        guard = [GUARD_ROLE] if constraints and name == next(iter(ids)) else []
        if roles := [*model.roles.get(name, ()), *guard]:
            attributes.append(f"roles={string_text(' '.join(roles))}")
        attributes += looks.attributes(name, upward=True)
        if name[0] == "%":
            attributes.append(f"variable={string_text(name)}")
        if name[0] == "%" or "&" in name:  # Graphviz decodes entities in a label.
            attributes.append(f"label={string_text(name.replace('&', '&amp;'))}")
        lines.append(f"{ids[name]} [{', '.join(attributes)}];")
    for number, group in enumerate(groups):
        lines.append(
            f"subgraph cluster_{number} {{ style=rounded; {'; '.join(ids[name] for name in group)}; }}"
        )
    own, ties = edges_with_own_symbol(model), tie_labels(model.edges, constraints)
    for (parent, child), weight in model.edges.items():
        text = string_text(weight_text(weight))
        shown = f", label={text}" if labels else ""
        if word := words.get((parent, child)):
            is_weighted = labels or (parent, child) in constraints.fixed
            shown = f", label={string_text(f'{weight_text(weight)} ({word})' if is_weighted else word)}"
        marks = ", fixed=true" if (parent, child) in constraints.fixed else ""
        marks += f", tied={ties[parent, child]}" if (parent, child) in ties else ""
        suffix = "" if (parent, child) in own else f" [beta={text}{marks}{shown}]"
        lines.append(f"{ids[parent]} -> {ids[child]}{suffix};")
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
