"""How a labelled matrix prints and converts."""

import itertools
import re
import unicodedata

import numpy as np
import sympy

import theorycheck as tc
from theorycheck.cli.main import main


def test_columns_line_up_by_display_width(tmp_path, capsys):
    text = "dag { 気温 -> 睡眠時間 [beta=a]  睡眠時間 -> 作業効率 [beta=b] }"
    (path := tmp_path / "wide.dag").write_text(text, encoding="utf-8")
    assert main(["mixing", str(path)]) == 0

    def starts(line):
        ends = [match.end() for match in re.finditer(" +", line)]
        return tuple(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line[:end]) for end in ends)

    assert {starts(line) for line in capsys.readouterr().out.splitlines()[1:]} == {(10, 16, 26)}


def test_long_entries_are_abbreviated_only_by_str(tmp_path, capsys):
    text = "\n".join(f"V{a} -> V{b}" for a, b in itertools.combinations(range(9), 2))
    (path := tmp_path / "dense.dag").write_text(text)
    matrix = tc.mixing_matrix(tc.parse(text))
    whole = matrix.to_dict()["matrix"][8][0]
    assert sympy.sympify(whole) == matrix["V8", "V0"] and whole.count("+") == 2**7 - 1
    assert "(128 terms)" in str(matrix) and "abbreviated" in str(matrix) and whole not in str(matrix)
    assert main(["mixing", str(path)]) == 0
    printed = capsys.readouterr().out
    assert whole in printed and "..." not in printed
    assert "abbreviated" not in str(tc.mixing_matrix(tc.example("bow")))


def test_numpy_takes_a_labelled_matrix():
    numbers = np.asarray(tc.mixing_matrix(tc.parse("A -> B [beta=0.5]")))
    assert (numbers.dtype, numbers.tolist()) == (float, [[1, 0], [0.5, 1]])
    assert np.asarray(tc.mixing_matrix(tc.parse("A -> B [beta=b]")))[1, 0].name == "b"
