"""A consumer, which can also run by itself on the lesson's clock."""

from engine.api.consumer import Consumer
from engine.lab import members
from engine.lab.client import Client
from engine.lab.scene import Motion, Piece
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker
from engine.model.errors import MessagingError
from engine.model.message import Message

SLOWDOWN = 4
PLAIN_ANSWER = "Done"


class AutoConsumer(Client):
    """A client that, while running, takes one message at a time and works on it."""

    def __init__(
        self,
        id: str,
        member: members.Consumer,
        scratch: ScratchNodes,
        tracker: Tracker,
        is_checked: bool,
    ) -> None:
        super().__init__(id, scratch, tracker, is_checked)
        self.member = member
        self.state = member.state
        self.is_slow = self.is_failing = False
        self.due: int | None = None  # when it will be through with its current message
        self._current: Piece | None = None
        self._consumer: Consumer | None = None

    @property
    def is_up(self) -> bool:
        """Whether it is neither stopped nor on a node without power."""
        return self.state in ("running", "by hand") and self.node not in self._scratch.cut

    def held(self) -> list[Piece]:
        if self.member.mode == "auto":  # the engine has let go of it
            return [*super().held(), *filter(None, [self._current])]
        return super().held() + self._held_by(
            self._consumer.transaction if self._consumer else None
        )

    def has_message(self) -> bool:
        """Whether there is a message for it to decide on."""
        queue = self._scratch.queues.get(self.member.reads)
        return bool(self.is_up and queue and queue.peek(selector=self.member.selector))

    def answer(self, text: str) -> str:
        """Its reply to the request with that text."""
        return self.member.answers.get(text, PLAIN_ANSWER)

    def take(self) -> None:
        """Receives the next message, if it is running and not busy."""
        if self._current or self.state != "running" or not self.is_up:
            return
        consumer = self._consumer or self._connect()
        may_acknowledge = self.member.mode == "dups_ok" and consumer.transaction.held()
        if message := self._transcript.call(consumer.receive):
            locks = self.member.mode != "auto"
            self._current = self._took(self.member.reads, consumer.queue, message, "job", locks)
            self.due = self._scratch.seconds + self.member.seconds * (
                SLOWDOWN if self.is_slow else 1
            )
        elif not may_acknowledge:
            self._transcript.retract()

    def work(self) -> None:
        """Ends the work on its current message: fails, or replies and acknowledges."""
        if not (self._current and self._consumer):
            return
        message = self._current.message
        if self.is_failing or message.text == self.member.fails_on:
            self._fail("fails")
            return
        self._current = self.due = None
        self.finish(message)
        if message.reply_to and not message.message_class:
            self._reply(message)
        if self.member.mode == "client":
            self._transcript.call(self._consumer.acknowledge)

    def leave(self, is_sudden: bool) -> None:
        if is_sudden:
            self._fail("crashes")
        else:
            self.work()
        if self._consumer:
            self._transcript.call(self._consumer.close)
            self._consumer = None
        super().leave(is_sudden)

    def _connect(self) -> Consumer:
        self._scratch.subscribe(self.member.reads)
        queue = self._scratch.queue(self.node, self.member.reads)
        made = self._transcript.call(
            queue.consumer, self.member.mode, selector=self.member.selector
        )
        self._consumer = self._transcript.keep(made, self._transcript.variable(self.id, is_id=True))
        return made

    def _fail(self, how: str) -> None:
        """Gives its messages back. In auto mode, the current one is lost instead."""
        if self._current and self.member.mode == "auto":
            self._tracker.fly(self.id, None, self._current, Motion.FAILS)
            self._tracker.remarks.append(f"“{self._current.message.text}” is lost.")
            self._transcript.write(f"# {self.id} {how}, and its message is lost")
        elif self._consumer and self._consumer.transaction.held():
            self._transcript.write(f"# {self.id} {how}")
            self._transcript.call(self._consumer.recover)
        self._current = self.due = None

    def _reply(self, request: Message) -> None:
        answer = self.answer(request.text)
        try:
            id = self._transcript.call(self._scratch.nodes[self.node].reply, request, answer)
        except MessagingError as refusal:  # the others work on
            self._tracker.remarks.append(str(refusal))
        else:
            self._note_sent([id], [Message(answer)])
