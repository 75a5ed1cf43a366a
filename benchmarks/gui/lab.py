"""Times the lab's real window. Without a display, it runs offscreen."""

import os
import statistics
import sys
import tempfile
from time import perf_counter

from PySide6.QtCore import QEventLoop, QSize

from engine import Message
from explorer.shell.app import start

OPENING_BUDGET_MILLISECONDS, FRAME_BUDGET_MILLISECONDS = 500, 16
IN_FLIGHT, FRAMES = 200, 300
ALL_SET_OUT = 0.81  # of the transition


def until(condition):
    while not condition():
        QEventLoop().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def milliseconds(work):
    began = perf_counter()
    work()
    return (perf_counter() - began) * 1000


def report(what, figures, budget):
    median, worst = statistics.median(figures), max(figures)
    print(f"{what:<52} median {median:6.1f} ms   worst {worst:6.1f} ms   budget {budget} ms")


def open_lesson(lab, card):
    """From the click to the first picture."""
    card.click()
    until(lab.lesson_view.isVisible)
    lab.repaint()


def crowd(scene):
    """Messages of all looks, spread over the scene's wires."""
    from engine.lab.scene import Flight, Motion, Piece, Transition

    motions = [each for each in Motion if each is not Motion.FAILS]

    def flight(n):
        message = Message(f"Order {n % 100}", id=str(n), priority=n % 10, express=n % 3 == 0)
        ends = scene.wires[n % len(scene.wires)]
        return Flight(*ends, Piece("", "", message), motions[n % len(motions)])

    return Transition(tuple(map(flight, range(IN_FLIGHT))), scene, "A remark changes the scenery.")


def frames(lab):
    """Those of one transition. The first draws the scenery, and each look as it sets out."""
    playback, stage = lab.controller.playback, lab.lesson_view.stage
    playback.show(playback.transition.scene)
    lab.repaint()
    playback.load([crowd(playback.transition.scene)])
    for number in range(FRAMES):
        playback.progress = number / FRAMES
        yield milliseconds(stage.repaint)
    assert sum(bool(token.motion) for token in stage.frame().tokens) == IN_FLIGHT


def timed_opening(lab, card):
    until(
        lambda: lab.controller.dry_run_thread.idle
    )  # a reader stays in a lesson for longer than that
    return milliseconds(lambda: open_lesson(lab, card))


def main():
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as home:
        os.environ["QUEUESCOPE_HOME"] = home
        _, window = start(None)
        until(lambda: window.charts.plots)
        began = perf_counter()
        window.commands["lab.lessons"].trigger()
        from explorer.features.lab.window import open_lab

        lab = open_lab(window)
        lab.resize(1280, 720)
        until(lambda: lab.lesson_list.cards)
        print(f"The list of the lessons, from the menu: {(perf_counter() - began) * 1000:.0f} ms")
        openings = [timed_opening(lab, card) for card in lab.lesson_list.cards]
        report("Opening a lesson", openings, OPENING_BUDGET_MILLISECONDS)
        until(lambda: lab.controller.dry_run_thread.idle)
        for size in (QSize(1280, 720), QSize(1920, 1080)):
            lab.resize(size)
            times, full = list(frames(lab)), round(ALL_SET_OUT * FRAMES)
            what = f"A frame with {IN_FLIGHT} in flight, {size.width()}x{size.height()}"
            report(what, times[full:], FRAME_BUDGET_MILLISECONDS)
            report("  the transition's first frame", times[:1], FRAME_BUDGET_MILLISECONDS)
            report("  while they set out", times[1:full], FRAME_BUDGET_MILLISECONDS)
            lab.resize(size - QSize(8, 8))
            print(f"  all drawn anew at another size: {milliseconds(lab.repaint):.1f} ms")
        window.close_anyway()


if __name__ == "__main__":
    main()
