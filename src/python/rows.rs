//! Float32 and quantised rows: their products with a few queries, and product quantisation.

use numpy::{Element, PyUntypedArrayMethods};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::supervise::supervise;
use crate::error::Result;
use crate::math::simd::Kernel;
use crate::memory;
use crate::search::{
    CosineQuery, FloatQuery, Int8Query, ProductQuantizer, Query, Scan, Selection, TableQuery,
};

type In<'py, T> = PyReadonlyArray2<'py, T>;
type Out<'py, T> = PyResult<Bound<'py, PyArray2<T>>>;

#[derive(FromPyObject)]
enum Selected<'py> {
    Listed(PyReadonlyArray1<'py, i64>),
    Range(usize, usize),
}

#[pyfunction]
fn float_products<'py>(
    queries: In<'py, f32>,
    vectors: In<'py, f32>,
    rows: Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    let queries = prepared(&queries, vectors.shape()[1], |query| Ok(FloatQuery(query)))?;
    products(&queries, &vectors, &rows, workers)
}

#[pyfunction]
fn float_cosines<'py>(
    directions: In<'py, f32>,
    vectors: In<'py, f32>,
    rows: Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    let queries = prepared(&directions, vectors.shape()[1], |query| Ok(CosineQuery(query)))?;
    products(&queries, &vectors, &rows, workers)
}

#[pyfunction]
fn int8_products<'py>(
    queries: In<'py, f32>,
    codes: In<'py, i8>,
    rows: Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    products(&prepared(&queries, codes.shape()[1], Int8Query::new)?, &codes, &rows, workers)
}

#[pyfunction]
fn table_products<'py>(
    queries: In<'py, f32>,
    centroids: In<'py, f32>,
    bounds: Vec<usize>,
    codes: In<'py, u8>,
    rows: Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    let quantizer = ProductQuantizer::new(centroids.as_slice()?, &bounds)?;
    rows_of(&codes, quantizer.bytes_per_row())?;
    let queries = prepared(&queries, quantizer.dim(), |query| TableQuery::new(&quantizer, query))?;
    products(&queries, &codes, &rows, workers)
}

#[pyfunction]
fn nearest_centroids<'py>(
    vectors: In<'py, f32>,
    centroids: In<'py, f32>,
    bounds: Vec<usize>,
    workers: usize,
) -> Out<'py, u8> {
    let quantizer = ProductQuantizer::new(centroids.as_slice()?, &bounds)?;
    let (py, shape) = (vectors.py(), [vectors.shape()[0], quantizer.bytes_per_row()]);
    let (rows, on) = (rows_of(&vectors, quantizer.dim())?, Kernel::choose()?);
    let mut codes = memory::zeros(shape[0] * shape[1])?;
    supervise(py, workers, None, |pool| quantizer.encode(rows, &mut codes, on, pool))?;
    codes.into_pyarray(py).reshape(shape)
}

#[pyfunction]
fn decode_centroids<'py>(
    codes: In<'py, u8>,
    centroids: In<'py, f32>,
    bounds: Vec<usize>,
) -> Out<'py, f32> {
    let quantizer = ProductQuantizer::new(centroids.as_slice()?, &bounds)?;
    let (py, shape) = (codes.py(), [codes.shape()[0], quantizer.dim()]);
    let codes = rows_of(&codes, quantizer.bytes_per_row())?.chunks(quantizer.bytes_per_row());
    let mut rows = memory::zeros(shape[0] * shape[1])?;
    py.detach(|| {
        for (codes, row) in codes.zip(rows.chunks_mut(shape[1])) {
            quantizer.add_row(codes, 1.0, row);
        }
    });
    rows.into_pyarray(py).reshape(shape)
}

/// The elements of a matrix that must have `width` columns, row after row.
fn rows_of<'a, T: Element>(matrix: &'a In<'_, T>, width: usize) -> PyResult<&'a [T]> {
    if width == 0 || matrix.shape()[1] != width || !matrix.is_c_contiguous() {
        return Err(PyValueError::new_err(format!("expected contiguous rows of {width} numbers")));
    }
    Ok(matrix.as_slice()?)
}

fn prepared<'a, Q>(
    queries: &'a In<'_, f32>,
    dim: usize,
    prepare: impl Fn(&'a [f32]) -> Result<Q>,
) -> PyResult<Vec<Q>> {
    let mut all = memory::with_capacity(queries.shape()[0])?;
    for query in rows_of(queries, dim)?.chunks(dim) {
        all.push(prepare(query)?);
    }
    Ok(all)
}

fn products<'py, Q: Query<Element: Element>>(
    queries: &[Q],
    matrix: &In<'py, Q::Element>,
    rows: &Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    let selection = match rows {
        Selected::Listed(rows) => Selection::Listed(rows.as_slice()?),
        Selected::Range(start, end) => Selection::Range(*start..*end),
    };
    if queries.is_empty() || !selection.is_within(matrix.shape()[0]) {
        return Err(PyValueError::new_err("expected a query, and rows of the matrix"));
    }
    let (py, width, shape) = (matrix.py(), matrix.shape()[1], [selection.count(), queries.len()]);
    let scan = Scan { queries, matrix: rows_of(matrix, width)?, width, selection };
    let (mut products, on) = (memory::zeros(shape[0] * shape[1])?, Kernel::choose()?);
    py.detach(|| scan.run(&mut products, on, workers));
    products.into_pyarray(py).reshape(shape)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(float_products, module)?)?;
    module.add_function(wrap_pyfunction!(float_cosines, module)?)?;
    module.add_function(wrap_pyfunction!(int8_products, module)?)?;
    module.add_function(wrap_pyfunction!(table_products, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_centroids, module)?)?;
    module.add_function(wrap_pyfunction!(decode_centroids, module)?)
}
