"""The model that is being edited, its text, and the steps that led to it."""

from typing import NamedTuple

from theorycheck.editing.gestures import GESTURES, Gesture
from theorycheck.editing.picture import Picture, Subject
from theorycheck.editing.sketch import Sketch, text_of
from theorycheck.errors import TheoryCheckError, listed
from theorycheck.formats.graphs.examples import example
from theorycheck.formats.graphs.language import parse
from theorycheck.models.looks import Looks
from theorycheck.models.model import Model, with_looks
from theorycheck.models.names import name_text

# These change no text, so they are safe while it has a mistake.
_MOVES = ("move", "nudge")
_MOST_STEPS = 500


class Step(NamedTuple):
    """`error` is the mistake in `text`, and `picture` then shows the last model that could be read."""

    picture: Picture
    text: str
    error: str = ""


class LoopQuestion(TheoryCheckError):
    """A gesture would make a loop, which is more often a slip than meant."""


class Session:
    def __init__(self, model: Model) -> None:
        self._steps, self._index = [Step(Picture(model), text_of(model))], 0
        # Counts the times that the whole picture was replaced, and so may be framed anew.
        self.layout = 0

    @property
    def step(self) -> Step:
        return self._steps[self._index]

    @property
    def model(self) -> Model:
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

    def load(self, model: Model) -> None:
        self._push(Step(Picture(model), text_of(model)))
        self.layout += 1

    def replace(self, model: Model) -> None:
        """Go on to a changed model, whose variables stay where they are."""
        looks = Looks(self.step.picture.positions, dict(self.model.labels))
        self._push(Step(Picture(with_looks(model, looks)), text_of(with_looks(model, looks))))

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
                model = with_looks(self.model, Looks({}, dict(self.model.labels)))
                self._push(self.step._replace(picture=Picture(model)))
                self.layout += 1
            case _:
                return self._change(gesture)
        return None

    def _read(self, text: str) -> None:
        if text == self.step.text:
            return
        try:
            model = parse(text)
            positions = dict(self.model.positions) | dict(model.positions)
            step = Step(Picture(with_looks(model, Looks(positions, dict(model.labels)))), text)
        except TheoryCheckError as error:
            step = Step(self.step.picture, text, str(error))
        # Undo skips the half-typed texts on the way to a good one.
        self._index -= bool(self.step.error)
        self._push(step)
        self.layout += not step.picture.model.positions

    def _change(self, gesture: Gesture) -> Subject | None:
        is_move = gesture["do"] in _MOVES
        if self.step.error and not is_move:
            raise TheoryCheckError("the text has a mistake, and this would replace it: mend it, or undo")
        sketch = Sketch.of(self.model)
        sketch.looks.positions.update(self.step.picture.positions)
        selected = GESTURES[gesture["do"]](sketch, gesture)
        model = with_looks(self.model, sketch.looks) if is_move else sketch.model()
        if gesture["do"] in ("connect", "reverse") and not gesture.get("feedback"):
            _ask_about_loop(model, selected)
        picture = Picture.settled(model, selected if isinstance(selected, str) else None)
        self._push(self.step._replace(picture=picture) if is_move else Step(picture, text_of(model)))
        return selected


def _ask_about_loop(model: Model, drawn: Subject | None) -> None:
    for loop in model.loops:
        if isinstance(drawn, tuple) and set(drawn) <= set(loop):
            raise LoopQuestion(f"This edge makes a loop through {listed(list(map(name_text, loop)))}.")
