"""The URL of a served node or of a broker."""

from engine.brokers.location import BrokerLocation
from engine.model.errors import InvalidAddress
from engine.network.remote.location import Location
from engine.urls import is_broker, is_remote

Remote = Location | BrokerLocation


def parse_url(url: str) -> Remote:
    if not is_remote(url):
        raise InvalidAddress("A URL begins with queuescope://, amqp:// or activemq://.")
    return BrokerLocation.parse(url) if is_broker(url) else Location.parse(url)


def name_of(remote: Remote) -> str:
    """Until the node has told its own."""
    return remote.name if isinstance(remote, BrokerLocation) else remote.place
