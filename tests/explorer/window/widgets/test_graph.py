import random
from itertools import combinations

import pytest
from PySide6.QtCore import QPoint, QSizeF, Qt
from PySide6.QtTest import QTest

from explorer.widgets.graph.layout import Edge, lay_out
from explorer.widgets.graph.model import Arrow, Box, Fold, Graph
from explorer.widgets.graph.view import GraphView
from tests.explorer.window.driver import LEFT, PLAIN


def graph(*pairs, detail="", warned=()):
    names = dict.fromkeys(name for pair in pairs for name in pair)
    boxes = [Box(name, name, detail, "queue", has_warning=name in warned) for name in names]
    return Graph(boxes, [Arrow(*pair, "key", detail) for pair in pairs], pairs[0][0])


@pytest.fixture
def view(qtbot):
    qtbot.addWidget(view := GraphView("Test"))
    view.resize(800, 400)
    view.show()
    return view


def middle(view, id):
    return view.rect_of(id).center().toPoint()


@pytest.mark.parametrize("seed", range(10))
def test_nothing_overlaps_and_arrows_join_their_boxes_despite_cycles(qapp, seed):
    chance = random.Random(seed)
    sizes = {id: QSizeF(chance.randint(100, 200), 44) for id in range(10)}
    edges = [Edge(*chance.choices(range(10), k=2), QSizeF(60, 20)) for _ in range(18)]
    layout = lay_out(sizes, edges)
    rects = [*layout.boxes.values(), *layout.labels]
    assert not any(one.intersects(other) for one, other in combinations(rects, 2))
    assert all(map(layout.bounds.contains, rects))
    for edge, path, label in zip(edges, layout.paths, layout.labels, strict=True):
        assert layout.boxes[edge.source].contains(path.pointAtPercent(0))
        assert layout.boxes[edge.target].contains(path.currentPosition())
        assert path.controlPointRect().adjusted(-1, -1, 1, 1).contains(label.center())


def test_the_last_arrow_of_a_loop_runs_back_and_new_details_move_nothing(view):
    view.present(graph("ab", "bc", "ca"))
    assert middle(view, "a").x() < middle(view, "b").x() < middle(view, "c").x()
    QTest.keyClick(view, Qt.Key.Key_Plus)
    places = [view.rect_of(id) for id in "abc"]
    view.present(graph("ab", "bc", "ca", detail="1,234,567 a second", warned="b"))
    assert [view.rect_of(id) for id in "abc"] == places


def test_a_crowd_is_folded_but_for_its_warnings_and_unfolds(view):
    view.present(graph(*(("hub", f"q{n}") for n in range(2000)), warned={"q1999"}))
    titles = [box.title for box in view.graph.boxes]
    assert titles == ["hub", *(f"q{n}" for n in range(9)), "q1999", "and 1,990 more"]
    view.fit()
    QTest.mouseDClick(view.viewport(), LEFT, PLAIN, middle(view, Fold("hub", True)))
    assert view.graph.boxes[-1].title == "and 1,960 more"


def test_keys_and_clicks_choose_and_open_boxes(view):
    view.present(graph("ab", "ac"))
    opened = []
    view.opened.connect(lambda box: opened.append(box.id))
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(view, key)
    QTest.mouseDClick(view.viewport(), LEFT, PLAIN, middle(view, "b"))
    assert opened == ["c", "b"]
    QTest.mouseClick(view.viewport(), LEFT, PLAIN, middle(view, "a"))
    assert view.current.id == "a"
    QTest.mouseClick(view.viewport(), LEFT, PLAIN, QPoint(2, 2))
    assert view.current is None


def test_a_long_graph_stays_legible_and_is_dragged_or_fitted(view):
    view.present(graph("ab", "bc", "cd", "de", "ef", "fg"))
    start = middle(view, "a")
    assert view.viewport().rect().contains(start)
    assert not view.viewport().rect().contains(middle(view, "g"))
    QTest.mousePress(view.viewport(), LEFT, PLAIN, QPoint(300, 5))
    QTest.mouseMove(view.viewport(), QPoint(200, 5))
    QTest.mouseRelease(view.viewport(), LEFT, PLAIN, QPoint(200, 5))
    assert middle(view, "a") == start - QPoint(100, 0)
    QTest.keyClick(view, Qt.Key.Key_0)
    assert all(view.viewport().rect().contains(middle(view, id)) for id in "abcdefg")
