"""Turns a body's bytes into what a person can read. Nothing in a body is ever run or fetched.

`unwrap` takes off layers such as gzip and finds the format, `parse` reads the fields into a `Tree`,
and `read` does both. To add a format, see `engine.bodies.format`.
"""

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
