"""A bound on what Graphviz would build, since it cannot be stopped once `{...} -> {...}` expands."""

from collections.abc import Collection, Sized
from dataclasses import dataclass, field

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.graphs.dot.tokens import Token
from theorycheck.models.language.places import Place

# Graphviz stores each node and edge once for each subgraph around it, and once for each attribute in use.
_MOST_STORED = 25 * limits.EDGES


@dataclass
class _Braces:
    members: set[str]
    ends_edge: bool = False
    last: Sized = ()
    tail: Sized | None = None
    listed: list[str] = field(default_factory=list)


def refuse_large_graph(text: str, tokens: list[Token], nodes: Collection[int], keys: int) -> None:
    """`nodes` are the places in `tokens` that name a node, and `keys` counts the distinct attributes."""
    stored = limits.Budget(_MOST_STORED, "nodes and edges, counted for each subgraph and attribute")
    stack = [_Braces(set())]
    # A subgraph that is opened again keeps its members, so edges are counted once all are known.
    named: dict[str, set[str]] = {}
    joined: list[tuple[Sized, Sized, int]] = []

    def begin(operand: Sized) -> bool:
        braces = stack[-1]
        tail, braces.tail, braces.last = braces.tail, None, operand
        if tail is not None:
            joined.append((tail, operand, len(stack)))
        return tail is not None

    for index, token in enumerate(tokens):
        braces = stack[-1]
        if index in nodes:
            if tokens[index - 1].kind != ",":
                braces.listed = []
                begin(braces.listed)
            braces.listed.append(token.text)
            braces.members.add(token.text)
        elif token.kind == "->":
            braces.tail = braces.last
        elif token.kind == "{":
            is_named = tokens[index - 1].kind == "id" and tokens[index - 2].kind == "subgraph"
            members = named.setdefault(tokens[index - 1].text, set()) if is_named else set()
            stack.append(_Braces(members, begin(members)))
            limits.enforce(len(stack) - 2, limits.NESTING, "levels of nested braces")
        elif token.kind == "}" and len(stack) > 1:
            stack.pop()
            stack[-1].members |= braces.members
            stored.spend(keys + len(braces.members))
            _refuse_ignored(text, tokens[index + 1], braces, is_last=len(stack) == 1)
    count = len({tokens[index].text for index in nodes})
    limits.enforce(count, limits.VARIABLES, "variables")
    limits.enforce(sum(len(tails) * len(heads) for tails, heads, _ in joined), limits.EDGES, "edges")
    stored.spend(
        keys * count + sum(len(tails) * len(heads) * (depth + keys) for tails, heads, depth in joined)
    )


def _refuse_ignored(text: str, after: Token, closed: _Braces, *, is_last: bool) -> None:
    """Refuse what follows a closing brace, if Graphviz would pass over it without a word."""
    if is_last and after.kind:
        cause = "expected nothing after the '}' that closes the graph"
    elif after.kind == "[" and not closed.ends_edge:
        cause = "DOT ignores attributes after a subgraph: put node [...] inside its braces"
    else:
        return
    raise TheoryCheckError(f"{Place(text, after.start)}: {cause}")
