"""An open queue of a local node."""

from __future__ import annotations

import secrets
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from engine.api.arguments import opened_only_for
from engine.api.deadline import Deadline
from engine.api.queue import Queue, Where, as_message
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.local.jobs import catalog, describing, holds, reading, receiving, sending
from engine.local.jobs.reading import Filter, body_limit, whole_number
from engine.local.runtime import openings
from engine.local.search import header_columns
from engine.local.search.browsing import all_keys, browse
from engine.local.search.first_matches import FirstMatches
from engine.local.storage.session import Record
from engine.local.transaction import LocalTransaction
from engine.local.watcher import LocalWatcher
from engine.model.activity import Held, Opener
from engine.model.errors import AccessDenied, InvalidSetting, NodeClosed, NodeError, QueueNotFound
from engine.model.message import Body, Headers, Message
from engine.model.queues import Access, QueueInfo
from engine.query.fields import Field

if TYPE_CHECKING:
    from engine.local.node import LocalNode

T = TypeVar("T")
_KEPT_SEARCHES = 32
_SEND, _PEEK, _RECEIVE = Access.SEND, Access.PEEK, Access.RECEIVE


class LocalQueue(Queue):
    """A handle on a queue, topic or subscription in a node file."""

    node: LocalNode

    def __init__(
        self,
        node: LocalNode,
        record: Record,
        access: Access | None = None,
        exclusive: bool = False,
        temporary: bool = False,
    ) -> None:
        self.node = node
        self.address = record.address
        self._store = node.store
        self._database = node.store.database
        self.id = record.id
        self._is_alias = record.settings.target is not None
        self._access = access
        self._exclusive = exclusive
        self._temporary = temporary  # this handle made it, and closing the handle ends it
        self._closed = False
        self._searches: dict[str, FirstMatches] = {}
        self._registered: set[tuple[int, Access]] = set()
        self._may_send = self._may_receive = False  # shortcuts past `_use`
        if access:
            self._use(access)

    def __repr__(self) -> str:
        return f"<Queue {self.node.name}\\{self.address}>"

    def close(self) -> None:
        was_closed, self._closed = self._closed, True
        self._may_send = self._may_receive = False
        with suppress(NodeClosed, QueueNotFound):
            if self._temporary and not was_closed:
                self._database.write(catalog.delete_queue, self.id)
        with suppress(NodeClosed):
            if self._registered and not was_closed:
                self._store.openings.remove(self, [*self._registered], self._exclusive)

    def info(self) -> QueueInfo:
        return self._database.read(describing.info, self.id)

    def depth(self) -> int:
        return self._database.read(reading.depth, self.id)

    def configure(self, **settings: Any) -> QueueInfo:
        self.check(Access.ALL)
        self._database.write(catalog.configure, self.id, settings, sync=True)
        return self.info()

    def purge(self) -> int:
        self.check(_RECEIVE)
        return self._database.write(catalog.purge, self.id, sync=True)

    def delete(self) -> None:
        self.check(Access.ALL)
        self._database.write(catalog.delete_queue, self.id, sync=True)

    def subscribe(self, name: str | None = None, *, selector: str | None = None) -> Queue:
        self.check(_RECEIVE)
        durable, owner = name is not None, self._store.owner.id()
        named = f"transient-{secrets.token_hex(6)}" if name is None else name
        record = self._database.write(
            catalog.subscribe, self.id, named, selector, owner, durable, sync=durable
        )
        return LocalQueue(self.node, record, temporary=not durable)

    def send(
        self,
        message: Message | Body = b"",
        *,
        transaction: Transaction | None = None,
        **headers: Unpack[Headers],
    ) -> str:
        message = as_message(message, headers)
        if transaction is not None or self.node.read_only or not self._may_send:
            return self.send_many((message,), transaction=transaction)[0]
        stamped = (outbox := self._store.outbox).stamp_one(message)
        outbox.send(self.id, [stamped])
        return stamped.message.id

    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        if self.node.read_only or not self._may_send:
            self._use(_SEND)
            self._may_send = not self._is_alias
        envelopes = self._store.outbox.stamp(messages)
        if not envelopes:
            return []
        if transaction is None:
            self._store.outbox.send(self.id, envelopes)
        else:
            self.join(transaction).run(sending.send, self.id, envelopes)
        return [each.message.id for each in envelopes]

    def receive_many(
        self,
        count: int,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> list[Message]:
        count = whole_number(count, "The count")
        search = self._search(where) if where else None
        if self.node.read_only or not self._may_receive:
            self._use(_RECEIVE)
            self._may_receive = not self._is_alias
        if timeout == 0:
            return self._take(count, search, transaction) or self._take_again(
                count, search, transaction
            )
        return self._wait(lambda: self._take(count, search, transaction), timeout if count else 0)

    def peek(
        self, timeout: float | None = 0, *, max_body: int | None = None, **where: Unpack[Where]
    ) -> Message | None:
        self.check(_PEEK)
        search, limit = self._search(where), body_limit(max_body)
        return self._wait(lambda: self._first(search, limit), timeout)

    def browse(
        self,
        selector: str | None = None,
        offset: int = 0,
        limit: int | None = None,
        *,
        max_body: int | None = None,
        id: str | None = None,
        correlation_id: str | None = None,
        after: int | None = None,
    ) -> Iterator[Message]:
        self.check(_PEEK)
        chosen = Filter.of(
            Where(selector=selector, id=id, correlation_id=correlation_id, after=after)
        )
        most = reading.LAST_KEY if limit is None else whole_number(limit, "The limit")
        skip = whole_number(offset, "The offset")
        return browse(self._database, self.id, chosen, skip, most, body_limit(max_body))

    def keys(
        self,
        selector: str | None = None,
        *,
        words: Sequence[str] = (),
        since: float | None = None,
        until: float | None = None,
    ) -> Iterator[array[int]]:
        self.check(_PEEK)
        if not (selector or words) and since is None and until is None:
            return all_keys(self._database, self.id)
        # Programs that only send start sooner without it.
        from engine.local.search.whole_queue import QueueSearch

        return QueueSearch(self._database, self.id, selector, words, since, until).keys()

    def header_values(self, keys: Sequence[int], name: str) -> list[Any]:
        self.check(_PEEK)
        values = self._database.read(header_columns.values, self.id, keys, name)
        return super().header_values(keys, name) if values is None else values

    def quick_values(self, keys: Sequence[int], fields: Sequence[Field]) -> list[list[Any]]:
        from engine.local.search import field_columns  # which brings NumPy and the decoders

        self.check(_PEEK)
        return field_columns.values(self._database, self.id, list(map(int, keys)), fields)

    def fetch(self, keys: Iterable[int], *, max_body: int | None = None) -> list[Message]:
        self.check(_PEEK)
        return self._database.read(
            reading.fetch, self.id, list(map(int, keys)), body_limit(max_body)
        )

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        self.check(_PEEK)
        return LocalWatcher(self.node, self._database, self.id, body_limit(max_body))

    def openers(self) -> list[Opener]:
        self._store.release_dead_owners()
        return self._database.read(openings.openers, self.id)

    def held(self, limit: int = 1000) -> list[Held]:
        self.check(_PEEK)
        return self._database.read(holds.held_in, self.id, whole_number(limit, "The limit"))

    def check(self, access: Access) -> None:
        """Raises unless this handle is open and allows that access."""
        if self._closed:
            raise AccessDenied(f"This handle of “{self.address}” is closed.")
        if access is not _PEEK:
            self.node.check_writable()
        if self._access and access not in self._access:
            raise opened_only_for(self.address, self._access)

    def _use(self, access: Access) -> None:
        """Checks the access, and shows others that this handle has the queue open."""
        self.check(access)
        target = self.id
        if self._is_alias:  # it may have been pointed elsewhere
            target = self._database.read(lambda session: session.target(session.live(self.id)).id)
        use = (target, self._access or access)
        if use in self._registered or (access is _PEEK and self._database.file is None):
            return
        try:
            self._store.openings.add(self, *use, self._exclusive)
            self._registered.add(use)
        except NodeError:
            if access is not _PEEK:  # looking must work even where writing does not
                raise

    def join(self, transaction: Transaction) -> LocalTransaction:
        """Returns the transaction as a local one. Raises if it is another connection's."""
        if (
            not isinstance(transaction, LocalTransaction)
            or transaction.database is not self._database
        ):
            raise InvalidSetting("The transaction belongs to another connection.")
        return transaction

    def _take(
        self, count: int, search: FirstMatches | None, transaction: Transaction | None
    ) -> list[Message]:
        if search is None and transaction is None:
            job = receiving.receive_alone
            return self._database.write(job, self.id, count, sync=None, settle=False)
        while True:
            # The search runs outside the write lock, so a rival may get there first.
            wanted = count if search is None else search.first_keys(count)
            if transaction is None:
                taken = self._database.write(receiving.receive, self.id, wanted, None, sync=None)
            else:
                taken = self.join(transaction).run(receiving.receive, self.id, wanted)
            if taken or search is None or not wanted:
                return taken

    def _take_again(
        self, count: int, search: FirstMatches | None, transaction: Transaction | None
    ) -> list[Message]:
        """Tries once more if a dead process had locked something, which is released."""
        return self._take(count, search, transaction) if self._store.owner.release_dead() else []

    def _search(self, where: Where) -> FirstMatches | None:
        """The search for a filter, or None for no filter.

        The latest few are kept, so that a consumer does not scan its backlog for each message.
        """
        if all(value is None for value in where.values()):
            return None
        if search := self._searches.get(name := repr(where)):
            return search
        if len(self._searches) >= _KEPT_SEARCHES:
            self._searches = {}
        return self._searches.setdefault(
            name, FirstMatches(self._database, self.id, Filter.of(where))
        )

    def _first(self, search: FirstMatches | None, max_body: int) -> Message | None:
        read = self._database.read
        if search is None:
            return next(iter(read(reading.page, self.id, 0, reading.LAST_KEY, 1, max_body)), None)
        while keys := search.first_keys(1):
            for message in read(reading.chosen, self.id, keys, max_body):
                return message
        return None

    def _wait(self, attempt: Callable[[], T], timeout: float | None) -> T:
        deadline = Deadline(timeout)
        result = attempt()
        if result or not deadline.remaining:
            return result

        def while_open() -> T:
            self.check(_PEEK)
            return attempt()

        with self._database.doorbell.waiter() as waiter:
            lane = None if self._is_alias else self.id
            return self._database.wait_for(while_open, deadline, waiter, lane)
