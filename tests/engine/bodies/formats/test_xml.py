import pytest

from engine.bodies.formats.xml import indented
from tests.engine.bodies.support import Read, sample

DECLARATION = '<?xml version="1.0"?>'


def values(text):
    read = Read(text.encode(), format="xml")
    assert read.notes == ""
    return {path: value for path, (value, _) in read.fields.items()}


@pytest.mark.parametrize(
    ("kind", "name", "path", "value"),
    [
        ("dotnet-xml", "MSMQ XML formatter", "/PurchaseOrder/Lines/Line[2]/Sku", "RAIL-450"),
        ("soap", "SOAP", "/soap:Envelope/soap:Body/t:ReserveStock/t:Units", "480"),
        ("xml-windows-1251", "XML", "/Накладная/@номер", "Н-2291"),
    ],
)
@pytest.mark.parametrize("content_type", [None, "text/xml", "application/soap+xml"])
def test_samples(kind, name, path, value, content_type):
    read = Read(sample(kind), content_type)
    assert (read.trail, read.notes, read.fields[path][0]) == ([name], "", value)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("<a/>", "XML"),
        ("\n<!-- note --><a>1</a>\0", "XML"),
        ("<order><id>4", "XML"),
        ("<file>" + "QUJD" * 2000 + "</file>", "XML"),
        ('<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body/></Envelope>', "SOAP"),
        ('<Envelope xmlns="urn:post"><Body/></Envelope>', "XML"),
        (DECLARATION + "\r\n<string>hi</string>", "MSMQ XML formatter"),
        ("<clerk> hello", "Text"),
        ("<b>Stop</b> the line", "Text"),
        ("<34>Oct 11 22:14:15 su: failed", "Text"),
        ("<sales@example.com> wrote:", "Text"),
    ],
)
def test_recognition(text, name):
    assert Read(text.encode()).trail == [name]


def test_declared_html_stays_html():
    read = Read(b"<p>one<br>two</p>", "text/html")
    assert (read.trail, read.notes) == (["HTML"], "")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp500", "iso-8859-1"])
def test_encodings(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><town>Malmö</town>'
    assert Read(text.encode(encoding)).fields == {"/town": ("Malmö", "element")}


def test_fields_have_xpaths():
    assert values(
        '<?style x?><a k="1 &lt; 2">\n <b>1.10</b> <b u="kg"> </b><c/><!--why-->'
        "<p> <i>x</i> y<![CDATA[<z>]]></p></a>"
    ) == {
        "/processing-instruction('style')": "x",
        "/a/@k": "1 < 2",
        "/a/b[1]": "1.10",
        "/a/b[2]/@u": "kg",
        "/a/b[2]/text()": " ",
        "/a/c": "",
        "/a/comment()": "why",
        "/a/p/text()[1]": " ",
        "/a/p/i": "x",
        "/a/p/text()[2]": " y<z>",
    }


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    assert values(
        f'<!DOCTYPE a [<!-- ]> " --><!ENTITY x "]>"><!ENTITY y SYSTEM "{secret.as_uri()}">'
        '<!ATTLIST a added CDATA "no">]><a k="&x;&amp;">&y; &#65;\ufffd&x;</a>'
    ) == {"/a/@k": "&x;&", "/a/text()": "&y; A\ufffd&x;"}


def test_invalid_bytes_and_control_references_are_kept():
    read = Read(b'<a k="\xff">&#x1F;\xfe&#10;</a>', encoding="utf-8")
    assert [value for value, _ in read.fields.values()] == ["\udcff", "&#x1F;\udcfe\n"]


@pytest.mark.parametrize(
    ("rest", "ending"),
    [
        ("<c>tw", "column 6: it is cut short."),
        ("<c></a>", "column 6: the end tag </c> is expected."),
        ("é&nbsp;</a>", "column 2: the entity is not declared."),
        ("</a><a/>", "column 5: more follows the end of the root element."),
    ],
)
def test_damage(rest, ending):
    read = Read(f"<a><b>one</b>\n{rest}".encode(), encoding="utf-8")
    assert read.fields["/a/b"] == ("one", "element")
    assert read.notes == f"Reading the XML stopped at line 2, {ending}"


def test_cut_text_is_kept():
    assert Read(b"<a><b>tw").fields == {"/a/b": ("tw", "element")}


def test_nesting():
    assert values("<a k=''>" * 200 + "</a>" * 200)["/a" * 200 + "/@k"] == ""
    assert "column 601: it is nested more than 200 levels" in Read(b"<a>" * 100_000).notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"{DECLARATION}<a k='>'><b>&#65;</b>\t<c/><!-- <d> --><e> </e></a>",
            f"{DECLARATION}\n<a k='>'>\n  <b>&#65;</b>\n  <c/>\n  <!-- <d> -->\n  <e> </e>\n</a>\n",
        ),
        ("<a><p><b><i/></b> x</p><c/></a>", "<a>\n  <p><b><i/></b> x</p>\n  <c/>\n</a>\n"),
        ("<a><b> <![CDATA[<c>]]></b></a>", "<a>\n  <b> <![CDATA[<c>]]></b>\n</a>\n"),
        (
            "<a><b xml:space='preserve'><c/></b></a>",
            "<a>\n  <b xml:space='preserve'><c/></b>\n</a>\n",
        ),
        ('<!DOCTYPE a [<!ENTITY x "<b>">]><a/>', '<!DOCTYPE a [<!ENTITY x "<b>">]>\n<a/>\n'),
        ('<a><b>1</b><c k="', '<a>\n  <b>1</b>\n  <c k="'),
        ("<p><b>x</b> cut", "<p><b>x</b> cut"),
        ("</a></b>x<c/>", "</a>\n</b>x<c/>\n"),
        ("", ""),
    ],
)
def test_indented(text, expected):
    assert indented(text) == expected


def test_indentation_is_capped():
    assert indented("<a>" * 300).endswith("\n" + "  " * 200 + "<a>")


@pytest.mark.parametrize("piece", ["<", "<a '", "<!--", "<?", "<!DOCTYPE [", "<![CDATA[", "</a>x"])
def test_indenting_never_starts_over(piece):
    text = "<a>" * 100 + piece * 200_000
    assert "".join(indented(text).split()) == "".join(text.split())
