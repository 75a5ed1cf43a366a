import json

import pytest

from engine import (
    AccessDenied,
    Acknowledge,
    Arrived,
    Capability,
    InvalidSetting,
    Message,
    MessagingError,
    Missed,
    Node,
    NotEncrypted,
    Queue,
    QueueNotFound,
    QueuePaused,
    Watcher,
)
from engine.api.actions import Actions
from engine.model.rights import Right
from engine.operations import transfer
from engine.service.guard import account
from engine.service.guard.actions import GuardedActions
from engine.service.guard.closed import closed, unclassified
from engine.service.guard.node import GuardedNode
from engine.service.guard.queue import GuardedQueue
from engine.service.guard.watcher import GuardedWatcher
from engine.service.users import User, Users
from tests.engine.security.support import PASSWORD, caller, texts

GUARDS = {Node: GuardedNode, Queue: GuardedQueue, Watcher: GuardedWatcher, Actions: GuardedActions}
NEEDS = {
    "send": [lambda q: q.send("x"), lambda q: q.send_many(iter(["x"]))],
    "peek": [
        *(lambda q: q.peek(), lambda q: q.browse(), lambda q: q.keys(words=["a"])),
        *(lambda q: q.fetch([1]), lambda q: q.header_values([1], "label"), lambda q: q.held()),
        lambda q: q.quick_values([1], []),
        *(lambda q: q.watch().close(), lambda q: q.openers(), lambda q: q.cursor().peek_next()),
    ],
    "receive": [lambda q: q.receive(), lambda q: q.purge(), lambda q: q.consumer().receive()],
    "manage": [lambda q: q.configure(label="x"), lambda q: q.delete()],
}


def refusal(call, *arguments):
    with pytest.raises(MessagingError) as caught:
        call(*arguments)
    return type(caught.value), str(caught.value)


@pytest.mark.parametrize("interface", GUARDS)
def test_every_method_of_the_interfaces_is_classified(interface):
    members = {name: getattr(GUARDS[interface], name) for name in dir(interface)}
    assert [
        name for name, each in members.items() if getattr(each, "fget", each) is unclassified
    ] == []


def test_a_method_added_later_is_refused():
    class Later(Watcher):
        size = property(lambda self: 1)

        def rewind(self): ...

    guard = closed()(type("Guard", (Later,), {}))()
    for use in (guard.rewind, guard.poll, lambda: guard.size):
        assert refusal(use) == (AccessDenied, "That cannot be done over the network.")


@pytest.mark.parametrize("held", NEEDS)
def test_each_use_needs_its_right(orders, enter, held):
    queue = enter({"orders": held}).open("orders")
    for needed, uses in NEEDS.items():
        for use in uses:
            if needed == held or (needed, held) == ("peek", "receive"):
                use(queue)
            else:
                words = f"User “clerk” needs the {needed} right on “orders”."
                assert refusal(use, queue) == (AccessDenied, words)


def test_creating_needs_manage_on_the_new_name(node, enter):
    clerk = enter({"mine*": "manage", r"topic$\mine": "manage receive", r"topic$\news": "receive"})
    news = clerk.open(node.create_topic("news").address)
    clerk.create_queue(r"shop\mine1")
    clerk.create_topic("mine").subscribe("all")
    for create, name in [
        (clerk.create_queue, "other"),
        (clerk.create_queue, r"private$\mine"),
        (clerk.create_topic, "mine2"),
        (news.subscribe, "durable"),
    ]:
        assert "needs the manage right" in refusal(create, name)[1]
    node.open("news").subscribe("durable").close()
    assert news.subscribe("durable").receive() is None
    assert news.subscribe().receive() is None


def test_every_spelling_of_a_hidden_queue_is_answered_like_a_missing_one(node, payroll, enter):
    node.create_queue("twin", label="twins"), node.create_queue("twin2", label="twins")
    node.create_queue("front", target="payroll"), node.create_topic("pinned")
    info, clerk = payroll.info(), enter({"pin*": "send"})
    spellings = [
        *("PAYROLL", r".\payroll", r"DIRECT=OS:shop\payroll", r"shop\payroll\Journal$", "front"),
        *(info.format_name, "Label:wages", "Label:twins", rf"PRIVATE={node.guid}\3", "pinned"),
    ]
    hidden = [refusal(clerk.open, each) for each in spellings]
    assert clerk.describe(spellings) == clerk.describe() == []
    for name in ("payroll", "twin", "twin2", "front", "pinned"):
        node.delete_queue(name)
    assert [refusal(clerk.open, each) for each in spellings] == hidden
    assert [kind for kind, _ in hidden] == [AccessDenied] * 9 + [QueueNotFound]


def test_an_alias_takes_the_rights_of_what_it_stands_for_just_now(node, orders, payroll, enter):
    front = node.create_queue("front", target="orders")
    clerk = enter({"orders": "send receive", "front": "send receive manage"})
    alias = clerk.open("front")
    alias.send("one")
    assert (alias.depth(), texts(orders)) == (1, ["one"])
    front.configure(send_paused=True)
    assert refusal(alias.send)[0] is QueuePaused
    front.configure(target="payroll", send_paused=False)
    for use in (alias.send, alias.receive, alias.depth):
        kind, words = refusal(use)
        assert (kind, "payroll" in words) == (AccessDenied, False)
    assert alias.info().settings.target == ""
    alias.configure(target="orders")
    assert "send right" in refusal(lambda: alias.configure(target="payroll"))[1]
    assert "send right" in refusal(lambda: clerk.create_temporary_queue(target="payroll"))[1]
    assert alias.receive().text == "one"


def test_the_administration_queue_needs_the_send_right(node, orders, payroll, enter):
    node.create_queue("acks"), node.create_queue("front", target="payroll")
    queue = enter({"orders": "send", "acks": "send", "front": "send"}).open("orders")
    for address in ("payroll", "front", "Label:wages", "missing", r"branch\acks"):
        with pytest.raises(AccessDenied, match="send right"):
            queue.send_many([Message(), Message(admin_queue=address)])
    queue.send(admin_queue="acks", acknowledge=Acknowledge.ARRIVAL)
    assert (orders.depth(), node.open("acks").depth()) == (1, 1)


def test_a_queue_on_another_node_needs_the_right_before_it_gets_an_outgoing_queue(node, enter):
    node.define("node", "branch", "{}")
    clerk = enter({r"branch\orders": "send"})
    clerk.open(r"BRANCH\orders").send("one")
    assert "send right" in refusal(clerk.open, r"branch\payroll")[1]
    assert [each.address for each in node.describe() if each.kind == "outgoing"] == [
        r"BRANCH\orders"
    ]


def test_a_temporary_queue_is_its_creators_and_takes_anyones_replies(enter):
    assert "no rights yet" in refusal(enter({}, "newcomer").create_temporary_queue)[1]
    clerk, auditor = enter({"requests": "send"}), enter({"*": "receive manage"}, "auditor")
    with auditor.watch() as watcher, clerk.watch() as own:
        replies = clerk.create_temporary_queue()
        theirs = auditor.open(replies.address)
        theirs.send("reply")
        assert refusal(theirs.peek)[0] is refusal(theirs.delete)[0] is AccessDenied
        assert refusal(auditor.open, replies.info().format_name)[0] is AccessDenied
        assert [each.address for each in clerk.describe()] == [replies.address]
        assert not [each for each in auditor.describe() if each.temporary]
        assert replies.receive().sender == "auditor"
        replies.close()
        assert replies.address not in repr(watcher.poll())
        assert [e.message.text for e in own.poll() if isinstance(e, Arrived)] == ["reply"]


def test_a_user_has_only_so_many_temporary_queues(enter, monkeypatch):
    monkeypatch.setattr(account, "MOST_TEMPORARY", 3)
    first, second = enter({"requests": "send"}), enter({"requests": "send"})
    topic = first.create_temporary_topic()
    topic.subscribe(), second.create_temporary_queue()
    assert "which is the limit" in refusal(second.create_temporary_queue)[1]
    first.close()
    second.create_temporary_queue()


def test_only_what_may_be_peeked_is_shown(node, orders, payroll, enter, logins):
    inbox = node.create_queue("inbox")
    clerk = enter({"orders": "peek", "inbox": "send"})
    with clerk.watch() as watcher:
        sent = orders.send("mine", trace=True)
        hidden = payroll.send("theirs", correlation_id=sent, trace=True)
        inbox.send("not to be read", correlation_id=sent)
        assert [e.message.text for e in watcher.poll() if isinstance(e, Arrived)] == ["mine"]
        logins.grant("clerk", "new", Right.PEEK)
        assert watcher.poll()[-1] == Missed(0)
    assert list(clerk.related(orders.peek())) == []
    assert list(clerk.vitals()) == ["orders"]
    assert [each.name for each in clerk.list_queues()] == ["inbox", "orders"]
    assert clerk.history(hidden) == []
    transfer.move(orders, payroll)
    assert [each.step for each in clerk.history(sent)] == ["sent", "arrived", "moved"]
    assert "payroll" not in repr(
        (clerk.history(sent), clerk.actions.log(), clerk.actions.reversible())
    )
    assert [each.verb for each in clerk.actions.log(2)] == ["move", "create"]


def test_closing_ends_a_watchers_wait(enter, threads):
    watcher = enter().watch()
    waiting = threads.submit(watcher.poll, None)
    watcher.close()
    assert waiting.result(10) == []


def test_encryption_is_demanded_of_all_that_carries_messages(node, orders, admin, enter):
    early = admin.open("orders")
    early.send("before")
    node.create_topic("prices", require_encryption=True).subscribe("audit")
    node.create_queue("front", target="orders")
    early.configure(require_encryption=True)
    with admin.watch() as watcher:
        enter({"orders": "send"}, encrypted=True).open("orders").send("sealed")
        assert "sealed" not in repr(watcher.poll())
    for use in (
        *(early.send, early.receive, early.browse, admin.open("front").send),
        *(admin.open("orders;deadletter").peek, admin.open(r"topic$\prices\audit").receive),
    ):
        kind, words = refusal(use)
        assert (kind, "NACK_BAD_ENCRYPTION" in words) == (NotEncrypted, True)
    assert texts(orders) == ["before", "sealed"]


def test_not_even_an_administrator_reaches_the_machine(node, admin, tmp_path):
    for use in (
        *(lambda: admin.back_up(tmp_path / "copy"), lambda: admin.channels),
        *(lambda: admin.claim("x"), lambda: admin.give_up("x"), lambda: admin.claimant("x")),
        lambda: admin.visit("root", "root"),
        *(lambda k=kind: admin.define(k, "x", "{}") for kind in ("trigger", "link", "node")),
        *(lambda k=kind: admin.definitions(k) for kind in ("trigger", "link", "server")),
    ):
        assert "only on the machine" in refusal(use)[1]
    assert (Capability.HOSTING in admin.capabilities, admin.location) == (False, "")


def test_an_administrator_edits_users_without_seeing_hashes(admin, logins, tmp_path):
    users = Users(admin, tmp_path / "unused")
    users.add("clerk", PASSWORD)
    users.grant("clerk", "orders", Right.SEND)
    assert users.one("clerk") == User(grants={"orders": ("send",)}, approved=True)
    assert "scrypt" not in repr(admin.definitions("user"))
    assert refusal(admin.define, "user", "x", '{"hash": "scrypt$4$a$b"}')[0] is InvalidSetting
    clerk = logins.admit(caller(), "clerk", PASSWORD)
    for use in (
        *(lambda: clerk.definitions("user"), lambda: clerk.define("user", "clerk", "{}")),
        *(
            lambda: clerk.define("certificate", "x", None),
            clerk.configure,
            lambda: clerk.release(1),
        ),
    ):
        assert "Only an administrator" in refusal(use)[1]
    users.remove("clerk")
    assert list(logins.all()) == ["operator"]


def test_alerts_follow_the_rights_on_their_queues(orders, payroll, admin, enter):
    def alert(queue):
        return json.dumps({"measure": "depth", "limit": 5, "queue": queue})

    clerk = enter({"orders": "manage"})
    admin.define("alert", "theirs", alert("payroll"))
    clerk.define("alert", "mine", alert("orders"))
    assert list(clerk.definitions("alert")) == ["mine"]
    for name, text in (("theirs", None), ("theirs", alert("orders")), ("all", alert(None))):
        assert refusal(clerk.define, "alert", name, text)[0] is AccessDenied


def test_a_transient_subscription_is_its_creators_in_any_spelling(node, enter):
    node.create_topic("prices")
    own = enter({"*": "receive"}).open("prices").subscribe(selector="n = 1")
    topic = enter({"*": "receive manage"}, "auditor").open("prices")
    assert refusal(topic.subscribe, own.info().name.upper())[0] is AccessDenied
    assert refusal(topic.node.open, own.address)[0] is AccessDenied
    assert own.info().settings.selector == "n = 1"


def test_who_may_only_send_hears_that_the_counts_have_changed(orders, payroll, enter):
    orders.send("secret")
    orders.receive_many(0), payroll.receive_many(0)  # so that opening them is no news
    with enter({"orders": "send"}).watch() as watcher:
        for change in (orders.receive, lambda: orders.send("secret"), payroll.receive):
            change()
            heard = {(type(each).__name__, each.queue) for each in watcher.poll()}
            assert heard == (set() if change == payroll.receive else {("QueueChanged", "orders")})


def test_only_an_administrator_reads_in_the_log_what_was_removed(node, admin, enter):
    clerk = enter({"*": "peek"})
    node.define("link", "mid", None)
    assert admin.actions.log(1)[0].summary == "remove link “mid” from “shop”"
    assert "mid" not in repr(clerk.actions.log())
