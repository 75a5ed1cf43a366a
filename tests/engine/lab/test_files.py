"""Lessons that teachers write."""

import re

import pytest

from engine.lab.lesson import InvalidLesson, load
from engine.lab.player import Player
from tests.engine.lab.support import figure, flights

TOPIC = '[cast]\nnews = { is = "topic", at = [1, 1] }'
LESSON = """\
title = "Mine"
summary = "A test."

[cast]
office = { is = "node" }
sender = { is = "producer", at = [0, 0] }
inbox = { is = "queue", at = [1, 0] }
reader = { is = "consumer", at = [2, 0], reads = "inbox" }

[[step]]
title = "Send"
text = "It waits."
deeds = [{ do = "send", who = "sender", to = "inbox", text = "Hello" }]
expect.inbox.depth = 1
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.toml"


def run_both_ways(path):
    """In the player, and as the program that it shows."""
    with Player(load(path)) as player:
        player.go_to(len(player.lesson.steps))
        assert player.misses == []
        exec(player.program(), {})


def test_a_byte_order_mark_and_crlf_are_fine(path):
    path.write_text(LESSON, "utf-8-sig", newline="\r\n")
    lesson = load(path)
    assert (lesson.name, lesson.title, lesson.members["reader"].node) == ("mine", "Mine", "office")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"A test."', '"A test.', "Illegal character '\\n' (at line 2, column 19)."),
        ('title = "Mine"', "", "It needs the key `title`."),
        ('"Send"', '"Two\\nlines"', "step 1, title: Expected one line of text."),
        ('"Hello"', '"Hello", colour = 1', "step 1, deed 1: There is no key `colour`."),
        ('"Hello"', "5", "step 1, deed 1, text: Expected a text, got a whole number."),
        (
            '"Hello"',
            '"x", count = 201',
            "step 1, deed 1, count: Expected a whole number of at most 200.",
        ),
        (
            'do = "send"',
            'do = "exec"',
            "step 1, deed 1, do: Invalid value 'exec'; it can be send, call,",
        ),
        ('to = "inbox"', 'to = "outbox"', "step 1, deed 1, to: The cast has no “outbox”."),
        ('to = "inbox"', 'to = "reader"', "step 1, deed 1, to: “reader” is not a queue or topic."),
        ("[2, 0]", "[1, 0]", "cast.reader, at: “inbox” is in that cell already."),
        ("[2, 0]", "[5, 0]", "cast.reader, the column of at: Expected a whole number of at most 4"),
        ('to = "inbox"', 'to = "Inbox"', "step 1, deed 1, to: The cast has no “Inbox”; did you"),
        ('"Mine"', "“Mine”", "Invalid value (at line 1, column 9): that is a left double quot"),
        ('"send", ', '"send",\n', "Invalid initial character for a key part (at line 13,"),
        ("reader =", '"../up" =', "cast.../up: An id is a word of a to z"),
        ('reads = "inbox"', 'reads = "inbox", selector = "a >"', "cast.reader, selector: "),
        ('office = { is = "node" }', "", "cast: A lesson has from 1 to 5 nodes."),
        ("inbox.depth", "inbox.size", "step 1, expect.inbox: There is no key `size`."),
        ("inbox.depth", "inbox.count", "step 1, expect.inbox.count: “inbox” is not a consumer."),
        ("expect.inbox.depth", "total", "step 1, total: The lesson names no property as its"),
        (
            "expect.inbox.depth = 1",
            'question = { text = "?", choices = ["a", "b"], answer = 2 }',
            "step 1, question.answer: There is no such choice; the first is 0.",
        ),
        pytest.param('"Mine"', "[" * 5000, "Its brackets are nested too deeply.", id="deep"),
        pytest.param("Mine", "x" * 100_000, "A lesson has at most 100,000 bytes.", id="long"),
    ],
)
def test_a_mistake_is_reported_with_its_place(path, old, new, message):
    path.write_text(LESSON.replace(old, new), "utf-8")
    with pytest.raises(InvalidLesson, match=re.escape(f"mine.toml: {message}")):
        load(path)


def test_what_is_no_lesson_file_is_refused(path):
    for missing in (path, path.parent):
        with pytest.raises(InvalidLesson, match="There is no such file"):
            load(missing)
    path.write_text(LESSON.replace("A test", "Café"), "cp1252")
    with pytest.raises(InvalidLesson, match=r"not UTF-8 text \(at line 2\)"):
        load(path)


@pytest.mark.parametrize("id", ["class", "now", "done", "len", "connect", "message", "n", "m"])
def test_any_id_and_text_make_a_sound_program(path, id):
    text = r"\"); {1/0} \\N \n ü"
    lesson = LESSON.replace(
        '"Hello" }', f'"{text}", count = 2 }}, {{ do = "receive", who = "reader" }}'
    )
    lesson += f'expect.inbox.texts = ["{text} 2"]\nexpect.reader.count = 1\n'
    path.write_text(lesson.replace("inbox", id), "utf-8")
    run_both_ways(path)


def test_a_refusal_is_shown_in_the_engines_words(path):
    again = '"Hello" }, { do = "send", who = "sender", to = "inbox", text = "More" }'
    lesson = LESSON.replace("[1, 0]", "[1, 0], max_messages = 1").replace('"Hello" }', again)
    path.write_text(lesson, "utf-8")
    with Player(load(path)) as player:
        refused = player.step()[-1]
    assert (refused.flights[0].motion, "full" in refused.remark) == ("fails", True)
    run_both_ways(path)


def test_the_example_in_the_manual_plays(path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "writing-lessons.md").read_text("utf-8")
    path.write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], "utf-8")
    run_both_ways(path)


def test_a_delayed_message_waits_in_sight_and_is_taken_when_due(path):
    lesson = LESSON.replace('"Hello"', '"Hello", delay = 5').replace("depth = 1", "delayed = 1")
    lesson = lesson.replace('reads = "inbox"', 'reads = "inbox", state = "running"')
    lesson += """[[step]]
        title = "Due"
        text = "It arrives after 5 seconds, and takes one more."
        deeds = [{ do = "wait", seconds = 6 }]
        expect.reader.done = ["Hello"]"""
    path.write_text(lesson, "utf-8")
    with Player(load(path)) as player:
        transitions = player.step()
        assert [each.state for each in figure(player.scene(), "inbox").pieces] == ["delayed"]
        ways = [each[:2] for each in flights(transitions + player.step())]
    assert ways == [("sender", "inbox"), ("inbox", "reader")]
    run_both_ways(path)
    path.write_text(lesson.replace('to = "inbox"', 'to = "news"').replace("[cast]", TOPIC), "utf-8")
    with pytest.raises(InvalidLesson, match="delay: A delay needs a queue on the sender's node"):
        load(path)
