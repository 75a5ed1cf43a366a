import io

import pytest

from engine import AccessDenied, MessageTooLarge, MessagingError
from engine.files import read_body, read_stream, save_body


def test_a_body_goes_to_a_file_and_back_unchanged(node, tmp_path):
    path = tmp_path / "shop.mq-notes"
    save_body(path, bytes(range(256)))
    assert read_body(path) == bytes(range(256))


def test_no_file_of_an_open_node_is_read_or_overwritten(node, orders, node_path):
    orders.send("x")
    node_path.with_name("soft").symlink_to(node_path)
    node_path.with_name("hard").hardlink_to(node_path)
    paths = list(node_path.parent.iterdir())
    assert len(paths) == 6
    for path in paths:
        for use in (read_body, lambda path: save_body(path, b"")):
            with pytest.raises(AccessDenied, match="open node"):
                use(path)
    node.close()
    assert read_body(node_path).startswith(b"SQLite")


def test_a_path_that_cannot_be_used_gives_a_plain_error(node, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    for path in (tmp_path, tmp_path / "missing" / "body", tmp_path / "loop"):
        with pytest.raises(MessagingError, match="Cannot read"):
            read_body(path)
        with pytest.raises(MessagingError, match="Cannot write"):
            save_body(path, b"")


def test_a_file_or_stream_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(100 * 2**20 + 1)
    with pytest.raises(MessageTooLarge):
        read_body(tmp_path / "large")
    with pytest.raises(MessageTooLarge):
        read_stream(io.BytesIO(bytes(100 * 2**20 + 1)))
