"""Bytes and varints off the wire, for Avro and Protocol Buffers."""

from dataclasses import dataclass

from engine.bodies.problems import Cut, Damaged


@dataclass(slots=True)
class Wire:
    """A cursor over a stretch of `data`. It makes no copy, so offsets stay those of the body."""

    data: bytes
    at: int
    end: int

    @property
    def left(self) -> int:
        """How many bytes are unread."""
        return self.end - self.at

    @property
    def rest(self) -> bytes:
        """The unread bytes. They stay unread."""
        return self.data[self.at : self.end]

    def take(self, count: int) -> bytes:
        """Reads `count` bytes. Raises `Cut` if there are fewer."""
        if count > self.left:
            raise Cut(self.end)
        return self.part(count).rest

    def part(self, count: int) -> "Wire":
        """Moves past `count` bytes, or as many as there are, and returns a cursor over them."""
        if count < 0:
            raise Damaged("a length is negative", self.at)
        start, self.at = self.at, min(self.at + count, self.end)
        return Wire(self.data, start, self.at)

    def varint(self) -> int:
        """Reads an unsigned integer of up to 64 bits, written seven bits to a byte."""
        start, value = self.at, 0
        for shift in range(0, 64, 7):
            if self.at == self.end:
                raise Cut(self.end)
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and value < 2**64:
                return value
        raise Damaged("a number is longer than 64 bits", start)

    def zigzag(self) -> int:
        """Reads a signed varint, whose sign is its lowest bit."""
        value = self.varint()
        return (value >> 1) ^ -(value & 1)
