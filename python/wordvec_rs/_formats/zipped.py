"""The vector file inside a zip archive."""

from fnmatch import fnmatch
from pathlib import PurePosixPath

from .._io.archives import is_wanted

_NOT_VECTORS = ("readme*", "licen[sc]e*", "copying*", "*.md", "*.json")
_MEMBERS_SHOWN = 20


def vector_member(wanted: str | None, names: list[str], name: str) -> str:
    """The member that is wanted, or else the only one that may hold vectors."""
    members = {PurePosixPath(each): each for each in names}

    def named(text: str) -> list[PurePosixPath]:
        return [m for m in members if str(m) == text] or [m for m in members if m.name == text]

    if wanted is not None:
        found = named(wanted)
    elif named("xl/workbook.xml") or named("content.xml"):
        raise ValueError(f"{name}: this is a workbook; save its sheet as CSV, and load that")
    else:
        # Deeplearning4j keeps a model's word vectors under that name, beside its other tables.
        found = named("syn0.txt") or [
            each
            for each in members
            if is_wanted(str(each))
            and not any(fnmatch(each.name.lower(), pattern) for pattern in _NOT_VECTORS)
        ]
    if len(found) == 1:
        return members[found[0]]
    listed = [repr(str(each)) for each in found or members]
    more = ", ..." if len(listed) > _MEMBERS_SHOWN else ""
    fault = "several files" if found else "no vector file" if wanted is None else f"no {wanted!r}"
    advice = f"; pass member= one of {', '.join(listed[:_MEMBERS_SHOWN])}{more}" if listed else ""
    raise ValueError(f"{name}: this zip archive holds {fault}{advice}")
