"""One connection of a link, once both ends have proved themselves. It carries both directions."""

import threading
import time
from typing import Annotated, NoReturn

from msgspec import Meta

from engine.api.channels import Batch, BatchNumbers
from engine.api.watcher import Watcher
from engine.model.address import fold
from engine.model.errors import AccessDenied, ConnectionLost, LinkPaused
from engine.model.limits import MAX_BODY_BYTES
from engine.model.rights import matches
from engine.network.server import refuse
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame
from engine.service.channels import network_state
from engine.service.channels.handshake import decode_frame, send_frame, time_limited
from engine.service.channels.links import Links
from engine.service.channels.model import LINKS, MOST_NODES, Link, Marker, Name
from engine.service.channels.network_state import NetworkState
from engine.service.channels.pairing import adverts_in
from engine.service.definitions.bookkeeping import read

BEAT_SECONDS = 5.0
SILENCE_SECONDS = 20.0
_PARTING_SECONDS = 1.0
_MOST_FRAME_BYTES = MAX_BODY_BYTES + 16 * 2**20  # the largest message, after a batch's worth
_REST_PER_SECOND_OF_WORK = 10  # so that traffic that is not ours cannot keep a core busy

_Versions = Annotated[dict[Name, int], Meta(max_length=MOST_NODES)]


class LinkChanged(ConnectionLost):
    """The link was paused, changed or removed at this end, which is no failure."""


class Conversation:
    """Exchanges batches, adverts and markers with a neighbour.

    One thread reads and another writes. If the reader wrote too, both ends could block.
    """

    def __init__(self, links: Links, link: Link, wire: Wire) -> None:
        self._links = links
        self._node = links.node
        self._link = link
        self._wire = wire
        self._here, self._there = fold(links.node.name), fold(link.name)
        self._woken = threading.Event()
        self._goodbye_sent, self._reader_done = (
            threading.Event(),
            threading.Event(),
        )
        self._watcher: Watcher | None = None
        self._failure: BaseException | None = None  # the first, of either thread
        # From the reader to the writer.
        self._stored_here = self._stored_there = 0
        self._their_versions: dict[str, int] | None = None
        # The writer's own.
        self._confirmed = self._in_doubt = 0
        self._told_versions: dict[str, int] | None = None
        self._offered: tuple[object, object] | None = None
        self._sent_markers: dict[tuple[str, str], int] = {}

    def run(self) -> None:
        """Goes on until the connection fails or the link changes, and raises the cause."""
        self._compare_numbers()
        self._wire.parser.most_body_bytes = _MOST_FRAME_BYTES
        writer = threading.Thread(target=self._write, name="queuescope-channel", daemon=True)
        writer.start()
        try:
            while not self._failure:
                frame = self._wire.read(SILENCE_SECONDS)
                if not self._failure:  # or else the link may have changed meanwhile
                    self._take_in(frame)
                self._wake_writer()
        except BaseException as error:
            self._failure = self._failure or error
        if isinstance(self._failure, LinkChanged):
            self._goodbye_sent.wait(_PARTING_SECONDS)
            self._wire.linger(_PARTING_SECONDS)
        self._reader_done.set()
        self._wake_writer()
        writer.join()
        raise self._failure

    def _compare_numbers(self) -> None:
        if (ours := self._node.channels.numbers(self._link.id)) is None:
            raise LinkChanged(f"Node “{self._node.name}” has removed the link.")
        with time_limited(self._wire):
            send_frame(self._wire, "NUMBERS", ours)
            theirs = decode_frame(self._wire.read(SILENCE_SECONDS), "NUMBERS", BatchNumbers)
        if not ours.covers(theirs):
            self._node.channels.doubt()
        for name, one, other in ((self._node.name, ours, theirs), (self._link.name, theirs, ours)):
            if not one.covers(other):
                raise AccessDenied(
                    f"Node “{name}” has lost its numbers, as when an older copy replaces its file. "
                    "Link the two again."
                )

    def _take_in(self, frame: Frame) -> None:
        match frame.command:
            case "BATCH":
                batch = decode_frame(frame, "BATCH", Batch)
                self._node.channels.accept(self._link.id, batch, self._may_send)
                self._stored_here = batch.number
            case "STORED":
                self._stored_there = decode_frame(frame, "STORED", int)
            case "VERSIONS":
                self._their_versions = decode_frame(frame, "VERSIONS", _Versions)
            case "MARKER":
                network_state.update(self._node, marker=decode_frame(frame, "MARKER", Marker))
            case _:
                network_state.update(self._node, adverts_in(frame))

    def _may_send(self, address: str) -> bool:
        patterns = self._link.may_send
        return patterns is None or any(matches(pattern, address) for pattern in patterns)

    def _wake_writer(self) -> None:
        self._woken.set()
        if watcher := self._watcher:
            watcher.close()

    def _write(self) -> None:
        try:
            while True:
                self._woken.clear()
                if self._failure:
                    return
                # Only the first event matters, so a new watcher spares reading the others.
                with self._node.watch(max_body=0) as self._watcher:
                    began = time.thread_time()
                    has_sent = self._send_due()
                    rest = 0 if has_sent else (time.thread_time() - began)
                    if not self._woken.wait(min(1, rest * _REST_PER_SECOND_OF_WORK)):
                        self._watcher.poll(self._beat())
        except BaseException as error:
            self._failure = self._failure or error
            self._wire.interrupt()

    def _beat(self) -> float:
        """Sends a heart-beat if one is due, and returns the seconds until the next."""
        if time.monotonic() - self._wire.wrote_at >= BEAT_SECONDS:
            self._wire.write(b"\n")
        return max(0, self._wire.wrote_at + BEAT_SECONDS - time.monotonic())

    def _send_due(self) -> bool:
        """Sends all that is due. True if that includes a batch."""
        if (stored := self._stored_here) != self._confirmed:
            send_frame(self._wire, "STORED", stored)
            self._confirmed = stored
        if self._in_doubt and self._in_doubt == self._stored_there:
            self._node.channels.settle(self._link.id, self._in_doubt)
            self._in_doubt = 0
        if (stored_link := read(self._node, LINKS).get(self._there)) != self._link:
            self._say_goodbye(stored_link)
        # On each round, since a call that crossed this one may fail after it has begun.
        self._links.note_success(self._link)
        known = NetworkState.of(self._node)
        # Adverts go first, so that the neighbour knows each node that a message names.
        if not self._share_adverts(known) or self._in_doubt:
            return False
        served = {name: route for name, route in known.routes.items() if route.via == self._there}
        flowing = [name for name, route in served.items() if not route.marker]
        for name in served.keys() - flowing:
            if name not in self._node.channels.in_doubt(self._link.id):
                self._pass_on(Marker(self._here, name, served[name].marker))
        for marker in known.markers.values():
            if marker.destination in flowing:
                self._pass_on(marker)
        if batch := self._node.channels.take(self._link.id, self._link.name, flowing):
            self._in_doubt = batch.number
            send_frame(self._wire, "BATCH", batch)
        return bool(batch)

    def _say_goodbye(self, link: Link | None) -> NoReturn:
        """Tells the neighbour what has become of the link."""
        verb = "removed"
        if link is not None:
            verb = "changed" if link.enabled else "paused"
        text = f"Node “{self._node.name}” has {verb} the link."
        self._failure = self._failure or LinkChanged(text)  # before the reader meets the end
        refuse(self._wire, LinkPaused(text) if verb == "paused" else ConnectionLost(text))
        self._goodbye_sent.set()
        # Cut off at once, the neighbour could fail to write before it has read why.
        self._reader_done.wait(_PARTING_SECONDS)
        raise self._failure

    def _share_adverts(self, known: NetworkState) -> bool:
        """Says which versions this end has, and sends the adverts that the other lacks.

        False until the other end has said which it has.
        """
        ours, theirs = known.versions, self._their_versions
        if ours != self._told_versions:
            send_frame(self._wire, "VERSIONS", ours)
            self._told_versions = ours
        if theirs is not None and self._offered != (ours, theirs):
            self._offered = (ours, theirs)
            newer = [name for name in ours if ours[name] > theirs.get(name, -1)]
            if adverts := [known.adverts[name] for name in newer if name != self._there]:
                send_frame(self._wire, "ADVERTS", adverts)
        return theirs is not None

    def _pass_on(self, marker: Marker) -> None:
        """Sends a marker once on each connection, so that one that was lost goes again."""
        key = (marker.origin, marker.destination)
        if self._sent_markers.get(key, 0) < marker.number and self._node.channels.has_left(
            marker.destination, marker.behind
        ):
            send_frame(self._wire, "MARKER", Marker(*key, marker.number))
            self._sent_markers[key] = marker.number
