import csv
from decimal import Decimal

import pytest

from engine import MessagingError
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.operations.files.previewing import preview
from tests.engine.bodies.support import Read

CLEAN = 'label,priority,body,qty:integer\nfirst,7,"héllo, wörld",3\nsecond,,bye,\n'
MEANT = [("first", 7, "héllo, wörld", {"qty": 3}), ("second", 4, "bye", {})]
SEMICOLONS = "label;priority;body;qty:integer\nfirst;7;héllo, wörld;3\nsecond;;bye;\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.csv"


@pytest.fixture
def read(orders, path):
    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        import_messages(orders, path, **options)
        return [(m.label, m.priority, m.text, m.properties) for m in orders.receive_many(100)]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        SEMICOLONS.replace(";", "; "),
        SEMICOLONS.replace("\n", ";\n") + ";;;;\n",
        f"sep=;\n{SEMICOLONS}",
        f"Orders, late and lost;;;\n;;;\n{SEMICOLONS}",
        f"Message\n\nExported by,someone\n{CLEAN}",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("7", "7.0").replace("3", "3.0"),
        SEMICOLONS.replace("7", "7,0").replace("3", "3,0"),
        CLEAN.replace("second", '\ufeff"label",priority,body,qty:integer\nsecond'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace("label,priority,body,qty:integer", "Subject ,PRIORITY,Payload,qty:Integer"),
        CLEAN.replace("second", "label,priority,body,qty:integer\nsecond"),
    ],
)
def test_files_as_people_save_them_read_the_same(read, content):
    assert read(content) == MEANT


@pytest.mark.parametrize(
    ("text", "encoding", "shown"),
    [("€20", "cp1252", r"\x8020"), ("Łódź", "cp1250", r"\xa3\xf3d\x9f")],
)
def test_a_code_page_is_never_guessed(read, orders, path, text, encoding, shown):
    content = ("body\n" + f"{'plain ' * 9}\n" * 6000 + f"{text}\n").encode(encoding)
    with pytest.raises(MessagingError, match="--encoding") as refusal:
        read(content)
    finding = f"in.csv, line 6,002: “{shown}” is not UTF-8 text."
    assert str(refusal.value).startswith(finding)
    assert orders.depth() == 0
    assert preview(path).misencoded == finding
    assert preview(path, encoding=encoding).sample == f"Line 6,002 reads “{text}”."
    import_messages(orders, path, encoding=encoding)
    assert [*orders.browse()][-1].text == text


def test_utf16_needs_its_mark_or_its_name_and_a_mark_overrules_a_name(read):
    with pytest.raises(MessagingError, match=r"line 1: “b\\x00o.*--encoding"):
        read("body\nplain".encode("utf-16-le"))
    assert read(CLEAN.encode("utf-16-le"), encoding="utf-16") == MEANT
    assert read(CLEAN.encode("utf-8-sig"), encoding="cp1252") == MEANT


@pytest.mark.parametrize(
    ("content", "bodies"),
    [
        (",type,body\n0,text,Hello\n1,image,Cat\n", ["Hello", "Cat"]),
        (",type,text\n0,body,Hello\n1,image,Cat\n", ["Hello", "Cat"]),
        (",body\n0,text\n1,Cat\n", ["text", "Cat"]),
        ("body\nfirst\nsecond; text; third\n", ["first", "second; text; third"]),
        ("message\na\nb; text; c\nd\n", ["a", "b; text; c", "d"]),
        ("body\nhead;body\na;b\n", ["head;body", "a;b"]),
        ('body\nHello, world\n"a,\nb"\nc\td\n', ["Hello, world", "a,\nb", "c\td"]),
        ("Message\nsku;payload\nA;x\n", ["x"]),
        ("body;price, EUR\nbolt;1,5\n", ["bolt"]),
        ("n,body\n1,'90s\n2,'=1\n3,'\n4,  indented\n", ["'90s", "'=1", "'", "  indented"]),
        ("id,sent_at,body\na,1,'=1\n", ["=1"]),
    ],
)
def test_the_headings_are_found_and_bodies_are_kept_as_written(read, content, bodies):
    assert [body for _, _, body, _ in read(content)] == bodies


def test_the_import_and_the_inspector_find_the_same_delimiter(read, path):
    content = "name;price, EUR\nbolt;1,5\nnut;2,5\n"
    assert read(content, mapping={"name": "body"})[0] == ("", 4, "bolt", {"price, EUR": "1,5"})
    assert [*preview(path).columns] == Read(content.encode(), "text/csv").table()[0]


def test_spaces_are_kept_unless_the_headings_are_spaced_too(read):
    assert read("label,p,priority,body\n a , b , 7 ,c") == [(" a ", 7, "c", {"p": " b "})]
    assert read("label, p, priority, body\n a , b , 7 , c") == [("a", 7, "c", {"p": "b"})]


def test_the_result_says_what_was_left_out_and_what_each_column_became(orders, path):
    path.write_text("Orders\nof May\n\nTitle,Text,delay\na,b,5\n,,\n,,\nTitle,Text,delay\nc,d,6\n")
    result = import_messages(orders, path)
    assert result.done == 2
    assert result.columns == {"Title": "label", "Text": "body", "delay": "delay:string"}
    assert list(map(str, result.left_out)) == [
        "lines 1 to 2 (above the headings)",
        "lines 6 to 7 (empty cells)",
        "line 8 (the headings again)",
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (CLEAN + 'a,4,"two\nlines",1\nb,high,x,1', "line 6: Priority must be"),
        (CLEAN + "a,4,x,1.5", "line 4: “1.5” in the column “qty:integer” is not a valid integer"),
        (CLEAN + 'a,4,"open,1\nb,4,x,1', "line 4: A quote is opened here and never closed"),
        (CLEAN + 'a,4,"say "hi"",1', "line 4: Text follows a closing quote"),
        (CLEAN + "a,4,one, two,1", "line 4: It has more cells than there are headings"),
        (CLEAN + "a,4,x,1.000", "line 4: “1.000” in the column “qty:integer” is not a valid"),
        ("0,text,Hello\n1,image,Cat\n", "line 1: It looks like data"),
        (CLEAN + "a,4", "line 4: It has cells for only 2 of the 4 columns"),
        (CLEAN + "Total,,,3", "line 4: It looks like a row of totals"),
        ("body,weight,price\n,kg,(EUR)\nx,1,2", "line 2: It looks like a row of units"),
        ("kind,n\ntext,1\n", "line 1: No column is headed “body”. The headings are “kind”, “n”"),
        ("body,p:integer,p:string\nx,1,one", "line 2: Two columns give the property “p”"),
        ("body" + ",x" * 2000, "line 1: There are 2,001 columns"),
    ],
    ids=lambda text: text[-24:],
)
def test_what_cannot_be_read_is_named(read, orders, content, problem):
    with pytest.raises(MessagingError, match=f"^in.csv, {problem}"):
        read(content)
    assert orders.depth() == 0


def test_other_columns_are_text_properties_even_if_named_like_what_the_node_sets(read):
    properties = {"id": "007", "text": "'tis", "size": "1.0", "column 4": "x", "size (6)": "y"}
    assert read("id,text,size,,body,size\n007,'tis,1.0,x, b ,y") == [("", 4, " b ", properties)]


def test_columns_can_be_mapped(read):
    content = "Name,Note,body,Price,Secret\nAda,hi,b,1.10,s"
    mapping = {"name": "label", "Note": "body", "PRICE": ":decimal", "Secret": "skip"}
    assert read(content, mapping=mapping) == [
        ("Ada", 4, "hi", {"body": "b", "Price": Decimal("1.10")})
    ]
    for wrong, problem in (
        ({"Nmae": "label"}, "No column is headed “Nmae”"),
        ({"Name": "lable"}, "cannot become “lable”"),
        ({"Name": "label", "Note": "label"}, "“Name” and “Note” both become label"),
    ):
        with pytest.raises(MessagingError, match=problem):
            read(content, mapping=wrong)


def test_a_preview_shows_the_columns_and_stops_at_a_problem(path):
    path.write_text(f"Title\n{SEMICOLONS}third;11;x;1\n", "utf-8")
    found = preview(path)
    assert found.description == "CSV in UTF-8, separated by semicolons, with headings on line 2"
    assert list(map(str, found.columns.values())) == ["label", "priority", "body", "qty:integer"]
    assert found.examples["body"] == "héllo, wörld"
    assert [message.label for message in found.messages] == ["first", "second"]
    assert found.problem.startswith("in.csv, line 5: Priority")


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "007", "1" * 20, "1e5", "3/4", "SEPT2", "TRUE"],
)
def test_cells_stay_text_in_a_spreadsheet(orders, path, text):
    orders.send(text, label=text, properties={text: text, "long": 2**60, "short": -5, "word": "a"})
    export_messages(orders, path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    heading = f"{text}:string" if text == "TRUE" else f"'{text}:string"
    assert row["body"] == row["label"] == row[heading] == f"'{text}"
    assert (row["long:integer"], row["short:integer"]) == (f"'{2**60}", "-5")
    assert row["word:string"] == "a"


def test_properties_past_the_last_column_share_one(orders, archive, path):
    properties = {f"p{n}": Decimal(n) for n in range(1000)}
    orders.send("x", properties=properties)
    export_messages(orders, path)
    import_messages(archive, path)
    assert archive.peek().properties == properties
    assert len(preview(path).columns) < 250
