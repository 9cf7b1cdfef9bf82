import numpy as np
import pytest
import wordvec_rs as wv
from scipy.linalg import orthogonal_procrustes
from wordvec_rs._formats import native
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.states import GloveState, Word2VecState
from wordvec_rs._model.subwords import Subwords
from wordvec_rs._model.tree import Tree
from wordvec_rs._vocabulary import Vocabulary

WORDS = [f"w{n}" for n in range(200)]
DIM = 8
TURN = np.linalg.qr(np.random.default_rng(9).normal(size=(DIM, DIM)))[0]


def matrix(seed, rows=200):
    return np.random.default_rng(seed).normal(size=(rows, DIM)).astype(np.float32)


@pytest.fixture(scope="module")
def model():
    return wv.Embeddings(WORDS, matrix(0))


def test_a_rotation_is_recovered_across_vocabularies(model):
    target = wv.Embeddings(
        ["new", *WORDS[:20:-1]], np.vstack([[1] * DIM, matrix(0)[:20:-1] @ TURN])
    )
    result = wv.align(model, target)
    np.testing.assert_allclose(result.rotation, TURN, atol=1e-5)
    np.testing.assert_allclose(result.model["w3"], model["w3"] @ TURN, atol=1e-5)
    np.testing.assert_array_equal(model.vectors, matrix(0))
    assert (result.overlap, result.anchors, len(result.drift)) == (1, 179, 179)
    assert result.drift[0].distance < 1e-6


def test_figures_equal_their_plain_twins(model):
    target = wv.Embeddings(WORDS, matrix(0) @ TURN + 0.4 * matrix(1))
    result = wv.align(model, target, k=5)
    ours, theirs = (m.vectors / np.linalg.norm(m.vectors, axis=1)[:, None] for m in (model, target))
    rotation = orthogonal_procrustes(ours, theirs)[0]
    np.testing.assert_allclose(result.rotation, rotation, atol=1e-5)
    distances = 1 - np.sum(ours @ rotation * theirs, axis=1)
    assert dict(result.drift) == pytest.approx(dict(zip(WORDS, distances, strict=True)), abs=1e-5)
    near = [np.argsort(-unit @ unit.T)[:, 1:6] for unit in (ours, theirs)]
    common = [len(set(a) & set(b)) for a, b in zip(*near, strict=True)]
    assert result.overlap == pytest.approx(np.mean(common) / 5)


def test_the_words_that_moved_come_first(model):
    vectors = matrix(0) @ TURN
    vectors[[7, 150]] *= -1
    target = wv.Embeddings(WORDS, vectors)
    assert {word for word, _ in wv.align(model, target).drift[:2]} == {"w7", "w150"}
    frequent = wv.align(model, target, anchors=WORDS[10:100], among=50)
    assert len(frequent.drift) == 50
    assert frequent.drift[0] == ("w7", pytest.approx(2))
    assert "w7" in repr(frequent)
    assert wv.align(model, target, anchors=30).anchors == 30


def test_every_matrix_is_rotated(model):
    tree = Tree(np.array([[~n, n + 1] for n in range(198)] + [[~198, ~199]]), matrix(4, 199))
    states = Word2VecState(matrix(1), tree, matrix(2)), GloveState(biases=matrix(5)[:, :2])
    subwords = Subwords(2, 3, 50, None, matrix(3, 50))
    arrays = ModelArrays(Vocabulary.from_keys(WORDS), matrix(0), states, subwords)
    before = wv.Embeddings._from_arrays(arrays)
    after = wv.align(before, wv.Embeddings(WORDS, matrix(0) @ TURN)).model
    turned = native.to_tensors(after._arrays)[0]
    for name, old in native.to_tensors(arrays)[0].items():
        expected = old @ TURN if old.shape[1:] == (DIM,) else old
        np.testing.assert_allclose(turned[name], expected, atol=1e-5)
    np.testing.assert_allclose(after["unseen"], before["unseen"] @ TURN, atol=1e-5)


def test_a_dictionary_aligns_models_that_share_no_word(model):
    target = wv.Embeddings(range(200), matrix(0) @ TURN)
    result = wv.align(model, target, {f"w{n}": n for n in range(40)})
    assert result.overlap == 1
    assert target.most_similar(result.model["w99"], k=1)[0].word == 99
    with pytest.raises(ValueError, match="share no word"):
        wv.align(model, target)


def test_zero_vectors_give_no_nan():
    zeros = wv.Embeddings(WORDS, np.zeros((200, DIM)))
    result = wv.align(zeros, zeros)
    assert result.mean_drift == 0
    np.testing.assert_allclose(result.rotation @ result.rotation.T, np.eye(DIM), atol=1e-6)


def test_bad_input(model):
    with pytest.raises(ValueError, match="8 dimensions onto 3"):
        wv.align(model, wv.Embeddings(WORDS, matrix(0)[:, :3]))
    with pytest.raises(KeyError, match="absent"):
        wv.align(model, model, ["w1", "absent"])
    with pytest.raises(TypeError, match="one string"):
        wv.align(model, model, "w1")
    for options in ({"anchors": []}, {"anchors": 0}, {"k": 0}, {"among": 0}):
        with pytest.raises(ValueError, match=r"empty|at least 1"):
            wv.align(model, model, **options)


def test_too_few_anchors_are_refused_unless_they_fix_every_cosine(model):
    strangers = wv.Embeddings([*WORDS[:3], "other"], matrix(1, 4))
    for arguments in [(model, WORDS[:3]), (model, WORDS[:3] * 5), (strangers,)]:
        with pytest.raises(ValueError, match="3 anchors cannot fix a rotation of 8 dimensions"):
            wv.align(model, *arguments)
    few = wv.Embeddings(WORDS[:3], matrix(0, 3) @ TURN)
    products = wv.align(model, few).model.vectors @ few.vectors.T
    np.testing.assert_allclose(products, matrix(0) @ matrix(0, 3).T, atol=1e-4)


@pytest.fixture(scope="module")
def periods():
    """Two models whose words differ in frequency, and are the noisier the rarer they are."""
    models = []
    for seed in (1, 2):
        counts = np.random.default_rng(seed).permutation(200) * 3 + 1
        vectors = matrix(0) + matrix(seed) / np.sqrt(counts)[:, None]
        order = np.argsort(-counts)
        models.append(wv.Embeddings(np.array(WORDS)[order], vectors[order], counts=counts[order]))
    return models


def test_min_count_holds_on_both_sides(periods):
    result = wv.align(*periods, min_count=100)
    counts = {word: [each.counts[each.index(word)] for each in periods] for word in WORDS}
    assert set(dict(result.drift)) == {word for word in WORDS if min(counts[word]) >= 100}
    assert result.counts.tolist() == [counts[word] for word, _ in result.drift]
    word, distance = result.drift[0]
    line = [word, f"{distance:.4f}", *map(str, counts[word])]
    assert line in [row.split() for row in repr(result).splitlines()]
    assert "Rare words" in repr(wv.align(*periods)) and "Rare words" not in repr(result)


@pytest.mark.parametrize("options", [{"among": 60}, {"min_count": 90}, {"anchors": 50}])
def test_swapping_the_models_keeps_the_list(periods, options):
    there, back = wv.align(*periods, **options), wv.align(*periods[::-1], **options)
    assert dict(there.drift) == pytest.approx(dict(back.drift), abs=1e-5)


def test_among_takes_a_list(model, periods):
    everything = dict(wv.align(*periods).drift)
    assert dict(wv.align(*periods, among=["w5", "w9"]).drift) == pytest.approx(
        {word: everything[word] for word in ("w5", "w9")}
    )
    with pytest.raises(KeyError, match="'w199' has no match in the second"):
        wv.align(model, model.slim(100), among=["w1", "w199"])
    with pytest.raises(ValueError, match="first model has no word counts"):
        wv.align(model, periods[0], min_count=5)
    with pytest.raises(ValueError, match="no word is left after min_count=9999"):
        wv.align(*periods, min_count=9999)
