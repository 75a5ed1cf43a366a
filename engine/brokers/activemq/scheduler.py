"""The messages that wait in the broker's scheduler.

Jolokia lists the jobs and their times. Only a browse over OpenWire tells what each will send, and
where, so that is done when a new job is seen.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from engine.brokers.activemq import head, mapping
from engine.brokers.activemq.addresses import TopicAddress
from engine.brokers.activemq.connection import UNLIMITED
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import Pool
from engine.model import errors
from engine.model.activity import Held, HeldState, Schedule
from engine.model.message import ITS_BODY, Message
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import values

MOST_COUNTED = 10_000  # the broker loads every job's message to list them
_MBEAN = "service=JobScheduler,name=JMS"
_MANAGEMENT = wire.Topic("ActiveMQ.Scheduler.Management")
_JOB_ID = "scheduledJobId"
_LACKS = "its type and delivery mode"  # a browse overwrites them
_BODIES_BYTES = 2**25
_REST_SECONDS, _REST_FACTOR = 1.0, 30


class _Letter(NamedTuple):
    address: str
    message: Message


class Scheduler:
    """Counts, lists and removes jobs. A broker whose scheduler is off has none."""

    def __init__(self, jolokia: Jolokia, pool: Pool) -> None:
        self._jolokia, self._pool = jolokia, pool
        self._lock = threading.Lock()
        self._jobs: dict[str, dict[str, Any]] = {}
        self._letters: dict[str, _Letter | None] = {}  # None where the browse gave nothing
        self._counts: Counter[str] | None = None
        self._rested_at = 0.0

    def counts(self) -> Counter[str] | None:
        """How many wait for each address, or None if that is unknown. It may be seconds old."""
        is_due = time.monotonic() >= self._rested_at
        if is_due and len(self._jobs) <= MOST_COUNTED:
            with suppress(errors.MessagingError), self._lock:
                self._read(MOST_COUNTED)
        return self._counts if len(self._jobs) <= MOST_COUNTED else None

    def touch(self) -> None:
        """Notes that this connection has scheduled something, so that it is counted at once."""
        self._rested_at = 0.0

    def held(self, address: str, limit: int) -> list[Held]:
        """What waits for that address, the earliest first."""
        with self._lock:
            self._read()
            jobs = sorted(self._jobs_for(address), key=lambda id: self._jobs[id]["next"])
            return [self._held(id) for id in jobs[:limit]]

    def remove(self, address: str, jobs: Collection[str] | None) -> int:
        """Removes those of the jobs that wait for that address, or all. Returns how many."""
        with self._lock:
            self._read()
            going = [id for id in self._jobs_for(address) if jobs is None or id in jobs]
        try:
            for id in going:
                self._jolokia.values(self._jolokia.request_on(_MBEAN, "removeJob", id))
        finally:
            self.touch()
        return len(going)

    def _jobs_for(self, address: str) -> list[str]:
        return [id for id, each in self._letters.items() if each and each.address == address]

    def _read(self, most: float = math.inf) -> None:
        """Lists the jobs, and unless they are more than `most`, learns where they go."""
        start = time.monotonic()
        try:
            jobs = self._jolokia.read(_MBEAN, "AllJobs") or {}
            if len(jobs) > most:
                self._jobs, self._letters = jobs, {}
                return
            letters = self._browse() if jobs.keys() - self._letters.keys() else self._letters
            self._jobs, self._letters = jobs, {id: letters.get(id) for id in jobs}
            self._counts = Counter(each.address for each in self._letters.values() if each)
        except errors.MessagingError:
            self._counts = None
            raise
        finally:
            now = time.monotonic()
            self._rested_at = now + max(_REST_SECONDS, _REST_FACTOR * (now - start))

    def _browse(self) -> dict[str, _Letter | None]:
        """Has the broker send all jobs to a temporary topic, where nothing piles up."""
        letters: dict[str, _Letter | None] = {}
        room, has_ended = _BODIES_BYTES, False

        def note(copy: wire.Message | None) -> None:
            nonlocal room, has_ended
            if copy is None or copy.original_destination is None:
                has_ended = True
                return
            id, letter = _letter(copy)
            if (room := room - letter.message.size) < 0:
                letter = letter._replace(message=replace(letter.message, body=b"", lacks=ITS_BODY))
            letters[id] = letter

        with self._pool.lent() as connection, connection.temporary_topic() as replies:
            number = connection.subscribe(replies, wire.ConsumerInfo(prefetch=UNLIMITED), note)
            order = values.write_map({"AMQ_SCHEDULER_ACTION": "BROWSE"})
            request = wire.Message(properties=order, reply_to=replies)
            end = connection.address(wire.Message(), replies, None)
            connection.ask([connection.address(request, _MANAGEMENT, None), end])
            while not has_ended:
                connection.read(connection.patience)
            connection.unsubscribe([number])
        return letters

    def _held(self, id: str) -> Held:
        job, letter = self._jobs[id], self._letters[id]
        assert letter is not None
        address, message = letter
        schedule = Schedule(id, job["period"] / 1000, job["repeat"], job["cronEntry"] or "")
        due_at = None
        if self._zone:
            due_at = datetime.fromisoformat(job["next"]).replace(tzinfo=self._zone).timestamp()
        elif message.sent_at and not (schedule.period or schedule.cron):
            due_at = message.sent_at + job["delay"] / 1000
        return Held(
            address, HeldState.DELAYED, message, message.sent_at, None, None, due_at, schedule
        )

    @cached_property
    def _zone(self) -> tzinfo | None:
        """The broker's time zone, in which it gives the times of jobs, if it tells that."""
        request = {"type": "read", "mbean": "java.lang:type=Runtime"}
        request |= {"attribute": "SystemProperties", "path": "user.timezone"}
        (answer,) = self._jolokia.ask([request])
        with suppress(LookupError, ValueError, TypeError, OSError):
            return ZoneInfo(answer.value)
        return None


def _letter(copy: wire.Message) -> tuple[str, _Letter]:
    """A job's id, and its message without the marks that the browse has left on it."""
    to = copy.original_destination
    name = (to and to.name) or ""
    address = str(TopicAddress(name)) if isinstance(to, wire.Topic) else name
    plain = replace(copy, original_destination=None, type=None, is_persistent=True, id=None)
    message = mapping.message_of(head.pack(plain))
    id = str(message.properties.pop(_JOB_ID, ""))
    return id, _Letter(address, replace(message, id=message.id or id, lacks=_LACKS))
