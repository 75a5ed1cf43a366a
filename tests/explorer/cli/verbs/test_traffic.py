import signal

from engine.operations.template_folder import TemplateFolder
from engine.operations.templates import Template
from explorer.home import templates_path

FAST = ("--rate", 20_000)


def test_generate_fills_in_the_body_the_label_and_typed_properties(cli, orders):
    typed = ("-p", "n:integer={{counter 5}}", "-p", "s={{counter}}", "-p", "f:float=1")
    words = cli.text("generate", "orders", "#{{counter}}", *FAST, "--count", 2, *typed)
    assert words == "Sent 2 messages to “orders”.\n"
    assert [(each.text, repr(sorted(each.properties.items()))) for each in orders.browse()] == [
        ("#1", "[('f', 1.0), ('n', 5), ('s', '1')]"),
        ("#2", "[('f', 1.0), ('n', 6), ('s', '2')]"),
    ]


def test_options_go_over_a_saved_template(cli, orders, tmp_path):
    TemplateFolder(templates_path()).save("order", Template("{{counter}}", {"label": "saved"}))
    (tmp_path / "body").write_bytes(b"file {{counter}}\r\n")
    for options in (("--priority", 1), ("--file", tmp_path / "body", "--priority", 0)):
        cli("generate", "orders", "--template", "order", "--count", 1, *options)
    assert [(each.body, each.label, each.priority) for each in orders.browse()] == [
        (b"1", "saved", 1),
        (b"file 1\r\n", "saved", 0),
    ]


def test_mistakes_are_named_and_nothing_is_sent(cli, orders):
    assert "no placeholder “nope”" in cli.error("generate", "orders", "{{nope}}")
    assert "no template “x”" in cli.error("generate", "orders", "--template", "x")
    assert "The rate is" in cli.error("generate", "orders", "x", "--rate", 0)
    assert orders.depth() == 0


def test_consume_asks_first_and_tells_what_became_of_the_messages(cli, node, orders):
    orders.send_many(["x"] * 12)
    assert "Remove messages from “orders” for good" in cli.error("consume", "orders")
    words = cli.text("consume", "orders", *FAST, "--count", 10, "--fail", 20, "--reject", "-y")
    assert words == "Received 10 messages from “orders”: 8 removed, 2 rejected.\n"
    assert (orders.depth(), node.open("orders;deadletter").depth()) == (2, 2)


def test_ctrl_c_ends_it_with_the_true_count(spawn, orders):
    process = spawn("generate", "orders", "x", "--rate", "500")
    assert orders.peek(60)
    process.send_signal(signal.SIGINT)
    assert f"Sent {orders.depth() if process.wait() else -1:,} " in process.stdout.read().decode()
