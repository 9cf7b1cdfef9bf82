"""Tables and their columns give the corpus of the Python values that they hold."""

import io

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs.corpus import _tables

pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
pd, sparse = pytest.importorskip("pandas"), pytest.importorskip("scipy.sparse")

TEXTS = ["skipped", "The café\nsat", None, "", "a dog"]
STRINGS = [["skipped"], ["New York", None, "é"], None, [], ["é"]]
INTEGERS = [[5], [7, None, 0, 7], None, [], [3]]


def assert_holds(source, values, **options):
    present = [[t for t in v if t is not None] if isinstance(v, list) else v for v in values]
    expected = wv.Corpus([value or [] for value in present], lowercase=True, padding=0)
    corpus = wv.Corpus(source, lowercase=True, padding=0, **options)
    assert list(corpus) == list(expected)
    assert corpus.document_ends.tolist() == expected.document_ends.tolist()
    assert corpus.nulls == str(values).count("None")


@pytest.fixture(params=[1, 1 << 22], autouse=True)
def batch_bytes(request, monkeypatch):
    monkeypatch.setattr(_tables, "BATCH_BYTES", request.param)


def test_arrow_columns():
    category = pa.dictionary(pa.int8(), pa.string())
    for values, types in [
        (TEXTS, [pa.string(), pa.large_string(), pa.string_view(), category]),
        (STRINGS, [pa.list_(pa.string()), pa.large_list(category)]),
        (INTEGERS, [pa.list_(pa.int64()), pa.large_list(pa.uint8()), pa.list_view(pa.int32())]),
    ]:
        for array in (pa.array(values, each)[1:] for each in types):
            assert_holds(array, values[1:])
            assert_holds(pa.chunked_array([array[:1], array[:0], array[1:]]), values[1:])
    assert_holds(pd.Series([[1], []], dtype=pd.ArrowDtype(pa.list_(pa.int8()))), [[1], []])
    assert_holds(pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)), [[1, 2], None, [3, 4]])


def test_polars_columns():
    for values, types in [
        (TEXTS, [pl.String, pl.Categorical]),
        (STRINGS, [pl.List(pl.String), pl.List(pl.Categorical)]),
        (INTEGERS, [pl.List(pl.Int64), pl.List(pl.UInt8)]),
        ([[0, 0], [1, 2], None], [pl.Array(pl.Int8, 2)]),
    ]:
        for each in types:
            assert_holds(pl.Series(values, dtype=each)[1:], values[1:])


@pytest.mark.parametrize("values", [TEXTS, STRINGS, INTEGERS], ids=["texts", "strings", "integers"])
def test_tables(values):
    columns = {"id": list(range(5)), "read": values}
    table, frame = pa.table(columns), pd.DataFrame(columns, index=list("edcba"))
    for source in [
        *(table, table.to_batches(2), table.to_reader(), table.to_pylist(), columns),
        *(frame, frame.astype(object), table.to_pandas(types_mapper=pd.ArrowDtype)),
        *(pl.DataFrame(columns), pl.LazyFrame(columns)),
    ]:
        assert_holds(source, values, field="read")
    for source in (table, frame, pl.DataFrame(columns)):
        with pytest.raises(TypeError, match=r"its fields are 'id', 'read'.*field="):
            wv.Corpus(source)
        with pytest.raises(ValueError, match="no field 'text'; its fields are 'id', 'read'"):
            wv.Corpus(source, field="text")
        with pytest.raises(TypeError, match="row 0 is 0, not"):
            wv.Corpus(source, field="id")


def test_a_table_read_in_chunks():
    def chunks():
        return pd.read_csv(io.StringIO("id,text\n1,a b\n2,\n3,c"), chunksize=2)

    assert_holds(chunks(), ["a b", None, "c"], field="text")
    with pytest.raises(TypeError, match=r"whole table.*fields are .id., .text.*field="):
        wv.Corpus(chunks())


def test_index_labels_are_not_attributes():
    assert_holds(pd.Series(["a b", "c"], index=["read", "columns"]), ["a b", "c"])


def test_a_sparse_row_is_the_basket_of_its_columns():
    cells = [2.5, 0, 1, 9, 9], ([0, 0, 0, 2, 2], [4, 2, 1, 3, 3])
    for kind in (sparse.coo_array, sparse.csr_matrix, sparse.csc_array):
        matrix = kind(cells, shape=(4, 5))
        stored = matrix.nnz
        assert_holds(matrix, [[1, 4], [], [3], []])
        assert matrix.nnz == stored


def test_columns_that_are_no_tokens_are_refused():
    for kind in (pa.array, pl.Series):
        with pytest.raises(TypeError, match=r"row 0: the token 1\.5"):
            wv.Corpus(kind([[1.5]]))
    with pytest.raises(ValueError, match="64-bit"):
        wv.Corpus(pa.array([np.array([2**63], np.uint64)]))
