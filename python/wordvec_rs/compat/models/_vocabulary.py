"""A model's vocabulary: gensim's rules for which words it keeps, and in what order."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ... import Corpus
from ...weights import huffman_tree
from .. import sentences as corpora
from .. import trees
from .._types import AnyPath, Array
from ..utils import RULE_DISCARD, RULE_KEEP
from .keyedvectors import KeyedVectors, by_descending_count

TrimRule: TypeAlias = Callable[[Any, int, int], int]

_IDS_AT_ONCE = 1 << 22


class VocabularyBuilder:
    """The half of `Word2Vec` that counts words and gives them rows."""

    wv: KeyedVectors
    vector_size: int
    hs: int
    negative: int
    ns_exponent: float
    seed: int | None
    workers: int
    min_count: int
    sample: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    null_word: int
    raw_vocab: dict[Any, int]
    _children: Array | None
    _counted: corpora.Reading | None

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: AnyPath | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        *,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> None:
        """Count a corpus and give its words random vectors. `update` adds to the words so far."""
        reading = self._read_corpus(corpus_iterable, corpus_file)
        self.corpus_count, self.corpus_total_words = reading.examples, reading.tokens
        if (corpus := reading.corpus) is None or keep_raw_vocab or dry_run:
            self._keep_raw_counts(corpus)
            self.prepare_vocab(update, keep_raw_vocab, trim_rule, min_count, sample, dry_run)
            return
        # Most words are rare, and here they never become Python objects.
        min_count, self.sample = min_count or self.min_count, sample or self.sample
        seen = corpus.vocabulary
        if update or not self.sorted_vocab:
            seen = seen.take(by_first_occurrence(corpus))
        elif trim_rule is None:
            # One word below the cut is enough to tell the highest count that was left out.
            seen = seen.head(int((corpus.counts >= min_count).sum()) + 1)
        words, counts = list(seen), np.array(seen.counts, np.int64)
        self._adopt(words, counts, self._select(words, counts, min_count, trim_rule), update)
        self.raw_vocab, self.min_count = defaultdict(int), self.min_count if update else min_count

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        self.corpus_count = corpus_count or 0
        self.raw_vocab = defaultdict(int, word_freq)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: AnyPath | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus into `raw_vocab`. Returns its numbers of tokens and of sentences."""
        reading = self._read_corpus(corpus_iterable, corpus_file)
        self._keep_raw_counts(reading.corpus)
        return reading.tokens, reading.examples

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`, and report on them. `dry_run` only reports."""
        min_count, sample = min_count or self.min_count, sample or self.sample
        words, counts = list(self.raw_vocab), np.array(list(self.raw_vocab.values()), np.int64)
        is_kept = self._select(words, counts, min_count, trim_rule)
        if not dry_run:
            self._adopt(words, counts, is_kept, update)
            self.sample, self.min_count = sample, self.min_count if update else min_count
            self.raw_vocab = self.raw_vocab if keep_raw_vocab else defaultdict(int)
        return _report(counts[is_kept], len(words), sample or 0)

    def prepare_weights(self, update: bool = False) -> None:
        """Give rows to the words that have none. Without `update`, clear the output rows."""
        for name in () if update else ("syn1", "syn1neg"):
            vars(self).pop(name, None)
        self.wv.resize_vectors(self.seed)
        self._pad_outputs()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for each part of the model, by gensim's reckoning."""
        words = vocab_size or len(self.wv)
        matrix = 4 * words * self.vector_size
        sizes = {"vocab": words * (700 if self.hs else 500), **self._input_sizes(matrix)}
        sizes |= {name: matrix for name, is_used in self._outputs() if is_used}
        report = (report or {}) | sizes
        return report | {"total": sum(report.values())}

    @property
    def cum_table(self) -> Array:
        """The cumulative noise distribution, scaled to end at 2**31 - 1."""
        weights = np.cumsum(self.wv.expandos["count"].astype(float) ** self.ns_exponent)
        return np.asarray(np.round(weights / weights[-1] * (2**31 - 1)), np.uint32)

    @cum_table.setter
    def cum_table(self, table: Array | None) -> None:
        if table is not None and len(table) and not np.array_equal(table, self.cum_table):
            raise NotImplementedError(
                "negative samples are drawn by the words' counts and ns_exponent, not by "
                'cum_table; change those, as with wv.set_vecattr(word, "count", n)'
            )

    def make_cum_table(self) -> None:
        """There is no table to keep up to date."""

    def _input_sizes(self, matrix: int) -> dict[str, int]:
        return {"vectors": matrix}

    def _outputs(self) -> list[tuple[str, int]]:
        return [("syn1", self.hs), ("syn1neg", self.negative)]

    def _read_corpus(self, sentences: Any, corpus_file: AnyPath | None) -> corpora.Reading:
        self._counted = self._read_source(sentences, corpus_file, None)
        return self._counted

    def _read_source(
        self, source: Any, corpus_file: AnyPath | None, earlier: corpora.Reading | None
    ) -> corpora.Reading:
        workers = corpora.usable_workers(self.workers)
        return corpora.read(corpora.choose(source, corpus_file), workers, earlier)

    def _keep_raw_counts(self, corpus: Corpus | None) -> None:
        self.raw_vocab = defaultdict(int)
        if corpus is not None:
            rows = by_first_occurrence(corpus)
            words = corpus.vocabulary.keys_at(rows)
            self.raw_vocab.update(zip(words, corpus.counts[rows].tolist(), strict=True))

    def _select(
        self, words: list[Any], counts: Array, min_count: int, trim_rule: TrimRule | None
    ) -> Array:
        """A flag for each word that is kept."""
        caps = [cap for cap in (self.max_final_vocab, self.max_vocab_size) if cap]
        least = self.effective_min_count = least_count(counts, min_count, min(caps, default=None))
        self._why_no_words = (
            f"no word was kept: min_count is {least}, and the highest count is {counts.max()}"
            if len(counts)
            else "the corpus is empty"
        )
        return kept(words, counts, least, trim_rule)

    def _adopt(self, words: list[Any], counts: Array, is_new: Array, update: bool) -> None:
        if update and not len(self.wv):
            raise RuntimeError("update=True needs a vocabulary; call build_vocab without it first")
        if update:
            rows = np.array([self.wv.key_to_index.get(word, -1) for word in words], np.int64)
            self.wv.expandos["count"][rows[rows >= 0]] += counts[rows >= 0]
            is_new = is_new & (rows < 0)
        else:
            self._forget_words()
        words, counts = [words[row] for row in np.flatnonzero(is_new).tolist()], counts[is_new]
        if self.null_word and "\0" not in [*words, *self.wv.key_to_index]:
            words, counts = [*words, "\0"], np.append(counts, 1)
        if self.sorted_vocab and not update:
            order = by_descending_count(counts)
            words, counts = [words[row] for row in order.tolist()], counts[order]
        self._add_words(words, counts)

    def _forget_words(self) -> None:
        self.wv._clear()
        self._children = self.wv._parents = None
        vars(self).pop("syn1", None)
        vars(self).pop("syn1neg", None)

    def _add_words(self, words: list[Any], counts: Array) -> None:
        old = len(self.wv)
        self.wv._set_keys(self.wv.index_to_key + words)
        self.wv.allocate_vecattrs(["count"], [int])
        self.wv.expandos["count"][old:] = counts
        self.prepare_weights(update=True)

    def _pad_outputs(self) -> None:
        """Give zero output rows, and places in the tree, to the words that have none."""
        for name, is_used in self._outputs():
            rows = vars(self).get(name, np.zeros((0, self.vector_size), np.float32))
            if (is_used or len(rows)) and len(rows) < len(self.wv):
                padded = np.zeros((len(self.wv), self.vector_size), np.float32)
                padded[: len(rows)] = rows
                setattr(self, name, padded)
        leaves = 0 if self._children is None else len(self._children) + 1
        if (self.hs or leaves) and leaves < len(self.wv):
            self.wv.allocate_vecattrs(["count"], [int])
            self._set_tree(huffman_tree(self.wv.expandos["count"], self._children))

    def _set_tree(self, children: Array) -> None:
        self._children, self.wv._parents = children, trees.parents_of(children)

    def reset_from(self, other_model: "VocabularyBuilder") -> None:
        """Start afresh on another model's vocabulary."""
        self._forget_words()
        self._add_words(other_model.wv.index_to_key, other_model.wv.expandos["count"])
        self.corpus_count = other_model.corpus_count


def _report(counts: Array, distinct: int, sample: float) -> dict[str, int]:
    """gensim's figures on the words kept, and on what subsampling leaves of them."""
    total = int(counts.sum())
    threshold = sample * total if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    ratios = (threshold or total) / counts.clip(min=1)
    shares = np.minimum(np.sqrt(ratios) + ratios, 1)
    return {
        "drop_unique": distinct - len(counts),
        "retain_total": total,
        "downsample_unique": int((shares < 1).sum()),
        "downsample_total": int(shares @ counts),
        "num_retained_words": len(counts),
    }


def by_first_occurrence(corpus: Corpus) -> Array:
    """The corpus's rows, in the order in which it first uses them."""
    words = len(corpus.vocabulary)
    first = np.full(words + 1, corpus.tokens, np.int64)
    for start in range(0, corpus.tokens, _IDS_AT_ONCE):
        ids = np.minimum(corpus.ids[start : start + _IDS_AT_ONCE], words)
        np.minimum.at(first, ids, np.arange(start, start + len(ids)))
    return np.argsort(first[:words], kind="stable")


def least_count(counts: Array, min_count: int, most_words: int | None) -> int:
    """`min_count`, raised until at most `most_words` reach it."""
    if most_words is None or most_words >= len(counts):
        return min_count
    return max(min_count, int(-np.partition(-counts, most_words)[most_words]) + 1)


def kept(words: list[Any], counts: Array, least: int, rule: TrimRule | None) -> Array:
    """A flag for each word."""
    flags: Array = counts >= least
    if rule is not None:
        for row, (word, count) in enumerate(zip(words, counts.tolist(), strict=True)):
            if (verdict := rule(word, count, least)) in (RULE_KEEP, RULE_DISCARD):
                flags[row] = verdict == RULE_KEEP
    return flags
