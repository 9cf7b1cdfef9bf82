"""Writing files so that readers see the old ones or the new ones, never a part."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TypeAlias

from .open_files import PathOrFile, binary_file

AnyPath: TypeAlias = str | os.PathLike[str]

_RANDOM = "[0-9a-f]" * 12
_finished: ContextVar[dict[Path, Path] | None] = ContextVar("finished", default=None)
"""Inside `together`: each temporary file that is whole, and the file that it is to replace."""


@contextmanager
def replacing(path: PathOrFile) -> Iterator[IO[bytes]]:
    """Give a binary file that takes the place of `path` if the block succeeds.

    Until then it is `.<name>.<random>.tmp`, in the same folder. A symbolic link is followed.
    If only the renaming fails, the temporary file is kept, and the error names it.
    A file that is open already is written as it is, and left open.
    """
    if not isinstance(path, str | os.PathLike):
        yield binary_file(path, "write")
        return
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device must be written, not replaced; a folder fails here, before any work.
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    # Unlike tempfile's private files, this one gets the permissions that the user's umask gives.
    temporary = _hidden_beside(target, "tmp")
    try:
        with temporary.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException as error:
        _discard(temporary)
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    if (finished := _finished.get()) is None:
        _rename({temporary: target})
    else:
        finished[temporary] = target


def require_writable(path: AnyPath) -> None:
    """Fail now as `replacing` would later, after long work."""
    folder = Path(os.path.realpath(path)).parent
    if Path(path).is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        code = errno.EACCES if folder.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(folder))


@contextmanager
def together() -> Iterator[None]:
    """Make the calls of `replacing` in the block take effect all together, or not at all."""
    finished: dict[Path, Path] = {}
    token = _finished.set(finished)
    try:
        yield
    except BaseException:
        _discard(*finished)
        raise
    finally:
        _finished.reset(token)
    _rename(finished)


def discard_temporaries(*paths: Path) -> None:
    """Delete what earlier writes of these files left. Only for files that have a single writer."""
    prefixes = {(path.parent, _prefix(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        found = folder.glob(f".*.{_RANDOM}.tmp")
        _discard(*(each for each in found if (folder, each.name[:-16]) in prefixes))


def _rename(targets: dict[Path, Path]) -> None:
    try:
        if len(targets) == 1:
            [(temporary, target)] = targets.items()
            with suppress(PermissionError):  # Windows moves a mapped file, but will not replace it
                temporary.replace(target)
                return
        _swap(targets)
    except OSError as error:
        kept = ", ".join(map(str, targets))
        reason = f"{error.strerror or error} (the finished output is kept as {kept})"
        raise OSError(error.errno, reason, str(next(iter(targets.values())))) from None


def _swap(targets: dict[Path, Path]) -> None:
    """All old files leave before a new one comes, so that not even a kill can mix the two."""
    retired = {old: _hidden_beside(old, "old") for old in targets.values() if old.exists()}
    with ExitStack() as undo:
        for target, aside in retired.items():
            target.rename(aside)
            undo.callback(aside.rename, target)
        for temporary, target in targets.items():
            temporary.replace(target)
            undo.callback(target.rename, temporary)
        undo.pop_all()
    # One that is still mapped cannot be deleted on Windows, and is left for the next time.
    for target in retired:
        _discard(*target.parent.glob(f"{glob.escape(_prefix(target))}{_RANDOM}.old"))


def _prefix(target: Path) -> str:
    return f".{target.name[:48]}."


def _hidden_beside(target: Path, suffix: str) -> Path:
    return target.with_name(f"{_prefix(target)}{secrets.token_hex(6)}.{suffix}")


def _discard(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
