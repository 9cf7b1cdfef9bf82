"""Score document vectors on labelled records, and race gensim's Doc2Vec under the same options.

python -m benches.documents.race TRAIN.jsonl TEST.jsonl                        # the defaults
python -m benches.documents.race TRAIN.jsonl TEST.jsonl --method dbow --gensim --epochs 20

Records have the fields `text` and `group`. A text file has a document a line, and is not scored.
Times are CPU seconds on one thread, from lists of tokens.
"""

import argparse
import json
import re
import time
from pathlib import Path

import numpy as np
import wordvec_rs as wv

GENSIMS = {"learning_rate": 0.025, "sample": 1e-3, "ns_exponent": 0.75, "negative": 5}
SMOKE = ["corpus.txt corpus.txt --every 9 --method dm --gensim --epochs 1"]


def read(path, every):
    lines = Path(path).read_text("utf-8").splitlines()[::every]
    is_labelled = path.endswith(".jsonl")
    records = [json.loads(line) if is_labelled else {"text": line, "group": 0} for line in lines]
    texts = [re.findall(r"\w+", record["text"].lower()) for record in records]
    return texts, np.array([record["group"] for record in records])


def cpu_timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def scores(known, labels, new, new_labels):
    """Precision among a new text's 10 nearest, and the accuracy of logistic regression."""
    from sklearn.linear_model import LogisticRegression

    known, new = (wv.Embeddings(range(len(vectors)), vectors) for vectors in (known, new))
    precision = (labels[known.nearest(new.vectors).rows] == new_labels[:, None]).mean()
    fitted = LogisticRegression(C=10, max_iter=1000).fit(known.unit_vectors(), labels)
    return precision, fitted.score(new.unit_vectors(), new_labels)


def ours(args, texts, new, seed):
    options = {"method": args.method, "epochs": args.epochs, "dim": args.dim, "seed": seed}
    options |= GENSIMS if args.gensim or args.gensims_options else {}
    model, training = cpu_timed(lambda: wv.train_documents(texts, workers=1, **options))
    vectors, inference = cpu_timed(lambda: model.infer(new, workers=1))
    return model.documents.vectors, vectors, training, inference


def theirs(args, texts, new, seed):
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    tagged = [TaggedDocument(words, [row]) for row, words in enumerate(texts)]
    options = {"dm": int(args.method == "dm"), "epochs": args.epochs, "workers": 1}
    options |= {"vector_size": args.dim or 100, "seed": seed}
    model, training = cpu_timed(lambda: Doc2Vec(tagged, **options))
    vectors, inference = cpu_timed(lambda: np.array([model.infer_vector(words) for words in new]))
    return model.dv.vectors, vectors, training, inference


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--method", choices=("sif", "dbow", "dm"))
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--dim", type=int)
    parser.add_argument("--seeds", type=int, default=1, help="print the means of so many runs")
    parser.add_argument("--every", type=int, default=1, help="take every nth document")
    parser.add_argument("--gensim", action="store_true", help="race gensim, under its defaults")
    parser.add_argument("--gensims-options", action="store_true", help="those, without the race")
    args = parser.parse_args()
    if args.gensim and (args.method not in ("dbow", "dm") or args.epochs is None):
        parser.error("--gensim needs --epochs, and --method dbow or dm")
    (texts, labels), (new, new_labels) = read(args.train, args.every), read(args.test, args.every)
    for name, run in [("wordvec_rs", ours), ("gensim", theirs)][: 1 + args.gensim]:
        results = []
        for seed in range(args.seeds):
            known, inferred, *seconds = run(args, texts, new, seed)
            quality = scores(known, labels, inferred, new_labels) if len(set(labels)) > 1 else ()
            results.append([*seconds, *quality])
        forms = ("train {:6.2f} s", "infer {:6.2f} s", "precision {:.3f}", "accuracy {:.3f}")
        print(f"{name:10}", *map(str.format, forms, np.mean(results, axis=0)), sep="  ", flush=True)


if __name__ == "__main__":
    main()
