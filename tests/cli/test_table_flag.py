import numpy as np
import pytest

import theorycheck as tc

BOW = tc.example("bow")


@pytest.mark.parametrize(
    ("command", "make"),
    [
        ("check bow", lambda: tc.check(BOW)),
        ("check bow --given graph", lambda: tc.check(BOW, given="graph")),
        ("effects bow", lambda: tc.effect(BOW, "X", "Y")),
        ("remedies bow X Y", lambda: tc.remedies(BOW, "X", "Y")),
        ("exceptions bow", lambda: tc.exceptions(BOW)),
        ("census 3 --family ur", lambda: tc.census(3, "ur")),
        ("audit --max-nodes 2", lambda: tc.audit(2)),
    ],
)
def test_a_command_prints_what_export_gives(run, command, make):
    for form in ("latex", "markdown"):
        assert run(f"{command} --table {form}")[:2] == (run(command)[0], tc.export(make(), form))


def test_a_fit_is_printed_as_a_table(run):
    data = np.random.default_rng(0).exponential(size=(600, 2)) @ np.array([[1, 0.8], [0, 1]])
    text = "\n".join(["A,B", *(f"{a},{b}" for a, b in data)])
    status, printed, _ = run("fit - --family ur --table latex", text)
    assert status == 0 and r"\toprule" in printed and r"A~${\to}$ B & 0." in printed


@pytest.mark.parametrize(
    "command",
    [
        "check bow --json --table latex",
        "check bow --table html",
        "check bow --conditions --table latex",
        "exceptions bow --on 1 --table latex",
        "dual bow --table latex",
    ],
)
def test_what_has_no_table_is_refused(run, command):
    status, printed, error = run(command)
    assert (status, printed) == (2, "") and "table" in error
