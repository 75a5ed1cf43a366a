"""What a message's headers tell of its failure, by a table of each framework's conventions."""

from engine.failures.patterns import pattern_of
from engine.failures.reading import Failure, failure_of

__all__ = ["Failure", "failure_of", "pattern_of"]
