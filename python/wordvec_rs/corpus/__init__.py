"""Text, iterables and arrays become one stream of token ids, which every trainer reads."""

from .corpus import Corpus, split_sentences
from .phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from .reading import Boundary, Tokenize
from .shards import Shard
from .sources import Source

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "Boundary",
    "Corpus",
    "Phrases",
    "Shard",
    "Source",
    "Tokenize",
    "split_sentences",
]
