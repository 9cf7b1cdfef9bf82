"""What a caller knows of a table before it is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .._fields import Field

Row: TypeAlias = list[str]
HeaderRule: TypeAlias = Callable[[Row, list[Row]], bool | None]
"""Whether a row is the header of those below it, or None if it cannot tell."""


@dataclass(frozen=True)
class Layout:
    """All but the first three and the last concern delimited text alone."""

    format: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    fields: Sequence[Field] = ()
    """The header is the row that has these names. With positions alone, it must be plain."""
    header: bool | HeaderRule | None = None
    spaces: bool = False
    """Whether runs of spaces and tabs may be the separator."""
    comments: str = ""
    """The characters that start a comment line."""
    ragged: bool = False
    """Whether rows may differ in width. The cells that a row lacks are nulls."""
    trim: bool = True
    """If not, cells lose the spaces around them only in a table that is padded, as `a, b` is."""
    prepare: Callable[[bytes], bytes] | None = None
    """Rewrites a caller's own syntax in runs of whole lines, and keeps their line breaks."""

    @property
    def names(self) -> list[str]:
        return [field for field in self.fields if isinstance(field, str)]

    @property
    def header_rule(self) -> bool | HeaderRule | None:
        """`header`, or else what the fields say."""
        return bool(self.names) if self.header is None and self.fields else self.header
