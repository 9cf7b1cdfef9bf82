"""What every reader of zip and tar archives shares: signatures, clutter and errors."""

import errno
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

_CLUTTER = re.compile(
    r"\..*|__macosx|thumbs\.db|desktop\.ini|.*_\$folder\$"
    r"|_(success|temporary|(common_|spark_)?metadata|(committed|started)_\w+)",
    re.IGNORECASE | re.DOTALL,
)


def kind_of(head: bytes) -> Literal["zip", "tar"] | None:
    """The format of a file that starts with these bytes. A tar is known by its first 265."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if head[257:265] in (b"ustar\x0000", b"ustar  \x00") else None


def is_clutter(name: str) -> bool:
    """Hidden files, and what macOS, Windows and Spark leave in folders."""
    return _CLUTTER.fullmatch(name) is not None


def parts_of(member: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", member) if part not in ("", ".", "..")]


def is_wanted(member: str) -> bool:
    return not any(map(is_clutter, parts_of(member)))


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns the libraries' complaints about an archive into a ValueError that names it."""
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise _corrupt(name, error) from None


@contextmanager
def opening(name: str) -> Iterator[None]:
    """`explained`, with the general kinds of error by which zipfile refuses to open something."""
    try:
        with explained(name):
            yield
    except RuntimeError as error:  # a password, or a rare method of compression
        raise ValueError(f"{name} cannot be read ({error}); unpack it first") from None
    except (OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", errno.EINVAL) != errno.EINVAL:  # a seek to before the start
            raise
        raise _corrupt(name, error) from None
    except ValueError as error:
        if not str(error).startswith("negative seek"):  # the same, from a file in memory
            raise
        raise _corrupt(name, error) from None


def _corrupt(name: str, error: Exception) -> ValueError:
    return ValueError(f"{name}: this archive is cut short or corrupt ({error})")
