"""The server's end: runs each call on the node as its user may use it, and sends the result."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import DecodeError, msgpack
from msgspec.structs import asdict

from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.watcher import Watcher
from engine.model import errors
from engine.model.values import read_extension
from engine.network.dialling import PROTOCOL_HEADER
from engine.network.remote.adapters import ADAPTERS
from engine.network.remote.carrier import MOST_CALL_BYTES, MOST_REPLY_BYTES, Carrier
from engine.network.remote.handle_table import HandleTable
from engine.network.remote.methods import KINDS, METHODS, PROTOCOL, Opened, Pages, Welcome
from engine.network.remote.packing import exact
from engine.network.server import Admit, Caller, Protocol, error_headers
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame

__all__ = ["PROTOCOL", "remote_protocol"]

MOST_CALLS = 128
MOST_BUSY_BYTES = 2**27  # past this in calls and unsent replies, the next call is not read yet
SILENCE_SECONDS = 60.0

_log = logging.getLogger(__name__)


def remote_protocol(admit: Admit) -> Protocol:
    """The server's protocol for remote nodes, with `admit` to check their logins."""

    def talk(caller: Caller, greeting: Frame) -> None:
        login, passcode = (greeting.headers.get(name, "") for name in ("login", "passcode"))
        # The heart beats from now on, so that a slowed login does not look like a dead node.
        carrier = Carrier(caller.wire, MOST_CALL_BYTES)
        with carrier, admit(caller, login, passcode) as node:
            welcome = Welcome(node.name, node.guid, node.actions.user)
            caller.welcome(welcome.user)
            headers = {"version": "1.2", PROTOCOL_HEADER: PROTOCOL}
            caller.wire.send("CONNECTED", headers, msgpack.encode(welcome))
            _CallRunner(node, caller.wire, carrier).serve()

    return talk


class _CallRunner:
    """Reads one client's calls, and runs each on a thread of its own."""

    def __init__(self, node: Node, wire: Wire, carrier: Carrier) -> None:
        self._wire = wire
        self._handles = HandleTable(node)
        self._carrier = carrier
        self._slots = threading.Semaphore(MOST_CALLS)
        self._room = threading.Condition()
        self._busy_bytes = 0
        self._is_ending = False

    def serve(self) -> None:
        with ThreadPoolExecutor(2 * MOST_CALLS, "queuescope-call") as pool:
            try:
                while (frame := self._carrier.read(SILENCE_SECONDS)).command != "DISCONNECT":
                    self._take(frame, pool)
            except errors.ConnectionLost:
                self._wire.interrupt()  # so that no reply waits for room
            finally:
                self._is_ending = True
                self._handles.close()

    def _take(self, frame: Frame, pool: ThreadPoolExecutor) -> None:
        self._handles.forget(map(_number, frame.headers.get("forgotten", "").split()))
        if frame.command == "FORGET":
            return
        if frame.command != "CALL":
            raise errors.ProtocolError(f"“{frame.command[:30]}” is no command of this protocol.")
        id = str(_number(frame.headers.get("id", "")))
        if not self._slots.acquire(blocking=False):
            busy = errors.NodeBusy(f"A connection may have at most {MOST_CALLS} calls under way.")
            self._carrier.send("FAILED", _failure(busy) | {"id": id})
            return
        self._count(len(frame.body))
        pool.submit(self._answer, id, frame)
        with self._room:
            self._room.wait_for(lambda: self._busy_bytes <= MOST_BUSY_BYTES)

    def _count(self, change: int) -> None:
        with self._room:
            self._busy_bytes += change
            self._room.notify()

    def _answer(self, id: str, call: Frame) -> None:
        command, headers, body = "RESULT", {}, b""
        try:
            body = self._perform(call)
        except errors.NodeClosed:  # the client's own node is not closed, and it may come back
            command = ""
        except errors.MessagingError as error:
            command, headers = "FAILED", _failure(error)
        except Exception as error:
            _log.error("Unexpected error in a call from %s", self._wire.peer, exc_info=error)
            unexpected = errors.NodeError("Something unexpected went wrong on the node.")
            command, headers = "FAILED", _failure(unexpected)
        self._count(len(body) - len(call.body))
        self._slots.release()  # before the reply, upon which the next call may follow at once
        with suppress(errors.ConnectionLost):  # the reader meets it too
            if command:
                self._carrier.send(command, headers | {"id": id}, body)
            elif not self._is_ending:
                self._wire.interrupt()
        self._count(-len(body))

    def _perform(self, call: Frame) -> bytes:
        name, handles = call.headers.get("method", ""), self._handles
        if (method := METHODS.get(name)) is None:
            raise errors.AccessDenied(f"“{name[:60]}” cannot be called over the network.")
        kind, _, attribute = name.partition(".")
        target = handles.get(KINDS[kind], _number(call.headers.get("on", "0")))
        try:
            given = msgpack.decode(
                call.body, type=method.arguments, dec_hook=handles.get, ext_hook=read_extension
            )
        except (DecodeError, ValueError, RecursionError) as error:
            raise errors.InvalidSetting(f"An argument of {attribute} is wrong: {error}.") from None
        arguments = asdict(given)
        keywords = arguments.pop("settings", {}) | arguments.pop("where", {})
        if keep_as := _number(call.headers.get("keep-as", "0")):
            handles.check_room()
        if adapter := ADAPTERS.get(name):
            result = adapter(target, **arguments, **keywords)
        else:
            result = getattr(target, attribute)(**arguments, **keywords)
        if isinstance(result, Queue | Watcher | Pages):
            handles.keep(keep_as, result)
            result = _opened(result) if isinstance(result, Queue) else None
        reply = msgpack.encode(exact(result))
        if len(reply) > MOST_REPLY_BYTES:
            limit = f"{MOST_REPLY_BYTES // 2**20} MiB"
            too_large = errors.ProtocolError(f"The reply is past the limit of {limit}.")
            # What a change has locked must not be committed by a client that never saw it.
            raise errors.NodeClosed(too_large) if method.changes else too_large
        return reply


def _opened(queue: Queue) -> Opened:
    with suppress(errors.AccessDenied):
        return Opened(queue.address, queue.info().guid)
    return Opened(queue.address, None)


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise errors.ProtocolError(f"“{text[:30]}” is not a number.")
    return int(text)


def _failure(error: errors.MessagingError) -> dict[str, str]:
    if isinstance(error, errors.InvalidSelector):
        return {"message": error.problem.replace("\0", ""), "position": str(error.position)}
    return error_headers(error)
