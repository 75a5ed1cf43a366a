import pytest

from engine import Message
from engine.failures import failure_of
from engine.failures.conventions import conventions
from engine.operations.dead_letters import replay
from engine.operations.field_values import field_values
from engine.query.fields import parse_fields
from tests.support import failed

BILLING = """\
[Billing]
when = "error"
exception = { from = "error", pattern = '^\\w+' }
text = { from = "error", pattern = ': (.*)' }
time = "failed-at"
origin = "failed-in"
remove = ["error", "failed-*"]
reset = "attempt"
"""
BILL = {"error": "Declined: card 4", "failed-at": 1_700_000_000_500, "failed-in": "orders"}


def test_ours_have_no_faults(own_conventions):
    assert own_conventions("").problems == ()
    assert len(conventions().ordered) == 8


@pytest.mark.contract
def test_the_fields_select_and_can_be_read(node, orders):
    orders.send_many([Message("a", properties=failed.nservicebus()), "b"])
    fields = parse_fields("@failure, @failure_text, @origin, @failed_at")
    keys = [key for page in orders.keys(None) for key in page]
    assert field_values(orders, keys, fields) == [
        ["System.TimeoutException", None],
        ["Order 17", None],
        ["sales", None],
        [failed.AT.timestamp(), None],
    ]
    assert [key for page in orders.keys("@origin = 'sales'") for key in page] == keys[:1]
    assert [each.text for each in orders.browse("@failure IS NULL")] == ["b"]
    assert list(orders.browse("@failure IS NULL", offset=1)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_user_s_convention_is_read_and_replayed(
    own_conventions, node, orders, encoding, line_end
):
    assert own_conventions(BILLING.replace("\n", line_end).encode(encoding)).problems == ()
    error = node.create_queue("error")
    error.send("a", properties=BILL | {"attempt": "3"})
    failure = failure_of(error.peek())
    assert (failure.exception, failure.text) == ("Declined", "card 4")
    assert failure.failed_at == 1_700_000_000.5
    replay(error)
    assert orders.peek().properties == {"attempt": "0"}


def test_one_with_our_name_replaces_ours(own_conventions):
    own_conventions('[Rebus]\nwhen = "rbs2-error-details"\nexception = "rbs2-source-queue"')
    assert failure_of(Message(properties=failed.rebus())).exception == "sales"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('exeption = "a"', "perhaps “exception” is meant"),
        ("text = unquoted", "Invalid value"),
        ('text = ""', "“text” has an empty name"),
        ("text = 3", "“text” must be the name of a property"),
        ("text = { from = 'a', pattern = '(' }", "The pattern of “text” is faulty"),
        ("text = { from = 'a', pattern = 3 }", "“text” must be"),
        ('text = "@lable"', "perhaps “@label” is meant"),
        ('time_format = "yyyy-MM-dd"', "“time_format” must be like"),
        ('remove = ["a",', "Invalid value"),
    ],
)
def test_a_fault_names_its_line_and_hides_nothing_else(own_conventions, line, words):
    last = BILLING.replace("Billing", "Last")
    table = own_conventions(f'{BILLING}\n[Bad]\nwhen = "a"\n{line}\n{last}')
    [problem] = table.problems
    assert words in problem
    assert "failures.toml" in problem
    assert "at line 12" in problem
    assert [each.name for each in table.ordered][:3] == ["Billing", "Last", "Celery"]


def test_a_file_that_is_no_text_leaves_ours(own_conventions):
    table = own_conventions(BILLING.encode("utf-16"))
    assert "not UTF-8 text (at line 1)" in table.problems[0]
    assert failure_of(Message(properties=failed.rebus())).convention == "Rebus"
