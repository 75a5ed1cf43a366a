from engine import Message
from tests.support import failed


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
