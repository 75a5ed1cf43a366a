"""Plain words for a value that breaks the constraints declared on a struct's field."""

import re
from typing import Annotated, get_args, get_origin

import msgspec

_PLAIN_TYPES = {bool: "True or False", str: "text", bytes: "bytes"}


def explain(error: msgspec.ValidationError, struct: type[msgspec.Struct]) -> str:
    """A sentence that names the field at fault, and says what its description or type asks for."""
    at = re.search(r"at `\$\.(\w+)", str(error))
    for field in msgspec.structs.fields(struct):
        if at and field.name == at[1] and (wanted := _description(field.type)):
            return f"{field.name.replace('_', ' ').capitalize()} must be {wanted}."
    return f"{error}."


def _description(annotation: object) -> str | None:
    if get_origin(annotation) is Annotated:
        return str(get_args(annotation)[1].description)
    if isinstance(annotation, type):
        return _PLAIN_TYPES.get(annotation)
    return next(filter(None, map(_description, get_args(annotation))), None)
