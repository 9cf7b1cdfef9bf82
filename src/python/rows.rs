//! Float32 and quantised rows: their products with a few queries, and product quantisation.

use numpy::{Element, PyUntypedArrayMethods};
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::rows_of;
use super::supervise::supervise;
use crate::error::Result;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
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
fn row_products<'py>(
    queries: In<'py, f32>,
    matrix: &Bound<'py, PyAny>,
    rows: Selected<'py>,
    workers: usize,
) -> Out<'py, f32> {
    if let Ok(codes) = matrix.extract::<In<i8>>() {
        let queries = prepared(&queries, codes.shape()[1], Int8Query::new)?;
        return products(&queries, &codes, &rows, workers);
    }
    let vectors = matrix.extract::<In<f32>>()?;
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

#[pyclass(frozen, name = "ProductQuantizer", module = "wordvec_rs._core")]
struct Quantizer {
    centroids: Py<PyArray2<f32>>,
    bounds: Vec<usize>,
}

impl Quantizer {
    fn with<T>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&ProductQuantizer) -> PyResult<T>,
    ) -> PyResult<T> {
        let centroids = self.centroids.bind(py).readonly();
        job(&ProductQuantizer::new(centroids.as_slice()?, &self.bounds)?)
    }
}

#[pymethods]
impl Quantizer {
    #[new]
    fn new(centroids: Py<PyArray2<f32>>, bounds: Vec<usize>) -> Self {
        Self { centroids, bounds }
    }

    fn encode<'py>(&self, py: Python<'py>, vectors: In<'py, f32>, workers: usize) -> Out<'py, u8> {
        self.with(py, |quantizer| {
            let shape = [vectors.shape()[0], quantizer.bytes_per_row()];
            let (rows, on) = (rows_of(&vectors, quantizer.dim())?, Kernel::choose()?);
            let mut codes = Buffer::zeros(shape[0] * shape[1])?;
            supervise(py, workers, None, |pool| quantizer.encode(rows, &mut codes, on, pool))?;
            codes.into_numpy(py).reshape(shape)
        })
    }

    fn decode<'py>(&self, py: Python<'py>, codes: In<'py, u8>) -> Out<'py, f32> {
        self.with(py, |quantizer| {
            let (shape, width) = ([codes.shape()[0], quantizer.dim()], quantizer.bytes_per_row());
            let codes = rows_of(&codes, width)?.chunks(width);
            let mut rows = Buffer::zeros(shape[0] * shape[1])?;
            py.detach(|| {
                for (codes, row) in codes.zip(rows.chunks_mut(shape[1])) {
                    quantizer.add_row(codes, 1.0, row);
                }
            });
            rows.into_numpy(py).reshape(shape)
        })
    }

    fn products<'py>(
        &self,
        queries: In<'py, f32>,
        codes: In<'py, u8>,
        rows: Selected<'py>,
        workers: usize,
    ) -> Out<'py, f32> {
        self.with(codes.py(), |quantizer| {
            rows_of(&codes, quantizer.bytes_per_row())?;
            let prepare = |query| TableQuery::new(quantizer, query);
            products(&prepared(&queries, quantizer.dim(), prepare)?, &codes, &rows, workers)
        })
    }
}

fn prepared<'a, Q>(
    queries: &'a In<'_, f32>,
    dim: usize,
    prepare: impl Fn(&'a [f32]) -> Result<Q>,
) -> PyResult<Buffer<Q>> {
    Ok(Buffer::try_collect(rows_of(queries, dim)?.chunks(dim).map(prepare))?)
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
    let (mut products, on) = (Buffer::zeros(shape[0] * shape[1])?, Kernel::choose()?);
    py.detach(|| scan.run(&mut products, on, workers));
    products.into_numpy(py).reshape(shape)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(row_products, module)?)?;
    module.add_function(wrap_pyfunction!(float_cosines, module)?)?;
    module.add_class::<Quantizer>()
}
