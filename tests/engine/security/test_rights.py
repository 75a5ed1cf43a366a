import pytest

from engine.model.rights import Right, exactly, matches, rights_on


@pytest.mark.parametrize(
    ("pattern", "address", "expected"),
    [
        ("orders", "ORDERS", True),
        ("straße", "STRASSE", True),
        ("orders", "orders2", False),
        ("orders", r"private$\orders", False),
        ("orders", r"branch\orders", False),
        ("orders", "orders;deadletter", True),
        ("orders;journal", "orders", False),
        ("orders.*", "orders.eu;journal", True),
        ("orders.*", "ordersXeu", False),
        ("a*b*b", "ab", False),
        ("ab*ba", "aba", False),
        ("*", r"branch\private$\x", True),
        ("prices", r"topic$\prices", False),
        (r"topic$\prices", r"topic$\prices\audit;deadletter", True),
        (r"topic$\prices\audit", r"topic$\prices", False),
        (r"branch\topic$", r"branch\topic$\prices", False),
        ("*a" * 60 + "b", "a" * 124, False),
        (exactly("a*"), "a*;journal", True),
        (exactly("a*"), "ab", False),
    ],
)
def test_patterns(pattern, address, expected):
    assert matches(pattern, address) is expected


def test_rights_add_up_and_receive_includes_peek():
    grants = {"o*": [Right.SEND], "orders": [Right.RECEIVE], "x": [Right.MANAGE]}
    assert rights_on(grants, "orders") == {Right.SEND, Right.RECEIVE, Right.PEEK}
