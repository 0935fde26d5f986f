"""What the terminal, the disk and other libraries' settings do to a command or a call."""

import os
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import openpyxl
import polars as pl
import pytest

import theorycheck as tc
from theorycheck.cli.main import main


@pytest.mark.parametrize("command", ["check", "convert", "class", "dual", "effects"])
def test_a_remark_cannot_drive_the_terminal(command, tmp_path, capsys):
    (path := tmp_path / "model.dag").write_text("# warning: \x1b[31m hi\nX -> Y")
    assert main([command, str(path)]) == 0
    printed = "".join(capsys.readouterr())
    assert "\x1b" not in printed and "\\x1b[31m hi" in printed


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "line",
    ["{} draw bow -o /dev/full --to svg", "{} check bow > /dev/full", "ulimit -f 0; {} draw bow -o a.svg"],
)
def test_a_full_disk_is_one_line_and_status_2(line, tmp_path):
    command = line.format(f"{sys.executable} -B -m theorycheck")
    result = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), os.listdir(tmp_path)) == (2, 1, [])


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_a_census_runs_under_any_backend_of_joblib(backend):
    with joblib.parallel_config(backend=backend):
        assert tc.census(5, "ur", workers=2).to_dict() == tc.census(5, "ur").to_dict()


def test_integers_of_128_bits_are_numbers():
    x, noise = np.random.default_rng(0).integers(0, 1000, (2, 500))
    frame, graph = pl.DataFrame({"x": x, "y": 2 * x + noise}), tc.parse("x -> y")
    wide = tc.fit(frame.cast({"x": pl.Int128}), graph=graph)
    assert wide.model == tc.fit(frame, graph=graph).model
    matrix = pl.DataFrame({"x": [0, 0], "y": [3, 0]}).cast(pl.Int128)
    assert tc.from_adjacency(matrix, orientation="parent-child") == tc.parse("x -> y [beta=3]")


@pytest.mark.parametrize(
    ("saved", "outcome"),
    [
        ("><f>1+1</f><v/>", "cell C2"),
        ("><f>1+1</f><v>0</v>", "cell C2"),
        ("><f>1+1</f><v>2</v>", "x -> y [beta=2]"),
        (' t="str"><f>""</f><v></v>', "x -> y"),
    ],
)
def test_a_formula_needs_its_saved_value(saved, outcome, tmp_path):
    book = openpyxl.Workbook()
    for row in (["from", "to", "weight"], ["x", "y", 7]):
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    path = tmp_path / "formula.xlsx"
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(path, "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b' t="n"><v>7</v>', saved.encode()))
    if "->" in outcome:
        assert tc.read(path) == tc.parse(outcome)
        return
    for orientation in (None, "parent-child"):
        with pytest.raises(tc.TheoryCheckError, match=f"{outcome} .*no saved value"):
            tc.read(path, orientation=orientation)
    assert main(["fit", str(path), "--family", "ur"]) == 2
