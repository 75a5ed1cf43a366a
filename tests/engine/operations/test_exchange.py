import json
import os
import stat
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine import (
    AccessDenied,
    Acknowledge,
    InvalidMessage,
    InvalidSetting,
    Message,
    MessagingError,
    Progress,
    QueueFull,
    connect,
)
from engine.operations.files.exporting import export_messages
from engine.operations.files.folders import SIDE_FILE
from engine.operations.files.importing import import_files, import_messages
from engine.operations.files.text import LONGEST_LINE
from tests.engine.operations.support import EVERY_TYPE, CancelledAfter, essence, keys

NAMES = ["out.jsonl", "out.csv", "out"]
AWKWARD = EVERY_TYPE | {
    "nan": float("nan"),
    "infinite": [float("-inf"), -0.0, 1e22, 2**63 - 1],
    "like a tag": {"bytes": "00"},
    "like a map": {"map": {"decimal": "1"}},
    "nothing": b"",
    "body": "=1+1",
    " spaced: out ": " 007 ",
    "INT": -5,
}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def varied(node, orders, clock):
    clock.now = float(round(clock.now))  # CSV keeps microseconds
    node.create_queue("admin")
    orders.send(bytes(range(256)), label="../../x", properties=AWKWARD, priority=9)
    orders.send("a\r\nb\u00a0\u2028\0~{ab~}", label="CON", correlation_id="", type="0012")
    orders.send(b"plain, with no content type", label="'quoted", extension=b"\0\1")
    orders.send("\ufeffé", content_type="text/xml; charset=utf-16", properties={"int": "one"})
    orders.send(b"", content_type="text/plain; charset=utf-16", correlation_id="null")
    orders.send({"a": Decimal("1.10")}, express=True, dead_letter=False, app_specific=7)
    orders.send(None, time_to_live=1e6, time_to_reach_queue=2.5, reply_to="admin", trace=True)
    orders.send("x" * 2**20 + "END ", admin_queue="admin", acknowledge=Acknowledge.NACK_RECEIVE)
    with node.transaction() as transaction:
        orders.receive(transaction=transaction)
        transaction.rollback()
    return orders


def written(folder, content, name="in.jsonl"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def bodies(queue):
    return [message.body for message in queue.browse()]


@pytest.mark.parametrize("name", NAMES)
def test_bytes_headers_and_types_survive(varied, target, files, name):
    before = essence(varied)
    assert export_messages(varied, files / name).done == 8
    assert import_messages(target, files / name).done == 8
    assert essence(target) == essence(varied) == before
    assert [*files.iterdir()] == [files / name]
    for path in files.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


@pytest.mark.parametrize("name", NAMES)
def test_what_forwarding_adds_survives(orders, archive, files, name):
    line = {"id": "far\\1", "signature": "00ff", "route": [["far", 1.5]], "forwarded_by": "far"}
    import_messages(orders, written(files, json.dumps(line)))
    export_messages(orders, files / name)
    import_messages(archive, files / name)
    message = archive.peek()
    assert (message.signature, message.forwarded_by) == (b"\0\xff", "far")
    assert [(hop.node, hop.at) for hop in message.route] == [("far", 1.5)]


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text()
tags = st.sampled_from(["map", "bytes", "float", "other"])
values = st.recursive(
    scalars | st.binary() | st.decimals() | st.uuids(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tags, inner, max_size=2),
    max_leaves=5,
)
texts = st.text() | st.text("' =-0a\t\r\n\",;")


@pytest.mark.parametrize("name", NAMES[:2])
@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(texts | st.binary(), texts, st.dictionaries(texts.filter(bool), values | texts, max_size=4))
def test_any_message_survives(orders, archive, files, clock, name, body, label, properties):
    clock.now = float(round(clock.now))
    orders.send(body, label=label[:249], properties=properties, express=True)
    export_messages(orders, files / name, replace=True)
    import_messages(archive, files / name)
    sent, read = essence(orders), essence(archive)
    orders.receive(), archive.receive()
    assert read == sent


def test_a_line_is_readable(orders, files, clock):
    id = orders.send("Grüße", label="hi", properties={"price": Decimal("1.10")})
    export_messages(orders, files / "out.jsonl")
    text = (files / "out.jsonl").read_text("utf-8")
    assert text.endswith('"body":"Grüße"}\n')
    line = json.loads(text)
    assert (line["id"], line["label"], line["sent_at"]) == (id, "hi", clock.now)
    assert line["properties"] == {"price": {"decimal": "1.10"}}
    assert "priority" not in line


def test_lines_are_easy_to_write(node, orders, files):
    lines = [
        '{"body": "Hello", "Priority": 7.0, "Correlation ID": "c", "properties": {"m": {"a": 1}}}',
        '{"body": {"p": 1.10}}',
        '{"body": "é", "content_type": "text/plain; charset=latin-1"}',
        '{"body_base64": "AP8="}',
    ]
    import_messages(orders, written(files, "\n".join(lines)))
    first, second, *_ = orders.browse()
    assert (first.priority, first.correlation_id, first.properties) == (7, "c", {"m": {"a": 1}})
    assert (first.value, second.content_type) == ("Hello", "application/json")
    assert first.id.startswith(str(node.guid))
    assert bodies(orders) == [b"Hello", b'{"p": 1.10}', b"\xe9", b"\0\xff"]
    assert node.actions.log()[0].summary == "import 4 messages from “in.jsonl” to “orders”"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_marks_line_ends_and_blank_lines_do_not_matter(orders, files, encoding, end):
    text = end.join(['{"body": "é"}', "", "  ", '{"body": "b"}', "", ""])
    import_messages(orders, written(files, text.encode(encoding), "in.JSONL"))
    assert bodies(orders) == ["é".encode(), b"b"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_json_may_be_an_array_or_indented(orders, files, end):
    first, second = {"body": 'a "}] \\', "label": None}, {"body": {"b": [{}]}}
    for text in (
        json.dumps([first, second]),
        json.dumps([first, second], indent=2),
        json.dumps(first, indent=2) + "\n" + json.dumps(second, indent=2),
    ):
        import_messages(orders, written(files, text.replace("\n", end), "in.json"))
        one, two = orders.receive_many(9)
        assert (one.text, json.loads(two.body)) == (first["body"], second["body"])
        assert two.text in text.replace("\n", end)


def test_a_value_that_was_edited_is_not_passed_over(orders, files):
    orders.send({"qty": 1})
    export_messages(orders, path := files / "out.jsonl")
    path.write_text(path.read_text().replace('"qty":1', '"qty":2'))
    with pytest.raises(InvalidMessage, match="line 1: Its value differs"):
        import_messages(orders, path)


def test_another_encoding_must_be_named(orders, files):
    path = written(files, '{}\n{"body": "é"}'.encode("cp1252"))
    with pytest.raises(InvalidMessage, match=r"line 2: .*\\xe9.* is not UTF-8 text.*--encoding"):
        import_messages(orders, path)
    with pytest.raises(InvalidSetting, match="no encoding “klingon”"):
        import_messages(orders, path, encoding="klingon")
    import_messages(orders, path, encoding="cp1252")
    assert bodies(orders) == [b"", "é".encode()]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"body": "cut', "truncated"),
        ('["a"]', "one whole JSON object"),
        ('[{"body": "a"},', "array that begins here never ends"),
        ('{"body": "a"\n{"body": "b"}', "object that begins here never ends"),
        ('{\n"body": "a",\n}', "trailing comma"),
        ('{"key": "k", "value": {"a": 1}}', "“value” would not be stored"),
        ('{"event": "click"}', "“event” would not be stored"),
        ('{"body": "a", "source": "crm"}', "“source” would not be stored"),
        ('{"id": "a", "body": "a", "destination": "Graz"}', "“destination” would not be"),
        ('{"id": "a", "content_type": null, "event": {"a": 1}}', "“event” would not be"),
        ('{"id": "a", "content_type": null, "value": "x"}', "“value” would not be"),
        ('{"id": "a", "content_type": null, "size": 5}', "a size but no body"),
        ('{"body": "a", "delay": 60}', "cannot delay"),
        ('{"priority": 10}', "Priority must be a whole number from 0 to 9"),
        (f'{{"label": "{"x" * 250}"}}', "Label must be text of up to 249"),
        ('{"colour": "red"}', "no header “colour”"),
        ('{"body": "a", "BODY": "b"}', "given twice"),
        ('{"body": "a", "body_base64": "YQ=="}', "both"),
        ('{"body_base64": "a!"}', "not valid base64"),
        ('{"body": "\\ud800 alone"}', "surrogate"),
        ('{"properties": {"p": {"decimal": "x"}}}', "“p” is not a valid decimal"),
        ('{"properties": {"p": 9223372036854775808}}', "does not fit in 64 bits"),
        (f'{{"properties": {{"p": "{"x" * 2**18}"}}}}', "the limit is 256 KiB"),
        (f'{{"properties": {{"p": {"[" * 5000}{"]" * 5000}}}}}', "nested too deeply"),
        ('{"acknowledge": ["soon"]}', "no acknowledgement “soon”"),
        ('{"id": "a", "sent_at": 1e18}', "seconds since 1970"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_line_is_named_and_nothing_is_stored(node, orders, files, line, cause):
    path, progress = written(files, '{"body": "good"}\n' * 1200 + "\n" + line), Progress()
    with pytest.raises(InvalidMessage, match=rf"^in\.jsonl, line 1,202: .*{cause}"):
        import_messages(orders, path, progress)
    assert (progress.done, orders.depth(), orders.info().size) == (0, 0, 0)
    assert [action.verb for action in node.actions.log()] == ["create"]


@pytest.mark.parametrize("name", NAMES[:2])
def test_an_endless_line_is_refused_before_its_end(orders, files, name):
    with (files / name).open("wb") as file:
        file.write(b"{}\n" if "json" in name else b"body\n" + b" " * 2**15)
        file.truncate(2**30)
    tracemalloc.start()
    with pytest.raises(InvalidMessage, match="line 2: It is too long"):
        import_messages(orders, files / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * LONGEST_LINE


def test_a_long_body_of_control_characters_fits_on_a_line(orders, archive, files):
    orders.send(bytes(30 * 2**20))
    export_messages(orders, files / "out.jsonl")
    import_messages(archive, files / "out.jsonl")
    assert bodies(archive) == [bytes(30 * 2**20)]


def test_an_import_that_is_cancelled_or_does_not_fit_stores_nothing(orders, files):
    path = written(files, "{}\n" * 2500)
    assert import_messages(orders, path, CancelledAfter(1000)).done == 0
    orders.configure(max_messages=2499)
    with pytest.raises(QueueFull):
        import_messages(orders, path)
    assert orders.depth() == 0


def test_an_export_covers_the_chosen_messages_and_counts_the_held(node, orders, files):
    orders.send_many([Message(str(n), properties={"n": n}) for n in range(5)])
    assert export_messages(orders, files / "some.jsonl", "n > 2").done == 2
    assert export_messages(orders, files / "one.jsonl", keys(orders)[1:2]).done == 1
    assert json.loads((files / "one.jsonl").read_text())["body"] == "1"
    with node.transaction() as transaction:
        orders.receive(transaction=transaction)
        progress = export_messages(orders, files / "all.jsonl")
    assert (progress.done, progress.skipped) == (4, 1)


@pytest.mark.parametrize("name", NAMES)
def test_a_cancelled_or_failed_export_leaves_nothing(orders, files, name):
    orders.send_many(["x"] * 2500)
    assert export_messages(orders, files / name, None, CancelledAfter(1000)).done == 0
    with pytest.raises(MessagingError, match="selector"):
        export_messages(orders, files / name, "n >")
    assert not any(files.iterdir())


def test_an_export_replaces_only_with_consent_and_never_a_node(orders, node_path, files):
    path = written(files, "mine")
    with pytest.raises(AccessDenied, match="exists already"):
        export_messages(orders, path)
    assert path.read_text() == "mine"
    export_messages(orders, path, replace=True)
    assert path.read_text() == ""
    connect(files / "node.csv").close()
    (files / "open.csv").symlink_to(node_path)
    for name, words in (
        ("node.csv", "QueueScope node"),
        ("open.csv", "open node"),
        (".", "in use"),
    ):
        with pytest.raises(AccessDenied, match=words):
            export_messages(orders, files / name, replace=True)
    with pytest.raises(InvalidSetting, match=r"\.jsonl or \.csv"):
        export_messages(orders, files / "out.xlsx")
    with pytest.raises(MessagingError, match="Cannot write"):
        export_messages(orders, files / "missing" / "out.csv")
    connect(files / "node.csv", create=False).close()


def test_a_folder_has_exact_bodies_under_safe_names_in_queue_order(orders, files):
    labels = ["../up", "a/b", "a/b", "", "<b>x</b>", "\0", "é" * 249, "x.exe", "NUL", "last"]
    orders.send_many([Message(bytes([n]), label=label) for n, label in enumerate(labels)])
    orders.send("{}", content_type="application/json", label="first", priority=9)
    export_messages(orders, files)
    *names, side_file = sorted(path.name for path in files.iterdir())
    assert names[:5] == ["01-first.json", "02-up.bin", "03-a-b.bin", "04-a-b.bin", "05.bin"]
    assert (names[8], side_file) == ("09-x-exe.bin", SIDE_FILE)
    assert [(files / name).read_bytes() for name in names] == bodies(orders)


def test_a_folder_may_be_edited_but_cannot_reach_outside_itself(orders, archive, files):
    orders.send("old", label="a")
    export_messages(orders, files / "out")
    (files / "out" / "1-a.txt").write_text("mended")
    (files / "out" / "0.txt").write_text("added")
    import_messages(archive, files / "out")
    assert [(m.label, m.text) for m in archive.browse()] == [("a", "mended"), ("0.txt", "added")]
    written(files, "secret", "outside")
    written(files / "out", '{"file": "../outside"}', SIDE_FILE)
    with pytest.raises(InvalidMessage, match="line 1: The folder has no file"):
        import_messages(archive, files / "out")


def test_any_other_folder_gives_its_files_as_bodies(orders, files):
    for name in ("10.json", "2.PNG", "z", ".DS_Store", "Thumbs.db"):
        written(files, name, name)
    (files / "below").mkdir()
    (files / "link").symlink_to("nowhere")
    assert [each[:2] for each in import_messages(orders, files).left_out] == [
        (".DS_Store", "hidden"),
        ("Thumbs.db", "hidden"),
        ("below", "a folder"),
        ("link", "not a file"),
    ]
    assert [(m.label, m.body, m.content_type) for m in orders.browse()] == [
        ("2.PNG", b"2.PNG", "image/png"),
        ("10.json", b"10.json", "application/json"),
        ("z", b"z", "application/octet-stream"),
    ]


def test_another_tools_header_files_do_not_become_messages(orders, files):
    written(files, "body", "msg-0000")
    written(files, "{}", "msg-0000-headers+properties.json")
    with pytest.raises(InvalidMessage, match="rabbitmq-dump-queue"):
        import_messages(orders, files)
    assert orders.depth() == 0


def test_a_dropped_export_of_a_broker_may_have_no_send_times(orders, files):
    line = '{"id":"","content_type":null,"body":"a"}\n'
    assert import_files(orders, [written(files, line * 2)]).done == 2


def test_dropped_folders_say_what_they_left_out(orders, files):
    for name in ("a/one", "b/two"):
        (files / name).mkdir(parents=True)
    left_out = import_files(orders, [files / "a", files / "b"]).left_out
    assert [each.name for each in left_out] == ["one", "two"]


IN_ASCII = r"""
import sys
from pathlib import Path
from engine import connect
from engine.operations.exchange import export_messages, import_messages
from engine.operations.template_folder import TemplateFolder
from engine.operations.templates import Template
from engine.service.definition_files import document, importing

assert sys.getfilesystemencoding() == "ascii"
name, templates = "Gr\xf6\xdfe", TemplateFolder(Path("templates"))
with connect("ascii.mq") as node:
    source, target = node.create_queue(name), node.create_queue("target")
    source.send(name, label=name)
    for out in ("out", "out.csv", "out.jsonl"):
        export_messages(source, out)
        import_messages(target, out)
    import_messages(target, next(Path().glob("d*")))
    document.export_definitions(node, "all.json")
    assert importing.compare(node, "all.json") == []
templates.save(name, Template(name))
assert (templates.names(), templates.load(name.upper()).body) == ([name], name)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere file names are always Unicode")
def test_files_keep_their_letters_under_an_ascii_locale(files):
    (files / "dé").mkdir()
    written(files / "dé", "Größe", "Größe")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", IN_ASCII], cwd=files, env=os.environ | plain, check=True)
    assert (files / "out" / "1-Größe.txt").exists()
    with connect(files / "ascii.mq") as node:
        assert [(m.label, m.text) for m in node.open("target").browse()] == [("Größe", "Größe")] * 4


def test_dropped_files_are_bodies_unless_they_are_exports(varied, archive, node_path, files):
    export_messages(varied, files / "ours.jsonl")
    theirs = written(files, '{"body": "x"}\n'), written(files, "body\r\nx", "a.csv")
    with pytest.raises(AccessDenied, match="open node"):
        import_files(archive, [*theirs, node_path])
    assert archive.depth() == 0
    assert import_files(archive, [files / "ours.jsonl", *theirs]).done == 10
    assert essence(archive)[:8] == essence(varied)
    assert bodies(archive)[8:] == [path.read_bytes() for path in theirs]


@pytest.mark.on_brokers
def test_a_bad_byte_far_into_a_file_stores_nothing(orders, files):
    path = written(files, b"body\n" + b"a line of plain text\n" * 5000 + b"\x8020\n", "in.csv")
    with pytest.raises(InvalidMessage, match=r"line 5,002: .*--encoding"):
        import_messages(orders, path)
    assert orders.peek() is None
