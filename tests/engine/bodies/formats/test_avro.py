import bz2
import io
import json
import lzma
import struct
import zlib

import cramjam
import fastavro
import pytest

from tests.engine.bodies.support import Read, sample

SYNC = b"sixteen byte end"
PACKERS = {
    "null": bytes,
    "deflate": lambda data: zlib.compress(data, wbits=-15),
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "snappy": lambda data: bytes(cramjam.snappy.compress_raw(data)) + zlib.crc32(data).to_bytes(4),
    "zstandard": lambda data: bytes(cramjam.zstd.compress(data)),
}


def encoded(schema, value):
    fastavro.schemaless_writer(output := io.BytesIO(), schema, value)
    return output.getvalue()


def container(schema, count, records, codec="null"):
    metadata = {"avro.schema": json.dumps(schema), "avro.codec": codec}
    header = b"Obj\1" + encoded({"type": "map", "values": "string"}, metadata) + SYNC
    return header + encoded("long", count) + encoded("bytes", PACKERS[codec](records)) + SYNC


def record(name, **fields):
    listed = [{"name": field, "type": type} for field, type in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def test_records_are_a_table_beside_their_schema():
    read = Read(sample("avro-container"))
    assert read.table()[:2] == [["till", "cents"], ["till-east", "129950"]]
    assert read.fields["schema.fields[1].name"] == ("cents", "string")


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz", "snappy"])
def test_what_fastavro_writes(codec):
    schema = record(
        "shop.Item",
        size={"type": "enum", "name": "Size", "symbols": ["S", "L"]},
        sizes={"type": "array", "items": "Size"},
        weights={"type": "map", "values": "float"},
        part=["null", "Item"],
    )
    part = {"size": "S", "sizes": [], "weights": {}, "part": None}
    item = {"size": "L", "sizes": ["S"], "weights": {"net": 0.1}, "part": part}
    fastavro.writer(output := io.BytesIO(), schema, [item] * 3, codec, sync_interval=1)
    read = Read(output.getvalue())
    assert read.notes == ""
    assert {path: each for path, each in read.fields.items() if path.startswith("$[2]")} == {
        "$[2].size": ("L", "shop.Size"),
        "$[2].sizes[0]": ("S", "shop.Size"),
        "$[2].weights.net": ("0.1", "float"),
        "$[2].part.size": ("S", "shop.Size"),
        "$[2].part.part": ("null", "null"),
    }


@pytest.mark.parametrize(
    ("type", "logical", "value", "shown"),
    [
        ("int", "date", -1, "1969-12-31"),
        ("int", "time-millis", 3_723_004, "01:02:03.004"),
        ("long", "timestamp-nanos", 1_000_000_005, "1970-01-01T00:00:01.000000005Z"),
        ("long", "local-timestamp-micros", 1, "1970-01-01T00:00:00.000001"),
        ("long", "timestamp-millis", 2**63 - 1, "9223372036854775807"),
        ("bytes", "decimal", b"\xff\x92", "-1.10"),
        ("fixed", "duration", struct.pack("<3I", 1, 2, 3004), "P1M2DT3.004S"),
        ("string", "colour", "red", "red"),
    ],
)
def test_logical_types(type, logical, value, shown):
    schema = {"type": type, "name": "Value", "size": 12}
    annotated = schema | {"logicalType": logical, "precision": 5, "scale": 2}
    assert Read(container(annotated, 1, encoded(schema, value))).fields["$[0]"][0] == shown


@pytest.mark.parametrize("codec", [each for each in PACKERS if each != "null"])
def test_expansion_is_bounded(codec):
    records = encoded("string", "first") + encoded("bytes", bytes(9 * 2**20))
    read = Read(container("string", 2, records, codec))
    assert read.fields["$[0]"] == ("first", "string")
    assert "expand to more than 8 MiB" in read.notes


def test_zstandard():
    assert Read(container("long", 2, b"\2\4", "zstandard")).tree.values[-2:] == ["1", "2"]


def test_values_of_no_size_are_not_counted_out():
    assert "values of no size" in Read(container("null", 2**62, b"")).notes


def test_depth():
    link = record("Link", next=["null", "Link"])
    assert Read(container(link, 1, b"\2" * 198 + b"\0")).notes == ""
    assert "more than 200 levels" in Read(container(record("Loop", next="Loop"), 1, b"")).notes


def test_a_cut_file_shows_what_was_read():
    read = Read(sample("avro-container")[:-18])
    assert read.table()[2] == ["till-west", None]
    assert "cut short" in read.notes


def test_damage():
    assert "schema is missing or not valid" in Read(container("Unknown", 0, b"")).notes
    assert "no choice number 1" in Read(container(["null"], 1, b"\2")).notes
    assert "the file's marker" in Read(container("int", 1, b"\2")[:-1] + b"?").notes


@pytest.mark.parametrize(
    ("start", "why", "path", "value"),
    [
        (b"\xc3\1" + bytes(8), "single-object", '$["schema fingerprint"]', bytes(8).hex(" ")),
        (b"\0\0\0\1\2", "Confluent", '$["schema id"]', "258"),
        (b"", "not a container file", "$.data", "04 68 69"),
    ],
)
def test_without_a_schema(start, why, path, value):
    read = Read(start + b"\x04hi", "avro/binary")
    assert why in read.notes
    assert "carries no schema" in read.notes
    assert read.fields[path][0] == value
