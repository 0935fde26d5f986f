"""Models as people bring them: scripts, the options of their calls, ggdag and semopy."""

import json

import pytest

import theorycheck as tc
from tests.formats.graphs import peers
from theorycheck.cli.main import main
from theorycheck.identify.known.covariances.answers import covariances_of

PATH = "x -> y  z -> y  x <-> z"
FACTORS = "F =~ a + b + c\nG =~ d + e + f"
STANDARD = "F =~ NA*a + b + c\nG =~ NA*d + e + f\nF ~~ 1*F + 0*G\nG ~~ 1*G"
BIFACTOR = (
    "\n".join(f"{f} =~ {f}1 + {f}2 + {f}3" for f in "vns")
    + "\ngen =~ "
    + " + ".join(f"{f}{i}" for f in "vns" for i in (1, 2, 3))
)
WAVES = (1, 2, 3)
PANEL = "\n".join(
    [
        *(f"B{v} =~ 1*{v}1 + 1*{v}2 + 1*{v}3\nB{v} ~~ B{v}" for v in "xy"),
        *(f"w{v}{t} =~ 1*{v}{t}\nw{v}{t} ~~ w{v}{t}" for v in "xy" for t in WAVES),
        *(f"wx{t} + wy{t} ~ wx{t - 1} + wy{t - 1}" for t in WAVES[1:]),
        *(f"wx{t} ~~ wy{t}" for t in WAVES),
        "Bx ~~ By",
    ]
)


@pytest.mark.parametrize("function", ["sem", "cfa", "growth", "lavaan", "semopy"])
def test_the_parameters_are_those_of_the_real_programs(function):
    cases = [json.loads(line) for line in peers.SAMPLE.read_text().splitlines()]
    outcomes = [peers.compare(case) for case in cases if case["options"]["function"] == function]
    assert outcomes.count("equal") >= 2 * len(outcomes) / 3 > 0


@pytest.mark.parametrize(
    "text",
    [
        "m <- 'y ~ x + z' # path model",
        "m <- ‘y ~ x + z’",
        "m = “y ~ x + z”;",
        "m <-\n  'y ~ x # the parents’ income\n + z'",
        'm <- "y ~ x\\n y ~ z"',
        "'y ~ x + z' -> m",
        "'y ~ x + z'",
        "library(lavaan)\nd <- read.csv('a')\nm <- '\n y ~ x + z\n'\nfit <- sem(m, data = d)\nsummary(fit)",
        "```{r model}\nm <- 'y ~ x + z'\nsummary(lavaan::sem(model = m, d, estimator = 'MLR'))\n```",
        "> m <- 'y ~\n+ x + z'\n> fit <- sem(m,\n+ data = d)",
        "fit <- sem('y ~ x + z', d[d$age > 3, ], group = NULL, ordered = FALSE)",
        "model <- 'y ~ x + z'\ncat(model)\nmodel %>% sem(data = d) %>% coef()\nf <- d |> cfa(model = model)",
        "m <- rnorm(9)\nm <- 'y ~ x + z'\nm <- sem(m, d)\nsubset(modindices(m), op == '~~')\nlm(y ~ x, d)",
        "sem <- 'y ~ x + z'\nif (!exists('fit')) {\n  fit <- sem(sem, sample.cov = S, sample.nobs = 90)\n}",
        "import semopy\ndesc = '''\ny ~ x + z\n'''\nmodel = semopy.Model(desc)\nmodel.fit(data)",
        "y ~ x +\n  + z",
        "g <- dagify(y ~ x + z, x ~~ z)\nggdag(g) + theme_dag()\nadjustmentSets(g, 'x', 'y')",
        "g <- dagitty('dag { x -> y; z -> y; x <-> z }')\ncoordinates(g) <- list(x = c(x = 1))\nplot(g)",
    ],
)
def test_a_script_gives_its_model(read, text):
    assert tc.parse(text) == read(text) == tc.parse(PATH)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m1 <- 'y ~ x'\nm2 <- 'y ~ x + z'", r"2 models.* m1 \(line 1.* m2 \(line 2"),
        ("m <- 'y ~ x'\ng <- dagify(y ~ x)", "2 models"),
        ("m <- 'F =~ a + b'\ncfa(m)\ncfa(m, std.lv = TRUE)", "line 3.*line 2.* differ in std.lv"),
        ("m <- 'y ~ x'\nm <- paste(m, 'y ~ z')", r"line 2, column 6: 'paste\(\)' is not understood"),
        ("m <- paste0('y ~ ', cause)", r"'paste0\(\)'"),
        ("m <- 'y ~ x'\nm <- readLines(f)\nsem(m)", r"'readLines\(\)'"),
        ("m <- 'y ~ x'\nm[2] <- more\nsem(m)", "line 2.*not understood"),
        ("m <- 'y ~ x'\nsem(c(m, more), d)", r"'c\(\)'"),
        ("m <- 'y ~ x'\nf <- sem(m)\nupdate(f, orthogonal = TRUE)", r"'update\(\)'"),
        ("m <- 'y ~ x'\nsource('more.R')\nsem(m)", r"'source\(\)'"),
        ("m <- 'y ~ x'\nbsem(m, d)", r"'bsem\(\)'"),
        ("m <- 'y ~ x'\nsem::sem(m, S)", r"'sem::sem\(\)'"),
        ("if (a) m <- 'y ~ x' else m <- 'y ~ z'", "not understood"),
        ("m <- 'y ~ x'\nz ~ w", "line 2.*not understood"),
        ("m <- 'y ~ x'\nsem(other, d)", "fits 'other'"),
        ("library(lavaan)\nsummary(fit)", "no model"),
        ("m <- 'y ~ x\nsem(m)", "line 1, column 6: this quote is not closed"),
        ("m <- 'y ~ x'\nsem(m, d", "line 2.*never closed"),
        ("m <- 'y ~ x'\nsem(m, d, group = 'sex')", "line 2.*'group' changes the model"),
        ("m <- 'y ~ x'\nsem(m, d, c('y'))", "has no name"),
        ("m <- 'y ~ x'\nsem(m, d, ...)", "has no name"),
        ("m <- 'y ~ x'\nsem(m, effect.coding = TRUE)", "'effect.coding' changes"),
        ("m <- 'y ~ x'\nsem(m, constraints = 'a == 1')", "'constraints' changes"),
        ("m <- 'y ~ x'\nsem(m, ortogonal = TRUE)", "did you mean 'orthogonal'"),
        ("m <- 'y ~ x'\nsem(m, std.lv = chosen)", "'std.lv' must be True or False, not 'chosen'"),
        ("T <- 0\nm <- 'y ~ x'\nsem(m, std.lv = T)", "must be True or False"),
        ("m <- 'y ~ x'\nsem(m, std.lv = TRUE, std.lv = FALSE)", "twice"),
        ("x <- 1\n\nm <- '\n  y ~ x + self-esteem'", "line 4, column 11"),
        ("dagify(y ~ x * z)", r"column 14: '\*'"),
        ("dagify(y ~ x + ~z)", "'~'"),
        ("dagify(y ~ x, latent = hidden)", "'hidden' is not understood"),
        ("dagify(y ~ x, latent = 'xx')", "did you mean 'x'"),
        ("dagify(y ~ x, x ~ y)", "cycle"),
        ("g <- dagify(y ~ x + u)\nlatents(g) <- 'u'", r"line 2.*'latents\(\)'"),
        ("g <- dagify(y ~ x + u) %>% setVariableStatus('latent', 'u')", "setVariableStatus"),
        ("g <- dagify(y ~ x + u)\ng <- moralize(g)", "moralize"),
    ],
)
def test_code_that_could_change_the_model_is_refused_by_name(text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.parse(text)


def test_no_code_is_run(tmp_path):
    tc.parse(f"system('touch {tmp_path}/r')\nopen('{tmp_path}/py', 'w')\nm <- 'y ~ x'")
    assert list(tmp_path.iterdir()) == []


def test_dagify_keeps_its_marks():
    model = tc.parse("""g <- ggdag::dagify(
      health ~ drug + frail, drug ~ clinic + `blood group` + frail,
      exposure = "drug", outcome = "health", latent = c("frail"), labels = c(drug = "A drug"),
    )""")
    assert model == tc.parse('frail [latent]  {drug frail} -> health  {clinic "blood group" frail} -> drug')
    assert model.roles == {"drug": ("exposure",), "health": ("outcome",)} and "labels" in model.notices[0]


@pytest.mark.parametrize(
    ("text", "call", "parameters"),
    [
        (PANEL, "lavaan(m, data = d)", 20),
        (BIFACTOR, "cfa(m, data = d, orthogonal = TRUE, std.lv = TRUE)", 27),
    ],
    ids=["panel", "bifactor"],
)
def test_a_model_is_identified_under_its_own_call_alone(text, call, parameters):
    model = tc.parse(f"m <- '{text}'\nfit <- {call}")
    assert covariances_of(model).free_parameters == parameters
    assert not tc.check(model).not_by_covariances and tc.check(tc.parse(text)).not_by_covariances


def test_notices_say_what_a_reader_of_the_text_would_not_expect():
    assert (
        "x1 ~~ x1, x2 ~~ x2" in (notice := tc.parse(PANEL).notices[-1]) and '"function": "lavaan"' in notice
    )
    assert "x1 ~~ 0*x1" in tc.parse(PANEL, lavaan={"function": "lavaan"}).notices[0]
    assert tc.parse("F =~ a + b\ny ~ F + age").notices[-1].endswith("add its line: F ~~ age")
    assert tc.parse("y ~ x + w\nx ~~ x").notices[-1].endswith("add its line: x ~~ w")
    assert "means" in tc.parse("i =~ 1*a + 1*b", lavaan={"function": "growth"}).notices[-1]


def test_options_are_given_as_arguments(read):
    options = {"function": "cfa", "orthogonal": True, "std_lv": True}
    assert tc.parse(FACTORS, lavaan=options) == read(FACTORS, lavaan=options) == tc.parse(STANDARD)
    model = tc.parse(f"cfa('{FACTORS}', orthogonal = F, std.lv = T)", lavaan={"orthogonal": True})
    assert model == tc.parse(STANDARD) and "replace this call's orthogonal" in model.notices[0]
    for text, options, message in [
        (FACTORS, "cfa", "takes options such as"),
        (FACTORS, {"function": "efa"}, "unknown function"),
        (FACTORS, {"std.lv": "no"}, "True or False"),
        (FACTORS, {"function": "semopy", "std.lv": True}, "semopy has no option"),
        ("X -> Y", {"std.lv": True}, "not in lavaan's syntax"),
        ("digraph { X -> Y }", {"std.lv": True}, "not in lavaan's syntax"),
    ]:
        with pytest.raises(tc.TheoryCheckError, match=message):
            read(text, lavaan=options)


@pytest.mark.parametrize(
    "given",
    [
        ["function=cfa,orthogonal=TRUE,std.lv=true"],
        ["cfa(orthogonal = TRUE, std.lv = T)"],
        ['{"function": "cfa", "orthogonal": true, "std.lv": true}'],
        ["orthogonal", "--lavaan", "std.lv=TRUE"],
    ],
)
def test_options_are_given_on_the_command_line(given, tmp_path, capsys):
    (path := tmp_path / "model.lav").write_text(FACTORS)
    assert main(["convert", str(path), "--lavaan", *given]) == 0
    assert tc.parse(capsys.readouterr().out) == tc.parse(STANDARD)
    assert main(["draw", "bow", str(path), "--lavaan", *given]) == 0
    assert main(["check", "bow", "--lavaan", *given]) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "x ~ z\ny ~ x + w\nw ~~ y\nDEFINE(latent) F\ny ~ F",
            "F [latent]  z -> x  {x w F} -> y  w <-> y  z <-> w",
        ),
        ("latent: F\ny ~ F\nv ~ F", "F [latent]  F -> {y v}"),
        ("y ~ START*x + START*z + w", "w -> y  x <-> z <-> w  x <-> w"),
        ("F =~ a + START*b + c", "START fixes F =~ b"),
        ("F =~ START*a + b", "F [latent]  F -> a [beta=1, fixed]  F -> b"),
        ("y ~ a*x\nstart 2: a\nbound -1 inf: a", 'x -> y [beta=a]  assume="beta(x -> y) >= -1"'),
        ('y ~ a*x\nconstraint "a = 2"', "x -> y [beta=2, fixed]"),
        ("y ~ x\nordinal: y", "'ordinal' variables"),
        ('d = """F =~ NA*a + b"""', "semopy takes NA for a label"),
        ('d = """F =~ a + 1*b"""', "F [latent]  F -> a  F -> b [beta=1, fixed]"),
        ("m = Model('F =~ a\\ny ~ F')", "F [latent]  F -> a [beta=1, fixed]  F -> y"),
    ],
)
def test_what_is_plainly_semopys_gets_its_defaults(text, expected):
    if "->" in expected:
        assert tc.parse(text) == tc.parse(expected)
    else:
        with pytest.raises(tc.TheoryCheckError, match=expected):
            tc.parse(text)


def test_semopys_defaults_are_an_option():
    assert tc.parse("F =~ a + 1*b", lavaan={"function": "semopy"}).fixed == {("F", "b")}
    assert tc.parse("F =~ a + 1*b").fixed == {("F", "a"), ("F", "b")}
    assert "assume" not in str(tc.parse("F =~ a\ny ~ F", lavaan={"function": "semopy"}))
