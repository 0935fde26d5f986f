"""What leaves the notebook is what was on screen, and it can be read in a narrow pane and on a page."""

import base64
import re
import subprocess
from xml.etree import ElementTree

import pytest

import theorycheck as tc
from tests.programs import needs
from tests.render.test_drawing import texts
from theorycheck.editing.session import Session
from theorycheck.render import notation
from theorycheck.render.draw.pictures import witness_picture
from theorycheck.render.draw.scene import FONT_SIZE, text_label
from theorycheck.render.draw.tikz import PREAMBLE

SCHOOLING, WAGE = "years_of_schooling", "log_wage"
BOW = tc.parse(f"{SCHOOLING} [exposure] {WAGE} [outcome] {SCHOOLING} -> {WAGE}  {SCHOOLING} <-> {WAGE}")
INSTRUMENT = BOW.add(f"distance_to_college -> {SCHOOLING}")
FACTORS = "{F G} [latent]  F -> x1 [beta=1, fixed]  G -> y1 [beta=1, fixed]  F -> {x2 x3 x4}  G -> {y2 y3 y4}"
LONG_NAMES = [
    BOW,
    INSTRUMENT,
    INSTRUMENT.add(f"parental_income -> {{{SCHOOLING} {WAGE} distance_to_college}}"),
    tc.parse(
        "{parental_income test_score years_of_schooling log_wage} [measured] "
        "test_score [exposure] log_wage [outcome] "
        "parental_income -> {test_score years_of_schooling log_wage} "
        "test_score -> {years_of_schooling log_wage}  years_of_schooling -> log_wage"
    ),
    tc.parse(
        "{parental_income test_score years_of_schooling log_wage} [measured] "
        "parental_income -> test_score [beta=a]  test_score -> years_of_schooling [beta=b] "
        "parental_income -> years_of_schooling [beta=d]  years_of_schooling -> log_wage [beta=1] "
        "parental_income -> log_wage [beta=-d]  test_score -> log_wage [beta=c]"
    ),
    tc.parse(
        "digraph { market_price [exposure] quantity_sold [outcome] cost_of_inputs -> market_price "
        "household_income -> quantity_sold  market_price -> quantity_sold  quantity_sold -> market_price }"
    ),
]


def image(html):
    return base64.b64decode(re.search('base64,([^"]+)', html)[1]).decode()


def body(svg):
    """All but the description."""
    return re.sub("<title>.*</title>", "", svg)


def edited(*gestures):
    session = Session(tc.parse('X [pos="0,0"] Y [pos="0.9,0.3"] X -> Y [beta="a*b + c"]  X <-> Y'))
    for gesture in gestures:
        session.apply(gesture)
    return session


def remedied():
    session = edited()
    session.replace(tc.remedies(session.model, "X", "Y")[0].model)
    return session


@pytest.mark.parametrize(
    "make",
    [
        edited,
        remedied,
        lambda: edited({"do": "arrange"}),
        lambda: edited({"do": "text", "text": "I -> X -> Y  X <-> Y [beta=0.3]  I <-> Z"}),
        lambda: edited({"do": "move", "name": "Y", "at": (70, 0)}),
    ],
)
def test_an_export_and_the_notebooks_view_are_the_editors_picture(make):
    session = make()
    model, shown = session.model, body(session.step.picture.svg)
    assert body(tc.export(model, "svg")) == shown
    bundle = model._repr_mimebundle_()
    assert body(bundle.get("image/svg+xml") or image(bundle["text/html"])) == shown
    tikz = tc.export(model, "tikz")
    assert r"\draw[hidden cause]" in tikz
    assert r"\node[latent" not in tikz and "w_{" not in tikz


def test_a_covariance_stays_on_its_arc_in_the_editor():
    session = edited(
        {"do": "text", "text": "X -> Y  X <-> Y [beta=0.3]"}, {"do": "rename", "name": "X", "text": "T"}
    )
    assert session.model == tc.parse(session.step.text) == tc.parse("T -> Y  T <-> Y [beta=0.3]")
    (arc,) = (item for item in session.step.picture.view["items"] if item["type"] == "arc")
    assert ">0.3<" in arc["markup"]
    session.apply({"do": "delete", "type": "arc", "ends": ("Y", "T")})
    assert session.model == tc.parse("T -> Y")


def test_a_hidden_cause_is_an_arc_unless_it_was_written_as_a_latent():
    model = tc.rewire_latents(tc.parse("X <-> Y")).subs(w_H_X_Y_X=2, w_H_X_Y_Y=3)
    assert set(texts(model)) == {"2", "3", "H_X_Y", "X", "Y"}
    assert set(texts(tc.draw(tc.parse("X <-> Y [beta=6]"), arcs=True))) == {"6", "X", "Y"}
    latent = tc.draw(tc.parse("X <-> Y"), arcs=False)
    assert "H_X_Y" in texts(latent) and "H_X_Y is the hidden cause behind X <-> Y." in latent.notes


def test_the_ends_of_an_automatic_symbol_can_be_told_apart():
    assert f"w{SCHOOLING},{WAGE}" in texts(tc.draw(BOW, weights=True))
    assert r"w_{\text{yos},\text{lw}}" in tc.export(tc.derive(BOW, "mixing"), "latex")
    weight = BOW.edges[SCHOOLING, WAGE]
    with notation.naming(BOW.edges):
        assert notation.weight_latex(weight) == (
            r"w_{\text{years}\_\text{of}\_\text{schooling},\text{log}\_\text{wage}}"
        )
        assert [run.text for run in notation.weight_runs(weight)] == ["w", f"{SCHOOLING},{WAGE}"]
    # Where the ends are not known, or are ambiguous, none are made up.
    assert "," not in notation.weight_latex(weight)
    assert "wa_b_c" in texts(tc.draw(tc.parse("a -> b_c  a_b -> c"), weights=True))


@pytest.mark.parametrize("rest", ["F -> G  F <-> G", "F <-> G  A -> B  A <-> B"])
def test_a_rival_of_two_factors_can_be_read_in_a_narrow_pane(rest):
    witness = tc.check(tc.parse(f"{FACTORS}  {rest}"), given="graph").model_identified.witness
    root = ElementTree.fromstring(tc.export(witness_picture(witness, part=True), "svg"))
    assert len(root.findall("{*}g")) == 2
    assert FONT_SIZE * 500 / int(root.get("width")) >= 10


def test_a_standard_error_lies_on_its_white_ground_in_a_wide_font():
    # In DejaVu Serif, a digit is 0.636 em wide, a point or space 0.318, and a sign 0.838.
    assert text_label("−0.776 ± 0.048").width >= FONT_SIZE * (8 * 0.636 + 4 * 0.318 + 2 * 0.838)


def derivations():
    for model in LONG_NAMES:
        for topic in ("effect", "mixing", "transpose", "faithfulness", "swap", "recovery"):
            try:
                yield topic, tc.derive(model, topic)
            except tc.TheoryCheckError:
                continue


@needs("pdflatex")
def test_long_names_leave_no_overfull_box(tmp_path):
    topics, results = zip(*derivations(), strict=True)
    assert len(set(topics)) == 6
    wide = tc.parse(
        "general_ability [latent]" + "".join(f" general_ability -> test_score_{n}" for n in range(9))
    )
    pictures = [wide, INSTRUMENT, tc.draw(INSTRUMENT, weights=True), tc.twin(BOW)]
    parts = [tc.export(result, "latex") for result in (*results, *pictures)]
    lines = [r"\documentclass{article}", *PREAMBLE, r"\begin{document}", *parts, r"\end{document}"]
    documents = ["\n\n".join(lines), tc.export(tc.derive(LONG_NAMES[3], "mixing"), "latex", standalone=True)]
    for number, document in enumerate(documents):
        (tmp_path / f"{number}.tex").write_text(document, encoding="utf-8")
        subprocess.run(
            ["pdflatex", "-halt-on-error", "-no-shell-escape", str(number)], cwd=tmp_path, check=True
        )
        assert re.findall("Overfull.*", (tmp_path / f"{number}.log").read_text(errors="replace")) == []


WAGES = tc.parse(
    "years_of_schooling [exposure]  hourly_log_wage [outcome]  years_of_schooling <-> hourly_log_wage"
    "  distance_to_college -> years_of_schooling -> hourly_log_wage"
)
TWELVE = WAGES.add(
    "{mothers_education fathers_education} -> parental_income  number_of_siblings -> years_of_schooling"
    "  {parental_income region_of_birth} -> {years_of_schooling hourly_log_wage}"
    "  years_of_schooling -> years_of_experience -> hourly_log_wage  union_membership -> hourly_log_wage"
    "  hourly_log_wage -> household_savings -> age_at_retirement"
)


@needs("pdflatex", "pdfinfo")
@pytest.mark.parametrize("model", [WAGES, TWELVE], ids=["three", "twelve"])
def test_whole_documents_with_long_names_fit_a_page(model, tmp_path):
    effect = tc.effect(model, "years_of_schooling", "hourly_log_wage", given="graph")
    for result in (model, tc.mixing_matrix(model), tc.check(model), effect, tc.derive(effect, "effect")):
        tc.write(result, tmp_path / "page.tex", standalone=True)
        subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "page"], cwd=tmp_path, check=True)
        assert re.findall("Overfull.*", (tmp_path / "page.log").read_text(errors="replace")) == []
        about = subprocess.check_output(["pdfinfo", "page.pdf"], cwd=tmp_path, text=True)
        assert float(re.search(r"Page size: +([\d.]+)", about)[1]) <= 792


def test_a_wide_matrix_has_its_long_entries_below_it():
    matrix = tc.mixing_matrix(TWELVE)
    latex = tc.export(matrix, "latex")
    assert latex.count(r"\mathbf{W}^{UR}[") == latex.count(r"\ast") - 1 > 0
    terms = [term for entry in matrix.entries.values() for term in entry.as_ordered_terms()]
    assert latex.count("w_{") == sum(len(term.free_symbols) for term in terms)
    assert r"\text{yos = years}\_" in latex and r"w_{\text{dtc},\text{yos}}" in latex


def test_a_weight_is_named_after_its_edge_in_every_view():
    model = tc.parse("a_b -> c")
    effect = tc.effect(model, "a_b", "c")
    for result, format in [(effect, "latex"), ([effect], "markdown"), (tc.mixing_matrix(model), "latex")]:
        assert r"\text{b},c}" in tc.export(result, format)
    assert ">a_b,c<" in effect._repr_mimebundle_()["text/html"]
