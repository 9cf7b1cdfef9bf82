"""Train on the first two thirds of a corpus, update with the rest, and see what holds.

python benches/update.py wiki.txt EVAL_FOLDER [--loss hierarchical] [--freeze]
"""

import argparse
from pathlib import Path

import numpy as np
import wordvec_rs as wv

OPTIONS = {"dim": 100, "window": 5, "sample": 1e-3, "learning_rate": 0.025, "epochs": 5}
PAIRS = ["wordsim353.tsv", "simlex999.txt", "EN-MEN-TR-3k.txt", "EN-RW-STANFORD.txt"]
WORDS_SHOWN = 6


def show(name, model, old, folder):
    """Scores are of the old words, in their old order, so that the questions stay the same."""
    same = wv.Embeddings(old.words, model[old.words])
    analogy = wv.evaluate(same, folder / "questions-words.txt", among=30_000).score
    similarity = np.mean([wv.evaluate(same, folder / file).score for file in PAIRS])
    unmoved = (same.vectors.view(np.uint32) == old.vectors.view(np.uint32)).all(axis=1).sum()
    new = [word for word in model if word not in old]
    print(f"{name}: analogy {100 * analogy:.1f}, similarity {similarity:.3f}", end=", ")
    print(f"{unmoved:,} of {len(old):,} old rows unchanged, {len(new):,} new words")
    for word in new[: 100 * WORDS_SHOWN : 100]:
        print(f"  {word}:", *(near for near, _ in model.most_similar(word, k=5)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", type=Path, help="the folder of the test sets")
    parser.add_argument("--loss", default="negative")
    parser.add_argument("--freeze", action="store_true", help="also update with frozen rows")
    args = parser.parse_args()

    lines = args.corpus.read_text("utf-8").splitlines()
    cut = 2 * len(lines) // 3
    old, rest = wv.train(lines[:cut], loss=args.loss, **OPTIONS), wv.Corpus(lines[cut:])
    show("before", old, old, args.sets)
    show("updated", wv.train(rest, init=old), old, args.sets)
    if args.freeze:
        show("frozen", wv.train(rest, init=old, freeze=True), old, args.sets)


if __name__ == "__main__":
    main()
