"""Copies messages and groups as tables, which a spreadsheet takes in safely."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from PySide6.QtGui import QGuiApplication

from engine import InvalidSetting, Progress
from engine.operations.field_values import field_rows
from engine.operations.files.csv_writing import heading, table_cell
from engine.operations.grouping.groups import Group
from engine.query.fields import Field
from explorer.features.messages.groups.summary import Summary
from explorer.shared.cells import column_of
from explorer.state.jobs import Job
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.text.groups import time_titles
from explorer.text.wording import time_text

MOST_CHARACTERS = 16 * 2**20


def copy_messages(workspace: Workspace, selection: Selection) -> None:
    """Starts a job that puts the visible columns of these messages on the clipboard."""
    open_node, info = selection.open_node, selection.info
    fields, choice = workspace.columns(), workspace.choice(open_node, info.address)
    text = ""

    def rows(progress: Progress) -> Iterator[list[str]]:
        size, progress.total = 0, len(selection.keys)
        for values in field_rows(open_node.listed(info), selection.keys, fields, choice):
            cells = list(map(table_cell, values))
            if (size := size + sum(map(len, cells))) > MOST_CHARACTERS:
                progress.done = 0
                raise InvalidSetting(
                    f"The clipboard takes up to {MOST_CHARACTERS:,} characters. Export it as CSV."
                )
            if progress.cancelled:
                return
            yield cells
            progress.done += 1

    def work(progress: Progress) -> None:
        nonlocal text
        text = _tab_separated(chain([_titles(fields)], rows(progress)))

    workspace.jobs.start(
        Job(open_node, "Copying as a table"),
        work,
        lambda count: f"Copied {count} as a table",
        lambda: QGuiApplication.clipboard().setText(text),
    )


def groups_table(summary: Summary, groups: Iterable[Group]) -> str:
    """The groups as tab-separated text, with a column for the value at each level."""
    fields, total = summary.grouping.fields, summary.total
    rows = [
        [
            *_titles(fields),
            "Messages",
            "Share",
            *time_titles(summary.grouping, summary.is_on_broker),
        ]
    ]
    for group in groups:
        values = list(map(table_cell, group.values))
        values += [""] * (len(fields) - len(values))
        ends = (time_text(each, False) if each else "" for each in (group.first, group.last))
        rows.append([*values, str(group.size), f"{group.size / total:.1%}", *ends])
    return _tab_separated(rows)


def _titles(fields: Sequence[Field]) -> list[str]:
    return [heading(column_of(field).title) for field in fields]


def _tab_separated(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, csv.excel_tab).writerows(rows)
    return text.getvalue()
