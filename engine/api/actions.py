"""The steps of administration, and their log. `engine.operations` makes whole jobs of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.api.transaction import Transaction
from engine.failures.revival import Revival
from engine.model.actions import Action, Arrivals, Doubt, Peer, Settlement, Verb
from engine.model.errors import AccessDenied, MessageNotFound
from engine.model.message import Message

if TYPE_CHECKING:
    from engine.api.queue import Queue

STEP_MESSAGES = 1000
STEP_BYTES = 4 * 2**20

Revivals = Mapping[int, Revival] | None  # by the messages' keys


class Actions(ABC):
    """A node's log of actions, and the steps of which deleting, moving and undoing are made.

    Each step is atomic and brief, and is on disk when it returns. A step that takes keys handles as
    many as it can at a time, in their order, and returns how many it looked at and how many of
    those were still there to be taken.
    """

    user: str  # whom this connection's actions are put down to
    log_name = ""  # tells the logs of one node apart: a broker has one in each user's folder

    @abstractmethod
    def log(self, limit: int = 1000) -> list[Action]:
        """The logged actions, the newest first."""

    @abstractmethod
    def reversible(self) -> list[Action]:
        """The actions that can be undone or redone, the last one to change first."""

    @abstractmethod
    def transaction(self) -> Transaction:
        """A transaction for receiving by hand: each commit is logged, and can be undone.

        The receive is a real one. Commits that follow each other share one entry of the log.
        """

    @abstractmethod
    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        """Starts an action, and returns its id for the steps that follow.

        An action that touches no message is never listed.
        """

    @abstractmethod
    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        """Puts messages in the Trash. With a transaction, they are those that it holds."""

    @abstractmethod
    def relay(
        self, action: int, queue: Queue, keys: Sequence[int], to: Queue, revivals: Revivals = None
    ) -> tuple[int, int]:
        """Moves messages within the node. Those with a revival arrive without their failure."""

    @abstractmethod
    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        """Sends each new message in place of the one with its key.

        Returns how many keys it looked at, and the ids of the messages that it sent.
        """

    def replace(self, action: int, queue: Queue, key: int, new: Message, to: Queue) -> str:
        """Sends `new` in place of a message, and returns its id."""
        _, ids = self.replace_many(action, queue, {key: new}, to)
        if not ids:
            raise MessageNotFound("Someone else has taken the message, so nothing was sent.")
        return ids[0]

    @abstractmethod
    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        """Locks the first of these messages, as a receive would, but counts no delivery."""

    @abstractmethod
    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        """Stores messages with the ids and headers that they have.

        A dead letter or a journal copy starts afresh, with no deliveries and its whole lifetime.
        """

    @abstractmethod
    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        """Notes that copies of held messages are going to another node; or, with None, are not.

        `remove` ends the note. If the transaction ends first, the step is in doubt.
        """

    @abstractmethod
    def doubts(self, queue: Queue) -> list[Doubt]:
        """The steps that moves out of the queue have left in doubt. None of them is under way."""

    @abstractmethod
    def arrivals(self, action: int, queue: Queue, before: int, count: int) -> Arrivals:
        """Tells which of `count` messages a move stored after its first `before`.

        From then on, that move can store no more.
        """

    @abstractmethod
    def settle(self, action: int, queue: Queue, batch: int, stored: list[int]) -> Settlement:
        """Ends a step in doubt, by removing the originals at these positions. It happens once."""

    def recover(self, progress: Progress) -> int:
        """Settles the steps within the node that broke off, which only a broker's can.

        Returns how many messages that dealt with, and adds to `progress.doubtful`.
        """
        return 0

    def deliver(self, queue: Queue, messages: Sequence[Message]) -> None:
        """Stores messages for a bridge, as `put` does but with no log.

        A node that cannot keep their ids gives them new ones.
        """
        queue.send_many(messages)

    def forward(self, queue: Queue, messages: Sequence[Message], transaction: Transaction) -> None:
        """Stores messages for the node's own services, as `put` does but with no log.

        They arrive when the transaction commits.
        """
        raise AccessDenied("Only the node's own services forward messages.")

    @abstractmethod
    def stage(self, action: int, queue: Queue, messages: Iterable[Message]) -> None:
        """Stores messages as `put` does, but no one sees them until `publish`.

        They go if this connection does.
        """

    @abstractmethod
    def publish(self, action: int, count: int) -> None:
        """Makes the staged messages arrive: all of them, even if this process dies meanwhile.

        `count` is for the log.
        """

    @abstractmethod
    def abandon(self, action: int) -> None:
        """Drops what the action has staged."""

    @abstractmethod
    def undo_or_redo(self, action: int, undo: bool, progress: Progress) -> None:
        """Undoes or redoes a purge or the deletion of a queue, counting in `progress`."""

    @abstractmethod
    def batches(self, action: int) -> int:
        """How many steps of the action took messages."""

    @abstractmethod
    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        """Undoes or redoes one step, and returns the positions in it for which that worked.

        `only` limits it to those positions. With `dry`, it only tells for which it would work.
        """

    @abstractmethod
    def shelved(self, action: int, batch: int) -> list[int]:
        """The positions in a step of a move between nodes whose messages this Trash holds."""

    @abstractmethod
    def restore_copies(self, action: int, progress: Progress) -> None:
        """Puts back all the originals that the Trash has, takes nothing away, and logs that."""

    def undo_run(self, action: int) -> AbstractContextManager[object]:
        """A context for the batches of one undo or redo, so that a broker is searched only once."""
        return nullcontext()

    @abstractmethod
    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        """Logs an undo or a redo. Only one that is `whole` changes the action's state."""

    @abstractmethod
    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        """Makes these actions, or all, final, and gives their space back to the disk."""
