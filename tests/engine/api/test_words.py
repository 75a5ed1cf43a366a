import pytest

from tests.engine.bodies.hidden_words import HIDDEN

pytestmark = pytest.mark.contract


@pytest.mark.on_brokers
def test_what_escapes_and_code_pages_hide_is_found(orders):
    orders.send_many([body for body, _ in HIDDEN] + ["AT T Muller"])
    *keys, other = (each.key for each in orders.browse())
    for key, (_, word) in zip(keys, HIDDEN, strict=True):
        found = [each for page in orders.keys(words=[word]) for each in page]
        assert (key in found, other in found) == (True, False), word
