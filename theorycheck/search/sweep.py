"""The loop of every long run: its shards in order, on any workers, with their totals kept in a checkpoint."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from theorycheck.core.arguments import FilePath, Whole
from theorycheck.core.parallel import run_jobs
from theorycheck.search.checkpoint import Checkpoint

Work = TypeVar("Work")
Stop = TypeVar("Stop")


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
