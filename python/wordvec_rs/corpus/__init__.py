"""Text, records, iterables and arrays become one stream of token ids, which every trainer reads."""

from ._columns import Column
from ._corpus import Corpus
from ._new_texts import split_texts
from ._phrases import ENGLISH_CONNECTOR_WORDS, Phrases, mikolov_score, npmi_score
from ._reading import Boundary, Format, Reading, StopWords, Tokenize
from ._records import read_columns
from ._shards import Shard
from ._sources import Source

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "Boundary",
    "Column",
    "Corpus",
    "Format",
    "Phrases",
    "Reading",
    "Shard",
    "Source",
    "StopWords",
    "Tokenize",
    "mikolov_score",
    "npmi_score",
    "read_columns",
    "split_texts",
]
