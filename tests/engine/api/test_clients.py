import pytest

from engine import Access, QueueNotFound, Unsupported


def uses(clients):
    return [(each.queue, each.access) for client in clients for each in client.subscriptions]


def test_programs_that_have_the_file_open_are_clients(node, spawn):
    with node.create_queue("orders") as orders:
        orders.send_many(["a", "b", "c"])
    node.create_queue("alias", target="orders")
    node.create_queue("idle")
    assert not node.clients()
    child = spawn("""
        node = connect(path)
        orders, idle = node.open("alias", access="receive"), node.open("idle", access="send")
        orders.receive_many(2, transaction=(held := node.transaction()))
        say("holding")
        input()
    """)
    child.stdout.readline()
    (program,) = node.clients()
    assert (f"process {child.pid}" in program.name, program.unacknowledged) == (True, 2)
    assert sorted(uses([program])) == [("idle", Access.SEND), ("orders", Access.RECEIVE)]
    assert uses(node.clients("ALIAS")) == [("orders", Access.RECEIVE)]
    with pytest.raises(Unsupported, match="no connection to close"):
        node.close_client(program)
    with pytest.raises(QueueNotFound):
        node.clients("missing")
    assert node.alarms() == []


def test_a_topic_s_clients_are_those_of_its_subscriptions(node):
    with node.create_topic("prices").subscribe("audit") as audit:
        audit.receive()
        assert uses(node.clients("topic$\\prices")) == [(audit.address, Access.RECEIVE)]
