import os
import sys

import pytest
from wordvec_rs._train.checkpoint import checkpoint_in


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_cannot_release_its_parents_lock(tmp_path):
    with (held := checkpoint_in(tmp_path, 1)):
        if not (child := os.fork()):
            try:
                held.__exit__(None, None, None)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with pytest.raises(BlockingIOError), checkpoint_in(tmp_path, 1):
            pass
    assert not list(tmp_path.iterdir())
