"""No command overwrites what it reads, or writes a file that its name belies."""

import argparse
import gzip
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from labeled_texts import labeled, lines
from topics import topic_lines
from wordvec_rs import compat
from wordvec_rs._formats import WRITABLE
from wordvec_rs.cli import build_parser, main
from wordvec_rs.cli._files import Writes, is_input

ONLY_READ = """
    among_words anchor_words classifier corpus documents edges events file freeze_words groups
    held_out histories init input_words lists model old pairs phrases queries retire_words sessions
    shards stop_words test_set texts to train units validation weat words words_file
"""


def run(line):
    return main(line.split())


def commands(parser, name=()):
    groups = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    if not groups:
        yield name, parser
    for word, below in groups[0].choices.items() if groups else ():
        yield from commands(below, (*name, word))


COMMANDS = dict(commands(build_parser()))
WRITING = [name for name in COMMANDS if any(isinstance(a, Writes) for a in COMMANDS[name]._actions)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text("\n".join(topic_lines(40)))
    wv.Embeddings(list("abcdef"), np.random.default_rng(0).normal(size=(6, 4))).save("model")


@pytest.fixture
def refused(capsys):
    """Run a line that must fail and change nothing, and give its message."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def refused(line, code=2):
        before = contents()
        assert run(line) == code
        assert contents() == before
        return capsys.readouterr().err

    return refused


def test_every_path_that_is_not_declared_an_output_is_known_to_be_only_read():
    """A new flag that is written needs `action=Writes`. One that is read belongs in the list."""
    for name, parser in COMMANDS.items():
        paths = {action.dest for action in parser._actions if is_input(action)}
        assert paths <= set(ONLY_READ.split()), name


def line_for(name, values):
    """The command with these values, and with something for whatever else it requires."""
    parser, line = COMMANDS[name], list(name)
    groups = [group._group_actions for group in parser._mutually_exclusive_groups if group.required]
    needed = [group[0] for group in groups if not values.keys() & {a.dest for a in group}]
    for action in sorted(parser._actions, key=lambda action: bool(action.option_strings)):
        if action.dest in values or action.required or action in needed:
            filler = f"other.{suffix_for(name, action)}" if isinstance(action, Writes) else "x"
            line += [*action.option_strings[:1], values.get(action.dest, filler)]
    return line


def suffix_for(name, action):
    if name in (("nearest",), ("recommend",)):
        return "csv"
    return "png" if "plot" in (name[0], action.dest) else "data"


@pytest.mark.parametrize("name", WRITING, ids=" ".join)
def test_no_output_may_be_any_input(name, capsys):
    actions = COMMANDS[name]._actions
    for output in (action for action in actions if isinstance(action, Writes)):
        Path(output.dest).mkdir()
        if inside := {"checkpoint": "checkpoint", "model2vec": "model"}.get(output.format):
            Path(read := f"{output.dest}/{inside}.safetensors").write_text("precious")
            written = [output.dest]
        else:
            written = [f"{output.dest}/{stem}.{suffix_for(name, output)}" for stem in "abc"]
            Path(read := written[0]).write_text("precious")
            Path(written[1]).symlink_to(Path(read).name)
            os.link(read, written[2])
        for source in filter(is_input, actions):
            for path in written:
                for given in read, output.dest:
                    assert main(line_for(name, {source.dest: given, output.dest: path})) == 2
                    assert given in (message := capsys.readouterr().err)
                    assert "another name" in message or "outside that folder" in message
        assert Path(read).read_text() == "precious"
        assert main(line_for(name, {output.dest: f"model/{Path(read).name}"})) == 5
        assert "Not a directory" in capsys.readouterr().err


def test_a_folder_that_is_read_gets_no_new_file(refused):
    Path("texts/deep").mkdir(parents=True)
    Path("elsewhere").mkdir()
    Path("texts/linked").symlink_to("../elsewhere")
    Path("texts/corpus.txt").symlink_to("../corpus.txt")
    for flags in "-o texts/deep/new", "-o elsewhere/new", "-o new --checkpoint texts/a/b":
        assert "outside that folder" in refused(f"train texts {flags}")
    assert "overwrite" in refused("train texts -o corpus.txt")
    assert run("train texts -o texts/.hidden --epochs 1 --temp-dir .") == 0


def test_files_beside_an_input_or_an_output_count(refused):
    assert run("convert model matrix.npy") == 0
    assert "a part of it" in refused("convert matrix.npy matrix.words.txt")
    assert "overwrite" in refused("train matrix.words.txt -o matrix.npy")
    assert "both write" in refused("train corpus.txt -o new.npy --report new.words.txt")
    assert run("convert model shown --format projector") == 0
    assert "overwrite" in refused("train shown/metadata.tsv -o shown --format projector")
    Path("model.vectors.npy").touch()
    assert "a part of it" in refused("convert --trust-pickle model model.vectors.npy")


def test_two_outputs_are_two_files(refused):
    Path("link").symlink_to("new")
    for flags in "--report ./new", "--report link", "--checkpoint new":
        assert "both write" in refused(f"train corpus.txt -o new {flags}")


def test_standard_input_is_an_input(refused, monkeypatch):
    with Path("corpus.txt").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "overwrite" in refused("train - -o corpus.txt")


def test_a_word_or_an_option_is_not_a_file():
    for _ in range(2):
        assert run("train corpus.txt -o cbow --method cbow --epochs 1") == 0


@pytest.mark.parametrize(
    "line",
    [
        "convert model new.parquet.gz",
        "convert model new.csv --format word2vec",
        "convert model new.txt --format native",
        "convert model new.safetensors --format glove",
        "convert model new.ftz",
        "convert model new.zip",
        "quantize model new.vec",
        "nearest model -o new.parquet --format csv",
        "nearest model -o new.csv.gz --format csv",
        "phrases corpus.txt -o new.txt",
        "train corpus.txt -o new.json",
        "train corpus.txt -o new --report report.json.gz",
        "train-documents corpus.txt -o new.parquet",
        "classifier train corpus.txt -o new.pkl",
        "demo -o new.csv",
    ],
)
def test_a_name_that_would_lie_is_refused(refused, line):
    message = refused(line)
    assert "leave out" in message or "another suffix" in message


@pytest.mark.parametrize(
    "name", ["v.txt.gz", "v.bin.gz", "v.csv.gz", "v.npy.gz", "v.safetensors.gz"]
)
def test_a_compressed_name_is_kept_to(name):
    assert main(["convert", "model", name]) == 0
    assert gzip.decompress(Path(name).read_bytes()) and len(wv.load(name)) == 6


def test_a_compressed_corpus_and_classifier_open_again():
    Path("edges.txt").write_text("a b\nb c\nc a\n")
    Path("labeled.txt").write_text(lines(*labeled(40)))
    for line in (
        "walks edges.txt -o walks.safetensors.gz",
        "train walks.safetensors.gz -o new --dim 4 --epochs 1",
        "classifier train labeled.txt -o c.safetensors.gz --epochs 1",
        "classifier info c.safetensors.gz",
    ):
        assert run(line) == 0
    assert sorted(wv.load("new").words) == ["a", "b", "c"]


@pytest.mark.parametrize("format", WRITABLE)
def test_train_writes_every_format(format):
    name = "new.npy" if format == "npy" else "new"
    assert run(f"train corpus.txt -o {name} --format {format} --dim 4 --epochs 1") == 0
    if format == "projector":
        assert np.loadtxt("new/vectors.tsv").shape[1] == 4
    else:
        assert "w00" in (model := wv.load(name)) and model.dim == 4


def save_documents(path):
    wv.train_documents(topic_lines(40), dim=4, epochs=1).save(path)


def save_classifier(path):
    wv.train_classifier(*labeled(40), preset="fasttext", dim=4).export(path)


def save_doc2vec(path):
    compat.Doc2Vec(corpus_file="corpus.txt", vector_size=4, epochs=1).save(path)


@pytest.mark.parametrize(
    ("save", "part"),
    [(save_documents, "word vectors"), (save_classifier, "labels"), (save_doc2vec, "tags")],
)
@pytest.mark.parametrize("command", ["convert --slim", "quantize"])
def test_part_of_a_file_is_never_dropped_in_place_or_in_silence(
    save, part, command, refused, capsys
):
    save("whole")
    assert part in refused(f"{command} whole whole")
    assert run(f"{command} whole part") == 0
    assert f"only whole has its {part}" in capsys.readouterr().out


def test_a_whole_copy_leaves_nothing_out(capsys):
    save_doc2vec("whole")
    assert run("convert whole copy") == 0
    assert "only" not in capsys.readouterr().out and len(compat.Doc2Vec.load("copy").dv) == 40


def test_a_model_is_replaced_by_its_new_version_if_nothing_else_goes(refused):
    assert run("train corpus.txt -o live --dim 4 --epochs 1") == 0
    assert "training state" in refused("quantize live live")
    assert "--limit" in refused("convert live live --limit 2")
    assert "overwrite" in refused("convert live live --format glove")
    for line in "train corpus.txt --init live -o live", "convert live live --slim":
        assert run(line) == 0
    assert run("quantize live live") == 0
    assert wv.load("live").quantization == "int8"
