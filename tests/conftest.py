import gc
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
LONGEST_FILES = {"test_benchmarks.py", "test_cluster.py", "test_docs.py"}

gc.set_threshold(20_000)  # importing makes many objects, and little garbage

# A shell's background jobs ignore SIGINT, and so would their children. The Ctrl-C tests need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left running one alone at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


def pytest_collection_finish():
    """The collector would otherwise go through every imported module again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the corpora and test sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def fasttext():
    if not (program := shutil.which("fasttext")):
        pytest.skip("needs the fasttext program")

    def run(*arguments, text=""):
        command = [program, *map(str, arguments)]
        return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout

    return run
