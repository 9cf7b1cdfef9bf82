"""The commands under `classifier`."""

import json

import pandas as pd
import pytest
import wordvec_rs as wv
from labeled_texts import labeled, lines
from wordvec_rs.cli import main

TEXTS, LABELS = labeled(200)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "topic": [own[0] for own in LABELS]}).to_csv("data.csv")
    (tmp_path / "data.txt").write_text(lines(TEXTS, LABELS), "utf-8")
    (tmp_path / "new.txt").write_text("Bread and soup\n\nthe guitar\n")

    def run(command, code=0):
        assert main(["classifier", *command.split(), "-q"]) == code
        return capsys.readouterr()[bool(code)]

    return run


def test_from_a_csv_file_to_predictions(run):
    run("train data.csv --field text --label topic -o model --validation 0.1 --no-subwords")
    assert wv.Classifier.load("model").options["subwords"] is False
    run("convert model small --quantize --max-features 200")
    rows = [line.split("\t") for line in run("predict small new.txt -k 2").splitlines()]
    assert ([len(row) for row in rows], rows[0][0], rows[2][0]) == ([4, 4, 4], "food", "music")
    assert json.loads(run("predict model new.txt --json"))[2][0]["label"] == "music"
    assert run("predict model data.csv --field text --csv").startswith("text,label,probability")
    assert json.loads(run("evaluate model data.txt --json"))["accuracy"] > 0.95
    assert "music" in run("evaluate model data.csv --field text --label topic")


def test_a_bin_file_is_fasttexts(run):
    assert "--preset fasttext" in run("train data.txt -o model.bin", code=2)
    run("train data.txt -o model.bin --preset fasttext --loss hs")
    assert "bread" in wv.load("model.bin")
    assert "line 1 has no label" in run("train new.txt -o model", code=3)


def test_columns_may_be_positions(run, tmp_path):
    (tmp_path / "sms.tsv").write_text("ham\tsee you\nspam\tclaim a prize\n" * 5)
    run("train sms.tsv --field 1 --label 0 --validation sms.tsv -o model")
    result = json.loads(run("evaluate model sms.tsv --field 1 --label 0 --json"))
    assert (result["examples"], result["accuracy"]) == (10, 1)


def test_a_label_that_fasttext_cannot_hold_is_refused_before_training(run, tmp_path):
    (tmp_path / "two.csv").write_text("text,label\na,very good\nb,bad\n")
    command = "train two.csv --field text --label label -o m.bin --preset fasttext"
    assert "'very good'" in run(f"{command} --epochs 10000000", code=3)


def test_an_ftz_file_is_quantised(run):
    assert "--quantize" in run("train data.txt -o small.ftz --preset fasttext", code=2)
    run("train data.txt -o direct.ftz --preset fasttext --quantize")
    assert "bytes a row" in run("info direct.ftz")
    run("train data.txt -o plain.bin --preset fasttext")
    assert "--quantize" in run("convert plain.bin small.ftz", code=3)
    run("convert plain.bin small.ftz --quantize --bytes-per-row 11")
    plain, small = (json.loads(run(f"info {name} --json")) for name in ("plain.bin", "small.ftz"))
    assert (plain["quantization"], small["quantization"]) == (None, "11 bytes a row")
    assert small["first_labels"] == ["food", "sport", "travel", "music"]
