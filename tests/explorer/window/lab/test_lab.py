from itertools import combinations, pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMenu

from engine.lab.lesson import lessons
from engine.lab.player import Player
from explorer.features.inspector.field_menu import add_list_commands
from explorer.features.lab.captions import captions
from explorer.features.lab.controller import Phase
from explorer.features.lab.layout import StageLayout, plan
from explorer.features.lab.marks import Mark
from explorer.features.lab.painting import remark
from explorer.features.lab.routes import cross
from tests.explorer.window.driver import elsewhere, pixels
from tests.explorer.window.lab.driver import LabDriver

STAGE = QSize(946, 680)  # in a window of 1280 by 720
BLUE = "#0072b2"
LESSON = """
title = "<b>Orders</b> & more"
summary = "<i>Plain</i> text."
names = { msmq = "Private queue", jms = "Destination", ibm_mq = "Local queue" }

[cast]
broker = { is = "node" }
shop = { is = "producer", at = [0, 0] }
orders = { is = "queue", at = [1, 0] }
packer = { is = "consumer", at = [2, 0], reads = "orders" }

[cast.clerk]
is = "consumer"
at = [2, 1]
reads = "orders"
choices.Take = [{ do = "receive", who = "clerk" }]
choices.Leave = [{ do = "peek", who = "clerk" }]

[[step]]
title = "Send"
text = "One order."
deeds = [{ do = "send", who = "shop", to = "orders", text = "Order 1", trace = true }]
expect.orders.depth = 7

[[step]]
title = "Overtake"
text = "Priority wins."
question = { text = "Which is first?", choices = ["Order 1", "Order 2"], answer = 1 }
deeds = [{ do = "send", who = "shop", to = "orders", text = "Order 2", priority = 9 }]

[[step]]
title = "Decide"
text = "You are the clerk."
asks_user = "clerk"
deeds = [{ do = "decide", who = "clerk", choice = "Take" }]
"""


@pytest.fixture
def lab(start, tmp_path):
    (tmp_path / "orders.toml").write_text(LESSON)
    ui = start()
    ui.menu("Learn", "Open Lesson File")
    ui.choose_file(tmp_path / "orders.toml")
    lab = LabDriver(ui)
    lab.reaches(Phase.RESTING)
    return lab


def test_the_start_does_not_import_the_lab():
    code = "import sys, explorer.shell.app; print([each for each in sys.modules if '.lab' in each])"
    # The menus need the lab's commands, which import the rest when one is run.
    assert elsewhere(code).strip() == "['explorer.features.lab', 'explorer.features.lab.commands']"


def test_the_welcome_leads_to_the_lessons_and_a_bad_file_says_where(start, tmp_path):
    ui = start()
    ui.push(ui.content, "Learn with Lessons")
    lab = LabDriver(ui)
    cards = lab.window.lesson_list.cards
    assert [each.accessibleName() for each in cards] == [each.title for each in lessons()]
    (tmp_path / "bad.toml").write_text(LESSON.replace('to = "orders"', 'to = "odrers"'))
    ui.push(lab.window, "Open Lesson File")
    ui.choose_file(tmp_path / "bad.toml")
    ui.reads(lab.window.problem, "bad.toml: step 1")
    ui.click(cards[0])
    lab.reaches(Phase.RESTING)
    assert (lab.narration.title.text(), lab.window.problem.text()) == (lessons()[0].title, "")
    assert lab.stage.size().toTuple() == pytest.approx(STAGE.toTuple(), abs=10)


def test_steps_a_question_and_going_back(lab):
    assert lab.narration.title.text() == "<b>Orders</b> & more"
    assert (pixels(lab.stage, BLUE), lab.status("orders")) == (0, "")
    lab.step(2)
    assert lab.row("orders") == ["Order 1"]
    assert pixels(lab.stage, BLUE) > 500
    assert (lab.narration.text.text(), lab.options()) == ("Which is first?", ["Order 1", "Order 2"])
    lab.press("1")
    lab.land()
    assert lab.narration.verdict.text() == "✗ No. The answer: Order 2"
    assert lab.row("orders") == ["Order 1", "Order 2"]  # the head is on the consumers' side
    assert lab.reference.depths.series["orders"][-1][1] == 2
    assert "priority=9" in lab.reference.code.toPlainText()
    lab.press("Left")
    lab.reaches(Phase.RESTING)
    assert (lab.narration.place.text(), lab.row("orders")) == ("Step 1 of 3", ["Order 1"])
    assert max(depth for _, depth in lab.reference.depths.series["orders"]) == 1
    lab.ui.click(lab.controls.restart)
    lab.ui.sees(lambda: lab.row("orders"), [])


def test_the_legend_and_the_misses_are_known_from_the_start(lab):
    lab.ui.reads(lab.narration.misses, "Step 1 (Send): orders.depth is 1, not 7.")
    assert lab.stage.legend >= {Mark.MESSAGE, Mark.PRIORITY}
    lab.step()
    assert lab.narration.misses.text().endswith(":\norders.depth is 1, not 7.")
    lab.press("Home")
    lab.reaches(Phase.RESTING)
    lab.do("packer", "Peek")
    lab.land()
    lab.step()
    assert lab.narration.misses.isHidden()


def test_play_waits_only_for_the_user_whose_decision_replaces_the_scripts(lab):
    lab.ui.fill(lab.controls.speed, "4×")
    lab.ui.click(lab.controls.play)
    lab.reaches(Phase.ASKING)
    lab.ui.click(lab.narration.options[1])
    lab.ui.reads(lab.narration.verdict, "✓ Right: Order 2")
    lab.reaches(Phase.INVITING)
    assert lab.options() == ["Take", "Leave"]
    lab.ui.click(lab.narration.options[1])
    lab.ui.until(lambda: lab.controller.is_over)
    assert (lab.status("orders"), lab.controls.play.text()) == ("2 messages", "Play")


def test_a_click_opens_the_real_message_in_flight_or_at_rest(lab, monkeypatch):
    lab.press("Right")
    lab.freeze(0.35)
    assert lab.row("orders") == []
    lab.click_at(lab.token("Order 1").at)
    dialog = lab.ui.dialog()
    monkeypatch.setattr(type(lab.ui), "inspector", dialog.inspector)
    lab.ui.sees(lab.ui.body, "Order 1")
    lab.ui.shows(dialog.inspector.history.table, 3, "orders", "orders")
    assert (dialog.workspace.open_nodes, len(lab.ui.workspace.open_nodes)) == ([], 1)
    lab.ui.press("Esc", dialog)
    lab.step(3)
    lab.click_at(lab.token("Order 2").at)
    assert lab.ui.properties()["Priority"] == ("header", "9")
    menu = QMenu()
    add_list_commands(menu, dialog.workspace, None)
    assert menu.isEmpty()  # there is no list to filter


def test_stepping_in_by_mouse_and_keyboard(lab):
    for text in ("Box", "Bag"):
        lab.do("shop", "Send a burst of 10")
        lab.ui.fill(lab.ui.dialog().text, text)
        lab.ui.submit(lab.ui.dialog())
        lab.land()
    assert lab.row("orders") == [f"Box {n}" for n in range(9, 0, -1)]
    assert lab.words("orders") == ["orders", "20 messages", "+11"]
    lab.press("Up", "Up", "Return")
    lab.choose("Receive")
    lab.land()
    assert (lab.status("packer"), lab.row("orders")[-1]) == ("1 done", "Box 2")
    lab.do("broker", "Cut the power")
    lab.land()
    assert lab.status("broker") == "no power"
    lab.ui.click(lab.controls.jump)
    lab.choose("Jump 1 minute ahead")
    lab.land()
    assert lab.controls.clock.text() == "0:01:00"
    (jump,) = lab.reference.depths.jumps
    assert jump > 0.4  # what came before it keeps its room


def test_a_clicker_works_a_presentation(lab):
    usual = lab.narration.text.fontMetrics().height()
    lab.press("F5")
    assert lab.window.isFullScreen()
    assert lab.narration.text.fontMetrics().height() > usual
    for key in ("PgDown", "Space"):
        lab.press(key)
        lab.land()
    assert lab.narration.title.text() == "What happens next?"
    for tab in ("Depths", "Python", "Names"):
        lab.press("T")
        assert lab.reference.isVisible()
        assert lab.reference.tabText(lab.reference.currentIndex()) == tab
    lab.press("T")
    assert lab.reference.isHidden()
    lab.press("B")
    assert pixels(lab.window, "black") == lab.window.width() * lab.window.height()
    lab.press("PgUp")
    assert (lab.stage.isVisible(), lab.narration.place.text()) == (True, "Step 2 of 3")
    lab.press("PgUp", "Esc")
    assert (lab.window.isFullScreen(), lab.narration.place.text()) == (False, "Step 1 of 3")


def test_the_pictures_the_program_and_the_names(lab, tmp_path):
    lab.step()
    for kind in ("PNG", "SVG"):
        lab.ui.push(lab.window.bar, "Export")
        lab.choose(f"As {kind}")
        lab.ui.choose_file(tmp_path / "stage")
    lab.ui.until(lambda: lab.controller.player_thread.idle)
    image, (x, y) = QImage(str(tmp_path / "stage.png")), lab.token("Order 1").at
    spot = QPointF(x - 10, y) * 2 * lab.stage.frame().layout.scale
    assert (image.size(), image.pixelColor(spot.toPoint()).name()) == (lab.stage.size() * 2, BLUE)
    drawing = ElementTree.parse(tmp_path / "stage.svg")
    assert {"Shop", "1 message", "1"} <= {each.text for each in drawing.iterfind(".//{*}text")}
    assert drawing.find(".//{*}image") is None
    lab.ui.turn_to(lab.reference.code)
    lab.ui.push(lab.reference, "Whole Program")
    lab.ui.submit(lab.ui.dialog())
    assert "priority=9" in QApplication.clipboard().text()
    assert lab.reference.names["IBM MQ"].text() == "Local queue"


@pytest.mark.parametrize("closed", ["the lesson", "the lab", "the main window"])
def test_closing_removes_the_scratch_nodes(lab, closed):
    folder = Path(lab.controller.report.nodes["broker"].location).parent
    assert folder.is_dir()
    lab.press("Right")
    if closed == "the main window":
        lab.ui.press("Ctrl+Q")
    else:
        lab.press("Ctrl+L" if closed == "the lesson" else "Ctrl+W")
    lab.ui.until(lambda: not folder.exists())


def faults_of_layout(layout, scene):
    boxes, figures = layout.boxes, {each.id: each for each in scene.figures}
    for a, b in combinations(scene.figures, 2):
        is_on_it = a.id == b.node or b.id == a.node
        if boxes[a.id].intersects(boxes[b.id]) and not is_on_it:
            yield f"{a.id} overlaps {b.id}"
    for id, box in boxes.items():
        if not layout.room.contains(box) or any(
            map(box.intersects, (layout.header, layout.footer))
        ):
            yield f"{id} is cut off"
    cards = {id: box for id, box in boxes.items() if figures[id].at} | layout.nameplates
    for wire, way in layout.wires.items():
        for a, b in pairwise(way):
            line = QRectF(QPointF(*a), QPointF(*b)).normalized().adjusted(-1, -1, 1, 1)
            crossed = {id for id, box in cards.items() if box.intersects(line)} - {*wire}
            yield from (f"the wire {wire} crosses {id}" for id in crossed)
    for (one, way), (other, other_way) in combinations(layout.wires.items(), 2):
        stretches = product(pairwise(way), pairwise(other_way))
        if {*one}.isdisjoint(other) and any(cross(*a, *b) for a, b in stretches):
            yield f"the wires {one} and {other} cross"


def faults_of_texts(layout, scene, words):
    texts = [text for figure in scene.figures for text in captions(layout, figure)]
    texts += [remark(layout, words)]
    yield from (f"“{each.words}” is cut" for each in texts if each.fitted()[0] != each.words)
    for a, b in combinations(texts, 2):
        if a.box.intersects(b.box):
            yield f"“{a.words}” overlaps “{b.words}”"


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_nothing_on_a_lessons_stage_overlaps_or_is_cut_off(lesson):
    with Player(lesson) as player:
        shown = [(player.scene(), "")]
        shown += [
            (transition.scene, transition.remark)
            for _ in lesson.steps
            for transition in player.step()
        ]
    faults, layout = set(), None
    for scene, words in shown:
        if not layout or layout.plan != plan(scene):
            layout = StageLayout(scene, STAGE)
            assert layout.scale > 0.8
            faults.update(faults_of_layout(layout, scene))
        faults.update(faults_of_texts(layout, scene, words))
    assert faults == set()
