import base64
import html
import re
import subprocess
import sys
from html.parser import HTMLParser
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings

import theorycheck as tc
from tests.formats.awkward import awkward_models
from theorycheck.estimate.result import Fit
from theorycheck.recovery import recover
from theorycheck.render.draw import geometry
from theorycheck.render.draw.scene import TONES
from theorycheck.render.export import export
from theorycheck.render.subjects import derive, draw

FIGURE, BOW = tc.example("figure2a"), tc.example("bow")
OUR_TAGS = {"div", "b", "i", "span", "pre", "img", "table", "tr", "td"}


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.pieces, self.pictures = [], [], []
        self.feed(result._repr_mimebundle_()["text/html"])
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "img":
            self.pictures.append(
                ElementTree.fromstring(base64.b64decode(dict(attributes)["src"].split(",")[1]))
            )

    def handle_data(self, data):
        self.pieces.append(data)


def edge_colours(picture):
    return [path.get("stroke") for path in picture.iterfind(".//{*}path")]


def panels(picture):
    return len(picture.findall("{*}g"))


def test_a_report_leads_with_its_conclusion_and_shows_its_witnesses():
    page = Page(tc.check(FIGURE))
    assert page.text.startswith("Not identified")
    assert [panels(picture) for picture in page.pictures] == [1, 2]
    # The paper blames the triangle of Z1, Z3 and Z4.
    marked = [
        edge
        for edge, c in zip(FIGURE.edges, edge_colours(page.pictures[0]), strict=True)
        if c != TONES["plain"]
    ]
    assert sorted(marked) == [("Z1", "Z3"), ("Z1", "Z4"), ("Z3", "Z4")]


def test_paths_that_cancel_are_in_colour():
    model = tc.parse("A -> B [beta=2] B -> C [beta=1] A -> C [beta=-2] C -> D")
    colours = edge_colours(Page(tc.check(model).faithfulness_a).pictures[0])
    assert colours == [TONES["marked"], TONES["marked"], TONES["second"], TONES["plain"]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: tc.equivalence_class(BOW),
        lambda: tc.check(BOW).transpose,
        lambda: tc.effect(BOW, "X", "Y"),
        lambda: tc.equivalent(FIGURE, tc.example("figure2b")),
    ],
)
def test_two_models_stand_side_by_side(make):
    assert [panels(picture) for picture in Page(make()).pictures] == [2]


@settings(max_examples=40)
@given(awkward_models())
def test_names_stay_text(model):
    for result in (model, tc.check(model)):
        page = Page(result)
        assert set(page.tags) <= OUR_TAGS
        assert page.tags.count("img") == len(page.pictures) > 0
        assert not any(re.search(r"[$\\].|.[$\\]", piece) for piece in page.pieces)


def test_a_name_cannot_open_a_tag_or_a_formula_in_a_derivation():
    model = tc.parse('"<img src=x>" -> "$$ [a](b) `c` *d*"')
    markdown = derive(model, "mixing")._repr_mimebundle_()["text/markdown"]
    assert not re.search(r"<\w|\]\(|`", markdown)
    assert markdown.count("$$") == 2 * len(derive(model, "mixing").steps)


def test_a_matrix_is_typeset_with_its_labels():
    bundle = tc.mixing_matrix(BOW)._repr_mimebundle_()
    assert r"\mathbf{W}^{UR} & N_{H} & N_{X} & N_{Y}" in bundle["text/latex"]
    assert "Y & c p + q & c & 1" in bundle["text/latex"]
    assert bundle["text/plain"] == str(tc.mixing_matrix(BOW))


def test_large_results_say_what_is_left_out():
    chain = tc.Model([(*edge, 2) for edge in pairwise(range(300))])
    assert "260 of 300 variables and 260 of 299 edges are left out" in Page(chain).text
    assert "characters are left out" in chain._repr_mimebundle_()["text/plain"]
    small = tc.Model([(*edge, 2) for edge in pairwise(range(30))])
    assert "first 14 by 14 of 30 by 30" in tc.mixing_matrix(small)._repr_mimebundle_()["text/latex"]
    dense = tc.mixing_matrix(tc.Model(combinations(range(9), 2)))
    assert "stands for a long entry" in dense._repr_mimebundle_()["text/latex"]
    pairs = tc.Model(
        [(f"A{i}", f"B{i}") for i in range(5)], measured=[f"{x}{i}" for x in "AB" for i in range(5)]
    )
    assert "Only the first 6 members" in Page(tc.equivalence_class(pairs)).text


def test_the_part_of_a_large_model_that_is_drawn_holds_the_witness():
    model = tc.Model([*pairwise(range(100)), (99, "B", 1), ("B", "C", 1), (99, "C", -1)])
    assert TONES["second"] in edge_colours(Page(tc.check(model).faithfulness_a).pictures[0])


def test_a_noisy_recovery_shows_its_standard_errors():
    exact = tc.mixing_matrix(tc.example("instrument").subs(a=1, c=0.8, p=0.7, q=-0.9))
    noisy = np.array(exact.matrix, dtype=float) + np.random.default_rng(0).normal(0, 0.01, (3, 4))
    picture = Page(recover(noisy, "ur", names=exact.rows, noise=0.01)).pictures[0]
    assert "".join(picture.itertext()).count("±") == 4


def test_a_fit_shows_how_sure_each_edge_is():
    model = tc.parse("{A B} [measured]  Y -> A [beta=0.5]  A -> B [beta=2]  Y -> C [beta=1]")
    shares = {("Y", "A"): 1.0, ("A", "B"): 1.0, ("Y", "C"): 0.55, ("C", "B"): 0.3}
    errors = dict.fromkeys(model.edges, 0.02)
    fit = Fit(
        model, "me", "cumulant", 900, standard_errors=errors, frequencies=shares, warnings=["<few> rows"]
    )
    page = Page(fit)
    assert "Warning: <few> rows" in page.text
    assert "independent non-Gaussian noises" in page.text
    assert "C -> Babsent30%" in page.text
    for picture in (page.pictures[0], ElementTree.fromstring(export(fit, "svg"))):
        assert [path.get("stroke-dasharray") is not None for path in picture.iterfind(".//{*}path")] == [
            False,
            False,
            True,
        ]
        assert edge_colours(picture) == [TONES["marked"], TONES["marked"], TONES["plain"]]
        assert "2 ± 0.02" in "".join(picture.itertext())


def test_the_results_of_searches_display():
    found = tc.find_counterexample(lambda model: tc.check(model).model_identified, "me", max_nodes=3)
    assert [panels(picture) for picture in Page(found).pictures] == [2]
    assert repr(found.counterexample) in Page(found).text
    assert [panels(picture) for picture in Page(tc.twin(BOW)).pictures] == [2]
    assert "cp + q = 0" in Page(tc.exceptions(BOW)).text
    assert "faithfulness (a)5154.8%" in Page(tc.census(4, "ur")).text


def test_what_is_too_large_to_draw_is_shown_as_text_with_the_reason(monkeypatch):
    monkeypatch.setattr(geometry, "DRAWN_VARIABLES", 2)
    for result in (FIGURE, draw(FIGURE)):
        text, reason = Page(result).text.split("No picture: ")
        assert tc.parse(text) == FIGURE
        assert "too many variables" in reason
    page = Page(tc.check(FIGURE))
    assert page.text.startswith("Not identified")
    assert "too many variables" in page.text


def test_showing_an_exact_result_loads_no_numeric_code():
    script = (
        "import sys, theorycheck as tc; m = tc.example('bow'); "
        "results = m, tc.check(m), tc.mixing_matrix(m), tc.derive(m, 'swap'); "
        "shown = [result._repr_mimebundle_() for result in results]; "
        "print(*map(len, shown), tc.export(m, 'svg')[:4], *{'numpy', 'scipy'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.split() == ["2", "2", "2", "2", "<svg"]


def test_a_notice_stays_text_in_a_derivation():
    model = tc.parse('"<b>$x$ [a](b)" [selected]  A -> "<b>$x$ [a](b)"')
    (notice,) = model.notices
    assert notice in str(derive(model, "mixing"))
    paragraph = derive(model, "mixing")._repr_mimebundle_()["text/markdown"].split("\n\n")[1]
    assert not re.search(r"[$\[<]", paragraph := re.sub("</?span>", "", paragraph))
    assert html.unescape(paragraph) == f"Notice: {notice}"


MARKED = tc.parse(
    "X [exposure] Y [outcome selected] H [latent] H -> X [beta=p] H -> Y [beta=q] X -> Y [beta=c]"
)


@pytest.mark.parametrize("make", [tc.check, lambda model: tc.effect(model, "X", "Y")])
def test_a_marked_effect_leads_with_both_values_the_assumption_and_the_notices(make):
    text = Page(make(MARKED)).text
    setting = "with the graph unknown" if make is tc.check else "even with the graph known"
    assert text.startswith(f"The effect of X on Y is not identified {setting}: it is c or c + q/p.")
    assert "independent non-Gaussian noises" in text
    assert text.count(MARKED.notices[0]) == 1


@pytest.mark.parametrize(
    "make", [tc.equivalence_class, tc.twin, tc.exceptions, lambda model: tc.check(model).model_identified]
)
def test_other_results_show_the_notices(make):
    assert Page(make(MARKED)).text.count(MARKED.notices[0]) == 1


def test_a_value_from_outside_the_class_is_shown_when_it_is_the_reason_for_a_no():
    edges = {**tc.example("instrument").edges, **tc.dual(FIGURE).edges}
    effect = tc.effect(tc.Model(edges, latent=["H", "Z4"]), "T", "Y")
    assert (len(effect.values), effect.identified) == (1, False)
    assert "it is c or c + q/p." in Page(effect).text


def test_a_report_says_what_it_is_about():
    factors = tc.parse("{F G} [latent] F -> G F -> {A B C} G -> {D E K}")
    assert "The rewired model is identified with the graph unknown" in Page(tc.check(factors)).text
    assert "DOG classdoes not apply" in Page(tc.check(FIGURE)).text
    mixed = tc.parse("H [latent] X [measured exposure] Y [outcome] H -> X -> Y")
    assert Page(tc.check(mixed)).text.startswith("The effect of X on Y is identified")
    assert "faithfulness (a)" in Page(tc.exceptions(BOW)).text


def test_a_verification_shows_what_it_left_unchecked():
    checked = tc.verify(tc.find_counterexample(lambda model: not model.edges, "me", max_nodes=2))
    assert checked.unchecked and all(line in Page(checked).text for line in checked.unchecked)


def test_a_vast_effect_is_described_and_not_expanded():
    effect = tc.effect(tc.Model(combinations(range(30), 2)), 0, 29)
    assert f"the sum over {2**28:,} paths" in Page(effect).text


def test_a_column_is_labelled_by_what_it_is_and_not_by_its_name():
    latent = tc.parse('"error(X)" [latent] "error(X)" -> {X Y}')
    assert "varepsilon" not in export(tc.mixing_matrix(latent), "latex")
    measured = tc.parse('X [measured] "error(X)" -> X')
    assert export(tc.mixing_matrix(measured, overall=True), "latex").count(r"\varepsilon_{X}") == 1


def test_pictures_and_verdicts_survive_a_sanitized_export(monkeypatch):
    nbconvert, v4 = pytest.importorskip("nbconvert"), pytest.importorskip("nbformat").v4
    shown = []
    monkeypatch.setattr("IPython.display.publish_display_data", shown.append)
    for result in (BOW, tc.check(FIGURE), tc.effect(BOW, "X", "Y"), tc.remedies(BOW, "X", "Y")):
        result._ipython_display_()
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data) for data in shown])
    page, _ = nbconvert.HTMLExporter(sanitize_html=True).from_notebook_node(v4.new_notebook(cells=[cell]))
    body = page[page.index("<body") :]
    assert body.count('src="data:image/svg+xml') == 4 and "&lt;" not in body.replace("&lt;-&gt;", "")
    assert "<b>The effect of X on Y is not identified</b>" in body and "observe an instrument" in body
