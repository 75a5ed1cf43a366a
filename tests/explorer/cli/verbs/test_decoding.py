import pytest

from tests.engine.bodies.support import INDEX, SAMPLES, sample


@pytest.mark.parametrize("entry", INDEX, ids=lambda entry: entry["kind"])
def test_each_sample_shows_what_it_must(cli, orders, entry):
    content_type = entry.get("content_type")
    declared = ("--content-type", content_type) if content_type else ()
    shown = cli.text("decode", SAMPLES / entry["file"], *declared)
    assert [words for words in entry["must_show"] if words not in shown] == []
    assert ("stopped at" in shown) == entry["kind"].startswith("truncated")
    orders.send(sample(entry["kind"]), content_type=content_type)
    assert cli.text("peek", "orders", "--decode") == shown
    assert orders.receive().body == sample(entry["kind"])


def test_the_trail_comes_first_and_json_has_it_too(cli, private_home):
    file = SAMPLES / "base64-gzip-json.bin"
    heading, blank, *text = cli.text("decode", file).splitlines(keepends=True)
    assert (heading.partition(",")[0], blank) == ("base64 > gzip > JSON", "\n")
    (record,) = cli.json("decode", file)
    assert (record["trail"], record["text"]) == (["base64", "gzip", "JSON"], "".join(text))
    assert not private_home.exists()


def test_a_body_cannot_steer_the_terminal(cli, orders):
    orders.send("\x1b[2Jgone\rfor\u00a0good\n")
    assert cli.text("peek", "orders", "--decode").endswith("\n‹ESC›[2Jgone‹CR›for\u00a0good\n")
    assert cli.text("peek", "orders", "--decode", "--invisible").endswith("for‹U+00A0›good¶\n")


def test_views_and_overrides(cli, tmp_path):
    (file := tmp_path / "body").write_bytes('[{"a": "é"}]'.encode("cp500"))
    assert "\na\né\n" in cli.text("decode", file, "--encoding", "cp500", "--view", "table")
    assert "00000000  4a c0" in cli.text("decode", file, "--format", "binary")
    assert "no table view" in cli.error("decode", file, "--format", "binary", "--view", "table")
    assert "no format “yaml”" in cli.error("decode", file, "--format", "yaml")
    assert "Cannot read" in cli.error("decode", tmp_path / "missing")
