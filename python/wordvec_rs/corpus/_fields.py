"""Finding a field by its name or its position, and the errors that list the fields there are."""

from collections.abc import Sequence
from typing import TypeAlias

Field: TypeAlias = str | int
"""The name of a column, or its position from 0."""

_FIELDS_SHOWN = 40
_LIKELY_TEXT = ("text", "content", "body", "review", "tokens", "form")


def place_of(field: str, names: Sequence[str]) -> list[int]:
    """Where the field is, or else where it is but for its case and the spaces around it."""
    exact = [place for place, name in enumerate(names) if name == field]
    folded = field.strip().casefold()
    return exact or [at for at, name in enumerate(names) if name.strip().casefold() == folded]


def find_fields(
    fields: Sequence[Field], names: Sequence[str] | None, source: str, width: int | None = None
) -> list[int]:
    """`width` is the number of columns, where the names do not give it."""
    width = len(names or ()) if width is None else width
    places = []
    for field in fields:
        if not isinstance(field, str):
            if not 0 <= field < width:
                raise ValueError(
                    f"{source} has {width} column{'s' * (width != 1)}, and none at position "
                    f"{field}; positions count from 0"
                )
            places.append(field)
        elif names is None:
            raise ValueError(f"{source} has no header to name {field!r}; give a position from 0")
        elif len(found := place_of(field, names)) == 1:
            places += found
        elif found:
            raise ValueError(f"{source} has {len(found)} fields named {field!r}; rename the others")
        else:
            raise no_such_field(field, names, source)
    return places


def no_such_field(field: str, names: Sequence[str], source: str) -> ValueError:
    return ValueError(f"{source} has no field {field!r}; its fields are {listing(names)}")


def choose_a_field(names: Sequence[str]) -> str:
    """Advice for records that were given without `field=`."""
    example = next((name for name in _LIKELY_TEXT if name in names), "NAME")
    return f'its fields are {listing(names)}. Name the one to read, as with field="{example}"'


def listing(names: Sequence[str]) -> str:
    more = len(names) - _FIELDS_SHOWN
    shown = ", ".join(f"{name!r:.60}" for name in names[:_FIELDS_SHOWN]) or "none"
    return f"{shown} and {more:,} more" if more > 0 else shown
