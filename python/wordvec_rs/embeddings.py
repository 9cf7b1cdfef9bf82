"""The model that users hold."""

from .parts import ModelParts
from .vocabulary import Vocabulary
import numpy as np


class Embeddings:
    def __init__(self, words, vectors, copy=True):
        self.parts = ModelParts(Vocabulary.from_keys(words), np.array(vectors, np.float32))

    @classmethod
    def from_parts(cls, parts):
        model = cls.__new__(cls)
        model.parts = parts
        return model

    words = property(lambda self: list(self.parts.vocabulary))
    counts = property(lambda self: self.parts.vocabulary.counts)
    vectors = property(lambda self: self.parts.vectors)
    context_vectors = property(lambda self: self.parts.context_vectors)
    options = property(lambda self: self.parts.options)
    report = property(lambda self: self.parts.report)
    dim = property(lambda self: self.parts.vectors.shape[1])

    def __len__(self):
        return len(self.parts.vocabulary)

    def __contains__(self, word):
        return word in self.parts.vocabulary

    def index(self, word):
        return self.parts.vocabulary.index(word)

    def __getitem__(self, word):
        return self.vectors[self.index(word)].copy()
