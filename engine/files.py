"""Bodies to and from files."""

import sys
from pathlib import Path
from typing import BinaryIO

from engine.model.errors import AccessDenied, MessageTooLarge, MessagingError
from engine.model.limits import MAX_BODY_BYTES


def read_body(path: Path) -> bytes:
    refuse_open_node(path)
    try:
        if path.stat().st_size > MAX_BODY_BYTES:
            raise MessageTooLarge(
                f"{path} has {path.stat().st_size:,} bytes; the limit is 100 MiB."
            )
        with path.open("rb") as file:
            return read_stream(file)
    except OSError as error:
        raise MessagingError(f"Cannot read {path}: {error.strerror}.") from None


def read_stream(stream: BinaryIO) -> bytes:
    body = stream.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise MessageTooLarge("The body is longer than the limit of 100 MiB.")
    return body


def save_body(path: Path, body: bytes) -> None:
    refuse_open_node(path)
    try:
        path.write_bytes(body)
    except OSError as error:
        raise MessagingError(f"Cannot write {path}: {error.strerror}.") from None


def refuse_open_node(path: Path) -> None:
    # Unless that module is loaded, no node is open; and SQLAlchemy takes a while to import.
    stores = sys.modules.get("engine.local.store")
    if stores and stores.belongs_to_open_node(path):
        raise AccessDenied(f"{path} is part of an open node, which only the engine may touch.")
