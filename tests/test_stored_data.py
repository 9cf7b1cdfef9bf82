"""What earlier versions saved or pickled still opens, and gives the same values.

Release 0.1 (commit 11fdf2f) wrote the files in data/release-0.1 from TEXT and ITEMS. Commit 59232bf
wrote those in data/commit-59232bf, by `stored_objects.py`. Each folder has its expected.json.
"""

import importlib
import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose
from stored_objects import KINDS, RUNS, as_json
from wordvec_rs import compat
from wordvec_rs._io.tensorfile import read_tensors, write_tensors

DATA = Path(__file__).parent / "data" / "release-0.1"
EXPECTED = json.loads((DATA / "expected.json").read_text("utf-8"))
LATER = DATA.with_name("commit-59232bf")
LATER_VALUES = json.loads((LATER / "expected.json").read_text("utf-8"))
TEXT = [["new", "york", "is", "big"], ["old", "york", "</s>"], ["new", "york", "is", "old"]] * 3
JOINED = [["new_york", "is", "big"], ["old", "york", "</s>"], ["new_york", "is", "old"]] * 3
ITEMS = [[7, 2**40, -1], [7, -1, 9]] * 3


def check_model(model, name):
    expected = EXPECTED[name]
    assert (model.words, model.options["method"]) == (expected["words"], name)
    for array in expected.keys() & {"vectors", "biases", "singular_values"}:
        assert_allclose(getattr(model, array), expected[array], atol=1e-6)


def check_embeddings(model):
    check_model(model, "fasttext")
    expected = EXPECTED["fasttext"]
    assert_allclose(model["yorker"], expected["yorker"], atol=1e-6)
    assert dict(model.predict("is", 2)) == pytest.approx(dict(expected["predict"]), abs=1e-6)
    assert model.report.tokens == 27
    assert not model.vectors.flags.writeable
    assert_allclose(wv.train(TEXT, init=model, epochs=0)[model.words], model.vectors, atol=1e-6)


def check_phrases(phrases):
    assert list(map(phrases.apply, TEXT)) == JOINED


def check_corpus(corpus):
    assert (list(corpus), corpus.count("new_york")) == (JOINED, 6)
    check_phrases(corpus.phrases)
    assert wv.train(corpus, dim=2, min_count=1, epochs=1).words == corpus.words


def check_cooccurrences(counts):
    assert counts.count("new", "york") == 6
    assert wv.train(counts, method="glove", dim=2, epochs=1).words == counts.words


def check_neighbors(neighbors):
    assert [type(each) for each in neighbors] == [wv.Neighbor] * 2
    assert neighbors[0].word in repr(neighbors)


def check_compat_model(model):
    for word, vector in EXPECTED[f"compat-{type(model).__name__.lower()}"].items():
        assert_allclose(model.wv[word], vector, atol=1e-6)
    assert (model.window, model.corpus_count) == (2, 9)
    model.build_vocab([["more", "york"]], update=True)
    assert model.train(TEXT, total_examples=9, epochs=1) == (33, 33)


def check_compat_phrases(phrases):
    assert list(phrases[TEXT]) == list(phrases.freeze()[TEXT]) == JOINED


PICKLES = {
    "embeddings": check_embeddings,
    "corpus": check_corpus,
    "phrases": check_phrases,
    "cooccurrences": check_cooccurrences,
    "neighbors": check_neighbors,
    "compat-word2vec": check_compat_model,
    "compat-fasttext": check_compat_model,
    "compat-phrases": check_compat_phrases,
}


def unpickled(name):
    return pickle.loads((DATA / f"{name}.pickle").read_bytes())


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("wordvec_rs"):
            assert "._" not in f"{module}.{name}"
            assert sys.modules[module].__spec__ is not None, f"{module} is a former module"
        return super().find_class(module, name)


@pytest.mark.parametrize("name", PICKLES)
def test_an_old_pickle_loads(name):
    PICKLES[name](unpickled(name))


@pytest.mark.parametrize("name", sorted(PICKLES.keys() - {"neighbors"}))
def test_a_new_pickle_names_only_public_classes(name):
    PICKLES[name](PublicOnly(io.BytesIO(pickle.dumps(unpickled(name)))).load())


def test_an_old_pickle_may_be_what_first_imports_the_package():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).tokens)"
    data = (DATA / "corpus.pickle").read_bytes()
    assert int(subprocess.check_output([sys.executable, "-c", code], input=data)) == 27


def test_models_of_version_1_open():
    check_embeddings(wv.load(DATA / "model-fasttext.safetensors"))
    for name in "glove", "svd":
        check_model(wv.load(DATA / f"model-{name}.safetensors"), name)
    check_compat_model(compat.FastText.load(DATA / "compat-fasttext.safetensors"))


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[name] for name in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6, nan_ok=True)
    else:
        assert found == expected


@pytest.mark.filterwarnings("ignore:.*no known word")
@pytest.mark.parametrize("name", KINDS)
def test_each_kind_gives_the_values_that_it_gave(name):
    _, load, values_of = KINDS[name]
    old = pickle.loads((LATER / f"{name}.pickle").read_bytes())
    opened = [load(LATER / f"{name}.safetensors")] if load else []
    for each in (old, pickle.loads(pickle.dumps(old)), *opened):
        assert_same(as_json(values_of(each)), LATER_VALUES[name])


@pytest.mark.parametrize("name", RUNS)
def test_an_interrupted_run_resumes(name, tmp_path):
    path = tmp_path / "checkpoint.safetensors"
    shutil.copy(LATER / f"checkpoint-{name}.safetensors", path)
    loss, predictions, _ = read_tensors(path, "checkpoint", 2)[1]["tallies"][0]
    model = RUNS[name](epochs=2, workers=1, checkpoint=tmp_path)
    assert model.report.loss[0] == loss / predictions


def test_files_of_version_3_split_texts_into_dictionary_words():
    model = wv.load(DATA.parent / "model-v3.safetensors")
    assert [model.words[row] for row in model.encode(["東京は大きい"])[0]] == [
        "東京",
        "は",
        "大きい",
    ]
    documents = wv.DocumentVectors.load(DATA.parent / "documents-3-sif.safetensors")
    assert_allclose(documents.infer(["東京は大きい"])[0], documents.documents[0], atol=1e-6)


def test_a_classifier_and_a_regressor_of_version_2_open():
    classifier = wv.Classifier.load(DATA.parent / "classifier-2.safetensors")
    assert_allclose(classifier.probabilities(["cat"]), [[0.9998597, 1.402819e-4]], rtol=1e-4)
    regressor = wv.Regressor.load(DATA.parent / "regressor-2.safetensors")
    assert_allclose(regressor.predict(["cat"]), [1.099911], rtol=1e-5)


def test_corpora_of_version_1_open():
    check_corpus(wv.Corpus.load(DATA / "corpus-phrases.safetensors"))
    items = wv.Corpus.load(DATA / "corpus-integers.safetensors")
    assert (list(items), items.words) == (ITEMS, wv.Corpus(np.array(ITEMS)).words)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("", "Alignment Cooccurrences Corpus Embeddings Epoch Evaluation Neighbor Phrases Report"),
        ("", "Weat __version__ align association cooccurrences evaluate hit_rate load train weat"),
        (".bias", "Weat WordList association read_tests read_word_lists weat"),
        (".cli", "main"),
        (".compat", "CallbackAny2Vec FastText KeyedVectors LineSentence Phraser Word2Vec"),
        (".compat.models", "FastText KeyedVectors Phrases Word2Vec"),
        (".compat.models.callbacks", "CallbackAny2Vec"),
        (".compat.models.fasttext", "FastTextKeyedVectors load_facebook_model save_facebook_model"),
        (".compat.models.keyedvectors", "KeyedVectors Word2VecKeyedVectors"),
        (".compat.models.phrases", "ENGLISH_CONNECTOR_WORDS FrozenPhrases npmi_scorer"),
        (".compat.models.word2vec", "LineSentence PathLineSentences Text8Corpus"),
        (".compat.utils", "RULE_DEFAULT RULE_DISCARD RULE_KEEP simple_preprocess"),
        (".corpus", "ENGLISH_CONNECTOR_WORDS Corpus Phrases Shard"),
        (".plot", "analogies loss neighborhoods scree weat words"),
    ],
)
def test_every_documented_import_is_kept(module, names):
    assert set(names.split()) <= vars(importlib.import_module(f"wordvec_rs{module}")).keys()


@pytest.mark.parametrize(
    ("method", "option", "value", "message"),
    [
        ("dbow", "epochs", 2**31 - 1, "epochs must be at most"),
        ("dm", "epochs", 10**7, "at most 10,000 epochs, not 10,000,000; pass epochs="),
        ("dbow", "negative", 2**31 - 1, "negative must be at most"),
    ],
)
def test_a_stored_number_cannot_keep_inference_busy(tmp_path, method, option, value, message):
    wv.train_documents(TEXT, method=method, dim=2, epochs=1).save(path := tmp_path / "documents")
    tensors, metadata, version = read_tensors(path, "documents", 9)
    for part in metadata.values():
        part["options"][option] = value
    write_tensors(path, "documents", version, tensors, metadata)
    with pytest.raises(ValueError, match=message):
        wv.DocumentVectors.load(path).infer(TEXT)


def test_stored_ngrams_and_trees_have_limits(tmp_path):
    words = [[f"w{number}" for number in range(1100)]]
    options = {"loss": "hierarchical", "subwords": (3, 4), "buckets": 9, "min_count": 1}
    wv.train(words, dim=2, epochs=0, **options).save(path := tmp_path / "model")
    tensors, metadata, version = read_tensors(path, "model", 9)
    write_tensors(path, "model", version, tensors, metadata | {"subwords": [1, 2**31 - 1, 9]})
    with pytest.raises(ValueError, match="at most 255 characters"):
        wv.load(path)
    chain = np.column_stack([~np.arange(1099), np.append(np.arange(1, 1099), ~1099)])
    write_tensors(path, "model", version, tensors | {"tree.children": chain}, metadata)
    with pytest.raises(ValueError, match="over 1000 deep"):
        wv.train(words, init=wv.load(path), epochs=1)
