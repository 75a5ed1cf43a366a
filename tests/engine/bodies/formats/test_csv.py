import csv

import pytest

from engine.bodies.tree import Shape
from tests.engine.bodies.support import Read, sample


def table(text, content_type="text/csv"):
    read = Read(text.encode(), content_type, encoding="utf-8")
    assert (read.trail, read.notes) == (["CSV"], "")
    return read.table()


def test_samples():
    assert Read(sample("csv-comma")).table()[:2] == [
        ["order", "customer", "total"],
        ["SO-1", "Finch, Reed and Co", "120.50"],
    ]
    assert Read(sample("csv-semicolon")).fields["$[1].Preis"] == ("0,11", "number")


@pytest.mark.parametrize(
    "text",
    [
        "sku\tqty\nA\t1\n",
        "sku|town|note\r\nA|Linz|late, again\r\n",
        "name,town\nAda,Linz\nBo,Graz",
        "id, weight (kg), town\n1, 2.5, Linz\n2, 3, Graz\n",
        "7,Linz,open\n8,Graz,shut\n",
        "sep=:\na:b\n",
        "Stock report\n\nsku;qty\nA;1\nB;2\n",
        "sku,qty,note\n" + "A,1,a long note that goes on\n" * 500,
    ],
)
def test_plainly_a_table(text):
    assert Read(text.encode()).trail == ["CSV"]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c",
        "Hello, world\nGoodbye, all\nSee you, then\n",
        "Roses are red,\nviolets are blue,\nsugar is sweet,\n",
        "2024-05-01 10:00:00,123 INFO up\n2024-05-01 10:00:01,456 WARN slow\n" * 3,
        "10:00 | INFO | started\n10:01 | WARN | slow\n10:02 | INFO | done\n",
        "worker started, pid 4, ok\nworker stopped, pid 4, ok\n",
        "int a;\nint b;\nint c;\n",
        "Total: 1,234\nPaid: 5,678\nDue: 9,000\n",
    ],
)
def test_not_a_table(text):
    assert Read(text.encode()).trail == ["Text"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\r\n"x\r\n""y""",\r\n', [["a", "b"], ['x\r\n"y"', ""]]),
        ("a,b\r1\r\r2,3,4\r", [["a", "b", "Column 3"], ["1", None, None], ["2", "3", "4"]]),
        ("a,a,\n1,2,3\n", [["a", "a", "Column 3"], ["1", "2", "3"]]),
        ("A;1,5\nB;2,5\n", [["Column 1", "Column 2"], ["A", "1,5"], ["B", "2,5"]]),
        ("SO-1,x\nSO-22,y\n", [["Column 1", "Column 2"], ["SO-1", "x"], ["SO-22", "y"]]),
        ('1,"a;b"\n', [["Column 1", "Column 2"], ["1", "a;b"]]),
        ("sep=;\r\na,b;c\r\n1,2;3\r\n", [["a,b", "c"], ["1,2", "3"]]),
        ('a\tb\n"Big" nut\t5"\nx\ty\n', [["a", "b"], ['"Big" nut', '5"'], ["x", "y"]]),
        ("id\n1\n2\n", [["id"], ["1"], ["2"]]),
    ],
)
def test_layouts(text, expected):
    assert table(text) == expected


def test_the_content_type_may_say_whether_there_are_headings():
    assert table("a,b\nc,d\n", "text/csv; header=absent")[1] == ["a", "b"]
    assert table("2023,2024\n1,2\n", "text/csv; header=present")[0] == ["2023", "2024"]


def test_title():
    read = Read(b"Stock in May,,\nsku,qty,bin\nA,1,4\n")
    assert read.fields["title"] == ("Stock in May", "string")
    assert read.table() == [["sku", "qty", "bin"], ["A", "1", "4"]]


def test_only_plain_numbers_are_numbers():
    tree = Read(b"-1.10,007,1e5,1.2.3,\n", "text/csv").tree
    assert [each == Shape.NUMBER for each in tree.shapes[2:]] == [True, False, True, False, False]


def test_a_long_value_leaves_the_shared_limit_alone():
    limit = csv.field_size_limit()
    assert table(f"id,file\n1,{'x' * 2 * limit}\n")[1] == ["1", "x" * 2 * limit]
    assert csv.field_size_limit() == limit


def test_cut_within_quotes():
    read = Read(b'id,note\n1,done\n2,"half\nof it', "text/csv")
    assert read.table()[1:] == [["1", "done"], ["2", "half\nof it"]]
    assert read.notes == "Reading the CSV stopped at line 4: it is cut short."
