import os
import sys

import pytest
from wordvec_rs._io.lock import FileLock


def test_a_lock_has_one_holder_and_leaves_no_file(tmp_path):
    for _ in range(2):
        lock = FileLock(tmp_path / "lock")
        with pytest.raises(BlockingIOError):
            FileLock(tmp_path / "lock")
        lock.release()
        assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_cannot_release_its_parents_lock(tmp_path):
    lock = FileLock(tmp_path / "lock")
    if not (child := os.fork()):
        try:
            lock.release()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    with pytest.raises(BlockingIOError):
        FileLock(tmp_path / "lock")
    lock.release()
