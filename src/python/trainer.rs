//! Any method's trainer, as the Python driver sees it.

use std::collections::HashMap;
use std::time::Instant;

use numpy::ndarray::ArrayView1;
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyIndexError, PyKeyError, PyValueError};
use pyo3::prelude::*;

use super::arrays::hand_over;
use super::supervise::supervise;
use crate::math::matrix::Matrix;
use crate::run::{self, Tally};

#[pyclass(module = "wordvec_rs._core")]
pub struct Trainer {
    inner: Box<dyn run::Trainer>,
    /// The next step of the current epoch.
    #[pyo3(get, set)]
    step: usize,
    tally: Tally,
}

impl Trainer {
    pub fn new(inner: impl run::Trainer + 'static) -> Self {
        Self { inner: Box::new(inner), step: 0, tally: Tally::default() }
    }

    fn table(&mut self, name: &str, rows: &[i64]) -> PyResult<&mut Matrix> {
        let found = self.inner.tables().iter_mut().find(|table| table.0 == name);
        let (_, matrix) = found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        if rows.iter().any(|&row| row as usize >= matrix.rows()) {
            return Err(PyIndexError::new_err(format!("a row is outside the table {name}")));
        }
        Ok(matrix)
    }
}

#[pymethods]
impl Trainer {
    #[getter]
    fn steps_per_epoch(&self) -> usize {
        self.inner.steps_per_epoch()
    }

    #[getter]
    fn tally(&self) -> (f64, u64, u64) {
        (self.tally.loss, self.tally.predictions, self.tally.tokens)
    }

    #[setter]
    fn set_tally(&mut self, sums: (f64, u64, u64)) {
        self.tally = Tally { loss: sums.0, predictions: sums.1, tokens: sums.2 };
    }

    fn shapes(&mut self) -> HashMap<&'static str, (usize, usize)> {
        self.inner
            .tables()
            .iter()
            .map(|(name, table)| (*name, (table.rows(), table.dim())))
            .collect()
    }

    fn run(
        &mut self,
        py: Python<'_>,
        epoch: usize,
        seconds: f64,
        workers: usize,
        advance: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let started = Instant::now();
        supervise(py, workers, advance.as_ref(), |crew| {
            while self.step < self.inner.steps_per_epoch() {
                crew.check()?;
                let (step, tally) = self.inner.run_round(crew, epoch, self.step)?;
                self.step = step;
                self.tally += tally;
                crew.show_loss(self.tally.loss / self.tally.predictions as f64);
                if !tally.loss.is_finite() || started.elapsed().as_secs_f64() >= seconds {
                    break;
                }
            }
            Ok(())
        })
    }

    fn is_finite(&mut self, py: Python<'_>, workers: usize) -> PyResult<bool> {
        let tables = self.inner.tables();
        supervise(py, workers, None, |_| Ok(tables.iter().all(|(_, table)| table.is_finite())))
    }

    fn read<'py>(
        &mut self,
        name: &str,
        rows: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (py, rows) = (rows.py(), rows.as_slice()?);
        let table = self.table(name, rows)?;
        let mut copy = Matrix::zeros(rows.len(), table.dim())?;
        for (at, &row) in rows.iter().enumerate() {
            copy.row_mut(at).copy_from_slice(table.row(row as usize));
        }
        hand_over(py, copy)
    }

    fn write(
        &mut self,
        name: &str,
        rows: PyReadonlyArray1<'_, i64>,
        values: PyReadonlyArray2<'_, f32>,
    ) -> PyResult<()> {
        let (rows, values) = (rows.as_slice()?, values.as_array());
        let table = self.table(name, rows)?;
        if values.dim() != (rows.len(), table.dim()) {
            return Err(PyValueError::new_err(format!("the values do not fit the table {name}")));
        }
        let mut store =
            |row: i64, source: ArrayView1<'_, f32>| source.assign_to(table.row_mut(row as usize));
        rows.iter().zip(values.rows()).for_each(|(&row, source)| store(row, source));
        Ok(())
    }

    /// Gives the tables away, which ends the trainer.
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<HashMap<&'static str, Bound<'py, PyArray2<f32>>>> {
        self.step = self.inner.steps_per_epoch();
        self.inner
            .tables()
            .drain(..)
            .map(|(name, table)| Ok((name, hand_over(py, table)?)))
            .collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Trainer>()
}
