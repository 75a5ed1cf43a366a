from tests.explorer.brokers import LIMITED, drained, filled


def test_group_spends_one_delivery(cli, rabbit, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    payments = filled(rabbit, "payments", "aab", **LIMITED)
    assert "add --spend-delivery" in cli.error("group", "payments", "--by", "n")
    result = cli.run("group", "payments", "--by", "n", "--spend-delivery")
    assert [line.split()[0] for line in result.output.splitlines()] == [b"COUNT", b"2", b"1"]
    assert [each.delivery_count for each in payments.receive_many(9)] == [2, 2, 2]


def test_a_look_that_costs_a_delivery_needs_its_own_option(cli, rabbit, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    payments, held = (
        filled(rabbit, "payments", "abc", **LIMITED),
        filled(rabbit, "held", "z", **LIMITED),
    )
    for line in (
        ("peek", "payments"),
        ("browse", "payments"),
        ("export", "payments", tmp_path / "out.jsonl", "--yes"),
        ("move", "payments", "held", "--selector", "n = 98", "--yes"),
        ("undo", "--yes"),
        ("remove", "payments", "--selector", "n = 97", "--yes"),
    ):
        assert "add --spend-delivery" in cli.error(*line)
        assert cli.run(*line, "--spend-delivery")[0] == 0
    assert [sorted(drained(each).replace("'", "")) for each in (payments, held)] == [
        ["b", "c"],
        ["z"],
    ]


def test_naming_a_missing_field_costs_no_second_look(cli, rabbit, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    filled(rabbit, "payments", "a", **LIMITED)
    look = ("browse", "payments", "--spend-delivery")
    assert "Did you mean “n”?" in cli.run(*look, "--selector", "N = 1").errors
    assert cli.run(*look, "--columns", "@delivery_count").output.split()[1:] == [b"1"]
