"""The parts of a stored message's key: its rank (0 is the most urgent) above its arrival."""

RANK_SHIFT = 48
ARRIVAL_MASK = (1 << RANK_SHIFT) - 1
