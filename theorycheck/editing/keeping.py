"""Keeps a drawing beyond its kernel: in the user's own file, and as drafts that belong to a notebook's cell.

Each draft is a file under Jupyter's data folder. The newest also lies in the cell's output, and so goes
wherever the saved notebook does.
"""

import hashlib
import json
import os
import re
import time
import uuid
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from theorycheck.core.arguments import FilePath, require_path
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.files import decode, read_bytes, write_atomically
from theorycheck.core.results import Json
from theorycheck.editing.session import Step, comments_of
from theorycheck.formats.graphs.dot_syntax import is_dot
from theorycheck.formats.graphs.model_json import is_json, model_data, read_json
from theorycheck.formats.graphs.reading import is_own_format, read
from theorycheck.models.model import EmptyModel, Model, assembled
from theorycheck.render.export import SUFFIXES, export

DRAFT_FORMAT = 1
_CELL_ID = re.compile(r"[\w-]{1,64}")
# How many editors each run of a cell has made.
_made: Counter[str] = Counter()


class ModelFile:
    """The file of `tc.editor(path=...)`. It is never written over unless it is as it was last seen."""

    def __init__(self, path: FilePath) -> None:
        require_path(path)
        self.asked = self.path = Path(path).expanduser().absolute()
        self._seen = self._content()
        self.exists = self._seen is not None
        text = decode(self._seen or b"", str(path))
        self._format: Any = SUFFIXES.get(self.path.suffix.lower() or ".dag")
        if self._format not in ("dagitty", "dot", "json") or not is_own_format(text):
            raise TheoryCheckError(
                f"the editor cannot keep a whole drawing in the format of {quoted(path, 300)}: "
                'use .dag, .dot or .json, as in tc.editor(tc.read(path), path="model.dag")'
            )
        self.comments = "" if is_json(text) or is_dot(text) else comments_of(text)

    def _content(self) -> bytes | None:
        return read_bytes(self.path) if os.path.exists(self.path) else None

    def read(self) -> Model | None:
        with suppress(EmptyModel):
            return read(self.path)
        return None

    def write(self, model: Model | None, text: str) -> None:
        """If someone else has changed the file, go on in a new one beside it."""
        if self._content() not in (self._seen, None):
            others = (self.asked.with_stem(f"{self.asked.stem}-{number}") for number in count(2))
            self.path, self._seen = next(path for path in others if not os.path.lexists(path)), None
        comments = comments_of(text) if self._format == "dagitty" else ""
        content = (comments + (export(model, self._format) if model else "")).encode()
        write_atomically(self.path, content)
        self._seen = content

    @property
    def conflict(self) -> str:
        if self.path == self.asked:
            return ""
        return (
            f"{quoted(self.asked, 300)} has changed on disk since the editor read it, and was left as it is. "
            f"This drawing is saved in {quoted(self.path.name, 300)} beside it."
        )


class Draft(NamedTuple):
    """A drawing as it was at a time, in seconds since 1970. `error` is the mistake in its text."""

    model: Model | None
    text: str
    error: str
    time: float

    @classmethod
    def of(cls, step: Step) -> "Draft":
        return cls(step.picture.model, step.text, step.error, time.time())

    @classmethod
    def from_data(cls, data: Any) -> "Draft":
        if data["format"] != DRAFT_FORMAT:
            raise TheoryCheckError(f"this release reads format {DRAFT_FORMAT}, not {quoted(data['format'])}")
        model = data["model"] and assembled(read_json(json.dumps(data["model"])))
        return cls(model, str(data["text"]), str(data["error"]), float(data["time"]))

    def to_data(self) -> Json:
        return {"format": DRAFT_FORMAT, **self._asdict(), "model": self.model and model_data(self.model)}

    @property
    def content(self) -> tuple[frozenset[str], str]:
        """What tells two drawings apart. Equality of models ignores positions and roles."""
        return frozenset(str(self.model).split("\n")), self.text if self.error else comments_of(self.text)


def _cells(notebook: str) -> list[Any]:
    """The cells of a notebook as it was last saved."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return list(json.loads(Path(notebook).read_bytes())["cells"])
    return []


class Drafts:
    """The drawings of the editors that one place in one cell of one notebook has made. None is deleted."""

    def __init__(self, notebook: str, cell: str, code: str, number: int) -> None:
        from jupyter_core.paths import jupyter_data_dir

        cells = _cells(notebook)
        # Notebooks before format 4.5, and VS Code, have no lasting id for a cell, so its code must do.
        has_id = _CELL_ID.fullmatch(cell) and all("id" in each for each in cells)
        self._notebook, self._cell = notebook, cell if has_id else None
        self.place = hashlib.sha256(json.dumps([self._cell or code, number]).encode()).hexdigest()[:32]
        self._folder = Path(jupyter_data_dir(), "theorycheck", "drawings", self.place)
        self.faults: list[str] = []
        self.earlier = self._stored()
        self.begin()
        for output in (output for each in cells for output in each.get("outputs", ())):
            saved = output.get("metadata", {}).get("theorycheck", {})
            if saved.get("place") == self.place and saved.get("draft"):
                self._take_saved(saved["draft"])

    @classmethod
    def of_running_cell(cls) -> "Drafts | None":
        import IPython

        shell: Any = IPython.get_ipython()
        request = shell.get_parent() if hasattr(shell, "get_parent") else {}
        if "code" not in request.get("content", {}):
            return None
        notebook = (
            shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME") or os.getcwd()
        )
        _made[run := request["header"]["msg_id"]] += 1
        cell = request["metadata"].get("cellId") or ""
        return cls(notebook, cell, request["content"]["code"], _made[run])

    def _stored(self) -> list[Draft]:
        found = []
        is_ours = {self._notebook: True}
        for path in self._folder.glob("*.json"):
            try:
                data = json.loads(path.read_bytes())
                if (notebook := data["notebook"]) not in is_ours:
                    # A copy of a notebook has the same cell, and one that was renamed has left it nowhere.
                    ids = [each.get("id") for each in _cells(notebook)]
                    is_ours[notebook] = self._cell is not None and self._cell not in ids
                if is_ours[notebook]:
                    found.append(Draft.from_data(data))
            except (OSError, ValueError, KeyError, TypeError) as error:
                self.faults.append(f"The drawing in {quoted(path, 300)} cannot be read: {error}.")
        return sorted(found, key=lambda draft: -draft.time)

    def _take_saved(self, data: Any) -> None:
        """The next save of the notebook replaces this drawing, so one that is nowhere else is filed now."""
        try:
            draft = Draft.from_data(data)
            if all(draft.content != other.content for other in self.earlier):
                self.earlier = sorted([*self.earlier, draft], key=lambda each: -each.time)
                self.keep(draft)
                self.begin()
        except (ValueError, KeyError, TypeError) as error:
            self.faults.append(f"The drawing that was saved with this notebook cannot be kept: {error}.")

    def begin(self) -> None:
        """From now on keep a new draft, and leave the last one as it is."""
        self._path = self._folder / f"{uuid.uuid4().hex}.json"

    def keep(self, draft: Draft) -> None:
        with suppress(OSError):  # Writing then says why it fails.
            self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path, json.dumps(draft.to_data() | {"notebook": self._notebook}))
