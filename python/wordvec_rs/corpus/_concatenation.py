"""Several corpora as one."""

from collections.abc import Sequence

import numpy as np

from ._corpus import Corpus


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """The documents of corpora that were read alike and kept all their words, one after another."""
    words, start = parts[0].vocabulary, 0
    ids, sentences, documents = [], [], []
    for number, part in enumerate(parts, 1):
        if part.reading.stored != parts[0].reading.stored:
            raise ValueError(
                f"groups 1 and {number} were not split into words alike, as when only one is raw "
                "prose, so every word would differ; give tokenize= and lowercase="
            )
        if len(part.vocabulary) < part.distinct:
            raise ValueError("corpora that are joined must keep every word; use min_count=1")
        words = words.union(part.vocabulary)
        ids.append(words.find_all(part.vocabulary).astype(np.uint32)[part.ids])
        sentences.append(part.sentence_ends + np.uint64(start))
        documents.append(part.document_ends + np.uint64(start))
        start += part.tokens
    whole = Corpus.from_ids(words, *map(np.concatenate, (ids, sentences, documents)))
    whole._options, whole._phrases = parts[0].options, parts[0].phrases
    return whole
