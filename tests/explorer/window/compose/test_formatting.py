from PySide6.QtGui import QTextCursor

from explorer.features.compose.text_editor import TextEditor
from explorer.widgets.theme import THEME
from tests.explorer.window.compose.test_editing import edit, resend

COMPACT, INDENTED = '{"😀":"a, b","qty":2}', '{\n  "😀": "a, b",\n  "qty": 2\n}'


def colored(editor, line):
    """The coloured stretches of a line, with their colours."""
    block = editor.document().findBlockByNumber(line)
    units = block.text().encode("utf-16-le")
    return [
        (
            units[2 * each.start : 2 * (each.start + each.length)].decode("utf-16-le"),
            each.format.foreground().color().name(),
        )
        for each in block.layout().formats()
    ]


def test_a_new_body_is_coloured_and_indented_only_on_request(ui, orders):
    dialog, colors = ui.compose(COMPACT), THEME.colors
    editor = dialog.body.text
    expected = [('"😀"', colors.name), ('"a, b"', colors.string), ('"qty"', colors.name)]
    ui.sees(lambda: colored(editor, 0), [*expected, ("2", colors.number)])
    ui.click(dialog.body.indent)
    ui.sees(editor.typed, INDENTED)
    ui.press("Ctrl+Z", editor)
    assert editor.typed() == COMPACT
    ui.fill(editor, '{"qty": }')
    ui.click(dialog.body.indent)
    ui.reads(dialog.problem, "not well-formed JSON at line 1")
    ui.fill(editor, "2 lamps")
    ui.sees(lambda: (dialog.body.indent.isVisible(), colored(editor, 0)), (False, []))
    ui.fill(editor, COMPACT)
    ui.submit(dialog)
    assert orders.peek().text == COMPACT


def test_a_body_on_one_line_is_edited_indented_and_sent_as_it_came(ui, orders):
    orders.send(COMPACT, label="a")
    dialog = edit(ui)
    assert dialog.body.text.typed() == INDENTED
    ui.fill(dialog.body.text, INDENTED.replace("2", "3"))
    ui.fill(dialog.headers.fields["label"], "b")
    resend(ui, dialog)
    assert orders.peek().text == COMPACT.replace("2", "3")
    ui.lists("b")
    dialog = edit(ui)
    ui.fill(dialog.body.fold, False)
    resend(ui, dialog)
    assert orders.peek().text == INDENTED.replace("2", "3")


def test_only_the_lines_in_view_are_coloured(ui, orders):
    orders.send("<a>" + "<b>1</b>" * 500 + "</a>")
    editor = edit(ui).body.text
    ui.until(lambda: colored(editor, 1))
    assert not colored(editor, 500)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    ui.until(lambda: colored(editor, 500))
    assert not editor.document().isModified()


def test_a_long_text_comes_in_pieces_but_is_read_and_undone_whole(qtbot):
    editor, text = TextEditor(""), "a line 😀\r\n" * 20_000
    qtbot.addWidget(editor)
    editor.load(text)
    assert editor.blockCount() < 5000
    assert editor.typed("\r\n") == text
    assert not editor.document().isUndoAvailable()
    assert not editor.document().isModified()
    editor.retype(text.upper())
    qtbot.waitUntil(lambda: not editor.isReadOnly())
    assert editor.blockCount() == 20_001
    editor.undo()
    assert editor.typed("\r\n") == text
