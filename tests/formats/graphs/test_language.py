import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from theorycheck.cli.main import main

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("X -> Y -> Z", "XY YZ"),
        ("dag g { X <- Y -> Z; }", "YX YZ"),
        ("{A B} -> {C, D}", "AC AD BC BD"),
        ("A->{B->C}", "AB AC BC"),
        ("A -> B # B -> C\n C -> D", "AB CD"),
        ('A -> B [pos="1,2"] A -> B', "AB"),
        ('graph [bb="0,0,1,1"] graph -> B', [("graph", "B")]),
        ("A → B ← “C”", "AB CB"),
        ("\ufeffA\u00a0->\r\nB", "AB"),
    ],
)
def test_edges(text, edges):
    assert set(tc.parse(text).edges) == set(map(tuple, edges.split() if isinstance(edges, str) else edges))


def test_unquoted_weights_and_lists_of_attributes():
    model = tc.parse('A -> B [beta=a + 2*b pos="0,1"]  B -> C [pos="1,1", beta=-1e-2]  C -> D [beta = 1/3]')
    a, b = sympy.symbols("a b")
    assert list(model.edges.values()) == [a + 2 * b, sympy.Rational(-1, 100), sympy.Rational(1, 3)]


def test_a_bidirected_edge_is_no_variable_until_it_is_rewired():
    model = tc.parse("A <-> B  B <-> A [beta=0.3]  H_A_B")
    assert model.variables == ("A", "B", "H_A_B") and model.bidirected == {frozenset("AB")}
    model = tc.rewire_latents(model)
    assert model.kinds == {"A": "observed", "B": "observed", "H_A_B": "observed", "H_A_B_2": "latent"}
    assert model.edges["H_A_B_2", "A"] * model.edges["H_A_B_2", "B"] == sympy.Rational(3, 10)


def test_a_latent_with_no_edge_is_kept():
    assert tc.parse(str(tc.parse("H [latent] A -> B"))).kinds["H"] == "latent"


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ('A -> B [beta="a - a"]', "A -> B has weight 0"),
        ("S [selected] A -> S", "does not cover selection"),
        ("A -> heart rate", "rate stands next to an edge"),
        ("heart rate -> A", "heart stands next to an edge"),
        ("A -> B, C; C -> D", "C stands next to an edge"),
        ("A -> B [beta=NaN]", "NaN in a weight is a plain symbol"),
        ('A -> B [label="2"]', "'label' has no meaning"),
    ],
)
def test_notices(text, notice):
    model = tc.parse(text)
    assert [notice in found for found in model.notices] == [True]
    assert notice in tc.check(model).to_dict()["notices"][0]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("A -> B\nB -> C\n  C -> A", "line 3, column 5", "cycle: A -> B -> C -> A"),
        ("A -> A", "line 1, column 3", "self-loop"),
        ("A <-> A", "line 1, column 3", "self-loop"),
        ("A -> B [beta=1]\nA -> B [beta=2]", "line 2, column 3", "two different weights: '1' and '2'"),
        ("A -> B [beta=0]\nA -> B [beta=2]", "line 2, column 3", "two different weights"),
        ("A -> B [beta=1, beta=2]", "line 1, column 17", "two different weights"),
        ("A [latent]\nA [measured]", "line 2, column 4", "two kinds"),
        ("A [mesured]", "line 1, column 4", "did you mean 'measured'"),
        ("A [latent=maybe]", "line 1, column 4", "takes no value"),
        ("A [kind=latnet]", "line 1, column 4", "did you mean 'latent'"),
        ("A -> B [latent]", "line 1, column 9", "marks a variable"),
        ("A -> B [weight=2]", "line 1, column 9", "beta=0.5"),
        ("A -> B [Beta=2]", "line 1, column 9", "beta=0.5"),
        ("A -> B [beta=0,5]", "line 1, column 16", "beta=0.5"),
        ("A -> B beta=2", "line 1, column 8", "square brackets"),
        ("A -- B", "line 1, column 3", "undirected"),
        ("A @-> B", "line 1, column 3", "undirected"),
        ("A --> B", "line 1, column 3", "not an edge"),
        ("a -> self-esteem", "line 1, column 10", "double quotes"),
        ("x-1 -> y", "line 1, column 2", "double quotes"),
        ('A -> B [beta="a +"]', "line 1, column 9", "not an expression"),
        ('A -> B [beta="1/(a-a)"]', "line 1, column 9", "divides by zero"),
        ("dag { A -> B", "line 1, column 5", "never closed"),
        ("A -> B }", "line 1, column 8", "closes nothing"),
        ("dag { A } B", "line 1, column 11", "nothing after"),
        ("pag { A -> B }", "line 1, column 1", "'pag'"),
        ('A -> "B', "line 1, column 6", "not closed"),
        ("A ->", "line 1, column 5", "end of the text"),
        ("A -> {}", "line 1, column 3", "empty group"),
        ('"\x1b[2J" -> B', "line 1, column 1", "control character"),
        ("format=4 A", "line 1, column 1", "reads formats 1 to 3"),
    ],
)
def test_errors_give_cause_and_place(text, place, cause):
    with pytest.raises(tc.TheoryCheckError) as caught:
        tc.parse(text)
    assert str(caught.value).startswith(place + ":") and cause in str(caught.value)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("text", ["", "dag {}", "# nothing"])
def test_an_empty_model(text):
    with pytest.raises(tc.TheoryCheckError, match="empty"):
        tc.parse(text)


def test_kinds_given_as_arguments():
    assert tc.parse("4 -> Age", measured=[4], latent="Age").kinds == {"4": "measured", "Age": "latent"}
    with pytest.raises(tc.TheoryCheckError, match="did you mean 'Age'"):
        tc.parse("4 -> Age", measured=["age"])
    with pytest.raises(tc.TheoryCheckError, match="two kinds"):
        tc.parse("A [latent]", measured=["A"])


names = st.sampled_from(
    ["4", "BMP6.10", "heart rate", "dag", "format", "a-b", '"x"', "\\", "#", "a; b", "“", "..."]
) | st.text(st.characters(categories=("L", "N", "P", "S", "M")), min_size=1, max_size=4)
weights = st.sampled_from([None, None, "a", "-a*b/2", "1/(a+b)", 0.125, -1e-9, 3, "2/3", "λ"])


@given(st.lists(names, min_size=1, max_size=5, unique=True), st.data())
def test_printing_and_parsing_round_trip(variables, data):
    pairs = [(p, c) for i, c in enumerate(variables) for p in variables[:i] if data.draw(st.booleans())]
    model = tc.Model(
        {pair: data.draw(weights) for pair in pairs}, variables=variables, measured=variables[1:2]
    )
    assert tc.parse(str(model)) == model


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*'AB{}[]"=,#\n -<>1/0^(', "->", "<->", "beta=", "dag", "latent"]), max_size=14)
)
def test_any_text_is_a_model_or_a_clear_error(pieces):
    with contextlib.suppress(tc.TheoryCheckError):
        model = tc.parse("".join(pieces))
        assert tc.parse(str(model)) == model


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "model.txt").write_bytes("Größe -> “a b”\r\n".encode(encoding))
    assert set(tc.read(tmp_path / "model.txt").edges) == {("Größe", "a b")}


def test_a_model_file_of_format_1_still_opens():
    model = tc.read(SAMPLES / "model_format_1.txt")
    assert model.bidirected == {frozenset(["Z1", "Z2"])}
    model = tc.rewire_latents(model)
    a, b = sympy.symbols("a b")
    assert model.kinds == {
        "Z1": "measured",
        "H": "latent",
        "Z2": "observed",
        "heart rate": "observed",
        "H_Z1_Z2": "latent",
    }
    assert model.edges["Z1", "heart rate"] == -a * b / 2
    assert model.edges["Z1", "Z2"] == sympy.Symbol("w_Z1_Z2") and len(model.edges) == 5


def test_five_thousand_variables_are_within_the_limits():
    model = tc.parse(" -> ".join(f"X{i}" for i in range(5000)), measured=["X4998", "X4999"])
    assert tc.check(model).to_dict()["dog"]["class_size"] == 2


OVERSIZED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
import theorycheck as tc
group = lambda letter, size: "{" + " ".join(f"{letter}{i}" for i in range(size)) + "}"
weights = [
    "(" * 5000 + "a" + ")" * 5000, "9^9^9^9", "a^100000", "((a^999)^999)^999", "1e999999999", "9" * 50000,
    "(10^999)^999", "(a+b+c+d+e+f+g+h)^1000", "*".join(f"(a{i}+b{i})" for i in range(40)),
    "(a^999-1)*(b^999-1)*(c^999-1)/((a-1)*(b-1)*(c-1))", "+".join(f"1/(a{i}+1)" for i in range(200)),
    "+".join(f"s{i}" for i in range(50000)), "1+" * 3000000 + "1",
]
texts = [f'A -> B [beta="{weight}"]' for weight in weights] + [
    "#" * 10000001, "{" * 100000, group("x", 10001), group("x", 4000) + "->" + group("y", 4000), "n" * 5000,
]
attempts = [lambda text=text: tc.parse(text) for text in texts]
chain = [(i, i + 1, 2) for i in range(5000)]
attempts += [lambda: tc.mixing_matrix(tc.Model(chain))]
attempts += [lambda: tc.mixing_matrix(tc.Model([(i, i + 1, f"a{i} + b{i}") for i in range(60)]))]
complete = [(i, j, None if i + j > 1 else 2) for j in range(30) for i in range(j)]
attempts += [lambda: tc.mixing_matrix(tc.Model(complete))]
attempts += [lambda: tc.effect(tc.Model(complete), 0, 29).values]
attempts += [lambda: tc.check(tc.Model(complete, latent=range(1, 29)))]
for number, attempt in enumerate(attempts):
    try:
        attempt()
    except tc.LimitError:
        continue
    raise SystemExit(f"attempt {number} was not refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_input_past_a_limit_is_refused_within_2_gb():
    result = subprocess.run([sys.executable, "-c", OVERSIZED], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_dagitty_files_are_read_as_dagitty_reads_them(outside, capsys):
    expected = json.loads((outside / "graphs" / "expected_dagitty.json").read_text())
    files = sorted((outside / "graphs" / "dagitty").iterdir())
    assert len(files) == len(expected)
    for path in files:
        model, wanted = tc.read(path), expected[f"dagitty/{path.name}"]
        assert set(wanted["nodes"]) == set(model.kinds)
        assert {name for name, kind in model.kinds.items() if kind == "latent"} == set(wanted["latent"])
        assert sorted(map(list, model.edges)) == sorted(wanted["directed"])
        assert sorted(map(sorted, model.bidirected)) == sorted(map(sorted, wanted["bidirected"]))
        assert main(["check", str(path)]) == 0
        report = capsys.readouterr().out
        assert ("selection" in report) == bool(wanted["selected"]) and report.count("\n") <= 30
        assert tc.verify(tc.check(model))


@pytest.mark.parametrize("sign", ["--", "-", "—", "@-@", "--@"])
def test_a_file_of_undirected_edges_is_not_taken_for_a_table(tmp_path, sign):
    (tmp_path / "model.txt").write_text(f"A {sign} B\nB {sign} C\n", encoding="utf-8")
    with pytest.raises(tc.TheoryCheckError, match=r"line 1, column 3: .* undirected"):
        tc.read(tmp_path / "model.txt")
