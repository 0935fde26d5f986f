import openpyxl
import pytest

import theorycheck as tc


@pytest.mark.parametrize(
    "text",
    [
        "from,to\nZ,X\nX,Y",
        "Source;Target;Type;Weight\nZ;X;Directed;1\nX;Y;Directed;1\n;;;\n",
        "From school to work\n\nchild\tparent\nX\tZ\nY\tX",
        '"","from","to"\n"1","Z","X"\n"2","X","Y"',
        "  from to\n1    Z  X\n2    X  Y",
        "| cause | effect |\n|---|---|\n| Z | X |\n| X | Y |",
        "from,arrow,to,remark\nZ,->,X,sure\nY,<-,X,",
    ],
)
def test_a_list_of_edges_is_its_graph(read, text):
    assert tc.parse(text) == read(text) == read(text, "utf-16") == tc.parse("Z -> X -> Y")


def test_weights_marks_arcs_and_loops(read):
    text = "from;to;type;beta;fixed\nZ;X;->;0,5;yes\nX;Y;;a;\nX;Y;<->;;"
    assert read(text, latent=["Z"]) == tc.parse(
        "Z [latent]  Z -> X [beta=0.5, fixed]  X -> Y [beta=a]  X <-> Y"
    )
    assert read("from,to,weight\nX,Y,1", weights=True) == tc.parse("X -> Y [beta=1]")
    assert read("from,to\nX,Y\nY,X", feedback=True).loops
    assert "'strength'" in read("from,to,strength\nX,Y,0.9").notices[0]


def test_a_sheet_of_edges(tmp_path):
    book = openpyxl.Workbook()
    for page, rows in ((book.active, ["ZX", "XY"]), (book.create_sheet("other"), ["AB"])):
        for row in (["From", "To"], *rows):
            page.append(list(row))
    book.save(path := tmp_path / "edges.xlsx")
    assert tc.read(f"{path}#Sheet") == tc.parse("Z -> X -> Y")
    with pytest.raises(tc.TheoryCheckError, match="several tables"):
        tc.read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Z,X\nX,Y", "from and to"),
        ("from,to\nZ,X\nX,", "line 3: an edge needs two ends"),
        ("from,to\nZ,NA", "two ends"),
        ("from,to\nZ,X\nfrom,to", "line 3 repeats"),
        ("from,to\nZ,X,Y", "more cells"),
        ("from,to\nX,Y\nY,X", "line 3.*cycle"),
        ("from,source,to\nA,B,C", "both mean from"),
        ("from,to,type\nX,Y,Undirected", "CPDAG"),
        ("from,to,direction\nX,Y,0.5", "'0.5' is no kind of edge"),
        ("from,to,how\nX,Y,bidirected", "head the column"),
        ("from,to,weight\nX,Y,Inf", "'inf' is no weight"),
        ("from,to,weight\nX,Y,(1.25)", "may be a negative"),
        ("from,to\n", "empty"),
        ("from;to;weight\nX;Y;1,234", "ambiguous"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    for reader in (read, tc.parse):
        with pytest.raises(tc.TheoryCheckError, match=message):
            reader(text)


def test_variables_may_have_the_names_of_headings():
    assert tc.parse("cause effect\ncause -> effect").edges.keys() == {("cause", "effect")}
    assert tc.parse("from; to").variables == ("from", "to")
