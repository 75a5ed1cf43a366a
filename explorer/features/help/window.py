"""The window that shows the manual: its contents or search results beside the page."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence, QShortcut
from PySide6.QtWidgets import QSplitter, QTreeWidget, QTreeWidgetItem, QWidget

from engine.model.wording import counted
from explorer.features.help.manual import FRONT_PAGE, Manual, anchor
from explorer.features.help.page_view import PageView
from explorer.widgets.basics import column, label, panel, plain_tip, row, search_box, tool_button
from explorer.widgets.theme import THEME

_PLACE = Qt.ItemDataRole.UserRole


class HelpWindow(QWidget):
    """The manual, in a window that closes with its parent."""

    def __init__(self, parent: QWidget, manual: Manual) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self._manual = manual
        self._page: Path | None = None
        self._visited: list[tuple[Path, int]] = []  # with how far each was scrolled
        self.search = search_box("Search the manual")
        self.back = tool_button("undo", "Back (Alt+Left)", self._go_back)
        self.found = label(role="muted", wrap=True)
        self.entries = QTreeWidget()
        self.entries.setProperty("role", "contents")
        self.entries.setHeaderHidden(True)
        self.entries.setRootIsDecorated(False)
        self.entries.setWordWrap(True)
        self.entries.setIndentation(12)
        self.entries.setAccessibleName("Contents")
        self.view = PageView()
        self._lay_out()
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self._open_first)
        self.entries.currentItemChanged.connect(self._open_entry)
        self.view.anchorClicked.connect(self._follow)
        THEME.changed.connect(self._restyle)
        for key, act in (
            (QKeySequence(QKeySequence.StandardKey.Find), self.search.setFocus),
            (QKeySequence("Alt+Left"), self._go_back),
            (QKeySequence("Esc"), self.close),
        ):
            QShortcut(key, self).activated.connect(act)
        self._list()

    def open_page(self, name: str) -> None:
        """Comes to the front, at a page such as "bridges"."""
        self.search.clear()
        self.show()
        self._go(self._manual.path(name))
        self.raise_()
        self.activateWindow()
        self.search.setFocus()

    def _lay_out(self) -> None:
        side = column(row(self.back, self.search), self.found, self.entries, margins=(8, 8, 4, 0))
        splitter = QSplitter()
        splitter.setHandleWidth(1)
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(panel(side))
        splitter.addWidget(self.view)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([300, 800])
        self.setLayout(column(splitter))
        self.resize(QSize(1100, 780).boundedTo(self.screen().availableSize() * 0.9))

    def _list(self) -> None:
        """Fills the side with the contents, or with what the search finds."""
        self.entries.blockSignals(True)
        self.entries.clear()
        if words := self.search.text().split():
            sections = self._manual.search(self.search.text())
            self.found.setText(counted(len(sections), "section") if sections else "Nothing found")
            for each in sections:
                text = (
                    f"{each.title} ▸ {each.heading}" if each.heading != each.title else each.title
                )
                item = _entry(self.entries, text, each.page, anchor(each.heading))
                item.setToolTip(0, plain_tip(each.excerpt(words[0])))
        else:
            _entry(self.entries, "Front page", self._manual.path(FRONT_PAGE))
            for heading, pages in self._manual.contents.items():
                group = _group(self.entries, heading)
                for page in pages:
                    _entry(group, self._manual.title(page), page)
            self.entries.expandAll()
        self.entries.blockSignals(False)
        self.found.setVisible(bool(words))
        self._mark_page()

    def _mark_page(self) -> None:
        if self.search.text().strip():
            return
        anywhere = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
        for item in self.entries.findItems("", anywhere):
            if item.data(0, _PLACE) == f"{self._page}#":
                self.entries.blockSignals(True)
                self.entries.setCurrentItem(item)
                self.entries.blockSignals(False)

    def _open_first(self) -> None:
        if self.entries.topLevelItemCount():
            self.entries.setCurrentItem(self.entries.topLevelItem(0))
            self.entries.setFocus()

    def _open_entry(self, item: QTreeWidgetItem | None) -> None:
        if item and (place := item.data(0, _PLACE)):
            page, _, heading = place.rpartition("#")
            self._go(Path(page), heading)

    def _follow(self, link: QUrl) -> None:
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
        elif self._page:
            page = (self._page.parent / link.path()).resolve() if link.path() else self._page
            self._go(page, link.fragment())

    def _go(self, page: Path, heading: str = "") -> None:
        if page not in self._manual.pages:
            return
        if self._page:
            self._visited.append((self._page, self.view.verticalScrollBar().value()))
        self._present(page)
        self.view.go_to(heading, self.search.text())

    def _go_back(self) -> None:
        if self._visited:
            self._present(*self._visited.pop())

    def _restyle(self) -> None:
        if self._page:
            self._present(self._page, self.view.verticalScrollBar().value())

    def _present(self, page: Path, scrolled: int = 0) -> None:
        self._page = page
        self.view.present(page, self._manual.pages[page])
        self.view.scroll_to(scrolled)
        self.setWindowTitle(f"{self._manual.title(page)} – QueueScope Manual")
        self.back.setEnabled(bool(self._visited))
        self._mark_page()


def _entry(
    parent: QTreeWidget | QTreeWidgetItem, text: str, page: Path, heading: str = ""
) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [text])
    item.setData(0, _PLACE, f"{page}#{heading}")
    return item


def _group(parent: QTreeWidget, heading: str) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [heading])
    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
    font = item.font(0)
    font.setBold(True)
    item.setFont(0, font)
    return item
