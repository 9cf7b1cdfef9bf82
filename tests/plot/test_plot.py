import io
from dataclasses import replace
from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import wordvec_rs as wv
from sklearn.decomposition import PCA
from wordvec_rs import plot
from wordvec_rs._model.report import Report
from wordvec_rs._model.states import SvdState

matplotlib.use("agg")

ODD = ["$x$", "<b>", r"$\nosuchcommand$", "_hidden"]
WORDS = [*ODD, *(f"word{n}" for n in range(116))]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    centres = np.repeat(rng.normal(size=(3, 10)), 40, axis=0)
    return wv.Embeddings(WORDS, centres + 0.4 * rng.normal(size=(120, 10)))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def labels(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    return {text.get_text(): text for text in ax.texts if text.get_text()}


def test_pca_map_equals_scikit_learns(model):
    _, given = plt.subplots()
    assert plot.words(model, WORDS[::5], ax=given) is given
    unit = model[WORDS[::5]] / np.linalg.norm(model[WORDS[::5]], axis=1, keepdims=True)
    expected = PCA(2).fit_transform(unit)
    np.testing.assert_allclose(abs(given.collections[0].get_offsets()), abs(expected), atol=1e-5)


def test_crowded_labels_do_not_cover_each_other(model):
    boxes = [text.get_window_extent() for text in labels(plot.words(model, 120)).values()]
    assert len(boxes) == 120
    assert not any(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(boxes, 2))


def test_tsne_keeps_neighbourhoods_apart(model):
    ax = plot.neighborhoods(model, ["word10", "word50"], k=6, method="tsne")
    first, second = (dots.get_offsets() for dots in ax.collections)
    assert len(first) == len(second) == 7
    assert np.linalg.norm(first.mean(0) - second.mean(0)) > 3 * first.std(0).max()
    assert labels(ax)["word50"].get_fontweight() == "bold"


def test_words_appear_as_typed(model):
    result = wv.weat(model, ODD[:2], ODD[2:], WORDS[10:12], WORDS[50:52])
    grouped = plot.words(model, {ODD[2]: ODD[:2], ODD[3]: ODD[2:]})
    assert [text.get_text() for text in grouped.get_legend().get_texts()] == ODD[2:]
    for ax in (grouped, plot.analogies(model, [ODD[:2], ODD[2:]]), plot.weat(result)):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(drawing := io.StringIO(), format="svg")
        assert ">$x$<" in drawing.getvalue() and ">&lt;b&gt;<" in drawing.getvalue()


def test_arrows_join_the_pairs(model):
    ax = plot.analogies(model, [("word1", "word50"), ("word2", "word90")])
    points = ax.collections[0].get_offsets()
    np.testing.assert_array_equal([ax.texts[1].xyann, ax.texts[1].xy], points[2:])
    places = [labels(ax)[word].get_position() for word in ("word1", "word50", "word2", "word90")]
    nearest = np.linalg.norm(points[:, None] - places, axis=2).argmin(axis=0)
    assert nearest.tolist() == [0, 1, 2, 3]


def test_weat_bars_are_the_scores(model):
    result = wv.weat(model, WORDS[4:8], WORDS[44:48], WORDS[10:13], WORDS[50:53])
    ax = plot.weat(result)
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = {names[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}
    assert drawn == pytest.approx(result.scores)


def test_scree_and_loss(model):
    values = np.linalg.svd(model.vectors - model.vectors.mean(0), compute_uv=False)
    np.testing.assert_allclose(plot.scree(model).lines[0].get_ydata(), values, rtol=1e-4)
    stored = np.linspace(9, 0, 10, dtype=np.float32)
    arrays = replace(
        model._arrays, states=(SvdState(singular_values=stored, singular_share=stored[::-1] / 20),)
    )
    trained = wv.Embeddings._from_arrays(replace(arrays, report=Report(loss=[3.0, 2.5])))
    np.testing.assert_array_equal(plot.scree(trained).lines[0].get_ydata(), stored)
    assert plot.loss(trained).lines[0].get_xydata().tolist() == [[1, 3], [2, 2.5]]


@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("vectors", [np.zeros((3, 4)), [[1.0], [-1.0]]], ids=["zero", "tiny"])
def test_degenerate_spaces_are_drawn(method, vectors):
    ax = plot.words(wv.Embeddings(range(len(vectors)), vectors), method=method)
    assert np.isfinite(ax.collections[0].get_offsets().data).all()
    assert len(labels(ax)) == len(vectors)


def test_bad_input_leaves_no_figure(model):
    with pytest.raises(KeyError, match="wordd1"):
        plot.words(model, ["word1", "wordd1"])
    with pytest.raises(ValueError, match="2 to 1,000 distinct words, not 0"):
        plot.words(model, [])
    with pytest.raises(ValueError, match="method must be"):
        plot.words(model, method="umap")
    with pytest.raises(ValueError, match="pairs of words"):
        plot.analogies(model, ["word1", "word2"])
    with pytest.raises(ValueError, match="no loss curve"):
        plot.loss(model)
    assert plt.get_fignums() == []
