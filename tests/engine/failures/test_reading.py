import pytest

from engine import Message, MessageClass
from engine.failures import failure_of, pattern_of
from tests.support import failed
from tests.support.failed import death

AT = failed.AT.timestamp()
TIMEOUT = "System.TimeoutException"
POLICY = (
    "java.lang.Throwable: Delivery[7] exceeds redelivery policy limit:"
    "RedeliveryPolicy {destination = null, maximumRedeliveries = 6}, cause:"
)


def read(properties, **headers):
    return failure_of(Message(properties=properties, **headers))


@pytest.mark.parametrize(
    ("properties", "name", "exception", "at", "kind"),
    [
        (failed.nservicebus("sales@WEB1"), "NServiceBus", TIMEOUT, AT, "Shop.PlaceOrder"),
        (failed.masstransit(), "MassTransit", TIMEOUT, AT, "Shop.PlaceOrder"),
        (failed.spring(), "Spring", "shop.Stock$Missing", None, "shop.PlaceOrder"),
        (failed.rebus(version=6), "Rebus", TIMEOUT, None, "Shop.PlaceOrder"),
        (failed.rebus(version=8), "Rebus", TIMEOUT, None, "Shop.PlaceOrder"),
    ],
)
@pytest.mark.parametrize("also", [{}, {"x-death": [death("wait", "expired")]}])
def test_a_framework_s_failure_is_read_whatever_the_broker_adds(
    properties, name, exception, at, kind, also
):
    failure = read(properties | also)
    assert (failure.convention, failure.exception, failure.text) == (name, exception, "Order 17")
    assert (failure.origin, failure.failed_at, failure.message_type) == ("sales", at, kind)
    assert "Sales" in failure.stack_trace


def test_spring_s_origin_is_an_exchange_also_after_a_replay():
    for name in ("shop", f"queuescope.{'a1' * 16}.shop"):
        failure = read(failed.spring(name, "order.placed"))
        assert (failure.origin, failure.routing_key) == ("exchange$\\shop", "order.placed")


def test_masstransit_s_origin_may_be_escaped_or_only_in_the_exchange():
    assert read(failed.masstransit("new%20sales")).origin == "new sales"
    skipped = read({"MT-Reason": "dead-letter"}, exchange="sales_skipped")
    assert (skipped.exception, skipped.origin) == ("dead-letter", "sales")


def test_a_celery_task_has_failed_only_if_it_has_died():
    assert read(failed.celery()) is None
    failure = read(failed.celery() | {"x-death": [death()]})
    assert (failure.convention, failure.message_type) == ("Celery", "shop.place")
    assert (failure.exception, failure.origin, failure.failed_at) == ("rejected", "sales", int(AT))


@pytest.mark.parametrize(
    ("deaths", "expected"),
    [
        ([death("wait", "expired"), death()], ("rejected", "sales")),
        ([death("sales", "expired"), death("wait", "expired"), death()], ("expired", "sales")),
        ([death("b", "expired"), death("a", "expired")], ("expired", "b")),
        ([death("nsb.v2.delay-level-01", "expired")], None),
        ([{"queue": 3}, "x"], None),
    ],
)
def test_the_end_of_a_wait_is_no_failure(deaths, expected):
    failure = read({"x-death": deaths})
    assert (failure and (failure.exception, failure.origin)) == expected


def test_the_time_of_a_repeated_death_is_unknown():
    assert read({"x-death": [death(count=2)]}).failed_at is None


@pytest.mark.parametrize(
    ("cause", "exception", "text"),
    [
        (POLICY + "shop.NoStock: Order 17", "shop.NoStock", "Order 17"),
        (POLICY + "null", "Too many deliveries", "Delivery[7] exceeds redelivery policy limit"),
        ("java.lang.Throwable: Message Expired. At:5", "Expired", "Message Expired. At:5"),
    ],
)
def test_activemq_s_cause_is_taken_apart(cause, exception, text):
    failure = read({"dlqDeliveryFailureCause": cause}, destination="sales", arrived_at=5.0)
    assert (failure.exception, failure.text, failure.origin) == (exception, text, "sales")
    assert failure.failed_at is None


def test_a_node_s_own_dead_letter_died_after_what_its_properties_tell():
    marks = {"message_class": MessageClass.NACK_RECEIVE_REJECTED, "reason": "No order 17"}
    failure = read(failed.nservicebus(), destination="trial", arrived_at=5.0, **marks)
    assert (failure.exception, failure.text) == ("No order #", "No order 17")
    assert (failure.origin, failure.failed_at) == ("trial", 5.0)
    assert read({}, **marks) is None  # an acknowledgement
    assert read({}, destination="sales") is None  # a journal copy


@pytest.mark.parametrize("odd", [None, b"\xff", 1e300, [1], {"a": 1}, True, ""])
def test_values_of_any_type_are_read(odd):
    for properties in (failed.nservicebus(), failed.masstransit(), failed.spring(), failed.rebus()):
        assert read(dict.fromkeys(properties, odd)).exception


@pytest.mark.parametrize(
    ("pattern", "values"),
    [
        ("Order # is missing", ["17", "#4", "-3", "1,204.50", "1, 2, 3", "0x7ffe", "deadbeef"]),
        ("Saga '#' is gone", ["5f1c0e0a-abcd-4a52-face-b1a400c2f1aa", "01ARZ3NDEKTSV4RRF"]),
        ("Locked since #.", ["2026-03-05T14:07:09.12Z", "3/5/2026 2:07:09 PM", "Mon, 5 Mar 2026"]),
        ("No Int32 in ORD-# for cus_#", ["12", "9s6XKzk"]),
        ("No reply from #", ["10.0.0.7:5432", "ann@example.org"]),
    ],
)
def test_texts_that_differ_only_in_numbers_or_ids_have_one_pattern(pattern, values):
    assert {pattern_of(pattern.replace("#", each)) for each in values} == {pattern}


@pytest.mark.parametrize(
    ("written", "sent", "is_read"),
    [
        ("3/5/2026 2:07:09\u202fPM +00:00", "2026-03-05T14:07:01.1234567+00:00", True),
        ("05/03/2026 15:07:09 +01:00", "2026-03-01T10:00:00+01:00", True),
        ("2026-03-05 09:07:09 -05:00", None, True),
        ("05.03.2026 14.07.09 +00:00", None, False),  # or the third of May
        ("03/05/2026 14:07:09 +00:00", "2025-01-01T00:00:00Z", False),
        ("5/3/2569 14:07:09 +00:00", "2026-03-05T14:07:01Z", False),
    ],
)
def test_a_regional_time_is_read_only_where_day_and_month_are_certain(written, sent, is_read):
    details = f"5 unhandled exceptions: {written}: {TIMEOUT}: Order 17"
    failure = read({"rbs2-error-details": details, "rbs2-senttime": sent})
    assert failure.failed_at == (int(AT) if is_read else None)


def test_an_iso_time_is_read_in_place_of_the_framework_s_own_format():
    properties = failed.nservicebus() | {"NServiceBus.TimeOfFailure": failed.AT.isoformat()}
    assert read(properties).failed_at == AT
