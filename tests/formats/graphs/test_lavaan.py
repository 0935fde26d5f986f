import json

import pytest
import sympy

import theorycheck as tc
from theorycheck.cli.main import main
from theorycheck.identify.known.covariances.answers import covariances_of

THREE = "F [latent]  F -> a [beta=1, fixed]  F -> b  F -> c"
TWO_FACTORS = "F =~ NA*a + b + c\nG =~ NA*d + e + f\nF ~~ 1*F\nG ~~ 1*G"
# Each text, and the same model in the model language. The defaults are those of lavaan 0.7-2's sem().
SAME = {
    "F =~ a + b + c": THREE,
    "F =~ a + # remark\n b ! remark\n\n + c": THREE,
    "F\n= ~ a; F =~\nb\r\nF =~ start(2)*c": THREE,
    "# a title\nmodel <- '\n F =~ a + b + 0.5?c # it's\n'\n": THREE,
    'desc = """F =~ a + b + c"""': THREE,
    "F =∼ a + b + c\na ~ 1\nb ~ m*1\nc ~ 0*1\nm == 2\nk := sqrt(m)": THREE,
    "F =~ NA*a + 2*b + (1/3)*c": 'F [latent] F -> a  F -> b [beta=2, fixed]  F -> c [beta="1/3", fixed]',
    "F =~ start(2)*a + -1e+1*b": "F [latent]  F -> a [beta=2, fixed]  F -> b [beta=-10, fixed]",
    "F =~ p*a + p*b": "F [latent]  F -> {a b} [beta=1, fixed]",
    "F =~ NA*a + p*a + p*b": "F [latent]  F -> {a b} [beta=p, tied]",
    "F =~ a": 'F [latent]  F -> a [beta=1, fixed]  assume="var(a) == 0"',
    "F =~ a\na ~~ a": "F [latent]  F -> a [beta=1, fixed]",
    "F =~ 0\ny ~ F": "F [latent]  F -> y",
    "F =~ 0\nG =~ 0*G\ny ~ F + G": "{F G} [latent]  {F G} -> y",
    "F =~ 0\nF =~ a + b": "F [latent]  F -> {a b}",
    "y ~ 1L*x\nz ~ 0x10*y\nw ~ fixed(2)*z": "x -> y [beta=1, fixed]  y -> z [beta=16, fixed]"
    " z -> w [beta=2, fixed]",
    "m ~ x\ny ~ m\n.p1. == .p2.": "x -> m -> y [tied]",
    "m ~ 'a b'*x\ny ~ ab*m": "x -> m [beta=a_b]  m -> y [beta=ab]",
    "DEFINE(latent) F\ny ~ F": "F [latent]  F -> y",
    "y ~ x + 0*w\nx ~ w": "w -> x -> y",
    "y ~ x + w": "{x w} -> y  x <-> w",
    "y ~ x + w\nx ~~ 0*w": "{x w} -> y",
    "y ~ x + w\nx ~~ x": "{x w} -> y",
    "y + z ~ x": "x -> {y z}  y <-> z",
    "y, z ~ x\nz ~~ y": "x -> {y z}  z <-> y",
    "y ~ x\nx ~ y": "digraph { x -> y -> x }",
    "m ~ a.1*x\ny ~ b*m\nab := a.1*b": "x -> m [beta=a_1]  m -> y [beta=b]",
    "m ~ a*x\ny ~ b*m\na == b": "x -> m -> y [beta=a, tied]",
    "m ~ x\ny ~ equal('m~x')*m": "x -> m -> y [beta=w_m_y, tied]",
    "m ~ a*x\ny ~ b*m\nd := a - b\nd == 0\nb == 2": "x -> m -> y [beta=2, fixed]",
    "m ~ a*x\ny ~ b*m\nCONSTRAINT(a + b = 1)\nSTART(1) a": 'x -> m [beta=a]  m -> y [beta="1 - a"]'
    ' assume="beta(x -> m) + beta(m -> y) == 1"',
    "m ~ a*x\ny ~ b*m\na*b == 1": 'x -> m [beta=a]  m -> y [beta="1/a"]'
    ' assume="beta(x -> m)*beta(m -> y) == 1"',
    "y ~ a*x\na > 0": 'x -> y [beta=a]  assume="beta(x -> y) > 0"',
    "y ~ a*x\nBOUND(0, inf) a": 'x -> y [beta=a]  assume="beta(x -> y) >= 0"',
    "y ~ upper(1)*x": 'x -> y  assume="beta(x -> y) <= 1"',
    "y ~ x\nx ~~ v*x\ny ~~ v*y": 'x -> y  assume="var(x) == var(y)"',
    "x ~~ 2*y + 3*x": 'x <-> y [beta=2, fixed]  assume="var(x) == 3"',
}


@pytest.mark.parametrize(("text", "expected"), SAME.items())
def test_the_syntax_and_the_defaults(read, text, expected):
    assert tc.parse(text) == read(text) == tc.parse(expected)


def shape(model):
    return dict(model.kinds), set(model.edges), {e: model.edges[e] for e in model.fixed}, model.tied


@pytest.mark.parametrize("text", [*SAME, TWO_FACTORS])
def test_an_export_reads_back_with_no_default_added(text):
    model = tc.parse(text)
    again = tc.parse(tc.export(model, "lavaan"))
    assert shape(again) == shape(model)
    assert str(again).count("assume") == str(model).count("assume")
    assert not any("defaults" in notice for notice in again.notices)


def test_an_export_says_what_lavaan_cannot_hold():
    model = tc.parse("X [measured, exposure]  X -> Y [beta=2]  {I J} -> X [beta=p]  K")
    assert tc.export(model, "lavaan").splitlines()[3:] == [
        "X_true =~ 1*X",
        "X ~~ NA*X",
        "Y ~ start(2)*X_true",
        "X_true ~ p*I + p_2*J",
        "K ~~ K",
        "I ~~ 0*J",
    ]
    assert all(word in tc.export(model, "lavaan") for word in ("X_true of X", "X -> Y, J -> X", "exposure"))
    for text, message in [
        ('"heart rate" -> b', "cannot hold the name"),
        ("a -> b [beta=p, fixed]", "a number"),
    ]:
        with pytest.raises(tc.TheoryCheckError, match=message):
            tc.export(tc.parse(text), "lavaan")


def test_no_label_is_written_that_is_read_as_a_number():
    text = tc.export(tc.parse("z -> x [beta=pi]  x -> y [beta=START]"), "lavaan")
    assert text.endswith("x ~ pi_2*z\ny ~ START_2*x\n") and not tc.parse(text).fixed


@pytest.mark.parametrize(
    ("text", "rank", "parameters"),
    [
        ("U =~ 0\nV =~ 0\nU ~~ 1*U\nV ~~ 1*V\nz ~ 0.5*V\nx ~ z + 1*U\ny ~ x + U", 6, 6),
        ("F =~ 0\nF =~ a + b + c", 6, 7),
    ],
)
def test_a_phantom_has_lavaans_rank(text, rank, parameters):
    model = tc.parse(text)
    assert covariances_of(model).free_parameters == parameters
    assert bool(tc.check(model, given="graph").not_by_covariances) == (rank < parameters)


def test_notices_list_what_the_defaults_added():
    notices = tc.parse("F =~ a + b\nG =~ c\na ~ 1").notices
    assert [notice.split(": ")[1] for notice in notices] == ["F =~ 1*a, G =~ 1*c", "c ~~ 0*c", "F ~~ G", "a"]
    assert "read as feedback" in tc.parse("y ~ x\nx ~ y").notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ c(1, 2)*x", "column 5: .*groups"),
        ("y ~ start(c(1, 2))*x", "groups"),
        ("group: 1\ny ~ x", "line 1, column 1: groups"),
        ("y ~ x\nlevel: 2\ny ~ w", "line 2, column 1: levels"),
        ("y ~ x + b*x:w", "column 11: products of variables, such as 'x:w'"),
        ("y ~ x*w\nx ~ w", "column 5: 'x' is both a label and a variable: products"),
        ("F <~ a + b", "composites"),
        ("y ~ x\ny | t1", "line 2, column 3: thresholds"),
        ("y ~ x\nDEFINE(ordinal) y", "line 2.*'ordinal'"),
        ("efa('f')*F =~ a + b", "exploratory"),
        ("y ~ equal('y~w')*x", "no parameter 'y~w'"),
        ('y ~ x + equal("y ~ x")*z', "lavaan makes no tie"),
        ('y ~ a*x + equal("y~x")*z', "lavaan makes no tie"),
        ('y ~ x + equal("x~~y")*z\nx ~~ y', "lavaan makes no tie"),
        ("y ~ a*x + b*x + a*z", "column 11: .*keeps only the last"),
        ("x ~~ y\ny ~~ a*x", "line 2.*lavaan would ignore"),
        ("y ~ 2*x + start(1)*x", "replace by its start"),
        ("y ~ pi*x", "pi for the number"),
        ("y ~ Inf*x", "'Inf' is neither"),
        ("y ~ TRUE*x", "'TRUE' is neither"),
        ("y ~ .", "expected the name of a variable, found '.'"),
        ("y ~ x\n.p1. == .p9.", "unknown label '.p9.'"),
        ("y ~ sqrt(2)*x", "sqrt"),
        ("A title\ny ~ x", "line 1, column 1: .*no operator"),
        ("y ~ x +\nz ~ x", "line 2, column 3: a second operator"),
        ("y ~ x + * w", "column 9: something is missing"),
        ("y ~ x +", "column 7: something is missing"),
        ("y ~ self-esteem", "hyphen"),
        ("y ~ (1*x", "never closed"),
        ("y ~ y", "column 5: .*self-loop"),
        ("y ~ 1*x + 2*x", "two different values"),
        ("y ~ 1*x + NA*x", "both fixed and"),
        ("y ~ a*1*x\nz ~ a*2*x", "line 2.*tied by a label, but have different weights"),
        ("y ~ 1*x\nx ~ 1*y", "line 2.*I - B is singular"),
        ("F =~ a + b\na ~ F", "both a loading and a regression"),
        ("y ~ a*x\na == 1\na == 2", "line 3.*contradicts"),
        ("y ~ a*1*x\na < 0", "line 2.*does not obey"),
        ("y ~ a*x + b*w\na*b == 0", "line 2.*no single solution"),
        ("y ~ a*x\naa == 1", "line 2, column 1: unknown label 'aa'"),
        ("y ~ a*x\nexp(a) == 1", "cannot call 'exp'"),
        ("y ~ a*x\nd := d\nd == a", "defined by itself"),
        ("y ~ x\ny ~~ -1*y", "line 2.*below 0"),
        ("F =~ a + b\nF ~~ 0*F + y", "line 2.*variance of F is 0"),
        ("F =~ a\ny ~~ a", "variance of a is 0"),
    ],
)
def test_refusals_name_the_cause_and_its_place(text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "y ~ " + " + ".join(f"x{i}" for i in range(200)),
        "y + " * 1000 + "y ~ " + "x + " * 1000 + "x",
        "".join(f"y ~ a{i}*x{i}; a{i + 2} == a{i}*a{i + 1} + a{i}^2\n" for i in range(30))
        + "y ~ a30*u + a31*v",
    ],
    ids=["covariances", "mentions", "constraints"],
)
def test_a_short_text_that_means_too_much_is_refused(text):
    with pytest.raises(tc.LimitError):
        tc.parse(text)


def test_a_tilde_in_a_name_or_remark_is_not_lavaan(read):
    assert read('"a~b" -> c  # y ~ x').variables == ("a~b", "c")
    assert read('"a~b"').variables == ("a~b",)


def test_the_suffix_names_the_format(tmp_path, capsys):
    (path := tmp_path / "model.lav").write_text("F = a + b")
    with pytest.raises(tc.TheoryCheckError, match="no operator"):
        tc.read(path)
    assert main(["convert", "instrument", "-o", str(path)]) == 0
    assert shape(tc.read(path)) == shape(tc.example("instrument"))
    assert main(["effects", str(path), "T", "Y"]) == 0 and "is identified" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "left_open"),
    [
        (TWO_FACTORS, set()),
        # The textbook's: a known residual variance of Y settles the bow, up to a quadratic's two roots.
        ("Y ~ X\nX ~~ Y\nY ~~ 1*Y", set()),
        ("Y ~ X\nX ~~ 0.3*Y", set()),
        ("Y ~ X\nX ~~ Y\nX ~~ 1*X", {("X", "Y"), ("Y",)}),
    ],
)
def test_a_variance_is_that_of_the_whole_residual(text, left_open):
    report = tc.check(tc.parse(text))
    assert {parameter.variables for parameter in report.not_by_covariances} == left_open
    assert tc.verify(report)


def test_the_variance_of_an_own_noise_says_less():
    own = tc.parse('format=2  X -> Y  X <-> Y  assume="var(Y) == 1"')
    assert tc.effect(own, "X", "Y").by_covariances == "infinite"
    assert tc.effect(tc.parse("Y ~ X\nX ~~ Y\nY ~~ 1*Y"), "X", "Y").by_covariances == "finite"


def test_a_single_indicator_is_its_latent():
    effect = tc.effect(tc.parse("F =~ x\ny ~ F"), "F", "y")
    sigma, (x, y) = sympy.IndexedBase("Sigma"), sympy.symbols("x y")
    assert effect.identified and effect.covariance_formula == sigma[x, y] / sigma[x, x]
    assert tc.verify(effect)


def test_third_party_files_are_read_as_lavaan_reads_them(outside):
    expected = json.loads((outside / "graphs/expected_lavaan.json").read_text())
    refused = {"multigroup-start.lav": "groups", "single-indicator.lav": "products of variables"}
    for path in (outside / "graphs/lavaan").iterdir():
        if path.name in refused:
            with pytest.raises(tc.TheoryCheckError, match=refused[path.name]):
                tc.read(path)
            continue
        model, wanted = tc.read(path), expected.pop(path.name)
        assert {name for name, kind in model.kinds.items() if kind == "latent"} == set(wanted["latent"])
        assert set(model.edges) - model.fixed == set(map(tuple, wanted["free"]))
        assert sorted([*edge, model.edges[edge]] for edge in model.fixed) == sorted(wanted["fixed"])
        assert sorted(map(sorted, model.bidirected)) == sorted(wanted["covariances"])
    assert not expected


def test_the_printed_answer_agrees_with_the_rank_of_lavaans_jacobian(outside):
    folder = outside / "graphs/lavaan_more"
    refused = {"018-model.lav": "composites", "214-mymodel.lav": "both a loading and a regression"}
    # lavaan counts its parameters before equalities between them.
    equalities = {"006-model-eq.lav": 3, "015-hs-model.lav": 2, "102-weak2time.lav": 3}
    for case in json.loads((folder / "expected_ranks.json").read_text()):
        if case["file"] in refused:
            with pytest.raises(tc.TheoryCheckError, match=refused[case["file"]]):
                tc.read(folder / case["file"])
            continue
        text = " ".join(str(tc.check(tc.read(folder / case["file"]), given="graph")).split())
        free = case["parameters"] - equalities.get(case["file"], 0)
        assert (f"alone: all {free} free parameters" in text) == (case["rank"] == case["parameters"]), case
        assert "H_" not in text
