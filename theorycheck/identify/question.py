"""What can be asked of a model, and the words that answers share."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import sympy

from theorycheck.core.arguments import Names
from theorycheck.core.assumptions import Assumption, assumes
from theorycheck.core.blocks import Block, Cell, Math, Note, Paragraph, Piece, Table, as_text, pieces_of
from theorycheck.core.errors import printable
from theorycheck.core.limits import UNLIMITED
from theorycheck.core.witnesses import Aspect, NameMap
from theorycheck.models.model import Model, expanded, hidden_causes, with_role
from theorycheck.models.names import arc_text, edge_symbol_name, edge_text, fresh_name, name_text

# What an answer rests on: the phrase of each assumption.
Assumed = tuple[str, ...]

IDENTIFIED = {"holds": "identified", "fails": "not identified", "undecided": "undecided"}
YES_OR_NO = {"holds": "yes", "fails": "no", "undecided": "undecided"}

_GROUPINGS = "AOG and DOG are the paper's ancestral and direct ordered groupings. A class shares its data."


class Question(NamedTuple):
    """Whether an aspect of a model is identified, for an analyst who takes something for granted.

    Attributes
    ----------
    about, variables
        The quantity. An edge, a weight and an effect name two variables.
    graph
        The graph that is given, or None if it is unknown.
    assumptions
        What every answer to it rests on. With the graph unknown, the class of models is among them.
    is_own_graph
        Whether the given graph is that of the model.
    because
        Why the graph is taken as known, if nobody said so.
    expression
        The text of any other quantity.
    """

    about: Aspect
    variables: Names = ()
    graph: Model | None = None
    assumptions: Assumed = ()
    is_own_graph: bool = True
    because: str = ""
    expression: str = ""

    @property
    def setting(self) -> str:
        """What the analyst knows of the graph, in words."""
        if self.graph is None:
            return "with the graph unknown"
        return "with the graph known" if self.is_own_graph else "on the given graph"

    def why_known(self) -> list[Block]:
        """The note on why the question with the graph unknown was not asked, if nobody said so."""
        return [Note(f"The graph is taken as known because {self.because}.")] if self.because else []

    def subject(self, *, rewired: bool = False) -> str:
        """The quantity in words.

        Parameters
        ----------
        rewired : bool
            Whether it belongs to the model with its latents rewired to roots.
        """
        if self.about == "quantity":
            return f"the quantity {printable(' '.join(self.expression.split()))}"
        if self.about == "effect":
            return f"the effect of {pair_text(*self.variables)}"
        the = "the rewired" if rewired else "the"
        if self.variables:
            return f"{the} {'edge' if self.about == 'edge' else 'weight of'} {edge_text(*self.variables)}"
        return f"{the} {self.about}"


def pair_text(cause: str, outcome: str) -> str:
    return f"{name_text(cause)} on {name_text(outcome)}"


def whole_verdict(words: str, model: Model) -> str:
    """A verdict on all of a model. It names its subject where it follows those on marked effects."""
    return f"The whole model is {words}" if marked_pairs(model) else words.capitalize()


def marked_pairs(model: Model) -> list[tuple[str, str]]:
    """Each variable marked `exposure`, with each other one marked `outcome`."""
    pairs = product(with_role(model, "exposure"), with_role(model, "outcome"))
    return [(cause, outcome) for cause, outcome in pairs if cause != outcome]


def in_users_terms(blocks: Iterable[Block], model: Model) -> list[Block]:
    """The blocks with no name that the user did not write, unless a note explains it.

    The engines name the hidden cause behind each `<->`, and its two weights. The cause is shown as its
    `<->`, and the weights under short names.
    """
    names: NameMap = {}
    notes = {r"\b[AD]OG\b": _GROUPINGS}
    arcs = hidden_causes(model)
    taken = {symbol.name for symbol in expanded(model).symbols} if arcs else set()
    for number, (latent, ends) in enumerate(arcs.items(), start=1):
        arc = arc_text(*ends)
        names[latent] = names[name_text(latent)] = f"({arc})"
        stem = f"h{number}" if len(arcs) > 1 else "h"
        weights = [edge_symbol_name(latent, end) for end in ends]
        short = [fresh_name(stem + edge_symbol_name("", end).removeprefix("w_"), taken) for end in ends]
        names.update(zip(weights, short, strict=True))
        pattern = rf"\b({'|'.join(map(re.escape, short))})\b"
        notes[pattern] = f"{' and '.join(short)} are the weights of the hidden cause behind {arc}."
    shown = [_renamed(block, names) for block in blocks] if names else list(blocks)
    text = as_text(shown, UNLIMITED)
    return shown + [Note(note) for pattern, note in notes.items() if re.search(pattern, text)]


def _renamed(block: Block, names: NameMap) -> Block:
    pattern = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, names))})(?!\.?\w)")
    symbols = {sympy.Symbol(old): sympy.Symbol(new) for old, new in names.items()}

    def piece(found: Piece) -> Piece:
        if isinstance(found, str):
            return pattern.sub(lambda name: names[name[0]], found)
        if isinstance(found, Math):
            return Math(found.expression.xreplace(symbols), str(piece(found.text)))
        return found

    def cell(content: Cell) -> Cell:
        return list(map(piece, pieces_of(content)))

    if isinstance(block, Table):
        return replace(block, rows=[list(map(cell, row)) for row in block.rows])
    return replace(block, content=cell(block.content)) if isinstance(block, Paragraph) else block


def grounds(assumptions: Iterable[str], model: Model) -> Note:
    """What an answer assumes. One about a model with symbols holds for all but exceptional values of them."""
    return Note(assumes([*assumptions, Assumption.GENERIC] if expanded(model).symbols else assumptions))
