"""Vector files of one row a key: round trips, files as people save them, and bad input."""

import bz2
import gzip
import lzma
import pickle
import random
import struct
import warnings

import numpy as np
import pytest
from wordvec_rs import _formats as formats
from wordvec_rs._formats import streams
from wordvec_rs._model.arrays import ModelArrays
from wordvec_rs._model.subwords import Subwords
from wordvec_rs._vocabulary import Vocabulary

FORMATS = ["word2vec", "word2vec-binary", "glove", "fasttext"]
CLEAN = b"3 2\ncat 1 2\ncaf\xc3\xa9 -0.5 3e-2\n7 5 6\n"


def arrays_of(keys, vectors, **more):
    return ModelArrays(Vocabulary.from_keys(keys), np.array(vectors, np.float32), **more)


def sample(rows=50, dim=6):
    vectors = np.random.default_rng(0).normal(size=(rows, dim))
    return arrays_of([f"wörd{row}" for row in range(rows)], vectors)


def assert_same(actual, expected):
    assert list(actual.vocabulary) == list(expected.vocabulary)
    np.testing.assert_array_equal(actual.vectors, expected.vectors, strict=True)


@pytest.fixture
def read(tmp_path):
    def read_bytes(content, **options):
        (tmp_path / "file").write_bytes(content)
        return formats.read(tmp_path / "file", **options)

    return read_bytes


@pytest.fixture
def written(tmp_path):
    def to_bytes(arrays, format, name="out"):
        formats.write(tmp_path / name, arrays, format)
        return (tmp_path / name).read_bytes()

    return to_bytes


@pytest.mark.parametrize("format", FORMATS)
def test_any_keys_and_finite_floats_survive_a_round_trip(format, read, written):
    rng = np.random.default_rng(1)
    letters = list('ab1.-eé日🚑\xa0\x85\u2028"#')
    for _ in range(60):
        keys = sorted({"".join(rng.choice(letters, rng.integers(1, 6))) for _ in range(12)})
        bits = rng.integers(2**32, size=(len(keys), rng.integers(1, 9)), dtype=np.uint32)
        arrays = arrays_of(keys, np.nan_to_num(bits.view(np.float32)))
        assert_same(read(written(arrays, format)), arrays)


def test_decimals_are_read_as_python_reads_them(read):
    rng = random.Random(2)
    styles = ["{:.6f}", "{:.5g}", "{:+.3E}", "{!r}", "{:.0f}", "{:.0f}.", "{:.30f}"]
    rows = [[rng.choice(styles).format(rng.gauss(0, 30)) for _ in range(9)] for _ in range(200)]
    text = "".join(f"w{index} {' '.join(row)}\n" for index, row in enumerate(rows))
    expected = [[float(field) for field in row] for row in rows]
    np.testing.assert_array_equal(read(text.encode()).vectors, np.float32(expected))


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_of_many_blocks(format, read, written):
    arrays = sample(rows=12_000, dim=100)
    content = written(arrays, format)
    assert len(content) > 2 * streams.BLOCK_BYTES
    assert_same(read(content), arrays)
    assert_same(read(gzip.compress(content, 0)), arrays)


@pytest.mark.parametrize("format", [*FORMATS, "native"])
@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_archives_are_opened_and_cut_ones_refused(format, compress, read, written):
    archive = compress(written(sample(), format))
    assert_same(read(archive), sample())
    with pytest.raises(ValueError, match=r"file.*(cut|corrupt)"):
        read(archive[:-9])


@pytest.mark.parametrize(
    ("suffix", "magic"),
    [("gz", b"\x1f\x8b"), ("bz2", b"BZh"), ("xz", b"\xfd7z"), ("zst", b"(\xb5")],
)
def test_an_export_named_like_an_archive_is_one(suffix, magic, read, written):
    content = written(sample(), "word2vec", f"out.{suffix}")
    assert content.startswith(magic)
    assert_same(read(content), sample())


@pytest.mark.parametrize("format", [*FORMATS, "native"])
def test_limit_reads_the_first_rows(format, read, written):
    whole, content = sample(), written(sample(), format)
    assert_same(read(content, limit=7), arrays_of(list(whole.vocabulary)[:7], whole.vectors[:7]))
    assert_same(read(content, limit=10**30), whole)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.replace(b" ", b"  ").replace(b"\n", b" \n  "),
        lambda text: text.rstrip(),
    ],
)
def test_text_as_people_save_it(resave, header, read):
    assert_same(read(resave(CLEAN if header else CLEAN[4:])), read(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1", "utf-8-sig"])
def test_other_encodings(encoding, read):
    content = CLEAN.decode().encode(encoding)
    assert_same(read(content, encoding=encoding), read(CLEAN))
    if encoding != "utf-8-sig":
        with pytest.raises(ValueError, match="encoding="):
            read(content)


def test_lines_may_end_with_cr_alone(read):
    assert_same(read(CLEAN[4:].replace(b"\n", b"\r")), read(CLEAN))


def test_only_ascii_separators_split(read):
    arrays = read(".\xa0.\xa0. 1 2\n\x85 3 4\nNew York 5 6\n 7 8\n".encode())
    assert list(arrays.vocabulary) == [".\xa0.\xa0.", "\x85", "New York", ""]
    assert arrays.vectors.ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


def test_format_settles_a_first_row_that_looks_like_a_header(read):
    assert list(read(b"3 1\n4 2\n", format="glove").vocabulary) == ["3", "4"]


def test_extra_rows_load_with_a_warning(read):
    with pytest.warns(UserWarning, match="promises 2 rows"):
        assert_same(read(b"2" + CLEAN[1:]), read(CLEAN))


def test_a_duplicate_keeps_its_first_vector(read):
    with pytest.warns(UserWarning, match="line 3: duplicate key 'a'"):
        assert_same(read(b"a 1 2\nb 3 4\na 5 6\nc 7 8\n"), read(b"a 1 2\nb 3 4\nc 7 8\n"))


def test_damaged_keys_are_named_and_never_merged(read):
    content = b"3 2\nab\xc3 1 2\nab\xc4 3 4\nab 5 6\n"
    with pytest.raises(ValueError, match=r"row 1, line 2.*errors="):
        read(content)
    with pytest.warns(UserWarning, match="would merge"):
        assert list(read(content, errors="replace").vocabulary) == ["ab�", r"ab\xc4", "ab"]
    with pytest.warns(UserWarning, match="would merge"):
        assert read(content, errors="ignore").vocabulary.index("ab") == 2
    assert read(content, errors="surrogateescape").vocabulary[0] == "ab\udcc3"


ROW = struct.pack("<2f", 0.1, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"2 2\na 1\nb 1 2\n", "line 2: expected 2 numbers .* found 1"),
        (b"2 2\na 1 2 3\nb 1 2\n", "line 2: expected 2 numbers .* found 3"),
        (b"a 1 2\n\n2010 1\n", "line 3: expected 2 numbers"),
        (b"a 1 2\nb 1 2 nan 4 5\n", "line 2: expected 2 numbers"),
        (b"a 1 x 3\nb 1 2 3\n", "line 1"),
        (b"a 1 2\nb nan 2\n", "line 2: .nan. is not a finite"),
        (b"a 1 2\nb 1 1e39\n", "line 2: .1e39. is not a finite"),
        (b"1 2\na 0,5 1,5\n", "line 2: .1,5. is not a number"),
        (b"a:1:2\nb:3:4\n", "separated by spaces.*a:1:2"),
        (b"3 2\na 1 2\n", "promises 3 rows, but the file ends after 1"),
        (b"9999999999999999999999 300\na " + ROW, "more than the file holds"),
        (gzip.compress(b"99999999999 2\na " + ROW), "ends after 1"),
        (b"1 0\na\n", "dimension must be 1 to 65536"),
        (b"1 99999999999999999999999\na 1\n", "dimension must be 1 to 65536"),
        (b"2 2\nfirst " + ROW + b"second " + ROW[:5], "byte 18: .*middle of row 2"),
        (b"1 2\na " + struct.pack("<2f", 1, np.inf), "byte 4: .*not finite"),
        (b"a 1\n" + b"k" * (2**20 + 1) + b" 1\n", "line 2: a key is longer"),
        (b"a 1\n" + b"k" * 2**24, "line 2: the line is longer"),
        (pickle.dumps({}), "pickle(.|\n)*from_gensim"),
        (b"PK\x03\x04", "zip"),
        (b"5000 3 4 5 2 2166136261 < >\n0 1 2 3\n", "floret"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_the_place(content, message, read):
    with pytest.raises(ValueError, match=f"file: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"format": "projector"}, ValueError),
        ({"format": "fasttext"}, ValueError),
        ({"limit": 0}, ValueError),
        ({"limit": 1.5}, TypeError),
        ({"encoding": "utf-9"}, ValueError),
        ({"errors": "shrug"}, ValueError),
    ],
)
def test_bad_options(options, error, read):
    with pytest.raises(error, match=next(iter(options)).rstrip("s")):
        read(CLEAN, **options)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("key", ["New York", "a\nb", "a\tb", ""])
def test_a_key_that_would_not_read_back_stops_the_export(format, key, tmp_path):
    with pytest.raises(ValueError) as caught:
        formats.write(tmp_path / "out", arrays_of(["fine", key], [[1], [2]]), format)
    assert repr(key) in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_integer_keys_are_written_as_decimals(format, read, written):
    content = written(arrays_of([7, -(2**40)], [[1], [2]]), format)
    assert list(read(content).vocabulary) == ["7", str(-(2**40))]


def test_projector_labels_keep_one_line_each(tmp_path):
    keys = ["a\tb", " ", "c\nd", "", "New York"]
    arrays = arrays_of(keys, sample(rows=5).vectors)
    formats.write(tmp_path / "board", arrays, "projector")
    labels = (tmp_path / "board/metadata.tsv").read_text()
    assert labels == "a\\tb\n' '\nc\\nd\n''\nNew York\n"
    vectors = np.loadtxt(tmp_path / "board/vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(vectors, arrays.vectors)
    with pytest.raises(ValueError, match="at least 2"):
        formats.write(tmp_path / "thin", sample(dim=1), "projector")


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(content), rng.choice([100, 10**6])) + 1)
        pieces = [b"", b" ", b"\n", b"\0", b"9" * 12, b"\xff" * 4, b"\xff\xff\xff\x7f"]
        piece = rng.choice([*pieces, rng.randbytes(1), rng.randbytes(4)])
        content[at : at + rng.choice([0, 1, len(piece), len(piece), len(piece), 10**6])] = piece
    return bytes(content)


@pytest.mark.parametrize("format", FORMATS)
def test_mutated_files_load_soundly_or_are_refused(format, read, written, rounds=400):
    base = sample(rows=5, dim=3)
    subwords = Subwords(2, 3, 7, None, sample(rows=7, dim=3).vectors)
    content = written(ModelArrays(base.vocabulary, base.vectors, subwords=subwords), format)
    rng, refused = random.Random(3), 0
    for _ in range(rounds):
        mutated = mutate(rng.choice([content] * 4 + [gzip.compress(content, mtime=0)]), rng)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                arrays = read(mutated, errors=rng.choice(["strict", "replace"]))
        except ValueError as error:
            assert "file" in str(error), mutated
            refused += 1
        else:
            assert len(set(arrays.vocabulary)) == len(arrays.vectors), mutated
            assert np.isfinite(arrays.vectors).all(), mutated
    assert 0 < refused < rounds
