"""What every reader of Parquet and Arrow files shares: their signatures and their errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

STREAM_START = b"\xff\xff\xff\xff"


def kind_of(head: bytes) -> Literal["parquet", "arrow"] | None:
    """The format of a file that starts with these bytes. Text may start with PAR1, too."""
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    return (
        "arrow"
        if head.startswith(b"ARROW1\0\0") or (head.startswith(STREAM_START) and head[7:8] == b"\0")
        else None
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns pyarrow's complaints about a file into a ValueError that names it."""
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):  # not the file's fault
            raise
        raise ValueError(f"{name} is cut short or corrupt ({error})") from None
