"""The Tab key reaches the same stops in both directions, and comes round again."""

from engine.bodies import View
from tests.explorer.window.lab.driver import LabDriver


def stops(window, forwards):
    seen = []
    while window.focusNextPrevChild(forwards) and window.focusWidget() not in seen:
        seen.append(window.focusWidget())
    assert window.focusWidget() is seen[0], "the Tab key is trapped"
    return seen


def round_trip(window):
    forwards = stops(window, True)
    assert set(forwards) == set(stops(window, False))
    return forwards


def test_it_passes_through_each_view_of_a_body(ui, orders):
    orders.send('[{"qty": 1}, {"qty": 2}]')
    ui.until(ui.list.model().rowCount)
    ui.inspect(0)
    ui.until(ui.body)
    body = ui.inspector.body
    for view in (View.TEXT, View.TREE, View.TABLE, View.HEX):
        ui.until(body.modes[view].isVisible)
        ui.click(body.modes[view])
        ui.focus(ui.tree)
        wanted = [ui.content.messages.bar.text, ui.list, body.copy, body.stack.views[view]]
        wanted += [ui.window.feed.table, ui.tree]
        assert [each for each in round_trip(ui.window) if each in wanted] == wanted
        ui.focus(ui.tree)
        backwards = [each for each in stops(ui.window, False) if each in wanted]
        assert backwards == [*wanted[-2::-1], ui.tree]


def test_it_passes_through_each_page_of_a_node(ui):
    ui.go(None)
    tabs = ui.content.tabs
    for at in filter(tabs.isTabVisible, range(tabs.count())):
        tabs.setCurrentIndex(at)
        ui.focus(ui.tree)
        assert any(map(tabs.widget(at).isAncestorOf, round_trip(ui.window)))


def test_a_command_that_leads_to_a_page_puts_the_focus_in_its_list(ui):
    ui.focus(ui.tree)
    ui.window.commands["page.log"].trigger()
    ui.sees(ui.window.focusWidget, ui.page("Log").table)


def test_it_passes_through_the_shelf_of_lessons(ui):
    ui.menu("Learn", "Learn with Lessons")
    lab = LabDriver(ui).window
    assert lab.focusWidget() is lab.lesson_list.cards[0]
    assert set(lab.lesson_list.cards) < set(round_trip(lab))
