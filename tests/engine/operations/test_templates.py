import gzip
import re
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pytest

from engine import Acknowledge, InvalidMessage, InvalidSetting, Message, MessagingError
from engine.operations.template_folder import TemplateFolder
from engine.operations.templates import Slot, Template
from tests.engine.operations.support import EVERY_TYPE


def texts(pattern, count=200):
    make = Template(pattern).maker()
    return [make(number).text for number in range(1, count + 1)]


@pytest.fixture
def folder(private_home):
    return TemplateFolder(private_home / "templates")


def test_counters_count_also_between_the_braces_of_json():
    assert texts('{"a":{"n":{{counter}}}} {{{ counter 10 -5 }}}', 2) == [
        '{"a":{"n":1}} {10}',
        '{"a":{"n":2}} {5}',
    ]


def test_random_values_cover_their_range_and_no_more():
    assert set(texts("{{random -1 1}}")) == {"-1", "0", "1"}
    assert set(texts("{{random 0.99 1.01}}")) == {"0.99", "1.00", "1.01"}
    assert set(texts('{{pick a "b }}" ""}}')) == {"a", "b }}", ""}
    assert re.fullmatch("[a-z]{50}", texts("{{letters 50}}")[0])


def test_one_message_has_one_time_and_one_uuid_and_properties_keep_their_types():
    properties = {
        "n": Slot("integer", "{{counter}}"),
        "text": "{{counter}}",
        "price": Slot("decimal", "{{counter}}.50"),
        "id": Slot("uuid", "{{uuid}}"),
        "at": Slot("datetime", "{{now}}"),
    }
    headers = {"label": "{{now date}}", "correlation_id": "{{uuid}}", "properties": properties}
    make = Template({"at": "{{now}}"}, headers).maker()
    message = make(7)
    at = datetime.fromisoformat(message.value["at"])
    own = {"n": 7, "text": "7", "price": Decimal("7.50"), "id": UUID(message.correlation_id)}
    assert repr(message.properties) == repr(own | {"at": at})
    assert message.label == str(at.date())
    assert make(8).correlation_id != message.correlation_id


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (
            Template("a\n b {{countr}}"),
            "body, at line 2, column 4: there is no placeholder “countr”",
        ),
        (Template("", {"label": "x{{now"}), "label, at character 2: “{{” is not closed"),
        (Template("", {"properties": {"q": "{{random 9 1}}"}}), "“q”, at character 1: write it"),
        (Template("{{random 1}}"), "{{random 1 100}}"),
        (Template("{{letters 9999999999}}"), "up to 1 MiB"),
        (Template("{{__import__('os')}}"), "no placeholder"),
        (Template([Slot("integer", "{{uuid}}")]), "Value 1 is not a valid integer"),
    ],
)
def test_a_mistake_is_named_with_its_place(template, words):
    with pytest.raises(InvalidMessage, match=re.escape(words)):
        template.maker()(1)


@pytest.mark.parametrize(
    "body",
    [
        "{{{a}} {{counter}}\r\n",
        "a\nb\r\n\0",
        gzip.compress(b"x"),
        {"k": "{{", "d": Decimal(1)},
        None,
    ],
    ids=["text", "odd text", "bytes", "map", "none"],
)
def test_a_template_saved_from_a_message_gives_that_message(folder, body):
    properties = EVERY_TYPE | {"braces": "{{uuid}}", "deep": ["{{"]}
    message = Message(body, label="{{", properties=properties, acknowledge=Acknowledge.ARRIVAL)
    folder.save("copy", Template.of(message))
    made = folder.load("copy").maker()(1)
    assert (made, repr(made.properties)) == (message, repr(properties))


def test_templates_are_kept_by_name_whatever_its_case(folder):
    template = Template("x", {"properties": {"n": Slot("integer", "{{counter}}")}})
    for name in ("Orders é & co.", "..", "ORDERS É & CO."):
        folder.save(name, template)
    assert folder.names() == ["..", "Orders é & co."]
    assert folder.load("orders é & co.").maker()(3).properties == {"n": 3}
    folder.delete("..")
    with pytest.raises(InvalidSetting, match=r"no template “\.\.”\. These exist: Orders"):
        folder.load("..")


@pytest.mark.parametrize("name", ["", "../up", "a\nb", "a\0", "x" * 61])
def test_a_name_that_no_file_can_have_is_refused(folder, name):
    with pytest.raises(InvalidSetting, match="name"):
        folder.save(name, Template())


def test_a_damaged_file_is_named(folder, private_home):
    folder.save("a", Template())
    (private_home / "templates" / "a.template").write_bytes(b"\x01")
    with pytest.raises(MessagingError, match="“a” is damaged"):
        folder.load("a")
