"""The commands nearest and quantize."""

import json

import numpy as np
import pandas as pd
import pytest
import wordvec_rs as wv
from wordvec_rs.cli import _serving, main

WORDS = ["=1+1", 'a,"b"', "two words", "null", *(f"w{row}" for row in range(26))]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_serving, "_NEIGHBORS_PER_BATCH", 20)
    model = wv.Embeddings(WORDS, np.random.default_rng(0).normal(size=(30, 6)))
    model.save("model")
    return model


@pytest.mark.parametrize("name", ["table.parquet", "table.csv"])
def test_the_table_holds_every_words_neighbours(model, name):
    assert main(["nearest", "model", "-o", name, "-k", "3", "--metric", "dot"]) == 0
    is_csv = name.endswith("csv")
    table = pd.read_csv(name, keep_default_na=False) if is_csv else pd.read_parquet(name)
    shown = ["'=1+1" if is_csv else "=1+1", *WORDS[1:]]
    rows, scores = model.nearest(WORDS, 3, metric="dot")
    assert table["word"].tolist() == np.repeat(shown, 3).tolist()
    assert table["rank"].tolist() == [1, 2, 3] * 30
    assert table["neighbor"].tolist() == [shown[row] for row in rows.ravel()]
    assert table["score"].to_numpy() == pytest.approx(scores.ravel(), rel=1e-5)


def test_files_choose_the_queries_and_the_candidates(model, tmp_path, capsys):
    (tmp_path / "asked").write_bytes(b"\xef\xbb\xbftwo words\r\n\r\nnew\r\nw1 \r\n")
    (tmp_path / "stock").write_text("w1\nw2\nw3\ngone\n")
    command = ["nearest", "model", "-o", "t.csv", "--words", "asked", "--among-words", "stock"]
    assert main(command) == 4 and not (tmp_path / "t.csv").exists()
    assert main([*command, "--missing", "skip", "--exclude", "w3"]) == 0
    pairs = pd.read_csv("t.csv")[["word", "neighbor"]].to_numpy().tolist()
    assert sorted(pairs) == [["two words", "w1"], ["two words", "w2"], ["w1", "w2"]]
    (tmp_path / "stock").write_text("w1,in stock\n")
    assert main([*command, "--missing", "skip"]) == 3
    assert "none of the keys in stock" in capsys.readouterr().err
    assert main(["nearest", "model", "-o", "table.xlsx"]) == 2


def test_predictions_of_integer_keys_leave_out_the_item_itself(model):
    baskets = np.random.default_rng(0).integers(2**40, 2**40 + 12, size=(50, 4))
    items = wv.train(baskets, dim=4, min_count=1, epochs=1, workers=1)
    items.save("items")
    assert main(["nearest", "items", "-o", "table.parquet", "-k", "2", "--predict"]) == 0
    expected = items.predict_batch(items.words, 2, include_inputs=False).to_columns()["word"]
    assert pd.read_parquet("table.parquet")["neighbor"].tolist() == expected


@pytest.mark.parametrize(
    ("flags", "kind"), [([], "int8"), (["--bytes-per-row", "3"], "3 bytes a row")]
)
def test_quantize_writes_a_model_that_other_commands_open(model, flags, kind, capsys):
    assert main(["quantize", "model", "small", *flags]) == 0
    capsys.readouterr()
    assert main(["info", "small", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["quantization"] == kind
    assert main(["convert", "small", "part", "--limit", "9"]) == 0
    assert wv.load("part").vectors == pytest.approx(model.vectors[:9], abs=0.03)


def test_listed_words_are_read_as_the_corpus_was(model, tmp_path):
    wv.train(["The Cat sat"] * 9, lowercase=True, dim=4, sample=0, workers=1).save("folded")
    (tmp_path / "asked").write_text("Cat\nCAT\n")
    assert main(["nearest", "folded", "-o", "t.csv", "--words", "asked", "--missing", "skip"]) == 0
    assert pd.read_csv("t.csv")["word"].tolist() == ["cat", "cat"]
