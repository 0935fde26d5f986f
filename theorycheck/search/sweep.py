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
from typing import Generic, NamedTuple, TypeVar

from theorycheck.core.arguments import FilePath, Whole
from theorycheck.core.errors import TheoryCheckError, printable, quoted
from theorycheck.core.files import read_text, write_atomically
from theorycheck.core.parallel import run_jobs
from theorycheck.core.results import Json

Work = TypeVar("Work")
Stop = TypeVar("Stop")


CHECKPOINT_FORMAT = 1
# The most work that an interruption loses, beyond the shards under way.
SAVE_SECONDS = 1.0


def _digest(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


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
    found: Json = field(default_factory=dict)
    stop: Stop | None = None

    def followed_by(self, later: "Tally[Stop]") -> "Tally[Stop]":
        counts = [before + count for before, count in zip(self.counts, later.counts, strict=True)]
        return Tally(counts, later.found | self.found, later.stop)


def _read_checkpoint(path: FilePath, job: Json) -> Json | None:
    """The content of a sound checkpoint of this `job`, or None if the file is missing or empty."""
    place = quoted(path, 300)
    if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", "-"):
        raise TheoryCheckError(f"a checkpoint is the path of a file, not {place}")
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        raise TheoryCheckError(f"the checkpoint {place} is not a regular file")
    if not (text := read_text(path)):
        return None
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
    for key in job | content["job"]:
        if (theirs := content["job"].get(key)) != job.get(key):
            raise TheoryCheckError(
                f"the checkpoint {place} is from another job: its {printable(key)} is {quoted(theirs)}, "
                f"not {quoted(job.get(key))}"
            )
    return content


def sweep(
    count: Callable[[Work], Tally[Stop]],
    shards: Sequence[Work],
    options: RunOptions,
    *,
    job: Json,
    counters: int,
) -> Tally[Stop]:
    """The sum of `count` over the shards, up to and including the first that stops.

    `job` names the "task" and all else that a checkpoint must match in order to be resumed.
    """
    path, job = options.checkpoint, job | {"shards": len(shards)}
    done, total = 0, Tally[Stop]([0] * counters)
    if path is not None and (stored := _read_checkpoint(path, job)):
        done, total = stored["done"], Tally(stored["totals"], stored["found"])

    def save() -> float:
        """Write the checkpoint, if there is one, and say when the next is due."""
        if path is not None:
            content = {
                "format": CHECKPOINT_FORMAT,
                "kind": "checkpoint",
                "job": job,
                "done": done,
                "totals": total.counts,
                "found": total.found,
            }
            write_atomically(path, json.dumps(content | {"sha256": _digest(content)}, indent=1) + "\n")
        return time.monotonic() + SAVE_SECONDS

    # A path that cannot be written should fail now, not after hours.
    due = save()
    tallies = run_jobs(
        count,
        shards[done:],
        workers=options.workers,
        scheduler=options.scheduler,
        progress=options.progress and job["task"],
    )
    try:
        with closing(tallies):
            for tally in tallies:
                if tally.stop is not None:
                    # This shard stays out of the checkpoint, so that a resumed run stops at the same place.
                    return total.followed_by(tally)
                # One statement, so that an interrupt cannot leave a shard half counted.
                done, total = done + 1, total.followed_by(tally)
                if time.monotonic() >= due or done == 1:
                    due = save()
    finally:
        save()
    return total
