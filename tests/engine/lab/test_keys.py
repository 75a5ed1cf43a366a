"""The words of a lesson's file. Users' lessons have them, so no rename may change one."""

from typing import get_args

from msgspec.structs import fields

from engine.lab.actions import Action
from engine.lab.lesson import Names, Question, Step, _File
from engine.lab.members import InitialMessage, Member, kind_of
from engine.lab.outcomes import Outcome


def keys(struct):
    return " ".join(sorted(each.encode_name for each in fields(struct)))


def keys_by_kind(union, tag_field):
    assert {each.__struct_config__.tag_field for each in get_args(union)} == {tag_field}
    return {kind_of(each): keys(each) for each in get_args(union)}


def test_the_keys_of_the_cast():
    assert keys_by_kind(Member, "is") == {
        "node": "reports title",
        "link": "between cost title",
        "queue": "at holds journal max_deliveries max_messages node title transactional",
        "topic": "at node title",
        "subscription": "at durable later node selector title topic",
        "journal": "at node of title",
        "deadletter": "at node of title",
        "outgoing": "at node title to",
        "producer": "at node title",
        "consumer": "answers at choices fails_on mode node reads seconds selector state title",
    }
    assert keys(InitialMessage) == "properties text"


def test_the_keys_of_the_deeds():
    assert keys_by_kind(Action, "do") == {
        "send": "acknowledge admin_queue count delay express journal label priority properties "
        "reply_to text time_to_live time_to_reach_queue to trace transaction who",
        "call": "server text who",
        "history": "text who",
        "commit": "who",
        "rollback": "who",
        "peek": "answer_to reads selector who",
        "receive": "answer_to reads selector transaction who",
        "forward": "to transaction who",
        "decide": "choice who",
        "start": "who",
        "stop": "who",
        "crash": "who",
        "make": "failing slow who",
        "add": "like",
        "subscribe": "subscription",
        "cut": "what",
        "restore": "what",
        "wait": "seconds",
    }


def test_the_keys_of_the_file_and_its_steps():
    assert keys(_File) == "cast money names step summary title"
    assert keys(Names) == "ibm_mq jms msmq"
    assert keys(Step) == "asks_user deeds expect question text title total"
    assert keys(Question) == "answer choices text"
    assert keys(Outcome) == "classes count delayed depth done labels locked staged texts"
