"""Links between nodes: making them, routing over them, and carrying messages along them."""

from engine.service.channels.handshake import PROTOCOL
from engine.service.channels.running import Channels

__all__ = ["PROTOCOL", "Channels"]
