"""`combine="sum"` changes `vectors`, and nothing that training or prediction sees."""

import json
import pickle

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from topics import PLAIN, purity, same, topic_lines
from wordvec_rs import compat
from wordvec_rs._formats import native
from wordvec_rs._io.tensorfile import read_tensors
from wordvec_rs.cli import main

LINES = topic_lines(400)
MORE = [*topic_lines(60, topics=3, seed=1), *["w00 w10 w20 new0"] * 9]
KINDS = {
    "skipgram": {},
    "softmax": {"loss": "softmax"},
    "both losses": {"loss": ("hierarchical", "negative")},
    "subwords": {"method": "cbow", "subwords": (3, 4), "buckets": 500, "epochs": 8},
}
UNKNOWN = "w03x"


def pair_of(kind):
    options = PLAIN | KINDS[kind] | {"workers": 1}
    return wv.train(LINES, **options), wv.train(LINES, combine="sum", **options)


@pytest.fixture(scope="module", params=KINDS)
def pair(request):
    return pair_of(request.param)


@pytest.fixture(scope="module")
def composing():
    return pair_of("subwords")


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def assert_same_predictions(model, other, context=("w00", "w13")):
    found, wanted = (dict(each.predict(list(context), k=99)) for each in (model, other))
    assert found == pytest.approx(wanted, rel=1e-3)


def word_part(plain, word):
    """The mean of a word's n-grams and its own row, which counts a third."""
    parts = plain._arrays
    if parts.subwords is None:
        return plain[word]
    rows = parts.subwords.rows_of(np.array([bucket for _, bucket in parts.subwords.ngrams(word)]))
    members = [parts.word2vec.own_vectors[plain.index(word)], *parts.subwords.vectors[rows]]
    return np.average(members, axis=0, weights=[1 / 3] + [1] * len(rows))


def test_a_vector_is_the_centred_input_row_and_a_shorter_context_row(pair):
    plain, model = pair
    sides = np.array([[word_part(plain, word) for word in plain], plain.context_vectors])
    centres = np.average(sides, axis=1, weights=np.sqrt(plain.counts))
    inputs, contexts = sides - centres[:, None]
    lengths = np.linalg.norm(inputs, axis=1, keepdims=True)
    assert_allclose(model._arrays.word2vec.centres, centres, atol=1e-5)
    assert_allclose(model.vectors, inputs + 0.8 * lengths * unit(contexts), atol=1e-5)
    assert_allclose(model.input_vectors, plain.vectors, atol=1e-6)
    assert_array_equal(plain.input_vectors, plain.vectors)
    assert_array_equal(model.context_vectors, plain.context_vectors)
    assert purity(model) > 0.9


def test_prediction_uses_the_input_rows(pair):
    plain, model = pair
    assert_same_predictions(model, plain)
    assert_same_predictions(model.retire(["w22"]), plain.retire(["w22"]))


def test_an_unknown_word_is_centred_as_the_known_are(composing):
    plain, model = composing
    word = "w03w03"  # some of its n-grams were trained, and the others count as zeros
    subwords = plain._arrays.subwords
    trained = subwords.rows_of(np.array([bucket for _, bucket in subwords.ngrams(word)])) >= 0
    centre = model._arrays.word2vec.centres[0]
    assert_allclose(model[word], plain[word] - trained.mean() * centre, atol=1e-6)
    assert_same_predictions(model, plain, [UNKNOWN])


@pytest.mark.parametrize("how", [{}, {"learning_rate": 0.01}])
def test_an_update_trains_the_two_parts(pair, how):
    plain, model = (wv.train(MORE, init=each, workers=1, **how) for each in pair)
    assert (model.options["combine"], model.words) == ("sum", plain.words)
    assert_allclose(model.input_vectors, plain.vectors, atol=1e-4)
    assert_allclose(model.context_vectors, plain.context_vectors, atol=1e-4)
    assert_array_equal(model._arrays.word2vec.centres, pair[1]._arrays.word2vec.centres)


def test_no_epochs_change_the_form_alone(pair):
    plain, model = pair
    for start, combine, wanted in [(plain, "sum", model), (model, "input", plain)]:
        changed = wv.train(LINES, init=start, combine=combine, epochs=0)
        assert_allclose(changed[wanted.words], wanted.vectors, atol=1e-5)


def test_frozen_words_keep_every_bit(pair):
    plain, model = pair
    updated = wv.train(MORE, init=model, freeze=True)
    assert_array_equal(updated[model.words], model.vectors)
    if old := model._arrays.subwords:
        new = updated._arrays.subwords
        assert_array_equal(new.vectors[new.rows_of(old.used)], old.vectors)
    for start, combine in [(plain, "sum"), (model, "input")]:
        with pytest.raises(ValueError, match=r"freeze=.*combine="):
            wv.train(MORE, init=start, freeze=True, combine=combine)


def test_a_slim_model_is_trained_from_its_sums(pair):
    model = pair[1]
    updated = wv.train(LINES, init=model.slim(), epochs=0)
    assert updated.options["combine"] == "input"
    assert_allclose(updated[model.words], model.vectors, atol=1e-5)


def test_a_file_and_a_pickle_keep_both_parts(pair, tmp_path):
    plain, model = pair
    model.save(path := tmp_path / "model")
    for copy in (wv.load(path), pickle.loads(pickle.dumps(model))):
        assert same(copy, model)
        assert_same_predictions(copy, plain)
    assert_allclose(wv.load(path, limit=5).input_vectors, plain.vectors[:5], atol=1e-6)
    with pytest.raises(ValueError, match="format 2"):  # a reader of version 1 would mispredict
        read_tensors(path, "model", 1)
    model.slim().save(tmp_path / "slim")
    read_tensors(tmp_path / "slim", "model", 1)


def test_centres_without_the_parts_are_damage(composing):
    tensors, metadata = native.to_tensors(composing[1]._arrays)
    del tensors["own_vectors"]
    with pytest.raises(ValueError, match="centres"):
        native.from_tensors(tensors, metadata)


def test_a_fasttext_file_holds_the_sums_and_no_output_rows(pair, tmp_path):
    model = pair[1]
    model.export(tmp_path / "model.bin", "fasttext")
    loaded = wv.load(tmp_path / "model.bin")
    assert_allclose(loaded.vectors, model.vectors, atol=1e-5)
    with pytest.raises(ValueError, match="output vectors"):
        loaded.predict("w00")


def test_copies_for_serving_compose_the_same_words(composing, tmp_path):
    model, words = composing[1], ["w00", UNKNOWN]
    model.export(tmp_path / "model.bin", "fasttext")
    keyed = compat.FastTextKeyedVectors.from_embeddings(model)
    keyed.adjust_vectors()
    for copy in (model.slim(), wv.load(tmp_path / "model.bin"), model.to_gensim(), keyed):
        assert_allclose(copy[words], model[words], atol=1e-5)
    assert_allclose(unit(model.quantize()[words]), unit(model[words]), atol=0.03)


def test_gensims_trainable_classes_get_the_input_rows(composing):
    plain, model = composing
    assert_allclose(compat.FastText.from_embeddings(model).wv.vectors, plain.vectors, atol=1e-6)


def test_a_rotation_turns_the_centres(composing):
    plain, model = composing
    turned = wv.align(model, wv.Embeddings(model.words, model.vectors[:, ::-1])).model
    assert_same_predictions(turned, plain)


def test_a_snapshot_is_summed_and_leaves_the_run_alone(composing):
    snapshots = []
    options = PLAIN | KINDS["subwords"] | {"workers": 1, "combine": "sum"}
    model = wv.train(LINES, on_epoch=lambda epoch: snapshots.append(epoch.snapshot()), **options)
    assert same(model, composing[1])
    assert same(model, snapshots[-1])


@pytest.mark.parametrize("options", [{"loss": "hierarchical"}, {"method": "glove"}])
def test_it_needs_word2vecs_context_rows(options):
    with pytest.raises(ValueError, match=r"^combine .*(hierarchical|glove)"):
        wv.train(LINES, combine="sum", **options)


def test_the_flag(tmp_path, capsys):
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    paths = [str(tmp_path / "in.txt"), "-o", str(tmp_path / "out")]
    assert main(["train", *paths, "--combine", "sum", "--dim", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["options"]["combine"] == "sum"
    assert wv.load(tmp_path / "out")._arrays.word2vec.centres.shape == (2, 4)
