import json

import pytest

from engine.api.routing import Binding
from tests.support.rabbit_witness import Witness


@pytest.fixture
def rabbit(rabbit, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    return rabbit


def test_flow_warns_of_dead_letters_that_the_broker_truly_loses(cli, rabbit, rabbitmq):
    with Witness(rabbitmq, rabbit.routing.host) as witness:
        rabbit.routing.create_exchange("dlx")
        witness.queue(name="dead")
        witness.queue(2, {"x-dead-letter-routing-key": "k", "x-dead-letter-exchange": "dlx"}, "a")
        witness.queue(name="b", arguments={"x-max-length": 5})
        witness.policy("a", {"dead-letter-exchange": "overruled"})
        rabbit.routing.bind(Binding("dlx", "dead", "b"))
        assert "Warning: Dead letters of “a” go nowhere" in cli.text("flow", "a")
        witness.kill_first("a")
        assert witness.depth("a") == 1
        rabbit.routing.bind(Binding("dlx", "dead", "k"))
        assert "Warning" not in cli.text("flow", "a")
        witness.kill_first("a")
        assert rabbit.open("dead").receive(5).text == "1"

        assert "a limit of 5 messages but no dead-letter exchange" in cli.text("flow", "b")
        witness.policy("b", {"dead-letter-exchange": "dlx"})
    (found,) = cli.json("flow", "exchange$\\dlx")
    assert found["warnings"] == []
    assert [(hop["from"]["name"], hop["to"]["name"], hop["key"]) for hop in found["hops"]] == [
        ("dlx", "dead", "b"),
        ("dlx", "dead", "k"),
        ("a", "dlx", "k"),
        ("b", "dlx", ""),
    ]
    assert "no queue “c”" in cli.error("flow", "c")


def test_differences_give_a_status_of_their_own(cli, rabbit, tmp_path):
    rabbit.create_queue("orders")
    cli("export-definitions", path := tmp_path / "shop.json")
    assert cli.text("compare-definitions", rabbit.location).endswith("No difference.\n")
    path.write_text(path.read_text().replace('"durable": true', '"durable": false'))
    result = cli.run("compare-definitions", path, "--json")
    assert (result.status, json.loads(result.output)) == (
        3,
        {
            "state": "changed",
            "kind": "queue",
            "name": "orders",
            "here": {"durable": True},
            "there": {"durable": False},
        },
    )
    assert "Choose one with --virtual-host" in cli.error(
        "compare-definitions", path, "--virtual-host", "other"
    )


def test_activemq_has_no_definitions_to_export(cli, active, tmp_path):
    error = cli.error("export-definitions", tmp_path / "all.json", "--node", active.location)
    assert "only RabbitMQ has definitions" in error
