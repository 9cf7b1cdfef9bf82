"""The command bench: this machine's speed at each number of threads, beside gensim's."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .. import _core
from .._embeddings import Embeddings
from .._evaluate.datasets import read_items
from .._evaluate.evaluation import evaluate
from .._options import WORD2VEC
from .._train.training import check_options, train
from .._utils.resources import Resources
from .._utils.tables import Table, columns_of, markdown_text
from ..corpus import Corpus
from ._common import Commands, add_command
from ._flags import add_flags, given, positive
from ._output import Output, UsageError, checking_flags

_OURS = "wordvec_rs"
_GENSIM_DEFAULTS = {"window": 5, "min_count": 5, "sample": 1e-3, "learning_rate": 0.025}
_GENSIM_NAMES = {"dim": "vector_size", "learning_rate": "alpha"}
_WORDS, _LINE_LENGTH = 50_000, 50
_LEAST_TOKENS, _TOKENS_PER_THREAD, _TOKENS_PER_WORD = 1_000_000, 150_000, 10
_EPOCHS_TRIED = (1, 2, 3, 4, 6, 8, 12, 16)
_FORMATS = {
    "trainer": "{}",
    "threads": "{}",
    "used": "{}",
    "seconds": "{:.2f}",
    "tokens_per_second": "{:,.0f}",
    "speed_up": "{:.2f}x",
    "against_gensim": "{:.1f}x",
}

_Run = tuple[Embeddings, int, float]
"""The vectors, the threads that were used, and the seconds from the text file to the vectors."""


def register(commands: Commands) -> None:
    parser = add_command(commands, "bench", run_bench)
    add = parser.add_argument
    add("corpus", nargs="?", help="a text file or folder (default: generated text)")
    add("--test-set", nargs="+", default=[], metavar="FILE", help="analogies or rated word pairs")
    add("--workers", nargs="+", type=positive, metavar="N", help="default: 1, 2, 4, ... every CPU")
    add(
        "--gensim",
        choices=("most", "each", "off"),
        default="most",
        help="race it, if installed, at the most threads (the default) or at each number",
    )
    add("--repeats", type=positive, default=1, metavar="N", help="give the median of N runs")
    add("--method", choices=WORD2VEC, default="skipgram", help="default: %(default)s")
    add("--loss", choices=("negative", "hierarchical"), default="negative")
    add("--dim", type=positive, default=100, metavar="N", help="default: %(default)s")
    add("--epochs", type=positive, default=5, metavar="N", help="default: %(default)s")
    add("--tokens", type=positive, metavar="N", help="use about this many tokens")
    add(
        "--words",
        type=positive,
        metavar="N",
        help="the vocabulary of generated text; 900000 gives tables that no cache holds",
    )
    add_flags(parser, Corpus, "field", "tokenize", "lowercase", "temp_dir")


def run_bench(args: argparse.Namespace) -> Output:
    """Measure training on this machine at 1, 2, 4, ... threads, and race gensim."""
    counts = sorted(set(args.workers or thread_counts(_core.usable_cpus())))
    options = {name: getattr(args, name) for name in ("method", "loss", "dim", "epochs")}
    options |= _GENSIM_DEFAULTS
    if args.loss == "negative":
        options |= {"negative": 5, "ns_exponent": 0.75}
    if args.words:
        if args.corpus is not None:
            raise UsageError("--words applies to generated text; leave out the corpus")
        options["min_count"] = 1
    with checking_flags():
        check_options(options)
        resources = Resources.resolve(counts[-1], None, args.temp_dir)
    if args.test_set and args.corpus is None:
        raise UsageError("--test-set needs a corpus: generated text has no real words")
    for path in args.test_set:
        read_items(path)  # a bad file should fail now, not after a long run

    racing = args.gensim != "off" and find_spec("gensim") is not None
    entrants = [(_OURS, count) for count in counts]
    if racing:
        entrants += [("gensim", n) for n in (counts if args.gensim == "each" else counts[-1:])]
    with tempfile.TemporaryDirectory(dir=resources.temp_dir) as folder:
        path = Path(folder, "corpus.txt")
        tokens = _write_text(path, args, counts[-1])
        rows: list[dict[str, Any]] = []
        for trainer, count in entrants:
            if not args.quiet:
                print(f"timing {trainer}, threads: {count}", file=sys.stderr, flush=True)
            run = partial(_ours if trainer == _OURS else _gensim, path, options, count)
            rows.append({"trainer": trainer, "threads": count} | _measure(run, args))
        race = _to_gensims_quality(path, rows[-1], args) if racing and args.test_set else None
    _add_ratios(rows, tokens * args.epochs)

    facts = {
        "machine": _machine(racing),
        "corpus": {"name": Path(args.corpus or "generated").name, "tokens": tokens},
        "options": options,
    }
    names = _score_names(args.test_set)
    cells = [[*(row[name] for name in _FORMATS), *row["scores"].values()] for row in rows]
    text = "\n".join([*_describe(facts), "", _markdown(cells, names)])
    if race:
        text += "\n\n" + _describe_race(race)
    if not racing and args.gensim != "off":
        text += "\n\ngensim is not installed, so it was not raced."
    results = {"runs": rows, "to_gensims_quality": race}
    return Output(facts | results, text, columns=columns_of([*_FORMATS, *names], cells))


def thread_counts(cpus: int) -> list[int]:
    """The powers of two below `cpus`, and `cpus`."""
    return [2**power for power in range((cpus - 1).bit_length())] + [cpus]


def _write_text(path: Path, args: argparse.Namespace, threads: int) -> int:
    """Write the tokens as plain text, the one input that both trainers read alike. Count them."""
    sentences: Iterable[Iterable[object]]
    if args.corpus is None:
        least = _TOKENS_PER_WORD * (args.words or 0)
        limit = args.tokens or max(_LEAST_TOKENS, _TOKENS_PER_THREAD * threads, least)
        sentences = _zipf_sentences(args.words or _WORDS, limit)
    else:
        sentences = corpus = Corpus(Path(args.corpus), progress=False, **given(args, Corpus))
        limit = args.tokens or corpus.tokens
    tokens = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for sentence in sentences:
            words = " ".join(map(str, sentence)).split()
            file.write(" ".join(words) + "\n")
            if (tokens := tokens + len(words)) >= limit:
                break
    return tokens


def _zipf_sentences(count: int, tokens: int) -> Iterator[list[str]]:
    """Text whose words are as unevenly frequent as a language's. Each occurs, if there is room."""
    random, weights = np.random.default_rng(0), 1 / np.arange(1, count + 1)
    words, least = np.array([f"w{rank}" for rank in range(count)], object), int(count <= tokens)
    counts = least + random.multinomial(tokens - least * count, weights / weights.sum())
    ranks = random.permutation(np.arange(count, dtype=np.int32).repeat(counts))
    for start in range(0, tokens, _LINE_LENGTH):
        yield words[ranks[start : start + _LINE_LENGTH]].tolist()


def _ours(path: Path, options: dict[str, Any], threads: int) -> _Run:
    started = time.perf_counter()
    as_written: dict[str, Any] = {"format": "text", "tokenize": "whitespace", "lowercase": False}
    model = train(
        path, workers=threads, temp_dir=path.parent, progress=False, **options | as_written
    )
    seconds = time.perf_counter() - started
    assert model.report is not None
    return model, model.report.details.get("threads", threads), seconds


def _gensim(path: Path, options: dict[str, Any], threads: int) -> _Run:
    from gensim.models import FastText, Word2Vec

    given = {"negative": 0} | {_GENSIM_NAMES.get(name, name): options[name] for name in options}
    method, loss = given.pop("method"), given.pop("loss")
    given |= {"sg": int(method != "cbow"), "hs": int(loss == "hierarchical")}
    trainer = FastText if method == "fasttext" else Word2Vec
    started = time.perf_counter()
    # From corpus_file, gensim's threads do not queue for the interpreter: its fastest mode.
    vectors = trainer(corpus_file=os.fspath(path), workers=threads, **given).wv
    seconds = time.perf_counter() - started
    return Embeddings(vectors.index_to_key, vectors.vectors, copy=False), threads, seconds


def _measure(run: Callable[[], _Run], args: argparse.Namespace) -> dict[str, Any]:
    """The median seconds, and the last run's scores."""
    earlier = [run()[2] for _ in range(args.repeats - 1)]
    model, used, seconds = run()
    scores = [evaluate(model, path).score for path in args.test_set]
    return {
        "used": used,
        "seconds": median([*earlier, seconds]),
        "scores": dict(zip(_score_names(args.test_set), scores, strict=True)),
    }


def _to_gensims_quality(
    path: Path, peer: dict[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    """The shortest run of the text preset that scores as well as the peer on every test set."""
    for epochs in _EPOCHS_TRIED:
        if not args.quiet:
            print(f"timing the text preset, epochs: {epochs}", file=sys.stderr, flush=True)
        options = {"preset": "text", "dim": args.dim, "epochs": epochs}
        found = _measure(partial(_ours, path, options, peer["threads"]), args)
        if reached := all(found["scores"][name] >= score for name, score in peer["scores"].items()):
            break
    ratio = peer["seconds"] / found["seconds"]
    return found | {"reached": reached, "epochs": epochs, "against_gensim": ratio}


def _describe_race(race: dict[str, Any]) -> str:
    run = f'`preset="text", epochs={race["epochs"]}`'
    scores = ", ".join(f"{score:.3f}" for score in race["scores"].values())
    if not race["reached"]:
        return f"gensim's quality was not reached: {run} scores {scores}."
    return (
        f"Seconds to gensim's quality: {race['seconds']:.2f}, which is "
        f"{race['against_gensim']:.1f}x as fast. {run} scores {scores}."
    )


def _score_names(paths: list[str]) -> list[str]:
    """The files' names, numbered if they would not tell the columns apart."""
    names = [Path(path).name for path in paths]
    if len({*names, *_FORMATS}) == len(names) + len(_FORMATS):
        return names
    return [f"{number}: {name}" for number, name in enumerate(names, 1)]


def _add_ratios(rows: list[dict[str, Any]], tokens: int) -> None:
    peer = {row["threads"]: row["seconds"] for row in rows if row["trainer"] != _OURS}
    for row in rows:
        own, seconds = [each for each in rows if each["trainer"] == row["trainer"]], row["seconds"]
        raced = row["trainer"] == _OURS and row["threads"] in peer
        row["tokens_per_second"] = tokens / seconds
        row["speed_up"] = own[0]["seconds"] / seconds if len(own) > 1 else None
        row["against_gensim"] = peer[row["threads"]] / seconds if raced else None


def _machine(racing: bool) -> dict[str, Any]:
    processor = platform.processor()
    if sys.platform == "linux":  # where that is only the architecture
        named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        processor = named[1] if named else ""
    versions = {"Python": platform.python_version(), _OURS: _core.__version__}
    return {
        "processor": processor or platform.machine(),
        "cpus": _core.usable_cpus(),
        "kernel": _core.kernel_name(),
        "system": platform.system(),
        "versions": versions | ({"gensim": metadata.version("gensim")} if racing else {}),
    }


def _describe(facts: dict[str, Any]) -> list[str]:
    machine, corpus = facts["machine"], facts["corpus"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    options = ", ".join(f"{name}={value}" for name, value in facts["options"].items())
    return [
        f"- Machine: {machine['processor']}, {machine['cpus']} CPUs, {machine['kernel']} kernels",
        f"- Software: {machine['system']}, {versions}",
        f"- Corpus: {markdown_text(corpus['name'])}, {corpus['tokens']:,} tokens",
        f"- Options: {options}",
    ]


def _markdown(cells: list[list[Any]], score_names: list[str]) -> str:
    formats = [*_FORMATS.values(), *["{:.3f}"] * len(score_names)]
    header = [*(name.replace("_", " ") for name in _FORMATS), *score_names]
    rows = [
        ["" if cell is None else how.format(cell) for how, cell in zip(formats, row, strict=True)]
        for row in cells
    ]
    return Table(rows, "<" + ">" * (len(header) - 1), header).markdown()
