"""DBOW and DM against plain twins, whose gradients are finite differences of the softmax loss."""

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._documents.paragraph_vectors import Inference, Tags, paragraph_training
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.states import Word2VecState
from wordvec_rs._options import word_options
from wordvec_rs._train.methods.word2vec import TrainerSpec
from wordvec_rs._utils.resources import Resources

TEXTS = [[0, 1, 2, 3, 0, 4, 1, 0, 2], [], [4, 0, 3], [1]]
TAGS = [[0, 2], [1], [1], [3]]
DIM, RATE, WINDOW, TARGETS_AT_ONCE = 3, 0.05, 2, 6
CORPUS = wv.Corpus(TEXTS)
WORDS = CORPUS.vocabulary.take(CORPUS.vocabulary.find_all(range(5)))
KINDS = {"dbow": {}, "mean": {"cbow_mean": True}, "sum": {"cbow_mean": False}}


def options_for(kind):
    given = {"dim": DIM, "loss": "softmax", "window": WINDOW, "shrink_windows": False, "sample": 0}
    given |= {"epochs": 1, "learning_rate": RATE, "min_learning_rate": RATE} | KINDS[kind]
    return word_options(given | {"method": "skipgram" if kind == "dbow" else "cbow"})


def random_tables():
    random = np.random.default_rng(0)
    sizes = {"documents": 4, "words": 5, "contexts": 5}
    return {name: random.normal(size=(rows, DIM)) for name, rows in sizes.items()}


def examples_of(kind, text, tags):
    """For each step, some examples: input rows, and targets."""
    tags = [("documents", tag) for tag in tags]
    if kind == "dbow":
        starts = range(0, len(text), TARGETS_AT_ONCE)
        return [[([tag], text[at : at + TARGETS_AT_ONCE]) for tag in tags] for at in starts]
    around = [text[max(at - WINDOW, 0) : at] + text[at + 1 :][:WINDOW] for at in range(len(text))]
    return [
        [(tags + [("words", word) for word in words], [target])]
        for words, target in zip(around, text, strict=True)
    ]


def slope(loss, values):
    steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    return np.reshape([(loss(values + h) - loss(values - h)) / 2e-6 for h in steps], values.shape)


def take_step(kind, tables, examples, trained):
    start = {name: table.copy() for name, table in tables.items()}
    for inputs, targets in examples:
        hidden = sum(start[name][row] for name, row in inputs)
        hidden = hidden / len(inputs) if kind == "mean" else hidden

        def loss(hidden, outputs, targets=targets):
            scores = outputs @ hidden
            return (np.log(np.exp(scores).sum()) - scores[targets]).sum()

        change = -RATE * slope(lambda h: loss(h, start["contexts"]), hidden)
        for name, row in inputs:
            if name in trained:
                tables[name][row] += change / len(inputs) if kind == "sum" else change
        if "contexts" in trained:
            tables["contexts"] -= RATE * slope(lambda u, h=hidden: loss(h, u), start["contexts"])


@pytest.mark.parametrize("kind", ["mean", "sum"])
def test_an_epoch_of_dm_is_gradient_descent(kind):
    tables = random_tables()
    trained = train_from(kind, tables, TEXTS, TAGS)
    steps = [examples_of(kind, *each) for each in zip(TEXTS, TAGS, strict=True)]
    for at in range(max(map(len, steps))):
        take_step(kind, tables, [e for own in steps if own[at:] for e in own[at]], tables)
    for name, table in trained.items():
        assert table == pytest.approx(tables[name], abs=5e-3)


def test_in_dbow_each_tag_predicts_its_documents_words():
    tables, texts = random_tables(), [[0], [], [4], [1]]
    trained = train_from("dbow", tables, texts, TAGS)
    steps = [examples_of("dbow", *each) for each in zip(texts, TAGS, strict=True)]
    take_step("dbow", tables, [example for own in steps if own for example in own[0]], tables)
    assert trained.keys() == {"documents", "contexts"}
    for name, table in trained.items():
        assert table == pytest.approx(tables[name], abs=2e-3)


def train_from(kind, tables, texts, tags):
    starts = np.cumsum([0, *map(len, tags)], dtype=np.uint64)
    listed = Tags(np.concatenate(tags).astype(np.uint32), starts, 4)
    spec = TrainerSpec(options_for(kind), WORDS, WORDS.counts, None, None, None)
    trainer = paragraph_training(
        wv.Corpus(texts), listed, spec, False, Resources.resolve(1)
    ).trainer
    for name, (rows, _) in trainer.shapes().items():
        trainer.write(name, np.arange(rows), tables[name].astype(np.float32))
    trainer.run(0, np.inf, 1, None)
    return trainer.finish(1)


@pytest.mark.parametrize("kind", KINDS)
def test_inference_moves_the_text_alone(kind):
    tables, text = random_tables(), [0, 1, 2, 3, 0, 4, 1, 0, 2]
    inputs, outputs = (tables[name].astype("f") for name in ("words", "contexts"))
    words = ModelArrays(WORDS, inputs, (Word2VecState(outputs),))
    found = Inference(words, options_for(kind)).of_rows([text], (2, RATE, RATE), 1)
    tables["documents"][0] = 0
    steps = examples_of(kind, text * 2, [0]) if kind == "dbow" else examples_of(kind, text, [0]) * 2
    for examples in steps:
        take_step(kind, tables, examples, ["documents"])
    assert np.abs(found).max() > 0.02
    assert found[0] == pytest.approx(tables["documents"][0], abs=3e-3)
