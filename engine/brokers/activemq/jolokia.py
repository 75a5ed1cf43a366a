"""The broker's MBeans, over HTTP."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from engine.brokers import access
from engine.brokers.access import HttpApi, Login
from engine.brokers.activemq import names
from engine.model import errors

Request = dict[str, Any]
_BROKERS = "org.apache.activemq:type=Broker,brokerName=*"
_OPTIONS = {"includeStackTrace": "false", "ignoreErrors": "true"}
# Ids that a broker makes up begin with its process's host, a port and its time of starting.
_PROCESS = re.compile(r"(ID:.*-\d+-\d+)-\d+:\d+")


class Answer(msgspec.Struct, gc=False):
    """Jolokia's answer to one request. An error comes in one too, under HTTP's 200."""

    status: int
    value: Any = None
    error: str = ""


_read_answers = msgspec.json.Decoder(list[Answer] | Answer).decode


class Jolokia(HttpApi):
    """Reads attributes and runs operations of one broker and its queues."""

    def __init__(self, login: Login) -> None:
        super().__init__(login, "Jolokia")
        self.version: tuple[int, ...] = ()
        self._login = login
        self._process: str | None = None
        self._broker = ""

    def bind(self, session: str) -> None:
        """Finds the broker that gave a STOMP connection this id."""
        process = _process_of(session)
        if process == self._process:
            return
        (answer,) = self.ask([_read(_BROKERS, "BrokerId", "BrokerVersion")], self._login.timeout)
        brokers = self._value(answer) or {}
        same = [
            name
            for name, attributes in brokers.items()
            if not process or _process_of(attributes["BrokerId"]) in ("", process)
        ]
        if len(same) != 1:
            other = f"another broker than {self._login.location.place}"
            what = "several brokers" if same else other if brokers else "no running broker"
            raise errors.NotANode(
                f"{self.name} belongs to {what}; name the right one with jolokia=."
            )
        self.version = tuple(map(int, re.findall(r"\d+", str(brokers[same[0]]["BrokerVersion"]))))
        self._broker, self._process = same[0], process

    def of_broker(self, attribute: str) -> Any:
        """One attribute of the broker."""
        return self._beside_broker(_read(self._broker, attribute))

    def of_queues(self, *attributes: str) -> list[dict[str, Any]]:
        """The name and these attributes of every queue."""
        found = self._beside_broker(_read(self._queue("*"), "Name", *attributes)) or {}
        # Of a queue that was deleted amid the reading, some attributes are words of an error.
        return [each for each in found.values() if isinstance(each.get(attributes[-1]), int)]

    def of_mbean(self, name: str, *attributes: str) -> dict[str, Any] | None:
        """Attributes of the MBean for that name, or None. Another queue's name may mangle to it."""
        mbean = self._queue(names.in_mbean(names.checked(name)))
        found: dict[str, Any] | None = self._beside_broker(
            _read(mbean, "Name", *attributes, "QueueSize")
        )
        return found if found and isinstance(found["QueueSize"], int) else None

    def of_queue(self, name: str, *attributes: str) -> dict[str, Any]:
        """A queue's `QueueSize` and these attributes. Raises `QueueNotFound`.

        This comes before each send, which would make a missing queue.
        """
        found = self.of_mbean(name, *attributes)
        if not found or found["Name"] != name:
            raise missing(name)
        return found

    def messages(self, queue: str, ids: Sequence[str]) -> dict[str, dict[str, Any] | None]:
        """What JMX tells of each message: None if it is gone, and no entry if it cannot tell."""
        answers = self.ask([self.operation(queue, "getMessage", each) for each in ids])
        return {x: each.value for x, each in zip(ids, answers, strict=True) if each.status == 200}

    def operation(self, queue: str | None, signature: str, *arguments: object) -> Request:
        """The request that runs an operation on a queue, or with None on the broker."""
        mbean = self._broker if queue is None else self._queue(names.in_mbean(queue))
        return {"type": "exec", "mbean": mbean, "operation": signature, "arguments": arguments}

    def run(self, queue: str | None, signature: str, *arguments: object, longer: float = 0) -> Any:
        """Runs an operation on a queue, or with None on the broker, and returns its result."""
        request = self.operation(queue, signature, *arguments)
        (answer,) = self.ask([request], access.PATIENCE_SECONDS + longer)
        if answer.status == 404 and queue is not None:
            raise missing(queue)
        return self._value(answer)

    def ask(self, requests: Sequence[Request], timeout: float | None = None) -> list[Answer]:
        """Sends requests together, and returns an answer for each."""
        if not requests:
            return []
        response = self.request(
            "POST",
            "/",
            params=_OPTIONS,
            content=msgspec.json.encode(requests),
            headers={"Origin": self.origin, "Content-Type": "application/json; charset=utf-8"},
            timeout=timeout or access.PATIENCE_SECONDS,
        )
        if response.status_code == 401:
            raise self.wrong_login()
        if response.status_code == 403:
            raise errors.AccessDenied(f"{self.name} does not let this user in.")
        try:
            answers = _read_answers(response.content)
        except (msgspec.DecodeError, UnicodeError):
            raise errors.NotANode(
                f"There is no {self.name} (HTTP {response.status_code}); name it with jolokia=."
            ) from None
        if isinstance(answers, Answer):
            raise self.refusal(answers)
        return answers

    def _beside_broker(self, request: Request) -> Any:
        """Reads, and checks that the broker is running.

        While a broker starts or stops, its queues are absent but not deleted.
        """
        answer, broker = self.ask([request, _read(self._broker, "Slave")])
        if self._value(broker) is not False:
            raise errors.ConnectionLost(f"The broker behind {self.name} is not running.")
        return self._value(answer)

    def _value(self, answer: Answer) -> Any:
        if answer.status not in (200, 404):
            raise self.refusal(answer)
        return answer.value

    def refusal(self, answer: Answer) -> errors.MessagingError:
        """The error for an answer that reports one."""
        kind = errors.AccessDenied if answer.status == 403 else errors.NodeError
        return kind(f"{self.name} refused: {answer.error.rpartition(' : ')[2].rstrip('.')[:300]}.")

    def _queue(self, mangled: str) -> str:
        return f"{self._broker},destinationType=Queue,destinationName={mangled}"


def missing(name: str) -> errors.QueueNotFound:
    """The error for a missing queue."""
    return errors.QueueNotFound(f"The broker has no queue “{name}”.")


def _read(mbean: str, *attributes: str) -> Request:
    wanted = attributes if len(attributes) > 1 else attributes[0]
    return {"type": "read", "mbean": mbean, "attribute": wanted}


def _process_of(made_up: str) -> str:
    return found[1] if (found := _PROCESS.fullmatch(made_up)) else ""
