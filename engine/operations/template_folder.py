"""Templates by name, each in a file of its own."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import DecodeError, ValidationError, convert

from engine.files import file_errors
from engine.model import values
from engine.model.errors import InvalidMessage, InvalidSetting, MessagingError
from engine.model.message import Message
from engine.model.rules import explain
from engine.model.typed_text import TYPES
from engine.operations.file_names import on_disk, readable
from engine.operations.templates import Slot, Template

_SUFFIX = ".template"
_LONGEST_NAME = 60  # in any script, that fits the 255 bytes of a file's name
_FORBIDDEN = re.compile(r'[\\/:*?"<>|]')


class TemplateFolder:
    """The saved templates in a folder, which is made when the first is saved."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def names(self) -> list[str]:
        """The names of the templates, in alphabetical order."""
        with file_errors("list the templates"):
            files = self._path.glob(f"*{_SUFFIX}")
            return sorted((readable(each.stem) for each in files), key=str.casefold)

    def load(self, name: str) -> Template:
        """Reads a template. Raises a `MessagingError` if it is missing or damaged."""
        with file_errors(f"read the template “{name}”"):
            data = self._existing(name).read_bytes()
        try:
            stored = values.unpack(data)
            template = _converted(Template(stored["body"], stored["headers"]), _untagged)
            _check(template)
        except (InvalidMessage, DecodeError, ValueError, TypeError, LookupError, RecursionError):
            raise MessagingError(f"The file of the template “{name}” is damaged.") from None
        return template

    def save(self, name: str, template: Template) -> None:
        """Saves a template, whole or not at all, in place of any with that name."""
        path, stored = self._file(name), _converted(template, _tagged)
        _check(template)
        headers = stored.headers | {"acknowledge": int(stored.headers.get("acknowledge", 0))}
        data = values.pack({"body": stored.body, "headers": headers}, "A value")
        with file_errors(f"save the template “{name}”"):
            for folder in (self._path.parent, self._path):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._path) as scratch:
                draft = Path(scratch, "draft")
                draft.write_bytes(data)
                draft.replace(path)

    def delete(self, name: str) -> None:
        """Deletes a template. Raises `InvalidSetting` if there is none of that name."""
        with file_errors(f"delete the template “{name}”"):
            self._existing(name).unlink()

    def _existing(self, name: str) -> Path:
        if not (path := self._file(name)).exists():
            saved = ", ".join(self.names())
            known = f"These exist: {saved}." if saved else "None has been saved yet."
            raise InvalidSetting(f"There is no template “{name}”. {known}")
        return path

    def _file(self, name: str) -> Path:
        """The file for a name. Case is ignored, as some file systems would ignore it anyway."""
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InvalidSetting(f"A template's name has 1 to {_LONGEST_NAME} characters.")
        if _FORBIDDEN.search(name) or not name.isprintable():
            raise InvalidSetting(
                "A template's name cannot contain \\ / : * ? \" < > | or control characters."
            )
        same = (each for each in self.names() if each.casefold() == name.casefold())
        return self._path / on_disk(f"{next(same, name)}{_SUFFIX}")


def _check(template: Template) -> None:
    try:
        convert(template.headers | {"label": ""}, Message)  # a pattern may be longer than a label
    except ValidationError as error:
        raise InvalidMessage(explain(error, Message)) from None
    template.maker()


def _converted(template: Template, change: Callable[[Any], Any]) -> Template:
    """The template with `change` applied wherever a slot may be."""

    def each_of(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: change(each) for name, each in value.items()}
        return list(map(change, value)) if isinstance(value, list) else value

    properties = each_of(template.headers.get("properties", {}))
    return Template(each_of(template.body), template.headers | {"properties": properties})


def _tagged(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Slot) else [None, value]


def _untagged(pair: Any) -> Any:
    kind, value = pair
    if kind is not None and not (kind in TYPES and isinstance(value, str)):
        raise ValueError(kind)
    return value if kind is None else Slot(kind, value)
