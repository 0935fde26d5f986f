"""Files that people bring are read rightly, or what was not understood is said."""

import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pygraphviz
import pytest
import sympy

import theorycheck as tc
from theorycheck.formats.graphs.dagitty import dagitty_text

GML = """graph [
  directed 1
  node [ id "rain" label "rain" ]
  node [ id "soil" label "soil" ]
  node [ id "crop" label "crop" ]
  edge [ source "rain" target "soil" ]
  edge [ source "soil" target "crop" ]
]"""
TWO_NODES = 'graph [ directed 1 node [ id 0 name "a" ] node [ id 1 name "b" ]\n%s ]'
TETRAD = "Graph Nodes:\n%s\n\nGraph Edges:\n%s\n"
OLD = "X [exposure] Y [outcome] Z [adjusted] X -> Y; Z -> {X Y}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("X E\nY O\nZ A\n\nX Y\nZ X Y", OLD),
        ("X E @0.1,-2\nY O @1,1\nZ A @2,0\n\nX Y @0.5,0.5\nZ X Y\n", OLD),
        ("X E\nY O\nZ A\n\n0 1 0\n0 0 0\n1 1 0\n", OLD),
        ("a%20b 1\nc 1\nH U\n\na%20b c\nc a%20b\nH c", 'H [latent] H -> c; "a b" <-> c'),
        ("dag{graph [rankdir=LR] a->b}", "a -> b"),
        ("dag{rankdir=LR a->b}", "a -> b"),
        ("dag {\n'screen time' -> sleep [beta=0.4]\n}", '"screen time" -> sleep [beta=0.4]'),
        ("‘a b’ -> `c d` -> 'Crohn's disease'", '"a b" -> "c d" -> "Crohn\'s disease"'),
        ("आय -> น้ำ -> e\u0301", '"आय" -> "น้ำ" -> "e\u0301"'),
        ('A -> B [beta=2 pos="0,1"]', "A -> B [beta=2]"),
        ("A -> B [beta=( a + b ) / 2 pos=1]", 'A -> B [beta="(a+b)/2"]'),
        ("digraph { subgraph s{node[kind=latent]} subgraph s{H} H -> X }", "H [latent] H -> X"),
        ("digraph { a; node [latent]; b -> a }", "b [latent] b -> a"),
        ('digraph { node [kind=latent] edge [dir=both] a [kind=""] a -> b [dir=""] }', "b [latent] a -> b"),
        ("strict digraph { a -> b [beta=2]; a -> b }", "a -> b [beta=2]"),
        ('digraph { BMP6.10 -> "%a" -> 2x;; a:n -> b\u00a0}', 'BMP6.10 -> "%a" -> 2x; a -> b'),
        ('digraph { a -> b [beta="' + "1+" * 9000 + '1"] }', "a -> b [beta=9001]"),
        ('digraph { charset="latin1"; é -> b [color=red] }', "é -> b"),
        ("```dot\ndigraph { a -> b }\n```\n", "a -> b"),
        ("# a\n" * 2500 + '"' + "\\\\" * 900 + '" -> b', '"' + "\\\\" * 900 + '" -> b'),
        (GML, "rain -> soil -> crop"),
        ('Creator "igraph"\nVersion 1\n' + GML.replace("graph [", "graph\n["), "rain -> soil -> crop"),
        (TWO_NODES % "edge [ source 0 target 1 weight 1e-3 ]", "a -> b [beta=0.001]"),
        (TWO_NODES % '# 5" of rain\nedge [ source 0 target 1 ] comment "x"\n', "a -> b"),
        (TETRAD % ("a b;c", "1. c --> a b"), 'c -> "a b"'),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_read_rightly_and_in_silence(read, text, expected):
    model, wanted = read(text), tc.parse(expected)
    assert (model, model.notices) == (wanted, ())
    assert model.roles == wanted.roles


def test_the_old_format_of_dagitty_can_be_pasted():
    assert tc.parse("X E\nY O\nZ A\n\nX Y\nZ X Y") == tc.parse(OLD)


def test_tetrad_selection_and_absent_edges(read):
    edges = "1. X --> S\n2. Y ... Z [no edge]:0.8;[Y --> Z]:0.2"
    model = read(TETRAD % ("X;Y;Z;[S]", edges))
    assert (model, model.roles) == (tc.parse("X -> S; Y; Z"), {"S": ("selected",)})


@pytest.mark.parametrize(
    "body",
    [
        "subgraph s{subgraph t{a}} subgraph u{subgraph t{b}->c}",
        "<<b>x</b>>->y; x->z",
        "आय -> น้ำ; e\u0301 -> \u00e9",
        "a -> b; a -> b; {a b} -> {c; subgraph s {d}} -> e, f; subgraph s {g} -> h",
    ],
)
@pytest.mark.parametrize("header", ["digraph", "strict digraph g"])
def test_dot_agrees_with_graphviz_on_the_untouched_text(read, header, body):
    model, graph = read(f"{header} {{{body}}}"), pygraphviz.AGraph(string=f"{header} {{{body}}}")
    assert (list(model.variables), set(model.edges)) == (graph.nodes(), set(map(tuple, graph.edges())))


@pytest.mark.skipif(sys.platform != "linux", reason="open files are listed under /proc")
def test_a_dot_error_leaves_no_file_open(read):
    before = len(list(Path("/proc/self/fd").iterdir()))
    with pytest.raises(tc.TheoryCheckError, match="Graphviz did not expect"):
        read("digraph { a -> = b }")
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_gml_that_networkx_writes(read):
    graph = nx.DiGraph([("Größe", 'a "b"', {"weight": 1e-7}), ("a", "Größe", {"weight": -2})])
    model = read("\n".join(nx.generate_gml(graph)))
    assert dict(model.edges) == {("Größe", 'a "b"'): sympy.Rational(1, 10**7), ("a", "Größe"): -2}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("My first model\nX -> Y", "My, first, model"),
        ("Mediation\nX -> Y", "no edge: Mediation"),
        ('"My model"\nX -> Y', 'no edge: "My model"'),
        ("dag {\nX -> Y\nX causes Y\n}", "no edge: causes"),
        ("dag {\nU\nlatent\nU -> X\n}", "no edge: latent"),
        ("X exposure\nX -> Y", "no edge: exposure"),
        ("X -> Y [beta=2] weakly", "no edge: weakly"),
        ("dag { node [latent] U -> X }", "sets no default"),
        ("dag { node [shape=box] a -> b }", "'shape'"),
        ("X [label=Treatment] X -> Y", "'label'"),
        ("digraph { 0 [name=a] 1 [name=b] 0 -> 1 }", "taken as the variables' names"),
        ("e\u0301 -> a; \u00e9 -> b", "look alike"),
        ('"a " -> b; a -> c', "look alike"),
        ("digraph { heart rate -> X }", "no edge: heart"),
        ("digraph { U; latent; U -> X }", "no edge: latent"),
        ("digraph { subgraph { kind=latent; U } U -> X }", "'kind'"),
        ("digraph { graph [latent=U] U -> X }", "'latent'"),
        ("digraph { U -> X [observed=no] }", "'observed'"),
        ('digraph { subgraph cluster_0 { label="Unobserved"; U } U -> X }', "'Unobserved' does not make"),
        ("digraph { U [class=hidden] U -> X }", "'hidden' does not make U latent"),
        ("digraph { age:sex -> X }", "':sex' is a port"),
        ("digraph { a -> b [arrowtail=normal] }", "dir=both"),
        ("strict digraph { a -> b; a -> b [dir=both] }", "remove 'strict'"),
        ("strict digraph { a -> b [beta=1]; a -> b [beta=2] }", "remove 'strict'"),
        (TWO_NODES % "edge [ source 0 target 1 value 3 ]", "'value'"),
        ("U is hidden\n" + TETRAD % ("U;X", "1. U --> X"), "'U is hidden'"),
        (TETRAD % ("U;X\nU latent", "1. U --> X"), "no edge: latent"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_notices_name_what_may_be_misread(read, text, said):
    assert said in " ".join(read(text).notices)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("H latent\nH -> X\nH -> Y\nX -> Y", r"line 1, column 3: 'latent'.*U \[latent\]"),
        ("H -> X\nHidden H", "line 2, column 1: 'Hidden'"),
        ("H -> X (H is unobserved)", "line 1, column 8"),
        ("H -> X measured", "'measured'"),
        ("digraph {\nH latent\nH -> X }", "line 2, column 3: 'latent'"),
        ("A title\ndag { a -> b }", "line 2, column 1: 'dag {'"),
        ("A title\ndigraph g { a -> b }", "line 2, column 1: 'digraph g {'"),
        ("X' -> Y'", "prime"),
        ("X E\nY O\n\nX Z", "line 4.*old format.*'Z'"),
        ("digraph { a → b [style=bold] }", "column 13: '→'"),
        ("strict digraph { a <- b -> c }", "no '<-'"),
        ("strict digraph { {a b} [latent] }", "after a subgraph"),
        ("digraph { a -> b [beta] }", "'beta' needs a value"),
        ("digraph {\n\n a -> = b }", "line 3, column 7: .*'='"),
        ("digraph {\n a -> b\n a -> a }", "line 3.*self-loop"),
        ("digraph { node x = [a=b] }", "DOT"),
        ("digraph { a [variable=b] b }", "two nodes"),
        (TWO_NODES % "edge [ source 0 target ? ]", "line 2: not valid GML"),
        (TWO_NODES % "edge [ source 0 target 2 ]", "undefined target"),
        (TWO_NODES % "edge 3", "not valid GML"),
        (TWO_NODES % ("a [ " * 5000), "nested"),
        (TWO_NODES % 'node [ id 2 label "a" ]', "2 nodes have the name 'a'"),
        (TETRAD % ("a;b;c", "1. a --> b\nMore:\n2. b --> c"), "line 7: this edge is not under"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_refusals_name_the_cause_and_print_nothing(read, capfd, text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        read(text)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "text",
    [
        "age -- income",
        "age @-> income",
        "age o-> income",
        "age o-o income",
        "'age' -- 'income'\n'a' -- 'b'",
        "pdag { a -> age -- income }",
        "graph { age -- income }",
        "digraph { a -> age; age -- income }",
        "digraph { age -> income [dir=none] }",
        TETRAD % ("age;income", "1. age --- income"),
        'graph [ node [ id 0 label "age" ] node [ id 1 label "income" ] edge [ source 0 target 1 ] ]',
    ],
)
def test_an_undirected_edge_is_refused_with_its_two_variables(read, text):
    with pytest.raises(tc.TheoryCheckError, match=r"'age' and 'income'.*undirected"):
        read(text)


@pytest.mark.parametrize(
    "name", ["node", "graph", "edge", "subgraph", "latent", "Hidden", "u", "o", "format"]
)
@pytest.mark.parametrize("latent", [False, True])
def test_variables_named_like_marks_and_keywords(read, name, latent):
    for edges in ([("a", "b")], [(name, "b")], []):
        model = tc.Model(edges, variables=["a", name], latent=[name] * latent)
        for text in (str(model), repr(model)[10:-2], dagitty_text(model), tc.export(model, "dot")):
            assert (read(text), read(text).notices) == (model, ())
    # The first release did not quote these.
    earlier = f"dag {{\n  a\n  {name}{' [latent]' * latent}\n}}".replace(" graph", ' "graph"')
    assert read(earlier) == model


def test_keywords_are_quoted_for_dagitty():
    assert '"node" -> "graph"' in dagitty_text(tc.Model([("node", "graph")]))


def test_no_pattern_has_a_possessive_group():
    # Python 3.11.2, which Debian 12 ships, matches them wrongly.
    files = Path(tc.__file__).parent.rglob("*.py")
    found = [
        path.name for path in files if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", path.read_text("utf-8"))
    ]
    assert found == []


def test_a_number_has_at_most_4000_digits(read):
    for weight in ("9" * 4000, "1e3999", "1/" + "9" * 4000):
        model = tc.Model([("a", "b", weight)])
        assert tc.parse(str(model)) == model
    for weight in ("1" * 4001, "9" * 4400, "1e4000", "1e-4000", 10**4000, "a * (" + "9" * 4000 + " + 1)"):
        with pytest.raises(tc.LimitError, match=r"the limit is 4,000$"):
            tc.Model([("a", "b", weight)])
    with pytest.raises(tc.LimitError, match=r"the limit is 4,000$"):
        read('{"format": 1, "variables": [], "edges": [%s]}' % ("1" * 5000))


OVERSIZED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
from pathlib import Path
import theorycheck as tc
from theorycheck.models.assembly import Assembly
Assembly.connect = None  # The refusal must come before any edge is read.
names = lambda letter, size: " ".join(f"{letter}{i}" for i in range(size))
dot = [
    "A -> B\\n" * 900_000,
    "{%s} -> {%s}" % (names("a", 5000), names("b", 5000)),
    "%s -> %s" % ("a," * 9000 + "a", "b," * 9000 + "b"),
    "subgraph s {} -> subgraph s {%s}" % names("a", 9000),
    "{" * 90 + "{%s} -> {%s}" % (names("a", 400), names("b", 400)) + "}" * 90,
    "%s a [%s]" % (names("a", 5000), names("key", 5000)),
    "{}" * 100_000,
    "a -> " * 9000 + "a",
]
texts = ["digraph {%s}" % body for body in dot] + [
    "A -> B\\n" * 900_000,
    "Graph Nodes:\\nA;B\\nGraph Edges:\\n" + "A --> B\\n" * 900_000,
    "graph [ directed 1 " + "edge [ source 0 target 1 ]" * 300_000 + "]",
    '{"format": 1, "variables": [], "edges": [' + '{"parent":"A","child":"B"},' * 300_000 + "0]}",
]
for number, text in enumerate(texts):
    Path(sys.argv[1]).write_text(text)
    try:
        tc.read(sys.argv[1])
    except tc.LimitError:
        continue
    raise SystemExit(f"text {number} was not refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_every_format_refuses_a_long_file_before_building_it(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", OVERSIZED, tmp_path / "big"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "marks",
    ["U, V [latent]", "U V [latent]", "U,\nV [measured]", "U and V [hidden=yes]", "{T U}, V [exposure]"],
)
def test_a_mark_after_several_names_is_refused_with_the_form_in_braces(read, marks):
    for text in (f"{marks}\nU -> {{X Y}}", f"dag {{ X -> Y; {marks} }}"):
        with pytest.raises(tc.TheoryCheckError, match=r"use braces, as in \{\w+ V\} \["):
            read(text)
    assert tc.parse("U; V [latent]") == tc.parse("U\nV [latent]") == tc.parse("V [latent], U")


@pytest.mark.parametrize("word", ["edge", "node", "graph"])
def test_a_variable_with_a_position_may_have_one_of_dots_words_for_its_name(word):
    model = tc.parse(f'dag {{\n{word} [pos="1,2"]\na -> b\n}}')
    assert model.variables == (word, "a", "b") and model.positions == {word: (1, 2)}


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('graphics [ sourceArrow "standard" targetArrow "standard" ]', "not one arrow"),
        ('graphics [ targetArrow "none" ]', "not one arrow"),
        ('graphics [ arrow "both" ]', "not one arrow"),
        ('dir "back"', "not one arrow"),
        ("bidirected 1", "is bidirected"),
        *((f"weight {number}", "not a finite number") for number in ("+INF", "-Inf", "NAN", '"NaN"')),
    ],
)
def test_a_gml_edge_that_is_no_plain_arrow_is_refused(read, attributes, message):
    text = (
        'graph [ directed 1 node [ id 0 label "x" ] node [ id 1 label "y" ] edge [ source 0 target 1 {} ] ]'
    )
    assert read(text.format('graphics [ sourceArrow "none" targetArrow "standard" ]')) == tc.parse("x -> y")
    with pytest.raises(tc.TheoryCheckError, match=f"x -> y.*{message}"):
        read(text.format(attributes))


@pytest.mark.parametrize("arc", ['X <-> Y [beta="0.3"]', 'Y <-> X [beta="a*b"]', "X <-> Y"])
def test_an_arc_is_written_to_dagitty_as_an_arc(arc):
    text = tc.export(tc.parse(arc), "dagitty")
    assert arc in text and "H_" not in text and tc.parse(text) == tc.parse(arc)
