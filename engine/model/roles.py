"""Which settings apply to which sort of queue."""

from enum import StrEnum

from engine.model.address import SYSTEM
from engine.model.queues import QueueKind, QueueSettings


class Role(StrEnum):
    """A sort of queue, as far as its settings go. The value names it in errors."""

    QUEUE = "a queue"
    TEMPORARY_QUEUE = "a temporary queue"
    ALIAS = "an alias"
    TOPIC = "a topic"
    SUBSCRIPTION = "a subscription"
    TRANSIENT_SUBSCRIPTION = "a transient subscription"
    OUTGOING = "an outgoing queue"
    NODE_JOURNAL = "the node's journal"
    PART = "a journal or dead-letter queue"

    @staticmethod
    def of(address: str, kind: QueueKind, settings: QueueSettings, temporary: bool) -> "Role":
        """The role of the queue with these traits."""
        if kind.is_part:
            return Role.NODE_JOURNAL if address == f"{SYSTEM};journal" else Role.PART
        if kind is QueueKind.OUTGOING:
            return Role.OUTGOING
        if kind is QueueKind.TOPIC:
            return Role.TOPIC
        if kind is QueueKind.SUBSCRIPTION:
            return Role.TRANSIENT_SUBSCRIPTION if temporary else Role.SUBSCRIPTION
        if settings.target is not None:
            return Role.ALIAS
        return Role.TEMPORARY_QUEUE if temporary else Role.QUEUE

    @property
    def settings(self) -> frozenset[str]:
        """The names of the settings that apply to it."""
        return _SETTINGS[self]


_NAMING = frozenset({"label", "type_guid"})
_JOURNAL_QUOTA = frozenset({"journal_max_messages", "journal_max_bytes"})
_JOURNAL = _JOURNAL_QUOTA | {"journal"}
_QUOTAS = {"max_messages", "max_bytes", "max_deliveries"}
_STORING = _NAMING | _QUOTAS | {"transactional", "receive_paused", "trace"}
_DEMANDS = {"send_paused", "require_signature", "require_encryption"}
_SENDING = _DEMANDS | {"base_priority"}
_SETTINGS = {
    Role.QUEUE: _STORING | _SENDING | _JOURNAL,
    Role.TEMPORARY_QUEUE: _STORING | _SENDING,
    Role.ALIAS: _NAMING | {"target", "send_paused", "receive_paused"},
    Role.TOPIC: _NAMING | _DEMANDS,
    Role.OUTGOING: frozenset({"max_messages", "max_bytes", "send_paused", "receive_paused"}),
    Role.SUBSCRIPTION: _STORING | _JOURNAL | {"selector"},
    Role.TRANSIENT_SUBSCRIPTION: _STORING | {"selector"},
    Role.NODE_JOURNAL: _JOURNAL_QUOTA,
    Role.PART: frozenset[str](),
}
