"""What the management API counts of the messages that no queue took."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from engine.api.routing import Unrouted
from engine.brokers.rabbitmq.management import Management
from engine.model.errors import AccessDenied

_COUNTERS = ("drop_unroutable", "return_unroutable")
_STATS = ",".join(f"message_stats.{name}{part}" for name in _COUNTERS for part in ("", "_details"))


def read(management: Management, by_publisher: bool) -> Unrouted | None:
    """The counts of the virtual host, or None if the broker does not tell them."""
    if not management.has_rates:
        return None
    # Only an administrator may ask for one virtual host, but anyone for the list.
    hosts = management.get("vhosts", columns=f"name,{_STATS}") or []
    own = [each for each in hosts if each and each["name"] == management.host]
    if not own:
        return None
    total = _summed(own)
    if by_publisher and total.count:
        with suppress(AccessDenied):
            return replace(total, publishers=_by_publisher(management))
    return total


def _by_publisher(management: Management) -> dict[str, Unrouted]:
    """The counts of the open channels that this user may see, the most active client first."""

    def listed(kind: str, columns: str) -> list[dict[str, Any]]:
        return management.get("vhosts", management.host, kind, columns=columns) or []

    channels = listed("channels", f"user,connection_details,{_STATS}")
    if not (channels := [each for each in channels if _summed([each]).count]):
        return {}
    names = {
        each["name"]: (each.get("client_properties") or {}).get("connection_name")
        for each in listed("connections", "name,client_properties.connection_name")
    }
    grouped: dict[str, list[dict[str, Any]]] = {}
    for each in channels:
        if connection := each.get("connection_details"):
            name = names.get(connection["name"]) or each["user"]
            grouped.setdefault(f"{name} at {connection['peer_host']}", []).append(each)
    counts = {title: _summed(own) for title, own in grouped.items()}
    return dict(sorted(counts.items(), key=lambda item: (-item[1].rate, -item[1].count)))


def _summed(listed: list[dict[str, Any]]) -> Unrouted:
    """Adds up virtual hosts or channels. One that has not published has no counters."""
    stats = [each.get("message_stats") or {} for each in listed]
    dropped, returned = (sum(each.get(name, 0) for each in stats) for name in _COUNTERS)
    details = [each.get(f"{name}_details") or {} for each in stats for name in _COUNTERS]
    return Unrouted(dropped, returned, float(sum(each.get("rate", 0) for each in details)))
