"""Tables in Markdown, read by a parser, and everything in LaTeX, compiled."""

import re
import subprocess
from itertools import pairwise, product

import pytest
from markdown_it import MarkdownIt

import theorycheck as tc
from tests.formats.awkward import AWKWARD
from tests.programs import needs
from tests.render.test_results import RESULTS, made
from theorycheck.estimate.result import Fit
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.models.names import name_text
from theorycheck.render import typeset
from theorycheck.render.draw import tikz

BOW, INSTRUMENT = tc.example("bow"), tc.example("instrument")
NAMES = [*AWKWARD, "a|b", "[x](y)", "*a*", "_a_", "`c`", "a--b", "<i>", "&amp;", "~~s~~"]


def tokens(result):
    return MarkdownIt().enable(["table", "strikethrough"]).parse(tc.export(result, "markdown"))


def rows(result):
    found = []
    for before, token in pairwise(tokens(result)):
        if before.type == "tr_open":
            found.append([])
        if before.type in ("th_open", "td_open"):
            found[-1].append("".join(child.content for child in token.children if child.type == "text"))
    return found


def named(name):
    """An effect whose instrument has that name."""
    model = tc.Model([(name, "T", "a"), ("T", "O", "c"), ("U", "T", "p"), ("U", "O", "q")], latent=["U"])
    return [tc.effect(model, cause, "O", given="graph") for cause in (name, "T")]


def test_an_effect_has_its_values_formulas_and_assumptions():
    effect = tc.effect(INSTRUMENT, "T", "Y", given="graph")
    markdown = tc.export(effect, "markdown")
    assert markdown.startswith("The effect of T on Y is identified") and "it is $c$." in markdown
    found = dict(rows(effect)[1:])
    assert found["with non-Gaussian noises"].startswith(r"$\frac{W[Y, I]}{W[T, I]}$")
    assert found["from covariances"] == (
        r"$\frac{\operatorname{cov}(I, Y)}{\operatorname{cov}(I, T)}$, with the instrument I"
    )
    for format in ("markdown", "latex"):
        assert "uncorrelated noises" in tc.export(effect, format)
        assert "independent non-Gaussian noises" in tc.export(tc.effect(BOW, "X", "Y", given="graph"), format)
        assert "with the graph known" in tc.export(effect, format)


def test_effects_stand_under_their_questions():
    effects = [tc.effect(BOW, "X", "Y"), tc.effect(INSTRUMENT, "T", "Y", given="graph")]
    assert [row[1] for row in rows(effects)] == [
        "Identified",
        "no",
        "Identified",
        "yes, from covariances alone",
    ]
    assert re.findall("With the graph (\\w+)", tc.export(effects, "markdown")) == ["unknown", "known"]


def test_a_report_has_both_answers_and_its_notices():
    model = tc.parse("X [measured exposure]  Y [measured outcome selected]  X -> Y")
    report = tc.check(model)
    answers = re.findall(
        r"(?im)^(?:The effect of X on Y|The whole model) is (not )?identified with",
        tc.export(report, "markdown"),
    )
    assert answers == ["not ", "not ", "", ""]
    assert tc.export(report, "markdown").count("Notice: ") == len(model.notices) == 1


def test_the_census_the_audit_and_exceptions_have_their_figures():
    assert [row[1] for row in rows(tc.census(4, "ur"))] == ["Number", "93", "51", "54"]
    assert [row[:2] for row in rows(made("audit"))[1:]] == [[c.name, c.verdict.status] for c in made("audit")]
    assert any(
        row[1].startswith("faithfulness (a) fails when $c p + q$ = 0") for row in rows(tc.exceptions(BOW))
    )


def long_fit():
    model = tc.Model([(*edge, 2) for edge in pairwise(range(80))])
    return Fit(
        model, "ur", "cumulant", 900, standard_errors=dict.fromkeys(model.edges, 0.5), warnings=["few"]
    )


def test_a_fit_keeps_every_row_its_warnings_and_its_picture():
    fit = long_fit()
    assert [row[1:] for row in rows(fit)[1:]] == [["2", "0.5", "[1.02, 2.98]"]] * 79
    latex = tc.export(fit, "booktabs")
    assert latex.count("1.02, 2.98") == 79 and "longtable}{" in latex and "Warning: few" in latex
    assert tc.export(made("fit"), "latex") == tc.export(made("fit"), "tikz")


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_markdown(name):
    effects = named(name)
    heading, first, second = rows(effects)
    assert first[0] == f"{name_text(name)} on O"
    assert second[-1].endswith(f"with the instrument {name_text(name)}")
    inner = [child for token in tokens(effects) for child in token.children or ()]
    assert {child.content for child in inner if child.type != "text"} <= {"<span>", "</span>"}
    assert tc.export(effects, "markdown").count("|") == 4 * (len(heading) + 1)


def long_names():
    model = tc.parse(
        "years_of_schooling [exposure]  log_hourly_wage [outcome]  years_of_schooling <-> log_hourly_wage"
        "  {parental_income region_of_birth} -> {years_of_schooling log_hourly_wage}"
        "  years_of_schooling -> {log_hourly_wage years_of_experience}"
        "  years_of_experience -> log_hourly_wage"
    )
    cured = model.add("distance_to_college -> years_of_schooling")
    pairs = [(cause, "log_hourly_wage") for cause in ("years_of_schooling", "parental_income")]
    results = [tc.remedies(model, *pairs[0]), tc.exceptions(model)]
    for each, given in product((model, cured), (None, "graph")):
        effects = [tc.effect(each, *pair, given=given) for pair in pairs]
        results += [tc.check(each, given=given), effects, effects[0]]
    return results


def test_the_name_of_a_matrix_is_mathematics():
    latex = typeset.as_latex(tc.check(BOW).blocks(details=True))
    assert "$W^{ME}$ is the transpose of $W^{UR}$" in latex


def latex_pieces():
    """Each LaTeX and TikZ export, and whether it has to fit the line."""
    results = [made(name) for name in RESULTS if "latex" in RESULTS[name][1]]
    for model in map(tc.example, EXAMPLES):
        report = tc.check(model, given="graph")
        results += [
            model,
            tc.check(model),
            *(tc.derive(effect, "effect") for effect in report.marked_effects),
        ]
    results += [tc.derive(made(name), "effect") for name in RESULTS if name.startswith("effect ")]
    for name in NAMES:
        results += [named(name), tc.derive(named(name)[1], "effect")]
    results += [tc.audit(3, without=["a", "b"]), tc.exceptions(tc.example("figure2a"))]
    results += long_names()
    yield tc.export(long_fit(), "booktabs")
    for result in results:
        for format in ("latex", "booktabs", "tikz"):
            try:
                text = tc.export(result, format)
            except tc.TheoryCheckError:
                assert format != "latex"
                continue
            is_formula = format == "latex" and not text.startswith(("%", r"\paragraph"))
            yield f"${text}$" if is_formula else text


@needs("pdflatex", "pdftotext")
def test_every_export_compiles_and_tables_fit_the_line(tmp_path):
    pieces = list(dict.fromkeys(latex_pieces()))
    tables = [piece for piece in pieces if typeset.PREAMBLE in piece]
    documents = {
        "tables": ([typeset.PREAMBLE], tables),
        "others": (tikz.PREAMBLE, [piece for piece in pieces if piece not in tables]),
    }
    for name, (preamble, parts) in documents.items():
        lines = [r"\documentclass{article}", *preamble, r"\begin{document}", *parts, r"\end{document}"]
        (tmp_path / f"{name}.tex").write_text("\n\n".join(lines), encoding="utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", name], cwd=tmp_path, check=True)
    log = (tmp_path / "tables.log").read_text(errors="replace")
    assert re.findall(r"Overfull \\hbox.*\n.*", log) == []
    shown = subprocess.run(
        ["pdftotext", "tables.pdf", "-"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert all(name in shown.replace(" ", "") for name in ("50%", "<i>", "&amp;", "a--b", "[x](y)", "a|b"))
