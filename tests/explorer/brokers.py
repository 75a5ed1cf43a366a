"""What the tests of the window and of the command line put in a broker."""

import time

from engine import Message

BROWSE_CAP = 6
LIMITED = {"queue_type": "quorum", "arguments": {"x-delivery-limit": 2}}


def filled(node, name, labels, **settings):
    queue = node.create_queue(name, **settings)
    queue.send_many(Message(label, label=label, properties={"n": ord(label)}) for label in labels)
    return queue


def drained(queue):
    """Each label, with a mark for those that had been looked at."""
    return "".join(m.label + "'" * (m.delivery_count > 1) for m in queue.receive_many(100))


def with_twins(node):
    """Two that nothing tells apart, and a third."""
    queue = node.create_queue("twins")
    twins = (Message(each, label=each) for each in "xxy")
    node.driver.publish("twins", list(map(node.driver.raw_message, twins)))
    return queue


def with_dead_letters(node, **labels):
    dead = node.create_queue("dead")
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    for name, own in labels.items():
        queue = filled(node, name, own, arguments=arguments)
        with node.transaction() as transaction:
            for message in queue.receive_many(100, transaction=transaction):
                transaction.reject(message)
    wait_for(dead, sum(map(len, labels.values())))
    return dead


def wait_for(queue, depth):
    deadline = time.monotonic() + 20
    while queue.depth() != depth:
        assert time.monotonic() < deadline
        time.sleep(0.02)
