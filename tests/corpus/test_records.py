"""Files of records give the tokens of one field, or an error with their file and line."""

import csv
import gzip
import io
import json
import random
import warnings

import pytest
import wordvec_rs as wv
from wordvec_rs.cli import main
from wordvec_rs.corpus import Shard, read_columns

POSTS = (
    '{"id": 1, "text": "caf\\u00e9 opens early", "lang": "en"}\n'
    '{"id": 2, "text": "the harbour\\nfroze over", "lang": "en"}\n'
    '{"id": 3, "text": null, "lang": "en"}\n'
)
REVIEWS = (
    '\ufeffid;stars;review\r\n1;5;"bright room; quiet street"\r\n'
    '2;2;"cold water\r\nno ""view"" at all"\r\n'
)
TREEBANK = """# sent_id = 1
# text = Dogs don't sing
1 Dogs dog NOUN _ _ 4 nsubj _ _
2-3 don't _ _ _ _ _ _ _ _
2 do do AUX _ _ 4 aux _ _
3 n't not PART _ _ 4 advmod _ _
3.1 ghost ghost X _ _ _ _ _ _
4 sing sing VERB _ _ 0 root _ _
"""
TREEBANK = "".join(
    line if line[0] == "#" else line.replace(" ", "\t") for line in TREEBANK.splitlines(True)
)
EXTRACTED = """<doc id="7" url="https://example.org/?curid=7" title="Tide">
Tide

The tide rises &amp; falls
</doc>
"""
SAMPLES = [
    (POSTS, "text", ["café opens early", "the harbour", "froze over"], 3),
    (REVIEWS, "review", ["bright room; quiet street", "cold water", 'no "view" at all'], 2),
    (TREEBANK, "lemma", ["dog do not sing"], 1),
    (TREEBANK, "FORM", ["Dogs do n't sing"], 1),
    (TREEBANK, "text", ["Dogs don't sing"], 1),
    (EXTRACTED, "text", ["Tide", "The tide rises & falls"], 1),
    (EXTRACTED, "title", ["Tide"], 1),
    ('[\n {"text": "a b"},\n {"id": 2}\n]', "text", ["a b"], 2),
]


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def lines(corpus):
    return [" ".join(sentence) for sentence in corpus]


@pytest.mark.parametrize(("text", "field", "expected", "documents"), SAMPLES, ids=range(8))
def test_a_field_reads_alike_however_the_file_was_saved(write, text, field, expected, documents):
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    for source, options in [
        (write(text), {}),
        (write(text.rstrip(), "unended"), {"tokenize": str.split}),
        (write("\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n", "windows"), {}),
        (write(text.replace("\n", "\r"), "mac"), {}),
        (write(gzip.compress(text.encode()), "packed"), {}),
        (write(text.encode("utf-16"), "wide"), {"encoding": "utf-16"}),
        (io.StringIO(text), {}),
    ]:
        corpus = wv.Corpus(source, field=field, **{"tokenize": "whitespace"} | options)
        assert (lines(corpus), corpus.documents) == (expected, documents), source
    with pytest.raises(ValueError, match=rf"data has no field 'body'.*'(?i:{field})'"):
        wv.Corpus(write(text), field="body")


def test_records_without_a_field_are_refused(write):
    for text, names in [(POSTS, "'id', 'text', 'lang'"), (TREEBANK, "'id', 'form', 'lemma'")]:
        with pytest.raises(ValueError, match=f"its fields are {names}.*field="):
            wv.Corpus(write(text))
    with pytest.raises(ValueError, match=r"no fields.*json\.loads"):
        wv.Corpus(write('["a", "b"]\n', "lists.jsonl"))
    for text, names in [
        (REVIEWS, "'id', 'stars', 'review'"),
        (EXTRACTED, "'id', 'url', 'title', 'text'"),
        ("id\ttext\n1\ta b\n2\tc d\n", "'id', 'text'"),
        ("Posts,\nid,text\n1,a\n2,b\n3,c\n", "'id', 'text'"),
        ("sep=;\nid;text\n1;a\n", "'id', 'text'"),
    ]:
        with pytest.raises(ValueError, match=f"its fields are {names}.*field="):
            wv.Corpus(write(text), tokenize="whitespace")


def test_text_is_read_as_text(write):
    prose = ["Well, well\nYes, yes\nNo, no\n", "a\tb\nc\td\ne\tf\n", "{ x }\n", "PAR1 is a gene\n"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for text in (POSTS, REVIEWS, TREEBANK, EXTRACTED):
            for options in ({"format": "text", "tokenize": "whitespace"}, {"tokenize": str.split}):
                assert wv.Corpus(write(text), **options).tokens == len(text.split())
        for text in prose:
            assert wv.Corpus(write(text)).tokens == len(text.split())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_json_lines_are_read_as_json_reads_them(write, pack):
    rng = random.Random(1)
    atoms = ["a", "é", "😀", '"', "\\", " ", "\n", "\t", "text", "}"]
    records = [
        {"meta": {"text": [1.5, None]}, "text": "".join(rng.choices(atoms, k=rng.randrange(150)))}
        | {"tags": rng.choices(atoms, k=rng.randrange(3)), "items": [number, -(2**63)]}
        for number in range(5000)
    ]
    text = "\n".join(json.dumps(each, ensure_ascii=rng.random() < 0.5) for each in records)
    path = write(pack(text.encode()))
    for field in ("text", "tags", "items"):
        expected = wv.Corpus([record[field] for record in records], tokenize="whitespace")
        corpus = wv.Corpus(path, field=field, memory="30MB", tokenize="whitespace")
        assert corpus.fingerprint == expected.fingerprint
        assert corpus.document_ends.tolist() == expected.document_ends.tolist()
    shards = [wv.Corpus(Shard(path, at, 3), field="items", boundary="file") for at in range(3)]
    assert [items for shard in shards for items in shard] == [each["items"] for each in records]
    with pytest.raises(ValueError, match="data, line 5001: this record is malformed"):
        wv.Corpus(write(pack(text.encode() + b'\n{"text": "cut')), field="text", memory="30MB")


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tables_are_read_as_csv_wrote_them(write, separator, quoting):
    rng = random.Random(separator)
    texts = ["".join(rng.choices('ab ,;\t|"\n', k=rng.randrange(9))) for _ in range(1200)]
    texts[-1] = "long " * 30_000
    for columns in (slice(3), slice(1, 3), slice(2), slice(1, 2)):
        if columns == slice(1, 2) and separator != ",":
            continue
        file, rows = io.StringIO(), [["id", "text", "n"], *([1, text, 2] for text in texts)]
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(r[columns] for r in rows)
        read = [v for (c,) in read_columns(write(file.getvalue()), ["text"]) for v in c.to_list()]
        assert read == [text or None for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('id\ttext\n1\t"Stop\n2\tnow," he said\n', ['"Stop', 'now," he said']),
        ('id\ttext\n1\t"Stop" he said\n', ['"Stop" he said']),
        ("sep=;\nid;text\n1;a, b\n", ["a, b"]),
        ("Reviews of 2020,,\n\nid, Text ,n\n1,a,2,,\n", ["a"]),
        ("text\na, b; c\n", ["a, b; c"]),
    ],
)
def test_tables_as_people_save_them(write, text, expected):
    assert lines(wv.Corpus(write(text), field="text", tokenize="whitespace")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n\n{"text": "b"} x\n', "line 3: this record is malformed"),
        ('{"text": "a"}\n["b"]\n', "line 2: .*expected an object"),
        ('{"text": "a"}\n{"text": 7}\n', "line 2 is 7, not"),
        ('{"text": "a"}\n{"text": ["b", 1.5]}\n', "line 2: the token 1.5"),
        ('{"text": "a"}\n{"text": "\\ud83d"}\n', "line 2: .*errors="),
        (b'{"text": "a"}\n{"text": "caf\xe9"}\n', "line 2: the byte 0xe9"),
        ('id,text\n1,"a\nb"\n2,"c\n3,d\n', "line 4: this record is malformed"),
        ("id,text\n1,a\n2,b, c\n", "line 3: this record has 3 cells"),
        ("id,text\n1,a\n2\n", "line 3: this record has 1 cell"),
        ("text,text\na,b\n", "has 2 fields named"),
        (TREEBANK + "5\tcut\n", "line 9: a word of CoNLL-U"),
        (EXTRACTED + EXTRACTED[:-8], "line 6: this <doc> element has no"),
    ],
    ids=range(12),
)
def test_a_malformed_record_names_its_file_and_line(write, content, message):
    with pytest.raises((ValueError, TypeError), match=f"data,? {message}"):
        wv.Corpus(write(content), field="text")


def test_nulls_are_counted_and_errors_may_be_replaced(write):
    path = write(b'{"t": ["a", null]}\n{}\n{"t": null}\n{"t": "b\\ud83d c\xe9"}')
    corpus = wv.Corpus(path, field="t", errors="ignore")
    assert (list(corpus), corpus.nulls, corpus.documents) == ([["a"], ["b", "c"]], 3, 4)
    assert "3 nulls skipped" in repr(corpus)


def test_two_fields_stay_in_step(write):
    path = write('{"text": "a", "label": 3}\n{"label": ["x", "y"]}\n{"text": "b", "label": true}')
    texts, labels = zip(*read_columns(path, ["text", "label"]), strict=True)
    assert [label for column in labels for label in column.to_list()] == [3, ["x", "y"], True]
    assert wv.Corpus(texts).document_ends.tolist() == [1, 1, 2]


def test_parquet_and_arrow_files(write, tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table({"text": ["a b", None, "c"], "items": [[1, 2], [], [3]]})
    pq.write_table(table, tmp_path / "parquet", row_group_size=2)
    with pa.ipc.new_file(tmp_path / "arrow", table.schema) as file:
        file.write(table)
    for path in (tmp_path / "parquet", tmp_path / "arrow"):
        for source in (path, write(gzip.compress(path.read_bytes()))):
            corpus = wv.Corpus(source, field="text")
            assert (lines(corpus), corpus.documents, corpus.nulls) == (["a b", "c"], 3, 1)
        assert list(wv.Corpus(path, field="items")) == [[1, 2], [3]]
        for options in ({}, {"field": "body"}):
            with pytest.raises(ValueError, match="its fields are 'text', 'items'"):
                wv.Corpus(path, **options)
        with pytest.raises(ValueError, match="data is cut short"):
            wv.Corpus(write(path.read_bytes()[:-9]), field="text")


def test_every_reader_of_a_corpus_takes_a_field(write, tmp_path, capsys):
    path, options = write(POSTS * 5), {"field": "text", "stop_words": {"the"}}
    words = ["café", "opens", "early", "harbour", "froze", "over"]
    model = wv.train(path, dim=2, epochs=0, **options)
    assert (list(model.words), model.report.details["nulls"]) == (words, 5)
    assert list(wv.cooccurrences(path, **options).vocabulary) == words
    assert "froze_over" in wv.Phrases(path, scoring="npmi", **options)
    flags = ["--field", "text", "--stop-words", str(write("the\n", "stop")), "--epochs", "0"]
    assert main(["train", str(path), "-o", str(tmp_path / "model"), *flags]) == 0
    assert list(wv.load(tmp_path / "model").words) == words
    assert main(["train", str(path), "-o", str(tmp_path / "model")]) != 0
    assert "--field text. For plain text, pass --corpus-format text" in capsys.readouterr().err
