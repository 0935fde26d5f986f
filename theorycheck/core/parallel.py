"""Running independent jobs here, on all cores or on a Dask cluster, with the results in order."""

import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import takewhile
from typing import Any, TypeVar

from theorycheck.core.arguments import Whole, is_whole
from theorycheck.core.errors import TheoryCheckError, printable, quoted

Job = TypeVar("Job")
Output = TypeVar("Output")

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
_EVERY_CORE = -1
# Enough jobs wait on a cluster to keep it busy, and few enough that a search can stop early.
_QUEUED_PER_THREAD = 4
# Asking the scheduler for its workers is a round trip, so it is done once for this many jobs.
_JOBS_PER_RECOUNT = 64
# The time that joblib gets to finish queueing a job before it is cancelled.
_SETTLE_SECONDS = 0.1
# The longest that a worker outlives a killed parent.
_ORPHAN_SECONDS = 0.5


def worker_count(workers: Whole | None) -> int:
    """The number of processes to use: None and -1 mean every core, and more than that is not faster."""
    wanted = _EVERY_CORE if workers is None else int(workers) if is_whole(workers) else 0
    if wanted < 1 and wanted != _EVERY_CORE:
        raise TheoryCheckError(
            f"workers must be a positive whole number, or -1 for every core, not {quoted(workers)}"
        )
    if wanted == 1:
        return 1
    from joblib import cpu_count

    cores = int(cpu_count())
    return cores if wanted == _EVERY_CORE else min(wanted, max(cores, 2))


def run_jobs(
    function: Callable[[Job], Output],
    jobs: Iterable[Job],
    *,
    workers: Whole | None = 1,
    scheduler: str | None = None,
    progress: bool | str = False,
) -> Generator[Output]:
    """Yield `function(job)` for each job, in the order of the jobs however they are run.

    One worker means this process. A `scheduler` address sends the jobs to that Dask cluster instead.
    `progress` shows a bar on standard error, labelled if it is a string. Closing the generator
    cancels the jobs that are left.
    """
    pending = list(jobs)
    processes = min(worker_count(workers), len(pending))
    if scheduler is not None:
        results = _on_cluster(function, pending, scheduler)
    elif processes > 1:
        results = _on_cores(function, pending, processes)
    else:
        results = (function(job) for job in pending)
    if not progress:
        return results
    return _with_bar(results, len(pending), progress if isinstance(progress, str) else "working")


@cache
def _exit_with(parent: int) -> None:
    """Stop this worker when its parent dies, so that a killed run leaves nothing behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_ORPHAN_SECONDS)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def run_for(parent: int, function: Callable[[Job], Output], job: Job) -> Output:
    _exit_with(parent)
    return function(job)


def _require_sendable(function: Callable[..., Any]) -> None:
    from joblib import wrap_non_picklable_objects

    try:
        wrap_non_picklable_objects(function).__reduce__()
    except Exception as error:
        raise TheoryCheckError(
            f"the job cannot be sent to other processes ({printable(str(error))}): use one worker"
        ) from None


def _on_cores(function: Callable[[Job], Output], jobs: Sequence[Job], processes: int) -> Generator[Output]:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    _require_sendable(function)
    stopping = threading.Event()
    feed = takewhile(lambda _: not stopping.is_set(), jobs)
    # A search must be able to stop early, and joblib's "multiprocessing" gives results only all at once.
    backend = None if get_active_backend()[0].supports_return_generator else "loky"
    pool = Parallel(n_jobs=processes, backend=backend, return_as="generator")
    results = pool(delayed(run_for)(os.getpid(), function, job) for job in feed)
    try:
        # `yield from` would close the results before the warning is silenced.
        for result in results:  # noqa: UP028
            yield result
    finally:
        # joblib's manager thread prints a traceback if it is cancelled while it queues a job.
        stopping.set()
        time.sleep(_SETTLE_SECONDS)
        with warnings.catch_warnings():
            # Stopping early is what a search does when it has found something.
            warnings.filterwarnings("ignore", message=r"\d+ tasks", category=UserWarning)
            results.close()


def _connect(scheduler: str) -> Any:
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise TheoryCheckError(f"a scheduler is an address such as tcp://host:8786, not {quoted(scheduler)}")
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host
    except ImportError:
        raise TheoryCheckError("a scheduler needs Dask: pip install 'theorycheck[dask]'") from None
    connect: Any = Client
    try:
        # A client with a malformed address hangs as it is collected, so do not make one.
        get_address_host(scheduler)
        return connect(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TheoryCheckError(
            f"cannot reach the Dask scheduler at {quoted(scheduler)}: {printable(str(error))}"
        ) from None


def _on_cluster(function: Callable[[Job], Output], jobs: Sequence[Job], scheduler: str) -> Generator[Output]:
    _require_sendable(function)
    with _connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise TheoryCheckError(f"the Dask scheduler at {quoted(scheduler)} has no workers") from None
        window = 0
        running: deque[Any] = deque()
        for number, job in enumerate(jobs):
            if number % _JOBS_PER_RECOUNT == 0:
                # Workers may join while the run goes on.
                window = _QUEUED_PER_THREAD * max(1, sum(client.nthreads().values()))
            # Dask would look inside a bare list or tuple for tasks and keys.
            running.append(client.submit(partial(function, job), key=f"theorycheck-{client.id}-{number}"))
            while len(running) > window:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _with_bar(results: Generator[Output], total: int, label: str) -> Generator[Output]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2)
    with closing(results), bar:
        yield from bar.track(results, total, description=escape(printable(label)))
