"""Each benchmark still runs, with the small arguments that it lists in `SMOKE`."""

import json
import os
import shlex
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas
import pytest
import wordvec_rs as wv
from example_corpus import TOPICS, example_text
from labeled_texts import labeled, lines

ROOT = Path(__file__).parents[1]
SCRIPTS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("benches/**/*.py"))
    if "\ndef main(" in path.read_text("utf-8")
]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks are for Linux")


def write_sets(folder):
    """Questions and ratings that mean nothing, under the names of the published sets."""
    from benches.quality import ANALOGIES, PAIRS

    random = np.random.default_rng(0)
    words = sorted({word for topic in TOPICS for word in topic.split() if word.isalpha()})
    rows = [random.choice(words, 4, replace=False) for _ in range(40)]
    questions = "".join(" ".join(row) + "\n" for row in rows)
    ratings = "".join(f"{row[0]}\t{row[1]}\t{random.random():.2f}\n" for row in rows)
    folder.mkdir()
    for name in filter(None, ANALOGIES.values()):
        (folder / name).write_text(f": section\n{questions}", "utf-8")
    for name in {name for names in PAIRS.values() for name in names}:
        (folder / name).write_text(ratings, "utf-8")


def write_texts(folder):
    """Records with every field that the tasks of search read, under the names of their files."""
    texts, _ = labeled(40)
    fields = ("text", "a", "b")
    rows = [
        dict(zip(fields, texts[n:] + texts, strict=False))
        | {"id": f"d{n}", "relevant": f"d{n}", "group": n % 2, "category": n % 2, "score": n}
        for n in range(40)
    ]
    folder.mkdir()
    for part in ("train", "test", "documents"):
        table = pandas.DataFrame(rows)
        table.to_csv(folder / f"banking.{part}.csv", index=False)
        pairs = table[["a", "b"]].set_axis(["question", "answer"], axis=1)
        for name, each in {"scifact": table, "news": table, "stsb": table, "squad": pairs}.items():
            each.to_json(folder / f"{name}.{part}.jsonl", orient="records", lines=True)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_SETS", "sets")
        patch.setenv("MPLBACKEND", "agg")
        packages = [ROOT, Path(wv.__file__).resolve().parents[1]]
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, packages)))
        (folder / "corpus.txt").write_text(example_text(1000).lower().replace(".", ""), "utf-8")
        wv.train(folder / "corpus.txt", dim=8, workers=1).save(folder / "model.safetensors")
        write_sets(folder / "sets")
        write_texts(folder / "texts")
        (folder / "edges.txt").write_text("".join(f"{n} {(n + 2) % 40}\n" for n in range(40)))
        (folder / "groups.txt").write_text("".join(f"{n} {n % 2}\n" for n in range(40)))
        (folder / "labeled.txt").write_text(lines(*labeled(100)), "utf-8")
        pairs = zip(*labeled(100), strict=True)
        records = ({"text": text, "label": own, "value": len(text)} for text, (own,) in pairs)
        (folder / "topics.jsonl").write_text("\n".join(map(json.dumps, records)))
        yield folder


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGALRM)
    yield tmp_path
    signal.signal(signal.SIGALRM, handler)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_benchmark_runs(script, folder, monkeypatch, capfd):
    entries = getattr(import_module(script), "SMOKE", None)
    assert entries, "list small arguments in SMOKE: see 'Add a benchmark' in CONTRIBUTING.md"
    for entry in entries:
        before, arguments = set(folder.iterdir()), shlex.split(entry)
        module = import_module(arguments.pop(0) if entry.startswith("benches.") else script)
        monkeypatch.setattr(sys, "argv", [module.__file__, *arguments])
        module.main()
        printed = capfd.readouterr().out
        assert printed or set(folder.iterdir()) != before, f"{entry!r} gave no result"


@pytest.mark.parametrize("path", sorted(ROOT.glob("benches/*.rs")), ids=lambda path: path.name)
def test_a_rust_benchmark_is_among_the_unit_tests(path):
    assert f'#[path = "../benches/{path.name}"]' in (ROOT / "src/lib.rs").read_text("utf-8")
    assert "#[test]\nfn smoke()" in path.read_text("utf-8")
