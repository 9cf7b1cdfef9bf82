import inspect
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.cli import build_parser, main
from wordvec_rs.cli._flags import as_flags
from wordvec_rs.cli._output import Output

COMMAND = [sys.executable, "-m", "wordvec_rs"]
WEAT = "-X a0 a1 -Y b0 b1 -A a2 a3 -B b2 b3"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two groups of words that share no line, and a model of them."""
    folder, rng = tmp_path_factory.mktemp("command"), np.random.default_rng(0)
    lines = [" ".join(f"{'ab'[n % 2]}{w}" for w in rng.integers(0, 12, 10)) for n in range(1000)]
    (folder / "corpus.txt").write_text("\n".join(lines))
    (folder / "pairs.csv").write_text("a0,a1,9\na0,b1,1\nb0,b1,8\nb2,x,3\n")
    (folder / "lists.txt").write_text("X: a0 a1\nY: b0 b1\nA: a2 a3\nB: b2 b3\n")
    (folder / "empty.txt").write_text("")
    wv.train(folder / "corpus.txt", dim=8, sample=0, workers=1).save(folder / "model")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Run a line in the folder, and give its JSON, or else what it printed."""
    monkeypatch.chdir(folder)

    def run(line, code=0):
        assert main(line.split()) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed

    return run


@pytest.fixture(scope="module")
def model(folder):
    return wv.load(folder / "model")


def listed(neighbors):
    return [{"word": word, "score": pytest.approx(score)} for word, score in neighbors]


def test_advice_is_spelled_as_flags_that_exist():
    args = build_parser().parse_args(["train", "corpus", "-o", "model"])
    advice = "pass lowercase=False, grow=True or min_count=1, not on_epoch=f"
    expected = "pass --no-lowercase, --grow or --min-count 1, not on_epoch=f"
    assert as_flags(advice, args) == expected
    args = build_parser().parse_args(["convert", "model", "new"])
    assert as_flags('pass format="glove"', args, wv.load) == "pass --input-format glove"
    args = build_parser().parse_args(["walks", "edges", "-o", "new"])
    assert (
        as_flags("null_values=[] or columns=(0, 'b').", args) == "--null-values or --columns 0 b."
    )
    args = build_parser().parse_args(["sessions", "log", "-o", "new", "--by", "0", "--item", "1"])
    assert as_flags('time_format="%d %H:%M"', args) == "--time-format '%d %H:%M'"


def test_nan_is_printed_as_no_value():
    output = Output({"a": [(np.nan, 1)]}, "", columns={"a": np.array([np.nan]), "b": [1]})
    assert (json.loads(output.json()), output.csv()) == ({"a": [[None, 1]]}, "a,b\n,1")


def test_train_has_a_flag_for_every_option():
    flags = vars(build_parser().parse_args(["train", "corpus", "-o", "model"]))
    options = set(inspect.signature(wv.train).parameters) - {"unknown", "corpus"}
    assert options - set(flags) == {"cluster", "features", "on_epoch"}
    assert {flags[name] for name in options & set(flags) - {"output"}} == {None}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--method cbow --no-shrink-windows", {"method": "cbow", "shrink_windows": False}),
        ("--loss negative,hierarchical", {"loss": ("hierarchical", "negative")}),
        ("--subwords 2 3 --buckets 99", {"subwords": (2, 3), "buckets": 99}),
        ("--ns-exponent -0.5 --lowercase", {"ns_exponent": -0.5, "lowercase": True}),
        ("--method glove --x-max 5", {"method": "glove", "x_max": 5}),
        ("--method svd --context sentence", {"method": "svd", "context": "sentence"}),
    ],
)
def test_train_equals_the_function(run, flags, options):
    report = run(f"train corpus.txt -o new --dim 4 --workers 1 --json {flags}")
    expected = wv.train("corpus.txt", dim=4, workers=1, **options)
    np.testing.assert_array_equal(wv.load("new", mmap=False).vectors, expected.vectors)
    assert (report["tokens"], report["options"]) == (10_000, expected.options)


def test_an_unattended_run_logs_and_reports(run, folder):
    printed = run("train corpus.txt corpus.txt -o new.vec --epochs 2 --report report.json")
    assert "INFO epoch 2 of 2" in printed.err and "\r" not in printed.err
    assert json.loads((folder / "report.json").read_text())["tokens"] == 20_000
    assert (folder / "new.vec").read_text().startswith("24 100\n")
    assert run("train corpus.txt -o new --quiet").err == ""


def test_going_on_from_a_model(run, folder, model):
    (folder / "fixed.txt").write_text("a0\nb0\n")
    run("train corpus.txt -o new --init model --freeze-words fixed.txt")
    new = wv.load("new", mmap=False)
    assert [np.array_equal(new[word], model[word]) for word in ("a0", "b0", "a1")] == [1, 1, 0]


def test_phrases_feed_training(run, folder):
    (folder / "city.txt").write_text("".join(f"w{n % 50} new york v{n % 49}\n" for n in range(500)))
    found = run("phrases city.txt -o table --scoring npmi --threshold 0.9 --json")
    assert list(found["phrases"]) == ["new_york"]
    run("train city.txt -o new --phrases table")
    assert run("info new --json")["first_words"][0] == "new_york"


def test_queries_equal_the_methods(run, model):
    assert run("similar model a0 -k 3 --json") == listed(model.most_similar("a0", k=3))
    assert run("similar model a0 a1 --negative b0 --metric dot --among 9 --json") == listed(
        model.most_similar(["a0", "a1"], negative="b0", metric="dot", among=9)
    )
    assert run("analogy model a0 a1 b0 --method mul --exclude b1 --json") == listed(
        model.analogy("a0", "a1", "b0", method="mul", exclude="b1")
    )
    assert run("subtract model a0 a1 a2 --json") == listed(model.subtract("a0", "a1", "a2"))
    assert run("senses model a0 -n 2 --json") == list(map(listed, model.senses("a0", n=2)))
    word, score = model.most_similar("a0")[0]
    assert run("similar model a0 -k 1").out == f"{score:.4f}  {word}\n"


def test_integer_keys(run):
    wv.Embeddings([7, -2, 0], [[1, 0], [1, 1], [0, 1]]).save("items")
    assert [each["word"] for each in run("similar items 7 --json")] == [-2, 0]
    assert [each["word"] for each in run("similar items -2 --exclude 7 --json")] == [0]


def test_measures(run, model):
    assert run("evaluate model pairs.csv --json")["score"] == wv.evaluate(model, "pairs.csv").score
    assert "75.0%" in run("evaluate model pairs.csv pairs.csv").out
    effect = wv.weat(model, "lists.txt").effect_size
    assert run("weat model lists.txt --json")["effect_size"] == effect
    assert f"{effect:.3f}" in run(f"weat model {WEAT}").out


def test_info_and_convert(run, model):
    assert run("info model --json")["report"]["loss"] == model.report.loss
    assert "skipgram" in run("info model").out
    run("convert model vectors.bin")
    run("convert vectors.bin vectors.txt --format glove --limit 5")
    np.testing.assert_array_equal(wv.load("vectors.txt", format="glove").vectors, model.vectors[:5])
    run("convert model small --slim --float16")
    assert run("info small --json")["context_vectors"] is False


def test_align_is_a_gate(run, folder, model):
    wv.Embeddings(model.words, -model.vectors).save("mirrored")
    assert run("align mirrored model -o turned --min-overlap 0.99 --json")["overlap"] == 1
    np.testing.assert_allclose(wv.load("turned").vectors, model.vectors, atol=1e-3)
    wv.Embeddings(model.words, model.vectors[::-1]).save("shuffled")
    assert "below" in run("align shuffled model -o refused --min-overlap 0.99", 9).err
    assert not (folder / "refused").exists()


@pytest.mark.parametrize(
    "picture",
    [
        "words model --top 5",
        "neighborhoods model a0 b0 -k 2",
        "analogies model a0 a1 b0 b1",
        "scree model",
        "loss model",
        "weat model lists.txt",
    ],
)
def test_plots(run, folder, picture):
    path = folder / f"{picture.split()[0]}.png"
    assert run(f"plot {picture} -o {path.name} --dpi 30 --json")["output"] == path.name
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train corpus.txt -o out --dim 0", 2, "dim must be at least 1"),
        ("train corpus.txt -o out --x-max 5", 2, "does not apply to --method skipgram"),
        ("train corpus.txt -o out --memory lots", 2, "such as"),
        ("weat model -X a0", 2, "all of -X"),
        ("train empty.txt -o out", 3, "empty"),
        ("train corpus.txt -o out --min-count 9999", 3, "9999"),
        ("info corpus.txt", 3, "corpus.txt"),
        ("evaluate model empty.txt", 3, "no usable row"),
        ("similar model a00", 4, "did you mean"),
        (f"weat model {WEAT} zz", 4, "--missing skip"),
        ("train absent.txt -o out", 5, "absent.txt"),
        ("train absent.txt -o nowhere/out", 5, "nowhere"),
        ("train corpus.txt -o out --dim 60000 --memory 5MB", 6, "5 MB"),
        ("train corpus.txt -o out --learning-rate 1e6 --sample 0", 7, "learning"),
    ],
)
def test_failures_have_codes_and_one_line(run, folder, line, code, message):
    printed = run(f"{line} --quiet", code)
    assert printed.out == "" and printed.err.count("\n") == 1
    assert printed.err.startswith("wordvec-rs: error: ") and message in printed.err
    assert not (folder / "out").exists()


def test_every_command_has_help(capsys):
    commands = "demo train phrases similar analogy subtract senses evaluate weat info convert align"
    for command in [
        *commands.split(),
        "compare",
        "bootstrap",
        "in-context",
        "plot words",
        "plot weat",
    ]:
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), "--help"])
        assert "--json" in capsys.readouterr().out


def test_standard_input_and_a_narrow_console(tmp_path):
    path = tmp_path / "model"
    train = [*COMMAND, "train", "-", "-o", path, "--sample", "0"]
    subprocess.run(train, input="чай tea\n".encode() * 9, check=True)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"\u0447" in subprocess.check_output(
        [*COMMAND, "similar", path, "tea"], env=environment
    )


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_leaves_a_checkpoint(folder, tmp_path, name, code):
    flags = ["-o", tmp_path / "model", "--epochs", "1000000", "--checkpoint", tmp_path / "state"]
    with subprocess.Popen(
        [*COMMAND, "train", folder / "corpus.txt", *flags],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            next(line for line in process.stderr if "epoch 1 of" in line)
            process.send_signal(getattr(signal, name))
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == code
    assert any((tmp_path / "state").iterdir()) and not (tmp_path / "model").exists()


def test_demo_finds_related_words(run):
    found = run("demo --json")["neighbors"]
    related = {
        "month": {"day", "year", "week"},
        "directory": {"directories", "subdirectory", "path"},
        "exception": {"raised", "exceptions", "traceback"},
    }
    for word, expected in related.items():
        assert expected & {each["word"] for each in found[word]}


def test_raw_prose_needs_no_flags(run, folder):
    (folder / "prose.txt").write_text("The cat sat, and the dog ran. The end.\n" * 200)
    options = run("train prose.txt -o new --dim 4 --epochs 1 --json")["options"]
    assert (options["tokenize"], options["lowercase"]) == ("words", True)
    assert "the" not in [each["word"] for each in run("similar new The --json")]
    run("train prose.txt -o new --dim 4 --epochs 1 --tokenize whitespace")
    assert {"The", "sat,"} <= set(wv.load("new", mmap=False).words)


def test_columns_may_be_positions(run, folder):
    rows = [f"id{n}\t{'ab'[n % 2]}\t{'ab'[n % 2]}1 x y z" for n in range(40)]
    (folder / "bare.tsv").write_text("\n".join(rows))
    (folder / "years.tsv").write_text("\n".join(["id\tkind\t2020", *rows]))
    for source in "bare.tsv --field 2", 'years.tsv --field "2020"':
        assert run(f"train {source} -o new --dim 4 --sample 0 --json")["tokens"] == 160
    run("train-documents bare.tsv --field 2 --keys 0 -o new --dim 4 --epochs 1 --sample 0")
    run("infer new bare.tsv --field 2 --keys 0 -o inferred")
    assert wv.load("inferred").words[:2] == ["id0", "id1"]
    run("classifier train bare.tsv --field 2 --label 1 -o new")
    assert sorted(wv.Classifier.load("new", mmap=False).labels) == ["a", "b"]
    assert run("compare bare.tsv --field 2 --by 1 -w x --permutations 9 --json")[0]["word"] == "x"
