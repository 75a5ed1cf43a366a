"""What people type, paste, or leave empty by mistake."""

import json
from decimal import Decimal
from uuid import UUID

import pytest

from engine import InvalidSetting, Message
from engine.operations import transfer

GUID = UUID("55ee8f32-cce9-11cf-b108-0020afd61ce9")
PASTED = [
    f"{{{str(GUID).upper()}}}",
    f" ({GUID})\n",
    f'"{{{GUID}}}"',
    GUID.hex,
    GUID.urn,
]


@pytest.mark.parametrize(
    "command",
    [
        "remove orders --yes --selector",
        "move orders other --yes --selector",
        "replay orders --yes --selector",
        "receive orders --selector",
        "receive orders --id",
        "receive orders --correlation-id",
        "reply orders answer --selector",
        "reply orders answer --id",
        "consume orders --yes --selector",
        "bridge add across orders other --selector",
        "browse orders --words",
    ],
)
def test_an_empty_filter_is_refused(cli, node, command):
    orders, other = node.create_queue("orders"), node.create_queue("other")
    orders.send("x", reply_to="other")
    for empty in ("", " \t"):
        assert f"{command.split()[-1]} is empty" in cli.error(*command.split(), empty)
    assert (orders.depth(), other.depth()) == (1, 0)


def test_a_decimal_is_removed_by_its_value(cli, node):
    orders = node.create_queue("orders")
    prices = [Decimal("12.50"), Decimal("9.99"), Decimal("NaN")]
    orders.send_many(Message(str(each), properties={"price": each}) for each in prices)
    cli("remove", "orders", "--selector", "NOT (price > 10)", "--yes")
    assert [each.text for each in orders.browse()] == ["12.50", "NaN"]


@pytest.mark.parametrize("pasted", PASTED)
def test_a_guid_is_taken_as_it_is_pasted(cli, node, pasted, tmp_path):
    cli("create", "typed", "--type-guid", pasted)
    node.create_queue("scripted").configure(type_guid=pasted)
    definitions = tmp_path / "queues.json"
    cli("export-definitions", definitions)
    written = json.loads(definitions.read_bytes())
    written["queues"]["defined"] = {"type_guid": pasted}
    definitions.write_text(json.dumps(written))
    cli("import-definitions", definitions, "--yes")
    assert [each.settings.type_guid for each in node.list_queues()] == [GUID] * 3
    assert len(node.find_queues(type_guid=pasted)) == 3


@pytest.mark.parametrize("text", ["", "{}", f"{{{GUID}", str(GUID)[:-1], f"{GUID}0"])
def test_what_is_no_guid_is_refused(node, text):
    with pytest.raises(InvalidSetting, match="must be a GUID"):
        node.create_queue("orders", type_guid=text)


def test_python_too_refuses_to_remove_by_an_empty_selector(node):
    orders = node.create_queue("orders")
    orders.send("x")
    with pytest.raises(InvalidSetting, match="selector is empty"):
        transfer.delete(orders, " ")
    assert orders.depth() == 1


def test_a_content_encoding_is_decoded_and_survives_an_export(cli, node, tmp_path):
    orders, copies = node.create_queue("orders"), node.create_queue("copies")
    properties = {"amqp_content_encoding": "ISO-8859-15"}
    for text in ("19,90 €", "Ã©"):
        orders.send(text, content_type="text/plain", properties=properties)
    assert "19,90 €" in cli.run("peek", "orders", "--decode").output.decode()
    cli.run("export", "orders", tmp_path / "all.jsonl")
    cli.run("import", "copies", tmp_path / "all.jsonl")
    assert [each.text for each in copies.browse()] == ["19,90 €", "Ã©"]
