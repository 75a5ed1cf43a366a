"""The lab's window: the list of the lessons, or one of them; and presenting it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent, QKeySequence, QMouseEvent, QShortcut
from PySide6.QtWidgets import QFrame, QMenu, QStackedLayout, QWidget

from engine.files import save_body
from engine.lab.lesson import lessons, load
from explorer.features.help.commands import open_manual
from explorer.features.lab.controller import LessonController, Phase
from explorer.features.lab.lesson_list import LessonList
from explorer.features.lab.lesson_view import LessonView
from explorer.features.lab.painting import as_png, as_svg
from explorer.widgets.basics import ElidedLabel, column, panel, plain_title, row, tool_button
from explorer.widgets.file_dialogs import ask_for_file
from explorer.widgets.menus import menu_button
from explorer.widgets.notices import Banner

_TITLE = "QueueScope Lab"
_PICTURES = {"PNG": as_png, "SVG": as_svg}


class LabWindow(QWidget):
    """The lab's own window, which closes with the main one."""

    def __init__(self, main: QWidget) -> None:
        super().__init__(main, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.controller = controller = LessonController(self)
        self.problem = Banner("error", closable=True)
        self.lesson_list, self.lesson_view = LessonList(self.ask_for_lesson), LessonView(controller)
        self.title = ElidedLabel("strong")
        self.tabs = tool_button("columns", "Depths, Python or Names (T)", self.lesson_view.next_tab)
        self.bar = self._make_bar()
        self.blank = panel(column(), "blank")
        page = column(self.bar, self.lesson_view, spacing=0)
        page.setStretch(1, 1)
        self._lesson_page = panel(page)
        self._pages = QStackedLayout()
        for each in (self.lesson_list, self._lesson_page, self.blank):
            self._pages.addWidget(each)
        self.setLayout(column(self.problem, self._pages, spacing=0))
        self.setWindowTitle(_TITLE)
        self.resize(QSize(1280, 720).boundedTo(self.screen().availableSize() * 0.95))
        self._bind_keys()
        self.lesson_list.chosen.connect(controller.open)
        controller.changed.connect(self._follow)
        controller.failed.connect(self.problem.say)
        controller.player_thread.run(lessons, self.lesson_list.add_lessons)
        main.installEventFilter(self)

    def ask_for_lesson(self) -> None:
        """Asks for a lesson's file, and opens it."""

        def read(path: Path) -> None:
            self.controller.player_thread.run(lambda: load(path), self.controller.open)

        ask_for_file(self, "Open Lesson File", read, "Lessons (*.toml);;All files (*)")

    def present(self, is_on: bool) -> None:
        """Enters or leaves full screen."""
        state, full = self.windowState(), Qt.WindowState.WindowFullScreen
        self.setWindowState(state | full if is_on else state & ~full)
        self.lesson_view.stage.setFocus()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.WindowStateChange:
            self.lesson_view.set_large(self.isFullScreen())
            self.tabs.setVisible(self.isFullScreen())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Closes the lab when the main window hides, which it does once it is sure to close."""
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.close()
        return False

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stops the threads. The player's first removes the scratch nodes; an exit waits for it."""
        self.controller.close()
        self.controller.player_thread.stop()
        self.controller.dry_run_thread.stop()
        self.lesson_view.shut_down()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handles Space, which is no shortcut so that it can still press a button."""
        if event.key() == Qt.Key.Key_Space:
            is_slide = self.isFullScreen()
            self._on_key(self.controller.forward if is_slide else self.lesson_view.controls.toggle)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._on_key(lambda: None)

    def _make_bar(self) -> QFrame:
        export = menu_button("export", "Export the stage as a picture", self._offer_exports)
        leave = tool_button("learn", "All lessons (Ctrl+L)", self.controller.close)
        present = tool_button(
            "present", "Full screen, for a projector (F5)", self._toggle_presenting
        )
        self.tabs.hide()
        buttons = {"Lessons": leave, "Tabs": self.tabs, "Export": export, "Present": present}
        for text, each in buttons.items():
            each.setText(text)
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        parts = (leave, self.title, self.lesson_view.controls, self.tabs, export, present)
        return panel(row(*parts, margins=(8, 5, 8, 6)), "bar")

    def _bind_keys(self) -> None:
        controller = self.controller
        for keys, run in (
            ("Right PgDown", controller.forward),
            ("Left PgUp", controller.back),
            ("Home", controller.restart),
            ("P", self.lesson_view.controls.toggle),
            ("T", self.lesson_view.next_tab),
            ("F5 Shift+F5", self._toggle_presenting),
            ("Esc", partial(self.present, False)),
            ("B .", self._go_blank),
            ("Ctrl+L", controller.close),
        ):
            self._bind(keys, partial(self._on_key, run))
        self._bind("Ctrl+O", self.ask_for_lesson)
        self._bind("Ctrl+W", self.close)
        self._bind("Shift+F1", partial(open_manual, self, controller.player_thread, "lab"))

    def _bind(self, keys: str, run: Callable[[], object]) -> None:
        shortcut = QShortcut(self)
        shortcut.setKeys([QKeySequence(key) for key in keys.split()])
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(run)

    def _on_key(self, run: Callable[[], object]) -> None:
        """Runs a key's command. On a blank screen, any key only brings the lesson back."""
        if self.blank.isVisible():
            self._show_page(self._lesson_page)
        elif self.lesson_view.isVisible():
            run()

    def _toggle_presenting(self) -> None:
        self.present(not self.isFullScreen())

    def _go_blank(self) -> None:
        self.controller.pause()
        self._show_page(self.blank)

    def _show_page(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        (self.lesson_view.stage if page is self._lesson_page else page).setFocus()

    def _follow(self) -> None:
        controller = self.controller
        if controller.phase is Phase.CLOSED:
            self.problem.say("")
            self.lesson_view.stage.clear()
            self.setWindowTitle(_TITLE)
            self.present(False)
            self._show_page(self.lesson_list)
            self.lesson_list.focus_first()
        elif self._pages.currentWidget() is self.lesson_list:
            self.title.setText(controller.lesson.title)
            self.setWindowTitle(plain_title(f"{controller.lesson.title} – {_TITLE}"))
            self._show_page(self._lesson_page)
        elif controller.phase is Phase.WORKING:
            self.problem.say("")

    def _offer_exports(self, menu: QMenu) -> None:
        for kind in _PICTURES:
            menu.addAction(f"As {kind}…", partial(self._export, kind))

    def _export(self, kind: str) -> None:
        controller, stage, ending = self.controller, self.lesson_view.stage, kind.lower()
        controller.pause()
        picture = _PICTURES[kind](stage.frame(), stage.legend)
        ask_for_file(
            self,
            "Export the Stage",
            lambda path: controller.player_thread.run(lambda: save_body(path, picture)),
            f"{kind} pictures (*.{ending})",
            f"{controller.lesson.name}-{controller.number}.{ending}",
        )


def open_lab(main: QWidget) -> LabWindow:
    """Brings this main window's lab to the front, and makes it if there is none."""
    labs = (each for each in main.children() if isinstance(each, LabWindow) and each.isVisible())
    lab = next(labs, None) or LabWindow(main)
    lab.setWindowState(lab.windowState() & ~Qt.WindowState.WindowMinimized)
    lab.show()
    lab.raise_()
    lab.activateWindow()
    return lab
