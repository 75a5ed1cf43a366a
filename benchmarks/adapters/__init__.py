"""The contestants."""

from benchmarks.adapters.ours import QueueScope
from benchmarks.adapters.peers import DiskCache, Huey, LiteQueue, PersistQueue, SimpleBroker

ADAPTERS = {
    adapter.name: adapter
    for adapter in (QueueScope, Huey, PersistQueue, LiteQueue, SimpleBroker, DiskCache)
}
