import os
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import Message, connect
from engine.api.progress import Progress
from engine.backends import parse_url
from engine.brokers import access
from engine.brokers.rabbitmq import connection
from engine.model import errors
from engine.network.certificates import own_credentials
from engine.operations import transfer
from tests.support.fronts import Front, through
from tests.support.rabbit_witness import QUORUM, Witness, until
from tests.support.served import frozen

MOST_BYTES = 100_000


@pytest.fixture(scope="module")
def strict(start_broker, tmp_path_factory):
    """A broker of its own, to be frozen and killed."""
    file = tmp_path_factory.mktemp("tls") / "broker.pem"
    own_credentials(file, "localhost")
    lines = f"heartbeat = 1\nmax_message_size = {MOST_BYTES}\ncluster_name = strict"
    with start_broker("RabbitMQ", TLS_PEM=str(file), CONF=lines) as broker:
        yield broker


@pytest.fixture
def own(strict):
    with connect(strict.url(), password="guest") as node:
        yield node


@pytest.fixture
def unserved():
    """A port that refuses connections until it is told to listen, and never says anything."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def set_disk_limit(broker, size):
    command = ["/usr/lib/rabbitmq/bin/rabbitmqctl", "-n", "rabbit@localhost"]
    own = {"HOME": str(broker.folder), "ERL_EPMD_PORT": str(broker.base + 4)}
    own["ERL_AFLAGS"] = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
    subprocess.run(
        [*command, "set_disk_free_limit", size],
        env=os.environ | own,
        check=True,
        capture_output=True,
    )


def test_each_failure_to_connect_has_its_own_words(rabbitmq, witness, unserved, capfd):
    def refused(error, words, old="", new="", password="guest", timeout=None):
        with pytest.raises(error, match=words):
            connect(witness.url.replace(old, new, 1), password=password, timeout=timeout)

    threads = set(threading.enumerate())
    amqp, web, dead = f":{rabbitmq.base}", f":{rabbitmq.base + 2}", f":{unserved.getsockname()[1]}"
    refused(errors.WrongLogin, "does not know “guest”", password="wrong")
    refused(errors.NodeNotFound, "no virtual host “other”", witness.host, "other")
    refused(errors.AccessDenied, "management tag", "guest", witness.add_user(""))
    stranger = f"{witness.add_user('')}@127.0.0.1{amqp}/%2F"
    refused(errors.AccessDenied, "no rights", f"guest@127.0.0.1{amqp}/{witness.host}", stranger)
    refused(errors.WrongLogin, "management API", "http://", "http://nobody@")
    refused(errors.ConnectionRefused, "refused the connection", amqp, dead)
    refused(errors.ConnectionRefused, "rabbitmq_management plug-in", web, dead)
    refused(errors.NotANode, "does not speak AMQP", amqp, web)
    refused(errors.NotANode, "not RabbitMQ's management API", web, f"{web}/elsewhere")
    refused(errors.ConnectionLost, "TLS with", "amqp:", "amqps:")
    unserved.listen()
    refused(errors.TimedOut, "did not answer in time", amqp, dead, timeout=0.2)
    refused(errors.TimedOut, "management API", web, dead, timeout=2)
    assert until(lambda: set(threading.enumerate()) <= threads)
    assert capfd.readouterr() == ("", "")


def test_the_management_tag_is_enough(witness):
    url = witness.url.replace("guest", witness.add_user("management"), 1)
    with connect(url, password="guest") as rabbit:
        queue = rabbit.create_queue("modest", arguments=QUORUM)
        queue.send(b"0")
        assert queue.load().count == 1
        with pytest.raises(errors.AccessDenied, match="administrator"):
            rabbit.routing.create_virtual_host("more")


def test_threads_share_a_connection(witness, rabbit):
    queue = rabbit.open(witness.queue())

    def exchange(number):
        queue.send(b"%d" % number)
        return int(queue.receive(30).body)

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(exchange, range(60))) == list(range(60))


def test_closing_ends_a_wait(witness, rabbit):
    queue, closing = witness.queue(), threading.Timer(0.1, rabbit.close)
    with rabbit.driver.hold(for_a_job=False) as hold:
        closing.start()
        with pytest.raises(errors.NodeClosed):
            hold.take(queue, 1, 600)
    closing.join()


def test_tls_is_verified_on_both_ports(strict):
    def url(scheme, port, options=""):
        web = f"https://127.0.0.1:{strict.base + 6}"
        return f"{scheme}://guest@127.0.0.1:{strict.base + port}?management={web}{options}"

    for untrusted in (url("amqps", 5), url("amqp", 0)):
        with pytest.raises(errors.CertificateChanged, match="not trusted"):
            connect(untrusted, password="guest")
    with pytest.raises(errors.NotANode, match="needs amqps"):
        connect(url("amqp", 5), password="guest")
    with connect(url("amqps", 5, f"&ca={strict.settings['TLS_PEM']}"), password="guest") as rabbit:
        queue = rabbit.create_queue("secret")
        queue.send_many([bytes(MOST_BYTES)] * 20)
        assert [each.body for each in queue.receive_many(20)] == [bytes(MOST_BYTES)] * 20


def test_an_authority_of_one_s_own_is_not_held_to_the_strict_rules(strict, monkeypatch):
    create = ssl.create_default_context

    def as_in_python_3_13(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    for options, is_strict in (("", True), (f"&ca={strict.settings['TLS_PEM']}", False)):
        context = access.Login(parse_url(strict.url() + options), "", 1).tls
        assert (ssl.VERIFY_X509_STRICT in context.verify_flags) is is_strict
        assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_the_management_api_of_another_broker_is_refused(rabbitmq, strict):
    with pytest.raises(errors.NotANode, match="belongs to “strict”"):
        connect(rabbitmq.url().replace(rabbitmq.web, strict.web), password="guest")


def test_a_body_past_the_broker_s_limit_stops_the_batch_there(own):
    queue = own.create_queue("large")
    with pytest.raises(errors.MessageTooLarge, match="this broker's limit is 100,000"):
        queue.send(bytes(MOST_BYTES + 1))
    with pytest.raises(errors.PartlyStored, match="limit is 100,000") as caught:
        queue.send_many([b"0", b"1", bytes(MOST_BYTES + 1), b"3"])
    assert caught.value.stored == [0, 1]
    assert [each.body for each in queue.browse()] == [b"0", b"1"]


def test_an_idle_transaction_outlasts_the_heart_beat(own):
    queue = own.create_queue("idle")
    queue.send(b"0")
    with own.transaction() as transaction:
        queue.receive(transaction=transaction)
        time.sleep(3.5)  # the broker hangs up after three silent seconds at most
        assert queue.depth() == 0
    assert queue.receive() is None


def test_an_alarm_refuses_sends_and_lets_the_queue_be_drained(strict, own, monkeypatch):
    monkeypatch.setattr(connection, "BLOCKED_SECONDS", 0.2)
    queue = own.create_queue("alarmed")
    queue.send(b"before")
    set_disk_limit(strict, "9000000GB")
    try:
        with pytest.raises(errors.TimedOut, match=r"low on disk.*may still arrive"):
            queue.send(b"in doubt")
        with pytest.raises(errors.NodeBusy, match="while it is low on disk"):
            queue.send(b"refused")
        assert queue.receive().body == b"before"
        assert list(map(str, own.alarms())) == [
            "Publishers are blocked: the broker is low on disk (rabbit@localhost)"
        ]
        with (
            Front(strict) as one,
            Front(strict) as other,
            connect(through(strict.url(), one, other), password="guest") as cluster,
        ):
            assert (cluster.alarms(), other.web.calls) == (own.alarms(), 0)
    finally:
        set_disk_limit(strict, "50MB")
    monkeypatch.setattr(connection, "BLOCKED_SECONDS", 30)
    queue.send(b"after")
    assert own.alarms() == []
    assert {each.body for each in queue.browse()} - {b"in doubt"} == {b"after"}


def test_no_call_hangs_on_a_frozen_broker(strict, own, monkeypatch):
    queue, transaction = own.create_queue("frozen"), own.transaction()
    queue.send(b"0")
    queue.receive(transaction=transaction)
    raw = own.driver.raw_message(Message(b"1"))
    own.driver.why_unsafe("frozen")
    with monkeypatch.context() as patch, frozen(strict):
        patch.setattr(access, "PATIENCE_SECONDS", 0.1)
        patch.setattr("engine.brokers.rabbitmq.profiles._FRESH_SECONDS", 600)
        for attempt in (
            lambda: own.driver.publish("frozen", [raw]),
            lambda: own.driver.ping(0.1),
            transaction.commit,
        ):
            with pytest.raises(errors.TimedOut):
                attempt()
    own.driver.ping(30)


def test_a_broker_killed_during_a_move_loses_nothing(strict, own, orders):
    class Fatal(Progress):
        @property
        def cancelled(self):
            if self.done and not killing.ident:
                killing.start()
            return False

    killing, bodies = threading.Timer(0.02, strict.kill), {b"%d" % n for n in range(12_000)}
    source, target = own.create_queue("source"), own.create_queue("target")
    own.create_queue("later")  # RabbitMQ may forget its newest queue when it is killed
    source.send_many(bodies)
    with pytest.raises((errors.ConnectionLost, errors.PartlyStored)):
        transfer.move(source, target, progress=Fatal())
    killing.join()
    strict.start()
    assert {each.body for queue in (source, target) for each in queue.browse()} == bodies
    with Witness(strict, "/") as witness:
        assert 0 < witness.depth("target") < len(bodies)


def test_a_broker_without_the_plug_in_says_so(start_broker):
    refusal = pytest.raises(errors.ConnectionRefused, match="rabbitmq_management plug-in")
    with start_broker("RabbitMQ", MANAGEMENT="0") as bare, refusal:
        connect(bare.url(), password="guest")
