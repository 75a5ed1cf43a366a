"""Chooses among the hosts of a cluster."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from engine.api.deadline import Deadline
from engine.model import errors

Host = TypeVar("Host")
T = TypeVar("T")

QUICK_SECONDS = 2.0  # of silence, after which a host is doubted if there are others
# Another host may do better. Not so with a wrong password, whose repeats could lock the user out.
_OF_ONE_HOST = (errors.ConnectionLost, errors.NodeBusy, errors.NotANode)


class Failover(Generic[Host]):
    """Some hosts, of which one is in use for as long as it works. Threads can share it."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.hosts = hosts
        self.current = hosts[0]

    @property
    def has_choice(self) -> bool:
        """Whether there is more than one host."""
        return len(self.hosts) > 1

    def leave(self, host: Host) -> None:
        """Goes on to the next host, if this one is still in use."""
        if host == self.current:
            self.current = self.hosts[(self.hosts.index(host) + 1) % len(self.hosts)]

    def reach(self, attempt: Callable[[Host, float], T], timeout: float) -> T:
        """Calls `attempt` for one host after another, until it works, and keeps to that host.

        It also gets the seconds that it may wait. Those are few at first, and silent hosts then
        share what is left of the time-out.
        """
        if not self.has_choice:
            return attempt(self.current, timeout)
        first, deadline = self.hosts.index(self.current), Deadline(timeout)
        untried = [*self.hosts[first:], *self.hosts[:first]]
        failures: dict[Host, errors.MessagingError] = {}
        patience = min(timeout, QUICK_SECONDS)
        while untried:
            for host in untried:
                try:
                    result = attempt(host, patience)
                except _OF_ONE_HOST as error:
                    failures[host] = error
                else:
                    if failures:  # or a slow call could bring back a host that was left meanwhile
                        self.current = host
                    return result
            silent = [host for host in untried if isinstance(failures[host], errors.TimedOut)]
            patience = deadline.remaining / max(1, len(silent))
            untried = silent if patience > QUICK_SECONDS else []
        raise _combined(list(failures.values()))


def _combined(failures: list[errors.MessagingError]) -> errors.MessagingError:
    kinds = {type(each) for each in failures}
    kind = kinds.pop() if len(kinds) == 1 else errors.ConnectionLost
    return kind(" ".join(["No host could be used.", *map(str, failures)]))
