from uuid import uuid4

from engine import connect
from explorer.cli.common import records, views
from tests.engine.brokers.activemq.support import Java
from tests.explorer.window.brokers.test_brokers import on  # noqa: F401
from tests.explorer.window.driver import rows


def test_an_object_body_is_called_withheld(on, activemq, monkeypatch):  # noqa: F811
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", "guest")
    java = Java(activemq)
    with java.process, connect(activemq.url()) as node:
        queue = node.create_queue(uuid4().hex)
        java.send(queue.address, kind="object")
        ui = on(node, queue.address)
        ui.inspect(0)
        ui.reads(ui.inspector.body.empty, "The broker withheld the body")
        assert {"(withheld by the broker)", "unknown"} <= set(rows(ui.list)[0])
        record = records.message_record(queue.peek())
        assert (record["size"], record.keys() & {"body", "body_base64"}) == (None, set())
        assert views.preview(queue.peek()) == "(withheld by the broker)"
