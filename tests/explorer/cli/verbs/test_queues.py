from uuid import uuid4

import pytest

from engine import QueueSettings, TransactionAborted


def test_create_takes_every_setting(cli, node):
    guid = uuid4()
    options = f"""
        --label L --type-guid {guid} --transactional --journal --journal-max-messages 1
        --journal-max-bytes none --max-messages 3 --max-bytes 4 --max-deliveries 5 --pause-send
        --pause-receive --base-priority -6 --trace"""
    cli("create", r"private$\all", *options.split())
    assert node.open(r"private$\all").info().settings == QueueSettings(
        "L", guid, True, True, 1, None, 3, 4, 5, True, True, -6, True
    )


def test_set_changes_only_what_is_named(cli, node):
    queue = node.create_queue("q", label="kept", journal=True, trace=True, max_messages=5)
    cli("set", "q", "--no-journal", "--max-messages", "none")
    assert queue.info().settings == QueueSettings(label="kept", trace=True)


def test_an_alias_leads_to_its_target(cli, orders):
    cli("create", "inbox", "--alias-of", "orders")
    cli("send", "inbox", "hello")
    assert orders.receive().text == "hello"
    assert "alias of orders" in cli.text("list")


def test_a_subscription_keeps_what_it_selects(cli, node):
    cli("create", "prices", "--topic")
    (made,) = cli.json("subscribe", "prices", "audit", "--selector", "qty > 2")
    cli("send", "prices", "few", "-p", "qty:integer=1")
    cli("send", "prices", "many", "-p", "qty:integer=9")
    assert cli("receive", made["address"], "--count", 5) == b"many"


def test_list_gives_names_and_depths(cli, node, orders):
    node.create_topic("prices")
    orders.send_many(["a", "b"])
    assert [(each["name"], each["depth"]) for each in cli.json("list")] == [("orders", 2)]
    everything = {each["address"] for each in cli.json("list", "--all")}
    assert {"orders", "orders;journal", r"topic$\prices", "system$;deadletter"} <= everything


def test_a_table_lines_up_and_shows_control_characters(cli, node):
    node.create_queue("注文", label="a\nb\x1b[2J")
    node.create_queue("abcd")
    _, plain, wide = cli.text("list").splitlines()
    assert wide == plain.replace("abcd", "注文") + "   a␊b␛[2J"


@pytest.mark.parametrize(
    ("criteria", "names"),
    [
        (["label=BILLING"], ["b"]),
        (["label contains bill"], ["b", "c"]),
        (["name > a", "name<>c"], ["b"]),
        (["created-at >= 2001-01-31 14:30", "name<=a"], ["a"]),
        (["modified_at<2001-01-31"], []),
    ],
)
def test_find(cli, node, criteria, names):
    for name, label in (("a", ""), ("b", "billing"), ("c", "old bills")):
        node.create_queue(name, label=label)
    assert [each["name"] for each in cli.json("find", *criteria)] == names


def test_without_a_terminal_removing_needs_yes(cli, node):
    orders = node.create_queue("orders", journal=True)
    orders.send_many(["a", "b", "c"])
    orders.receive()
    assert "2 messages from “orders”" in cli.error("purge", "orders")
    asked = cli.error("delete", "orders")
    assert "Delete “orders” with 2 messages? Also deleted: 1 journal message." in asked
    assert cli.json("purge", "orders;journal", "--yes")[0]["purged"] == 1
    assert orders.depth() == 2
    cli("delete", "orders", "--yes")
    assert not node.exists("orders")


def test_show_names_the_holder_and_release_frees_it(cli, node, orders):
    id = orders.send("stuck")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    (shown,) = cli.json("show", "orders")
    (held,) = shown["held"]
    assert (shown["locked"], held["message"]["id"]) == (1, id)
    assert [each["access"] for each in shown["openers"]] == ["send", "receive"]
    text = cli.text("show", "orders")
    for fact in (orders.info().format_name, id, str(held["holder"]), held["who"]):
        assert fact in text

    assert cli.text("release", held["holder"]) == "Released 1 message.\n"
    assert orders.depth() == 1
    with pytest.raises(TransactionAborted):
        transaction.commit()


def test_history_of_a_traced_message(cli, orders):
    id = cli.text("send", "orders", "x", "--trace").strip()
    cli("receive", "orders")
    steps = [each["step"] for each in cli.json("history", id)]
    assert (steps[0], steps[-2:]) == ("sent", ["locked", "received"])
    assert len(cli.text("history", id).splitlines()) == len(steps) + 1
