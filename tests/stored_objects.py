"""One small object of each kind that users store, and the values that it must keep giving.

Run with an earlier version of the package installed, this writes the objects and their values to
the folder that it is given, for `test_stored_data.py`.
"""

import json
import pickle
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import wordvec_rs as wv
from wordvec_rs import compat

LINES = ["New York is big, she said.", "He said that old York is small.", "東京は big"] * 4
LABELS = ["new", "old", "far"] * 4
TOKENS = [line.lower().split() for line in LINES]
NEW = ["Big old Yorker!", "東京 is small"]
READING = {"tokenize": "words", "lowercase": True}
QUICK = READING | {"dim": 3, "min_count": 1, "epochs": 2, "workers": 1}
TRAIN = QUICK | {"sample": 0}
SUBWORDS = TRAIN | {"method": "fasttext", "buckets": 20}


def words(**options):
    return wv.train(LINES, **TRAIN | options)


def documents(**options):
    return wv.train_documents(LINES, **TRAIN | options)


def of_model(model):
    names = ("vectors", "input_vectors", "context_vectors", "biases", "singular_values", "counts")
    arrays = {name: getattr(model, name) for name in names}
    found = {"near": model.most_similar("york", k=3), "unknown": model.get("yorker")}
    return arrays | found | {"words": model.words, "ids": model.encode(NEW, "skip")}


def of_predictor(model):
    return of_model(model) | {"next": model.predict("is", 3), "pending": model.pending}


def of_documents(model):
    return [model.documents.vectors, model.words.vectors, model.infer(NEW)]


def of_table(result):
    return result.to_pandas().to_dict("list")


def of_gensim(model):
    return [model.wv["york"], model.wv.most_similar("york", topn=2), model.window]


def phrases():
    return wv.Phrases.from_scores([{("new", "york"): 1.0}])


def updated():
    return wv.train(["york is rare"], init=words(min_count=2, phrases=phrases()), workers=1)


def doc2vec():
    tagged = [compat.TaggedDocument(line, [n]) for n, line in enumerate(TOKENS)]
    return compat.Doc2Vec(tagged, vector_size=3, min_count=1, workers=1)


GENSIM = {"vector_size": 3, "min_count": 1, "workers": 1, "window": 2}
KINDS = {
    "summed": (lambda: words(**SUBWORDS, combine="sum"), wv.load, of_predictor),
    "tree": (lambda: words(method="cbow", loss="hierarchical"), wv.load, of_predictor),
    "updated": (updated, wv.load, of_predictor),
    "features": (
        lambda: words(features={"york": ["city"], "big": ["size"]}),
        wv.load,
        lambda model: [of_predictor(model), model.compose(["city"])],
    ),
    "glove": (lambda: wv.train(LINES, method="glove", **QUICK), wv.load, of_model),
    "svd": (
        lambda: wv.train(LINES, method="svd", dim=3, min_count=1, **READING),
        wv.load,
        of_model,
    ),
    "int8": (lambda: words(**SUBWORDS).quantize(), wv.load, of_model),
    "sif": (documents, wv.DocumentVectors.load, of_documents),
    "dbow": (lambda: documents(method="dbow"), wv.DocumentVectors.load, of_documents),
    "dm": (
        lambda: documents(method="dm", loss="hierarchical"),
        wv.DocumentVectors.load,
        of_documents,
    ),
    "classifier": (
        lambda: wv.train_classifier(LINES, LABELS, buckets=20, **QUICK),
        wv.Classifier.load,
        lambda classifier: classifier.probabilities(NEW),
    ),
    "corpus": (
        lambda: wv.Corpus(LINES, phrases=phrases(), stop_words=["is"], **READING),
        wv.Corpus.load,
        lambda corpus: [list(corpus), corpus.documents, corpus.words, corpus.counts],
    ),
    "phrases": (phrases, wv.Phrases.load, lambda table: table.apply(TOKENS[0])),
    "cooccurrences": (
        lambda: wv.cooccurrences(LINES, min_count=1, **READING),
        wv.Cooccurrences.load,
        of_table,
    ),
    "compat-word2vec": (lambda: compat.Word2Vec(TOKENS, **GENSIM), compat.Word2Vec.load, of_gensim),
    "compat-fasttext": (
        lambda: compat.FastText(TOKENS, bucket=20, **GENSIM),
        compat.FastText.load,
        of_gensim,
    ),
    "compat-doc2vec": (
        doc2vec,
        compat.Doc2Vec.load,
        lambda m: [m.dv[0], m.infer_vector(TOKENS[0])],
    ),
    "nearest": (lambda: words().nearest(["york"], 2), None, of_table),
    "senses": (lambda: words().senses("york", k=2), None, of_table),
    "axis": (
        lambda: words(**SUBWORDS, combine="sum").axis(["she", "big"], ["he", "small"]),
        None,
        lambda axis: of_table(axis.project(["york", "yorker"])),
    ),
    "usage": (lambda: words().in_context(LINES).usage("york"), None, of_table),
    "alignment": (
        lambda: wv.align(words(), words(seed=1)),
        None,
        lambda aligned: [of_table(aligned), aligned.model.vectors],
    ),
    "weat": (
        lambda: wv.weat(words(), ["new", "old"], ["york", "is"], ["she"], ["he"]),
        None,
        lambda test: [test.effect_size, test.p_value],
    ),
    "vectorizer": (
        lambda: wv.EmbeddingVectorizer(**TRAIN).fit(LINES),
        None,
        lambda vectorizer: vectorizer.transform(NEW),
    ),
}
"""For each kind: what makes it, what opens its file if it has one, and what gives its values."""

FOREIGN = wv.Embeddings(["is", "big"], np.eye(2), counts=[9, 8])
RUNS = {
    "prose": lambda **run: wv.train(LINES, dim=3, min_count=1, **run),
    "corpus": lambda **run: wv.train(wv.Corpus(LINES[:2], **READING), dim=3, min_count=1, **run),
    "text": lambda **run: wv.train(LINES, preset="text", dim=3, min_count=1, **run),
    "items": lambda **run: wv.train(TOKENS, preset="items", dim=3, **run),
    "walks": lambda **run: wv.train(wv.walks([(0, 1), (1, 2)], length=5), dim=3, **run),
    "update": lambda **run: wv.train(LINES, init=FOREIGN, **run),
    "boundary": lambda **run: wv.train(
        LINES, init=wv.train(TOKENS, dim=3, min_count=1, epochs=0, boundary="file"), **run
    ),
}
"""Calls that must go on from a checkpoint of their first epoch, whatever defaults have changed."""


def interrupt(epoch):
    raise KeyboardInterrupt


def as_json(values):
    return json.loads(json.dumps(values, default=lambda array: np.asarray(array).tolist()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, expected = Path(sys.argv[1]), {}
    for name, (make, load, values_of) in KINDS.items():
        made = make()
        expected[name] = as_json(values_of(made))
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(made))
        if load:
            made.save(folder / f"{name}.safetensors")
    for name, run in RUNS.items():
        with suppress(KeyboardInterrupt):
            run(epochs=2, workers=1, checkpoint=folder, on_epoch=interrupt)
        (folder / "checkpoint.safetensors").rename(folder / f"checkpoint-{name}.safetensors")
    rounded = json.loads(json.dumps(expected), parse_float=lambda text: float(f"{float(text):.7g}"))
    (folder / "expected.json").write_text(json.dumps(rounded, separators=(",", ":")), "utf-8")
