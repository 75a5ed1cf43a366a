"""What tests and benchmarks share: brokers, served nodes, and the place of the checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
