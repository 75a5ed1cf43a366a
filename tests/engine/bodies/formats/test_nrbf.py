"""The files made/nrbf-*.bin were written by the BinaryFormatter of Mono 6.8."""

import struct

import pytest

from tests.engine.bodies.support import SAMPLES, Read, sample

HEADER = struct.pack("<b4i", 0, 1, -1, 1, 0)
END = b"\x0b"


def made(name):
    return (SAMPLES.parent / "made" / f"nrbf-{name}.bin").read_bytes()


def record(code, *numbers):
    return struct.pack(f"<b{len(numbers)}i", code, *numbers)


def below(read, path):
    fields = read.fields.items()
    return {name.removeprefix(path): value for name, (value, _) in fields if name.startswith(path)}


def test_every_primitive_and_value_type():
    read = Read(made("values"))
    assert (read.trail, read.notes) == ([".NET BinaryFormatter"], "")
    assert read.fields == {
        "assembly": ("Shop, Version=0.0.0.0, Culture=neutral, PublicKeyToken=null", "string"),
        "$.Flag": ("true", "boolean"),
        "$.U8": ("200", "Byte"),
        "$.I8": ("-5", "SByte"),
        "$.I16": ("-300", "Int16"),
        "$.U16": ("65535", "UInt16"),
        "$.U32": ("4294967295", "UInt32"),
        "$.I64": ("-9223372036854775808", "Int64"),
        "$.U64": ("18446744073709551615", "UInt64"),
        "$.Ratio": ("0.1", "Single"),
        "$.Huge": ("1e+300", "Double"),
        "$.Price": ("1.10", "Decimal"),
        "$.Sign": ("€", "Char"),
        "$.Utc": ("2024-02-29T13:05:09.1234567Z", "DateTime"),
        "$.Local": ("2024-02-29T13:05:09", "DateTime, local"),
        "$.Plain": ("2024-02-29T00:00:00", "DateTime"),
        "$.Span": ("-1.02:03:04.5", "TimeSpan"),
        "$.Stamp": ("2024-02-29T23:30:00-05:30", "DateTimeOffset"),
        "$.Key": ("f81d4fae-7dec-11d0-a765-00a0c91e6bf6", "Guid"),
        "$.State": ("5", "Shop.State"),
        "$.Maybe": ("7", "Int32"),
        "$.Never": ("null", "null"),
        "$.Boxed": ("2.5", "Decimal"),
        "$.Name": ("Crate", "string"),
        "$.Id": ("12", "Int32"),
    }


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("Bytes", {"": "00 01 ff"}),
        ("Chars", {"": "aé😀"}),
        ("Grid", {"[0,0]": "1", "[0,1]": "2", "[1,0]": "3", "[1,1]": "4"}),
        ("Jagged", {"[0][0]": "1", "[1]": "null", "[2][0]": "2", "[2][1]": "3"}),
        ("Offset", {"[1,5]": "0", "[1,6]": "66"}),
        ("Sparse", {"[0…998]": "null", "[999]": "last"}),
        ("Words", {"[0]": "a", "[1]": "null", "[2]": "null", "[3]": "a"}),
        ("Numbers", {"[0]": "7", "[1]": "0"}),
        ("Gaps", {"[0]": "x", "[1]": "null"}),
        ("Points", {"[0].X": "1", "[0].Y": "2"}),
        ("Empty", {}),
        ("Mixed", {"[0]": "1", "[1]": "two", "[2]": "5"}),
        ("Table", {".k": "1", ".n": "null"}),
        ("Odd.Keys", {"[0]": "1"}),
        ("ByState", {'["5"]': "$.Numbers"}),
        ("ByPoint", {"[0].key.X": "3", "[0].key.Y": "4", "[0].value": "9"}),
        ("Loose", {".A": "1", '["(comparer)"]._ignoreCase': "true"}),
        ("None", {}),
        ("Set", {"[0]": "4"}),
    ],
)
def test_arrays_and_collections(member, content):
    assert below(Read(made("collections")), f"$.{member}") == content


def test_generic_types_are_named_as_in_source_code():
    assert "ByState: (Dictionary<Shop.State, List<Int32>>)" in Read(made("collections")).outline


def test_a_list_of_objects_is_a_table():
    rows = [["Sku", "Quantity"], ["BOLT-M8", "750"], ["WASHER-8", "320"]]
    assert Read(sample("nrbf-class")).table() == rows


def test_a_list_hides_nothing_beyond_its_size():
    size_and_version = struct.pack("<2i", 2, 2)
    read = Read(sample("nrbf-class").replace(size_and_version, struct.pack("<2i", 1, 2)))
    assert read.fields["$.Lines._size"] == ("1", "Int32")
    assert read.fields["$.Lines._items[1].Sku"] == ("WASHER-8", "string")


def test_several_boxed_values_in_one_body():
    read = Read(made("roots"))
    values = [v for n, v in zip(read.tree.names, read.tree.values, strict=True) if n == "$"]
    assert values == ["42", "true", "-1.10", "2024-02-29T00:00:00Z", "01:30:00", "5"]


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("call-order", "$.MethodName", "Order"),
        ("call-order", "$.Args[1]", "3"),
        ("call-move", "$.Args[0].Y", "2"),
        ("return-order", "$.ReturnValue", "42"),
        ("return-move", "$.CallArray[0].X", "8"),
    ],
)
def test_remoting(name, path, value):
    read = Read(made(name))
    assert (read.fields[path][0], read.notes) == (value, "")


def test_a_data_table_shows_its_xml():
    assert "<a>v</a>" in Read(made("datatable")).fields["$.XmlDiffGram"][0]


def test_a_cycle_points_back():
    assert Read(sample("nrbf-cycle")).fields["$.Backup.Backup"] == ("$", "Trade.Depot")


def test_a_long_chain_goes_on_at_the_top():
    links = b"".join(record(16, id, 1) + record(9, id + 1) for id in range(1, 1000))
    read = Read(HEADER + links + record(6, 1000) + b"\x03end" + END)
    assert read.fields["$" + "[0]" * 100] == ("#101", "Object[]")
    assert (read.fields["#901" + "[0]" * 99], read.notes) == (("end", "string"), "")


def test_an_object_that_nothing_refers_to_is_shown():
    read = Read(HEADER + record(6, 1) + b"\x01a" + record(6, 2) + b"\x01b" + END)
    assert read.fields == {"$": ("a", "string"), "#2": ("b", "string")}


def test_two_billion_nulls_are_one_field():
    read = Read(HEADER + record(16, 1, 2**31 - 1) + record(14, 2**31 - 1) + END)
    assert read.fields == {"$[0…2147483646]": ("null", "2,147,483,647 nulls")}


def test_a_cut_stream_keeps_what_was_read():
    data = sample("nrbf-class")
    read = Read(data[: data.index(b"\x05\n\0\0\0\nTrade.Line")])
    assert read.fields['$.Stock["aisle-south"]'] == ("47", "Int32")
    assert read.fields["$.Lines[0]"] == ("#10", "missing object")
    assert read.notes.endswith("it is cut short.")


def test_zeros_after_the_end_are_padding():
    assert Read(sample("nrbf-string") + bytes(194)).notes == ""


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (sample("nrbf-string") + b"more", "byte 62: other bytes follow its end"),
        (HEADER + b"\x7f", "byte 17: the record type 0x7f is not valid here"),
        (HEADER + record(16, 1, 2) + b"\x0d\x03", "byte 26: a run of 3 nulls does not fit here"),
        (HEADER + record(15, 1, 2**31 - 1) + b"\x11", "byte 26: the type Null is not valid here"),
        (HEADER + record(15, 1, 2**31 - 1) + b"\x09", "byte 27: it is cut short"),
        (HEADER + record(1, 1, 9), "byte 22: no class is described under the id 9"),
        (HEADER + b"".join(record(16, id, 1) for id in range(1, 300)), "200 levels deep"),
        (made("untyped"), "the sender left out the types of the members of Shop.Values"),
    ],
    ids=range(8),
)
def test_damage_is_named(data, why):
    assert Read(data).notes.endswith(f"{why}.")
