"""Small corpora whose right answer is known: a sentence draws all its words from one topic."""

import subprocess
import sys

import numpy as np

WORDS_PER_TOPIC = 10
PLAIN = {"dim": 8, "window": 3, "epochs": 2, "sample": 0, "learning_rate": 0.025, "min_count": 1}
"""Enough to find the topics, whatever the defaults."""


def topic_ids(sentences, topics=6, length=16, seed=0):
    """Word w belongs to topic w // WORDS_PER_TOPIC."""
    random = np.random.default_rng(seed)
    first = WORDS_PER_TOPIC * random.integers(topics, size=(sentences, 1))
    return first + random.integers(WORDS_PER_TOPIC, size=(sentences, length))


def name_of(word):
    """The topic comes last, so that words which share an n-gram are of different topics."""
    return f"w{word % WORDS_PER_TOPIC}{word // WORDS_PER_TOPIC}"


def topic_lines(sentences, **shape):
    return [" ".join(map(name_of, row)) for row in topic_ids(sentences, **shape).tolist()]


def topic_of(word):
    return int(word[2:]) if isinstance(word, str) else word // WORDS_PER_TOPIC


def purity(model, words=None):
    """The share of the words' five nearest neighbours that are of their own topic."""
    return np.mean(
        [
            topic_of(near) == topic_of(word)
            for word in words or model.words
            for near, _ in model.most_similar(word, k=5)
        ]
    )


def options_for(method, **changes):
    """PLAIN, as far as the method takes it."""
    options = PLAIN | {"method": method}
    if method == "glove":
        del options["sample"]
        options |= {"learning_rate": 0.05, "epochs": 20}
    elif method == "svd":
        options = {name: options[name] for name in ("method", "dim", "window", "min_count")}
    return options | changes


def arrays_of(model):
    held = model._arrays
    arrays = [held.vectors, held.context_vectors, held.word2vec.own_vectors, model.biases]
    arrays += [each.vectors for each in (held.word2vec.tree, held.subwords) if each]
    return [array.tobytes() for array in arrays if array is not None]


def same(model, other):
    return model.words == other.words and arrays_of(model) == arrays_of(other)


def start_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
