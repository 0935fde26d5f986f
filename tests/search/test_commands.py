import json

import pytest

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck.cli.main import main

CLAIMS = """
import theorycheck as tc

def unique(model):
    print("noise")
    return tc.equivalence_class(model).size == 1

def always(model):
    return True

def never(model):
    return False

def broken(model):
    return model.edges["A", "B"]

number = 3

def known(model, cause, outcome):
    return tc.effect(model, cause, outcome, given="graph").identified
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, figure_2):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "claims.py").write_text(CLAIMS)
    (tmp_path / "bad.py").write_text("def f(:\n")
    (tmp_path / "model.txt").write_text(str(figure_2))

    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


def test_census(run):
    status, out, err = run("census 4 --family ur --json --progress")
    assert status == 0 and "100%" in err
    assert json.loads(out).items() >= {"total": 93, "unique_aog": 51, "unique_dog": 54}.items()


def test_audit(run):
    status, out, _ = run("audit --max-nodes 2 --json")
    assert status == 1 and tc.verify(out)
    assert "Corollary 2(ii) fails" in " ".join(run("audit --max-nodes 2")[1].split())


@pytest.mark.parametrize("workers", [1, 2])
def test_a_refuted_claim_prints_a_model_and_nothing_else(run, workers):
    status, out, _ = run(f"counterexample claims.py:unique --family me --max-nodes 3 --workers {workers}")
    assert status == 1 and tc.parse(out) == tc.parse("Z1 -> Z2", measured=["Z1", "Z2"])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_claim_about_a_pair_with_a_pattern(run, workers):
    line = f"counterexample claims.py:known --family mixed --max-nodes 4 --containing bow --workers {workers}"
    status, out, _ = run(line)
    model, data = tc.parse(out), json.loads(run(f"{line} --json")[1])
    assert (status, len(model.kinds), len(model.edges)) == (1, 4, 3)
    (effect,) = tc.check(model, given="graph").marked_effects
    assert [effect.cause, effect.outcome] == data["pair"] and not effect.identified


def test_only_a_tested_claim_exits_with_0(run):
    assert run("counterexample claims.py:always --family ur --max-nodes 3")[0] == 0
    assert run("counterexample claims.py:always --family ur --max-nodes 3 --premise claims.py:never")[0] == 1


def test_an_edited_claim_cannot_resume(run, tmp_path):
    line = "counterexample claims.py:always --family ur --max-nodes 3 --checkpoint saved.json"
    assert run(line) == run(line)
    (tmp_path / "claims.py").write_text(CLAIMS.replace("True", "False"))
    assert "another job" in run(line)[2]


def test_exceptions(run):
    assert "5.  faithfulness (b2) fails when d*f + e = 0" in run("exceptions model.txt")[1]
    assert json.loads(run("exceptions model.txt --json --set f=2")[1])["exceptions"][4]["equations"] == [
        "2*d + e"
    ]
    assert violated(tc.parse(run("exceptions model.txt --on 5")[1])) == {"b2"}
    assert violated(tc.parse(run("exceptions model.txt --violate b --satisfy a")[1])) == {"b2"}


def test_twin(run, figure_2):
    assert tc.equivalent(figure_2, tc.parse(run("twin model.txt")[1]))
    assert tc.verify(run("twin model.txt --json")[1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("census 11 --family me", "estimated"),
        ("census 3 --family me --workers 0", "workers must be"),
        (
            "counterexample claims.py:always --family any --max-nodes 7",
            "7 variables is too large",
        ),
        ("counterexample claims.py:always --family me --max-nodes 3 --containing bow", "has the latent"),
        ("audit --without c", "unknown part"),
        ("exceptions model.txt --on 0", "no exception 0"),
        ("exceptions model.txt --satisfy a", "needs --violate"),
        *(
            (f"counterexample {claim} --family me --max-nodes 2", message)
            for claim, message in [
                ("claims.py", "file.py:function"),
                ("missing.py:f", "cannot read"),
                ("bad.py:f", "SyntaxError"),
                ("claims.py:uniqe", "did you mean 'unique'"),
                ("claims.py:number", "not a function"),
                ("claims.py:broken", "claims.py, line 15) on tc.parse('Y1')"),
            ]
        ),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "") and message in err and err.count("\n") == 1
