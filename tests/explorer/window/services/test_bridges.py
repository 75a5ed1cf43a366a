import pytest

from engine import connect
from engine.service.bridges.model import BRIDGES, Bridge, End
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import pixels, rows
from tests.explorer.window.services.test_automation import marks, page_of

pytestmark = pytest.mark.usefixtures("brisk_bridges")


@pytest.fixture
def inbox(tmp_path):
    with connect(tmp_path / "depot.mq") as far:
        yield far.create_queue("inbox")


def test_a_bridge_is_made_mapped_paused_edited_and_deleted(ui, node, orders, inbox):
    ui.open_node(inbox.node.location)
    ui.go(None, "shop")
    page = page_of(ui, "bridges")
    ui.reads(page.table.empty, "No bridges yet")
    ui.click(page.new)
    dialog = ui.dialog()
    ui.fill(dialog.source.queue, "orders")
    ui.fill(dialog.target.node, "shop")
    ui.fill(dialog.target.queue, "orders")
    ui.refused(dialog, "to itself")
    ui.fill(dialog.target.node, "depot")
    assert dialog.target.queue.completer().model().stringList() == ["inbox"]
    ui.refused(dialog, "has no queue “orders”")
    ui.fill(dialog.target.queue, "inbox")
    ui.submit(dialog)
    orders.send("a")
    row = ("orders to inbox", "Running", "1", "0", "orders", "inbox on depot.mq")
    ui.sees(lambda: rows(page.table), [row])
    assert inbox.receive().text == "a"

    inbox.configure(send_paused=True)
    orders.send("b")
    ui.row(page.table, 0)
    ui.reads(page.problem, "At the target: Sending to “inbox” is paused. Next try at")
    assert marks(ui, None) == ["1 bridge waiting"]
    network = page_of(ui, "network")
    ui.reads(network.map.accessibleDescription, "orders to inbox on depot.mq: waiting.")
    assert network.map.isVisible()
    assert pixels(network.map, THEME.colors.second_series) > 300

    ui.turn_to(page)
    ui.push(page, "Pause")
    ui.shows(page.table, 1, "Paused")
    inbox.configure(send_paused=False)
    ui.push(page, "Edit")
    dialog = ui.dialog()
    ui.fill_in(vars(dialog), name="<b>Night", selector="JMSPriority = 4")
    ui.submit(dialog)
    ui.shows(page.table, 0, "<b>Night")
    assert (orders.depth(), inbox.depth()) == (1, 0)
    ui.row(page.table, 0)
    ui.push(page, "Resume")
    ui.shows(page.table, 2, "2")
    ui.push(page, "Delete")
    ui.confirm("<b>Night")
    ui.sees(lambda: BRIDGES.read(node), [])


def test_someone_elses_bridge_is_shown_whole_before_it_runs(ui, node, orders, inbox):
    orders.send("a")
    BRIDGES.save(node, "theirs", Bridge(End("orders"), End("inbox", inbox.node.location)))
    node.define(BRIDGES.name, "wrong", "[")
    page = page_of(ui, "bridges")
    ui.shows(page.table, 1, "Awaits approval", "Malformed")
    assert marks(ui, None) == ["1 bridge malformed", "1 bridge to approve"]
    ui.row(page.table, 0)
    ui.push(page, "Approve")
    prompt = ui.dialog()
    assert inbox.node.location in prompt.particulars.toPlainText()
    assert inbox.depth() == 0
    ui.submit(prompt)
    ui.until(inbox.depth)
