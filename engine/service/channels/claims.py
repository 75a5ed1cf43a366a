"""Claims on a node that keep threads apart as well as processes."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from engine.api.node import Node
from engine.model.errors import MessagingError, NodeBusy

_PATIENCE_SECONDS = 30.0

# A claim belongs to a connection, so it does not keep that connection's threads apart.
_held: set[tuple[str, str]] = set()
_changing = threading.Lock()


@contextmanager
def try_claim(node: Node, claim_name: str) -> Iterator[bool]:
    """Claims something for the block, and says whether this thread, of all, has got it."""
    key = (node.location, claim_name)
    with ExitStack() as stack:
        with _changing:
            if is_free := key not in _held:
                _held.add(key)
                stack.callback(_held.discard, key)
        is_ours = is_free and node.claim(claim_name)
        if is_ours:
            stack.callback(_give_up, node, claim_name)
        yield is_ours


@contextmanager
def locked(node: Node, claim_name: str) -> Iterator[None]:
    """Holds a claim for the block, after waiting for others, who hold it only for a moment."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with try_claim(node, claim_name) as is_ours:
            if is_ours:
                yield
                return
        time.sleep(0.005)
    raise NodeBusy(
        f"{node.claimant(claim_name) or 'Someone'} has been busy with {claim_name} for too long."
    )


def _give_up(node: Node, claim_name: str) -> None:
    with suppress(MessagingError):  # the claim then ends with the connection
        node.give_up(claim_name)
