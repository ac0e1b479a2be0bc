"""The base of every table in a recipe, and the messages for wrong ones."""

import re
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


def explained(error: msgspec.ValidationError, table: type[Section]) -> str:
    """The library's message, with the choices that were open."""
    cause, _, place = str(error).partition(" - at `$.")
    key = place.rstrip("`")
    wanted: Any = table
    for name in filter(None, re.sub(r"\[\d+\]", "", key).split(".")):
        fields = msgspec.structs.fields(section) if (section := _section_in(wanted)) else ()
        wanted = next((field.type for field in fields if field.name == name), None)
    if cause.startswith("Invalid enum value") and (choices := _choices_in(wanted)):
        return f"`{key}` must be one of {', '.join(choices)}, not {cause.removeprefix('Invalid enum value ')}"
    if cause.startswith("Object contains unknown") and (section := _section_in(wanted)):
        cause = f"Unknown{cause.removeprefix('Object contains unknown')}"
        return f"{cause}{f' - at `{key}`' if key else ''}; the keys are {', '.join(section.__struct_fields__)}"
    return str(error).replace("`$.", "`")


def _section_in(annotation: Any) -> type[Section] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)


def _choices_in(annotation: Any) -> list[str]:
    kinds = (annotation, *get_args(annotation))
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
