//! Inferring paragraph vectors for new texts.

use std::sync::{Mutex, PoisonError};

use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arrays::hand_over;
use super::supervise::supervise;
use crate::documents::{self, InferenceSchedule};
use crate::math::matrix::Matrix;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::word2vec::{Settings, Stream};

/// Rows are shared through an exclusive borrow, so calls take turns.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct Inference(Mutex<documents::Inference>);

#[pymethods]
impl Inference {
    #[new]
    fn new(
        settings: Settings,
        counts: Buffer<u64>,
        tree: Buffer<[i64; 2]>,
        tables: Vec<PyReadonlyArray2<'_, f32>>,
    ) -> PyResult<Self> {
        let padded = |table: &PyReadonlyArray2<'_, f32>| -> PyResult<Matrix> {
            let table = table.as_array();
            let mut matrix = Matrix::zeros(table.nrows(), table.ncols())?;
            for (at, row) in table.rows().into_iter().enumerate() {
                row.assign_to(matrix.row_mut(at));
            }
            Ok(matrix)
        };
        let tables = tables.iter().map(padded).collect::<PyResult<_>>()?;
        Ok(Self(Mutex::new(documents::Inference::new(settings, &counts, &tree, tables)?)))
    }

    #[pyo3(signature = (stream, document_ends, *, epochs, rates, workers, advance))]
    fn infer<'py>(
        &self,
        stream: Stream,
        document_ends: PyReadonlyArray1<'py, u64>,
        epochs: usize,
        rates: (f32, f32),
        workers: usize,
        advance: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (py, ends) = (document_ends.py(), document_ends.as_slice()?);
        let schedule = InferenceSchedule { epochs, rates: rates.0..rates.1 };
        let vectors = supervise(py, workers, advance.as_ref(), |pool| {
            // No call changes the model, so one that failed has left it whole.
            let mut model = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            model.infer(Kernel::choose()?, pool, (&stream, ends), schedule)
        })?;
        hand_over(py, py.detach(|| vectors.into_unpadded()))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Inference>()
}
