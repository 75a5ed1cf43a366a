"""The files in old_trash/ are dumps of undo stores that were written over STOMP.

Format 1 is from release 0.1. Beside each is what Java saw before three messages were deleted, and
a map was moved.
"""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from engine import connect
from engine.backends import parse_url
from engine.brokers.activemq import head, ports
from engine.brokers.location import trash_path
from engine.network.remote import trust
from engine.network.remote.errors import WrongPort
from engine.operations import transfer, undo
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire.values import write_map
from tests.support.broker_process import PASSWORD

FILES = Path(__file__).with_name("old_trash")


def stomp_url(broker):
    return broker.url().replace(f":{broker.base}?", f":{broker.stomp_port}?")


def test_the_stomp_port_gets_an_error_that_names_the_right_one(activemq):
    with pytest.raises(WrongPort, match=f"OpenWire port, which is {activemq.base}") as caught:
        connect(stomp_url(activemq), password=PASSWORD)
    assert caught.value.url == activemq.url()


def test_so_does_the_usual_stomp_port_once_it_is_turned_off(activemq, monkeypatch):
    monkeypatch.setattr(ports, "_USUAL_STOMP_PORTS", [closed := activemq.base + 8])
    with pytest.raises(WrongPort, match=f"which is {activemq.base}"):
        connect(activemq.url().replace(f":{activemq.base}?", f":{closed}?"), password=PASSWORD)


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_it_follows_to_the_new_port_and_restores(activemq, driver, new_queue, java, name):
    seen = json.loads((FILES / f"{name}.json").read_text())
    path = trash_path(old_guid := parse_url(stomp_url(activemq)).guid)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as file:
        file.executescript((FILES / f"{name}.sql").read_text())
    deleted, source, target = (new_queue(f"{name}-{x}") for x in ("deleted", "source", "target"))
    id = seen["moved"][0]["id"]
    moved = wire.MapMessage(id=wire.MessageId(id), content=write_map({"body": "a map"}))
    driver.publish(target, [head.pack(moved)])

    with connect(activemq.url(), password=PASSWORD, clock=lambda: seen["at"]) as node:
        assert node.guid == old_guid
        assert [undo.undo(node).done for _ in range(2)] == [1, 3]
        ours = list(node.open(deleted).browse())[2]
    assert [(each["id"], each["body"]) for each in java.browse(source)] == [(id, "a map")]
    assert java.browse(target) == []
    assert java.browse(deleted)[:2] == seen["deleted"]
    assert (ours.text, ours.label) == ("ours", "😀")
    assert ours.properties == {"qty": 3, "price": Decimal("1.10")}


def test_a_move_that_a_node_logged_with_the_stomp_port_is_undone(
    activemq, broker, orders, target, monkeypatch
):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    orders.send("a")
    broker.location = stomp_url(activemq)
    trust.note_named(broker.location)
    transfer.move(orders, broker.open(target))
    broker.close()
    assert undo.undo(orders.node).done == 1
    assert orders.peek().text == "a"
