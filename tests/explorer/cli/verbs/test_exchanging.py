import json

import pytest

from engine import connect


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out"])
def test_messages_go_to_a_file_and_into_another_queue(cli, node, orders, name):
    ids = [orders.send(str(n), properties={"n": n}) for n in range(3)]
    archive = node.create_queue("archive")
    said = cli.text("export", "orders", name, "--selector", "n > 0")
    assert said == f"Exported 2 messages to {name}.\n"
    assert cli.json("import", "archive", name)[0]["count"] == 2
    assert [(m.id, m.properties["n"]) for m in archive.browse()] == [(ids[1], 1), (ids[2], 2)]
    assert orders.depth() == 3


def test_what_browse_prints_as_json_can_be_imported(cli, node, orders, tmp_path):
    orders.send({"a": b"\0"}, properties={"p": float("inf")}, extension=b"\1")
    orders.send(b"no content type")
    archive = node.create_queue("archive")
    (tmp_path / "in.jsonl").write_bytes(cli("browse", "orders", "--json"))
    cli("import", "archive", "in.jsonl")
    apart = {"key": 0, "arrived_at": 0}
    first, second = ([m | apart for m in cli.json("browse", q.address)] for q in (orders, archive))
    assert first == second


@pytest.mark.parametrize(
    "arguments", [("export", "orders"), ("export-definitions",), ("backup",)], ids=lambda a: a[0]
)
def test_a_file_is_replaced_only_with_consent(cli, orders, tmp_path, arguments):
    (path := tmp_path / "out.jsonl").write_text("mine")
    assert "--yes" in cli.error(*arguments, path)
    assert path.read_text() == "mine"
    cli(*arguments, path, "--yes")
    assert path.read_bytes() != b"mine"


def test_columns_are_previewed_and_mapped(cli, orders, tmp_path):
    (tmp_path / "in.csv").write_text("Note;Qty\nhello;3\n")
    assert "No column is headed “body”" in cli.error("import", "orders", "in.csv")
    assert "not a mapping" in cli.error("import", "orders", "in.csv", "--map", "Note")
    arguments = ("import", "orders", "in.csv", "--map", "note=body", "--map", "Qty=qty:integer")
    assert cli.text(*arguments, "--preview").splitlines() == [
        "CSV in UTF-8, separated by semicolons, with headings on line 1.",
        "",
        "COLUMN  BECOMES",
        "Note    body",
        "Qty     qty:integer",
        "",
        "LABEL  PRIORITY  BODY   PROPERTIES",
        "              4  hello  qty = 3",
    ]
    assert cli.json(*arguments, "--preview")[1]["properties"] == {"qty": 3}
    assert orders.depth() == 0
    assert cli.text(*arguments).splitlines() == [
        "Imported 1 message to “orders”.",
        "",
        "COLUMN  BECAME",
        "Note    body",
        "Qty     qty:integer",
    ]
    assert (orders.peek().text, orders.peek().properties) == ("hello", {"qty": 3})


def test_an_import_asks_for_the_encoding_and_says_what_it_left_out(cli, orders, tmp_path):
    (tmp_path / "in.csv").write_bytes("Prices\nText;n\n€20;1\n".encode("cp1252"))
    assert "--encoding" in cli.error("import", "orders", "in.csv")
    arguments = ("import", "orders", "in.csv", "--encoding", "cp1252")
    assert "Left out line 1 (above the headings).\n" in cli.text(*arguments)
    (record,) = cli.json(*arguments)
    assert record["columns"] == {"Text": "body", "n": "n:string"}
    assert record["left_out"] == [
        {"name": "in.csv", "reason": "above the headings", "first_line": 1, "last_line": 1}
    ]
    assert [message.text for message in orders.browse()] == ["€20", "€20"]


def test_what_was_printed_without_bodies_is_not_imported(cli, orders, tmp_path):
    orders.send("x")
    (tmp_path / "in.jsonl").write_bytes(cli("browse", "orders", "--json", "--headers"))
    assert "a size but no body" in cli.error("import", "orders", "in.jsonl")


def test_a_bad_file_gives_one_line(cli, orders, tmp_path):
    (tmp_path / "in.jsonl").write_text('{}\n{"priority": 12}\n')
    assert "in.jsonl, line 2: Priority must be" in cli.error("import", "orders", "in.jsonl")
    assert "Cannot read missing.csv" in cli.error("import", "orders", "missing.csv")
    assert "open node" in cli.error("import", "orders", "shop.mq")
    assert orders.depth() == 0


def test_definitions_are_previewed_and_applied(cli, node, orders, tmp_path):
    assert cli.text("export-definitions", "d.json") == "Exported 1 definition to d.json.\n"
    assert "already" in cli.text("import-definitions", "d.json")
    definitions = json.loads((tmp_path / "d.json").read_text())
    definitions["queues"] = {"orders": {"journal": True}, "new": {}}
    (tmp_path / "d.json").write_text(json.dumps(definitions))
    assert cli.text("import-definitions", "d.json", "--preview").splitlines() == [
        "Create queue “new”",
        "Change queue “orders”  journal: false → true",
    ]
    assert "--yes" in cli.run("import-definitions", "d.json").errors
    assert not node.exists("new")
    assert cli.json("import-definitions", "d.json", "--yes")[-1] == {"applied": 2}
    assert node.exists("new")
    assert orders.info().settings.journal


def test_a_node_is_backed_up_and_restored(cli, node, orders, node_path, monkeypatch):
    orders.send("kept")
    assert cli.text("backup", "b") == "Backed up 1 message to b.\n"
    orders.send("later")
    assert cli.text("restore", "b", "--node", "new.mq") == "Restored 1 message to new.mq.\n"
    assert "in use" in cli.error("restore", "b", "--yes")
    node.close()
    assert "--yes" in cli.error("restore", "b")
    (record,) = cli.json("restore", "b", "--yes")
    with connect(record["kept"]) as old, connect(node_path) as new:
        assert (old.open("orders").depth(), new.open("orders").depth()) == (2, 1)
    monkeypatch.delenv("QUEUESCOPE_NODE")
    cli("restore", "b")
    assert cli("peek", "orders") == b"kept"
