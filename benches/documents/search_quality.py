"""Score the encoder on search, topics, pairs, similarity and near-copies, beside its baselines.

python -m benches.documents.search_quality FOLDER                  # every task, on its test file
python -m benches.documents.search_quality FOLDER scifact --tuning --options scale=5 dim=64

The folder has SciFact, Banking77, 20 Newsgroups, SQuAD and the STS Benchmark, under the names
below. With `--tuning`, no test file is read: a part of each training file takes its place.
"""

import argparse
import ast
import csv
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import wordvec_rs as wv

SMOKE = ["texts --options dim=16 epochs=1", "texts banking --tuning --baselines"]


def records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def column(rows, name):
    return [row[name] for row in rows]


def split(args, pattern, held_out):
    """Training and test records. `held_out` picks those of the training file that stand in."""
    train = records(args.folder / pattern.format("train"))
    if not args.tuning:
        return train, records(args.folder / pattern.format("test"))
    is_held = held_out(train)
    return ([r for r, h in zip(train, is_held, strict=True) if h == side] for side in (False, True))


def every_fifth(rows):
    return np.arange(len(rows)) % 5 == 0


def last_quarter(rows):
    return np.arange(len(rows)) >= 0.75 * len(rows)


def latest_of_each_group(rows):
    groups, is_held = np.array(column(rows, "group")), np.zeros(len(rows), bool)
    for group in set(groups):
        is_held[groups == group] = last_quarter(groups[groups == group])
    return is_held


def tfidf(texts, new, **options):
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(dtype=np.float32, **options)
    return vectorizer.fit_transform(texts), vectorizer.transform(new)


def scifact(args, options):
    """nDCG@10 of the claims, with an encoder that saw only the abstracts."""
    documents = args.folder / "scifact.documents.jsonl"
    claims = records(args.folder / f"scifact.{'train' if args.tuning else 'test'}.jsonl")
    asked = column(claims, "text"), column(claims, "relevant")
    docs = wv.train_documents(documents, field="text", keys="id", **options)
    found = wv.evaluate_search(docs, *asked)
    scores = {"bm25": found.bm25.ndcg, "cosine": found.cosine.ndcg, "search": found.ndcg}
    for dim in (docs.dim // 2, docs.dim // 4) if docs.options["method"] == "contrastive" else ():
        found = wv.evaluate_search(docs.truncate(dim), *asked)
        scores |= {f"cosine@{dim}": found.cosine.ndcg, f"search@{dim}": found.ndcg}
    return scores


def same_label(args, options, train, test, label):
    """The share of a test text's 10 nearest training texts that have its label."""
    texts, new = column(train, "text"), column(test, "text")
    labels, new_labels = np.array(column(train, label)), np.array(column(test, label))

    def share(nearest):
        return (labels[nearest] == new_labels[:, None]).mean()

    docs = wv.train_documents(texts, **options)
    scores = {"cosine": share(docs.documents.nearest(docs.infer(new)).rows)}
    if args.baselines:
        known, asked = tfidf(texts, new, sublinear_tf=True)
        scores["tf-idf"] = share(np.argpartition(-(asked @ known.T).toarray(), 10)[:, :10])
    return scores


def banking(args, options):
    return same_label(args, options, *split(args, "banking.{}.csv", every_fifth), "category")


def news(args, options):
    return same_label(args, options, *split(args, "news.{}.jsonl", latest_of_each_group), "group")


def squad(args, options):
    """How often the right sentence comes first, among those of articles that training never saw."""
    train, test = split(args, "squad.{}.jsonl", last_quarter)
    answers = list(dict.fromkeys(column(test, "answer")))
    docs = wv.train_pairs(train, **options).index(answers, keys=answers, progress=False)
    found = wv.evaluate_search(docs, column(test, "question"), column(test, "answer"), k=1)
    return {"bm25": found.bm25.recall, "cosine": found.cosine.recall, "search": found.recall}


def stsb(args, options):
    """Spearman's rho of cosines with ratings. Training sees the sentences, and no rating."""
    from scipy.stats import spearmanr

    train, test = split(args, "stsb.{}.jsonl", every_fifth)
    texts, new = (column(rows, "a") + column(rows, "b") for rows in (train, test))

    def rho(vectors):
        a, b = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), 2)
        return spearmanr((a * b).sum(axis=1), column(test, "score"))[0]

    scores = {"cosine": rho(wv.train_documents(texts, **options).infer(new))}
    if args.baselines:
        characters = tfidf(texts, new, analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)[1]
        a, b = characters[: len(test)], characters[len(test) :]
        scores["tf-idf"] = spearmanr(a.multiply(b).sum(axis=1).A1, column(test, "score"))[0]
    return scores


def copies(args, options):
    """Each fifth abstract gets a copy that lacks a tenth of its words."""
    texts = column(records(args.folder / "scifact.documents.jsonl"), "text")
    random, origins = np.random.default_rng(options["seed"]), list(range(len(texts)))
    planted = origins[::5]
    for words in [texts[row].split() for row in planted]:
        kept = np.sort(random.permutation(len(words))[round(len(words) / 10) :])
        texts.append(" ".join(words[at] for at in kept))
    origins += planted
    groups = wv.train_documents(texts, **options | {"epochs": 1, "dim": 16}).duplicates()
    found = sum(len(group) - len({origins[row] for row in group}) for group in groups)
    false = sum(len({origins[row] for row in group}) > 1 for group in groups)
    return {"found": found / len(planted), "false groups": false}


def libraries(args, options):
    """nDCG@10 on SciFact in other libraries: of our export, and of a pretrained transformer."""
    from model2vec import StaticModel
    from sentence_transformers import SentenceTransformer

    documents = records(args.folder / "scifact.documents.jsonl")
    claims, texts = records(args.folder / "scifact.test.jsonl"), column(documents, "text")
    ids, gains = np.array(column(documents, "id")), 1 / np.log2(np.arange(2, 12))

    def ndcg(encode):
        best = np.argsort(-encode(column(claims, "text")) @ encode(texts).T)[:, :10]
        pairs = zip(ids[best], column(claims, "relevant"), strict=True)
        return np.mean([gains @ np.isin(top, own) / gains[: len(own)].sum() for top, own in pairs])

    if args.transformer:
        return {args.transformer: ndcg(SentenceTransformer(args.transformer).encode)}
    docs = wv.train_documents(texts, **options)
    with tempfile.TemporaryDirectory() as folder:
        docs.export(folder)
        peers = StaticModel.from_pretrained(folder), SentenceTransformer(folder)
        return {"ours": ndcg(docs.infer)} | {type(p).__name__: ndcg(p.encode) for p in peers}


TASKS = {task.__name__: task for task in (scifact, banking, news, squad, stsb, copies)}


def option(text):
    name, _, value = text.partition("=")
    return name, value if value.islower() and value.isalpha() else ast.literal_eval(value)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"of {', '.join(TASKS)} (the default), libraries")
    parser.add_argument("--transformer", metavar="NAME", help="for libraries: score this model")
    parser.add_argument("--tuning", action="store_true", help="read no test file")
    parser.add_argument("--baselines", action="store_true", help="score TF-IDF too")
    parser.add_argument("--seeds", type=int, default=1, help="print the means of so many runs")
    parser.add_argument("--options", type=option, nargs="+", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", ".* no known word")
    options = {"workers": 1, "progress": False} | dict(args.options)
    for name in args.tasks or TASKS:
        started = time.process_time()
        runs = [
            (TASKS | {"libraries": libraries})[name](args, options | {"seed": seed})
            for seed in range(args.seeds)
        ]
        means = (f"{measure} {np.mean(column(runs, measure)):.4f}" for measure in runs[0])
        print(f"{name:8}", *means, f"({time.process_time() - started:.0f} s)", sep="  ", flush=True)


if __name__ == "__main__":
    main()
