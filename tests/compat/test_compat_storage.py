"""Saving attributes without pickles, converting gensim's pickles, and its small helpers."""

from collections import Counter

import numpy as np
import pytest
import wordvec_rs as wv
from numpy.testing import assert_allclose, assert_array_equal
from topics import topic_lines
from wordvec_rs import compat
from wordvec_rs.cli import main
from wordvec_rs.weights import Weights

TEXT = [line.split() for line in topic_lines(100)]
SMALL = {"vector_size": 4, "workers": 1, "epochs": 1}
VALUES = {
    "by_id": {1: "a", 2**40: {(1, "b"): [None, 0.5]}, "3": {4, 5}},
    "large": dict.fromkeys(range(20_000), (1,)),
    "counts": Counter("aab"),
    "awkward": {"__type__": "tuple", "__attachment__": frozenset("a")},
}


@pytest.fixture
def gensim():
    return pytest.importorskip("gensim")


class Notes(compat.utils.SaveLoad):
    pass


@pytest.mark.parametrize("make", [Notes, lambda: compat.Word2Vec(TEXT, **SMALL)])
def test_attributes_come_back_as_they_were(make, tmp_path):
    saved = make()
    vars(saved).update(VALUES, matrix=np.eye(2, dtype="f2"), nested=[np.arange(2)], secret=print)
    saved.save(tmp_path / "saved", ignore=["secret"])
    loaded = compat.utils.SaveLoad.load(tmp_path / "saved")
    assert type(loaded) is type(saved)
    for name, value in VALUES.items():
        assert (getattr(loaded, name), type(getattr(loaded, name))) == (value, type(value))
    assert_array_equal(loaded.matrix, saved.matrix, strict=True)
    assert_array_equal(loaded.nested[0], saved.nested[0], strict=True)
    assert getattr(loaded, "secret", None) is None


def test_an_attribute_that_needs_a_pickle_is_named(tmp_path):
    notes, keyed = Notes(), compat.KeyedVectors(2)
    notes.hook = keyed.hook = print
    with pytest.raises(TypeError, match="'hook'"):
        notes.save(tmp_path / "notes")
    with pytest.raises(TypeError, match=r"ignore=\['hook'\]"):
        keyed.save(tmp_path / "keyed")
    keyed.save(tmp_path / "keyed", ignore=["hook"])
    with pytest.raises(AttributeError, match=r"KeyedVectors\.load"):
        compat.Word2Vec.load(tmp_path / "keyed")


def test_settings_reach_the_native_api():
    model = compat.Word2Vec(TEXT, sg=1, min_count=2, alpha=0.03, hs=1, **SMALL)
    for native in model.to_embeddings(), wv.Embeddings.from_gensim(model):
        assert (native.options["min_count"], native.options["learning_rate"]) == (2, 0.03)
        assert_array_equal(Weights.of(native).tree.vectors, model.syn1[:-1])


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_the_command_converts_a_trusted_model(gensim, kind, tmp_path, capsys):
    settings = {"sg": 1, "hs": 1, "negative": 0, "window": 2, "min_count": 1, "alpha": 0.04}
    buckets = {"bucket": 30} if kind == "FastText" else {}
    theirs = getattr(gensim.models, kind)(TEXT, **settings, **buckets, **SMALL)
    old, new = str(tmp_path / "old"), str(tmp_path / "new.safetensors")
    theirs.wv.set_vecattr("w00", "colour", 1)
    theirs.save(old, sep_limit=10)
    assert main(["convert", old, new]) == 3
    assert "--trust-pickle" in capsys.readouterr().err
    assert main(["convert", "--trust-pickle", old, new]) == 0
    assert capsys.readouterr().out.endswith("has its colour\n")
    ours = compat.utils.SaveLoad.load(new)
    assert type(ours).__name__ == kind
    for name in *settings, "sample", "epochs", "seed", "corpus_count", "corpus_total_words":
        assert getattr(ours, name) == getattr(theirs, name), name
    assert_allclose(ours.wv.vectors, theirs.wv.vectors, atol=1e-7)
    assert_array_equal(ours.syn1[:-1], theirs.syn1[-2::-1])
    assert main(["convert", "--trust-pickle", new, old]) == 3
    assert "need no --trust-pickle" in capsys.readouterr().err


def test_the_command_converts_trusted_phrases(gensim, tmp_path):
    counted = gensim.models.Phrases(TEXT, min_count=2, threshold=0.1, scoring="npmi")
    old, new = str(tmp_path / "old"), str(tmp_path / "new")
    for theirs in counted, counted.freeze():
        theirs.save(old)
        assert main(["convert", "--trust-pickle", old, new]) == 0
        ours = compat.Phrases.load(new)
        assert type(ours).__name__ == type(theirs).__name__
        assert list(ours[TEXT]) == list(theirs[TEXT]) != TEXT


def test_helpers_give_gensims_results(gensim, tmp_path):
    text = "Žluťoučký kůň_2 a _x b3to, naïve Supercalifragilistic 日本語"
    (tmp_path / "brown").mkdir()
    (tmp_path / "brown" / "ca01").write_text("\n\tThe/at Jury/nn-tl 1/2/cd ./. said/vbd\n")

    def program(library):
        utils, models, path = library.utils, library.models, str(tmp_path / "lines.gz")
        utils.save_as_line_sentence(utils.RepeatCorpus([text.split(), []], 3), path)
        with utils.open(path, "rb") as raw, utils.open(path, encoding="utf-8") as decoded:
            contents = raw.read(), decoded.read()
        keyed = models.FastText(TEXT, bucket=30, **SMALL).wv
        return (
            contents,
            [utils.simple_preprocess(text, deacc) for deacc in (False, True)],
            list(utils.tokenize(utils.to_utf8(text), deacc=True)),
            (list(clipped := utils.ClippedCorpus(TEXT, 2)), len(clipped)),
            list(models.word2vec.BrownCorpus(str(tmp_path / "brown"))),
            models.keyedvectors.pseudorandom_weak_vector(3, "seed").tolist(),
            sorted(models.fasttext.ft_ngram_hashes("naïve", 3, 5, 1000)),
            [sorted(buckets) for buckets in keyed.buckets_word],
            (library.__version__[:2], models.word2vec.FAST_VERSION > -1),
        )

    assert program(compat) == program(gensim)


def test_an_attribute_nested_too_deep_is_a_corrupt_file(tmp_path):
    state = {"attributes": {"deep": {"__attachment__": "0.value.json"}}}
    deep = {"0.value.json": np.frombuffer(b"[" * 200_000, np.uint8)}
    weights = Weights(["a"], np.ones((1, 2)), options={"gensim": state}, attachments=deep)
    weights.to_embeddings().save(tmp_path / "deep")
    with pytest.raises(ValueError, match="corrupt"):
        compat.KeyedVectors.load(tmp_path / "deep")
