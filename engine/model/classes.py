"""MSMQ's message classes, and the acknowledgements that a sender can ask for."""

from enum import IntEnum, IntFlag


class Acknowledge(IntFlag):
    """What to report to the administration queue. The values are MSMQ's."""

    NONE = 0
    ARRIVAL = 1
    RECEIVE = 2
    NOT_ARRIVED = 4
    NOT_RECEIVED = 8
    FULL_REACH_QUEUE = ARRIVAL | NOT_ARRIVED
    NACK_RECEIVE = NOT_ARRIVED | NOT_RECEIVED
    FULL_RECEIVE = RECEIVE | NOT_ARRIVED | NOT_RECEIVED
    ALL = ARRIVAL | FULL_RECEIVE


class MessageClass(IntEnum):
    """What a message is, or why it died. The values are MSMQ's."""

    NORMAL = 0
    REPORT = 0x0001
    ACK_REACH_QUEUE = 0x0002
    ACK_RECEIVE = 0x4000
    NACK_BAD_DST_Q = 0x8000
    NACK_REACH_QUEUE_TIMEOUT = 0x8002
    NACK_Q_EXCEED_QUOTA = 0x8003
    NACK_ACCESS_DENIED = 0x8004
    NACK_HOP_COUNT_EXCEEDED = 0x8005
    NACK_BAD_SIGNATURE = 0x8006
    NACK_BAD_ENCRYPTION = 0x8007
    NACK_Q_DELETED = 0xC000
    NACK_Q_PURGED = 0xC001
    NACK_RECEIVE_TIMEOUT = 0xC002
    NACK_RECEIVE_TIMEOUT_AT_SENDER = 0xC003
    NACK_RECEIVE_REJECTED = 0xC004
    NACK_DAMAGED = 0xC0FF  # not one of MSMQ's

    @property
    def negative(self) -> bool:
        """Whether it tells of a failure."""
        return bool(self & 0x8000)

    @property
    def requested_by(self) -> Acknowledge:
        """The flag with which a sender asks for an acknowledgement of this class."""
        after_arrival = self & 0x4000
        if self.negative:
            return Acknowledge.NOT_RECEIVED if after_arrival else Acknowledge.NOT_ARRIVED
        return Acknowledge.RECEIVE if after_arrival else Acknowledge.ARRIVAL

    @property
    def meaning(self) -> str:
        """The class in words for users."""
        return _MEANINGS[self]


_MEANINGS = {
    MessageClass.NORMAL: "An ordinary message",
    MessageClass.REPORT: "A report on the route of a traced message",
    MessageClass.ACK_REACH_QUEUE: "It reached its queue",
    MessageClass.ACK_RECEIVE: "It was received",
    MessageClass.NACK_BAD_DST_Q: "Its queue does not exist",
    MessageClass.NACK_REACH_QUEUE_TIMEOUT: "It did not reach its queue in time",
    MessageClass.NACK_Q_EXCEED_QUOTA: "Its queue was full",
    MessageClass.NACK_ACCESS_DENIED: "Its queue takes no sends",
    MessageClass.NACK_HOP_COUNT_EXCEEDED: "It passed too many nodes",
    MessageClass.NACK_BAD_SIGNATURE: "Its queue demands a signature that the node trusts",
    MessageClass.NACK_BAD_ENCRYPTION: "Its queue demands encrypted transport",
    MessageClass.NACK_Q_DELETED: "Its queue was deleted",
    MessageClass.NACK_Q_PURGED: "Its queue was purged",
    MessageClass.NACK_RECEIVE_TIMEOUT: "It expired before it was received",
    MessageClass.NACK_RECEIVE_TIMEOUT_AT_SENDER: "It expired on its way to another node",
    MessageClass.NACK_RECEIVE_REJECTED: "The receiver rejected it",
    MessageClass.NACK_DAMAGED: "It was damaged on disk",
}
