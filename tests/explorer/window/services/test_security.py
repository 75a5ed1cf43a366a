import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine import Message
from engine.model.rights import Right
from engine.service import passwords, trust
from engine.service.logins import Logins
from engine.service.users import Users
from engine.signing import TRUSTED, sign, verify
from tests.engine.security.support import PASSWORD, caller, certificate_file
from tests.explorer.window.driver import rows


@pytest.fixture
def logins(node, private_home, monkeypatch):
    monkeypatch.setattr(passwords, "COST", 4)
    with Logins(node, private_home) as logins:
        yield logins


def security_page(ui):
    ui.go(None)
    ui.turn_to(ui.page("Security"))
    return ui.page("Security")


def add_clerk(ui, page):
    ui.click(page.new)
    editor = ui.dialog()
    ui.fill(editor.name, "<b>clerk")
    ui.fill(editor.password, PASSWORD)
    ui.refused(editor, "passwords differ")
    ui.fill(editor.repeated, PASSWORD)
    pattern, rights = editor.rows[0]
    ui.fill(rights.boxes[Right.RECEIVE], True)
    ui.refused(editor, "A pattern is")
    ui.fill(pattern, "orders.*")
    pattern.offer(["orders.*.eu"])
    pattern.completer().complete()
    QTest.keyClick(pattern.completer().popup(), Qt.Key.Key_Return)
    ui.until(lambda: ("<b>clerk", "Approved", "receive on orders.*") in rows(page.table))


def test_users_are_added_approved_and_deleted(ui, node, logins, tmp_path):
    page = security_page(ui)
    add_clerk(ui, page)
    logins.admit(caller(), "<b>clerk", PASSWORD).close()
    Users(node, tmp_path / "their home").add("visitor", PASSWORD, admin=True)
    ui.shows(page.table, 1, "Approved", "Awaits approval")
    ui.row(page.table, 1)
    ui.click(page.approve)
    prompt = ui.dialog()
    ui.reads(prompt.detail, "all, as an administrator")
    ui.submit(prompt)
    ui.shows(page.table, 1, "Approved", "Approved")
    ui.click(page.delete)
    ui.confirm("“visitor”")
    ui.sees(lambda: rows(page.table), [("<b>clerk", "Approved", "receive on orders.*")])


@pytest.mark.parametrize("is_admin", [True, False])
def test_on_a_remote_node_only_an_administrator_sees_users(
    start, node, serve, monkeypatch, is_admin
):
    served = serve(node)
    logins = served.logins
    logins.add("operator", PASSWORD, is_admin)
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    ui = start(f"queuescope://operator@127.0.0.1:{served.port}")
    ui.until(lambda: ui.workspace.open_node)
    page = security_page(ui)
    if is_admin:
        add_clerk(ui, page)
        assert logins.one("<b>clerk").approved
    else:
        ui.reads(page.table.empty, "Only an administrator may see the users")
        assert not page.new.isEnabled()
        assert not page.certificates.trust_own.isEnabled()


def test_a_queues_rights_and_demands_are_edited_in_its_properties(ui, orders, logins):
    logins.add("clerk", PASSWORD)
    logins.grant("clerk", "ord*", Right.PEEK)
    logins.grant("clerk", "orders", Right.MANAGE)
    ui.tool("Properties")
    dialog = ui.dialog()
    boxes = ui.until(lambda: dialog.rights.rows)["clerk"].boxes
    assert (boxes[Right.PEEK].isChecked(), boxes[Right.PEEK].isEnabled()) == (True, False)
    ui.fill_in(boxes, send=True, manage=False)
    ui.fill_in(dialog.form.fields, require_signature=True, require_encryption=True)
    ui.submit(dialog)
    assert logins.one("clerk").grants == {"ord*": ("peek",), "orders": ("send",)}
    assert orders.info().settings.require_signature
    assert orders.info().settings.require_encryption


def test_the_inspector_follows_the_trust_in_a_signed_message(ui, node, orders):
    dialog = ui.compose("pay 5")
    ui.fill(dialog.signing.way, "With my own")
    ui.submit(dialog)
    ui.inspect(0)
    ui.reads(ui.inspector.verdict, "untrusted certificate")
    certificates = security_page(ui).certificates
    ui.click(certificates.trust_own)
    ui.confirm("Trust “CN=")
    ui.until(lambda: rows(certificates.table))
    orders.send_many([replace(orders.peek(), body=b"pay 6"), Message("plain")])
    ui.go("orders")
    for row, words in enumerate(["Verified: signed by “CN=", "signature is broken"]):
        ui.inspect(row)
        ui.reads(ui.inspector.verdict, words)
    ui.inspect(2)
    assert ui.inspector.verdict.isHidden()
    security_page(ui)
    ui.row(certificates.table, 0)
    ui.click(certificates.distrust)
    ui.confirm("Distrust “CN=")
    ui.sees(lambda: trust.trusted(node), {})


def test_a_request_is_signed_with_a_certificate_brought_along(ui, node, orders, tmp_path):
    dialog = ui.compose("ask")
    ui.fill(dialog.signing.way, "With another")
    ui.refused(dialog, "Choose the certificate")
    ui.fill(dialog.signing.certificate, certificate_file(tmp_path, "billing"))
    ui.fill(dialog.wait_for_reply, True)
    ui.click(dialog.ok)
    request = ui.until(orders.peek)
    assert verify(request, node.definitions(TRUSTED))[:2] == ("untrusted", "CN=billing")
    node.reply(request, "answer")
    ui.until(lambda: not ui.dialogs())


def test_an_edited_copy_has_no_signature(ui, orders, tmp_path):
    orders.send(sign(Message("pay 5"), certificate_file(tmp_path, "billing")))
    ui.inspect(0)
    ui.press("F2")
    dialog = ui.dialog()
    ui.fill(dialog.headers.fields["label"], "edited")
    ui.fill(dialog.replacing, False)
    ui.click(dialog.ok)
    ui.until(lambda: dialog.ok.text() == "Send" and dialog.ok.isEnabled())
    ui.submit(dialog)
    assert [bool(each.signature) for each in orders.browse()] == [True, False]
