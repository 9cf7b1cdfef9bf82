"""A query is read as the corpus was: in its case, and in its Unicode form."""

import pickle

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.cli import main

LINES = [
    "NASA sent a man and a woman from Paris to the Café in Rome.",
    "He is the king of France, and she is the queen of Italy.",
] * 20
OPTIONS = {"tokenize": "words", "lowercase": True, "min_count": 1, "workers": 1}


@pytest.fixture(scope="module", params=["skipgram", "fasttext"])
def model(request):
    buckets = {"buckets": 500} if request.param == "fasttext" else {}
    return wv.train(LINES, method=request.param, dim=8, epochs=2, **OPTIONS, **buckets)


QUERIES = {
    "lookup": lambda m, w: (m[w("paris")].tolist(), m.get(w("paris")).tolist()),
    "lookups": lambda m, w: m[[w("paris"), "rome"]].tolist(),
    "rows": lambda m, w: (w("nasa") in m, m.index(w("nasa")), m.count(w("nasa"))),
    "n-grams": lambda m, w: (m.subwords(w("paris")), np.array(m.get(w("parisian"), 0)).tolist()),
    "neighbours": lambda m, w: m.most_similar({w("paris"): 2}, negative=w("france")),
    "batch": lambda m, w: m.nearest([w("paris"), "rome"], exclude=[[w("nasa")], []], k=30).words,
    "filters": lambda m, w: m.most_similar("a", among=[w("he"), w("she")], exclude=w("he")),
    "skipping": lambda m, w: m.most_similar([w("rome"), "qqq"], missing="skip"),
    "mask": lambda m, w: m.mask([w("rome")]).tolist(),
    "analogy": lambda m, w: m.analogy(w("france"), w("paris"), w("italy"), k=30),
    "senses": lambda m, w: (m.senses(w("paris"), k=3), m.subtract(w("paris"), w("france"))),
    "predict": lambda m, w: m.predict([w("king")], include_inputs=False, k=30),
    "axis": lambda m, w: m.axis([w("she")], [w("he")]).project([w("king")]).scores.tolist(),
    "weat": lambda m, w: (
        wv.weat(
            m, [w("paris"), w("rome")], [w("france"), w("italy")], [w("he")], [w("she")]
        ).effect_size
    ),
    "align": lambda m, w: wv.align(m, m, among=[w("paris"), w("rome")]).k,
    "table": lambda m, w: m.matrix_for([w("paris"), None])[0].tolist(),
    "slim": lambda m, w: m.slim([w("paris"), w("rome")]).words,
    "retire": lambda m, w: m.retire([w("paris")]).words,
    "quantised": lambda m, w: m.quantize().most_similar(w("paris")),
    "pickled": lambda m, w: pickle.loads(pickle.dumps(m)).most_similar(w("paris")),
    "pickled axis": lambda m, w: float(
        pickle.loads(pickle.dumps(m.axis(["she"], ["he"]))).project(w("king"))
    ),
}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_every_query_is_folded(model, query):
    assert query(model, str.upper) == query(model, str)


def test_the_unicode_form_is_that_of_the_corpus(model):
    assert model.similarity("NASA", "nasa") == pytest.approx(1)
    assert model.index("CAFE\N{COMBINING ACUTE ACCENT}") == model.words.index("café")


def test_two_spellings_of_one_word_are_one_word(model):
    with pytest.raises(ValueError, match="overlap: both hold she"):
        model.axis(["She"], ["she"])


def test_a_test_set_and_a_command_are_folded(model, tmp_path, capsys):
    (tmp_path / "pairs.txt").write_text("Paris Rome 3\nNASA King 1\nHe She 2\n")
    assert wv.evaluate(model, tmp_path / "pairs.txt", ignore_case=False).covered == 3
    model.save(tmp_path / "model")
    assert main(["similar", str(tmp_path / "model"), "Paris", "-k", "1"]) == 0
    assert model.most_similar("paris")[0].word in capsys.readouterr().out.split()


def test_counts_are_looked_up_in_the_same_way():
    counts = wv.cooccurrences(LINES, **OPTIONS)
    assert "NASA" in counts and counts.pmi("NASA", "Sent") == counts.pmi("nasa", "sent") > 0


def test_a_key_that_the_model_holds_comes_first():
    start = wv.Embeddings(["NASA", "nasa"], np.eye(2), counts=[5, 5])
    model = wv.train(LINES, init=start, epochs=0, **OPTIONS)
    assert [model.words[model.index(word)] for word in ("NASA", "Nasa")] == ["NASA", "nasa"]


def test_the_text_preset_folds_for_a_corpus_that_came_in_lower_case():
    options = {"preset": "text", "dim": 4, "epochs": 1, "buckets": 500}
    lower = wv.train([line.lower().split() for line in LINES], **options)
    assert lower.most_similar("Paris") == lower.most_similar("paris")
    assert "KING" not in wv.train([line.split() for line in LINES], **options)


def test_other_keys_are_never_folded():
    cased = wv.train(LINES, dim=4, **OPTIONS | {"lowercase": False})
    assert "Paris" in cased and "PARIS" not in cased and "SENT" not in cased
    documents = wv.train_documents(LINES[:2], keys=["a", "b"], dim=4, **OPTIONS)
    assert "A" not in documents.documents and "A" in documents.words
