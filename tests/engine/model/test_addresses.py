import pytest

from engine import InvalidAddress, QueueExists, QueueKind, QueueNotFound

BAD_NAMES = [
    *("", " a", "a ", "a\n", "a\0b", "a;b", "a+b", "a,b", 'a"b', "a\\b", "a" * 125, "\ud800"),
    *(".", "private$", "SYSTEM$", "topic$", "journal$", "label:x", "public=x", None, 7),
    *("orders;journal", "topic$\\prices", "private$\\", "private$\\a\\b"),
    *("ſystem$", "orders\u037ejournal"),  # these compare equal to system$ and orders;journal
]


@pytest.mark.parametrize(
    "name", ["a/b", "it's", "<b>x</b>", "a&b", "%_", "..", "📦", "注文", "a b", "x" * 124]
)
def test_an_odd_name_is_kept_as_typed_and_fully_manageable(node, name):
    node.create_queue(name).send("hello")
    assert [info.name for info in node.list_queues()] == [name]
    assert node.open(name).receive().text == "hello"
    node.delete_queue(name)
    assert not node.exists(name)


def test_a_bad_name_is_refused_and_makes_nothing(node):
    for name in BAD_NAMES:
        with pytest.raises(InvalidAddress):
            node.create_queue(name)
        with pytest.raises(InvalidAddress):
            node.create_topic(name)
    assert node.list_queues() == node.list_topics() == []


def test_names_ignore_case_and_the_composition_of_accents(node):
    node.create_queue("Caf\u00e9")
    assert node.open("CAFE\u0301").address == "Caf\u00e9"
    with pytest.raises(QueueExists, match="Caf\u00e9"):
        node.create_queue("cafe\u0301")


def test_public_and_private_queues_of_one_name_are_distinct(node, orders):
    node.create_queue(r".\PRIVATE$\orders").send("secret")
    assert [(info.kind, info.name, info.depth) for info in node.list_queues()] == [
        (QueueKind.PUBLIC, "orders", 0),
        (QueueKind.PRIVATE, "orders", 1),
    ]


def test_every_form_of_address_leads_to_its_queue(node):
    guid = node.create_queue("orders", label="Billing").info().guid
    node.create_queue(r"private$\orders")
    node.create_topic("prices").subscribe("audit")
    forms = {
        "orders": [
            *(r".\orders", r"SHOP\Orders", r"localhost\orders", "Label:Billing", f"PUBLIC={guid}"),
            *(r"DIRECT=OS:shop\orders", r"FormatName:direct=tcp:127.0.0.1\orders"),
        ],
        r"private$\orders": [r".\Private$\orders", r"DIRECT=OS:.\PRIVATE$\orders"],
        "orders;journal": ["orders;JOURNAL", r".\orders\Journal$", f"PUBLIC={guid};JOURNAL"],
        "orders;deadletter": [r"shop\orders;deadletter"],
        "system$;journal": [r".\Journal$", f"MACHINE={node.guid};JOURNAL"],
        "system$;deadletter": [
            *(r"shop\Deadletter$", r".\XactDeadletter$", r"DIRECT=OS:shop\SYSTEM$;DEADXACT"),
        ],
        r"topic$\prices": ["prices", r".\TOPIC$\prices"],
        r"topic$\prices\audit": [r"shop\topic$\prices\AUDIT"],
    }
    for address, spellings in forms.items():
        assert {node.open(spelling).address for spelling in spellings} == {address}
    for info in node.describe():
        for spelling in (info.address, info.path, info.format_name):
            assert node.open(spelling).address == info.address


@pytest.mark.parametrize(
    "address", ["PUBLIC=x", r"PRIVATE=x\1", "DIRECT=orders", "MACHINE=", "system$", "orders;x"]
)
def test_a_malformed_address_is_refused(node, address):
    with pytest.raises(InvalidAddress):
        node.open(address)


@pytest.mark.parametrize("address", ["missing", r"elsewhere\orders", "label:", "missing;journal"])
def test_an_address_that_leads_nowhere_is_not_found(node, orders, address):
    assert not node.exists(address)
    with pytest.raises(QueueNotFound):
        node.open(address)


def test_a_shared_label_is_no_address(node):
    for name in "ab":
        node.create_queue(name, label="same")
    with pytest.raises(InvalidAddress, match="2 queues"):
        node.open("label:same")
