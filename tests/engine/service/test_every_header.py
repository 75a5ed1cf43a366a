"""Every header of the table, through every transport. Each exception is named with its reason."""

import json
import time
from datetime import datetime
from uuid import uuid4

import pytest
from msgspec.structs import replace

from engine import Acknowledge, Message, MessageClass, connect
from engine.model.headers import HEADERS, NODE_HEADERS, NOT_HEADERS, SENDER_HEADERS, HeaderType
from engine.model.message import Hop
from engine.network.certificates import own_credentials
from engine.network.server import STOMP, Server
from engine.network.stomp import stomp_protocol
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.operations.files.records import brief_record
from engine.operations.transfer import copy
from engine.protocols.stomp.forms import form_of, name_of
from engine.service.triggers.model import Run
from tests.engine.network.stomp.client import Client
from tests.engine.service import bridging
from tests.engine.service.channels.network import Site
from tests.engine.support import eventually
from tests.support.broker_process import PASSWORD

PATIENCE = 30
SET_ON_SENDING = {each.name: "the node sets it, whatever is sent" for each in NODE_HEADERS}
OF_ONE_COPY = {name: "each queue sets it" for name, each in HEADERS.items() if not each.travels}
STORED_AGAIN = OF_ONE_COPY | {"destination": "a dead letter that is stored again is revived"}


@pytest.fixture
def full():
    """A message in which no header has its default."""
    now = int(time.time())
    return Message(
        b"body",
        label="é: a label",
        priority=7,
        content_type="application/x-test",
        correlation_id="request 1",
        type="order",
        reply_to="replies",
        express=True,
        time_to_live=3600.5,
        time_to_reach_queue=1800.5,
        delay=0.005,
        app_specific=2**32 - 1,
        extension=b"\0\xff",
        admin_queue="admin",
        acknowledge=Acknowledge.NACK_RECEIVE,
        journal=True,
        dead_letter=False,
        trace=True,
        signature=b"\xfe\0",
        exchange="shop",
        routing_key="orders.é",
        id=str(uuid4()),
        key=12345,
        size=12345,
        sender="someone",
        source="elsewhere",
        sent_at=now - 9.75,
        arrived_at=now - 5.0,
        delivery_count=3,
        message_class=MessageClass.NACK_Q_PURGED,
        reason="A reason",
        destination="first",
        route=(Hop("elsewhere", now - 9.5),),
        forwarded_by="abc,def",
    )


@pytest.fixture(autouse=True)
def _named_queues(node):
    node.create_queue("replies")
    node.create_queue("admin")


@pytest.fixture
def stored(node, full, tmp_path):
    """A queue with that message in it, and with the past that a send would clear."""
    return store(node, full, tmp_path)


@pytest.fixture
def dead(node, full, tmp_path):
    """A queue with a dead letter, since only that has a destination too."""
    return kill(store(node, replace(full, dead_letter=True), tmp_path))


@pytest.fixture
def stomp(node, private_home):
    credentials = own_credentials(private_home / "keys" / "key.pem", node.name)
    protocol = stomp_protocol(node, lambda caller, login, passcode: node.visit(login, login))
    with Server("127.0.0.1", 0, credentials, {STOMP: protocol}) as server:
        client = Client(server.port)
        yield client
        client.wire.close()


def store(node, message, folder):
    queue, path = node.create_queue("stored"), folder / "stored.jsonl"
    record = brief_record(replace(message, destination=None)) | {"body": message.text}
    path.write_text(json.dumps(record))
    import_messages(queue, path)
    return queue


def kill(queue):
    """Makes a dead letter of the queue's message, and returns the queue that has that."""
    queue.configure(max_deliveries=1)
    with queue.node.transaction() as transaction:
        queue.receive(PATIENCE, transaction=transaction)
        transaction.rollback()
    letters = queue.node.open(f"{queue.address};deadletter")
    assert unset(letters.peek(PATIENCE)) == {"dead_letter"}
    return letters


def unset(message):
    return {name for name, header in HEADERS.items() if getattr(message, name) == header.default}


def check(sent, arrived, exceptions):
    """Exactly the exceptions differ, and no header has become a property."""
    changed = {name for name in HEADERS if getattr(arrived, name) != getattr(sent, name)}
    assert changed == exceptions.keys(), arrived
    assert (arrived.body, arrived.properties) == (sent.body, {})


def test_every_field_of_a_message_has_its_row(full):
    assert HEADERS.keys() == set(Message.__struct_fields__) - NOT_HEADERS
    assert not unset(full)


def test_a_local_send(orders, full):
    orders.send(full)
    check(full, orders.peek(PATIENCE), SET_ON_SENDING)


def test_a_remote_send(node, orders, serve, full):
    with serve(node).connect() as remote:
        remote.open("orders").send(full)
    check(full, orders.peek(PATIENCE), SET_ON_SENDING)


def test_a_remote_read(node, serve, dead):
    with serve(node).connect() as remote:
        check(dead.peek(), remote.open(dead.address).peek(), {})


def test_a_copy_to_a_remote_node(stored, serve, full, tmp_path):
    with connect(tmp_path / "far.mq") as far, serve(far).connect() as remote:
        copy(stored, remote.create_queue("orders"))
        arrived = far.open("orders").peek(PATIENCE)
    origin = ("sender", "source", "route", "message_class", "reason")
    check(full, arrived, STORED_AGAIN | dict.fromkeys(origin, "a remote user could forge it"))


def test_a_send_over_stomp(orders, stomp, full):
    headers = {
        name_of(each): form_of(each).write(getattr(full, each.name)) for each in SENDER_HEADERS
    }
    stomp.send("orders", full.text, headers)
    check(full, orders.peek(PATIENCE), SET_ON_SENDING)


@pytest.mark.parametrize("queue", ["stored", "dead"])
def test_a_delivery_over_stomp(request, stomp, queue):
    queue = request.getfixturevalue(queue)
    sent = queue.peek(PATIENCE)
    stomp.subscribe(queue.address, browser="true")
    frame = stomp.take().headers
    exceptions = OF_ONE_COPY | {"delay": "it has passed, and a client might send it on"}
    for name, header in HEADERS.items():
        value = getattr(sent, name)
        if name in exceptions or value == header.default:
            assert name_of(header) not in frame
        elif header.type is HeaderType.ADDRESS:
            assert frame[name_of(header)] == f"/queue/{value}"
        else:
            assert frame[name_of(header)] == form_of(header).write(value)


def test_a_channel(full, tmp_path, private_home):
    with (
        Site(tmp_path / "head.mq", private_home) as head,
        Site(tmp_path / "branch.mq", private_home) as branch,
    ):
        orders = head.start().node.create_queue("orders")
        branch.join(head)
        branch.start(served=False)
        copy(store(branch.node, full, tmp_path), branch.node.open("head\\orders"))
        arrived = orders.peek(PATIENCE)
    exceptions = STORED_AGAIN | {
        "route": "it gains the node that it left",
        "reply_to": "it gains the name of its node",
        "admin_queue": "it gains the name of its node",
    }
    check(full, arrived, exceptions)
    assert [hop.node for hop in arrived.route] == ["elsewhere", "branch"]
    assert (arrived.reply_to, arrived.admin_queue) == ("branch\\replies", "branch\\admin")


@pytest.mark.usefixtures("brisk_bridges")
def test_a_bridge(node, stored, full, tmp_path, private_home):
    with connect(tmp_path / "far.mq") as far, bridging.Runner(node, private_home) as runner:
        orders = far.create_queue("orders")
        runner.add(stored, orders)
        arrived = orders.peek(PATIENCE)
    first_leg = ("time_to_reach_queue", "delay", "acknowledge", "journal")
    exceptions = STORED_AGAIN | dict.fromkeys(first_leg, "it was for the way to the first queue")
    exceptions["forwarded_by"] = "it gains the bridge"
    exceptions["delivery_count"] = "the bridge's receive counts"
    check(full, arrived, exceptions)
    assert arrived.forwarded_by.startswith(f"{full.forwarded_by},")


def through(broker, stored):
    with connect(broker.url(), password=PASSWORD) as node:
        queue = node.create_queue(f"headers-{uuid4().hex}")
        copy(stored, queue)
        return queue.peek(PATIENCE)


def test_rabbitmq(rabbitmq, stored, full):
    exceptions = STORED_AGAIN | {"delivery_count": "the broker counts for itself"}
    check(full, through(rabbitmq, stored), exceptions)


def test_activemq(activemq, stored, full):
    exceptions = STORED_AGAIN | {
        "delivery_count": "the broker counts for itself",
        "reason": "only the broker's own dead letters have one",
        "delay": "it has passed, and the broker would wait again",
    }
    check(full, through(activemq, stored), exceptions)


@pytest.mark.parametrize("ending", [".jsonl", ".csv"])
def test_an_export_and_its_import(stored, orders, full, tmp_path, ending):
    export_messages(stored, tmp_path / f"export{ending}")
    import_messages(orders, tmp_path / f"export{ending}")
    check(full, orders.peek(PATIENCE), STORED_AGAIN)


def test_a_triggers_environment(node, full, runner, program, tmp_path):
    queue = store(node, replace(full, dead_letter=True), tmp_path)
    code = "(folder / 'seen').write_text(json.dumps(dict(os.environ)))"
    runner.add(Run(program(code)), queue=f"{queue.address};deadletter")
    dead = kill(queue)
    assert eventually(lambda: runner.firings)
    seen, sent = json.loads((tmp_path / "seen").read_text()), dead.peek()
    reasons = {
        "it steers the delivery, which is over": (
            "express delay time_to_live time_to_reach_queue dead_letter journal trace acknowledge "
            "admin_queue"
        ),
        "it is the nodes' record of the way": "key arrived_at source route forwarded_by",
        "it is not text": "extension signature",
        "the reason says it in words": "message_class",
    }
    exceptions = " ".join(reasons.values()).split()
    for name, header in HEADERS.items():
        text = seen.get(f"QUEUESCOPE_{name.upper()}")
        if name in exceptions:
            assert text is None
        elif header.type is HeaderType.TIME:
            assert datetime.fromisoformat(text).timestamp() == getattr(sent, name)
        else:
            assert text == str(getattr(sent, name))
