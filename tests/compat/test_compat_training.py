"""The same training programs under gensim and under `compat`."""

import gzip
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from wordvec_rs import compat

gensim = pytest.importorskip("gensim")
both = pytest.mark.parametrize("library", [gensim, compat], ids=["gensim", "compat"])
SMALL = {"vector_size": 16, "workers": 1}


def topics(names, sentences=600, seed=0):
    """Each sentence draws on one topic's words, the lower numbers more often."""
    rng = np.random.default_rng(seed)
    return [
        [f"{name}{number}" for number in rng.geometric(0.2, 10)]
        for name in rng.choice(names, sentences)
    ]


TEXT, MORE = topics(["red", "sea", "fox"]), topics(["fox", "новый"], seed=1)


def knows(model, names):
    """Whether the common words of each topic are one another's nearest."""
    words = [f"{name}{number}" for name in names for number in range(1, 6)]
    return all(model.wv.most_similar(word)[0][0][:3] == word[:3] for word in words)


def vocabulary(model):
    counts = [(key, model.wv.get_vecattr(key, "count")) for key in model.wv.index_to_key]
    return counts, model.corpus_count, model.corpus_total_words, model.effective_min_count


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "KeyedVectors", "Phrases"])
def test_constructors_have_gensims_parameters_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(each.models, name)) for each in (compat, gensim))
    assert [(p.name, p.default) for p in ours.parameters.values()] == [
        (p.name, p.default) for p in theirs.parameters.values()
    ]


def rule(word, count, min_count):
    return {"red1": compat.utils.RULE_DISCARD, "sea22": compat.utils.RULE_KEEP}.get(word)


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 0}, {"max_final_vocab": 20}, {"sorted_vocab": 0}, {"null_word": 1}],
)
@pytest.mark.parametrize("trim_rule", [None, rule])
def test_vocabulary_and_starting_vectors_are_gensims(options, trim_rule):
    models = [library.models.Word2Vec(**SMALL, **options) for library in (compat, gensim)]
    for corpus, update in ([[], *TEXT], False), (MORE, True):
        for model in models:
            model.build_vocab(corpus, update=update, trim_rule=trim_rule, keep_raw_vocab=update)
        ours, theirs = models
        assert vocabulary(ours) == vocabulary(theirs)
        assert ours.raw_vocab == theirs.raw_vocab
        assert_allclose(ours.wv.vectors, theirs.wv.vectors, atol=1e-7)
        assert ours.syn1neg.shape == theirs.syn1neg.shape
        if "null_word" in options:
            break  # gensim adds it again at each update


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_the_steps_of_build_vocab_are_gensims(kind):
    def program(library):
        options = {"bucket": 50} if kind == "FastText" else {}
        model = getattr(library.models, kind)(hs=1, max_final_vocab=40, **options, **SMALL)
        results = [model.scan_vocab(TEXT), list(model.raw_vocab.items())]
        results += [model.prepare_vocab(min_count=90, dry_run=True), len(model.wv)]
        results += [model.prepare_vocab(sample=0.01), model.estimate_memory()]
        model.prepare_weights()
        codes = [model.wv.get_vecattr(key, "code").tolist() for key in model.wv.index_to_key]
        return results, vocabulary(model), model.cum_table.tolist(), codes, model.syn1.shape

    assert program(compat) == program(gensim)


@pytest.mark.parametrize("options", [{"sg": 1}, {}, {"cbow_mean": 0}])
def test_score_is_gensims_on_the_same_weights(options):
    theirs = gensim.models.Word2Vec(TEXT[:200], hs=1, negative=0, window=2, **options, **SMALL)
    ours = compat.Word2Vec.from_embeddings(wv.Embeddings.from_gensim(theirs))
    sentences = [*TEXT[:3], ["red1", "x", "fox1", "sea2"], ["red1"], []]
    # gensim reads its logarithms from a table, which rounds each one down.
    assert_allclose(ours.score(sentences), theirs.score(sentences, 6), rtol=0.03)


@both
def test_a_huge_window_spans_the_basket(library):
    model = library.models.Word2Vec(TEXT, window=9_999_999, sg=1, sample=0, **SMALL)
    assert knows(model, ["red", "sea", "fox"])


def test_a_vocabulary_from_counts_is_gensims():
    models = [library.models.Word2Vec(**SMALL) for library in (compat, gensim)]
    for model in models:
        model.build_vocab_from_freq({"a": 5, "b": 9, "c": 1, "d": 5}, corpus_count=3)
        model.build_vocab_from_freq({"c": 7, "a": 1}, update=True)
    assert vocabulary(models[0]) == vocabulary(models[1])


@pytest.mark.parametrize("space", [" ", "\xa0"])
@pytest.mark.parametrize(
    "make",
    [
        lambda module, folder: module.LineSentence(str(folder / "a.txt")),
        lambda module, folder: module.LineSentence(str(folder / "b.gz"), 4, limit=50),
        lambda module, folder: module.PathLineSentences(str(folder)),
        lambda module, folder: module.Text8Corpus(str(folder / "a.txt")),
        lambda module, folder: module.Text8Corpus(str(folder / "b.gz"), 7),
    ],
)
def test_corpus_classes_read_as_gensims(make, space, tmp_path):
    text = "\n\n".join(map(" ".join, TEXT)) + f"\nfox1{space}sea1 " + "red2 " * 12_000
    (tmp_path / "a.txt").write_text(text, "utf-8")
    (tmp_path / "b.gz").write_bytes(gzip.compress(text.encode()))
    results = []
    for library in compat, gensim:
        corpus, model = make(library.models.word2vec, tmp_path), library.models.Word2Vec(**SMALL)
        model.build_vocab(corpus)
        results.append((list(corpus), vocabulary(model)))
    assert results[0] == results[1]


def test_every_route_trains_the_same_vectors(tmp_path, monkeypatch):
    path = tmp_path / "text"
    path.write_text("\n".join(map(" ".join, TEXT)))
    expected = compat.Word2Vec(TEXT, **SMALL).wv.vectors
    monkeypatch.delattr(compat.LineSentence, "_sentences")  # so files must take the mapped path
    once = iter(TEXT)
    stepwise = compat.Word2Vec(**SMALL)
    stepwise.build_vocab(once)
    stepwise.train(once, total_examples=stepwise.corpus_count, epochs=5)
    for model in (
        stepwise,
        compat.Word2Vec(corpus_file=path, **SMALL),
        compat.Word2Vec(compat.PathLineSentences(tmp_path), **SMALL),
        compat.Word2Vec((" ".join(words) for words in TEXT), **SMALL),
        compat.Word2Vec(TEXT, callbacks=[compat.CallbackAny2Vec()], batch_words=7, **SMALL),
    ):
        assert_array_equal(model.wv.vectors, expected)


@pytest.mark.parametrize("text", [TEXT[:50], [["alone"], ["apart"]] * 5])
def test_fasttext_is_the_same_at_once_and_in_steps(text):
    stepwise = compat.FastText(bucket=50, **SMALL)
    stepwise.build_vocab(text)
    stepwise.train(text, total_examples=len(text), epochs=5)
    assert_array_equal(compat.FastText(text, bucket=50, **SMALL).wv.vectors, stepwise.wv.vectors)


@both
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Word2Vec", {}),
        ("Word2Vec", {"sg": 1, "shrink_windows": False, "ns_exponent": 0.5}),
        ("Word2Vec", {"hs": 1}),
        ("Word2Vec", {"hs": 1, "negative": 0, "sg": 1}),
        ("Word2Vec", {"cbow_mean": 0, "sample": 200}),
        ("FastText", {"bucket": 500}),
        ("FastText", {"bucket": 500, "sg": 1, "hs": 1}),
        ("FastText", {"max_n": 0}),
    ],
)
def test_train_save_load_and_train_further(library, kind, options, tmp_path):
    kind = getattr(library.models, kind)
    model = kind(TEXT, **{"sample": 0, **SMALL, **options})
    assert knows(model, ["red", "sea", "fox"])
    model.save(str(tmp_path / "model"))
    loaded = library.utils.SaveLoad.load(str(tmp_path / "model"))
    assert type(loaded) is kind
    assert vocabulary(loaded) == vocabulary(model)
    assert_allclose(loaded.wv.vectors, model.wv.vectors, atol=1e-6)
    for each in model, loaded:
        each.build_vocab(MORE, update=True)
        trained, read = each.train(MORE, total_examples=each.corpus_count, epochs=3)
        assert 0 < trained <= read == 18_000
        assert knows(each, ["red", "fox", "новый"])
    if library is compat:
        assert_array_equal(loaded.wv.vectors, model.wv.vectors)


def test_callbacks_and_the_cumulative_loss_follow_gensims():
    def program(library):
        events, losses = [], []

        class Watch(library.models.callbacks.CallbackAny2Vec):
            def on_train_begin(self, model):
                events.append("begin")

            def on_epoch_begin(self, model):
                events.append("(")

            def on_epoch_end(self, model):
                events.append(")")
                losses.append(model.get_latest_training_loss())

            def on_train_end(self, model):
                events.append(f"end {model.train_count}")

        library.models.Word2Vec(TEXT, sg=1, compute_loss=True, callbacks=[Watch()], **SMALL)
        return events, losses

    (our_events, our_losses), (events, losses) = program(compat), program(gensim)
    assert our_events == events
    assert_allclose(our_losses, losses, rtol=0.15)


@both
def test_a_callback_may_write_to_the_vectors(library):
    class Mark(library.models.callbacks.CallbackAny2Vec):
        epochs = 0

        def on_epoch_end(self, model):
            self.epochs += 1
            if self.epochs == 1:
                model.wv.vectors[-1, 0] = 50

    model = library.models.Word2Vec(TEXT, callbacks=[mark := Mark()], **SMALL)
    assert mark.epochs == 5
    assert model.wv.vectors[-1, 0] > 40


@both
def test_locked_rows_stay_and_training_is_in_place(library):
    model = library.models.Word2Vec(**SMALL)
    model.build_vocab(TEXT)
    held = model.wv.vectors
    held[0] = 0.25
    before = held.copy()
    model.wv.vectors_lockf = np.ones(len(held), np.float32)
    model.wv.vectors_lockf[0] = 0
    model.train(TEXT, total_words=6000, epochs=2, start_alpha=0.05, end_alpha=0.01)
    assert (model.alpha, model.min_alpha, model.epochs) == (0.05, 0.01, 2)
    assert (held != before).any(axis=1)[:9].tolist() == [False] + [True] * 8


@both
def test_a_batch_with_nothing_to_learn_is_no_error(library):
    model = library.models.Word2Vec(TEXT, **SMALL)
    assert model.train([["hello", "world"]], total_examples=1, epochs=1) == (0, 2)
    assert model.train([["red9"]], total_examples=1, epochs=1)[1] == 1
    assert model.train([], total_examples=1, epochs=1) == (0, 0)


def test_predict_output_word_is_gensims_on_the_same_weights():
    theirs = gensim.models.Word2Vec(TEXT, **SMALL)
    ours = compat.Word2Vec.from_embeddings(wv.Embeddings.from_gensim(theirs))
    expected = dict(theirs.predict_output_word(["red1", "red2", "x"], 5))
    assert dict(ours.predict_output_word(["red1", "red2", "x"], 5)) == pytest.approx(expected)
    assert ours.predict_output_word(["x"]) is None


@both
@pytest.mark.parametrize(
    ("program", "error"),
    [
        (lambda kind: kind([]), RuntimeError),
        (lambda kind: kind([["a", "b"]]), RuntimeError),
        (lambda kind: kind().train(TEXT, total_examples=1, epochs=1), RuntimeError),
        (lambda kind: kind().build_vocab(TEXT, update=True), RuntimeError),
        (lambda kind: kind(TEXT, hs=1, negative=0).predict_output_word(["red1"]), RuntimeError),
        (lambda kind: kind(TEXT, hs=0, negative=0), ValueError),
        (lambda kind: kind(TEXT).train(TEXT, epochs=1), ValueError),
        (lambda kind: kind(TEXT).train(TEXT, total_examples=1), ValueError),
        (lambda kind: kind(TEXT, corpus_file=__file__), TypeError),
        (lambda kind: kind(corpus_file="absent"), TypeError),
        (lambda kind: kind(5), TypeError),
        (lambda kind: kind(size=5), TypeError),
        (lambda kind: kind.load("absent"), FileNotFoundError),
    ],
)
def test_a_mistake_raises_gensims_error(library, program, error):
    with pytest.raises(error):
        program(library.models.Word2Vec)


def test_gensims_faults_are_not_copied():
    with pytest.raises(RuntimeError, match="min_count is 5, and the highest count is 2"):
        compat.Word2Vec([["a", "b", "a"]])
    long = compat.Word2Vec([["p", "q"] * 8000 + ["x", "y"] * 500], sample=0, workers=-1)
    assert np.abs(long.wv["x"]).max() > 0.02  # it starts below 0.01
    assert set(compat.Word2Vec([[7, 2**40]] * 9, sample=0).wv.key_to_index) == {7, 2**40}


def test_what_we_lack_says_so():
    model = compat.Word2Vec(TEXT, **SMALL)
    model.wv.vectors_lockf[0] = 0.5
    with pytest.raises(NotImplementedError, match="vectors_lockf"):
        model.train(TEXT, total_examples=600, epochs=1)
    with pytest.raises(NotImplementedError, match="word_ngrams"):
        compat.FastText(word_ngrams=2)
    model.cum_table = model.cum_table
    with pytest.raises(NotImplementedError, match="cum_table"):
        model.cum_table = model.cum_table[::-1]


def test_text_is_split_and_looked_up_as_by_gensim(tmp_path):
    (path := tmp_path / "prose").write_text(
        'The cat, "Tom", sat. It was 東京タワー!\n' * 300, "utf-8"
    )
    pairs = [("How do I bake bread?", "Use flour, water and salt.")] * 300
    for corpus in {"corpus_file": str(path)}, {"sentences": pairs}:
        ours, theirs = (each.models.Word2Vec(**corpus, **SMALL) for each in (compat, gensim))
        assert ours.wv.index_to_key == theirs.wv.index_to_key
    folding = compat.KeyedVectors.from_embeddings(wv.train(path, tokenize="words", lowercase=True))
    assert "the" in folding and "The" not in folding
    assert "cat," in compat.fasttext.train_unsupervised(path, dim=4, epoch=1, maxn=0, t=1).words


@pytest.mark.parametrize(("writer", "reader"), [(gensim, compat), (compat, gensim)])
def test_facebook_files_pass_between_the_two(writer, reader, tmp_path):
    path, words = str(tmp_path / "model.bin"), ["red1", "reddish", "новый"]
    model = writer.models.FastText(TEXT, bucket=300, window=3, sg=1, **SMALL)
    writer.models.fasttext.save_facebook_model(model, path)
    loaded = reader.models.fasttext.load_facebook_model(path)
    assert (loaded.window, loaded.sg, loaded.wv.bucket, "reddish" in loaded.wv) == (3, 1, 300, True)
    assert_allclose(loaded.wv.vectors_ngrams, model.wv.vectors_ngrams)
    for keyed in loaded.wv, reader.models.fasttext.load_facebook_vectors(path):
        assert_allclose(keyed[words], model.wv[words], atol=1e-6)
        assert keyed.most_similar("reddish")[0][0] == model.wv.most_similar("reddish")[0][0]
    loaded.build_vocab(MORE, update=True)
    loaded.train(MORE, total_examples=len(MORE), epochs=5)
    assert knows(loaded, ["новый"])


@pytest.mark.parametrize("negative", [0, 3])
def test_hs_is_kept_in_facebook_files(negative, tmp_path):
    model = compat.FastText(TEXT, hs=1, negative=negative, bucket=50, epochs=1, **SMALL)
    compat.save_facebook_model(model, tmp_path / "first.bin")
    loaded = compat.load_facebook_model(tmp_path / "first.bin")
    assert (loaded.hs, loaded.negative, loaded.corpus_total_words) == (1, negative, 6000)
    outputs = "syn1neg" if negative else "syn1"
    assert_array_equal(getattr(loaded, outputs), getattr(model, outputs))
    compat.save_facebook_model(loaded, tmp_path / "second.bin")
    assert (tmp_path / "first.bin").read_bytes() == (tmp_path / "second.bin").read_bytes()


def own_score(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count * len_vocab / corpus_word_count


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.3},
        {"threshold": 0.2, "connector_words": frozenset(["red2", "fox1"]), "delimiter": "+"},
        {"threshold": 0.2, "scoring": "npmi", "min_count": 3},
        {"threshold": 3, "scoring": own_score},
    ],
)
def test_phrases_are_gensims(options):
    def program(library):
        pairs = library.models.Phrases(TEXT, **options)
        longer = library.models.Phrases(pairs[TEXT], **options)
        texts = [list(longer[pairs[TEXT]]), pairs[TEXT[0]], list(pairs.freeze()[TEXT])]
        scores = [pairs.find_phrases(TEXT[:50]), pairs.export_phrases(), longer.export_phrases()]
        pairs.add_vocab(MORE)
        return [*texts, list(pairs[MORE]), pairs.vocab], [*scores, pairs.export_phrases()]

    (our_texts, our_scores), (texts, scores) = program(compat), program(gensim)
    assert texts[2] != TEXT
    assert our_texts == texts
    assert our_scores == list(map(pytest.approx, scores))


@pytest.mark.parametrize("options", [{}, {"connector_words": frozenset(["red2"])}])
@pytest.mark.parametrize("has_vocab", [False, True])
def test_a_frozen_trigram_model_joins_what_the_model_does(options, has_vocab, tmp_path):
    options = {"min_count": 2, "threshold": 0.3, **options}
    pairs = list(compat.Phrases(TEXT, **options)[TEXT])
    expected = list(gensim.models.Phrases(pairs, **options)[pairs])
    assert any(token.count("_") > 1 for sentence in expected for token in sentence)
    longer = compat.Phrases(pairs, **options)
    assert not has_vocab or longer.vocab
    longer.freeze().save(tmp_path / "frozen")
    for frozen in longer.freeze(), compat.utils.SaveLoad.load(tmp_path / "frozen"):
        assert list(frozen[pairs]) == expected


def test_a_scoring_function_is_saved_by_name(tmp_path, monkeypatch):
    phrases = compat.Phrases(TEXT, threshold=3, scoring=own_score)
    phrases.save(tmp_path / "phrases")
    assert compat.Phrases.load(tmp_path / "phrases").export_phrases() == phrases.export_phrases()
    monkeypatch.delitem(globals(), "own_score")
    with pytest.raises(ValueError, match="own_score; import that first"):
        compat.Phrases.load(tmp_path / "phrases")
    with pytest.raises(NotImplementedError, match="top level"):
        phrases.save(tmp_path / "phrases")


def test_phrases_are_saved_and_pickled(tmp_path):
    phrases = compat.Phrases(TEXT, threshold=0.3, connector_words=["red2"])
    expected = list(phrases[TEXT])
    for each in phrases.freeze(), pickle.loads(pickle.dumps(phrases)), phrases:
        each.save(tmp_path / "phrases")
        loaded = compat.Phrases.load(tmp_path / "phrases")
        assert (type(loaded), list(loaded[TEXT])) == (type(each), expected)
    gensim.models.Phrases(TEXT).save(str(tmp_path / "old"))
    with pytest.raises(ValueError, match="pickle"):
        compat.Phrases.load(tmp_path / "old")


def test_files_of_the_first_format_open():
    data = Path(__file__).parents[1] / "data"
    assert compat.Phrases.load(data / "compat-phrases-1.safetensors")[["new", "york"]] == [
        "new_york"
    ]
    model = compat.Word2Vec.load(data / "compat-word2vec-1.safetensors")
    assert (model.window, model.hs, model.wv.index_to_key) == (2, 1, ["york", "new"])
    assert model.train([["new", "york"]], total_examples=1, epochs=1) == (2, 2)
