//! The best rows for a batch of queries.

use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::Array;
use super::supervise::supervise;
use crate::error::Result;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::search::{Candidates, TopK};

type Integers<'py> = PyReadonlyArray1<'py, i64>;
/// Queries, a column that each must not get, and the ascending columns that none may get.
type Excluded<'py> = (Integers<'py>, Integers<'py>, Integers<'py>);

#[derive(FromPyObject)]
enum Scores<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// A `TopK` for each query of a batch.
#[pyclass(name = "TopK")]
struct BatchTopK(Buffer<TopK>);

#[pymethods]
impl BatchTopK {
    #[new]
    #[pyo3(signature = (queries, k, excluded=None))]
    fn new(queries: usize, k: usize, excluded: Option<Excluded<'_>>) -> PyResult<Self> {
        if k == 0 {
            return Err(PyValueError::new_err("k must be at least 1"));
        }
        let mut own = Buffer::collect((0..queries).map(|_| Buffer::new()))?;
        let mut for_all = Arc::default();
        if let Some((numbers, columns, shared)) = excluded {
            for (&query, &column) in numbers.as_slice()?.iter().zip(columns.as_slice()?) {
                own[query as usize].push(column)?;
            }
            for_all = Arc::new(Buffer::copy_of(shared.as_slice()?)?);
        }
        let tops = own.into_iter().map(|own| TopK::excluding(k, own, Arc::clone(&for_all)));
        Ok(Self(Buffer::try_collect(tops)?))
    }

    fn offer(&mut self, scores: Scores<'_>, first_column: usize) -> PyResult<()> {
        match scores {
            Scores::Single(scores) => self.offer_block(scores, first_column, |x| x as f32),
            Scores::Double(scores) => self.offer_block(scores, first_column, |x| x),
        }
    }

    fn offer_products(
        &mut self,
        py: Python<'_>,
        queries: PyReadonlyArray2<'_, f32>,
        vectors: PyReadonlyArray2<'_, f32>,
        scales: PyReadonlyArray1<'_, f32>,
        first_column: usize,
        workers: usize,
    ) -> PyResult<()> {
        let dim = vectors.shape()[1];
        let (vectors, scales) = (vectors.as_slice()?, scales.as_slice()?);
        let candidates = Candidates { vectors, scales, dim, first_row: first_column };
        let (queries, tops) = (queries.as_slice()?, &mut self.0);
        supervise(py, workers, None, |pool| candidates.rank(queries, tops, Kernel::choose()?, pool))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> Result<(Array<'py, i64>, Array<'py, f64>)> {
        let k = self.0.first().map_or(0, TopK::k);
        let cells = self.0.len() * k;
        let (mut columns, mut scores) =
            (Buffer::filled(-1, cells)?, Buffer::filled(f64::NAN, cells)?);
        py.detach(|| {
            for (query, top) in self.0.iter_mut().enumerate() {
                for (at, &(column, score)) in (query * k..).zip(top.sorted()) {
                    (columns[at], scores[at]) = (column as i64, score);
                }
            }
        });
        Ok((columns.into_numpy(py), scores.into_numpy(py)))
    }
}

impl BatchTopK {
    fn offer_block<T>(
        &mut self,
        block: PyReadonlyArray2<'_, T>,
        first_column: usize,
        narrow: impl Fn(f64) -> T + Sync,
    ) -> PyResult<()>
    where
        T: numpy::Element + Copy + PartialOrd + Into<f64>,
    {
        let by_query = block.as_slice()?.chunks(block.shape()[1].max(1));
        block.py().detach(|| {
            for (top, scores) in self.0.iter_mut().zip(by_query) {
                top.offer_all(first_column, scores, &narrow);
            }
        });
        Ok(())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BatchTopK>()
}
