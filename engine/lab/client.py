"""A lesson's producers and consumers, which turn actions into calls to the engine."""

from typing import Any

from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.lab import members
from engine.lab.actions import Forward, Read, Receive, Send
from engine.lab.scene import Motion, Piece
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker
from engine.lab.transcript import literal
from engine.model.activity import HeldState, Step
from engine.model.classes import Acknowledge
from engine.model.errors import MessageNotFound, MessagingError
from engine.model.message import Message

_PLAIN_HEADERS = (
    "label",
    "properties",
    "express",
    "time_to_live",
    "time_to_reach_queue",
    "delay",
    "journal",
    "trace",
)


class Client:
    """A producer or consumer that does one action at a time, as it is told."""

    def __init__(
        self, id: str, scratch: ScratchNodes, tracker: Tracker, is_checked: bool = False
    ) -> None:
        self.id = id
        self.node = scratch.wiring.node_of(id)
        self.sent = 0
        self.done: list[str] = []  # the texts of what it has finished
        self._scratch = scratch
        self._tracker = tracker
        self._transcript = scratch.transcript
        self._is_checked = is_checked  # so the program too must note what it finishes
        self._transaction: Transaction | None = None
        self._uncommitted: list[Message] = []
        self._last: Message | None = None
        self._ids: dict[str, str] = {}  # of requests and traced messages, by text

    @property
    def is_in_transaction(self) -> bool:
        """Whether it has something to commit or roll back."""
        return bool(self._transaction and self._transaction.held())

    def held(self) -> list[Piece]:
        """The messages that its transaction has locked or staged."""
        return self._held_by(self._transaction)

    def send(self, action: Send) -> list[str]:
        """Sends a message or a burst, and returns the ids."""
        headers, call = self._headers(action), self._transcript.call
        texts = [action.text]
        if action.count > 1:
            texts = [f"{action.text} {n}" for n in range(1, action.count + 1)]
        drafts = [Message(text, **headers) for text in texts]
        try:
            queue, transaction = self._scratch.queue(self.node, action.to), self._within(action)
            if action.count > 1:
                self._transcript.spell(drafts, self._burst_code(action, headers))
                ids = call(queue.send_many, drafts, transaction=transaction)
            else:
                ids = [call(queue.send, action.text, **headers, transaction=transaction)]
        except MessagingError:
            target = self._scratch.wiring.outgoing(self.node, action.to) or action.to
            for draft in drafts:
                self._tracker.fly(self.id, target, Piece(self.node, "", draft), Motion.FAILS)
            raise
        if action.count == 1 and (action.reply_to or action.trace):
            name = self._variable(f"id_{self.sent + 1}")
            self._ids[action.text] = self._transcript.keep(ids[0], name)
        self._note_sent(ids, drafts)
        if action.delay:
            for held in queue.held():
                if held.state is HeldState.DELAYED:
                    self._tracker.staged(self.node, held)
        return ids

    def forward(self, action: Forward) -> list[str]:
        """Sends on the message that it last received, and returns the new id in a list."""
        if self._last is None:
            raise MessageNotFound("Nothing has been received that could be sent on.")
        queue, transaction = self._scratch.queue(self.node, action.to), self._within(action)
        ids = [self._transcript.call(queue.send, self._last, transaction=transaction)]
        self._note_sent(ids, [self._last])
        return ids

    def read(self, action: Read, member: members.Consumer) -> None:
        """Peeks or receives. Raises `MessageNotFound` if there is no such message."""
        source = action.reads or member.reads
        queue, call = self._scratch.queue(self.node, source), self._transcript.call
        where = Where(
            selector=action.selector or (None if action.reads else member.selector),
            correlation_id=None if action.answer_to is None else self._id_of(action.answer_to),
        )
        if isinstance(action, Receive):
            message = call(queue.receive, **where, transaction=self._within(action))
        else:
            message = call(queue.peek, **where)
        if message is None:
            raise MessageNotFound(
                f"“{self._scratch.members[source].title}” has no message to give."
            )
        if not isinstance(action, Receive):
            piece = Piece(self.node, queue.address, message)
            self._tracker.fly(source, self.id, piece, Motion.LOOKED_AT)
            return
        name = f"message_{len(self._uncommitted) + 1}" if self._uncommitted else "message"
        self._last = self._took(source, queue, message, name, action.transaction).message
        if action.transaction:
            self._uncommitted.append(message)
        else:
            self.finish(message)

    def history(self, text: str) -> str:
        """Says in one line what became of the traced message with that text."""
        self._scratch.check_power(self.node)
        entries = self._transcript.call(self._scratch.nodes[self.node].history, self._id_of(text))
        stored = {Step.ARRIVED: f"Stored on node {self.node}"}  # maybe only in an outgoing queue
        steps = (
            entry.why.rstrip(".") or stored.get(entry.step, entry.step.capitalize())
            for entry in entries
        )
        return f"“{text}”: {' → '.join(steps) or 'It was not traced'}."

    def commit(self) -> None:
        """Commits its transaction, which finishes the messages received in it."""
        if self._transaction:
            self._transcript.call(self._transaction.commit)
        while self._uncommitted:
            self.finish(self._uncommitted.pop(0))

    def roll_back(self) -> None:
        """Rolls its transaction back, and shows its staged messages as lost."""
        if self._transaction and (held := self._held_by(self._transaction)):
            self._transcript.call(self._transaction.rollback)
            self._uncommitted, self._last = [], None
            for piece in held:
                here = self._scratch.figure_at(self.node, piece.address)
                if here and piece.state == HeldState.STAGED:
                    self._tracker.fly(here, None, piece, Motion.FAILS)

    def leave(self, is_sudden: bool) -> None:
        """Lets go of all that it holds, as when its process ends."""
        self.roll_back()
        self._tracker.watch()

    def finish(self, message: Message) -> None:
        """Counts a message as dealt with."""
        self.done.append(message.text)
        if self._is_checked:
            text = f"{self._transcript.spelling(message)}.text"
            self._transcript.write(f"done[{literal(self.id)}].append({text})")

    def _held_by(self, transaction: Transaction | None) -> list[Piece]:
        held = transaction.held() if transaction else []
        return [self._tracker.piece(self.node, each) for each in held]

    def _took(self, source: str, queue: Queue, message: Message, name: str, locks: bool) -> Piece:
        self._transcript.keep(message, self._variable(name))
        piece = Piece(self.node, queue.address, message, "locked" if locks else "ready")
        self._tracker.fly(source, self.id, piece, Motion.TRAVELS)
        if locks:
            self._tracker.locked(self.id, piece)
        return piece

    def _note_sent(self, ids: list[str], drafts: list[Message]) -> None:
        self.sent += len(ids)
        for id, draft in zip(ids, drafts, strict=True):
            self._tracker.sent(self.id, id, draft)
        if self._transaction:
            for held in self._transaction.held():
                if held.state is HeldState.STAGED:
                    self._tracker.staged(self.node, held)

    def _within(self, action: Send | Receive | Forward) -> Transaction | None:
        if action.transaction and not self._transaction:
            transaction = self._transcript.call(self._scratch.nodes[self.node].transaction)
            self._transaction = self._transcript.keep(transaction, self._variable("tx"))
        return self._transaction if action.transaction else None

    def _headers(self, action: Send) -> dict[str, Any]:
        headers = {key: value for key in _PLAIN_HEADERS if (value := getattr(action, key))}
        if action.priority is not None:
            headers["priority"] = action.priority
        for key in ("reply_to", "admin_queue"):
            if queue := getattr(action, key):
                headers[key] = self._scratch.address(self.node, queue)
        if flags := sum(Acknowledge[each.upper()] for each in action.acknowledge):
            headers["acknowledge"] = Acknowledge(flags)
        return headers

    def _burst_code(self, action: Send, headers: dict[str, Any]) -> str:
        text = "f" + literal(action.text.replace("{", "{{").replace("}", "}}") + " {n}")
        message = f"Message({text}, {self._transcript.arguments(**headers)})" if headers else text
        return f"[{message} for n in range(1, {action.count + 1})]"

    def _id_of(self, text: str) -> str:
        if text not in self._ids:
            raise MessageNotFound(f"“{text}” was not sent as a request, or traced.")
        return self._ids[text]

    def _variable(self, name: str) -> str:
        """A name for one of its variables, led by its id unless it is the only consumer."""
        members_by_id = self._scratch.members
        is_alone = [
            id for id in members_by_id if isinstance(members_by_id[id], members.Consumer)
        ] == [self.id]
        return self._transcript.variable(name if is_alone else f"{self.id}_{name}")
