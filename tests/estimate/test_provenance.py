"""An estimate's warnings travel with its model."""

import io
import json

import pytest

import theorycheck as tc
from tests.estimate.planted import CHAIN, draw
from theorycheck.cli.main import main

ODD = 'a "b" \\ [latent] {#'


def rounded_fit(name="A", **options):
    table = draw(CHAIN)
    result = tc.fit({name: table["A"].round(), "B": table["B"], "C": table["C"]}, **options)
    assert result.warnings
    return result


def read(text, tmp_path):
    (tmp_path / "model").write_text(text)
    return tc.read(tmp_path / "model")


def assert_carried(result, notices):
    first, *rest = notices
    assert "estimated from data" in first
    assert [notice.partition(": ")[2] for notice in rest] == result.warnings


@pytest.mark.parametrize("form", ["dagitty", "dot", "text"])
def test_through_a_file_and_a_conversion(form, tmp_path):
    result = rounded_fit(ODD, family="ur", latents=0)
    model = read(str(result) if form == "text" else tc.export(result, form), tmp_path)
    assert model == result.model
    assert_carried(result, model.notices)
    for other in ("dagitty", "dot"):
        assert_carried(result, read(tc.export(model, other), tmp_path).notices)


def test_from_a_given_graph_and_through_lavaan(tmp_path):
    result = rounded_fit(graph=tc.parse("B -> A; B -> C"))
    for text in str(result), tc.export(result, "lavaan"):
        assert_carried(result, read(text, tmp_path).notices[: 1 + len(result.warnings)])


def test_through_a_pipe_into_check(monkeypatch, capsys):
    result = rounded_fit(family="ur", latents=0)
    printed = []
    for flags in [], ["--json"]:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(str(result).encode())))
        assert main(["check", "-", *flags]) == 0
        printed.append(capsys.readouterr().out)
    assert result.warnings[0] in " ".join(printed[0].split())
    assert_carried(result, json.loads(printed[1])["notices"])


def test_other_comments_draw_no_notice():
    assert tc.parse('# fitted by eye\nA -> B\n# warning: below the graph\nA [pos="1,2"]').notices == ()
    assert "comment" not in tc.export(CHAIN, "dagitty") + tc.export(CHAIN, "dot")
