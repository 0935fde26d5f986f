import os
import threading
import time

import pytest

from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.parallel import run_jobs


@pytest.mark.parametrize("workers", [1, 2])
def test_results_come_in_the_order_of_the_jobs(workers):
    def slow_first(job):
        time.sleep(0.2 * (job == 0))
        return job * job, os.getpid()

    squares, processes = zip(*run_jobs(slow_first, range(9), workers=workers), strict=True)
    assert squares == tuple(job * job for job in range(9))
    assert (os.getpid() in processes) == (workers == 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_closing_cancels_the_rest_quietly(workers, tmp_path, recwarn):
    def touch(job):
        time.sleep(0.05)
        (tmp_path / str(job)).touch()

    results = run_jobs(touch, range(500), workers=workers)
    next(results)
    results.close()
    assert 1 <= len(list(tmp_path.iterdir())) < 500
    assert not [warning for warning in recwarn if warning.category is UserWarning]


def test_the_bar_goes_to_standard_error(capsys):
    assert list(run_jobs(abs, [-1, -2], progress="[red]label")) == [1, 2]
    printed = capsys.readouterr()
    assert printed.out == "" and "[red]label" in printed.err and "100%" in printed.err


@pytest.mark.parametrize("workers", [0, -2, 1.5, "2", True])
def test_a_bad_number_of_workers_is_refused(workers):
    with pytest.raises(TheoryCheckError, match="workers must be"):
        run_jobs(abs, [1], workers=workers)


def test_a_job_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(TheoryCheckError, match="use one worker"):
        list(run_jobs(lambda job: lock.locked(), [1, 2], workers=2))
