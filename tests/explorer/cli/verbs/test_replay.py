from engine import Message
from tests.support import failed
from tests.support.served import PASSWORD


def test_an_error_queue_is_replayed_in_part_and_then_by_choice(cli, node, orders):
    error = node.create_queue("error")
    marks = [*[failed.masstransit("orders")] * 3, failed.spring("shop", "k")]
    error.send_many(Message("a", properties=each) for each in marks)
    question = "Replay 3 messages from “error”? 3 to “orders”, 1 left where they are."
    assert question in cli.error("replay", "error")
    assert cli.json("replay", "error", "--first", 2, "--rate", 1000, "-y")[0]["count"] == 2
    assert "Choose one of “orders”" in cli.error("replay", "error", "-y")
    assert cli.json("replay", "error", "--to", "orders", "-y")[0]["count"] == 1
    assert (error.depth(), orders.depth()) == (0, 4)


def test_a_faulty_convention_is_named_and_the_others_work(cli, node, orders, own_conventions):
    own_conventions("[Billing]\nwhen = error")
    node.create_queue("error").send("a", properties=failed.rebus("orders"))
    result = cli.run("replay", "error", "-y")
    assert (result.status, orders.depth()) == (0, 1)
    assert "failures.toml: Invalid value (at line 2" in result.errors


def test_a_client_s_conventions_apply_on_a_server_that_lacks_them(
    node, orders, serve, spawn, tmp_path, monkeypatch
):
    error, served = node.create_queue("error"), serve(node)
    error.send_many(Message(why, properties={"why": why, "in": "orders"}) for why in "ab")
    assert not list(error.browse("@failure IS NOT NULL"))  # the server has read its table by now
    (tmp_path / "failures.toml").write_text(
        '[Own]\nwhen = "why"\nexception = "why"\norigin = "in"\nremove = ["why", "in"]'
    )
    monkeypatch.setenv("QUEUESCOPE_HOME", str(tmp_path))
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    client = spawn("replay", "error", "--selector", "@failure = 'b'", "--node", served.url, "-y")
    assert client.communicate()[1] == b""
    assert [(each.text, each.properties) for each in orders.browse()] == [("b", {})]
