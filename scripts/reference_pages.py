"""Writes the manual's pages of headers and verbs from the code. scripts/reference runs it."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from engine.brokers.activemq import mapping as activemq
from engine.model.headers import (
    HEADERS,
    NODE_HEADERS,
    SENDER_HEADERS,
    TRAVELLING_HEADERS,
    Header,
)
from engine.network.stomp.headers import INCOMING
from engine.protocols.amqp import table as rabbitmq
from engine.protocols.stomp import forms
from engine.query.derived import JMS
from engine.service.triggers import environment
from explorer.cli.program import program

DOCS = Path(__file__).parent.parent / "docs"
FOOTER = "*This page is written from the code by `scripts/reference`.*"
NONE = "–"

SUBJECTS = {
    "Queues and topics": "create set subscribe list find show delete purge unschedule",
    "Sending": "send request reply generate",
    "Reading": "peek receive browse group watch firehose consume decode history release",
    "Clients and alarms": "clients alarms",
    "Moving and undoing": "move copy remove replay undo redo trash log",
    "Files and backups": "export import export-definitions import-definitions backup restore check",
    "RabbitMQ's routing": "exchanges route flow bind unbind virtual-hosts compare-definitions",
    "Triggers and bridges": "triggers bridge",
    "Serving and linking nodes": "serve ping invite link channels directory",
    "Users and certificates": "user certificate",
    "Lessons": "lesson",
}
SHARED_OPTIONS = ("--node", "--json")


def pages() -> dict[Path, str]:
    """Each page's file, with the text that it should have."""
    blocks = {"headers.md": _headers_page(), "verbs.md": _verbs_page()}
    return {DOCS / name: "\n\n".join([*each, FOOTER]) + "\n" for name, each in blocks.items()}


def _headers_page() -> Iterator[str]:
    yield "# Headers"
    yield (
        "A message has a body, properties that you name yourself, and the headers on this page.\n"
        "The first column of each table has the header's name in Python, in the output of\n"
        "`--json`, and in exports."
    )
    yield "## Set by the sender"
    yield _table(
        ("Header", "Type", "Default", "Meaning"),
        (
            (_code(each.name), each.type.value, _default(each), each.meaning)
            for each in _sorted(SENDER_HEADERS)
        ),
    )
    yield "## Set by the node"
    yield "The node ignores what a sender gives for these."
    yield _table(
        ("Header", "Type", "Meaning"),
        ((_code(each.name), each.type.value, each.meaning) for each in _sorted(NODE_HEADERS)),
    )
    staying = _listed(each.name for each in _sorted(HEADERS.values()) if not each.travels)
    yield f"{staying} describe one stored copy, so each queue sets them anew."

    yield "## In the window and on the command line"
    yield "The options are those of `queuescope send`. See [Verbs](verbs.md)."
    options = {each.name: each for each in program.commands["send"].params}
    options["signature"] = options["sign"]
    del options["key"]  # the signer's, not the header
    yield _table(
        ("Header", "In the window", "Option"),
        (
            (_code(each.name), each.title, _spellings(options.get(each.name)))
            for each in _sorted(HEADERS.values())
        ),
    )

    yield "## In selectors"
    yield (
        "`@` and a header's name, such as `@label` or `@routing_key`, gives the value that\n"
        "`--json` shows. JMS's names below work too. [Fields](finding.md#fields) has the rest."
    )
    yield _table(
        ("Header", "In a selector"),
        sorted((", ".join(map(_code, each.attributes)), _code(each.name)) for each in JMS),
    )
    yield (
        "JMS's times are milliseconds since 1970, and `JMSExpiration` is 0 for never.\n"
        "`JMSRedelivered` is true once a message has been delivered and has come back."
    )

    yield "## In a trigger's environment"
    yield "A program that a trigger starts finds these variables, if the header has a value."
    yield _table(
        ("Header", "Variable"),
        (
            (_code(each.name), _code(environment.PREFIX + each.name.upper()))
            for each in _sorted(environment.PASSED_HEADERS)
        ),
    )

    yield "## Over STOMP"
    yield (
        "A client can send those that a sender sets. It receives all of them but `delay`, though\n"
        "most only when they are set. `persistent:false` makes a message express."
    )
    yield _table(("Header", "STOMP header", "Value"), _stomp_rows())

    yield "## On RabbitMQ and ActiveMQ"
    yield (
        "A name that begins with `queuescope` is an entry of AMQP's `headers` on RabbitMQ, and a\n"
        "property on ActiveMQ. It is there only when the header is set, and the broker does not\n"
        "act on it. Where there is a dash, the broker keeps its own account instead."
    )
    yield _table(
        ("Header", "RabbitMQ", "ActiveMQ"),
        (
            (
                _code(each.name),
                _broker_name(each, rabbitmq.NATIVE_NAMES, rabbitmq.NOT_CARRIED),
                _broker_name(each, activemq.NATIVE_NAMES, activemq.NOT_CARRIED),
            )
            for each in _sorted(TRAVELLING_HEADERS)
        ),
    )


def _sorted(headers: Iterable[Header]) -> list[Header]:
    return sorted(headers, key=lambda header: header.name)


def _default(header: Header) -> str:
    if isinstance(header.default, bool):
        return str(header.default).lower()
    return str(header.default) if header.default else NONE


def _stomp_rows() -> Iterator[tuple[str, str, str]]:
    for header in _sorted(TRAVELLING_HEADERS):
        spellings = {forms.name_of(header): forms.form_of(header)}
        spellings |= {
            name: form for name, (field, form) in INCOMING.items() if field == header.name
        }
        for name, form in spellings.items():
            yield _code(header.name), _code(name), form.meaning


def _broker_name(header: Header, native: dict[str, str], not_carried: Sequence[str]) -> str:
    if header.name in not_carried:
        return NONE
    return _code(native.get(header.name, header.prefixed_name))


def _verbs_page() -> Iterator[str]:
    subjects = {subject: names.split() for subject, names in SUBJECTS.items()}
    if unplaced := set(program.commands).difference(*subjects.values()):
        raise LookupError(f"Add {_listed(sorted(unplaced))} to SUBJECTS in {__file__}.")
    root = click.Context(program, info_name="queuescope")
    yield "# Verbs"
    yield (
        "Every verb of the `queuescope` command, with its options. Without a verb, it opens the\n"
        "window. `queuescope VERB --help` prints the same help in a terminal."
    )
    yield _table(
        ("Subject", "Verbs"),
        ((_link(subject), ", ".join(map(_link, names))) for subject, names in subjects.items()),
    )
    yield "Each verb also takes these options, unless it says otherwise below."
    yield _options_table(
        [each for each in _options(program.commands["send"]) if _is_shared(each)], root
    )
    for subject, names in subjects.items():
        yield f"## {subject}"
        for name in names:
            yield from _verb(click.Context(program.commands[name], root, name))


def _verb(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"### {context.command_path.removeprefix('queuescope ')}"
    yield _fenced(" ".join([context.command_path, *command.collect_usage_pieces(context)]))
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b\n"):  # Click's mark for lines that it must not wrap
            yield _fenced(paragraph.removeprefix("\b\n"))
        else:
            yield _escaped(paragraph)
    if isinstance(command, click.Group):
        for name, each in command.commands.items():
            yield from _verb(click.Context(each, context, name))
        return
    options = _options(command)
    if own := [each for each in options if not _is_shared(each)]:
        yield _options_table(own, context)
    taken = {name for each in options for name in each.opts}
    if lacking := [name for name in SHARED_OPTIONS if name not in taken]:
        yield f"It does not take {_listed(lacking, 'or')}."


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def _is_shared(option: click.Option) -> bool:
    return option.opts[0] in SHARED_OPTIONS


def _options_table(options: list[click.Option], context: click.Context) -> str:
    records = filter(None, (each.get_help_record(context) for each in options))
    return _table(
        ("Option", "Meaning"),
        # Not every Markdown reader lets code in a table hold a bar.
        ((_code(names.replace("|", "/")), _escaped(_in_words(text))) for names, text in records),
    )


def _in_words(text: str) -> str:
    """An option's help, with the range of numbers that Click adds to it spelt out."""
    text = re.sub(r"(\d+)<=x<=(\d+)", r"\1 to \2", text)
    return re.sub(r"x>=(\d+)", r"\1 or more", text).replace("  [", " [")


def _spellings(option: click.Parameter | None) -> str:
    return ", ".join(map(_code, option.opts + option.secondary_opts)) if option else NONE


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---" for _ in headings], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _listed(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = map(_code, names)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{heading}](#{anchor})"


def _code(text: str) -> str:
    return f"`{text}`"


def _fenced(text: str) -> str:
    return f"```text\n{text}\n```"


def _escaped(text: str) -> str:
    """Plain text as Markdown, with the options that it names as code."""
    text = re.sub(r"[\\*<>|$]", r"\\\g<0>", text)
    return re.sub(r"(?<![\w`-])--[a-z][a-z-]*", r"`\g<0>`", text)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
