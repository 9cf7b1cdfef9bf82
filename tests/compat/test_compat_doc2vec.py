"""Programs written for gensim's Doc2Vec."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import wordvec_rs as wv
from topics import topic_lines, topic_of
from wordvec_rs.compat import CallbackAny2Vec, KeyedVectors, Word2Vec, utils
from wordvec_rs.compat.models.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument

TEXTS = [line.split() for line in topic_lines(120, length=24)]
DOCUMENTS = [TaggedDocument(w, [at, f"topic{topic_of(w[0])}"]) for at, w in enumerate(TEXTS)]
SMALL = {"vector_size": 12, "sample": 0, "min_count": 1, "workers": 1, "window": 1, "alpha": 0.05}


@pytest.mark.parametrize(
    "kind", [{}, {"dm": 0}, {"dm": 0, "dbow_words": 1}, {"dm": 0, "hs": 1, "negative": 0}]
)
def test_each_of_several_tags_is_trained(kind, tmp_path):
    model = Doc2Vec(iter(DOCUMENTS), epochs=15, **SMALL | kind)
    assert model.dv.vectors.shape == (126, 12) and model.corpus_count == 120
    for topic in range(6):
        tag, words = f"topic{topic}", [f"w{n}{topic}" for n in range(10)]
        assert topic_of(TEXTS[model.dv.most_similar(tag, restrict_vocab=120)[0][0]][0]) == topic
        assert model.dv.most_similar([model.infer_vector(words)], clip_start=120)[0][0] == tag
    model.save(tmp_path / "model")
    copies = Doc2Vec.load(tmp_path / "model"), utils.SaveLoad.load(tmp_path / "model")
    for copy in (*copies, pickle.loads(pickle.dumps(model))):
        assert copy.dv.index_to_key == model.dv.index_to_key and copy.dm == model.dm
        assert np.array_equal(copy["topic1"], model.dv["topic1"])
        assert np.array_equal(copy.infer_vector(TEXTS[0]), model.infer_vectors(TEXTS[:9])[0])


def test_tags_get_gensims_rows():
    gensim = pytest.importorskip("gensim.models")
    documents = [TaggedDocument(TEXTS[0], tags) for tags in (["b", 3], ["a", "b"], [np.int64(1)])]
    ours, theirs = Doc2Vec(**SMALL), gensim.Doc2Vec(**SMALL)
    ours.build_vocab(documents)
    theirs.build_vocab(documents)
    assert ours.dv.index_to_key == theirs.dv.index_to_key
    assert ours.wv.index_to_key == theirs.wv.index_to_key


def test_training_goes_on_in_place_and_inference_follows():
    class Watch(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model.dv[0].copy(), model.infer_vector(TEXTS[0])))

    model, seen = Doc2Vec(DOCUMENTS, dm=0, epochs=1, **SMALL), []
    held, idle = model.dv.vectors, model.dv[100].copy()
    some = [*DOCUMENTS[:50], TaggedDocument(TEXTS[0], ["unseen"])]
    model.train(some, total_examples=51, epochs=2, callbacks=[Watch()])
    assert (np.array(seen[0]) != np.array(seen[1])).any(axis=1).all()
    assert np.array_equal(held[0], seen[1][0]) and np.array_equal(model.dv[100], idle)


def test_a_file_has_a_document_on_every_line(tmp_path):
    (path := tmp_path / "lines").write_bytes(b"\xef\xbb\xbfa b\r\n\r\nb c\r\n")
    assert list(TaggedLineDocument(path)) == [(["a", "b"], [0]), ([], [1]), (["b", "c"], [2])]
    model = Doc2Vec(corpus_file=path, **SMALL)
    model.save_word2vec_format(tmp_path / "out", doctag_vec=True)
    written = KeyedVectors.load_word2vec_format(tmp_path / "out")
    assert written.index_to_key[3:] == ["*dt_0", "*dt_1", "*dt_2"]
    assert model.infer_vector(["unknown"]).any()


def test_mistakes_are_named(tmp_path):
    with pytest.raises(TypeError, match="make it a TaggedDocument"):
        Doc2Vec(TEXTS)
    with pytest.raises(NotImplementedError, match="dm_concat"):
        Doc2Vec(dm_concat=1)
    with pytest.raises(TypeError, match="not one string"):
        Doc2Vec(DOCUMENTS, epochs=1, **SMALL).infer_vector("w00 w10")
    Word2Vec(TEXTS, epochs=1).save(tmp_path / "words")
    with pytest.raises(AttributeError, match="holds no Doc2Vec"):
        Doc2Vec.load(tmp_path / "words")


def test_gensims_mistakes_get_gensims_answers(tmp_path, caplog):
    model = Doc2Vec(DOCUMENTS, epochs=1, **SMALL)
    assert not caplog.text
    model.train(DOCUMENTS, total_examples=120, epochs=1)
    assert "Effective 'alpha' higher than previous training cycles" in caplog.text
    (split := Doc2Vec(**SMALL)).build_vocab([TaggedDocument("one string", [0])])
    assert set(split.wv.index_to_key) == {"one", "string"}
    assert "Each 'words' should be a list of words" in caplog.text
    model.save(tmp_path / "model")
    with pytest.raises(AttributeError, match="on the class"):
        model.load(tmp_path / "model")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_a_huge_integer_tag_is_refused_before_any_allocation():
    program = """
import resource
from wordvec_rs.compat import Doc2Vec, TaggedDocument
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**30,) * 2)
for tag in 900000000000000001, 1234567890, 2000002:
    try:
        Doc2Vec([TaggedDocument("oak elm oak".split(), [tag])], min_count=1, workers=1)
    except ValueError as error:
        assert str(tag) in str(error) and "use strings" in str(error)
    else:
        raise AssertionError(tag)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert len(Doc2Vec([TaggedDocument(TEXTS[0], [5000])], **SMALL).dv) == 5001


@pytest.mark.parametrize("tags", ["doc1", 7])
def test_tags_must_be_a_list(tags):
    with pytest.raises(TypeError, match=rf"must be a list; write \[{tags!r}\]"):
        Doc2Vec([TaggedDocument(TEXTS[0], tags)])


def test_a_program_may_seed_the_model(tmp_path):
    model = Doc2Vec(DOCUMENTS, epochs=1, **SMALL)
    first = model.infer_vector(TEXTS[0])
    model.random.seed(0)
    model.save(tmp_path / "model")
    (loaded := Doc2Vec.load(tmp_path / "model")).random.seed(0)
    assert np.array_equal(loaded.infer_vector(TEXTS[0]), first)


@pytest.mark.parametrize(("name", "native"), [("a", ["0", "1", "a"]), ("1", ["0", "1", "'1'"])])
def test_mixed_tags_are_saved(name, native, tmp_path):
    model = Doc2Vec([TaggedDocument(TEXTS[0], [1, name])], epochs=1, **SMALL)
    model.dv.save(tmp_path / "dv")
    loaded = KeyedVectors.load(tmp_path / "dv")
    assert loaded.index_to_key == [0, 1, name]
    assert np.array_equal(loaded[[1, name]], model.dv[[1, name]])
    assert wv.load(tmp_path / "dv").words == wv.Embeddings.from_gensim(model.dv).words == native
    with pytest.raises(TypeError, match=r"model\.dv"):
        wv.Embeddings.from_gensim(model)


@pytest.mark.parametrize("table", ["vectors", "syn1neg"])
def test_inference_sees_a_row_that_was_changed_in_place(table):
    model = Doc2Vec(DOCUMENTS, epochs=1, **SMALL)
    text = model.wv.index_to_key[3:9:2]
    before = model.infer_vector(text)
    getattr(model.wv if table == "vectors" else model, table)[5] += 1
    fresh = pickle.loads(pickle.dumps(model)).infer_vector(text)
    assert np.array_equal(model.infer_vector(text), fresh) and not np.array_equal(before, fresh)
