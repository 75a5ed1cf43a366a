from pathlib import Path

import resources


def test_list_names_the_lessons_without_a_node(cli, tmp_path):
    records = cli.json("lesson", "list", "--node", tmp_path / "none.mq")
    assert (len(records), records[0]["name"], records[0]["steps"]) == (15, "first-message", 5)
    assert cli.text("lesson", "list").splitlines()[3].split() == ["priorities", "5", "Priorities"]
    assert list(tmp_path.iterdir()) == []


def test_run_prints_each_outcome(cli):
    assert cli.text("lesson", "run", "first-message").splitlines()[:2] == [
        "1. Send",
        '   ok      inbox.texts is ["Hello"]',
    ]
    assert cli.json("lesson", "run", "bank-transfer")[-1] == {
        "step": 7,
        "title": "The customer gets the result",
        "met": True,
        "remarks": [],
        "outcomes": ['customer.done is ["Paid"]', "the total is 500"],
    }


def test_a_wrong_outcome_fails_and_names_its_step(cli, tmp_path):
    text = Path(resources.path("lessons/01-first-message.toml")).read_text("utf-8")
    (path := tmp_path / "wrong.toml").write_text(text.replace("depth = 2", "depth = 1"), "utf-8")
    result = cli.run("lesson", "run", path)
    assert (result.status, result.errors.strip()) == (
        1,
        "queuescope: Step 3 (Peek): inbox.depth is 2, not 1.",
    )
    assert b"MISSED  inbox.depth is 2, not 1" in result.output


def test_an_unknown_name_or_a_bad_file_is_one_line(cli, tmp_path):
    assert "neither a file nor a lesson" in cli.error("lesson", "run", "no-such-lesson")
    (path := tmp_path / "bad.toml").write_text("\ntitle =\n")
    assert "bad.toml: Invalid value (at line 2" in cli.error("lesson", "run", path)
