"""Changes one message, or many in the same way, as one action that can be undone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from msgspec.structs import replace

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice, editing, unwrap
from engine.bodies.text.splicing import Unencodable
from engine.failures.revival import revival_of
from engine.model import values
from engine.model.actions import Verb
from engine.model.errors import REFUSALS, MessageTooLarge, MessagingError
from engine.model.message import Message
from engine.operations.origins import NO_ORIGIN, Origins, Way
from engine.operations.reading import in_steps, messages_at
from engine.operations.transfer import Keys, choose, edit
from engine.operations.well_formed import MalformedBody, new_fault


class Unchanged(StrEnum):
    """Why a message stays as it is. Each reads well after a count."""

    NO_MATCH = "without that text"
    NO_CHANGE = "with nothing to change"
    NOT_TEXT = "whose body is not text"
    DAMAGED = "with a damaged layer"
    UNENCODABLE = "whose encoding lacks a character of the new text"
    TOO_LARGE = "that would be too large"
    MALFORMED = "whose body would no longer be well-formed"
    REFUSED = "that could not be delivered"


@dataclass(frozen=True)
class Mend:
    """A change to make in many messages: text to replace, and properties to set or remove.

    With text to find, only the messages that have it are changed at all.
    """

    find: str = ""
    replacement: str = ""
    setting: dict[str, Any] = field(default_factory=dict)  # properties
    removing: tuple[str, ...] = ()
    choice: Choice = AUTOMATIC
    force: bool = False  # also change the bodies that would no longer be well-formed

    def apply(self, message: Message) -> Message | Unchanged:
        """The changed message, or the reason why it stays as it is."""
        new = self._changed(message)
        if isinstance(new, Unchanged) or self.force:
            return new
        return Unchanged.MALFORMED if new_fault(message, new, self.choice) else new

    def fault(self, message: Message) -> str:
        """Where the change would break this message's body. Empty if it would not."""
        new = self._changed(message)
        return "" if isinstance(new, Unchanged) else new_fault(message, new, self.choice)

    def _changed(self, message: Message) -> Message | Unchanged:
        body = self._body(message) if self.find else message.body
        if isinstance(body, Unchanged):
            return body
        wanted = message.properties | self.setting
        properties = {name: value for name, value in wanted.items() if name not in self.removing}
        if body == message.body and _packed(properties) == _packed(message.properties):
            return Unchanged.NO_CHANGE
        return replace(message, body=body, properties=properties)

    def _body(self, message: Message) -> bytes | Unchanged:
        body = unwrap(message.body, message.body_type, self.choice)
        if body.damaged:
            return Unchanged.DAMAGED
        if not editing.is_text(body):
            return Unchanged.NOT_TEXT
        try:
            mended = editing.replaced(body, self.find, self.replacement)
        except Unencodable:
            return Unchanged.UNENCODABLE
        except MessageTooLarge:
            return Unchanged.TOO_LARGE
        return Unchanged.NO_MATCH if mended is None else mended


def revise(
    queue: Queue,
    key: int,
    new: Message,
    to: Queue | None = None,
    choice: Choice = AUTOMATIC,
    force: bool = False,
) -> str:
    """Sends `new` in place of one message, and returns its id.

    Raises `MalformedBody` if that would break a well-formed body, unless `force` is given.
    """
    if not force:
        for old in queue.fetch([key]):
            if fault := new_fault(old, new, choice):
                raise MalformedBody(fault)
    return edit(queue, key, new, to)


def dry_run(
    queue: Queue, keys: Sequence[int], change: Mend
) -> Iterator[tuple[Message, Message | Unchanged]]:
    """Each message, and what would become of it."""
    return ((message, change.apply(message)) for message in messages_at(queue, keys))


def mend(
    queue: Queue,
    keys: Keys,
    change: Mend,
    to: str | None = None,
    progress: Progress | None = None,
    left: Counter[Unchanged] | None = None,
) -> Progress:
    """Sends the mended messages in place of the originals, and counts the others in `left`.

    Unless `to` names a queue, failed messages and journal copies return to theirs. Those that
    leave the queue lose their failure, as in a replay. A queue that is gone, full or paused holds
    up no other, and is named in the error that follows.
    """
    chosen, progress = choose(queue, keys, progress)
    run = _Run(queue, to, progress, Counter() if left is None else left)
    with queue.claim(chosen, progress):
        for some in in_steps(run.mended(chosen, change)):
            run.deliver(some)
    if problems := list(run.refusals.values()):
        raise type(problems[0])(" ".join(map(str, problems[:3])))
    return progress


class _Run:
    """One call of `mend`: its action, its counts, and the queues that have refused messages."""

    def __init__(
        self, queue: Queue, to: str | None, progress: Progress, left: Counter[Unchanged]
    ) -> None:
        self.refusals: dict[str, MessagingError] = {}
        self._queue = queue
        self._to = to
        self._progress = progress
        self._left = left
        self._origins = Origins(queue.node, queue.address)
        self._ways: dict[int, Way] = {}  # of the messages that are yet to be delivered
        self._action = queue.node.actions.begin(Verb.EDIT, queue, to or "")

    def mended(self, keys: Sequence[int], change: Mend) -> Iterator[Message]:
        """The messages that change, in their new form. Counts the others."""
        seen = 0
        for seen, (old, result) in enumerate(dry_run(self._queue, keys, change), 1):
            if self._progress.cancelled:
                return
            self._progress.share = seen / len(keys)
            if isinstance(result, Unchanged):
                self._left[result] += 1
            else:
                way = self._ways[old.key] = self._way(old)
                here = self._queue.address
                revival = None if way.queue == here else revival_of(old, here)
                yield revival.applied(result) if revival else result
        self._progress.skipped += len(keys) - seen

    def deliver(self, messages: Sequence[Message]) -> None:
        """Sends each mended message to its queue, in place of its original."""
        by_address = defaultdict[str, list[Message]](list)
        for message in messages:
            way = self._ways.pop(message.key)
            if way.why_not:
                self.refusals.setdefault(way.why_not, way.refusal())
                self._left[Unchanged.REFUSED] += 1
            else:
                by_address[way.queue].append(message)
        for address, rest in by_address.items():
            try:
                # After one refusal the later ones stay too, or they would overtake it.
                while rest and address not in self.refusals and not self._progress.cancelled:
                    rest = rest[self._step(rest, address) :]
            except REFUSALS as error:
                self.refusals[address] = error
            if rest and address in self.refusals:
                self._left[Unchanged.REFUSED] += len(rest)

    def _way(self, message: Message) -> Way:
        way = Way(self._to) if self._to else self._origins.way_back(message)
        return Way(self._queue.address) if way is NO_ORIGIN else way

    def _step(self, messages: Sequence[Message], address: str) -> int:
        node, new = self._queue.node, {message.key: message for message in messages}
        with node.open(address) as target:
            looked_at, ids = node.actions.replace_many(self._action, self._queue, new, target)
        self._progress.done += len(ids)
        self._progress.skipped += looked_at - len(ids)
        return looked_at


def _packed(properties: dict[str, Any]) -> bytes:
    """The properties in a form that compares exactly. To Python, 1, 1.0 and True are equal."""
    return values.pack(properties, "A property")
