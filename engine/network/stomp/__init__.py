"""STOMP 1.0 to 1.2, in the dialects of both ActiveMQ and RabbitMQ."""

from engine.api.node import Node
from engine.network.server import Admit, Caller, Protocol
from engine.network.stomp.greeting import ClientIds, Heartbeat, agree_on_version
from engine.network.stomp.pump import ServerContext
from engine.network.stomp.session import Session
from engine.protocols.stomp.frames import Frame


def stomp_protocol(host: Node, admit: Admit) -> Protocol:
    """The server's protocol for STOMP clients, with `admit` to check their logins."""
    server, client_ids = ServerContext(host), ClientIds()

    def talk(caller: Caller, greeting: Frame) -> None:
        wire = caller.wire
        if not agree_on_version(wire, greeting):
            return
        heartbeat = Heartbeat(wire, greeting.headers.get("heart-beat", "0,0"))
        login = greeting.headers.get("login", "")
        with admit(caller, login, greeting.headers.get("passcode", "")) as node:
            with client_ids.hold(caller.user or login, greeting.headers.get("client-id")):
                caller.welcome(caller.user or login)
                version = wire.parser.version
                about = {"version": version, "server": "QueueScope", "session": wire.peer}
                wire.send("CONNECTED", about | {"heart-beat": heartbeat.intervals})
                with heartbeat, Session(caller, node, greeting, server) as session:
                    heartbeat.start()
                    session.run(heartbeat.longest_silence)
            session.await_disconnect()

    return talk
