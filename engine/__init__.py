"""QueueScope's queue engine. Start with `connect`."""

from engine.api.consumer import AckMode, Consumer
from engine.api.cursor import Cursor
from engine.api.listeners import Listener, Notification
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.api.watcher import Watcher
from engine.model.actions import Action, ActionState, NodeSettings, Verb
from engine.model.activity import Held, HeldState, HistoryEntry, Opener, Step, Vitals
from engine.model.classes import Acknowledge, MessageClass
from engine.model.errors import (
    AccessDenied,
    DiskFull,
    InvalidAddress,
    InvalidMessage,
    InvalidSelector,
    InvalidSetting,
    MessageNotFound,
    MessageTooLarge,
    MessagingError,
    NodeBusy,
    NodeClosed,
    NodeDamaged,
    NodeError,
    NodeNotFound,
    NodeReadOnly,
    NodeTooNew,
    NotANode,
    NothingToUndo,
    QueueExists,
    QueueFull,
    QueueNotFound,
    QueuePaused,
    SharingViolation,
    TransactionAborted,
)
from engine.model.events import (
    Arrived,
    Change,
    Departed,
    Departure,
    Event,
    Missed,
    QueueChanged,
    Returned,
)
from engine.model.message import BodyKind, Message
from engine.model.ping import PingReport
from engine.model.queues import Access, QueueInfo, QueueKind, QueueSettings
from engine.urls import connect

__all__ = [
    "Access",
    "AccessDenied",
    "AckMode",
    "Acknowledge",
    "Action",
    "ActionState",
    "Arrived",
    "BodyKind",
    "Change",
    "Consumer",
    "Cursor",
    "Departed",
    "Departure",
    "DiskFull",
    "Event",
    "Held",
    "HeldState",
    "HistoryEntry",
    "InvalidAddress",
    "InvalidMessage",
    "InvalidSelector",
    "InvalidSetting",
    "Listener",
    "Message",
    "MessageClass",
    "MessageNotFound",
    "MessageTooLarge",
    "MessagingError",
    "Missed",
    "Node",
    "NodeBusy",
    "NodeClosed",
    "NodeDamaged",
    "NodeError",
    "NodeNotFound",
    "NodeReadOnly",
    "NodeSettings",
    "NodeTooNew",
    "NotANode",
    "NothingToUndo",
    "Notification",
    "Opener",
    "PingReport",
    "Progress",
    "Queue",
    "QueueChanged",
    "QueueExists",
    "QueueFull",
    "QueueInfo",
    "QueueKind",
    "QueueNotFound",
    "QueuePaused",
    "QueueSettings",
    "Returned",
    "SharingViolation",
    "Step",
    "Transaction",
    "TransactionAborted",
    "Verb",
    "Vitals",
    "Watcher",
    "connect",
]
