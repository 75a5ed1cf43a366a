"""From a body's bytes to what a person can read. Nothing in a body is ever run or fetched."""

from engine.bodies.body import AUTOMATIC, Body, Choice, unwrap
from engine.bodies.contents import Contents, parse
from engine.bodies.format import Syntax, View
from engine.bodies.reading import Reading, read

__all__ = [
    "AUTOMATIC",
    "Body",
    "Choice",
    "Contents",
    "Reading",
    "Syntax",
    "View",
    "parse",
    "read",
    "unwrap",
]
