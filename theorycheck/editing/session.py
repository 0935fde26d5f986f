"""The model that is being edited, its text, and the steps that led to it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from theorycheck.core.errors import TheoryCheckError
from theorycheck.editing.gestures import GESTURES, Gesture
from theorycheck.editing.picture import Canvas, Subject
from theorycheck.editing.sketch import Sketch, text_of
from theorycheck.formats.graphs.examples import example
from theorycheck.formats.graphs.language import parse
from theorycheck.models.constraints import Edge
from theorycheck.models.looks import Looks, Position, Positions
from theorycheck.models.model import EmptyModel, Model, with_looks, with_positions
from theorycheck.models.names import names_text

# These change no text, so they are safe while it has a mistake.
_MOVES = ("move", "nudge")
_MOST_STEPS = 500
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(#.*)')


class Vacancy(NamedTuple):
    """Where a variable stood before it left the text, and its parents and children there."""

    position: Position
    neighbours: frozenset[Edge]


class Step(NamedTuple):
    """`error` is the mistake in `text`, and `picture` then shows the last model that could be read.

    `written` has the positions that the text states, and `vacant` those of variables that typing removed.
    """

    picture: Canvas
    text: str
    error: str = ""
    written: Mapping[str, Position] = {}
    vacant: Mapping[str, Vacancy] = {}


class LoopQuestion(TheoryCheckError):
    """A gesture would make a loop, which is more often a slip than meant."""


def comments_of(text: str) -> str:
    """A text's comments, each on a line."""
    return "".join(f"{match[1]}\n" for match in _STRING_OR_COMMENT.finditer(text) if match[1])


def _placed(model: Model | None, positions: Positions) -> Model | None:
    return model and with_positions(model, positions)


def _parsed(text: str) -> Model | None:
    try:
        return parse(text)
    except EmptyModel:
        return None


class Session:
    """The model is None while the canvas is empty."""

    def __init__(self, model: Model | None, comments: str = "") -> None:
        self._steps, self._index = [Step(Canvas(model), comments + text_of(model))], 0
        # Counts the times that the whole picture was replaced, and so may be framed anew.
        self.layout = 0
        # A gesture can be under way before the page hears that its variable has a new name.
        self._renamed: dict[str, str] = {}

    @property
    def step(self) -> Step:
        return self._steps[self._index]

    @property
    def model(self) -> Model | None:
        return self.step.picture.model

    @property
    def can_undo(self) -> bool:
        return self._index > 0

    @property
    def can_redo(self) -> bool:
        return self._index < len(self._steps) - 1

    def _push(self, step: Step) -> None:
        self._steps = [*self._steps[: self._index + 1], step][-_MOST_STEPS:]
        self._index = len(self._steps) - 1

    def _rewrite(self, picture: Canvas) -> None:
        self._push(Step(picture, comments_of(self.step.text) + text_of(picture.model)))

    def load(self, model: Model | None) -> None:
        self._push(Step(Canvas(model), text_of(model)))
        self.layout += 1

    def restore(self, model: Model | None, text: str) -> None:
        """Go on to a model as it was once shown, with its text and any mistake in that."""
        try:
            typed = _parsed(text)
        except TheoryCheckError as error:
            self._push(Step(Canvas(model), text, str(error)))
        else:
            if model is None or typed is None or typed != model:
                return self.load(model)
            # Only the text can give the notices back.
            picture = Canvas(_placed(typed, model.positions) if typed.notices else model)
            self._push(Step(picture, text, written=typed.positions))
        self.layout += 1

    def replace(self, model: Model) -> None:
        """Go on to a changed model, whose variables stay where they are."""
        labels = dict(self.model.labels if self.model else {})
        self._rewrite(Canvas(with_looks(model, Looks(self.step.picture.positions, labels))))

    def apply(self, gesture: Gesture) -> Subject | None:
        """Make a gesture, or raise its fault and change nothing. Returns what is to be selected."""
        match gesture["do"]:
            case "undo" | "redo":
                self._index += self.can_redo if gesture["do"] == "redo" else -self.can_undo
                self.layout += 1
            case "text":
                self._read(gesture["text"])
            case "example":
                self.load(example(gesture["name"]))
            case "arrange":
                self._push(self.step._replace(picture=Canvas(_placed(self.model, {})), vacant={}))
                self.layout += 1
            case _:
                return self._change(gesture)
        return None

    def _read(self, text: str) -> None:
        if text == self.step.text:
            return
        try:
            step = _typed(self.step, _parsed(text), text)
        except TheoryCheckError as error:
            step = self.step._replace(text=text, error=str(error))
        old, new = (each.picture.model and each.picture.model.positions for each in (self.step, step))
        self.layout += not step.error and (not old or not new or step.written != self.step.written)
        # Undo skips the half-typed texts on the way to a good one.
        self._index -= bool(self.step.error)
        self._push(step)

    def _change(self, gesture: Gesture) -> Subject | None:
        is_move = gesture["do"] in _MOVES
        if self.step.error and not is_move:
            raise TheoryCheckError("the text has a mistake, and this would replace it: mend it, or undo")
        sketch = Sketch(self.model, self._renamed)
        sketch.looks.positions.update(self.step.picture.positions)
        selected = GESTURES[gesture["do"]](sketch, gesture)
        model = _placed(self.model, sketch.looks.positions) if is_move else sketch.model()
        # Only a gesture that draws or reverses an edge selects one.
        if model and isinstance(selected, tuple) and not gesture.get("feedback"):
            for loop in filter(set(selected).issubset, model.loops):
                raise LoopQuestion(f"This edge makes a loop through {names_text(loop)}.")
        picture = Canvas.settled(model, selected if isinstance(selected, str) else None)
        if is_move:
            self._push(self.step._replace(picture=picture))
        else:
            self._rewrite(picture)
        self._renamed = sketch.former_names
        return selected


def _neighbours(model: Model, name: str) -> frozenset[Edge]:
    return frozenset(("", b) if a == name else (a, "") for a, b in model.edges if name in (a, b))


def _typed(last: Step, model: Model | None, text: str) -> Step:
    """The step for a new text. Variables stay where they are, unless their `pos` is what was changed."""
    old, kinds = last.picture.model, model.kinds if model else {}
    positions = dict(old.positions if old else {})
    left = {n: Vacancy(at, _neighbours(old, n)) for n, at in positions.items() if old and n not in kinds}
    vacant = {**left, **last.vacant}
    if model is None:
        return Step(Canvas(None), text, vacant=vacant)
    positions |= {name: vacant.pop(name).position for name in kinds if name in vacant}
    positions |= {name: at for name, at in model.positions.items() if at != last.written.get(name)}
    # A name that is new takes the place of one that has gone, as it is most likely the same variable.
    unplaced = [name for name in kinds if name not in positions]
    is_renaming = len(unplaced) in (1, len(left))
    for name in unplaced:
        near = _neighbours(model, name)
        shared = {other: len(near & vacancy.neighbours) for other, vacancy in vacant.items()}
        if shared and (is_renaming or any(shared.values())):
            positions[name] = vacant.pop(max(shared, key=shared.__getitem__)).position
    return Step(Canvas(_placed(model, positions)), text, "", model.positions, vacant)
