"""The editor as a widget: it takes the page's gestures, and sends back the picture and the verdict."""

import threading
import uuid
from importlib.resources import files
from typing import Any, NamedTuple

import anywidget
import traitlets

from theorycheck.editing.answers import Answer, Cures, cures, verdicts
from theorycheck.editing.gestures import Gesture
from theorycheck.editing.picture import key_of
from theorycheck.editing.session import LoopQuestion, Session
from theorycheck.editing.worker import Worker
from theorycheck.errors import TheoryCheckError
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.models.model import Model, require_model, with_role
from theorycheck.render.html import checks, markup

_PAGE = files("theorycheck.editing") / "page"
_LEGEND = (
    "Box: observed; circle: measured; dashed hexagon: latent; ▶ exposure; ◉ outcome. "
    "With the graph known, a solid edge's weight is "
    "identified, a dashed one's is not, and a dotted one's is undecided. "
    "Shaded: a group, with the graph unknown."
)
# Up to this many variables the first verdict comes with the cell, so that a run with no page stores it.
_PROMPT_VARIABLES = 12


class Asked(NamedTuple):
    revision: int
    model: Model


def _verdicts(asked: Asked) -> Answer | Cures:
    return verdicts(asked.model)


def _cures(asked: Asked) -> Answer | Cures:
    return cures(asked.model)


def _meaning(model: Model) -> tuple[object, ...]:
    """All that a verdict depends on or shows; equality of models ignores some of it."""
    return model, dict(model.roles), model.notices, dict(model.labels)


class Editor(anywidget.AnyWidget):
    """A graph to draw on, with its text and live verdicts. `observe(f, "model")` follows changes."""

    _esm = "\n".join((_PAGE / name).read_text("utf-8") for name in ("controls.js", "canvas.js", "page.js"))
    _css = (_PAGE / "page.css").read_text("utf-8")
    _view = traitlets.Dict().tag(sync=True)
    _answer = traitlets.Dict().tag(sync=True)

    def __init__(self, model: Model) -> None:
        self._session, self._asked = Session(model), Asked(0, model)
        # Gestures, cells and the worker each come on a thread of their own.
        self._guard = threading.RLock()
        self._worker = Worker[Asked, Answer | Cures]((_verdicts, _cures), self._receive)
        self._remedies: list[Model] = []
        self._is_open = False
        self._snapshot_id = f"theorycheck-{uuid.uuid4().hex}"
        self._snapshot: Any = None
        super().__init__()
        self.on_msg(lambda _widget, gesture, _buffers: self._take(gesture))
        self._show()

    @property
    def model(self) -> Model:
        """The model that the picture shows. Setting it redraws, and can be undone."""
        return self._session.model

    @model.setter
    def model(self, model: Model) -> None:
        require_model(model)
        with self._guard:
            old = self.model
            self._session.load(model)
            self._changed(old)

    def _take(self, gesture: Gesture) -> None:
        with self._guard:
            old, reply = self.model, {"done": gesture.get("id")}
            try:
                if gesture["do"] == "open":
                    return self._open()
                if gesture["do"] == "remedy":
                    self._apply_remedy(gesture)
                elif gesture["do"] != "dismiss" and (selected := self._session.apply(gesture)) is not None:
                    reply["select"] = key_of(selected)
            except LoopQuestion as question:
                reply |= {"message": str(question), "asked": dict(gesture)}
            except TheoryCheckError as error:
                reply["message"] = f"Not changed: {error}."
            self._changed(old, reply)

    def _apply_remedy(self, gesture: Gesture) -> None:
        if gesture["revision"] != self._asked.revision or self._session.step.error:
            raise TheoryCheckError("that remedy is for an earlier model")
        self._session.replace(self._remedies[gesture["index"]])

    def _open(self) -> None:
        """Verdicts start when there is somewhere to show them."""
        if not self._is_open:
            self._is_open = True
            self._worker.ask(self._asked)

    def _changed(self, old: Model, reply: dict[str, Any] | None = None) -> None:
        if _meaning(self.model) != _meaning(self._asked.model):
            self._asked, self._remedies = Asked(self._asked.revision + 1, self.model), []
            if self._is_open:
                self._worker.ask(self._asked)
        self._show(reply)
        if self.model is not old:
            self._update_snapshot()
            self.notify_change(
                traitlets.Bunch(name="model", old=old, new=self.model, owner=self, type="change")
            )

    def _show(self, reply: dict[str, Any] | None = None) -> None:
        session = self._session
        self._view = {
            **session.step.picture.view,
            **{role: next(iter(with_role(self.model, role)), None) for role in ("exposure", "outcome")},
            "text": session.step.text,
            "error": session.step.error,
            "revision": self._asked.revision,
            "layout": session.layout,
            "can_undo": session.can_undo,
            "can_redo": session.can_redo,
            "examples": list(EXAMPLES),
            "legend": _LEGEND,
            "snapshot": self._snapshot_id,
            **(reply or {}),
        }

    def _receive(self, asked: Asked, found: Answer | Cures | BaseException) -> bool:
        with self._guard:
            if asked.revision != self._asked.revision:
                return False
            if isinstance(found, BaseException):
                why = f"No answer: {str(found) or type(found).__name__}"
                is_answered = self._answer.get("revision") == asked.revision
                found = Cures(why) if is_answered else Answer(markup.paragraph(markup.text(why)))
            if isinstance(found, Cures):
                self._remedies = list(found.models)
                remedies = {"remedy_summary": found.summary, "remedies": list(found.descriptions)}
                self._answer = self._answer | remedies | {"complete": True}
                return False
            summary = "" if found.complete else "Looking for remedies…"
            self._answer = vars(found) | {
                "revision": asked.revision,
                "remedy_summary": summary,
                "remedies": [],
            }
            self._update_snapshot()
            return not found.complete

    def _static(self) -> dict[str, str]:
        """What a notebook shows without a kernel. While the page is live, it hides this."""
        is_current = self._answer.get("revision") == self._asked.revision
        verdict = self._answer["html"] if is_current else markup.note("The verdict had not been worked out.")
        content = checks.model_picture(self.model) + verdict
        return {
            "text/html": f'<div class="{self._snapshot_id}">{content}</div>',
            "text/plain": str(self.model),
        }

    def _update_snapshot(self) -> None:
        if self._snapshot is not None:
            self._snapshot.update(self._static(), raw=True)

    def _ipython_display_(self) -> None:
        import IPython.display

        display: Any = IPython.display.display
        with self._guard:
            if not self._answer and len(self.model.kinds) <= _PROMPT_VARIABLES:
                self._receive(self._asked, verdicts(self.model))
            bundle, metadata = self._repr_mimebundle_() or ({}, {})
            display(bundle, metadata=metadata, raw=True)
            self._snapshot = display(self._static(), raw=True, display_id=self._snapshot_id)

    def close(self) -> None:
        """Remove the editor from the page, and stop its process."""
        if hasattr(self, "_worker"):
            self._worker.close()
        super().close()

    def __repr__(self) -> str:
        return "<theorycheck editor>"
