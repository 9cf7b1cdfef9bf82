"""The folders of model2vec and sentence-transformers. The tests against those two need PyTorch,
so they run only where someone has installed them."""

import json

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose

pytest.importorskip("tokenizers")
save_file = pytest.importorskip("safetensors.numpy").save_file

TEXTS = ["The cat sat, on a mat.", "Dogs don't chase it", "Café 3.14 über-cool", "поезд идёт"]
WORDS = ["[UNK]", "the", "cat", "dog", "##s", "sat"]
QUERIES = ["the cats sat", "dog zebra dog", "zebra", "", "cat " * 40 + "dog"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)
pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    docs, folder = wv.train_documents(TEXTS, dim=16), tmp_path_factory.mktemp("exported")
    docs.export(folder, format="model2vec")
    return docs, folder


def write_folder(folder, tensors, config=None):
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {word: n for n, word in enumerate(WORDS)}}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"model": model}))
    (folder / "config.json").write_text(json.dumps(config or {}))
    save_file(tensors, folder / "model.safetensors")
    return wv.DocumentVectors.load(folder)


def test_an_export_gives_our_vectors(exported):
    docs, folder = exported
    assert_allclose(wv.DocumentVectors.load(folder).infer(TEXTS), docs.infer(TEXTS), atol=1e-5)


def test_an_export_splits_chinese_and_skips_other_unknown_words(exported, tmp_path):
    texts = ["我们喜欢北京", "他们学习中文"]
    docs = wv.train_documents(texts, dim=16)
    docs.export(tmp_path)
    assert_allclose(wv.DocumentVectors.load(tmp_path).infer(texts), docs.infer(texts), atol=1e-5)
    assert not wv.DocumentVectors.load(exported[1]).infer(["catmat"]).any()


def test_an_export_spares_another_model(exported, tmp_path):
    write_folder(tmp_path, {"embeddings": TABLE})
    with pytest.raises(FileExistsError):
        exported[0].export(tmp_path)


def test_model2vec_maps_weighs_cuts_and_drops_the_unknown(tmp_path):
    mapping, weights = np.array([0, 1, 2, 2, 1, 3]), np.arange(1, 7, dtype=np.float32)
    tensors = {"embeddings": TABLE[:4], "mapping": mapping, "weights": weights}
    found = write_folder(tmp_path, tensors, {"max_length": 8}).infer(QUERIES)
    rows = TABLE[mapping] * weights[:, None]
    expected = [rows[[1, 2, 4, 5]].mean(axis=0), rows[3], 0 * rows[0], 0 * rows[0], rows[2]]
    assert_allclose(found, expected, atol=1e-5)


def test_sentence_transformers_keeps_the_unknown(tmp_path):
    found = write_folder(tmp_path, {"embedding.weight": TABLE}).infer(QUERIES[1:3])
    assert_allclose(found, [TABLE[[3, 0, 3]].mean(axis=0), TABLE[0]], atol=1e-5)


def test_a_pretrained_model_indexes_trains_and_is_saved(tmp_path):
    pretrained = write_folder(tmp_path, {"embeddings": TABLE})
    assert pretrained.index(["the cat", "dogs"]).search("dog", k=1).words == [[1]]
    tuned = wv.train_pairs([("cat", "dog"), ("sat", "the")] * 20, init=pretrained, epochs=30)
    tuned.save(tmp_path / "tuned")
    found = wv.DocumentVectors.load(tmp_path / "tuned").search(["cat", "sat"], k=1)
    assert found.words == [[0], [1]]


def test_a_transformer_is_refused(tmp_path):
    (tmp_path / "modules.json").write_text('[{"type": "sentence_transformers.models.Pooling"}]')
    with pytest.raises(ValueError, match="not a static model"):
        wv.DocumentVectors.load(tmp_path)


@pytest.mark.parametrize("library", ["model2vec", "sentence_transformers"])
def test_the_real_library_opens_an_export_and_we_open_what_it_saves(library, exported, tmp_path):
    module, (docs, folder) = pytest.importorskip(library), exported
    is_own = library == "model2vec"
    model = (module.StaticModel.from_pretrained if is_own else module.SentenceTransformer)(
        str(folder)
    )
    assert_allclose(model.encode(TEXTS), docs.infer(TEXTS), atol=1e-5)
    model.save_pretrained(str(tmp_path))
    texts = [*TEXTS, *QUERIES]
    assert_allclose(wv.DocumentVectors.load(tmp_path).infer(texts), model.encode(texts), atol=1e-5)
