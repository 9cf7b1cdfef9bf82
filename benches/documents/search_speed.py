"""How fast the encoder trains and encodes, and how that grows with the corpus.

python -m benches.documents.search_speed FOLDER --model2vec MODEL

The folder has SciFact's abstracts and SQuAD's pairs, as for `search_quality`.
"""

import argparse
import shlex
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import wordvec_rs as wv

from benches.documents.search_quality import column, records
from benches.train.race import run

SMOKE = ["texts --turns 1 --times 2"]
TRAINING = (
    "import sys, time, wordvec_rs as wv; train = wv.train_documents; t = time.perf_counter(); "
    "train(sys.argv[1], workers=2, progress=False); print('trained in', time.perf_counter() - t)"
)


def seconds(work, turns):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return median(once() for _ in range(turns))


def enlarged(texts, times):
    """Copies in which one word in twenty is new, so that the vocabulary grows too."""
    random = np.random.default_rng(0)
    for copy in range(times):
        for words in (text.split() for text in texts):
            are_new = random.random(len(words)) < 0.05 * (copy > 0)
            yield " ".join(f"x{copy}" * int(new) + w for w, new in zip(words, are_new, strict=True))


def growth(texts, args):
    for times in 1, args.times:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "texts").write_text("\n".join(enlarged(texts, times)), "utf-8")
            line = shlex.join([sys.executable, "-c", TRAINING, "texts"])
            runs = [run(line, folder) for _ in range(args.turns if times == 1 else 1)]
        wall, size = (median(column(runs, name)) for name in ("seconds", "megabytes"))
        print(f"{times * len(texts):,} abstracts on two threads: {wall:.2f} s, {size:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=3, help="the median is shown")
    parser.add_argument("--times", type=int, default=10, help="the size of the larger corpus")
    parser.add_argument("--model2vec", metavar="FOLDER", help="a model for that library")
    args = parser.parse_args()
    texts = column(records(args.folder / "scifact.documents.jsonl"), "text")
    growth(texts, args)

    pairs, quietly = records(args.folder / "squad.train.jsonl"), {"workers": 1, "progress": False}
    seen = len(pairs) * wv.train_pairs(pairs, **quietly).options["epochs"]
    spent = seconds(lambda: wv.train_pairs(pairs, **quietly), args.turns)
    print(f"training on one core: {seen / spent:,.0f} pairs a second")
    if args.model2vec:
        from model2vec.train import StaticModelForPairSimilarity

        peer = StaticModelForPairSimilarity.from_pretrained(args.model2vec)
        sides = column(pairs, "question"), column(pairs, "answer")
        spent = seconds(partial(peer.fit, *sides, max_epochs=2, test_size=32), 1)
        print(f"model2vec: {2 * len(pairs) / spent:,.0f} pairs a second")

    docs = wv.train_documents(texts, progress=False)
    encoders = {"ours": lambda: docs.infer(texts, workers=1)}
    if args.model2vec:
        from model2vec import StaticModel

        encoders["model2vec"] = partial(StaticModel.from_pretrained(args.model2vec).encode, texts)
    for name, encode in encoders.items():
        rate = len(texts) / seconds(encode, args.turns)
        print(f"encoding on one core, {name}: {rate:,.0f} abstracts a second")


if __name__ == "__main__":
    main()
