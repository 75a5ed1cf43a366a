import hashlib
import threading

import pytest

from engine import (
    AccessDenied,
    InvalidSetting,
    MessagingError,
    NodeBusy,
    NodeClosed,
    TransactionAborted,
    WrongLogin,
    connect,
)
from engine.model.rights import Right
from engine.service import throttle
from engine.service.logins import Logins
from engine.service.throttle import Throttle
from engine.service.users import Users
from engine.urls import restore
from tests.engine.security.support import PASSWORD, caller


@pytest.fixture
def hashes(monkeypatch):
    costs, scrypt = [], hashlib.scrypt

    def counted(password, **options):
        costs.append(options["n"])
        return scrypt(password, **options)

    monkeypatch.setattr(hashlib, "scrypt", counted)
    return costs


@pytest.fixture
def elsewhere(other, private_home):
    """As another process of the same user."""
    return Users(other, private_home)


def test_only_a_salted_hash_is_stored(node, logins):
    logins.add("clerk", PASSWORD)
    logins.add("auditor", PASSWORD)
    first, second = node.definitions("user").values()
    assert "scrypt$" in first
    assert PASSWORD not in first
    assert first != second


@pytest.mark.parametrize(("name", "password"), [("CLERK", "x"), ("a\\b", "x"), ("new", "")])
def test_bad_names_and_passwords_are_refused(logins, name, password):
    logins.add("clerk", PASSWORD)
    with pytest.raises(MessagingError, match=r"already has|cannot contain|A password has"):
        logins.add(name, password)
    assert list(logins.all()) == ["clerk"]


def test_unknown_users_and_wrong_passwords_cost_and_say_the_same(logins, hashes):
    logins.add("clerk", PASSWORD)
    for number, name in enumerate(["clerk", "nobody", "\ud800"]):
        hashes.clear()
        with pytest.raises(WrongLogin, match=r"^The user name or the password is wrong\.$"):
            logins.admit(caller(f"127.0.0.{number}:1"), name, "guess\ud800")
        assert hashes == [16]


def test_reconnecting_costs_no_hash_and_an_old_password_is_not_remembered(logins, hashes):
    logins.add("clerk", PASSWORD)
    for _ in range(5):
        logins.admit(caller(), "clerk", PASSWORD).close()
    assert len(hashes) == 2
    logins.set_password("clerk", "new")
    with pytest.raises(WrongLogin):
        logins.admit(caller(), "clerk", PASSWORD)


def test_someone_elses_users_work_only_once_approved(node, logins, tmp_path):
    Users(node, tmp_path / "their home").add("clerk", PASSWORD, admin=True)
    node.define("user", "junk", "[")
    for name in ("clerk", "junk"):
        with pytest.raises(WrongLogin):
            logins.admit(caller(f"{name}:1"), name, PASSWORD)
    with pytest.raises(InvalidSetting, match="needs a password"):
        logins.save("junk", logins.one("junk"))
    logins.save("clerk", logins.one("clerk"))
    assert logins.admit(caller(), "clerk", PASSWORD).actions.user == "clerk"


def test_a_copy_of_the_file_has_no_working_logins(node, logins, tmp_path, private_home):
    logins.add("clerk", PASSWORD)
    node.back_up(tmp_path / "copy.mqbackup")
    restore(tmp_path / "copy.mqbackup", tmp_path / "copy.mq")
    with connect(tmp_path / "copy.mq") as copy, pytest.raises(WrongLogin):
        Logins(copy, private_home).admit(caller(), "clerk", PASSWORD)


def test_a_right_lost_elsewhere_ends_a_wait(orders, enter, elsewhere, threads):
    queue = enter({"orders": "send receive"}).open("orders")
    waiting = threads.submit(queue.receive, None)
    elsewhere.revoke("clerk", "orders", Right.RECEIVE)
    with pytest.raises(AccessDenied, match="receive right"):
        waiting.result(10)
    queue.send("still allowed")


@pytest.mark.parametrize("change", ["remove", "password", "forge"])
def test_connections_end_with_their_login(node, orders, logins, elsewhere, change):
    logins.add("clerk", PASSWORD)
    logins.grant("clerk", "orders", Right.RECEIVE)
    orders.send("one")
    calling = caller()
    clerk = logins.admit(calling, "clerk", PASSWORD)
    queue, transaction = clerk.open("orders"), clerk.transaction()
    queue.receive(transaction=transaction)
    if change == "remove":
        elsewhere.remove("clerk")
    elif change == "password":
        elsewhere.set_password("clerk", "new")
    else:
        node.define("user", "clerk", node.definitions("user")["clerk"].replace("orders", "*"))
    assert orders.peek(10).text == "one"
    assert calling.wire.interruptions
    with pytest.raises(WrongLogin, match=r"removed|changed"):
        queue.receive()
    with pytest.raises((NodeClosed, TransactionAborted)):
        transaction.commit()


def test_sending_reads_no_definitions(node, orders, enter, monkeypatch):
    queue, here, reads = enter({"orders": "send"}).open("orders"), threading.current_thread(), []
    read = type(node).definitions
    monkeypatch.setattr(
        type(node), "definitions", lambda *a: reads.append(threading.current_thread()) or read(*a)
    )
    for _ in range(20):
        queue.send("x", express=True)
    assert here not in reads


class Gate:
    """A throttle whose waits only move a clock."""

    def __init__(self, clock):
        self.waits, self.clock = [], clock
        self.throttle = Throttle(self._sleep, clock)

    def _sleep(self, seconds):
        self.waits.append(round(seconds, 3))
        self.clock.advance(seconds)

    def wait_of(self, host, name, right=False):
        self.waits.clear()
        assert self.throttle.attempt(f"{host}:1", name, lambda: right or None) == (right or None)
        return sum(self.waits)


@pytest.fixture
def gate(clock):
    return Gate(clock)


GROWING = [0, 0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]


@pytest.mark.parametrize(
    ("host", "name"), [("10.0.0.1", "{}"), ("10.0.0.{}", "clerk"), ("[2001:db8::{}]", "{}")]
)
def test_the_delay_grows_by_address_and_by_name(gate, host, name):
    assert [gate.wait_of(host.format(n), name.format(n)) for n in range(8)] == GROWING


def test_parallel_attempts_each_wait_their_turn(gate, threads):
    attempts = [
        threads.submit(gate.throttle.attempt, "10.0.0.1:1", "clerk", lambda: None) for _ in range(8)
    ]
    assert [each.result(10) for each in attempts] == [None] * 8
    assert gate.waits == GROWING[1:]


def test_a_right_login_is_never_locked_out(gate, clock):
    gate.wait_of("10.0.0.1", "clerk", right=True)
    for _ in range(50):
        gate.wait_of("10.0.0.9", "clerk")
    assert gate.wait_of("10.0.0.1", "clerk", right=True) == 0
    assert gate.wait_of("10.0.0.2", "clerk", right=True) == 2
    clock.advance(1000)
    assert [gate.wait_of("10.0.0.9", "clerk") for _ in range(2)] == [0, 0.1]


def test_an_attempt_that_gets_no_turn_is_not_judged(gate, monkeypatch):
    monkeypatch.setattr(throttle, "PATIENCE_SECONDS", 0)
    with pytest.raises(NodeBusy, match="too many wrong logins"):
        gate.throttle.attempt("a:1", "x", lambda: gate.throttle.attempt("a:2", "y", pytest.fail))


def test_the_throttle_forgets_the_oldest(gate, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_BUCKETS", 10)
    for number in range(20):
        gate.wait_of(f"10.0.0.{number}", str(number))
    assert (gate.wait_of("10.0.0.0", "0"), gate.wait_of("10.0.0.19", "19")) == (0, 0.1)


@pytest.mark.parametrize(
    ("pattern", "instead"),
    [
        ("/queue/orders", "orders"),
        ("/amq/queue/orders.*", "orders.*"),
        ("/topic/t", "topic$\\t"),
        ("SHOP\\orders", "orders"),
        ("localhost\\private$\\*", "private$\\*"),
        ("DIRECT=OS:far\\orders", "far\\orders"),
        ("orders;deadxact", "orders;deadletter"),
        ("Label:wages", None),
        ("orders,bill*", None),
        ("orders;trash", None),
    ],
)
def test_a_pattern_that_can_never_match_is_refused(logins, pattern, instead):
    logins.add("clerk", PASSWORD)
    with pytest.raises(InvalidSetting, match="can match no queue") as caught:
        logins.grant("clerk", pattern, Right.SEND)
    if instead:
        assert f"Write “{instead}”" in str(caught.value)
        logins.grant("clerk", instead, Right.SEND)
    assert list(logins.one("clerk").grants) == [instead] * bool(instead)
