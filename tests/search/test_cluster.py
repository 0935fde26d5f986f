import socket

import pytest

from theorycheck import parse
from theorycheck.core import parallel
from theorycheck.core.errors import TheoryCheckError
from theorycheck.search.census import census
from theorycheck.search.claims import ClaimError
from theorycheck.search.counterexamples import find_counterexample

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


def test_a_census_is_the_same_on_a_cluster(address):
    assert census(6, "me", scheduler=address) == census(6, "me")


def test_a_search_is_the_same_on_a_cluster(address):
    def sparse(model):
        return len(model.edges) < 4

    assert find_counterexample(sparse, "ur", max_nodes=5, scheduler=address) == find_counterexample(
        sparse, "ur", max_nodes=5
    )


def test_a_pair_and_a_pattern_travel(address):
    def not_joined(model, cause, outcome):
        return (cause, outcome) not in model.edges

    options = {"max_nodes": 4, "containing": parse("H [latent]; A -> H -> B")}
    result = find_counterexample(not_joined, "any", scheduler=address, **options)
    assert result.pair == ("Y1", "Y3") and result == find_counterexample(not_joined, "any", **options)


def test_mixed_graphs_travel(address):
    def no_bow_on_a_loop(model):
        return not (model.loops and model.bidirected)

    result = find_counterexample(no_bow_on_a_loop, "dmg", max_nodes=2, scheduler=address)
    assert result.checked == 7 and result == find_counterexample(no_bow_on_a_loop, "dmg", max_nodes=2)


def test_an_exception_comes_back_with_its_model(address):
    with pytest.raises(ClaimError, match="ZeroDivisionError") as caught:
        find_counterexample(
            lambda model: 1 / (len(model.edges) - 2) != 0, "me", max_nodes=3, scheduler=address
        )
    assert len(caught.value.model.edges) == 2


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(TheoryCheckError, match="cannot reach the Dask scheduler"):
            census(4, "me", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize("address", ["", 8786, "foo://127.0.0.1:1", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(TheoryCheckError, match="scheduler"):
        census(3, "me", scheduler=address)
