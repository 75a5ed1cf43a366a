import pytest

from engine import (
    AccessDenied,
    InvalidSetting,
    Message,
    MessageClass,
    MessagingError,
    NothingToUndo,
    Verb,
    connect,
)
from engine.model.message import Hop
from engine.model.rights import Right
from engine.operations import dead_letters, transfer, undo
from tests.engine.security.support import texts

FORGED = {
    "sender": "operator",
    "source": "bank",
    "message_class": MessageClass.ACK_RECEIVE,
    "reason": "forged",
    "route": (Hop("bank", 1.0),),
}


@pytest.fixture
def archive(node):
    return node.create_queue("archive")


@pytest.mark.parametrize("is_admin", [False, True])
def test_no_way_in_lets_a_client_say_where_a_message_came_from(orders, enter, is_admin):
    clerk = enter({"orders": "send receive"}, admin=is_admin)
    queue, actions, forged = clerk.open("orders"), clerk.actions, Message("x", id="a\\1", **FORGED)
    queue.send_many([forged, forged])
    transfer.edit(queue, orders.peek().key, forged)
    actions.put(actions.begin(Verb.COPY, queue), queue, [forged])
    importing = actions.begin(Verb.IMPORT, queue)
    actions.stage(importing, queue, [forged, Message("x", **FORGED)])
    actions.publish(importing, 2)
    found = [[getattr(each, name) for name in FORGED] for each in orders.browse()]
    assert found == [["clerk", "shop", MessageClass.NORMAL, None, ()]] * 5


def test_a_move_needs_both_ends_and_its_undo_both_directions(orders, archive, enter, logins):
    orders.send("one")
    clerk = enter({"orders": "receive", "archive": "peek"})
    with pytest.raises(AccessDenied, match="send right on “archive”"):
        transfer.move(clerk.open("orders"), clerk.open("archive"))
    logins.grant("clerk", "archive", Right.SEND)
    transfer.move(clerk.open("orders"), clerk.open("archive"))
    for right, address in (("send", "orders"), ("receive", "archive")):
        with pytest.raises(AccessDenied, match=f"{right} right on “{address}”"):
            undo.undo(clerk)
        logins.grant("clerk", address, Right(right))
    assert undo.undo(clerk).done == 1
    assert (texts(orders), texts(archive)) == (["one"], [])


def test_a_replay_needs_the_send_right_on_the_original_queue(node, orders, enter, logins):
    orders.send("one")
    with orders.consumer("client") as consumer:
        consumer.reject(consumer.receive())
    clerk = enter({"orders": "receive"})
    with pytest.raises(AccessDenied, match="send right on “orders”"):
        dead_letters.replay(clerk.open("orders;deadletter"))
    logins.grant("clerk", "orders", Right.SEND)
    dead_letters.replay(clerk.open("orders;deadletter"))
    assert texts(orders) == ["one"]
    assert undo.undo(clerk).done == 1


def test_steps_keep_to_the_users_own_action(node, orders, archive, payroll, enter):
    orders.send("one")
    transfer.delete(payroll, None)
    theirs = node.actions.reversible()[0].id
    clerk = enter({"orders": "send receive", "archive": "send"})
    actions, queue, keys = clerk.actions, clerk.open("orders"), [orders.peek().key]
    deleting, moving = actions.begin(Verb.DELETE, queue), actions.begin(Verb.MOVE, queue, "orders")
    for step in (
        *(lambda: actions.publish(theirs, 1), lambda: actions.abandon(theirs)),
        *(lambda: actions.remove(theirs, queue, keys), lambda: actions.publish(deleting, 1)),
        lambda: actions.relay(moving, queue, keys, clerk.open("archive")),
    ):
        with pytest.raises(AccessDenied, match="has begun no action"):
            step()
    with pytest.raises(NothingToUndo):
        actions.reverse_batch(theirs, 0, True)
    with pytest.raises(InvalidSetting):
        actions.begin(Verb.DELETE_QUEUE, queue)
    with pytest.raises(InvalidSetting, match="another connection"):
        actions.remove(deleting, payroll, keys)
    assert (texts(orders), texts(payroll)) == (["one"], [])


def test_the_trash_is_emptied_only_of_what_the_user_manages(node, orders, payroll, enter, logins):
    orders.send("one")
    orders.purge(), payroll.purge()
    clerk = enter({"orders": "peek"})
    with pytest.raises(AccessDenied, match="manage right on “orders”"):
        undo.empty_trash(clerk)
    logins.grant("clerk", "orders", Right.MANAGE)
    undo.empty_trash(clerk)
    assert [each.queue for each in node.actions.reversible()] == ["payroll"]


def test_a_deleted_queue_comes_back_for_its_manager(node, orders, enter):
    clerk = enter({"orders": "manage peek"})
    clerk.delete_queue("orders")
    undo.undo(clerk)
    assert node.exists("orders")


def test_a_clients_peer_is_opened_only_by_that_client(node, orders, enter, admin, tmp_path):
    orders.send("one")
    clerk = enter({"orders": "send receive"})
    with connect(tmp_path / "laptop.mq") as laptop:
        transfer.move(clerk.open("orders"), laptop.create_queue("inbox"))
    (action,) = clerk.actions.reversible()
    assert action.peer.location == laptop.location
    for other in (node, admin):
        with pytest.raises(MessagingError):
            connect(other.actions.reversible()[0].peer.location)
        with pytest.raises(MessagingError):
            undo.undo(other, action.id)
    with connect(tmp_path / "laptop.mq") as laptop:
        undo.undo(clerk)
        assert (texts(orders), texts(laptop.open("inbox"))) == (["one"], [])
        transfer.move(orders, laptop.open("inbox"))
    assert str(tmp_path) not in repr(admin.actions.log())


def test_the_right_to_receive_is_enough_to_leave_messages_unread(node, orders, enter):
    orders.send_many(["a", "b"])
    clerk = enter({"orders": "receive"})
    queue = clerk.open("orders")
    with clerk.transaction() as transaction:
        held = [each.key for each in queue.receive_many(2, transaction=transaction)]
        action = clerk.actions.begin(Verb.UNREAD, queue)
        assert clerk.actions.remove(action, queue, held, transaction) == (2, 2)
    assert undo.undo(node, action).done == 2
    assert texts(orders) == ["a", "b"]


def test_restoring_copies_takes_both_rights_on_their_queue_only(orders, archive, enter, logins):
    orders.send("one")
    clerk = enter({"orders": "receive", "archive": "send"})
    transfer.move(clerk.open("orders"), clerk.open("archive"))
    (action,) = clerk.actions.reversible()
    with pytest.raises(AccessDenied, match="send right on “orders”"):
        undo.restore_copies(clerk, action.id)
    logins.grant("clerk", "orders", Right.SEND)
    assert undo.restore_copies(clerk, action.id).done == 1
    assert (texts(orders), texts(archive)) == (["one"], ["one"])


def test_one_who_may_only_send_can_be_moved_to(orders, enter, tmp_path):
    clerk = enter({"orders": "send"})
    with connect(tmp_path / "laptop.mq") as laptop:
        outbox = laptop.create_queue("outbox")
        outbox.send("one")
        assert transfer.move(outbox, clerk.open("orders")).done == 1
    assert texts(orders) == ["one"]
