import json

import pytest

import theorycheck as tc


@pytest.mark.parametrize(
    ("name", "conclusion"),
    [
        ("figure2a", "Not identified"),
        ("fig2b", "Identified"),
        ("bow", "Not identified"),
        ("instrument", "Identified"),
        ("proxy", "Identified"),
    ],
)
def test_a_report_fits_one_screen_and_leads_with_its_conclusion(run, name, conclusion):
    status, out, _ = run(f"check {name}")
    unknown, known = out.split("\n\n")
    assert "with the graph known" in known.splitlines()[0] and len(known.splitlines()) <= 12
    lines = unknown.splitlines()
    assert (
        status == 0 and lines[0].startswith(conclusion) and len(lines) <= 24 and max(map(len, lines)) <= 100
    )


def test_json_is_the_report_and_verifies(run):
    _, out, _ = run("check figure2a --json")
    assert json.loads(out) == tc.check(tc.example("figure2a")).to_dict()
    assert run("verify -", out)[0] == 0
    assert run("verify -", out.replace('"b + c"', '"b - c"'))[0] == 1


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("check figure2a --require faithfulness_a,separability", 0),
        ("check figure2a --require faithfulness", 1),
        ("check bow --require structure", 0),
        ("check bow --require identified", 1),
        ("check figure2a --require faithfulness_b --budget 0", 1),
        ("equivalent figure2a figure2b", 0),
        ("equivalent figure2a figure2b --require", 1),
        ("equivalent figure2a figure2b --require --level aog --set d=3", 0),
    ],
)
def test_require(run, command, status):
    assert run(command)[0] == status


@pytest.mark.parametrize(
    ("command", "stdin", "cause"),
    [
        ("check -", "A -> B -> A", "standard input: line 1, column 8: the graph has a cycle"),
        ("check instrumnet", "", "did you mean the example 'instrument'"),
        ("check .", "", "cannot read"),
        ("check bow --measured x", "", "did you mean 'X'"),
        ("check bow --set c", "", "SYMBOL=VALUE"),
        ("check bow --require truth", "", "choose one of"),
        ("check bow --budget -1", "", "whole number"),
        ("effects bow X Yy", "", "did you mean 'Y'"),
        ("dual bow --measured X", "", "both measured and latent"),
        ("verify -", "[]", "no witness"),
    ],
)
def test_bad_input_is_one_message(run, command, stdin, cause):
    status, out, err = run(command, stdin)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_printed_models_pipe_back_in(run):
    assert tc.parse(run("dual -", run("dual bow")[1])[1]) == tc.example("bow")
    assert tc.parse(run("class figure2a --centres Z4")[1]) == tc.parse(run("examples figure2b")[1])


def test_a_shortened_listing_says_so(run):
    assert "1 more are not shown" in run("class bow --limit 1")[1]
    data = json.loads(run("class instrument --grouping aog --limit 1 --json")[1])
    assert (data["class_size"], len(data["members"]), data["omitted"]) == (2, 1, 1)


def test_mixing(run):
    assert json.loads(run("mixing bow --json --set p=2")[1])["matrix"] == [
        ["2", "1", "0"],
        ["2*c + q", "c", "1"],
    ]
    assert len(json.loads(run("mixing figure2a --overall --json")[1])["columns"]) == 7
    assert json.loads(run("mixing figure2a --blocks --json")[1])["D"]["matrix"] == [["-d", "c", "1"]]
    assert run("mixing bow --entry Y H")[1] == "H -> X -> Y: c*p\nH -> Y: q\ntotal: c*p + q\n"


def test_effects(run):
    out = run("effects bow X Y")[1]
    assert "c or c + q/p" in out and "a second model, with H -> X [-p], X -> Y [c + q/p]" in out
    effects = json.loads(run("effects instrument --grouping aog --json")[1])["effects"]
    assert [(e["cause"], e["outcome"], e["identified"]) for e in effects] == [
        ("I", "T", True),
        ("I", "Y", True),
        ("T", "Y", False),
    ]
