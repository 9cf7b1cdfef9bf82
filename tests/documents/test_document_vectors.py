"""`train_documents` as its users meet it."""

import io
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from topics import topic_lines, topic_of
from wordvec_rs.cli import main

LINES, NEW = topic_lines(240, length=24), topic_lines(40, length=24, seed=1)
SMALL = {"dim": 12, "epochs": 8, "sample": 0, "min_count": 1, "workers": 1}
KINDS = {
    "sif": {"method": "sif"},
    "sif of skip-gram": {"method": "sif", "window": 3},
    "dbow": {"method": "dbow"},
    "dbow with words": {"method": "dbow", "train_words": True},
    "dbow by a tree": {"method": "dbow", "loss": "hierarchical"},
    "dm": {"method": "dm", "window": 1},
    "dm by both": {"method": "dm", "window": 1, "loss": ("hierarchical", "negative")},
}
each_kind = pytest.mark.parametrize("kind", KINDS)
DATA = Path(__file__).parents[1] / "data"


@cache
def trained(kind):
    return wv.train_documents(LINES, **SMALL | KINDS[kind])


def topics(lines):
    return np.array([topic_of(line.split()[0]) for line in lines])


def precision(model, vectors, lines, corpus=LINES):
    return (topics(lines) == topics(corpus)[model.documents.nearest(vectors, 5).rows].T).mean()


def least_for(kind):
    """Chance is 1 / 6. In DM a word's neighbours give its topic away, and leave the tag little."""
    return 0.4 if kind.startswith("dm") else 0.9


@each_kind
def test_documents_new_texts_and_words_fall_into_their_topics(kind):
    model = trained(kind)
    assert model.documents.words == list(range(240))
    assert precision(model, model.documents.vectors, LINES) > least_for(kind)
    assert precision(model, model.infer(NEW), NEW) > least_for(kind)
    assert topic_of(model.words.most_similar("w03")[0].word) == 3


@each_kind
def test_a_texts_vector_does_not_depend_on_its_company(kind):
    model = trained(kind)
    texts = [" ".join(line.split()[: 1 + at % 23] * (1 + at % 3)) for at, line in enumerate(NEW)]
    together = model.infer(texts, workers=1)
    assert together.dtype == np.float32 and together.shape == (40, 12)
    assert np.array_equal(model.infer(texts[::-1], workers=3)[::-1], together)
    assert np.array_equal([model.infer([text])[0] for text in texts[::3]], together[::3])
    assert np.array_equal(model.infer([text.split() for text in texts]), together)
    assert model.infer([]).shape == (0, 12)


def test_subsampling_and_sentences_do_not_depend_on_a_texts_place():
    texts = [line.replace(" ", "\n", 3) for line in LINES]
    model = wv.train_documents(texts, **SMALL | {"method": "dm", "sample": 0.003, "epochs": 2})
    assert np.array_equal(model.infer(texts[:20])[7:], model.infer(texts[7:20]))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("sif")])
@pytest.mark.parametrize("epochs", [3, 7])
def test_subsampling_may_leave_nothing_of_a_short_text_in_some_epochs(kind, epochs):
    model = wv.train_documents(LINES, **SMALL | KINDS[kind] | {"sample": 1e-3})
    texts = [" ".join(line.split()[: 1 + at % 4]) for at, line in enumerate(LINES)]
    together = model.infer(texts, epochs=epochs)
    assert np.isfinite(together).all() and together.any()
    alone = [model.infer([text], epochs=epochs)[0] for text in texts[:20]]
    assert np.array_equal(together[:20], alone)


@each_kind
def test_a_text_with_no_known_word_keeps_its_row_of_zeros(kind):
    options = SMALL | KINDS[kind] | {"min_count": 2, "epochs": 1}
    with pytest.warns(UserWarning, match="3 of 243 documents have no known word.* 0, 101, 242"):
        model = wv.train_documents(["", *LINES[:100], "rare", *LINES[100:], ""], **options)
    assert np.flatnonzero(~model.documents.vectors.any(axis=1)).tolist() == [0, 101, 242]
    with pytest.warns(UserWarning, match="2 of 3 texts"):
        assert model.infer(["", "w00 new", "new"]).any(axis=1).tolist() == [False, True, False]


@each_kind
def test_a_file_and_a_pickle_give_the_same_vectors(kind, tmp_path):
    model, path = trained(kind), tmp_path / "model"
    model.save(path)
    for copy in (wv.DocumentVectors.load(path), pickle.loads(pickle.dumps(model))):
        assert copy.options == model.options and copy.report == model.report
        assert np.array_equal(copy.words.vectors, model.words.vectors)
        assert np.array_equal(copy.infer(NEW), model.infer(NEW))
    assert np.array_equal(wv.load(path).vectors, model.documents.vectors)


@pytest.mark.parametrize("method", ["sif", "dm"])
def test_files_of_version_1_open(method):
    model = wv.DocumentVectors.load(DATA / f"documents-1-{method}.safetensors")
    assert model.documents.words[:2] == ["d0", "d1"] and model.options["method"] == method
    lines = topic_lines(30, topics=2)
    assert precision(model, model.infer([line.upper() for line in lines]), lines, lines) > 0.75


@pytest.mark.parametrize(
    ("version", "start"),
    [(1, [-0.526773, -0.975724, -0.161633]), (2, [-0.723349, -0.504041, -0.367149])],
)
def test_a_stored_sif_model_counts_words_as_its_version_did(version, start):
    model = wv.DocumentVectors.load(DATA / f"documents-{version}-sif.safetensors")
    assert model.infer(["w00 w00 w00 w01"])[0, :3] == pytest.approx(start, abs=1e-5)


def test_a_damaged_or_foreign_file_is_named(tmp_path):
    trained("dm").save(path := tmp_path / "model")
    whole = path.read_bytes()
    for old, new in [(b"context_vectors", b"context_vectorz"), (b"shrink_w", b"shrunk_w")]:
        path.write_bytes(whole.replace(old, new))
        with pytest.raises(ValueError, match="model is corrupt: it lacks"):
            wv.DocumentVectors.load(path, mmap=False)
    trained("dm").words.save(path)
    with pytest.raises(ValueError, match="a wordvec_rs model file, not a documents file"):
        wv.DocumentVectors.load(path)


def test_sif_is_the_weighted_mean_centred():
    words = wv.Embeddings(["the", "cat", "dog"], [[4, 0], [0, 1], [1, 1]], counts=[990, 9, 1])
    weighted = words.vectors * (0.001 / (0.001 + words.counts / 1000))[:, None]
    texts = ["the cat the", "dog rat", "cat dog"]
    means = np.array([[2, 1, 0], [0, 0, 3], [0, 1.5, 1.5]]) @ weighted / 3
    assert words.mean_vectors(texts, weighting="sif") == pytest.approx(means)
    units = means / np.linalg.norm(means, axis=1, keepdims=True)
    model = wv.train_documents(texts, words=words, whiten=0)
    assert model.documents.vectors == pytest.approx(units - units.sum(axis=0) / 4, abs=1e-6)
    assert np.array_equal(model.infer(texts), model.documents.vectors)
    with pytest.warns(UserWarning, match="1 of 2 sentences has no known word.* row 1"):
        words.mean_vectors(["cat", "rat"])
    with pytest.warns(UserWarning, match="Zipf"):
        bare = wv.Embeddings(["a", "b"], np.eye(2)).mean_vectors(["a b"], weighting="sif")
    assert bare[0, 1] == pytest.approx(2 * bare[0, 0], rel=0.01)


def test_refining_moves_each_word_to_the_centroid_of_its_documents():
    texts = [f"the {line} the" for line in LINES]
    plain, model = (wv.train_documents(texts, refine=n, **SMALL) for n in (0, 1))
    counts = np.array([[text.split().count(word) for word in model.words.words] for text in texts])
    frequencies = np.log(counts.clip(min=1)) + (counts > 0)
    centroids = frequencies.T @ plain.documents.unit_vectors()
    centroids /= frequencies.sum(axis=0)[:, None] ** 0.8
    assert model.words.vectors == pytest.approx(centroids, abs=1e-4)
    assert np.linalg.norm(model.words["the"]) < 0.2 * np.linalg.norm(model.words["w00"])
    assert np.array_equal(model.infer(texts), model.documents.vectors)


def test_sublinear_tf_counts_a_repeated_word_by_its_logarithm():
    words = wv.Embeddings(["a", "b"], np.eye(2), counts=[1, 1])
    model = wv.train_documents(["a b a a"] * 2, words=words, whiten=0, sublinear_tf=True)
    first, second = model.documents[0]
    assert first / second == pytest.approx(1 + np.log(3))


def test_subwords_give_sif_a_vector_for_unknown_words():
    model = wv.train_documents(LINES, method="sif", subwords=(2, 3), **SMALL | {"epochs": 1})
    assert model.infer(["w03x"]).any()


@pytest.mark.parametrize("kind", ["dbow", "dbow with words", "dm"])
def test_threads_repeat_and_resume_a_deterministic_run(kind, tmp_path):
    lines = topic_lines(2600, length=96)
    corpus = wv.Corpus(lines)
    options = SMALL | KINDS[kind] | {"epochs": 2, "workers": 2, "deterministic": True}
    whole = wv.train_documents(corpus, **options)
    assert whole.report.details["threads"] == 2
    assert precision(whole, whole.documents.vectors[:200], lines[:200], lines) > least_for(kind)

    def interrupt(epoch):
        assert len(epoch.snapshot().documents) == 2600
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wv.train_documents(corpus, checkpoint=tmp_path, on_epoch=interrupt, **options)
    resumed = wv.train_documents(corpus, checkpoint=tmp_path, **options)
    assert np.array_equal(resumed.documents.vectors, whole.documents.vectors)


@pytest.mark.parametrize("method", ["dbow", "dm"])
def test_a_few_long_documents_do_not_overshoot(method):
    books = [" ".join(line for line in LINES if topic_of(line.split()[0]) % 2 == n) for n in (0, 1)]
    model = wv.train_documents([book + f" {book}" * 5 for book in books], method=method, **SMALL)
    assert model.report.loss[-1] < model.report.loss[0] < 4.2
    assert model.documents.nearest(model.infer(books), 1).rows.ravel().tolist() == [0, 1]


def csv_of(lines):
    return "id,text\r\n" + "".join(f'p{at},"{line}"\r\n' for at, line in enumerate(lines))


def test_keys_come_from_a_list_or_a_field():
    keys = [f"p{at}" for at in range(240)]
    stream = io.BytesIO(csv_of(LINES).encode("utf-8-sig"))
    options = SMALL | KINDS["dbow"]
    for model in (
        wv.train_documents(LINES, keys=np.array(keys), **options),
        wv.train_documents(stream, field="text", keys="id", format="csv", **options),
    ):
        assert model.documents.words == keys
        assert np.array_equal(model.documents.vectors, trained("dbow").documents.vectors)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"keys": ["a", "b"]}, ValueError, "2 keys for 240 documents"),
        ({"keys": ["a"] * 240}, ValueError, "a key of its own: 'a'"),
        ({"keys": {"a"}}, TypeError, "keys must be a list"),
        ({"keys": "id"}, ValueError, "field= must name"),
        ({"method": "cbow"}, ValueError, "method must be"),
        ({"method": "dbow", "window": 3}, ValueError, "only with train_words=True"),
        ({"method": "dm", "train_words": True}, ValueError, "only to dbow"),
        ({"method": "dm", "subwords": (3, 5)}, ValueError, "only to contrastive, sif"),
        ({"words": wv.Embeddings(["a"], [[1]]), "dim": 3}, ValueError, "with words="),
        ({"words": wv.Embeddings(["a"], [[1]], counts=[1])}, ValueError, "no word of the corpus"),
        ({"window": 3, "refine": 1}, ValueError, "only with word_method='dbow'"),
        ({"dm": 0}, TypeError, "write method='dm' or method='dbow'"),
        ({"vector_size": 9}, TypeError, "write dim="),
        ({"x_max": 9}, TypeError, "not of train_documents"),
        ({"method": "dbow", "learning_rate": 1e4}, FloatingPointError, "diverged"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        wv.train_documents(LINES, **options)


def test_mistakes_in_inference_are_named():
    with pytest.raises(TypeError, match=r"pass \[text\]"):
        trained("dbow").infer("w00 w10")
    with pytest.raises(TypeError, match="words are strings"):
        trained("dbow").infer([[1, 2]])
    with pytest.raises(ValueError, match="takes no steps"):
        trained("sif").infer(NEW, epochs=3)
    with pytest.raises(TypeError, match="write learning_rate="):
        trained("dm").infer(NEW, alpha=0.1)


def test_the_commands_go_from_a_table_to_neighbours(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_bytes(csv_of(LINES).encode())
    Path("new.csv").write_bytes(csv_of(NEW).encode())
    fields = ["--field", "text", "--keys", "id", "-q"]
    assert main(["train-documents", "old.csv", "-o", "model", "--dim", "8", *fields]) == 0
    assert main(["infer", "model", "new.csv", "-o", "new.parquet", *fields]) == 0
    written = wv.load("new.parquet")
    assert written.words[:2] == ["p0", "p1"]
    assert np.array_equal(written.vectors, wv.DocumentVectors.load("model").infer(NEW))
    assert main(["similar", "model", "p0"]) == 0
    Path("new.csv").write_text("id,text\np0,w00\n,w10\n")
    assert main(["infer", "model", "new.csv", "-o", "new.parquet", *fields]) == 3
    assert "line 3 has no key" in capsys.readouterr().err
    assert main(["train-documents", "old.csv", "-o", "model", "--method", "lda"]) == 2
