"""What a data pipeline pays for scoring, in CPU time on one thread, beside fastText's packages.

`--peers` names installed modules that have fastText's functions, such as `fasttext`.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import wordvec_rs as wv
from wordvec_rs.compat import fasttext as ours

SMOKE = [
    "autotune labeled.txt labeled.txt --seconds 0.2 --save m.bin",
    "calls m.bin corpus.txt --texts 20 --turns 1",
    "annotate m.bin corpus.txt --texts 20 --turns 1",
    "tree --labels 5 --texts 20 --turns 1",
    "memory labeled.txt --buckets 100",
]
MEMORY = """
import sys, time
from importlib import import_module
def private():
    return 1024 * next(int(s.split()[1]) for s in open("/proc/self/status") if "RssAnon" in s)
package, texts = import_module(sys.argv[1]), open(sys.argv[3], encoding="utf-8").read().split("\\n")
before, started = private(), time.process_time()
model = package.load_model(sys.argv[2])
seconds = time.process_time() - started
for text in texts:
    model.predict(text)
print(f"{(private() - before) / 1e6:.1f} MB private, and {seconds:.2f} CPU s to load")
"""


def in_turns(tasks, turns):
    """Each task's median CPU seconds. They take turns, so that a busy spell slows them all."""

    def seconds(task):
        started = time.process_time()
        task()
        return time.process_time() - started

    rounds = [[seconds(task) for task in tasks.values()] for _ in range(turns)]
    return dict(zip(tasks, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def show(title, count, seconds):
    """The first is ours, and each other has our ratio to it."""
    (_, own), *others = seconds.items()
    peers = "".join(f"; {name} {count / s:,.0f} ({s / own:.1f}x)" for name, s in others)
    print(f"{title}: {count / own:,.0f} texts/s{peers}", flush=True)


def read_texts(path, count):
    """Evenly spaced lines of a file, or the `text` of its JSON Lines, each on one line."""
    lines = list(filter(str.strip, path.read_text("utf-8").split("\n")))
    lines = lines[:: max(1, len(lines) // count)][:count]
    texts = [json.loads(line)["text"] for line in lines] if path.suffix == ".jsonl" else lines
    return [text for text in texts if text.strip()]


def packages(args):
    return {"ours": ours} | {name: import_module(name) for name in args.peers}


def one_by_one(predict, texts, **options):
    for text in texts:
        predict(text, **options)


def calls(args, _):
    """MODEL TEXTS: one text a call, and a list."""
    texts = [text.replace("\n", " ") for text in read_texts(args.files[1], args.texts)]
    models = {name: each.load_model(str(args.files[0])) for name, each in packages(args).items()}
    native, alone = models["ours"].native, [[text] for text in texts]
    native.predict(texts[:1])
    print(f"{len(texts):,} texts of {statistics.mean(map(len, texts)):,.0f} characters")
    for k in 1, -1:
        tasks = {name: partial(one_by_one, m.predict, texts, k=k) for name, m in models.items()}
        show(f"one a call, k={k}", len(texts), in_turns(tasks, args.turns))
    for title, task in {
        "Classifier.predict, one a call": partial(one_by_one, native.predict, alone),
        "Classifier.predict, a list": partial(native.predict, texts, workers=1),
    }.items():
        show(title, len(texts), in_turns({"ours": task}, args.turns))


def annotate(args, folder):
    """MODEL TEXTS: from JSON Lines to JSON Lines, with the loading of the model."""
    texts, model = read_texts(args.files[1], args.texts), str(args.files[0])
    (folder / "in").mkdir()
    with (folder / "in" / "shard.jsonl").open("w", encoding="utf-8") as file:
        for number, text in enumerate(texts):
            print(json.dumps({"id": number, "text": text}, ensure_ascii=False), file=file)

    def run():
        shutil.rmtree(folder / "out", ignore_errors=True)
        wv.annotate(folder / "in", folder / "out", {"label": model}, workers=1, progress=False)

    def loop(package):
        predict = package.load_model(model).predict
        with (
            (folder / "in" / "shard.jsonl").open(encoding="utf-8") as lines,
            (folder / "looped.jsonl").open("w", encoding="utf-8") as output,
        ):
            for record in map(json.loads, lines):
                labels, chances = predict(record["text"].replace("\n", " "))
                record |= {"label": labels[0][9:], "label_probability": float(chances[0])}
                output.write(json.dumps(record, ensure_ascii=False) + "\n")

    loops = {f"a loop over {name}": partial(loop, each) for name, each in packages(args).items()}
    show("annotate", len(texts), in_turns({"ours": run} | loops, args.turns))


def tree(args, _):
    """The hierarchical loss, as the labels grow tenfold twice. Each has three words of its own."""
    random = np.random.default_rng(0)
    for count in args.labels, 10 * args.labels, 100 * args.labels:
        labels = np.tile(np.arange(count), 5)
        words = 3 * labels[:, None] + random.integers(0, 3, (len(labels), 6))
        texts = [" ".join(f"w{word}" for word in own) for own in words.tolist()]
        options = {"loss": "hierarchical", "learning_rate": 0.3, "epochs": 25, "workers": 1}
        model = wv.train_classifier(texts, [f"l{n}" for n in labels], preset="fasttext", **options)
        sample = [texts[at] for at in random.integers(len(texts), size=args.texts)]
        task = partial(model.predict, sample, workers=1)
        show(f"{count:,} labels", len(sample), in_turns({"ours": task}, args.turns))


def memory(args, folder):
    """TRAIN: what a process holds after it has loaded a large .bin and predicted every line."""
    options = {"wordNgrams": 2, "bucket": args.buckets, "epoch": 1, "thread": 1, "verbose": 0}
    model = ours.train_supervised(args.files[0], **options)
    model.save_model(folder / "whole.bin")
    model.native.slim().export(folder / "slim.bin")
    for name in "whole.bin", "slim.bin":
        print(f"{name}: {(folder / name).stat().st_size / 1e6:,.1f} MB")
    for package in packages(args).values():
        program = [sys.executable, "-c", MEMORY, package.__name__, folder / "whole.bin"]
        print(package.__name__, end=": ", flush=True)
        subprocess.run([*program, args.files[0]], check=True)


def autotune(args, folder):
    """TRAIN TEST: tuned on the last tenth of TRAIN. The peers get five times as long."""
    lines = args.files[0].read_bytes().splitlines(keepends=True)
    train, valid, cut = folder / "train", folder / "valid", len(lines) * 9 // 10
    train.write_bytes(b"".join(lines[:cut]))
    valid.write_bytes(b"".join(lines[cut:]))
    for name, package in packages(args).items():
        budget, started = args.seconds if name == "ours" else int(5 * args.seconds), time.time()
        tuning = {"autotuneValidationFile": str(valid), "autotuneDuration": budget}
        model = package.train_supervised(str(train), **tuning, thread=1, verbose=0)
        seconds, precision = time.time() - started, model.test(str(args.files[1]))[1]
        print(f"{name}: {precision:.3f} with {budget:g} s allowed, in {seconds:.0f} s", flush=True)
        if args.save and name == "ours":
            model.native.slim().quantize().export(args.save)


def main():
    measures = {each.__name__: each for each in (calls, annotate, tree, memory, autotune)}
    parser = argparse.ArgumentParser(description=__doc__)
    told = " ".join(f"{name} {each.__doc__}" for name, each in measures.items())
    parser.add_argument("measure", choices=measures, help=told)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--peers", nargs="*", default=[])
    parser.add_argument("--texts", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=3, help="the median is shown")
    parser.add_argument("--labels", type=int, default=100, help="the fewest, for tree")
    parser.add_argument("--buckets", type=int, default=1_900_000, help="for memory")
    parser.add_argument("--seconds", type=float, default=12, help="our budget, for autotune")
    parser.add_argument("--save", help="where autotune writes our model, quantised")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measures[args.measure](args, Path(folder))


if __name__ == "__main__":
    main()
