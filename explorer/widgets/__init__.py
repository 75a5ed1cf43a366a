"""Building blocks that know nothing of queues."""
