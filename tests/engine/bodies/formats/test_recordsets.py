import pytest

from engine.bodies import View
from tests.engine.bodies.support import Read, sample

ADO = (
    "<xml xmlns:s='uuid:BDC6E3F0-6DA3-11d1-A2A3-00AA00C14882' xmlns:z='#RowsetSchema'"
    " xmlns:rs='urn:schemas-microsoft-com:rowset'><s:Schema id='RowsetSchema'>"
    "<s:ElementType name='row'>{}</s:ElementType></s:Schema><rs:data>{}</rs:data></xml>"
)
COLUMNS = (
    "<s:AttributeType name='c1' rs:name='Unit Price' rs:number='10'/>"
    "<s:AttributeType name='id' rs:number='1'/><s:AttributeType name='name' rs:number='2'/>"
)
MSDATA = 'xmlns:msdata="urn:schemas-microsoft-com:xml-msdata"'
SCHEMA = (
    f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {MSDATA}>'
    '<xs:element name="Shop" msdata:IsDataSet="true"><xs:complexType><xs:choice>{}</xs:choice>'
    "</xs:complexType></xs:element></xs:schema>"
)
DIFFGRAM = (
    f'<d:diffgram xmlns:d="urn:schemas-microsoft-com:xml-diffgram-v1" {MSDATA}>{{}}</d:diffgram>'
)


def tables(text):
    read = Read(text.encode())
    assert (read.notes, read.body.format.view) == ("", View.TABLE)
    return {table.name: read.table(at) for at, table in enumerate(read.tree.tables)}


def declared(name, elements, attributes=""):
    return (
        f'<xs:element name="{name}"><xs:complexType><xs:sequence>{elements}</xs:sequence>'
        f"{attributes}</xs:complexType></xs:element>"
    )


@pytest.mark.parametrize(
    ("kind", "name", "headings", "last"),
    [
        ("ado-rowset", "ADO record set", ["PartNo", "Description", "Bin"], ["P-1003", None, "5"]),
        (
            "dataset-xml",
            ".NET DataSet",
            ["Sku", "Warehouse", "OnHand", "UnitCost"],
            ["HOSE-05", None, "0", "1.15"],
        ),
        (
            "dataset-diffgram",
            ".NET DataSet",
            ["Row state", "BookingNo", "Hall", "Seats"],
            ["inserted", "BK-3302", "Cedar hall", "65"],
        ),
    ],
)
def test_samples(kind, name, headings, last):
    read = Read(sample(kind), "text/xml")
    assert (read.trail, read.notes, len(read.tree.tables)) == ([name], "", 1)
    assert (read.table()[0], read.table()[-1]) == (headings, last)


def test_ado_pending_changes():
    rows = (
        "<z:row id='1' c1='1.10'/><rs:update><rs:original><z:row id='2' name='nut' c1='2'/>"
        "</rs:original><z:row c1='3' rs:forcenull='name'/></rs:update>"
        "<rs:insert><z:row id='3' name=''/></rs:insert><rs:delete><z:row id='4'/></rs:delete>"
    )
    headings = ["Row state", "id", "name", "Unit Price"]
    assert tables(ADO.format(COLUMNS, rows)) == {
        "row": [
            headings,
            ["unchanged", "1", None, "1.10"],
            ["modified", "2", None, "3"],
            ["inserted", "3", "", None],
        ],
        "row (before the changes)": [
            headings,
            ["original", "2", "nut", "2"],
            ["deleted", "4", None, None],
        ],
    }


def test_ado_without_rows_still_has_its_columns():
    assert tables(ADO.format(COLUMNS, "")) == {"row": [["id", "name", "Unit Price"]]}


def test_ado_chapters():
    schema = (
        "<s:AttributeType name='id'/>"
        "<s:ElementType name='data'><s:AttributeType name='sku'/></s:ElementType>"
    )
    rows = "<z:row id='1'><data sku='A'/><data sku='B'/></z:row><z:row/>"
    assert tables(ADO.format(schema, rows)) == {
        "row": [["id"], ["1"], [None]],
        "data": [["sku"], ["A"], ["B"]],
    }


def test_ado_rows_without_a_schema():
    assert tables(
        "<data><rs:data xmlns:rs='urn:schemas-microsoft-com:rowset' xmlns:z='#RowsetSchema'>"
        "<z:row Due_x0020_date='May'/></rs:data></data>"
    ) == {"row": [["Due date"], ["May"]]}


def test_dataset_with_nested_tables_and_attribute_columns():
    line = declared("Order_x0020_line", '<xs:element name="Sku"/>')
    order = declared(
        "Order",
        f'<xs:element name="Note" msdata:Ordinal="1"/>{line}',
        '<xs:attribute name="No"/><xs:attribute name="Due"/>',
    )
    unused = declared("Unused", '<xs:element name="Order"/>')
    rows = (
        '<Order No="7"><Note xml:space="preserve"> </Note>'
        "<Order_x0020_line><Sku>A</Sku></Order_x0020_line><Order_x0020_line/></Order>"
        '<Order No="8" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">'
        '<Note i:nil="true"/></Order>'
    )
    assert list(tables(f"<Shop>{SCHEMA.format(unused + order)}{rows}</Shop>").items()) == [
        ("Order", [["No", "Note", "Due"], ["7", " ", None], ["8", None, None]]),
        ("Order line", [["Sku"], ["A"], [None]]),
        ("Unused", [["Order"]]),
    ]


def test_dataset_without_a_schema():
    rows = "<Table><A>1</A></Table><Table><Table>x</Table><B/></Table>"
    assert tables(f"<NewDataSet>{rows}</NewDataSet>") == {
        "Table": [["A", "Table", "B"], ["1", None, None], [None, "x", ""]]
    }


def test_diffgram_within_soap():
    diffgram = DIFFGRAM.format(
        '<Shop><T d:id="T1" d:hasChanges="modified" msdata:hiddenKey="k"><A>new</A></T>'
        '<T d:id="T2" msdata:rowOrder="1" d:hasErrors="true"><A>same</A></T></Shop>'
        '<d:before><T d:id="T1"><A>old</A></T><T d:id="T3"><A>gone</A></T></d:before>'
        '<d:errors><T d:id="T2" d:Error="late"/></d:errors>'
    )
    schema = SCHEMA.format(declared("T", '<xs:element name="A"/>'))
    headings = ["Row state", "A", "Key"]
    assert tables(
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><Result>'
        f"<Count>2</Count>{schema}{diffgram}</Result></s:Body></s:Envelope>"
    ) == {
        "T": [headings, ["modified", "new", "k"], ["unchanged", "same", None]],
        "T (before the changes)": [headings, ["original", "old", None], ["deleted", "gone", None]],
    }


def test_a_schema_alone_is_plain_xml():
    assert Read(SCHEMA.format("").encode()).trail == ["XML"]


def test_a_cut_dataset_keeps_its_rows():
    read = Read(sample("dataset-xml").partition(b"<UnitCost>389")[0])
    assert read.table()[1:] == [
        ["VALVE-12", "Linz", "310", "4.20"],
        ["PUMP-90", "Plzeň", "12", None],
    ]
    assert read.notes.endswith("it is cut short.")


def test_sparse_tables_are_refused():
    rows = "".join(f"<z:row c{number}=''/>" for number in range(2100))
    assert "more than 4,000,000 cells" in Read(ADO.format("", rows).encode()).notes
