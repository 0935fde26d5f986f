"""The loop of every long run: its shards in order, on any workers, with their totals kept in a checkpoint.

Shards are counted in order, so progress is a number of shards and their totals. Both are replaced in
one step: a shard is either in the file with its counts, or not at all and will be run again.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from theorycheck.core.arguments import FilePath, Whole
from theorycheck.core.errors import TheoryCheckError, printable, quoted
from theorycheck.core.files import read_text, write_atomically
from theorycheck.core.parallel import run_jobs

Work = TypeVar("Work")
Stop = TypeVar("Stop")


CHECKPOINT_FORMAT = 1
# The most work that an interruption loses, beyond the shards under way.
SAVE_SECONDS = 1.0


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Checkpoint:
    """Totals over the first `done` shards of a job, and the first thing `found` under each heading.

    Without a path they are only kept in memory.
    """

    def __init__(self, path: FilePath | None, job: dict[str, Any], shards: int, counters: int) -> None:
        if path is not None and (not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", "-")):
            raise TheoryCheckError(f"a checkpoint is the path of a file, not {quoted(path)}")
        self.path = path
        self.job = {**job, "shards": shards}
        self.done = 0
        self.totals = [0] * counters
        self.found: dict[str, Any] = {}
        self._saved_at = time.monotonic()
        if path is not None and os.path.exists(path):
            self._load(path)
        else:
            # A path that cannot be written should fail now, not after hours.
            self.save()

    def _load(self, path: FilePath) -> None:
        place = quoted(path, 300)
        if not os.path.isfile(path):
            raise TheoryCheckError(f"the checkpoint {place} is not a regular file")
        text = read_text(path)
        if not text:
            return self.save()
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict) or content.get("kind") != "checkpoint":
            raise TheoryCheckError(f"{place} is not a checkpoint, or is damaged: give another path")
        if content.get("format") != CHECKPOINT_FORMAT:
            raise TheoryCheckError(
                f"the checkpoint {place} has format {quoted(content.get('format'))}, "
                f"and this version of theorycheck reads format {CHECKPOINT_FORMAT}"
            )
        if content.pop("sha256", None) != _digest(content) or not isinstance(content.get("job"), dict):
            raise TheoryCheckError(f"the checkpoint {place} is damaged: delete it to start again")
        for key in (*self.job, *content["job"]):
            if (theirs := content["job"].get(key)) != self.job.get(key):
                raise TheoryCheckError(
                    f"the checkpoint {place} is from another job: its {printable(key)} is {quoted(theirs)}, "
                    f"not {quoted(self.job.get(key))}"
                )
        self.done, self.totals, self.found = content["done"], content["totals"], content["found"]

    def including(self, counts: list[int], found: dict[str, Any]) -> tuple[list[int], dict[str, Any]]:
        """The totals and findings with those of the next shard."""
        return [before + count for before, count in zip(self.totals, counts, strict=True)], found | self.found

    def add(self, counts: list[int], found: dict[str, Any]) -> None:
        """Count the next shard."""
        # One statement, so that an interrupt cannot leave a shard half counted.
        self.done, (self.totals, self.found) = self.done + 1, self.including(counts, found)
        if time.monotonic() - self._saved_at >= SAVE_SECONDS or self.done == 1:
            self.save()

    def save(self) -> None:
        if self.path is None:
            return
        content = {
            "format": CHECKPOINT_FORMAT,
            "kind": "checkpoint",
            "job": self.job,
            "done": self.done,
            "totals": self.totals,
            "found": self.found,
        }
        write_atomically(self.path, json.dumps({**content, "sha256": _digest(content)}, indent=1) + "\n")
        self._saved_at = time.monotonic()

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *_: object) -> None:
        self.save()


class RunOptions(NamedTuple):
    """Where a run takes place. Its result depends on none of these."""

    workers: Whole | None = 1
    scheduler: str | None = None
    checkpoint: FilePath | None = None
    progress: bool = False

    def for_job(self, *, is_long: bool) -> "RunOptions":
        """With `workers` left open, a short job runs here, as starting workers would take longer."""
        return self._replace(workers=1) if self.workers is None and not is_long else self


@dataclass
class Tally(Generic[Stop]):
    """The `counts` of some shards, the first thing `found` under each heading, and what made them `stop`."""

    counts: list[int]
    found: dict[str, Any] = field(default_factory=dict)
    stop: Stop | None = None


def sweep(
    count: Callable[[Work], Tally[Stop]],
    shards: Sequence[Work],
    options: RunOptions,
    *,
    job: dict[str, Any],
    counters: int,
) -> Tally[Stop]:
    """The sum of `count` over the shards, up to and including the first that stops.

    `job` names the "task" and all else that a checkpoint must match in order to be resumed.
    """
    with Checkpoint(options.checkpoint, job, len(shards), counters) as state:
        tallies = run_jobs(
            count,
            shards[state.done :],
            workers=options.workers,
            scheduler=options.scheduler,
            progress=options.progress and job["task"],
        )
        with closing(tallies):
            for tally in tallies:
                if tally.stop is not None:
                    # This shard stays out of the checkpoint, so that a resumed run stops at the same place.
                    return Tally(*state.including(tally.counts, tally.found), tally.stop)
                state.add(tally.counts, tally.found)
    return Tally(state.totals, state.found)
