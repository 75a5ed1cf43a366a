import json
from uuid import uuid4

import pytest

from engine import InvalidSetting, connect
from engine.service.definition_files.document import export_definitions
from engine.service.definition_files.virtual_hosts import (
    SeveralHosts,
    compare_hosts,
    read_host_file,
)
from tests.support.rabbit_witness import Witness


@pytest.fixture(scope="module")
def shop(rabbitmq):
    with Witness(rabbitmq) as witness:
        channel = witness.channel
        channel.exchange_declare(
            "shop", "topic", durable=True, arguments={"alternate-exchange": "x"}
        )
        channel.exchange_declare("mail", "headers", durable=True, internal=True)
        channel.exchange_bind("mail", "shop", "#")
        witness.queue(name="orders", arguments={"x-message-ttl": 60_000})
        witness.queue(name="bills", arguments={"x-queue-type": "quorum"})
        channel.queue_bind("orders", "amq.topic", "order.*")
        for via in ("post", "fax"):
            channel.queue_bind("bills", "mail", "", {"via": via})
        for name, flags in (("mine", {"exclusive": True}), ("", {"durable": True})):
            channel.queue_bind(channel.queue_declare(name, **flags).method.queue, "shop", "#")
        witness.policy("orders", {"max-length": 5})
        yield witness


def definitions(witness):
    with connect(witness.url, password="guest") as node:
        return node.routing.definitions()


def written(tmp_path, **parts):
    (path := tmp_path / f"{uuid4()}.json").write_text(json.dumps(parts))
    return path


def test_a_plain_user_exports_what_rabbitmq_imports_and_changes_are_found(shop, rabbitmq, tmp_path):
    user = shop.add_user("management")
    with connect(shop.url.replace("guest@", f"{user}@"), password="guest") as node:
        result = export_definitions(node, path := tmp_path / "shop.json")
    assert (result.done, result.left_out) == (9, [])
    content = json.loads(path.read_text())
    assert list(content) == ["queues", "exchanges", "bindings", "policies"]
    assert sorted(each["name"] for each in content["queues"]) == ["bills", "orders"]
    with Witness(rabbitmq) as copy:
        copy.web.post(f"definitions/{copy.host}", json=content).raise_for_status()
        assert compare_hosts(definitions(shop), definitions(copy)) == ([], [])

        copy.channel.queue_delete("orders")
        copy.queue(name="orders", arguments={"x-message-ttl": 1, "x-max-length": 2})
        copy.channel.exchange_declare("new", "fanout")
        copy.channel.queue_unbind("bills", "mail", "", {"via": "fax"})
        copy.channel.queue_bind("bills", "mail", "", {"via": "web"})
        found = compare_hosts(read_host_file(path).definitions, definitions(copy)).differences
    assert [(each.state, each.kind, each.name) for each in found] == [
        ("changed", "queue", "orders"),
        ("changed", "binding", "mail → bills"),
        ("only here", "binding", "amq.topic → orders by “order.*”"),
        ("only there", "exchange", "new"),
    ]
    assert found[0][2:] == ({"x-message-ttl": 60_000}, {"x-max-length": 2, "x-message-ttl": 1})
    assert found[1][2:] == ({"via": "fax"}, {"via": "web"})


@pytest.mark.parametrize("is_whole", [False, True])
def test_rabbitmqs_own_exports_equal_the_live_host(shop, tmp_path, is_whole):
    exported = shop.web.get("definitions" if is_whole else f"definitions/{shop.host}").json()
    file = read_host_file(written(tmp_path, **exported), like=shop.host)
    assert compare_hosts(definitions(shop), file.definitions) == ([], [])


def test_a_file_with_several_hosts_needs_a_choice(tmp_path):
    queues = [{"name": host * 2, "vhost": host} for host in "ab"]
    path = written(tmp_path, queues=queues, vhosts=[{"name": host} for host in "abc"])
    with pytest.raises(SeveralHosts, match="several virtual hosts: “a”, “b”, “c”"):
        read_host_file(path, like="d")
    with pytest.raises(SeveralHosts, match="no virtual host “d”"):
        read_host_file(path, "d", like="a")
    assert [each.name for each in read_host_file(path, "b", like="a").definitions.queues] == ["bb"]
    assert read_host_file(path, "c").definitions.queues == []


def test_spellings_do_not_count_but_types_do_and_a_missing_part_is_not_an_empty_one(tmp_path):
    def host(*tables, **parts):
        queues = [{"name": f"q{n}", "arguments": table} for n, table in enumerate(tables)]
        return read_host_file(written(tmp_path, queues=queues, **parts)).definitions

    old = host([], {"x-queue-master-locator": "min-masters"}, {"x-a": 1}, policies=[])
    new = host({"x-queue-type": "classic"}, {"x-queue-leader-locator": "balanced"}, {"x-a": True})
    differences, left_out = compare_hosts(old, new)
    assert [each.name for each in differences] == ["q2"]
    assert str(left_out[-1]) == "“policies” (not known there)"


@pytest.mark.parametrize(
    "parts",
    [{"users": []}, {"queues": {"a": {}}}, {"queues": [{"durable": True}]}, {"bindings": 1}],
)
def test_another_kind_of_file_is_refused(tmp_path, parts):
    with pytest.raises(InvalidSetting, match="does not hold RabbitMQ's definitions"):
        read_host_file(written(tmp_path, **parts))
