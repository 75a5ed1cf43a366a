"""Short programs that send a message to a served node and read it back. None holds a password."""

import json
import socket
from dataclasses import dataclass
from string import Template

from engine.network.dialling import is_loopback
from engine.network.remote.location import Location
from engine.service.serving_state import Endpoint

_EVERYWHERE = ("0.0.0.0", "::")
_STOMP_PY = """\
# pip install stomp.py; put the password in QUEUESCOPE_PASSWORD
import os, queue, stomp

address = ($host, $port)
connection = stomp.Connection12([address])
${tls}inbox = queue.Queue()
listener = stomp.ConnectionListener()
listener.on_receipt = listener.on_message = listener.on_error = inbox.put
connection.set_listener("inbox", listener)
connection.connect($login, os.environ["QUEUESCOPE_PASSWORD"], wait=True)

def answer():
    frame = inbox.get()
    if frame.cmd == "ERROR":
        raise SystemExit("Refused: " + frame.body)
    return frame

connection.send($destination, "Hello", receipt="sent")
answer()
connection.subscribe($destination, "1", "client", {"prefetch-count": 1})
print(answer().body)
connection.disconnect()  # with no ack, the message stays in the queue
"""
_STOMP_PY_TLS = """\

from hashlib import sha256
pinned = $fingerprint
def is_pinned(*_):
    shown = connection.transport.socket.getpeercert(binary_form=True)
    return sha256(shown).hexdigest() == pinned, "That is not the node's certificate."
connection.set_ssl([address], verify=False, cert_validator=is_pinned)

"""
_STOMPIT = """\
// npm install stompit; put the password in QUEUESCOPE_PASSWORD
const stompit = require("stompit");

const address = { host: $host, port: $port };
$connect
  const client = new stompit.Client(socket);
  const passcode = process.env.QUEUESCOPE_PASSWORD;
  client.connect({ login: $login, passcode }, (error) => {
    if (error) throw error;
    const destination = $destination;
    client.send({ destination }).end("Hello");
    const terms = { destination, ack: "client", "prefetch-count": 1 };
    client.subscribe(terms, (error, message) => {
      if (error) throw error;
      message.readString("utf-8", (error, body) => {
        console.log(body);
        client.disconnect(); // with no ack, the message stays in the queue
      });
    });
  });
});
"""
_STOMPIT_PLAIN = 'const socket = require("net").connect(address, () => {'
_STOMPIT_TLS = """\
const pinned = $fingerprint;
const socket = require("tls").connect({ ...address, rejectUnauthorized: false }, () => {
  const shown = socket.getPeerCertificate().fingerprint256.replaceAll(":", "").toLowerCase();
  if (shown !== pinned) throw new Error("That is not the node's certificate.");"""
_OWN = """\
# Put the password in QUEUESCOPE_PASSWORD, or in the system keyring
from engine import connect

with connect($url) as node:
    queue = node.open($queue) if node.exists($queue) else node.create_queue($queue)
    queue.send("Hello")
    print(queue.peek().text)
"""


@dataclass(frozen=True)
class Target:
    """Where a snippet connects to."""

    host: str
    port: int
    fingerprint: str  # empty for a connection without TLS

    @staticmethod
    def of(endpoint: Endpoint) -> "Target":
        """How a program reaches this endpoint: without TLS only on this machine."""
        host = socket.gethostname() if endpoint.host in _EVERYWHERE else endpoint.host
        pinned = "" if is_loopback(endpoint.host) else endpoint.fingerprint
        return Target(host, endpoint.port, pinned)


def snippets(target: Target, login: str, queue: str) -> dict[str, str]:
    """The code of each snippet, by its title."""
    location = Location(login, target.host, target.port, fingerprint=target.fingerprint)
    values = vars(target) | {
        "login": login,
        "queue": queue,
        "destination": f"/queue/{queue}",
        "url": location.url if target.fingerprint else str(location),
    }
    # JSON's strings and numbers mean the same in both languages.
    literals = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}

    def filled(text: str, **parts: str) -> str:
        return Template(text).substitute(literals | parts)

    tls = bool(target.fingerprint)
    return {
        "Python (stomp.py)": filled(_STOMP_PY, tls=filled(_STOMP_PY_TLS if tls else "")),
        "Node.js (stompit)": filled(
            _STOMPIT, connect=filled(_STOMPIT_TLS if tls else _STOMPIT_PLAIN)
        ),
        "Python (QueueScope)": filled(_OWN),
    }
