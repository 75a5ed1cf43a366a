"""What users' programs import, and what a type checker tells them."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import get_type_hints
from uuid import UUID

import pytest

from engine import Message, NodeSettings, QueueSettings
from engine.model.actions import NodeSettingChanges
from engine.model.message import Headers, _AllHeaders
from engine.model.queues import Settings

ROOT = Path(__file__).parents[3]
# All that a manual has shown, the released one included.
SHOWN = {
    "engine": "Acknowledge Message MessagingError Progress QueueNotFound connect",
    "engine.operations": "copy delete move",
    "engine.operations.exchange": "export_messages import_messages",
    "engine.operations.transfer": "copy delete edit move",
    "engine.operations.undo": "empty_trash redo restore_copies undo",
    "engine.signing": "TRUSTED sign verify",
    "engine.urls": "restore",
}
PROGRAM = """
from engine import Acknowledge, Message, connect
from engine.operations import move
from engine.operations import mvoe  # wrong

node = connect("shop.mq")
queue = node.create_queue("a", max_deliveries=3, type_guid="55ee8f32-cce9-11cf-b108-0020afd61ce9")
queue.send("x", priority=7, properties={"qty": 3}, acknowledge=Acknowledge.ARRIVAL, delay=1)
node.create_queue("b", queue_type="quorum", arguments={"x-expires": 60000})
move(queue, queue).done + 1
move(queue, "b")  # wrong
queue.send("x", prioritty=7)  # wrong
queue.send("x", priority="high")  # wrong
queue.request("x", prioritty=7)  # wrong
node.reply(Message(), "x", prioritty=7)  # wrong
Message("x", prioritty=7)  # wrong
node.create_queue("a", max_deliverys=3)  # wrong
node.create_topic("a", lable="x")  # wrong
node.create_temporary_queue(lable="x")  # wrong
node.create_temporary_topic(lable="x")  # wrong
queue.configure(lable="x")  # wrong
node.configure(trash_day=1)  # wrong
"""


def examples():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    text = "".join(page.read_text("utf-8") for page in pages)
    return "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize("module", SHOWN)
def test_the_names_that_users_were_shown_import(module):
    assert [
        name for name in SHOWN[module].split() if not hasattr(import_module(module), name)
    ] == []


def test_the_imports_of_the_manual_work():
    imports = re.findall(r"^from (engine[\w.]*) import ([\w, ]+)", examples(), re.MULTILINE)
    assert imports
    for module, names in imports:
        for name in names.replace(",", " ").split():
            assert hasattr(__import__(module, fromlist=[name]), name)


def test_the_operations_load_on_first_use():
    program = """
import sys, engine.operations.filters
assert "engine.operations.transfer" not in sys.modules
from engine.operations import move, transfer
assert move is transfer.move
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_undo_is_the_module():
    from engine.operations import undo

    assert isinstance(undo, ModuleType)


def test_the_keywords_are_in_step_with_the_structs():
    fields = list(get_type_hints(Message).items())
    assert list(get_type_hints(_AllHeaders).items()) == fields[1:]  # all but the body
    names = Message.__struct_fields__
    assert tuple(get_type_hints(Headers)) == names[1 : names.index("id")]  # the node sets the rest
    assert get_type_hints(Settings) == get_type_hints(QueueSettings) | {"type_guid": UUID | str}
    assert get_type_hints(NodeSettingChanges) == get_type_hints(NodeSettings)


def test_mypy_finds_misspelt_keywords(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    # In the project's folder, it finds the engine already checked in mypy's cache.
    command = [sys.executable, "-m", "mypy", str(program)]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    found = {int(line) for line in re.findall(r"program\.py:(\d+): error", said)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {number for number, line in lines if line.endswith("# wrong")}, said
