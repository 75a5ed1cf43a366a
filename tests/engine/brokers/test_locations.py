from uuid import NAMESPACE_URL, uuid5

import pytest

from engine import InvalidAddress, connect
from engine.backends import parse_url as parse
from engine.brokers.location import ConsentNeeded


@pytest.mark.parametrize(
    ("url", "place", "web", "virtual_host"),
    [
        ("amqp://a@localhost", "localhost:5672", "http://localhost:15672", "/"),
        ("AMQPS://a%40b@[::1]/", "[::1]:5671", "https://[::1]:15671", "/"),
        ("amqp://a@h:1/x%2Fy?management=https://m/a+b/", "h:1", "https://m/a+b", "x/y"),
        ("activemq://h", "h:61616", "http://h:8161/api/jolokia", "/"),
        ("activemq+ssl://a@h?ca=/a b.pem", "h:61617", "https://h:8162/api/jolokia", "/"),
    ],
)
def test_a_url_is_read_and_written_again(url, place, web, virtual_host):
    location = parse(url)
    assert (location.place, *location.web_urls, location.virtual_host) == (place, web, virtual_host)
    assert parse(str(location)) == location


@pytest.mark.parametrize(
    "url",
    [
        *("amqp://a:5ecret@h", "amqp://a@h?management=http://a:5ecret@h", "amqp://a:5ec/ret@h"),
        *("amqp://h", "amqp://a@", "amqp://a@h:0", "amqp://a@h:x", "activemq://h/x"),
        *("amqp://a@h?jolokia=http://h", "amqp://a@h?management=h", "amqp://a@h?unencrypted=no"),
        *("amqp://a:12/5ecret@h", "activemq://a:12?5ecret@h"),
        *(
            "amqp://a:5ecret@h,i",
            "amqp://a@h,",
            "amqp://a@h,i:0",
            "amqp://a@h:x,i",
            "amqp://a@h,[i",
        ),
        *("amqp://a@h?management=http://h,i", "amqp://a@h?management=http://h,http://a:5ecret@i"),
        "amqp://a@" + ",".join(f"h{number}" for number in range(17)),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidAddress) as raised:
        connect(url)
    assert "5ec" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "exposed"),
    [
        ("amqp://a@far.invalid?", ["far.invalid:5672", "far.invalid:15672"]),
        ("amqps://a@far.invalid?management=http://m.invalid&", ["m.invalid"]),
        ("activemq://localhost?jolokia=http://b@m.invalid:1&", ["m.invalid:1"]),
        ("amqp://a@localhost,far.invalid?", ["far.invalid:5672", "far.invalid:15672"]),
        ("amqps://a@h?management=https://h,http://m.invalid&", ["m.invalid"]),
    ],
)
def test_going_unencrypted_beyond_this_machine_needs_consent(url, exposed):
    assert parse(url).exposed == exposed
    with pytest.raises(ConsentNeeded, match=exposed[0]):
        parse(url).check_consent()
    parse(url + "unencrypted=allow").check_consent()


def test_several_hosts_keep_their_order_but_no_name_depends_on_it():
    location, turned = parse("amqp://a@[::1],B:1,c,c/v"), parse("amqp://a@c,b:1,[::1]/v")
    assert str(location) == "amqp://a@[::1]:5672,b:1,c:5672/v"
    assert parse(str(location)) == location
    assert location.web_urls == ["http://[::1]:15672", "http://b:15672", "http://c:15672"]
    for name in ("name", "guid", "account"):
        assert getattr(location, name) == getattr(turned, name)


def test_one_host_keeps_the_trash_and_the_password_of_version_0_1():
    location = parse("amqp://a@h")
    assert location.account == "amqp://a@h:5672" != parse("amqp://a@h,i").account
    assert location.guid == uuid5(NAMESPACE_URL, "RabbitMQ h:5672")
