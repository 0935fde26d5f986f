"""The editor as a widget: it takes the page's gestures, and sends back the picture and the verdict."""

import threading
import uuid
from importlib.resources import files
from typing import Any

import anywidget
import IPython.display
import traitlets

from theorycheck.core.blocks import Note, Paragraph
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.core.results import Json
from theorycheck.editing.answers import Answer, Cures, verdicts
from theorycheck.editing.gestures import Gesture
from theorycheck.editing.keeping import Draft, Drafts, ModelFile
from theorycheck.editing.picture import key_of
from theorycheck.editing.session import LoopQuestion, Session, Step
from theorycheck.editing.worker import Asked, Outcome, Worker
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.models.model import Model, require_model, with_role
from theorycheck.render.draw.scene import GAUSSIAN_KEY
from theorycheck.render.notebook import as_html

_PAGE = files("theorycheck.editing") / "page"
_SCRIPTS = ("controls.js", "canvas.js", "source.js", "notebook.js", "page.js")
_LEGEND = (
    "Box: observed; circle: measured; dashed hexagon: latent; ▶ exposure; ◉ outcome. "
    f"{GAUSSIAN_KEY} "
    "With the graph known, a solid edge's weight is "
    "identified, a dashed one's is not, and a dotted one's is undecided. "
    "Shaded: a group, with the graph unknown."
)
# Up to this many variables the first verdict comes with the cell, so that a run with no page stores it.
_PROMPT_VARIABLES = 12


def _meaning(model: Model | None) -> object:
    """All that a verdict depends on or shows; equality of models ignores some of it."""
    return model and (model, dict(model.roles), model.notices, dict(model.labels))


def _display(data: Json, metadata: Json, **options: Any) -> None:
    IPython.display.display(data, metadata=metadata, raw=True, **options)  # type: ignore[no-untyped-call]


def python_code(model: Model) -> str:
    """An expression for the model with its positions, on several lines unless a name would need escapes."""
    text = str(model)
    return repr(model) if "\\" in text or '"""' in text else f'tc.parse("""\n{text}\n""")'


class Editor(anywidget.AnyWidget):
    """A graph to draw on, with its text and live verdicts. `observe(f, "model")` follows changes."""

    _esm = "\n".join((_PAGE / name).read_text("utf-8") for name in _SCRIPTS)
    _css = (_PAGE / "page.css").read_text("utf-8")
    _view = traitlets.Dict().tag(sync=True)
    _answer = traitlets.Dict().tag(sync=True)
    _output = traitlets.Dict().tag(sync=True)

    def __init__(self, model: Model | None, file: ModelFile | None = None) -> None:
        self._session, self._asked = Session(model, file.comments if file else ""), Asked(0, model)
        self._file, self._drafts = file, Drafts.of_running_cell()
        if file and not file.exists:
            file.write(model, "")
        # The newest state once anything has been drawn, and whether a gesture made it.
        self._draft: Draft | None = None
        self._is_drawn = False
        self._earlier = list(self._drafts.earlier if self._drafts else ())
        self._is_offering = bool(self._earlier) and self._earlier[0].content != Draft.of(self._step).content
        self._faults = list(self._drafts.faults if self._drafts else ())
        # Gestures, cells and the worker each come on a thread of their own.
        self._guard = threading.RLock()
        self._worker = Worker(self._receive)
        self._remedies: list[Model] = []
        self._is_open = False
        self._snapshot_id = f"theorycheck-{uuid.uuid4().hex}"
        self._is_displayed = False
        super().__init__()
        self.on_msg(lambda _widget, gesture, _buffers: self._take(gesture))
        self._show()

    @property
    def _step(self) -> Step:
        return self._session.step

    @property
    def model(self) -> Model | None:
        """The model that the picture shows, or None if it is empty. Setting it redraws, and can be undone."""
        return self._session.model

    @model.setter
    def model(self, model: Model | None) -> None:
        if model is not None:
            require_model(model)
        with self._guard:
            old = self._step
            self._session.load(model)
            # What code sets, code can set again, so it is a draft only where it follows a drawing.
            self._set_aside()
            self._keep(is_draft=self._draft is not None)
            self._changed(old)
            if self._faults:
                raise TheoryCheckError(" ".join(self._faults))

    def _take(self, gesture: Gesture) -> None:
        with self._guard:
            old, reply = self._step, {"done": gesture.get("id")}
            try:
                if gesture["do"] == "open":
                    self._open()
                elif gesture["do"] == "restore":
                    self._restore(self._earlier[gesture["index"]])
                elif gesture["do"] == "remedy":
                    self._apply_remedy(gesture)
                elif gesture["do"] != "dismiss" and (selected := self._session.apply(gesture)) is not None:
                    reply["select"] = key_of(selected)
            except LoopQuestion as question:
                reply |= {"message": str(question), "asked": dict(gesture)}
            except TheoryCheckError as error:
                reply["message"] = f"Not changed: {error}."
            if self._step is not old:
                # These replace the whole drawing, and Undo does not outlive the kernel.
                is_emptied = self.model is None and old.picture.model is not None
                if gesture["do"] in ("restore", "example") or is_emptied:
                    self._set_aside()
                self._keep(is_draft=True)
                self._is_drawn = gesture["do"] != "example"
            self._changed(old, reply)

    def _restore(self, draft: Draft) -> None:
        if self._file:  # It is about to be written over.
            self._keep(is_draft=True)
            self._is_drawn = True
        self._session.restore(draft.model, draft.text)
        self._is_offering = False

    def _set_aside(self) -> None:
        if self._draft and self._is_drawn:
            self._earlier.append(self._draft)
            self._is_drawn = False
            if self._drafts:
                self._drafts.begin()

    def _keep(self, *, is_draft: bool) -> None:
        self._faults = []
        if is_draft:
            self._draft = Draft.of(self._step)
        try:
            if self._file:
                self._file.write(self.model, self._step.text)
                self._faults += filter(None, [self._file.conflict])
        except TheoryCheckError as error:
            self._faults.append(f"Not saved to its file: {error}. The next change tries again.")
        try:
            if self._drafts and self._draft:
                self._drafts.keep(self._draft)
        except TheoryCheckError as error:
            self._faults.append(f"No draft was kept, so save the notebook to keep this drawing: {error}.")

    def _apply_remedy(self, gesture: Gesture) -> None:
        if gesture["revision"] != self._asked.revision or self._step.error:
            raise TheoryCheckError("that remedy is for an earlier model")
        self._session.replace(self._remedies[gesture["index"]])

    def _open(self) -> None:
        """Verdicts start when there is somewhere to show them."""
        if not self._is_open:
            self._is_open = True
            self._worker.ask(self._asked)

    def _changed(self, old: Step, reply: Json | None = None) -> None:
        if _meaning(self.model) != _meaning(self._asked.model):
            self._asked, self._remedies = Asked(self._asked.revision + 1, self.model), []
            if self._is_open:
                self._worker.ask(self._asked)
        # The page saves the notebook once it has its reply, so the output must come first.
        if self._step is not old:
            self._update_snapshot()
        self._show(reply)
        if self.model is not old.picture.model:
            change = {"name": "model", "old": old.picture.model, "new": self.model, "type": "change"}
            self.notify_change(traitlets.Bunch(change, owner=self))

    def _offers(self) -> list[Json]:
        """The drawings that can be restored, each once, the newest first."""
        seen, offers = {Draft.of(self._step).content}, []
        for index, draft in sorted(enumerate(self._earlier), key=lambda pair: -pair[1].time):
            if draft.content not in seen and draft.text.strip():
                seen.add(draft.content)
                names = draft.model.variables if draft.model else ()
                offers.append({"index": index, "time": draft.time, "names": listed(names, 4) or "text alone"})
        return offers

    def _show(self, reply: Json | None = None) -> None:
        session, model = self._session, self.model
        self._view = {
            **self._step.picture.view,
            **{role: model and next(iter(with_role(model, role)), None) for role in ("exposure", "outcome")},
            "text": self._step.text,
            "error": self._step.error,
            "code": python_code(model) if model else "",
            "revision": self._asked.revision,
            "layout": session.layout,
            "can_undo": session.can_undo,
            "can_redo": session.can_redo,
            "offers": self._offers() if self._earlier else [],
            "is_offering": self._is_offering,
            "faults": " ".join(self._faults),
            "examples": list(EXAMPLES),
            "legend": _LEGEND,
            "snapshot": self._snapshot_id,
            **(reply or {}),
        }

    def _receive(self, asked: Asked, found: Outcome) -> bool:
        with self._guard:
            if asked.revision != self._asked.revision:
                return False
            if isinstance(found, BaseException):
                why = f"No answer: {str(found) or type(found).__name__}"
                is_answered = self._answer.get("revision") == asked.revision
                found = Cures(why) if is_answered else Answer(as_html([Paragraph(why)]))
            if isinstance(found, Cures):
                self._remedies = list(found.models)
                remedies = {"remedy_summary": found.summary, "remedies": list(found.descriptions)}
                self._answer = self._answer | remedies | {"complete": True}
                return False
            summary = "" if found.complete else "Looking for remedies…"
            answer = found._asdict() | {"revision": asked.revision, "remedy_summary": summary, "remedies": []}
            self._update_snapshot(answer)
            self._answer = answer
            return not found.complete

    def _update_snapshot(self, answer: Json | None = None) -> None:
        """What a notebook shows without a kernel. While the page is live, it hides this."""
        answer = answer or self._answer
        is_current = answer.get("revision") == self._asked.revision
        verdict = as_html([Note("The verdict had not been worked out.")])
        if is_current:
            verdict = answer["saved"] or answer["html"]
        remark = as_html([Note("A saved picture: run its cell to edit the drawing.")])
        data = {
            "text/html": f'<div class="{self._snapshot_id}">{remark}{verdict}</div>',
            "text/plain": str(self.model or ""),
        }
        # An output of its own, since a sanitized export drops an image in HTML. The page hides it by its id.
        image = self._step.picture.svg.replace("<svg ", f'<svg id="{self._snapshot_id}" ', 1)
        mark = {"theorycheck": {"picture": self._snapshot_id}}
        picture = {"data": {"image/svg+xml": image, "text/plain": ""}, "metadata": mark}
        kept: Json = {"id": self._snapshot_id}
        if self._drafts and (draft := self._draft or next(iter(self._earlier), None)):
            kept |= {"place": self._drafts.place, "draft": draft.to_data()}
        self._output = {"data": data, "metadata": {"theorycheck": kept}, "picture": picture}
        if self._is_displayed:
            self._display_snapshot(update=True)

    def _display_snapshot(self, *, update: bool) -> None:
        for output, suffix in ((self._output["picture"], "-picture"), (self._output, "")):
            name = self._snapshot_id + suffix
            _display(output["data"], output["metadata"], display_id=name, update=update)

    def _ipython_display_(self) -> None:
        with self._guard:
            if not self._answer and len(self.model.kinds if self.model else ()) <= _PROMPT_VARIABLES:
                self._receive(self._asked, verdicts(self._asked.model))
            self._update_snapshot()
            _display(*self._repr_mimebundle_() or ({}, {}))
            self._display_snapshot(update=False)
            self._is_displayed = True

    def close(self) -> None:
        """Remove the editor from the page, and stop its process."""
        if hasattr(self, "_worker"):
            self._worker.close()
        super().close()

    def __repr__(self) -> str:
        return "<theorycheck editor>"
