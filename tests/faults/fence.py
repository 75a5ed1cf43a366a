"""Keeps a process that acts at random from reaching anything that is not its own."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

LOOPBACK = "127.0.0.1"
_DECODER = [sys.executable, "-P", "-m", "engine.child_process"]


def environment(folder):
    """With no home, programs, keyring or session bus of the user's."""
    kept = ("DISPLAY", "XAUTHORITY", "LANG", "QT_QPA_PLATFORM", "LD_LIBRARY_PATH", "SYSTEMROOT")
    return {
        "QT_QPA_PLATFORM": "offscreen",
        **{name: os.environ[name] for name in kept if name in os.environ},
        **dict.fromkeys(("HOME", "TMPDIR", "PATH", "XDG_RUNTIME_DIR"), str(folder)),
        "QUEUESCOPE_HOME": str(folder / "window"),
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def put_up(folder, port):
    """For good. The process ends at the first thing that it refuses."""
    listeners = WeakSet()

    def is_own_port(number):
        for each in list(listeners):
            with suppress(OSError):
                if each.getsockname()[1] == number:
                    return True
        return number == port

    def is_inside(name):
        if isinstance(name, int) or name in (os.devnull, ":memory:"):
            return True
        name = os.fsdecode(name)
        path = unquote(urlsplit(name).path) if name.startswith("file:") else name
        return Path(os.path.realpath(path)).is_relative_to(folder)

    def allows(event, arguments):
        match event, arguments:
            case "subprocess.Popen", (_, command, *_):
                return list(command) == _DECODER
            case "socket.getaddrinfo", (host, *_):
                return host == LOOPBACK
            case "socket.bind", (listener, (host, number, *_)):
                if listener.type == socket.SOCK_STREAM:
                    listeners.add(listener)
                return (host, number) == (LOOPBACK, 0)
            case "socket.connect", (_, address):
                return address[0] == LOOPBACK and is_own_port(address[1])
            case "open", (name, _, flags):
                return not flags & (os.O_WRONLY | os.O_RDWR) or is_inside(name)
            case "sqlite3.connect" | "os.mkdir" | "os.rename", (name, *_):
                return is_inside(name)
        return event not in ("os.system", "os.exec", "os.posix_spawn")

    def audit(event, arguments):
        if not allows(event, arguments):
            print(f"The fence refused {event} {arguments[:2]}", file=sys.stderr, flush=True)
            os._exit(1)

    sys.addaudithook(audit)
