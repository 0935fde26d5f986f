"""Labels, remarks and slips among the entries of a matrix, in files and in data frames."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import theorycheck as tc
from theorycheck.cli.main import main
from theorycheck.formats.tables.samples import read_table

FRAMES = {"pandas": pd.read_csv, "polars": pl.read_csv}
ENTRIES = ["1.0,0.0,0.0", "0.5,1.0,0.0", "0.75,1.5,1.0"]


def sheet(header, row, entries=ENTRIES, labels=("1", "2", "3")):
    return "\n".join([header, *(row.format(x, label) for x, label in zip(entries, labels, strict=True))])


@pytest.fixture
def command(tmp_path, capsys):
    def run(name, text, *options):
        (path := tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        code = main([name, str(path), *options])
        out, err = capsys.readouterr()
        if code:
            assert (code, out) == (2, "")
            raise tc.TheoryCheckError(err)
        return tc.parse(out), err

    return run


@pytest.fixture(params=["command", *FRAMES])
def recover(request, command):
    """From the text of a CSV file to the model, and all that was said about it."""

    def run(text):
        if request.param == "command":
            return command("recover", text, "--family", "ur")
        result = tc.recover(FRAMES[request.param](io.StringIO(text)), "ur")
        return result.model, "\n".join(result.warnings)

    return run


@pytest.fixture(params=["command", *FRAMES])
def convert(request, command):
    def run(text):
        if request.param == "command":
            return command("convert", text, "--orientation", "parent-child")
        model = tc.from_adjacency(FRAMES[request.param](io.StringIO(text)), orientation="parent-child")
        return model, "\n".join(model.notices)

    return run


def is_chain(model, names=("X1", "X2", "X3")):
    weights = {edge: round(float(weight), 6) for edge, weight in model.edges.items()}
    return weights == {names[:2]: 0.5, names[1:]: 1.5} and set(model.kinds.values()) == {"observed"}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (sheet("id,n1,n2,n3", "{1},{0}"), "id"),
        (sheet("Row ID,n1,n2,n3", "{1},{0}", labels=(101, 205, 102)), "Row ID"),
        (sheet("id,n1,n2,n3", "{1}.0,{0}"), "id"),
        (sheet("index,n1,n2,n3", "{1},{0}", ["4,0,0", "2,2,0", "3,3,1"], "012"), "index"),
    ],
)
def test_a_column_of_ids_is_no_noise(recover, text, name):
    model, said = recover(text)
    assert is_chain(model)
    assert f"column '{name}' was left out" in said


@pytest.mark.parametrize("header", ["name,n1,n2,n3", ",n1,n2,n3", "Messung,n1,n2,n3"])
def test_a_first_column_of_words_names_the_rows(recover, header):
    assert is_chain(recover(sheet(header, "{1},{0}", labels="abc"))[0], tuple("abc"))


def test_ids_and_names_may_both_be_there(recover):
    for header, labels in [("id,name", ["1,a", "2,b", "3,c"]), ("name,id", ["a,7", "b,8", "c,9"])]:
        assert is_chain(recover(sheet(f"{header},n1,n2,n3", "{1},{0}", labels=labels))[0], tuple("abc"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet("Zeile,n1,n2,n3", "{1},{0}"), "column 'Zeile', 1, 2, 3, could be a header"),
        (sheet("n1,n2,n3,No.", "{0},{1}"), "column 'No.', which starts with '1'.*front"),
        ("n1,QA,n2\n1,fine,0\n2,good,1", "column 'QA', which starts with 'fine'"),
        ("n1,n2\n(mg),(cm)\n1,0\n2,1", r"'\(mg\)' in row 1, column 'n1'.* units"),
        ("a,b\n1,0\n1-decay,1", "'1-decay' in row 2, column 'a'.* spaces around the minus"),
        (sheet("n1,n2,n3,Remarks", "{0},checked"), "column 'Remarks'"),
        (sheet("n1,n2,n3,Bemerkung", "{0},checked"), "column 'Bemerkung', which starts with 'checked'"),
        (sheet("n1,n2,n3,QA", "{0},{1}", labels=["ok", "see above", "ok"]), "column 'QA'.* remarks"),
        (sheet("n1,n2,n3,QA", "{0},{1}", labels=["", "redo", ""]), "column 'QA'.* remarks"),
        (sheet("n1,n2,n3,QA", "{0},done", ["1,0,0", "2,1,0", "6,3,1"]), "column 'QA'.* remarks"),
        (sheet("n1,n2,n3,name", "{0},{1}", labels="abc"), "column 'name'.*front"),
        (sheet("n1,n2,n3,Total", "{0},{1}", labels=[1, 1.5, 3.25]), "column 'Total'.* is no part"),
        ("n1,n2\n1,O\n2,1", "'O' in row 1, column 'n2'.* write 0"),
        ("n1,n2\n1,0\n02-Jan,1", "'02-Jan' in row 2, column 'n1'.* a date"),
    ],
)
def test_what_is_no_entry_of_a_mixing_matrix_is_refused(recover, text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        recover(text)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (
            sheet("k,n1,n2,n3", "{1},{0}", ["1,0,0", "5,1,0", "7,3,1"]),
            "column 'k', 1, 2, 3, was read as entries",
        ),
        (
            sheet("subject,n1,n2,n3", "{1},{0}", labels=(11, 12, 15)),
            "column 'subject', 11, 12, 15, was read as entries",
        ),
        ("n1,n2\n1,0\noops,1", "symbols: 'oops'"),
        (sheet("n1,n2,n3,H", "{0},{1}", labels="pqr"), "symbols: 'p', 'q', 'r'"),
        ("n1,n2\nl,0\n2,1", "symbols: 'l'"),
    ],
)
def test_what_may_be_an_entry_is_kept_with_a_notice(recover, text, doubt):
    assert doubt in recover(text)[1]


def test_a_plain_symbolic_matrix_draws_no_notice(recover):
    model, said = recover(",H,X,Y\nX,load,1,0\nY,gain,0,1")
    assert (len(model.edges), model.kinds["H1"]) == (2, "latent")
    assert "symbols" not in said


def test_entries_are_not_taken_for_labels(recover, command):
    assert recover("case,b,c\n1,0,0\n2,1,0\n6,3,1") == (tc.parse("X1 -> X2 [beta=2] X2 -> X3 [beta=3]"), "")
    assert len(command("convert", "0,x,x\n0,0,x\n0,0,0", "--orientation", "parent-child")[0].edges) == 3
    assert "decay" in str(recover("a,b\n1,0\n1 - decay,1")[0])


def test_symbols_beside_whole_numbers_in_a_frame_stay_entries():
    found = tc.recover(pd.DataFrame([["p", 1, 0], ["q", 0, 1]]), "ur")
    assert set(found.model.edges) == {("H1", "X1"), ("H1", "X2")}


def test_ids_in_a_table_of_samples_are_refused(command):
    with pytest.raises(tc.TheoryCheckError, match="column 'id' only numbers the rows"):
        command("fit", SAMPLES.to_csv(index_label="id"), "--family", "ur")
    with pytest.raises(tc.TheoryCheckError, match="column 'Unnamed: 0' only numbers the rows"):
        tc.fit(pd.read_csv(io.StringIO(SAMPLES[::2].to_csv())), "ur")


def test_near_misses_in_an_adjacency_file(command):
    options = ("--orientation", "parent-child")
    assert command("convert", ",A,B\nA,0,０．５\nB,0,0", *options)[0] == tc.parse("A -> B [beta=0.5]")
    with pytest.raises(tc.TheoryCheckError, match="'-inf' is not a finite"):
        command("convert", ",A,B\nA,0,-Inf\nB,0,0", *options)
    with pytest.raises(
        tc.TheoryCheckError, match="'dose' names a row but no column: is it the column 'DOSE'"
    ):
        command("convert", ",DOSE,B\ndose,0,1\nB,0,0", *options)


def test_a_header_of_numbers_is_not_a_row_in_silence(command):
    with pytest.raises(tc.TheoryCheckError, match="first row, 0, 1, could be a header"):
        command("recover", "0,1\n1,0\n2,1\n6,3\n", "--family", "me", "--measured", "X3")
    assert "first row, 0, 1, 2, 3," in command("recover", "0,1,2,3\n1,0,0,1\n2,0,1,5\n", "--family", "ur")[1]
    for header in ("0,1,2", "1,2,3"):
        with pytest.raises(tc.TheoryCheckError, match="delete a first row or column that only numbers"):
            command("convert", f"{header}\n0,2,0\n0,0,3\n0,0,0", "--orientation", "parent-child")
    assert is_chain(
        command("recover", sheet("name,0,1,2", "{1},{0}", labels="abc"), "--family", "ur")[0], ("a", "b", "c")
    )


R_PRINT = "     [,1] [,2] [,3]\n[1,] 1.00  0.0    0\n[2,] 0.50  1.0    0\n[3,] 0.75  1.5    1\n"
ARRAY = np.loadtxt(ENTRIES, delimiter=",")


@pytest.mark.parametrize(
    "text",
    [
        R_PRINT,
        "> W\n" + R_PRINT,
        R_PRINT.replace("[,1] [,2] [,3]", "  n1   n2   n3"),
        re.sub(r"\[(\d),\]", r"X\1  ", R_PRINT),
        str(ARRAY),
        repr(ARRAY),
        repr(ARRAY.astype(np.float32)),
        "Matrix([[1, 0, 0], [1/2, 1, 0], [3/4, 3/2, 1]])",
        "[1 0 0; 0.5 1 0; 0.75 1.5 1]",
        "[1, 0, 0;\n 0.5, 1, 0;\n 0.75, 1.5, 1];",
        R_PRINT * 2,
        str(np.ones((2000, 2))),
    ],
)
def test_a_printed_matrix_is_refused_with_its_line(command, text):
    with pytest.raises(tc.TheoryCheckError, match=r"line [12] .* print-out: save the table as CSV"):
        command("recover", text, "--family", "ur")


def test_standard_errors_in_another_order_are_refused(command, tmp_path):
    (errors := tmp_path / "errors.csv").write_text(sheet(",n1,n2,n3", "{1},.1,.1,.1", labels="bac"))
    with pytest.raises(tc.TheoryCheckError, match="not labelled as the matrix's"):
        command(
            "recover", sheet(",n1,n2,n3", "{1},{0}", labels="abc"), "--family", "ur", "--noise", str(errors)
        )


TICKED = ",A,B,C,D\nA,0,0,x,x\nB,0,0,x,x\nC,0,0,0,0\nD,0,0,0,0"


@pytest.mark.parametrize(
    ("edge", "none"),
    [("x", "0"), ("X", ""), ("✓", ""), ("yes", "no"), ("Y", "N"), ("X", "O"), ("TRUE", "FALSE")],
)
def test_ticks_are_a_structure(convert, edge, none):
    model, said = convert(TICKED.replace("0", none).replace("x", edge))
    assert model == tc.parse("A; B; C; D; A -> C; A -> D; B -> C; B -> D")
    assert "a symbol of its own" in said


def test_a_shared_weight_is_kept_where_it_may_be_meant(convert):
    model, said = convert(TICKED.replace("x", "b"))
    assert set(map(str, model.edges.values())) == {"b"}
    assert "same weight, 'b'" in said
    assert len(convert(TICKED.replace("x\n", "y\n"))[0].symbols) == 2
    kept = tc.from_adjacency([[0, "x"], [0, 0]], orientation="parent-child", weights=True)
    assert kept == tc.parse("X1 -> X2 [beta=x]")


@pytest.mark.parametrize(
    "cell",
    [
        "O",
        "o",
        "02-Jan",
        "Jan-02",
        "2-January",
        "1-févr",
        "2-Jan-24",
        "02. Mrz",
        "1/2/2024",
        "1.2.24",
        "2024-01-02 00:00:00",
        "1-2",
    ],
)
def test_a_slip_or_a_date_is_quoted(convert, cell):
    with pytest.raises(tc.TheoryCheckError, match=f"'{cell}' in row 'A', column 'C'"):
        convert(f",A,B,C\nA,0,1,{cell}\nB,0,0,1\nC,0,0,0")


@pytest.mark.parametrize("cell", ["l", "x", "maybe"])
def test_a_word_among_weights_is_quoted(convert, cell):
    assert f"symbols: '{cell}'" in convert(f",A,B,C\nA,0,2,{cell}\nB,0,0,3\nC,0,0,0")[1]


@pytest.mark.parametrize("name", ["name", "von"])
def test_names_in_the_last_column_are_pointed_out(convert, name):
    with pytest.raises(tc.TheoryCheckError, match=f"column '{name}', which starts with 'dose'.*: move it"):
        convert(f"response,level,dose,{name}\n-1.25,0.5,0,dose\n1200.5,0,0,level\n0,0,0,response")


def test_row_numbers_are_no_variable(convert):
    rows = ",A,B,C\n1,0,2,0\n2,0,0,3\n3,0,0,0"
    model, said = convert("id" + rows)
    assert model == tc.parse("A -> B [beta=2]  B -> C [beta=3]")
    assert "column 'id' was left out" in said
    with pytest.raises(tc.TheoryCheckError, match="delete a first row or column that only numbers"):
        convert("Zeile" + rows)


@pytest.mark.parametrize("orientation", ["parent-child", "child-parent"])
def test_the_end_marks_of_causal_learn(command, orientation):
    # In its documentation, G.graph[j, i] = 1 and G.graph[i, j] = -1 mean i --> j.
    graph = np.zeros((3, 3), dtype=int)
    for i, j in [(0, 2), (1, 2)]:
        graph[j, i], graph[i, j] = 1, -1
    model = tc.from_adjacency(graph, orientation=orientation)
    text = "\n".join(" ".join(map(str, row)) for row in graph)
    assert model == command("convert", text, "--orientation", orientation)[0]
    assert set(model.edges) == {("X1", "X3"), ("X2", "X3")} and len(model.symbols) == 2
    assert "causal-learn" in model.notices[0]
    graph[2, 1] = -1
    with pytest.raises(tc.TheoryCheckError, match=r"both X[23] -> X[23] .* CPDAG"):
        tc.from_adjacency(graph, orientation=orientation)


@pytest.mark.parametrize("title", ["Sleep study data", "Trial 7 results", "my raw numbers"])
def test_a_title_that_fits_the_columns_is_doubted(tmp_path, command, title):
    rows = "0 0.5 0\n0 0 1.5\n0 0 0\n"
    (path := tmp_path / "data.txt").write_text(f"{title}\n{rows}")
    assert f"line 1 ('{title}')" in read_table(path).notices[0]
    assert f"line 1 ('{title}')" in command("convert", f"{title}\n{rows}", "--orientation", "parent-child")[1]
    for header in ("x y z", "dose_mg T1 T2", '"age" "pay" "strain"', "age   pay   strain"):
        path.write_text(f"{header}\n{rows}")
        assert not read_table(path).notices


SAMPLES = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=["rain", "soil", "crop"])
LOWER = SAMPLES.cov().where(np.tri(3, dtype=bool))


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES.cov().to_csv(),
        SAMPLES.corr().to_csv(index=False),
        SAMPLES.cov().to_csv(index_label="name", sep=";", decimal=","),
        LOWER.to_csv(),
    ],
)
def test_a_file_of_covariances_is_named_as_such(command, text):
    with pytest.raises(tc.TheoryCheckError, match=r"covariance matrix.* needs the rows"):
        command("fit", text, "--family", "ur")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("250\nrain soil crop\n1.0\n0.5 1.0\n0.3 0.6 1.0\n", r"line \d"),
        ("2.0 0.5 0.3\n1.5 0.6\n4.0\n", r"line \d"),
        ("var,rain,soil,crop\nrain,1,,\nsoil,.5**,1,\ncrop,.3*,.6**,1\n", r"'\.5\*\*' on line 3"),
    ],
)
def test_a_triangle_of_covariances_is_refused_with_a_line(command, text, place):
    with pytest.raises(tc.TheoryCheckError, match=place):
        command("fit", text, "--family", "ur")


@pytest.mark.parametrize(
    "table",
    [
        SAMPLES.cov(),
        SAMPLES.corr().reset_index(),
        LOWER,
        pl.DataFrame(SAMPLES.to_dict("list")).corr(),
        np.eye(30),
    ],
)
def test_an_array_of_covariances_is_named_as_such(table):
    for call in (lambda: tc.fit(table, "ur"), lambda: tc.overcomplete_ica(table)):
        with pytest.raises(tc.TheoryCheckError, match=r"covariance matrix.* needs the rows"):
            call()
    with pytest.raises(tc.TheoryCheckError, match="too few rows"):
        tc.fit(SAMPLES[:3], "ur")
