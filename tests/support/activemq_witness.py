"""A consumer and an alarm on ActiveMQ, by means that share no code with QueueScope's driver."""

import socket
from contextlib import contextmanager, suppress

import httpx

from tests.support.broker_process import HOST, LOGIN, PASSWORD


@contextmanager
def stomp_consumer(broker, name, queue, selector=None):
    """It holds two messages, and acknowledges none."""
    terms = f"destination:/queue/{queue}\nack:client\nactivemq.prefetchSize:2\n"
    terms += f"selector:{selector}\n" if selector else ""
    login = f"client-id:{name}\nlogin:{LOGIN}\npasscode:{PASSWORD}\n"
    with socket.create_connection((HOST, broker.stomp_port), timeout=30) as wire:
        wire.sendall(f"CONNECT\n{login}\n\0SUBSCRIBE\n{terms}\n\0".encode())
        yield
        with suppress(OSError):  # it may have been closed
            wire.sendall(b"DISCONNECT\n\n\0")
            while wire.recv(2**16):
                pass


@contextmanager
def full_store(broker):
    """Lowers the limit of the broker's store for the block."""

    def set_limit(size):
        mbean = "org.apache.activemq:type=Broker,brokerName=localhost"
        order = {"type": "write", "mbean": mbean, "attribute": "StoreLimit", "value": size}
        options = {"headers": {"Origin": broker.web}, "auth": (LOGIN, PASSWORD), "trust_env": False}
        return httpx.post(f"{broker.web}/api/jolokia/", json=order, **options).json()["value"]

    usual = set_limit(1)
    try:
        yield
    finally:
        set_limit(usual)
