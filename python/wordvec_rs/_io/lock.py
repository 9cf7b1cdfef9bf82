"""An exclusive lock that the operating system releases when its process ends."""

import errno
from contextlib import suppress
from pathlib import Path


class FileLock:
    """Raises `BlockingIOError` if any thread of any process holds the lock at `path`."""

    def __init__(self, path: Path) -> None:
        import filelock  # slow to import

        # A soft lock would outlive a killed run, and keep it from resuming on another machine.
        self._lock = filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise BlockingIOError(errno.EAGAIN, "the lock is held", str(path)) from None

    def release(self) -> None:
        if self._lock.is_locked:  # which it is not in a forked child
            # Deleting it first is safe, since filelock refuses a lock on a file without a name.
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
            self._lock.release()
