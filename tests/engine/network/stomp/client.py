"""A bare STOMP client, which shows every frame."""

import time

import pytest

from engine.model.errors import ConnectionLost
from engine.network.dialling import dial
from engine.protocols.stomp.frames import encode

PATIENCE = 20


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def frame(command, headers=None, body=b"", /, version="1.2", **more):
    """Keywords are headers, with _ for -."""
    named = {name.replace("_", "-"): value for name, value in more.items()} | (headers or {})
    length = {"content-length": str(len(body))} if body else {}
    return encode(command, {k: str(v) for k, v in named.items()} | length, body, version)


class Client:
    def __init__(self, port, version="1.2", login="app", **headers):
        self.wire = dial("127.0.0.1", port, None, PATIENCE)
        self.messages = []
        offer = {"accept-version": version} if version else {}
        self.say("CONNECT", offer, login=login, **headers)
        self.greeting = self.wire.read(PATIENCE)
        self.wire.parser.version = self.greeting.headers.get("version", "1.2")[:3]

    def say(self, *parts, **headers):
        self.wire.write(frame(*parts, version=self.wire.parser.version, **headers))

    def reply(self):
        while (reply := self.wire.read(PATIENCE)).command == "MESSAGE":
            self.messages.append(reply)
        return reply

    def call(self, *parts, **headers):
        self.say(*parts, receipt="r", **headers)
        reply = self.reply()
        assert (reply.command, reply.headers) == ("RECEIPT", {"receipt-id": "r"})

    def refused(self, *parts, **headers):
        self.say(*parts, receipt="r", **headers)
        error = self.error()
        assert error["receipt-id"] == "r"
        return error["message"]

    def error(self):
        reply = self.reply()
        assert reply.command == "ERROR"
        with pytest.raises(ConnectionLost, match="closed the connection"):
            self.wire.read(PATIENCE)
        return reply.headers

    def send(self, destination, text="", headers=None, /, **more):
        self.call("SEND", headers, text.encode(), destination=destination, **more)

    def subscribe(self, destination, headers=None, /, id="s", **more):
        self.call("SUBSCRIBE", headers, destination=destination, id=id, **more)

    def take(self):
        message = self.messages.pop(0) if self.messages else self.wire.read(PATIENCE)
        assert message.command == "MESSAGE", message
        return message

    def texts(self, count):
        return [self.take().body.decode() for _ in range(count)]

    def answer(self, command, message, **more):
        self.call(command, id=message.headers["ack"], **more)
