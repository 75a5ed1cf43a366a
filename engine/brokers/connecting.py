"""Logs in to a broker, and makes a node of it."""

from collections.abc import Callable

from engine.api.deadline import check_timeout
from engine.api.node import Node
from engine.brokers.access import Login
from engine.brokers.driver import Driver
from engine.brokers.location import BrokerLocation
from engine.brokers.node import BrokerNode
from engine.model.errors import WrongLogin
from engine.network.remote import passwords, trust
from engine.network.remote.errors import PasswordNeeded

_CONNECT_SECONDS = 10.0


def connect_broker(
    make_driver: Callable[[Login], Driver],
    location: BrokerLocation,
    password: str | None,
    timeout: float | None,
    clock: Callable[[], float],
) -> Node:
    """Logs in to the broker at a URL. Without a password, it looks for a saved one."""
    check_timeout(timeout)
    location.check_consent()
    if password is None:
        password = passwords.find(location)
    location.pin()
    login = Login(location, password or "", timeout or _CONNECT_SECONDS)
    try:
        driver = make_driver(login)
    except WrongLogin:
        if password is not None or not location.user:
            raise
        raise PasswordNeeded(
            f"{location.account} needs a password. Use QUEUESCOPE_PASSWORD or the system keyring."
        ) from None
    trust.note_named(str(location))
    return BrokerNode(login, driver, clock)
