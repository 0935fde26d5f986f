import json

import pytest

import theorycheck as tc
from theorycheck.auditing import cases, checks
from theorycheck.auditing.cases import fractions_of
from theorycheck.auditing.oracle import Evidence
from theorycheck.cli.main import main


def evidence(model):
    names, parents = model.causal_order, {parent for parent, _ in model.edges}
    kinds = ["observed" if model.kinds[n] == "measured" and n in parents else model.kinds[n] for n in names]
    measured = [number for number, name in enumerate(names) if model.kinds[name] == "measured"]
    return Evidence(kinds, fractions_of(model, names)), measured


def test_the_oracle_on_a_worked_model():
    edges = "c0 c1 14,c0 c2 14,c1 c2 11,H0 c0 4,H0 c1 10,H1 c1 16,H1 c2 13,"
    edges += "c0 l0 4,c0 l1 9,c1 l1 18,c2 l2 7,H0 l2 5"
    triples = [(a, b, int(weight)) for a, b, weight in map(str.split, edges.split(","))]
    model = tc.Model(triples, latent=["H0", "H1"], measured=["c0", "c1", "c2", "l0", "l1", "l2"])
    found, measured = evidence(model)
    assert (
        sorted(len(member.weights) for member in found.members("aog", measured))
        == [12] * 4 + [13] * 16 + [14] * 12
    )
    assert len(found.members("dog", measured)) == 4 and found.is_minimal(measured) and found.separable


def test_the_rules_on_every_structure_of_up_to_4_variables(capsys, tmp_path):
    result = tc.audit(4, family="mixed", checkpoint=tmp_path / "audit.json")
    assert result.structures == 2 + 22 + 303 and len(result.claims) == 5
    assert {claim.verdict.status for claim in result} == {"holds"} and "rules for mixed models" in str(result)
    assert result["Mixed minimality"].checked > result["Mixed AOG class"].checked > 0
    assert main(["audit", "--family", "mixed", "--json", "--checkpoint", str(tmp_path / "audit.json")]) == 0
    assert json.loads(capsys.readouterr().out) == result.to_dict()
    assert tc.verify(result).status != "fails"
    with pytest.raises(tc.TheoryCheckError, match="another job"):
        tc.audit(4, checkpoint=tmp_path / "audit.json")


def refuted():
    result = tc.audit(4, family="mixed")
    assert tc.verify(result)
    return {claim.name for claim in result if claim.refuted}


def test_it_notices_wrong_groups(monkeypatch):
    monkeypatch.setattr(cases, "EquivalenceClass", lambda decided, _: tc.EquivalenceClass(decided, "aog"))
    assert refuted() == {"Mixed DOG groups", "Mixed DOG class"}


def test_it_notices_wrong_weights_and_minimality(monkeypatch):
    def other_weights(decided, grouping):
        model = decided.model
        kinds = {kind: [n for n in model.kinds if model.kinds[n] == kind] for kind in ("measured", "latent")}
        place = model.variables.index
        rescaled = {(a, b): weight * 2 ** (place(b) - place(a)) for (a, b), weight in model.edges.items()}
        return tc.equivalence_class(tc.Model(rescaled, variables=model.variables, **kinds), grouping)

    minimal = tc.check(tc.parse("Z [measured]; A <-> B"))
    monkeypatch.setattr(cases, "EquivalenceClass", other_weights)
    monkeypatch.setattr(checks, "check", lambda model: minimal)
    assert refuted() == {"Mixed minimality", "Mixed AOG class", "Mixed DOG class"}


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_the_census_agrees_with_the_oracle(n):
    counts = [0, 0, 0, 0]
    for model in tc.structures(n, "mixed"):
        found, measured = evidence(model.subs({s: 1009**k + k for k, s in enumerate(model.symbols, 1)}))
        is_minimal = found.is_minimal(measured)
        unique = (is_minimal and len(found.members(grouping, measured)) == 1 for grouping in ("aog", "dog"))
        counts = [count + more for count, more in zip(counts, (1, is_minimal, *unique), strict=True)]
    census = tc.census(n, "mixed")
    assert [census.total, census.minimal, census.unique_aog, census.unique_dog] == counts
    assert (
        f"must be {census.minimal} " in " ".join(str(census).split()) and tc.verify(census).status != "fails"
    )
    assert tc.verify(census.to_dict() | {"minimal": census.total + 1}).status == "fails"
    assert "(a) and sparsity" in census._repr_mimebundle_()["text/html"]


def test_bad_arguments_are_refused():
    with pytest.raises(tc.TheoryCheckError, match="drop no part"):
        tc.audit(3, family="mixed", without="a")
    with pytest.raises(tc.TheoryCheckError, match="unknown family"):
        tc.audit(3, family="any")
    for job in (lambda: tc.audit(8, family="mixed"), lambda: tc.census(8, "mixed")):
        with pytest.raises(tc.LimitError, match="estimated"):
            job()
