"""What is given to encode, mean_vectors, matrix_for and exclude= is read rightly or refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import wordvec_rs as wv
from scipy import sparse

VECTORS = [[1, 0], [0, 1], [3, 3]]
TEXT, ITEMS = wv.Embeddings(["17", "4", "cup"], VECTORS), wv.Embeddings([17, 4, 0], VECTORS)
COLUMNS = [
    pa.array,
    lambda values: pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
    lambda values: list(pa.array(values)),
    pl.Series,
    lambda values: pd.Series(values, index=["read", "columns", "tocsr"]),
    lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
]


def check_sentences(model, sentences, **how):
    assert [ids.tolist() for ids in model.encode(sentences, "skip", **how)] == [[1, 0], [], [1]]
    assert model.mean_vectors(sentences, **how).tolist() == [[0.5, 0.5], [0, 0], [0, 1]]


@pytest.mark.parametrize("column", COLUMNS)
def test_columns(column):
    check_sentences(TEXT, column(["4 17", "", "4 9"]))
    check_sentences(TEXT, column([["4", "17"], [], ["4", "9"]]))
    check_sentences(ITEMS, column([[4, 17], [], [4, 9]]))
    with pytest.raises(TypeError, match="missing values"):
        TEXT.mean_vectors(column(["4", None, "17"]))


@pytest.mark.parametrize("column", [*COLUMNS[:2], *COLUMNS[3:]])
def test_a_column_of_keys(column):
    for model, keys in [(TEXT, ["4", "9", "17"]), (ITEMS, [4, 9, 17])]:
        assert model.matrix_for(column(keys))[0].tolist() == [[0, 1], [0, 0], [1, 0]]
        assert model.most_similar(np.ones(2), exclude=column(keys)).words == model.words[2:]
        assert model.mean_vectors([column(keys)]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_array, sparse.csc_matrix])
def test_a_sparse_row_is_a_basket_of_its_columns(kind):
    cells = [4, 17, 0, 4, 4, 17], ([0, 0, 1, 2, 2, 2], [17, 4, 4, 4, 4, 9])
    matrix = kind(sparse.coo_array(cells))
    stored = matrix.nnz
    check_sentences(ITEMS, matrix)
    check_sentences(ITEMS, list(sparse.csr_matrix(matrix)))
    assert matrix.nnz == stored


@pytest.mark.parametrize(
    "use",
    [
        lambda model, key: model.mean_vectors([[key]]),
        lambda model, key: model.mean_vectors([[model.words[1], key]]),
        lambda model, key: model.encode([[key]], unknown="skip"),
        lambda model, key: model.encode([[key]], unknown=0),
        lambda model, key: model.matrix_for([key]),
        lambda model, key: model.matrix_for({model.words[1]: 0, key: 2}),
        lambda model, key: model.most_similar(model.words[1], exclude=key),
        lambda model, key: model.analogy(*model.words, exclude=[key]),
    ],
)
def test_a_key_of_the_other_kind_is_an_error(use):
    for key in (17, np.int32(17), 17.0, b"17"):
        with pytest.raises(TypeError, match="keys are strings"):
            use(TEXT, key)
    for key in ("17", 17.0):
        with pytest.raises(TypeError, match="keys are integers"):
            use(ITEMS, key)


def test_text_for_a_model_of_integers_is_an_error():
    for line in ("17 4", "some words"):
        with pytest.raises(TypeError, match="keys are integers"):
            ITEMS.mean_vectors([line])
    with pytest.raises(KeyError, match="keys are integers"):
        ITEMS.encode([["17"]])


def test_gaps_and_special_tokens_are_only_unknown():
    assert ITEMS.matrix_for(["<pad>", None, 4])[1].tolist() == [False, False, True]
    assert TEXT.matrix_for([None, float("nan"), "4"])[1].tolist() == [False, False, True]


def test_texts_come_from_any_source(tmp_path):
    texts = ["4 17", "", "4 9"]
    (tmp_path / "lines").write_text("\n".join(texts))
    (tmp_path / "files").mkdir()
    paths = [tmp_path / "files" / name for name in "abc"]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text.replace(" ", "\n"))
    for source in (tmp_path / "lines", str(tmp_path / "lines"), tmp_path / "files", paths):
        check_sentences(TEXT, source)
    check_sentences(TEXT, wv.Corpus(texts))
    table = pd.DataFrame({"id": [1, 2, 3], "text": texts})
    table.to_csv(tmp_path / "table.csv", index=False)
    for source in (table, tmp_path / "table.csv"):
        check_sentences(TEXT, source, field="text")
    assert TEXT.encode(["Cup!"], tokenize="words", lowercase=True)[0].tolist() == [2]
    with pytest.raises(TypeError, match="feild"):
        TEXT.encode(texts, feild="text")
    with pytest.raises(ValueError, match="whole sentences"):
        TEXT.mean_vectors([("Is it a cup?", "It is a cup.")])


def test_file_names_are_not_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "b.txt", "cup"):
        Path(name).write_text("17 4\n")
    names = ["a.txt", "b.txt"]
    for given in (names, iter(names), np.array(names), pd.Series(names), pa.array(names)):
        with pytest.raises(ValueError, match=r"names a file.*Path"):
            TEXT.mean_vectors(given)
    assert TEXT.mean_vectors(["cup"]).tolist() == [[3, 3]]
    assert TEXT.mean_vectors(iter(["a.txt", "4", "17"])).tolist() == [[0, 0], [0, 1], [1, 0]]
    assert TEXT.mean_vectors(["4 \0" + "x " * 9000]).tolist() == [[0, 1]]


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_whole_table_is_refused(table):
    with pytest.raises(TypeError, match="not a list of texts, and its fields are 'text"):
        TEXT.mean_vectors(table({"text": ["17 4"]}))


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(
    "tokenize", ["whitespace", "words", "hyphenated", "segmented", "punctuated"]
)
def test_texts_are_split_as_a_corpus_of_them_is(tokenize, lowercase):
    random = np.random.default_rng(0)
    pieces = [*"aÉß'-.,7 \t\n\u00a0猫", "e\u0301", "\r\n", " the ", " The ", " new york "]
    texts = ["".join(random.choice(pieces, length)) for length in random.integers(12, size=300)]
    reading = {"tokenize": tokenize, "lowercase": lowercase, "stop_words": ["the"]}
    corpus = wv.Corpus({"text": texts}, field="text", **reading)
    assert list(corpus.token_lists()) == list(map(corpus.reading.split, texts))
