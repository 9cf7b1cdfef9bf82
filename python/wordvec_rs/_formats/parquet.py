"""Writing Parquet: a column of keys and a column of lists. It is read as any other table is."""

from .._io.atomic import replacing
from .._io.open_files import PathOrFile
from .._model.arrays import ModelArrays
from .._utils.extras import extra
from .streams import loadable_blocks


def write(target: PathOrFile, arrays: ModelArrays) -> None:
    with extra("arrow", "Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    words, dim = pa.array(list(arrays.vocabulary)), arrays.vectors.shape[1]
    schema = pa.schema({"word": words.type, "vector": pa.list_(pa.float32(), dim)})
    with replacing(target) as file, pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for rows, block in loadable_blocks(arrays.vectors):
            vectors = pa.FixedSizeListArray.from_arrays(pa.array(block.ravel()), dim)
            writer.write_table(pa.table([words[rows], vectors], schema=schema))
