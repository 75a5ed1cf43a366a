import pytest

from engine import Message
from engine.brokers.driver import RawMessage
from engine.model import errors
from engine.operations import transfer, undo
from tests.support.rabbit_witness import QUORUM, STREAM, Witness


def raw_messages(*bodies):
    return [RawMessage(b"\0\0", body) for body in bodies]


@pytest.mark.parametrize("size", [0, 131_063, 131_064, 131_065, 3_000_000])
def test_a_body_crosses_frames_whole(witness, rabbit, size):
    queue, body = rabbit.open(witness.queue()), (bytes(range(256)) * 12_000)[:size]
    queue.send(body)
    assert queue.peek().body == body
    assert [each for *_, each in witness.drain(queue.address)] == [body]


def test_a_missing_queue_is_not_made_and_confirms_nothing(witness, driver):
    queue = witness.queue()
    driver.publish(queue, raw_messages(b"0"))
    witness.channel.queue_delete(queue)
    for _ in range(2):
        with pytest.raises(errors.QueueNotFound):
            driver.publish(queue, raw_messages(b"1", b"2"))
    assert driver.queue(queue) is None


@pytest.mark.parametrize("overflow", ["drop-head", "reject-publish"])
@pytest.mark.parametrize("by", ["classic", "quorum", "policies", "operator-policies"])
def test_a_length_limit_refuses_the_batch_and_drops_nothing(witness, driver, by, overflow):
    limit = {"x-max-length": 3} if by in ("classic", "quorum") else {}
    queue = witness.queue(2, limit | {"x-overflow": overflow} | (QUORUM if by == "quorum" else {}))
    if not limit:
        witness.policy(queue, {"max-length": 3}, by)
    with pytest.raises(errors.QueueFull, match="its limit is 3"):
        driver.publish(queue, raw_messages(b"8", b"9"))
    driver.publish(queue, raw_messages(b"2"))
    assert witness.numbers(queue) == [0, 1, 2]


def test_a_byte_limit_that_drops_is_kept_by_what_was_sent(witness, driver):
    queue = witness.queue(0, {"x-max-length-bytes": 10})
    driver.publish(queue, raw_messages(b"1111"))
    driver.publish(queue, raw_messages(b"2222"))
    with pytest.raises(errors.QueueFull, match="dropping its oldest"):
        driver.publish(queue, raw_messages(b"3333"))
    assert witness.numbers(queue) == [1111, 2222]


def test_a_byte_limit_that_drops_reckons_with_uncounted_messages(witness, driver):
    queue = witness.queue(0, {"x-max-length-bytes": 1_000_000})
    witness.send(queue, *[bytes(299_000)] * 3)
    with pytest.raises(errors.QueueFull):
        driver.publish(queue, raw_messages(bytes(299_000)))
    driver.publish(queue, raw_messages(b"small"))
    assert witness.depth(queue) == 4


def test_the_broker_s_own_refusals_say_which_were_stored(witness, driver):
    queue = witness.queue(0, {"x-max-length-bytes": 5, "x-overflow": "reject-publish"})
    with pytest.raises(errors.PartlyStored, match="only 2 of 3") as caught:
        driver.publish(queue, raw_messages(b"111", b"2222", b"33"))
    assert caught.value.stored == [0, 2]
    with pytest.raises(errors.QueueFull):
        driver.publish(queue, raw_messages(b"4"))
    assert witness.numbers(queue) == [111, 33]


def test_a_move_into_a_full_queue_leaves_each_message_in_one_place(witness, rabbit):
    source, target = rabbit.open(witness.queue(20)), rabbit.create_queue("small", max_messages=7)
    with pytest.raises(errors.QueueFull):
        transfer.move(source, target)
    assert witness.numbers("small") == list(range(7))
    assert witness.numbers(source.address) == list(range(7, 20))


def test_cc_and_bcc_route_no_copies_and_are_kept(witness, rabbit):
    queue, bystander = rabbit.open(witness.queue()), witness.queue()
    properties = {"CC": [bystander], "BCC": [bystander]}
    queue.send(Message(b"0", properties=properties))
    assert queue.peek().properties == properties
    assert queue.peek().extension == b""
    assert witness.depth(bystander) == 0


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_another_s_user_id_and_cc_survive_a_move_and_its_undo(rabbitmq, witness, rabbit, arguments):
    source, target = rabbit.open(witness.queue()), rabbit.open(witness.queue(0, arguments))
    bystander, user = witness.queue(), witness.add_user("")
    with Witness(rabbitmq, witness.host, user) as other:
        other.send(source.address, b"0", user_id=user, headers={"z": 1, "CC": [bystander]})
    shown = {"z": 1, "CC": [bystander], "amqp_user_id": user}
    assert source.peek().properties == shown
    transfer.move(source, target)
    assert target.peek().properties == shown
    assert undo.undo(rabbit).done == 1
    [(_, properties, _)] = witness.drain(source.address)
    assert properties.headers == {"z": 1, "queuescope-cc": [bystander], "queuescope-user-id": user}
    assert (witness.depth(bystander), witness.depth(target.address)) == (1, 0)


def test_one_s_own_user_id_stays(witness, rabbit):
    queue = rabbit.open(witness.queue())
    queue.send(Message(properties={"amqp_user_id": "guest"}))
    assert witness.drain(queue.address)[0][1].user_id == "guest"


def test_headers_past_the_frame_size_are_refused_before_any_is_sent(witness, rabbit):
    queue = rabbit.open(witness.queue())
    with pytest.raises(errors.MessageTooLarge, match="this broker's limit is 131,052"):
        queue.send_many([b"0", Message(properties={"long": "x" * 140_000})])
    queue.send(Message(b"1", properties={"long": "x" * 130_000}))
    assert witness.numbers(queue.address) == [1]


def test_a_stream_takes_no_property_that_it_would_drop(witness, rabbit):
    queue = rabbit.open(witness.queue(0, STREAM))
    witness.send(queue.address, b"0", headers={"map": {"a": 1}, "plain": 1})
    assert queue.peek().properties == {"plain": 1}
    with pytest.raises(errors.InvalidMessage, match="would drop the property “map”"):
        queue.send(Message(properties={"map": {"a": 1}}))
