"""Score document vectors on short tagged texts and on the Lee corpus, beside TF-IDF.

python -m benches.documents.small_corpora cooking.train cooking.valid

The files have fastText's `__label__` lines. The Lee corpus comes with gensim.
"""

import argparse
import re
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import wordvec_rs as wv

METHODS = {
    "default": {},
    "sif": {"method": "sif"},
    "dim-100": {"dim": 100},
    "unrefined": {"refine": 0, "sublinear_tf": False},
    "skipgram": {"word_method": "skipgram"},
    "dbow": {"method": "dbow"},
    "dm": {"method": "dm"},
}
SMOKE = ["labeled.txt labeled.txt --methods default --epochs 1"]


def tokens(text):
    return re.findall(r"\w+", text.lower())


def read_tagged(path):
    lines = path.read_text("utf-8").splitlines()
    texts = [tokens(re.sub(r"__label__\S+", "", line)) for line in lines]
    return texts, [set(re.findall(r"__label__\S+", line)) for line in lines]


def read_lee():
    from gensim.test.utils import datapath

    paths = (Path(datapath(name)) for name in ("lee_background.cor", "lee.cor"))
    texts = ([tokens(line) for line in path.read_text("latin-1").splitlines()] for path in paths)
    return *texts, np.loadtxt(datapath("similarities0-1.txt"))


def ours(texts, new, **options):
    model = wv.train_documents(texts, workers=1, progress=False, **options)
    return model.documents.vectors, model.infer(new, workers=1)


def tfidf(texts, new):
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=list, dtype=np.float32)
    return vectorizer.fit_transform(texts), vectorizer.transform(new)


def scores(embed, known, new, lee):
    """The share of a new text's 10 nearest that share a tag, and Pearson's r with the ratings."""
    from sklearn.metrics.pairwise import cosine_similarity

    nearest = np.argpartition(-cosine_similarity(*embed(known[0], new[0])).T, 10)[:, :10]
    shared = [
        bool(tags & known[1][n]) for tags, ns in zip(new[1], nearest, strict=True) for n in ns
    ]
    background, rated, ratings = lee
    cosines, pairs = cosine_similarity(embed(background, rated)[1]), np.triu_indices(len(rated), 1)
    return np.mean(shared), np.corrcoef(cosines[pairs], ratings[pairs])[0, 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, default=1, help="print the means of so many runs")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", ".* no known word")
    data = read_tagged(args.train), read_tagged(args.test), read_lee()
    show = "{:10}  tags {:.3f}  Lee {:.3f}".format
    print(show("TF-IDF", *scores(tfidf, *data)))
    for name in args.methods:
        embed = partial(ours, epochs=args.epochs, **METHODS[name])
        runs = [scores(partial(embed, seed=seed), *data) for seed in range(args.seeds)]
        print(show(name, *np.mean(runs, axis=0)), flush=True)


if __name__ == "__main__":
    main()
