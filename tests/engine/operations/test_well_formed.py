import base64
import gzip
from collections import Counter

import pytest

from engine import Message
from engine.operations.mending import Mend, Unchanged, mend, revise
from engine.operations.well_formed import MalformedBody, declared_fault, new_fault

JSON, XML = "application/json", "application/xml"
LONG = '{"pad": "' + "x" * 9 * 2**20 + '", "a": 1}'


def wrapped(text):
    return base64.b64encode(gzip.compress(text.encode()))


BROKEN = {
    "comma": ('{"a": 1}', '{"a": 1,}', "JSON at line 1, column 9: a name in double quotes"),
    "start": ('{"a": 1}', '"a": 1}', "JSON at line 1, column 4"),
    "emptied": ('{"a": 1}', "", "it is cut short"),
    "line break": ('{"a": "b"}', '{"a": "b\n"}', "line 1, column 9: invalid control character"),
    "nan": ('{"a": 1}', '{"a": NaN}', "“NaN” is not a number"),
    "lenient": ('{"a": NaN}', '{"a": NaN', "it is cut short"),
    "lines": ('{"a": 1}\n{"a": 2}\n', '{"a": 1}\n{"a": 2} {}\n', "JSON Lines at line 2, column 10"),
    "long": (LONG, LONG[:-1], "JSON at line 1"),
    "layers": (wrapped('{"a": 1}'), wrapped('{"a" 1}'), "a colon is expected"),
    "damaged layer": (gzip.compress(b"text"), gzip.compress(b"text")[:-9], "gzip layer stopped"),
    "utf-16": ('{"a": 1}'.encode("utf-16"), '{"a" 1}'.encode("utf-16"), "line 1, column 6"),
    "tag": ("<a><b>1</b></a>", "<a><b>1</c></a>", "the end tag </b> is expected"),
    "ampersand": ("<a>AT</a>", "<a>AT&T</a>", "XML at line 1"),
    "prefix": ("<a><b/></a>", "<a><x:b/></a>", "unbound prefix"),
    "doctype": ("<!DOCTYPE a><a><b/></a>", "<!DOCTYPE a><a><b></a>", "</b> is expected"),
    "map": ({"a": 1}, Message({"a": 1}).body[:-1], "cut short"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_an_edit_that_breaks_a_body_is_told_where(case):
    old, new, words = BROKEN[case]
    before = Message(old)
    assert words in new_fault(before, Message(new, content_type=before.content_type))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('{"a": 1}', '{"a": [1, ' + "9" * 5000 + "]}\0"),
        ('{"a": 1', '{"a": 2'),
        ('{"a": NaN}', '{"b": NaN}'),
        ("plain", "{plain"),
        ("a,b\n1,2\n3,4\n", 'a,b\n1,2\n3,"4\n'),
        ("<a/>", '<?xml version="1.0" encoding="utf-16"?><a>é</a>'),
        ("<a/>", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'),
    ],
    ids=["sound", "was broken", "was lenient", "text", "guessed", "declaration", "entity"],
)
def test_other_edits_pass(old, new):
    assert new_fault(Message(old), Message(new)) == ""


def test_a_new_content_type_says_what_the_body_must_be():
    old = Message("{}", content_type=JSON)
    assert new_fault(old, Message("<a/>", content_type=XML)) == ""
    assert new_fault(old, Message("{", content_type="text/plain")) == ""
    assert "not well-formed XML" in new_fault(old, Message("{}", content_type=XML))
    assert "JSON" in declared_fault(Message("hello", content_type="application/problem+json"))
    assert declared_fault(Message(gzip.compress(b"42"), content_type=JSON)) == ""


def test_one_broken_edit_is_sent_only_by_force(orders):
    orders.send('{"a": 1}')
    key, broken = orders.peek().key, Message('{"a": }')
    with pytest.raises(MalformedBody, match="line 1, column 7"):
        revise(orders, key, broken)
    assert orders.peek().text == '{"a": 1}'
    revise(orders, key, broken, force=True)
    assert [each.text for each in orders.browse()] == ['{"a": }']


def test_mending_leaves_what_it_would_break_unless_forced(orders):
    orders.send_many(['{"name": "Neil"}', "Neil"])
    left = Counter()
    mend(orders, None, Mend("Neil", 'O"Neil'), left=left)
    assert [each.text for each in orders.browse()] == ['{"name": "Neil"}', 'O"Neil']
    assert left == {Unchanged.MALFORMED: 1}
    mend(orders, None, Mend('Neil"', "Neil", force=True))
    assert [each.text for each in orders.browse()] == ['O"Neil', '{"name": "Neil}']
