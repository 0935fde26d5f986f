"""Works out the newest question in another process, where a slow answer blocks nothing and can be dropped."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from joblib.externals.loky import ProcessPoolExecutor

from theorycheck.core.parallel import run_for
from theorycheck.editing.answers import Answer, Cures, cures, verdicts
from theorycheck.models.model import Model

# A new process takes about this long to start, so a stale job that ends sooner is waited for.
_PATIENCE_SECONDS = 1.5
# A notebook can hold many editors, and an idle one should not hold memory.
_IDLE_SECONDS = 600


class Asked(NamedTuple):
    revision: int
    model: Model | None


Outcome = Answer | Cures | BaseException


def _ready(_: object) -> None:
    """To find this function, the other process has to import all that an answer needs."""


class Worker:
    """Works out the verdicts and then the remedies, and hands on each answer or its exception."""

    def __init__(self, deliver: Callable[[Asked, Outcome], bool]) -> None:
        """`deliver` returns whether the remedies are wanted."""
        self._deliver = deliver
        self._change = threading.Condition()
        self._next: list[Asked] = []
        self._pool: Any = None
        self._thread: threading.Thread | None = None
        self._closed = False

    def ask(self, question: Asked) -> None:
        with self._change:
            self._next = [question]
            self._change.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()

    def _serve(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._next or self._closed, _IDLE_SECONDS)
                if self._closed or not self._next:
                    self._stop_process()
                    self._thread = None
                    return
                question = self._next.pop()
            for stage in (verdicts, cures):
                if (job := self._run(stage, question.model)) is None:
                    break
                if (error := job.exception()) is not None:
                    self._stop_process()
                if not self._deliver(question, error or job.result()) or self._next:
                    break

    def _run(self, stage: Callable[..., Outcome], model: Model | None) -> Future[Outcome] | None:
        """The finished job, or None if it went stale and was stopped."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1)
            # Patience starts after the imports, or steady editing would keep restarting them.
            self._pool.submit(run_for, os.getpid(), _ready, None).exception()
        job: Future[Outcome] = self._pool.submit(stage, model)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        job.add_done_callback(self._wake)
        with self._change:
            self._change.wait_for(lambda: job.done() or self._next or self._closed)
            if self._change.wait_for(job.done, deadline - time.monotonic()):
                return job
        self._stop_process()
        return None

    def _wake(self, _: object) -> None:
        with self._change:
            self._change.notify_all()

    def _stop_process(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, kill_workers=True)
            self._pool = None
