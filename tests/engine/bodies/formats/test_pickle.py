import pickle
from argparse import Namespace
from collections import OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from tests.engine.bodies.support import Read

each_protocol = pytest.mark.parametrize("protocol", range(6))


@each_protocol
def test_values(protocol):
    zone = timezone(timedelta(hours=5, minutes=30))
    shown = {
        "2024-02-29T01:02:03.000004+05:30": datetime(2024, 2, 29, 1, 2, 3, 4, zone),
        "2024-02-29": date(2024, 2, 29),
        "23:59:00": time(23, 59),
        "1 day, 0:00:05": timedelta(1, 5),
        "1.10": Decimal("1.10"),
        "00000000-0000-0000-0000-0000000000ff": UUID(int=255),
        "00 ff": b"\0\xff",
        "61": bytearray(b"a"),
        "": b"",
        "1" + "0" * 30: 10**30,
        "true": True,
        "null": None,
        "é\n😀": "é\n😀",
        "builtins.len" if protocol > 2 else "__builtin__.len": len,
    }
    read = Read(pickle.dumps(list(shown.values()), protocol))
    assert (read.trail, read.notes) == (["Python pickle"], "")
    assert read.tree.values[1:] == list(shown)


@each_protocol
def test_collections_objects_and_cycles(protocol):
    job = Namespace(tags={1}, order=OrderedDict(b=2, a=3), line=deque([4]), by={(5,): 6})
    job.counts, job.itself = defaultdict(None, n=7), job
    read = Read(pickle.dumps(job, protocol))
    assert [(path, value) for path, (value, _) in read.fields.items()] == [
        *(("$.tags[0]", "1"), ("$.order.b", "2"), ("$.order.a", "3"), ("$.line[0]", "4")),
        *(('$.by["0"].key[0]', "5"), ('$.by["0"].value', "6")),
        *(("$.counts.items.n", "7"), ("$.itself", "$")),
    ]
    assert read.tree.kinds[0] == "argparse.Namespace"


def test_a_call_is_shown_and_not_made(tmp_path):
    folder = (tmp_path / "made").as_posix()
    read = Read(b"cos\nmkdir\np0\n(V%s\ntR." % folder.encode())
    assert read.tree.kinds[0] == "os.mkdir"
    assert read.fields == {"$.arguments[0]": (folder, "string")}
    assert not list(tmp_path.iterdir())


def test_strings_of_python_2():
    read = Read(b"(lp0\nS'caf\\xc3\\xa9'\np1\naS'\\xff'\np2\naU\x02ok" + b"a.")
    assert list(read.fields.values()) == [("café", "string"), ("ff", "bytes"), ("ok", "string")]


def test_several_pickles():
    assert Read(pickle.dumps("a") + pickle.dumps(["b"] * 2)).tree.values == ["", "a", "", "b", "b"]


def test_a_cut_pickle_shows_what_was_read():
    read = Read(pickle.dumps({"task": "count", "ids": [1, 2, 70000]})[:-5])
    assert list(read.fields) == ["$.task", "$.ids[0]", "$.ids[1]"]
    assert "cut short" in read.notes


def test_depth():
    def nested(levels):
        return b"\x80\x02]q\0" + b"]" * (levels - 1) + b"K\1" + b"a" * levels + b"."

    assert Read(nested(200)).fields == {"$" + "[0]" * 200: ("1", "integer")}
    assert "more than 200 levels" in Read(nested(50_000)).notes


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"\x80\x04\xff.", "byte 2: the opcode 0xff is unknown"),
        (b"\x80\x04h\x05.", "byte 2: BINGET does not find what it needs"),
        (b"\x80\x04\x8e" + b"\xff" * 7 + b"\x0fabc", "cut short"),
    ],
)
def test_damage(data, why):
    assert why in Read(data, format="pickle").notes
