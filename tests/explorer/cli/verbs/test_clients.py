from tests.explorer.brokers import filled
from tests.support.activemq_witness import full_store, stomp_consumer
from tests.support.rabbit_witness import until


def test_clients_are_listed_and_closed(cli, active, capped_activemq, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", active.location)
    orders = filled(active, "orders", "abc")
    with stomp_consumer(capped_activemq, "billing", "orders"):
        until(lambda: orders.depth() == 1)
        listed = cli.run("clients", "orders")
        headings, cells = (line.split() for line in listed.output.decode().splitlines())
        assert headings == ["CLIENT", "PREFETCH", "UNACKED", "HOST", "BY"]
        assert cells[:3] == ["billing", "2", "2"]
        assert b'"name": "billing"' in cli.run("clients", "--json").output
        assert "No client “bill”" in cli.error("clients", "--close", "bill", "--yes")
        assert "2 messages at the last count" in cli.error("clients", "--close", "billing")
        assert "Closed billing" in cli.text("clients", "--close", cells[3], "--yes")
        until(lambda: orders.depth() == 3)
    assert "remove client “billing" in cli.text("log")


def test_alarms_are_listed_while_they_last(cli, active, capped_activemq, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", active.location)
    with full_store(capped_activemq):
        assert [each["resource"] for each in cli.json("alarms")] == ["store"]
        assert "persistent messages are blocked" in cli.text("alarms")
    assert cli.text("alarms") == ""
