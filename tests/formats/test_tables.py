import contextlib
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.formats.tables import grid
from theorycheck.formats.tables.matrix import read_matrix
from theorycheck.formats.tables.samples import read_table

NAMES = ("dose", "Größe", "y")
VALUES = [[0.5, -1250.25, 3.0], [1.125, 2.5, 40.0], [-2.75, 0.001, 5.0]]
CLEAN = "dose,Größe,y\n0.5,-1250.25,3\n1.125,2.5,40\n-2.75,0.001,5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(VALUES, columns=NAMES)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.xlsx"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "comma and space": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("-1250.25", '"-1,250.25"'),
    "european thousands": EUROPEAN.replace("1250", "1.250"),
    "spaced thousands": EUROPEAN.replace("1250", "1\xa0250"),
    "sep line": "sep=;\n" + EUROPEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "title": "Trial 7, second run\n\n" + CLEAN.replace(",", ";"),
    "year as title": "2024,,\n" + CLEAN,
    "padded title": "Trial 7,,\n,,\n" + CLEAN + ",,\n",
    "title over words": "The results of our trial\n" + CLEAN.replace(",", " "),
    "title of fewer words": "Our trial\n" + CLEAN.replace(",", " "),
    "title of as many words": "Trial (second run)\n" + CLEAN.replace(",", " "),
    "footnote after a hash": CLEAN + "\n# Source: our lab\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "pandas index": FRAME.to_csv(),
    "pandas index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "printed frame": FRAME.to_string(),
    "one narrow gap": "dose   Größe  y\n  0.5 -1250.25  3\n1.125      2.5  40\n-2.75    0.001  5\n",
    "r": '"dose" "Größe" "y"\n"1" 0.5 -1250.25 3\n"4" 1.125 2.5 40\n"9" -2.75 1e-3 5\n',
    "savetxt": "# " + CLEAN.replace(",", " "),
    "typeset minus": CLEAN.replace("-", "−"),
    "markdown": "|" + CLEAN.replace(",", "|").replace("y\n", "y\n---|---|---\n").replace("\n", "|\n|")[:-1],
    "fenced": f"```csv\n{CLEAN}```\n",
    "xlsx": workbook(data=[NAMES, *VALUES]),
    "xlsx offset": workbook(
        notes=[["Read me"]], data=[["Trial"], [], *([None, *r] for r in [NAMES, *VALUES])]
    ),
    "npy with fields": npy(np.array([tuple(row) for row in VALUES], dtype=[(name, "f8") for name in NAMES])),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_table(saved, form):
    table = read_table(saved(SAME[form]))
    assert (table.names, table.values.tolist()) == (NAMES, VALUES)


@pytest.mark.parametrize("form", ["title", "pandas index", "xlsx offset"])
def test_what_is_left_out_is_said(saved, form):
    assert read_table(saved(SAME[form])).notices
    assert not read_table(saved(CLEAN)).notices


@pytest.mark.parametrize("content", [CLEAN.split("\n", 1)[1], npy(np.array(VALUES))])
def test_columns_without_names_are_numbered(saved, content):
    table = read_table(saved(content))
    assert (table.names, table.values.tolist()) == (("X1", "X2", "X3"), VALUES)


@pytest.mark.parametrize("index", [True, False])
def test_the_numbered_header_of_pandas_is_not_a_sample(saved, index):
    table = read_table(saved(pd.DataFrame(VALUES).to_csv(index=index)))
    assert (table.names, table.values.tolist()) == (("0", "1", "2"), VALUES)


REFUSED = {
    CLEAN + "\nSource: our lab\n": "line 6 has 1 cells .* start it with #",
    CLEAN + "Source: our lab,,\n": "'Source: our lab' on line 5",
    CLEAN.replace("y\n", "y\n(mg),(cm),\n"): r"line 2 \('\(mg\) \(cm\)'\) could each",
    "1.5,oops,3\n4,5,6\n7,8,9\n": "'oops' on line 1",
    "a;b\n1,234;5\n2,500;6\n": "'1,234' .line 2, column 'a'. is ambiguous",
    "a;b\n1.234;5\n2.500;6\n": "ambiguous",
    "a;b\n1.5;5\n2,5;6\n": "decimal point .* decimal comma",
    "a,b\n1,5,2,5\n3,5,4,5\n": "2 names but the rows have 4",
    "a\n1,5\n2,5\n3,5\n": "decimal commas",
    "a,b,c\n1,2,3\n4,5\n7,8,9\n": "line 3 has 2 cells",
    "a,b,c\n1,2,3\n4,5,6\n7,8": "line 4 has 2 cells",
    "a,b,c\n1,2,3\n4,5,6,0\n7,8,9\n": "line 3 has 4 cells",
    "a,b,c\n1,oops,3\n4,5,6\n7,8,9\n": "column 'b' has 'oops' on line 2",
    "a,b,c\n1,2,3\n#DIV/0!,5,6\n7,8,9\n": "'#DIV/0!' on line 3",
    "a,b\n1_0,2\n3,4\n5,6\n": "'1_0' on line 2",
    "a,b\n1,2\na,b\n3,4\n": "line 3 repeats",
    "a,b\nmg,cm\n1,2\n3,4\n": "could each be the names",
    "a,a\n1,2\n3,4\n": "'a' is repeated",
    "a,,c\n1,2,3\n4,5,6\n": "column 2 has no name",
    ",a,b\n1,1,2\n2,3,4\nTotal,4,6\n": "line 4 .* summary",
    'a,b\n1,2\n"3,4\n5,6\n': "line 3: a quote",
    "a,b\n": "no rows",
    "": "empty",
    b"\x1f\x8b\x08": "gzip",
    b"PK\x03\x04 and no more": "damaged",
    npy(np.array([[{}]], dtype=object)): "never loaded.*Object arrays",
    npy(np.ones((300, 3)))[:200]: "cut short.*EOF",
    npy(np.ones((2, 2, 2))): "shape",
    npy(np.ones((2, 2)) * 1j): "not real numbers",
    workbook(one=VALUES, two=VALUES): "several tables",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_a_doubtful_table_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(TheoryCheckError, match=message):
        read_table(saved(content))


def test_a_header_of_years_is_not_a_sample(saved):
    table = read_table(saved("2019,2020\n" + "0.5,1.5\n" * 10))
    assert (table.names, len(table.values)) == (("2019", "2020"), 10)


def test_aligned_names_may_hold_a_space(saved):
    assert read_table(saved("heart rate   age\n        60    20\n        70    30\n")).names == (
        "heart rate",
        "age",
    )


def test_rows_that_look_like_something_else_are_not_lost_in_silence(saved):
    assert read_table(saved("a,b\nNA,NA\n1,2\n3,4\n")).lines == [2, 3, 4]
    assert "line 3" in read_table(saved("a,b\n1,2\n#3,4\n5,6\n")).notices[0]


def test_the_fixes_that_messages_name_work(saved):
    assert read_table(saved("decimal=,\na;b\n1,234;1.000\n")).values.tolist() == [[1.234, 1000]]
    assert read_table(saved("decimal=.\na;b\n1,234;1.000\n")).values.tolist() == [[1234, 1]]
    assert read_table(saved(workbook(one=[[9, 9]] * 2, two=VALUES)) + "#two").values.tolist() == VALUES


def test_missing_values_keep_their_rows_and_lines(saved):
    table = read_table(saved("a,b\n1,NA\n\n#N/A,2\n3,\n4,inf\n5,6\n"))
    np.testing.assert_equal(table.values, [[1, np.nan], [np.nan, 2], [3, np.nan], [4, np.inf], [5, 6]])
    assert table.lines == [2, 4, 5, 6, 7]


def test_a_dash_between_spaced_numbers_is_a_missing_value(saved):
    np.testing.assert_equal(read_table(saved("a b c\n1 - 2\n3 4 5\n")).values, [[1, np.nan, 2], [3, 4, 5]])


def test_columns_are_chosen_in_the_order_asked(saved):
    path = saved("id,a,b\nx,1,2\ny,3,4\n")
    assert read_table(path, columns=["b", "a"]).values.tolist() == [[2, 1], [4, 3]]
    with pytest.raises(TheoryCheckError, match="did you mean 'a'"):
        read_table(path, columns=["A"])


def test_a_raw_log_gets_one_message_whose_advice_works(outside):
    path = outside / "data/light_tunnel/uniform_red_mid.raw.csv"
    with pytest.raises(
        TheoryCheckError, match=r"(?s)text: config.*constant: flag.*timestamp, counter"
    ) as error:
        read_table(path)
    table = read_table(path, columns=str(error.value).split("--columns ")[1].split(","))
    assert table.values.shape == (1000, 22)
    assert table.values.std(axis=0).all()


def test_too_many_cells_are_refused(saved, monkeypatch):
    monkeypatch.setattr(grid, "TABLE_CELLS", 5)
    with pytest.raises(LimitError, match="cells"):
        read_table(saved(CLEAN))


@given(
    st.lists(st.lists(st.floats(allow_nan=False), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from([(",", "."), ("\t", "."), (" ", "."), (";", ","), ("\t", ",")]),
    st.booleans(),
)
def test_what_pandas_writes_is_read_back(saved, rows, style, index):
    rows = [*rows, [0.5, 0.5, 0.5]]
    text = pd.DataFrame(rows, columns=NAMES).to_csv(sep=style[0], decimal=style[1], index=index)
    table = read_table(saved(text))
    assert (table.names, table.values.tolist()) == (NAMES, rows)


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*'a12,;. \t\n\n"#-/|', "1,2\n", "NA", "[[", "]]"]), max_size=25))
def test_no_text_crashes_the_readers(saved, pieces):
    path = saved("".join(pieces))
    with contextlib.suppress(TheoryCheckError):
        table = read_table(path)
        assert table.values.shape == (len(table.lines), len(table.names))
    with contextlib.suppress(TheoryCheckError):
        assert len({len(column) for column in read_matrix(path).cells.columns()}) == 1


def names_and_entries(path):
    matrix = read_matrix(path)
    labels = (None if names is None else tuple(names) for names in (matrix.row_labels, matrix.column_labels))
    return *labels, [list(row) for row in zip(*matrix.cells.columns(), strict=True)]


NUMERIC = [["1", "0", "0.5"], ["-2", "1", "1/3"]]
SYMBOLIC = [["p", "1", "0"], ["c*p + q", "c", "1"]]
MATRICES = {
    "1,0,0.5\n-2,1,1/3\n": (None, None, NUMERIC),
    "1;0;0,5\n−2;1;1/3\n": (None, None, NUMERIC),
    "Mixing matrix\n1,0,0.5\n-2,1,1/3\n": (None, None, NUMERIC),
    "X 1 0 0.5\nIL-6 -2 1 1/3\n": (("X", "IL-6"), None, NUMERIC),
    "a,b,c\n1,0,0.5\n-2,1,1/3\n": (None, ("a", "b", "c"), NUMERIC),
    ",a,b,c\nX,1,0,0.5\nY,-2,1,1/3\n": (("X", "Y"), ("a", "b", "c"), NUMERIC),
    "name,a,b,c\n**X**,1,0,0.5\nY,-2,1,1/3\n": (("**X**", "Y"), ("a", "b", "c"), NUMERIC),
    "a b c\nX 1 0 0.5\nY -2 1 1/3\n": (("X", "Y"), ("a", "b", "c"), NUMERIC),
    ",0,1,2\n0,1,0,0.5\n1,-2,1,1/3\n": (None, ("0", "1", "2"), NUMERIC),
    "p,1,0\nc*p + q,c,1\n": (None, None, SYMBOLIC),
    ",H,X,Y\nX,p,1,0\nY,c*p + q,c,1\n": (("X", "Y"), ("H", "X", "Y"), SYMBOLIC),
    "s,t\na*s,2\n": (None, None, [["s", "t"], ["a*s", "2"]]),
    "W^UR (2 x 3)\n   H        X  Y\nX  p        1  0\nY  c*p + q  c  1\n": (
        ("X", "Y"),
        ("H", "X", "Y"),
        SYMBOLIC,
    ),
    "1,2\n0.5,0.25\n": (None, None, [["1", "2"], ["0.5", "0.25"]]),
    "0,1\n1,2\n": (None, None, [["0", "1"], ["1", "2"]]),
    npy(np.array([[1, 0], [2, 1]])): (None, None, [["1", "0"], ["2", "1"]]),
}


@pytest.mark.parametrize(("content", "expected"), MATRICES.items(), ids=range(len(MATRICES)))
def test_names_are_told_from_entries(saved, content, expected):
    assert names_and_entries(saved(content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nc,d\n", "names or symbols"),
        ("1,\n2,1\n", "'' in row 1, column 2"),
        ("[[1, 0, 0.5],\n [-2, 1, 1/3]]", "line 1 .* print-out"),
        ("1,0\n(0.5),1\n", "negative"),
    ],
)
def test_a_doubtful_matrix_is_refused(saved, content, message):
    with pytest.raises(TheoryCheckError, match=message):
        tc.recover(read_matrix(saved(content)), "ur")


@pytest.mark.parametrize("name", ["figure2a", "figure2b", "bow", "instrument", "proxy"])
@pytest.mark.parametrize("overall", [False, True])
def test_a_printed_mixing_matrix_reads_back(saved, name, overall):
    mixing = tc.mixing_matrix(tc.example(name), overall)
    assert names_and_entries(saved(str(mixing))) == (mixing.rows, mixing.columns, mixing.to_dict()["matrix"])
