import pytest

from engine import InvalidMessage
from engine.bodies import Syntax
from engine.operations.reformatting import indented, unfold

ON_ONE_LINE = [
    (Syntax.JSON, '{"a":[1.10,{},[]],"b":"x, y: {z} \\" ","a":1E5}'),
    (Syntax.JSON, '{"qty": 2, "lines": [1, 2]}\n'),
    (Syntax.XML, "<a x='1'><b> </b><c>one <i>two</i></c><d/></a>"),
    (Syntax.XML, '<?xml version="1.0" encoding="utf-16"?>\n<a><b>1</b></a>\n'),
]


@pytest.mark.parametrize(("syntax", "text"), ON_ONE_LINE)
def test_a_text_on_one_line_folds_back_to_itself_and_an_edit_changes_only_that(syntax, text):
    unfolded = unfold(text, syntax)
    assert "\n  " in unfolded.text
    assert unfolded.folded(unfolded.text) == text
    assert unfolded.folded(unfolded.text.replace("1", "7")) == text.replace("1", "7")


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (Syntax.JSON, '{"a":1, "b":2}'),
        (Syntax.JSON, '{\n\t"a": 1\n}'),
        (Syntax.JSON, '{"a:"b,c"}'),
        (Syntax.JSON, '{"a":1}\n{"a":2}\n'),
        (Syntax.JSON, "[" * 60 + "1," * 20_000 + "1" + "]" * 60),
        (Syntax.XML, "<a> <b/></a>"),
        (Syntax.PLAIN, "[1,2]"),
    ],
    ids=lambda each: each[:20],
)
def test_a_text_that_could_not_be_restored_is_left_as_it_is(syntax, text):
    assert unfold(text, syntax) is None


def test_placeholders_are_not_torn_apart():
    assert indented('{"n":"{{pick a,b}}"}', Syntax.JSON) == '{\n  "n": "{{pick a,b}}"\n}'
    with pytest.raises(InvalidMessage, match="not well-formed JSON"):
        indented('{"n":{{counter}}}', Syntax.JSON)
