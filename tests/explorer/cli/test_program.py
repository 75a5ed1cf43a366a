import sys
from types import SimpleNamespace

import pytest

from engine import connect
from explorer.cli import main
from explorer.cli.program import program


@pytest.mark.parametrize("name", program.commands)
def test_every_verb_takes_node_and_json(cli, name):
    for within in getattr(program.commands[name], "commands", None) or [""]:
        shown = cli.text(name, *filter(None, [within]), "--help")
        assert "--node" in shown
        assert "--json" in shown


@pytest.mark.parametrize(
    ("arguments", "variable", "location"),
    [([], "", None), ([], "a.mq", "a.mq"), (["--node", "b.mq"], "a.mq", "b.mq")],
)
def test_no_verb_opens_the_window(monkeypatch, arguments, variable, location):
    opened = []
    app = SimpleNamespace(run=lambda where: opened.append(where) or 7)
    monkeypatch.setitem(sys.modules, "explorer.shell.app", app)
    monkeypatch.setenv("QUEUESCOPE_NODE", variable)
    with pytest.raises(SystemExit, match="7"):
        main(arguments)
    assert opened == [location]


def test_help_imports_neither_qt_nor_sqlalchemy(spawn):
    output, imports = spawn("--help", python=["-X", "importtime"]).communicate()
    assert b"receive" in output
    assert b"click" in imports
    assert b"sqlalchemy" not in imports
    assert b"PySide6" not in imports


def test_a_verb_imports_only_what_it_needs(spawn, orders):
    output, imports = spawn("list", python=["-X", "importtime"]).communicate()
    assert b"orders" in output
    for unneeded in (b"PySide6", b"numpy", b"engine.bodies", b"engine.service", b"ebcdic"):
        assert unneeded not in imports


def test_any_verb_makes_the_users_own_node(cli, private_home):
    assert cli("list") == b""
    assert (private_home / "node.mq").is_file()


def test_only_create_makes_another_node(cli, node_path):
    assert "shop.mq" in cli.error("list", "--node", node_path)
    assert "shop.mq" in cli.error("send", "orders", "x", "--node", node_path)
    assert not node_path.exists()
    cli("create", "orders", "--node", node_path)
    with connect(node_path, create=False) as node:
        assert node.exists("orders")


def test_the_nearest_choice_of_node_wins(cli, orders, tmp_path):
    before, after = tmp_path / "before.mq", tmp_path / "after.mq"
    cli("--node", before, "create", "one")
    cli("--node", before, "create", "two", "--node", after)
    assert [each["name"] for each in cli.json("list")] == ["orders"]
    assert [each["name"] for each in cli.json("list", "--node", before)] == ["one"]
    assert [each["name"] for each in cli.json("--node", after, "list")] == ["two"]


def test_a_foreign_file_is_refused_untouched(cli, node_path):
    node_path.write_text("shopping list\n" * 100)
    assert "shop.mq" in cli.error("create", "orders", "--node", node_path)
    assert node_path.read_text() == "shopping list\n" * 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sned"], "sned"),
        (["--nonsense"], "--nonsense"),
        (["send"], "QUEUE"),
        (["list", "--node", ""], "name of a file"),
        (["peek", "missing"], "missing"),
        (["create", "ORDERS"], "already"),
        (["create", "a\nb"], "control characters"),
        (["create", "q", "--max-messages", "0"], "above 0"),
        (["create", "q", "--max-messages", "many"], "many"),
        (["create", "q", "--type-guid", "x"], "GUID"),
        (["create", "q", "--label", "\udcff"], "Unicode"),
        (["set", "orders"], "Name a setting"),
        (["subscribe", "orders", "audit"], "not a topic"),
        (["browse", "orders", "--selector", "qty >"], "character"),
        (["receive", "orders", "--timeout", "nan"], "seconds"),
        (["receive", "orders", "--count", "0"], "--count"),
        (["receive", "orders", "--reason", "why"], "--reject"),
        (["find", "label"], "criterion"),
        (["find", "colour=red"], "colour"),
        (["find", "created_at>soon"], "datetime"),
        (["release", "5"], "holds no"),
        (["history", "x\n\x1b[2J"], "no history"),
    ],
)
def test_an_error_is_one_line(cli, orders, arguments, cause):
    line = cli.error(*arguments)
    assert cause in line
    assert "\x1b" not in line


def test_a_bug_is_one_line_too(cli, node, monkeypatch):
    monkeypatch.setattr(type(node), "describe", lambda _: 1 / 0)
    result = cli.run("list")
    assert result.status == 1
    (line,) = result.errors.splitlines()
    assert line.startswith("queuescope: Unexpected error: ZeroDivisionError('division by zero')")


def test_a_verb_that_reads_no_formats_still_knows_ibms_code_pages(spawn, orders):
    spawn("send", "orders", "[ok]", "--content-type", "text/plain; charset=cp1047").communicate()
    assert orders.receive().text == "[ok]"
    assert "[ok]".encode("cp1047") == b"\xad\x96\x92\xbd"
