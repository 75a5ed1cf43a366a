"""Shows one page of the manual, in the window's colours."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QFrame, QTextBrowser

from explorer.features.help.manual import anchor
from explorer.widgets.basics import delay
from explorer.widgets.theme import THEME, fixed_font

_MARGIN = 24
_REFIT_MILLISECONDS = 100
_IMAGE = QTextDocument.ResourceType.ImageResource
_SMOOTH = Qt.TransformationMode.SmoothTransformation
_MARKDOWN = (
    QTextDocument.MarkdownFeature.MarkdownDialectGitHub
    | QTextDocument.MarkdownFeature.MarkdownNoHTML
)


class PageView(QTextBrowser):
    """It follows no link by itself, and only tells of it through `anchorClicked`."""

    def __init__(self) -> None:
        super().__init__()
        self.setOpenLinks(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Page")
        self._folder = Path()
        self._refitting = delay(self, self._fit_images, _REFIT_MILLISECONDS)

    def present(self, page: Path, markdown: str) -> None:
        """Shows a page from its top."""
        self._folder = page.parent
        document = self.document()
        document.setMarkdown(markdown, _MARKDOWN)
        document.setDocumentMargin(_MARGIN)
        editing = QTextCursor(document)
        editing.beginEditBlock()  # so that it is laid out only once
        for block in self._blocks():
            _style_block(block)
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                _style_table(frame)
        self._fit_images()
        editing.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def go_to(self, name: str, words: str = "") -> None:
        """Scrolls to the heading with that anchor, and marks the words wherever they are."""
        marks = []
        for word in words.split():
            found = QTextCursor()
            while not (found := self.document().find(word, found)).isNull():
                mark = QTextBrowser.ExtraSelection()
                mark.cursor = found  # type: ignore[attr-defined]
                mark.format.setBackground(QColor(THEME.colors.text_selection))  # type: ignore[attr-defined]
                marks.append(mark)
        self.setExtraSelections(marks)
        for block in self._blocks():
            if block.blockFormat().headingLevel() > 1 and anchor(block.text()) == name:
                self.moveCursor(QTextCursor.MoveOperation.End)  # so that it comes to be at the top
                self.setTextCursor(QTextCursor(block))
                return

    def scroll_to(self, pixels: int) -> None:
        """Scrolls to that distance from the top."""
        self.document().documentLayout().documentSize()  # which finishes the layout
        self.verticalScrollBar().setValue(pixels)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._refitting.start()

    def _blocks(self) -> Iterator[QTextBlock]:
        return map(self.document().findBlockByNumber, range(self.document().blockCount()))

    def _fit_images(self) -> None:
        """Shrinks pictures to the page's width. Qt would do so without smoothing."""
        room, density = self.viewport().width() - 2 * _MARGIN, self.devicePixelRatio()
        for block in self._blocks():
            for cursor, look in _runs(block):
                if look.isImageFormat():
                    image = look.toImageFormat()
                    picture = QImage(str(self._folder / image.name()))
                    image.setWidth(min(room, picture.width()))
                    scaled = picture.scaledToWidth(round(image.width() * density), _SMOOTH)
                    self.document().addResource(_IMAGE, QUrl(image.name()), scaled)
                    cursor.setCharFormat(image)


def _runs(block: QTextBlock) -> Iterator[tuple[QTextCursor, QTextCharFormat]]:
    """Each stretch of the block that has one format, selected."""
    for run in block.textFormats():
        start = block.position() + run.start  # type: ignore[attr-defined]
        cursor = QTextCursor(block)
        cursor.setPosition(start)
        cursor.setPosition(start + run.length, QTextCursor.MoveMode.KeepAnchor)  # type: ignore[attr-defined]
        yield cursor, run.format  # type: ignore[attr-defined]


def _style_block(block: QTextBlock) -> None:
    look = block.blockFormat()
    if QTextCursor(block).currentTable():
        look = QTextBlockFormat()  # Qt lets the first cell inherit from a code block before it
    is_code = look.hasProperty(QTextFormat.Property.BlockCodeFence)
    if look.headingLevel():
        look.setTopMargin(20)
        look.setBottomMargin(8)
    elif is_code:
        look.setBackground(QColor(THEME.colors.window))
        look.setNonBreakableLines(False)
    elif "\ufffc" not in block.text():  # a picture would get the space too
        look.setLineHeight(120, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
    QTextCursor(block).setBlockFormat(look)
    for cursor, run in _runs(block):
        if is_code or run.fontFixedPitch():
            run.setFontFamilies(fixed_font().families())
            run.setFontPointSize(fixed_font().pointSizeF())
        if run.isAnchor():
            run.setForeground(QColor(THEME.colors.accent))
        cursor.setCharFormat(run)


def _style_table(table: QTextTable) -> None:
    look = table.format()
    look.setBorderCollapse(False)
    look.setCellSpacing(-1)  # so that neighbours share a line
    look.setBorder(1)
    look.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    look.setBorderBrush(QColor(THEME.colors.border))
    look.setCellPadding(6)
    look.setTopMargin(8)
    look.setBottomMargin(8)
    table.setFormat(look)
