"""A request takes its reply in each of the usual conventions."""

import pytest

pytestmark = pytest.mark.contract


@pytest.mark.parametrize("correlation_id", [None, "it's mine"])
def test_a_reply_may_have_the_requests_correlation_id_or_none(orders, other, correlation_id):
    def answer(request):
        other.reply(request, "stray", correlation_id="another")
        other.reply(request, "pong", correlation_id=correlation_id)

    with other.open("orders").listen(answer):
        assert orders.request("ping", timeout=60, correlation_id="it's mine").text == "pong"
