"""Tables of vectors, as pandas, R, spreadsheets and Deeplearning4j write them."""

import csv
import io
import json

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._formats import streams

VECTORS = [[0.25, -1.5, 3], [0.75, 2.5, -4]]
WORDS = ["north", "south"]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def load(tmp_path):
    def load_text(text, **options):
        (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
        return wv.load(tmp_path / "file", **options)

    return load_text


def content(model):
    return model.words, model.vectors.tolist()


TABLES = {
    "pandas": ",0,1,2\nnorth,0.25,-1.5,3\nsouth,0.75,2.5,-4\n",
    "pandas, spaces": "word 0 1 2\nnorth 0.25 -1.5 3\nsouth 0.75 2.5 -4\n",
    "pandas, unnamed": " 0 1 2\nnorth 0.25 -1.5 3\nsouth 0.75 2.5 -4\n",
    "pandas, any name": "sku\t0\t1\t2\nnorth\t0.25\t-1.5\t3\nsouth\t0.75\t2.5\t-4\n",
    "index and keys": ",word,0,1,2\n0,north,0.25,-1.5,3\n1,south,0.75,2.5,-4\n",
    "index, no header": "0,north,0.25,-1.5,3\n1,south,0.75,2.5,-4\n",
    "keys last": "x,y,z,term\n0.25,-1.5,3,north\n0.75,2.5,-4,south\n",
    "lists": 'text,embedding\nnorth,"[0.25, -1.5, 3]"\nsouth,"[ 0.75  2.5\n -4.  ]"\n',
    "saved again": ",0.00,1.00,2.00\nnorth,0.25,-1.5,3\nsouth,0.75,2.5,-4\n",
    "no header": "north,0.25,-1.5,3\nsouth,0.75,2.5,-4\n",
    "padded": "north , 0.25, -1.5, 3\nsouth, 0.75, 2.5, -4\n",
    "R, no header": '"north" 0.25 -1.5 3\n"south" 0.75 2.5 -4\n',
    "R, write.table": '"V1" "V2" "V3"\n"north" 0.25 -1.5 3\n"south" 0.75 2.5 -4\n',
    "R, write.csv2": '"";"1";"2";"3"\n"north";0,25;-1,5;3\n"south";0,75;2,5;-4\n',
    "decimal commas": "north\t0,25\t-1,5\t3\nsouth\t0,75\t2,5\t−4\n",
    "quoted commas": 'north,"0,25","-1,5",3\nsouth,"0,75","2,5",-4\n',
    "a title": "Vectors;;;;\n;;;;\nWort;a;b;c;\nnorth;0,25;-1,5;3;\nsouth;0,75;2,5;-4;\n;;;;\n",
    "sep": "sep=|\nnorth|0.25|-1.5|3\nsouth|0.75|2.5|-4\n",
    "Deeplearning4j": "2 3 0\nB64:bm9ydGg= 0.25 -1.5 3\nB64:c291dGg= 0.75 2.5 -4\n",
    "Base64 alone": "B64:bm9ydGg= 0.25 -1.5 3\nB64:c291dGg= 0.75 2.5 -4\n",
    "three numbers alone": "2 3 0\nnorth 0.25 -1.5 3\nsouth 0.75 2.5 -4\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_every_layout_gives_the_same_vectors(load, text):
    for resaved in (text, "\ufeff" + text.replace("\n", "\r\n"), f"\n{text}\n", text.rstrip()):
        assert content(load(resaved)) == (WORDS, VECTORS)
    assert load(text, limit=1).words == ["north"]


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("decimal", [".", ","])
def test_what_pandas_writes(load, monkeypatch, sep, header, decimal):
    pandas = pytest.importorskip("pandas")
    monkeypatch.setattr(streams.Source.read, "__defaults__", (101,))
    words = ["the", "Route 66", 'say "hi"', "a,b;c", "NA", "1.5", "é", *map(str, range(70))]
    vectors = np.random.default_rng(0).normal(size=(len(words), 5)).astype(np.float32)
    model = load(pandas.DataFrame(vectors, words).to_csv(sep=sep, header=header, decimal=decimal))
    assert content(model) == (words, vectors.tolist())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Route 66\t0.25\t-1.5\t3\nsouth\t0.75\t2.5\t-4\n", ["Route 66", "south"]),
        ("Route 66\t0.25 -1.5 3\nRoute 9\t0.75 2.5 -4\n", ["Route 66", "Route 9"]),
        ('"a\\"b" 0.25 -1.5 3\n"c" 0.75 2.5 -4\n', ['a"b', "c"]),
        ('"north" 0.25 -1.5 3\nnorth 0.75 2.5 -4\n', ['"north"', "north"]),
        ("w\tx\ty\tz\n\"\t0.25\t-1.5\t3\n'\t0.75\t2.5\t-4\n", ['"', "'"]),
        (",0,1,2\n the,0.25,-1.5,3\nthe,0.75,2.5,-4\n", [" the", "the"]),
        ("17 0.25 -1.5 3\n004 0.75 2.5 -4\n", ["17", "004"]),
        (",item_id,x,y,z\n0,17,0.25,-1.5,3\n1,4,0.75,2.5,-4\n", ["17", "4"]),
        ("word,a,b,c\n1.5,0.25,-1.5,3\n'-,0.75,2.5,-4\n", ["1.5", "'-"]),
    ],
)
def test_keys_stay_as_they_are_meant(load, text, words):
    assert content(load(text)) == (words, VECTORS)


def test_other_columns_are_left_out_with_a_warning(load):
    with pytest.warns(UserWarning, match="left out .*'pos', 'n'"):
        model = load("pos,word,n,d1,d2,d3\nN,north,9,0.25,-1.5,3\nN,south,8,0.75,2.5,-4\n")
    assert content(model) == (WORDS, VECTORS)


def test_a_column_that_may_be_no_coordinate_is_a_question(load):
    rows = "".join(f"w{n},0.5,1.5,{1990 + n}\n" for n in range(30))
    with pytest.raises(ValueError, match="'year' may not be a coordinate"):
        load("word,x,y,year\n" + rows)
    with pytest.raises(ValueError, match="most rows repeat one"):
        load("pos,x,y\n" + "N,0.5,1.5\n" * 3)


def test_typed_tables_and_folders_of_parts(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table({"n": [5, 6], "text": pa.array(WORDS, pa.string_view()), "v": VECTORS})
    pq.write_table(table, tmp_path / "whole.parquet")
    with pa.ipc.new_stream(tmp_path / "stream.arrow", table.schema) as writer:
        writer.write_table(table)
    (tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    (tmp_path / "parts").mkdir()
    for row in range(2):
        pq.write_table(table.slice(row, 1), tmp_path / "parts" / f"part-{row}.parquet")
    assert [content(wv.load(path)) for path in tmp_path.iterdir()] == [(WORDS, VECTORS)] * 4


def test_header_settles_a_first_row_of_counting_numbers(load):
    text = "a,0,1\nb,0.5,1.5\n"
    with pytest.raises(ValueError, match="header=True or header=False"):
        load(text)
    assert (load(text, header=True).words, load(text, header=False).words) == (["b"], ["a", "b"])
    assert load("word 0 1\nb 1 0\n").words == ["word", "b"]


def test_a_table_of_integers_is_never_guessed_in_silence(load):
    for text in ("7 1 0 2\n3 0 1 2\n", "1,0,1\n1,1,0\n"):
        with pytest.raises(ValueError, match=r"every cell is an integer; pass keys=.*words="):
            load(text)
    assert load("7 1 0 2\n3 0 1 2\n", keys=int).words == [7, 3]
    assert load("1 0\n0 1\n", words=WORDS).vectors.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.25\t-1.5\t3\n0.75\t2.5\t-4\n", "no keys; pass words="),
        ("0,1,2\n1,-1.5,3\n0.75,2.5,-4\n", "no keys; pass words="),
        (",0,1\n,1,2\nb,1\nc,1,2\n", "line 3: this record has 2 cells"),
        ("w,x,y\na,1,2\nb,NA,2\n", "line 3: a coordinate is missing"),
        ("w,x,y\na,,2\nb,1,2\n", "line 2: a coordinate is missing"),
        ("a,NA,NA\nb,1,2\nc,1,2\n", "line 1: a coordinate is missing"),
        ("a,,\nb,1,2\n", "line 1: a coordinate is missing"),
        ("w,x,y\na,1,1e39\n", "line 2: .* not a finite float32"),
        ("a;0,5;1\nb;1.234;2\n", "line 2: '1.234' .* decimal comma"),
        ('w,v\na,"[1 2 3]"\nb,"[1 ... 3]"\n', "line 3: '...' is not a number"),
        ("B64:YQ== 1 2\nB64:? 1 2\n", "line 2: .* not Base64"),
        ("3 3 0\nB64:YQ== 1 2 3\n", "promises 3 rows"),
    ],
)
def test_bad_tables_are_named_with_the_place(load, text, message):
    with pytest.raises(ValueError, match=f"file[:,] .*{message}"):
        load(text)


def test_a_table_in_another_encoding(load):
    for encoding in ("cp1252", "utf-16"):
        stored = "w;x;y\ncafé;1;2\n".encode(encoding)
        assert load(stored, encoding=encoding).words == ["café"]
        with pytest.raises(ValueError, match="encoding="):
            load(stored)


def test_keys_may_be_made_integers_or_strings(load):
    model = load("2 3\n17 0.25 -1.5 3\n-4 0.75 2.5 -4\n", keys=int)
    assert content(model) == ([17, -4], VECTORS)
    model.save(file := io.BytesIO())
    assert load(file.getvalue(), keys=str).words == ["17", "-4"]
    for keys, fault in (("</s> 4", "'</s>' of row 1 is not an integer"), ("7 07", "rows 0 and 1")):
        with pytest.raises(ValueError, match=fault):
            load("".join(f"{key} 0.5 1\n" for key in keys.split()), keys=int)


def test_an_exported_key_is_never_a_formula(tmp_path):
    words = ["=1+1", "+1", "-", "@x", "'=x", "'tis", "\t=x"]
    wv.Embeddings(words, -np.ones((7, 2))).export(path := tmp_path / "v.csv")
    header, *rows = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    assert header == ["word", "dim_0", "dim_1"]
    assert rows[0] == ["'=1+1", "-1.0", "-1.0"]
    assert all(row[0].startswith("'") for row in rows)
    assert wv.load(path).words == words


@pytest.mark.parametrize("format", ["csv", "tsv", "parquet", "npy", "projector"])
def test_any_keys_and_floats_survive_an_export(tmp_path, format):
    if format == "parquet":
        pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    letters = [*"a1.-=', ;\"\\[]é\x01\x85", "word", " 2"]
    letters += {"npy": [], "tsv": ["\t"]}.get(format, ["\t", "\n", "\r", "\ufeff"])
    for _ in range(40):
        drawn = ("".join(rng.choice(letters, rng.integers(6))) for _ in range(rng.integers(1, 9)))
        words = sorted({word or "x" if format != "npy" else f"{word}x" for word in drawn})
        least = 2 if format == "projector" else 1
        bits = rng.integers(2**32, size=(len(words), rng.integers(least, 5)), dtype=np.uint32)
        model = wv.Embeddings(words, np.nan_to_num(bits.view(np.float32)))
        model.export(tmp_path / f"v.{format}", format)
        assert content(wv.load(tmp_path / f"v.{format}")) == content(model)
