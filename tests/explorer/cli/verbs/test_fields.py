import pytest

from engine import Message


@pytest.fixture(autouse=True)
def messages(orders):
    orders.send_many(
        [
            Message('{"total": 100, "n": 0.12345678901234567890}', label="a"),
            Message('{"total": 9.50}', label="b", properties={"x-retries": 2, "a": 3, "b": 1}),
            Message("<order><city>Oslo</city></order>", label="c", properties={"MT-Reason": "x"}),
        ]
    )


def test_browse_shows_and_sorts_by_any_field(cli):
    lines = cli.text(
        "browse", "orders", "--columns", "@label, $.total,x-retries", "--sort", "$.total"
    )
    assert lines.splitlines() == [
        "@label  $.total  x-retries",
        "b       9.50     2",
        "a       100",
        "c",
    ]
    options = ("--columns", "$.total,$.n,x-retries", "--sort", "$.total", "--descending")
    assert cli.json("browse", "orders", *options, "--count", 2) == [
        {"$.total": 100, "$.n": {"decimal": "0.12345678901234567890"}, "x-retries": None},
        {"$.total": 9.5, "$.n": None, "x-retries": 2},
    ]
    assert "nearest is @label" in cli.error("browse", "orders", "--sort", "@lable")
    assert "[any name]" in cli.error("browse", "orders", "--columns", "a b")


def test_export_takes_columns(cli, tmp_path):
    path = tmp_path / "table.csv"
    cli("export", "orders", path, "--columns", "MT-Reason", "--selector", "$.order IS NOT NULL")
    assert path.read_text("utf-8-sig").split() == ['"MT-Reason"', '"x"']


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        ("total > 500", "No message has the field “total”. Did you mean “$.total”?"),
        ("$.city = 'Oslo'", "No message has the field “$.city”. Did you mean “$.order.city”?"),
        ("x-retry = 2", "No message has the field “x-retry”. Did you mean “x-retries”?"),
        ("mt_reason = 'x'", "No message has the field “mt_reason”. Did you mean “MT-Reason”?"),
        ("label = 'a'", "No message has the field “label”. Did you mean “@label”?"),
        ("a > 0 AND colour = 'red'", "No message has the field “colour”."),
        ("$.total > 500 OR a-b = 7 OR 1 = 2", ""),
        ("1 = 2", ""),
    ],
)
def test_a_field_that_no_message_has_is_named(cli, selector, said):
    result = cli.run("browse", "orders", "--selector", selector)
    assert (result.status, result.output) == (0, b"")
    assert result.errors.removeprefix("queuescope: ").strip() == said


def test_every_verb_that_selects_names_it(cli, node, tmp_path):
    node.create_queue("other")
    for arguments in (
        ("peek", "orders"),
        ("group", "orders", "--by", "a"),
        ("receive", "orders"),
        ("remove", "orders", "--yes"),
        ("move", "orders", "other", "--yes"),
        ("copy", "orders", "other"),
        ("export", "orders", tmp_path / "none.jsonl"),
    ):
        assert "“$.total”?" in cli.run(*arguments, "--selector", "total > 5").errors


def test_a_number_that_is_stored_as_text_is_pointed_out(cli):
    cli("send", "orders", "by hand", "-p", "tries=3")
    said = "“tries” is text here. To compare it as a number, write [tries]."
    assert said in cli.run("browse", "orders", "--selector", "tries > 2").errors
    assert said not in cli.run("browse", "orders", "--selector", "tries > 3").errors
    assert "by hand" in cli.text("browse", "orders", "--selector", "[tries] > 2")
