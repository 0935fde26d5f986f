import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.search.census import census

SAMPLE = Path(__file__).parents[1] / "samples" / "checkpoint-1.json"

# Found by brute force in exact arithmetic, before this code was written.
KNOWN = {
    "me": [(7, 6, 6), (40, 32, 32), (420, 324, 334), (8628, 6551, 7108)],
    "me-all": [(2, 1, 1), (6, 2, 2), (31, 8, 10), (302, 68, 123)],
    "ur": [(5, 4, 4), (17, 11, 11), (93, 51, 54), (930, 465, 562)],
}


def counts(result):
    return result.total, result.unique_aog, result.unique_dog


@pytest.mark.parametrize("family", KNOWN)
def test_the_known_counts(family):
    assert [counts(census(n, family)) for n in range(2, 6)] == KNOWN[family]


@pytest.fixture(scope="module")
def uninterrupted():
    return census(7, "me-all")


def test_the_numbers_of_unlabelled_dags(uninterrupted):
    assert (census(6, "me-all").total, uninterrupted.total) == (5_984, 243_668)


def test_the_workers_do_not_change_the_result():
    assert census(6, "me", workers=2) == census(6, "me", workers=1)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_killed_census_resumes_to_the_same_counts(tmp_path, workers, uninterrupted):
    path = tmp_path / "census.json"
    # Saving after every shard puts the kill as near as possible to a write.
    program = (
        "import sys; from theorycheck.search import census, sweep; sweep.SAVE_SECONDS = 0;"
        f"census.census(7, 'me-all', workers={workers}, checkpoint=sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", program, str(path)], stderr=subprocess.PIPE) as process:
        while process.poll() is None and (not path.exists() or json.loads(path.read_text())["done"] < 20):
            time.sleep(0.005)
        process.kill()
        # The pipe closes only when the workers have gone too.
        process.communicate(timeout=60)
    assert process.returncode == (-signal.SIGKILL if os.name == "posix" else 1)
    saved = json.loads(path.read_text())
    assert 20 <= saved["done"] < saved["job"]["shards"]
    assert census(7, "me-all", checkpoint=path) == uninterrupted


def test_a_finished_checkpoint_is_not_counted_again(tmp_path):
    path = tmp_path / "census.json"
    assert census(5, "me", checkpoint=path) == census(5, "me", checkpoint=path) == census(5, "me")


def test_a_stored_checkpoint_of_format_1_still_resumes(tmp_path):
    saved = json.loads(SAMPLE.read_text())
    assert 0 < saved["done"] < saved["job"]["shards"]
    assert census(6, "me", checkpoint=shutil.copy(SAMPLE, tmp_path)) == census(6, "me")


@pytest.mark.parametrize(("n", "family", "cause"), [(5, "me", "number of variables"), (6, "ur", "family")])
def test_a_checkpoint_of_another_job_is_refused(tmp_path, n, family, cause):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    with pytest.raises(TheoryCheckError, match=f"another job: its {cause} is"):
        census(n, family, checkpoint=path)
    assert path.read_text() == SAMPLE.read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not a checkpoint"),
        (lambda text: "my thesis", "not a checkpoint"),
        (lambda text: "[1]", "not a checkpoint"),
        (lambda text: text.replace('"done": ', '"done": 1'), "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format '2'"),
    ],
)
def test_a_damaged_checkpoint_is_refused_and_left_alone(tmp_path, damage, message):
    path = tmp_path / "census.json"
    path.write_text(damage(SAMPLE.read_text()))
    with pytest.raises(TheoryCheckError, match=message):
        census(6, "me", checkpoint=path)
    assert path.read_text() == damage(SAMPLE.read_text())


def test_a_checkpoint_that_cannot_be_written_fails_before_the_work(tmp_path):
    with pytest.raises(TheoryCheckError, match="cannot write"):
        census(9, "me", checkpoint=tmp_path / "missing" / "census.json")
    with pytest.raises(TheoryCheckError, match="not a regular file"):
        census(9, "me", checkpoint=tmp_path)


@pytest.mark.parametrize("n", [10, 30, 10**12])
def test_a_size_that_cannot_finish_is_refused_with_an_estimate(n):
    with pytest.raises(LimitError, match=r"\d structures .* estimated \S+ (days|years)"):
        census(n, "me-all")


@pytest.mark.parametrize(("n", "family"), [(0, "me"), (-1, "me"), (2.0, "me"), (True, "me"), (3, "any")])
def test_bad_arguments_are_refused(n, family):
    with pytest.raises(TheoryCheckError, match=r"whole number|unknown family"):
        census(n, family)


def test_it_says_what_a_unique_structure_needs_to_be_identified():
    result = census(3, "ur")
    assert "independent non-Gaussian noises" in result.to_dict()["assumptions"]
    assert "non-Gaussian" in str(result) and "not separable" in str(result)
