import pytest

from engine import connect
from explorer.text.wording import time_text


@pytest.fixture
def arrivals(orders, node_path, clock):
    """Their times, as they are shown."""
    with connect(node_path, clock=clock) as node:
        for label, body in (("a", "red apple"), ("b", "apple, red"), ("c", "red pear")):
            clock.advance(0.001)
            node.open("orders").send(body, label=label, correlation_id=label)
    return [time_text(message.arrived_at) for message in orders.browse()]


def labels(cli, *options):
    return "".join(record["label"] for record in cli.json("browse", "orders", *options))


def test_browse_finds_words_and_phrases(cli, arrivals):
    assert labels(cli, "--words", "APPLE red") == "ab"
    assert labels(cli, "--words", '"red apple"') == "a"
    assert labels(cli, "--words", "red", "--offset", 1, "--count", 1) == "b"
    assert labels(cli, "--words", "red", "--correlation-id", "c") == "c"
    assert labels(cli, "--words", "apple", "--selector", "JMSCorrelationID > 1") == ""


def test_browse_takes_the_times_that_it_prints(cli, arrivals):
    assert labels(cli, "--since", arrivals[1]) == "bc"
    assert labels(cli, "--since", arrivals[1], "--until", arrivals[1]) == "b"
    assert "“soon” is not a time" in cli.error("browse", "orders", "--until", "soon")
