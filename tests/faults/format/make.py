"""Made version-1.mq, which is never to be made again once a release has written that format.

Run it as `python -m tests.faults.format.make FILE`.
"""

import secrets
import shutil
import sqlite3
import sys
from contextlib import chdir, closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import UUID

from engine import Acknowledge, Message, connect
from engine.model.rights import Right
from engine.operations import dead_letters, transfer, undo
from engine.operations.files.importing import import_files
from engine.service import trust
from engine.service.alerts import ALERTS, Alert, Measure
from engine.service.bridges.model import BRIDGES, Bridge, End
from engine.service.channels import network_state
from engine.service.channels.links import Links
from engine.service.channels.model import Link
from engine.service.triggers.model import TRIGGERS, Forward, Notify, Run, Trigger, When
from engine.service.users import Users
from engine.signing import sign
from engine.x509 import read_certificate
from tests.engine.security.support import certificate_file

SAMPLE = Path(__file__).with_name("version-1.mq")
NOW = 1_798_761_600.0  # the start of 2027, when the certificate in the file is valid
USER = "operator"
PROPERTIES = {
    "flag": True,
    "count": -(2**63),
    "ratio": 0.1,
    "text": "naïve 注文",
    "bytes": b"\0\xff",
    "nothing": None,
    "price": Decimal("1.10"),
    "guid": UUID(int=1),
    "time": datetime(2020, 2, 29, 12, tzinfo=UTC),
    "list": [1, "two"],
    "map": {"inner": [1.5]},
}
FULL = Message(
    bytes(range(256)),
    label="every header",
    priority=7,
    properties=PROPERTIES,
    content_type="application/octet-stream",
    correlation_id="order 1",
    type="order",
    reply_to="private$\\replies",
    express=True,
    time_to_live=7200.0,
    time_to_reach_queue=60.0,
    app_specific=42,
    extension=b"\1\2",
    admin_queue="private$\\replies",
    acknowledge=Acknowledge.FULL_REACH_QUEUE,
    journal=True,
    dead_letter=False,
    trace=True,
)
SETTINGS = {
    "label": "Web shop",
    "type_guid": UUID(int=2),
    "journal": True,
    "journal_max_messages": 100,
    "journal_max_bytes": 10**6,
    "max_messages": 1000,
    "max_bytes": 10**7,
    "max_deliveries": 3,
    "base_priority": -5,
}
DEFINITIONS = (
    (TRIGGERS, "tell", Trigger("orders", Notify(), When.DEPTH, 100, "count > 2")),
    (TRIGGERS, "pass on", Trigger("orders", Forward("archive", copy=True), When.FIRST)),
    (TRIGGERS, "run", Trigger("orders", Run(("no-such-program", "-v"), True), enabled=False)),
    (ALERTS, "old", Alert(Measure.AGE, 600, "orders")),
    (BRIDGES, "across", Bridge(End("ledger"), End("archive"), "count > 2")),
)
LINK = Link("0" * 64, "branch", UUID(int=3), "1" * 64, cost=2, may_send=("orders",))


def _fill_queues(node):
    node.create_queue("private$\\replies")
    orders = node.create_queue("orders", **SETTINGS)
    orders.send("received")
    orders.receive()
    orders.send("rejected")
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction), "No such customer.")
    orders.send_many([FULL, Message({"a": 1}), Message([1, "b"]), Message(None, priority=0)])
    orders.send("delayed", delay=3600)
    node.create_queue("inbox", target="orders")
    node.create_queue("closed", send_paused=True, receive_paused=True, require_encryption=True)
    prices = node.create_topic("prices")
    prices.subscribe("all")
    prices.subscribe("large", selector="count > 2")
    prices.send_many([Message("small"), Message("large", properties={"count": 3})])
    certificate = certificate_file(Path(), "Sample")
    trust.trust(node, read_certificate(certificate))
    node.create_queue("signed", require_signature=True).send(sign(Message("signed"), certificate))


def _fill_the_trash(node, other):
    archive, work = node.create_queue("archive"), node.create_queue("work")
    for text, act in {
        "purged": work.purge,
        "deleted": lambda: transfer.delete(work, None),
        "moved": lambda: transfer.move(work, archive),
        "moved out": lambda: transfer.move(work, other.create_queue("orders")),
        "edited": lambda: transfer.edit(work, work.peek().key, Message("new"), archive),
        "undone": lambda: (transfer.delete(work, None), undo.undo(node)),
    }.items():
        work.send(text)
        act()
    transfer.copy(work, archive)
    transfer.move(other.open("orders"), archive)
    work.send("replayed", priority=9)
    with node.transaction() as transaction:
        transaction.reject(work.receive(transaction=transaction))
    dead_letters.replay(node.open("work;deadletter"))
    Path("body.txt").write_text("imported")
    import_files(archive, [Path("body.txt")])
    doomed = node.create_queue("doomed")
    doomed.send("went with its queue")
    doomed.delete()


def _define(node, home):
    node.configure(trash_days=30, report_queue="private$\\replies")
    for kind, name, value in DEFINITIONS:
        kind.save(node, name, value)
    users = Users(node, home)
    users.add("admin", secrets.token_hex(), admin=True)  # nobody learns these passwords
    users.add("app", secrets.token_hex())
    users.grant("app", "orders", Right.SEND, Right.PEEK)
    Links(node, home).add(LINK)
    network_state.update(node)
    outgoing = node.open("branch\\orders")
    outgoing.send("in doubt")
    node.channels.take(LINK.id, LINK.name, [LINK.name])
    outgoing.send("waiting")


def _leave_open(node):
    """As a program does that is killed."""
    ledger = node.create_queue("ledger", transactional=True, trace=True)
    ledger.send("locked")
    transaction = node.transaction()
    ledger.receive(transaction=transaction)
    ledger.send("staged", transaction=transaction)
    temporary = node.create_temporary_queue()
    node.claim("a duty")
    return transaction, temporary


def make(path):
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        patch("engine.model.identity._own_user", lambda: USER),
        connect("shop.mq", clock=lambda: NOW) as node,
        connect("other.mq", clock=lambda: NOW) as other,
    ):
        node.location, other.location = "shop.mq", "other.mq"  # which the log would give in full
        _fill_queues(node)
        _fill_the_trash(node, other)
        _define(node, Path("home"))
        _still_open = _leave_open(node)
        node.back_up(Path("sample.mq"))
        with closing(sqlite3.connect("sample.mq")) as connection:
            connection.execute("VACUUM")
        shutil.copyfile("sample.mq", path)


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
