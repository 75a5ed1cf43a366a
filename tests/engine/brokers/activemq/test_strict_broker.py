"""A broker with a login, TLS, a cap on browsing, a scheduler and little memory."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import run

import pytest

from engine import connect
from engine.api.progress import Progress
from engine.brokers import access
from engine.model import errors
from engine.operations import losses, transfer
from tests.engine.brokers.activemq.support import Stomp, counts, driver_of, fill, look, texts
from tests.support.broker_process import HOST, PASSWORD
from tests.support.served import frozen


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out ca -subj /CN=a"
        f" -addext subjectAltName=IP:{HOST}",
        f"pkcs12 -export -inkey key -in ca -out store -passout pass:{PASSWORD}",
    ):
        run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder / "ca"


@pytest.fixture(scope="module")
def strict(start_broker, authority):
    settings = {"LOGIN": "1", "BROWSE_CAP": "400", "MEMORY": "8 mb", "SCHEDULER": "true"}
    settings["TZ"] = "Asia/Kolkata"  # in which it tells the times of its jobs
    with start_broker("ActiveMQ", KEYSTORE=str(authority.with_name("store")), **settings) as broker:
        yield broker


@pytest.fixture
def driver(strict):
    with driver_of(strict.url()) as driver:
        yield driver


def url(port, web, scheme="activemq", user="guest@"):
    return f"{scheme}://{user}{HOST}:{port}?jolokia={web}"


def test_each_way_of_failing_to_connect_has_its_error(strict, activemq):
    port, web, free = strict.base, f"{strict.web}/api/jolokia", strict.base + 8
    for address, error, words in (
        (url(free, web), errors.ConnectionRefused, f"{free} refused"),
        (url(port, f"http://{HOST}:{free}"), errors.ConnectionRefused, "Jolokia at"),
        (url(port, f"{strict.web}/other"), errors.NotANode, "no Jolokia"),
        (url(port, f"{activemq.web}/api/jolokia"), errors.NotANode, "another broker"),
        (url(port, web.replace("//", "//other@")), errors.WrongLogin, "Jolokia.*other"),
        (url(port, web, user="other@"), errors.WrongLogin, "other"),
        (url(port, web, user=""), errors.WrongLogin, "needs a login"),
        (url(strict.stomp_port, web), errors.NotANode, f"OpenWire port, which is {port}"),
        (url(strict.base + 2, web), errors.NotANode, "not speak OpenWire"),
        (url(strict.base + 3, web), errors.NotANode, "not speak OpenWire without TLS"),
    ):
        with pytest.raises(error, match=words):
            driver_of(address)
    for password in ("wrong", "guest\n"):
        with pytest.raises(errors.WrongLogin):
            driver_of(strict.url(), password)
    with socket.create_server((HOST, 0)) as silent, pytest.raises(errors.TimedOut):
        driver_of(url(silent.getsockname()[1], web), timeout=0.1)


def test_tls_is_verified_and_its_limit_on_frames_is_told(strict, authority, source):
    web = f"https://{HOST}:{strict.base + 4}/api/jolokia"
    secure = url(strict.base + 3, web, "activemq+ssl")
    named = f"{secure.replace(HOST, 'localhost', 1)}&ca={authority}"
    for address in (secure, url(strict.base, web), named):
        with pytest.raises(errors.CertificateChanged, match="not trusted"):
            driver_of(address)
    with driver_of(f"{secure}&ca={authority}") as driver:
        fill(driver, source, "a")
        with pytest.raises(errors.MessageTooLarge, match="maxFrameSize"):
            fill(driver, source, ["b", "x" * 100_000])
        assert texts(driver, source) == ["a"]


def test_a_capped_list_says_so_and_deeper_messages_are_found(strict, driver, source, target):
    sent = fill(driver, source, range(1500))
    with connect(strict.url(), password=PASSWORD) as node:
        snapshot = node.open(source).load()
    assert (snapshot.count, snapshot.depth, snapshot.is_cut) == (400, 1500, True)
    with driver.hold(True) as hold:
        hold.commit(hold.find(source, sent[-1:], None, Progress()))
    assert driver.relay(source, sent[-2:], target) == [True, False]
    assert (counts(driver, source), texts(driver, target)) == ((1498, 0), ["1498"])


def test_full_memory_cuts_a_list_and_a_move_past_it_says_so(driver, source, target):
    sent = [fill(driver, source, ["x" * 200_000])[0] for _ in range(50)]
    assert 0 < len(look(driver, source)) < 50
    assert driver.relay(source, sent[-1:], target) == [False]
    assert counts(driver, source) == (50, 0)


def test_flow_control_ends_in_an_error_and_stores_nothing(strict, source, monkeypatch):
    monkeypatch.setattr(access, "PATIENCE_SECONDS", 2)
    with driver_of(strict.url()) as driver:
        with pytest.raises(errors.QueueFull):
            fill(driver, source, ["x" * 500_000] * 24, express=True)
        monkeypatch.undo()
    with driver_of(strict.url()) as driver:
        fill(driver, source, "a")
        assert texts(driver, source) == ["a"]


def test_a_delay_is_kept_by_the_scheduler(driver, source):
    fill(driver, source, ["late"], delay=3600)
    fill(driver, source, ["soon"], delay=0.3, properties={"qty": 3})
    with driver.hold(False) as hold:
        ((_, raw),) = hold.take(source, 1, 60)
    message = driver.message(raw)
    assert (message.text, message.properties["qty"]) == ("soon", 3)
    driver.publish(source, [raw, driver.raw_message(message)])
    assert texts(driver, source) == ["soon"] * 3


def test_scheduled_messages_are_counted_listed_and_deleted(strict, source, target):
    client = Stomp(strict)
    repeats = {"DELAY": 7_200_000, "PERIOD": 60_000, "REPEAT": 3}
    client.send(source, "again", {f"AMQ_SCHEDULED_{k}": v for k, v in repeats.items()})
    client.send(target, "yearly", {"AMQ_SCHEDULED_CRON": "0 0 1 1 *"})
    client.close()
    with connect(strict.url(), password=PASSWORD) as node:
        queue, other, topic = node.open(source), node.open(target), node.create_topic(source)
        before = time.time()
        id = queue.send("once", delay=3600, properties={"n": 1})
        topic.send("published", delay=3600)
        once, again = queue.held()
        assert (once.message.id, once.message.text, once.message.properties["n"]) == (id, "once", 1)
        assert before - 2 <= once.due_at - 3600 <= time.time() + 1
        assert (again.schedule.period, again.schedule.repeats) == (60, 3)
        assert [each.schedule.cron for each in other.held()] == ["0 0 1 1 *"]
        assert [each.info().delayed for each in (queue, other, topic)] == [2, 1, 1]
        assert "scheduler keeps 2 messages" in losses.of_purging([queue.info()], "it").caution
        with pytest.raises(errors.InvalidMessage, match="would not be whole"):
            other.send(once.message)
        assert other.unschedule([once.schedule.job]) == 0
        assert queue.unschedule([once.schedule.job]) == 1
        assert [each.message.text for each in queue.held()] == ["again"]
        assert [each.unschedule() for each in (queue, other, topic)] == [1, 1, 1]
        assert [each.info().delayed for each in (queue, other, topic)] == [0, 0, 0]


def test_a_frozen_broker_times_out_and_closing_ends_the_waits(strict, driver, source, monkeypatch):
    waiting = driver_of(strict.url())
    with frozen(strict), ThreadPoolExecutor() as threads:
        waits = [threads.submit(waiting.queues), threads.submit(waiting.ping, 600)]
        with monkeypatch.context() as patch:
            patch.setattr(access, "PATIENCE_SECONDS", 0.2)
            for call in (driver.queues, lambda: driver.ping(0.2), lambda: look(driver, source)):
                with pytest.raises(errors.TimedOut):
                    call()
        waiting.close()
        assert all(isinstance(each.exception(20), errors.NodeClosed) for each in waits)
    assert texts(driver, source) == []


def test_a_broker_killed_during_a_move_loses_nothing(
    strict, driver, source, target, orders, monkeypatch
):
    label = "from the store 😀"
    fill(driver, source, range(400), label=label, correlation_id=label)
    fill(driver, target, ["removed", "held"])
    with connect(strict.url(), password=PASSWORD) as node, driver.hold(False) as hold:
        (removed, _), (tag, _) = hold.take(target, 2, 0)
        hold.commit([removed])
        put = type(orders.node.actions).put

        def put_and_kill(*arguments):
            put(*arguments)
            strict.kill()

        monkeypatch.setattr(type(orders.node.actions), "put", put_and_kill)
        with pytest.raises(errors.ConnectionLost):
            transfer.move(node.open(source), orders)
        strict.start()
        with pytest.raises(errors.ConnectionLost):
            hold.commit([tag])
        left = list(node.open(source).browse())
    assert {each.text for each in (*left, *orders.browse())} == set(map(str, range(400)))
    assert {(each.label, each.correlation_id) for each in left} == {(label, label)}
    assert texts(driver, target) == ["held"]
