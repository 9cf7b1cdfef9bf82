"""One reader gives the columns of every table, and asks where two readings are plausible."""

import csv
import datetime
import gzip
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.corpus import read_columns
from wordvec_rs.corpus._records import Layout, delimited, encode_ids, numbers, objects, tables_of


def as_file(source):
    return io.BytesIO(source.encode()) if isinstance(source, str) else source


def batches(source, field, layout=None):
    return [column for (column,) in read_columns(as_file(source), [field], layout)]


def rows(source, fields, layout=None):
    read = read_columns(as_file(source), fields, layout)
    return [list(row) for batch in read for row in zip(*(c.to_list() for c in batch), strict=True)]


def whole(text, **options):
    """The names and the rows."""
    for table in tables_of(as_file(text), Layout(**options)):
        return table.names, [cells for _, cells in table.rows()]


def folder_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def written(rng):
    """A table in a random dialect, the fields to ask for, and the rows that it holds."""
    separator, ending = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    letters = [*"abcé😀0 ,;\t|'\\#", '"', "\n", "\r\n"]
    names = rng.sample(["id", "text", "label", "Größe", 'a "b"', "two\nlines"], rng.randint(2, 5))
    table = [
        [f"r{number}", *("".join(rng.choices(letters, k=rng.randrange(6))) for _ in names[1:])]
        for number in range(rng.randint(3, 40))
    ]
    has_header = rng.random() < 0.7
    lines = [names, *table] if has_header else list(table)
    if has_header and rng.random() < 0.3:
        lines.insert(rng.randint(2, len(lines)), names)
    if has_header and rng.random() < 0.3:
        lines.insert(0, ["Report of May", *[""] * rng.choice([0, len(names) - 1])])
    if rng.random() < 0.3:
        lines.insert(rng.randint(0, len(lines)), [""] * rng.choice([0, len(names)]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])

    def line(cells):
        file = io.StringIO()
        csv.writer(file, delimiter=separator, quoting=quoting).writerow(cells)
        return file.getvalue().removesuffix("\r\n")

    hint = [f"sep={separator}"] if rng.random() < 0.1 else []
    text = ending.join([*hint, *map(line, lines)]) + rng.choice(["", ending])
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    content = rng.choice([bytes, gzip.compress])(text.encode(encoding))
    places = rng.sample(range(len(names)), 2)
    fields = [names[place] for place in places] if has_header else places
    return content, encoding, fields, [[row[place] or None for place in places] for row in table]


@pytest.mark.parametrize("run_bytes", [64, 1 << 20])
def test_tables_in_many_dialects_are_read_back(monkeypatch, run_bytes):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", run_bytes)
    monkeypatch.setattr("wordvec_rs.corpus._files.CHUNK_BYTES", run_bytes)
    for seed in range(400):
        content, encoding, fields, expected = written(random.Random(seed))
        layout = Layout(encoding=encoding, trim=False)
        assert rows(io.BytesIO(content), fields, layout) == expected, seed


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ('u\tt\n1\tIntro\n1\t"Untitled\n2\tCoda\n', ["t"], ["Intro", '"Untitled', "Coda"]),
        ('u\tt\n1\t"Open\n1\tB\n2\t12"\n', ["t"], ['"Open', "B", '12"']),
        ('u\tt\n1\t"Heroes"\n2\tthe "B" side\n', ["t"], ['"Heroes"', 'the "B" side']),
        ('"u"\t"t"\n1\t"a\\"b"\n', ["t"], ['a"b']),
        ('u,t\n1,"say \\"hi\\", then"\n2,C:\\\n', ["t"], ['say "hi", then', "C:\\"]),
        ('u,t\n1,"a\r\nb"\n', ["t"], ["a\r\nb"]),
        ('u,"t\nt"\n1,a\n', ["t\nt"], ["a"]),
        (f"{'u' * 70_000},t\n1,a\n", ["t"], ["a"]),
        ('text, label\n"quick, kind", "good"\nslow, bad\n', ["label"], ["good", "bad"]),
        ('text,label\n"quick, kind", "good"\n', ["label"], ["good"]),
        ("Review,,\nid,review,stars\n1,fine,5\n", ["review"], ["fine"]),
        ("Review\nid,review,stars\n1,fine,5\n", ["review"], ["fine"]),
        ("\ufeffa,b\n1,x\n\ufeffa,b\r\n2,y\n,\n", ["b"], ["x", "y"]),
        ("word\nan\nword\n", ["word"], ["an", "word"]),
        ('"from","to"\n"1",10,20\n"2",20,30\n', ["from"], ["10", "20"]),
        ("1::50::4\n1::60::5\n", [1], ["50", "60"]),
        ("ham\tsee you, at six\nspam\tclaim, now\n", [1], ["see you, at six", "claim, now"]),
        ("a;0,5\nb;1,5\n", [1], ["0,5", "1,5"]),
        ("a,b\n1,x\n", ["a", 1], ["1"]),
        ('{"a": NaN, "b": "NaN \\" NaN"}\n{"a": -Infinity, "b": "x"}', ["b"], ['NaN " NaN', "x"]),
        ('{"a": NaN}\n{"a": 1.5}', ["a"], [None, 1.5]),
        ("[]", ["a"], []),
    ],
    ids=range(22),
)
def test_tables_as_they_are_met(text, fields, expected):
    assert [row[0] for row in rows(text, fields)] == expected


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        ('u,t\n1,A\n1,"Open\n1,B\n', ["u"], "line 3: this record is malformed"),
        ('u,t\n1,"Open\n1,B\n2,C\n2,12"\n', ["u"], "line 2: .*takes in the rows below"),
        ("a,b\n1,x\nb,a\ny,2\n", ["a"], "line 3: the header is repeated"),
        ("id,text\n1,a, b\n", ["text"], "line 2: this record has 3 cells"),
        ("1,a\n2,b\n", [2], "2 columns, and none at position 2"),
        ("a,b;c\nd,e;f\n", [0], "mixes two separators"),
        ('{"label": 1}\n', ["labels"], "no field 'labels'; its fields are 'label'"),
        ('[{"a": 1},\n{"a": }]', ["a"], "line 2: malformed JSON"),
        ('[{"a": 1}, 2]', ["a"], "not a JSON array of objects"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_before_a_misread_row_is_given(text, fields, message):
    with pytest.raises(ValueError, match=message):
        rows(text, fields)


def test_a_late_stray_mark_swallows_nothing():
    start = 'u\tt\n0\t"Heroes"\n' + "1\tsong\n" * 400_000
    with pytest.raises(ValueError, match="line 400003: a quotation mark"):
        rows(start + '1\t"Open\n2\t12"\n', ["u"])
    assert rows('u,t\n1,"a\n1,b\n2,c\n2,d"\n', ["u"], Layout("csv")) == [["1"]]


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("a b\nb  c \n", None, [["a", "b"], ["b", "c"]]),
        ("1 2\t5\n2 3\t1\n", None, [["1", "2", "5"], ["2", "3", "1"]]),
        ("New York\tRome\nRome\tSan Jose\n", None, [["New York", "Rome"], ["Rome", "San Jose"]]),
        ("sp|P1 c\nc d\nd e\n", None, [["sp|P1", "c"], ["c", "d"], ["d", "e"]]),
        ("north 0,25 -1,5\n", None, [["north", "0,25", "-1,5"]]),
        ("north, 0.25\n", None, [["north", "0.25"]]),
        ('"a" "b"\n"1" 10 20\n', ["", "a", "b"], [["1", "10", "20"]]),
        (" 0 1\nnorth 0.5 1.5\n", ["", "0", "1"], [["north", "0.5", "1.5"]]),
        ("My graph\nx,y,w\na,b,2\n", ["x", "y", "w"], [["a", "b", "2"]]),
        ("# made today\n1 2\n% more\n2 3\n", None, [["1", "2"], ["2", "3"]]),
    ],
    ids=range(10),
)
def test_the_separator_and_header_that_the_rows_show(text, names, expected):
    assert whole(text, spaces=True, comments="#%") == (names, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene_a,gene_b\nabc,xyz\nxyz,abc\n", "header=True or header=False"),
        ("a b\t5\nb c\t1\n", "mixes two separators"),
        ("1 2\n#rust 2\n", "line 2: '#rust 2' may be a row or a comment"),
    ],
)
def test_two_plausible_readings_are_asked_about(text, message):
    with pytest.raises(ValueError, match=message):
        whole(text, spaces=True, comments="#")


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("text,label\n", "good,pos\nbad,neg\n"),
        ("userId, item_id\n", "user_a,item_b\nuser_c,item_d\n"),
        ("kunde,artikel\n", "17,85123A\n17,71053\n18,22752\n"),
        ("text,score\n", "review,NA\ngood,1\nbad,0\ndull,0\n"),
    ],
)
def test_positions_read_the_same_records_with_a_plain_header_or_without(header, body):
    expected = [line.split(",") for line in body.splitlines()]
    assert rows(header + body, [0, 1]) == rows(body, [0, 1]) == expected
    assert len(rows(header + body, [0, 1], Layout(header=False))) == len(expected) + 1


def test_json_by_columns_is_named_as_such():
    with pytest.raises(ValueError, match=r'column by column.*orient="records"'):
        rows('{"text":{"0":"a b","1":"c"},"label":{"0":1,"1":2}}', ["text", "label"])


def test_a_folder_is_read_as_spark_and_hive_mean_it(tmp_path):
    files = {
        "_SUCCESS": "",
        "_committed_42": '{"added": ["part-0.csv"]}',
        "_temporary/0/part-0.csv": "item\ntea\n",
        "day=1/city=S%C3%A3o/part-0.csv": "item\ntea\n",
        "day=2/city=__HIVE_DEFAULT_PARTITION__/part-0.csv": "item\nmug\n",
    }
    folder = folder_of(tmp_path, files)
    assert rows(folder, ["day", "item", "city"]) == [["1", "tea", "São"], ["2", "mug", None]]


def test_files_of_a_folder_must_agree_where_no_field_is_named(tmp_path):
    folder = folder_of(tmp_path, {"edges.csv": "from,to\na,b\n", "nodes.csv": "id,name\na,Ash\n"})
    with pytest.raises(ValueError, match=r"nodes\.csv has the columns 'id', 'name'"):
        list(tables_of(folder, Layout(header=True)))


def test_arrow_streams_views_and_partitions(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table({"tokens": pa.array([["a", None, "b"]], pa.list_(pa.string_view()))})
    with pa.ipc.new_stream(tmp_path / "stream", table.schema) as file:
        file.write(table)
    assert list(wv.Corpus(tmp_path / "stream", field="tokens")) == [["a", "b"]]
    pq.write_to_dataset(pa.table({"day": [1, 2], "x": ["a", "b"]}), tmp_path / "set", ["day"])
    assert rows(tmp_path / "set", ["x", "day"]) == [["a", 1], ["b", 2]]


def test_any_arrow_stream_is_a_table():
    table = pytest.importorskip("pyarrow").table({"text": ["a b", "c"]})

    class Foreign:
        def __arrow_c_stream__(self, requested_schema=None):
            return table.__arrow_c_stream__(requested_schema)

    assert rows(Foreign(), [0]) == [["a b"], ["c"]]
    with pytest.raises(TypeError, match="its fields are 'text'"):
        wv.Corpus(Foreign())


def test_a_json_array_is_read_an_object_at_a_time(monkeypatch):
    monkeypatch.setattr("wordvec_rs.corpus._text.CHUNK_BYTES", 28)
    monkeypatch.setattr(objects, "CHUNK_BYTES", 7)
    records = [{"n": -1.5e10 * n, "ok": n % 2 == 0, "t": 'é"😀' * n} for n in range(40)]
    assert rows(json.dumps(records, indent=1), ["n", "t"]) == [[r["n"], r["t"]] for r in records]


@pytest.mark.parametrize("text", ['[{"t": ["a\\ud83d"]}]', '{"t": ["a\\ud83d"]}'])
def test_half_a_surrogate_pair_may_be_replaced(text):
    assert list(wv.Corpus(as_file(text), field="t", errors="ignore")) == [["a"]]


def test_ids_of_cells():
    def read(cells, **options):
        text = "x,n\n" + "".join(f"{cell},0\n" for cell in cells.split("/"))
        codes, keys = encode_ids(batches(text, "x"), **options)
        return [None if code < 0 else keys[code] for code in codes]

    assert read("10.0//11.0/10/007") == ["10", None, "11.0", "10", "007"]
    assert read("2.0/2/web") == ["2.0", "2", "web"]
    assert read("cafe\u0301/café/ tea/tea") == ["café", "café", "tea", "tea"]
    assert read("ann/NA/\\N") == ["ann", None, None]
    assert read("ann/NA/-", missing=["-"]) == ["ann", "NA", None]
    assert read("DE/NA") == ["DE", "NA"]
    for cell, fault in [
        ("['a']", "not a list"),
        ('"a\nb"', "line break"),
        ("1.23457E+17", "exact id"),
        ("9007199254740992.0", "exact id"),
    ]:
        with pytest.raises(ValueError, match=f"line 3: .*{fault}"):
            read(f"a/{cell}")


def test_ids_of_typed_columns():
    pa, pd, pl = map(pytest.importorskip, ("pyarrow", "pandas", "polars"))
    day = datetime.datetime(2024, 1, 5)

    def read(source):
        codes, keys = encode_ids(batches(source, "x"))
        assert len(keys) == codes.max() + 1
        return [None if code < 0 else keys[code] for code in codes]

    for values in ([7, None, 2**40, 7], ["NA", None, "b"], [day, None, day], [10.0, None]):
        for make in (dict, pa.table, pd.DataFrame, pl.DataFrame):
            assert read(make({"x": values})) == values
    assert read('{"x": 7}\n{}\n{"x": 7.0}\n{"x": 8}') == [7, None, 7, 8]
    for values in (np.array([2.0**53]), np.array([2**24], np.float32), [1.5]):
        with pytest.raises(ValueError, match=r"row 0: .*exact id"):
            read({"x": values})


def test_numbers():
    def read(cells):
        return numbers(batches("n;x\n" + "".join(f"0;{c}\n" for c in cells.split("/")), "x"))

    np.testing.assert_array_equal(read("0,5/ \u22122/NA//1e3"), [0.5, -2, np.nan, np.nan, 1000])
    for cells, fault in [
        ("1/heavy", "line 3: 'heavy' is not a number"),
        ("1.234/0,5", "decimal point"),
        ("1,234/5", "thousands"),
    ]:
        with pytest.raises(ValueError, match=fault):
            read(cells)


def test_documents_take_their_keys_from_any_field():
    options = {"dim": 2, "epochs": 1, "min_count": 1}
    text = "id,text\na,red green\n b,red pink\n,\n"
    model = wv.train_documents(as_file(text), field="text", keys="id", **options)
    assert list(model.documents.words) == ["a", "b"]
    model = wv.train_documents(as_file(text[8:]), field=1, keys=0, **options)
    assert list(model.documents.words) == ["a", "b"]


def test_threads_read_at_once():
    limit, text = csv.field_size_limit(), "id,text\n" + f'1,"{"a " * 100_000}"\n' * 5
    with ThreadPoolExecutor(8) as pool:
        read = list(pool.map(lambda _: rows(text, ["text"]), range(32)))
    assert read == [[["a " * 100_000]] * 5] * 32
    assert csv.field_size_limit() == limit
