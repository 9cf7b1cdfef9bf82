"""Keeping a second run out of a folder."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._utils.warning import warn


@contextmanager
def locked(path: Path, kind: str) -> Iterator[None]:
    """Hold a lock file in a folder of some `kind`. It is released however the process ends."""
    import filelock  # slow to import

    # A soft lock would outlive a killed run, and keep it from resuming on another machine.
    lock = filelock.FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        reason = f"another run is using this {kind} folder; wait for it, or name another"
        raise BlockingIOError(errno.EAGAIN, reason, str(path.parent)) from None
    except OSError as error:  # some cluster file systems have no locks
        warn(f"{path.parent} is not locked against a second run: {error}")
    try:
        yield
    finally:
        if lock.is_locked:  # which it is not in a forked child
            # Deleting it first is safe, since filelock refuses a lock on a file without a name.
            with suppress(OSError):
                path.unlink()
            lock.release()
