import json

import pytest

import theorycheck as tc
from theorycheck.cli.main import main

SELECTED = "H [latent] Y [selected] H -> X [beta=p] H -> Y [beta=q] X -> Y [beta=c]"


@pytest.fixture(autouse=True)
def model_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.dag").write_text(SELECTED)


@pytest.mark.parametrize(
    "command",
    [
        "class m.dag",
        "equivalent m.dag bow",
        "equivalent bow m.dag --set p=2",
        "twin m.dag",
        "dual m.dag",
        "mixing m.dag",
        "mixing m.dag --blocks",
        "mixing m.dag --entry Y H",
        "exceptions m.dag",
        "exceptions m.dag --on 1",
    ],
)
def test_a_command_prints_the_notices_and_keeps_them_in_its_json(command, capsys):
    (notice,) = tc.parse(SELECTED).notices
    assert main(command.split()) == 0
    assert notice in capsys.readouterr().err
    assert main([*command.split(), "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (next(iter(data)), data["notices"]) == ("format", [notice])


def test_a_class_names_its_assumptions(capsys):
    assert main(["class", "m.dag"]) == 0
    assert capsys.readouterr().out.count("independent non-Gaussian noises") == 1


def test_draw_prints_the_notices(capsys):
    assert main(["draw", "m.dag", "--dual", "--to", "tikz"]) == 0
    assert capsys.readouterr().err.count("selection node") == 1


@pytest.mark.parametrize("command", ["draw - -", "equivalent - -"])
def test_standard_input_gives_one_model(command, capsys):
    assert main(command.split()) == 2
    assert "only one of the models" in capsys.readouterr().err
