"""The broker's MBeans, over HTTP."""

import time
from collections.abc import Sequence
from typing import Any

import httpx
import msgspec

from engine.brokers import access
from engine.brokers.access import HttpApi, Login
from engine.brokers.activemq import names
from engine.model import errors

Request = dict[str, Any]
_BROKERS = "org.apache.activemq:type=Broker,brokerName=*"
_OPTIONS = {"includeStackTrace": "false", "ignoreErrors": "true"}
_PAUSES = (0.1, 0.4, 1.0, 2.0)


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
        self._broker_id: str | None = None
        self._broker = ""

    def bind(self, broker_id: str) -> None:
        """Finds the broker with this id, or with "" the only one."""
        if broker_id == self._broker_id:
            return
        (answer,) = self.ask([_read(_BROKERS, "BrokerId", "BrokerName")], self._login.timeout)
        brokers = self._value(answer) or {}
        same = [name for name, each in brokers.items() if broker_id in ("", each["BrokerId"])]
        if len(same) != 1:
            other = f"another broker than {self._login.hosts.current.place}"
            what = "several brokers" if same else other if brokers else "no running broker"
            raise errors.NotANode(
                f"{self.name} belongs to {what}; name the right one with jolokia=."
            )
        self._broker, self._broker_id = same[0], broker_id

    def of_broker(self, *attributes: str) -> Any:
        """One attribute of the broker, or several by their names."""
        return self._beside_broker(_read(self._broker, *attributes))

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

    def read(self, keys: str, *attributes: str) -> Any:
        """Attributes of the broker's MBean with these further keys, or None if there is none.

        For a pattern, it gives them by each MBean's name.
        """
        return self._beside_broker(_read(f"{self._broker},{keys}", *attributes))

    def request_on(self, keys: str, operation: str, *arguments: object) -> Request:
        """The request that runs an operation on the broker's MBean with these further keys."""
        return self.operation(None, operation, *arguments) | {"mbean": f"{self._broker},{keys}"}

    def values(self, *requests: Request) -> list[Any]:
        """Sends requests together, and gives each one's value, or None if its MBean is missing."""
        return list(map(self._value, self.ask(requests)))

    def operation(self, queue: str | None, name: str, *arguments: object) -> Request:
        """The request that runs an operation on a queue, or with None on the broker."""
        mbean = self._broker if queue is None else self._queue(names.in_mbean(queue))
        return {"type": "exec", "mbean": mbean, "operation": name, "arguments": arguments}

    def run(self, queue: str | None, name: str, *arguments: object, longer: float = 0) -> Any:
        """Runs an operation on a queue, or with None on the broker, and returns its result."""
        patience = access.PATIENCE_SECONDS + longer
        (answer,) = self.ask([self.operation(queue, name, *arguments)], patience)
        # A deny list has bare names, and a signature would get past it. So one is added only
        # once Jolokia has let the bare name through, and found several operations with it.
        if answer.status == 400 and "overloaded" in answer.error and not arguments:
            (answer,) = self.ask([self.operation(queue, f"{name}()")], patience)
        if answer.status == 404 and queue is not None:
            raise missing(queue)
        return self._value(answer)

    def ask(self, requests: Sequence[Request], timeout: float | None = None) -> list[Answer]:
        """Sends requests together, and returns an answer for each."""
        if not requests:
            return []
        response = self._post(requests, timeout)
        if response.status_code == 401:
            raise self.wrong_login()
        if response.status_code == 403:
            raise errors.AccessDenied(
                f"{self.name} does not let this user in, or not from this machine: the broker's "
                "jetty.xml may admit only its own addresses."
            )
        if response.status_code == 429:
            raise errors.NodeError(f"{self.name} is getting too many requests. Try again later.")
        try:
            answers = _read_answers(response.content)
        except (msgspec.DecodeError, UnicodeError):
            raise errors.NotANode(
                f"There is no {self.name} (HTTP {response.status_code}); name it with jolokia=."
            ) from None
        if isinstance(answers, Answer):
            raise self.refusal(answers)
        return answers

    def headers(self, origin: str) -> dict[str, str]:
        return {"Origin": origin, "Content-Type": "application/json; charset=utf-8"}

    def _post(self, requests: Sequence[Request], timeout: float | None) -> httpx.Response:
        """Posts, and again after a pause while the web server limits the rate of requests."""
        content, reads = msgspec.json.encode(requests), all(x["type"] == "read" for x in requests)
        for pause in (0, *_PAUSES):
            time.sleep(pause)
            response = self.request("POST", "/", timeout, reads, params=_OPTIONS, content=content)
            if response.status_code != 429:
                break
        return response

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
        said = answer.error.rpartition(" : ")[2].rstrip(".")[:300]
        if "Origin https:" in said:
            said += ". Behind a proxy that ends TLS, add <ignore-scheme/> to jolokia-access.xml"
        return kind(f"{self.name} refused: {said}.")

    def _queue(self, mangled: str) -> str:
        return f"{self._broker},destinationType=Queue,destinationName={mangled}"


def missing(name: str) -> errors.QueueNotFound:
    """The error for a missing queue."""
    return errors.QueueNotFound(f"The broker has no queue “{name}”.")


def _read(mbean: str, *attributes: str) -> Request:
    wanted = attributes if len(attributes) > 1 else attributes[0]
    return {"type": "read", "mbean": mbean, "attribute": wanted}
