"""What an installation without extras can do."""

import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import wordvec_rs as wv
from wordvec_rs import plot
from wordvec_rs.cli import main

OPTIONAL = [
    "dask",
    "distributed",
    "gensim",
    "matplotlib",
    "pandas",
    "safetensors",
    "scipy",
    "sklearn",
    "textalloc",
]
SENTENCES = [["a", "b", "c"], ["c", "d", "a"]] * 10

USE_EVERYTHING = f"""
import importlib, pkgutil, sys
import wordvec_rs as wv

for module in pkgutil.walk_packages(wv.__path__, "wordvec_rs."):
    # This one subclasses scikit-learn's estimators, and is imported only when it is asked for.
    if module.name != "wordvec_rs.sklearn":
        importlib.import_module(module.name)
for method in ("skipgram", "glove"):
    wv.train({SENTENCES}, method=method).most_similar("a")
print(*sys.modules)
"""


def test_importing_and_training_load_no_extra():
    loaded = subprocess.check_output([sys.executable, "-c", USE_EVERYTHING], text=True).split()
    assert "wordvec_rs.plot" in loaded
    assert set(OPTIONAL) & set(loaded) == set()


@pytest.fixture
def without_extras(monkeypatch):
    for name in [*OPTIONAL, *sys.modules]:
        if name.partition(".")[0] in OPTIONAL:
            monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize(
    ("extra", "use"),
    [
        ("svd", lambda: wv.cooccurrences(SENTENCES).to_scipy()),
        ("plot", lambda: plot.scree(wv.train(SENTENCES))),
        ("plot", lambda: plot.words(wv.train(SENTENCES), method="tsne")),
    ],
)
def test_a_missing_extra_names_its_install_command(without_extras, extra, use):
    with pytest.raises(ModuleNotFoundError, match=re.escape(f'pip install ".[{extra}]"')):
        use()


@pytest.mark.parametrize(
    ("extra", "line"),
    [("plot", "plot scree model -o out"), ("dask", "train corpus -o out --scheduler 127.0.0.1:0")],
)
def test_the_command_names_it_too(without_extras, capsys, extra, line):
    assert main(line.split()) == 8
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


def test_every_extra_that_a_message_names_exists():
    sources = Path(wv.__file__).parent.rglob("*.py")
    named = {
        n for path in sources for n in re.findall(r'with extra\("(\w+)"', path.read_text("utf-8"))
    }
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    section = project.split("[project.optional-dependencies]")[1].split("\n[")[0]
    assert named == set(re.findall(r"^(\w+) =", section, re.MULTILINE))


def test_types_ship():
    assert (files("wordvec_rs") / "py.typed").is_file()
    assert (files("wordvec_rs") / "_core" / "__init__.pyi").is_file()


def test_a_class_that_loads_late_is_pickled_by_its_public_name():
    program = """
import pickle, sys, wordvec_rs as wv
assert "wordvec_rs._classifier" not in sys.modules and "train_classifier" in dir(wv)
classifier = wv.train_classifier(["tea", "saw"], ["a", "b"], progress=False)
for result in (classifier, classifier.predict(["tea"])[0][0]):
    print(type(result).__module__)
"""
    found = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert found.stdout.split() == [b"wordvec_rs"] * 2


def test_a_module_that_is_being_imported_can_ask_for_a_trainer():
    program = """
import sys, types, wordvec_rs as wv
sys.modules["wordvec_rs.sklearn"] = types.ModuleType("half imported")
wv.train
"""
    subprocess.run([sys.executable, "-c", program], check=True)
