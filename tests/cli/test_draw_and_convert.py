import io
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import theorycheck as tc
from theorycheck.cli.main import main
from theorycheck.render.draw import geometry


def test_draw_prints_svg(capsys):
    assert main(["draw", "figure2a", "--groups", "dog", "--dual", "--set", "a=7"]) == 0
    root = ElementTree.fromstring(capsys.readouterr().out)
    assert len(root.findall(".//*[@class='group']")) == 2
    assert [text for text in root.itertext() if text == "7"] == ["7", "7"]


@pytest.mark.parametrize(("name", "start"), [("g.svg", "<svg"), ("g.tex", "% Needs"), ("g.dot", "digraph")])
def test_draw_takes_the_format_from_the_suffix(tmp_path, name, start):
    assert main(["draw", "bow", "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text().startswith(start)


def test_a_failed_drawing_leaves_the_old_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(geometry, "DRAWN_VARIABLES", 2)
    (tmp_path / "g.svg").write_text("old")
    assert main(["draw", "bow", "-o", str(tmp_path / "g.svg")]) == 2
    assert "too many variables" in capsys.readouterr().err
    assert (tmp_path / "g.svg").read_text() == "old"


@pytest.mark.parametrize("to", ["dagitty", "dot", "json"])
def test_convert_pipes_back_in(capsys, monkeypatch, to):
    assert main(["convert", "figure2b", "--to", to]) == 0
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(capsys.readouterr().out.encode())))
    assert main(["convert", "-"]) == 0
    assert tc.parse(capsys.readouterr().out) == tc.example("figure2b")


def test_convert_needs_the_orientation_of_a_matrix(tmp_path, capsys):
    path = tmp_path / "matrix.csv"
    path.write_text(",a,b\na,0,1\nb,0,0\n")
    assert main(["convert", str(path)]) == 2
    assert "--orientation" in capsys.readouterr().err
    assert main(["convert", str(path), "--orientation", "child-parent", "--latent", "b"]) == 0
    printed = capsys.readouterr()
    assert tc.parse(printed.out) == tc.parse("b [latent] b -> a")
    assert "only 0 and 1" in printed.err


def test_the_picture_in_the_readme_shows_what_the_command_draws(capsys):
    def content(svg):
        return [(item.tag, item.get("class"), item.text) for item in ElementTree.fromstring(svg).iter()]

    assert main(["draw", "figure2a", "--groups", "aog"]) == 0
    stored = Path(__file__).parents[2] / "docs/figure2a.svg"
    assert content(stored.read_text(encoding="utf-8")) == content(capsys.readouterr().out)
